"""Detect the separator and the header of delimited text, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ucbm.tables.cells import (
    BOOLEAN_LITERALS,
    MISSING_MARKERS,
    SPREADSHEET_ERROR,
    normalize_name,
    parse_decimal,
)

SEPARATORS = ",;\t| "
"""In order of preference. The space stands for any run of spaces and tabs."""

SAMPLE_ROW_COUNT = 20
COMMENT = re.compile(r'\s*"?([#%]+|//)(\s|$)')
VALUE_START = re.compile(r"\[?[+-]?([.,]?\d|inf(inity)?$)", re.IGNORECASE)


class Dialect(NamedTuple):
    """How to split the lines that follow the first `skipped_line_count`."""

    separator: str
    names: list[str]
    skipped_line_count: int
    header: str | None = None
    """The line that `names` come from."""


def split_line(line: str, separator: str) -> list[str]:
    """Return the stripped cells of one line."""
    text = line.replace("\t", " ").strip() if separator == " " else line
    cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def is_value(cell: str) -> bool:
    """Return whether `cell` cannot be a column name: a number, a date or a missing value."""
    word = cell.lower()
    is_marker = word in MISSING_MARKERS or word in BOOLEAN_LITERALS
    return is_marker or bool(VALUE_START.match(cell) or SPREADSHEET_ERROR.match(cell))


def detect_dialect(
    head: Sequence[str], required_names: Collection[str], separators: str
) -> Dialect:
    """Return the dialect whose header has `required_names`, or else infer it from the rows."""
    return _find_named_header(head, required_names, separators) or _infer_dialect(head, separators)


def list_rows(lines: Sequence[str], separator: str) -> dict[int, list[str]]:
    """Return the cells of each line that is not empty or a comment, by the index of the line."""
    rows = ((index, split_line(line, separator)) for index, line in enumerate(lines))
    return {index: cells for index, cells in rows if any(cells) and not COMMENT.match(lines[index])}


def is_data_row(cells: list[str], later_rows: Collection[list[str]]) -> bool:
    """Return whether `cells` are like `later_rows`, unlike a title or a setting such as "K,6"."""
    labels = [(column, cell) for column, cell in enumerate(cells) if cell and not is_value(cell)]
    if not labels:
        return True
    return any(row[column : column + 1] == [cell] for column, cell in labels for row in later_rows)


def _find_named_header(
    head: Sequence[str], required_names: Collection[str], separators: str
) -> Dialect | None:
    keys = {*map(normalize_name, required_names)}
    found: Dialect | None = None
    for index, line in enumerate(head if keys else ()):
        text = normalize_name(line)
        if (found and line == found.header) or not all(key in text for key in keys):
            continue
        for separator in separators:
            if keys <= {*map(normalize_name, _split_header(line, separator))}:
                found = _build_dialect(head, index, separator, separators)
                # A comment or a title, such as "Arm and reward by step", yields to a later header.
                if separator != " " and not COMMENT.match(line):
                    return found
                break
    return found


def _split_header(line: str, separator: str) -> list[str]:
    return split_line(re.sub(r"^\s*[#%]+\s*", "", line), separator)


def _build_dialect(head: Sequence[str], index: int, separator: str, separators: str) -> Dialect:
    """Return the dialect whose header is line `index` of `head`, split at `separator`."""
    header, body = head[index], head[index + 1 : index + 1 + SAMPLE_ROW_COUNT]
    names = _split_header(header, separator)
    if COMMENT.match(header):  # numpy.savetxt does not put its delimiter into the header.
        row_separator = _infer_separator(body, separator + separators)
        if len(names) in map(len, list_rows(body, row_separator).values()):
            separator = row_separator
    if _has_row_names(body, separator, len(names)):
        names = ["", *names]
    return Dialect(separator, names, index + 1, header)


def _has_row_names(body: Sequence[str], separator: str, name_count: int) -> bool:
    """Return whether each row starts with the row name of R's write.table, which has no header."""
    rows = list_rows(body, separator)
    # Without quotes, a decimal comma also gives a comma-separated row an extra cell.
    return len({cells[0] for cells in rows.values()}) == len(rows) > 0 and all(
        len(cells) == name_count + 1
        and cells[-1]
        and (body[index].startswith('"') or (separator != "," and cells[0].isdigit()))
        for index, cells in rows.items()
    )


def _infer_separator(lines: Sequence[str], separators: str) -> str:
    """Return the separator under which the greatest share of the cells are numbers."""

    def compute_score(separator: str) -> tuple[float, bool]:
        rows = [*list_rows(lines[-SAMPLE_ROW_COUNT:], separator).values()]
        rows = [row for row in rows if any(map(is_value, row))]
        cells = [cell for row in rows for cell in row[:SAMPLE_ROW_COUNT] if cell]
        number_count = sum(parse_decimal(cell) is not None for cell in cells)
        return number_count / max(1, len(cells)), any(len(row) > 1 for row in rows)

    return max(separators, key=compute_score)


def _infer_dialect(head: Sequence[str], separators: str) -> Dialect:
    """The header is a line of names above the first row of data that is as wide as the rows."""
    content = [line for line in head if line.strip(SEPARATORS) and not COMMENT.match(line)]
    separator = _infer_separator(content, separators)
    rows = list_rows(head, separator)
    value_rows = {index: cells for index, cells in rows.items() if any(map(is_value, cells))}
    if not value_rows:
        index = min(rows, default=0)
        return Dialect(separator, rows.get(index, []), index + 1, head[index])

    width = Counter(map(_count_cells, value_rows.values())).most_common(1)[0][0]
    first_data_index = next(
        index
        for index, cells in rows.items()
        if (index in value_rows and _count_cells(cells) >= width)
        or is_data_row(cells, value_rows.values())
    )
    first_cells = rows[first_data_index]
    if first_cells[:width] == ["", *map(str, range(width - 1))]:
        return Dialect(separator, first_cells, first_data_index + 1)  # pandas' default header.

    found: Dialect | None = None
    for index in reversed(range(first_data_index)):
        if found and (index not in rows or width == 1):
            break
        if index in rows and index not in value_rows:
            dialect = _build_dialect(head, index, separator, separators)
            # Of adjacent candidates the first is the header, so that no damaged row is dropped.
            found = dialect if _count_cells(dialect.names) >= width else found
    if found:
        return found
    start = min(first_data_index, *value_rows)
    if start > 0 and COMMENT.match(head[start - 1]):
        for header_separator in separator + separators:
            if len(names := _split_header(head[start - 1], header_separator)) == width:
                return Dialect(separator, names, start, head[start - 1])
    return Dialect(separator, [""] * width, start)


def _count_cells(cells: list[str]) -> int:
    """Return the number of `cells`, without the empty ones at the end."""
    return max((number for number, cell in enumerate(cells, 1) if cell), default=0)
