"""The statistics of the slots before each pull of a batch.

A reward strictly between 0 and 1 becomes a Bernoulli trial that the checker cannot observe. The
number of successes is then known only within bounds.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ucbm.conformance.monitoring.thompson.batches import (
    INCUMBENT_SLOT,
    UNSEEN_SLOT,
    PullBatch,
    Segment,
)

type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]
type Booleans = NDArray[np.bool_]

# The first axis of an array of sums. If some trial is hidden, `_describe_trials` adds three sums
# that bound the successes, and three that bound the failures.
COUNT, TOTAL, ARM_SUM = range(BASIC_SUM_COUNT := 3)
SUCCESS_SUMS, FAILURE_SUMS = slice(3, 6), slice(6, 9)

VARIANCE_EPOCH_RATIO = 1.25
MIN_VARIANCE = 1e-10
"""It exceeds the rounding error of a sum of variances."""


class Carry(NamedTuple):
    """What a sub-phase that continues into the next batch has accumulated."""

    sums: Floats = np.zeros((BASIC_SUM_COUNT, INCUMBENT_SLOT + 1))
    last_slot: int = UNSEEN_SLOT
    last_reward: float = 0.0


class SlotStates(NamedTuple):
    """The memory before some pulls. Matrices are slots × pulls, and vectors have one per pull."""

    counts: Floats
    totals: Floats
    min_successes: Floats
    max_successes: Floats
    arms: Floats
    """The arm of each slot that has been pulled."""
    is_incumbent: Booleans
    min_unseen_count: Integers
    max_unseen_count: Integers
    clock: Integers
    previous_slot: Integers
    previous_reward: Floats
    selected_slot: Integers

    def take_pulls(self, is_taken: Booleans, slot_limit: int | None = None) -> Self:
        """Return the states where `is_taken`, with the slots below `slot_limit`."""
        return type(self)._make(
            (values[:slot_limit] if values.ndim == 2 else values).compress(is_taken, axis=-1)
            for values in self
        )

    def find_occupied_slots(self, unseen_count: Integers) -> Booleans:
        """Return the slots that hold an arm, if `unseen_count` arms are unidentified."""
        is_occupied = (self.counts > 0) | self.is_incumbent
        is_occupied[UNSEEN_SLOT] = unseen_count > 0
        return is_occupied

    def find_exact_pulls(self) -> Booleans:
        """Return the pulls before which every posterior and the memory size are known."""
        is_known = (self.min_successes == self.max_successes).all(axis=0)
        return np.asarray(is_known & (self.min_unseen_count == self.max_unseen_count))

    def find_precise_pulls(self) -> Booleans:
        """Return the pulls whose bounds are within about one posterior standard deviation."""
        widths = self.max_successes - self.min_successes
        return np.asarray((widths**2 <= self.counts + 1).all(axis=0))


class BatchStatistics:
    """Prefix sums over `batch`, which `carry` precedes.

    The bounds on hidden trials hold throughout a run, except with probability `risk`.
    """

    def __init__(self, batch: PullBatch, carry: Carry, reward_error: float, risk: float) -> None:
        self._reward_error, self._risk = reward_error, risk
        self._slots = np.array(batch.slots, dtype=np.int64)
        self._rewards = np.array(batch.rewards)
        self.row_count = len(self._slots)
        self._segments = dict(zip(Segment._fields, np.array(batch.segments).T, strict=True))
        lengths = np.diff(self._segments["start_row"], append=self.row_count)
        self._segment_of_row = np.repeat(np.arange(len(lengths)), lengths)
        offsets = self._segments["start_clock"] - self._segments["start_row"]
        self.clocks = np.arange(self.row_count) + np.repeat(offsets, lengths)

        carry = carry if batch.segments[0].start_clock else Carry()
        self._previous_slots = np.append(carry.last_slot, self._slots[:-1]) * (self.clocks > 0)
        self._previous_rewards = np.append(carry.last_reward, self._rewards[:-1]) * (
            self.clocks > 0
        )
        self._increments = self._compute_increments(batch, len(carry.sums) > BASIC_SUM_COUNT)
        sum_count, slot_limit = carry.sums.shape
        self._carried_sums = np.zeros(
            (len(self._increments), max(slot_limit, self._slots.max() + 1))
        )
        self._carried_sums[:sum_count, :slot_limit] = carry.sums
        if sum_count < len(self._increments):  # The carried trials were all observed.
            counts, totals = self._carried_sums[[COUNT, TOTAL]]
            self._carried_sums[SUCCESS_SUMS][:2] = totals
            self._carried_sums[FAILURE_SUMS][:2] = counts - totals
        self.max_occupied_count = min(
            int(self._segments["max_slot_count"].max()), slot_limit + self.row_count
        )
        """A bound on the slots to sample for a pull. It does not depend on this batch's pulls."""

    def get_segment_values(self, name: str, rows: Integers | slice = slice(None)) -> Integers:
        """Return the `Segment` field `name` for each of `rows`."""
        values: Integers = self._segments[name][self._segment_of_row[rows]]
        return values

    def compute_carry(self) -> Carry:
        """Return the carry for a batch that continues the last sub-phase."""
        sums = self._sum_preceding_rows(np.array([self.row_count]), self._segment_of_row[-1:])
        return Carry(sums[:, :, 0].copy(), int(self._slots[-1]), float(self._rewards[-1]))

    def compute_states(self, rows: Integers) -> SlotStates:
        """Return the states before `rows`, which ascend. The cost is rows × slots."""
        sums = self._sum_preceding_rows(rows, self._segment_of_row[rows])
        is_incumbent = np.zeros(sums[COUNT].shape, dtype=np.bool_)
        is_incumbent[INCUMBENT_SLOT] = self.get_segment_values("has_incumbent", rows)
        is_identified = (sums[COUNT] > 0) | is_incumbent
        identified_count, slots = is_identified.sum(axis=0), self._slots[rows]
        return SlotStates(
            sums[COUNT],
            sums[TOTAL],
            *self._bound_successes(sums, rows),
            sums[ARM_SUM] / np.maximum(sums[COUNT], 1),
            is_incumbent,
            np.maximum(self.get_segment_values("min_slot_count", rows) - identified_count, 0),
            np.maximum(self.get_segment_values("max_slot_count", rows) - identified_count, 0),
            self.clocks[rows],
            self._previous_slots[rows],
            self._previous_rewards[rows],
            np.where(is_identified[slots, np.arange(len(rows))], slots, UNSEEN_SLOT),
        )

    def bound_switch_probabilities(self) -> tuple[Integers, Floats]:
        """Return the rows that switch arms, and an upper bound on the log probability of each.

        The pulled slot's sample exceeded that of the previously pulled slot. Beta(a, b) is
        sub-Gaussian with variance proxy 1/(4(a + b + 1)), which bounds that event.
        """
        rows = np.flatnonzero((self._slots != self._previous_slots) & (self.clocks > 0))
        sums = self._sum_rows_of_pulled_slot()
        pulled, previous = sums[:, rows], sums[:, rows - 1] + self._increments[:, rows - 1]
        if len(rows) and rows[0] == 0:
            previous[:, 0] = self._carried_sums[:, self._previous_slots[0]]
        max_mean = (1 + self._bound_successes(pulled, rows)[1]) / (2 + pulled[COUNT])
        min_mean = (1 + self._bound_successes(previous, rows)[0]) / (2 + previous[COUNT])
        gaps = np.maximum(min_mean - max_mean, 0)
        return rows, -2 * gaps**2 / (1 / (pulled[COUNT] + 3) + 1 / (previous[COUNT] + 3))

    def _compute_increments(self, batch: PullBatch, has_hidden_trials: bool) -> Floats:
        rewards = self._rewards
        increments = [np.ones(self.row_count), rewards, np.array(batch.arms, dtype=np.float64)]
        if has_hidden_trials or self._reward_error or (rewards * (1 - rewards)).any():
            increments += _describe_trials(np.minimum(rewards + self._reward_error, 1))
            increments += _describe_trials(np.minimum(1 - rewards + self._reward_error, 1))
        return np.array(increments)

    def _sum_preceding_rows(self, rows: Integers, segments: Integers) -> Floats:
        """Return sums × slots × rows, over the earlier pulls of each row's sub-phase."""
        start_rows = self._segments["start_row"][segments]
        is_boundary = np.zeros(self.row_count + 1, dtype=np.bool_)
        is_boundary[rows] = is_boundary[start_rows] = True
        intervals = np.cumsum(is_boundary)
        shape = self._carried_sums.shape[1], int(intervals[-1]) + 1
        cells = self._slots * shape[1] + intervals[:-1]
        prefix_sums = (
            np.array(
                [np.bincount(cells, weights, shape[0] * shape[1]) for weights in self._increments]
            )
            .reshape(-1, *shape)
            .cumsum(axis=2)
        )
        sums = prefix_sums.take(intervals[rows] - 1, axis=2)
        sums -= prefix_sums.take(intervals[start_rows] - 1, axis=2)
        sums[:, :, : np.searchsorted(segments, 1)] += self._carried_sums[:, :, np.newaxis]
        return sums

    def _sum_rows_of_pulled_slot(self) -> Floats:
        """Return sums × rows, over the earlier pulls of the same slot in the same sub-phase."""
        slot_type = np.min_scalar_type(self._carried_sums.shape[1])  # Selects a radix sort.
        order = np.argsort(self._slots.astype(slot_type), kind="stable")
        slots, segments = self._slots[order], self._segment_of_row[order]
        is_first = (np.diff(slots, prepend=-1) != 0) | (np.diff(segments, prepend=-1) != 0)
        first_indices = np.maximum.accumulate(np.arange(self.row_count) * is_first)
        increments = self._increments.take(order, axis=1)
        sums = increments.cumsum(axis=1) - increments
        sums -= sums.take(first_indices, axis=1)
        sums += self._carried_sums.take(slots, axis=1) * (segments == 0)
        inverse_order = np.empty_like(order)
        inverse_order[order] = np.arange(self.row_count)
        unsorted_sums: Floats = sums.take(inverse_order, axis=1)
        return unsorted_sums

    def _bound_successes(self, sums: Floats, rows: Integers) -> tuple[Floats, Floats]:
        counts, totals = sums[COUNT], sums[TOTAL]
        if len(sums) == BASIC_SUM_COUNT:
            return totals, totals
        numbers = self.get_segment_values("subphase_number", rows).astype(np.float64)
        slot_counts = self.get_segment_values("max_slot_count", rows)
        risks = self._risk / (numbers * (numbers + 1) * slot_counts)
        max_successes, max_failures = (
            np.minimum(possible_counts, np.floor(means + bound_trial_excess(variances, risks / 2)))
            for possible_counts, means, variances in (sums[SUCCESS_SUMS], sums[FAILURE_SUMS])
        )
        return counts - max_failures, max_successes


def bound_trial_excess(variances: Floats, risks: Floats) -> Floats:
    """Bound a count of successes minus its mean at all times, except with probability `risks`.

    This is Bennett's inequality for martingales, with a union bound over geometric epochs of the
    variance. Newton's method inverts it from above, so every iterate is a valid bound.
    """
    epochs = np.ceil(np.log(np.maximum(variances, MIN_VARIANCE)) / np.log(VARIANCE_EPOCH_RATIO))
    log_terms = np.log(2 * (np.abs(epochs) + 1) * (np.abs(epochs) + 2) / risks)
    max_variances = VARIANCE_EPOCH_RATIO**epochs
    bounds: Floats = 2 * log_terms / 3 + np.sqrt(2 * max_variances * log_terms)
    for _ in range(2):
        bounds = (bounds + log_terms) / np.log1p(bounds / max_variances) - max_variances
    return bounds


def _describe_trials(probabilities: Floats) -> list[Floats]:
    """Return whether each trial can succeed, its mean and its variance."""
    return [np.ceil(probabilities), probabilities, probabilities * (1 - probabilities)]
