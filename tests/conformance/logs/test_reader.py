import gzip
import io
import os
import tracemalloc
from contextlib import suppress
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.logs import read_log
from ucbm import InputError
from ucbm.conformance.logs.columns import LogColumns
from ucbm.conformance.logs.reader import open_log


def save_with_numpy(**options):
    file = io.StringIO()
    np.savetxt(file, [[1, 0.5], [2, 1]], **options)
    return file.getvalue()


SAVED = {
    "R write.csv": '"","arm","reward"\n"1",1,0.5\n"2",2,1\n',
    "R write.csv2": '"";"arm";"reward"\n"1";1;0,5\n"2";2;1\n',
    "R write.table": '"arm" "reward"\n"1" 1 0.5\n"2" 2 TRUE\n',
    "R write.table with commas": '"arm","reward"\n"1",1,0.5\n"2",2,1\n',
    "R jsonlite": '{"arm":[1],"reward":[0.5]}\n{"arm":[2],"reward":[1]}\n',
    "pandas": ",arm,reward\n0,1,0.5\n1,2,1.0\n",
    "savetxt": save_with_numpy(header="arm reward"),
    "savetxt with tabs": save_with_numpy(header="arm reward", delimiter="\t"),
    "savetxt with commas": save_with_numpy(header="arm reward", delimiter=","),
    "savetxt with commas in the header": save_with_numpy(header="Run 1\narm, reward"),
    "spreadsheet": "sep=;\nArm and reward by step;;\n;;\n Reward ;ARM;\n50%;1,0;\n;;\n1;2;\n",
    "settings above the header": "arms,6\n# step, arm, reward\narm,reward\n1,0.5\n2,1\n",
    "quoted decimal comma": 'arm,reward\n1,"0,5"\n2,1\n',
    "tabs": "step\tarm\treward\n1\t1\t.5\n# a comment\n2\t2\t1\n\n",
    "a short row": "arm,reward,note\n1,0.5\n2,1,x\n",
    "JSON Lines": '\n{"Arm": 1.0, "Reward": "0.5"}\n\n{"t": 2, "arm": "2", "reward": true}',
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize(
    "encode", [str.encode, lambda text: gzip.compress(text.encode("utf-8-sig"))]
)
def test_common_dialects_give_the_same_pulls(text, encode):
    _, runs = read_log(encode(text))
    assert [pull[1:] for pull in runs[None]] == [("1", 0.5), ("2", 1)]


@pytest.mark.parametrize(
    ("text", "arm", "reward"),
    [
        ("time,Chosen Arm,click\n5,1,0.5\n9,2,1\n", "chosen arm", "click"),
        ("time,action,click\n5,1,0.5\n9,2,1\n", "2", "3"),
        ("Title\naction,reward\n1,0.5\n2,1\n", "1", "reward"),
        ("0.5,1\n1,2\n", "2", "1"),
        (save_with_numpy(), "1", "2"),
        (",0,1\n0,1,0.5\n1,2,1\n", "2", "3"),
        ('{"a": 1, "r": 0.5}\n{"r": 1, "a": 2}\n', "1", "r"),
    ],
)
def test_columns_are_selected_by_name_or_number(text, arm, reward):
    log, runs = read_log(text, LogColumns(arm=arm, reward=reward))
    assert ([pull[1:] for pull in runs[None]], log.ambiguities) == ([("1", 0.5), ("2", 1)], ())


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("action,click\n1,0\n", {}, "no column 'arm' or 'reward': .* 1 'action', 2 'click'"),
        ("0,1\n1,0\n", {}, "no header, and its column count is 2. Give --arm-column and"),
        ("0,1\n1,0\n", {"arm": "1", "reward": "3"}, "no column 3: .* Give --reward-column"),
        ("arm,reward\n1,0\n", {"runs": ("sim",)}, "no column 'sim': .* Give --run-column"),
        ("arm,reward\n1,0\n", {"arm": "2"}, "--arm-column and --reward-column both select"),
        ("arm,Arm,reward\n", {}, "columns 1 and 2 are both named 'arm'"),
        ("x,arm,reward\na,1,0\n", {"step": "x"}, "line 2: --step-column must hold numbers"),
    ],
)
def test_a_column_error_names_the_option_and_the_columns(text, columns, message):
    with pytest.raises(InputError, match=message):
        read_log(text, LogColumns(**columns))


def test_labels_are_normalized_and_numbered_by_first_appearance():
    cells = ["9", "3.0", " 3e0", "+03", "None", "NA", "Cafe\u0301\xa0x ", "Café x", "1.5", "9"]
    log, runs = read_log("arm,reward\n" + "".join(f"{cell},0\n" for cell in cells))
    assert log.arm_labels == ("9", "3", "None", "NA", "Café x", "1.5")
    assert [log.arm_labels.index(arm) for _, arm, _ in runs[None]] == [0, 1, 1, 1, 2, 3, 4, 4, 5, 0]


def test_labels_in_another_encoding_stay_distinct():
    log, _ = read_log("arm,reward\ré,0\rè,1\ré,1\r".encode("cp1252"))
    assert log.arm_labels == ("\\xe9", "\\xe8")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("0 1 TRUE", 0),
        ("0.00 1.00", 0.005),
        ("0.0 0.0", 0.05),
        ("0.400000 0.500000", 5e-7),
        ("0,400 1", 5e-4),
        (".400 1", 5e-4),
        ("0.123 0.00123 1.23e-05", 5e-4),
        ("1.23E-02 4.00E-03", 5e-5),
        ("1.00e+00 1.23e-05", 5e-4),
        ("12.5% 100.0%", 5e-4),
    ],
)
def test_the_rounding_error_is_half_of_the_last_printed_place(cells, expected):
    log, _ = read_log("arm;reward\n" + "".join(f"1; {cell} \n" for cell in cells.split()))
    assert log.rounding_error == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [("0 0.5 1", True), ("FALSE .5 TRUE", True), ("0 0.5 1.0", False), ("0% 1", False)],
)
def test_ends_are_exact_if_printed_as_integers(cells, expected):
    log, _ = read_log("arm,reward\n" + "".join(f"1,{cell}\n" for cell in cells.split()))
    assert log.has_exact_ends is expected


@pytest.mark.parametrize("number_format", ["", ".1f", ".4f", ".2g", ".6g", ".3e", ".1%"])
@pytest.mark.parametrize("scale", [1, 0.003])
def test_the_rounding_error_bounds_every_actual_error(number_format, scale):
    rng = Random(0)
    rewards = [scale * rng.random() ** 3 for _ in range(200)]
    log, runs = read_log("arm,reward\n" + "".join(f"1,{r:{number_format}}\n" for r in rewards))
    error = max(abs(pull[2] - reward) for pull, reward in zip(runs[None], rewards, strict=True))
    assert error <= log.rounding_error < 20 * error + 1e-15


@pytest.mark.parametrize("is_interleaved", [False, True])
def test_each_run_gets_its_own_rows_in_order(is_interleaved):
    keys = [(run, step) for run in (7, 3, 5) for step in range(25_000 + run)]
    if is_interleaved:
        keys.sort(key=lambda key: key[1])
    lines = [f"{run},{step},{step % 11},{step % 2}\n" for run, step in keys]
    log, runs = read_log("run,step,arm,reward\n" + "".join(lines), LogColumns(runs=("run",)))
    expected = {"7": [], "3": [], "5": []}
    for line, (run, step) in enumerate(keys, 2):
        expected[str(run)].append((line, str(step % 11), step % 2))
    assert [*runs.items()] == [*expected.items()]
    assert [run.row_count for run in log.runs] == [25_007, 25_003, 25_005]


def test_several_columns_together_identify_a_run():
    text = "policy,seed,arm,reward\na,1,1,0\na,2,1,0\npolicy,seed,arm,reward\nb,1,1,0\na,1.0,2,1\n"
    log, runs = read_log(text, LogColumns(runs=("policy", "seed")))
    assert {label: len(pulls) for label, pulls in runs.items()} == {"a, 1": 2, "a, 2": 1, "b, 1": 1}
    assert log.ambiguities == ()


def test_a_header_alone_is_one_empty_run():
    assert read_log("step,arm,reward\n")[1] == {None: []}


def test_a_log_from_a_pipe_can_be_iterated_twice():
    read_end, write_end = os.pipe()
    os.write(write_end, gzip.compress(b"arm,reward\n1,0.5\n"))
    os.close(write_end)
    with open_log(Path(f"/dev/fd/{read_end}"), LogColumns()) as log:
        passes = [[chunk.rewards.tolist() for chunk in log.runs[0].iterate_chunks()] for _ in "12"]
    os.close(read_end)
    assert passes == [[[0.5]], [[0.5]]]


def test_memory_does_not_grow_with_the_rows(tmp_path):
    def measure_peak_bytes(row_count):
        path = tmp_path / "log"
        path.write_text("run,arm,reward\n" + "a,1,0.25\nb,2,0.75\n" * (row_count // 2))
        tracemalloc.start()
        with open_log(path, LogColumns(runs=("run",))) as log:
            assert sum(len(chunk.arms) for chunk in log.runs[1].iterate_chunks()) == row_count // 2
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak_bytes

    assert measure_peak_bytes(70_000) + 2**20 > measure_peak_bytes(210_000)


def test_a_long_cell_does_not_widen_the_other_rows():
    long_row = f"{'x' * 500_000},1,0.{'5' * 500_000}\n"
    text = "seed,arm,reward\n" + "1,1,1\n" * 300 + long_row + "1,1,1\n" * 300 + "1,1,0"
    tracemalloc.start()
    _, runs = read_log(text)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert runs[None][300] == (302, "1", 5 / 9)
    assert peak_bytes < 100 * 2**20


FRAGMENTS = [
    *("arm", "reward", "step", "t", "run", "time", '"arm":', "0", "1", "0.5", "9e99", "1e-999"),
    *("²", "NA", "2027-01-01", "1:00", "\0", *',;\t| "\n\n\r{}[]:#%-'),
]


@settings(max_examples=100)
@given(
    st.sampled_from(["", "t,run,time,arm,reward\n", *SAVED.values()]),
    st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3)),
    st.sampled_from([LogColumns(), LogColumns(arm="1", reward="2"), LogColumns(runs=("1",))]),
)
def test_arbitrary_text_raises_no_exception_but_input_error(start, fragments, columns):
    with suppress(InputError):
        _, runs = read_log(start + "".join(fragments), columns)
        assert all(arm and 0 <= reward <= 1 for pulls in runs.values() for _, arm, reward in pulls)
