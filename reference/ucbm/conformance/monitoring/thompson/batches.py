"""Pulls that wait to be tested. This module runs for every pull, and does not load NumPy."""

from array import array
from dataclasses import dataclass, field
from typing import NamedTuple

from ucbm.algorithms.types import Arm

UNSEEN_SLOT = 0
"""The slot index that represents all arms in memory that have not been identified."""

INCUMBENT_SLOT = 1


class SlotIndices(dict[Arm, int]):
    """Assigns slot indices from 1, in order of first lookup."""

    def __missing__(self, arm: Arm) -> int:
        self[arm] = slot_index = len(self) + 1
        return slot_index


class Segment(NamedTuple):
    """The part of a sub-phase that is in a batch. At `start_row` its clock is `start_clock`."""

    start_row: int
    start_clock: int
    subphase_number: int
    min_slot_count: int
    max_slot_count: int
    has_incumbent: bool
    first_tested_clock: int


@dataclass(slots=True)
class PullBatch:
    """Consecutive pulls, one to a row. They may span many sub-phases."""

    segments: list[Segment] = field(default_factory=list)
    arms: list[Arm] = field(default_factory=list)
    slots: list[int] = field(default_factory=list)
    rewards: array[float] = field(default_factory=lambda: array("d"))
