"""UCB1 and MOSS: the reference's pulls, with fewer evaluations of the index.

While the leader is pulled, the statistics of the other slots are constant. So no index is computed
while the leader's rewards alone prove that its index is the highest.
"""

from math import inf, log
from typing import NamedTuple

from ucbm.algorithms.allocators import (
    compute_estimate,
    compute_index,
    compute_moss_width,
    compute_ucb1_width,
)
from ucbm.experiments.engine.compiler import inline, register_for_jit
from ucbm.experiments.engine.environment import Environment
from ucbm.experiments.engine.slots import RewardThreshold, Slots, SubPhase, pull_leader
from ucbm.experiments.instances import Floats

register_for_jit(compute_estimate, compute_index, compute_moss_width, compute_ucb1_width)

ROUNDING_MARGIN = 1e-12
"""Far above the relative rounding error of an index. `compute_index` decides closer comparisons."""


class Ranking(NamedTuple):
    """The slot with the highest index, and the two highest indices. The second is at least 0."""

    leader: int
    best_index: float
    second_best_index: float


@inline
def continue_ucb1(environment: Environment, slots: Slots, subphase: SubPhase, clock: int) -> None:
    """Continue a sub-phase from `clock` ≥ m. Up to rounding, an index is mean + width·(1/√u)."""
    slot_count, _, pull_count, eta = subphase
    counts, totals, indices = slots.counts, slots.totals, slots.indices
    means, root_counts, inverse_root_counts = slots.scratch[0], slots.scratch[1], slots.scratch[2]
    for slot in range(slot_count):
        means[slot], root_counts[slot] = compute_estimate(totals[slot], counts[slot])
        inverse_root_counts[slot] = 1 / root_counts[slot]
    while clock < pull_count:
        width = compute_ucb1_width(clock, eta)
        ranking, max_inverse_root = Ranking(0, -inf, 0.0), 0.0
        for slot in range(slot_count):
            ranking = update_ranking(ranking, slot, means[slot] + width * inverse_root_counts[slot])
            max_inverse_root = get_maximum(max_inverse_root, inverse_root_counts[slot])
        if ranking.best_index - ranking.second_best_index < compute_margin(ranking):
            for slot in range(slot_count):
                indices[slot] = compute_index((means[slot], root_counts[slot]), width)
            ranking = rank_slots(indices, slot_count)

        # The width is concave in t, and 1/√u is convex in u. So their tangents bound the increase
        # of any other index, and the decrease of the leader's bonus, in each pull.
        leader, inverse_root = ranking.leader, inverse_root_counts[ranking.leader]
        increase = max_inverse_root * (width / (2 * clock * log(clock)))
        decrease = width * inverse_root**3 / 2
        threshold = compute_lead_threshold(
            slots, ranking, width * inverse_root, increase + decrease
        )
        clock += pull_leader(environment, slots, slot_count, leader, pull_count - clock, threshold)
        mean, root_count = compute_estimate(totals[leader], counts[leader])
        means[leader], root_counts[leader] = mean, root_count
        inverse_root_counts[leader] = 1 / root_count


@inline
def continue_moss(environment: Environment, slots: Slots, subphase: SubPhase, clock: int) -> None:
    """Continue a sub-phase from `clock` ≥ m. An index changes only when its slot is pulled."""
    slot_count, budget, pull_count, _ = subphase
    counts, totals, indices, widths = slots.counts, slots.totals, slots.indices, slots.scratch[0]
    for slot in range(slot_count):
        widths[slot] = compute_moss_width(counts[slot], slot_count, budget)
        indices[slot] = compute_index(compute_estimate(totals[slot], counts[slot]), widths[slot])
    while clock < pull_count:
        ranking = rank_slots(indices, slot_count)

        # One pull lowers width² by at most 1/u, so the width by a fraction of at most
        # 1/(u·width²). It lowers 1/√u by a fraction of at most 1/2u.
        leader, width = ranking.leader, widths[ranking.leader]
        bonus = compute_index(compute_estimate(0.0, counts[leader]), width)
        decrease = bonus * (1 / width**2 + 1 / 2) / counts[leader] if width else 0.0
        threshold = compute_lead_threshold(slots, ranking, bonus, decrease)
        clock += pull_leader(environment, slots, slot_count, leader, pull_count - clock, threshold)
        widths[leader] = compute_moss_width(counts[leader], slot_count, budget)
        estimate = compute_estimate(totals[leader], counts[leader])
        indices[leader] = compute_index(estimate, widths[leader])


@inline
def get_maximum(x: float, y: float) -> float:
    """Return `max(x, y)` in one instruction, without its handling of NaN."""
    return x if x > y else y


@inline
def update_ranking(ranking: Ranking, slot: int, index: float) -> Ranking:
    """Return `ranking` with one more slot. Ties go to the earlier slot."""
    leader, best_index, second_best_index = ranking
    leader, lower_index = (slot, best_index) if index > best_index else (leader, index)
    return Ranking(
        leader, get_maximum(best_index, index), get_maximum(second_best_index, lower_index)
    )


@inline
def rank_slots(indices: Floats, slot_count: int) -> Ranking:
    """Return the ranking of the first `slot_count` slots."""
    ranking = Ranking(0, -inf, 0.0)
    for slot in range(slot_count):
        ranking = update_ranking(ranking, slot, indices[slot])
    return ranking


@inline
def compute_margin(ranking: Ranking) -> float:
    """Return a difference between two indices that rounding cannot cause."""
    return ROUNDING_MARGIN * (1 + ranking.best_index)


@inline
def compute_lead_threshold(
    slots: Slots, ranking: Ranking, bonus: float, drift: float
) -> RewardThreshold:
    """Return the rewards that keep the leader's mean + `bonus` above the second index + k·`drift`.

    The polynomial is the expansion of s + reward_sum > (u + k)·(min_mean + k·drift).
    """
    count, total = slots.counts[ranking.leader], slots.totals[ranking.leader]
    min_mean = ranking.second_best_index - bonus + compute_margin(ranking)
    return RewardThreshold(count * min_mean - total, min_mean + count * drift, drift)
