"""Each misbehavior of a port's process gets a clear verdict, and leaves no process behind."""

import shlex
import signal
import subprocess
import time

import psutil
import pytest

from tests.support.checks import run_check  # noqa: F401
from tests.support.processes import ENVIRONMENT, UCBM, build_port_command

# ruff: noqa: F811

FEW_CASES = ["--case", "*-example", "--case", "*-posterior", "--case", "*thompson-sweep-even"]


def misbehave(behavior, *arguments):
    return build_port_command("misbehaving_port", behavior, *arguments)


def have_all_exited(pid_path):
    pids = filter(psutil.pid_exists, map(int, pid_path.read_text().split()))
    _, remaining = psutil.wait_procs([*map(psutil.Process, pids)], 0.5)
    return all(process.status() == psutil.STATUS_ZOMBIE for process in remaining)


@pytest.mark.parametrize("level", ["exact", "paper"])
@pytest.mark.parametrize(
    "behavior", ["other-dialect", "noisy", "one-case-each", "loses-lines", "memory"]
)
def test_conforming_port_passes(behavior, level, run_check):
    run = run_check("--level", level, *FEW_CASES, *misbehave(behavior))
    assert (run.exit_status, set(run.statuses)) == (0, {"pass"})
    assert ("lock step" in run.text) == (behavior == "loses-lines" and level == "exact")


@pytest.mark.parametrize(
    ("behavior", "status", "message"),
    [
        ("no-flush", "error", "Flush standard output"),
        ("no-newline", "error", "Got 'beta 1.0 1.0' with no newline"),
        ("endless-comments", "error", "timed out after 2 s waiting for a 'pull' line"),
        ("silent-exit", "error", "exited with status 0 before it wrote a 'pull' line"),
        ("endless-line", "error", "a line of more than 1,048,576 bytes"),
        ("garbage", "error", "got the line '\\x1b[2Jdebug: <&>\\x00': expected 'pull ARM'"),
        ("decimal-comma", "error", "'0,0' is a number in a local format"),
        ("late-skip", "error", "'skip' line in mid-case"),
        ("early-done", "fail", "got 'done' after 5 of 6 pulls"),
        ("extra-pull", "fail", "expected 'done', got a 'pull' line"),
        ("wrong-memory", "fail", "expected the memory [0, 1], got [2, 1]"),
    ],
)
def test_misbehavior_is_described(behavior, status, message, run_check):
    run = run_check("--timeout", 2, "--no-diagnosis", "--case", "*-posterior", *misbehave(behavior))
    assert (run.exit_status, run.statuses) == (1, [status])
    assert message in run.text


@pytest.mark.parametrize("behavior", ["extra-pull", "early-done", "wrong-memory", "garbage"])
def test_pipelining_hides_no_failure(behavior, run_check):
    run = run_check("--no-diagnosis", "--case", "*ucb1-sweep-example", *misbehave(behavior))
    assert (run.exit_status, len(run.failures)) == (1, 1)


def test_crash_that_depends_on_earlier_cases_survives_the_lock_step_retry(run_check):
    run = run_check("--case", "*-example", *misbehave("crashes-in-third-case"))
    assert run.exit_status == 1
    assert "the result depends on earlier cases" in run.text


def test_check_continues_after_a_crash(run_check):
    run = run_check(*FEW_CASES, *misbehave("crashes-once"))
    assert run.statuses == ["pass", "error", "error", "pass", "pass", "pass"]
    assert "killed by SIGSEGV" in run.text
    assert "the cause \\x1b[31m" in run.text


@pytest.mark.parametrize("level", ["exact", "paper"])
def test_wrong_answers_do_not_restart_the_port(level, run_check, tmp_path):
    port = misbehave("wrong-pull-slow-start", "pids")
    run = run_check("--level", level, "--no-diagnosis", "--case", "*-example", *port)
    assert run.statuses == ["fail"] * 4
    assert len((tmp_path / "pids").read_text().split()) == 1


def test_port_may_exit_after_a_failed_case(run_check):
    run = run_check("--no-diagnosis", *FEW_CASES, *misbehave("wrong-pull-one-case-each"))
    assert [case["finding"]["step"] for case in run.failures] == [5] * 6


@pytest.mark.parametrize(("behavior", "error_count"), [("hangs", 1), ("hangs-on-moss", 3)])
def test_timeouts_end_the_check(behavior, error_count, run_check, tmp_path):
    run = run_check("--timeout", 2, *misbehave(behavior, "pids"))
    assert (run.exit_status, run.statuses.count("error")) == (1, error_count)
    assert "not run after the earlier timeouts" in run.text
    assert have_all_exited(tmp_path / "pids")


@pytest.mark.parametrize(("behavior", "exit_status"), [("orphans", 0), ("orphans-then-exit", 1)])
def test_descendants_that_hold_the_pipes_are_killed(behavior, exit_status, run_check, tmp_path):
    run = run_check("--case", "*-posterior", *misbehave(behavior, "pids"))
    assert (run.exit_status, "exited with status 0" in run.text) == (exit_status, exit_status == 1)
    assert have_all_exited(tmp_path / "pids")


@pytest.mark.parametrize(
    ("command", "signal_number"), [("check", signal.SIGINT), ("fuzz", signal.SIGTERM)]
)
def test_interrupt_leaves_no_process(command, signal_number, tmp_path):
    pid_path = tmp_path / "pids"
    pid_path.touch()
    checker = subprocess.Popen(
        [*UCBM, command, "--timeout", "200", *misbehave("hangs", pid_path)],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while len(pid_path.read_text().split()) < 2 and checker.poll() is None:
        time.sleep(0.05)
    checker.send_signal(signal_number)
    assert b"Traceback" not in checker.communicate(timeout=60)[1]
    assert checker.returncode == 128 + signal_number
    assert have_all_exited(pid_path)


def test_failure_reaches_a_pipe_before_the_check_ends():
    command = [*UCBM, "check", "--timeout", "200", *FEW_CASES, *misbehave("wrong-pull-then-hangs")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=ENVIRONMENT) as checker:
        first_line = checker.stdout.readline()
        assert checker.poll() is None
        checker.terminate()
    assert first_line == b"FAIL ucb-m-thompson-posterior\n"


@pytest.mark.parametrize(
    ("behavior", "options", "exit_status", "message"),
    [
        ("skips-moss", [], 0, "ucb-m with moss: no MOSS"),
        ("skips-moss", [], 0, "Only the selected cases were played"),
        ("skips-moss", ["--fail-on-skip"], 1, "--fail-on-skip was given"),
        ("skips-evictions", [], 2, "skipped every selected case that evicts"),
    ],
)
def test_skips_in_a_narrowed_run(behavior, options, exit_status, message, run_check):
    run = run_check(*options, *FEW_CASES, *misbehave(behavior))
    assert run.exit_status == exit_status
    assert message in run.text
    assert "conforms" not in run.text


def test_divergence_is_shown_in_full_and_its_command_repeats_it(run_check):
    run = run_check(*FEW_CASES, *build_port_command("variant_port", "keeps-incumbent"))
    assert (run.exit_status, run.report["faults"]) == (1, ["keeps-incumbent"])
    finding = run.failures[0]["finding"]
    assert (finding["step"], finding["expected"], finding["actual"]) == (16, 1, 3)
    assert [slot["arm"] for slot in finding["moment"]["slots"]] == [1, 3, 4]
    assert finding["exchange"][-1] == "port:    pull 3"
    for part in ("phase 1, sub-phase 1", "<- expected", "<- pulled", "incumbent's statistics"):
        assert part in run.text

    statuses = {each["name"]: each["status"] for each in run.report["components"]}
    properties = {each.get("name"): each.get("value") for each in run.junit.iter("property")}
    assert statuses["statistics"] == properties["components.statistics.status"] == "differs"
    assert properties["ucbm_version"] == run.report["ucbm_version"]
    assert sum(float(case.get("time")) for case in run.junit.iter("testcase")) > 0

    repeated = run_check("--no-diagnosis", *shlex.split(run.failures[0]["repeat"])[2:])
    assert [case["finding"] for case in repeated.report["cases"]] == [finding]


@pytest.mark.parametrize("level", ["exact", "paper"])
@pytest.mark.parametrize("case", ["ucb-m-ucb1-sweep-even", "ucb-m-thompson-sweep-even"])
def test_saved_input_reproduces_the_wrong_pull_without_the_checker(
    case, level, run_check, tmp_path
):
    _, *port = build_port_command("variant_port", "one-pull-short")
    options = ["--level", level, "--no-diagnosis", "--case", case, "--save-input", "input.txt"]
    finding = run_check(*options, "--", *port).failures[0]["finding"]
    with (tmp_path / "input.txt").open() as file:
        lines = subprocess.run(port, stdin=file, capture_output=True, text=True).stdout.splitlines()
    assert f"port:    {lines[-1]}" == finding["exchange"][-1]
    assert sum(line.startswith("pull") for line in lines) == finding["step"] - lines[-1].count(
        "beta"
    )


def test_state_that_outlives_a_case_is_diagnosed(run_check):
    port = build_port_command("variant_port", "shared-between-policies")
    run = run_check("--case", "ucb-m-ucb1-sweep-*o*", *port)
    assert run.report["faults"] == ["shared-between-policies"]
