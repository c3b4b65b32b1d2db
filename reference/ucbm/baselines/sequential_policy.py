"""The call order and the validation that the baselines share with UCB-M."""

from abc import ABC, abstractmethod
from typing import ClassVar

from ucbm.algorithms.parameters import (
    build_horizon_error,
    build_missing_select_error,
    validate_horizon,
    validate_reward,
    validate_rewarded_arm,
)
from ucbm.algorithms.types import Arm, InputError, Reward


class SequentialPolicy(ABC):
    """A policy that starts with arm 0, and computes the next arm from each reward.

    Every attribute must hold an immutable value, so that `copy.copy` gives an independent policy.
    """

    requires_binary_rewards: ClassVar[bool] = False

    def __init__(self, horizon: int | None) -> None:
        self._horizon = validate_horizon(horizon)
        self._arm: Arm = 0
        self._pull_count = 0
        self._is_selected = False

    def select(self) -> Arm:
        """Return the arm to pull. Repeated calls return the same arm until `update` is called."""
        if self._pull_count == self._horizon:
            raise build_horizon_error(self._horizon)
        self._is_selected = True
        return self._arm

    def update(self, reward: Reward, arm: Arm | None = None) -> None:
        """Record the `reward` of the selected arm. If `arm` is given, it must be that arm."""
        if not self._is_selected:
            raise build_missing_select_error()
        if arm is not None:
            validate_rewarded_arm(arm, self._arm)
        reward = validate_reward(reward)
        if self.requires_binary_rewards and reward not in (0.0, 1.0):
            raise InputError(f"reward must be 0 or 1 for {type(self).__name__}, got {reward!r}")
        self._pull_count += 1
        self._arm = self._advance_arm(self._arm, reward)
        self._is_selected = False

    @abstractmethod
    def _advance_arm(self, arm: Arm, reward: Reward) -> Arm:
        """Record the `reward` of `arm`, and return the next arm."""
