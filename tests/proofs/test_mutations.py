"""The theorems are about the reference: a mutation of one of its formulas fails a theorem."""

import pytest

from proofs.prover.evidence import VerificationError
from proofs.source import contracts
from proofs.theorems import explicit_regret, index_failures, regret, simple_regret, ucb1_regret
from proofs.theorems import phases as phase_theorems
from proofs.theorems import rounds as round_theorems
from tests.proofs.mutation import mutate_function
from ucbm.algorithms import bound_formulas as formulas
from ucbm.algorithms import bounds, parameters, phases, rounds

MUTATIONS = [
    (phases.count_subphases, "- 3", "- 4", phase_theorems.h0_is_the_ceiling),
    (
        phases.count_subphases,
        "- 1)\n",
        "- 1) - (arm_count > 10**6)\n",
        phase_theorems.h0_is_the_ceiling,
    ),
    (phases.compute_initial_budget, "size + 2", "size + 1", phase_theorems.budget_doubles),
    (phases.double_budget, "2 *", "3 *", phase_theorems.budget_doubles),
    (formulas.compute_paper_bound, "33", "32", regret.theorem_4_1),
    (formulas.compute_paper_bound, "151", "150", regret.theorem_4_1),
    (formulas.compute_minimum_horizon, " + 1", "", regret.minimum_horizon_is_the_hypothesis),
    (
        formulas.compute_challenger_term,
        "1 + log",
        "log",
        simple_regret.challenger_score_has_small_mean,
    ),
    (
        formulas.compute_simple_regret_bound,
        " + tie_term",
        "",
        simple_regret.simple_regret_is_bounded,
    ),
    (formulas.compute_square_gap_bound, " + 1)", ")", index_failures.last_count_has_small_mean),
    (formulas.compute_ucb1_regret_bound, "- 3", "- 4", ucb1_regret.ucb1_regret_is_bounded),
    (formulas.count_uncapped_subphases, "max(0", "max(-1", explicit_regret.later_phase_is_bounded),
    (bounds._add_last_phase, "total + ", "", explicit_regret.reference_sums_the_phases),
    (
        bounds._iterate_phases,
        "total + phase(length)",
        "total + phase(length) * (size.arm_count < 10**6)",
        explicit_regret.reference_sums_the_phases,
    ),
    (
        bounds._evaluate_paper_bound,
        "horizon, constant))",
        "horizon, min(constant, 1e6)))",
        regret.reference_evaluates_paper_bound,
    ),
    (
        parameters._convert_reward,
        "float(reward)",
        "float(reward is not True and reward)",
        contracts.conversions_are_exact,
    ),
    (
        parameters.validate_alpha,
        "return exact_alpha",
        "return +exact_alpha",
        contracts.conversions_are_exact,
    ),
    (rounds.compute_round_length, "<< number", "<< number - 1", round_theorems.rounds_double),
    (rounds.compute_pool_size, "(alpha))", "(alpha)) - 1", round_theorems.ceilings_are_exact),
]


@pytest.mark.parametrize(
    ("function", "original", "replacement", "evidence"),
    MUTATIONS,
    ids=[
        f"{function.__name__}: {replacement.strip()}" for function, _, replacement, _ in MUTATIONS
    ],
)
def test_mutation_fails_its_theorem(function, original, replacement, evidence):
    with (
        mutate_function(function, original, replacement),
        pytest.raises(VerificationError, match=r"does not (follow|hold)"),
    ):
        evidence.check()
