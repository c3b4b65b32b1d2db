"""The checker's verdicts on other libraries' UCB1 agree with those libraries' source.

These need the `peers` extra, and run only when asked for: `pytest tests/peers`. The expectations
come from the source of river 0.28.0, pymab 1.0.0 and mabwiser 2.7.4.
"""

import json
import subprocess
import sys
from pathlib import Path

import pytest

FREEDOMS = {
    # UCB._upper_bounds is the reference's index, and is infinite for an unpulled arm. UCB._pull
    # chooses at random among the highest, so among the unpulled too.
    "river": {"opens-any", "ties-any"},
    # UCBPolicy.select_action pulls the first unseen arm. After that the bonus has log(step + 1),
    # and choose_argmax breaks ties at random.
    "pymab": {"clock-plus-one", "ties-any"},
}

parametrize_use = pytest.mark.parametrize("use", ["plain", "inside"])
parametrize_level = pytest.mark.parametrize("level", ["exact", "paper"])


@pytest.fixture
def run_check(tmp_path):
    def run(library, use, level):
        path = tmp_path / "report.json"
        port = [sys.executable, "-m", "tests.peers.adapters", library, use]
        options = ["--level", level, "--timeout", "60", "--json", path]  # Imports can be slow.
        command = [sys.executable, "-m", "ucbm", "check", *options, "--", *port]
        checked = subprocess.run(command, cwd=Path(__file__).parents[2])
        report = json.loads(path.read_bytes())
        assert checked.returncode == report["exit_status"]
        assert not filter_cases(report, "error")
        return report

    return run


def filter_cases(report, status):
    return [case for case in report["cases"] if case["status"] == status]


def assert_no_failure(report, use):
    assert filter_cases(report, "pass")
    assert not filter_cases(report, "fail")
    if use == "inside":
        assert report["conforms"]
    else:  # UCB1 alone is not UCB-M, even if it is correct.
        assert report["exit_status"] == 2
        assert report["verdict"].startswith("Inconclusive")


@parametrize_use
@pytest.mark.parametrize("library", FREEDOMS)
def test_river_and_pymab_fail_the_exact_level_by_their_freedoms(run_check, library, use):
    report = run_check(library, use, "exact")
    assert report["exit_status"] == 1
    assert set(report["freedoms"]) == FREEDOMS[library]
    assert report["faults"] == []
    if use == "inside":
        assert report["conforms_to_paper"] is True


@parametrize_use
@pytest.mark.parametrize("library", FREEDOMS)
def test_river_and_pymab_pass_the_paper_level(run_check, library, use):
    assert_no_failure(run_check(library, use, "paper"), use)


@parametrize_use
@parametrize_level
def test_mabwiser_with_a_history_makes_the_reference_pulls(run_check, use, level):
    """_UCB1._get_ucb is the reference's index, and utils.argmax takes the first of the highest."""
    assert_no_failure(run_check("mabwiser-warm", use, level), use)


@parametrize_use
@parametrize_level
def test_mabwiser_without_a_history_never_opens_a_second_arm(run_check, use, level):
    """_UCB1._fit_arm leaves an unpulled arm's expectation at 0, which never beats the first's."""
    report = run_check("mabwiser-cold", use, level)
    assert report["exit_status"] == 1
    assert report["faults"] == ["no-opening"]
    assert not report["conforms_to_paper"]
    inseparable = [each["name"] for each in report["components"] if each["inseparable_from"]]
    assert inseparable == ["index", "statistics"]
    first = filter_cases(report, "fail")[0]["finding"]
    assert (first["step"], first["actual"]) == (2, 0)
