"""Split a block with `numpy.loadtxt`, if each of its lines is one complete row or is skipped."""

from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np

from ucbm.tables.cells import Cells
from ucbm.tables.dialect import Dialect
from ucbm.tables.source import Block
from ucbm.tables.table import MAX_CHUNK_BYTES, TableChunk


def load_regular_block(
    block: Block, dialect: Dialect, columns: Sequence[int], skip_comment: Callable[[int, str], bool]
) -> TableChunk | None:
    """Return the rows of `block`, or None if `csv` might split them differently."""
    text, separator = block.text, dialect.separator
    if not text.isascii() if separator == " " else '"' in text and ' "' in text:
        return None
    content = text.removesuffix("\n").encode()
    characters = np.frombuffer(content + b"\n\n", np.uint8)
    ends = np.flatnonzero(characters[:-1] == ord("\n"))
    starts = np.concatenate([[0], ends[:-1] + 1])
    # loadtxt stores a string as Latin-1, so this makes it store the UTF-8 bytes.
    lines = content.decode("latin-1").split("\n")

    is_row = ends > starts
    may_start_skipped_line = np.zeros(256, np.bool_)
    may_start_skipped_line[[*f'#%/ \t"{separator}'.encode()]] = True
    first_characters = characters[starts + (characters[starts] == ord('"'))]
    for index in np.flatnonzero(may_start_skipped_line[first_characters]).tolist():
        line = content[starts[index] : ends[index]].decode()
        if not line.strip(f' \t"{separator}'):
            if '"' in line:
                return None
            is_row[index] = False
        elif skip_comment(block.first_line + index, line):
            is_row[index] = False
    if not is_row.all():
        lines = [*compress(lines, is_row.tolist())]

    width = int((ends - starts).max())
    if not lines or width * len(lines) * len(columns) > MAX_CHUNK_BYTES:
        return None
    formats = ["S1"] * len(dialect.names)
    for column in columns:
        formats[column] = f"S{width}"
    try:
        records = np.loadtxt(
            [*lines, lines[0]],  # An unclosed quote consumes this extra row.
            dtype=[(str(column), cell_format) for column, cell_format in enumerate(formats)],
            delimiter=None if separator == " " else separator,
            comments=None,
            quotechar='"',
            ndmin=1,
        )[:-1]
    except ValueError:
        return None
    if len(records) != len(lines):
        return None
    cells = {column: _trim_padding(records[str(column)]) for column in columns}
    return TableChunk(block.first_line + np.flatnonzero(is_row), cells)


def _trim_padding(cells: Cells) -> Cells:
    return cells.astype(f"S{max(1, np.strings.str_len(cells).max())}")
