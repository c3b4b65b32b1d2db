"""Find where sub-phases start, without assuming a correct index.

Runs with the same settings share their boundaries, so their evidence is combined. A `memory` line
and a reset of Thompson's posteriors mark a boundary. Otherwise it is inferred from the arms pulled.
"""

from collections.abc import Sequence
from itertools import compress, count, pairwise, takewhile
from math import inf
from typing import NamedTuple

from ucbm.algorithms.phases import compute_initial_budget
from ucbm.conformance.cases.round_plans import (
    RoundPlan,
    SubPhaseSpan,
    compute_exact_round,
    iterate_planned_rounds,
    iterate_subphase_spans,
    list_distinct_plans,
)
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.diagnosis.measurement.marks import find_announced_starts, find_marked_starts
from ucbm.conformance.diagnosis.measurement.resets import find_hidden_starts, is_explained
from ucbm.conformance.diagnosis.measurement.segmentation import (
    Anomalies,
    Segmentation,
    count_opening_pulls,
)
from ucbm.conformance.diagnosis.transcripts import Transcript

FAULT_COST = 4.0
"""The cost of other lengths than the expected ones, or of another size of the memory."""

MIN_RUNS_FOR_HIDDEN_STARTS = 3
MAX_SEARCHED_PULLS = 10_000
MAX_INVISIBLE_SHARE = 0.25
"""A correct schedule may repeat a memory, but a doubled budget would repeat every second one."""


class Boundaries(NamedTuple):
    """The number of pulls before each sub-phase, starting with 0."""

    starts: Sequence[int]
    slot_count: int
    """The observed size of the first memory."""
    plan: RoundPlan | None = None
    """The plan of rounds that has these boundaries. None if the budget or the rounds differ."""
    uncertain_starts: frozenset[int] = frozenset()
    """The starts that may be wrong by a few pulls."""
    is_marked: bool = False
    """Whether `memory` lines or Thompson's requests show the starts."""
    shows_resets: bool = True
    """Whether a boundary between two equal memories would be visible."""
    has_anomalies: bool = False
    """Whether the starts are the expected ones only because no others fit better."""
    round_plan: RoundPlan = compute_exact_round
    """If `plan` is None, the plan that best fits the starts of the rounds and their pools."""


def find_boundaries(
    transcripts: Sequence[Transcript], marked_starts: Sequence[int] = ()
) -> list[Boundaries]:
    """Return the boundaries of each of `transcripts`, which have equal settings and lengths.

    `marked_starts` are those of another allocator or schedule, with the same size.
    """
    joint = _BoundarySearch(transcripts).find(marked_starts)
    is_irregular = joint.plan is None and 3 * len(joint.uncertain_starts) > len(joint.starts)
    is_announced = all(map(find_announced_starts, transcripts))
    if len(transcripts) > 1 and not joint.is_marked and (is_irregular or is_announced):
        # The lengths may depend on the rewards.
        separate = [_BoundarySearch([transcript]).find(()) for transcript in transcripts]
        if not any(boundaries.uncertain_starts for boundaries in separate):
            return separate
    return [joint] * len(transcripts)


def list_spans(settings: Settings, plan: RoundPlan, pull_count: int) -> list[SubPhaseSpan]:
    """Return the expected sub-phases that start within `pull_count` pulls."""
    spans = iterate_subphase_spans(settings, plan)
    return [*takewhile(lambda span: span.start < pull_count, spans)]


def _is_merge_credible(starts: Sequence[int], anomalies: Anomalies) -> bool:
    """Surviving statistics suppress the openings, and Thompson may not pull a new arm."""
    unopened_count, invisible_count = anomalies
    is_frequent = invisible_count > MAX_INVISIBLE_SHARE * len(starts)
    return is_frequent or 0 < unopened_count == invisible_count


class _BoundarySearch:
    def __init__(self, transcripts: Sequence[Transcript]) -> None:
        self._transcripts = transcripts
        self._settings = settings = transcripts[0].settings
        self._runs = [transcript.pulls for transcript in transcripts]
        self._pull_count = len(self._runs[0])
        self._is_thompson = settings.allocator == "thompson"
        self._initial_budget = compute_initial_budget(settings.memory)
        self._slot_count = max(map(self._count_slots, transcripts))
        self._expected = {
            plan: [span.start for span in list_spans(settings, plan, self._pull_count)]
            for plan in list_distinct_plans(settings)
        }

    def find(self, marked_starts: Sequence[int]) -> Boundaries:
        if starts := find_marked_starts(self._transcripts, self._expected.values()):
            boundaries = Boundaries(starts, self._slot_count, is_marked=True)
        else:
            boundaries = self._infer_boundaries(marked_starts)
        starts_set, plans, round_plans = set(boundaries.starts), [], []
        for plan, expected_starts in self._expected.items():
            if expected_starts == boundaries.starts:
                plans.append(plan)
            if all(r.start in starts_set for r in iterate_planned_rounds(self._settings, plan)):
                round_plans.append(plan)
        round_plan = max(round_plans, key=self._count_matching_pools, default=compute_exact_round)
        best_plan = max(plans, key=self._count_matching_pools, default=None)
        return boundaries._replace(plan=best_plan, round_plan=round_plan)

    def _infer_boundaries(self, marked_starts: Sequence[int]) -> Boundaries:
        """Divide the runs for a memory of M arms, and for one of the observed size."""
        cost, boundaries = self._divide_runs(self._settings.memory, marked_starts)
        pool_size = next(iterate_planned_rounds(self._settings)).pool_size
        if self._slot_count not in (1, self._settings.memory, pool_size):
            other_cost, other_boundaries = self._divide_runs(self._slot_count, marked_starts)
            boundaries = other_boundaries if other_cost + FAULT_COST < cost else boundaries
        if self._transcripts[0].samples or self._slot_count < boundaries.slot_count:
            return boundaries._replace(slot_count=self._slot_count)
        return boundaries

    def _divide_runs(self, capacity: int, marked_starts: Sequence[int]) -> tuple[float, Boundaries]:
        """Return the cost and the boundaries: expected ones, unless others fit much better."""
        segmentation = Segmentation(self._runs, self._settings, capacity)
        expected, anomalies = self._select_expected(segmentation, capacity)
        starts, is_long = expected.starts, self._pull_count > MAX_SEARCHED_PULLS
        marked_anomalies = segmentation.count_anomalies(marked_starts) if marked_starts else None
        if marked_anomalies and (expected.has_anomalies or not any(marked_anomalies)):
            return 0, Boundaries(marked_starts, capacity)
        if len(starts) == 1 and not expected.has_anomalies:
            return 0, Boundaries(self._find_unconstrained_starts(segmentation), capacity)
        if anomalies and sum(anomalies) <= is_long * len(starts) / 2:
            return 0, expected

        # Of a long run, the search covers only the pulls from its first impossible sub-phase.
        costs = segmentation.list_costs(starts)
        index = max(costs.index(inf) - 1, 1) if is_long and inf in costs else 1
        inferred, cost = segmentation.find_starts(starts[:index])
        cost += FAULT_COST + sum(costs[: index - 1])
        uncertain = frozenset(segmentation.list_uncertain_starts(inferred))
        opening_share = segmentation.compute_opening_share(inferred)
        is_fully_opened = opening_share == 1 and len(inferred) > 2 and not uncertain
        if anomalies:
            is_better = not uncertain and cost < sum(costs)
            is_better &= _is_merge_credible(starts, anomalies) or not set(inferred) <= set(starts)
            if not (is_fully_opened or is_better) or self._is_unexplained_shift(inferred, starts):
                return sum(costs), expected
        if not (uncertain or self._is_thompson):
            inferred = find_hidden_starts(self._transcripts, inferred, self._slot_count)
        # An opening at the first expected start suggests a boundary that the division omits.
        omits_start = set(inferred) <= set(starts) - set(starts[1:2])
        shows_resets = opening_share > 1 / 2
        shows_resets &= not (omits_start and segmentation.compute_opening_share(starts[1:2]))
        return cost, Boundaries(inferred, capacity, None, uncertain, shows_resets=shows_resets)

    def _select_expected(
        self, segmentation: Segmentation, capacity: int
    ) -> tuple[Boundaries, Anomalies | None]:
        """Return the best permitted division, and its anomalies, or None if it is impossible."""
        divisions = [(each, segmentation.count_anomalies(each)) for each in self._expected.values()]
        totals = [sum(anomalies) if anomalies else inf for _, anomalies in divisions]
        (starts, anomalies), *alternatives = compress(
            divisions, (each == min(totals) for each in totals)
        )
        # Where several plans of rounds fit equally well, only their common starts are certain.
        uncertain = frozenset(
            start for each, _ in alternatives for start in set(starts) - set(each)
        )
        boundaries = Boundaries(starts, capacity, None, uncertain, has_anomalies=min(totals) > 0)
        return boundaries, anomalies

    def _is_unexplained_shift(self, inferred: Sequence[int], expected: Sequence[int]) -> bool:
        """An incumbent that keeps its count is not opened, so an earlier pull imitates that."""
        shifts = [first - second for first, second in zip(inferred, expected, strict=False)]
        index = next((index for index, shift in enumerate(shifts) if shift), None)
        if index is None or abs(shifts[index]) > self._slot_count:
            return False
        if shifts[index + 1 : index + 3] == [2 * shifts[index], 3 * shifts[index]]:
            return False  # Every sub-phase has another length.
        spans = pairwise([*inferred, self._pull_count][index : index + 3])
        return not all(is_explained(self._transcripts, a, b, [b - a]) for a, b in spans)

    def _find_unconstrained_starts(self, segmentation: Segmentation) -> list[int]:
        """All arms fit in memory, but the port may still go through phases of one sub-phase."""
        steps = (self._initial_budget * (2**phase - 1) for phase in count())
        starts = [*takewhile(lambda step: step < self._pull_count, steps)]
        is_significant = len(self._runs) >= MIN_RUNS_FOR_HIDDEN_STARTS and len(starts) > 3
        if is_significant and segmentation.compute_opening_share(starts) == 1:
            return starts
        if self._is_thompson:
            return [0]
        return find_hidden_starts(self._transcripts, [0], self._slot_count)

    def _count_slots(self, transcript: Transcript) -> int:
        capacity = min(
            self._settings.memory, next(iterate_planned_rounds(self._settings)).pool_size
        )
        if 0 in transcript.memories:
            return len(transcript.memories[0])
        if transcript.samples and transcript.samples[0]:
            return len(transcript.samples[0])
        early_arm_count = len(set(transcript.pulls[: self._initial_budget // 2]))
        if self._is_thompson:
            return max(capacity, early_arm_count) if len(set(transcript.pulls)) > 1 else 1
        opening_length = count_opening_pulls(transcript.pulls, 0)
        if opening_length >= min(capacity, self._pull_count):
            return max(opening_length, capacity)
        if early_arm_count == 1:  # The first memory alone may be wrong.
            early_arm_count = len(set(transcript.pulls[self._initial_budget :][: capacity + 1]))
        return max(1, min(capacity, early_arm_count))

    def _count_matching_pools(self, plan: RoundPlan) -> int:
        return sum(
            max(pulls[each.start : each.start + each.length], default=0) + 1 == each.pool_size
            for each in iterate_planned_rounds(self._settings, plan)
            for pulls in self._runs
        )
