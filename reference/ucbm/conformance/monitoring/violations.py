"""One frozen type for each way to break an invariant, with its message."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, dataclass_transform, override

from ucbm.algorithms.invariants import Invariant
from ucbm.algorithms.types import Arm, ScheduleName

MAX_LISTED_ITEMS = 10

type ArmFormatter = Callable[[Arm], str]
"""Returns the user's label for an arm."""

type Posterior = tuple[float, float]


@dataclass_transform(frozen_default=True)
class Violation(ABC):
    """Evidence that `invariant` is false. Each subclass is a frozen dataclass."""

    invariant: ClassVar[Invariant]

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)

    @abstractmethod
    def describe(self, format_arm: ArmFormatter) -> str:
        """Return a clause that states the observed and the expected values."""


class OversizedMemory(Violation):
    """A `memory` line, or the samples of one pull, show more than M slots."""

    invariant = Invariant.BOUNDED_MEMORY
    slot_count: int
    memory_size: int

    @override
    def describe(self, format_arm: ArmFormatter) -> str:
        return f"the memory has {self.slot_count} slots, but M = {self.memory_size}"


class DuplicateArm(Violation):
    """A `memory` line lists `arm` more than once."""

    invariant = Invariant.BOUNDED_MEMORY
    arm: Arm

    @override
    def describe(self, format_arm: ArmFormatter) -> str:
        return f"the memory holds arm {format_arm(self.arm)} in two slots"


class ArmOutsideMemory(Violation):
    """`arm` is pulled, although every slot is known to hold another arm."""

    invariant = Invariant.BOUNDED_MEMORY
    arm: Arm
    memory: tuple[Arm, ...]
    subphase_end: int

    @override
    def describe(self, format_arm: ArmFormatter) -> str:
        return (
            f"arm {format_arm(self.arm)} is pulled while the memory holds arms "
            f"{_join_items(self.memory, format_arm)}, in a sub-phase that lasts until pull "
            f"{self.subphase_end:,}"
        )


class UndersizedMemory(Violation):
    """A sub-phase that is not the last of its phase holds fewer than M arms."""

    invariant = Invariant.COVERAGE
    slot_count: int
    expected_slot_count: int

    @override
    def describe(self, format_arm: ArmFormatter) -> str:
        return f"the memory holds {self.slot_count} arms, expected {self.expected_slot_count}"


class UncoveredArms(Violation):
    """The remaining slots of a phase cannot hold all of `missing_arms`."""

    invariant = Invariant.COVERAGE
    phase: int
    subphase_count: int
    missing_arms: tuple[Arm, ...]

    @override
    def describe(self, format_arm: ArmFormatter) -> str:
        return (
            f"phase {self.phase} has too few slots left in its {self.subphase_count} sub-phases "
            f"for the arms not yet in memory: {_join_items(self.missing_arms, format_arm)}"
        )


class ExceededWindow(Violation):
    """An arm is out of memory for a whole coverage window of `schedule`."""

    invariant = Invariant.COVERAGE
    arm: Arm
    schedule: ScheduleName
    window: int

    @override
    def describe(self, format_arm: ArmFormatter) -> str:
        return (
            f"arm {format_arm(self.arm)} has been out of memory for longer than {self.schedule} "
            f"allows: {self.window} consecutive sub-phases"
        )


class WrongSubPhaseLength(Violation):
    """The sub-phase that follows `start` pulls makes `length` pulls, or at least that many."""

    invariant = Invariant.DOUBLING
    start: int
    length: int
    expected_length: int
    is_complete: bool = True

    @override
    def describe(self, format_arm: ArmFormatter) -> str:
        length = f"{self.length:,}" if self.is_complete else f"at least {self.length:,}"
        return (
            f"the sub-phase that starts at pull {self.start + 1:,} makes {length} pulls, "
            f"expected {self.expected_length:,}"
        )


class WrongRoundEnd(Violation):
    """A new UCB-M run starts after `end` pulls, before the end of the round."""

    invariant = Invariant.DOUBLING
    end: int
    expected_end: int

    @override
    def describe(self, format_arm: ArmFormatter) -> str:
        return f"a round starts at pull {self.end + 1:,}, expected pull {self.expected_end + 1:,}"


class MissingIncumbent(Violation):
    """A complete memory holds no most played arm of the previous sub-phase."""

    invariant = Invariant.FORWARDING
    memory: tuple[Arm, ...]
    most_played_arms: tuple[Arm, ...]

    @override
    def describe(self, format_arm: ArmFormatter) -> str:
        return (
            f"the memory holds arms {_join_items(self.memory, format_arm)}, but the previous "
            f"sub-phase played arm {_join_items(self.most_played_arms, format_arm)} most"
        )


class DisplacedIncumbent(Violation):
    """`arm` is carried over in place of a most played arm, for which Coverage leaves no slot.

    If a most played arm is pulled later in the sub-phase, the violation is `alternative`.
    """

    invariant = Invariant.FORWARDING
    arm: Arm
    most_played_arms: tuple[Arm, ...]
    alternative: UncoveredArms

    @override
    def describe(self, format_arm: ArmFormatter) -> str:
        return (
            f"arm {format_arm(self.arm)} stays in memory, but the previous sub-phase played arm "
            f"{_join_items(self.most_played_arms, format_arm)} most, and the phase has no slot "
            "for both"
        )


class IncompleteOpening(Violation):
    """UCB1 or MOSS repeats `arm` while a slot with an infinite index remains."""

    invariant = Invariant.ALLOCATION
    arm: Arm
    slot_count: int

    @override
    def describe(self, format_arm: ArmFormatter) -> str:
        return (
            f"arm {format_arm(self.arm)} is pulled twice in this sub-phase before each of its "
            f"{self.slot_count} arms is pulled once"
        )


class LowerIndex(Violation):
    """The index of `arm` is below that of `best_arm`, under every remaining reading."""

    invariant = Invariant.ALLOCATION
    arm: Arm
    index: float
    best_arm: Arm
    best_index: float
    terms: str

    @override
    def describe(self, format_arm: ArmFormatter) -> str:
        return (
            f"arm {format_arm(self.arm)} is pulled with index {self.index:.7f}, but arm "
            f"{format_arm(self.best_arm)} has {self.best_index:.7f} (with {self.terms}; no other "
            "reading fits the run either)"
        )


class WrongPosteriors(Violation):
    """Thompson does not request exactly one sample of each slot's posterior."""

    invariant = Invariant.ALLOCATION
    requested: tuple[Posterior, ...]
    expected: tuple[Posterior, ...]

    @override
    def describe(self, format_arm: ArmFormatter) -> str:
        return (
            f"it sampled {_join_items(self.requested, _format_posterior) or 'nothing'}, but the "
            f"slots' posteriors are {_join_items(self.expected, _format_posterior)}"
        )


class LowerSample(Violation):
    """Thompson pulls `arm`, although the highest sample is of another posterior."""

    invariant = Invariant.ALLOCATION
    arm: Arm
    best_posterior: Posterior

    @override
    def describe(self, format_arm: ArmFormatter) -> str:
        return (
            f"arm {format_arm(self.arm)} is pulled, but the highest sample was of "
            f"{_format_posterior(self.best_posterior)}"
        )


class UnexpectedSamples(Violation):
    """Samples are requested in a run whose first pull requested none."""

    invariant = Invariant.ALLOCATION

    @override
    def describe(self, format_arm: ArmFormatter) -> str:
        return "it requests samples, but it requested none for its first pull"


class RejectedPosterior(Violation):
    """The sequential test rejects Thompson sampling after `pull_count` pulls of the run."""

    invariant = Invariant.ALLOCATION
    message: str
    pull_count: int

    @override
    def describe(self, format_arm: ArmFormatter) -> str:
        return self.message


class ArmOutsidePool(Violation):
    """`arm` is not one of the K arms, or of the first n_r arms drawn."""

    invariant = Invariant.POOL
    arm: Arm
    arm_count: int

    @override
    def describe(self, format_arm: ArmFormatter) -> str:
        if format_arm is str:
            return f"arm {self.arm} does not exist: the arms are 0 to {self.arm_count - 1}"
        return (  # Labelled arms are numbered by first appearance.
            f"arm {format_arm(self.arm)} makes {self.arm + 1} different arms, but there are "
            f"{self.arm_count}"
        )


def _format_posterior(posterior: Posterior) -> str:
    return "Beta({:g}, {:g})".format(*posterior)


def _join_items[T](items: Sequence[T], format_item: Callable[[T], str]) -> str:
    text = ", ".join(map(format_item, items[:MAX_LISTED_ITEMS]))
    return f"{text}, …" if len(items) > MAX_LISTED_ITEMS else text
