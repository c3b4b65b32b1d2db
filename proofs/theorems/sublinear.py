"""The horizon from which Theorem 4.1's bound is below T, and the limit of Section 3."""

from fractions import Fraction

import sympy

from proofs.prover.evidence import Verdict, counterexample, enclosure_check
from proofs.prover.intervals import compute_enclosure, convert_to_sympy
from proofs.prover.statements import theorem
from proofs.prover.tactics import Proof
from proofs.prover.terms import Integer, Real, Term, log, sqrt
from proofs.theorems.logarithms import (
    log_below_tangent,
    log_increases,
    log_of_product,
    roots_increase,
)
from proofs.theorems.phases import IS_CONSTRAINED, SMALL_SIZE, K, M, T, is_long_enough
from proofs.theorems.regret import SCALE, get_paper_bound
from proofs.theorems.run_model import C
from ucbm import ProblemSize
from ucbm.algorithms.bounds import informative_horizon

SIZES = [ProblemSize(*size) for size in ((3, 2), (10, 2), (100, 2), (100, 10), (100, 50))]


@theorem
def bound_stays_informative(p: Proof, later: Integer) -> None:
    """The bound's share of T never grows. So once it is below T, it stays below."""
    p.state_hypotheses(IS_CONSTRAINED, C > 0, is_long_enough(K, T), later >= T)
    horizon_ratio, ratio, later_ratio = later / T, T / (K * M), later / (K * M)
    later_scale = sqrt(log(later_ratio) * K * later)
    large = p.derive_facts(T > 0, ratio >= 8)
    longer = p.derive_facts(horizon_ratio >= 1, later_ratio >= 8, by=[large])
    log_facts = [
        p.apply_lemma(log_increases, 8, x, by=[large, longer]) for x in (ratio, later_ratio)
    ]
    product = p.apply_lemma(log_of_product, later_ratio, horizon_ratio, ratio, by=[large, longer])
    tangent = p.apply_lemma(log_below_tangent, horizon_ratio, by=[longer])
    log_bound = p.derive_facts(
        log(later_ratio) <= horizon_ratio * log(ratio), by=[longer, *log_facts, product, tangent]
    )
    later_square, square = log(later_ratio) * K * later, log(ratio) * K * T
    signs = p.derive_facts(later_square >= 0, square >= 0, by=[large, *log_facts])
    expansions = p.derive_facts(later_scale**2 == later_square, square == SCALE**2, by=[signs])
    order = p.derive_facts(later_square <= horizon_ratio**2 * square, by=[large, log_bound])
    squares = p.derive_facts(later_scale**2 <= (horizon_ratio * SCALE) ** 2, by=[expansions, order])
    roots = p.apply_lemma(roots_increase, later_scale, horizon_ratio * SCALE, by=[longer, squares])
    p.derive_conclusions(
        get_paper_bound(K, later) <= horizon_ratio * get_paper_bound(K, T), by=[longer, roots]
    )
    p.add_negative_control(
        get_paper_bound(K, later) <= get_paper_bound(K, T), C=1, T=100, later=101, **SMALL_SIZE
    )


@enclosure_check(negative_control={"offset": -1})
def informative_horizons_are_exact(offset: int = 0) -> bool:
    """For each size in the table, the bound first falls below T at `informative_horizon`."""

    def get_excess(size: ProblemSize, horizon: int) -> Term:
        return (get_paper_bound(K, T) - T).substitute_values(
            {"K": size.arm_count, "M": size.memory_size, "C": 1, "T": horizon}
        )

    horizons = {size: informative_horizon(*size, constant=1) + offset for size in SIZES}
    return all(
        compute_enclosure(get_excess(size, first)).high
        < 0
        <= compute_enclosure(get_excess(size, first - 1)).low
        for size, first in horizons.items()
    )


@counterexample(Verdict.MISPRINT, negative_control={"regret": T})
def regret_ratio_tends_to_zero(regret: Term | None = None) -> bool:
    """The bound of Theorem 4.1 is o(T): for all K and M, its ratio to T tends to 0, not 1."""
    ratio = convert_to_sympy((get_paper_bound(K, T) if regret is None else regret) / T)
    return sympy.limit(ratio, convert_to_sympy(T), sympy.oo) is sympy.S.Zero


@theorem
def optimal_share_tends_to_one(p: Proof, regret: Real, share: Real, gap: Real) -> None:
    """If every other arm is at least Δ > 0 below the best, the share of optimal pulls is at least
    1 − R_T/(Δ·T). So it tends to 1 if R_T/T tends to 0."""
    p.state_hypotheses(T >= 1, gap > 0, share <= 1, regret >= gap * (1 - share) * T)
    p.derive_conclusions(share >= 1 - regret / (gap * T))
    p.add_negative_control(share >= 1 - regret / T, T=10, gap=Fraction(1, 2))
