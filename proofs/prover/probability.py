"""Expectations, probabilities and tail integrals of bounded random variables."""

from collections.abc import Callable, Iterator
from functools import cache

import sympy

from proofs.prover.evidence import VerificationError
from proofs.prover.intervals import convert_to_sympy
from proofs.prover.terms import Term, apply_operation, make_symbol, select_if

INTEGRATION_VARIABLE = make_symbol("integration variable", "real")


@cache
def take_mean(value: Term) -> Term:
    """Return E[`value`], expanded by linearity."""
    if not value.is_random:
        return value
    match value.operation, value.operands:
        case "+", (x, y):
            return take_mean(x) + take_mean(y)
        case "*", (x, y) if not (x.is_random and y.is_random):
            return take_mean(x) * take_mean(y)
        case "if", (condition, then, otherwise) if not condition.is_random:
            return select_if(condition, take_mean(then), take_mean(otherwise))
    return apply_operation("expectation", "real", value)


def make_indicator(event: Term) -> Term:
    return select_if(event, 1, 0)


def get_probability(event: Term) -> Term:
    return take_mean(make_indicator(event))


def iterate_inequalities(formula: Term) -> Iterator[tuple[Term, ...]]:
    """Yield (x, y) for each conjunct x ≤ y of `formula`."""
    if formula.operation == "<=":
        yield formula.operands
    elif formula.operation == "and":
        for conjunct in formula.operands:
            yield from iterate_inequalities(conjunct)


def validate_integral(function: Callable[[Term], Term], integral: Term) -> list[Term]:
    """Check that `integral` is ∫ `function` over x ≥ 0. Return the symbols assumed positive."""
    integrand = function(INTEGRATION_VARIABLE)
    if not _is_integral_equal(integrand, integral):
        raise VerificationError(f"the integral of the tail is not {convert_to_sympy(integral)}")
    subterms = (integrand + integral).iterate_subterms()
    return [x for x in subterms if isinstance(x.label, str) and x is not INTEGRATION_VARIABLE]


@cache
def _is_integral_equal(integrand: Term, integral: Term) -> bool:
    interval = (convert_to_sympy(INTEGRATION_VARIABLE), 0, sympy.oo)
    result = sympy.integrate(convert_to_sympy(integrand), interval)
    return sympy.simplify(result - convert_to_sympy(integral)) is sympy.S.Zero
