"""Theorem 5.1's exponents, computed from the proved bound, and the α that minimises them."""

from fractions import Fraction
from functools import cache
from itertools import combinations

import sympy

from proofs.prover.evidence import derivation, enclosure_check
from proofs.prover.intervals import (
    Expression,
    compute_enclosure,
    convert_from_sympy,
    convert_to_sympy,
    format_certified,
)
from proofs.prover.statements import theorem
from proofs.prover.tactics import Proof
from proofs.prover.terms import (
    Operand,
    Term,
    make_implication,
    make_opaque,
    make_term,
    take_maximum,
)
from proofs.theorems.gamma import DECAY
from proofs.theorems.phases import T
from proofs.theorems.pool_miss import get_miss_bound
from proofs.theorems.quantile_regret import get_quantile_bound
from proofs.theorems.rounds import ALPHA
from proofs.theorems.run_model import get_regret_scale
from ucbm.algorithms.qucb_m import DEFAULT_ALPHA

alpha, horizon, c = convert_to_sympy(ALPHA), convert_to_sympy(T), convert_to_sympy(DECAY)

EXPERIMENTS_ALPHA = Fraction("0.347")


def list_exponents(bound: Term) -> list[Expression]:
    """The exponent of T in each of the terms of `bound`, logarithmic factors aside."""
    u = sympy.Symbol("u", positive=True)
    terms = sympy.Add.make_args(
        sympy.expand_mul(convert_to_sympy(bound).subs(horizon, sympy.exp(u)))
    )
    slopes = (sympy.cancel(sympy.diff(part, u) / part) for part in terms)
    return sorted({sympy.expand(sympy.limit(slope, u, sympy.oo)) for slope in slopes}, key=str)


@cache
def find_minimiser(*exponents: Expression) -> Expression:
    """The α at which the largest of these linear functions is minimal: an intersection."""
    crossings = (a for f, g in combinations(exponents, 2) for a in sympy.solve(f - g, alpha))
    return min(crossings, key=lambda a: max(f.subs(alpha, a).evalf() for f in exponents))


@cache
def list_qucb_m_exponents() -> list[Expression]:
    return list_exponents(get_quantile_bound(T))


@cache
def list_qrm2_exponents() -> list[Expression]:
    """QRM2 keeps the whole pool in memory, so a round costs about √(n·t) against its best arm."""
    return list_exponents(get_miss_bound(T) + get_regret_scale(T**ALPHA, T))


@cache
def compute_best_alpha() -> Term:
    return make_opaque(convert_from_sympy(find_minimiser(*list_qucb_m_exponents())))


@cache
def compute_qrm2_alpha() -> Term:
    return make_opaque(convert_from_sympy(find_minimiser(*list_qrm2_exponents())))


def get_largest_exponent(at: Operand, exponents: list[Expression] | None = None) -> Term:
    """The largest exponent of T, when α is `at`. By default, QUCB-M's."""
    largest = make_term(0)
    for line in map(convert_from_sympy, exponents or list_qucb_m_exponents()):
        largest = take_maximum(largest, line.substitute_values({"alpha": at}))
    return largest


def is_below(value: Term, figure: str) -> bool:
    return compute_enclosure(value).high < Fraction(figure)


@derivation(negative_control={"growth": 2})
def exponents_in_closed_form(growth: int = 3) -> bool:
    """The bound's terms grow as T to the powers 0, α, (1+α)/2, (1+3α)/2 and 1 − αc."""
    expected = (0 * alpha, alpha, (1 + alpha) / 2, (1 + growth * alpha) / 2, 1 - alpha * c)
    found = list_qucb_m_exponents()
    return len(found) == len(expected) and all(
        any(sympy.cancel(f - g) == 0 for g in found) for f in expected
    )


@derivation(negative_control={"qucb_m": 1, "qrm2": 3})
def minimisers_in_closed_form(qucb_m: int = 3, qrm2: int = 1) -> bool:
    """The exponents cross lowest at α* = 1/(3 + 2c), as the paper says; QRM2's, at 1/(1 + 2c)."""
    found = (find_minimiser(*list_qucb_m_exponents()), find_minimiser(*list_qrm2_exponents()))
    expected = (1 / (qucb_m + 2 * c), 1 / (qrm2 + 2 * c))
    return all(sympy.cancel(f - g) == 0 for f, g in zip(found, expected, strict=True))


@theorem
def best_alpha_is_the_minimiser(p: Proof) -> None:
    """Every other α gives the bound a larger exponent of T than α* does."""
    p.state_hypotheses(ALPHA > 0, ALPHA < 1)
    p.derive_conclusions(
        make_implication(
            compute_best_alpha() != ALPHA,
            get_largest_exponent(ALPHA) > get_largest_exponent(compute_best_alpha()),
        )
    )
    p.add_negative_control(
        get_largest_exponent(ALPHA) >= get_largest_exponent(Fraction("0.2")),
        alpha=Fraction("0.204"),
    )


@theorem
def qrm2_alpha_is_its_minimiser(p: Proof) -> None:
    """The same holds for QRM2's α and its bound."""
    p.state_hypotheses(ALPHA > 0, ALPHA < 1)
    at_alpha, at_best = (
        get_largest_exponent(a, list_qrm2_exponents()) for a in (ALPHA, compute_qrm2_alpha())
    )
    p.derive_conclusions(make_implication(compute_qrm2_alpha() != ALPHA, at_alpha > at_best))
    p.add_negative_control(at_alpha > Fraction("0.68"), alpha=EXPERIMENTS_ALPHA)


@theorem
def sublinear_below_a_third(p: Proof) -> None:
    """The bound is o(T) exactly when α < 1/3."""
    p.state_hypotheses(ALPHA > 0, ALPHA < 1)
    p.derive_conclusions((get_largest_exponent(ALPHA) < 1) == (ALPHA * 3 < 1))
    p.add_negative_control(get_largest_exponent(ALPHA) < 1, alpha=EXPERIMENTS_ALPHA)


@enclosure_check(negative_control={"qucb_m": "0.204"})
def alphas_are_as_printed(qucb_m: str = "0.205", qrm2: str = "0.347") -> bool:
    """α* rounds to 0.205, and QRM2's α to 0.347."""
    return (
        format_certified(compute_best_alpha(), 3),
        format_certified(compute_qrm2_alpha(), 3),
    ) == (qucb_m, qrm2)


@enclosure_check(negative_control={"default": 0.204})
def default_alpha_is_the_best(default: float = DEFAULT_ALPHA) -> bool:
    """The library's default α is α*, to three decimals."""
    return Fraction(str(default)) == Fraction(format_certified(compute_best_alpha(), 3))


@enclosure_check(negative_control={"of_horizon": "0.807"})
def exponents_are_as_printed(of_quantile: str = "4.9", of_horizon: str = "0.81") -> bool:
    """At α*, and at the default α, 1/α and the exponent of T are just under 4.9 and 0.81."""
    return all(
        is_below(value, figure) and format_certified(value, len(figure) - 2) == figure
        for a in (compute_best_alpha(), make_term(Fraction(str(DEFAULT_ALPHA))))
        for value, figure in ((1 / a, of_quantile), (get_largest_exponent(a), of_horizon))
    )
