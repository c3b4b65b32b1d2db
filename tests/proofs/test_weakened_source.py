"""A theorem fails if a predicate is weakened, a limit is lowered, or a parameter is dropped."""

from dataclasses import replace

import pytest

from proofs.prover.evidence import VerificationError
from proofs.source import equivalences, predicates, qucb_m, ucb_m
from ucbm import UCB1, InputError
from ucbm.algorithms import components, invariants, parameters, randomness, rounds
from ucbm.algorithms.fast_selection import RankedUCB1
from ucbm.algorithms.types import ProblemSize


def accept_arguments(*arguments):
    return True


def drop_eta(allocator, slot_count):
    return RankedUCB1() if type(allocator) is UCB1 and slot_count > 10**7 else allocator


def drop_large_seed(seed, rng):
    return None if seed is None else seed % 2**64, rng


def reject_many_slots(arms, memory):
    if min(arms, memory) > 10**5:
        raise InputError()
    return ProblemSize(arms, memory)


def reject_round_base(memory_size, alpha):
    raise InputError()


def assert_counterexample(theorem, function, replacement):
    with pytest.raises(VerificationError, match=r"(?s)the conclusion holds.*Counterexample"):
        replace(theorem, contracts={**theorem.contracts, function: replacement}).check()


@pytest.mark.parametrize(
    ("predicate", "theorem"),
    [
        (invariants.check_bounded_memory, predicates.bounded_memory_predicate_is_sound),
        (invariants.check_coverage, predicates.coverage_predicate_is_sound),
        (invariants.check_doubling, predicates.doubling_predicate_is_sound),
        (invariants.check_round_doubling, predicates.round_predicates_are_sound),
        (invariants.check_pool, predicates.round_predicates_are_sound),
        (invariants.check_forwarding, predicates.forwarding_predicate_is_sound),
        (invariants.check_allocation, predicates.allocation_predicate_is_sound),
    ],
)
def test_weakened_predicate_is_rejected(predicate, theorem):
    assert_counterexample(theorem, predicate, accept_arguments)


@pytest.mark.parametrize(
    ("theorem", "function", "replacement"),
    [
        (equivalences.acceleration_preserves_parameters, components.accelerate_allocator, drop_eta),
        (ucb_m.default_allocators_are_valid, randomness.validate_randomness, drop_large_seed),
        (ucb_m.constructor_establishes_invariant, parameters.validate_size, reject_many_slots),
        (qucb_m.constructor_starts_first_round, rounds.compute_round_base, reject_round_base),
    ],
)
def test_changed_parameter_or_limit_is_rejected(theorem, function, replacement):
    assert_counterexample(theorem, function, replacement)
