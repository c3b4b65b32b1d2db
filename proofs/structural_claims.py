"""The claims about the control flow of the policies. Their evidence interprets the source."""

from proofs.paths import (
    ALLOCATORS,
    INVARIANTS,
    PHASES,
    QUCB_M,
    ROUNDS,
    SCHEDULES,
    TEST_SPACE,
    TEST_UCB_M,
    UCB_M,
)
from proofs.prover.evidence import Evidence, Verdict
from proofs.prover.verification import Claim
from proofs.source import equivalences, positions, predicates, qucb_m, schedules, ucb_m
from proofs.theorems import phases

TEST_SOURCE_MUTATIONS = "tests/proofs/test_source_mutations.py"

PHASE_COVERAGE_EVIDENCE = (schedules.every_phase_is_covered, *ucb_m.THEOREMS)
WINDOW_EVIDENCE = (schedules.every_window_is_covered, schedules.sweep_window_is_minimal)
ALLOCATION_EVIDENCE = ucb_m.THEOREMS


def _create_claim(
    name: str, statement: str, evidence: tuple[Evidence, ...], *code: str, note: str = ""
) -> Claim:
    return Claim(
        name=name,
        statement=statement,
        verdict=Verdict.PROVED,
        evidence=evidence,
        note=note,
        code=code,
        tests=(TEST_UCB_M, TEST_SOURCE_MUTATIONS),
    )


STRUCTURAL_CLAIMS = (
    _create_claim(
        "Invariant: Bounded memory",
        "Memory holds at most M distinct arms, all in range, and every pull is of one of them.",
        (
            schedules.next_memory_is_bounded,
            *ucb_m.THEOREMS,
            predicates.bounded_memory_predicate_is_sound,
        ),
        f"{INVARIANTS}::check_bounded_memory",
    ),
    _create_claim(
        "Invariant: Coverage",
        "Every arm is in memory in each phase, under `sweep`, `sweep-short` and `queue`.",
        (*PHASE_COVERAGE_EVIDENCE, predicates.coverage_predicate_is_sound),
        f"{INVARIANTS}::check_coverage",
    ),
    _create_claim(
        "Invariant: Doubling",
        "A sub-phase makes exactly b_w pulls, and b_w doubles after each h0 sub-phases. Each round "
        "of QUCB-M is twice as long as the last.",
        (
            positions.next_position_is_valid,
            *qucb_m.THEOREMS,
            predicates.doubling_predicate_is_sound,
            predicates.round_predicates_are_sound,
        ),
        f"{INVARIANTS}::check_doubling",
        f"{INVARIANTS}::check_round_doubling",
        f"{PHASES}::advance_position",
    ),
    _create_claim(
        "Invariant: Forwarding",
        "A most played arm is the next incumbent, and all statistics restart.",
        (*ucb_m.THEOREMS, predicates.forwarding_predicate_is_sound),
        f"{INVARIANTS}::check_forwarding",
    ),
    _create_claim(
        "Invariant: Allocation",
        "Each pull maximises the index of Section 4.2, under UCB1, MOSS and Thompson.",
        (
            *ALLOCATION_EVIDENCE,
            predicates.allocation_predicate_is_sound,
            equivalences.acceleration_preserves_parameters,
            equivalences.accelerated_allocators_are_equivalent,
        ),
        f"{INVARIANTS}::check_allocation",
        ALLOCATORS,
        note="The proof is of the plain allocators. The accelerated ones are compared with them.",
    ),
    _create_claim(
        "Invariant: Pool",
        "Round r of QUCB-M pulls only the first n_r arms drawn.",
        (*qucb_m.THEOREMS, predicates.round_predicates_are_sound),
        f"{INVARIANTS}::check_pool",
        f"{ROUNDS}::plan_round",
    ),
    _create_claim(
        "Events and errors",
        "`state` and the events report the true state. No call raises an index error, a division "
        "by zero or a domain error, and a rejected call changes nothing.",
        (
            *qucb_m.THEOREMS,
            equivalences.restored_policies_are_equivalent,
            equivalences.extensions_are_equivalent,
        ),
        f"{UCB_M}::UCBM",
        f"{QUCB_M}::QUCBM",
        note="The proof is of policies that a constructor builds from built-in parts. Restored "
        "policies, and those with a user's parts, are compared with them.",
    ),
    Claim(
        name="Space bound",
        statement="UCB-M keeps statistics for at most M arms, in O(M·log T + log K) bits.",
        verdict=Verdict.PROVED,
        evidence=(schedules.next_memory_is_bounded, phases.counters_are_at_most_horizon),
        note="This is for `sweep`, whose memory is a function of three integers below K. The "
        "proofs bound each integer; the tests measure that the reference keeps nothing more. As "
        "in the paper, a sum of rewards counts as one word. `queue` keeps K − M more words. "
        "QUCB-M numbers its arms in the order drawn, and so need not store its pool.",
        code=(
            f"{SCHEDULES}::Sweep",
            f"{ALLOCATORS}::SubPhaseStatistics",
            f"{INVARIANTS}::check_bounded_memory",
        ),
        tests=(TEST_SPACE,),
    ),
    _create_claim(
        "Lemma A.1",
        "h0 sub-phases bring every arm into memory.",
        (schedules.every_phase_is_covered, predicates.coverage_predicate_is_sound),
        f"{SCHEDULES}::Sweep",
        f"{SCHEDULES}::Queue",
        f"{INVARIANTS}::check_coverage",
    ),
)
