"""Interpret the text of cells: names, numbers and the markers that programs write."""

import re
from decimal import Decimal
from unicodedata import normalize

import msgspec
import numpy as np
from numpy.typing import NDArray

type Cells = NDArray[np.bytes_]
"""The cells of one column, in UTF-8. An absent cell is empty."""

NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d{1,4})?( ?%)?", re.ASCII | re.IGNORECASE)
BOOLEAN_LITERALS = {"true": "1", "false": "0"}
SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|[A-Z]+(/0)?!|#+$)", re.IGNORECASE)
MISSING_MARKERS = frozenset({"na", "n/a", "<na>", "nan", "null", "none", "missing"})
SUMMARY_LABEL = re.compile(
    r"((grand|overall) )?((sub)?totals?|sum|average|avg|mean|median|count|overall)( \w+)?:?",
    re.IGNORECASE,
)

_decode_floats = msgspec.json.Decoder(list[float]).decode


def normalize_text(cell: str) -> str:
    """Return one spelling for all the texts that are displayed as `cell` is."""
    return " ".join(normalize("NFKC", cell).replace("\0", "").replace("\ufeff", "").split())


def normalize_name(cell: str) -> str:
    """Return a column's name without its letter case, comment marker and quotes."""
    return normalize_text(cell).lstrip("#% ").strip("'\"").casefold()


def parse_decimal(cell: str) -> Decimal | None:
    """Return the number in `cell` with its printed digits, or None. A comma is a decimal mark."""
    text = normalize_text(cell)
    text = BOOLEAN_LITERALS.get(text.lower(), text)
    if not NUMBER.fullmatch(text):
        return None
    number = Decimal(text.rstrip("% ").replace(",", "."))
    return number.scaleb(-2) if text.endswith("%") else number


def parse_plain_numbers(cells: Cells) -> NDArray[np.float64] | None:
    """Return the values of `cells` if all are numbers in JSON's syntax, with either decimal mark.

    The padded cells become one JSON array, so that no string is created for each of them.
    """
    characters = np.ascontiguousarray(cells).view(np.uint8).reshape(len(cells), -1)
    if cells.itemsize == 1 and cells.tobytes().isdigit():
        return (characters[:, 0] - ord("0")).astype(np.float64)
    array_text = np.full((len(cells), cells.itemsize + 1), ord("|"), np.uint8)
    array_text[:, :-1] = characters
    content = array_text.tobytes()[:-1].translate(bytes.maketrans(b"\0,|", b" .,"))
    try:
        values = _decode_floats(b"[" + content + b"]")
    except msgspec.DecodeError:
        return None
    return np.fromiter(values, np.float64, len(values)) if len(values) == len(cells) else None
