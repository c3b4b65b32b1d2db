"""Tactics for sums. Each is an induction, built from the inference rules."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from proofs.prover.probability import take_mean
from proofs.prover.tactics import Proof
from proofs.prover.terms import Sum, Term


def bound_sum_below(p: Proof, total: Sum, *indices: Term) -> Term:
    """Derive that the entry of `total` at `indices` is not negative. No summand may be."""
    *outer, stop = indices
    with p.apply_induction(lambda i: total(*outer, i) >= 0, total.first, stop):
        pass
    return p.facts[-1]


def bound_summand(p: Proof, total: Sum, *indices: Term, stop: Term) -> Term:
    """Derive that the summand of `total` at `indices` is at most its sum up to `stop`. No summand
    may be negative."""
    *outer, index = indices
    bound_sum_below(p, total, *indices)
    p.unfold_sum(total, *indices)
    with p.apply_induction(lambda i: total(*outer, i) >= total.summand(*indices), index + 1, stop):
        pass
    return p.facts[-1]


@contextmanager
def bound_expected_sum(
    p: Proof, total: Sum, *indices: Term, bound: Callable[[Term], Term]
) -> Iterator[Term]:
    """Derive that the entry of `total` at `indices` has an expectation of at most `bound` of the
    last index. The block bounds the expectation of the summand at the yielded index."""
    *outer, stop = indices
    p.take_expectation(p.unfold_sum(total, *outer, total.first))
    with p.apply_induction(
        lambda i: take_mean(total(*outer, i)) <= bound(i), total.first, stop
    ) as i:
        p.take_expectation(p.unfold_sum(total, *outer, i))
        yield i
