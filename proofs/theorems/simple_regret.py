"""The most played arm's expected gap, with no unknown constant. This replaces Theorem 3.1."""

from proofs.prover.evaluation import evaluate_symbolically
from proofs.prover.probability import take_mean
from proofs.prover.statements import theorem
from proofs.prover.sums import bound_expected_sum, bound_sum_below, bound_summand
from proofs.prover.tactics import Proof
from proofs.prover.terms import Integer, Sum, Term, ln, sqrt
from proofs.theorems.deviations import (
    GAUSSIAN_INTEGRAL,
    get_score,
    get_square_excess,
    score_has_small_mean,
    score_has_small_square_excess,
)
from proofs.theorems.logarithms import log_increases
from proofs.theorems.most_played_arm import (
    CHALLENGER_SCORE,
    EARLY_SCORE,
    MINIMUM_COUNT,
    MOST_PLAYED_SLOT,
    SCORE_SUM,
    SPLIT_COUNT,
    TIE_TERM,
    early_excess_sum,
    gap_is_at_most_score_sum,
    minimum_count_is_positive,
    recommendation_is_most_played,
)
from proofs.theorems.phases import M
from proofs.theorems.subphase_model import (
    BUDGET,
    EXAMPLE_SUBPHASE,
    IS_SUBPHASE,
    SLOT_COUNT,
    get_gap,
    get_width,
)
from ucbm.algorithms import bound_formulas

challenger_score_sum = Sum(
    "scores of the suboptimal slots below i",
    is_random=True,
    summand=lambda i: get_score(i, MINIMUM_COUNT),
    first=1,
)
challenger_excess_sum = Sum(
    "square excesses of the suboptimal slots below i",
    is_random=True,
    summand=lambda i: get_square_excess(get_score(i, MINIMUM_COUNT), M - 1),
    first=1,
)


def get_simple_regret_bound(budget: Term) -> Term:
    """ε(b), from the reference's function."""
    return evaluate_symbolically(bound_formulas.compute_simple_regret_bound, M, budget)


def bound_most_played_summand(p: Proof, total: Sum) -> list[Term]:
    """Derive that `total` is not negative, and bounds a suboptimal most played slot's summand."""
    p.apply_lemma(recommendation_is_most_played, 0)
    sign = bound_sum_below(p, total, SLOT_COUNT)
    with p.assume_case(MOST_PLAYED_SLOT != 0):
        bound_summand(p, total, MOST_PLAYED_SLOT, stop=SLOT_COUNT)
    return [sign, p.facts[-1]]


@theorem
def challenger_score_is_linear_in_memory(p: Proof) -> None:
    """A maximum is at most the sum, so E[A] ≤ (M − 1)·√(π/8) for the challenger's score A."""
    p.state_hypotheses(IS_SUBPHASE)
    total = challenger_score_sum
    facts = bound_most_played_summand(p, total)
    maximum = p.take_expectation(p.derive_facts(total(SLOT_COUNT) >= CHALLENGER_SCORE, by=facts))
    positive = p.apply_lemma(minimum_count_is_positive)
    with bound_expected_sum(p, total, SLOT_COUNT, bound=lambda i: (i - 1) * GAUSSIAN_INTEGRAL) as i:
        p.apply_lemma(score_has_small_mean, i, MINIMUM_COUNT, by=[positive])
    expectation = take_mean(CHALLENGER_SCORE)
    p.derive_conclusions(expectation <= (M - 1) * GAUSSIAN_INTEGRAL, by=[maximum, p.facts[-1]])
    p.add_negative_control(expectation <= GAUSSIAN_INTEGRAL, **EXAMPLE_SUBPHASE)


@theorem
def challenger_square_is_logarithmic(p: Proof) -> None:
    """A² is at most ln(M − 1)/2 plus all the square excesses, so E[A²] ≤ (1 + ln(M − 1))/2."""
    p.state_hypotheses(IS_SUBPHASE)
    total, square = challenger_excess_sum, CHALLENGER_SCORE * CHALLENGER_SCORE
    facts = [*bound_most_played_summand(p, total), p.apply_lemma(log_increases, 1, M - 1, by=[])]
    maximum = p.derive_facts(square <= ln(M - 1) / 2 + total(SLOT_COUNT), by=facts)
    maximum = p.take_expectation(maximum)
    positive = p.apply_lemma(minimum_count_is_positive)
    with bound_expected_sum(p, total, SLOT_COUNT, bound=lambda i: (i - 1) / (2 * (M - 1))) as i:
        p.apply_lemma(score_has_small_square_excess, i, MINIMUM_COUNT, M - 1, by=[positive])
    p.derive_conclusions(take_mean(square) <= (1 + ln(M - 1)) / 2, by=[maximum, p.facts[-1]])
    p.add_negative_control(take_mean(square) <= ln(M - 1) / 2, **EXAMPLE_SUBPHASE)


@theorem
def challenger_score_has_small_mean(p: Proof) -> None:
    """E[A] is at most the reference's challenger term, because E[A]² ≤ E[A²]."""
    p.state_hypotheses(IS_SUBPHASE)
    score, root = CHALLENGER_SCORE, sqrt((1 + ln(M - 1)) / 2)
    logarithm = p.apply_lemma(log_increases, 1, M - 1)
    tangent = p.derive_facts(2 * root * score <= root * root + score * score, by=[])
    facts = [
        logarithm,
        p.take_expectation(tangent),
        p.apply_lemma(challenger_square_is_logarithmic),
    ]
    jensen = p.derive_facts(take_mean(score) <= root, by=facts)
    linear = p.apply_lemma(challenger_score_is_linear_in_memory, by=[])
    term = evaluate_symbolically(bound_formulas.compute_challenger_term, M)
    p.derive_conclusions(take_mean(score) <= term, by=[jensen, linear])
    p.add_negative_control(take_mean(score) <= GAUSSIAN_INTEGRAL, **EXAMPLE_SUBPHASE)


@theorem
def inverse_roots_telescope(p: Proof, s: Integer) -> None:
    """1/√s ≤ 2·(√s − √(s − 1)), so Σ 1/√s ≤ 2√s."""
    p.state_hypotheses(s >= 1)
    p.derive_conclusions(1 / sqrt(s) > 0, 1 / sqrt(s) <= 2 * (sqrt(s) - sqrt(s - 1)))
    p.add_negative_control(1 / sqrt(s) <= sqrt(s) - sqrt(s - 1), s=4)


@theorem
def early_score_has_small_mean(p: Proof) -> None:
    """The best slot's deviations before n0/4 samples add at most 1/(2·w_n0)."""
    p.state_hypotheses(IS_SUBPHASE)
    n0, total = MINIMUM_COUNT, early_excess_sum
    positive = p.apply_lemma(minimum_count_is_positive)
    with bound_expected_sum(p, total, SPLIT_COUNT, bound=lambda s: sqrt(s - 1) / n0) as s:
        moment = p.apply_lemma(score_has_small_square_excess, 0, s, n0, by=[positive])
        roots = p.apply_lemma(inverse_roots_telescope, s, by=[])
        step = (sqrt(s) - sqrt(s - 1)) / n0
        p.derive_facts(take_mean(total.summand(s)) <= step, by=[moment, roots])
    expectation = p.facts[-1]
    root = p.derive_facts(2 * sqrt(SPLIT_COUNT - 1) <= sqrt(n0), by=[positive])
    product = p.derive_facts(2 * sqrt(n0) * sqrt(SPLIT_COUNT - 1) <= n0, by=[positive, root])
    half = 2 * sqrt(n0) * take_mean(total(SPLIT_COUNT)) <= 1
    facts = [positive, p.derive_facts(half, by=[positive, expectation, product])]
    p.derive_conclusions(take_mean(EARLY_SCORE) <= 1 / (2 * get_width(n0)), by=facts)
    p.add_negative_control(take_mean(EARLY_SCORE) <= 1 / (4 * get_width(n0)), **EXAMPLE_SUBPHASE)


@theorem
def simple_regret_is_bounded(p: Proof) -> None:
    """After b ≥ M(M+2) pulls among at most M arms, the most played arm's expected gap is at most
    the reference's ε(b) = (a_M + √(π/2) + 1/(2·w_n0) + w_b/(2·n0))/√n0, where n0 = ⌊b/M⌋ − 1."""
    p.state_hypotheses(IS_SUBPHASE)
    n0, gap = MINIMUM_COUNT, take_mean(get_gap(MOST_PLAYED_SLOT))
    positive = p.apply_lemma(minimum_count_is_positive)
    path = p.take_expectation(p.apply_lemma(gap_is_at_most_score_sum, by=[]))
    moments = [
        p.apply_lemma(challenger_score_has_small_mean, by=[]),
        p.apply_lemma(score_has_small_mean, 0, n0 / 4, by=[positive]),
        p.apply_lemma(early_score_has_small_mean, by=[]),
    ]
    challenger_term = evaluate_symbolically(bound_formulas.compute_challenger_term, M)
    numerator = challenger_term + 2 * GAUSSIAN_INTEGRAL + 1 / (2 * get_width(n0)) + TIE_TERM
    total = p.derive_facts(take_mean(SCORE_SUM) <= numerator, by=moments)
    scaled = p.derive_facts(sqrt(n0) * gap <= numerator, by=[path, total])
    p.derive_conclusions(gap <= get_simple_regret_bound(BUDGET), by=[positive, scaled])
    p.add_negative_control(gap <= get_simple_regret_bound(2 * BUDGET), **EXAMPLE_SUBPHASE)
