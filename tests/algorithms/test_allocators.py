from math import inf, log, sqrt
from random import Random

import numpy as np
import pytest

from tests.support.policies import run_on_rewards
from ucbm import MOSS, UCB1, UCBM, Allocator, InputError, Thompson
from ucbm.algorithms.allocators import SubPhaseStatistics, compute_estimate, compute_index


class StubRandomness:
    """Returns preset values, and records each request."""

    def __init__(self, samples=(), uniforms=()):
        self.samples, self.uniforms, self.requests = [*samples], [*uniforms], []

    def betavariate(self, a, b):
        self.requests.append((a, b))
        return self.samples.pop(0)

    def random(self):
        return self.uniforms.pop(0)


@pytest.mark.parametrize(("rewards", "arm"), [([0, 0, 0], 1), ([0, 0, 1], 0), ([0, 0, 1, 1], 1)])
def test_ucb1_selects_the_highest_index(rewards, arm):
    policy = UCBM(2, 2)
    run_on_rewards(policy, rewards)
    assert policy.select() == arm


def test_ucb1_indices_match_the_formula():
    policy = UCBM(2, 2, UCB1(eta=0.2))
    assert policy.state.indices == (inf, inf)
    assert run_on_rewards(policy, [1, 0.25, 0.5]) == [0, 1, 0]
    expected = (0.75 + 0.2 * sqrt(2 * log(3) / 2), 0.25 + 0.2 * sqrt(2 * log(3)))
    assert policy.state.indices == pytest.approx(expected)


def test_moss_indices_match_the_formula():
    policy = UCBM(2, 5, MOSS(), horizon=6)
    assert run_on_rewards(policy, [1, 0, 1, 1, 1]) == [0, 1, 0, 0, 1]
    assert policy.state.indices == pytest.approx((1, 0.5 + sqrt(log(6 / 4) / 2)))


def test_thompson_samples_every_slot_in_order_before_each_pull():
    rng = StubRandomness([0.1, 0.9, 0.5, 0.5, 0.3, 0.4])
    policy = UCBM(2, 2, Thompson(rng=rng))
    assert policy.state.indices is None
    assert policy.select() == policy.select() == 1
    assert policy.state.indices == (0.1, 0.9)
    assert run_on_rewards(policy, [1, 0, 0]) == [1, 0, 1]
    assert rng.requests == [(1, 1), (1, 1), (1, 1), (2, 1), (1, 2), (2, 1)]


def test_thompson_converts_a_fractional_reward_with_one_trial():
    policy = UCBM(1, 2, Thompson(rng=StubRandomness([0.5] * 5, uniforms=[0.29, 0.3, 0.31])))
    totals = []
    for reward in (0.3, 0.3, 0.3, 1, 0):
        run_on_rewards(policy, [reward])
        totals += policy.state.totals
    assert totals == [1, 1, 1, 2, 2]


def test_seed_determines_the_run_with_a_shared_allocator():
    allocator, rewards = Thompson(seed=np.int64(7)), [0.5] * 60
    runs = [
        run_on_rewards(UCBM(9, 3, each), rewards)
        for each in (allocator, allocator, Thompson(rng=Random(7)))
    ]
    assert runs[0] == runs[1] == runs[2] != run_on_rewards(UCBM(9, 3, Thompson(seed=0)), rewards)


def test_unseeded_policies_differ():
    allocator = Thompson()
    assert run_on_rewards(UCBM(9, 9, allocator), [0] * 60) != run_on_rewards(
        UCBM(9, 9, allocator), [0] * 60
    )


@pytest.mark.parametrize(
    "eta",
    [0, -1, float("nan"), inf, 1e30, "1", None, np.ones(2), 10**400],
    ids=lambda eta: repr(eta)[:9],
)
def test_invalid_eta_is_rejected(eta):
    with pytest.raises(InputError, match="eta must be a number above 0"):
        UCB1(eta)


def test_eta_is_stored_as_a_float():
    assert type(UCB1(np.float32(0.5)).eta) is float


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"seed": -1}, "seed must be at least 0"),
        ({"seed": 1.5}, "seed must be an integer"),
        ({"seed": 1, "rng": Random(1)}, "mutually exclusive"),
        ({"rng": 1}, "rng must be a NumPy Generator"),
    ],
)
def test_invalid_randomness_is_rejected(arguments, message):
    with pytest.raises(InputError, match=message):
        Thompson(**arguments)


@pytest.mark.parametrize("allocator", [UCB1(), MOSS(), Thompson()], ids=repr)
def test_allocator_is_an_immutable_value(allocator):
    assert len({allocator, type(allocator)()}) == 1
    with pytest.raises(AttributeError):
        allocator.eta = 2


def test_allocator_must_define_reindex():
    class IncompleteAllocator(Allocator):
        pass

    with pytest.raises(TypeError, match="reindex"):
        IncompleteAllocator()


def test_thompson_draws_no_trial_for_a_binary_reward():
    rng = StubRandomness([0.5] * 2, uniforms=[0.5])
    run_on_rewards(UCBM(1, 2, Thompson(rng=rng)), [0, 1])
    assert rng.uniforms == [0.5]


def test_thompson_rejects_statistics_of_unequal_length():
    sub = SubPhaseStatistics((0, 1), 8)
    sub.totals.pop()
    with pytest.raises(ValueError, match="longer"):
        Thompson(seed=1).create_instance().select_slot(sub)


@pytest.mark.parametrize("width", [0.0, 1.0, 1e30])
def test_unpulled_slot_has_an_infinite_index_at_any_width(width):
    assert compute_index(compute_estimate(0.0, 0), width) == inf
