"""The boundaries of sub-phases are found from the pulls, whatever else is wrong."""

from contextlib import suppress
from itertools import pairwise

import pytest

from tests.diagnosis.support import UCB1_SCOPE, combine_rules
from tests.support.scopes import restrict_rules
from ucbm.conformance.diagnosis.designs import PRIMARY_SIZE, Designer
from ucbm.conformance.diagnosis.experiments import ConstantRewards, IncreasingRewards, ZeroRewards
from ucbm.conformance.diagnosis.fault_rules import make_budget_rule
from ucbm.conformance.diagnosis.measurement.boundaries import find_boundaries
from ucbm.conformance.diagnosis.rules import REFERENCE, Rules
from ucbm.conformance.monitoring.findings import Stop

BUDGETS = {
    "expected": (REFERENCE, [15] * 4 + [30] * 4 + [60] * 2),
    "constant": (combine_rules("never-doubles"), [15] * 20),
    "one pull long": (combine_rules("one-pull-long"), [16] * 4 + [31] * 4 + [61] * 2),
    "doubled": (combine_rules("doubles-from-start"), [30] * 4 + [60] * 3),
    "quadrupled": (
        make_budget_rule(lambda budget, _, subphase, _size: budget if subphase else 4 * budget),
        [15] * 4 + [60] * 4,
    ),
}
OTHER_FAULTS = {
    "none": REFERENCE,
    "greedy": combine_rules("no-bonus"),
    "negated mean": Rules(mean=lambda slot: -slot.total / slot.pull_count),
    "least played": Rules(recommendation_score=lambda slot, *_: -slot.pull_count),
    "repeated arm": combine_rules("top-up-repeats"),
}


def find_lengths(rules):
    design = Designer(UCB1_SCOPE, "exact").design_phases("ucb1", PRIMARY_SIZE)[0]
    experiments = [IncreasingRewards(*design), ZeroRewards(*design)]
    experiments += [ConstantRewards(*design, seed) for seed in range(3)]
    for experiment in experiments:
        with suppress(Stop):
            restrict_rules(rules, UCB1_SCOPE).play(experiment)
    boundaries = find_boundaries([experiment.get_transcript() for experiment in experiments])[0]
    return [stop - start for start, stop in pairwise(boundaries.starts)]


@pytest.mark.parametrize("other_fault", OTHER_FAULTS)
@pytest.mark.parametrize("budget", BUDGETS)
def test_lengths_are_found(budget, other_fault):
    rules, expected_lengths = BUDGETS[budget]
    assert find_lengths(rules | OTHER_FAULTS[other_fault]) == expected_lengths


@pytest.mark.parametrize("name", ["keeps-incumbent", "keeps-all", "same-challengers"])
def test_missing_openings_or_evictions_do_not_move_the_boundaries(name):
    assert find_lengths(combine_rules(name)) == BUDGETS["expected"][1]
