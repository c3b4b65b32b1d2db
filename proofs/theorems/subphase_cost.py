"""The expected regret of one sub-phase of a run, against μ*, with no unknown constant."""

from proofs.prover.probability import take_mean
from proofs.prover.statements import assumption, definition, theorem
from proofs.prover.tactics import Proof
from proofs.prover.terms import (
    Integer,
    Operand,
    Sequence,
    Term,
    ceil,
    is_ascending,
)
from proofs.theorems.phases import (
    IS_CONSTRAINED,
    SMALL_SIZE,
    M,
    budget_doubles,
    get_budget,
    get_h0,
    is_subphase,
)
from proofs.theorems.run_model import (
    best,
    expected_gap,
    gap,
    gap_and_simple_regret_are_expectations,
    optimal_mean,
    simple,
    simple_sum,
    subphases_are_independent_runs,
)
from proofs.theorems.simple_regret import get_simple_regret_bound, simple_regret_is_bounded
from proofs.theorems.ucb1_regret import get_ucb1_regret_bound, ucb1_regret_is_bounded

path_regret = Sequence("regret of the first n pulls of sub-phase (w, j)", is_random=True)
path_inner_regret = Sequence("the same, against the best arm in memory", is_random=True)
cost = Sequence("expected regret of the first n pulls of sub-phase (w, j)")


def get_integer_budget(w: Operand) -> Term:
    """b_w is an integer. The ceiling only gives the term that sort."""
    return ceil(get_budget(w))


def get_error(w: Operand) -> Term:
    """ε(b_w)."""
    return get_simple_regret_bound(get_integer_budget(w))


@definition()
def subphase_regret_has_two_parts(p: Proof, w: Integer, j: Integer, n: Integer) -> None:
    """A pull's regret is at most 1. It is the gap from μ* to the best mean in memory, plus the gap
    from that mean to the pulled arm's."""
    p.state_hypotheses(IS_CONSTRAINED, w >= 1, is_ascending(0, j, get_h0()))
    p.state_hypotheses(is_ascending(0, n, get_integer_budget(w)))
    total = path_regret(w, j, n)
    p.derive_conclusions(total == n * (optimal_mean - best(w, j)) + path_inner_regret(w, j, n))
    p.derive_conclusions(total <= n, cost(w, j, n) == take_mean(total))


@assumption("tower rule", subphases_are_independent_runs, simple_regret_is_bounded)
def simple_regret_bound_holds_in_run(p: Proof, w: Integer, j: Integer) -> None:
    """The bound ε(b) is proved for every fixed memory, so it holds for a random memory."""
    p.state_hypotheses(IS_CONSTRAINED, w >= 1, is_subphase(j), get_integer_budget(w) >= M * (M + 2))
    p.derive_conclusions(simple(w, j) <= get_error(w))


@assumption("tower rule", subphases_are_independent_runs, ucb1_regret_is_bounded)
def ucb1_regret_bound_holds_in_run(p: Proof, w: Integer, j: Integer, n: Integer) -> None:
    """So does the bound on the regret of a sub-phase's first n pulls."""
    b = get_integer_budget(w)
    p.state_hypotheses(IS_CONSTRAINED, w >= 1, is_subphase(j), b >= M * (M + 2))
    p.state_hypotheses(is_ascending(1, n, b))
    p.derive_conclusions(take_mean(path_inner_regret(w, j, n)) <= get_ucb1_regret_bound(b, n))


@theorem
def budget_is_long_enough(p: Proof, w: Integer) -> None:
    """Every budget is at least M(M+2) ≥ 8."""
    p.state_hypotheses(IS_CONSTRAINED, w >= 1)
    p.apply_lemma(budget_doubles, w)
    p.derive_conclusions(is_ascending(8, M * (M + 2), get_integer_budget(w)))
    p.add_negative_control(get_integer_budget(w) > 8, w=1, **SMALL_SIZE)


@theorem
def simple_sum_is_bounded(p: Proof, w: Integer, j: Integer) -> None:
    """The first j sub-phases of phase w have an expected simple regret of at most j·ε(b_w)."""
    p.state_hypotheses(IS_CONSTRAINED, w >= 1, is_ascending(0, j, get_h0()))
    budget = p.apply_lemma(budget_is_long_enough, w)
    with p.apply_induction(lambda i: simple_sum(w, i) <= i * get_error(w), 0, j) as i:
        p.apply_lemma(simple_regret_bound_holds_in_run, w, i, by=[budget])
    p.derive_conclusions(simple_sum(w, j) <= j * get_error(w))
    p.add_negative_control(simple_sum(w, j) <= get_error(w), w=1, j=2, **SMALL_SIZE)


@theorem
def cost_is_at_most_pull_count(p: Proof, w: Integer, j: Integer, n: Integer) -> None:
    """The expected regret of n pulls is at most n."""
    p.state_hypotheses(IS_CONSTRAINED, w >= 1, is_ascending(0, j, get_h0()))
    p.state_hypotheses(is_ascending(0, n, get_integer_budget(w)))
    p.take_expectation(p.apply_lemma(subphase_regret_has_two_parts, w, j, n))
    p.derive_conclusions(cost(w, j, n) <= n)
    p.add_negative_control(cost(w, j, n) <= n / 2, w=1, **SMALL_SIZE)


@theorem
def cost_is_bounded(p: Proof, w: Integer, j: Integer, n: Integer) -> None:
    """From phase 2 on, the first n pulls of sub-phase j cost at most n·(h0·ε(b_(w−1)) + j·ε(b_w)),
    plus UCB1's own regret."""
    b, h = get_integer_budget(w), get_h0()
    p.state_hypotheses(IS_CONSTRAINED, w >= 2, is_ascending(0, j, h), is_ascending(0, n, b))
    p.state_hypotheses((j < h) | (n == 0))
    gap_bound, inner_bound = h * get_error(w - 1) + j * get_error(w), get_ucb1_regret_bound(b, n)
    is_bounded = cost(w, j, n) <= n * gap_bound + inner_bound
    with p.assume_case(n == 0):
        p.derive_facts(is_bounded, by=[p.apply_lemma(cost_is_at_most_pull_count, w, j, n, by=[])])
    with p.assume_case(n >= 1):
        sums = [p.apply_lemma(simple_sum_is_bounded, *pair, by=[]) for pair in ((w - 1, h), (w, j))]
        memory = p.derive_facts(
            gap(w, j) <= gap_bound, by=[*sums, p.apply_lemma(expected_gap, w, j, by=[])]
        )
        scaled = p.derive_facts(n * gap(w, j) <= n * gap_bound, by=[memory])
        budget = p.apply_lemma(budget_is_long_enough, w, by=[])
        facts = [
            p.take_expectation(p.apply_lemma(subphase_regret_has_two_parts, w, j, n, by=[])),
            p.apply_lemma(gap_and_simple_regret_are_expectations, w, j, by=[]),
        ]
        inner_regret = take_mean(path_inner_regret(w, j, n))
        parts = p.derive_facts(cost(w, j, n) <= n * gap(w, j) + inner_regret, by=facts)
        inner = p.apply_lemma(ucb1_regret_bound_holds_in_run, w, j, n, by=[budget])
        p.derive_facts(is_bounded, by=[scaled, parts, inner])
    p.derive_conclusions(is_bounded, by=p.facts[-2:])
    p.add_negative_control(cost(w, j, n) <= inner_bound, w=9, j=1, n=999, **SMALL_SIZE)
