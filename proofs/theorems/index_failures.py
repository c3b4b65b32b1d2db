"""The two ways in which UCB1 pulls a suboptimal slot again, and their expected sizes.

Either the best slot's index is below its mean, which is rare, or the pulled slot's index reaches
the best mean, which stops at a count of about (w/Δ)².
"""

from proofs.prover.evaluation import evaluate_symbolically
from proofs.prover.probability import get_probability, make_indicator, take_mean
from proofs.prover.statements import definition, theorem
from proofs.prover.sums import bound_expected_sum
from proofs.prover.tactics import Proof
from proofs.prover.terms import (
    Integer,
    Operand,
    Real,
    Sequence,
    Sum,
    Term,
    is_ascending,
    ln,
    make_implication,
    make_term,
    select_if,
    sqrt,
    take_maximum,
)
from proofs.theorems.deviations import (
    GAUSSIAN_INTEGRAL,
    bound_probability,
    bound_square_excess,
    exponential_of_logarithm,
    get_deviation,
    get_score,
    get_square_excess,
    get_tail,
    score_bounds_deviation,
    score_has_gaussian_tail,
)
from proofs.theorems.logarithms import log_increases, log_of_product, root_inverts_square
from proofs.theorems.subphase_model import (
    BUDGET,
    EXAMPLE_SUBPHASE,
    IS_SUBPHASE,
    SLOT_COUNT,
    gaps_are_in_unit_interval,
    get_gap,
    get_index,
    get_width,
    mean,
    width_increases,
)
from ucbm.algorithms import bound_formulas

last_count = Sequence("last count at which slot i's index reaches μ", "integer", is_random=True)
underestimates = Sum(
    "counts below s at which the best slot's score exceeds w_t",
    is_random=True,
    summand=lambda t, s: make_indicator(get_score(0, s) > get_width(t)),
    first=1,
)
underestimate_sum = Sum(
    "underestimates at the clocks below t",
    is_random=True,
    summand=lambda t: select_if(t >= 2, underestimates(t, t), 0),
)


def get_square_gap_bound() -> Term:
    return evaluate_symbolically(bound_formulas.compute_square_gap_bound, BUDGET)


def is_suboptimal_slot(i: Term) -> Term:
    return is_ascending(1, i, SLOT_COUNT - 1)


def reaches_best_mean(i: Term, n: Term) -> Term:
    return get_index(i, n, BUDGET) >= mean(0)


def get_overshoot(i: Term) -> Term:
    """max(Δ·√L − w_b, 0), where L is the last count of slot `i`."""
    return take_maximum(get_gap(i) * sqrt(last_count(i)) - get_width(BUDGET), 0)


@definition()
def last_count_is_attained(p: Proof, i: Integer) -> None:
    """L is a count at which slot i's index, with the width w_b, reaches the best mean, or 0."""
    p.state_hypotheses(IS_SUBPHASE, is_suboptimal_slot(i))
    n = last_count(i)
    p.derive_conclusions(n >= 0, make_implication(n >= 1, reaches_best_mean(i, n)))


@definition()
def last_count_is_maximal(p: Proof, i: Integer, n: Integer) -> None:
    """L is the largest such count up to b."""
    p.state_hypotheses(IS_SUBPHASE, is_suboptimal_slot(i), is_ascending(1, n, BUDGET))
    p.derive_conclusions(make_implication(reaches_best_mean(i, n), n <= last_count(i)))


@theorem
def underestimate_is_rare(p: Proof, t: Integer, s: Integer) -> None:
    """The best slot's score exceeds w_t with probability at most exp(−2·w_t²) = t^−4."""
    p.state_hypotheses(IS_SUBPHASE, t >= 2, s >= 1)
    width, probability = get_width(t), take_mean(underestimates.summand(t, s))
    logarithms = [
        p.apply_lemma(log_increases, 1, t, by=[]),
        p.apply_lemma(log_of_product, t**2, t, t, by=[]),
        p.apply_lemma(log_of_product, t**4, t**2, t**2, by=[]),
    ]
    square = p.derive_facts(width * width == 2 * ln(t), by=logarithms)
    facts = [square, *logarithms]
    tail = p.apply_lemma(exponential_of_logarithm, -2 * width * width, 0, t**4, by=facts)
    hoeffding = p.apply_lemma(score_has_gaussian_tail, 0, s, width, by=[])
    p.derive_conclusions(probability <= 1 / t**4, by=[tail, hoeffding])
    p.add_negative_control(probability <= 1 / t**5, t=2, s=1, **EXAMPLE_SUBPHASE)


@theorem
def underestimates_at_one_clock_are_rare(p: Proof, t: Integer) -> None:
    """The union over s < t has an expectation of at most (t − 1)/t⁴ ≤ 1/(t³ − t)."""
    p.state_hypotheses(IS_SUBPHASE, t >= 2)
    with bound_expected_sum(p, underestimates, t, t, bound=lambda s: (s - 1) / t**4) as s:
        p.apply_lemma(underestimate_is_rare, t, s, by=[])
    expectation = take_mean(underestimates(t, t))
    p.derive_conclusions(expectation * (t**3 - t) <= 1, by=p.facts[-1:])
    p.add_negative_control(expectation <= 1 / t**5, t=3, **EXAMPLE_SUBPHASE)


@theorem
def underestimates_sum_to_a_quarter(p: Proof, n: Integer) -> None:
    """Σ 1/(t³ − t) over t ≥ 2 telescopes to 1/4."""
    p.state_hypotheses(IS_SUBPHASE, n >= 0)

    def get_partial_sum(t: Operand) -> Term:
        clock = take_maximum(t, 2)
        return make_term(1) / 4 - 1 / (2 * clock * (clock - 1))

    with bound_expected_sum(p, underestimate_sum, n, bound=get_partial_sum) as t:
        with p.assume_case(t >= 2):
            p.apply_lemma(underestimates_at_one_clock_are_rare, t, by=[])
        increment = get_partial_sum(t + 1) - get_partial_sum(t)
        p.derive_facts(take_mean(underestimate_sum.summand(t)) <= increment, by=p.facts[-1:])
    p.derive_conclusions(4 * take_mean(underestimate_sum(n)) <= 1, by=p.facts[-1:])
    p.add_negative_control(take_mean(underestimate_sum(n)) <= 0, n=5, **EXAMPLE_SUBPHASE)


@theorem
def overshoot_implies_deviation(p: Proof, i: Integer, y: Real, n: Real) -> None:
    """If Δ·√L > w_b + y, then L exceeds n = ((w_b + y)/Δ)², and slot i's score at n exceeds y."""
    width, gap, last = get_width(BUDGET), get_gap(i), last_count(i)
    p.state_hypotheses(IS_SUBPHASE, is_suboptimal_slot(i), y >= 0, gap > 0, width > 0)
    p.state_hypotheses(n > 0, gap * sqrt(n) == width + y)
    attained = p.apply_lemma(last_count_is_attained, i)
    with p.assume_case(get_overshoot(i) > y):
        roots = p.derive_facts(sqrt(last) > sqrt(n), sqrt(n) > 0, by=[])
        counts = p.derive_facts(last >= n, last >= 1, by=[roots, attained])
        score = p.apply_lemma(score_bounds_deviation, i, n, last, by=[counts])
        index = get_deviation(i, last) >= gap - width / sqrt(last)
        index = p.derive_facts(index, by=[attained, counts])
        bonus = p.derive_facts(sqrt(n) * width / sqrt(last) < width, by=[roots])
        p.derive_facts(get_score(i, n) > y, by=[score, index, bonus, roots])
    is_implied = make_implication(get_overshoot(i) > y, get_score(i, n) > y)
    p.derive_conclusions(is_implied, by=p.facts[-1:])
    p.add_negative_control(get_score(i, n) > y, y=1, n=64, **EXAMPLE_SUBPHASE)


@theorem
def overshoot_has_gaussian_tail(p: Proof, i: Integer, y: Real) -> None:
    """P(Δ·√L − w_b > y) ≤ exp(−2y²)."""
    p.state_hypotheses(IS_SUBPHASE, is_suboptimal_slot(i), y >= 0)
    width, gap, event = get_width(BUDGET), get_gap(i), get_overshoot(i) > y
    positive = p.apply_lemma(width_increases, BUDGET, BUDGET)
    sign = p.apply_lemma(gaps_are_in_unit_interval, i, by=[])
    with p.assume_case(gap > 0):
        n = ((width + y) / gap) ** 2
        root = p.apply_lemma(root_inverts_square, (width + y) / gap, by=[positive])
        root = p.derive_facts(n > 0, gap * sqrt(n) == width + y, by=[root])
        implication = p.apply_lemma(overshoot_implies_deviation, i, y, n, by=[root, positive])
        order = bound_probability(p, event, get_score(i, n) > y, by=[implication])
        tail = p.apply_lemma(score_has_gaussian_tail, i, n, y, by=[root])
        p.derive_facts(get_probability(event) <= get_tail(y), by=[order, tail])
    with p.assume_case(gap <= 0):
        order = bound_probability(p, event, get_score(i, 1) > y, by=[positive, sign])
        tail = p.apply_lemma(score_has_gaussian_tail, i, 1, y, by=[])
        p.derive_facts(get_probability(event) <= get_tail(y), by=[order, tail])
    p.derive_conclusions(get_probability(event) <= get_tail(y), by=p.facts[-2:])
    p.add_negative_control(get_probability(event) <= 0, y=1, **EXAMPLE_SUBPHASE)


@theorem
def last_count_has_small_mean(p: Proof, i: Integer) -> None:
    """E[L·Δ²] ≤ w_b² + w_b·√(π/2) + ½, which the reference computes."""
    p.state_hypotheses(IS_SUBPHASE, is_suboptimal_slot(i))
    width, overshoot, one = get_width(BUDGET), get_overshoot(i), make_term(1)
    weighted_count = last_count(i) * get_gap(i) ** 2

    def derive_tail(y: Term) -> Term:
        return p.apply_lemma(overshoot_has_gaussian_tail, i, y, by=[])

    with p.integrate_tail(overshoot, get_tail, GAUSSIAN_INTEGRAL) as y:
        derive_tail(y)
    moments = [p.facts[-1], bound_square_excess(p, overshoot, one, derive_tail, by=[])]
    facts = [
        p.apply_lemma(lemma, i, by=[])
        for lemma in (last_count_is_attained, gaps_are_in_unit_interval)
    ]
    product = get_gap(i) * sqrt(last_count(i))
    square = p.derive_facts(product >= 0, product**2 == weighted_count, by=facts)
    expansion = width * width + 2 * width * overshoot + get_square_excess(overshoot, one)
    path = p.take_expectation(p.derive_facts(weighted_count <= expansion, by=[square]))
    p.derive_conclusions(take_mean(weighted_count) <= get_square_gap_bound(), by=[path, *moments])
    p.add_negative_control(take_mean(weighted_count) <= width * width, **EXAMPLE_SUBPHASE)
