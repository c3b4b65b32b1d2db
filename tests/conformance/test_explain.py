import re
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from tests.support.policies import run_on_rewards
from ucbm import UCBM
from ucbm.cli.main import main
from ucbm.conformance.cases.case import Case
from ucbm.conformance.cases.recording import record_trace
from ucbm.conformance.cases.traces import Observed, encode_trace, load_golden_trace

EXAMPLE = "ucb-m-ucb1-sweep-example"


@pytest.fixture
def explain(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_explain(*arguments):
        exit_status = main(["explain", *map(str, arguments)])
        return exit_status, "".join(capsys.readouterr())

    return run_explain


@pytest.fixture
def save_failure(tmp_path):
    def save_failure(trace, level, pulls):
        observed = Observed(level=level, tolerance=1e-6, pulls=pulls, message="the saved\x1b cause")
        path = tmp_path / "failure.json"
        path.write_bytes(encode_trace(replace(trace, observed=observed)))
        return path

    return save_failure


def list_pulls(text):
    return [
        (int(step), int(arm)) for step, arm in re.findall(r"pull (\d+) +t=\d+ +arm (\d+)", text)
    ]


def test_each_decision_shows_the_indices_and_each_boundary_the_forwarded_arm(explain):
    exit_status, text = explain(EXAMPLE, "--from", 4, "--to", 16)
    assert exit_status == 0
    assert list_pulls(text) == [*enumerate(load_golden_trace(EXAMPLE).pulls, 1)][3:16]
    # After one pull of each of three arms, the width is √(2 ln 3) = 1.482.
    assert "0: 0.250+1.482=1.732  *1: 0.500+1.482=1.982  2: 0.000+1.482=1.482" in text
    assert "Arm 1 was played most (7 of 15), so it is forwarded." in text
    assert "Incumbent: 1. Challengers: 3 4." in text
    assert "Later pulls: 119." in text


def test_a_round_shows_its_length_and_its_pool(explain):
    _, text = explain("qucb-m-thompson-queue-default-alpha", "--to", 1)
    assert re.search(r"Round 1: t_r = [\d,]+ pulls, n_r = \d+ arms", text)
    assert re.search(r"\*\d+: Beta\(1,1\)→0\.\d{4}", text)


def test_an_exact_failure_ends_with_the_expected_pull(explain, save_failure):
    trace = load_golden_trace(EXAMPLE)
    _, text = explain(save_failure(trace, "exact", trace.pulls[:20]))
    assert list_pulls(text) == [*enumerate(trace.pulls[:21], 1)]
    assert text.endswith("The port fails at pull 21: the saved\\x1b cause.\n")


@pytest.mark.parametrize(
    ("pull_count", "location"), [(40, "at pull 41"), (135, "after the last pull")]
)
def test_a_paper_failure_shows_the_pulls_of_the_port(explain, save_failure, pull_count, location):
    trace = load_golden_trace(EXAMPLE)
    pulls = [5 - arm for arm in run_on_rewards(UCBM(6, 3, schedule="queue"), trace.rewards)]
    exit_status, text = explain(save_failure(trace, "paper", pulls[:pull_count]))
    assert (exit_status, list_pulls(text)) == (0, [*enumerate(pulls[:pull_count], 1)])
    assert f"The port fails {location}: the saved" in text


def test_a_paper_failure_ends_at_its_first_invalid_pull(explain, save_failure):
    trace = load_golden_trace(EXAMPLE)
    exit_status, text = explain(save_failure(trace, "paper", [0, 1, 2, 2, 2, 2]))
    assert (exit_status, list_pulls(text)) == (0, [(1, 0), (2, 1), (3, 2)])
    assert "The port fails at pull 4: arm 2" in text


def test_a_statistical_failure_is_shown_to_its_end(explain, save_failure):
    settings = replace(
        load_golden_trace(EXAMPLE).settings, allocator="thompson", eta=None, arms=3, horizon=3000
    )
    case = Case("constant", "One arm always fails.", settings, lambda rng, step, arm: 0.0)
    exit_status, text = explain(save_failure(record_trace(case), "paper", [0] * 2999))
    assert (exit_status, list_pulls(text)[-1]) == (0, (2999, 0))
    assert "0: Beta(1,3000)" in text


def test_the_picture_has_a_bar_for_each_slot_of_each_subphase(explain, tmp_path):
    assert explain(EXAMPLE, "--to", 45, "--picture", "p.svg") == (0, "")
    assert explain(EXAMPLE, "--to", 45, "--picture", "-") == (0, (tmp_path / "p.svg").read_text())
    bars = ElementTree.parse(tmp_path / "p.svg").findall("{*}rect[@height='18']")
    arms = [arm for subphase in load_golden_trace(EXAMPLE).subphases[:3] for arm in subphase.memory]
    assert [(int(bar.get("y")) - 62) // 22 for bar in bars] == arms


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--picture p.PNG", "--picture writes SVG, not .PNG: give p.svg"),
        ("--picture failure.json", "is the same file as the input"),
        ("--picture p.svg --from 200", "select 0 of the trace's 135"),
        ("--from 5", "--from 5 is past the last pull to show, which is 2"),
    ],
)
def test_invalid_options_change_no_file(explain, save_failure, tmp_path, arguments, message):
    path = save_failure(load_golden_trace(EXAMPLE), "exact", [0])
    content = path.read_bytes()
    exit_status, text = explain(path, *arguments.split())
    assert (exit_status, [*tmp_path.iterdir()], path.read_bytes()) == (2, [path], content)
    assert message in text
