"""Rows that are not pulls of the run give exit status 2, and do not hide a wrong pull."""

import pytest

from tests.support.runs import build_settings, generate_pulls
from ucbm.conformance.diagnosis.faults import FAULTS

SIZE = "--arms 6 --memory 3"
CORRECT = [pull[:2] for pull in generate_pulls(build_settings(horizon=400))]
ONE_BASED = [(arm + 1, reward) for arm, reward in CORRECT]
WRONG = [pull[:2] for pull in generate_pulls(build_settings(horizon=400, eta=2.0))]


@pytest.mark.parametrize(
    ("rows", "line"),
    [([*ONE_BASED, (0, 0.0)], 402), (CORRECT + [(0, 0)] * 50, 402), ([(0, 0), *ONE_BASED], 2)],
    ids=["one final row", "zero is an arm", "first row"],
)
def test_unfilled_rows_are_damage(audit, rows, line):
    result = audit(rows)
    assert result.status == 2
    assert f"line {line}: " in result.text
    assert "preallocated array" in result.text


@pytest.mark.parametrize(
    "rows",
    [
        WRONG + [(0, 0)] * 50,
        CORRECT + [(0, 0)] * 10,
        [(0, 0), *((arm + 1, reward) for arm, reward in WRONG)],
        [(0, 0)] * 50,
        WRONG * 2,
        CORRECT + WRONG,
        [*generate_pulls(build_settings(horizon=450), FAULTS["never-doubles"].rules)],
    ],
)
def test_wrong_pull_still_fails(audit, rows):
    assert audit(rows).status == 1


@pytest.mark.parametrize(
    ("allocator", "arm_count"), [("ucb1", 6), ("moss", 6), ("moss", 3), ("thompson", 6)]
)
def test_concatenated_runs_are_not_a_failure(audit, allocator, arm_count):
    settings = build_settings(allocator, arm_count, horizon=500)
    rows = [pull for seed in range(3) for pull in generate_pulls(settings, seed=seed)]
    result = audit(rows, f"--arms {arm_count} --memory 3 --allocator {allocator}")
    assert result.status == 2
    assert "line 502: the algorithm restarts" in result.text
    assert "3 runs of 500 pulls" in result.text


def test_statistical_failure_is_not_attributed_to_a_restart(audit):
    settings = build_settings("thompson", arms=3, horizon=300)
    rows = [*generate_pulls(settings)] * 10
    assert audit(rows, "--arms 3 --memory 3 --allocator thompson", "{},{:g}").status == 1


def test_restart_within_a_declared_run_fails(audit):
    assert audit(CORRECT * 2, f"{SIZE} --step-column none").status == 1
    rows = [(step, *row) for step, row in enumerate(CORRECT * 2)]
    assert audit(rows, SIZE, "{},{},{}", "step,arm,reward").status == 1


def test_transposed_table_is_named(audit):
    header, row = (",".join(map(str, vector)) for vector in zip(*ONE_BASED, strict=True))
    result = audit([(row,)], f"{SIZE} --arm-column 1 --reward-column 2", "{}", header)
    assert result.status == 2
    assert "400 columns" in result.text
    assert "transpose" in result.text
