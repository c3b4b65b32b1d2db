"""Mutants of the C example are diagnosed with true values, and no correct component differs."""

import shutil

import pytest

from tests.benchmarks.port_mutants import SOURCES, Mutation, build_port
from tests.diagnosis.support import find_failures, get_component, get_differing_names
from ucbm.conformance.cases.scope import FULL_SCOPE
from ucbm.conformance.diagnosis.diagnoser import diagnose
from ucbm.conformance.monitoring.readings import TOLERANCE
from ucbm.conformance.ports.port import Port

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler")

UCB_M_SCOPE = FULL_SCOPE.select(["ucb-m"])
UCB1_SCOPE = FULL_SCOPE.select(allocators=["ucb1"], schedules=["sweep"])
MOSS_SCOPE = FULL_SCOPE.select(["ucb-m"], ["moss"], ["sweep"])


@pytest.fixture
def diagnose_mutant(tmp_path):
    """Return a function that replaces the first occurrence of each text, and diagnoses the port."""
    lines = SOURCES["c"].read_text().splitlines()

    def build_mutation(old_text, new_text):
        index = next(index for index, line in enumerate(lines) if old_text in line)
        return Mutation("c", index, lines[index].replace(old_text, new_text), frozenset())

    def run_diagnosis(replacements, scope):
        mutations = [build_mutation(*each) for each in replacements.items()]
        with Port(build_port(mutations, tmp_path, announces_memory=True), 60) as port:
            return diagnose(port, scope, find_failures(port, scope)[0], "exact", TOLERANCE)

    return run_diagnosis


def test_fault_that_fits_only_one_memory_size_is_not_named(diagnose_mutant):
    """At M = 2, M² + 2 equals the M(M + 1) of `first-budget-m-plus-one`."""
    diagnosis = diagnose_mutant({"memory * (memory + 2),": "memory * memory + 2,"}, UCB_M_SCOPE)
    assert (get_differing_names(diagnosis), diagnosis.faults) == ({"budget"}, ())


def test_incumbent_that_one_schedule_omits_is_a_fault_of_the_schedule(diagnose_mutant):
    diagnosis = diagnose_mutant({"sub->arms[0] = incumbent;": ""}, UCB_M_SCOPE)
    assert get_differing_names(diagnosis) == {"schedule"}


def test_pool_of_a_truncated_round_is_a_lower_bound(diagnose_mutant):
    diagnosis = diagnose_mutant({"config->alpha)), (": "config->alpha)) + 1, ("}, UCB1_SCOPE)
    assert "pools of 7, 9, 10, at least 4 arms" in get_component(diagnosis, "rounds").observed


def test_moss_is_not_blamed_for_a_wrong_update_and_h0(diagnose_mutant):
    replacements = {"+= (real)reward": "+= reward > 0.5", "(sub->size - 1) + 1": "2 + 2"}
    assert get_differing_names(diagnose_mutant(replacements, MOSS_SCOPE)) == {
        "statistics",
        "budget",
    }


def test_limit_on_the_updates_is_not_blamed_on_the_index(diagnose_mutant):
    update = "sub->sums[policy->pulled] += (real)reward;"
    replacements = {update: f"if (sub->counts[policy->pulled] <= 20) {update}"}
    diagnosis = diagnose_mutant(replacements, UCB1_SCOPE)
    assert get_component(diagnosis, "index").status != "differs"
    assert get_component(diagnosis, "statistics").violates_paper


def test_expected_moss_index_has_no_eta(diagnose_mutant):
    diagnosis = diagnose_mutant({"log(b / (m * u))": "log1p(b / (m * u))"}, MOSS_SCOPE)
    assert get_component(diagnosis, "index").expected == "s/u + √(ln⁺(b / (m·u)) / u)"


def test_reset_to_a_constant_is_a_fault_of_the_statistics(diagnose_mutant):
    scope = FULL_SCOPE.select(["ucb-m"], ["ucb1", "thompson"], ["sweep"])
    diagnosis = diagnose_mutant({"sub->sums[slot] = 0;": "sub->sums[slot] = 1;"}, scope)
    assert get_differing_names(diagnosis) == {"statistics"}


def test_count_that_is_read_for_the_sum_is_inseparable(diagnose_mutant):
    scope = FULL_SCOPE.select(["ucb-m"], ["ucb1", "thompson"], ["sweep"])
    diagnosis = diagnose_mutant({"s = sub->sums[slot]": "s = sub->counts[slot]"}, scope)
    assert get_differing_names(diagnosis) == set()
    assert get_component(diagnosis, "index").inseparable_from == "statistics"
