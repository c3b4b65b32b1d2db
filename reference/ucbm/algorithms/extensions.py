"""Support for allocators, schedules and round policies that users write."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import cast, override

from ucbm.algorithms.allocators import Allocator, SubPhaseStatistics
from ucbm.algorithms.parameters import (
    build_missing_select_error,
    validate_integer,
    validate_reward,
    validate_rewarded_arm,
)
from ucbm.algorithms.schedules import Schedule
from ucbm.algorithms.types import Arm, InputError, Policy, ProblemSize, Reward


class _CustomStatistics[S](SubPhaseStatistics):
    __slots__ = ("slot_statistics",)
    slot_statistics: list[S]


class SlotAllocator[S](Allocator):
    """An allocator with its own statistics, of type S, for each slot. They restart with the
    sub-phase. An unpulled slot has an infinite index."""

    @abstractmethod
    def create_slot_statistics(self) -> S:
        """Return the statistics of a slot that has no pull."""

    @abstractmethod
    def update_slot_statistics(self, statistics: S, reward: Reward, /) -> S:
        """Return a slot's `statistics` after one more `reward`."""

    @abstractmethod
    def compute_slot_index(self, statistics: S, sub: SubPhaseStatistics, slot: int, /) -> float:
        """Return the index of `slot`, which has at least one pull. `sub` holds the counts, the
        totals, the clock and the budget."""

    @override
    def create_statistics(self, memory: tuple[Arm, ...], budget: int | None) -> SubPhaseStatistics:
        sub = _CustomStatistics[S](memory, budget)
        sub.slot_statistics = [self.create_slot_statistics() for _ in memory]
        return sub

    @override
    def process_reward(self, sub: SubPhaseStatistics, slot: int, reward: Reward) -> float:
        statistics = cast(_CustomStatistics[S], sub).slot_statistics
        statistics[slot] = self.update_slot_statistics(statistics[slot], reward)
        return reward

    @override
    def reindex(self, sub: SubPhaseStatistics, changed: Iterable[int]) -> None:
        for slot, statistics in enumerate(cast(_CustomStatistics[S], sub).slot_statistics):
            if sub.counts[slot]:
                sub.indices[slot] = self.compute_slot_index(statistics, sub, slot)


class InvalidMemoryError(InputError):
    """A user's schedule returned challengers that violate Bounded memory."""


@dataclass(frozen=True)
class ValidatedSchedule:
    """A user's `schedule`, with each of its results validated."""

    schedule: Schedule

    def take_challengers(
        self, size: ProblemSize, subphase: int, incumbent: Arm, evicted_arms: tuple[Arm, ...]
    ) -> tuple[ValidatedSchedule, list[Arm]]:
        name = f"{type(self.schedule).__name__}.take_challengers()"
        match self.schedule.take_challengers(size, subphase, incumbent, evicted_arms):
            case (schedule, Iterable() as arms) if hasattr(schedule, "take_challengers"):
                challengers = [validate_integer(f"an arm from {name}", a, minimum=0) for a in arms]
            case result:
                raise InputError(f"{name} must return (schedule, challengers), got {result!r}")
        memory = {incumbent, *challengers}
        if not len(challengers) < len(memory) <= size.memory_size or max(memory) >= size.arm_count:
            raise InvalidMemoryError(
                f"{name} must return at most {size.memory_size - 1} distinct arms below "
                f"{size.arm_count}, other than the incumbent {incumbent}, got {challengers}"
            )
        return ValidatedSchedule(schedule), challengers


class ValidatedPolicy:
    """A user's `policy` for one round, with UCBM's validation of calls and its `pull_count`."""

    def __init__(self, policy: Policy) -> None:
        self.pull_count = 0
        self._policy = policy
        self._selected_arm: Arm | None = None

    def select(self) -> Arm:
        if self._selected_arm is None:
            self._selected_arm = self._policy.select()
        return self._selected_arm

    def update(self, reward: Reward, arm: Arm | None = None) -> None:
        if self._selected_arm is None:
            raise build_missing_select_error()
        if arm is not None:
            validate_rewarded_arm(arm, self._selected_arm)
        self._policy.update(validate_reward(reward))
        self.pull_count += 1
        self._selected_arm = None
