"""Track a run's own choices under one plan of rounds, and check the invariants at each pull."""

from collections import Counter, deque
from collections.abc import Sequence
from typing import NamedTuple

from ucbm.algorithms.types import Arm, ProblemSize, Reward
from ucbm.conformance.cases.round_plans import RoundPlan, iterate_planned_rounds
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.monitoring.allocation import IndexCheck, build_index_rule, check_samples
from ucbm.conformance.monitoring.findings import DecisionState, build_slot
from ucbm.conformance.monitoring.observed_run import ObservedRun, ObservedSubPhase, Sample
from ucbm.conformance.monitoring.readings import Reading
from ucbm.conformance.monitoring.violations import (
    DuplicateArm,
    RejectedPosterior,
    Violation,
    WrongSubPhaseLength,
)
lazy from ucbm.conformance.monitoring.sequential_test import Rejection, ThompsonTest

RECENT_SUBPHASE_COUNT = 6


class Progress(NamedTuple):
    """How much of the algorithm a run has exercised."""

    decision_count: int
    """The pulls of a slot that had already been pulled in its sub-phase."""
    boundary_count: int
    """The sub-phases that follow another in the same round, and have made a pull."""
    max_phase: int
    round_number: int
    """The highest phase, and the last round, in which a pull was made."""
    max_completed_phase: int
    """The highest phase with a whole sub-phase that another one follows."""
    separates_best_mean: bool
    """Whether a forwarded arm has had to differ from each arm with the highest mean."""


class SubPhaseSpan(NamedTuple):
    """The expected extent of a sub-phase. Its round ends after `round_end` pulls of the run."""

    start: int
    length: int
    budget: int
    round_end: int
    size: ProblemSize


class RunMonitor:
    """`test` judges a Thompson that requests no samples. It is None for UCB1 and MOSS."""

    def __init__(
        self,
        settings: Settings,
        plan: RoundPlan,
        readings: Sequence[Reading],
        test: ThompsonTest | None,
    ) -> None:
        self.settings, self.plan, self.test = settings, plan, test
        self.index_check = IndexCheck(settings, readings)
        self.recent_spans: deque[SubPhaseSpan] = deque(maxlen=RECENT_SUBPHASE_COUNT)
        self.has_unobserved_arms = False
        """Whether a sub-phase ended without revealing all of its arms."""
        self.is_announced = self.announces_subphases = False
        """Whether this sub-phase had a `memory` line, and whether every earlier one did."""
        self._round_number, self._separates_best_mean = 0, False
        self._progress = Progress(0, 0, 0, 0, 0, False)
        self._rounds = iterate_planned_rounds(settings, plan)
        self._start_round(0)

    @property
    def pull_count(self) -> int:
        """The number of valid pulls."""
        return self.subphase.start + self.subphase.clock

    def announce(self, arms: Sequence[Arm]) -> Violation | None:
        """Check a `memory` line. One that repeats the current memory has no effect."""
        subphase = self.subphase
        if subphase.counts:
            if sorted(arms) == sorted(subphase.slot_indices):
                return None
            if self.announces_subphases and not self.is_announced:
                previous = self.recent_spans[-2]
                length = previous.length + subphase.clock
                return WrongSubPhaseLength(previous.start, length, previous.length)
            return WrongSubPhaseLength(subphase.start, subphase.clock, subphase.length)
        if len(set(arms)) < len(arms):
            return DuplicateArm(Counter(arms).most_common(1)[0][0])
        self.is_announced = True
        if violation := self.run.register_arms(arms, len(arms)):
            return violation
        self._start_test(len(arms), len(arms))
        return None

    def pull(self, arm: Arm, reward: Reward, samples: Sequence[Sample] | None) -> Violation | None:
        """Check and record one pull. `samples` is None if the run requests no samples."""
        subphase, violation = self.subphase, None
        if samples and subphase.slot_count is None:
            violation = self.run.register_arms((), len(samples))
        if arm not in subphase.slot_indices:
            violation = violation or self.run.register_arms((arm,))
        if violation:
            return violation

        slot = subphase.slot_indices[arm]
        if self.test is None:
            if subphase.counts[slot]:
                if subphase.slot_count is None:
                    violation = self._end_short_opening()
                violation = violation or self.index_check.check_pull(subphase, arm, slot)
        elif samples is None:
            violation = convert_rejection(self.test.observe(arm, reward))
        else:
            tolerance = self.index_check.readings[0].tolerance
            violation = check_samples(subphase, arm, samples, tolerance)
        if violation:
            return violation
        subphase.record_pull(slot, reward)
        if subphase.clock == subphase.length:
            self.finish_subphase()
        return None

    def flush(self) -> Violation | None:
        """Test the pulls that the sequential test has buffered."""
        return None if self.test is None else convert_rejection(self.test.flush())

    def finish_subphase(self) -> None:
        """Start the next sub-phase or round, unless the run has reached its horizon."""
        finished, pull_count = self.subphase, self.pull_count
        self.has_unobserved_arms |= self.test is not None and finished.count_unobserved_slots() > 0
        if pull_count >= self.settings.horizon:
            return
        self._progress = self.get_progress()
        is_first = finished.start == 0
        self.announces_subphases = self.is_announced and (self.announces_subphases or is_first)
        self.is_announced = False
        if pull_count == self.run.end:
            self._start_round(pull_count)
        else:
            self.run.advance_subphase()
            if not self._separates_best_mean:
                self._separates_best_mean = not finished.has_most_played_best_mean()
            self._start_subphase()

    def get_progress(self) -> Progress:
        """Return the progress of the run, including the current sub-phase."""
        subphase, earlier = self.subphase, self._progress
        if subphase.clock == 0:
            return earlier
        opening_count = len(subphase.counts) - subphase.counts.count(0)
        phase, subphase_index, _ = subphase.position
        return Progress(
            earlier.decision_count + subphase.clock - opening_count,
            earlier.boundary_count + int(bool(subphase.previous_most_played)),
            max(earlier.max_phase, phase),
            self._round_number,
            max(earlier.max_completed_phase, phase if subphase_index else phase - 1),
            self._separates_best_mean,
        )

    def describe_state(self, reading: Reading) -> DecisionState:
        """Return the state before the next decision, with the indices under `reading`."""
        subphase = self.subphase
        indices: Sequence[float | None] = [None] * len(subphase.counts)
        if self.test is None:
            rule = build_index_rule(self.settings, reading, subphase)
            indices = rule.compute_indices(subphase.clock, subphase.counts, subphase.estimates)
        columns = subphase.slot_indices, subphase.counts, subphase.totals, indices
        return DecisionState(
            round=self._round_number if self.settings.alpha else None,
            phase=subphase.position.phase,
            subphase=subphase.position.subphase,
            budget=subphase.position.budget,
            clock=subphase.clock,
            slots=[*map(build_slot, *columns, strict=True)],
        )

    def _end_short_opening(self) -> Violation | None:
        """In a phase's last sub-phase, UCB1 or MOSS reveals m by its first repeated pull."""
        subphase = self.subphase
        if subphase.min_slot_count <= len(subphase.counts):
            return self.run.register_arms((), len(subphase.counts))
        return None

    def _start_round(self, start: int) -> None:
        _, _, length, arm_count = next(self._rounds)
        self._round_number += 1
        size = ProblemSize(arm_count, self.settings.memory)
        self.run = ObservedRun(size, start, start + length, self.index_check.readings[0].schedule)
        self._start_subphase()

    def _start_subphase(self) -> None:
        self.subphase: ObservedSubPhase = self.run.subphase
        subphase, run = self.subphase, self.run
        budget = subphase.position.budget
        self.recent_spans.append(
            SubPhaseSpan(subphase.start, subphase.length, budget, run.end, run.size)
        )
        self._start_test(subphase.min_slot_count, subphase.max_slot_count)

    def _start_test(self, min_slot_count: int, max_slot_count: int) -> None:
        if self.test is not None:
            candidates = self.subphase.previous_most_played
            incumbent = next(iter(candidates)) if len(candidates) == 1 else None
            self.test.start_subphase(min_slot_count, max_slot_count, incumbent)


def convert_rejection(rejection: Rejection | None) -> Violation | None:
    """Return the violation that a rejection by the sequential test implies."""
    return None if rejection is None else RejectedPosterior(rejection.message, rejection.pull_count)
