"""The variant is the reference by default, and a diagnosis names the catalogue's entries.

tests/docs/test_generated.py shows that every fault fails both levels.
"""

from functools import reduce
from operator import or_
from random import Random

import pytest

from tests.diagnosis.support import (
    UCB1_SCOPE,
    combine_rules,
    diagnose_rules,
    find_failures,
    get_differing_names,
)
from tests.support.processes import VariantImplementation
from ucbm.conformance.cases.scope import FULL_SCOPE
from ucbm.conformance.diagnosis.diagnoser import diagnose
from ucbm.conformance.diagnosis.faults import FAULTS, FAULTS_BY_COMPONENT, STATE_LEAK_FAULT
from ucbm.conformance.diagnosis.freedoms import ARITHMETIC, CHOICES, READINGS
from ucbm.conformance.diagnosis.rules import REFERENCE, Rules

COMPONENTS = {fault.name: name for name, faults in FAULTS_BY_COMPONENT.items() for fault in faults}
SAMPLED_FAULTS = [name for name in [*FAULTS][1::3] if name != STATE_LEAK_FAULT.name]
"""`python -m tests.benchmarks.catalogue_names` diagnoses all of them."""


@pytest.mark.parametrize("rules", [REFERENCE, *(each.rules for each in ARITHMETIC)], ids=range(3))
def test_variant_passes_the_golden_traces(rules):
    assert find_failures(VariantImplementation(rules)) == ([], "pass")


def test_each_fault_has_its_own_cause():
    assert len({fault.cause for fault in FAULTS.values()}) == len(FAULTS)


@pytest.mark.parametrize("name", SAMPLED_FAULTS)
def test_fault_is_attributed_and_named(name):
    allocator = "ucb1" if "ucb1" in FAULTS[name].allocators else min(FAULTS[name].allocators)
    scope = FULL_SCOPE.select(allocators=[allocator])
    diagnosis = diagnose_rules(FAULTS[name].rules, scope)
    assert (diagnosis.faults, diagnosis.freedoms) == ((name,), ())
    # Under `sweep` with M = 2, a truncated K makes exactly the pulls of a truncated h0.
    assert get_differing_names(diagnosis) == {
        "budget" if name == "narrow-arms" else COMPONENTS[name]
    }


@pytest.mark.parametrize("rules", FAULTS["keeps-incumbent"].forms[1:], ids=range(3))
def test_other_forms_of_a_fault_are_named(rules):
    assert diagnose_rules(rules).faults == ("keeps-incumbent",)


@pytest.mark.parametrize(
    "names",
    [
        ("two-dropped", "forwards-best-mean"),
        ("run-clock", "one-pull-long", "forwards-best-sum"),
        ("opening-unpaid", "never-doubles", "pool-floor"),
    ],
    ids=" ".join,
)
def test_concurrent_faults_are_named_together(names):
    diagnosis = diagnose_rules(combine_rules(*names), FULL_SCOPE.select(allocators=["ucb1"]))
    assert set(diagnosis.faults) == set(names)
    assert get_differing_names(diagnosis) == {COMPONENTS[name] for name in names}


@pytest.mark.parametrize(
    "names",
    [
        ("log-2", "clock-plus-one", "ties-any", "keeps-incumbent"),
        ("any-challengers", "opens-any", "forwards-any", "two-dropped"),
        ("opens-last", "doubles-late"),
    ],
    ids=" ".join,
)
def test_fault_is_named_among_freedoms(names):
    diagnosis = diagnose_rules(combine_rules(*names))
    assert diagnosis.faults == names[-1:]
    violations = {component.name for component in diagnosis.components if component.violates_paper}
    assert violations == {COMPONENTS[names[-1]]}


@pytest.mark.parametrize(
    "names",
    [
        ("log-2", "ties-last"),
        ("opens-last", "ties-last", "forwards-last"),
        ("descending", "forwards-last"),
        ("short-last", "rounding-7"),
    ],
    ids=" ".join,
)
def test_freedoms_are_named_and_permitted(names):
    diagnosis = diagnose_rules(combine_rules(*names), FULL_SCOPE.select(allocators=["ucb1"]))
    assert (set(diagnosis.freedoms), diagnosis.faults) == (set(names), ())
    assert get_differing_names(diagnosis)
    assert not diagnosis.violates_paper


@pytest.mark.parametrize("seed", range(6))
def test_no_mixture_of_freedoms_violates_the_paper(seed):
    rng = Random(seed)
    groups = rng.sample(READINGS + CHOICES, 5)
    rules = reduce(or_, (rng.choice(group.alternatives).rules for group in groups))
    diagnosis = diagnose_rules(rules, FULL_SCOPE, "paper")
    assert not diagnosis.violates_paper
    assert (diagnosis.faults, get_differing_names(diagnosis)) == ((), set())


def test_random_opening_does_not_implicate_the_recommendation():
    diagnosis = diagnose_rules(combine_rules("opens-any", "ties-any"))
    assert get_differing_names(diagnosis) == {"tie_break"}


def test_each_allocator_has_its_own_fault():
    diagnosis = diagnose_rules(combine_rules("eta-ignored", "moss-no-m"), FULL_SCOPE)
    assert diagnosis.faults == ("eta-ignored", "moss-no-m")


def test_unlisted_fault_is_not_named():
    diagnosis = diagnose_rules(Rules(ucb1_bonus=lambda context, count: 1 / count))
    assert (diagnosis.faults, get_differing_names(diagnosis)) == ((), {"index"})


def test_state_leak_is_confirmed_by_a_restart():
    implementation = VariantImplementation(STATE_LEAK_FAULT.rules)
    failures, _ = find_failures(implementation, UCB1_SCOPE)
    diagnosis = diagnose(implementation, UCB1_SCOPE, failures, "exact", 1e-6)
    assert diagnosis.faults == (STATE_LEAK_FAULT.name,)
    assert get_differing_names(diagnosis) == {"statistics"}
