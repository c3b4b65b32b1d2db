"""One sub-phase of UCB1 with η = 1, on fixed arms: its random variables, and their definitions.

Number the m slots so that slot 0 has the best mean. Ties may be broken in any way, so the numbering
is arbitrary. Each slot has its own sequence of rewards, which its pulls read in order.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from proofs.prover.evaluation import evaluate_symbolically
from proofs.prover.probability import make_indicator
from proofs.prover.statements import definition, theorem
from proofs.prover.tactics import Proof
from proofs.prover.terms import (
    Integer,
    Operand,
    Real,
    Sequence,
    Sum,
    Term,
    is_ascending,
    make_implication,
    make_symbol,
    make_term,
    select_if,
    sqrt,
)
from proofs.structural_claims import ALLOCATION_EVIDENCE
from proofs.theorems.logarithms import LOG_E, log_increases
from proofs.theorems.phases import M
from ucbm.algorithms import allocators

SLOT_COUNT, BUDGET = make_symbol("m", "integer"), make_symbol("b", "integer")
IS_SUBPHASE = is_ascending(2, SLOT_COUNT, M) & (BUDGET >= M * (M + 2))
"""The last sub-phase of a phase of `sweep-short` can have m < M."""

EXAMPLE_SUBPHASE: dict[str, Operand] = {"M": 3, "m": 3, "b": 60}

mean = Sequence("mean of slot i")
sample_mean = Sequence("mean of the first n rewards of slot i", is_random=True)
pulled_slot = Sequence("slot that is pulled at clock t", "integer", is_random=True)
count = Sum(
    "pulls of slot i before clock t",
    "integer",
    is_random=True,
    summand=lambda i, t: make_indicator(pulled_slot(t) == i),
)
count_sum = Sum(
    "pulls before clock t of the slots below i", is_random=True, summand=lambda t, i: count(i, t)
)


def is_slot(i: Term) -> Term:
    return is_ascending(0, i, SLOT_COUNT - 1)


def get_gap(i: Operand) -> Term:
    return mean(0) - mean(i)


def get_width(clock: Operand) -> Term:
    """w_t = √(2 ln t), from the reference's function."""
    return evaluate_symbolically(allocators.compute_ucb1_width, make_term(clock), 1)


def get_index(i: Operand, n: Term, clock: Term) -> Term:
    """The index of slot `i` after `n` pulls, from the reference's function."""
    estimate = (sample_mean(i, n), sqrt(n))
    return evaluate_symbolically(allocators.compute_index, estimate, get_width(clock))


@definition()
def gaps_are_in_unit_interval(p: Proof, i: Integer) -> None:
    """Means lie in [0, 1], and slot 0 has the best mean in memory."""
    p.state_hypotheses(is_slot(i))
    p.derive_conclusions(is_ascending(0, get_gap(i), 1))


@definition(*ALLOCATION_EVIDENCE)
def pull_is_in_memory(p: Proof, t: Integer) -> None:
    """Each pull is of one of the m slots."""
    p.state_hypotheses(IS_SUBPHASE, is_ascending(0, t, BUDGET - 1))
    p.derive_conclusions(is_slot(pulled_slot(t)))


@definition(*ALLOCATION_EVIDENCE)
def pull_maximises_index(p: Proof, t: Integer, i: Integer, n: Integer, s: Integer) -> None:
    """An unpulled slot has an infinite index. So a slot is pulled again only if the best slot has
    been pulled, and does not have a higher index."""
    p.state_hypotheses(IS_SUBPHASE, is_ascending(0, t, BUDGET - 1), pulled_slot(t) == i)
    p.state_hypotheses(count(i, t) == n, count(0, t) == s, n >= 1)
    p.derive_conclusions(s >= 1, get_index(0, s, t) <= get_index(i, n, t))


@theorem
def width_increases(p: Proof, t: Real, later: Real) -> None:
    """w_t increases with t, and is positive for t > 1."""
    p.state_hypotheses(t > 1, t <= later)
    p.apply_lemma(log_increases, 1, t)
    p.apply_lemma(log_increases, t, later)
    p.derive_conclusions(get_width(t) > 0, get_width(t) <= get_width(later))
    p.add_negative_control(get_width(t) >= LOG_E, t=2, later=3)


@theorem
def count_increases(p: Proof, i: Integer, t: Integer, later: Integer) -> None:
    """A slot's count starts at 0, and does not decrease."""
    p.state_hypotheses(is_ascending(0, t, later))
    with p.apply_induction(lambda u: count(i, u) >= 0, 0, t):
        pass
    with p.apply_induction(lambda u: count(i, u) >= count(i, t), t, later):
        pass
    p.derive_conclusions(is_ascending(0, count(i, t), count(i, later)))
    p.add_negative_control(count(i, t) == count(i, later))


@theorem
def two_counts_are_at_most_clock(p: Proof, i: Integer, t: Integer) -> None:
    """The counts of slot 0 and another slot sum to at most the clock."""
    p.state_hypotheses(i != 0, t >= 0)
    with p.apply_induction(lambda u: count(i, u) + count(0, u) <= u, 0, t):
        pass
    p.derive_conclusions(count(i, t) + count(0, t) <= t)
    p.add_negative_control(count(i, t) + count(0, t) == t)


@contextmanager
def update_slot_sum(p: Proof, total: Sum, t: Term, change: Term) -> Iterator[Term]:
    """Derive that pull `t` adds `change` to `total`, a sum over the slots. The block derives that
    it adds this to the summand of the yielded slot if that slot is pulled, and otherwise 0."""

    def is_updated(i: Term) -> Term:
        is_included = is_ascending(total.first, pulled_slot(t), i - 1)
        return total(t + 1, i) == total(t, i) + select_if(is_included, change, 0)

    with p.apply_induction(is_updated, total.first, SLOT_COUNT) as i:
        yield i


@theorem
def counts_sum_to_clock(p: Proof, t: Integer) -> None:
    """The counts of the m slots sum to the clock."""
    p.state_hypotheses(IS_SUBPHASE, is_ascending(0, t, BUDGET))
    with p.apply_induction(lambda i: count_sum(0, i) == 0, 0, SLOT_COUNT) as i:
        p.unfold_sum(count, i, 0)
    with p.apply_induction(lambda u: count_sum(u, SLOT_COUNT) == u, 0, t) as u:
        p.apply_lemma(pull_is_in_memory, u)
        with update_slot_sum(p, count_sum, u, make_term(1)) as i:
            p.unfold_sum(count, i, u)
    p.derive_conclusions(count_sum(t, SLOT_COUNT) == t)
    p.add_negative_control(make_implication(t > 0, count(0, t) > 0), t=2, **EXAMPLE_SUBPHASE)
