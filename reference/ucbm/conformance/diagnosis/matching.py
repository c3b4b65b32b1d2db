"""Search the catalogue for faults and freedoms under which a variant reproduces transcripts.

The measured components select the candidates. Each step of the search adds one candidate that
moves the first divergence later, so several faults are found together.
"""

from collections.abc import Iterable, Sequence, Set
from functools import reduce
from itertools import chain, product, repeat
from math import inf
from operator import or_
from time import monotonic
from typing import NamedTuple

from ucbm.conformance.diagnosis import freedoms as groups
from ucbm.conformance.diagnosis.faults import FAULTS, FAULTS_BY_COMPONENT, STATE_LEAK_FAULT
from ucbm.conformance.diagnosis.freedoms import Freedom, FreedomGroup
from ucbm.conformance.diagnosis.results import Component, ComponentName
from ucbm.conformance.diagnosis.rules import REFERENCE, Rules
from ucbm.conformance.diagnosis.transcripts import Transcript
from ucbm.conformance.diagnosis.variant import VariantPolicy

type Groups = tuple[FreedomGroup, ...]

MAX_SEARCH_DEPTH = 4
BEAM_WIDTH = 4
INITIAL_TRANSCRIPT_COUNT = 7
MAX_SHORT_PULLS = 600
MAX_SCREENED_PULLS = 3_000

NARROW_K = FAULTS["narrow-arms"]
INDEX_READINGS = (groups.LOGARITHM, groups.CLOCK, groups.MOSS_SIZE, groups.MOSS_BUDGET)
MEMORY_CHOICES = (groups.CHALLENGERS, groups.FIRST_INCUMBENT, groups.RECOMMENDATION_TIES)
WILDCARDS = frozenset(group.alternatives[-1].name for group in groups.CHOICES)
CHOICES_BY_COMPONENT: dict[ComponentName, tuple[FreedomGroup, ...]] = {
    "schedule": (groups.CHALLENGERS, groups.FIRST_INCUMBENT),
    "recommendation": (groups.RECOMMENDATION_TIES,),
    "tie_break": groups.WITHIN_SUBPHASE,
}


class Match(NamedTuple):
    """Freedoms, and one form of each of some faults."""

    freedoms: tuple[Freedom, ...] = ()
    faults: tuple[str, ...] = ()
    fault_rules: Rules = REFERENCE

    @property
    def rules(self) -> Rules:
        return reduce(or_, (each.rules for each in self.freedoms), REFERENCE) | self.fault_rules


def count_reproduced_pulls(
    rules: Rules, transcript: Transcript, tolerance: float, deadline: float = inf
) -> int:
    """Return the number of leading pulls that `rules` allow, of those replayed by `deadline`."""
    variant = VariantPolicy(transcript.settings, rules, observed_pulls=transcript.pulls)
    samples = transcript.samples or repeat(())
    step = 0
    try:
        for arm, reward, requests in zip(
            transcript.pulls, transcript.rewards, samples, strict=False
        ):
            if not variant.accept_pull(arm, requests, tolerance) or monotonic() > deadline:
                break
            variant.update(reward)
            step += 1
    except ArithmeticError, LookupError, ValueError:
        pass  # The fault raises at this step, and the implementation did not.
    return step


def find_matches(
    transcripts: Sequence[Transcript],
    components: Sequence[Component],
    tolerance: float,
    deadline: float,
) -> list[Match]:
    """Return the smallest matches for the transcripts of one allocator.

    The search replays its transcripts many times. So it starts with a few short ones, and adds
    another only when that refutes its result.
    """
    ordered = sorted(transcripts, key=lambda each: len(each.pulls) > MAX_SHORT_PULLS)
    searched, remaining = ordered[:INITIAL_TRANSCRIPT_COUNT], ordered[INITIAL_TRANSCRIPT_COUNT:]
    while matches := _CatalogueSearch(searched, tolerance, deadline).find_matches(components):
        for index, transcript in enumerate(remaining):
            pull_count = len(transcript.pulls)
            if not (
                matches := [
                    each
                    for each in matches
                    if count_reproduced_pulls(each.rules, transcript, tolerance, deadline)
                    == pull_count
                ]
            ):
                searched.append(remaining.pop(index))
                break
        else:
            return matches
    return []


class _CatalogueSearch:
    """The search for the transcripts of one allocator. It finds nothing after `deadline`."""

    def __init__(
        self, transcripts: Sequence[Transcript], tolerance: float, deadline: float
    ) -> None:
        self._transcripts, self._tolerance, self._deadline = transcripts, tolerance, deadline
        self._allocator = transcripts[0].settings.allocator
        self._pull_count = sum(len(transcript.pulls) for transcript in transcripts)

    def find_matches(self, components: Sequence[Component]) -> list[Match]:
        """Return the smallest matches that reproduce every transcript."""
        inexact = {each.name for each in components if each.status != "matches" or each.permitted}
        faulty = [each.name for each in components if each.violates_paper]
        permitted = {each.name for each in components if each.permitted}
        readings = self._filter_groups(INDEX_READINGS if "index" in inexact or permitted else ())
        candidates = self._list_candidates(faulty, "rounds" in inexact - set(faulty))
        # Two faults can imitate one that the catalogue lacks, if the pulls show too little.
        inseparable_count = sum(bool(each.inseparable_from) for each in components) // 2
        max_count = len(faulty) - inseparable_count if inseparable_count else MAX_SEARCH_DEPTH
        # One freedom can hide another from the measurement, so the last attempt allows them all.
        free_names = [permitted, set(CHOICES_BY_COMPONENT) if permitted else inexact]
        attempts: list[tuple[Groups, Groups]] = [((), ())]
        attempts += [(self._list_choices(each, faulty), readings) for each in free_names]
        for wildcard_groups, reading_groups in dict.fromkeys(attempts):
            wildcards = tuple(group.alternatives[-1] for group in wildcard_groups)
            roots = _list_alternatives(Match(wildcards), reading_groups)
            if matches := [
                m for m in self._search(roots, candidates) if len(m.faults) <= max_count
            ]:
                matches = [self._replace_wildcards(each, wildcard_groups) for each in matches]
                fewest = min(len(match.freedoms) for match in matches)
                return [match for match in matches if len(match.freedoms) == fewest]
        return []

    def _filter_groups(self, freedom_groups: Iterable[FreedomGroup]) -> Groups:
        return tuple(group for group in freedom_groups if self._allocator in group.allocators)

    def _list_choices(self, names: Set[ComponentName], faulty: Sequence[ComponentName]) -> Groups:
        """A wildcard in a faulty schedule would copy the fault, so it has none."""
        return self._filter_groups(
            group
            for name, choice_groups in CHOICES_BY_COMPONENT.items()
            if name in names and not (name == "schedule" and name in faulty)
            for group in choice_groups
        )

    def _list_candidates(self, faulty: Sequence[ComponentName], has_rounds: bool) -> list[Match]:
        candidates = [
            Match((), (fault.name,), rules)
            for name in faulty
            for fault in FAULTS_BY_COMPONENT.get(name, ())
            if self._allocator in fault.allocators and fault is not STATE_LEAK_FAULT
            for rules in fault.forms
        ]
        if "budget" in faulty:  # A wrong K gives a wrong h0.
            candidates += [Match((), (NARROW_K.name,), rules) for rules in NARROW_K.forms]
        if has_rounds and any(each.settings.alpha for each in self._transcripts):
            candidates += [Match((freedom,)) for freedom in groups.ROUNDS.alternatives]
        return candidates

    def _measure_progress(self, match: Match) -> int:
        rules, progress = match.rules, 0
        for transcript in self._transcripts:
            failure_step = transcript.failure_step or 0
            if match == Match() and failure_step > MAX_SCREENED_PULLS:
                return progress + failure_step - 1  # The check has replayed the reference.
            pull_count = count_reproduced_pulls(rules, transcript, self._tolerance, self._deadline)
            progress += pull_count
            if pull_count < len(transcript.pulls):
                break
        return progress

    def _passes_divergence(self, match: Match, progress: int) -> bool:
        """Screen `match` on the one transcript in which its parent diverged, unless it is long."""
        for transcript in self._transcripts:
            if progress < len(transcript.pulls):
                prefix = transcript._replace(rewards=transcript.rewards[: progress + 1])
                return progress > MAX_SCREENED_PULLS or (
                    count_reproduced_pulls(match.rules, prefix, self._tolerance, self._deadline)
                    > progress
                )
            progress -= len(transcript.pulls)
        return True

    def _search(self, roots: list[Match], candidates: list[Match]) -> list[Match]:
        frontier = [(match, -1) for match in roots]
        for depth in range(MAX_SEARCH_DEPTH + 1):
            advanced: list[tuple[Match, int]] = []
            complete: dict[frozenset[str], Match] = {}
            for match, parent_progress in frontier:
                if monotonic() > self._deadline:
                    return []  # An unfinished search cannot show that a match is the only one.
                if frozenset(match.faults) in complete or not self._passes_divergence(
                    match, parent_progress
                ):
                    continue
                progress = self._measure_progress(match)
                if progress == self._pull_count:
                    complete[frozenset(match.faults)] = match
                elif progress > parent_progress:
                    advanced.append((match, progress))
            if complete:
                return [*complete.values()]
            if depth:
                advanced = sorted(advanced, key=lambda entry: -entry[1])[:BEAM_WIDTH]
            frontier = [
                (_combine(match, candidate), progress)
                for match, progress in advanced
                for candidate in candidates
                if not set(candidate.faults) & set(match.faults)
                and not _is_vacuous(_combine(match, candidate))
            ]
        return []

    def _replace_wildcards(self, match: Match, wildcard_groups: Groups) -> Match:
        """Replace each wildcard with the reference's rule or a named one, if that suffices."""
        # The memory depends on all of MEMORY_CHOICES at once, so they are replaced together.
        batches = [[group for group in wildcard_groups if group in MEMORY_CHOICES]]
        batches += [[group] for group in wildcard_groups if group not in MEMORY_CHOICES]
        forwards = self._replace_batches(match, batches)
        if len(forwards.freedoms) < 2:
            return forwards
        backwards = self._replace_batches(match, batches[::-1])
        return min(forwards, backwards, key=_rank_match)

    def _replace_batches(self, match: Match, batches: list[list[FreedomGroup]]) -> Match:
        for batch in batches:
            if any(group.alternatives[-1] in match.freedoms for group in batch):
                *alternatives, _ = _list_alternatives(match, batch)
                complete = (
                    m for m in alternatives if self._measure_progress(m) == self._pull_count
                )
                match = next(complete, match)
        return match


def _rank_match(match: Match) -> tuple[int, int]:
    return sum(freedom.name in WILDCARDS for freedom in match.freedoms), len(match.freedoms)


def _is_vacuous(match: Match) -> bool:
    """Without a bonus, a truncated mean makes all slots tie, so a wildcard allows any pull."""
    return "no-bonus" in match.faults and any(name.startswith("integer") for name in match.faults)


def _combine(first: Match, second: Match) -> Match:
    return Match(
        first.freedoms + second.freedoms,
        first.faults + second.faults,
        first.fault_rules | second.fault_rules,
    )


def _list_alternatives(match: Match, varied_groups: Sequence[FreedomGroup]) -> list[Match]:
    """Return `match` with each combination of `varied_groups`, by fewest wildcards and freedoms."""
    varied = {freedom.name for group in varied_groups for freedom in group.alternatives}
    fixed = [freedom for freedom in match.freedoms if freedom.name not in varied]
    combinations = product(*([(), *zip(group.alternatives)] for group in varied_groups))
    return sorted(
        (match._replace(freedoms=(*fixed, *chain(*chosen))) for chosen in combinations),
        key=_rank_match,
    )
