"""The policy of Herschkorn, Peköz and Ross (1996), for a reservoir of Bernoulli arms."""

from typing import override

from ucbm.algorithms.types import Arm, Reward
from ucbm.baselines.sequential_policy import SequentialPolicy


def get_failure_limit(arm: Arm) -> int:
    """Return i for the i-th arm drawn, which is `arm` i − 1."""
    return arm + 1


class Herschkorn(SequentialPolicy):
    """Discard the i-th arm permanently after i consecutive failures, and draw the next."""

    requires_binary_rewards = True

    def __init__(self, horizon: int | None = None) -> None:
        super().__init__(horizon)
        self._failure_count = 0

    @override
    def _advance_arm(self, arm: Arm, reward: Reward) -> Arm:
        self._failure_count = 0 if reward else self._failure_count + 1
        if self._failure_count < get_failure_limit(arm):
            return arm
        self._failure_count = 0
        return arm + 1
