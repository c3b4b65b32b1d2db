"""The numeric results of the proofs."""

from fractions import Fraction

from proofs.prover.intervals import format_certified
from proofs.theorems.exponents import (
    EXPERIMENTS_ALPHA,
    compute_best_alpha,
    compute_qrm2_alpha,
    get_largest_exponent,
)
from proofs.theorems.gamma import DECAY, GAMMA
from proofs.theorems.regret import MEMORY_CONSTANT, PULLS_CONSTANT
from proofs.theorems.sublinear import SIZES
from ucbm.algorithms.bounds import informative_horizon
from ucbm.algorithms.qucb_m import DEFAULT_ALPHA

DECIMAL_COUNT = 9

type Table = list[tuple[str, ...]]
"""Its first row is the heading."""


def build_constant_table() -> Table:
    """Return the constants. An enclosure certifies every digit."""
    default = Fraction(str(DEFAULT_ALPHA))
    rows = [
        ("γ", "1/(e·ln 2)", GAMMA, "0.53 to 0.531"),
        ("c", "log e/(1 + γ)", DECAY, ""),
        ("α*", "1/(3 + 2c)", compute_best_alpha(), "0.205"),
        ("1/α*", "3 + 2c", 1 / compute_best_alpha(), "4.9"),
        ("exponent of T at α*", "(1 + 3α*)/2", get_largest_exponent(compute_best_alpha()), "0.81"),
        (f"… at the default, {DEFAULT_ALPHA}", "(1 + 3α)/2", get_largest_exponent(default), ""),
        ("… at the experiments' 0.347", "(1 + 3α)/2", get_largest_exponent(EXPERIMENTS_ALPHA), ""),
        ("QRM2's α", "1/(1 + 2c)", compute_qrm2_alpha(), "0.347"),
        ("Lemma 4.5's constant", "2√6·(√2 + ½)(2 + √2)", MEMORY_CONSTANT, ""),
        ("Lemma 4.7's constant", "18√6·(2 + √2)", PULLS_CONSTANT, ""),
    ]
    return [
        ("Constant", "Closed form", "Value", "The paper prints"),
        *(
            (name, form, format_certified(value, DECIMAL_COUNT), printed)
            for name, form, value, printed in rows
        ),
    ]


def build_horizon_table() -> Table:
    """Return `informative_horizon` at each size, for our bound and for Theorem 4.1."""
    return [
        ("K", "M", "Our bound", "Theorem 4.1, if C = 1"),
        *(
            (*map(str, size), *(f"{informative_horizon(*size, constant=c):,}" for c in (None, 1)))
            for size in SIZES
        ),
    ]
