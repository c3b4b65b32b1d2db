"""The catalogue of freedoms: differences from the reference that the paper permits."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count, islice
from math import gcd
from random import Random
from struct import pack, unpack
from typing import NamedTuple

from ucbm.algorithms.schedules import count_listed_challengers, get_arm_excluding
from ucbm.algorithms.types import AllocatorName, Arm, Reward
from ucbm.conformance.cases.round_plans import ROUNDINGS
from ucbm.conformance.diagnosis.rules import (
    ChoiceContext,
    Rules,
    SamplingContext,
    ScheduleContext,
    Slot,
    SubPhaseContext,
)

type Allocators = frozenset[AllocatorName]

UCB1_ONLY: Allocators = frozenset({"ucb1"})
MOSS_ONLY: Allocators = frozenset({"moss"})
THOMPSON_ONLY: Allocators = frozenset({"thompson"})
INDEXED = UCB1_ONLY | MOSS_ONLY
ALL = INDEXED | THOMPSON_ONLY


class Freedom(NamedTuple):
    """One alternative to a choice of the reference. `cause` completes the sentence "It …"."""

    name: str
    cause: str
    rules: Rules


class FreedomGroup(NamedTuple):
    """A choice that the paper leaves open, and the alternatives to the reference's.

    In each of `CHOICES` the last alternative is a wildcard: it copies the choice from a replayed
    transcript, and otherwise chooses at random.
    """

    alternatives: tuple[Freedom, ...]
    fix: str
    allocators: Allocators = ALL


def _select_last_slot(_context: ChoiceContext, slot_indices: list[int]) -> int:
    return slot_indices[-1]


def _select_lowest_arm(context: ChoiceContext, slot_indices: list[int]) -> int:
    return min(slot_indices, key=lambda slot: context.slots[slot].arm)


def _select_any_slot(context: ChoiceContext, slot_indices: list[int]) -> int:
    for arm in context.observed_arms:
        for slot in slot_indices:
            if context.slots[slot].arm == arm:
                return slot
    return context.rng.choice(slot_indices)


def _select_any_first_arm(context: ChoiceContext, arm_count: int) -> Arm:
    return context.observed_arms[0] if context.observed_arms else context.rng.randrange(arm_count)


def _select_any_sample_order(context: SamplingContext) -> Sequence[int]:
    (slots, observed_arms, rng), posteriors, samples = context
    slot_indices = range(len(slots))
    if not samples:
        return rng.sample(slot_indices, len(slots))
    # Among the slots with one posterior, the pulled slot received the highest sample.
    slots_by_posterior: dict[tuple[float, float], list[int]] = defaultdict(list)
    for slot in sorted(slot_indices, key=lambda slot: slots[slot].arm in observed_arms):
        slots_by_posterior[posteriors[slot]].append(slot)
    order = {
        request_index: slots_by_posterior[a, b].pop()
        for request_index, (a, b, _) in sorted(enumerate(samples), key=lambda entry: -entry[1][2])
        if slots_by_posterior[a, b]
    }
    return [order[index] for index in sorted(order)] if len(order) == len(slots) else slot_indices


def _iterate_absent_arms(context: ScheduleContext, arms: list[Arm]) -> Iterable[Arm]:
    return (arm for arm in count() if arm != context.incumbent and arm not in arms)


def get_ascending_arm(context: ScheduleContext, list_index: int) -> Arm:
    """Return entry `list_index` of the list that `sweep` traverses."""
    return get_arm_excluding(list_index, context.phase_incumbent)


def make_list_schedule(
    get_arm: Callable[[ScheduleContext, int], Arm],
    top_up: Callable[[ScheduleContext, list[Arm]], Iterable[Arm]] = _iterate_absent_arms,
) -> Rules:
    """Return a schedule that traverses a list of K − 1 arms in each phase, and then `top_up`."""

    def take_challengers(context: ScheduleContext) -> list[Arm]:
        challenger_count, subphase = context.size.memory_size - 1, context.position.subphase
        start = subphase * challenger_count
        list_indices = range(start, start + count_listed_challengers(*context.size, subphase))
        arms = [get_arm(context, list_index) for list_index in list_indices]
        return [*arms, *islice(top_up(context, arms), challenger_count - len(arms))]

    return Rules(challengers=take_challengers)


def _get_shuffled_arm(context: ScheduleContext, list_index: int) -> Arm:
    """Permute the list in constant space, with a stride that is random in each phase."""
    length = context.size.arm_count - 1
    strides = count(Random(context.position.phase + context.phase_incumbent).randrange(length + 1))
    stride = next(stride for stride in strides if gcd(stride, length) == 1)
    return get_ascending_arm(context, (list_index + 1) * stride % length)


def _take_any_challengers(context: ScheduleContext) -> Sequence[Arm]:
    if not context.observed_arms:
        return make_list_schedule(_get_shuffled_arm).challengers(context)
    slot_count = context.size.memory_size
    arms = [arm for arm in context.observed_arms if arm != context.incumbent][: slot_count - 1]
    if context.position.subphase == context.subphase_count - 1:
        slot_count = min(slot_count, context.observed_sample_count or len(arms) + 1)
    return [*arms, *range(len(arms) + 1 - slot_count, 0)]  # Negative arms were never pulled.


def _round_to_single(value: float) -> float:
    return float(unpack("f", pack("f", value))[0])


def _add_in_single_precision(mean: float, bonus: float) -> float:
    return _round_to_single(_round_to_single(mean) + _round_to_single(bonus))


def _record_running_mean(slot: Slot, reward: Reward) -> Slot:
    pull_count, mean = slot.pull_count + 1, slot.total / max(slot.pull_count, 1)
    total = (mean + (reward - mean) / pull_count) * pull_count
    is_integral = (slot.total + reward).is_integer()  # Thompson's totals must stay integers.
    return Slot(slot.arm, pull_count, round(total) if is_integral else total, reward)


def _make_budget_cut(get_end: Callable[[SubPhaseContext], int]) -> Rules:
    return Rules(moss_budget=lambda sub: min(sub.position.budget, get_end(sub) - sub.start))


# fmt: off
LOGARITHM = FreedomGroup((
    Freedom("log-2", "takes logarithms to base 2", Rules(log_base=2)),
), "Use the natural logarithm.", INDEXED)

CLOCK = FreedomGroup((
    Freedom("clock-plus-one", "counts the pull being chosen in its clock", Rules(clock_offset=1)),
), "Let t be the pulls already made in the sub-phase.", UCB1_ONLY)

MOSS_SIZE = FreedomGroup((
    Freedom("moss-m", "keeps MOSS's m at M in a short sub-phase",
            Rules(moss_size=lambda sub: min(sub.round.size))),
), "Top the memory up, so that m equals M.", MOSS_ONLY)

MOSS_BUDGET = FreedomGroup((
    Freedom("moss-cut-to-round", "cuts MOSS's b to the pulls left in the round, or in UCB-M's run",
            _make_budget_cut(lambda sub: sub.round.end)),
    Freedom("moss-cut-to-run", "cuts MOSS's b to the pulls left in the run",
            _make_budget_cut(lambda sub: sub.round.settings.horizon)),
    Freedom("moss-cut-to-both", "cuts MOSS's b to the pulls left in the round or the run",
            _make_budget_cut(lambda sub: min(sub.round.end, sub.round.settings.horizon))),
), "Give MOSS the full budget, even in a truncated sub-phase.", MOSS_ONLY)

ROUNDS = FreedomGroup(tuple(
    Freedom(f"rounding-{number}", f"has {rounding}", Rules(plan=rounding))
    for number, rounding in enumerate(ROUNDINGS) if number
), "Let round r = 1, 2, … last 2^r·⌈B⌉ pulls.")

CHALLENGERS = FreedomGroup((
    Freedom("always-sweep", "sweeps whichever schedule is named", Rules(schedule="sweep")),
    Freedom("always-queue", "queues whichever schedule is named", Rules(schedule="queue")),
    Freedom("short-last", "sweeps without topping up a phase's last sub-phase",
            make_list_schedule(get_ascending_arm, top_up=lambda *_: ())),
    Freedom("descending", "takes its challengers in descending order", make_list_schedule(
        lambda context, index: get_ascending_arm(context, context.size.arm_count - 2 - index))),
    Freedom("cyclic", "takes its challengers cyclically, from after the phase's first incumbent",
            make_list_schedule(
        lambda context, index: (context.phase_incumbent + 1 + index) % context.size.arm_count)),
    Freedom("any-challengers", "takes its challengers in another order",
            Rules(challengers=_take_any_challengers)),
), "Follow the schedule that the case names.")

FIRST_INCUMBENT = FreedomGroup((
    Freedom("last-arm-first", "starts with the last arm as incumbent",
            Rules(first_incumbent=lambda _, arm_count: arm_count - 1)),
    Freedom("any-first-arm", "starts with another arm as incumbent",
            Rules(first_incumbent=_select_any_first_arm)),
), "Start each UCB-M run from arm 0.")

RECOMMENDATION_TIES = FreedomGroup((
    Freedom("forwards-last", "forwards the last of the most played slots",
            Rules(recommendation_tie_break=_select_last_slot)),
    Freedom("forwards-lowest-arm", "forwards the lowest-numbered of the most played arms",
            Rules(recommendation_tie_break=_select_lowest_arm)),
    Freedom("forwards-any", "breaks ties among the most played arms by another rule",
            Rules(recommendation_tie_break=_select_any_slot)),
), "Forward the lowest of the most played slots.")

OPENING = FreedomGroup((
    Freedom("opens-last", "pulls the unpulled slots from last to first",
            Rules(opening=_select_last_slot)),
    Freedom("opens-lowest-arm", "pulls the unpulled arms by number",
            Rules(opening=_select_lowest_arm)),
    Freedom("opens-any", "pulls the unpulled slots in another order",
            Rules(opening=_select_any_slot)),
), "Pull the incumbent first, and then the challengers in order.", INDEXED)

INDEX_TIES = FreedomGroup((
    Freedom("ties-last", "gives ties to the last slot", Rules(tie_break=_select_last_slot)),
    Freedom("ties-lowest-arm", "gives ties to the lowest-numbered arm",
            Rules(tie_break=_select_lowest_arm)),
    Freedom("ties-any", "breaks ties between indices at random, or by another rule",
            Rules(tie_break=_select_any_slot)),
), "Give ties to the lowest slot.")

SAMPLE_ORDER = FreedomGroup((
    Freedom("samples-backwards", "samples its slots from last to first",
            Rules(sample_order=lambda context: range(len(context.posteriors))[::-1])),
    Freedom("samples-any", "samples its slots in another order",
            Rules(sample_order=_select_any_sample_order)),
), "Sample in slot order.", THOMPSON_ONLY)

ARITHMETIC = (
    Freedom("single-precision", "computes its indices in single precision",
            Rules(combine=_add_in_single_precision)),
    Freedom("running-mean", "keeps a running mean instead of a sum",
            Rules(record_reward=_record_running_mean)),
)
"""These pass the exact level too."""
# fmt: on

READINGS = (LOGARITHM, CLOCK, MOSS_SIZE, MOSS_BUDGET, ROUNDS)
WITHIN_SUBPHASE = (OPENING, INDEX_TIES, SAMPLE_ORDER)
CHOICES = (CHALLENGERS, FIRST_INCUMBENT, RECOMMENDATION_TIES, *WITHIN_SUBPHASE)
FREEDOMS = {freedom.name: freedom for group in READINGS + CHOICES for freedom in group.alternatives}
