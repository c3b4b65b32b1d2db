"""The reward designs of the experiments. Each replies to a port's pulls, and judges none."""

from collections.abc import Sequence
from functools import cached_property
from random import Random
from typing import override

from ucbm.algorithms.types import Arm, Reward
from ucbm.conformance.cases.case import Case
from ucbm.conformance.cases.reward_models import REWARD_DENOMINATOR
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.diagnosis.transcripts import Transcript
from ucbm.conformance.monitoring.environments import Environment, RecordingEnvironment
from ucbm.conformance.monitoring.findings import Stop

DRIFT_PERIOD = 100
MAX_EXTRA_REQUESTS = 32
"""A faulty memory may be much larger than M."""


class Experiment(Environment):
    """Records announcements, and ends the case after `pull_limit` pulls."""

    def __init__(self, settings: Settings, pull_limit: int, seed: int = 0) -> None:
        super().__init__(settings)
        self._pull_limit = pull_limit
        self._memories: dict[int, Sequence[Arm]] = {}
        self._seed, self._rng = seed, Random(seed)
        self._unexpected_request_count = 0
        self.max_request_count += MAX_EXTRA_REQUESTS

    def get_transcript(self) -> Transcript:
        samples = self.samples if self.requests_samples else ()
        transcript = Transcript(self.settings, self.pulls, self.rewards, samples, self._memories)
        return transcript._replace(has_unexpected_requests=self._unexpected_request_count > 0)

    @override
    def request_sample(self, a: float, b: float) -> float:
        """Under UCB1 or MOSS a request is a fault. Answer a few for each pull, and continue."""
        max_count = self.max_request_count * (len(self.pulls) + 1)
        if self.settings.allocator == "thompson" or self._unexpected_request_count >= max_count:
            return super().request_sample(a, b)
        self._unexpected_request_count += 1
        return 0.5

    @override
    def pull(self, arm: Arm) -> Reward:
        if len(self.pulls) == self._pull_limit < self.settings.horizon:
            raise Stop("pass", "the experiment is complete")
        return super().pull(arm)

    @override
    def _check_memory(self, arms: Sequence[Arm]) -> None:
        self._memories[len(self.pulls)] = arms

    @override
    def _get_sample(self, a: float, b: float) -> float:
        """Rotate the ranks of the samples, so that the highest and the lowest visit every slot."""
        slot_count = len(self.samples[-1]) if self.samples else self.settings.memory
        rank = (len(self.pending_samples) - len(self.pulls)) % max(slot_count, 1)
        return round(0.9 - 0.8 * rank / max(slot_count, 1), 6)

    def _quantize(self, mean: float) -> Reward:
        """Return a reward of this mean: exact in single precision, and binary for Thompson."""
        if self.settings.allocator == "thompson":
            return float(self._rng.random() < mean)
        return round(min(max(mean, 0), 1) * REWARD_DENOMINATOR) / REWARD_DENOMINATOR


class Replay(Experiment):
    """Supplies the replies of a case that failed."""

    def __init__(self, case: Case, pull_limit: int) -> None:
        super().__init__(case.settings, pull_limit)
        self._source = RecordingEnvironment(case)

    @override
    def get_known_rewards(self) -> Sequence[Reward]:
        return self._source.get_known_rewards()

    @override
    def _get_sample(self, a: float, b: float) -> float:
        return self._source.request_sample(a, b)

    @override
    def _get_reward(self, arm: Arm) -> Reward:
        return self._source.pull(arm)


class Playback(Experiment):
    """Supplies the replies of the pulls of `transcript` from `start`, whatever is requested."""

    def __init__(
        self, settings: Settings, pull_limit: int, transcript: Transcript, start: int
    ) -> None:
        super().__init__(settings, pull_limit)
        self._rewards = transcript.rewards[start : start + pull_limit]
        self._samples = transcript.samples[start : start + pull_limit]

    @override
    def get_known_rewards(self) -> Sequence[Reward]:
        return self._rewards

    @override
    def _get_sample(self, a: float, b: float) -> float:
        step, position = len(self.pulls), len(self.pending_samples)
        samples = self._samples[step] if step < len(self._samples) else ()
        return samples[position][2] if position < len(samples) else 0.5

    @override
    def _get_reward(self, arm: Arm) -> Reward:
        return self._rewards[len(self.pulls)]


class PredeterminedRewards(Experiment):
    """Its rewards do not depend on the pulls, so a port receives them without waiting."""

    @override
    def get_known_rewards(self) -> Sequence[Reward]:
        return self._known_rewards

    @cached_property
    def _known_rewards(self) -> Sequence[Reward]:
        return [*map(self._draw_reward, range(self._pull_limit))]

    @override
    def _get_reward(self, arm: Arm) -> Reward:
        return self._known_rewards[len(self.pulls)]

    def _draw_reward(self, step: int) -> Reward:
        raise NotImplementedError


class ZeroRewards(PredeterminedRewards):
    """Almost any index then rotates through the memory, which shows every arm and every tie."""

    @override
    def _draw_reward(self, step: int) -> Reward:
        return 0.0


class IncreasingRewards(Experiment):
    """The highest arm pulled recently is the best, so the incumbent changes and is rarely arm 0."""

    @override
    def _get_reward(self, arm: Arm) -> Reward:
        is_highest = arm >= max(self.pulls[-2 * self.settings.memory :], default=arm + 1)
        return self._quantize(0.7 * is_highest + 0.3 * self._rng.random())

    @override
    def _get_sample(self, a: float, b: float) -> float:
        if self._rng.random() < 0.5:
            return super()._get_sample(a, b)
        return round(0.01 + 0.98 * abs(a) / (abs(a) + abs(b) + 1) + self._rng.random() / 200, 6)


class ConstantRewards(Experiment):
    """Each arm has its own constant reward, so any estimate of its mean is exact."""

    @override
    def _get_reward(self, arm: Arm) -> Reward:
        return self._quantize(Random(hash((self._seed, arm))).random())


class CloseRewards(Experiment):
    """Constant rewards that are nearly equal, so that the slots reach large counts together."""

    @override
    def _get_reward(self, arm: Arm) -> Reward:
        return self._quantize(0.51 - 0.043 * (arm % 3))


class OneRewardedArm(Experiment):
    """Arm 1 always gets 1, and the others 0. Its count passes 8 bits in a short run."""

    @override
    def _get_reward(self, arm: Arm) -> Reward:
        return float(arm == 1)


class UniformRewards(PredeterminedRewards):
    """All arms have the same mean, so the highest counts of a sub-phase are close."""

    @override
    def _draw_reward(self, step: int) -> Reward:
        return self._quantize(self._rng.random())

    @override
    def _get_sample(self, a: float, b: float) -> float:
        return round(self._rng.uniform(0.01, 0.99), 4)


class FairCoins(PredeterminedRewards):
    """Rewards of 0 or 1 with equal probability, which rounding or squaring does not change."""

    @override
    def _draw_reward(self, step: int) -> Reward:
        return float(self._rng.random() < 0.5)


class DriftingCoins(PredeterminedRewards):
    """Rewards of 0 or 1, whose mean alternates. A posterior that survives then shows the past."""

    @override
    def _draw_reward(self, step: int) -> Reward:
        return float(self._rng.random() < (0.2, 0.8)[step // DRIFT_PERIOD % 2])
