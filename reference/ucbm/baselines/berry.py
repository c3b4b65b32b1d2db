"""Three rules of Berry, Chen, Zame, Heath and Shepp (1997), for a reservoir of Bernoulli arms.

Each draws a new arm after every failure until it reaches a limit, and then commits to the arm with
the longest run of successes. They differ only in their limits.
"""

from abc import abstractmethod
from math import ceil, isqrt, log, sqrt
from typing import NamedTuple, override

from ucbm.algorithms.parameters import validate_integer
from ucbm.algorithms.types import Arm, Reward
from ucbm.baselines.sequential_policy import SequentialPolicy


class Limits(NamedTuple):
    """When a rule commits. A limit above the horizon is never reached."""

    run_length: int
    """As soon as an arm has this many consecutive successes."""
    arm_count: int
    """When this many arms have failed."""
    pull_count: int
    """At the first failure from this pull on."""


def should_commit(limits: Limits, run_length: int, arm_count: int, pull_count: int) -> bool:
    """Return whether the search ends when the run of the `arm_count`-th arm ends."""
    return (
        run_length >= limits.run_length
        or arm_count >= limits.arm_count
        or pull_count >= limits.pull_count
    )


class BerryRule(SequentialPolicy):
    """Search the reservoir until a limit is reached, and then commit."""

    requires_binary_rewards = True

    def __init__(self, horizon: int) -> None:
        super().__init__(horizon)
        self._limits = self.compute_limits(validate_integer("horizon", horizon, minimum=1))
        self._run_length = 0
        self._best_arm, self._best_run_length = 0, -1
        self._is_committed = False

    @staticmethod
    @abstractmethod
    def compute_limits(horizon: int) -> Limits:
        """Return this rule's limits for T = `horizon`."""

    @override
    def _advance_arm(self, arm: Arm, reward: Reward) -> Arm:
        if self._is_committed:
            return arm
        self._run_length += int(reward)
        if reward and self._run_length < self._limits.run_length:
            return arm

        run_length, self._run_length = self._run_length, 0
        if run_length > self._best_run_length:  # A tie goes to the arm drawn first.
            self._best_arm, self._best_run_length = arm, run_length
        self._is_committed = should_commit(self._limits, run_length, arm + 1, self._pull_count)
        return self._best_arm if self._is_committed else arm + 1


class MRun(BerryRule):
    """Commit at a run of m = ⌈√T⌉ successes, or else after m arms."""

    @staticmethod
    @override
    def compute_limits(horizon: int) -> Limits:
        m = isqrt(horizon - 1) + 1
        return Limits(run_length=m, arm_count=m, pull_count=horizon + 1)


class NonRecallingMRun(BerryRule):
    """Commit only at a run of m = ⌈√T⌉ successes, and so never to an earlier arm."""

    @staticmethod
    @override
    def compute_limits(horizon: int) -> Limits:
        return MRun.compute_limits(horizon)._replace(arm_count=horizon + 1)


class MLearning(BerryRule):
    """Search for m = ⌈√T·ln T⌉ pulls, and commit at the next failure."""

    @staticmethod
    @override
    def compute_limits(horizon: int) -> Limits:
        m = ceil(sqrt(horizon) * log(horizon))
        return Limits(run_length=horizon + 1, arm_count=horizon + 1, pull_count=m)
