"""Certain damage raises InputError. Possible damage raises it only in place of a failure."""

from datetime import datetime, timedelta
from itertools import accumulate
from random import Random

import pytest

from tests.support.logs import read_log
from ucbm import InputError
from ucbm.conformance.logs.columns import LogColumns
from ucbm.tables.source import BLOCK_LENGTH

STEPS = [*range(1, 61)]
TIMES = [datetime(2027, 1, 11, 22) + timedelta(hours=13 * step, seconds=step) for step in STEPS]
TIME_FORMATS = [
    *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%dT%H:%M:%S+01:00", "%Y/%m/%d %H:%M"),
    *("%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y", "%d-%b-%Y %H:%M:%S", "%d-%m-%y", "%s"),
]


def format_log(columns):
    """Return a log with `columns`, and then arms and rewards unless they are among them."""
    row_count = len(next(iter(columns.values())))
    defaults = {"arm": [row % 3 for row in range(row_count)], "reward": [1] * row_count}
    columns = columns | {name: cells for name, cells in defaults.items() if name not in columns}
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(";".join(map(str, row)) + "\n" for row in rows)


def format_times(times, time_format=TIME_FORMATS[0]):
    return [time.strftime(time_format) for time in times]


CERTAIN = [
    (
        "line 32: column 'step' goes from 30 to 32: rows are missing",
        {"step": STEPS[:30] + STEPS[31:]},
    ),
    ("line 2: column 'Time Step' starts at 11: the first rows", {"Time Step": STEPS[10:]}),
    ("line 3: column 'step' goes from 0 to 10", {"step": range(0, 100, 10)}),
    ("line 32: column 'step' repeats 30", {"step": STEPS[:30] + STEPS[29:]}),
    ("line 3: the rows are in descending order of column 'step'", {"step": STEPS[::-1]}),
    ("line 62: column 'step' restarts at 1.* need --run-column", {"step": STEPS * 2}),
    ("line 62: .*give --run-column cfg", {"cfg": "a" * 60 + "b" * 60, "step": STEPS * 2}),
    ("line 3: .*give --run-column 2", {"step": sorted(STEPS * 2), "my cfg": "ab" * 60}),
    ("line 62: column 'step' is not a number", {"step": [*STEPS, "Total"]}),
    ("line 32: column 'run_id' changes.*--run-column run_id", {"run_id": "a" * 30 + "b" * 30}),
    (
        "line 3: the rows are in descending order",
        {"step": STEPS, "time": format_times(TIMES[::-1])},
    ),
    *(
        ("line 32: .* from 30 to 32", {name: STEPS[:30] + STEPS[31:]})
        for name in ("t", "Round", "trial", "i", "index", "", "Unnamed: 0")
    ),
    *(("line 3: the rows are in descending", {name: STEPS[::-1]}) for name in ("t", "time", "")),
    *(("descending order", {"timestamp": format_times(TIMES[::-1], f)}) for f in TIME_FORMATS),
    ("line 6: 'Average' is a totals row", {"arm": [*"abab", "Average", "Std"]}),
    ("line 6: 'Mittelwert' is a totals row", {"arm": [*"1212", "Mittelwert"]}),
    ("line 6: '1.5' is a totals row", {"arm": [*"1212", 1.5]}),
    (
        "line 4: the reward .* got '2'. If this is a totals",
        {"arm": [1, 2, "Total"], "reward": "112"},
    ),
    ("line 3: the arm is missing", {"arm": [1, "", 2]}),
    ("line 3: the arm is missing", {"arm": [1, "#N/A", 2]}),
    ("line 3: the arm is missing", {"arm": [1, "NaN", 2]}),
    ("line 3: the reward is missing", {"arm": "12", "reward": [1, ""]}),
    *(
        (
            f"line 3: the reward must be a number from 0 to 1, got '{cell}'",
            {"arm": "12", "reward": [1, cell]},
        )
        for cell in ("NA", "1.5", "-1", "nan", "inf", "0_1", "1e999")
    ),
    ("line 4: the arm '#red' is the arm 'red' after", {"arm": ["red", "blue", "#red", "red"]}),
]


@pytest.mark.parametrize(("message", "columns"), CERTAIN)
def test_certain_damage_is_an_error(message, columns):
    with pytest.raises(InputError, match=message):
        read_log(format_log(columns))


POSSIBLE = [
    (0, "line 62: column 't' restarts at 1", {"t": STEPS * 2}),
    (3, "column 'round' repeats 1", {"round": sorted(STEPS * 3)}),
    (2, "column 1 starts at 11", {"": STEPS[10:]}),
    (32, "column 'seed' changes.*--run-column seed", {"seed": "1" * 30 + "2" * 30}),
    (32, "--run-column trial", {"trial": "1" * 30 + "2" * 30}),
    (32, "--run-column cfg", {"cfg": "a" * 30 + "b" * 30}),
    (3, "--run-column id", {"id": "12" * 30, "arm": sorted("123" * 20)}),
    (4, "'# run 2;1' may start a run", {"arm": [1, 2, "# run 2", 1, 2]}),
    (0, "line 32: column 'time' decreases", {"time": format_times(TIMES[::2] + TIMES[1::2])}),
    (0, "--run-column user", {"user": "a" * 60 + "b" * 60, "time": format_times(TIMES * 2)}),
    (4, "'red' and 'Red' differ only in case", {"arm": ["red", "blue", "Red", "red"]}),
    (4, "'NA' may be a missing value", {"arm": [1, 2, "NA", 1, "NA", 2]}),
    (4, "'Subtotal' may be a totals row", {"arm": ["a", "b", "Subtotal", "a"]}),
    (3, "line 3 repeats the header", {"arm": [1, "arm", 2], "reward": [1, "reward", 1]}),
]


@pytest.mark.parametrize(("first_line", "message", "columns"), POSSIBLE)
def test_possible_damage_replaces_only_a_failure_that_it_explains(first_line, message, columns):
    log, _ = read_log(format_log(columns))
    log.reject_ambiguous_failure(first_line - 1)
    for line in first_line, 1000:
        with pytest.raises(InputError, match=message):
            log.reject_ambiguous_failure(line)


RNG = Random(0)
UNDAMAGED = {
    "steps from 0": {"step": range(60)},
    "steps as floats": {"step": [f"{step:.3f}" for step in STEPS]},
    "steps with commas": {"step": [f"{step:,}" for step in range(1, 1100)]},
    "steps with points": {"step": [f"{step:,}".replace(",", ".") for step in range(1, 1100)]},
    "steps as words": {"step": ["explore", "exploit"] * 30},
    "the sub-phase clock": {"step": STEPS, "t": STEPS[:15] * 4},
    "a filtered data frame": {"": range(600, 720, 2), "t": STEPS},
    "QUCB-M's rounds": {"round": [1] * 66 + [2] * 132},
    "phases": {"w": [1] * 45 + [2] * 90},
    "a context": {"device": RNG.choices(["phone", "tablet"], k=60)},
    "trials as steps": {"trial": STEPS},
    "one run": {"run": [7] * 60, "seed": [1] * 60},
    "a seed for each pull": {"seed": RNG.sample(range(1000), 60)},
    "the index of UCB1": {"index": [2 / step for step in STEPS]},
    "the arm's count": {"n": sorted(STEPS[:20] * 3)},
    "durations": {"time": [RNG.random() for _ in STEPS]},
    "irregular times": {"t": sorted(RNG.random() for _ in STEPS)},
    "Unix times": {"t": sorted(1_800_000_000 + RNG.randrange(60) for _ in STEPS)},
    "a clock adjustment": {"step": STEPS, "time": format_times(TIMES[:30] + TIMES[20:50])},
    "an absent time": {"time": [*format_times(TIMES), ""]},
    "a new arm in the last row": {"arm": [1, 2, 1, 3]},
    "an arm named None": {"arm": ["None", 5, 10, "None", 5]},
    **{each: {"timestamp": format_times(TIMES, each)} for each in TIME_FORMATS},
}


@pytest.mark.parametrize("columns", UNDAMAGED.values(), ids=UNDAMAGED)
def test_an_undamaged_log_has_no_ambiguity(columns):
    log, runs = read_log(format_log(columns))
    assert (log.ambiguities, len(runs[None])) == ((), len(next(iter(columns.values()))))


def test_an_arm_named_na_explains_only_a_failure_at_its_first_pull():
    log, _ = read_log(format_log({"arm": ["EU", "NA", "SA", "NA"]}))
    assert [ambiguity[1:] for ambiguity in log.ambiguities] == [(3, 3)]


def test_the_step_column_can_be_selected_or_disabled():
    text = format_log({"step": STEPS[::-1], "run": "ab" * 30, "x2": STEPS[:30] + STEPS[31:] + [62]})
    assert read_log(text, LogColumns(step="none"))[0].ambiguities == ()
    with pytest.raises(InputError, match="column 'x2' goes from 30 to 32"):
        read_log(text.replace("run", "other"), LogColumns(step="x2"))


@pytest.mark.parametrize("steps", [sorted(STEPS * 2), range(120)], ids=["per run", "per file"])
def test_steps_may_count_within_each_run_or_through_the_file(steps):
    lines = format_log({"run": "ab" * 60, "step": steps}).splitlines(keepends=True)
    assert read_log("".join(lines), LogColumns(runs=("run",)))[0].ambiguities == ()
    with pytest.raises(InputError, match="rows are missing"):
        read_log("".join(lines[:50] + lines[51:]), LogColumns(runs=("run",)))


def test_a_run_that_lacks_its_step_0_is_damaged():
    text = format_log({"run": "aabb", "step": [0, 1, 1, 2]})
    with pytest.raises(InputError, match="line 4: column 'step' starts at 1, and at 0 in another"):
        read_log(text, LogColumns(runs=("run",)))


def test_an_unnamed_counter_is_checked():
    text = format_log({"step": STEPS[:30] + STEPS[31:]}).partition("\n")[2]
    with pytest.raises(InputError, match="line 31: column 1 goes from 30 to 32"):
        read_log(text, LogColumns(arm="2", reward="3"))


def test_a_gap_between_two_chunks_is_found():
    lines = format_log({"step": range(3000), "note": ["x" * 100] * 3000}).splitlines(keepends=True)
    with_line_numbers = enumerate(accumulate(map(len, lines[1:])), 2)
    last_line = next(line for line, length in with_line_numbers if length > BLOCK_LENGTH)
    with pytest.raises(InputError, match=f"line {last_line + 1}: .* rows are missing"):
        read_log("".join(lines[:last_line] + lines[last_line + 1 :]))


@pytest.mark.parametrize("number_format", [".6f", ""])
def test_a_truncated_last_reward_is_an_error(number_format):
    rng = Random(0)
    text = format_log(
        {"arm": "12" * 30, "reward": [f"{rng.random():{number_format}}" for _ in STEPS]}
    )
    assert len(read_log(text.rstrip())[1][None]) == 60
    with pytest.raises(InputError, match="line 61: the last line is truncated"):
        read_log(text[: text.rindex(".") + 3])


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("reward,arm\n0,1\n0,12\n1,1", {}, "line 4 has no line ending.* may be truncated"),
        ("1,0\n2,1\narm,reward\n1,1\n", {}, "line 1 looks like a row, but the header is line 3"),
        ("0,1\n0,0\n1,1\n", {"arm": "1", "reward": "2"}, "default header of pandas"),
        ("# arm reward\n1 0\n# arm reward\n1 0\n", {}, "line 3 repeats the header"),
    ],
)
def test_a_line_that_may_be_misread_is_an_ambiguity(text, columns, message):
    with pytest.raises(InputError, match=message):
        read_log(text, LogColumns(**columns))[0].reject_ambiguous_failure(4)
