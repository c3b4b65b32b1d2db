"""The exact ceiling of a rational power. In floats, 32768 ** 0.2 is 8.000000000000002."""

from decimal import Context, Decimal, localcontext
from fractions import Fraction
from math import ceil, floor

INITIAL_DIGITS = 40
GUARD_DIGITS = 10


def compute_power_ceiling(base: int, exponent: Fraction) -> int:
    """Return ⌈base^(p/q)⌉ for a positive `exponent` p/q: the minimum n with n^q ≥ base^p."""
    p, q = exponent.as_integer_ratio()
    digit_count = INITIAL_DIGITS
    while True:
        with localcontext(Context(prec=digit_count + GUARD_DIGITS)):
            estimate = Fraction((Decimal(base).ln() * p / q).exp())
        error = estimate * Fraction(1, 10**digit_count)
        lower_bound, upper_bound = estimate - error, estimate + error
        if ceil(lower_bound) == ceil(upper_bound):
            return ceil(upper_bound)
        # The interval contains an integer. The power equals it only if `base` is a perfect q-th
        # power, which needs a small q. Otherwise more digits separate the two.
        if base == 1 or (q < base.bit_length() and floor(upper_bound) ** q == base**p):
            return floor(upper_bound)
        digit_count *= 2
