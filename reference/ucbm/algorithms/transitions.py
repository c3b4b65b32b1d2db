"""Algorithm 1, as two pure functions. Only the recommended arm passes between sub-phases."""

from typing import NamedTuple

from ucbm.algorithms.phases import (
    Position,
    advance_position,
    compute_initial_position,
    count_subphases,
)
from ucbm.algorithms.schedules import Schedule
from ucbm.algorithms.types import Arm, ProblemSize


class SubPhasePlan(NamedTuple):
    """A sub-phase of a run with M < K. Slot 0 of `memory` holds the incumbent."""

    position: Position
    memory: tuple[Arm, ...]
    schedule: Schedule


class UnconstrainedPlan(NamedTuple):
    """A run with M ≥ K: one sub-phase on all arms, with the horizon as its budget (Section 4.1)."""

    memory: tuple[Arm, ...]


def plan_first_subphase(size: ProblemSize, schedule: Schedule) -> SubPhasePlan:
    """Start phase 1, with arm 0 as the incumbent."""
    incumbent = 0
    schedule, challengers = schedule.take_challengers(size, 0, incumbent, ())
    position = compute_initial_position(size.memory_size)
    return SubPhasePlan(position, (incumbent, *challengers), schedule)


def plan_next_subphase(size: ProblemSize, plan: SubPhasePlan, recommended_arm: Arm) -> SubPhasePlan:
    """Keep `recommended_arm` as the incumbent, and replace the other arms with new challengers."""
    position, memory, schedule = plan
    position = advance_position(position, count_subphases(size.arm_count, size.memory_size))
    slot = memory.index(recommended_arm)
    evicted_arms = memory[:slot] + memory[slot + 1 :]
    schedule, challengers = schedule.take_challengers(
        size, position.subphase, recommended_arm, evicted_arms
    )
    return SubPhasePlan(position, (recommended_arm, *challengers), schedule)
