"""Check an implementation: standard cases, generated cases, a diagnosis, and one frozen report."""

from collections.abc import Sequence

from ucbm.algorithms.types import AllocatorName
from ucbm.conformance.cases.profile import Profile, build_profile_table
from ucbm.conformance.cases.settings import Level
from ucbm.conformance.cases.traces import Trace
from ucbm.conformance.diagnosis.results import Diagnosis
from ucbm.conformance.playing import Outcome, Task, list_standard_tasks
from ucbm.conformance.ports.probing import SkipRecorder
from ucbm.conformance.reports.results import Report
from ucbm.conformance.runner import MAX_SHORT_HORIZON
from ucbm.conformance.scope_runner import ScopeRunner
from ucbm.conformance.verdict import CheckOptions
from ucbm.version import get_version
lazy from ucbm.conformance.diagnosis.diagnoser import FailedCase, diagnose
lazy from ucbm.conformance.reports.diagnosis_text import format_diagnosis

__all__ = ["CheckOptions", "Session", "list_standard_tasks"]

PAPER_VERDICT = (
    "It conforms to the paper in short cases that test every rule, but differs from the reference. "
    "`--level paper` also tests the limits of its scope."
)


class Session(ScopeRunner):
    """The steps of a check, in the order in which they are called."""

    _diagnosis: Diagnosis | None = None
    _conforms_to_paper: bool | None = None
    _paper_failure_name: str | None = None

    def play_standard_cases(self) -> None:
        """Play the standard cases of the level, except those outside a declared scope."""
        for task in list_standard_tasks(self.options.level, self.options.profile.scope):
            self.play_standard_case(task)

    def play_known_failures(self) -> None:
        """Play only the standard cases that the profile lists as known failures."""
        profile = self.options.profile
        for task in list_standard_tasks(
            self.options.level, profile.scope, profile.is_known_failure
        ):
            self.play(task)

    def diagnose(self) -> None:
        """Measure the components, if a case got a wrong answer. This plays further cases."""
        failed_cases = _list_failed_cases(self.results.failures)
        if not failed_cases or self.is_unresponsive:
            return
        levels = [each.level for each in self.results.failures if each.result.status == "fail"]
        self._diagnosis = self._measure_components(failed_cases, levels[0])
        if self._diagnosis.violates_paper or "paper" in levels:
            self._conforms_to_paper = False
        else:
            self._conforms_to_paper = self._run_paper_level([each.case for each in failed_cases])

    def _measure_components(self, failed_cases: Sequence[FailedCase], level: Level) -> Diagnosis:
        """A failure ends a check before its long cases, so a limit on T may appear only now."""
        recorder = SkipRecorder(self.implementation, self.prober)
        diagnosis = diagnose(
            recorder, self.get_scope(), failed_cases, level, self.reading.tolerance
        )
        is_refuted = any(each.horizon <= MAX_SHORT_HORIZON for each in recorder.skipped_settings)
        if not is_refuted or self.options.profile.scope is not None:
            return diagnosis
        self.known_scope = None
        return diagnose(recorder, self.get_scope(), failed_cases, level, self.reading.tolerance)

    def _run_paper_level(self, failed_cases: Sequence[Task]) -> bool | None:
        """Return the paper level's verdict on `failed_cases`, and on short cases up to the minimum
        evidence. Return None if it is inconclusive."""
        allocators: set[AllocatorName] = {case.settings.allocator for case in failed_cases}
        summaries = self.results.summarize_evidence(self.get_scope())
        allocators.update(summary.allocator for summary in summaries if summary.missing)
        scope = self.get_scope().select(allocators=allocators)
        options = CheckOptions(level="paper", profile=Profile(tolerance=self.reading.tolerance))
        session = Session(self.implementation, options)
        session.known_scope = scope
        standard_tasks = list_standard_tasks("paper", scope)
        short_tasks = [
            task for task in standard_tasks if task.settings.horizon <= MAX_SHORT_HORIZON
        ]
        for task in (*failed_cases, *short_tasks):
            if not session.has_failed:
                session.play(task)
        if not session.has_failed:
            session.play_generated_cases(include_limits=False)
        report = session.build_report()
        if failures := report.filter_cases("fail"):
            # The case that violates the paper shows what the experiments missed.
            diagnosis = self._measure_components(
                _list_failed_cases(session.results.failures), "exact"
            )
            if diagnosis.violates_paper:
                self._diagnosis = diagnosis
            else:
                self._paper_failure_name = failures[0].name
            return False
        return report.conforms or None

    def build_report(self, notes: Sequence[str] = ()) -> Report:
        """Return the report on the cases so far. `notes` are remarks on the port's process."""
        results, scope, is_narrowed = self.results, self.known_scope, self.options.is_narrowed
        evidence = [] if is_narrowed else results.summarize_evidence(scope)
        exit_status, verdict = results.decide_verdict(scope)
        diagnosis = self._diagnosis or Diagnosis()
        diagnosis_lines = [format_diagnosis(diagnosis)] if self._diagnosis else []
        if self._conforms_to_paper:
            diagnosis_lines.insert(0, PAPER_VERDICT)
        elif self._paper_failure_name:
            diagnosis_lines.append(
                f"It also fails the paper level, in {self._paper_failure_name}, so it has a fault "
                "that is not listed here. `--level paper` diagnoses it."
            )
        return Report(
            ucbm_version=get_version(),
            level=self.options.level,
            conforms=exit_status == 0 and not any(each.known_failure for each in results.cases),
            exit_status=exit_status,
            verdict=verdict,
            pulls=sum(result.pulls for result in results.cases),
            diagnosis="\n".join(filter(None, diagnosis_lines)) or None,
            faults=diagnosis.faults,
            freedoms=diagnosis.freedoms,
            components=diagnosis.components,
            conforms_to_paper=self._conforms_to_paper,
            scope=build_profile_table(scope) if scope else None,
            is_scope_declared=self.options.profile.scope is not None,
            evidence=tuple(evidence),
            not_checked=tuple(results.list_unchecked_properties()),
            notes=tuple(notes),
            cases=tuple(results.cases),
        )


def _list_failed_cases(failures: Sequence[Outcome]) -> list[FailedCase]:
    """Return the cases that got a wrong answer, and not an error."""
    return [
        FailedCase(task.as_case() if isinstance(task, Trace) else task, result.finding.step)
        for task, result in ((each.task, each.result) for each in failures)
        if result.status == "fail" and result.finding is not None
    ]
