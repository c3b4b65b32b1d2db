"""Lemma C.2, sharpened: the regret of rounds with no arm of the top ρ does not grow with T."""

from proofs.prover.statements import theorem
from proofs.prover.tactics import Proof
from proofs.prover.terms import (
    Integer,
    Operand,
    Real,
    Term,
    log,
    make_opaque,
)
from proofs.theorems.logarithms import (
    LOG_E,
    log_below_tangent,
    log_increases,
    log_of_power,
    log_of_product,
)
from proofs.theorems.pool_miss import (
    EXAMPLE,
    QUANTILE,
    RHO,
    get_miss_probability,
    miss_probability_is_exponential,
    miss_regret_sum,
)
from proofs.theorems.rounds import (
    ALPHA,
    get_pool_size,
    get_round_length,
    rounds_double,
)

MISS_BASE = make_opaque(2 / (ALPHA * RHO))
MISS_CONSTANT = MISS_BASE ** (2 / ALPHA)


@theorem
def miss_probability_is_superpolynomial(p: Proof, t: Real) -> None:
    """e^(−ρ·t^α) decays faster than any power of t: t²·(1−ρ)^n ≤ (2/(αρ))^(2/α)."""
    p.state_hypotheses(QUANTILE, t > 0)
    arms, share = t**ALPHA, t**ALPHA / MISS_BASE
    power = p.apply_lemma(log_of_power, log(t) * ALPHA)
    positive = p.derive_facts(MISS_BASE > 0, share > 0, by=[power])
    product = p.apply_lemma(log_of_product, arms, share, MISS_BASE, by=[positive])
    tangent = p.apply_lemma(log_below_tangent, share, by=[positive])
    log_bound = p.derive_facts(
        ALPHA * log(t) <= share * LOG_E + log(MISS_BASE), by=[power, product, tangent]
    )
    p.derive_facts(2 * log(t) <= RHO * arms * LOG_E + log(MISS_BASE) * (2 / ALPHA), by=[log_bound])
    p.derive_facts(RHO * arms * LOG_E <= RHO * get_pool_size(t) * LOG_E, by=[])
    probability_facts = p.apply_lemma(miss_probability_is_exponential, t)
    constant_facts = p.apply_lemma(log_of_power, log(MISS_BASE) * (2 / ALPHA))
    p.apply_lemma(log_of_product, t**2, t, t, by=[])
    p.apply_lemma(
        log_of_product,
        t**2 * get_miss_probability(t),
        t**2,
        get_miss_probability(t),
        by=[probability_facts],
    )
    p.apply_lemma(
        log_increases,
        t**2 * get_miss_probability(t),
        MISS_CONSTANT,
        by=[probability_facts, constant_facts],
    )
    p.derive_conclusions(MISS_CONSTANT > 0, t**2 * get_miss_probability(t) <= MISS_CONSTANT)
    p.add_negative_control(t**2 * get_miss_probability(t) <= MISS_BASE, t=100, **EXAMPLE)


@theorem
def miss_regret_is_constant(p: Proof, x: Integer) -> None:
    """Σ t_r·(1−ρ)^n_r ≤ (2/(αρ))^(2/α), for any number of rounds."""
    p.state_hypotheses(QUANTILE, x >= 1)

    def get_remainder(r: Operand) -> Term:
        return 2 * MISS_CONSTANT / get_round_length(r)

    constant_facts = p.apply_lemma(log_of_power, log(MISS_BASE) * (2 / ALPHA))
    p.derive_facts(
        get_remainder(1) <= MISS_CONSTANT, by=[constant_facts, p.apply_lemma(rounds_double, 1)]
    )
    with p.apply_induction(
        lambda r: miss_regret_sum(r) + get_remainder(r) <= MISS_CONSTANT, 1, x + 1
    ) as r:
        t = get_round_length(r)
        length_facts = p.apply_lemma(rounds_double, r, by=[])
        decay_bound = p.apply_lemma(miss_probability_is_superpolynomial, t, by=[length_facts])
        p.derive_facts(
            t * get_miss_probability(t) + get_remainder(r + 1) <= get_remainder(r),
            by=[length_facts, decay_bound],
        )
    p.derive_facts(
        get_remainder(x + 1) >= 0, by=[constant_facts, p.apply_lemma(rounds_double, x + 1)]
    )
    p.derive_conclusions(miss_regret_sum(x + 1) <= MISS_CONSTANT)
    p.add_negative_control(miss_regret_sum(x + 1) <= MISS_BASE, x=5, **EXAMPLE)
