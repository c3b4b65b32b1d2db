"""Generate the pulls of the reference, or of a variant with a fault or a freedom."""

from collections.abc import Callable, Iterator
from random import Random

from ucbm.algorithms.types import AllocatorName, Arm, Reward
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.diagnosis.rules import REFERENCE, Rules
from ucbm.conformance.diagnosis.variant import VariantPolicy
from ucbm.conformance.monitoring.observed_run import ObservedPull, Sample

type RewardModel = Callable[[Random, float], Reward]
"""Draws a reward, given a number from 0 to 1 that increases with the arm's mean."""


def draw_binary(rng: Random, quality: float) -> Reward:
    return float(rng.random() < quality)


def draw_five_levels(rng: Random, quality: float) -> Reward:
    return rng.binomialvariate(4, quality) / 4


def draw_continuous(rng: Random, quality: float) -> Reward:
    return (quality + rng.random()) / 2


def build_settings(
    allocator: AllocatorName = "ucb1",
    arms: int | None = 6,
    memory: int = 3,
    horizon: int = 1_000,
    eta: float = 1.0,
) -> Settings:
    """With `arms` None, the algorithm is QUCB-M with α = 0.347."""
    return Settings(
        algorithm="ucb-m" if arms else "qucb-m",
        allocator=allocator,
        schedule="sweep",
        arms=arms,
        memory=memory,
        alpha=None if arms else "0.347",
        eta=eta if allocator == "ucb1" else None,
        horizon=horizon,
    )


class RecordingRandomness:
    """Records each sample that Thompson requests."""

    def __init__(self, seed: int) -> None:
        self._rng = Random(f"samples {seed}")
        self.samples: list[Sample] = []

    def betavariate(self, a: float, b: float) -> float:
        self.samples.append(Sample(a, b, self._rng.betavariate(a, b)))
        return self.samples[-1].value

    def random(self) -> float:
        return self._rng.random()


def generate_pulls(
    settings: Settings,
    rules: Rules = REFERENCE,
    draw_reward: RewardModel = draw_binary,
    seed: int = 0,
    *,
    has_samples: bool = False,
) -> Iterator[ObservedPull]:
    """Yield the pulls up to the horizon, or until a fault makes a Beta parameter invalid."""
    rng, randomness = Random(seed), RecordingRandomness(seed)
    qualities = [rng.uniform(0.1, 0.9) for _ in range(101)]
    policy = VariantPolicy(settings, rules, randomness)
    for _ in range(settings.horizon):
        randomness.samples = []
        try:
            arm: Arm = policy.select()
        except ValueError:
            return
        reward = draw_reward(rng, qualities[arm % len(qualities)])
        is_thompson = settings.allocator == "thompson"
        policy.update(float(rng.random() < reward) if is_thompson else reward)
        yield ObservedPull(arm, reward, randomness.samples if has_samples else ())
