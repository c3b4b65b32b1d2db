"""The sources of a case's rewards and of Thompson's samples.

Rewards are multiples of 1/256, so that sums are exact even in single precision. Only
`Random.random` is called, because Python keeps its sequence across versions.
"""

from collections.abc import Callable, Sequence
from math import sqrt
from random import Random

from ucbm.algorithms.types import Arm, Reward

type RewardFunction = Callable[[Random, int, Arm], Reward]
"""Maps a generator, the number of earlier pulls and an arm to a reward."""

type Means = Callable[[int, Arm], float]
"""Maps the number of earlier pulls and an arm to its mean."""

type Sampler = Callable[[Random, int, float, float], float]
"""Maps a generator, the number of earlier requests, a and b to a stub sample of Beta(a, b)."""

REWARD_DENOMINATOR = 256


def quantize_reward(value: float) -> Reward:
    """Return the multiple of 1/256 from 0 to 1 that is nearest to `value`."""
    return min(max(round(value * REWARD_DENOMINATOR), 0), REWARD_DENOMINATOR) / REWARD_DENOMINATOR


def make_reward_sequence(rewards: Sequence[Reward]) -> RewardFunction:
    """Return `rewards` in order, whichever arms are pulled."""
    return lambda _rng, step, _arm: rewards[step % len(rewards)]


def make_constant_rewards(*rewards: Reward) -> RewardFunction:
    """Give each arm one constant reward."""
    return lambda _rng, _step, arm: rewards[arm % len(rewards)]


def make_bernoulli_rewards(means: Means) -> RewardFunction:
    """Return 0 or 1."""
    return lambda rng, step, arm: float(rng.random() < means(step, arm))


def make_noisy_rewards(means: Means) -> RewardFunction:
    """Return the mean, plus uniform noise from −1/4 to 1/4."""
    return lambda rng, step, arm: quantize_reward(means(step, arm) + (rng.random() - 0.5) / 2)


def make_fixed_means(*means: float) -> Means:
    """Return stationary means."""
    return lambda _step, arm: means[arm % len(means)]


def get_hashed_mean(_step: int, arm: Arm) -> float:
    """Return a pseudo-random mean from 0.1 to 0.8."""
    return 0.1 + 0.7 * _hash_to_unit_interval(arm)


def make_increasing_means(arm_count: int) -> Means:
    """Give each arm a higher mean than the previous one, so that the incumbent keeps changing."""
    return lambda _step, arm: (arm % arm_count + 0.5) / arm_count


def make_nonstationary_means(period: int) -> Means:
    """Give each arm a new mean every `period` pulls.

    The best arm changes, and the most played arm can differ from the one with the best mean.
    """
    return lambda step, arm: _hash_to_unit_interval(arm + 1009 * (step // period))


def _hash_to_unit_interval(number: int) -> float:
    return pow(number + 1_234_567, 5, 2**31 - 1) / 2**31


def draw_stub_sample(rng: Random, request_count: int, a: float, b: float) -> float:
    """Return a number near the mean of Beta(a, b). Its last two digits prevent ties."""
    weight = abs(a) + abs(b) + 1e-9  # A faulty port may request any parameters.
    sample = abs(a) / weight + (rng.random() - 0.5) * 1.5 / sqrt(weight)
    return (min(max(int(sample * 100), 1), 98) * 100 + request_count * 37 % 100) / 10_000


def compute_posterior_mean(_rng: Random, _request_count: int, a: float, b: float) -> float:
    """Return the mean of Beta(a, b), so that slots with equal statistics tie."""
    return min(max(round(abs(a) / (abs(a) + abs(b) + 1e-9), 4), 0.0001), 0.9999)
