"""Faults outside the catalogue are attributed to their component, and to no other."""

from math import floor, inf, log, sqrt

import pytest

from tests.diagnosis.support import (
    UCB1_SCOPE,
    combine_rules,
    diagnose_rules,
    get_component,
    get_differing_names,
)
from tests.support.scopes import SCOPES, get_scope, restrict, restrict_rules
from ucbm.conformance.cases.scope import FULL_SCOPE
from ucbm.conformance.cases.suite import list_cases
from ucbm.conformance.check import CheckOptions, Session
from ucbm.conformance.diagnosis.diagnoser import FailedCase, diagnose
from ucbm.conformance.diagnosis.fault_rules import make_budget_rule, make_retention, make_rounds
from ucbm.conformance.diagnosis.rules import REFERENCE, Rules, Slot, compute_ucb1_bonus
from ucbm.conformance.diagnosis.variant import VariantPolicy
from ucbm.conformance.reports.diagnosis_text import format_diagnosis

THOMPSON_SCOPE = FULL_SCOPE.select(["ucb-m"], ["thompson"], ["sweep"])


def keep_sum(context):
    previous = context.previous_slots
    return Slot(context.arm, total=previous[context.slot_index].total) if previous else None


def record_moving_average(slot, reward):
    mean = 0.7 * slot.total / slot.pull_count + 0.3 * reward if slot.pull_count else reward
    return Slot(slot.arm, slot.pull_count + 1, mean * (slot.pull_count + 1))


SCALED_BONUS = Rules(
    ucb1_bonus=lambda context, u: 1.96 * context.eta * sqrt(log(context.clock) / u)
)
FAULTS = {
    "scaled bonus": ("index", SCALED_BONUS, "1.96·√(ln t / u)"),
    "own count": (
        "index",
        Rules(ucb1_bonus=lambda context, u: context.eta * sqrt(2 * log(u) / u)),
        "1.414·√(ln u / u)",
    ),
    "cube root": (
        "index",
        Rules(ucb1_bonus=lambda context, u: context.eta * (log(context.clock) / u) ** (1 / 3)),
        "a pull of arm",
    ),
    "kept sums": ("statistics", make_retention(keep_sum), "rewards of an earlier sub-phase"),
    "moving average": ("statistics", Rules(record_reward=record_moving_average), "equal sums"),
    "quadrupled budget": (
        "budget",
        make_budget_rule(lambda budget, _, subphase, _size: budget if subphase else 4 * budget),
        "15, 60 ",
    ),
    "clamped arms": (
        "schedule",
        Rules(challengers=lambda context: [min(arm, 6) for arm in context.scheduled_arms]),
        "as if it were in two slots",
    ),
    "least played": (
        "recommendation",
        Rules(recommendation_score=lambda slot, *_: -slot.pull_count),
        "the least played arm",
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_single_fault_is_measured(name):
    component, rules, observed = FAULTS[name]
    diagnosis = diagnose_rules(rules)
    assert (get_differing_names(diagnosis), diagnosis.faults) == ({component}, ())
    assert observed in get_component(diagnosis, component).observed


@pytest.mark.parametrize(
    "names",
    [
        ("scaled bonus", "kept sums"),
        ("cube root", "quadrupled budget"),
        ("moving average", "least played"),
        ("kept sums", "quadrupled budget"),
        ("own count", "clamped arms"),
    ],
    ids=" and ".join,
)
def test_experiment_is_valid_when_another_component_is_wrong(names):
    first, second = (FAULTS[name] for name in names)
    assert get_differing_names(diagnose_rules(first[1] | second[1])) == {first[0], second[0]}


def test_rounds_are_measured():
    rules = make_rounds(lambda memory_size, alpha, number: 50 * 2**number)
    diagnosis = diagnose_rules(rules, FULL_SCOPE.select(allocators=["ucb1"]))
    assert get_differing_names(diagnosis) == {"rounds"}
    assert get_component(diagnosis, "rounds").observed.startswith("100, 200")


@pytest.mark.parametrize("name", SCOPES)
def test_reference_has_no_difference_and_no_case_leaves_the_scope(name):
    scope, played_settings = get_scope(name), []

    def build(settings, rng):
        played_settings.append(settings)
        return VariantPolicy(settings, REFERENCE, rng)

    diagnosis = diagnose(restrict(build, lambda _: True), scope, [], "exact", 1e-6)
    assert 0 < len(played_settings) < 40
    assert all(settings in scope for settings in played_settings)
    assert not diagnosis.violates_paper
    assert not get_differing_names(diagnosis)
    assert get_component(diagnosis, "index").status == "matches"


@pytest.mark.parametrize("scope", ["3-2", "fixed-horizon", "reservoir"])
def test_faults_are_attributed_in_a_narrow_scope(scope):
    rules = SCALED_BONUS | combine_rules("forwards-best-mean")
    assert get_differing_names(diagnose_rules(rules, get_scope(scope))) == {
        "index",
        "recommendation",
    }


def test_inseparable_components_are_not_blamed():
    uncounted = Rules(record_reward=lambda slot, reward: slot)
    diagnosis = diagnose_rules(uncounted)
    assert not get_differing_names(diagnosis)
    assert get_component(diagnosis, "index").inseparable_from == "statistics"
    assert "index or statistics (the pulls do not separate them)" in format_diagnosis(diagnosis)
    assert get_differing_names(diagnose_rules(uncounted, FULL_SCOPE)) == {"statistics"}


def test_posterior_that_also_explains_ucb1_is_a_fault_of_the_statistics():
    rules = Rules(
        record_reward=lambda slot, reward: Slot(slot.arm, slot.pull_count + 2, slot.total + reward)
    )
    diagnosis = diagnose_rules(rules, FULL_SCOPE)
    assert get_differing_names(diagnosis) == {"statistics"}
    assert get_component(diagnosis, "statistics").observed == "a sum of s and a count of 2u"


def test_fault_that_one_experiment_misses_is_not_a_state_leak():
    rules = Rules(mean=lambda slot: slot.total / slot.pull_count if slot.total else inf)
    assert get_differing_names(diagnose_rules(rules)) == {"index"}


def test_beta_parameters_are_read_from_requests():
    diagnosis = diagnose_rules(
        Rules(posterior=lambda s, u: (3 + s, 1 + 2 * (u - s))), THOMPSON_SCOPE
    )
    assert get_differing_names(diagnosis) == {"index"}
    assert get_component(diagnosis, "index").observed == "Beta(3 + s, 1 + 2u − 2s)"


@pytest.mark.parametrize(
    ("name", "component"),
    [("beta-swapped", "index"), ("keeps-incumbent", "statistics"), ("never-doubles", "budget")],
)
def test_thompson_with_its_own_generator_is_measured_statistically(name, component):
    case = next(case for case in list_cases("paper") if case.settings in THOMPSON_SCOPE)
    implementation = restrict_rules(combine_rules(name), THOMPSON_SCOPE, seed=1)
    diagnosis = diagnose(implementation, THOMPSON_SCOPE, [FailedCase(case, 1)], "paper", 1e-6)
    assert get_differing_names(diagnosis) == {component}


def test_declared_tolerance_covers_the_numerical_error():
    rules = Rules(combine=lambda mean, bonus: (floor(mean * 2**14) + floor(bonus * 2**14)) / 2**14)
    diagnosis = diagnose_rules(rules, level="paper")
    assert 2**-15 < diagnosis.numerical_error < 2**-13 <= diagnosis.tolerance <= 2**-10
    session = Session(
        restrict_rules(rules, UCB1_SCOPE),
        CheckOptions(level="paper", tolerance=diagnosis.tolerance),
    )
    session.play_standard_cases()
    assert not session.has_failed


def test_narrow_clock_is_attributed_at_the_divergence():
    rules = Rules(
        ucb1_bonus=lambda context, u: compute_ucb1_bonus(
            context._replace(
                clock=context.clock % 2**10 + 1 if context.clock >> 10 else context.clock
            ),
            u,
        )
    )
    diagnosis = diagnose_rules(rules, max_horizon=70_000)
    assert get_differing_names(diagnosis) == {"index"}
    assert "t reaches 2^10" in get_component(diagnosis, "index").observed


def test_permitted_difference_matches_at_the_paper_level():
    rules = combine_rules("ties-last", "never-doubles")
    exact, paper = (diagnose_rules(rules, level=level) for level in ("exact", "paper"))
    assert get_differing_names(exact) == {"tie_break", "budget"}
    assert get_differing_names(paper) == {"budget"}
    lines = format_diagnosis(paper).splitlines()
    assert lines[0].endswith("observed the last slot. The paper permits this.")
    assert lines[1].startswith("budget: expected 15, 30, 60; observed 15, 15, 15")
