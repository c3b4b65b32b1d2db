"""The rules of the catalogue's faults that need more than one expression."""

from collections.abc import Callable, Iterable, Sequence
from itertools import count
from math import ceil, inf, log

from ucbm.algorithms.phases import advance_position
from ucbm.algorithms.rounds import Round
from ucbm.algorithms.schedules import get_arm_excluding
from ucbm.algorithms.types import Arm, Reward
from ucbm.conformance.cases.round_plans import compute_exact_round
from ucbm.conformance.diagnosis.rules import (
    IndexContext,
    RoundContext,
    Rules,
    ScheduleContext,
    Slot,
    SlotContext,
    SubPhaseContext,
    compute_moss_bonus,
    compute_ucb1_bonus,
    record_reward,
)


def _compute_moss_logarithm(context: IndexContext, pull_count: int) -> float:
    return log(context.budget / (context.slot_count * pull_count))


def make_moss_bonus(compute: Callable[[float, int], float]) -> Rules:
    """Return rules in which MOSS's bonus is `compute(ln(b / (m·u)), u)`."""
    return Rules(moss_bonus=lambda context, u: compute(_compute_moss_logarithm(context, u), u))


def compute_unclamped_moss_bonus(context: IndexContext, pull_count: int) -> float:
    """Model NaN under `>`: no index exceeds one in slot 0, and one in another slot exceeds none."""
    if _compute_moss_logarithm(context, pull_count) >= 0:
        return compute_moss_bonus(context, pull_count)
    return inf if pull_count == context.slots[0].pull_count else -inf


def make_wrapping_counts(bit_count: int) -> Rules:
    def record_wrapped_count(slot: Slot, reward: Reward) -> Slot:
        slot = record_reward(slot, reward)
        return slot._replace(pull_count=0) if slot.pull_count >> bit_count else slot

    return Rules(record_reward=record_wrapped_count)


def is_round_start(context: SlotContext) -> bool:
    return context.subphase.start == context.subphase.round.start


def make_retention(get_slot: Callable[[SlotContext], Slot | None]) -> Rules:
    """Return rules in which an arm enters memory with the statistics that `get_slot` finds."""

    def create_slot(context: SlotContext) -> Slot:
        return (get_slot(context) or Slot(context.arm))._replace(arm=context.arm)

    return Rules(create_slot=create_slot)


def list_clock_forms(retention: Rules) -> tuple[Rules, ...]:
    """Retained counts meet ln 0 at the first pull: NaN may win or lose, or t may be their sum."""

    def make_first_bonus(value: float) -> Rules:
        return Rules(
            ucb1_bonus=lambda context, u: (
                compute_ucb1_bonus(context, u) if context.subphase_clock else value
            )
        )

    summed = Rules(clock=lambda _, _clock, slots: sum(slot.pull_count for slot in slots))
    forms = make_first_bonus(inf), make_first_bonus(-inf), summed
    return retention, *(retention | form for form in forms)


def get_arm_around_incumbent(context: ScheduleContext, list_index: int) -> Arm:
    return get_arm_excluding(list_index % (context.size.arm_count - 1), context.incumbent)


def iterate_arms_around_incumbent(context: ScheduleContext, _arms: list[Arm]) -> Iterable[Arm]:
    return (get_arm_around_incumbent(context, list_index) for list_index in count())


def list_sweep_forms(*schedules: Rules) -> tuple[Rules, ...]:
    """Return each of `schedules` as a replacement of `sweep` alone, and then of both schedules."""

    def restrict_to_sweep(rules: Rules) -> Rules:
        return Rules(
            challengers=lambda context: (
                rules.challengers(context)
                if context.schedule == "sweep"
                else context.scheduled_arms
            )
        )

    return *map(restrict_to_sweep, schedules), *schedules


def take_fixed_block(context: ScheduleContext) -> Sequence[Arm]:
    (arm_count, memory_size), subphase = context.size, context.position.subphase
    list_indices = range(subphase * (memory_size - 1), (subphase + 1) * (memory_size - 1))
    return [1 + list_index % (arm_count - 1) for list_index in list_indices]


def make_budget_rule(compute: Callable[[int, int, int, int], int]) -> Rules:
    """Return rules in which the next budget is `compute(last budget, next w, next j, M)`."""

    def compute_budget(previous: SubPhaseContext, subphase_count: int) -> int:
        phase, subphase, _ = advance_position(previous.position, subphase_count)
        return compute(previous.position.budget, phase, subphase, previous.round.size.memory_size)

    return Rules(next_budget=compute_budget)


def make_rounds(
    compute_length: Callable[[int, str, int], float], round_pool: Callable[[float], int] = ceil
) -> Rules:
    """Return rounds of t = `compute_length(M, α, r)` pulls on `round_pool(t^α)` arms."""

    def plan_round(memory_size: int, alpha: str, number: int) -> Round:
        *earlier, length = (ceil(compute_length(memory_size, alpha, r + 1)) for r in range(number))
        return Round(number, sum(earlier), length, round_pool(length ** float(alpha)))

    return Rules(plan=plan_round)


def count_earlier_pool_arms(context: RoundContext) -> int:
    memory_size, alpha = context.settings.memory, context.settings.alpha or ""
    rounds = (compute_exact_round(memory_size, alpha, r) for r in range(1, context.number))
    return sum(earlier.pool_size for earlier in rounds)
