"""The diagnosis of a recorded run blames no correct component, and names only a unique fault."""

from random import Random

import pytest

from tests.diagnosis.support import combine_rules, get_component, get_differing_names
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.diagnosis.measurement.decisions import iterate_decisions, list_observed_slots
from ucbm.conformance.diagnosis.measurement.formulas import list_readings
from ucbm.conformance.diagnosis.measurement.run_table import RunTable
from ucbm.conformance.diagnosis.passive import diagnose_transcript
from ucbm.conformance.diagnosis.rules import REFERENCE
from ucbm.conformance.diagnosis.transcripts import Transcript
from ucbm.conformance.diagnosis.variant import VariantPolicy


def record_run(rules, pull_count=600, allocator="ucb1", **overrides):
    eta = 1.0 if allocator == "ucb1" else None
    fields = {
        "algorithm": "ucb-m",
        "schedule": "sweep",
        "arms": 6,
        "memory": 3,
        "horizon": pull_count,
    }
    settings = Settings(allocator=allocator, eta=eta, **fields | overrides)
    policy, rng, pulls, rewards = VariantPolicy(settings, rules, Random(1)), Random(2), [], []
    for _ in range(pull_count):
        pulls.append(policy.select())
        reward = rng.random() * (1 + pulls[-1] % 3) / 3
        rewards.append(float(round(reward)) if allocator == "thompson" else reward)
        policy.update(rewards[-1])
    return Transcript(settings, pulls, rewards)


@pytest.mark.parametrize("allocator", ["ucb1", "moss", "thompson"])
def test_correct_run_has_no_difference(allocator):
    diagnosis = diagnose_transcript(record_run(REFERENCE, allocator=allocator), "exact", 1e-6)
    assert (get_differing_names(diagnosis), diagnosis.violates_paper) == (set(), False)
    assert get_component(diagnosis, "budget").status == "matches"


@pytest.mark.parametrize(
    ("name", "component"),
    [
        ("two-dropped", "index"),
        ("keeps-incumbent", "statistics"),
        ("never-doubles", "budget"),
        ("one-pull-short", "budget"),
        ("m-challengers", "schedule"),
        ("forwards-last-pulled", "recommendation"),
    ],
)
def test_fault_is_attributed(name, component):
    diagnosis = diagnose_transcript(record_run(combine_rules(name)), "paper", 1e-6, 60)
    assert (get_differing_names(diagnosis), diagnosis.faults) == ({component}, (name,))


def test_memory_that_repeats_by_chance_does_not_merge_sub_phases():
    transcript = record_run(combine_rules("never-doubles"), 4_500)
    assert get_differing_names(diagnose_transcript(transcript, "paper", 1e-6, 0)) == {"budget"}


def test_short_run_names_no_fault():
    diagnosis = diagnose_transcript(record_run(combine_rules("two-dropped"), 10), "paper", 1e-6)
    assert (get_differing_names(diagnosis), diagnosis.faults) == (set(), ())
    assert diagnosis.violates_paper


def test_expired_timeout_keeps_the_components_and_names_no_fault():
    diagnosis = diagnose_transcript(record_run(combine_rules("two-dropped")), "paper", 1e-6, 0)
    assert (get_differing_names(diagnosis), diagnosis.faults) == ({"index"}, ())


def test_one_wrong_pull_is_not_numerical_error():
    transcript = record_run(REFERENCE, 2_000)
    table = RunTable()
    table.add_transcript(transcript)
    (run,) = table.list_runs()
    decisions = iterate_decisions(list_observed_slots(run.subphases[-1:]))
    compute_gap = list_readings("ucb1")[0].compute_gap
    step, arm = next(
        (decision.subphase.start + decision.clock, arm)
        for decision in decisions
        for slot, arm in enumerate(decision.memory)
        if 0.005 < compute_gap(decision._replace(slot=slot)) < 0.02
    )
    transcript = transcript._replace(
        pulls=[*transcript.pulls[:step], arm], rewards=transcript.rewards[: step + 1]
    )
    diagnosis = diagnose_transcript(transcript, "paper", 1e-6)
    assert (diagnosis.violates_paper, diagnosis.tolerance) == (True, None)


def test_huge_arm_count_is_not_enumerated():
    transcript = record_run(REFERENCE)
    settings = record_run(REFERENCE, 1, arms=10**12, horizon=10**15).settings
    assert diagnose_transcript(transcript._replace(settings=settings), "paper", 1e-6).violates_paper
