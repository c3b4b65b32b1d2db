"""Find the column that separates several runs in one file."""

import numpy as np
from numpy.typing import NDArray

from ucbm.conformance.logs.ordinals import parse_steps, parse_timestamps
from ucbm.conformance.logs.sequences import SequenceStatistics
from ucbm.tables.table import Table, TableChunk

MAX_CANDIDATE_COUNT = 32
MIN_RUN_LENGTH = 20
MAX_COMPARED_BYTES = 256


class RunCandidate:
    """A column that may identify runs, and the rows at which it changes within a known run."""

    def __init__(self, column: int) -> None:
        self.column = column
        self.change_line: int | None = None
        self._row_count = self._change_count = self._first_block_length = self._first_arm = 0
        self._is_row_attribute = self._restarts_with_first_arm = False
        self._last_row: tuple[bytes, int] | None = None

    def add_chunk(
        self, chunk: TableChunk, runs: NDArray[np.int32], arms: NDArray[np.int32]
    ) -> None:
        """Count the changes in the next rows."""
        cells = chunk.columns[self.column]
        if cells.itemsize > MAX_COMPARED_BYTES:  # `_last_row` would widen the next chunk.
            cells = cells.astype(f"S{MAX_COMPARED_BYTES}")
        if self._row_count == 0:
            self._is_row_attribute = 2 * len(np.unique(cells)) > len(cells)  # A seed for each pull.
            self._first_arm = arms[0]
        if not self._is_row_attribute:
            last_cell, last_run = self._last_row or (cells[0], runs[0])
            is_change = (cells != np.append(last_cell, cells[:-1])) & (cells != b"")
            is_change &= runs == np.append(last_run, runs[:-1])
            if self.change_line is None and is_change.any():
                row = int(is_change.argmax())
                self.change_line = int(chunk.lines[row])
                self._first_block_length = self._row_count + row
                self._restarts_with_first_arm = arms[row] == self._first_arm
            self._change_count += int(np.count_nonzero(is_change))
            self._last_row = cells[-1], runs[-1]
        self._row_count += len(cells)

    def resembles_runs(self) -> bool:
        """Return whether the column forms equal blocks, and the first two start with one arm."""
        length = self._first_block_length
        has_equal_blocks = length * (self._change_count + 1) == self._row_count
        is_run_length = length == 1 or length >= MIN_RUN_LENGTH  # 1 if the runs are interleaved.
        return has_equal_blocks and is_run_length and self._restarts_with_first_arm


def find_splitting_column(
    table: Table, order_column: int, is_counter: bool, line: int, excluded_columns: set[int]
) -> int | None:
    """Return a column whose values split the rows up to `line` into correctly ordered runs."""
    candidates = [column for column in range(len(table.names)) if column not in excluded_columns]
    candidates = [column for column in candidates if column != order_column][:MAX_CANDIDATE_COUNT]
    states = {column: (dict[bytes, int](), SequenceStatistics(True)) for column in candidates}
    row_count = 0
    for chunk in table.iterate_chunks([order_column, *candidates]):
        cells, row_count = chunk.columns[order_column], row_count + len(chunk.lines)
        is_numeric = np.isfinite(parse_steps(cells[:1], is_counter)).all()
        values = parse_steps(cells, is_counter) if is_numeric else parse_timestamps(cells, False)
        for column, (codes, statistics) in [*states.items()]:
            runs = [codes.setdefault(cell, len(codes)) for cell in chunk.columns[column].tolist()]
            statistics.add_values(values, chunk.lines, np.array(runs, np.int32))
            fault = (
                statistics.get_first_irregularity()
                if is_counter
                else statistics.get_first_decrease()
            )
            if fault or 2 * len(codes) > row_count:
                del states[column]
        if chunk.lines[-1] >= line or not states:
            break
    return min(states, key=lambda column: len(states[column][0]), default=None)
