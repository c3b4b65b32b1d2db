"""The arrays that correspond to the reference's `SubPhaseStatistics`, and the pulls of a slot.

Within a sub-phase, regret is computed from the counts. So its rounding does not depend on how the
pulls were grouped into streaks or batches.
"""

from typing import NamedTuple, Self

import numpy as np

from ucbm.experiments.engine.compiler import inline
from ucbm.experiments.engine.environment import (
    Environment,
    check_cancellation,
    draw_reward,
    get_accumulator,
)
from ucbm.experiments.instances import Floats, Integers

MAX_STREAK_LENGTH = 1 << 24
"""The maximum number of pulls between two reads of the cancel flag: about 30 ms."""


class SubPhase(NamedTuple):
    """The parameters of one call of an allocator."""

    slot_count: int
    """m, the number of slots in use."""
    budget: int
    pull_count: int
    """Below the budget only if the round or the run ends first."""
    eta: float


class RewardThreshold(NamedTuple):
    """A polynomial in k. A slot is pulled again if its last k rewards sum to more than this."""

    constant: float
    linear: float
    quadratic: float


class Slots(NamedTuple):
    """Arrays with an entry for each slot. For a batch, the first four have a row for each run."""

    arms: Integers
    arm_means: Floats
    counts: Integers
    totals: Floats
    indices: Floats
    next_sample_times: Integers
    """Under Thompson, the next time at which the slot's sample may be in its tail."""
    scratch: Floats
    """Three rows, for the values that an allocator keeps between pulls."""

    @classmethod
    def allocate(cls, run_count: int, slot_count: int) -> Self:
        """Return the zeroed arrays of a batch."""
        arms, counts = np.zeros((2, run_count, slot_count), np.int64)
        arm_means, totals = np.zeros((2, run_count, slot_count))
        indices, scratch = np.zeros(slot_count), np.zeros((3, slot_count))
        return cls(arms, arm_means, counts, totals, indices, indices.astype(np.int64), scratch)


@inline
def get_slots(batch_slots: Slots, run: int) -> Slots:
    """Return a view of the slots of one `run`."""
    arms, arm_means, counts, totals, indices, next_sample_times, scratch = batch_slots
    return Slots(
        arms[run], arm_means[run], counts[run], totals[run], indices, next_sample_times, scratch
    )


@inline
def reset_statistics(environment: Environment, slots: Slots, slot_count: int) -> None:
    """Start a sub-phase on `slots.arms`."""
    for slot in range(slot_count):
        slots.arm_means[slot] = environment.means[slots.arms[slot]]
        slots.counts[slot], slots.totals[slot] = 0, 0.0


@inline
def accumulate_subphase(environment: Environment, slots: Slots, slot_count: int) -> None:
    """Add the pulls and the regret of a complete sub-phase to those of the run."""
    get_accumulator(environment).regret = compute_regret(environment, slots, slot_count)
    for slot in range(slot_count):
        environment.pull_counts[slots.arms[slot]] += slots.counts[slot]


@inline
def compute_regret(environment: Environment, slots: Slots, slot_count: int) -> float:
    """Return the regret of the run, including the current sub-phase."""
    regret = 0.0
    for slot in range(slot_count):
        regret += slots.counts[slot] * (environment.best_mean - slots.arm_means[slot])
    return get_accumulator(environment).regret + regret


@inline
def record_regret(environment: Environment, slots: Slots, slot_count: int) -> None:
    """Fill the next point of the regret curve."""
    accumulator = get_accumulator(environment)
    environment.curve[accumulator.point_count] = compute_regret(environment, slots, slot_count)
    accumulator.point_count += 1


@inline
def count_pulls(
    environment: Environment, slots: Slots, slot_count: int, slot: int, pull_count: int
) -> None:
    """Advance the clock by `pull_count` consecutive pulls of `slot`."""
    check_cancellation(environment.cancel_flag)
    accumulator = get_accumulator(environment)
    clock, count = accumulator.clock, slots.counts[slot]
    while environment.times[accumulator.point_count] <= clock + pull_count:
        slots.counts[slot] = count + environment.times[accumulator.point_count] - clock
        record_regret(environment, slots, slot_count)
    accumulator.clock, slots.counts[slot] = clock + pull_count, count + pull_count


@inline
def pull_slot(environment: Environment, slots: Slots, slot_count: int, slot: int) -> None:
    """Pull `slot` once."""
    time = get_accumulator(environment).clock
    slots.totals[slot] += draw_reward(environment.reward_key, time, slots.arm_means[slot])
    count_pulls(environment, slots, slot_count, slot, 1)


@inline
def pull_leader(
    environment: Environment,
    slots: Slots,
    slot_count: int,
    leader: int,
    max_count: int,
    threshold: RewardThreshold,
) -> int:
    """Pull `leader` from 1 to `max_count` times, while above `threshold`. Return the count."""
    start, max_count = get_accumulator(environment).clock, min(max_count, MAX_STREAK_LENGTH)
    mean, (constant, linear, quadratic) = slots.arm_means[leader], threshold
    pull_count, k, reward_sum = 0, 0.0, 0.0  # k is `pull_count` as a float, to avoid a conversion.
    while True:
        reward_sum += draw_reward(environment.reward_key, start + pull_count, mean)
        pull_count, k = pull_count + 1, k + 1.0
        if pull_count >= max_count or not reward_sum > constant + k * (linear + k * quadratic):
            break
    slots.totals[leader] += reward_sum
    count_pulls(environment, slots, slot_count, leader, pull_count)
    return pull_count


@inline
def get_most_played_slot(slots: Slots, slot_count: int) -> int:
    """Return the slot with the highest count. Ties go to the lowest slot."""
    most_played, max_count = 0, slots.counts[0]
    for slot in range(1, slot_count):
        most_played += (slot - most_played) * (slots.counts[slot] > max_count)  # Without a branch.
        max_count = max(max_count, slots.counts[slot])
    return most_played
