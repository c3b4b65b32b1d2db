"""The regret of a sub-phase against its best arm, derived in full. This replaces Lemma 4.6."""

from proofs.prover.evaluation import evaluate_symbolically
from proofs.prover.probability import take_mean
from proofs.prover.statements import theorem
from proofs.prover.sums import bound_expected_sum, bound_sum_below, bound_summand
from proofs.prover.tactics import Proof
from proofs.prover.terms import (
    Integer,
    Real,
    Sum,
    Term,
    is_ascending,
    select_if,
    sqrt,
    take_minimum,
)
from proofs.theorems.deviations import (
    get_score,
    score_bounds_deviation,
)
from proofs.theorems.index_failures import (
    get_square_gap_bound,
    is_suboptimal_slot,
    last_count,
    last_count_has_small_mean,
    last_count_is_attained,
    last_count_is_maximal,
    reaches_best_mean,
    underestimate_sum,
    underestimates,
    underestimates_sum_to_a_quarter,
)
from proofs.theorems.phases import M
from proofs.theorems.subphase_model import (
    BUDGET,
    EXAMPLE_SUBPHASE,
    IS_SUBPHASE,
    SLOT_COUNT,
    count,
    count_increases,
    count_sum,
    counts_sum_to_clock,
    gaps_are_in_unit_interval,
    get_gap,
    get_index,
    get_width,
    mean,
    pull_is_in_memory,
    pull_maximises_index,
    pulled_slot,
    two_counts_are_at_most_clock,
    update_slot_sum,
    width_increases,
)
from ucbm.algorithms import bound_formulas

pull_regret = Sum(
    "regret of the pulls before clock t", is_random=True, summand=lambda t: get_gap(pulled_slot(t))
)
potential = Sum(
    "regret of the first L + 1 pulls of each slot below i, at clock t",
    is_random=True,
    summand=lambda t, i: get_gap(i) * take_minimum(count(i, t), last_count(i) + 1),
    first=1,
)
weighted_count_sum = Sum(
    "L·Δ² of the slots below i",
    is_random=True,
    summand=lambda i: last_count(i) * get_gap(i) ** 2,
    first=1,
)


def get_ucb1_regret_bound(budget: Term, pull_count: Term) -> Term:
    return evaluate_symbolically(bound_formulas.compute_ucb1_regret_bound, M, budget, pull_count)


def get_potential_change(t: Term) -> Term:
    slot = pulled_slot(t)
    return select_if(count(slot, t) <= last_count(slot), get_gap(slot), 0)


@theorem
def late_pull_implies_underestimate(
    p: Proof, t: Integer, i: Integer, n: Integer, s: Integer
) -> None:
    """A slot is pulled past its count L + 1 only if the best slot's index is below its mean."""
    p.state_hypotheses(IS_SUBPHASE, is_ascending(0, t, BUDGET - 1), is_suboptimal_slot(i))
    p.state_hypotheses(pulled_slot(t) == i, count(i, t) == n, count(0, t) == s, n > last_count(i))
    p.apply_lemma(last_count_is_attained, i)
    p.apply_lemma(two_counts_are_at_most_clock, i, t)
    indices = p.apply_lemma(pull_maximises_index, t, i, n, s)
    counts = p.derive_facts(is_ascending(1, n, BUDGET), is_ascending(1, s, t - 1), t >= 2)
    maximal = p.apply_lemma(last_count_is_maximal, i, n, by=[counts])
    below = p.derive_facts(~reaches_best_mean(i, n), by=[maximal])
    widths = p.apply_lemma(width_increases, t, BUDGET, by=[counts])
    roots = p.derive_facts(sqrt(n) > 0, sqrt(s) > 0, by=[counts])
    low = p.derive_facts(get_index(0, s, t) < mean(0), by=[indices, below, widths, roots])
    deviation = p.apply_lemma(score_bounds_deviation, 0, s, s, by=[counts])
    score = p.derive_facts(get_score(0, s) > get_width(t), by=[low, deviation, roots])
    total = bound_summand(p, underestimates, t, s, stop=t)
    p.derive_conclusions(t >= 2, underestimates(t, t) >= 1, by=[counts, score, total])
    p.add_negative_control(underestimates(t, t) >= 2, t=9, i=1, n=4, s=4, **EXAMPLE_SUBPHASE)


@theorem
def pull_changes_potential(p: Proof, t: Integer) -> None:
    """Each of a suboptimal slot's first L + 1 pulls adds its gap to the potential."""
    p.state_hypotheses(IS_SUBPHASE, is_ascending(0, t, BUDGET - 1))
    change = get_potential_change(t)
    p.apply_lemma(pull_is_in_memory, t)
    with update_slot_sum(p, potential, t, change) as i:
        increment = select_if(pulled_slot(t) == i, change, 0)
        is_updated = potential.summand(t + 1, i) == potential.summand(t, i) + increment
        p.derive_facts(is_updated, by=[p.unfold_sum(count, i, t)])
    p.derive_conclusions(potential(t + 1, SLOT_COUNT) == potential(t, SLOT_COUNT) + change)
    p.add_negative_control(potential(t + 1, SLOT_COUNT) == potential(t, SLOT_COUNT))


@theorem
def pull_regret_is_covered(p: Proof, t: Integer) -> None:
    """The regret of a pull is at most the change in the potential, plus the underestimates."""
    p.state_hypotheses(IS_SUBPHASE, is_ascending(0, t, BUDGET - 1))
    slot = pulled_slot(t)
    p.apply_lemma(pull_is_in_memory, t)
    p.apply_lemma(gaps_are_in_unit_interval, slot)
    with p.assume_case(t >= 2):
        bound_sum_below(p, underestimates, t, t)
    with p.assume_case((slot != 0) & (count(slot, t) > last_count(slot))):
        p.apply_lemma(late_pull_implies_underestimate, t, slot, count(slot, t), count(0, t))
    p.derive_conclusions(get_gap(slot) <= get_potential_change(t) + underestimate_sum.summand(t))
    p.add_negative_control(get_gap(slot) <= get_potential_change(t), t=9, **EXAMPLE_SUBPHASE)


@theorem
def regret_is_at_most_potential(p: Proof, n: Integer) -> None:
    """On every path, the regret of n pulls is at most the potential, plus the underestimates."""
    p.state_hypotheses(IS_SUBPHASE, is_ascending(0, n, BUDGET))

    def is_covered(t: Term) -> Term:
        return pull_regret(t) <= potential(t, SLOT_COUNT) + underestimate_sum(t)

    with p.apply_induction(lambda i: potential(0, i) == 0, 1, SLOT_COUNT) as i:
        facts = [p.unfold_sum(count, i, 0), p.apply_lemma(last_count_is_attained, i)]
        p.derive_facts(potential.summand(0, i) == 0, by=facts)
    with p.apply_induction(is_covered, 0, n) as t:
        p.apply_lemma(pull_changes_potential, t)
        p.apply_lemma(pull_regret_is_covered, t)
    p.derive_conclusions(is_covered(n))
    p.add_negative_control(pull_regret(n) <= potential(n, SLOT_COUNT), n=9, **EXAMPLE_SUBPHASE)


@theorem
def slot_regret_is_split(p: Proof, gap: Real, n: Real, last: Real, rate: Real) -> None:
    """For any λ > 0, Δ·min(n, L + 1) ≤ 1 + (λ·n + L·Δ²/λ)/2."""
    p.state_hypotheses(is_ascending(0, gap, 1), n >= 0, last >= 0, rate > 0)
    regret, shorter = gap * take_minimum(n, last + 1), take_minimum(n, last)
    p.derive_facts(regret <= 1 + gap * shorter)
    p.derive_facts(2 * gap * shorter <= rate * shorter + shorter * gap**2 / rate, by=[])
    p.derive_conclusions(regret <= 1 + (rate * n + last * gap**2 / rate) / 2)
    p.add_negative_control(regret <= (rate * n + last * gap**2 / rate) / 2)


@theorem
def potential_is_split(p: Proof, n: Integer, rate: Real) -> None:
    """The potential is at most m − 1 + (λ·n + Σ L·Δ²/λ)/2, because the counts sum to n."""
    p.state_hypotheses(IS_SUBPHASE, is_ascending(0, n, BUDGET), rate > 0)

    def is_split(i: Term, pull_count: Term) -> Term:
        return potential(n, i) <= i - 1 + (rate * pull_count + weighted_count_sum(i) / rate) / 2

    p.unfold_sum(count_sum, n, 0)
    p.apply_lemma(count_increases, 0, n, n)
    with p.apply_induction(lambda i: is_split(i, count_sum(n, i)), 1, SLOT_COUNT) as i:
        facts = [
            p.apply_lemma(gaps_are_in_unit_interval, i, by=[]),
            p.apply_lemma(count_increases, i, n, n, by=[]),
            p.apply_lemma(last_count_is_attained, i, by=[]),
        ]
        p.apply_lemma(slot_regret_is_split, get_gap(i), count(i, n), last_count(i), rate, by=facts)
    facts = [p.facts[-1], p.apply_lemma(counts_sum_to_clock, n, by=[])]
    p.derive_conclusions(is_split(SLOT_COUNT, n), by=facts)
    p.add_negative_control(potential(n, SLOT_COUNT) <= 2, n=9, rate=1, **EXAMPLE_SUBPHASE)


@theorem
def ucb1_regret_is_bounded(p: Proof, n: Integer) -> None:
    """The first n ≤ b pulls among at most M arms have an expected regret of at most the reference's
    √((M − 1)·n·(w_b² + w_b·√(π/2) + ½)) + M − ¾."""
    p.state_hypotheses(IS_SUBPHASE, is_ascending(1, n, BUDGET))
    total, regret = weighted_count_sum, take_mean(pull_regret(n))
    square_gap_bound = get_square_gap_bound()
    scale = sqrt((M - 1) * square_gap_bound)
    rate = scale / sqrt(n)
    with bound_expected_sum(p, total, SLOT_COUNT, bound=lambda i: (i - 1) * square_gap_bound) as i:
        p.apply_lemma(last_count_has_small_mean, i, by=[])
    moments = p.facts[-1]
    sign = p.derive_facts(square_gap_bound > 0, by=[])
    square = p.derive_facts(scale * scale == (M - 1) * square_gap_bound, scale > 0, by=[sign])
    moments = p.derive_facts(
        take_mean(total(SLOT_COUNT)) <= scale * scale, by=[moments, sign, square]
    )
    roots = p.derive_facts(scale > 0, sqrt(n) > 0, sqrt(n) * sqrt(n) == n, by=[square])
    terms = p.derive_facts(
        rate * n <= scale * sqrt(n),
        take_mean(total(SLOT_COUNT)) / rate <= scale * sqrt(n),
        by=[roots, moments],
    )
    facts = [
        p.take_expectation(p.apply_lemma(regret_is_at_most_potential, n, by=[])),
        p.take_expectation(p.apply_lemma(potential_is_split, n, rate, by=[roots])),
        p.apply_lemma(underestimates_sum_to_a_quarter, n, by=[]),
    ]
    p.derive_conclusions(regret <= get_ucb1_regret_bound(BUDGET, n), by=[terms, *facts])
    p.add_negative_control(regret <= scale * sqrt(n), n=9, **EXAMPLE_SUBPHASE)
