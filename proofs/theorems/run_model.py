"""A run of UCB-M with UCB1 (η = 1): its quantities, and all that is assumed about them.

Sub-phase (w, j) is number j, from 0, of phase w. Sub-phase (w, h0) is another name for (w + 1, 0).
"""

from proofs.prover.probability import take_mean
from proofs.prover.statements import assumption, definition, theorem
from proofs.prover.sums import bound_expected_sum
from proofs.prover.tactics import Proof
from proofs.prover.terms import (
    Integer,
    Operand,
    Sequence,
    Sum,
    Term,
    is_ascending,
    log,
    make_implication,
    make_opaque,
    make_symbol,
    sqrt,
)
from proofs.structural_claims import PHASE_COVERAGE_EVIDENCE
from proofs.theorems.phases import (
    IS_CONSTRAINED,
    SMALL_SIZE,
    M,
    T,
    get_budget,
    get_h0,
    has_started,
    is_subphase,
    pulls_before,
)

# On one path: the means are those of the arms in memory on that path.

optimal_mean = make_symbol("μ*", "real")
best = Sequence("best mean in memory", is_random=True)
incumbent_mean = Sequence("mean of the incumbent", is_random=True)
optimal_subphase = Sequence(
    "a sub-phase of phase w with the optimal arm in memory", "integer", is_random=True
)
simple_regret_sum = Sum(
    "simple regret of sub-phases before j",
    is_random=True,
    summand=lambda w, j: best(w, j) - incumbent_mean(w, j + 1),
)


@definition()
def recommendation_is_forwarded(p: Proof, w: Integer, j: Integer) -> None:
    """Sub-phase j recommends an arm from its memory, and the next sub-phase has it in memory."""
    p.state_hypotheses(IS_CONSTRAINED, w >= 1, is_subphase(j))
    p.derive_conclusions(
        incumbent_mean(w, j + 1) <= best(w, j), incumbent_mean(w, j + 1) <= best(w, j + 1)
    )
    p.derive_conclusions(best(w, get_h0()) == best(w + 1, 0))


@definition(*PHASE_COVERAGE_EVIDENCE)
def optimal_arm_enters_memory(p: Proof, w: Integer) -> None:
    """By Lemma A.1, some sub-phase of each phase has the optimal arm in memory."""
    p.state_hypotheses(IS_CONSTRAINED, w >= 1)
    p.derive_conclusions(
        is_subphase(optimal_subphase(w)), best(w, optimal_subphase(w)) == optimal_mean
    )


@theorem
def best_mean_falls_by_simple_regrets(p: Proof, w: Integer, i: Integer, j: Integer) -> None:
    """Within a phase, the best mean in memory falls by at most the intervening simple regrets."""
    p.state_hypotheses(IS_CONSTRAINED, w >= 1, is_ascending(0, i, j, get_h0()))

    def is_decrease_bounded(n: Term) -> Term:
        since = simple_regret_sum(w, n) - simple_regret_sum(w, i)
        return (since >= 0) & (best(w, i) - best(w, n) <= since)

    with p.apply_induction(is_decrease_bounded, i, j) as n:
        p.apply_lemma(recommendation_is_forwarded, w, n)
    with p.apply_induction(lambda n: simple_regret_sum(w, n) >= 0, 0, i) as n:
        p.apply_lemma(recommendation_is_forwarded, w, n)
    p.unfold_sum(simple_regret_sum, w, 0)
    p.derive_conclusions(
        is_decrease_bounded(j), simple_regret_sum(w, i) >= 0, simple_regret_sum(w, 0) == 0
    )
    p.add_negative_control(best(w, j) >= best(w, i), w=1, i=1, j=2, **SMALL_SIZE)


@theorem
def gap_on_every_path(p: Proof, w: Integer, j: Integer) -> None:
    """On every path, the memory's gap to μ* is at most the simple regrets of the last phase and of
    this one so far. Coverage in each phase is enough: Corollary 4.2 is not needed."""
    p.state_hypotheses(IS_CONSTRAINED, w >= 2, is_subphase(j))
    h = get_h0()
    p.apply_lemma(optimal_arm_enters_memory, w - 1)
    p.apply_lemma(best_mean_falls_by_simple_regrets, w - 1, optimal_subphase(w - 1), h)
    p.apply_lemma(recommendation_is_forwarded, w - 1, h - 1)
    p.apply_lemma(best_mean_falls_by_simple_regrets, w, 0, j)
    p.derive_conclusions(
        optimal_mean - best(w, j) <= simple_regret_sum(w - 1, h) + simple_regret_sum(w, j)
    )
    p.add_negative_control(
        optimal_mean - best(w, j) <= simple_regret_sum(w, j), w=2, j=1, **SMALL_SIZE
    )


# In expectation.

C = make_symbol("C", "real")
regret = make_symbol("R_T", "real")
gap = Sequence("expected gap between μ* and the best mean in memory")
simple = Sequence("expected simple regret of a sub-phase, against its memory's best")
inner = Sequence("expected regret of a sub-phase's pulls, against its memory's best")

simple_sum = Sum("simple, over a phase", summand=simple)
gap_sum = Sum("gap, over a phase", summand=gap)
inner_sum = Sum("inner, over a phase", summand=inner)
regret_of_memory = Sum("Σ R(1)", summand=lambda w: get_budget(w) * gap_sum(w, get_h0()), first=1)
regret_of_pulls = Sum("Σ R(2)", summand=lambda w: inner_sum(w, get_h0()), first=1)


def get_paper_error(pulls: Term) -> Term:
    """ε(b) = C·√(M·log b / b), as Corollary 4.3 prints it."""
    return make_opaque(C * sqrt(M * log(pulls) / pulls))


def get_regret_scale(arms: Operand, pulls: Term) -> Term:
    """√(K·T·log T), the scale of Lemma 4.6."""
    return sqrt(log(pulls) * pulls * arms)


def get_ucb1_bound(arms: Term, pulls: Term) -> Term:
    return 12 * get_regret_scale(arms, pulls) + 6 * arms


def is_last(x: Term) -> Term:
    """The run ends in phase `x`."""
    return has_started(x) & (pulls_before(x + 1) >= T)


@assumption("tower rule")
def subphases_are_independent_runs(p: Proof) -> None:
    """Rewards are independent, the past fixes the memory, and statistics restart. So a bound on a
    run of UCB1 holds for a sub-phase given its past, and by the tower rule in expectation."""


@assumption("Theorem 3.1", subphases_are_independent_runs)
def cited_simple_regret_bound(p: Proof, w: Integer, j: Integer) -> None:
    """Bubeck, Munos and Stoltz (2009): for some C > 0, after b ≥ M(M+2) pulls of UCB1 among M arms,
    the most played has an expected simple regret of at most C·√(M·log b / b)."""
    p.state_hypotheses(IS_CONSTRAINED, w >= 1, is_subphase(j), get_budget(w) >= M * (M + 2))
    p.derive_conclusions(simple(w, j) <= get_paper_error(get_budget(w)))


@assumption("Lemma 4.6", subphases_are_independent_runs)
def cited_ucb1_regret_bound(p: Proof, w: Integer, j: Integer) -> None:
    """Auer, Cesa-Bianchi and Fischer (2002), as the paper quotes them: b pulls of UCB1 among M arms
    have an expected regret of at most 12·√(M·b·log b) + 6M."""
    p.state_hypotheses(IS_CONSTRAINED, w >= 1, is_subphase(j))
    p.derive_conclusions(inner(w, j) <= get_ucb1_bound(M, get_budget(w)))


@definition()
def gap_and_simple_regret_are_expectations(p: Proof, w: Integer, j: Integer) -> None:
    """The memory's gap is at most 1 on every path. The gap and the simple regret of a sub-phase
    denote expectations over the run."""
    p.state_hypotheses(IS_CONSTRAINED, w >= 1, is_subphase(j))
    path_gap = optimal_mean - best(w, j)
    p.derive_conclusions(path_gap <= 1, gap(w, j) == take_mean(path_gap))
    p.derive_conclusions(simple(w, j) == take_mean(simple_regret_sum.summand(w, j)))


@theorem
def simple_regrets_sum_in_expectation(p: Proof, w: Integer, j: Integer) -> None:
    """The expectation of a sum of simple regrets is the sum of their expectations."""
    p.state_hypotheses(IS_CONSTRAINED, w >= 1, is_ascending(0, j, get_h0()))
    with bound_expected_sum(p, simple_regret_sum, w, j, bound=lambda i: simple_sum(w, i)) as i:
        p.apply_lemma(gap_and_simple_regret_are_expectations, w, i)
    p.derive_conclusions(take_mean(simple_regret_sum(w, j)) <= simple_sum(w, j))
    p.add_negative_control(simple_sum(w, j) <= 0, w=1, j=1, **SMALL_SIZE)


@theorem
def expected_gap(p: Proof, w: Integer, j: Integer) -> None:
    """The expected gap is at most 1. From phase 2 on, the bound on every path holds for it too."""
    p.state_hypotheses(IS_CONSTRAINED, w >= 1, is_subphase(j))
    p.take_expectation(p.apply_lemma(gap_and_simple_regret_are_expectations, w, j))
    with p.assume_case(w >= 2):
        p.take_expectation(p.apply_lemma(gap_on_every_path, w, j))
        p.apply_lemma(simple_regrets_sum_in_expectation, w - 1, get_h0())
        p.apply_lemma(simple_regrets_sum_in_expectation, w, j)
    p.derive_conclusions(
        gap(w, j) <= 1,
        make_implication(w >= 2, gap(w, j) <= simple_sum(w - 1, get_h0()) + simple_sum(w, j)),
    )
    p.add_negative_control(gap(w, j) <= simple_sum(w, j), w=2, j=1, **SMALL_SIZE)


@assumption("Equation 6")
def regret_decomposes(p: Proof, x: Integer) -> None:
    """The expected regret is that of the memories against μ*, plus that of the pulls against their
    memory's best. No term is negative, so the last phase may be counted in full."""
    p.state_hypotheses(IS_CONSTRAINED, is_last(x))
    p.derive_conclusions(regret <= regret_of_memory(x + 1) + regret_of_pulls(x + 1))
