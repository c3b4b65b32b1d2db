"""The levels, several runs, the diagnosis and the outputs of `ucbm audit`."""

import json
import tracemalloc

import pytest
from msgspec.structs import replace

from tests.support.runs import build_settings, generate_pulls
from ucbm.cli.main import main
from ucbm.conformance.cases.traces import load_golden_trace
from ucbm.conformance.diagnosis.faults import FAULTS
from ucbm.conformance.diagnosis.freedoms import FREEDOMS

SIZE = "--arms 6 --memory 3"
CORRECT = [pull[:2] for pull in generate_pulls(build_settings(horizon=400))]


def test_paper_level_accepts_any_labels(audit):
    assert audit([(f"Drug {'FEDCBA'[arm]}", reward) for arm, reward in CORRECT]).status == 0
    result = audit([(arm + 1, reward) for arm, reward in CORRECT], "--arms 5 --memory 3")
    assert result.status == 1
    assert "--arms 6 fits the log" in result.text


def test_exact_level_requires_the_reference_s_numbers(audit):
    flags = f"{SIZE} --level exact"
    result = audit([(arm + 1, reward) for arm, reward in CORRECT], flags)
    assert result.status == 1
    assert "numbers arms from 0, but the first arm is 1" in result.text
    result = audit([("abcdef"[arm], reward) for arm, reward in CORRECT], flags)
    assert (result.status, result.report) == (2, None)
    assert "requires arms numbered from 0, got the arm 'a'" in result.text


@pytest.mark.parametrize("schedule", ["sweep", "queue"])
@pytest.mark.parametrize(("arms", "flags"), [(6, "--arms 6"), (None, "--alpha 0.347")])
def test_exact_level_follows_the_schedule(audit, arms, flags, schedule):
    pulls = [*generate_pulls(replace(build_settings(arms=arms, memory=2), schedule=schedule))]
    flags, other = f"{flags} --memory 2 --level exact", "queue" if schedule == "sweep" else "sweep"
    assert audit(pulls, f"{flags} --schedule {schedule}").status == 0
    result = audit(pulls, f"{flags} --schedule {other}")
    assert result.status == 1
    assert result.report["finding"]["expected"] != result.report["finding"]["actual"]
    assert "It conforms to the paper" in result.text


def test_other_rounding_of_the_rounds_passes(audit):
    settings = build_settings(arms=None, memory=2)
    pulls = generate_pulls(settings, FREEDOMS["rounding-10"].rules)
    assert audit(pulls, "--alpha 0.347 --memory 2").status == 0


def test_failure_gives_the_verdict_first_and_then_its_line(audit):
    result = audit(generate_pulls(build_settings(), FAULTS["never-doubles"].rules))
    finding = result.report["finding"]
    assert (result.status, finding["invariant"]) == (1, "Doubling")
    assert result.report["line"] == finding["step"] + 1
    assert result.text.startswith("It does not conform at the paper level.")
    assert f"FAIL at line {result.report['line']}" in result.text
    assert result.report["other_settings"] == []


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        (build_settings("moss"), "--allocator moss"),
        (build_settings("thompson"), "--allocator thompson"),
        (build_settings(memory=4), "--memory 4"),
        (build_settings(eta=0.35), "--eta 0.35"),
        (build_settings(memory=2, eta=2.0), "--memory 2 --eta 2"),
    ],
)
def test_other_settings_that_fit_are_named_in_place_of_a_fault(audit, settings, options):
    result = audit(generate_pulls(settings))
    assert (result.status, result.report["faults"]) == (1, [])
    assert [each["options"] for each in result.report["other_settings"]] == [options]
    assert f"{options} fits the log" in result.text


def test_other_alpha_that_fits_is_named(audit):
    result = audit(generate_pulls(build_settings(arms=None, memory=2)), "--alpha 0.205 --memory 2")
    assert result.status == 1
    assert "--alpha 0.347 fits the log" in result.text


def test_range_of_eta_contains_the_true_value(audit):
    result = audit(generate_pulls(build_settings(eta=0.65, horizon=150)))
    minimum, maximum = result.report["other_settings"][0]["eta_range"]
    assert 0.6 < minimum <= 0.65 <= maximum < 0.7


def test_horizon_limits_the_rows(audit):
    result = audit(CORRECT, f"{SIZE} --horizon 399")
    assert (result.status, result.report["line"]) == (1, 401)
    result = audit(CORRECT, f"{SIZE} --horizon 500")
    assert result.status == 0
    assert "pulls 401 to 500" in result.text


def test_golden_case_keeps_its_statuses(audit):
    name = "qucb-m-thompson-queue-default-alpha"
    trace = load_golden_trace(name)
    rows, flags = [*zip(trace.pulls, trace.rewards, strict=True)], f"--case {name}"
    arm, reward = rows[9]
    assert audit(rows, flags).status == 0
    assert audit(rows[:-1], flags).status == 2
    assert audit([*rows[:9], (arm + 1, reward), *rows[10:]], flags).status == 1
    assert "expected the reward" in audit([*rows[:9], (arm, 0.5), *rows[10:]], flags).text
    assert "remove --arms" in audit(rows, f"{flags} --arms 3").text


@pytest.mark.parametrize("is_interleaved", [False, True])
@pytest.mark.parametrize(
    ("last_run", "status"),
    [(CORRECT, 0), (CORRECT[:20], 2), ([(0, 1.0)] * 20, 1)],
    ids=["pass", "inconclusive", "fail"],
)
def test_each_run_gets_a_verdict(audit, last_run, status, is_interleaved):
    runs = {"a": CORRECT, "b": [(5 - arm, reward) for arm, reward in CORRECT[:99]], "c": last_run}
    rows = [(name, step, *row) for name in runs for step, row in enumerate(runs[name])]
    rows.sort(key=lambda row: row[1] if is_interleaved else 0)
    result = audit(rows, f"{SIZE} --run-column trial", "{},{},{},{}", "trial,step,arm,reward")
    statuses = {run["run"]: run["exit_status"] for run in result.report["runs"]}
    assert (result.status, statuses) == (status, {"a": 0, "b": 0, "c": status})
    assert "PASS run b: 99 pulls" in result.text


def test_long_labels_are_truncated_and_escaped(audit):
    result = audit([("\x1b[2J" + "x" * 50_000 + "end", 1)] * 2)
    assert result.status == 1
    assert len(result.text) < 1_000
    assert "\x1b" not in result.text
    assert result.report["labels"]["0"].endswith("x…xxxxxxxend")


def test_one_arm_under_two_spellings_is_not_a_failure(audit):
    rows = [("abcdef"[arm], reward) for arm, reward in CORRECT]
    rows[2] = "C", rows[2][1]
    assert audit(rows).status == 2


def test_report_cannot_replace_the_log_and_can_be_standard_output(tmp_path, capsys):
    path, text = tmp_path / "log.csv", "arm,reward\n0,1\n0,1\n"
    path.write_text(text)
    (tmp_path / "link").hardlink_to(path)
    command = ["audit", str(path), *SIZE.split(), "--json"]
    assert (main([*command, str(tmp_path / "link")]), path.read_text()) == (2, text)
    capsys.readouterr()
    assert main([*command, "-"]) == 1
    assert json.loads(capsys.readouterr().out)["format"] == "ucbm-audit"


def test_memory_does_not_grow_with_the_rows(tmp_path):
    def measure_peak(row_count):
        path = tmp_path / "log.csv"
        path.write_text("arm,reward\n" + "0,1\n1,1\n" * (row_count // 2))
        tracemalloc.start()
        assert main(["audit", str(path), "--arms", "2", "--memory", "2"]) == 2
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert measure_peak(350_000) + 2 * 400_000 > measure_peak(750_000)  # Under 2 bytes a row.
