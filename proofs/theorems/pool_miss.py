"""Lemmas C.1 and C.2: QUCB-M's regret in rounds whose pool has no arm of the top ρ."""

from fractions import Fraction

from proofs.prover.statements import theorem
from proofs.prover.tactics import Proof
from proofs.prover.terms import (
    Integer,
    Operand,
    Real,
    Sum,
    Term,
    ceil,
    exp2,
    ln,
    log,
    make_opaque,
    make_symbol,
    select_if,
)
from proofs.theorems.gamma import DECAY, GAMMA, gamma_is_the_maximum
from proofs.theorems.logarithms import (
    LOG_E,
    geometric_step,
    get_series_factor,
    log_below_tangent,
    log_increases,
    log_of_power,
    log_of_product,
    power_of_double,
    powers_increase,
)
from proofs.theorems.rounds import (
    ALPHA,
    SETTINGS,
    B,
    get_pool_size,
    get_round_length,
    rounds_double,
)

RHO = make_symbol("rho", "real")
QUANTILE = SETTINGS & (RHO > 0) & (RHO < 1)
QUANTILE_FACTOR = make_opaque(log(1 / RHO) / RHO)
"""(1/ρ)·log(1/ρ)."""
THRESHOLD = QUANTILE_FACTOR ** (1 / ALPHA)
"""Rounds at least this long are likely to hold a top arm."""
EXPONENT = 1 - ALPHA * DECAY

EXAMPLE: dict[str, Operand] = {"M": 2, "alpha": Fraction(1, 5), "rho": Fraction(1, 2)}


def get_miss_probability(t: Term) -> Term:
    """(1−ρ)^n: a bound on the probability that the pool of a round of t pulls has no top arm."""
    return (1 - RHO) ** get_pool_size(t)


miss_regret_sum = Sum(
    "Σ t_r·(1−ρ)^n_r",
    summand=lambda r: get_round_length(r) * get_miss_probability(get_round_length(r)),
    first=1,
)


def get_miss_bound(t: Term) -> Term:
    """Lemma C.2's bound, when the last round has t pulls."""
    return 2 * THRESHOLD + get_series_factor(EXPONENT) * t**EXPONENT


@theorem
def pool_exceeds_its_logarithm(p: Proof, y: Real, z: Real) -> None:
    """If z > 1 and y ≥ z·log z, then (1 + γ)·y ≥ z·log y."""
    p.state_hypotheses(z > 1, y >= z * log(z))
    log_facts = p.apply_lemma(log_increases, 1, z)
    positive = p.derive_facts(y > 0)
    with p.assume_case(z <= 2):
        p.derive_facts(
            z * log(y) <= (1 + GAMMA) * y, by=[positive, p.apply_lemma(gamma_is_the_maximum, y)]
        )
    with p.assume_case(z > 2):
        excess = y / (z * log(z))
        large = p.apply_lemma(log_increases, 2, z)
        ratio = p.derive_facts(excess >= 1, y == excess * z * log(z), by=[log_facts])
        p.apply_lemma(log_of_product, y, excess, z * log(z), by=[ratio, log_facts])
        p.apply_lemma(log_of_product, z * log(z), z, log(z), by=[log_facts])
        p.apply_lemma(gamma_is_the_maximum, log(z), by=[log_facts])
        p.apply_lemma(log_below_tangent, excess, by=[ratio])
        p.derive_facts(
            (excess - 1) * LOG_E <= (excess - 1) * (1 + GAMMA) * log(z), by=[ratio, large]
        )
        excess_bound = p.derive_facts(log(y) <= (1 + GAMMA) * excess * log(z))
        p.derive_facts(z * log(y) <= (1 + GAMMA) * y, by=[excess_bound, ratio])
    p.derive_conclusions(z * log(y) <= (1 + GAMMA) * y)
    p.add_negative_control(z * log(y) <= Fraction(3, 2) * y, z=8, y=24)


@theorem
def long_round_pool_is_large(p: Proof, t: Real) -> None:
    """If t ≥ ((1/ρ)·log(1/ρ))^(1/α), then (1 + γ)·ρ·⌈t^α⌉ ≥ α·log t."""
    p.state_hypotheses(QUANTILE, t >= THRESHOLD)
    arms = t**ALPHA
    positivity = p.derive_facts(QUANTILE_FACTOR > 0, by=[p.apply_lemma(log_increases, 1, 1 / RHO)])
    start = p.apply_lemma(log_of_power, log(QUANTILE_FACTOR) / ALPHA)
    later = p.apply_lemma(log_increases, THRESHOLD, t, by=[start])
    power = p.apply_lemma(log_of_power, log(t) * ALPHA)
    more = p.derive_facts(log(arms) >= log(QUANTILE_FACTOR), by=[start, later, power])
    lower_bounds = p.derive_facts(
        arms >= QUANTILE_FACTOR,
        by=[more, p.apply_lemma(log_increases, QUANTILE_FACTOR, arms, by=[positivity, power])],
    )
    logarithm_bound = p.apply_lemma(pool_exceeds_its_logarithm, arms, 1 / RHO, by=[lower_bounds])
    unrounded = p.derive_facts(
        (1 + GAMMA) * RHO * arms >= ALPHA * log(t), by=[logarithm_bound, power]
    )
    p.derive_conclusions((1 + GAMMA) * RHO * get_pool_size(t) >= ALPHA * log(t), by=[unrounded])
    p.add_negative_control(
        RHO * get_pool_size(t) >= ALPHA * log(t), t=1000, **EXAMPLE | {"rho": Fraction(2, 5)}
    )


@theorem
def lemma_c_1(p: Proof, r: Integer) -> None:
    """From round r* = ⌈(1/α)·log((1/ρ)·log(1/ρ)) − log B⌉ on, n_r ≥ ⌈α·log e·ln t_r / ((1+γ)ρ)⌉."""
    p.state_hypotheses(QUANTILE, r >= 1, r >= ceil(log(QUANTILE_FACTOR) / ALPHA - log(B)))
    t, needed = get_round_length(r), ALPHA * LOG_E / ((1 + GAMMA) * RHO) * ln(get_round_length(r))
    length_facts = p.apply_lemma(rounds_double, r)
    logs = [
        p.apply_lemma(log_of_power, r),
        p.apply_lemma(log_of_power, log(QUANTILE_FACTOR) / ALPHA),
    ]
    logs += [p.apply_lemma(log_of_product, exp2(r) * B, exp2(r), B, by=[length_facts, *logs])]
    logs += [p.apply_lemma(log_increases, THRESHOLD, exp2(r) * B, by=[length_facts, *logs])]
    sufficiency = p.apply_lemma(long_round_pool_is_large, t, by=[length_facts, *logs])
    p.derive_conclusions(
        get_pool_size(t) >= ceil(needed),
        by=[p.derive_facts(get_pool_size(t) >= needed, by=[sufficiency])],
    )
    p.add_negative_control(
        get_pool_size(t) > ceil(needed), r=18, **EXAMPLE | {"rho": Fraction(1, 8)}
    )


@theorem
def miss_probability_is_exponential(p: Proof, t: Real) -> None:
    """(1−ρ)^n ≤ e^(−ρn) ≤ 1."""
    p.state_hypotheses(QUANTILE)
    p.apply_lemma(log_of_power, log(t) * ALPHA)
    tangent = p.apply_lemma(log_below_tangent, 1 - RHO)
    pool_facts = p.derive_facts(get_pool_size(t) >= 1)
    exponent = p.derive_facts(
        log(1 - RHO) * get_pool_size(t) <= -RHO * get_pool_size(t) * LOG_E, by=[tangent, pool_facts]
    )
    p.derive_facts(log(1 - RHO) * get_pool_size(t) <= 0, by=[exponent, pool_facts])
    p.apply_lemma(log_of_power, log(1 - RHO) * get_pool_size(t))
    p.apply_lemma(powers_increase, log(1 - RHO) * get_pool_size(t), 0)
    p.derive_conclusions(
        get_miss_probability(t) > 0,
        get_miss_probability(t) <= 1,
        log(get_miss_probability(t)) <= -RHO * get_pool_size(t) * LOG_E,
    )
    p.add_negative_control(
        log(get_miss_probability(t)) <= -2 * RHO * get_pool_size(t) * LOG_E, t=100, **EXAMPLE
    )


@theorem
def long_round_miss_regret_is_bounded(p: Proof, t: Real) -> None:
    """From that length on, t·(1−ρ)^n ≤ t^(1−αc), where c = log e / (1 + γ)."""
    p.state_hypotheses(QUANTILE, t > 0, t >= THRESHOLD)
    probability_facts = p.apply_lemma(miss_probability_is_exponential, t)
    sufficiency = p.apply_lemma(long_round_pool_is_large, t)
    p.derive_facts(RHO * get_pool_size(t) * LOG_E >= ALPHA * DECAY * log(t), by=[sufficiency])
    p.apply_lemma(
        log_of_product,
        t * get_miss_probability(t),
        t,
        get_miss_probability(t),
        by=[probability_facts],
    )
    power = p.apply_lemma(log_of_power, log(t) * EXPONENT)
    p.apply_lemma(
        log_increases, t * get_miss_probability(t), t**EXPONENT, by=[probability_facts, power]
    )
    p.derive_conclusions(t * get_miss_probability(t) <= t**EXPONENT)
    p.add_negative_control(t * get_miss_probability(t) <= t ** (1 - 2 * ALPHA), t=242, **EXAMPLE)


@theorem
def lemma_c_2(p: Proof, x: Integer) -> None:
    """Σ t_r·(1−ρ)^n_r ≤ 2·((1/ρ)·log(1/ρ))^(1/α) + t^β/(1 − 2^(−β)), where β = 1 − αc and the last
    round has t pulls."""
    p.state_hypotheses(QUANTILE, x >= 1)

    def is_partial_sum_bounded(r: Term) -> Term:
        early = select_if(get_round_length(r) < THRESHOLD, get_round_length(r), THRESHOLD)
        return (
            miss_regret_sum(r + 1)
            <= 2 * early + get_series_factor(EXPONENT) * get_round_length(r) ** EXPONENT
        )

    def bound_one_round(r: Operand) -> None:
        t = get_round_length(r)
        length_facts = p.apply_lemma(rounds_double, r, by=[])
        p.derive_facts(
            t * get_miss_probability(t) <= t,
            by=[length_facts, p.apply_lemma(miss_probability_is_exponential, t, by=[])],
        )
        with p.assume_case(t >= THRESHOLD):
            p.apply_lemma(long_round_miss_regret_is_bounded, t, by=[length_facts])
        p.apply_lemma(power_of_double, t, get_round_length(r + 1), EXPONENT, by=[length_facts])

    p.derive_facts(EXPONENT > 0)
    p.apply_lemma(log_of_power, log(QUANTILE_FACTOR) / ALPHA)
    p.unfold_sum(miss_regret_sum, 1)
    bound_one_round(1)
    p.apply_lemma(geometric_step, EXPONENT, 0, get_round_length(1) ** EXPONENT)
    with p.apply_induction(is_partial_sum_bounded, 1, x) as r:
        bound_one_round(r)
        bound_one_round(r + 1)
        p.apply_lemma(
            geometric_step,
            EXPONENT,
            get_round_length(r) ** EXPONENT,
            get_round_length(r + 1) ** EXPONENT,
        )
    p.derive_conclusions(miss_regret_sum(x + 1) <= get_miss_bound(get_round_length(x)))
    p.add_negative_control(miss_regret_sum(x + 1) <= 2 * THRESHOLD, x=5, **EXAMPLE)
