"""Section 5.1: the lengths and the pool sizes of QUCB-M's rounds.

t_r comes from the reference's `compute_round_length`. Its ceilings use decimal arithmetic, which Z3
cannot run, so a finite check compares them with the definitions here.
"""

from decimal import Decimal
from fractions import Fraction
from itertools import product

from proofs.prover.evaluation import evaluate_symbolically
from proofs.prover.evidence import finite_check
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
    log,
    make_opaque,
    make_symbol,
    make_term,
)
from proofs.theorems.logarithms import (
    LOG_E,
    log_below_tangent,
    log_increases,
    log_of_power,
    log_of_product,
    power_above_tangent,
    power_of_sum,
    powers_increase,
)
from proofs.theorems.phases import M, T, is_long_enough
from ucbm.algorithms import rounds

ALPHA = make_symbol("alpha", "real")
SETTINGS = (M >= 2) & (ALPHA > 0) & (ALPHA < 1)
PULLS_PER_ARM = make_opaque(M**2 * (M + 2))
"""The pulls that Theorem 4.1 requires for each arm."""
B = PULLS_PER_ARM ** (1 / (1 - ALPHA))

EXAMPLE: dict[str, Operand] = {"M": 2, "alpha": Fraction(1, 5)}


def get_round_length(r: Operand) -> Term:
    """t_r."""
    return make_opaque(evaluate_symbolically(rounds.compute_round_length, ceil(B), make_term(r)))


def get_pool_size(t: Term) -> Term:
    """n_r, for a round of t pulls."""
    return ceil(t**ALPHA)


pulls_before = Sum("pulls before round r", summand=get_round_length, first=1)


def is_last(x: Term) -> Term:
    """The run finishes round 1 at least, and ends in round `x`."""
    return (
        (x >= 1) & (get_round_length(1) <= T) & (pulls_before(x) < T) & (pulls_before(x + 1) >= T)
    )


@theorem
def rounds_double(p: Proof, r: Integer) -> None:
    """t_(r+1) = 2·t_r, and t_r ≥ 2^r·B ≥ 2B."""
    p.state_hypotheses(SETTINGS, r >= 1)
    p.apply_lemma(log_of_power, log(PULLS_PER_ARM) / (1 - ALPHA))
    p.apply_lemma(power_of_sum, r + 1, r, 1)
    p.apply_lemma(powers_increase, 1, r)
    p.derive_conclusions(
        get_round_length(r + 1) == 2 * get_round_length(r), get_round_length(r) >= 2
    )
    p.derive_conclusions(B > 0, get_round_length(r) >= exp2(r) * B, get_round_length(r) >= 2 * B)
    p.add_negative_control(get_round_length(r) >= 4 * B, r=1, **EXAMPLE)


@theorem
def last_round_is_short(p: Proof, x: Integer) -> None:
    """The round in which the run ends has at most 2T pulls."""
    p.state_hypotheses(SETTINGS, is_last(x))
    with p.apply_induction(
        lambda r: pulls_before(r) == get_round_length(r) - get_round_length(1), 1, x
    ) as r:
        p.apply_lemma(rounds_double, r)
    p.derive_conclusions(get_round_length(x) <= 2 * T)
    p.add_negative_control(get_round_length(x) <= T, x=2, T=100, **EXAMPLE)


@theorem
def rounds_are_long_enough(p: Proof, t: Real) -> None:
    """A round whose pool does not fit in memory meets the hypothesis of Theorem 4.1, for every M
    and α. B alone would not cover the ceiling in n_r; the factor 2^r does."""
    p.state_hypotheses(SETTINGS, t >= 2 * B, get_pool_size(t) > M)
    delta = 1 - ALPHA
    arms, per_arm, surplus = t**ALPHA, t**delta, exp2(delta)

    minimum_facts = p.derive_facts(PULLS_PER_ARM >= 16)
    log_facts = p.apply_lemma(log_increases, 16, PULLS_PER_ARM, by=[minimum_facts])
    base = p.apply_lemma(log_of_power, log(PULLS_PER_ARM) / delta)
    p.apply_lemma(log_of_product, 2 * B, 2, B, by=[base])
    p.apply_lemma(log_increases, 2 * B, t, by=[base])
    length_facts = p.derive_facts(t > 0, delta * log(t) >= delta + log(PULLS_PER_ARM))

    # t = t^α·t^(1−α), and the second factor is at least 2^(1−α)·M²(M+2).
    factors = p.apply_lemma(power_of_sum, log(t), log(t) * ALPHA, log(t) * delta, by=[])
    inverse = p.apply_lemma(log_of_power, log(t)), p.apply_lemma(log_increases, t, exp2(log(t)))
    split = p.derive_facts(t == arms * per_arm, by=[factors, *inverse])
    logs = [p.apply_lemma(log_of_power, log(t) * delta), p.apply_lemma(log_of_power, delta)]
    logs += [
        p.apply_lemma(
            log_of_product,
            surplus * PULLS_PER_ARM,
            surplus,
            PULLS_PER_ARM,
            by=[minimum_facts, *logs],
        )
    ]
    logs += [
        p.apply_lemma(log_increases, surplus * PULLS_PER_ARM, per_arm, by=[minimum_facts, *logs])
    ]
    factor_bound = p.derive_facts(per_arm >= surplus * PULLS_PER_ARM, by=[length_facts, *logs])

    # The factor 2^(1−α) covers one more arm: for small α as t^α > 2, else as t^α is large.
    power = p.apply_lemma(log_of_power, log(t) * ALPHA)
    lower_bounds = p.derive_facts(
        arms > 2, delta * log(arms) >= 4 * ALPHA, by=[length_facts, minimum_facts, log_facts, power]
    )
    tangent = p.apply_lemma(log_below_tangent, arms, by=[lower_bounds])
    sufficiency = p.derive_facts(arms * delta >= LOG_E, by=[lower_bounds, tangent])
    ceiling_bound = p.derive_facts(
        arms * surplus >= arms + 1,
        by=[lower_bounds, sufficiency, p.apply_lemma(power_above_tangent, delta)],
    )

    total = p.derive_facts(
        t >= (arms + 1) * PULLS_PER_ARM,
        by=[split, factor_bound, ceiling_bound, lower_bounds, minimum_facts],
    )
    p.derive_conclusions(is_long_enough(get_pool_size(t), t), by=[total, minimum_facts])
    p.add_negative_control(is_long_enough(2 * get_pool_size(t), t), t=65, **EXAMPLE)


@finite_check(
    "M ≤ 12, α = 0.05, 0.1, …, 0.9, 0.205 and 0.347, r ≤ 12", negative_control={"shift": 1}
)
def ceilings_are_exact(shift: int = 0) -> bool:
    """The reference's ⌈B⌉ and n_r are the ceilings that the proofs define."""

    def is_ceiling(n: int, base: int, exponent: Fraction) -> bool:
        p, q = exponent.as_integer_ratio()
        return bool((n + shift - 1) ** q < base**p <= (n + shift) ** q)

    alphas = [*(Decimal(k) / 20 for k in range(1, 19)), Decimal("0.205"), Decimal("0.347")]
    for memory, alpha in product(range(2, 13), alphas):
        base = rounds.compute_round_base(memory, alpha)
        if not is_ceiling(base, memory**2 * (memory + 2), 1 / (1 - Fraction(alpha))):
            return False
        lengths = (rounds.compute_round_length(base, r) for r in range(1, 13))
        if not all(
            is_ceiling(rounds.compute_pool_size(t, alpha), t, Fraction(alpha)) for t in lengths
        ):
            return False
    return True
