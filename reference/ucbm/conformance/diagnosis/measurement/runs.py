"""A transcript with its observed sub-phases."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise

from ucbm.algorithms.phases import Position
from ucbm.algorithms.rounds import Round
from ucbm.algorithms.types import Arm, Reward
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.diagnosis.measurement.boundaries import Boundaries
from ucbm.conformance.diagnosis.transcripts import Transcript


@dataclass(frozen=True, eq=False)
class SubPhase:
    """The pulls from `start` to `stop`. `round` and `position` are the expected ones."""

    transcript: Transcript
    start: int
    stop: int
    round: Round
    position: Position
    phase_start: int
    slot_count: int
    """The number of arms that a full memory holds in this implementation."""
    is_certain: bool
    """Whether both boundaries are exact."""

    @cached_property
    def pulls(self) -> Sequence[Arm]:
        return self.transcript.pulls[self.start : self.stop]

    @property
    def rewards(self) -> Sequence[Reward]:
        return self.transcript.rewards[self.start : self.stop]

    @cached_property
    def counts(self) -> Counter[Arm]:
        """The observed count of each arm, in the order of first pulls."""
        return Counter(self.pulls)

    @cached_property
    def announced_memory(self) -> tuple[Arm, ...] | None:
        arms = self.transcript.memories.get(self.start)
        return tuple(arms) if arms is not None and self.counts.keys() <= set(arms) else None

    @cached_property
    def arms(self) -> tuple[Arm, ...]:
        """The arms that are known to be in memory. An announced memory may repeat an arm."""
        return self.announced_memory or tuple(self.counts)

    @cached_property
    def most_played_arms(self) -> list[Arm]:
        highest = max(self.counts.values())
        return [arm for arm, count in self.counts.items() if count == highest]

    @property
    def is_complete(self) -> bool:
        """Whether another sub-phase follows."""
        return self.stop < len(self.transcript.pulls)

    @property
    def is_memory_known(self) -> bool:
        samples = self.transcript.samples
        growth = max(0, len(samples[self.start]) - len(samples[0])) if samples else 0
        return self.announced_memory is not None or len(self.counts) >= self.slot_count + growth

    @cached_property
    def has_distinct_arms(self) -> bool:
        """Whether the whole memory is known, and each arm occupies one slot."""
        return self.is_certain and self.is_memory_known and len(set(self.arms)) == len(self.arms)

    @cached_property
    def has_opening(self) -> bool:
        """Whether each known arm is pulled before any arm is pulled twice."""
        opening = self.pulls[: len(set(self.arms))]
        return len(set(opening)) == len(opening)

    @property
    def is_first(self) -> bool:
        """Whether no statistics of the same case can have survived into it."""
        return self.start == 0

    @cached_property
    def has_rewarded_past(self) -> bool:
        """Whether a sum that survives into it can differ from 0."""
        return any(islice(self.transcript.rewards, self.start))

    @cached_property
    def has_constant_rewards(self) -> bool:
        """Whether each arm always gets the same reward."""
        return len(set(zip(self.pulls, self.rewards, strict=True))) == len(self.counts)

    @cached_property
    def has_binary_rewards(self) -> bool:
        return set(self.rewards) <= {0, 1}

    @cached_property
    def pull_order(self) -> tuple[Arm, ...]:
        """The known arms in the order of their first pulls, and then the unpulled ones."""
        return tuple(dict.fromkeys([*self.counts, *self.arms]))

    def describe_position(self) -> str:
        round_text = f"round {self.round.number}, " if self.transcript.settings.alpha else ""
        return f"{round_text}phase {self.position.phase}, sub-phase {self.position.subphase}"


type Memories = Mapping[SubPhase, tuple[Arm, ...]]
"""The memories whose slot order is known."""


@dataclass(frozen=True, eq=False)
class Run:
    """A transcript and its sub-phases."""

    transcript: Transcript
    boundaries: Boundaries
    subphases: Sequence[SubPhase]
    """If a QUCB-M run follows no plan of rounds, only the sub-phases of its first round."""

    @property
    def settings(self) -> Settings:
        return self.transcript.settings

    @property
    def pull_count(self) -> int:
        return len(self.transcript.pulls)

    @property
    def is_regular(self) -> bool:
        """Whether its boundaries are the expected ones."""
        return self.boundaries.plan is not None

    @property
    def is_doubtful(self) -> bool:
        """Whether its boundaries are unexpected, and no marks or openings confirm them."""
        boundaries = self.boundaries
        is_opened = boundaries.shows_resets and len(boundaries.starts) > 1
        is_opened &= not boundaries.uncertain_starts
        return not (self.is_regular or boundaries.is_marked or is_opened)

    @property
    def is_oversized(self) -> bool:
        """Whether a memory holds more than M arms."""
        return any(len(each.arms) > self.settings.memory for each in self.subphases)

    @property
    def is_observable(self) -> bool:
        """Whether boundaries can show. They cannot if only one slot is ever pulled."""
        return self.boundaries.slot_count > 1 or self.settings.arms == 1

    def iterate_handovers(self) -> Iterator[tuple[SubPhase, SubPhase]]:
        """Yield the pairs of consecutive sub-phases of one round whose counts are exact."""
        for previous, current in pairwise(self.subphases):
            if (
                previous.round == current.round
                and previous.has_distinct_arms
                and current.is_certain
            ):
                yield previous, current
