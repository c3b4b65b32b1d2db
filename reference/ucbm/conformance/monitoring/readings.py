"""The interpretations of UCB1's and MOSS's index that the paper level accepts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from math import e, inf, log, sqrt
from typing import NamedTuple

from ucbm.algorithms.allocators import (
    Estimate,
    compute_index,
    compute_moss_width,
    compute_ucb1_width,
)
from ucbm.algorithms.types import AllocatorName, ScheduleName

TOLERANCE = 1e-6


@dataclass(frozen=True, slots=True)
class Reading:
    """One value for each choice that the paper leaves open. The defaults are the reference's."""

    log_base: float = e
    clock_offset: int = 0
    """0 if UCB1's clock is t, and 1 if it is t + 1."""
    moss_size_is_m: bool = False
    """Whether MOSS's m stays M in a last sub-phase that holds fewer arms."""
    cut_to_round: bool = False
    cut_to_run: bool = False
    """Whether MOSS's b is limited to the pulls that remain in the round, and in the run."""
    tolerance: float = TOLERANCE
    """An index within this distance of the highest is tied with it."""
    schedule: ScheduleName | None = None
    """If given, Coverage must also hold in every window of this schedule."""

    @property
    def width_scale(self) -> float:
        """The factor by which `log_base` multiplies a width that uses the natural logarithm."""
        return 1 / sqrt(log(self.log_base))


@lru_cache(maxsize=64)
def list_readings(allocator: AllocatorName, base: Reading) -> tuple[Reading, ...]:
    """Return the readings of `allocator`, the reference's first, with the tolerance of `base`."""
    log_bases, flags = (e, 2.0), (False, True)
    if allocator == "ucb1":
        return tuple(
            replace(base, log_base=log_base, clock_offset=clock_offset)
            for log_base, clock_offset in product(log_bases, (0, 1))
        )
    if allocator == "moss":
        return tuple(
            replace(base, log_base=log_base, moss_size_is_m=m, cut_to_round=rounds, cut_to_run=run)
            for log_base, m, rounds, run in product(log_bases, flags, flags, flags)
        )
    return (base,)


class UCB1Rule(NamedTuple):
    """UCB1's index under one reading."""

    scale: float
    eta: float
    clock_offset: int

    def compute_width(self, clock: int, count: int) -> float:
        """Return the width after `clock` pulls of the sub-phase. It does not depend on `count`."""
        return self.scale * compute_ucb1_width(clock + self.clock_offset or 1, self.eta)

    def compute_indices(
        self, clock: int, counts: Sequence[int], estimates: Sequence[Estimate]
    ) -> list[float]:
        """Return the index of each slot."""
        width = self.compute_width(clock, 0)
        return [compute_index(estimate, width) for estimate in estimates]

    def is_highest(
        self, clock: int, counts: list[int], estimates: list[Estimate], slot: int, tolerance: float
    ) -> bool:
        """Return whether the index of `slot` is within `tolerance` of the highest."""
        scale, eta, clock_offset = self
        width = scale * compute_ucb1_width(clock + clock_offset, eta)
        threshold = compute_index(estimates[slot], width) + tolerance
        for estimate in estimates:  # noqa: SIM110 (all() takes twice as long)
            if compute_index(estimate, width) > threshold:
                return False
        return True

    def describe_terms(self, clock: int) -> str:
        """Return the terms of the index that depend on the reading."""
        return f"{_describe_logarithm(self.scale)} and t = {clock + self.clock_offset}"


class MOSSRule(NamedTuple):
    """MOSS's index under one reading, in one sub-phase."""

    scale: float
    slot_count: int
    budget: int

    def compute_width(self, clock: int, count: int) -> float:
        """Return the width of a slot with `count` pulls. It does not depend on `clock`."""
        return self.scale * compute_moss_width(count, self.slot_count, self.budget)

    def compute_indices(
        self, clock: int, counts: Sequence[int], estimates: Sequence[Estimate]
    ) -> list[float]:
        """Return the index of each slot."""
        return [*map(_compute_moss_index, [self] * len(counts), counts, estimates, strict=True)]

    def is_highest(
        self, clock: int, counts: list[int], estimates: list[Estimate], slot: int, tolerance: float
    ) -> bool:
        """Return whether the index of `slot` is within `tolerance` of the highest."""
        indices = self.compute_indices(clock, counts, estimates)
        return indices[slot] + tolerance >= max(indices)

    def describe_terms(self, clock: int) -> str:
        """Return the terms of the index that depend on the reading."""
        return f"{_describe_logarithm(self.scale)}, m = {self.slot_count} and b = {self.budget}"


type IndexRule = UCB1Rule | MOSSRule


@lru_cache(maxsize=1024)  # A pull changes the index of one slot only.
def _compute_moss_index(rule: MOSSRule, count: int, estimate: Estimate) -> float:
    return compute_index(estimate, rule.compute_width(0, count)) if count else inf


def _describe_logarithm(scale: float) -> str:
    return "the natural logarithm" if scale == 1 else "a base-2 logarithm"
