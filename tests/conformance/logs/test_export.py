import csv

import pytest

from tests.support.logs import read_log
from ucbm.cli.main import main
from ucbm.conformance.cases.traces import GOLDEN_DIRECTORY, SCHEMA_PATH, load_golden_trace

NAME = "qucb-m-thompson-queue-default-alpha"


def test_an_export_holds_each_trace_as_json_and_as_a_log(tmp_path):
    directory = tmp_path / "new" / "golden"
    assert main(["traces", "--export", str(directory)]) == 0
    for path in SCHEMA_PATH, *GOLDEN_DIRECTORY.iterdir():
        assert (directory / path.name).read_bytes() == path.read_bytes()
    index = {
        row["name"]: row
        for row in csv.DictReader((directory / "cases.csv").read_text().splitlines())
    }
    assert {*index} == {path.stem for path in GOLDEN_DIRECTORY.iterdir()}
    assert (index[NAME]["alpha"], index[NAME]["arms"]) == ("0.205", "")

    trace, text = load_golden_trace(NAME), (directory / f"{NAME}.csv").read_text()
    pulls = [(int(arm), reward) for _, arm, reward in read_log(text)[1][None]]
    assert pulls == [*zip(trace.pulls, trace.rewards, strict=True)]
    samples = [
        float(x) for row in csv.DictReader(text.splitlines()) for x in row["samples"].split()
    ]
    assert samples == [value for _, _, value in trace.samples]


@pytest.mark.parametrize(
    ("directory", "message"), [("-", "requires a directory"), (".", "cases.csv: Is a directory")]
)
def test_an_unwritable_export_writes_nothing(tmp_path, monkeypatch, capsys, directory, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cases.csv").mkdir()
    assert main(["traces", "--export", directory]) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["cases.csv"]
