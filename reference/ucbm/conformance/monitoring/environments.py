"""The checker's side of one case. An environment raises `Stop` at a wrong request."""

from collections.abc import Sequence
from random import Random
from typing import NoReturn, override

from ucbm.algorithms.types import Arm, Reward
from ucbm.conformance.cases.case import Case
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.cases.traces import Trace
from ucbm.conformance.monitoring.findings import Finding, Stop, build_divergence_finding
from ucbm.conformance.monitoring.observed_run import ObservedPull, Sample
lazy from ucbm.conformance.cases.recording import SampleRecorder, get_decision
lazy from ucbm.conformance.monitoring.judge import Judge


class Environment:
    """Enforces the order of requests, and records them. A subclass supplies the replies."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.pulls: list[Arm] = []
        self.rewards: list[Reward] = []
        self.samples: list[list[Sample]] = []
        """Under Thompson, the samples requested before each pull."""
        self.pending_samples: list[Sample] = []
        """The samples requested since the last pull."""
        self.requests_samples = False
        self.max_request_count = 2 * settings.memory
        """The number of samples before one pull, beyond which the case fails."""
        self.has_failed = False
        """Whether a request was wrong, though the case continues."""
        self._announced_arms: Sequence[Arm] | None = None

    @property
    def step(self) -> int | None:
        """The number of the next pull, from 1. None after the last pull."""
        return len(self.pulls) + 1 if len(self.pulls) < self.settings.horizon else None

    def get_known_rewards(self) -> Sequence[Reward]:
        """Return the first rewards, as far as they do not depend on the arms pulled."""
        return ()

    def announce_memory(self, arms: Sequence[Arm]) -> None:
        """Record a `memory` line. It is checked at the next request, so not before `done`."""
        self._announced_arms = arms

    def request_sample(self, a: float, b: float) -> float:
        """Return the reply to a request for a sample of Beta(a, b)."""
        self._validate_request("beta")
        if self.settings.allocator != "thompson":
            self._fail(f"got a 'beta' line, but allocator={self.settings.allocator}")
        if len(self.pending_samples) > self.max_request_count:
            self._fail(f"got {len(self.pending_samples) + 1} 'beta' lines without a pull")
        self.requests_samples = True
        self.pending_samples.append(sample := Sample(a, b, self._get_sample(a, b)))
        return sample.value

    def pull(self, arm: Arm) -> Reward:
        """Return the reward of a pull of `arm`."""
        self._validate_request("pull")
        reward = self._get_reward(arm)
        self.pulls.append(arm)
        self.rewards.append(reward)
        if self.settings.allocator == "thompson":
            self.samples.append(self.pending_samples)
            self.pending_samples = []
        return reward

    def finish(self) -> None:
        """Record a `done` line."""
        if len(self.pulls) < self.settings.horizon:
            self._fail(f"got 'done' after {len(self.pulls)} of {self.settings.horizon} pulls")

    def _validate_request(self, keyword: str) -> None:
        if len(self.pulls) == self.settings.horizon:
            self._fail(f"expected 'done', got a '{keyword}' line")
        if self._announced_arms is not None:
            arms, self._announced_arms = self._announced_arms, None
            self._check_memory(arms)

    def _fail(self, message: str) -> NoReturn:
        raise Stop("fail", Finding(message=message, step=self.step))

    def _check_memory(self, arms: Sequence[Arm]) -> None:
        """Handle a `memory` line."""

    def _get_sample(self, a: float, b: float) -> float:
        raise NotImplementedError

    def _get_reward(self, arm: Arm) -> Reward:
        raise NotImplementedError


class RecordingEnvironment(Environment):
    """Replies from the reward function and the sampler of `case`, and checks no decision."""

    def __init__(self, case: Case) -> None:
        super().__init__(case.settings)
        self._case, self._rng, self._sample_recorder = case, Random(case.seed), SampleRecorder(case)

    @override
    def get_known_rewards(self) -> Sequence[Reward]:
        return self._case.known_rewards

    @override
    def _get_sample(self, a: float, b: float) -> float:
        return self._sample_recorder.betavariate(a, b)

    @override
    def _get_reward(self, arm: Arm) -> Reward:
        if (step := len(self.pulls)) < len(self._case.known_rewards):
            return self._case.known_rewards[step]
        return self._case.reward_function(self._rng, step, arm)


class MonitoredEnvironment(RecordingEnvironment):
    """The paper level: `judge` checks each request."""

    def __init__(self, case: Case, judge: Judge) -> None:
        super().__init__(case)
        self.judge = judge

    @override
    def _check_memory(self, arms: Sequence[Arm]) -> None:
        self.judge.announce(arms)

    @override
    def _get_reward(self, arm: Arm) -> Reward:
        reward = super()._get_reward(arm)
        self.judge.pull(arm, reward, self.pending_samples)
        return reward


class LookAheadEnvironment(RecordingEnvironment):
    """As `MonitoredEnvironment`, but a wrong pull raises `Stop` only after the further pulls that
    let `judge` identify the violated invariant."""

    def __init__(self, case: Case, judge: Judge) -> None:
        super().__init__(case)
        self.judge = judge
        self._later_pulls: list[ObservedPull] = []
        self._look_ahead_count = 0

    def revise_finding(self) -> Finding:
        """Return the finding of a case that `has_failed`."""
        return self.judge.revise_finding(self._later_pulls)

    @override
    def finish(self) -> None:
        if self.has_failed:
            self._fail("an earlier pull was wrong")
        super().finish()

    @override
    def _check_memory(self, arms: Sequence[Arm]) -> None:
        if not self.has_failed:
            self.judge.announce(arms)

    @override
    def _get_reward(self, arm: Arm) -> Reward:
        reward = super()._get_reward(arm)
        if self.has_failed:
            if len(self._later_pulls) == self._look_ahead_count:
                self.finish()
            self._later_pulls.append(ObservedPull(arm, reward, self.pending_samples))
            return reward
        try:
            self.judge.pull(arm, reward, self.pending_samples)
        except Stop:
            self.has_failed, self._look_ahead_count = True, self.judge.count_look_ahead_pulls()
        return reward


class TraceEnvironment(Environment):
    """The exact level: each request must be that of `trace`."""

    def __init__(self, trace: Trace) -> None:
        super().__init__(trace.settings)
        self.trace = trace
        self._sample_count = 0
        self._subphase_index = 0

    @property
    def has_own_generator(self) -> bool:
        """Whether a Thompson policy has pulled, and has requested no sample. Its pulls are not
        compared, but the case continues: a later request shows that the first one was omitted."""
        is_thompson = self.settings.allocator == "thompson"
        return is_thompson and bool(self.pulls) and not self.requests_samples

    @override
    def get_known_rewards(self) -> Sequence[Reward]:
        return self.trace.rewards

    def accept_trace(self) -> None:
        """Record that all requests were compared in bulk, and equal those of the trace."""
        self.pulls, self.rewards = self.trace.pulls, self.trace.rewards
        self.requests_samples = bool(self.trace.samples)

    def _get_memory(self) -> tuple[Arm, ...]:
        starts, index = self.trace.subphases, self._subphase_index
        while index + 1 < len(starts) and starts[index + 1].after <= len(self.pulls):
            index += 1
        self._subphase_index = index
        return starts[index].memory

    @override
    def _check_memory(self, arms: Sequence[Arm]) -> None:
        if not self.has_own_generator and sorted(arms) != sorted(expected := self._get_memory()):
            self._diverge(f"expected the memory {[*expected[:20]]}, got {[*arms[:20]]}")

    @override
    def _get_sample(self, a: float, b: float) -> float:
        if self.pulls and not self._sample_count:
            first_arm, self.pulls, self.rewards, self.samples = self.pulls[0], [], [], []
            self._diverge("expected a 'beta' line for each slot, got a pull", first_arm)
        if (slot := len(self.pending_samples)) == len(self._get_memory()):
            self._diverge(f"expected a pull after {slot} samples, got another 'beta' line")
        expected_a, expected_b, value = self.trace.samples[self._sample_count]
        if (a, b) != (expected_a, expected_b):
            self._diverge(
                f"expected Beta({expected_a}, {expected_b}) for slot {slot}, got Beta({a:g}, {b:g})"
            )
        self._sample_count += 1
        return value

    @override
    def _get_reward(self, arm: Arm) -> Reward:
        step = len(self.pulls)
        if self.settings.allocator == "thompson":
            if not self.requests_samples:
                return self.trace.rewards[step]
            if (count := len(self.pending_samples)) < (slot_count := len(self._get_memory())):
                self._diverge(f"expected {slot_count} 'beta' lines before a pull, got {count}", arm)
        if arm != self.trace.pulls[step]:
            self._diverge(None, arm)
        return self.trace.rewards[step]

    def _diverge(self, message: str | None, actual: Arm | None = None) -> NoReturn:
        state, expected = get_decision(self.trace, len(self.pulls))
        raise Stop("fail", build_divergence_finding(state, expected, actual, message))
