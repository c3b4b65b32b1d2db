"""Verify that the rows of each run are one complete run, from the log's other columns."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ucbm.algorithms.types import InputError
from ucbm.conformance.logs.column_names import (
    ANY_RUN_PATTERN,
    RUN_COMMENT,
    RUN_PATTERN,
    OrderRole,
    classify_order_column,
    matches_name,
)
from ucbm.conformance.logs.columns import NO_STEP_COLUMN, LogColumns
from ucbm.conformance.logs.order import (
    OrderColumn,
    OrderFault,
    has_regular_count,
    list_order_faults,
    resembles_counter,
)
from ucbm.conformance.logs.run_detection import RunCandidate, find_splitting_column
from ucbm.tables.table import Ambiguity, Table, TableChunk
from ucbm.text import quote_text

MAX_CHECKED_COLUMNS = 8
MAX_UNRECOGNIZED_COLUMNS = 2
OVERRIDE_HINT = f"If that column has another meaning, give --step-column {NO_STEP_COLUMN}"


class StructureChecker:
    """Check the step, time and run columns of `table`. `used_columns` have another role."""

    def __init__(self, table: Table, options: LogColumns, used_columns: set[int]) -> None:
        self._table, self._options, self._used_columns = table, options, used_columns
        unused = {i: name for i, name in enumerate(table.names) if i not in used_columns}
        roles: dict[int, OrderRole] = {}
        if options.step is None:
            for column, name in unused.items():
                if role := classify_order_column(
                    name, column == 0 and not name and any(table.names)
                ):
                    roles[column] = role
        elif options.step == NO_STEP_COLUMN:
            unused = {}
        elif (step_column := table.find_column(options.step)) is not None:
            roles[step_column] = OrderRole.STEP
        self._order_columns = [
            OrderColumn(table, column, roles[column], bool(options.runs))
            for column in sorted(roles, key=lambda column: roles[column].value)[
                :MAX_CHECKED_COLUMNS
            ]
        ]
        self._active_columns = self._order_columns
        self._run_candidates = [*map(RunCandidate, _select_run_candidates(unused, roles))]

    def list_columns(self) -> list[int]:
        """Return the columns that `add_chunk` reads."""
        order_columns = [order.column for order in self._order_columns]
        return order_columns + [candidate.column for candidate in self._run_candidates]

    def add_chunk(
        self, chunk: TableChunk, runs: NDArray[np.int32], arms: NDArray[np.int32]
    ) -> None:
        """Check the next rows, given the indices of their `runs` and `arms`."""
        for order in self._active_columns:
            order.add_chunk(chunk, runs)
        for candidate in self._run_candidates:
            candidate.add_chunk(chunk, runs, arms)
        if not self._order_columns or self._order_columns[0].role is not OrderRole.STEP:
            return
        if self._order_columns[0].has_values():
            # The others matter only if they descend, which one chunk shows.
            self._active_columns = self._order_columns[:1]
        elif self._options.step is not None:
            text = quote_text(chunk.get_text(self._order_columns[0].column, 0))
            raise InputError(
                f"{self._table.line_unit} {chunk.lines[0]}: --step-column must hold numbers or "
                f"times, got {text}"
            )

    def has_regular_count(self) -> bool:
        """Return whether a column numbers the pulls, with no irregularity."""
        return has_regular_count(self._order_columns)

    def list_ambiguities(self, first_line: int) -> list[Ambiguity]:
        """Raise InputError for certain damage, and return the signs of possible damage."""
        ambiguities = [*self._iterate_run_changes()]
        for fault in list_order_faults(self._order_columns):
            message = f"{self._table.line_unit} {fault.line}: {fault.cause}. {self._advise(fault)}"
            if fault.is_certain:
                raise InputError(message)
            ambiguities.append(Ambiguity(message, 0 if fault.affects_earlier_rows else fault.line))
        if not self._options.runs:
            ambiguities += self._iterate_run_separators(first_line)
        return ambiguities

    def _iterate_run_separators(self, first_line: int) -> Iterator[Ambiguity]:
        """Yield the skipped lines, after the row at `first_line`, that may start another run."""
        advice = "Several runs need --run-column"
        if line := self._table.repeated_header_line:
            yield Ambiguity(f"line {line} repeats the header. {advice}", line)
        for line, text in self._table.comments.items():
            if line > first_line and RUN_COMMENT.match(text):
                yield Ambiguity(f"line {line}: {quote_text(text)} may start a run. {advice}", line)
                break

    def _iterate_run_changes(self) -> Iterator[Ambiguity]:
        counters = {
            order.column
            for order in self._order_columns
            if (statistics := order.get_counter_statistics()) and resembles_counter(statistics)
        }
        for candidate in self._run_candidates:
            if (line := candidate.change_line) is None or candidate.column in counters:
                continue
            is_named = matches_name(ANY_RUN_PATTERN, self._table.names[candidate.column])
            if not is_named and not candidate.resembles_runs():
                continue
            name = self._table.format_column(candidate.column)
            message = (
                f"{self._table.line_unit} {line}: column {name} changes, so the rows are of "
                f"several runs: {self._format_run_option(candidate.column)}. {OVERRIDE_HINT}"
            )
            if matches_name(RUN_PATTERN, self._table.names[candidate.column]):
                raise InputError(message)
            yield Ambiguity(message, line)

    def _advise(self, fault: OrderFault) -> str:
        if fault.suggests_runs and not self._options.runs:
            order = next(each for each in self._order_columns if each.column == fault.column)
            is_counter = order.get_counter_statistics() is not None
            column = find_splitting_column(
                self._table, fault.column, is_counter, fault.line, self._used_columns
            )
            if column is not None:
                return f"To separate them, {self._format_run_option(column)}"
        if fault.suggests_runs:
            return f"Several runs need --run-column. {OVERRIDE_HINT}"
        return OVERRIDE_HINT

    def _format_run_option(self, column: int) -> str:
        name = self._table.names[column]
        reference = name if name.isidentifier() and len(name) <= 40 else column + 1
        return f"{'add' if self._options.runs else 'give'} --run-column {reference}"


def _select_run_candidates(names: dict[int, str], roles: dict[int, OrderRole]) -> list[int]:
    """Return the columns with the name of a run. With no step to show a restart, add others."""
    named = [column for column in names if matches_name(ANY_RUN_PATTERN, names[column])]
    others = [
        column
        for column in names
        if column not in named and roles.get(column) in (None, OrderRole.POSSIBLE_COUNTER)
    ]
    other_count = 0 if OrderRole.STEP in roles.values() else MAX_UNRECOGNIZED_COLUMNS
    return named[:MAX_CHECKED_COLUMNS] + others[:other_count]
