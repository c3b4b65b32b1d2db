"""A partial implementation passes only with evidence, and a wrong one fails inside its scope.

tests/benchmarks/scope_matrix.py runs the whole cross product that these tests sample.
"""

import shlex
import shutil
from random import Random

import pytest

from tests.support import scopes
from tests.support.checks import run_check  # noqa: F401
from tests.support.processes import build_port_command
from tests.support.scopes import check_until_failure, get_scope, restrict, restrict_rules
from ucbm.conformance.cases.profile import parse_profile
from ucbm.conformance.cases.round_plans import compute_exact_round
from ucbm.conformance.cases.settings import LEVELS, Settings
from ucbm.conformance.cases.traces import load_golden_trace
from ucbm.conformance.check import CheckOptions, Session
from ucbm.conformance.diagnosis.faults import FAULTS
from ucbm.conformance.diagnosis.freedoms import FREEDOMS
from ucbm.conformance.diagnosis.variant import VariantPolicy
from ucbm.conformance.monitoring.rule_evidence import PassedRun, RuleEvidence, WrongRule

# ruff: noqa: F811

levels = pytest.mark.parametrize("level", LEVELS)


def count_evidence(name, tolerance=1e-6):
    trace, evidence = load_golden_trace(name), RuleEvidence()
    arguments = tolerance, compute_exact_round, trace.pulls, trace.rewards
    evidence.add_run(PassedRun(trace.settings, "exact", *arguments))
    return +evidence.counts


def test_only_decisions_that_a_wrong_rule_changes_are_counted():
    assert not count_evidence("ucb-m-ucb1-opening")
    assert count_evidence("ucb-m-ucb1-constant-not-less") == {
        WrongRule.SMALLER_BONUS: 1,
        WrongRule.LARGER_BONUS: 1,
    }
    assert not count_evidence("ucb-m-ucb1-constant-not-less", tolerance=1)
    counts = count_evidence("ucb-m-ucb1-sweep-example")  # The most played arm has the best mean.
    assert counts[WrongRule.WRONG_DOUBLING] == 2
    assert counts[WrongRule.BEST_MEAN] == counts[WrongRule.BEST_SUM] == 0


@levels
@pytest.mark.parametrize(
    ("is_supported", "rule"),
    [
        (lambda settings: settings.arms and settings.horizon <= 14, "budget"),
        (lambda settings: settings.arms and settings.arms <= settings.memory, "recommendation"),
        (lambda settings: settings.alpha and settings.horizon <= 150, "rounds"),
    ],
    ids=["no complete phase", "no eviction", "no third round"],
)
def test_scope_that_cannot_test_a_rule_is_inconclusive(is_supported, rule, level):
    def accepts(settings):
        is_variant = (settings.allocator, settings.schedule) == ("moss", "sweep")
        return is_variant and settings.memory <= 4 and is_supported(settings)

    report = check_until_failure(restrict(Settings.reference, accepts), level, include_limits=False)
    assert (report.exit_status, report.conforms) == (2, False)
    assert report.verdict.startswith("Inconclusive")
    assert rule in report.verdict.partition(".")[0]
    assert report.evidence[0].rules[rule] == 0


@levels
@pytest.mark.parametrize(
    ("fault", "scope_name"),
    [
        ("forwards-best-mean", "50-4"),
        ("forwards-best-sum", "9-8-moss"),
        ("h0-floor", "20-5-queue"),
        ("doubles-late", "fixed-horizon"),
        ("keeps-incumbent", "10-3-thompson"),
        ("top-up-repeats", "12-4-capped"),
        ("top-up-repeats", "fixed-horizon"),
        ("phases-when-m-is-k", "reservoir-thompson"),
        ("scan-skips-current", "sixteen-slots"),
        ("rounds-linear", "reservoir-3"),
        ("counts-8-bits", "3-2"),
    ],
)
def test_catalogued_fault_fails_inside_a_narrow_scope(fault, scope_name, level):
    implementation = restrict_rules(FAULTS[fault].rules, get_scope(scope_name))
    assert check_until_failure(implementation, level).exit_status == 1


@pytest.mark.parametrize("scope_name", ["fixed-horizon", "12-4-capped"])
def test_port_with_other_choices_passes_the_paper_level(scope_name):
    rules = FREEDOMS["log-2"].rules | FREEDOMS["any-challengers"].rules | FREEDOMS["ties-any"].rules
    report = check_until_failure(restrict_rules(rules, get_scope(scope_name)), "paper")
    assert report.verdict == "It conforms at the paper level."
    assert parse_profile(report.scope).scope == get_scope(scope_name)


@pytest.mark.parametrize(("horizon", "conforms_to_paper"), [(1000, True), (14, None)])
def test_paper_verdict_after_an_exact_failure_needs_evidence(horizon, conforms_to_paper):
    table = scopes.describe_scope("ucb-m", "ucb1", arms=[10], memory=[3], max_horizon=horizon)
    implementation = restrict_rules(FREEDOMS["opens-last"].rules, parse_profile(table).scope)
    session = Session(implementation, CheckOptions())
    session.play_generated_cases()
    session.diagnose()
    report = session.build_report()
    assert (report.exit_status, report.conforms_to_paper) == (1, conforms_to_paper)
    assert ("conforms to the paper" in report.diagnosis) == bool(conforms_to_paper)


def test_diagnosis_attributes_a_paper_level_failure_that_a_freedom_hides():
    def build(settings, rng):
        rules = FREEDOMS["opens-last"].rules
        if settings.horizon == 700:  # Only the generated case `spare-slots`.
            rules = rules | FAULTS["no-bonus"].rules
        return VariantPolicy(settings, rules, rng)

    table = scopes.describe_scope("ucb-m", "ucb1", max_arms=8, max_memory=6, max_horizon=1000)
    session = Session(restrict(build, parse_profile(table).scope.__contains__), CheckOptions())
    session.play(load_golden_trace("ucb-m-ucb1-opening"))
    session.diagnose()
    report = session.build_report()
    assert report.conforms_to_paper is False
    assert [each.name for each in report.components if each.violates_paper] == ["index"]


class FirstArmPolicy:
    def select(self):
        return 0

    def update(self, reward):
        pass


class BiasedRandom(Random):
    def betavariate(self, alpha, beta):
        return super().betavariate(alpha, beta + 1)


@levels
@pytest.mark.parametrize(
    "build",
    [lambda *_: FirstArmPolicy(), lambda settings, _: settings.reference(BiasedRandom())],
    ids=["always arm 0", "biased sampler"],
)
def test_wrong_thompson_with_its_own_generator_fails(build, level):
    table = scopes.describe_scope("ucb-m", "thompson", memory=[2], max_horizon=20_000)
    scope = parse_profile(table).scope
    report = check_until_failure(restrict(build, scope.__contains__), level, include_limits=False)
    assert report.exit_status == 1


def test_own_generator_needs_the_statistical_cases():
    table = scopes.describe_scope("ucb-m", "thompson", arms=[5], memory=[2], max_horizon=300)
    rng, scope = Random(0), parse_profile(table).scope
    implementation = restrict(lambda settings, _: settings.reference(rng), scope.__contains__)
    session = Session(implementation, CheckOptions())
    session.play_generated_cases(name_filter=lambda name: "statistical" not in name)
    report = session.build_report()
    assert (report.exit_status, {case.status for case in report.cases}) == (2, {"pass"})
    [missing] = report.evidence[0].missing
    assert "statistical test" in missing


def test_crash_on_a_probe_is_an_error():
    def build(settings, rng):
        if settings.memory > 8:
            raise IndexError("8 slots")
        return settings.reference(rng)

    session = Session(restrict(build, bool), CheckOptions())
    session.play_generated_cases(include_limits=False)
    [error] = session.build_report().filter_cases("error")
    assert error.name.endswith("-generated-probe")
    assert "IndexError('8 slots')" in error.finding.message


def test_thompson_that_samples_only_in_some_cases_fails():
    def build(settings, rng):
        return settings.reference(Random(0) if settings.arms == 1 else rng)

    report = check_until_failure(restrict(build, get_scope("thompson").__contains__), "exact")
    [failure] = report.filter_cases("fail")
    assert "as in other cases" in failure.finding.message


@pytest.fixture
def build_c_port(tmp_path):
    if shutil.which("cc") is None:
        pytest.skip("cc is not installed")

    def build(scope, mutant=None):
        adapter = scopes.compile_adapter(scope, tmp_path / "adapter.o", announces_memory=False)
        policy = scopes.compile_policy(scopes.MUTANTS.get(mutant, []), tmp_path / "policy.o")
        return "--", scopes.link_port(adapter, policy)

    return build


@pytest.mark.parametrize(
    ("mutant", "scope_name", "level"),
    [
        ("arm-8-bits", "embedded", "exact"),
        ("arm-16-bits", "bounded", "exact"),
        ("most-played-16-bits", "3-2", "exact"),
        ("budget-capped", "3-2", "paper"),
    ],
)
def test_overflow_at_the_limit_of_the_scope_fails(
    mutant, scope_name, level, build_c_port, run_check
):
    run = run_check(
        "--level", level, "--no-diagnosis", *build_c_port(get_scope(scope_name), mutant)
    )
    assert run.exit_status == 1
    assert "-generated-" in run.failures[0]["name"]


POOL_SIZE = "ceil(pow(length, config->alpha))"


@levels
@pytest.mark.parametrize(
    ("old", "new", "algorithm", "limits", "title"),
    [
        (scopes.RECOMMEND, "slot != 6 && {}", "ucb-m", {}, "winning-slots"),
        (scopes.RECOMMEND, "slot != 6 && {}", "ucb-m", {"max_arms": 12}, "winning-slots"),
        (scopes.RECOMMEND, "slot != 6 && {}", "qucb-m", {"alpha": [0.347]}, "winning-slots"),
        (scopes.RECOMMEND, "slot < 64 && {}", "ucb-m", {}, "last-slot-wins"),
        (POOL_SIZE, "fmax({}, config->memory)", "qucb-m", {"alpha": [0.205]}, "spare-slots"),
        (POOL_SIZE, "fmin({}, 255)", "qucb-m", {"alpha": [0.347]}, "arms-past-8-bits"),
    ],
)
def test_fault_that_needs_many_slots_fails(
    old, new, algorithm, limits, title, level, run_check, tmp_path
):
    if shutil.which("cc") is None:
        pytest.skip("cc is not installed")
    scope = parse_profile(scopes.describe_scope(algorithm, "ucb1", eta=[1], **limits)).scope
    adapter = scopes.compile_adapter(scope, tmp_path / "adapter.o", announces_memory=False)
    policy = scopes.compile_policy([(old, new.format(old))], tmp_path / "policy.o")
    options = "--level", level, "--no-diagnosis", "--case", f"*-generated-{title}"
    run = run_check(*options, "--", scopes.link_port(adapter, policy))
    assert (run.exit_status, [*run.statuses]) == (1, ["fail"])


def test_verdict_on_selected_cases_mentions_skips(build_c_port, run_check):
    run = run_check("--case", "*-sweep-example", *build_c_port(get_scope("embedded")))
    assert run.exit_status == 0
    assert "those that it did not skip passed" in run.report["verdict"]


@levels
def test_generated_failure_is_saved_and_its_command_repeats_it(level, build_c_port, run_check):
    port = build_c_port(get_scope("12-4-capped"), "best-mean")
    failure = run_check("--level", level, "--no-diagnosis", *port).failures[0]
    arguments = shlex.split(failure["repeat"])[2:]
    assert arguments[3].startswith("ucbm-failure-")
    repeated = run_check("--no-diagnosis", *arguments[2:4], *arguments[2:])
    assert [case["finding"] for case in repeated.failures] == [failure["finding"]] * 2
    by_name = run_check("--level", level, "--no-diagnosis", "--case", failure["name"], *port)
    assert [case["finding"] for case in by_name.failures] == [failure["finding"]]


def test_printed_scope_is_a_profile_that_the_port_passes(build_c_port, run_check, tmp_path):
    port = build_c_port(get_scope("12-4-capped"))
    first, second = run_check(*port), run_check(*port)
    assert first.report == second.report
    assert first.exit_status == 0
    profile = "algorithms = ['ucb-m']\nallocators = ['moss']\nschedules = ['sweep']\narms = [12]\n"
    profile = profile.replace("'", '"') + "memory = [4]\nmax_horizon = 5000"
    assert " ".join(profile.split()) in first.text

    (tmp_path / "p.toml").write_text(profile)
    declared = run_check("--profile", "p.toml", "--fail-on-skip", *port)
    assert (declared.exit_status, set(declared.statuses)) == (0, {"pass"})
    (tmp_path / "p.toml").write_text(profile.replace("5000", "5001"))
    overstated = run_check("--profile", "p.toml", *port)
    assert overstated.exit_status == 1
    assert "for settings that the profile declares" in overstated.text


@pytest.mark.parametrize(
    ("patterns", "exit_status", "message"),
    [
        (["*-counts-past-8-bits", "*-late-phases"], 0, "Only its known failures (2) failed"),
        ([], 1, "does not conform"),
        (
            ["*-counts-past-8-bits", "*-late-phases", "*-opening"],
            1,
            "ucb-m-ucb1-sweep-generated-opening passed",
        ),
        (["*-counts-past-8-bits", "*-late-phases", "typo"], 1, "'typo' matches no case"),
    ],
)
def test_known_failures(patterns, exit_status, message, build_c_port, run_check, tmp_path):
    table = scopes.describe_scope("ucb-m", "ucb1", arms=[10], memory=[2], max_horizon=10_000)
    port = build_c_port(parse_profile(table).scope, "clock-8-bits")
    (tmp_path / "p.toml").write_text(f"known_failures = {patterns!r}")
    run = run_check("--profile", "p.toml", "--no-diagnosis", *port)
    assert (run.exit_status, run.report["conforms"]) == (exit_status, False)
    assert message in run.text
    assert "It conforms" not in run.text


def test_tolerance_of_the_profile_applies_at_the_paper_level(run_check, tmp_path):
    arguments = "--level", "paper", "--no-diagnosis", "--case", "*-constant-not-less"
    port = build_port_command("variant_port", "two-dropped")
    (tmp_path / "p.toml").write_text("tolerance = 0.5")
    assert run_check(*arguments, *port).exit_status == 1
    assert run_check(*arguments, "--profile", "p.toml", *port).exit_status == 0


def test_failing_check_omits_the_cases_that_add_no_information(build_c_port, run_check):
    run = run_check("--no-diagnosis", *build_c_port(get_scope("embedded"), "constant"))
    assert len(run.failures) == 3
    assert "not run after the earlier failures" in run.text
    assert run.report["pulls"] < 10_000
