"""Divide transcripts into runs, and select those whose sub-phases can be trusted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest

from msgspec.structs import replace

from ucbm.conformance.cases.round_plans import (
    RoundPlan,
    SubPhaseSpan,
    iterate_subphase_spans,
)
from ucbm.conformance.cases.settings import MAX_INTEGER, Settings
from ucbm.conformance.diagnosis.measurement.boundaries import Boundaries, find_boundaries
from ucbm.conformance.diagnosis.measurement.runs import Run, SubPhase
from ucbm.conformance.diagnosis.transcripts import Transcript

MAX_SEARCHED_RUNS = 5
"""The boundaries of this many runs are final, unless a later run contradicts them."""


class RunTable:
    """Divides transcripts into runs. Those with equal settings are divided together, and once."""

    def __init__(self) -> None:
        self._groups: dict[tuple[Settings, int], list[Transcript]] = defaultdict(list)
        self._runs: dict[tuple[object, ...], list[Run]] = {}

    def add_transcript(self, transcript: Transcript) -> None:
        self._groups[transcript.settings, len(transcript.pulls)].append(transcript)

    def list_runs(self) -> list[Run]:
        return [run for key in self._groups for run in self.list_group(*key)]

    def list_group(self, settings: Settings, pull_count: int) -> list[Run]:
        """Return the runs of `settings`. Other allocators may have marked their boundaries."""
        runs = self._observe_group(settings, pull_count, ())
        if runs[0].boundaries.is_marked:
            return runs
        for other, other_count in self._groups:
            size = other.arms, other.memory, other.alpha, other_count
            if size == (settings.arms, settings.memory, settings.alpha, pull_count):
                boundaries = self._observe_group(other, pull_count, ())[0].boundaries
                if boundaries.is_marked and boundaries.plan is None:
                    return self._observe_group(settings, pull_count, tuple(boundaries.starts))
        return runs

    def _observe_group(
        self, settings: Settings, pull_count: int, marked_starts: tuple[int, ...]
    ) -> list[Run]:
        group = self._groups[settings, pull_count]
        key = settings, pull_count, marked_starts
        known_runs = self._runs.get(key, [])
        if len(known_runs) < len(group):
            all_boundaries = [run.boundaries for run in known_runs[:1]] * len(group)
            if len(known_runs) < MAX_SEARCHED_RUNS or not all(
                _fits_runs(each, known_runs) for each in group[len(known_runs) :]
            ):
                all_boundaries = find_boundaries(group, marked_starts)
            # An unchanged run is kept, because its measurements are cached.
            self._runs[key] = [
                known
                if known and known.boundaries == boundaries
                else Run(transcript, boundaries, [*_iterate_subphases(transcript, boundaries)])
                for transcript, boundaries, known in zip_longest(group, all_boundaries, known_runs)
            ]
        return self._runs[key]


def has_single_pulls(runs: Sequence[Run]) -> bool:
    """Return whether a sub-phase ends after one pull, which leaves only the budget to measure."""
    return any(run.boundaries.starts[1:2] == [1] and run.settings.alpha is None for run in runs)


def select_trusted_runs(runs: Sequence[Run]) -> list[Run]:
    """Return the runs whose sub-phases can measure other components than their lengths.

    Doubtful boundaries are needed only if no run with that schedule has the expected ones. And if
    the budget is wrong in one run, a run that barely fits the expected lengths may not have them.
    """
    ucb_m_runs = [run for run in runs if run.settings.alpha is None] or runs
    is_budget_wrong = any(
        not run.is_regular and len(run.subphases) > 2 and not run.boundaries.uncertain_starts
        for run in ucb_m_runs
    )
    runs = [run for run in runs if not (is_budget_wrong and run.boundaries.has_anomalies)]
    regular_variants = {
        run.settings.variant
        for run in runs
        if run.is_regular and run.subphases[-1].position.phase > 2
    }
    return [r for r in runs if not (r.is_doubtful and r.settings.variant in regular_variants)]


def _fits_runs(transcript: Transcript, runs: Sequence[Run]) -> bool:
    """Return whether `runs` share their boundaries, and `transcript` does not contradict them."""
    boundaries, pulls = runs[0].boundaries, transcript.pulls
    spans = pairwise([*boundaries.starts, len(pulls)])
    return all(run.boundaries == boundaries for run in runs) and all(
        len(set(pulls[start:stop])) <= boundaries.slot_count for start, stop in spans
    )


def iterate_unbounded_spans(settings: Settings, plan: RoundPlan) -> Iterator[SubPhaseSpan]:
    """Yield the expected sub-phases, as if the horizon did not end the run."""
    return iterate_subphase_spans(replace(settings, horizon=MAX_INTEGER), plan)


def _iterate_subphases(transcript: Transcript, boundaries: Boundaries) -> Iterator[SubPhase]:
    settings = transcript.settings
    starts, observed_slot_count, plan, uncertain_starts, *_ = boundaries
    spans = (
        iterate_subphase_spans(settings, plan)
        if plan
        else iterate_unbounded_spans(settings, boundaries.round_plan)
    )
    span = first_span = next(spans)
    excess_slot_count = max(0, observed_slot_count - settings.memory)
    phase_start = previous_length = 0
    for start, stop in pairwise([*starts, len(transcript.pulls)]):
        if plan is None and settings.alpha is not None:
            if stop > first_span.round.length - (start > 0):  # The round truncates its last one.
                return
            span = span._replace(round=first_span.round)
        if span.position.subphase == 0:
            phase_start = start
        slot_count = min(settings.memory + excess_slot_count, span.round.pool_size)
        # A sub-phase that is much longer than the last may be several with equal memories.
        max_length = (4 if boundaries.shows_resets else 2) * previous_length
        may_be_merged = not (plan or boundaries.is_marked) and 0 < max_length < stop - start
        is_certain = uncertain_starts.isdisjoint((start, stop)) and not may_be_merged
        previous_length = stop - start
        # A sub-phase that ends within its opening does not show its memory.
        is_certain &= (
            previous_length > slot_count or stop == len(transcript.pulls) or plan is not None
        )
        yield SubPhase(
            transcript, start, stop, span.round, span.position, phase_start, slot_count, is_certain
        )
        span = next(spans, span)
