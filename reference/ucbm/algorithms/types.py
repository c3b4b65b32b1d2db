"""Arms, rewards and policies (Section 1), the errors, and the names of the variants."""

from typing import Literal, NamedTuple, Protocol

type Arm = int
"""An arm's number, from 0. The arms of a reservoir are numbered in the order drawn."""

type Reward = float
"""The outcome of one pull: a number from 0 to 1."""

type AlgorithmName = Literal["ucb-m", "qucb-m"]
type AllocatorName = Literal["ucb1", "moss", "thompson"]
type ScheduleName = Literal["sweep", "queue"]
"""The schedules of the port protocol."""

type BuiltInScheduleName = ScheduleName | Literal["sweep-short"]


class ProblemSize(NamedTuple):
    """K and M of Section 1."""

    arm_count: int
    memory_size: int


class InputError(ValueError):
    """A parameter, a reward or a file is invalid. No state was changed."""


class OutOfTurnError(RuntimeError):
    """`update` was called without a `select`, or `select` after the horizon. No state changed."""


class Policy(Protocol):
    """A bandit algorithm: the allocation strategy of Figure 1's forecaster."""

    def select(self) -> Arm:
        """Return the arm to pull. Repeated calls return the same arm until `update` is called."""

    def update(self, reward: Reward, /) -> None:
        """Record the reward of the selected arm."""
