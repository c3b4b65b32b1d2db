"""The experiments' instances (Sections 4.2 and 5.2), and their optimal means."""

from fractions import Fraction

import sympy
from sympy.stats import Beta, density

from proofs.prover.evidence import Verdict, counterexample, derivation
from proofs.prover.intervals import Expression, compute_enclosure
from proofs.prover.statements import theorem
from proofs.prover.tactics import Proof
from proofs.prover.terms import Integer, Operand, Real, Term, is_ascending, log, make_term
from proofs.theorems.logarithms import log_increases, log_of_power, log_of_product, powers_increase
from proofs.theorems.phases import K
from ucbm.experiments import instances

BEST, WORST = Fraction(str(instances.BEST_MEAN)), Fraction(str(instances.WORST_MEAN))
SPAN = make_term((BEST - WORST) / WORST)
"""98."""


def get_linear_mean(arms: Operand, i: Operand) -> Term:
    """Arm i, from 1, of B_L^K."""
    return BEST - (BEST - WORST) * (make_term(i) - 1) / (make_term(arms) - 1)


def get_power_mean(arms: Operand, i: Operand, shape: Operand) -> Term:
    """Arm i > 1 of B_α^K, by the paper's formula."""
    return (
        WORST
        + BEST
        - (BEST - WORST) * ((make_term(i) - 1) / (make_term(arms) - 1)) ** make_term(shape)
    )


@theorem
def linear_means_decrease(p: Proof, i: Integer) -> None:
    """B_L^K runs from 0.99 down to 0.01, and only its first arm is optimal."""
    p.state_hypotheses(is_ascending(2, i, K))
    p.derive_conclusions(get_linear_mean(K, 1) == BEST, get_linear_mean(K, K) == WORST)
    p.derive_conclusions(
        get_linear_mean(K, i) >= WORST, get_linear_mean(K, i) < get_linear_mean(K, i - 1)
    )
    p.derive_conclusions(get_linear_mean(K, i) < BEST)
    p.add_negative_control(get_linear_mean(K, i) > WORST)


@derivation(negative_control={"upper_limit": sympy.Rational(1, 2)})
def reservoirs_have_full_support(upper_limit: Expression = 1) -> bool:
    """Each Beta of I1 to I4 has a positive density on all of (0, 1), and no mass outside. So μ* is
    the factor that scales it."""
    x, odds = sympy.symbols("x odds", positive=True)

    def has_full_support(reservoir: instances.Reservoir) -> bool:
        pdf = density(Beta("mean", *map(sympy.Rational, (reservoir.a, reservoir.b))))(x)
        pdf = sympy.expand_func(pdf)
        inside = sympy.factor(pdf.subs(x, odds / (1 + odds)))
        return (
            inside.is_positive is True and sympy.integrate(pdf, (x, 0, upper_limit)) is sympy.S.One
        )

    return all(map(has_full_support, instances.RESERVOIRS.values()))


@counterexample(Verdict.CONDITIONAL, negative_control={"arms": 2084})
def second_mean_exceeds_optimum(arms: int = 2085) -> bool:
    """With α = 0.6 and K = 2085, the formula gives the second arm a mean above μ* = 0.99."""
    return compute_enclosure(get_power_mean(arms, 2, Fraction("0.6"))).low > BEST


@theorem
def power_means_are_suboptimal(p: Proof, i: Integer, shape: Real) -> None:
    """Arm i has a mean of at least 0.02, and is sub-optimal exactly when K − 1 < (i − 1)·98^(1/α).
    So all are, exactly when K − 1 < 98^(1/α)."""
    p.state_hypotheses(is_ascending(2, i, K), shape > 0)
    rank, limit = (i - 1) / (K - 1), SPAN ** (1 / shape)
    between = p.derive_facts(rank > 0, rank <= 1)
    p.apply_lemma(log_increases, rank, 1)
    p.apply_lemma(powers_increase, log(rank) * shape, 0)
    p.derive_conclusions(get_power_mean(K, i, shape) >= 2 * WORST)

    powers = [
        p.apply_lemma(log_of_power, log(rank) * shape),
        p.apply_lemma(log_of_power, log(SPAN) / shape),
    ]
    logs = [
        p.apply_lemma(log_of_product, SPAN * rank**shape, SPAN, rank**shape, by=powers),
        p.apply_lemma(log_increases, 1, SPAN * rank**shape, by=powers),
        p.apply_lemma(log_of_product, rank * limit, rank, limit, by=[between, *powers]),
        p.apply_lemma(log_increases, 1, rank * limit, by=[between, *powers]),
    ]
    same = p.derive_facts((SPAN * rank**shape > 1) == (rank * limit > 1), by=[*powers, *logs])
    p.derive_conclusions(
        (get_power_mean(K, i, shape) < BEST) == ((i - 1) * limit > K - 1), by=[same]
    )
    p.add_negative_control(get_power_mean(K, i, shape) < BEST, K=2085, i=2, shape=Fraction("0.6"))


@theorem
def paper_power_instances_are_valid(p: Proof, i: Integer, shape: Real) -> None:
    """For the paper's K ≤ 100 and α ≤ 0.6, only the first arm is optimal."""
    maximum_shape = Fraction("0.6")
    p.state_hypotheses(is_ascending(2, i, K, 100), shape > 0, shape <= maximum_shape)
    order = p.apply_lemma(powers_increase, log(SPAN) / maximum_shape, log(SPAN) / shape)
    limit = p.derive_facts((i - 1) * SPAN ** (1 / shape) > K - 1, by=[order])
    condition = p.apply_lemma(power_means_are_suboptimal, i, shape, by=[])
    p.derive_conclusions(get_power_mean(K, i, shape) < BEST, by=[limit, condition])
    p.add_negative_control(get_power_mean(K, i, shape) < BEST / 2, K=100, i=2, shape=maximum_shape)
