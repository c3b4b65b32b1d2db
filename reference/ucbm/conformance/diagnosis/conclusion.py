"""Build a `Diagnosis` from the measured components, and add the catalogue's names."""

from collections.abc import Sequence
from math import floor, log10

from msgspec.structs import replace

from ucbm.conformance.cases.settings import Level
from ucbm.conformance.diagnosis.faults import FAULTS, STATE_LEAK_FAULT
from ucbm.conformance.diagnosis.freedoms import CHOICES, READINGS
from ucbm.conformance.diagnosis.matching import Match, count_reproduced_pulls, find_matches
from ucbm.conformance.diagnosis.measurement.analysis import Analysis
from ucbm.conformance.diagnosis.measurement.components import (
    build_difference,
    build_untested,
    is_faulty,
)
from ucbm.conformance.diagnosis.results import COMPONENT_NAMES, Component, Diagnosis
from ucbm.conformance.diagnosis.transcripts import Transcript

MAX_ALTERNATIVES = 3
MAX_MATCHED_PULLS = 250_000
TOLERANCE_MARGIN = 2
"""Other runs have other rounding errors, so the tolerance exceeds the largest one measured."""


def conclude_diagnosis(analysis: Analysis, level: Level, deadline: float) -> Diagnosis:
    components = analysis.measure_components()
    allocations = analysis.measure_allocations().values()
    errors = [each.explanation.numerical_error or 0 for each in allocations if each.explanation]
    numerical_error = max(errors, default=0) or None
    required_tolerance = numerical_error and _round_up(TOLERANCE_MARGIN * numerical_error)
    matches = _find_matches(
        analysis, components, required_tolerance or analysis.tolerance, deadline
    )
    faults = [name for each in matches for match in each for name in match.faults]
    faults += [allocation.fault for allocation in allocations if allocation.fault]
    return Diagnosis(
        components=tuple(_apply_level(component, level) for component in components),
        faults=tuple(dict.fromkeys(faults)),
        alternative_faults=any(len(each) > 1 for each in matches),
        freedoms=_merge_freedoms([each[0] for each in matches]),
        numerical_error=numerical_error,
        tolerance=required_tolerance,
    )


def conclude_state_leak() -> Diagnosis:
    observed = "statistics of an earlier case survive: a new process makes the expected pulls"
    reason = "state from earlier cases affects every experiment"
    components = (
        build_difference(name, observed) if name == "statistics" else build_untested(name, reason)
        for name in COMPONENT_NAMES
    )
    return Diagnosis(components=tuple(components), faults=(STATE_LEAK_FAULT.name,))


def withdraw_matches(diagnosis: Diagnosis) -> Diagnosis:
    """Return `diagnosis` for experiments that were cut short: only its differences are evidence."""
    reason = "errors or a timeout of the port ended the experiments"
    components = (
        build_untested(each.name, reason)
        if each.status == "matches" and not each.permitted
        else each
        for each in diagnosis.components
    )
    return replace(diagnosis, components=tuple(components))


def _merge_freedoms(matches: Sequence[Match]) -> tuple[str, ...]:
    """Of each group, keep the last alternative that any allocator needs: it is the most general."""
    found = {freedom.name for match in matches for freedom in match.freedoms}
    if "any-challengers" in found:  # The slots then have no order to depart from.
        found.discard("samples-any")
    by_group = (
        [f.name for f in group.alternatives if f.name in found] for group in READINGS + CHOICES
    )
    return tuple(names[-1] for names in by_group if names)


def _apply_level(component: Component, level: Level) -> Component:
    """At the paper level, a component with a permitted difference is correct."""
    is_correct = component.permitted and level == "paper"
    return replace(component, status="matches") if is_correct else component


def _round_up(value: float) -> float:
    """Return the least of 1, 2, 5, 10, … (times a power of ten) that is at least `value`."""
    candidates = (float(f"{digit}e{floor(log10(value))}") for digit in (1, 2, 5, 10))
    return next(candidate for candidate in candidates if candidate >= value)


def _find_matches(
    analysis: Analysis, components: Sequence[Component], tolerance: float, deadline: float
) -> list[list[Match]]:
    """Return the alternative matches of each allocator that has a few."""
    if not any(each.violates_paper or each.permitted for each in components):
        return []
    all_transcripts = [each for group in analysis.transcripts.values() for each in group]
    if any(len(t.pulls) > MAX_MATCHED_PULLS or t.has_unexpected_requests for t in all_transcripts):
        return []
    by_allocator = {}
    for allocator, transcripts in analysis.transcripts.items():
        if allocator != "thompson" or any(transcript.samples for transcript in transcripts):
            by_allocator[allocator] = find_matches(transcripts, components, tolerance, deadline)
    # Each allocator is studied with another K and M. A fault that fits only one size is refuted by
    # the unmatched runs of an allocator whose index and statistics are correct.
    unmatched = [
        transcript
        for allocator, allocation in analysis.measure_allocations().items()
        if by_allocator.get(allocator) == []
        and not is_faulty(allocation.components, "index", "statistics")
        for transcript in analysis.transcripts[allocator]
        if transcript.settings.alpha is None
    ]
    matches = [
        [match for match in each if not _is_refuted(match, unmatched, tolerance)]
        for each in by_allocator.values()
    ]
    # Faults that one allocator's runs cannot distinguish may differ under another allocator.
    unique = {frozenset(each[0].faults) for each in matches if len(each) == 1}
    matches = [[m for m in each if frozenset(m.faults) in unique] or each for each in matches]
    return [each for each in matches if 0 < len(each) <= MAX_ALTERNATIVES]


def _is_refuted(match: Match, transcripts: Sequence[Transcript], tolerance: float) -> bool:
    """Return whether `match` diverges from a transcript to which one of its faults applies."""
    return any(
        count_reproduced_pulls(match.rules, transcript, tolerance) < len(transcript.pulls)
        for transcript in transcripts
        if any(transcript.settings.allocator in FAULTS[name].allocators for name in match.faults)
    )
