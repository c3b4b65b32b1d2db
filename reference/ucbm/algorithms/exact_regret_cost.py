"""Estimate the work of `compute_exact_regret` in advance, in steps of a few microseconds."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import partial
from itertools import accumulate
from math import factorial, perm

from ucbm.algorithms.phases import advance_position, compute_initial_position, count_subphases
from ucbm.algorithms.types import BuiltInScheduleName, InputError, ProblemSize

MAX_STEP_COUNT = 10_000_000
LOOKUPS_PER_STEP = 30
"""The number of likelihoods that are multiplied in the time of one step."""

MAX_FACTOR_COUNT = 20
"""A factorial of more factors than this exceeds MAX_STEP_COUNT, and is not computed in full."""

SEARCHED_HORIZON_COUNT = 2**20
"""Every horizon within the step limit is below this."""


def validate_step_count(size: ProblemSize, horizon: int, schedule: BuiltInScheduleName) -> None:
    """Raise InputError, with the largest supported horizon, if `horizon` exceeds the step limit."""
    if _exceeds_step_limit(size, schedule, horizon):
        maximum = find_maximum_horizon(size, schedule)
        raise InputError(
            f"horizon must be at most {maximum} for the exact regret of {size.arm_count} arms with "
            f"memory={size.memory_size} and schedule={schedule!r}, got {horizon}. "
            "Use ucbm.experiments.simulate for a larger horizon"
        )


def find_maximum_horizon(size: ProblemSize, schedule: BuiltInScheduleName) -> int:
    """Return the largest horizon within the step limit."""
    horizons = range(1, SEARCHED_HORIZON_COUNT)
    return bisect_right(horizons, False, key=partial(_exceeds_step_limit, size, schedule))


def _exceeds_step_limit(size: ProblemSize, schedule: BuiltInScheduleName, horizon: int) -> bool:
    totals = accumulate(_iterate_step_counts(size, horizon, schedule))
    return any(total > MAX_STEP_COUNT for total in totals)


def _iterate_step_counts(
    size: ProblemSize, horizon: int, schedule: BuiltInScheduleName
) -> Iterator[float]:
    """Yield the terms of the estimate, so that the caller can stop at the limit."""
    arm_count, slot_count = size.arm_count, min(size)
    if slot_count == arm_count:
        yield from _iterate_layer_steps(slot_count, horizon)
        return
    position, subphase_count = compute_initial_position(slot_count), count_subphases(*size)
    plan_count, memory_total = 1, 0
    while horizon > 0:
        pull_count = min(position.budget, horizon)
        if position.subphase == 0:
            yield from _iterate_layer_steps(slot_count, pull_count)
            memory_total = 0
        # `sweep` has one memory for each incumbent and each of M ways to skip the phase incumbent.
        # `queue` has at most one for each ordered subset, and a phase solves each memory once.
        subset_count = perm(arm_count, min(slot_count, MAX_FACTOR_COUNT))
        maximum = subset_count - memory_total if schedule == "queue" else arm_count * slot_count
        memory_count = min(plan_count, maximum)
        memory_total += memory_count
        state_count = _estimate_state_count(slot_count, pull_count)
        yield memory_count * state_count * slot_count / LOOKUPS_PER_STEP
        yield plan_count * (slot_count + 1)

        position, horizon = advance_position(position, subphase_count), horizon - pull_count
        if schedule == "queue":
            maximum = factorial(min(arm_count, MAX_FACTOR_COUNT))
        else:
            # A plan is a phase incumbent, and an incumbent among the arms of the phase so far.
            phase_incumbent_count = 1 if position.phase == 1 else arm_count
            maximum = phase_incumbent_count * (1 + position.subphase * (slot_count - 1))
        plan_count = min(plan_count * slot_count, maximum)


def _iterate_layer_steps(slot_count: int, pull_count: int) -> Iterator[float]:
    for clock in range(pull_count):
        yield _estimate_state_count(slot_count, clock) * (4 + slot_count) / 6


def _estimate_state_count(slot_count: int, clock: int) -> float:
    """Return the number of totals at equal counts, times a factor fitted to UCB1 with η = 1."""
    if clock <= slot_count:
        return float(2**clock)
    return (1 + clock / slot_count) ** slot_count * (1 + (clock - slot_count) / 6)
