"""The judge of the paper level, which `check`, `fuzz`, `audit` and the pytest kit share."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from itertools import islice, starmap

from ucbm.algorithms.events import Event, Pulled, SubPhaseStarted
from ucbm.algorithms.invariants import Invariant
from ucbm.algorithms.types import Arm, Reward
from ucbm.conformance.cases.round_plans import Rounding, RoundPlan, list_distinct_plans
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.monitoring.findings import DecisionState, Finding, Stop
from ucbm.conformance.monitoring.observed_run import ObservedPull, ObservedSubPhase, Sample
from ucbm.conformance.monitoring.readings import Reading, list_readings
from ucbm.conformance.monitoring.run_monitor import Progress, RunMonitor
from ucbm.conformance.monitoring.sequential_test import (
    FALSE_POSITIVE_RATE,
    SequentialTest,
    ThompsonTest,
)
from ucbm.conformance.monitoring.violations import (
    ArmFormatter,
    DisplacedIncumbent,
    RejectedPosterior,
    UnexpectedSamples,
    Violation,
    WrongSubPhaseLength,
)
lazy from ucbm.conformance.monitoring.boundaries import BoundarySearch

UNOBSERVABLE_STATE_NOTE = (
    "that no statistic of an arm outside the memory is stored: only its effects are observable"
)
UNOBSERVED_ARMS_NOTE = (
    "Thompson's coverage and forwarding, for arms in memory that were never pulled: only "
    "`memory` lines reveal them"
)
MAX_HISTORY_LENGTH = 20_000
"""The most pulls before a violation, and after it, that decide whether Doubling is broken."""


class Judge:
    """Raises `Stop` at the first pull that no reading of the paper explains.

    `risk` bounds the probability of failing a conforming Thompson that requests no samples, and
    `create_test` replaces the test that does so. A `plan` of rounds excludes the other plans.
    """

    def __init__(
        self,
        settings: Settings,
        reading: Reading = Reading(),  # noqa: B008 (it is frozen)
        *,
        risk: float = FALSE_POSITIVE_RATE,
        create_test: Callable[[RoundPlan], ThompsonTest] | None = None,
        plan: RoundPlan | None = None,
        format_arm: ArmFormatter = str,
    ) -> None:
        self.settings = settings
        self.violation: Violation | None = None
        self._readings = list_readings(settings.allocator, reading)
        self._format_arm = format_arm
        self._requests_samples: bool | None = None
        self._history: deque[tuple[Arm, Reward, Sequence[Sample]]]
        self._history = deque(maxlen=MAX_HISTORY_LENGTH)
        self._rejections: list[tuple[RunMonitor, Violation, Arm | None]] = []
        self.monitors: list[RunMonitor] = []
        """One monitor for each plan of rounds that explains the run, the reference's first."""
        for each_plan in [plan] if plan else list_distinct_plans(settings):
            test = None
            if settings.allocator == "thompson":
                test = create_test(each_plan) if create_test else SequentialTest(risk)
            self.monitors.append(RunMonitor(settings, each_plan, self._readings, test))
        self.monitor = self.monitors[0]
        """The first of `monitors`. After a `Stop`, the one that explained the most pulls."""

    @property
    def pull_count(self) -> int:
        """The number of valid pulls."""
        return self.monitor.pull_count

    @property
    def plan(self) -> RoundPlan:
        """The first plan of rounds that explains the run."""
        return self.monitor.plan

    @property
    def readings(self) -> list[Reading]:
        """The readings of the index that explain the run, the reference's first."""
        return sorted(self.monitor.index_check.readings, key=self._readings.index)

    @property
    def reading(self) -> Reading:
        """The first of `readings`."""
        return self.readings[0]

    @property
    def subphase(self) -> ObservedSubPhase:
        """The sub-phase of the next pull."""
        return self.monitor.subphase

    @property
    def progress(self) -> Progress:
        """How much of the algorithm the run has exercised."""
        return self.monitor.get_progress()

    def describe_state(self, reading: Reading | None = None) -> DecisionState:
        """Return the state before the next decision."""
        return self.monitor.describe_state(reading or self.reading)

    def list_unchecked_properties(self) -> list[str]:
        """Return the properties that this run could not reveal."""
        notes = [UNOBSERVABLE_STATE_NOTE]
        if self.monitor.has_unobserved_arms:
            notes.append(UNOBSERVED_ARMS_NOTE)
        if self.monitor.test is not None and not self._requests_samples:
            notes += self.monitor.test.get_evidence().list_unchecked_properties()
        return notes

    def observe(self, event: Event) -> None:
        """Act as a policy's observer."""
        match event:
            case SubPhaseStarted(memory=memory):
                self.announce(memory)
            case Pulled(arm, reward):
                self.pull(arm, reward)

    def announce(self, arms: Sequence[Arm]) -> None:
        """Check that a sub-phase can start now, with `arms` in memory."""
        for monitor in self.monitors:
            if violation := monitor.announce(arms):
                self.reject_monitor(monitor, violation, None)

    def pull(self, arm: Arm, reward: Reward, samples: Sequence[Sample] = ()) -> None:
        """Check a pull of `arm`, which requested `samples` and returned `reward`."""
        if self._requests_samples is None:
            self._requests_samples = bool(samples)
        requested = tuple(samples) if self._requests_samples else None
        self._history.append((arm, reward, requested or ()))
        for monitor in self.monitors:
            if samples and requested is None:
                self.reject_monitor(monitor, UnexpectedSamples(), arm)
            elif violation := monitor.pull(arm, reward, requested):
                self.reject_monitor(monitor, violation, arm)
        if self.monitor.test is not None and self.pull_count == self.settings.horizon:
            self.flush()

    def flush(self) -> None:
        """Test the buffered pulls of a Thompson that requests no samples. The horizon does so."""
        for monitor in self.monitors:
            if violation := monitor.flush():
                self.reject_monitor(monitor, violation, None)

    def reject_monitor(self, monitor: RunMonitor, violation: Violation, arm: Arm | None) -> None:
        """Exclude the plan of `monitor`, which `arm` violates. Raise `Stop` if no plan remains."""
        self._rejections.append((monitor, violation, arm))
        self.monitors = [each for each in self.monitors if each is not monitor]
        if not self.monitors:
            self._rejections.sort(key=lambda rejection: -rejection[0].pull_count)
            raise Stop("fail", self.revise_finding(()))
        self.monitor = self.monitors[0]

    def count_look_ahead_pulls(self) -> int:
        """After a `Stop`, return the number of further pulls that `revise_finding` can use."""
        remaining_count = self.settings.horizon - self.pull_count - 1
        useful_count = 12 * self.subphase.position.budget + 200
        return max(0, min(remaining_count, useful_count, MAX_HISTORY_LENGTH))

    def revise_finding(
        self,
        later_pulls: Iterable[ObservedPull],
        earlier_pulls: Iterable[ObservedPull] | None = None,
    ) -> Finding:
        """After a `Stop`, return its finding, given the `later_pulls` that follow the invalid one.

        `earlier_pulls` end with the invalid pull. By default they are those passed to `pull`.
        """
        self.monitor, symptom, arm = self._rejections[0]
        if earlier_pulls is None:
            earlier_pulls = starmap(ObservedPull, self._history)
        later = [*islice(later_pulls, self.count_look_ahead_pulls())]
        if isinstance(symptom, DisplacedIncumbent):
            remaining_pulls = later[: self.subphase.length - self.subphase.clock - 1]
            if any(pull.arm in self.subphase.previous_most_played for pull in remaining_pulls):
                symptom = symptom.alternative
        cause = None if arm is None else self._find_cause(symptom, [*earlier_pulls], later)
        self.violation, message = self._describe_violation(symptom, cause, bool(later))
        step, state = self.pull_count + 1, self.describe_state()
        is_delayed = isinstance(symptom, RejectedPosterior) and symptom.pull_count != step
        return Finding(
            message=message,
            step=symptom.pull_count if isinstance(symptom, RejectedPosterior) else step,
            actual=None if is_delayed else arm,
            invariant=self.violation.invariant.title,
            place=self.violation.invariant.paper_section,
            moment=None if is_delayed else state,
        )

    def _describe_violation(
        self, symptom: Violation, cause: Violation | None, has_look_ahead: bool
    ) -> tuple[Violation, str]:
        """Return the violation to report, and the message."""
        message = symptom.describe(self._format_arm)
        if cause is not None and (has_look_ahead or self.monitor.announces_subphases):
            message = f"{cause.describe(self._format_arm)}. With the expected length, {message}"
        elif cause is not None:
            message = f"either {cause.describe(self._format_arm)}, or {message}"
        if not isinstance(self.plan, Rounding):
            return cause or symptom, message
        outlasts_round = isinstance(cause, WrongSubPhaseLength) and any(
            span.start == cause.start and span.start + span.length == span.round_end
            for span in self.monitor.recent_spans
        )
        for monitor, violation, _ in self._rejections:
            if outlasts_round and not isinstance(monitor.plan, Rounding):
                # The run does not use this rounding, which only delayed the violation.
                return violation, (
                    f"no accepted rounding of the rounds remains. With the reference's, at pull "
                    f"{monitor.pull_count + 1:,}, {violation.describe(self._format_arm)}"
                )
        return cause or symptom, f"{message} (with {self.plan}, which explains the most pulls)"

    def _find_cause(
        self, symptom: Violation, earlier: list[ObservedPull], later: list[ObservedPull]
    ) -> Violation | None:
        """Return the violation of Doubling that causes `symptom`, if there is one."""
        monitor = self.monitor
        if monitor.announces_subphases and not monitor.is_announced:
            previous = monitor.recent_spans[-2]
            length = monitor.pull_count + 1 - previous.start
            return WrongSubPhaseLength(previous.start, length, previous.length, is_complete=False)
        if monitor.is_announced or symptom.invariant is Invariant.POOL:
            return None
        first_known = monitor.pull_count + 1 - len(earlier)
        spans = [span for span in monitor.recent_spans if span.start >= first_known]
        if not spans or isinstance(symptom, RejectedPosterior | UnexpectedSamples):
            return None
        pulls = [*earlier[spans[0].start - first_known :], *later]
        search = BoundarySearch(self.settings, self._readings, spans, pulls, monitor.pull_count)
        return search.find_violation(symptom)


def judge_pulls(
    settings: Settings, reading: Reading, pulls: Iterable[ObservedPull]
) -> Finding | None:
    """Return the finding of a recorded run, using the pulls after a violation as look-ahead."""
    judge, remaining_pulls = Judge(settings, reading), iter(pulls)
    try:
        for pull in remaining_pulls:
            judge.pull(*pull)
        judge.flush()
    except Stop:
        return judge.revise_finding(remaining_pulls)
    return None
