"""γ of Lemma C.1: the maximum over x > 1 of log log x / log x."""

from fractions import Fraction

import sympy

from proofs.prover.evidence import derivation, enclosure_check
from proofs.prover.intervals import Expression, compute_enclosure, convert_from_sympy
from proofs.prover.statements import theorem
from proofs.prover.tactics import Proof
from proofs.prover.terms import E, Real, log, make_opaque
from proofs.theorems.logarithms import LOG_E, log_below_tangent, log_of_product

_y = sympy.Symbol("y", positive=True)  # y = log x, which is any positive number as x > 1.
_ratio = sympy.log(_y, 2) / _y

EXACT_GAMMA = sympy.maximum(_ratio, _y, sympy.Interval.open(0, sympy.oo))
GAMMA = make_opaque(convert_from_sympy(EXACT_GAMMA))

DECAY = make_opaque(LOG_E / (1 + GAMMA))
"""c = log e / (1 + γ). A round of t pulls misses the top arms with probability t^(−αc) at most."""


@derivation(negative_control={"peak": 2**3})
def gamma_in_closed_form(peak: Expression = 2**sympy.E) -> bool:
    """γ = 1/(e·ln 2), and it is reached at x = 2^e."""
    at_peak = _ratio.subs(_y, sympy.log(peak, 2))
    closed_form = 1 / (sympy.E * sympy.log(2))
    return all(EXACT_GAMMA.equals(value) is True for value in (at_peak, closed_form))


@theorem
def gamma_is_the_maximum(p: Proof, y: Real) -> None:
    """The maximum is global: log y ≤ γ·y for every y > 0."""
    p.state_hypotheses(y > 0)
    p.apply_lemma(log_of_product, y, y / E, E)
    p.apply_lemma(log_below_tangent, y / E)
    p.derive_conclusions(log(y) <= GAMMA * y)
    p.add_negative_control(log(y) <= Fraction("0.53") * y, y=Fraction("2.718"))


@enclosure_check(negative_control={"low": "0.531", "high": "0.532"})
def gamma_is_as_printed(low: str = "0.53", high: str = "0.531") -> bool:
    """0.53 < γ < 0.531."""
    gamma = compute_enclosure(GAMMA)
    return Fraction(low) < gamma.low <= gamma.high < Fraction(high)
