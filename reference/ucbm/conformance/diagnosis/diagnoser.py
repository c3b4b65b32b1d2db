"""Run experiments on an implementation, until its differences are attributed."""

from collections.abc import Sequence
from time import monotonic
from typing import NamedTuple

from ucbm.algorithms.phases import compute_initial_budget
from ucbm.conformance.cases.case import Case
from ucbm.conformance.cases.scope import Scope
from ucbm.conformance.cases.settings import ALLOCATORS, Level
from ucbm.conformance.diagnosis.allocation_studies import AllocationStudies
from ucbm.conformance.diagnosis.conclusion import (
    conclude_diagnosis,
    conclude_state_leak,
    withdraw_matches,
)
from ucbm.conformance.diagnosis.designs import MAX_SHORT_CASE_PULLS, Design, Designer
from ucbm.conformance.diagnosis.experiment_runner import ExperimentRunner
from ucbm.conformance.diagnosis.experiments import Replay
from ucbm.conformance.diagnosis.measurement.analysis import Analysis
from ucbm.conformance.diagnosis.results import Component, Diagnosis
from ucbm.conformance.diagnosis.structure_studies import StructureStudies
from ucbm.conformance.ports.implementation import Implementation

MAX_REPLAY_COUNT = 3
SEARCH_TIMEOUT_SECONDS = 10.0


class FailedCase(NamedTuple):
    """A case that failed, and the pull (from 1) at which it did, if known."""

    case: Case
    step: int | None = None

    @property
    def pull_count(self) -> int:
        """The number of pulls that reproduce the failure."""
        return self.step or self.case.settings.horizon


def diagnose(
    implementation: Implementation,
    scope: Scope,
    failed_cases: Sequence[FailedCase],
    level: Level,
    tolerance: float,
) -> Diagnosis:
    """Measure each component of `implementation`, with `failed_cases` and settings in `scope`."""
    analysis, designer = Analysis(tolerance), Designer(scope, level)
    runner = ExperimentRunner(implementation, analysis)
    allocation = AllocationStudies(runner, designer)
    for allocator in ALLOCATORS:
        allocation.study_allocator(allocator)
    allocation.separate_index_from_statistics()
    if allocation.detect_state_leak():
        return conclude_state_leak()
    analysis.freeze_allocations()

    structure = StructureStudies(runner, designer, allocation.primary_designs)
    structure.study_phases()
    structure.study_limits()
    structure.study_rounds()
    failures = sorted(failed_cases, key=lambda failure: failure.pull_count)
    if failures and failures[0].pull_count <= MAX_SHORT_CASE_PULLS:
        _replay_failure(runner, failures.pop(0))
    allocation.separate_index_from_statistics()
    structure.study_first_handovers()
    structure.add_round_controls()

    for failure in failures[:MAX_REPLAY_COUNT]:
        if _is_attributed(failure, analysis.measure_components(), level):
            break
        _replay_failure(runner, failure)
        allocation.separate_index_from_statistics()
        structure.add_round_controls()
    diagnosis = conclude_diagnosis(analysis, level, monotonic() + SEARCH_TIMEOUT_SECONDS)
    return withdraw_matches(diagnosis) if runner.has_stopped else diagnosis


def _is_attributed(failure: FailedCase, components: Sequence[Component], level: Level) -> bool:
    """At the exact level, a permitted difference may be the cause, so skip the long cases."""
    is_long = failure.pull_count > MAX_SHORT_CASE_PULLS
    has_freedom = level == "exact" and any(each.permitted for each in components)
    return any(each.violates_paper for each in components) or (is_long and has_freedom)


def _replay_failure(runner: ExperimentRunner, failure: FailedCase) -> None:
    """Play past the failure, far enough to see the end of its sub-phase."""
    settings, step = failure.case.settings, failure.pull_count
    # One short run cannot show wrong boundaries, which would implicate other components.
    if any(
        not runner.list_runs(each)[0].is_regular
        for each in runner.pull_counts
        if each.settings.algorithm in ("ucb-m", settings.algorithm) and step <= each.pull_limit
    ):
        return
    initial_budget = compute_initial_budget(settings.memory)
    margin = max(min(2 * step, 1_000), step // 16, 3 * initial_budget)
    design = Design(settings, min(settings.horizon, step + margin))
    if transcript := runner.play(Replay(failure.case, design.pull_limit)):
        runner.analysis.add_transcript(transcript._replace(failure_step=failure.step))
        may_have_phases = settings.arms is None or settings.arms >= settings.memory
        if may_have_phases and initial_budget < design.pull_limit <= MAX_SHORT_CASE_PULLS:
            runner.find_boundaries(design)
