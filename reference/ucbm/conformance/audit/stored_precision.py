"""Detect rewards that were rounded before they were printed with more digits."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from ucbm.conformance.monitoring.block_statistics import Floats

MAX_DIGIT_COUNT = 6
RELATIVE_TOLERANCE = 2.0**-23
"""A rounded reward may since have been converted to a 32-bit float."""

HALF_PRECISION_ERROR = 2.0**-11
"""Half a unit of the last place for the conversion, and as much for its shortest decimal text."""


def compute_stored_error(chunks: Iterable[Floats], printing_error: float) -> float:
    """Return the error of the coarsest decimal or 16-bit format that holds all rewards, or 0.0.

    `printing_error` is the most by which printing has changed a reward.
    """
    digit_count, max_reward, is_half_precision = 1, 0.0, True
    for chunk in chunks:
        rewards = np.unique(chunk[chunk > np.finfo(np.float32).tiny])
        max_reward = max(max_reward, rewards.max(initial=0.0))
        while digit_count <= MAX_DIGIT_COUNT and not _fits_digit_count(rewards, digit_count):
            digit_count += 1
        is_half_precision = is_half_precision and _fits_half_precision(rewards, printing_error)
        if digit_count > MAX_DIGIT_COUNT and not is_half_precision:
            return 0.0
    errors = [HALF_PRECISION_ERROR if is_half_precision else 0.0]
    if digit_count <= MAX_DIGIT_COUNT and max_reward > 0:
        leading_exponent = min(-1, np.floor(np.log10(max_reward * (1 + RELATIVE_TOLERANCE))))
        errors.append(float(0.5 * 10.0 ** (leading_exponent + 1 - digit_count)))
    return max(errors)


def _fits_digit_count(rewards: Floats, digit_count: int) -> bool:
    """Rounding to decimal places also leaves at most that many significant digits."""
    scaled = rewards * 10.0 ** (digit_count - 1 - np.floor(np.log10(rewards)))
    return bool(np.allclose(scaled, scaled.round(), rtol=RELATIVE_TOLERANCE, atol=0))


def _fits_half_precision(rewards: Floats, printing_error: float) -> bool:
    """Return whether each reward is a 16-bit float, in full or as its shortest decimal text."""
    converted = rewards.astype(np.float16)
    if printing_error < 1e-6 and np.allclose(rewards, converted, rtol=0, atol=1e-6):
        return True
    return bool((_list_shortest_decimals()[converted.view(np.uint16)] == rewards).all())


@cache
def _list_shortest_decimals() -> Floats:
    """Return the value of the text of each 16-bit float from 0 to 1, indexed by its bits."""
    bit_patterns = np.arange(np.float16(1).view(np.uint16) + 1, dtype=np.uint16)
    return bit_patterns.view(np.float16).astype(str).astype(np.float64)
