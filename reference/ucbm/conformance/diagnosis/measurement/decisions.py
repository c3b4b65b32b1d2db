"""The decisions of UCB1 and MOSS, with the statistics that a model of the port would hold."""

from collections.abc import Iterable, Iterator, Sequence
from math import isnan
from typing import NamedTuple

from ucbm.algorithms.types import Arm
from ucbm.conformance.diagnosis.measurement.runs import SubPhase
from ucbm.conformance.diagnosis.measurement.statistics_models import (
    REFERENCE_STATISTICS,
    StatisticsModel,
)

MAX_SLOT_EVALUATIONS = 1_600
"""Beyond this many slots × pulls in one run, its decisions are sampled."""

MAX_FAILURE_EVALUATIONS = 20_000
"""The same limit, for a run in which a check failed."""


class Decision(NamedTuple):
    """The pull of `slot` after `clock` pulls of `subphase`.

    The slots are numbered in the order of their first pulls.
    """

    subphase: SubPhase
    budget: int
    clock: int
    slot: int
    totals: tuple[float, ...]
    counts: tuple[float, ...]
    last_clocks: tuple[int, ...]
    """The clock after each slot's last pull."""
    history_hashes: tuple[int, ...]

    @property
    def step(self) -> int:
        return self.subphase.start + self.clock

    @property
    def memory(self) -> Sequence[Arm]:
        return self.subphase.pull_order


class ObservedSlots(NamedTuple):
    """A sub-phase whose arms are all known, and the b that MOSS is assumed to use in it."""

    subphase: SubPhase
    budget: int


def list_observed_slots(subphases: Iterable[SubPhase]) -> list[ObservedSlots]:
    return [
        ObservedSlots(subphase, subphase.position.budget)
        for subphase in subphases
        if subphase.has_distinct_arms and len(subphase.arms) > 1
    ]


def iterate_decisions(
    observations: Iterable[ObservedSlots],
    model: StatisticsModel = REFERENCE_STATISTICS,
    *,
    includes_openings: bool = False,
) -> Iterator[Decision]:
    """Yield every decision of a short run. Of a long one, sample, densely around its failure."""
    for subphase, budget in observations:
        transcript, size = subphase.transcript, len(subphase.arms)
        limit = MAX_FAILURE_EVALUATIONS if transcript.failure_step else MAX_SLOT_EVALUATIONS
        stride = 1 + size * len(transcript.pulls) // limit | 1
        radius = min(500, 2 + limit // (4 * size))
        failure_clock = (transcript.failure_step or 0) - subphase.start
        slot_indices = {arm: slot for slot, arm in enumerate(subphase.pull_order)}
        totals, counts = ([value] * size for value in model.initial)
        last_clocks, hashes = [0] * size, [0] * size
        for clock, (arm, reward) in enumerate(zip(subphase.pulls, subphase.rewards, strict=True)):
            slot = slot_indices[arm]
            is_sampled = (subphase.start + clock) % stride == 0
            if (counts[slot] or includes_openings) and (
                is_sampled or abs(clock - failure_clock) < radius
            ):
                state = tuple(totals), tuple(counts), tuple(last_clocks), tuple(hashes)
                yield Decision(subphase, budget, clock, slot, *state)
            totals[slot], counts[slot] = model.update(totals[slot], counts[slot], reward)
            last_clocks[slot], hashes[slot] = clock + 1, hash((hashes[slot], reward, 1))
            if isnan(totals[slot]):
                break


class Conflicts(NamedTuple):
    """The kinds of decision pairs that have equal sums, counts and clocks, but differ."""

    repeated_run: bool = False
    """All earlier pulls and rewards of the two runs are equal."""
    earlier_subphase: bool = False
    """Only the rewards of earlier sub-phases differ."""
    reward_sequence: bool = False
    """The rewards of this sub-phase differ, but not their sums."""


def find_conflicts(observations: Iterable[ObservedSlots]) -> Conflicts:
    """No index of the correct statistics can cause a conflict, whatever its formula."""
    by_state: dict[object, list[Decision]] = {}
    kinds = set()
    paired = (each for each in observations if each.subphase.transcript.is_paired)
    for decision in iterate_decisions(paired, includes_openings=True):
        subphase = decision.subphase
        slots = [*zip(decision.totals, decision.counts, strict=True)]
        key = subphase.transcript.settings, subphase.start, *slots, decision.last_clocks
        for other in by_state.setdefault(key, []):
            if slots[other.slot] != slots[decision.slot]:
                kinds.add(_classify_conflict(decision, other))
        by_state[key].append(decision)
    return Conflicts(*(field in kinds for field in Conflicts._fields))


def _classify_conflict(first: Decision, second: Decision) -> str:
    subphases = first.subphase, second.subphase
    if first.history_hashes != second.history_hashes:
        return "reward_sequence"
    if len({tuple(each.rewards[: first.clock]) for each in subphases}) > 1:
        return "reward_sequence"  # The slots' rewards are interleaved in different ways.
    histories = [
        (each.transcript.pulls[: each.start], each.transcript.rewards[: each.start])
        for each in subphases
    ]
    return "repeated_run" if histories[0] == histories[1] else "earlier_subphase"
