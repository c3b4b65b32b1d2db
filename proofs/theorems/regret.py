"""Lemmas 4.5 and 4.7 and Theorem 4.1, with explicit constants.

Both halves of the regret are multiples of Σ W(b_w), where W(b) = √(M·b·log b). W grows by √2 or
more in each phase, so the sum is a multiple of its last term, which the horizon bounds.
"""

from fractions import Fraction
from itertools import product

from proofs.prover.evaluation import evaluate_symbolically
from proofs.prover.evidence import enclosure_check
from proofs.prover.intervals import compute_enclosure
from proofs.prover.statements import theorem
from proofs.prover.tactics import Proof
from proofs.prover.terms import Integer, Operand, Real, Term, log, sqrt
from proofs.theorems.logarithms import (
    log_increases,
    log_of_product,
    multiply_inequalities,
    roots_increase,
)
from proofs.theorems.phase_regret import (
    PER_PHASE,
    ROOT_2,
    phase_memory_regret_is_bounded,
    phase_pull_regret_is_bounded,
    regret_scale_grows,
)
from proofs.theorems.phases import (
    IS_CONSTRAINED,
    SMALL_SIZE,
    K,
    M,
    T,
    budget_doubles,
    get_budget,
    get_h0,
    h0_is_between_k_over_m_and_double,
    has_started,
    is_long_enough,
    phase_start_has_closed_form,
)
from proofs.theorems.run_model import (
    C,
    expected_gap,
    gap_sum,
    get_regret_scale,
    is_last,
    regret,
    regret_decomposes,
    regret_of_memory,
    regret_of_pulls,
)
from ucbm import regret_bound
from ucbm.algorithms import bound_formulas

SERIES = 2 + ROOT_2
"""1 + 1/√2 + 1/2 + …"""
LAST_TERM = sqrt(6)
"""h0·W(b_x) is at most this many times `SCALE`."""

MEMORY_CONSTANT = 2 * PER_PHASE * SERIES * LAST_TERM
PULLS_CONSTANT = 18 * SERIES * LAST_TERM
SCALE = sqrt(log(T / (K * M)) * K * T)

EXAMPLE_RUN: dict[str, Operand] = SMALL_SIZE | {"C": 1, "T": 100, "x": 3}
"""A run that meets the hypotheses of Theorem 4.1."""


def get_paper_bound(arms: Term, pulls: Term) -> Term:
    """The formula that `regret_bound(..., constant=C)` evaluates."""
    return evaluate_symbolically(bound_formulas.compute_paper_bound, arms, M, pulls, C, sqrt, log)


@theorem
def series_step(p: Proof, weight: Real, w: Integer) -> None:
    """The geometric series, one term at a time: (2+√2)·W(b_w) + W(b_(w+1)) ≤ (2+√2)·W(b_(w+1))."""
    p.state_hypotheses(M >= 2, weight >= 0, w >= 1)
    before, after = get_regret_scale(M, get_budget(w)), get_regret_scale(M, get_budget(w + 1))
    p.apply_lemma(budget_doubles, w)
    grows = p.apply_lemma(regret_scale_grows, get_budget(w), get_budget(w + 1))
    step = p.derive_facts(SERIES * before + after <= SERIES * after, by=[grows])
    p.derive_conclusions(weight * (SERIES * before + after) <= weight * SERIES * after, by=[step])
    p.add_negative_control(2 * before + after <= 2 * after, M=2, w=1)


@theorem
def logs_are_comparable(p: Proof) -> None:
    """TM/K ≤ (T/KM)² exactly when T ≥ K·M³, which Theorem 4.1's hypothesis gives."""
    p.state_hypotheses(IS_CONSTRAINED, T >= 1)
    ratio = T / (K * M)
    scale = p.derive_facts(ratio * K * M == T, ratio * M == T / K, ratio > 0)
    left = p.derive_facts((ratio**2 >= T * M / K) == (ratio >= M**2), by=[scale])
    right = p.derive_facts((ratio >= M**2) == (T >= K * M**3), by=[scale])
    p.derive_conclusions((ratio**2 >= T * M / K) == (T >= K * M**3), by=[left, right])
    p.add_negative_control(T * M / K <= (T / (K * M)) ** 2, T=23, **SMALL_SIZE)


@theorem
def last_budget_is_bounded(p: Proof, x: Integer) -> None:
    """If phase x begins, h0·b_x ≤ 3T/2 and log b_x ≤ 2·log(T/KM)."""
    p.state_hypotheses(IS_CONSTRAINED, is_long_enough(K, T), has_started(x))
    h, b, ratio = get_h0(), get_budget(x), T / (K * M)
    size = p.apply_lemma(h0_is_between_k_over_m_and_double)
    length_facts = p.apply_lemma(budget_doubles, x)
    start_bound = p.apply_lemma(phase_start_has_closed_form, x)
    first = p.derive_facts(2 * h * M * (M + 2) <= T, by=[size])
    product_bound = p.derive_facts(
        2 * h * b <= 3 * T, h * b < T + h * M * (M + 2), by=[first, start_bound, length_facts]
    )
    per_arm = p.derive_facts(b <= T * M / K, by=[product_bound, size, length_facts])
    square = p.derive_facts(b <= ratio**2, by=[per_arm, p.apply_lemma(logs_are_comparable, by=[])])
    product = p.apply_lemma(log_of_product, ratio**2, ratio, ratio, by=[])
    order = p.apply_lemma(log_increases, b, ratio**2, by=[length_facts, square])
    p.derive_conclusions(
        2 * h * b <= 3 * T, log(b) <= 2 * log(ratio), by=[product_bound, square, product, order]
    )
    p.add_negative_control(h * b <= T, x=3, T=49, **SMALL_SIZE)


@theorem
def last_scale_is_bounded(p: Proof, x: Integer) -> None:
    """If phase x begins, h0·W(b_x) ≤ √6·√(K·T·log(T/KM))."""
    p.state_hypotheses(IS_CONSTRAINED, is_long_enough(K, T), has_started(x))
    h, b, log_ratio = get_h0(), get_budget(x), log(T / (K * M))
    size = p.apply_lemma(h0_is_between_k_over_m_and_double)
    length_facts = p.apply_lemma(budget_doubles, x)
    positive = p.apply_lemma(log_increases, 1, b, by=[length_facts])
    last = p.apply_lemma(last_budget_is_bounded, x)
    multiply_inequalities(p, h * M <= 2 * K, h * b <= 3 * T / 2, by=[size, length_facts, last])
    product = multiply_inequalities(p, h * M * h * b <= 3 * K * T, log(b) <= 2 * log_ratio)
    left = p.derive_facts(
        get_regret_scale(M, b) ** 2 == M * b * log(b), by=[length_facts, positive]
    )
    right = p.derive_facts(K * T * log_ratio == SCALE**2, by=[product])
    squares = p.derive_facts(
        (h * get_regret_scale(M, b)) ** 2 <= 6 * SCALE**2, by=[left, right, product]
    )
    p.apply_lemma(roots_increase, h * get_regret_scale(M, b), LAST_TERM * SCALE, by=[squares])
    p.derive_conclusions(h * get_regret_scale(M, b) <= LAST_TERM * SCALE)
    p.add_negative_control(h * get_regret_scale(M, b) <= SCALE, **EXAMPLE_RUN)


@theorem
def lemma_4_5(p: Proof, x: Integer) -> None:
    """Σ R(1) ≤ 2K(M+2) + 2√6·(√2 + ½)(2 + √2)·C·(K/M)·√(K·T·log(T/KM))."""
    p.state_hypotheses(IS_CONSTRAINED, C > 0, is_long_enough(K, T), has_started(x))
    h = get_h0()
    weight = PER_PHASE * h**2 * C

    def is_partial_sum_bounded(w: Term) -> Term:
        return regret_of_memory(w + 1) <= h * get_budget(1) + weight * SERIES * get_regret_scale(
            M, get_budget(w)
        )

    # Phase 1 may have a gap of 1 throughout.
    size = p.apply_lemma(h0_is_between_k_over_m_and_double)
    first = p.apply_lemma(budget_doubles, 1)
    with p.apply_induction(lambda j: gap_sum(1, j) <= j, 0, h) as j:
        p.apply_lemma(expected_gap, 1, j)
    p.derive_facts(get_budget(1) * gap_sum(1, h) <= h * get_budget(1))

    # The later phases form a geometric series.
    p.unfold_sum(regret_of_memory, 1)
    p.derive_facts(weight * SERIES * get_regret_scale(M, get_budget(1)) >= 0, by=[])
    with p.apply_induction(is_partial_sum_bounded, 1, x) as w:
        p.apply_lemma(phase_memory_regret_is_bounded, w + 1)
        p.apply_lemma(series_step, weight, w, by=[])
    total = p.derive_facts(is_partial_sum_bounded(x))

    # The horizon bounds its last term.
    first_phase_cost, last_scale = 2 * K * (M + 2), get_regret_scale(M, get_budget(x))
    upper_bounds = p.derive_facts(
        h <= 2 * K / M, h * get_budget(1) <= first_phase_cost, by=[size, first]
    )
    last = p.apply_lemma(last_scale_is_bounded, x)
    product = multiply_inequalities(
        p, h <= 2 * K / M, h * last_scale <= LAST_TERM * SCALE, by=[size, upper_bounds, last]
    )
    rest = MEMORY_CONSTANT * C * K / M * SCALE
    factor, scales = PER_PHASE * SERIES * C, h * (h * last_scale) <= 2 * K / M * (LAST_TERM * SCALE)
    product = multiply_inequalities(p, factor <= factor, scales, by=[product])
    tail = p.derive_facts(weight * SERIES * last_scale <= rest, by=[product])
    p.derive_conclusions(
        regret_of_memory(x + 1) <= first_phase_cost + rest, by=[total, upper_bounds, tail]
    )
    p.add_negative_control(regret_of_memory(x + 1) <= first_phase_cost, **EXAMPLE_RUN)


@theorem
def lemma_4_7(p: Proof, x: Integer) -> None:
    """Σ R(2) ≤ 18√6·(2 + √2)·√(K·T·log(T/KM))."""
    p.state_hypotheses(IS_CONSTRAINED, is_long_enough(K, T), has_started(x))
    h = get_h0()

    def is_partial_sum_bounded(w: Term) -> Term:
        return regret_of_pulls(w + 1) <= 18 * h * SERIES * get_regret_scale(M, get_budget(w))

    size = p.apply_lemma(h0_is_between_k_over_m_and_double)
    p.unfold_sum(regret_of_pulls, 1)
    p.apply_lemma(phase_pull_regret_is_bounded, 1)
    p.derive_facts(h * get_regret_scale(M, get_budget(1)) * (SERIES - 1) >= 0, by=[size])
    with p.apply_induction(is_partial_sum_bounded, 1, x) as w:
        p.apply_lemma(phase_pull_regret_is_bounded, w + 1)
        p.apply_lemma(series_step, 18 * h, w, by=[size])
    total = p.derive_facts(is_partial_sum_bounded(x))
    p.derive_conclusions(
        regret_of_pulls(x + 1) <= PULLS_CONSTANT * SCALE,
        by=[total, p.apply_lemma(last_scale_is_bounded, x)],
    )
    p.add_negative_control(regret_of_pulls(x + 1) <= SCALE, **EXAMPLE_RUN)


@theorem
def theorem_4_1(p: Proof, x: Integer) -> None:
    """R_T is at most the library's bound, 2K(M+2) + (33·C·K/M + 151)·√(K·T·log(T/KM))."""
    p.state_hypotheses(IS_CONSTRAINED, C > 0, is_long_enough(K, T), is_last(x))
    p.derive_facts(MEMORY_CONSTANT * C * K / M * SCALE <= 33 * C * K / M * SCALE)
    p.derive_facts(PULLS_CONSTANT * SCALE <= 151 * SCALE, by=[])
    p.apply_lemma(regret_decomposes, x)
    p.apply_lemma(lemma_4_5, x)
    p.apply_lemma(lemma_4_7, x)
    p.derive_conclusions(regret <= get_paper_bound(K, T))
    p.add_negative_control(regret <= 2 * K * (M + 2), **EXAMPLE_RUN)


@theorem
def minimum_horizon_is_the_hypothesis(p: Proof) -> None:
    """The library offers the bound exactly when T > K·M²(M+2)."""
    p.state_hypotheses(IS_CONSTRAINED)
    shortest = evaluate_symbolically(bound_formulas.compute_minimum_horizon, K, M)
    p.derive_conclusions(is_long_enough(K, T) == (shortest <= T))
    p.add_negative_control(is_long_enough(K, shortest - 1))


@theorem
def bound_has_the_papers_order(p: Proof) -> None:
    """That is at most 4KM + (33·C + 151)·(K^1.5/M)·√(T·log(T/KM)), the order in the paper."""
    p.state_hypotheses(IS_CONSTRAINED, C > 0, is_long_enough(K, T))
    root = sqrt(T * log(T / (K * M)))
    p.apply_lemma(log_increases, 1, T / (K * M))
    log_facts = p.derive_facts(log(T / (K * M)) >= 0, T > 0)
    split = p.derive_facts(sqrt(K) * root == SCALE, by=[log_facts])
    scale_order = p.derive_facts(SCALE <= K / M * SCALE, M * K >= 2 * K, by=[])
    p.derive_conclusions(
        get_paper_bound(K, T) <= 4 * K * M + (33 * C + 151) * K * sqrt(K) / M * root,
        by=[split, scale_order],
    )
    p.add_negative_control(
        get_paper_bound(K, T) <= 4 * K * M + (33 * C + 1) * K * sqrt(K) / M * root, **EXAMPLE_RUN
    )


@enclosure_check(negative_control={"factor": Fraction("1.000001")})
def reference_evaluates_paper_bound(factor: Fraction = Fraction(1)) -> bool:
    """`regret_bound` with `constant` is that bound to 12 digits, at three sizes up to K = 10^30,
    and three values of C from 2^−40 to 2^100."""
    sizes = (3, 2, 49), (100, 10, 10**9), (10**30, 10**9, 10**200)
    for (arm_count, memory_size, horizon), constant in product(sizes, (2.0**-40, 1.0, 2.0**100)):
        values: dict[str, Operand] = {"K": arm_count, "M": memory_size, "T": horizon}
        bound = get_paper_bound(K, T).substitute_values(values | {"C": Fraction(constant)})
        low, high = compute_enclosure(bound)
        result = factor * Fraction(regret_bound(arm_count, memory_size, horizon, constant=constant))
        if max(result - low, high - result) > result / 10**12:
            return False
    return True
