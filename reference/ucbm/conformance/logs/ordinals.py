"""Convert steps and timestamps to numbers that have their order. An invalid cell is NaN."""

import re
import warnings
from datetime import date
from functools import lru_cache
from math import nan

import numpy as np
from numpy.typing import NDArray

from ucbm.tables.cells import Cells, normalize_text, parse_decimal, parse_plain_numbers

GROUPED_INTEGER = re.compile(r"[1-9]\d{0,2}(?:([,. '’])\d{3})(?:\1\d{3})*", re.ASCII)
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
TIMESTAMP = re.compile(
    r"(?:[a-z]+day,? |(?:mon|tue|wed|thu|fri|sat|sun),? )?"
    r"(?:(\d{1,4}|[a-z]{3,9})[-/. ]+(\d\d?|[a-z]{3,9})[-/., ]+(\d{1,4})[t, ]*)?"
    r"(?:(\d{1,6}):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?([ap]m)?)? ?(?:z|utc|gmt|[+-]\d\d:?\d\d)?",
    re.ASCII,
)


def parse_steps(cells: Cells, is_grouped: bool) -> NDArray[np.float64]:
    """Parse numbers. If `is_grouped`, "1,000" and "1.000" are one thousand."""
    content = cells.tobytes()
    may_have_groups = is_grouped and (b"," in content or b"." in content)
    values = None if may_have_groups else parse_plain_numbers(cells)
    if values is not None:
        return values
    return np.array([_parse_step(text, is_grouped) for text in _list_texts(cells)])


def _parse_step(text: str, is_grouped: bool) -> float:
    if is_grouped and (match := GROUPED_INTEGER.fullmatch(text)):
        return float(text.replace(match[1], ""))
    return nan if (number := parse_decimal(text)) is None else float(number)


def parse_timestamps(cells: Cells, is_day_first: bool) -> NDArray[np.float64]:
    """Return microseconds since 1970. `is_day_first` is the interpretation of 01/02/2027."""
    try:
        with warnings.catch_warnings(action="ignore"):  # NumPy warns as it applies a UTC offset.
            times = np.strings.strip(cells, b" Z").astype("datetime64[us]")
        if np.strings.find(cells[0], b"-") >= 4:  # NumPy would also read 01-02-27, as year 1.
            return np.where(np.isnat(times), nan, times.astype(np.float64))
    except ValueError, OverflowError:
        pass
    spellings, inverse = np.unique(cells, return_inverse=True)
    texts = _list_texts(spellings)
    return np.array([_parse_timestamp(text.lower(), is_day_first) for text in texts])[inverse]


def _parse_timestamp(text: str, is_day_first: bool) -> float:
    match = TIMESTAMP.fullmatch(text)
    if not match or not (match[1] or match[4]):
        return nan
    first, middle, last, hour, minute, second, meridiem = match.groups()
    hours = int(hour or 0)
    if meridiem:
        hours = hours % 12 + (12 if meridiem == "pm" else 0)
    seconds = 3600 * hours + 60 * int(minute or 0) + float((second or "0").replace(",", "."))
    days = _count_days(first, middle, last, is_day_first) if first else 0
    return 1e6 * (86400 * days + seconds)


@lru_cache(maxsize=1024)
def _count_days(first: str, second: str, third: str, is_day_first: bool) -> float:
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, third
    elif second.isalpha() or (is_day_first and first.isdigit()):
        day, month, year = first, second, third
    else:
        month, day, year = first, second, third
    try:
        month_number = MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month)
        full_year = int(year) + (2000 if len(year) <= 2 else 0)
        return (date(full_year, month_number, int(day)) - date(1970, 1, 1)).days
    except ValueError:
        return nan


def _list_texts(cells: Cells) -> list[str]:
    return [normalize_text(cell.decode(errors="replace")) for cell in cells.tolist()]
