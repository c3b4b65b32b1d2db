"""Number the labels of arms and runs, and find the labels that are signs of damage."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from ucbm.algorithms.types import InputError
from ucbm.tables.cells import MISSING_MARKERS, SPREADSHEET_ERROR, SUMMARY_LABEL, normalize_text
from ucbm.tables.table import Ambiguity, TableChunk
from ucbm.text import quote_text

NUMERIC_LABEL = re.compile(r"[+-]?\d{1,40}([.,]0*)?|[+-]?\d([.,]\d{0,40})?[eE]\+?\d\d?", re.ASCII)
INTEGER_LABEL = re.compile(r"-?\d+", re.ASCII)
MAX_SUMMARY_ROW_COUNT = 8


def normalize_label(cell: str) -> str:
    """Return one spelling for 3, 3.0 and 3e+00, and for names that are displayed the same."""
    label = normalize_text(cell)
    if not NUMERIC_LABEL.fullmatch(label):
        return label
    number = Decimal(label.replace(",", "."))
    return str(int(number)) if number == int(number) else label


class LabelEncoder:
    """Number the distinct labels in `columns`, in order of first appearance."""

    def __init__(self, subject: str, columns: Sequence[int], line_unit: str) -> None:
        self._subject, self._columns, self._line_unit = subject, columns, line_unit
        self._codes_by_cell: dict[object, int] = {}
        self._codes_by_label: dict[tuple[str, ...], int] = {}
        self.labels: list[str] = []
        self.first_lines: list[int] = []
        self.counts = np.zeros(0, np.int64)

    def encode_chunk(self, chunk: TableChunk) -> NDArray[np.int32]:
        """Return each row's index into `labels`."""
        first_cells, *other_cells = (chunk.columns[column] for column in self._columns)
        if other_cells or first_cells.itemsize > 8:
            codes = self._look_up(chunk, self._list_keys(chunk))
        else:  # A short cell fits an integer, so NumPy finds the distinct cells quickly.
            integers = first_cells.astype("S8").view(np.uint64)
            distinct, _ = np.unique(integers, return_counts=True)  # Sorts, and does not hash.
            keys = distinct.view("S8").tolist()
            codes = self._look_up(chunk, keys)[np.searchsorted(distinct, integers)]
        if len(self.counts) < len(self.labels):
            self.counts = np.pad(self.counts, (0, 2 * len(self.labels) - len(self.counts)))
        np.add.at(self.counts, codes, 1)
        return codes

    def _list_keys(self, chunk: TableChunk) -> list[object]:
        lists = [chunk.columns[column].tolist() for column in self._columns]
        return lists[0] if len(lists) == 1 else [*zip(*lists, strict=True)]

    def _look_up(self, chunk: TableChunk, keys: list[object]) -> NDArray[np.int32]:
        """Return the codes of `keys`. If one is new, first add the labels of `chunk` in order."""
        try:
            return np.fromiter(map(self._codes_by_cell.__getitem__, keys), np.int32, len(keys))
        except KeyError:
            for row, key in enumerate(self._list_keys(chunk)):
                if key not in self._codes_by_cell:
                    self._codes_by_cell[key] = self._add_label(chunk, row)
            return self._look_up(chunk, keys)

    def _add_label(self, chunk: TableChunk, row: int) -> int:
        line = int(chunk.lines[row])
        parts = tuple(normalize_label(chunk.get_text(column, row)) for column in self._columns)
        for part in parts:
            if part.casefold() in ("", "nan") or SPREADSHEET_ERROR.fullmatch(part):
                raise InputError(
                    f"{self._line_unit} {line}: the {self._subject} is missing ({quote_text(part)})"
                )
        if parts not in self._codes_by_label:
            self._codes_by_label[parts] = len(self.labels)
            self.labels.append(", ".join(parts))
            self.first_lines.append(line)
        return self._codes_by_label[parts]


def reject_non_arms(arms: LabelEncoder, last_lines: Sequence[int], line_unit: str) -> None:
    """Raise InputError for a totals row among `last_lines`, or a row commented out with "#"."""
    labels = {*arms.labels}
    for label, line in zip(arms.labels, arms.first_lines, strict=True):
        if label.startswith("#") and normalize_label(label[1:]) in labels:
            raise InputError(
                f"{line_unit} {line}: the arm {quote_text(label)} is the arm "
                f'{quote_text(label[1:])} after a "#". Begin a comment with "# "'
            )

    # A totals row is one of the last rows, each of which has a label that no other row has.
    code = len(arms.labels)
    for line in reversed(last_lines[-MAX_SUMMARY_ROW_COUNT:]):
        if code <= 1 or arms.first_lines[code - 1] != line:
            break
        code -= 1
    if arms.counts[:code].sum() == code:  # No arm has a second pull, so new labels are expected.
        return
    are_numbered = all(map(INTEGER_LABEL.fullmatch, arms.labels[:code]))
    for label, line in zip(arms.labels[code:], arms.first_lines[code:], strict=True):
        if SUMMARY_LABEL.fullmatch(label) or (are_numbered and not INTEGER_LABEL.fullmatch(label)):
            raise InputError(f"{line_unit} {line}: {quote_text(label)} is a totals row: delete it")


def iterate_label_ambiguities(arms: LabelEncoder, line_unit: str) -> Iterator[Ambiguity]:
    """Yield the labels that may be a second spelling, a missing value or a subtotal."""
    text_label_count = sum(not INTEGER_LABEL.fullmatch(label) for label in arms.labels)
    spellings: dict[str, str] = {}
    has_second_spelling = False
    for label, line, count in zip(arms.labels, arms.first_lines, arms.counts, strict=False):
        first_spelling = spellings.setdefault(label.casefold().strip(".,;:*_'\""), label)
        if first_spelling != label and not has_second_spelling:
            has_second_spelling = True
            yield Ambiguity(
                f"{line_unit} {line}: the arms {quote_text(first_spelling)} and "
                f"{quote_text(label)} differ only in case or punctuation. Use one spelling, or "
                "rename one of the arms",
                line,
            )
        is_marker = label.casefold() in MISSING_MARKERS
        is_suspect = is_marker or SUMMARY_LABEL.fullmatch(label)
        if is_suspect and (count == 1 or line != arms.first_lines[0]):
            meaning = "a missing value" if is_marker else "a totals row"
            message = f"{line_unit} {line}: the arm {quote_text(label)} may be {meaning}"
            ambiguity = Ambiguity(f"{message}. If it is an arm, rename it", line)
            is_plausible_arm = count > 1 and text_label_count > 1
            yield ambiguity._replace(last_line=line) if is_plausible_arm else ambiguity
