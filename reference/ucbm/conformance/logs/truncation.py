"""Detect a last cell that was cut short, in a file that does not end with a newline."""

from collections.abc import Collection, Sequence

import numpy as np

from ucbm.algorithms.types import InputError
from ucbm.tables.cells import Cells
from ucbm.tables.table import Ambiguity
from ucbm.text import quote_text

MIN_COMPARED_ROW_COUNT = 20
MAX_LENGTH_VARIATION = 4
"""The shortest representations of full-precision floats differ in length by about this much."""

ADVICE = "Delete the line, or end it with a newline if it is complete"


def reject_truncated_reward(chunks: Sequence[Cells], line: int) -> None:
    """Raise InputError if the last cell of `chunks` is shorter than the others' format allows."""
    lengths = np.concatenate([np.strings.str_len(cells) for cells in chunks])
    last_cell = chunks[-1][-1].decode()
    if len(lengths) <= MIN_COMPARED_ROW_COUNT or not last_cell.startswith("0"):
        return
    shortest, longest = lengths[:-1].min(), lengths[:-1].max()
    if lengths[-1] < shortest - (0 if shortest == longest else MAX_LENGTH_VARIATION):
        raise InputError(
            f"line {line}: the last line is truncated: its reward {quote_text(last_cell)} "
            f"is shorter than the others, and it has no line ending. {ADVICE}"
        )


def find_truncated_label(label: str, labels: Collection[str], line: int) -> Ambiguity | None:
    """Return an ambiguity if `label`, the last cell of the file, is a prefix of one of `labels`."""
    if not any(other != label and other.startswith(label) for other in labels):
        return None
    message = f"line {line} has no line ending, so its arm {quote_text(label)} may be truncated"
    return Ambiguity(f"{message}. {ADVICE}", line)
