"""Run `ucbm check` in this process, and read its reports."""

import json
from typing import NamedTuple
from xml.etree import ElementTree

import pytest

from ucbm.cli.main import main


class CheckRun(NamedTuple):
    exit_status: int
    text: str
    """Standard output, with each run of whitespace as one space."""
    report: dict
    junit: ElementTree.Element

    @property
    def statuses(self):
        return [case["status"] for case in self.report["cases"]]

    @property
    def failures(self):
        return [case for case in self.report["cases"] if case["status"] in ("fail", "error")]


@pytest.fixture
def run_check(tmp_path, monkeypatch, capfd):
    """Return a function that runs the command in `tmp_path`, and cross-checks its three reports."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)

    def run(*arguments):
        exit_status = main(["check", "--json", "r.json", "--junit", "r.xml", *map(str, arguments)])
        output = capfd.readouterr().out
        report = json.loads((tmp_path / "r.json").read_bytes())
        suite = ElementTree.parse(tmp_path / "r.xml").getroot()
        assert report["exit_status"] == exit_status
        assert (suite.get("failures") == suite.get("errors") == "0") == (exit_status == 0)
        assert output.replace("\n", "").isprintable()
        return CheckRun(exit_status, " ".join(output.split()), report, suite)

    return run
