"""Classify how each value of a column follows the previous value of its run."""

from collections import Counter
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Transition(Enum):
    """How a value follows the previous one."""

    START_AT_ZERO = auto()
    START_AT_ONE = auto()
    LATE_START = auto()
    INCREMENT = auto()
    GAP = auto()
    """Any increase other than 1."""
    REPETITION = auto()
    DECREASE = auto()
    INVALID = auto()


class Occurrence(NamedTuple):
    """The first row that has `transition`."""

    line: int
    transition: Transition
    previous: float
    value: float


class SequenceStatistics:
    """The counts of the transitions, within each run or else through the whole file."""

    def __init__(self, is_per_run: bool) -> None:
        self._is_per_run = is_per_run
        self._last_values = np.full(1, np.nan)
        self._occurrences: dict[Transition, Occurrence] = {}
        self.counts = Counter[Transition]()
        self.decrement_count = 0
        self.is_integral = True
        self.max_value = 0.0

    def add_values(
        self, values: NDArray[np.float64], lines: NDArray[np.int64], runs: NDArray[np.int32]
    ) -> None:
        """Count the transitions of the next rows."""
        if not (is_valid := np.isfinite(values)).all():
            self._count(Transition.INVALID, ~is_valid, lines, values, values)
            values, lines, runs = values[is_valid], lines[is_valid], runs[is_valid]
            if not len(values):
                return
        previous = self._shift_values(values, runs)
        with np.errstate(over="ignore"):
            differences = values - previous
        is_start = np.isnan(previous)
        for transition, mask in (
            (Transition.START_AT_ZERO, is_start & (values == 0)),
            (Transition.START_AT_ONE, is_start & (values == 1)),
            (Transition.LATE_START, is_start & (values != 0) & (values != 1)),
            (Transition.INCREMENT, differences == 1),
            (Transition.GAP, (differences > 0) & (differences != 1)),
            (Transition.REPETITION, differences == 0),
            (Transition.DECREASE, differences < 0),
        ):
            self._count(transition, mask, lines, previous, values)
        self.decrement_count += int(np.count_nonzero(differences == -1))
        self.is_integral = self.is_integral and bool((values == np.floor(values)).all())
        self.max_value = max(self.max_value, values.max())

    def _shift_values(
        self, values: NDArray[np.float64], runs: NDArray[np.int32]
    ) -> NDArray[np.float64]:
        """Return the previous value for each row, or NaN for the first row of a sequence."""
        if not self._is_per_run:
            previous = np.concatenate([self._last_values, values[:-1]])
            self._last_values = values[-1:].copy()
            return previous
        added_count = max(0, int(runs.max()) + 1 - len(self._last_values))
        self._last_values = np.pad(self._last_values, (0, added_count), constant_values=np.nan)
        order = np.argsort(runs, kind="stable")
        is_boundary = np.diff(runs[order], prepend=-1, append=-1) != 0
        first_rows, last_rows = order[is_boundary[:-1]], order[is_boundary[1:]]
        previous = np.empty_like(values)
        previous[order[1:]] = values[order[:-1]]
        previous[first_rows] = self._last_values[runs[first_rows]]
        self._last_values[runs[last_rows]] = values[last_rows]
        return previous

    def _count(
        self,
        transition: Transition,
        mask: NDArray[np.bool_],
        lines: NDArray[np.int64],
        previous: NDArray[np.float64],
        values: NDArray[np.float64],
    ) -> None:
        if count := int(np.count_nonzero(mask)):
            self.counts[transition] += count
            row = mask.argmax()
            occurrence = Occurrence(int(lines[row]), transition, previous[row], values[row])
            self._occurrences.setdefault(transition, occurrence)

    def count_increases(self) -> int:
        """Return the number of values that are above the previous one."""
        return self.counts[Transition.INCREMENT] + self.counts[Transition.GAP]

    def count_differences(self) -> int:
        """Return the number of values that have a previous one."""
        decrease_count = self.counts[Transition.DECREASE]
        return self.count_increases() + self.counts[Transition.REPETITION] + decrease_count

    def get_first_decrease(self) -> Occurrence | None:
        """Return the first row that a clock cannot produce."""
        return self._occurrences.get(Transition.DECREASE)

    def get_first_irregularity(self) -> Occurrence | None:
        """Return the first row that a counter cannot produce. All runs start at 0, or all at 1."""
        start = Transition.START_AT_ZERO
        regular = Transition.INCREMENT, start if self.counts[start] else Transition.START_AT_ONE
        irregular = (row for row in self._occurrences.values() if row.transition not in regular)
        return min(irregular, key=lambda row: row.line, default=None)
