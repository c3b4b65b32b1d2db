"""What every format provides: named columns, and chunks of their cells."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from math import inf
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ucbm.algorithms.types import InputError
from ucbm.tables.cells import Cells, normalize_name
from ucbm.text import quote_text

MAX_CHUNK_BYTES = 2**24
MAX_LISTED_COLUMNS = 20


class TableChunk(NamedTuple):
    """At least one consecutive row: the line on which each starts, and cells by column index."""

    lines: NDArray[np.int64]
    columns: dict[int, Cells]

    def get_text(self, column: int, row: int) -> str:
        """Return one cell, without surrounding spaces."""
        return bytes(self.columns[column][row]).decode(errors="backslashreplace").strip()


class Ambiguity(NamedTuple):
    """A sign of damage that a valid file can also have, such as the labels "red" and "Red".

    The damage would explain an unexpected row from `first_line` to `last_line`.
    """

    message: str
    first_line: int = 0
    last_line: float = inf


class Table(ABC):
    """The columns of a file. `names` are as written, and are all empty if there is no header."""

    line_unit: ClassVar[str] = "line"

    def __init__(self, names: Sequence[str]) -> None:
        self.names = tuple(name.strip() for name in names)
        self.ambiguities: list[Ambiguity] = []
        self.unterminated_line: int | None = None
        """Set by `iterate_chunks`: the last line, if its last cell could have been truncated."""
        self.repeated_header_line: int | None = None
        """Set by `iterate_chunks`: the first repetition of the header. All are skipped."""
        self.comments: dict[int, str] = {}
        """Set by `iterate_chunks`: the first comments below the header, by line."""

    @abstractmethod
    def iterate_chunks(self, columns: Sequence[int]) -> Iterator[TableChunk]:
        """Yield the cells of `columns` for all rows. Each call invalidates earlier iterators."""

    def find_column(self, reference: str) -> int | None:
        """Return the index of the column with the name, or the number from 1, `reference`."""
        if is_column_number(reference):
            return int(reference) - 1 if 1 <= int(reference) <= len(self.names) else None
        key = normalize_name(reference)
        matches = [index for index, name in enumerate(self.names) if normalize_name(name) == key]
        if len(matches) > 1:
            raise InputError(
                f"columns {matches[0] + 1} and {matches[1] + 1} are both named "
                f"{quote_text(reference)}: rename one, or give its number"
            )
        return matches[0] if matches else None

    def format_column(self, column: int) -> str:
        """Return the quoted name of `column`, or its number if it has no name."""
        return quote_text(self.names[column], 40) if self.names[column] else str(column + 1)

    def describe_columns(self) -> str:
        """Return a clause that lists the columns, for an error message."""
        if not any(self.names):
            return f"the file has no header, and its column count is {len(self.names)}"
        listed = [
            f"{number} {quote_text(name, 40)}"
            for number, name in enumerate(self.names[:MAX_LISTED_COLUMNS], 1)
        ]
        if len(self.names) > MAX_LISTED_COLUMNS:
            listed.append(f"and {len(self.names) - MAX_LISTED_COLUMNS:,} more")
        return f"the columns are {', '.join(listed)}"


def is_column_number(reference: str) -> bool:
    """Return whether `reference` selects a column by position."""
    return reference.isascii() and reference.isdigit() and len(reference) < 10


def pack_chunks(lines: Sequence[int], columns: dict[int, list[bytes]]) -> Iterator[TableChunk]:
    """Convert lists of cells to arrays. An array pads each cell, so long cells split the chunk."""
    if not lines:
        return
    widths = {column: max(1, max(map(len, cells))) for column, cells in columns.items()}
    if len(lines) == 1 or len(lines) * sum(widths.values()) <= MAX_CHUNK_BYTES:
        arrays = {column: np.array(columns[column], f"S{widths[column]}") for column in columns}
        yield TableChunk(np.array(lines, np.int64), arrays)
        return
    for half in slice(len(lines) // 2), slice(len(lines) // 2, None):
        yield from pack_chunks(lines[half], {column: columns[column][half] for column in columns})
