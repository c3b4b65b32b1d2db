"""Read the arms' means from a file or from arguments (docs/files.md#means)."""

import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from pathlib import Path
from typing import IO, NamedTuple

from ucbm.algorithms.types import InputError
from ucbm.tables.cells import SUMMARY_LABEL, normalize_name, parse_decimal
from ucbm.tables.dialect import SEPARATORS, is_value
from ucbm.tables.reader import open_table
from ucbm.tables.source import iterate_blocks, open_seekable, read_signature
from ucbm.tables.table import Table
from ucbm.text import quote_text

MAX_CELL_COUNT = 10_000_000
MEAN_NAME = re.compile(r"((arm|true)[ _.]?)?means?([ _.]?rewards?)?|mu|μ|p|probs?|probability")
FRACTION = re.compile(r"[.,]\d")
LIST_LITERAL = re.compile(r"\s*\[([^][;\"']*)\]\s*")


class Cell(NamedTuple):
    """One cell, and its location for an error message."""

    text: str
    line: int


def parse_means(arguments: Sequence[str]) -> tuple[float, ...]:
    """Parse the arguments of --means, which are separated by commas or by spaces, but not both."""
    text = " ".join(arguments)
    try:
        return _parse_list(match[1] if (match := LIST_LITERAL.fullmatch(text)) else text)
    except InputError as error:
        raise InputError(f"--means: {error}") from None


def read_means(path: Path) -> tuple[float, ...]:
    """Read a list, a row or a column of means from `path`, where "-" is standard input."""
    try:
        with open_seekable(path) as file:
            items = _read_list_literal(file)
            return _resolve_commas(file) if items is None else _parse_list(items)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _parse_list(text: str) -> tuple[float, ...]:
    """Parse means that are separated by commas or by whitespace, but not both."""
    text = text.strip().removesuffix(",")
    items = [item.strip() for item in text.split(",")] if "," in text else text.split()
    if any(len(item.split()) > 1 for item in items):
        raise InputError(
            f"the list mixes commas and spaces in {quote_text(text)}, so the number of means is "
            "ambiguous. Use one separator, and decimal points"
        )
    return tuple(map(_parse_mean, items or [""]))


def _read_list_literal(file: IO[bytes]) -> str | None:
    """Return the text between the brackets if `file` is one list, on any number of lines."""
    if not read_signature(file).removeprefix(BOM_UTF8).lstrip().startswith(b"["):
        return None
    text = "".join(block.text for block in iterate_blocks(file))
    if "]" not in text:
        raise InputError("the list has no closing bracket, so the file may be truncated")
    return match[1] if (match := LIST_LITERAL.fullmatch(text)) else None


def _resolve_commas(file: IO[bytes]) -> tuple[float, ...]:
    """Read commas as separators and as decimal marks. The valid interpretations must agree."""
    results, errors = list[tuple[float, ...]](), list[InputError]()
    for separators in SEPARATORS, SEPARATORS.replace(",", ""):
        try:
            table = open_table(file, separators=separators)
            if "," in separators or not any("," in name for name in table.names):
                results.append(_extract_means(table))
        except InputError as error:
            errors.append(error)
    if not results:
        raise errors[0]
    if results[0] != results[-1]:
        separated, decimal = (quote_text(" ".join(f"{m:g}" for m in r[:9]), 40) for r in results)
        raise InputError(
            f"the commas are ambiguous: the means are {separated} if they are separators, and "
            f"{decimal} if they are decimal commas. Write each mean with a decimal point"
        )
    return results[0]


def _extract_means(table: Table) -> tuple[float, ...]:
    means = []
    for cell in _select_cells(table, _read_columns(table)):
        try:
            means.append(_parse_mean(cell.text))
        except InputError as error:
            raise InputError(f"{table.line_unit} {cell.line}: {error}") from None
    return tuple(means)


def _read_columns(table: Table) -> dict[int, list[Cell]]:
    """Return the cells by column, without the empty columns on either side."""
    if table.ambiguities:
        raise InputError(table.ambiguities[0].message)
    columns: dict[int, list[Cell]] = {column: [] for column in range(len(table.names))}
    for chunk in table.iterate_chunks([*columns]) if columns else ():
        for column, cells in columns.items():
            texts = (cell.decode().strip() for cell in chunk.columns[column].tolist())
            cells += map(Cell, texts, chunk.lines.tolist(), strict=True)
        if len(columns) * len(columns[0]) > MAX_CELL_COUNT:
            raise InputError(f"the file has more than {MAX_CELL_COUNT:,} cells")
    if table.repeated_header_line:
        raise InputError(f"line {table.repeated_header_line} repeats the header")
    filled = [column for column, cells in columns.items() if any(cell.text for cell in cells)]
    if not filled:
        raise InputError("the file has no row of numbers")
    return {column: columns[column] for column in range(filled[0], filled[-1] + 1)}


def _select_cells(table: Table, columns: dict[int, list[Cell]]) -> list[Cell]:
    """Return the column or the row that holds the means."""
    names = [table.names[column] for column in columns]
    named = [
        column for column in columns if MEAN_NAME.fullmatch(normalize_name(table.names[column]))
    ]
    if len(named) == 1:
        return _validate_column(table, columns, named[0])

    row_count = len(columns[min(columns)])
    last_row = [cells[-1] for cells in columns.values()]
    if len(columns) > 1 and row_count == 1:
        return _select_row(last_row, names)
    if row_count == 2 and not any(names) and _is_numbered_row(columns):
        return _select_row(last_row, names)

    candidates = [column for column, cells in columns.items() if not _is_label_column(cells)]
    column = candidates[0] if candidates else max(columns)
    # In the rows "0,9" and "0,8", the 9 and the 8 are not labels of two zeros.
    is_plausible = column == max(columns) or any("." in cell.text for cell in columns[column])
    if len(candidates) > 1 or not is_plausible:
        raise InputError(
            f"expected one row or one column of means, got {row_count} rows of {len(columns)} "
            f"cells ({table.describe_columns()}). Name the column of the means 'mean'"
        )
    return _validate_column(table, columns, column)


def _is_numbered_row(columns: dict[int, list[Cell]]) -> bool:
    """Return whether the first row numbers the arms from 0 or 1."""
    texts = [cells[0].text for cells in columns.values()]
    numbers = texts if is_value(texts[0]) else texts[1:]
    is_numbered = any(
        numbers == [*map(str, range(first, first + len(numbers)))] for first in (0, 1)
    )
    is_index = len(columns) == 2 and _is_label_column(columns[min(columns)])
    return len(numbers) > 1 and is_numbered and not is_index


def _validate_column(table: Table, columns: dict[int, list[Cell]], column: int) -> list[Cell]:
    """Return the cells of `column`, unless its first or last line may be misread."""
    name, cells = table.names[column], columns[column]
    for *earlier_cells, last in columns.values():
        if earlier_cells and SUMMARY_LABEL.fullmatch(last.text):
            raise InputError(
                f"{table.line_unit} {last.line}: {quote_text(last.text)} may be a totals row. "
                "Delete it, or rename the arm"
            )
    if FRACTION.search(name):
        raise InputError(f"the header {quote_text(name)} may be a mistyped mean")
    first_values = [each[0].text for each in columns.values() if is_value(each[0].text)]
    if first_values == [cells[0].text] == ["0"] and not name:
        raise InputError(
            f"line {cells[0].line}: '0' is either a mean, or the default header of pandas. Write "
            "a mean as 0.0, or a header as 'mean'"
        )
    return cells


def _select_row(cells: list[Cell], names: list[str]) -> list[Cell]:
    """Return `cells` without the brackets of a list, or without a row label."""
    first, *middle, last = cells
    if first.text.startswith("[") and last.text.endswith("]"):
        return [first._replace(text=first.text[1:]), *middle, last._replace(text=last.text[:-1])]
    is_row_index = any(names) and not names[0]
    is_label = bool(first.text) and not is_value(first.text) and not FRACTION.search(first.text)
    return cells[1:] if is_row_index or is_label or first.text == "[1]" else cells


def _is_label_column(cells: list[Cell]) -> bool:
    """Return whether `cells` are distinct names or integers, as an index column is."""
    labels = {cell.text for cell in cells if cell.text}
    numbers = (parse_decimal(label) for label in labels)
    return len(labels) == len(cells) and all(n is None or n == int(n) for n in numbers)


def _parse_mean(text: str) -> float:
    number = parse_decimal(text)
    if number is None or not 0 <= number <= 1:
        raise InputError(f"a mean must be a number from 0 to 1, got {quote_text(text)}")
    return float(number)
