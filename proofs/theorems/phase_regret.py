"""Corollary 4.3 and Lemma 4.4: the regret of one phase, in multiples of W(b) = √(M·b·log b)."""

from fractions import Fraction

from proofs.prover.statements import theorem
from proofs.prover.tactics import Proof
from proofs.prover.terms import Integer, Real, log, sqrt
from proofs.theorems.logarithms import (
    log_increases,
    log_of_product,
    roots_increase,
)
from proofs.theorems.phases import (
    IS_CONSTRAINED,
    SMALL_SIZE,
    M,
    budget_doubles,
    get_budget,
    get_h0,
    h0_is_between_k_over_m_and_double,
    is_subphase,
)
from proofs.theorems.run_model import (
    C,
    cited_simple_regret_bound,
    cited_ucb1_regret_bound,
    expected_gap,
    gap,
    gap_sum,
    get_paper_error,
    get_regret_scale,
    inner_sum,
    simple,
    simple_sum,
)
from proofs.theorems.ucb1 import constant_term_is_absorbed

ROOT_2 = sqrt(2)
PER_PHASE = ROOT_2 + Fraction(1, 2)
"""A phase's gaps sum to at most this many times h0²·ε(b_w)."""


@theorem
def regret_scale_grows(p: Proof, b: Real, doubled: Real) -> None:
    """To double a budget multiplies W by at least √2."""
    p.state_hypotheses(M >= 2, b >= 1, doubled == 2 * b)
    before, after = get_regret_scale(M, b), get_regret_scale(M, doubled)
    p.apply_lemma(log_increases, 1, b)
    p.apply_lemma(log_of_product, doubled, 2, b)
    squares = p.derive_facts(before**2 == M * b * log(b), after**2 == 2 * M * b * (log(b) + 1))
    p.apply_lemma(roots_increase, ROOT_2 * before, after, by=[squares])
    p.derive_conclusions(ROOT_2 * before <= after)
    p.add_negative_control(2 * before <= after, M=2, b=8, doubled=16)


@theorem
def error_is_proportional_to_scale(p: Proof, b: Real) -> None:
    """b·ε(b) = C·W(b)."""
    p.state_hypotheses(M >= 2, C > 0, b >= 1)
    root = sqrt(M * log(b) / b)
    p.apply_lemma(log_increases, 1, b)
    squares = p.derive_facts(
        b * root**2 == M * log(b), get_regret_scale(M, b) ** 2 == M * b * log(b)
    )
    same = p.derive_facts(b * root == get_regret_scale(M, b), by=[squares])
    p.derive_conclusions(
        get_paper_error(b) >= 0, b * get_paper_error(b) == C * get_regret_scale(M, b), by=[same]
    )
    p.add_negative_control(get_paper_error(b) == C * get_regret_scale(M, b), M=2, C=1, b=8)


@theorem
def error_ratio_is_bounded(p: Proof, b: Real, doubled: Real) -> None:
    """ε(b) ≤ √2·ε(2b)."""
    p.state_hypotheses(M >= 2, C > 0, b >= 1, doubled == 2 * b)
    p.apply_lemma(regret_scale_grows, b, doubled)
    p.apply_lemma(error_is_proportional_to_scale, b)
    p.apply_lemma(error_is_proportional_to_scale, doubled)
    scaled = p.derive_facts(ROOT_2 * b * get_paper_error(b) <= doubled * get_paper_error(doubled))
    p.derive_conclusions(get_paper_error(b) <= ROOT_2 * get_paper_error(doubled), by=[scaled])
    p.add_negative_control(
        get_paper_error(b) <= get_paper_error(doubled), M=2, C=1, b=8, doubled=16
    )


@theorem
def corollary_4_3(p: Proof, w: Integer, j: Integer) -> None:
    """Every budget is long enough for Theorem 3.1, so each sub-phase of phase w has an expected
    simple regret of at most ε(b_w) = C·√(M·log b_w / b_w)."""
    p.state_hypotheses(IS_CONSTRAINED, w >= 1, is_subphase(j))
    p.apply_lemma(budget_doubles, w)
    p.apply_lemma(cited_simple_regret_bound, w, j)
    p.derive_conclusions(simple(w, j) <= get_paper_error(get_budget(w)))
    p.add_negative_control(
        simple(w, j) <= get_paper_error(get_budget(w + 1)), w=1, j=0, C=Fraction(1, 2), **SMALL_SIZE
    )


@theorem
def simple_regret_sum_is_bounded(p: Proof, w: Integer, j: Integer) -> None:
    """The first j sub-phases of phase w have an expected simple regret of at most j·ε(b_w)."""
    p.state_hypotheses(IS_CONSTRAINED, w >= 1, j >= 0, j <= get_h0())
    with p.apply_induction(
        lambda i: simple_sum(w, i) <= i * get_paper_error(get_budget(w)), 0, j
    ) as i:
        p.apply_lemma(corollary_4_3, w, i)
    p.derive_conclusions(simple_sum(w, j) <= j * get_paper_error(get_budget(w)))
    p.add_negative_control(
        simple_sum(w, j) <= get_paper_error(get_budget(w)), w=1, j=2, C=Fraction(1, 2), **SMALL_SIZE
    )


@theorem
def lemma_4_4(p: Proof, w: Integer, j: Integer) -> None:
    """From phase 2 on, the expected gap in sub-phase j is at most (√2·h0 + j)·ε(b_w)."""
    p.state_hypotheses(IS_CONSTRAINED, C > 0, w >= 2, is_subphase(j))
    h, earlier, now = get_h0(), get_paper_error(get_budget(w - 1)), get_paper_error(get_budget(w))
    p.apply_lemma(budget_doubles, w - 1)
    error_ratio = p.apply_lemma(error_ratio_is_bounded, get_budget(w - 1), get_budget(w))
    p.derive_facts(h * earlier <= h * ROOT_2 * now, by=[error_ratio])
    p.apply_lemma(simple_regret_sum_is_bounded, w - 1, h)
    p.apply_lemma(simple_regret_sum_is_bounded, w, j)
    p.apply_lemma(expected_gap, w, j)
    p.derive_conclusions(gap(w, j) <= (ROOT_2 * h + j) * now)
    p.add_negative_control(gap(w, j) <= (h + j) * now, w=2, j=1, C=Fraction(1, 4), **SMALL_SIZE)


@theorem
def phase_memory_regret_is_bounded(p: Proof, w: Integer) -> None:
    """From phase 2 on, a phase's gaps cost at most (√2 + ½)·h0²·C·W(b_w)."""
    p.state_hypotheses(IS_CONSTRAINED, C > 0, w >= 2)
    h, b = get_h0(), get_budget(w)
    size = p.apply_lemma(h0_is_between_k_over_m_and_double)
    length_facts = p.apply_lemma(budget_doubles, w)
    scale_identity = p.apply_lemma(error_is_proportional_to_scale, b)
    with p.apply_induction(
        lambda j: gap_sum(w, j) <= (ROOT_2 * h + j / 2) * j * get_paper_error(b), 0, h
    ) as j:
        p.apply_lemma(lemma_4_4, w, j)
    total = p.derive_facts(gap_sum(w, h) <= PER_PHASE * h**2 * get_paper_error(b))
    scaled = p.derive_facts(
        b * gap_sum(w, h) <= PER_PHASE * h**2 * b * get_paper_error(b), by=[total, length_facts]
    )
    p.derive_conclusions(
        b * gap_sum(w, h) <= PER_PHASE * h**2 * C * get_regret_scale(M, b),
        by=[scaled, scale_identity, size],
    )
    p.add_negative_control(
        b * gap_sum(w, h) <= h**2 * C * get_regret_scale(M, b), w=2, C=Fraction(1, 4), **SMALL_SIZE
    )


@theorem
def phase_pull_regret_is_bounded(p: Proof, w: Integer) -> None:
    """A phase's pulls cost at most 18·h0·W(b_w) against the best arms in memory."""
    p.state_hypotheses(IS_CONSTRAINED, w >= 1)
    h, b = get_h0(), get_budget(w)
    p.apply_lemma(h0_is_between_k_over_m_and_double)
    length_facts = p.apply_lemma(budget_doubles, w)
    log_facts = p.apply_lemma(log_increases, 2, b)
    p.derive_facts(b * log(b) >= M, by=[length_facts, log_facts])
    p.apply_lemma(constant_term_is_absorbed, M, b, by=[length_facts])
    with p.apply_induction(lambda j: inner_sum(w, j) <= 18 * j * get_regret_scale(M, b), 0, h) as j:
        p.apply_lemma(cited_ucb1_regret_bound, w, j)
    p.derive_conclusions(inner_sum(w, h) <= 18 * h * get_regret_scale(M, b))
    p.add_negative_control(inner_sum(w, h) <= 12 * h * get_regret_scale(M, b), w=1, **SMALL_SIZE)
