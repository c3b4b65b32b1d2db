"""Thompson sampling on a NumPy Generator, with the samples of many pulls drawn in one call.

A pull changes the posterior of one slot, so the unused samples of the other slots stay valid.
"""

from typing import Any, override

from ucbm.algorithms.allocators import SubPhaseStatistics, Thompson, compute_posterior
from ucbm.algorithms.randomness import GeneratorRandomness
from ucbm.algorithms.types import Arm

MAX_BLOCK_ROWS = 48
MAX_BLOCK_SAMPLES = 2**16


class _BlockStatistics(SubPhaseStatistics):
    """`block` has a row for each pull and a column for each slot. Rows before `row` are used."""

    __slots__ = ("block", "row", "row_count", "stale_slot")

    def __init__(self, memory: tuple[Arm, ...], budget: int | None) -> None:
        super().__init__(memory, budget)
        self.block: Any = None
        self.row = self.row_count = 0
        self.stale_slot: int | None = None  # The last slot pulled, whose column is out of date.


class BlockThompson(Thompson):
    """Each sample is of its slot's current posterior, and is used once."""

    @override
    def create_statistics(self, memory: tuple[Arm, ...], budget: int | None) -> SubPhaseStatistics:
        return _BlockStatistics(memory, budget)

    @override
    def select_slot(self, sub: SubPhaseStatistics) -> int:
        assert isinstance(sub, _BlockStatistics)
        assert isinstance(self.rng, GeneratorRandomness)
        draw_beta: Any = self.rng.betavariate
        if sub.row == sub.row_count:
            row_count = min(MAX_BLOCK_ROWS, MAX_BLOCK_SAMPLES // len(sub.memory) + 1)
            if sub.budget is not None:
                row_count = min(row_count, sub.budget - sub.clock)
            posteriors = map(compute_posterior, sub.totals, sub.counts, strict=True)
            sub.block = draw_beta(*zip(*posteriors, strict=True), (row_count, len(sub.memory)))
            sub.row, sub.row_count, sub.stale_slot = 0, row_count, None

        samples = sub.indices = sub.block[sub.row]
        sub.row += 1
        if (stale_slot := sub.stale_slot) is None:
            slot = int(samples.argmax())
        else:  # Consecutive pulls of one slot need one sample each, and no new column.
            a, b = compute_posterior(sub.totals[stale_slot], sub.counts[stale_slot])
            samples[stale_slot] = draw_beta(a, b)
            slot = int(samples.argmax())
            if slot != stale_slot:
                sub.block[sub.row :, stale_slot] = draw_beta(a, b, sub.row_count - sub.row)
        sub.stale_slot = slot
        return slot

    @override
    def get_indices(self, sub: SubPhaseStatistics) -> list[float]:
        return [*map(float, sub.indices)]
