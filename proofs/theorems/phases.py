"""Section 4.1 and Lemma A.2: the numbers of sub-phases, pulls and phases.

h0 and the budgets come from the reference's own functions, run on symbols.
"""

from math import ceil as integer_ceiling
from math import log2

from proofs.prover.evaluation import evaluate_symbolically
from proofs.prover.evidence import Verdict, counterexample
from proofs.prover.statements import theorem
from proofs.prover.tactics import Proof
from proofs.prover.terms import (
    Integer,
    Operand,
    Sum,
    Term,
    ceil,
    exp2,
    is_ascending,
    log,
    make_opaque,
    make_symbol,
    make_term,
)
from proofs.theorems.logarithms import log_increases, log_of_power, power_of_sum, powers_increase
from ucbm import UCBM
from ucbm.algorithms import phases

K, M, T = make_symbol("K", "integer"), make_symbol("M", "integer"), make_symbol("T", "integer")
IS_CONSTRAINED = (M >= 2) & (K > M)
"""The case that needs UCB-M: the arms do not all fit in memory."""

SMALL_SIZE: dict[str, Operand] = {"K": 3, "M": 2}


def get_h0() -> Term:
    return evaluate_symbolically(phases.count_subphases, K, M)


def get_budget(w: Operand) -> Term:
    """b_w = 2^(w−1)·M(M+2). `budget_doubles` shows that the reference agrees."""
    return make_opaque(exp2(make_term(w) - 1) * M * (M + 2))


pulls_before = Sum("pulls before phase w", summand=lambda w: get_h0() * get_budget(w), first=1)


def is_subphase(j: Term) -> Term:
    return is_ascending(0, j, get_h0() - 1)


def is_long_enough(arms: Term, pulls: Term) -> Term:
    """The hypothesis of Theorem 4.1."""
    return pulls > arms * M**2 * (M + 2)


def has_started(x: Term) -> Term:
    """Phase `x` makes at least one of the T pulls."""
    return (x >= 1) & (pulls_before(x) < T)


@theorem
def h0_is_the_ceiling(p: Proof) -> None:
    """The reference's h0 is ⌈(K−1)/(M−1)⌉."""
    p.state_hypotheses(IS_CONSTRAINED)
    h = get_h0()
    p.derive_conclusions((h - 1) * (M - 1) < K - 1, h * (M - 1) >= K - 1)
    p.add_negative_control(h * (M - 1) == K - 1)


@theorem
def h0_is_between_k_over_m_and_double(p: Proof) -> None:
    """K ≤ h0·M ≤ 2K, and 2 ≤ h0 < K."""
    p.state_hypotheses(IS_CONSTRAINED)
    h = get_h0()
    p.apply_lemma(h0_is_the_ceiling)
    p.derive_conclusions(h >= 2, h < K, is_ascending(K, h * M, 2 * K))
    p.add_negative_control(2 * h * M <= 3 * K)


@theorem
def budget_doubles(p: Proof, w: Integer) -> None:
    """The reference's first budget, and its rule for the next, give b_w = 2^(w−1)·M(M+2)."""
    p.state_hypotheses(M >= 2, w >= 1)
    doubled_power = p.apply_lemma(power_of_sum, w, w - 1, 1)
    power_order = p.apply_lemma(powers_increase, 0, w - 1)
    p.derive_conclusions(
        get_budget(1) == evaluate_symbolically(phases.compute_initial_budget, M), by=[]
    )
    p.derive_conclusions(
        get_budget(w + 1) == evaluate_symbolically(phases.double_budget, get_budget(w)),
        by=[doubled_power],
    )
    p.derive_conclusions(
        get_budget(1) == M * (M + 2),
        is_ascending(8, get_budget(1), get_budget(w)),
        by=[power_order],
    )
    p.add_negative_control(get_budget(w + 1) == get_budget(w) + get_budget(1), M=2, w=2)


@theorem
def phase_start_has_closed_form(p: Proof, x: Integer) -> None:
    """The phases before phase x make h0·(b_x − b_1) pulls."""
    p.state_hypotheses(IS_CONSTRAINED, x >= 1)
    h = get_h0()
    with p.apply_induction(
        lambda w: pulls_before(w) == h * (get_budget(w) - get_budget(1)), 1, x
    ) as w:
        p.apply_lemma(budget_doubles, w)
    p.derive_conclusions(pulls_before(x) == h * (get_budget(x) - get_budget(1)))
    p.add_negative_control(pulls_before(x) == h * get_budget(x), x=3, **SMALL_SIZE)


@theorem
def phase_count_is_logarithmic(p: Proof, x: Integer) -> None:
    """At most ⌈log(2T/MK)⌉ phases begin, exactly when T > KM/2."""
    p.state_hypotheses(IS_CONSTRAINED, T >= 1, has_started(x))
    h, growth, ratio = get_h0(), exp2(x - 1), 2 * T / (M * K)
    size = p.apply_lemma(h0_is_between_k_over_m_and_double)
    pulls = p.apply_lemma(phase_start_has_closed_form, x)
    power = p.apply_lemma(log_of_power, x - 1)
    with p.assume_case(x == 1):
        p.derive_facts(growth == 1, by=[p.apply_lemma(powers_increase, 0, x - 1)])
        p.derive_facts((ratio > 1) == (2 * T > K * M), by=[])
        p.derive_facts((growth < ratio) == (2 * T > K * M))
    with p.assume_case(x >= 2):
        doubled = p.apply_lemma(powers_increase, 1, x - 1, by=[])
        start_bound = p.derive_facts(h * M * (M + 2) * (growth - 1) < T, by=[pulls])
        product_bound = p.derive_facts(K * M * growth < 2 * T, by=[size, doubled, start_bound])
        p.derive_facts(growth < ratio, 2 * T > K * M, by=[product_bound, doubled])
    equivalence = p.derive_facts((growth < ratio) == (2 * T > K * M))
    order = p.apply_lemma(log_increases, growth, ratio, by=[power])
    p.derive_conclusions((x <= ceil(log(ratio))) == (2 * T > K * M), by=[equivalence, order, power])
    p.add_negative_control(x <= ceil(log(ratio)) - 1, x=1, T=4, **SMALL_SIZE)


@theorem
def lemma_a_2(p: Proof, x: Integer) -> None:
    """Under Theorem 4.1's hypothesis T > K·M²(M+2), at most ⌈log(2T/MK)⌉ phases begin."""
    p.state_hypotheses(IS_CONSTRAINED, is_long_enough(K, T), has_started(x))
    p.derive_facts(T >= 1, 2 * T > K * M)
    p.apply_lemma(phase_count_is_logarithmic, x)
    p.derive_conclusions(x <= ceil(log(2 * T / (M * K))))
    p.add_negative_control(x <= 2, x=3, T=49, **SMALL_SIZE)


@counterexample(Verdict.CONDITIONAL, negative_control={"horizon": 4})
def short_horizon_exceeds_phase_bound(arms: int = 3, memory: int = 2, horizon: int = 3) -> bool:
    """With K = 3, M = 2 and T = 3 the reference runs one phase, and ⌈log(2T/MK)⌉ is 0."""
    policy = UCBM(arms, memory, horizon=horizon)
    for _ in range(horizon):
        policy.select()
        policy.update(0)
    return policy.state.phase > integer_ceiling(log2(2 * horizon / (memory * arms)))


@theorem
def counters_are_at_most_horizon(p: Proof, x: Integer) -> None:
    """Past phase 1, the budget and the phase's number are at most T, so each takes log T bits."""
    p.state_hypotheses(IS_CONSTRAINED, has_started(x), x >= 2)
    p.apply_lemma(budget_doubles, 1)
    with p.apply_induction(
        lambda w: (get_budget(w) >= w) & (get_budget(w) >= 2 * get_budget(1)), 2, x
    ) as w:
        p.apply_lemma(budget_doubles, w)
    p.apply_lemma(h0_is_between_k_over_m_and_double)
    p.apply_lemma(phase_start_has_closed_form, x)
    p.apply_lemma(budget_doubles, x)
    p.derive_conclusions(is_ascending(x, get_budget(x), T))
    p.add_negative_control(2 * get_budget(x) <= T, x=3, T=49, **SMALL_SIZE)
