"""One sub-phase: an allocator distributes a budget of pulls among the arms in memory.

UCB1 and MOSS both pull the slot with the highest `mean + width / √u`, and differ in the width.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf, log, sqrt
from typing import override
lazy from random import Random

from ucbm.algorithms.parameters import validate_eta
from ucbm.algorithms.randomness import Randomness, RandomnessArgument, validate_randomness
from ucbm.algorithms.types import Arm, Reward

type Estimate = tuple[float, float]
"""A slot's mean reward and √u: the terms of its index that change only when it is pulled."""

UNPULLED: Estimate = (inf, 1.0)
"""The estimate that gives an infinite index at every width."""


def compute_estimate(total: float, count: int) -> Estimate:
    """Return the estimate after u = `count` pulls whose rewards sum to `total`."""
    return (total / count, sqrt(count)) if count else UNPULLED


def compute_index(estimate: Estimate, width: float) -> float:
    """Return the upper confidence bound of Section 4.2."""
    mean, root_count = estimate
    return mean + width / root_count


def compute_ucb1_width(clock: int, eta: float) -> float:
    """Return η·√(2 ln t) of Section 4.2, for t = `clock`."""
    return eta * sqrt(2.0 * log(clock))


def compute_moss_width(count: int, slot_count: int, budget: int) -> float:
    """Return √max(0, ln(b / (m·u))) of Section 4.2."""
    return sqrt(max(0.0, log(budget / (slot_count * count))))


def compute_posterior(total: float, count: int) -> tuple[float, float]:
    """Return Thompson's Beta parameters (Section 4.2): 1 + successes, and 1 + failures."""
    return 1.0 + total, 1.0 + count - total


class SubPhaseStatistics:
    """The only statistics that are stored (Section 4.1). They restart with each sub-phase."""

    __slots__ = ("budget", "clock", "counts", "estimates", "indices", "memory", "totals")

    def __init__(self, memory: tuple[Arm, ...], budget: int | None) -> None:
        self.memory = memory
        self.budget = budget  # b. None only if M ≥ K and the run has no horizon.
        self.clock = 0  # t, the number of pulls in this sub-phase.
        self.counts = [0] * len(memory)
        self.totals = [0.0] * len(memory)
        self.estimates = [UNPULLED] * len(memory)
        self.indices = [inf] * len(memory)

    def get_most_played_arm(self) -> Arm:
        """Return the recommendation of UCB-MPA (Section 3). Ties go to the lowest slot."""
        return self.memory[self.counts.index(max(self.counts))]


class Allocator(ABC):
    """An allocation strategy (Section 3). Its statistics are in `sub`, so policies can share it."""

    def create_instance(self) -> Allocator:
        """Return the allocator that one policy uses."""
        return self

    def create_statistics(self, memory: tuple[Arm, ...], budget: int | None) -> SubPhaseStatistics:
        """Return the statistics of a sub-phase that has made no pull."""
        return SubPhaseStatistics(memory, budget)

    def select_slot(self, sub: SubPhaseStatistics) -> int:
        """Return the slot with the highest index. Ties go to the lowest slot."""
        return sub.indices.index(max(sub.indices))

    def process_reward(self, sub: SubPhaseStatistics, slot: int, reward: Reward) -> float:
        """Return the amount that `reward` adds to the total of `slot`."""
        return reward

    @abstractmethod
    def reindex(self, sub: SubPhaseStatistics, changed: Iterable[int]) -> None:
        """Update `sub.indices` after a pull of the slots in `changed`."""

    def get_indices(self, sub: SubPhaseStatistics) -> Sequence[float]:
        """Return the index of each slot, for a policy's `state`."""
        return sub.indices


@dataclass(frozen=True)
class UCB1(Allocator):
    """Auer, Cesa-Bianchi and Fischer's rule, with its width scaled by `eta` (Section 4.2)."""

    eta: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "eta", validate_eta(self.eta))

    @override
    def reindex(self, sub: SubPhaseStatistics, changed: Iterable[int]) -> None:
        """The width depends on the clock, so every index changes."""
        for slot in changed:
            sub.estimates[slot] = compute_estimate(sub.totals[slot], sub.counts[slot])
        width = compute_ucb1_width(sub.clock, self.eta)
        sub.indices = [compute_index(estimate, width) for estimate in sub.estimates]


@dataclass(frozen=True)
class MOSS(Allocator):
    """Audibert and Bubeck's rule, with the sub-phase's budget as its horizon (Section 4.2)."""

    @override
    def reindex(self, sub: SubPhaseStatistics, changed: Iterable[int]) -> None:
        """The width does not depend on the clock, so only a pulled slot's index changes."""
        assert sub.budget is not None  # UCBM rejects MOSS without a budget.
        for slot in changed:
            count = sub.counts[slot]
            width = compute_moss_width(count, len(sub.memory), sub.budget)
            sub.indices[slot] = compute_index(compute_estimate(sub.totals[slot], count), width)


@dataclass(frozen=True, init=False)
class Thompson(Allocator):
    """Agrawal and Goyal's rule (Section 4.2): a slot's index is a sample of its posterior.

    Each policy gets its own generator from `seed`, unless `rng` supplies the randomness.
    """

    seed: int | None
    rng: Randomness | None

    def __init__(self, seed: int | None = None, rng: RandomnessArgument = None) -> None:
        seed, rng = validate_randomness(seed, rng)
        object.__setattr__(self, "seed", seed)
        object.__setattr__(self, "rng", rng)

    @override
    def create_instance(self) -> Thompson:
        return type(self)(rng=Random(self.seed)) if self.rng is None else self

    @override
    def select_slot(self, sub: SubPhaseStatistics) -> int:
        """Sample every slot, in slot order. An unpulled slot has no priority."""
        assert self.rng is not None  # create_instance supplies it.
        posteriors = map(compute_posterior, sub.totals, sub.counts, strict=True)
        sub.indices = [self.rng.betavariate(a, b) for a, b in posteriors]
        return super().select_slot(sub)

    @override
    def process_reward(self, sub: SubPhaseStatistics, slot: int, reward: Reward) -> float:
        """One Bernoulli trial converts a reward strictly between 0 and 1 to 0 or 1."""
        assert self.rng is not None
        return float(self.rng.random() < reward) if 0.0 < reward < 1.0 else reward

    @override
    def reindex(self, sub: SubPhaseStatistics, changed: Iterable[int]) -> None:
        """No index outlives its pull: `select_slot` draws new samples."""
