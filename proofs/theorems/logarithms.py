"""The calculus that the proofs need, all from three facts that define log and 2^x.

As in the paper, log is to base 2.
"""

from collections.abc import Iterable

from proofs.prover.statements import definition, theorem
from proofs.prover.tactics import Proof
from proofs.prover.terms import E, Real, Term, exp2, is_ascending, log, make_opaque, sqrt

LOG_E = log(E)


@definition()
def log_of_product(p: Proof, product: Real, x: Real, y: Real) -> None:
    """log xy = log x + log y."""
    p.state_hypotheses(x > 0, y > 0, product == x * y)
    p.derive_conclusions(log(product) == log(x) + log(y))


@definition()
def log_below_tangent(p: Proof, x: Real) -> None:
    """log x ≤ (x − 1)·log e."""
    p.state_hypotheses(x > 0)
    p.derive_conclusions(log(x) <= (x - 1) * LOG_E)


@definition()
def log_of_power(p: Proof, x: Real) -> None:
    """2^x is the positive number whose logarithm is x."""
    p.derive_conclusions(exp2(x) > 0, log(exp2(x)) == x)


@theorem
def log_increases(p: Proof, x: Real, y: Real) -> None:
    """Positive numbers are in the same order as their logarithms."""
    p.state_hypotheses(x > 0, y > 0)
    for a, b in ((x, y), (y, x)):
        p.apply_lemma(log_of_product, a, a / b, b, by=[])
        p.apply_lemma(log_below_tangent, a / b, by=[])
    p.derive_conclusions((x <= y) == (log(x) <= log(y)), (x < y) == (log(x) < log(y)))
    p.add_negative_control(log(x) < log(y), x=3, y=3)


@theorem
def powers_increase(p: Proof, x: Real, y: Real) -> None:
    """2^x is positive, and grows with x."""
    p.apply_lemma(log_of_power, x)
    p.apply_lemma(log_of_power, y)
    p.apply_lemma(log_increases, exp2(x), exp2(y))
    p.derive_conclusions(exp2(x) > 0, exp2(y) > 0)
    p.derive_conclusions((x <= y) == (exp2(x) <= exp2(y)), (x < y) == (exp2(x) < exp2(y)))
    p.add_negative_control(exp2(x) > 1, x=0, y=1)


@theorem
def power_of_sum(p: Proof, total: Real, x: Real, y: Real) -> None:
    """2^(x+y) = 2^x·2^y."""
    p.state_hypotheses(total == x + y)
    for exponent in (total, x, y):
        p.apply_lemma(log_of_power, exponent)
    p.apply_lemma(log_of_product, exp2(x) * exp2(y), exp2(x), exp2(y))
    p.apply_lemma(log_increases, exp2(total), exp2(x) * exp2(y))
    p.derive_conclusions(exp2(x) > 0, exp2(y) > 0, exp2(total) == exp2(x) * exp2(y))
    p.add_negative_control(exp2(total) == exp2(x) + exp2(y), total=3, x=1, y=2)


@theorem
def power_above_tangent(p: Proof, x: Real) -> None:
    """2^x ≥ 1 + x·ln 2."""
    p.apply_lemma(log_of_power, x)
    p.apply_lemma(log_below_tangent, exp2(x))
    p.derive_conclusions((exp2(x) - 1) * LOG_E >= x)
    p.add_negative_control(exp2(x) - 1 >= 2 * x, x=1)


@theorem
def products_increase(p: Proof, a: Real, larger_a: Real, b: Real, larger_b: Real) -> None:
    """Inequalities between numbers that are not negative may be multiplied."""
    p.state_hypotheses(is_ascending(0, a, larger_a), is_ascending(0, b, larger_b))
    p.derive_conclusions(is_ascending(0, a * b, larger_a * larger_b))
    p.add_negative_control(a * b < larger_a * larger_b)


def multiply_inequalities(
    p: Proof, first: Term, second: Term, by: Iterable[Term] | None = None
) -> Term:
    """Derive a ≤ A and b ≤ B, and so ab ≤ AB."""
    return p.apply_lemma(products_increase, *first.operands, *second.operands, by=by)


@theorem
def scaling_preserves_order(p: Proof, factor: Real, x: Real, y: Real) -> None:
    """An inequality may be multiplied by a number that is not negative."""
    p.state_hypotheses(factor >= 0, x <= y)
    p.derive_conclusions(factor * x <= factor * y)
    p.add_negative_control(factor * x <= y)


@theorem
def roots_increase(p: Proof, x: Real, y: Real) -> None:
    """Square roots may be taken of both sides."""
    p.state_hypotheses(y >= 0, x**2 <= y**2)
    p.derive_conclusions(x <= y)
    p.add_negative_control(-y >= x)


@theorem
def root_inverts_square(p: Proof, x: Real) -> None:
    """√(x²) = x, for x > 0."""
    p.state_hypotheses(x > 0)
    p.derive_conclusions(x**2 > 0, sqrt(x**2) == x)
    p.add_negative_control(sqrt(x**2) == x**2, x=2)


@theorem
def bases_increase(p: Proof, x: Real, y: Real, exponent: Real) -> None:
    """For an exponent that is not negative, x^exponent grows with x."""
    p.state_hypotheses(x > 0, x <= y, exponent >= 0)
    p.apply_lemma(log_increases, x, y)
    p.apply_lemma(powers_increase, log(x) * exponent, log(y) * exponent)
    p.derive_conclusions(x**exponent > 0, x**exponent <= y**exponent)
    p.add_negative_control(x**exponent < y**exponent, x=2, y=4, exponent=0)


@theorem
def power_of_double(p: Proof, x: Real, doubled: Real, exponent: Real) -> None:
    """(2x)^exponent = 2^exponent·x^exponent."""
    p.state_hypotheses(x > 0, doubled == 2 * x)
    p.apply_lemma(log_of_product, doubled, 2, x)
    p.apply_lemma(power_of_sum, log(doubled) * exponent, exponent, log(x) * exponent)
    p.derive_conclusions(x**exponent > 0, doubled**exponent == exp2(exponent) * x**exponent)
    p.add_negative_control(doubled**exponent == 2 * x**exponent, x=2, doubled=4, exponent=3)


def get_series_factor(exponent: Term) -> Term:
    """1 + 2^(−exponent) + 4^(−exponent) + …"""
    return make_opaque(exp2(exponent) / (exp2(exponent) - 1))


@theorem
def geometric_step(p: Proof, exponent: Real, last: Real, following: Real) -> None:
    """If terms grow by 2^exponent or more, their sum stays within `series` of the latest."""
    p.state_hypotheses(exponent > 0, exp2(exponent) * last <= following)
    p.apply_lemma(powers_increase, 0, exponent)
    factor = get_series_factor(exponent)
    p.derive_conclusions(factor >= 1, factor * last + following <= factor * following)
    p.add_negative_control(last + following <= following, exponent=1)
