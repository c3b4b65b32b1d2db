"""Play the cases that are generated inside a scope, until every rule has evidence."""

import dataclasses
import time
from collections.abc import Callable, Iterable
from functools import partial

from msgspec.structs import replace

from ucbm.conformance.cases.case import Case
from ucbm.conformance.cases.scope import Scope
from ucbm.conformance.cases.scoped_cases import (
    list_extra_outlines,
    list_limit_outlines,
    list_rule_outlines,
    list_statistical_candidates,
)
from ucbm.conformance.cases.settings import ALGORITHMS, Level, Settings
from ucbm.conformance.cases.synthesis import synthesize_case, synthesize_trace
from ucbm.conformance.cases.targets import CaseOutline
from ucbm.conformance.cases.traces import Trace, load_golden_trace
from ucbm.conformance.monitoring.environments import LookAheadEnvironment
from ucbm.conformance.playing import (
    NameFilter,
    Outcome,
    SkipCause,
    Task,
    list_standard_tasks,
    play_environment,
)
from ucbm.conformance.runner import CaseRunner
lazy from ucbm.conformance.monitoring.sequential_test import FALSE_POSITIVE_RATE
lazy from ucbm.conformance.monitoring.statistical_cases import (
    StatisticalCase,
    list_statistical_cases,
)

MAX_INFERENCE_COUNT = 4
MAX_EXTRA_CASE_COUNT = 24
MAX_EXTRA_PULL_COUNT = 2_500_000
MAX_LOCK_STEP_PULL_COUNT = 10_000


class ScopeRunner(CaseRunner):
    """A runner that also chooses cases."""

    _follows_reference = True

    def play_generated_cases(
        self, *, include_limits: bool = True, name_filter: NameFilter = bool
    ) -> None:
        """Play the cases that are generated in the scope, until every rule has evidence."""
        if self.is_unresponsive:
            return
        play = partial(self._play_outlines, name_filter=name_filter)
        level = self.options.level
        play(level, list_rule_outlines)
        self._repeat_failed_probe(name_filter)
        if include_limits:
            play(level, list_limit_outlines)
        if self.has_own_generator:
            self._play_extra_cases(level, name_filter)
            self._play_thompson_at_paper_level(include_limits, name_filter)
            level = "paper"
        self._play_statistical_cases(name_filter)
        self._play_extra_cases(level, name_filter)

    def _play_outlines(
        self,
        level: Level,
        list_outlines: Callable[[Scope, Level], Iterable[CaseOutline]],
        name_filter: NameFilter,
    ) -> None:
        """A skip refutes an inferred scope, which is then inferred again, for new outlines."""
        for _ in range(MAX_INFERENCE_COUNT):
            played_names = {result.name for result in self.results.cases if result.status != "skip"}
            is_refuted = False
            for outline in list_outlines(self.get_scope(), level):
                # Only a Thompson with its own generator is played at another level.
                has_level = level == self.options.level or outline.settings.allocator == "thompson"
                if has_level and outline.name not in played_names and name_filter(outline.name):
                    is_refuted |= not self._play_outline(outline, level)
            if not is_refuted:
                return
            self.known_scope = None

    def _play_outline(self, outline: CaseOutline, level: Level) -> bool:
        """Return False if the case was skipped, though it is in the inferred scope."""
        is_unsampled = self.has_own_generator and outline.settings.allocator == "thompson"
        if self.find_skip_cause(outline.settings) or (is_unsampled and level == "exact"):
            return True
        outcome = self._run_outline(outline, level)
        if outcome.skip_cause is SkipCause.UNSUPPORTED and self.options.profile.scope is None:
            self.record_support(outcome)
            return False
        self.record(outcome)
        return True

    def _run_outline(self, outline: CaseOutline, level: Level) -> Outcome:
        name, purpose, settings, rotates_winner = outline
        arguments = name, purpose, settings, name
        create_trace = partial(synthesize_trace, *arguments, rotates_winner=rotates_winner)
        if level == "exact":
            return self.run_task(create_trace())
        return self._pass_as_trace(settings, create_trace) or self.run_task(
            synthesize_case(*arguments, rotates_winner=rotates_winner)
        )

    def play_standard_case(self, task: Task) -> None:
        """Play one of the standard cases, and record its outcome."""
        outcome = None
        if isinstance(task, Case) and "exact" in task.levels:
            outcome = self._pass_as_trace(task.settings, partial(load_golden_trace, task.name))
        self.record(outcome or self.run_task(task))

    def _pass_as_trace(
        self, settings: Settings, create_trace: Callable[[], Trace]
    ) -> Outcome | None:
        """The reference's pulls are valid at the paper level too, and much faster to verify. So a
        long case is first played as a trace, until the implementation departs from one."""
        is_comparable = settings.allocator != "thompson" or self.results.sampling_algorithms
        is_long = settings.horizon > MAX_LOCK_STEP_PULL_COUNT
        if not (is_long and is_comparable and self._follows_reference):
            return None
        outcome = self.run_task(create_trace())
        self._follows_reference = not outcome.result.is_failure
        return outcome if outcome.result.status == "pass" else None

    def _repeat_failed_probe(self, name_filter: NameFilter) -> None:
        """Report a crash or a timeout during inference, which can leave the scope incomplete."""
        purpose = "Settings that got neither a pull nor a skip while the scope was inferred."
        for settings, _ in self.prober.failures[-1:]:
            if name_filter(name := "-".join((*settings.variant, "generated-probe"))):
                self.play(synthesize_case(name, purpose, settings, name))

    def _play_extra_cases(self, level: Level, name_filter: NameFilter) -> None:
        """Play more cases of each algorithm and allocator that still has an untested rule."""
        initial_pull_count = sum(result.pulls for result in self.results.cases)
        for attempt in range(MAX_EXTRA_CASE_COUNT):
            summaries = self.results.list_insufficient_evidence(self.get_scope())
            kinds = {f"{summary.algorithm} with {summary.allocator}" for summary in summaries}
            pull_count = sum(result.pulls for result in self.results.cases) - initial_pull_count
            if not kinds or self.has_failed or pull_count > MAX_EXTRA_PULL_COUNT:
                return
            list_outlines = partial(list_extra_outlines, kinds=kinds, attempt=attempt)
            self._play_outlines(level, list_outlines, name_filter)

    def _play_thompson_at_paper_level(self, include_limits: bool, name_filter: NameFilter) -> None:
        """Replace the exact level's skips of a Thompson that has its own generator."""
        scope = self.get_scope().select(allocators=["thompson"])
        self.clear_unsampled_cases()
        for task in list_standard_tasks("paper", scope, name_filter):
            self.play_standard_case(task)
        self._play_outlines("paper", list_rule_outlines, name_filter)
        if include_limits:
            self._play_outlines("paper", list_limit_outlines, name_filter)

    def _play_statistical_cases(self, name_filter: NameFilter) -> None:
        """Test a Thompson that requests no samples. Both algorithms share its sampler."""
        algorithms = [each for each in ALGORITHMS if each not in self.results.sampling_algorithms]
        for _ in range(MAX_INFERENCE_COUNT):
            scope = self.get_scope().select(algorithms, ["thompson"])
            if not scope:
                return
            cases = list_statistical_cases(list_statistical_candidates(scope))
            played_names = {result.name for result in self.results.cases}
            risk = self.options.risk_share * FALSE_POSITIVE_RATE / 2 / max(1, len(cases))
            for case in cases:
                is_selected = name_filter(case.name) and case.name not in played_names
                if not is_selected or self.find_skip_cause(case.settings):
                    continue
                outcome = self._run_statistical_case(case, risk)
                if outcome.skip_cause is SkipCause.UNSUPPORTED and not self.options.profile.scope:
                    self.record_support(outcome)
                    self.known_scope = None
                    break
                has_passed = self.record(outcome).result.status == "pass"
                if has_passed and case.name.endswith("-first-pulls") and _is_sufficient(outcome):
                    self.results.statistically_tested_algorithms.update(algorithms)
            else:
                return

    def _run_statistical_case(self, case: StatisticalCase, risk: float) -> Outcome:
        """Return the outcome of its last run, with the pulls and the time of all its runs."""
        start_time, pull_count = time.monotonic(), 0
        for run, judge in case.iterate_runs(self.reading, risk):
            environment = LookAheadEnvironment(run, judge)
            outcome = play_environment(self.implementation, run, environment)
            if outcome.result.status != "pass":
                return outcome
            pull_count += outcome.result.pulls
        result = replace(outcome.result, pulls=pull_count, seconds=time.monotonic() - start_time)
        return dataclasses.replace(outcome, result=result)


def _is_sufficient(outcome: Outcome) -> bool:
    assert isinstance(outcome.environment, LookAheadEnvironment)
    test = outcome.environment.judge.monitor.test
    return test is not None and test.get_evidence().is_sufficient
