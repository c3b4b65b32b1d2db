"""Each step of the algorithms as a replaceable rule. The defaults are the core's functions.

A rule receives an immutable context that holds only what its kind of rule can depend on.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from math import e, inf
from random import Random
from typing import NamedTuple

from ucbm.algorithms.allocators import (
    compute_estimate,
    compute_index,
    compute_moss_width,
    compute_posterior,
    compute_ucb1_width,
)
from ucbm.algorithms.phases import (
    Position,
    advance_position,
    compute_initial_budget,
    count_subphases,
)
from ucbm.algorithms.types import Arm, ProblemSize, Reward, ScheduleName
from ucbm.conformance.cases.round_plans import RoundPlan, compute_exact_round
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.diagnosis.transcripts import BetaSample


class Slot(NamedTuple):
    """An arm in memory, and its statistics."""

    arm: Arm
    pull_count: int = 0
    total: float = 0.0
    last_reward: Reward = 0.0


class RoundContext(NamedTuple):
    """A run of UCB-M, or a round of QUCB-M. `start` and `end` count pulls of the whole run."""

    settings: Settings
    number: int
    start: int
    end: int
    size: ProblemSize
    previous_budget: int | None


class SubPhaseContext(NamedTuple):
    """A sub-phase. `start` and `phase_start` count pulls of the whole run."""

    round: RoundContext
    position: Position
    start: int
    phase_start: int
    slot_count: int


class IndexContext(NamedTuple):
    """The terms t, η, m and b of an index, and the state in which they were evaluated."""

    clock: int
    eta: float
    slot_count: int
    budget: int
    subphase_clock: int
    slots: Sequence[Slot]


class ChoiceContext(NamedTuple):
    """A choice among equal slots. `observed_arms` are a replayed transcript's next arms."""

    slots: Sequence[Slot]
    observed_arms: Sequence[Arm]
    rng: Random


class SamplingContext(NamedTuple):
    """One decision of Thompson. `observed_samples` are a replayed transcript's requests."""

    choice: ChoiceContext
    posteriors: Sequence[tuple[float, float]]
    observed_samples: Sequence[BetaSample]


class ScheduleContext(NamedTuple):
    """The start of a sub-phase. `scheduled_arms` are the challengers of the core's schedule."""

    size: ProblemSize
    schedule: ScheduleName
    position: Position
    subphase_count: int
    incumbent: Arm
    phase_incumbent: Arm
    scheduled_arms: Sequence[Arm]
    observed_arms: Sequence[Arm]
    observed_sample_count: int


class SlotContext(NamedTuple):
    """An arm that enters a slot, and the earlier statistics that a fault may retain for it."""

    subphase: SubPhaseContext
    slot_index: int
    arm: Arm
    previous_slots: Sequence[Slot]
    round_slots: Mapping[Arm, Slot]
    run_slots: Mapping[Arm, Slot]
    shared_slots: Mapping[Arm, Slot]


type ChoiceRule = Callable[[ChoiceContext, list[int]], int]
"""Selects one of several equal slots, given their slot indices in ascending order."""


def compute_bonus(count: int, width: float) -> float:
    """Return the core's index of a slot whose mean is 0."""
    return compute_index(compute_estimate(0.0, count), width)


def compute_ucb1_bonus(context: IndexContext, count: int) -> float:
    return compute_bonus(count, compute_ucb1_width(context.clock, context.eta))


def compute_moss_bonus(context: IndexContext, count: int) -> float:
    return compute_bonus(count, compute_moss_width(count, context.slot_count, context.budget))


def record_reward(slot: Slot, reward: Reward) -> Slot:
    return Slot(slot.arm, slot.pull_count + 1, slot.total + reward, reward)


def select_first_slot(_context: ChoiceContext, slot_indices: list[int]) -> int:
    return slot_indices[0]


def compute_next_budget(subphase: SubPhaseContext, subphase_count: int) -> int:
    return advance_position(subphase.position, subphase_count).budget


@dataclass(frozen=True, slots=True)
class Rules:
    """Every step of the algorithms. `first | second` applies the overrides of both."""

    # The index.
    mean: Callable[[Slot], float] = lambda slot: compute_estimate(slot.total, slot.pull_count)[0]
    ucb1_bonus: Callable[[IndexContext, int], float] = compute_ucb1_bonus
    moss_bonus: Callable[[IndexContext, int], float] = compute_moss_bonus
    combine: Callable[[float, float], float] = lambda mean, bonus: mean + bonus
    log_base: float = e
    clock: Callable[[SubPhaseContext, int, Sequence[Slot]], int] = lambda _, clock, _slots: clock
    clock_offset: int = 0
    moss_size: Callable[[SubPhaseContext], int] = lambda subphase: subphase.slot_count
    moss_budget: Callable[[SubPhaseContext], int] = lambda subphase: subphase.position.budget
    unpulled_index: float = inf
    posterior: Callable[[float, int], tuple[float, float]] = compute_posterior
    sample_order: Callable[[SamplingContext], Sequence[int]] | None = None
    sample_index: Callable[[Slot, float], float] = lambda _, sample: sample

    # The statistics and the ties.
    create_slot: Callable[[SlotContext], Slot] = lambda context: Slot(context.arm)
    record_reward: Callable[[Slot, Reward], Slot] = record_reward
    opening: ChoiceRule = select_first_slot
    tie_break: ChoiceRule = select_first_slot

    # The budget.
    is_unconstrained: Callable[[ProblemSize], bool] = lambda size: (
        size.memory_size >= size.arm_count
    )
    subphase_count: Callable[[int, int], int] = count_subphases
    initial_budget: Callable[[RoundContext], int] = lambda context: compute_initial_budget(
        context.settings.memory
    )
    next_budget: Callable[[SubPhaseContext, int], int] = compute_next_budget
    length: Callable[[SubPhaseContext], int] = lambda subphase: subphase.position.budget

    # The recommendation. A score also receives the slot's index, and that of the last pull.
    recommendation_score: Callable[[Slot, int, int], float] = lambda slot, *_: slot.pull_count
    recommendation_tie_break: ChoiceRule = select_first_slot
    forwarded_arm: Callable[[Position, Arm], Arm] = lambda _, recommended_arm: recommended_arm

    # The schedule and the rounds.
    arm_count: Callable[[int], int] = lambda arm_count: arm_count
    memory_size: Callable[[int], int] = lambda memory_size: memory_size
    first_incumbent: Callable[[ChoiceContext, int], Arm] = lambda _, _arm_count: 0
    schedule: ScheduleName | None = None
    challengers: Callable[[ScheduleContext], Sequence[Arm]] = lambda context: context.scheduled_arms
    plan: RoundPlan = compute_exact_round
    arm_offset: Callable[[RoundContext], int] = lambda _: 0

    def __or__(self, other: Rules) -> Rules:
        overrides = {
            rule.name: value
            for rule in fields(other)
            if (value := getattr(other, rule.name)) != rule.default
        }
        return replace(self, **overrides)


REFERENCE = Rules()
