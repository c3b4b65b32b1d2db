import json
from random import Random

import pytest

from tests.support.processes import build_port_command, run_cli
from ucbm.conformance.cases.profile import parse_profile
from ucbm.conformance.cases.round_plans import evicts_arms, iterate_subphase_spans
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.check import CheckOptions, Session
from ucbm.conformance.diagnosis.faults import FAULTS
from ucbm.conformance.diagnosis.freedoms import ARITHMETIC
from ucbm.conformance.diagnosis.variant import VariantPolicy
from ucbm.conformance.fuzz.fuzzer import Fuzzer
from ucbm.conformance.ports.implementation import InProcessImplementation


def run_fuzzer(build, case_count, seed=1, on_failure=bool, **options):
    session = Session(InProcessImplementation(build), CheckOptions(**options))
    fuzzer = Fuzzer(session, case_count, seed, on_failure)
    fuzzer.play_random_cases()
    fuzzer.play_missing_cases()
    return fuzzer.qualify_report(session.build_report())


def make_builder(rules=None, is_supported=lambda settings: True):
    def build(settings, rng):
        if not is_supported(settings):
            raise NotImplementedError("unsupported")
        return VariantPolicy(settings, rules, rng) if rules else settings.reference(rng)

    return build


def list_fuzzed_settings(report):
    return [case.settings for case in report.filter_cases("pass") if case.name == "fuzzed"]


@pytest.mark.parametrize("level", ["exact", "paper"])
def test_single_precision_passes(level):
    report = run_fuzzer(make_builder(ARITHMETIC[0].rules | ARITHMETIC[1].rules), 40, level=level)
    assert (report.exit_status, len(list_fuzzed_settings(report))) == (0, 40)


@pytest.mark.parametrize(
    "is_supported",
    [
        lambda s: (s.kind, s.schedule, s.eta) == ("ucb-m with ucb1", "sweep", 1) and s.memory <= 8,
        lambda s: (s.allocator, s.arms, s.memory) == ("moss", 100, 10),
        lambda s: s.kind == "ucb-m with moss" and s.horizon <= 500,
    ],
    ids=["embedded", "single-size", "horizon-limit"],
)
def test_narrow_port_plays_every_requested_case_and_mostly_crosses_phases(is_supported):
    report = run_fuzzer(make_builder(None, is_supported), 40)
    played = list_fuzzed_settings(report)
    assert (report.exit_status, len(played)) == (0, 40)
    assert sum(map(evicts_arms, played)) >= 30
    assert sum([*iterate_subphase_spans(each)][-1].position.phase > 1 for each in played) >= 22


def test_seed_determines_the_cases():
    build = make_builder(None, lambda settings: settings.kind == "ucb-m with ucb1")
    runs = [list_fuzzed_settings(run_fuzzer(build, 10, seed)) for seed in (1, 1, 2)]
    assert runs[0] == runs[1] != runs[2]


@pytest.mark.parametrize(
    ("name", "expected"), [("counts-swapped", (2, 2, 4)), ("never-doubles", (3, 2, 25))]
)
def test_failure_is_reported_and_then_shrunk(name, expected):
    unshrunk = []
    build = make_builder(FAULTS[name].rules, lambda settings: settings.allocator == "ucb1")
    report = run_fuzzer(build, 200, on_failure=unshrunk.append)
    (failure,) = report.filter_cases("fail")
    assert (failure.settings.arms, failure.settings.memory, failure.settings.horizon) == expected
    assert [outcome.task.settings.horizon > expected[-1] for outcome in unshrunk] == [True]


def test_shrinking_stays_in_the_scope():
    build = make_builder(
        FAULTS["forwards-best-mean"].rules, lambda s: (s.arms, s.memory) == (20, 4)
    )
    (failure,) = run_fuzzer(build, 200).filter_cases("fail")
    assert (failure.settings.arms, failure.settings.memory) == (20, 4)


def test_port_without_eviction_is_inconclusive():
    report = run_fuzzer(make_builder(None, lambda s: s.eta and (s.arms or 99) <= s.memory), 5)
    assert (report.exit_status, report.verdict[:12]) == (2, "Inconclusive")


def test_too_few_played_cases_are_inconclusive():
    session = Session(InProcessImplementation(Settings.reference), CheckOptions(is_narrowed=True))
    Fuzzer(session, 2, 1).play_random_cases()
    assert session.build_report().exit_status == 0
    report = Fuzzer(session, 9, 1).qualify_report(session.build_report())
    assert (report.exit_status, report.conforms) == (2, False)
    assert "0 of the 9 requested cases" in report.verdict


def test_skip_inside_a_declared_profile_fails():
    build = make_builder(None, lambda settings: settings.allocator == "ucb1")
    assert run_fuzzer(build, 20, profile=parse_profile({"max_memory": 4})).exit_status == 1


def test_thompson_with_its_own_generator_is_tested_at_the_exact_level():
    def build(settings, rng):
        return VariantPolicy(settings, FAULTS["beta-swapped"].rules, Random(1))

    profile = parse_profile({"allocators": ["thompson"]})
    assert run_fuzzer(build, 20, profile=profile).exit_status == 1


@pytest.mark.parametrize("level", ["exact", "paper"])
def test_saved_failure_is_repeated_and_explained(level, tmp_path):
    port = build_port_command("variant_port", "two-dropped")
    options = ["--level", level, "--seed", 1, "--json", "report.json", "--save-input", "input.txt"]
    process = run_cli("fuzz", *options, *port, cwd=tmp_path)
    (trace_path,) = tmp_path.glob("ucbm-failure-*.json")
    assert process.returncode == 1
    assert process.stdout.index(f"saved as {trace_path.name}") < process.stdout.index("FAIL fuzzed")
    assert f"--trace {trace_path.name}" in process.stdout
    assert json.loads((tmp_path / "report.json").read_bytes())["faults"] == ["two-dropped"]
    assert (tmp_path / "input.txt").read_text().startswith("start version=1 ")
    assert run_cli("check", "--no-diagnosis", "--trace", trace_path, *port).returncode == 1
    assert "The port fails" in run_cli("explain", trace_path).stdout
