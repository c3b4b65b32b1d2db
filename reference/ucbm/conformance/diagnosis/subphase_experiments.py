"""The reward designs that follow a port's own sub-phases, whose boundaries are already known."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from random import Random
from typing import Literal, override

from ucbm.algorithms.types import Arm, Reward
from ucbm.conformance.cases.reward_models import REWARD_DENOMINATOR
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.diagnosis.experiments import Experiment
from ucbm.conformance.diagnosis.measurement.formulas import list_readings, make_index_function
from ucbm.conformance.diagnosis.transcripts import Transcript

type IndexFunction = Callable[[float, int, int, int, int], float]
"""Maps a slot's s and u, and t, m and b, to the slot's index."""

type Variation = Literal["past", "no past", "sequence"] | None

PAIRED_VARIATIONS: tuple[Variation, ...] = (None, None, "past", "no past", "sequence")
"""The repeated run shows whether the pulls are deterministic."""


class SubPhaseExperiment(Experiment):
    """An experiment that follows the port's own boundaries, `starts`, from earlier runs."""

    def __init__(
        self, settings: Settings, pull_limit: int, starts: Sequence[int], seed: int = 0
    ) -> None:
        super().__init__(settings, pull_limit, seed)
        self._starts = [*starts, pull_limit]
        self._ordinal = -1
        self._slots: dict[Arm, list[Reward]] = {}
        """The rewards of each arm in this sub-phase, in the order of first pulls."""

    def _locate_pull(self) -> tuple[int, int]:
        """Return the clock and the length of the current sub-phase."""
        ordinal = min(bisect_right(self._starts, len(self.pulls)), len(self._starts) - 1) - 1
        if ordinal != self._ordinal:
            self._ordinal, self._slots = ordinal, {}
            self._start_subphase()
        start = self._starts[ordinal]
        return len(self.pulls) - start, self._starts[ordinal + 1] - start

    def _start_subphase(self) -> None:
        """Draw the parameters of the next sub-phase."""

    @override
    def _get_reward(self, arm: Arm) -> Reward:
        clock, length = self._locate_pull()
        rewards = self._slots.setdefault(arm, [])
        rewards.append(self._design_reward(arm, [*self._slots].index(arm), clock, length))
        return rewards[-1]

    def _design_reward(self, arm: Arm, rank: int, clock: int, length: int) -> Reward:
        """Return the reward of `arm`, which is the sub-phase's `rank`-th distinct arm, from 0."""
        raise NotImplementedError


class LateReversal(SubPhaseExperiment):
    """One slot leads until it is the most played. Then another gets the best mean and sum."""

    @override
    def _start_subphase(self) -> None:
        slot_count = min(self.settings.memory, self.settings.arms or self.settings.memory)
        self._leader, self._successor = self._rng.sample(range(max(slot_count, 2)), 2)
        if self._ordinal == 0:  # The seeds make each slot the first leader in turn.
            self._leader, self._successor = self._seed % slot_count, (self._seed + 1) % slot_count
        self._leader_mean = self._rng.uniform(0.3, 0.8)
        self._reversal = self._rng.uniform(0.55, 0.85)
        self._is_tied = self._ordinal % 4 == 3
        self._has_late_lead = self._ordinal % 4 == 2 or self._ordinal % 8 == 5

    @override
    def _design_reward(self, arm: Arm, rank: int, clock: int, length: int) -> Reward:
        if self._is_tied:
            return self._quantize(rank != self._successor or self.settings.memory == 2)
        if self._ordinal % 4 == 0 and self.settings.allocator != "thompson":
            return self._design_minimal_lead(arm, rank, length - clock)
        if self._has_late_lead and self.settings.allocator != "thompson":
            return self._design_late_lead(arm, rank, clock, length)
        if clock < self._reversal * length:
            mean = self._leader_mean * (rank == self._leader) + 0.15 * self._rng.random()
        else:
            mean = 0.2 * self._rng.random() + 0.9 * (rank != self._leader)
        return self._quantize(mean)

    def _design_minimal_lead(self, arm: Arm, rank: int, remaining_count: int) -> Reward:
        """Reward the leader once, and another arm as soon as it cannot become the most played."""
        pull_count = len(self._slots[arm])
        if rank == self._leader:
            return 0.875 if pull_count == 0 else 0.0
        return float(pull_count + remaining_count < max(map(len, self._slots.values())))

    def _design_late_lead(self, arm: Arm, rank: int, clock: int, length: int) -> Reward:
        """Keep the leader ahead with the least rewards, until no other arm can reach its count."""
        counts = [len(rewards) for other, rewards in self._slots.items() if other != arm]
        own_count, remaining_count = len(self._slots[arm]) + 1, length - clock - 1
        if rank != self._leader:
            return float(own_count + remaining_count < max(counts, default=0))
        if (
            not counts
            or clock < self._reversal * length
            or own_count > max(counts) + remaining_count
        ):
            return 0.0
        compute_index = make_index_function(
            list_readings(self.settings.allocator)[0], self.settings
        )
        terms = clock + 1, len(self._slots), length
        rival_index = compute_index(0, max(min(counts), 1), *terms)
        deficit = rival_index - compute_index(sum(self._slots[arm]), own_count, *terms)
        return self._quantize(deficit * own_count + 2 / REWARD_DENOMINATOR)

    @override
    def _get_sample(self, a: float, b: float) -> float:
        """Favour the leader, and then its successor. Every fifth pull is a tie of the samples."""
        clock, length = self._locate_pull()
        if clock < self.settings.memory or self._is_tied:
            return super()._get_sample(a, b)
        favoured = self._leader if clock < self._reversal * length else self._successor
        is_favoured = len(self.pending_samples) == favoured
        return 0.75 if is_favoured or (clock % 5 == 0 and self._rng.random() < 0.5) else 0.25


class NearFlips(SubPhaseExperiment):
    """Sets each reward so that the next decision is near a flip under `compute_index`."""

    def __init__(
        self,
        settings: Settings,
        pull_limit: int,
        starts: Sequence[int],
        compute_index: IndexFunction,
    ) -> None:
        super().__init__(settings, pull_limit, starts)
        self._compute_index = compute_index

    @override
    def _design_reward(self, arm: Arm, rank: int, clock: int, length: int) -> Reward:
        terms = clock + 1, len(self._slots), length
        others = [rewards for other, rewards in self._slots.items() if other != arm and rewards]
        if others:
            target = max(self._compute_index(sum(each), len(each), *terms) for each in others)
            target += self._rng.choice((-1, 1)) * 10 ** self._rng.uniform(-6, -2)
            total, count = sum(self._slots[arm]), len(self._slots[arm]) + 1
            lowest, highest = (self._compute_index(total + r, count, *terms) for r in (0, 1))
            if lowest < target < highest:
                return self._quantize((target - lowest) / (highest - lowest))
        return self._quantize(0.4 * self._rng.random())


class PairedRewards(SubPhaseExperiment):
    """One of several runs whose sums coincide at many decisions, by different histories.

    With "past", the second half of each sub-phase has other rewards, which must not affect the
    next sub-phase. With "no past", the first sub-phases have no rewards. With "sequence", one slot
    gets the mean of each pair of its rewards.
    """

    def __init__(
        self, settings: Settings, pull_limit: int, starts: Sequence[int], variation: Variation
    ) -> None:
        super().__init__(settings, pull_limit, starts)
        self._variation = variation

    @override
    def get_transcript(self) -> Transcript:
        return super().get_transcript()._replace(is_paired=True)

    @override
    def _design_reward(self, arm: Arm, rank: int, clock: int, length: int) -> Reward:
        pair_index, member = divmod(len(self._slots[arm]), 2)
        pair = Random(hash((self._ordinal, rank, pair_index))).sample((0, 0.25, 0.5, 1), 2)
        if self._variation == "past" and 2 * clock >= length:
            return float(rank == self._ordinal % self.settings.memory)
        if self._variation == "no past" and 2 * self._ordinal < len(self._starts):
            return 0.0
        if self._variation == "sequence" and rank == self._ordinal % 2:
            return sum(pair) / 2
        return pair[member]
