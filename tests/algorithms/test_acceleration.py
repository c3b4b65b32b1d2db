"""The accelerated allocators make the pulls of the plain ones."""

from collections import Counter
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.policies import run_on_rewards
from ucbm import MOSS, UCB1, UCBM, Thompson
from ucbm.algorithms.components import accelerate_allocator
from ucbm.algorithms.fast_sampling import BlockThompson
from ucbm.algorithms.fast_selection import HeapMOSS, RankedUCB1


class PlainUCB1(UCB1):
    """A subclass is never accelerated."""


class PlainMOSS(MOSS):
    """A subclass is never accelerated."""


REWARD_FUNCTIONS = [
    lambda rng, arm: 0.0,
    lambda rng, arm: float(rng.random() < (arm * 0.37) % 1),
    lambda rng, arm: rng.randrange(5) / 4,
    lambda rng, arm: rng.random(),
    # Distinct means whose indices round to the same float.
    lambda rng, arm: 0.5 + rng.randrange(4) * 2**-53,
]
allocator_pairs = st.just((HeapMOSS(), PlainMOSS())) | st.sampled_from(
    [(RankedUCB1(eta), PlainUCB1(eta)) for eta in (1, 0.2, 1e-20, 1e20)]
)


@pytest.mark.parametrize("draw_reward", REWARD_FUNCTIONS)
@given(allocator_pairs, st.integers(2, 40), st.integers(-1, 20), st.integers(0, 2**32))
def test_pulls_and_indices_equal_the_plain_allocator(draw_reward, pair, memory, excess, seed):
    fast, plain = (UCBM(memory + excess, memory, each, "sweep-short", 600) for each in pair)
    rng = Random(seed)
    for _ in range(600):
        arm = plain.select()
        assert fast.select() == arm
        if rng.random() < 0.01:
            assert fast.state == plain.state
            fast.load_checkpoint(plain.create_checkpoint())
        fast.update(reward := draw_reward(rng, arm))
        plain.update(reward)
    assert fast.state == plain.state


def test_only_built_in_allocators_on_many_slots_are_accelerated():
    allocators = [UCB1(0.5), MOSS(), Thompson(rng=np.random.default_rng())]
    accelerated = [accelerate_allocator(each, 100) for each in allocators]
    assert [*map(type, accelerated)] == [RankedUCB1, HeapMOSS, BlockThompson]
    assert accelerated[0].eta == 0.5
    assert [accelerate_allocator(each, 2) for each in allocators] == allocators
    for allocator in (PlainUCB1(), PlainMOSS(), Thompson(rng=Random())):
        assert accelerate_allocator(allocator, 100) is allocator


class TaggingGenerator:
    """Records the Beta parameters of each sample, by its value."""

    def __init__(self):
        self.generator, self.parameters = np.random.default_rng(1), {}
        self.random = self.generator.random

    def beta(self, a, b, size=None):
        samples = self.generator.beta(a, b, size)
        self.parameters |= {x: (a, b) for x, a, b in np.broadcast(samples, a, b)}
        return samples


@pytest.mark.parametrize(("arms", "memory"), [(3, 3), (11, 4), (50, 12)])
def test_each_block_sample_is_of_the_current_posterior_and_is_used_once(arms, memory):
    generator, rng = TaggingGenerator(), Random(1)
    policy = UCBM(arms, memory, Thompson(rng=generator), "sweep-short")
    for _ in range(1_000):
        arm, state = policy.select(), policy.state
        expected = [(1 + s, 1 + u - s) for s, u in zip(state.totals, state.counts, strict=True)]
        assert [generator.parameters.pop(sample) for sample in state.indices] == expected
        assert state.indices[state.memory.index(arm)] == max(state.indices)
        policy.update(rng.random())


def test_block_sampling_has_the_selection_probabilities_of_thompson():
    allocator, run_count = Thompson(rng=np.random.default_rng(2)), 4_000
    runs = (run_on_rewards(UCBM(3, 3, allocator, horizon=3), [1, 1]) for _ in range(run_count))
    outcomes = Counter(first == second for first, second in runs)
    # Beta(2, 1) exceeds two uniform samples with probability 1/2.
    assert outcomes[True] / run_count == pytest.approx(0.5, abs=0.03)
