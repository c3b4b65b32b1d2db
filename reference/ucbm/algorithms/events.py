"""The values that a policy reports: its state on request, and events to an observer."""

from collections.abc import Callable
from typing import NamedTuple

from ucbm.algorithms.types import Arm, Reward


class State(NamedTuple):
    """A policy's state before its next decision. The last four fields are indexed by slot."""

    pulls: int
    """The number of pulls in the whole run."""
    round: int | None
    """r, from 1. None outside QUCB-M."""
    phase: int
    """w, from 1."""
    subphase: int
    """j, from 0 to h0 − 1."""
    budget: int | None
    memory: tuple[Arm, ...]
    counts: tuple[int, ...]
    totals: tuple[float, ...]
    indices: tuple[float, ...] | None
    """Infinite for an unpulled slot. Thompson's are its samples, and None before `select`."""


class RoundStarted(NamedTuple):
    """QUCB-M starts a round of `length` pulls on the first `pool` arms drawn."""

    round: int
    length: int
    pool: int


class SubPhaseStarted(NamedTuple):
    """A sub-phase is about to select its first pull."""

    phase: int
    subphase: int
    budget: int | None
    memory: tuple[Arm, ...]


class Pulled(NamedTuple):
    """A pull of `arm` returned `reward`."""

    arm: Arm
    reward: Reward


class SubPhaseEnded(NamedTuple):
    """A sub-phase has made the last pull of its budget."""

    recommended: Arm


type Event = RoundStarted | SubPhaseStarted | Pulled | SubPhaseEnded
type Observer = Callable[[Event], object]
