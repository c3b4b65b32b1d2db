"""Faults that imitate another component, or that hide its experiment, are told apart."""

from math import sqrt

import pytest

from tests.diagnosis.support import (
    UCB1_SCOPE,
    combine_rules,
    diagnose_rules,
    get_component,
    get_differing_names,
)
from tests.support.scopes import get_scope, restrict, restrict_rules
from ucbm.conformance.cases.scope import FULL_SCOPE
from ucbm.conformance.check import CheckOptions, Session
from ucbm.conformance.diagnosis.diagnoser import diagnose
from ucbm.conformance.diagnosis.fault_rules import make_retention, make_rounds
from ucbm.conformance.diagnosis.rules import Rules, Slot
from ucbm.conformance.diagnosis.variant import VariantPolicy
from ucbm.conformance.monitoring.findings import Stop

TWO_ALLOCATORS = FULL_SCOPE.select(["ucb-m"], ["ucb1", "moss"], ["sweep"])
BOTH_ALGORITHMS = FULL_SCOPE.select(allocators=["ucb1"], schedules=["sweep"])
QUCB_M_SCOPE = FULL_SCOPE.select(["qucb-m"], ["ucb1"], ["sweep"])


def make_update(compute_total):
    """Return rules whose sum becomes `compute_total(slot, reward)`."""
    return Rules(
        record_reward=lambda slot, r: Slot(slot.arm, slot.pull_count + 1, compute_total(slot, r))
    )


def keep_sum(context):
    previous = context.previous_slots
    return Slot(context.arm, total=previous[context.slot_index].total) if previous else None


def update_with_minimum_step(slot, reward):
    mean = slot.total / max(slot.pull_count, 1)
    return (mean + (reward - mean) / min(slot.pull_count + 1, 32)) * (slot.pull_count + 1)


def diagnose_without_failure(rules, scope):
    return diagnose(restrict_rules(rules, scope), scope, [], "exact", 1e-6)


CLIPPED_REWARDS = make_update(lambda slot, reward: slot.total + min(max(reward, 0.125), 0.875))
SQUARED_REWARDS = make_update(lambda slot, reward: slot.total + reward**2)
WRONG_DIVISOR = Rules(mean=lambda slot: slot.total / (slot.pull_count + 1))


@pytest.mark.parametrize(
    ("rules", "observed"),
    [
        (CLIPPED_REWARDS, "equal sums"),
        (make_update(update_with_minimum_step), "depends on their order"),
        (Rules(create_slot=lambda context: Slot(context.arm, total=0.25)), "s starts at 0.25"),
    ],
    ids=["clipped", "minimum step", "initial sum"],
)
def test_wrong_update_is_not_blamed_on_the_index(rules, observed):
    diagnosis = diagnose_without_failure(rules, UCB1_SCOPE)
    assert get_differing_names(diagnosis) == {"statistics"}
    assert observed in get_component(diagnosis, "statistics").observed


@pytest.mark.parametrize(
    ("rules", "expected_names"),
    [
        (combine_rules("run-clock") | make_retention(keep_sum), {"index", "statistics"}),
        (combine_rules("no-root") | SQUARED_REWARDS, {"index", "statistics"}),
        (combine_rules("keeps-all", "forwards-last-pulled"), {"statistics", "recommendation"}),
        (combine_rules("h0-floor") | make_retention(keep_sum), {"budget", "statistics"}),
        (combine_rules("never-doubles", "scan-skips-current"), {"budget", "schedule"}),
        (combine_rules("two-dropped", "counts-8-bits"), {"index", "statistics"}),
        (combine_rules("log-10", "phases-when-m-is-k"), {"index", "budget"}),
    ],
    ids=range(7),
)
def test_second_fault_is_found_without_a_failed_case(rules, expected_names):
    assert get_differing_names(diagnose_without_failure(rules, UCB1_SCOPE)) == expected_names


def test_correct_allocator_shows_that_the_statistics_are_correct():
    rules = Rules(ucb1_bonus=lambda context, u: -sqrt(u)) | Rules(
        combine=lambda mean, bonus: mean + bonus if bonus >= 0 else -bonus
    )
    assert get_differing_names(diagnose_rules(rules, TWO_ALLOCATORS)) == {"index"}


def test_divisor_of_a_running_mean_is_inseparable_under_one_allocator():
    diagnosis = diagnose_rules(WRONG_DIVISOR)
    assert get_differing_names(diagnosis) == set()
    assert get_component(diagnosis, "index").inseparable_from == "statistics"


@pytest.mark.parametrize("name", ["never-doubles", "last-arm-missed"])
def test_rounds_are_measured_against_a_faulty_ucb_m(name):
    component = "budget" if name == "never-doubles" else "schedule"
    rules = combine_rules(name)
    assert get_differing_names(diagnose_rules(rules, BOTH_ALGORITHMS)) == {component}
    diagnosis = diagnose_rules(rules | combine_rules("rounds-linear"), BOTH_ALGORITHMS)
    assert get_differing_names(diagnosis) == {component, "rounds"}


def test_rounds_that_never_double_are_reported_with_their_lengths():
    diagnosis = diagnose_rules(make_rounds(lambda *_: 140), QUCB_M_SCOPE)
    assert get_differing_names(diagnosis) == {"rounds"}
    assert get_component(diagnosis, "rounds").observed.startswith("140, 140, 140")


def test_truncated_sub_phase_of_a_round_does_not_implicate_moss():
    rules = combine_rules("first-budget-m-plus-one")
    diagnosis = diagnose_without_failure(rules, get_scope("reservoir-3"))
    assert get_differing_names(diagnosis) == {"budget"}


def test_best_sum_is_separated_from_the_most_played_arm_under_moss():
    scope = FULL_SCOPE.select(["ucb-m"], ["moss"], ["sweep"])
    rules = combine_rules("forwards-best-sum", "first-budget-m-plus-one")
    recommendation = get_component(diagnose_without_failure(rules, scope), "recommendation")
    assert (recommendation.observed, recommendation.permitted) == (
        "the arm with the best sum",
        False,
    )


@pytest.mark.parametrize("names", [("short-last", "one-pull-long"), ("descending", "h0-floor")])
def test_wrong_budget_does_not_make_a_permitted_schedule_a_fault(names):
    diagnosis = diagnose_rules(combine_rules(*names), level="paper")
    assert get_differing_names(diagnosis) == {"budget"}


def test_horizon_limit_that_the_check_did_not_reach_is_inferred():
    rules = combine_rules("two-dropped", "never-doubles")
    implementation = restrict(
        lambda settings, rng: VariantPolicy(settings, rules, rng),
        lambda settings: settings in UCB1_SCOPE and settings.horizon <= 200,
    )
    session = Session(implementation, CheckOptions())
    session.play_standard_cases()
    session.diagnose()
    assert get_differing_names(session.build_report()) == {"index", "budget"}


def test_no_component_matches_after_a_timeout():
    class TimingOutImplementation:
        def __init__(self):
            self.implementation = restrict_rules(combine_rules("two-dropped"), UCB1_SCOPE)
            self.case_count = 0

        def play(self, environment):
            self.case_count += 1
            if self.case_count > 2:
                raise Stop("error", "timed out", timed_out=True)
            self.implementation.play(environment)

    implementation = TimingOutImplementation()
    diagnosis = diagnose(implementation, UCB1_SCOPE, [], "exact", 1e-6)
    assert implementation.case_count == 3
    assert {each.status for each in diagnosis.components} == {"differs", "untested"}


def test_saturated_sum_that_every_allocator_shows_is_a_fault_of_the_statistics():
    rules = make_update(lambda slot, reward: min(slot.total + reward, 20))
    scope = FULL_SCOPE.select(["ucb-m"], ["ucb1", "thompson"], ["sweep"])
    assert get_differing_names(diagnose_without_failure(rules, scope)) == {"statistics"}
