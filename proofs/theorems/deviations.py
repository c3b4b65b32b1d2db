"""Hoeffding's maximal inequality, and the moments that follow from it."""

from collections.abc import Callable

from proofs.prover.probability import get_probability, make_indicator, take_mean
from proofs.prover.statements import assumption, definition, theorem
from proofs.prover.tactics import Proof
from proofs.prover.terms import (
    PI,
    Integer,
    Operand,
    Real,
    Sequence,
    Term,
    exp,
    exp2,
    ln,
    log,
    make_term,
    select_if,
    sqrt,
    take_maximum,
)
from proofs.theorems.logarithms import LOG_E, log_increases, log_of_power, power_of_sum
from proofs.theorems.subphase_model import is_slot, mean, sample_mean

GAUSSIAN_INTEGRAL = sqrt(PI / 8)

supremum = Sequence("√n times the supremum of slot i's deviations from n samples", is_random=True)


def get_deviation(i: Operand, n: Term) -> Term:
    """The error of a sample mean that misleads UCB1: downward for slot 0, and otherwise upward."""
    error = sample_mean(i, n) - mean(i)
    return select_if(make_term(i) == 0, -error, error)


def get_score(i: Operand, n: Operand) -> Term:
    """Y(i, n): the standardised maximum deviation of slot `i` after `n` or more samples."""
    return take_maximum(supremum(i, n), 0)


def get_tail(y: Term) -> Term:
    return exp(-2 * y * y)


def get_square_excess(score: Term, k: Operand) -> Term:
    """max(Y² − (ln k)/2, 0)."""
    return take_maximum(score * score - ln(k) / 2, 0)


@definition()
def score_bounds_deviation(p: Proof, i: Integer, n: Real, sample_count: Integer) -> None:
    """Y(i, n) is √n times the largest deviation of slot i's sample mean after n or more samples,
    or 0. The deviation is downward for the best slot, and upward for the others."""
    p.state_hypotheses(is_slot(i), n > 0, sample_count >= n)
    p.derive_conclusions(sqrt(n) * get_deviation(i, sample_count) <= get_score(i, n))


@assumption("Hoeffding's maximal inequality")
def score_has_gaussian_tail(p: Proof, i: Integer, n: Real, y: Real) -> None:
    """For independent rewards in [0, 1], the probability that some sample mean after n or more
    samples exceeds the mean by more than y/√n is at most exp(−2y²). Likewise below the mean."""
    p.state_hypotheses(is_slot(i), n > 0, y >= 0)
    p.derive_conclusions(get_probability(get_score(i, n) > y) <= get_tail(y))


@theorem
def exponential_of_logarithm(p: Proof, exponent: Real, x: Real, k: Real) -> None:
    """exp(−x − ln k) = exp(−x)/k."""
    p.state_hypotheses(k > 0, exponent == -x - ln(k))
    power = p.apply_lemma(log_of_power, log(k))
    inverse = p.apply_lemma(log_increases, exp2(log(k)), k, by=[power])
    product = p.apply_lemma(power_of_sum, LOG_E * -x, LOG_E * exponent, log(k), by=[])
    p.derive_conclusions(exp(exponent) == exp(-x) / k, by=[power, inverse, product])
    p.add_negative_control(exp(exponent) == exp(-x), exponent=-ln(2), x=0, k=2)


def bound_probability(p: Proof, event: Term, consequence: Term, by: list[Term]) -> Term:
    """Derive that `event` implies `consequence`, and so is no more probable."""
    return p.take_expectation(
        p.derive_facts(make_indicator(event) <= make_indicator(consequence), by=by)
    )


def bound_square_excess(
    p: Proof, score: Term, k: Term, derive_tail: Callable[[Term], Term], by: list[Term]
) -> Term:
    """Derive E[max(Y² − (ln k)/2, 0)] ≤ 1/(2k), for Y = `score` ≥ 0 and `k` ≥ 1. `derive_tail(y)`
    must derive P(Y > y) ≤ exp(−2y²)."""
    excess = get_square_excess(score, k)
    logarithm = p.apply_lemma(log_increases, 1, k, by=by)
    with p.integrate_tail(excess, lambda x: exp(-2 * x) / k, 1 / (2 * k)) as x:
        y = sqrt(x + ln(k) / 2)
        square = p.derive_facts(y * y == x + ln(k) / 2, by=[logarithm])
        bound_probability(p, excess > x, score > y, by=[square])
        p.apply_lemma(exponential_of_logarithm, -2 * y * y, 2 * x, k, by=[square, logarithm])
        derive_tail(y)
    return p.facts[-1]


@theorem
def score_has_small_mean(p: Proof, i: Integer, n: Real) -> None:
    """E[Y] ≤ ∫ exp(−2y²) dy = √(π/8)."""
    p.state_hypotheses(is_slot(i), n > 0)
    with p.integrate_tail(get_score(i, n), get_tail, GAUSSIAN_INTEGRAL) as y:
        p.apply_lemma(score_has_gaussian_tail, i, n, y)
    p.derive_conclusions(take_mean(get_score(i, n)) <= GAUSSIAN_INTEGRAL)
    p.add_negative_control(take_mean(get_score(i, n)) <= make_term(1) / 2)


@theorem
def score_has_small_square_excess(p: Proof, i: Integer, n: Real, k: Real) -> None:
    """E[max(Y² − (ln k)/2, 0)] ≤ 1/(2k), for k ≥ 1."""
    p.state_hypotheses(is_slot(i), n > 0, k >= 1)
    score = get_score(i, n)
    bound_square_excess(p, score, k, lambda y: p.apply_lemma(score_has_gaussian_tail, i, n, y), [])
    p.derive_conclusions(take_mean(get_square_excess(score, k)) <= 1 / (2 * k))
    p.add_negative_control(take_mean(get_square_excess(score, k)) <= 1 / (3 * k), k=2)
