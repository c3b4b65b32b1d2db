"""Lemma C.3 and Theorem 5.1, with explicit constants: Theorem 4.1, summed over the rounds."""

from proofs.prover.statements import assumption, theorem
from proofs.prover.tactics import Proof
from proofs.prover.terms import (
    Integer,
    Operand,
    Real,
    Sequence,
    Sum,
    Term,
    exp2,
    is_ascending,
    log,
    make_implication,
    make_opaque,
    make_symbol,
    sqrt,
)
from proofs.theorems.logarithms import (
    bases_increase,
    geometric_step,
    get_series_factor,
    log_increases,
    multiply_inequalities,
    power_of_double,
    powers_increase,
    roots_increase,
)
from proofs.theorems.phases import M, T, is_long_enough
from proofs.theorems.pool_miss import (
    EXAMPLE,
    EXPONENT,
    QUANTILE,
    get_miss_bound,
    lemma_c_2,
    miss_regret_sum,
)
from proofs.theorems.regret import get_paper_bound, theorem_4_1
from proofs.theorems.rounds import (
    ALPHA,
    SETTINGS,
    get_pool_size,
    get_round_length,
    is_last,
    last_round_is_short,
    rounds_are_long_enough,
    rounds_double,
)
from proofs.theorems.run_model import C, cited_ucb1_regret_bound, get_regret_scale, get_ucb1_bound

quantile_regret = make_symbol("R_T(ρ)", "real")
round_regret = Sequence("expected regret of round r, against its pool's best")
round_regret_sum = Sum("within, over the rounds", summand=round_regret, first=1)

EXAMPLE_RUN: dict[str, Operand] = EXAMPLE | {"C": 1}


def get_weight(arms: Term) -> Term:
    """Theorem 4.1's 33·C·K/M + 151, for a pool of up to twice `arms`."""
    return 94 * C * arms / M + 214


def get_round_bound(t: Term) -> Term:
    """F(t) = 4(M+2)·t^α + (94·C·t^α/M + 214)·√(t^(1+α)·log t)."""
    arms = t**ALPHA
    return make_opaque(4 * (M + 2) * arms + get_weight(arms) * get_regret_scale(arms, t))


def get_quantile_bound(t: Term) -> Term:
    """Lemmas C.2 and C.3 together, when the last round has t pulls."""
    return get_miss_bound(t) + get_series_factor(ALPHA) * get_round_bound(t)


@assumption("independent rounds", theorem_4_1, cited_ucb1_regret_bound)
def rounds_are_independent_runs(p: Proof, r: Integer) -> None:
    """Given its pool, a round is an independent run of UCB-M. So Theorem 4.1 bounds its
    regret against the pool's best arm, or Lemma 4.6 does if the pool fits in memory."""
    p.state_hypotheses(SETTINGS, C > 0, r >= 1)
    t, n = get_round_length(r), get_pool_size(get_round_length(r))
    p.derive_conclusions(
        make_implication((n > M) & is_long_enough(n, t), round_regret(r) <= get_paper_bound(n, t))
    )
    p.derive_conclusions(make_implication(n <= M, round_regret(r) <= get_ucb1_bound(n, t)))


@assumption("independent draws")
def quantile_regret_decomposes(p: Proof, x: Integer) -> None:
    """Each draw reaches the (1−ρ) quantile with probability at least ρ, independently. So a round
    costs at most t_r·(1−ρ)^n_r, plus its regret against its pool's best. Neither is negative, so
    the last round may be counted in full."""
    p.state_hypotheses(QUANTILE, is_last(x))
    p.derive_conclusions(quantile_regret <= miss_regret_sum(x + 1) + round_regret_sum(x + 1))


@theorem
def pool_ceiling_is_bounded(p: Proof, t: Real, log_factor: Real) -> None:
    """⌈t^α⌉ ≤ 2·t^α, so a square root of the pool size grows by at most √2."""
    p.state_hypotheses(SETTINGS, t >= 1, is_ascending(0, log_factor, log(t)))
    n, arms = get_pool_size(t), t**ALPHA
    root = sqrt(log_factor * n * t)
    p.apply_lemma(powers_increase, 0, log(t) * ALPHA)
    upper_bounds = p.derive_facts(arms >= 1, is_ascending(1, n, 2 * arms))
    more = multiply_inequalities(p, log_factor <= log(t), n * t <= 2 * arms * t, by=[upper_bounds])
    squares = p.derive_facts(root**2 <= 2 * get_regret_scale(arms, t) ** 2, by=[more])
    p.apply_lemma(roots_increase, root, sqrt(2) * get_regret_scale(arms, t), by=[squares])
    p.derive_conclusions(is_ascending(1, n, 2 * arms), root <= sqrt(2) * get_regret_scale(arms, t))
    p.add_negative_control(root <= get_regret_scale(arms, t), t=64, log_factor=6, **EXAMPLE)


@theorem
def round_regret_is_bounded(p: Proof, r: Integer) -> None:
    """A round of t pulls costs at most F(t) = 4(M+2)·t^α + (94·C·t^α/M + 214)·√(t^(1+α)·log t)
    against its pool's best, whether or not the pool fits in memory."""
    p.state_hypotheses(SETTINGS, C > 0, r >= 1)
    t = get_round_length(r)
    n, arms = get_pool_size(t), t**ALPHA
    length_facts = p.apply_lemma(rounds_double, r)
    p.apply_lemma(rounds_are_independent_runs, r)
    positive = p.apply_lemma(log_increases, 1, t, by=[length_facts])
    upper_bounds = p.apply_lemma(pool_ceiling_is_bounded, t, log(t), by=[length_facts, positive])
    with p.assume_case(n <= M):
        p.derive_facts(get_ucb1_bound(n, t) <= get_round_bound(t), by=[upper_bounds])
    with p.assume_case(n > M):
        ratio = t / (n * M)
        sufficiency = p.apply_lemma(rounds_are_long_enough, t, by=[length_facts])
        between = p.derive_facts(is_ascending(1, ratio, t), by=[sufficiency])
        p.apply_lemma(log_increases, 1, ratio, by=[between])
        p.apply_lemma(log_increases, ratio, t, by=[between])
        root_bound = p.apply_lemma(pool_ceiling_is_bounded, t, log(ratio))
        factor, root = 66 * C * arms / M + 151, sqrt(2) * get_regret_scale(arms, t)
        scale = sqrt(log(ratio) * n * t)
        product = multiply_inequalities(
            p, 33 * C * n / M + 151 <= factor, scale <= root, by=[root_bound]
        )
        rounded = p.derive_facts(
            factor * root <= get_weight(arms) * get_regret_scale(arms, t), by=[upper_bounds]
        )
        first_phase = p.derive_facts(2 * n * (M + 2) <= 4 * (M + 2) * arms, by=[upper_bounds])
        total = 4 * (M + 2) * arms + get_weight(arms) * get_regret_scale(arms, t)
        p.derive_facts(get_paper_bound(n, t) <= total, by=[first_phase, product, rounded])
        p.derive_facts(total == get_round_bound(t), by=[])
    p.derive_conclusions(round_regret(r) <= get_round_bound(t))
    p.add_negative_control(round_regret(r) <= 4 * (M + 2) * arms, r=10, **EXAMPLE_RUN)


@theorem
def round_bound_grows(p: Proof, t: Real, longer: Real, factor: Real) -> None:
    """F grows by any factor that both t and t^α grow by."""
    arms, more_arms = t**ALPHA, longer**ALPHA
    p.state_hypotheses(
        SETTINGS, C > 0, t >= 1, factor >= 1, factor * t <= longer, factor * arms <= more_arms
    )
    before, after = get_regret_scale(arms, t), get_regret_scale(more_arms, longer)
    pool_facts = p.apply_lemma(bases_increase, t, longer, ALPHA)
    log_factor = p.apply_lemma(log_increases, 1, t), p.apply_lemma(log_increases, t, longer)
    both = multiply_inequalities(
        p, factor * t <= longer, factor * arms <= more_arms, by=[pool_facts]
    )
    inside, more_inside = factor**2 * t * arms, longer * more_arms
    power_order = multiply_inequalities(
        p, log(t) <= log(longer), inside <= more_inside, by=[both, *log_factor]
    )
    left = p.derive_facts(before**2 == log(t) * t * arms, by=[pool_facts, *log_factor])
    right = p.derive_facts(after**2 == log(longer) * more_inside, by=[power_order])
    roots = p.apply_lemma(roots_increase, factor * before, after, by=[left, right, power_order])
    weight_order = get_weight(arms) <= get_weight(more_arms)
    product = multiply_inequalities(
        p, weight_order, factor * before <= after, by=[pool_facts, roots]
    )
    p.derive_conclusions(get_round_bound(t) >= 0, by=[pool_facts])
    p.derive_conclusions(factor * get_round_bound(t) <= get_round_bound(longer), by=[product])
    p.add_negative_control(
        2 * get_round_bound(t) <= get_round_bound(longer), t=64, longer=70, factor=1, **EXAMPLE_RUN
    )


@theorem
def lemma_c_3(p: Proof, x: Integer) -> None:
    """All the rounds cost at most F(t)/(1 − 2^(−α)) against their pools' best arms, where the last
    has t pulls."""
    p.state_hypotheses(SETTINGS, C > 0, x >= 1)
    p.apply_lemma(powers_increase, 0, ALPHA)
    p.apply_lemma(powers_increase, ALPHA, 1)
    growth = p.derive_facts(is_ascending(1, exp2(ALPHA), 2))

    p.unfold_sum(round_regret_sum, 1)
    p.apply_lemma(round_regret_is_bounded, 1)
    first = p.apply_lemma(
        round_bound_grows,
        get_round_length(1),
        get_round_length(1),
        1,
        by=[p.apply_lemma(rounds_double, 1)],
    )
    p.apply_lemma(geometric_step, ALPHA, 0, get_round_bound(get_round_length(1)), by=[first])
    with p.apply_induction(
        lambda r: (
            round_regret_sum(r + 1)
            <= get_series_factor(ALPHA) * get_round_bound(get_round_length(r))
        ),
        1,
        x,
    ) as r:
        t, doubled = get_round_length(r), get_round_length(r + 1)
        length_facts = p.apply_lemma(rounds_double, r, by=[])
        power = p.apply_lemma(power_of_double, t, doubled, ALPHA, by=[length_facts])
        grows = p.apply_lemma(
            round_bound_grows, t, doubled, exp2(ALPHA), by=[growth, length_facts, power]
        )
        p.apply_lemma(
            geometric_step, ALPHA, get_round_bound(t), get_round_bound(doubled), by=[grows]
        )
        p.apply_lemma(round_regret_is_bounded, r + 1, by=[])
    p.derive_conclusions(
        round_regret_sum(x + 1) <= get_series_factor(ALPHA) * get_round_bound(get_round_length(x))
    )
    p.add_negative_control(
        round_regret_sum(x + 1) <= get_round_bound(get_round_length(x)), x=3, **EXAMPLE_RUN
    )


@theorem
def theorem_5_1(p: Proof, x: Integer) -> None:
    """For T ≥ t_1, R_T(ρ) ≤ 2·((1/ρ)·log(1/ρ))^(1/α) + (2T)^β/(1 − 2^(−β)) + F(2T)/(1 − 2^(−α))."""
    p.state_hypotheses(QUANTILE, C > 0, is_last(x))
    t = get_round_length(x)
    p.apply_lemma(quantile_regret_decomposes, x)
    p.apply_lemma(lemma_c_2, x)
    p.apply_lemma(lemma_c_3, x)
    at_last_round = p.derive_facts(quantile_regret <= get_quantile_bound(t))

    last_round_facts = (
        p.apply_lemma(rounds_double, x, by=[]),
        p.apply_lemma(last_round_is_short, x, by=[]),
    )
    misses = p.apply_lemma(bases_increase, t, 2 * T, EXPONENT, by=last_round_facts)
    arms = p.apply_lemma(bases_increase, t, 2 * T, ALPHA, by=last_round_facts)
    grows = p.apply_lemma(round_bound_grows, t, 2 * T, 1, by=[*last_round_facts, arms])
    sums = [p.apply_lemma(geometric_step, exponent, 0, 0, by=[]) for exponent in (EXPONENT, ALPHA)]
    monotone = p.derive_facts(
        get_quantile_bound(t) <= get_quantile_bound(2 * T), by=[misses, grows, *sums]
    )
    p.derive_conclusions(quantile_regret <= get_quantile_bound(2 * T), by=[at_last_round, monotone])
    p.add_negative_control(quantile_regret <= get_miss_bound(2 * T), x=2, T=100, **EXAMPLE_RUN)
