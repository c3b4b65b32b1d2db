"""A regret bound with no unknown constant: the sub-phase bounds, summed over a run of T pulls."""

from fractions import Fraction

from proofs.prover.evaluation import evaluate_symbolically
from proofs.prover.evidence import enclosure_check
from proofs.prover.intervals import compute_enclosure
from proofs.prover.statements import definition, theorem
from proofs.prover.tactics import Proof
from proofs.prover.terms import (
    Integer,
    Real,
    Sum,
    Term,
    is_ascending,
    make_term,
    take_maximum,
    take_minimum,
)
from proofs.theorems.logarithms import scaling_preserves_order
from proofs.theorems.phases import (
    IS_CONSTRAINED,
    SMALL_SIZE,
    M,
    T,
    get_h0,
    h0_is_between_k_over_m_and_double,
)
from proofs.theorems.run_model import regret
from proofs.theorems.subphase_cost import (
    budget_is_long_enough,
    cost,
    cost_is_at_most_pull_count,
    cost_is_bounded,
    get_error,
    get_integer_budget,
)
from proofs.theorems.ucb1_regret import get_ucb1_regret_bound
from ucbm import regret_bound
from ucbm.algorithms import bound_formulas

cost_sum = Sum(
    "expected regret of the complete sub-phases below j",
    summand=lambda w, j: cost(w, j, get_integer_budget(w)),
)


def get_phase_length(w: Term) -> Term:
    return get_h0() * get_integer_budget(w)


def get_phase_regret(w: Term, pull_count: Term) -> Term:
    """The expected regret of the first `pull_count` pulls of phase `w`."""
    b = get_integer_budget(w)
    return cost_sum(w, pull_count // b) + cost(w, pull_count // b, pull_count % b)


def get_phase_bound(w: Term, pull_count: Term) -> Term:
    """The reference's bound on `get_phase_regret`, for w ≥ 2."""
    budgets = get_integer_budget(w - 1), get_integer_budget(w)
    function = bound_formulas.compute_phase_bound
    return evaluate_symbolically(function, M, get_h0(), *budgets, pull_count)


def count_phase_pulls(w: Term) -> Term:
    """The number of the run's T pulls that are in phase `w`."""
    return take_minimum(get_phase_length(w), take_maximum(T - phase_start(w), 0))


phase_start = Sum("pulls before phase w", "integer", summand=get_phase_length, first=1)
regret_sum = Sum(
    "expected regret of the phases below w",
    summand=lambda w: get_phase_regret(w, count_phase_pulls(w)),
    first=1,
)
bound_sum = Sum(
    "the reference's bounds on the phases from 2 to w − 1",
    summand=lambda w: get_phase_bound(w, count_phase_pulls(w)),
    first=2,
)


@definition()
def regret_is_sum_over_phases(p: Proof, x: Integer) -> None:
    """R_T is the expected regret of the first T pulls, grouped by phase and by sub-phase."""
    p.state_hypotheses(IS_CONSTRAINED, x >= 1, phase_start(x + 1) >= T)
    p.derive_conclusions(regret == regret_sum(x + 1))


@theorem
def capped_subphases_are_summed(p: Proof, w: Integer, first: Integer, stop: Integer) -> None:
    """Each complete sub-phase costs at most its budget."""
    p.state_hypotheses(IS_CONSTRAINED, w >= 1, is_ascending(0, first, stop, get_h0()))
    b = get_integer_budget(w)

    def is_sum_bounded(j: Term) -> Term:
        return cost_sum(w, j) <= cost_sum(w, first) + (j - first) * b

    p.apply_lemma(budget_is_long_enough, w)
    with p.apply_induction(is_sum_bounded, first, stop) as j:
        p.apply_lemma(cost_is_at_most_pull_count, w, j, b)
    p.derive_conclusions(is_sum_bounded(stop))
    p.add_negative_control(cost_sum(w, stop) <= b, w=1, first=0, stop=2, **SMALL_SIZE)


@theorem
def uncapped_subphases_are_summed(
    p: Proof, w: Integer, stop: Integer, initial_gap: Real, step: Real, full_regret: Real
) -> None:
    """The bounds on the complete sub-phases of a phase form an arithmetic series."""
    b = get_integer_budget(w)
    p.state_hypotheses(IS_CONSTRAINED, w >= 2, is_ascending(0, stop, get_h0()))
    p.state_hypotheses(initial_gap == get_h0() * get_error(w - 1), step == get_error(w))
    p.state_hypotheses(full_regret == get_ucb1_regret_bound(b, b))

    def is_sum_bounded(j: Term) -> Term:
        return cost_sum(w, j) <= j * (b * initial_gap + full_regret + (j - 1) * b * step / 2)

    budget = p.apply_lemma(budget_is_long_enough, w)
    with p.apply_induction(is_sum_bounded, 0, stop) as j:
        bound = p.apply_lemma(cost_is_bounded, w, j, b, by=[budget])
        gap, expanded_gap = initial_gap + j * step, get_h0() * get_error(w - 1) + j * get_error(w)
        p.derive_facts(expanded_gap <= gap, by=[])
        scaled = p.apply_lemma(
            scaling_preserves_order, b, expanded_gap, gap, by=[budget, p.facts[-1]]
        )
        p.derive_facts(cost(w, j, b) <= b * gap + full_regret, by=[bound, scaled])
    p.derive_conclusions(is_sum_bounded(stop))
    p.add_negative_control(cost_sum(w, stop) <= 0, w=2, stop=2, **SMALL_SIZE)


@theorem
def pull_count_is_divided(p: Proof, b: Integer, h: Integer, pull_count: Integer) -> None:
    """At most h·b pulls make at most h complete sub-phases, and after h there is no remainder."""
    p.state_hypotheses(b >= 1, is_ascending(0, pull_count, h * b))
    quotient, remainder = pull_count // b, pull_count % b
    p.derive_conclusions(is_ascending(0, quotient, h), is_ascending(0, remainder, b))
    p.derive_conclusions((quotient < h) | (remainder == 0))
    p.add_negative_control(quotient < h)


@theorem
def first_phase_is_bounded(p: Proof, pull_count: Integer) -> None:
    """Phase 1 starts from an arbitrary arm, and each of its pulls costs at most 1."""
    w = make_term(1)
    b = get_integer_budget(w)
    p.state_hypotheses(IS_CONSTRAINED, is_ascending(0, pull_count, get_phase_length(w)))
    p.apply_lemma(budget_is_long_enough, w)
    p.apply_lemma(pull_count_is_divided, b, get_h0(), pull_count)
    p.apply_lemma(capped_subphases_are_summed, w, 0, pull_count // b)
    p.apply_lemma(cost_is_at_most_pull_count, w, pull_count // b, pull_count % b)
    p.unfold_sum(cost_sum, w, 0)
    p.derive_conclusions(get_phase_regret(w, pull_count) <= pull_count)
    p.add_negative_control(get_phase_regret(w, pull_count) <= b, pull_count=9, **SMALL_SIZE)


@theorem
def later_phase_is_bounded(p: Proof, w: Integer, pull_count: Integer) -> None:
    """From phase 2 on, the reference's closed form bounds a complete or an incomplete phase."""
    p.state_hypotheses(IS_CONSTRAINED, w >= 2, is_ascending(0, pull_count, get_phase_length(w)))
    b, h = get_integer_budget(w), get_h0()
    full_count, remainder = pull_count // b, pull_count % b
    initial_gap, step, full_regret = h * get_error(w - 1), get_error(w), get_ucb1_regret_bound(b, b)
    arguments = (b, full_count, b * initial_gap + full_regret, step)
    uncapped_count = evaluate_symbolically(bound_formulas.count_uncapped_subphases, *arguments)

    budget = p.apply_lemma(budget_is_long_enough, w)
    division = p.apply_lemma(pull_count_is_divided, b, h, pull_count, by=[budget])
    order = p.derive_facts(is_ascending(0, uncapped_count, full_count, h), by=[division])
    series = (w, uncapped_count, initial_gap, step, full_regret)
    facts = [
        p.apply_lemma(uncapped_subphases_are_summed, *series, by=[order]),
        p.apply_lemma(capped_subphases_are_summed, w, uncapped_count, full_count, by=[order]),
        p.apply_lemma(cost_is_at_most_pull_count, w, full_count, remainder, by=[division]),
        p.apply_lemma(cost_is_bounded, w, full_count, remainder, by=[division]),
    ]
    bound = get_phase_bound(w, pull_count)
    p.derive_conclusions(get_phase_regret(w, pull_count) <= bound, by=facts)
    p.add_negative_control(get_phase_regret(w, pull_count) <= b, w=2, pull_count=20, **SMALL_SIZE)


@theorem
def regret_is_at_most_explicit_bound(p: Proof, x: Integer) -> None:
    """For every T, R_T is at most the pulls of phase 1, plus the bounds on the later phases."""
    p.state_hypotheses(IS_CONSTRAINED, x >= 1, phase_start(x + 1) >= T)
    first_count = count_phase_pulls(make_term(1))

    def derive_pull_range(w: Term) -> Term:
        budget = p.apply_lemma(budget_is_long_enough, w, by=[])
        is_in_range = is_ascending(0, count_phase_pulls(w), get_phase_length(w))
        return p.derive_facts(is_in_range, by=[budget, size])

    size = p.apply_lemma(h0_is_between_k_over_m_and_double)
    p.apply_lemma(first_phase_is_bounded, first_count, by=[derive_pull_range(make_term(1))])
    p.unfold_sum(regret_sum, 1)
    with p.apply_induction(lambda w: regret_sum(w) <= first_count + bound_sum(w), 2, x + 1) as w:
        p.apply_lemma(later_phase_is_bounded, w, count_phase_pulls(w), by=[derive_pull_range(w)])
    facts = [p.facts[-1], p.apply_lemma(regret_is_sum_over_phases, x, by=[])]
    p.derive_conclusions(regret <= first_count + bound_sum(x + 1), by=facts)
    p.add_negative_control(regret <= first_count, x=2, T=40, **SMALL_SIZE)


@enclosure_check(negative_control={"factor": Fraction("1.000001")})
def reference_sums_the_phases(factor: Fraction = Fraction(1)) -> bool:
    """`regret_bound` is that sum to 12 digits, at four sizes up to K = 10^12. At each, such as
    K = 100, M = 2 and T = 5·10^8, the sum is below T/2."""
    sizes = (100, 2, 5 * 10**8), (7, 3, 10**5), (100, 50, 10**7), (10**12, 10**11, 10**25)
    for arm_count, memory_size, horizon in sizes:
        values = {"K": arm_count, "M": memory_size}
        total, remaining, w = make_term(0), horizon, make_term(1)
        while remaining > 0:
            length = int(compute_enclosure(get_phase_length(w).substitute_values(values)).low)
            pull_count = make_term(min(remaining, length))
            total += pull_count if remaining == horizon else get_phase_bound(w, pull_count)
            remaining, w = remaining - length, w + 1
        low, high = compute_enclosure(total.substitute_values(values))
        result = factor * Fraction(regret_bound(arm_count, memory_size, horizon))
        if max(result - low, high - result) > result / 10**12 or high >= Fraction(horizon, 2):
            return False
    return True
