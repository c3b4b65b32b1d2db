"""The six invariants hold for the transitions and the policies, and each predicate can fail."""

from itertools import batched
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.algorithms.plans import list_plans, recommended_slots, sizes
from ucbm import MOSS, UCB1, UCBM, ProblemSize, SubPhaseStatistics, Thompson
from ucbm.algorithms.invariants import (
    check_allocation,
    check_bounded_memory,
    check_coverage,
    check_doubling,
    check_forwarding,
    check_pool,
    check_round_doubling,
)
from ucbm.algorithms.phases import Position, count_subphases
from ucbm.algorithms.rounds import Round
from ucbm.algorithms.schedules import BUILT_IN_SCHEDULES, Sweep, compute_coverage_window
from ucbm.algorithms.transitions import SubPhasePlan
from ucbm.testing import check_invariants

ALLOCATORS = [UCB1(0.5), MOSS(), Thompson(seed=1)]
SIZE = ProblemSize(5, 3)


def build_plan(memory=(0, 1, 2), position=(1, 0, 15)):
    return SubPhasePlan(Position(*position), memory, Sweep())


@pytest.mark.parametrize("name", BUILT_IN_SCHEDULES)
@given(size=sizes, slots=recommended_slots)
def test_plans_satisfy_the_invariants_for_any_recommendations(name, size, slots):
    plans, subphase_count = (
        list_plans(size, BUILT_IN_SCHEDULES[name], slots),
        count_subphases(*size),
    )
    for index, plan in enumerate(plans):
        assert check_bounded_memory(size, plan.memory, plan.memory[-1])
        assert check_doubling(size, plan, index, plan.position.budget)
    for phase in [*batched(plans, subphase_count, strict=False)][:-1]:
        assert check_coverage(size, phase)
    window = compute_coverage_window(name, subphase_count)
    for start in range(len(plans) - window + 1):
        assert check_coverage(size, plans[start : start + window])


@pytest.mark.parametrize("name", BUILT_IN_SCHEDULES)
@pytest.mark.parametrize("allocator", ALLOCATORS, ids=lambda each: type(each).__name__)
def test_policies_satisfy_the_structural_invariants(allocator, name):
    assert check_invariants(allocator, name, examples=25) is None


@given(sizes, st.sampled_from(ALLOCATORS), st.integers(0, 2**32))
def test_each_pull_maximises_the_index(size, allocator, seed):
    policy, rng = UCBM(*size, allocator), Random(seed)
    for _ in range(250):
        arm, state = policy.select(), policy.state
        assert check_allocation(state.indices, state.memory.index(arm))
        policy.update(rng.random())


@pytest.mark.parametrize(
    ("memory", "arm", "expected"),
    [
        ((0, 4, 2), 4, True),
        ((0, 1), 0, True),
        ((0, 1, 2, 3), 0, False),
        ((0, 1, 1), 0, False),
        ((0, 1, 5), 0, False),
        ((0, 1, -1), 0, False),
        ((0, 1, 2), 3, False),
    ],
)
def test_bounded_memory(memory, arm, expected):
    assert check_bounded_memory(SIZE, memory, arm) is expected


@pytest.mark.parametrize(("memory", "expected"), [((0, 3, 4), True), ((0, 1, 3), False)])
def test_coverage(memory, expected):
    assert check_coverage(SIZE, [build_plan(), build_plan(memory)]) is expected


@pytest.mark.parametrize(
    ("position", "pull_count", "expected"),
    [
        ((2, 1, 30), 30, True),
        ((2, 1, 15), 15, False),
        ((2, 1, 30), 29, False),
        ((2, 1, 30), 31, False),
        ((2, 0, 30), 30, False),
        ((1, 3, 15), 15, False),
    ],
)
def test_doubling(position, pull_count, expected):
    assert check_doubling(SIZE, build_plan(position=position), 3, pull_count) is expected


@pytest.mark.parametrize(
    ("start", "length", "expected"), [(198, 264, True), (198, 198, False), (199, 264, False)]
)
def test_round_doubling(start, length, expected):
    assert check_round_doubling(Round(2, 66, 132, 3), Round(3, start, length, 4)) is expected


@pytest.mark.parametrize(("incumbent", "expected"), [(0, False), (1, True), (2, True), (3, False)])
def test_forwarding(incumbent, expected):
    finished = SubPhaseStatistics((2, 0, 1), 15)
    finished.counts = [6, 3, 6]
    assert check_forwarding(finished, build_plan((incumbent, 4))) is expected


@pytest.mark.parametrize(("slot", "expected"), [(0, True), (1, False), (2, True)])
def test_allocation(slot, expected):
    assert check_allocation([0.7, 0.5, 0.7], slot) is expected


@pytest.mark.parametrize(("arm", "expected"), [(-1, False), (0, True), (2, True), (3, False)])
def test_pool(arm, expected):
    assert check_pool(Round(1, 0, 66, 3), arm) is expected
