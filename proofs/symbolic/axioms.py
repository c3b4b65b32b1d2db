"""All that the solvers know of the functions outside polynomial arithmetic.

Each axiom is true of the real function. An incomplete axiom can fail a proof, but not pass one.
"""

from collections.abc import Callable
from functools import cache

from proofs.symbolic import terms
from proofs.symbolic.terms import ONE, REAL_ONE, REAL_ZERO, TRUE, ZERO, Sort, Term


def _define_floor_division(quotient: Term, dividend: Term, divisor: Term) -> Term:
    """The remainder is smaller than the divisor, and has its sign."""
    remainder = terms.subtract_terms(dividend, terms.multiply_terms(quotient, divisor))
    negated = [terms.subtract_terms(ZERO, x) for x in (remainder, divisor)]
    return terms.conjoin_terms(
        terms.create_implication(
            terms.is_less(ZERO, divisor), terms.is_in_range(remainder, divisor)
        ),
        terms.create_implication(terms.is_less(divisor, ZERO), terms.is_in_range(*negated)),
    )


def _define_power_of_two(power: Term, exponent: Term) -> Term:
    """2^0 = 1, 2^1 = 2, and 2^n = 2·2^(n−1) > n."""
    half = terms.apply_function("power_of_two", Sort.INTEGER, terms.subtract_terms(exponent, ONE))
    is_doubled = terms.is_equal(power, terms.add_terms(half, half))
    return terms.conjoin_terms(
        terms.create_implication(terms.is_equal(exponent, ZERO), terms.is_equal(power, ONE)),
        terms.create_implication(terms.is_equal(exponent, ONE), terms.is_equal(half, ONE)),
        terms.create_implication(terms.is_less(ZERO, exponent), is_doubled),
        terms.create_implication(terms.is_at_most(ZERO, exponent), terms.is_less(exponent, power)),
    )


def _define_sign(result: Term, *arguments: Term) -> Term:
    """A product, a quotient or a square root of positive numbers is positive."""
    are_positive = terms.conjoin_terms(*(terms.is_less(REAL_ZERO, x) for x in arguments))
    return terms.create_implication(are_positive, terms.is_less(REAL_ZERO, result))


def _define_logarithm(result: Term, argument: Term) -> Term:
    """A logarithm is 0 at 1, and positive above 1."""
    is_one, exceeds_one = terms.is_equal(argument, REAL_ONE), terms.is_less(REAL_ONE, argument)
    return terms.conjoin_terms(
        terms.create_implication(is_one, terms.is_equal(result, REAL_ZERO)),
        terms.create_implication(exceeds_one, terms.is_less(REAL_ZERO, result)),
    )


AXIOMS: dict[str, Callable[..., Term]] = {
    "floor_divide": _define_floor_division,
    "power_of_two": _define_power_of_two,
    "multiply": _define_sign,
    "divide": _define_sign,
    "square_root": _define_sign,
    "natural_logarithm": _define_logarithm,
    "binary_logarithm": _define_logarithm,
}


@cache
def get_axiom(application: Term) -> Term:
    """Return the axiom of the function that `application` applies, at its arguments."""
    define = AXIOMS.get(application.payload)
    return TRUE if define is None else define(application, *application.operands)
