"""Property-test the five structural invariants on any allocator or schedule."""

from collections.abc import Callable
from copy import deepcopy
from math import isnan
from random import Random
from typing import NamedTuple

import hypothesis
from hypothesis import strategies as st

from ucbm.algorithms.allocators import Allocator
from ucbm.algorithms.events import State
from ucbm.algorithms.extensions import InvalidMemoryError
from ucbm.algorithms.invariants import Invariant
from ucbm.algorithms.parameters import validate_integer
from ucbm.algorithms.phases import compute_initial_budget, count_subphases
from ucbm.algorithms.qucb_m import QUCBM
from ucbm.algorithms.schedules import Schedule
from ucbm.algorithms.types import Arm, BuiltInScheduleName, Reward
from ucbm.algorithms.ucb_m import UCBM
from ucbm.testing.structure_observer import InvariantViolation, StructureObserver

REPLAY_SHARE = 0.2
"""The share of sub-phases that are also run with an allocator that has no history."""


class RunSettings(NamedTuple):
    """One generated run. `arms` is None for QUCB-M, and `alpha` is None for UCB-M."""

    arms: int | None
    alpha: str | None
    memory: int
    horizon: int
    reward_model: str
    seed: int


REWARD_MODELS: dict[str, Callable[[Random, float], Reward]] = {
    "constant": lambda rng, mean: mean,
    "bernoulli": lambda rng, mean: float(rng.random() < mean),
    "uniform": lambda rng, mean: rng.random() * mean,
    "zero": lambda rng, mean: 0.0,
    "one": lambda rng, mean: 1.0,
}


@st.composite
def _generate_runs(draw: st.DrawFn) -> RunSettings:
    reward_model, seed = draw(st.sampled_from([*REWARD_MODELS])), draw(st.integers(0, 2**32))
    kind = draw(st.sampled_from(["evicting"] * 6 + ["rounds", "unconstrained"]))
    if kind == "rounds":
        alpha = draw(st.sampled_from(["0.205", "0.347"]))
        return RunSettings(None, alpha, draw(st.integers(2, 3)), 1_000, reward_model, seed)
    memory_size = draw(st.integers(2, 6))
    if kind == "unconstrained":
        return RunSettings(
            draw(st.integers(1, memory_size)), None, memory_size, 99, reward_model, seed
        )
    arm_count = memory_size + draw(st.integers(1, 12))
    phase_length = count_subphases(arm_count, memory_size) * compute_initial_budget(memory_size)
    horizon = phase_length * (2 ** draw(st.integers(2, 3)) - 1) + 1
    return RunSettings(arm_count, None, memory_size, horizon, reward_model, seed)


def check_invariants(
    allocator: Allocator | None = None,
    schedule: BuiltInScheduleName | Schedule = "sweep",
    *,
    examples: int = 100,
) -> None:
    """Run UCB-M and QUCB-M with `allocator` and `schedule` on `examples` generated cases.

    Raise AssertionError, with the smallest failing case, if one violates Bounded memory, Coverage,
    Doubling, Forwarding or Pool, or if an index is NaN.
    """
    UCBM(2, 2, allocator, schedule, horizon=1)  # Invalid arguments raise InputError here.

    @hypothesis.settings(
        max_examples=validate_integer("examples", examples, minimum=1),
        derandomize=True,
        deadline=None,
        report_multiple_bugs=False,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
    )
    @hypothesis.given(_generate_runs())
    def check_run(run: RunSettings) -> None:
        try:
            _run_policy(run, allocator, schedule)
        except InvalidMemoryError as error:
            raise InvariantViolation(Invariant.BOUNDED_MEMORY, str(error)) from None

    check_run()


def _run_policy(
    run: RunSettings, allocator: Allocator | None, schedule: BuiltInScheduleName | Schedule
) -> None:
    observer = StructureObserver(run.arms, run.memory)
    arguments = deepcopy(allocator), schedule, run.horizon
    policy: UCBM | QUCBM
    if run.arms is None:
        policy = QUCBM(run.memory, str(run.alpha), *arguments, observer=observer)
    else:
        policy = UCBM(run.arms, run.memory, *arguments, observer=observer)

    rng, draw_reward = Random(run.seed), REWARD_MODELS[run.reward_model]
    means: dict[Arm, float] = {}
    replays: list[UCBM] = []
    for _ in range(run.horizon):
        arm, state = policy.select(), policy.state
        if any(map(isnan, state.indices or ())):
            raise InvariantViolation(Invariant.ALLOCATION, f"an index is NaN in {state}")
        if [*state.counts] != observer.get_counts():
            detail = f"the allocator changed the counts {observer.get_counts()} to {state.counts}"
            raise InvariantViolation(Invariant.FORWARDING, detail)
        if not any(state.counts):
            means.clear()  # With new means in each sub-phase, every slot can be recommended.
            replays = _start_replays(policy, allocator) if rng.random() < REPLAY_SHARE else []
        reward = draw_reward(rng, means.setdefault(arm, rng.random()))
        replays = _advance_replays(replays, state, reward)
        policy.update(reward)


def _start_replays(policy: UCBM | QUCBM, allocator: Allocator | None) -> list[UCBM]:
    """Return two policies at the start of the same sub-phase, each with an unused `allocator`.

    Return none if the allocator has a generator, as its indices then depend on earlier draws.
    """
    attributes = getattr(allocator, "__dict__", {})
    if "rng" in attributes or any(hasattr(value, "random") for value in attributes.values()):
        return []
    if not isinstance(policy, UCBM):
        return []
    size, _, schedule, horizon = policy.parameters
    replays = [UCBM(*size, deepcopy(allocator), schedule, horizon) for _ in range(2)]
    for replay in replays:
        replay.load_checkpoint(deepcopy(policy.create_checkpoint()))
    return replays


def _advance_replays(replays: list[UCBM], state: State, reward: Reward) -> list[UCBM]:
    """Compare `replays` with `state`, and apply `reward`. If they differ from each other, then the
    allocator is random, and none is returned."""
    for replay in replays:
        replay.select()
    index_tuples = {replay.state.indices for replay in replays}
    if len(index_tuples) != 1:
        return []
    if state.indices not in index_tuples:
        detail = f"the indices in {state} depend on an earlier sub-phase: without it they are"
        raise InvariantViolation(Invariant.BOUNDED_MEMORY, f"{detail} {index_tuples.pop()}")
    for replay in replays:
        replay.update(reward)
    return replays
