"""Play tasks on one implementation, and record each outcome under the rules of its profile."""

import dataclasses
from collections.abc import Callable

from msgspec.structs import replace

from ucbm.conformance.cases.scope import Scope
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.cases.traces import Trace
from ucbm.conformance.monitoring.findings import Finding, Status
from ucbm.conformance.monitoring.readings import Reading
from ucbm.conformance.playing import Outcome, SkipCause, Task, build_skip, play_task
from ucbm.conformance.ports.implementation import Implementation
from ucbm.conformance.ports.probing import Prober
from ucbm.conformance.verdict import CheckOptions, Results
lazy from ucbm.conformance.monitoring.sequential_test import FALSE_POSITIVE_RATE
lazy from ucbm.conformance.ports.scope_inference import infer_scope

MAX_TIMEOUT_COUNT = 3
MAX_FAILURE_COUNT = 3
"""Unless the check is exhaustive: wrong answers for each algorithm and allocator, or errors."""
MAX_SHORT_HORIZON = 1_000
"""After a failure, a longer case is not worth its time."""
MIN_UNSAMPLED_HORIZON = 48
"""A Thompson policy that makes this many pulls without a request has its own generator."""


class CaseRunner:
    """`on_result` receives each recorded outcome. `format_repeat` returns a failure's command."""

    def __init__(
        self,
        implementation: Implementation,
        options: CheckOptions,
        on_result: Callable[[Outcome], object] = lambda _outcome: None,
        format_repeat: Callable[[Outcome], str | None] = lambda _outcome: None,
    ) -> None:
        self.implementation, self.options = implementation, options
        self.reading = Reading(tolerance=options.get_tolerance())
        self.results = Results(options)
        self.prober = Prober(implementation)
        self.known_scope = options.profile.scope
        self._on_result, self._format_repeat = on_result, format_repeat
        self._timeout_count = self._tested_case_count = 0
        self._unsampled_outcomes: list[Outcome] = []

    @property
    def has_failed(self) -> bool:
        """Whether a case has failed, other than a known failure."""
        return bool(self.results.failures)

    @property
    def has_own_generator(self) -> bool:
        """Whether Thompson has completed a trace, and has never requested a sample."""
        return bool(self._unsampled_outcomes)

    @property
    def is_unresponsive(self) -> bool:
        """Whether the timeouts have ended the check. One suffices if no case has passed."""
        return self._timeout_count >= (MAX_TIMEOUT_COUNT if self.results.evidence else 1)

    def clear_unsampled_cases(self) -> None:
        """Remove the results that were skipped because Thompson has its own generator."""
        self.results.cases = [
            result
            for result in self.results.cases
            if result.settings.allocator != "thompson" or result.status != "skip"
        ]
        self._unsampled_outcomes.clear()
        self.results.unchecked_properties[
            f"Thompson at the exact level: {SkipCause.OWN_GENERATOR.value}"
        ] = None

    def get_scope(self) -> Scope:
        """Return the declared scope, or else infer it by probing."""
        if self.known_scope is None:
            self.known_scope = infer_scope(self.prober, self.options.level)
        return self.known_scope

    def find_skip_cause(self, settings: Settings) -> SkipCause | None:
        """Return why a case with `settings` would add no information, if it would not."""
        if self.is_unresponsive:
            return SkipCause.EARLIER_TIMEOUT
        if self.options.exhaustive or not self.has_failed:
            return None
        failures = [outcome.result for outcome in self.results.failures]
        is_redundant = (
            settings.horizon > MAX_SHORT_HORIZON
            or sum(result.settings.kind == settings.kind for result in failures)
            >= MAX_FAILURE_COUNT
            or sum(result.status == "error" for result in failures) >= MAX_FAILURE_COUNT
        )
        return SkipCause.EARLIER_FAILURE if is_redundant else None

    def run_task(self, task: Task) -> Outcome:
        """Play `task` unless it adds no information. The outcome is not recorded."""
        if cause := self.find_skip_cause(task.settings):
            return build_skip(task, cause)
        risk = 0.0
        if task.settings.allocator == "thompson" and isinstance(task, Trace):
            horizons = (outcome.task.settings.horizon for outcome in self._unsampled_outcomes)
            if max(horizons, default=0) >= MIN_UNSAMPLED_HORIZON:
                return build_skip(task, SkipCause.OWN_GENERATOR)
        elif task.settings.allocator == "thompson":
            # These risks sum to half the false-positive rate. The statistical cases have the rest.
            self._tested_case_count = number = self._tested_case_count + 1
            risk = self.options.risk_share * FALSE_POSITIVE_RATE / (2 * number * (number + 1))
        return play_task(self.implementation, task, self.reading, risk)

    def play(self, task: Task) -> Outcome:
        """Play `task`, and record its outcome."""
        return self.record(self.run_task(task))

    def record(self, outcome: Outcome) -> Outcome:
        """Record `outcome`, and return it as recorded. A skip in a declared scope is an error."""
        settings, finding = outcome.task.settings, outcome.result.finding
        self.record_support(outcome)
        self._timeout_count += outcome.timed_out
        declared_scope = self.options.profile.scope
        if outcome.skip_cause is SkipCause.UNSUPPORTED and settings in (declared_scope or ()):
            assert finding is not None
            message = f"got 'skip {finding.message}' for settings that the profile declares"
            outcome = _convert_skip(outcome, "error", message)
        if outcome.skip_cause is SkipCause.OWN_GENERATOR and outcome.environment is not None:
            self._unsampled_outcomes.append(outcome)
        outcome = self._publish(outcome)

        while self.results.sampling_algorithms and self._unsampled_outcomes:
            unsampled = self._unsampled_outcomes.pop(0)
            self.results.cases.remove(unsampled.result)
            message = "expected a 'beta' line for each slot, as in other cases, got a pull"
            failure = self._publish(_convert_skip(unsampled, "fail", message))
            outcome = failure if unsampled.task is outcome.task else outcome
        return outcome

    def record_support(self, outcome: Outcome) -> None:
        """Give scope inference the implementation's answer to the settings of `outcome`."""
        if outcome.environment is not None:
            finding = (
                outcome.result.finding if outcome.skip_cause is SkipCause.UNSUPPORTED else None
            )
            self.prober.record_answer(outcome.task.settings, finding.message if finding else None)

    def _publish(self, outcome: Outcome) -> Outcome:
        if (result := outcome.result).is_failure:
            is_known = self.options.profile.is_known_failure(result.name)
            outcome = dataclasses.replace(outcome, result=replace(result, known_failure=is_known))
            result = replace(outcome.result, repeat=self._format_repeat(outcome))
            outcome = dataclasses.replace(outcome, result=result)
        self.results.add_outcome(outcome)
        self._on_result(outcome)
        return outcome


def _convert_skip(outcome: Outcome, status: Status, message: str) -> Outcome:
    result = replace(outcome.result, status=status, finding=Finding(message=message, step=1))
    return dataclasses.replace(outcome, result=result, skip_cause=None)
