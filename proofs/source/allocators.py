"""Allocation: the indices of Section 4.2, stated independently of the allocators' code."""

from collections.abc import Iterable
from math import inf, log, sqrt
from typing import override

from proofs.source.inputs import MAX_ETA, choose_index
from proofs.symbolic.intrinsics import (
    Check,
    apply_uninterpreted,
    assume_condition,
    choose_boolean,
    choose_real,
)
from ucbm.algorithms.allocators import (
    MOSS,
    UCB1,
    Allocator,
    SubPhaseStatistics,
    Thompson,
    compute_estimate,
)
from ucbm.algorithms.invariants import check_allocation
from ucbm.algorithms.types import Reward


def choose_float(name: str) -> float:
    return inf if choose_boolean(f"{name}_is_infinite") else choose_real(name)


class ArbitraryAllocator(Allocator):
    """Selects any slot, and may overwrite the indices. It modifies no other statistic."""

    @override
    def select_slot(self, sub: SubPhaseStatistics) -> int:
        self.reindex(sub, ())
        return choose_index("slot", len(sub.memory))

    @override
    def reindex(self, sub: SubPhaseStatistics, changed: Iterable[int]) -> None:
        sub.indices = [choose_float("indices") for _ in sub.memory]


class ArbitraryRandomness:
    """Returns any sample, and marks it with the distribution that was requested."""

    def __init__(self, seed: int | None = None) -> None:
        self.seed = seed
        self.random()

    def betavariate(self, alpha: float, beta: float) -> float:
        assert alpha > 0
        assert beta > 0
        sample = choose_real("sample")
        assume_condition(is_beta_sample(sample, alpha, beta))
        return sample

    def random(self) -> float:
        self.last_uniform = choose_real("uniform")
        assume_condition(0 <= self.last_uniform < 1)
        return self.last_uniform


def is_beta_sample(sample: float, alpha: float, beta: float) -> bool:
    return apply_uninterpreted("is_beta_sample", sample, alpha, beta) == 1


class Specification:
    """An allocator, and what holds of its statistics. Of an arbitrary allocator, nothing does."""

    def __init__(self) -> None:
        self.allocator: Allocator = ArbitraryAllocator()

    def check_indices(self, check: Check, sub: SubPhaseStatistics) -> None:
        """The invariant between calls."""

    def check_selection(self, check: Check, sub: SubPhaseStatistics, slot: int) -> None:
        """The invariant while `slot` is selected."""

    def get_total_increment(self, reward: Reward) -> float:
        return reward


class IndexSpecification(Specification):
    @override
    def check_selection(self, check: Check, sub: SubPhaseStatistics, slot: int) -> None:
        check(check_allocation(sub.indices, slot))
        check(all(index < sub.indices[slot] for index in sub.indices[:slot]))


class UCB1Specification(IndexSpecification):
    def __init__(self) -> None:
        self.eta = choose_real("eta")
        assume_condition(0 < self.eta < MAX_ETA)
        self.allocator = UCB1(self.eta)

    def compute_index(self, sub: SubPhaseStatistics, slot: int) -> float:
        count = sub.counts[slot]
        if count == 0:
            return inf
        return sub.totals[slot] / count + self.eta * sqrt(2 * log(sub.clock)) / sqrt(count)

    @override
    def check_indices(self, check: Check, sub: SubPhaseStatistics) -> None:
        check(sub.estimates == [*map(compute_estimate, sub.totals, sub.counts, strict=True)])
        check(sub.indices == [self.compute_index(sub, slot) for slot in range(len(sub.memory))])


class MOSSSpecification(IndexSpecification):
    def __init__(self) -> None:
        self.allocator = MOSS()

    def compute_index(self, sub: SubPhaseStatistics, slot: int) -> float:
        assert sub.budget is not None
        count = sub.counts[slot]
        if count == 0:
            return inf
        width = sqrt(max(0.0, log(sub.budget / (len(sub.memory) * count))))
        return sub.totals[slot] / count + width / sqrt(count)

    @override
    def check_indices(self, check: Check, sub: SubPhaseStatistics) -> None:
        check(sub.indices == [self.compute_index(sub, slot) for slot in range(len(sub.memory))])


class ThompsonSpecification(IndexSpecification):
    def __init__(self) -> None:
        self.rng = ArbitraryRandomness()
        self.allocator = Thompson(rng=self.rng)

    @override
    def check_selection(self, check: Check, sub: SubPhaseStatistics, slot: int) -> None:
        successes = [1 + total for total in sub.totals]
        failures = [1 + count - sub.totals[i] for i, count in enumerate(sub.counts)]
        check(all(index < inf for index in sub.indices))
        check(all(map(is_beta_sample, sub.indices, successes, failures, strict=True)))
        super().check_selection(check, sub, slot)

    @override
    def get_total_increment(self, reward: Reward) -> float:
        return float(self.rng.last_uniform < reward)
