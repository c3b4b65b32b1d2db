"""Recover the state before each decision of a trace: the reference's, or a failing port's."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, override

from ucbm.algorithms.types import Arm, Reward
from ucbm.conformance.cases.recording import replay_trace
from ucbm.conformance.cases.round_plans import RoundPlan, compute_exact_round
from ucbm.conformance.cases.traces import Observed, Trace
from ucbm.conformance.monitoring.findings import DecisionState, Stop, build_decision_state
from ucbm.conformance.monitoring.judge import Judge
from ucbm.conformance.monitoring.readings import Reading
from ucbm.conformance.monitoring.sequential_test import SequentialTest


class Decision(NamedTuple):
    """Pull `step`, from 1. `arm` is None for a port's invalid pull, which a trace does not hold."""

    step: int
    state: DecisionState
    arm: Arm | None


class Failure(NamedTuple):
    """A saved failure. `step` is horizon + 1 if it was detected after the last pull."""

    step: int
    message: str


class Replay(NamedTuple):
    """How to replay `trace`. With a `reading`, the pulls are the port's, and otherwise the
    reference's."""

    trace: Trace
    failure: Failure | None
    plan: RoundPlan = compute_exact_round
    reading: Reading | None = None

    def count_decisions(self) -> int:
        """Return the number of decisions, up to and including the failure."""
        horizon = self.trace.settings.horizon
        return min(horizon, self.failure.step) if self.failure else horizon

    def iterate_decisions(self, first_step: int, last_step: int) -> Iterator[Decision]:
        """Yield the decisions from `first_step` to `last_step`."""
        trace, observed = self.trace, self.trace.observed
        if observed is None or self.failure is None or self.reading is None:
            replayed = islice(enumerate(replay_trace(trace), 1), first_step - 1, last_step)
            for step, (state, arm) in replayed:
                yield Decision(step, build_decision_state(state), arm)
            return
        judge = _create_judge(trace, observed, self.plan)
        for step in range(1, last_step + 1):
            port_arm = observed.pulls[step - 1] if step < self.failure.step else None
            if step >= first_step:
                yield Decision(step, judge.describe_state(self.reading), port_arm)
            if port_arm is not None:
                judge.pull(port_arm, trace.rewards[step - 1])


def prepare_replay(trace: Trace) -> Replay:
    """At the paper level, find the plan of rounds and the reading that explain the port's pulls."""
    if (observed := trace.observed) is None:
        return Replay(trace, None)
    failure = Failure(min(len(observed.pulls), trace.settings.horizon) + 1, observed.message)
    if observed.level == "exact":
        return Replay(trace, failure)
    judge = _create_judge(trace, observed, None)
    try:
        for arm, reward in zip(observed.pulls, trace.rewards, strict=False):
            judge.pull(arm, reward)
    except Stop as stop:
        failure = Failure(judge.pull_count + 1, stop.finding.message)
    return Replay(trace, failure, judge.plan, judge.reading)


class _DisabledTest(SequentialTest):
    """Accepts all pulls: a saved failure can continue past a statistical rejection."""

    @override
    def observe(self, arm: Arm, reward: Reward) -> None:
        return None


def _create_judge(trace: Trace, observed: Observed, plan: RoundPlan | None) -> Judge:
    reading = Reading(tolerance=observed.tolerance)
    return Judge(trace.settings, reading, create_test=lambda _: _DisabledTest(), plan=plan)
