"""A case: settings, and the reward of whichever arm an implementation pulls."""

from collections.abc import Sequence
from dataclasses import dataclass

from ucbm.algorithms.types import Reward
from ucbm.conformance.cases.reward_models import RewardFunction, Sampler, draw_stub_sample
from ucbm.conformance.cases.settings import LEVELS, Level, Settings


@dataclass(frozen=True)
class Case:
    """The paper level plays a case directly. The exact level plays the trace recorded from it."""

    name: str
    purpose: str
    settings: Settings
    reward_function: RewardFunction
    sampler: Sampler = draw_stub_sample
    levels: tuple[Level, ...] = LEVELS
    known_rewards: Sequence[Reward] = ()
    """The first rewards, for any arm. They precede `reward_function`, and can be pipelined."""

    @property
    def seed(self) -> str:
        """The seed of its rewards and samples. A port's own generator does not use this seed."""
        return f"ucbm {self.settings.kind} {self.settings.memory} {self.settings.schedule}"
