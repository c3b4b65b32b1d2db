"""A sequential test that pulls follow Thompson sampling, for a policy with its own generator.

It observes only arms and rewards. Its time is linear in the pulls, and its memory is independent
of them. docs/thompson.md gives the method and the measured power.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

lazy import numpy as np
lazy from numpy.typing import ArrayLike

from ucbm.algorithms.types import Arm, Reward
from ucbm.conformance.monitoring.thompson.batches import (
    INCUMBENT_SLOT,
    PullBatch,
    Segment,
    SlotIndices,
)
from ucbm.conformance.monitoring.thompson.results import Rejection, ThompsonEvidence
lazy from ucbm.conformance.monitoring.thompson.batch_test import BatchTest

__all__ = ["FALSE_POSITIVE_RATE", "Rejection", "SequentialTest", "ThompsonEvidence", "ThompsonTest"]

FALSE_POSITIVE_RATE = 1e-6

MIN_BATCH_SIZE, MAX_BATCH_SIZE = 256, 8192
DEFAULT_SAMPLE_RATE = 1


class ThompsonTest(Protocol):
    """What a monitor requires of the test."""

    def start_subphase(
        self, min_slot_count: int, max_slot_count: int, incumbent: Arm | None
    ) -> None: ...
    def observe(self, arm: Arm, reward: Reward) -> Rejection | None: ...
    def observe_many(self, arms: ArrayLike, rewards: ArrayLike) -> Rejection | None: ...
    def flush(self) -> Rejection | None: ...
    def get_evidence(self) -> ThompsonEvidence: ...


class SequentialTest:
    """Rejects a run that follows Thompson sampling with probability at most `risk`.

    Each reward may differ from the policy's by `reward_error`. The test draws at least
    `sample_rate` Beta samples for each pull. If `rewards_ignore_arms`, no reward depends on which
    arm was pulled, so the order in which arms first appear can also be tested.
    """

    def __init__(
        self,
        risk: float = FALSE_POSITIVE_RATE,
        reward_error: float = 0.0,
        *,
        sample_rate: int = DEFAULT_SAMPLE_RATE,
        rewards_ignore_arms: bool = False,
    ) -> None:
        self._risk, self._reward_error, self._sample_rate = risk, reward_error, sample_rate
        self._rewards_ignore_arms = rewards_ignore_arms
        self._batch, self._batch_size = PullBatch(), MIN_BATCH_SIZE
        self._slot_indices = SlotIndices()
        self._orders: list[tuple[int, int, bool]] = []
        self._flushed_count = 0
        self._rejection: Rejection | None = None

    def start_subphase(
        self,
        min_slot_count: int,
        max_slot_count: int,
        incumbent: Arm | None,
        first_tested_clock: int = 0,
    ) -> None:
        """Restart the statistics. The arguments must not depend on this sub-phase's pulls.

        `incumbent` is an arm that is certain to be in memory. Pulls before `first_tested_clock`
        only update the statistics.
        """
        segments, row = self._batch.segments, len(self._batch.slots)
        number = 1
        if segments:
            previous = segments[-1]
            has_pulls = previous.start_clock > 0 or previous.start_row < row
            number = previous.subphase_number + 1 if has_pulls else previous.subphase_number
            if self._rewards_ignore_arms and previous.first_tested_clock == 0:
                self._record_order(previous)
            if previous.start_row == row:
                segments.pop()
        has_incumbent = incumbent is not None
        segments.append(
            Segment(
                row, 0, number, min_slot_count, max_slot_count, has_incumbent, first_tested_clock
            )
        )
        self._slot_indices = SlotIndices({} if incumbent is None else {incumbent: INCUMBENT_SLOT})

    def observe(self, arm: Arm, reward: Reward) -> Rejection | None:
        """Add one pull. A rejection is returned when its batch is tested, and from then on."""
        batch = self._batch
        batch.arms.append(arm)
        batch.slots.append(self._slot_indices[arm])
        batch.rewards.append(reward)
        return self.flush() if len(batch.slots) == self._batch_size else self._rejection

    def observe_many(self, arms: ArrayLike, rewards: ArrayLike) -> Rejection | None:
        """Add consecutive pulls of the current sub-phase. The result is that of `observe`."""
        arm_array, reward_array = np.asarray(arms), np.asarray(rewards, dtype=np.float64)
        start = 0
        while start < len(arm_array) and self._rejection is None:
            batch = self._batch
            stop = start + self._batch_size - len(batch.slots)
            arm_list: Sequence[Arm] = arm_array[start:stop].tolist()
            batch.arms += arm_list
            batch.slots += map(self._slot_indices.__getitem__, arm_list)
            batch.rewards.frombytes(reward_array[start:stop].tobytes())
            if len(batch.slots) == self._batch_size:
                self.flush()
            start = stop
        return self._rejection

    def flush(self) -> Rejection | None:
        """Test the pulls that are buffered. Call it after the last pull."""
        batch, row_count = self._batch, len(self._batch.slots)
        if not row_count:
            return self._rejection
        last = batch.segments[-1]
        clock = last.start_clock + row_count - last.start_row
        self._batch = PullBatch([last._replace(start_row=0, start_clock=clock)])
        self._flushed_count += row_count
        self._batch_size = min(max(self._flushed_count, MIN_BATCH_SIZE), MAX_BATCH_SIZE)
        orders, self._orders = self._orders, []
        if self._rejection is None:
            message = self._batch_test.test_batch(batch)
            if message is None and orders:
                message = self._batch_test.test_orders(orders)
            if message is not None:
                self._rejection = Rejection(message, self._flushed_count)
        return self._rejection

    def get_evidence(self) -> ThompsonEvidence:
        """Return the evidence of the pulls that have been tested."""
        return self._batch_test.get_evidence() if self._flushed_count else ThompsonEvidence()

    @cached_property
    def _batch_test(self) -> BatchTest:
        return BatchTest(self._risk, self._reward_error, self._sample_rate)

    def _record_order(self, segment: Segment) -> None:
        challengers = list(self._slot_indices)[1 if segment.has_incumbent else 0 :]
        if len(challengers) < 2:
            return
        # If the first pull was in an earlier batch, it is counted with the later pulls.
        first_arm = self._batch.arms[segment.start_row] if segment.start_clock == 0 else None
        rank = sorted(challengers).index(challengers[0])
        self._orders.append((len(challengers), rank, first_arm == challengers[0]))
