"""Allocators that make the pulls of UCB1 and MOSS without evaluating every slot at each pull.

They call the index functions of `allocators`, and the tests compare them with the plain
allocators pull for pull. Only the pulled slot's statistics change at a pull.
"""

from bisect import bisect_left
from collections.abc import Iterable
from heapq import heapify, heappop, heappush, heapreplace
from math import inf, isqrt
from typing import override

from ucbm.algorithms.allocators import (
    MOSS,
    UCB1,
    UNPULLED,
    Estimate,
    SubPhaseStatistics,
    compute_estimate,
    compute_index,
    compute_ucb1_width,
)
from ucbm.algorithms.types import Arm

type Group = tuple[Estimate, list[int]]
"""An estimate, and a heap of slots that have it. Those slots tie at every width."""


class _RankedStatistics(SubPhaseStatistics):
    """`groups` in ascending order of `bounds`, which are their indices at `max_width`."""

    __slots__ = ("bounds", "groups", "max_width", "selected_rank", "width")

    def __init__(self, memory: tuple[Arm, ...], budget: int | None) -> None:
        super().__init__(memory, budget)
        self.groups: list[Group] = [(UNPULLED, [*range(len(memory))])]
        self.bounds = [inf]
        self.width = self.max_width = 0.0
        self.selected_rank: int | None = None


class RankedUCB1(UCB1):
    """An index is monotonic in the width, so its value at a later clock bounds it until then.

    A selection evaluates groups in descending order of bound, until no other can reach the maximum.
    """

    @override
    def create_statistics(self, memory: tuple[Arm, ...], budget: int | None) -> SubPhaseStatistics:
        return _RankedStatistics(memory, budget)

    @override
    def select_slot(self, sub: SubPhaseStatistics) -> int:
        assert isinstance(sub, _RankedStatistics)
        groups, bounds, width = sub.groups, sub.bounds, sub.width
        rank = best_rank = len(groups) - 1
        best_estimate, best_slots = groups[rank]
        best_index = compute_index(best_estimate, width)
        while rank and bounds[rank := rank - 1] >= best_index:
            estimate, slots = groups[rank]
            index = compute_index(estimate, width)
            if index > best_index or (index == best_index and slots[0] < best_slots[0]):
                best_rank, best_slots, best_index = rank, slots, index
        sub.selected_rank = best_rank
        return best_slots[0]

    @override
    def reindex(self, sub: SubPhaseStatistics, changed: Iterable[int]) -> None:
        assert isinstance(sub, _RankedStatistics)
        groups, bounds, rank = sub.groups, sub.bounds, sub.selected_rank
        sub.width = compute_ucb1_width(sub.clock, self.eta)
        if rank is None:  # The statistics come from a checkpoint, and not from a selection.
            slots_by_estimate: dict[Estimate, list[int]] = {}
            for slot, estimate in enumerate(_compute_estimates(sub)):
                slots_by_estimate.setdefault(estimate, []).append(slot)
            self._rank_groups(sub, [*slots_by_estimate.items()])
            return

        slots = groups[rank][1]
        slot = heappop(slots)
        if not slots:
            del groups[rank], bounds[rank]
        estimate = compute_estimate(sub.totals[slot], sub.counts[slot])
        bound = compute_index(estimate, sub.max_width)
        rank = bisect_left(bounds, bound)
        if rank < len(groups) and groups[rank][0] == estimate:
            heappush(groups[rank][1], slot)
        else:
            groups.insert(rank, (estimate, [slot]))
            bounds.insert(rank, bound)
        if sub.width > sub.max_width:
            self._rank_groups(sub, groups)

    def _rank_groups(self, sub: _RankedStatistics, groups: list[Group]) -> None:
        """Recompute the bounds. A longer window needs this less often, but has looser bounds."""
        window = 32 + 12 * isqrt(len(groups))
        sub.max_width = width = max(sub.width, compute_ucb1_width(sub.clock + window, self.eta))
        bounds = [compute_index(estimate, width) for estimate, _ in groups]
        ranks = sorted(range(len(groups)), key=bounds.__getitem__)
        sub.groups, sub.bounds = [groups[rank] for rank in ranks], sorted(bounds)

    @override
    def get_indices(self, sub: SubPhaseStatistics) -> list[float]:
        assert isinstance(sub, _RankedStatistics)
        return [compute_index(estimate, sub.width) for estimate in _compute_estimates(sub)]


def _compute_estimates(sub: SubPhaseStatistics) -> Iterable[Estimate]:
    return map(compute_estimate, sub.totals, sub.counts, strict=True)


class _HeapStatistics(SubPhaseStatistics):
    """`heap` holds (−index, slot) for each slot, so its minimum is the slot to pull."""

    __slots__ = ("heap",)

    def __init__(self, memory: tuple[Arm, ...], budget: int | None) -> None:
        super().__init__(memory, budget)
        self.heap = [(-index, slot) for slot, index in enumerate(self.indices)]


class HeapMOSS(MOSS):
    """Only the pulled slot's index changes, so a heap maintains the maximum."""

    @override
    def create_statistics(self, memory: tuple[Arm, ...], budget: int | None) -> SubPhaseStatistics:
        return _HeapStatistics(memory, budget)

    @override
    def select_slot(self, sub: SubPhaseStatistics) -> int:
        assert isinstance(sub, _HeapStatistics)
        return sub.heap[0][1]

    @override
    def reindex(self, sub: SubPhaseStatistics, changed: Iterable[int]) -> None:
        assert isinstance(sub, _HeapStatistics)
        super().reindex(sub, changed)
        slot = sub.heap[0][1]
        if changed == (slot,):
            heapreplace(sub.heap, (-sub.indices[slot], slot))
        else:  # The statistics come from a checkpoint, and not from a selection.
            sub.heap = [(-index, slot) for slot, index in enumerate(sub.indices)]
            heapify(sub.heap)
