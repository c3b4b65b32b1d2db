"""Parse a column of rewards, and measure the precision with which they are printed."""

import numpy as np
from numpy.typing import NDArray

from ucbm.algorithms.types import InputError
from ucbm.tables.cells import SUMMARY_LABEL, Cells, parse_decimal, parse_plain_numbers
from ucbm.tables.table import TableChunk
from ucbm.text import quote_text

FLOAT_DIGIT_COUNT = 15
"""With this many printed digits, more would not matter, and so they are not counted."""


class RewardParser:
    """Parse `column` of each chunk."""

    def __init__(self, column: int, line_unit: str) -> None:
        self._column, self._line_unit = column, line_unit
        self._decimal_count = 0.0
        self._significant_count = 0.0
        self._max_reward = 0.0
        self.has_exact_ends = True

    def parse_chunk(self, chunk: TableChunk) -> NDArray[np.float64]:
        """Return the rewards, or raise InputError for the first that is not from 0 to 1."""
        cells = chunk.columns[self._column]
        rewards = parse_plain_numbers(cells)
        if rewards is None:
            spellings, inverse = np.unique(cells, return_inverse=True)
            cells = np.array([*map(_respell_number, spellings.tolist())])
            printed_rewards = cells.astype(np.float64)
            rewards = printed_rewards[inverse]
        else:
            printed_rewards = rewards
        if not (is_valid := (rewards >= 0) & (rewards <= 1)).all():
            raise self._build_error(chunk, int(is_valid.argmin()))
        self._max_reward = max(self._max_reward, rewards.max())
        if self.has_exact_ends:
            ends = cells[(printed_rewards == 0) | (printed_rewards == 1)]
            self.has_exact_ends = _are_integers(ends)
        if min(self._decimal_count, self._significant_count) < FLOAT_DIGIT_COUNT:
            self._count_digits(cells, printed_rewards)
        return rewards

    def compute_rounding_error(self) -> float:
        """Return the most by which printing can have changed a reward. Integers are exact.

        Printing kept a number of either decimal places or significant digits. Allow for both.
        """
        if self._decimal_count == 0:
            return 0.0
        exponent = -self._decimal_count
        if self._max_reward > 0:
            # A reward that is printed as 1 was not above 1, so its leading digit was a tenth.
            leading_exponent = min(-1, np.floor(np.log10(self._max_reward)))
            exponent = max(exponent, leading_exponent + 1 - self._significant_count)
        return float(0.5 * 10.0**exponent)

    def _count_digits(self, cells: Cells, rewards: NDArray[np.float64]) -> None:
        if _are_integers(cells):
            self._significant_count = max(self._significant_count, 1)
            return
        content = cells.tobytes()
        mantissas = np.frombuffer(content.translate(bytes.maketrans(b"E,", b"e.")), cells.dtype)
        if any(space in content for space in b" \t\n"):
            mantissas = np.strings.strip(mantissas)
        exponents = np.zeros(len(cells))
        if b"e" in content or b"E" in content:
            mantissas, _, exponent_texts = np.strings.partition(mantissas, b"e")
            has_exponent = exponent_texts != b""
            exponents[has_exponent] = exponent_texts[has_exponent].astype(np.float64)
        points = np.strings.find(mantissas, b".")
        decimals = np.where(points < 0, 0, np.strings.str_len(mantissas) - points - 1) - exponents
        self._decimal_count = max(self._decimal_count, decimals.max())
        if (is_positive := rewards > 0).any():
            digits = decimals[is_positive] + np.floor(np.log10(rewards[is_positive])) + 1
            self._significant_count = max(self._significant_count, digits.max())

    def _build_error(self, chunk: TableChunk, row: int) -> InputError:
        text = chunk.get_text(self._column, row)
        cause = f"the reward must be a number from 0 to 1, got {quote_text(text)}"
        if not text:
            cause = "the reward is missing"
        if any(SUMMARY_LABEL.fullmatch(chunk.get_text(column, row)) for column in chunk.columns):
            cause += ". If this is a totals row, delete it"
        return InputError(f"{self._line_unit} {chunk.lines[row]}: {cause}")


def _are_integers(cells: Cells) -> bool:
    content = cells.tobytes()
    return not any(character in content for character in b".,eE")


def _respell_number(cell: bytes) -> bytes:
    """Return "0.50" for "50%", and so on, or "nan" if `cell` is not a number."""
    number = parse_decimal(cell.decode(errors="replace"))
    return b"nan" if number is None else str(number).encode()
