"""A stateful test: an adversary chooses each reward, and the invariants must hold at every pull."""

from random import Random

import hypothesis
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from ucbm.algorithms.types import Arm, Reward
from ucbm.conformance.cases.case import Case
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.cases.strategies import rewards, run_settings
from ucbm.conformance.check import CheckOptions
from ucbm.conformance.fuzz.random_cases import draw_settings
from ucbm.conformance.monitoring.environments import MonitoredEnvironment
from ucbm.conformance.monitoring.findings import Stop
from ucbm.conformance.monitoring.judge import Judge
from ucbm.conformance.monitoring.readings import TOLERANCE
from ucbm.conformance.monitoring.sequential_test import FALSE_POSITIVE_RATE
from ucbm.conformance.ports.implementation import Builder, InProcessImplementation
from ucbm.conformance.reports.text import format_finding
from ucbm.conformance.runner import CaseRunner

MAX_RUN_COUNT = 100_000
"""An upper bound on the runs of one test. They share a quarter of the false-positive rate."""
MAX_DRAW_ATTEMPTS = 200


def policy_machine(
    build: Builder,
    settings: st.SearchStrategy[Settings] | None = None,
    *,
    tolerance: float = TOLERANCE,
) -> type[RuleBasedStateMachine]:
    """Return the machine for `build`. By default, its `settings` are in the inferred scope."""
    options = CheckOptions(level="paper", tolerance=tolerance)
    return build_machine(CaseRunner(InProcessImplementation(build), options), settings)


@st.composite
def _draw_supported_settings(draw: st.DrawFn, runner: CaseRunner) -> Settings:
    settings: Settings | None = draw(run_settings())
    rng = Random(draw(st.integers(0, 2**32)))
    for _ in range(MAX_DRAW_ATTEMPTS):
        if settings is None:
            break
        if settings in runner.get_scope() and runner.prober.is_supported(settings):
            return settings
        settings = draw_settings(runner.get_scope(), rng, "paper")
    crashes = [format_finding(stop.finding) for _, stop in runner.prober.failures]
    raise AssertionError(next(iter(crashes), "build() skipped all settings that were tried"))


def build_machine(
    runner: CaseRunner, settings: st.SearchStrategy[Settings] | None
) -> type[RuleBasedStateMachine]:
    """Return the machine for the in-process implementation of `runner`."""
    assert isinstance(runner.implementation, InProcessImplementation)
    implementation = runner.implementation

    class Adversary(RuleBasedStateMachine):
        @initialize(settings=_draw_supported_settings(runner) if settings is None else settings)
        def start_run(self, settings: Settings) -> None:
            risk = FALSE_POSITIVE_RATE / 4 / MAX_RUN_COUNT
            self.judge = Judge(settings, runner.reading, risk=risk)
            case = Case("adversary", "", settings, self.get_reward)
            self.environment = MonitoredEnvironment(case, self.judge)
            try:
                self.policy = implementation.create_policy(self.environment)
            except Stop as stop:
                hypothesis.assume(stop.status != "skip")
                raise AssertionError(format_finding(stop.finding)) from None

        def get_reward(self, _rng: Random, _step: int, arm: Arm) -> Reward:
            reward = self.target_reward if arm in self.target_arms else self.other_reward
            is_binary = self.environment.settings.allocator == "thompson"
            return float(round(reward)) if is_binary else reward

        def play_pulls(
            self, count: int, target_arms: frozenset[Arm], target: Reward, other: Reward
        ) -> None:
            self.target_arms, self.target_reward, self.other_reward = target_arms, target, other
            remaining_count = self.environment.settings.horizon - len(self.environment.pulls)
            try:
                for _ in range(min(count, remaining_count)):
                    implementation.play_pull(self.policy, self.environment)
            except Stop as stop:
                raise AssertionError(format_finding(stop.finding)) from None

        @rule(reward=rewards(), count=st.integers(1, 8))
        def apply_uniform_reward(self, reward: Reward, count: int) -> None:
            self.play_pulls(count, frozenset(), reward, reward)

        @rule(target_reward=rewards(), other_reward=rewards(), count=st.integers(1, 100))
        def target_most_played_arms(
            self, target_reward: Reward, other_reward: Reward, count: int
        ) -> None:
            subphase = self.judge.subphase
            arms = subphase.get_most_played_arms() or subphase.previous_most_played
            self.play_pulls(count, arms, target_reward, other_reward)

        @rule(target_reward=rewards(), other_reward=rewards(), offset=st.integers(-2, 1))
        def run_to_boundary(self, target_reward: Reward, other_reward: Reward, offset: int) -> None:
            subphase = self.judge.subphase
            count = subphase.length - subphase.clock + offset
            self.play_pulls(count, subphase.previous_most_played, target_reward, other_reward)

    return Adversary
