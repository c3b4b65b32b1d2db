"""Thompson sampling: the reference's exact distribution of pulls, with fewer samples.

The threshold is a low quantile of the leader's posterior. Usually the leader's sample is above it
and all other samples are below it, and then the leader is selected whatever their values. So each
slot stores only the next time at which its sample may be on the other side (see `beta_tails`).
A low sample x of the leader is a high sample of 1 − x, which swaps the Beta's parameters.
"""

from math import log, sqrt

from numpy.random import Generator

from ucbm.algorithms.allocators import compute_posterior
from ucbm.experiments.engine.beta_tails import (
    NOT_IN_TAIL,
    Point,
    TailEnvelope,
    build_point,
    build_tail_envelope,
    draw_geometric_wait,
    get_complement,
    sample_below_cutoff,
    sample_tail,
)
from ucbm.experiments.engine.compiler import inline, register_for_jit
from ucbm.experiments.engine.environment import EnvironmentBatch, get_environment
from ucbm.experiments.engine.slots import (
    RewardThreshold,
    Slots,
    SubPhase,
    get_most_played_slot,
    get_slots,
    pull_leader,
    pull_slot,
)

register_for_jit(compute_posterior)


@inline
def run_thompson(
    batch: EnvironmentBatch, batch_slots: Slots, subphase: SubPhase, rng: Generator
) -> None:
    """Run one sub-phase of a batch of one run, in blocks with one leader and one threshold."""
    environment, slots = get_environment(batch, 0), get_slots(batch_slots, 0)
    slot_count, _, pull_count, _ = subphase
    # In standard deviations. It grows with m, as a leader below the threshold costs m samples.
    z_score = 1.5 + log(slot_count) / 2
    clock = 0
    while clock < pull_count:
        block_end = min(pull_count, clock + 8 + clock // 2)
        leader = get_most_played_slot(slots, slot_count)
        # While the leader's b is at most `max_b`, its density below the threshold is at most that
        # of Beta(a, max_b), whose mean is above the threshold. So one envelope covers the block.
        a, b = get_posterior(slots, leader)
        max_b = b + int(sqrt(b))
        threshold = (a - z_score * sqrt(a * max_b / (a + max_b + 1))) / (a + max_b)
        cutoff = build_point(threshold)
        for slot in range(slot_count):
            if slot != leader:
                schedule_upper_tail(slots, slot, cutoff, clock, rng)
        leader_envelope = build_tail_envelope(max_b, a, get_complement(cutoff))
        schedule_sample(slots, leader, leader_envelope, clock, rng)

        sample_time = get_next_sample_time(slots, slot_count)
        while clock < block_end and b <= max_b:
            if clock < sample_time:
                failure_limit = RewardThreshold(b - max_b - 1, 1.0, 0.0)
                max_count = min(sample_time, block_end) - clock
                clock += pull_leader(
                    environment, slots, slot_count, leader, max_count, failure_limit
                )
            else:
                selected = select_by_sampling(slots, slot_count, leader, threshold, clock, rng)
                pull_slot(environment, slots, slot_count, selected)
                clock += 1
                if selected != leader:
                    schedule_upper_tail(slots, selected, cutoff, clock, rng)
                sample_time = get_next_sample_time(slots, slot_count)
            _, b = get_posterior(slots, leader)


@inline
def get_posterior(slots: Slots, slot: int) -> tuple[float, float]:
    """Return the Beta parameters of `slot`."""
    return compute_posterior(slots.totals[slot], slots.counts[slot])


@inline
def schedule_upper_tail(slots: Slots, slot: int, cutoff: Point, clock: int, rng: Generator) -> None:
    """Schedule the next sample of `slot`, which is not the leader, that may exceed `cutoff`."""
    a, b = get_posterior(slots, slot)
    schedule_sample(slots, slot, build_tail_envelope(a, b, cutoff), clock, rng)


@inline
def schedule_sample(
    slots: Slots, slot: int, envelope: TailEnvelope, clock: int, rng: Generator
) -> None:
    """Replace the next sample time of `slot`. That is valid because the wait is memoryless."""
    slots.scratch[0, slot], slots.scratch[1, slot], slots.scratch[2, slot] = envelope
    slots.next_sample_times[slot] = clock + draw_geometric_wait(rng, envelope)


@inline
def get_next_sample_time(slots: Slots, slot_count: int) -> int:
    """Return the earliest sample time of any slot."""
    earliest: int = slots.next_sample_times[0]
    for slot in range(1, slot_count):
        earliest = min(earliest, slots.next_sample_times[slot])
    return earliest


@inline
def select_by_sampling(
    slots: Slots, slot_count: int, leader: int, threshold: float, clock: int, rng: Generator
) -> int:
    """Return the slot with the highest sample, when `clock` is the sample time of some slot."""
    best_sample, selected = NOT_IN_TAIL, leader
    leader_complement = NOT_IN_TAIL  # 1 − the leader's sample.
    for slot in range(slot_count):
        sample = NOT_IN_TAIL
        if slots.next_sample_times[slot] == clock:
            a, b = get_posterior(slots, slot)
            scratch = slots.scratch
            envelope = TailEnvelope(scratch[0, slot], scratch[1, slot], scratch[2, slot])
            if slot == leader:
                leader_complement = sample_tail(rng, b, a, 1 - threshold, envelope)
            else:
                sample = sample_tail(rng, a, b, threshold, envelope)
            schedule_sample(slots, slot, envelope, clock + 1, rng)
        slots.indices[slot] = sample
        if sample > best_sample:
            best_sample, selected = sample, slot

    if leader_complement == NOT_IN_TAIL:  # The leader's sample is above the threshold.
        if best_sample <= threshold:
            return leader
        a, b = get_posterior(slots, leader)
        leader_complement = sample_below_cutoff(rng, b, a, 1 - threshold)
    if 1 - leader_complement > best_sample:
        best_sample, selected = 1 - leader_complement, leader
    if best_sample <= threshold:  # All samples are below the threshold, so their values decide.
        for slot in range(slot_count):
            if slot != leader and slots.indices[slot] == NOT_IN_TAIL:
                a, b = get_posterior(slots, slot)
                sample = sample_below_cutoff(rng, a, b, threshold)
                if sample > best_sample:
                    best_sample, selected = sample, slot
    return selected
