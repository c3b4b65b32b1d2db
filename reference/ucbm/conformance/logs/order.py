"""Use a log's step and time columns to verify that its rows are complete and in order."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ucbm.conformance.logs.column_names import OrderRole
from ucbm.conformance.logs.ordinals import parse_steps, parse_timestamps
from ucbm.conformance.logs.sequences import Occurrence, SequenceStatistics, Transition
from ucbm.tables.table import Table, TableChunk

MIN_EPOCH_TIME = 1e9
"""A greater value is a Unix time, and not a number of pulls."""

MIN_COUNTER_SHARE = 0.9
"""The share of differences that are ±1 in a column that is evidently a counter."""

MIN_BLOCK_SHARE = 0.95
"""The share of differences that are 0 in a column that numbers blocks, as QUCB-M's rounds are."""


class OrderFault(NamedTuple):
    """An irregularity of `column`. If it is not `is_certain`, a valid log could have it."""

    column: int
    line: int
    cause: str
    is_certain: bool
    affects_earlier_rows: bool = False
    suggests_runs: bool = False


class OrderColumn:
    """The statistics of one column, under each interpretation of it.

    A counter may run through the file or restart with each run, and 01/02 is one of two dates.
    """

    def __init__(self, table: Table, column: int, role: OrderRole, has_runs: bool) -> None:
        self.column, self.role = column, role
        self._subject = f"column {table.format_column(column)}"
        self._scopes = (True, False) if has_runs else (False,)
        self._statistics: dict[tuple[bool, bool], SequenceStatistics] | None = None
        self._is_timestamp = self._is_grouped = False

    def add_chunk(self, chunk: TableChunk, runs: NDArray[np.int32]) -> None:
        """Count the transitions of the next rows."""
        if self._statistics is None:
            self._statistics = self._create_statistics(chunk)
        cells = chunk.columns[self.column]
        values: dict[bool, NDArray[np.float64]] = {}
        for (is_day_first, _), statistics in self._statistics.items():
            if is_day_first not in values:
                values[is_day_first] = (
                    parse_timestamps(cells, is_day_first)
                    if self._is_timestamp
                    else parse_steps(cells, self._is_grouped)
                )
            statistics.add_values(values[is_day_first], chunk.lines, runs)

    def _create_statistics(self, chunk: TableChunk) -> dict[tuple[bool, bool], SequenceStatistics]:
        """Choose the type of the column from its first cells. Text gets no statistics."""
        sample = chunk.columns[self.column][:8]
        self._is_grouped = chunk.get_text(self.column, 0).isdigit()
        date_orders = [False]
        if np.isnan(parse_steps(sample, self._is_grouped)).mean() > 0.5:
            self._is_timestamp = True
            is_valid = [
                np.isfinite(parse_timestamps(sample, order)).any() for order in (False, True)
            ]
            is_year_first = chunk.get_text(self.column, 0)[:4].isdigit()
            date_orders = [False] if is_year_first else [False, True]
            if not any(is_valid):
                return {}
        return {
            (is_day_first, is_per_run): SequenceStatistics(is_per_run)
            for is_day_first in date_orders
            for is_per_run in self._scopes
        }

    def has_values(self) -> bool:
        """Return False if the column has rows, and they hold neither numbers nor times."""
        return self._statistics != {}

    def get_counter_statistics(self) -> SequenceStatistics | None:
        """Return the statistics of the column as a counter, or None if it is not one."""
        if self._is_timestamp or not self._statistics:
            return None
        statistics = max(
            self._statistics.values(),
            key=lambda each: (
                each.get_first_irregularity() is None,
                each.counts[Transition.INCREMENT] + each.decrement_count,
            ),
        )
        if self.role is OrderRole.STEP:
            is_counter = statistics.is_integral or resembles_counter(statistics)
        elif self.role in (OrderRole.COUNTER, OrderRole.ROW_INDEX):
            block_threshold = MIN_BLOCK_SHARE * statistics.count_differences()
            is_block_number = statistics.counts[Transition.REPETITION] > block_threshold
            is_counter = statistics.is_integral and not is_block_number
        else:
            is_counter = resembles_counter(statistics)
        return statistics if is_counter and statistics.max_value < MIN_EPOCH_TIME else None

    def find_fault(self) -> OrderFault | None:
        """Return the first irregularity of the column."""
        if statistics := self.get_counter_statistics():
            irregularity = statistics.get_first_irregularity()
            return irregularity and (
                self._find_descent(statistics)
                or self._describe_irregularity(statistics, irregularity)
            )
        if not self._statistics or (
            self.role is OrderRole.POSSIBLE_COUNTER and not self._is_timestamp
        ):
            return None
        statistics = min(
            self._statistics.values(),
            key=lambda each: (each.counts[Transition.INVALID], each.counts[Transition.DECREASE]),
        )
        return self._find_descent(statistics) or self._find_clock_fault(statistics)

    def _find_descent(self, statistics: SequenceStatistics) -> OrderFault | None:
        decrease = statistics.get_first_decrease()
        if (
            not decrease
            or statistics.counts[Transition.DECREASE] < 2
            or statistics.count_increases()
        ):
            return None
        cause = f"the rows are in descending order of {self._subject}: put the first pull first"
        return OrderFault(self.column, decrease.line, cause, is_certain=True)

    def _find_clock_fault(self, statistics: SequenceStatistics) -> OrderFault | None:
        if (decrease := statistics.get_first_decrease()) is None:
            return None
        is_selected = self.role is OrderRole.STEP
        counts = statistics.counts[Transition.DECREASE], statistics.count_increases()
        is_duration = statistics.max_value < MIN_EPOCH_TIME and 4 * min(counts) > max(counts)
        if is_duration and not is_selected and not self._is_timestamp:
            return None
        cause = f"{self._subject} decreases: the rows are out of order, or are of several runs"
        return OrderFault(
            self.column,
            decrease.line,
            cause,
            is_selected,
            affects_earlier_rows=True,
            suggests_runs=True,
        )

    def _describe_irregularity(self, statistics: SequenceStatistics, row: Occurrence) -> OrderFault:
        value = f"{row.value:.15g}"
        change = f"goes from {row.previous:.15g} to {value}"
        match row.transition:
            case Transition.INVALID:
                cause = "is not a number: the row is damaged, or is a totals row"
            case Transition.GAP:
                cause = f"{change}: rows are missing, or are out of order"
            case Transition.REPETITION:
                cause = f"repeats {value}: a row is duplicated, or the rows are of several runs"
            case Transition.DECREASE if row.value <= 1:
                cause = f"restarts at {value}: the rows are of several runs"
            case Transition.DECREASE:
                cause = f"{change}: the rows are out of order"
            case Transition.START_AT_ONE:
                cause = "starts at 1, and at 0 in another run: the first row is missing"
            case _:
                cause = f"starts at {value}: the first rows are missing, or are out of order"
        has_lost_rows = (
            row.transition is Transition.GAP
            and self.role is not OrderRole.TIME
            and resembles_counter(statistics)
        )
        return OrderFault(
            self.column,
            row.line,
            f"{self._subject} {cause}",
            is_certain=self.role is OrderRole.STEP or has_lost_rows,
            # What seems to be a restarting counter may be the numbers of interleaved runs.
            affects_earlier_rows=row.transition is Transition.DECREASE,
            suggests_runs=row.transition in (Transition.REPETITION, Transition.DECREASE),
        )


def resembles_counter(statistics: SequenceStatistics) -> bool:
    """Return whether nearly all the differences are 1, or nearly all are −1."""
    unit_count = max(statistics.counts[Transition.INCREMENT], statistics.decrement_count)
    return unit_count >= MIN_COUNTER_SHARE * statistics.count_differences()


def has_regular_count(columns: Sequence[OrderColumn]) -> bool:
    """Return whether one of `columns` is named as a count of the pulls, and has no fault."""
    return any(
        column.role in (OrderRole.STEP, OrderRole.COUNTER)
        and column.get_counter_statistics()
        and not column.find_fault()
        for column in columns
    )


def list_order_faults(columns: Sequence[OrderColumn]) -> list[OrderFault]:
    """Return the faults of `columns`. A regular count of the pulls overrules most of them."""
    faults = [(column.role, fault) for column in columns if (fault := column.find_fault())]
    is_counted = has_regular_count(columns)
    return [
        fault
        for role, fault in faults
        if not is_counted or (role in (OrderRole.STEP, OrderRole.TIME) and fault.is_certain)
    ]
