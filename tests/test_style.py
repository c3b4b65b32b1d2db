"""The linters are part of the one test command."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.processes import ROOT


@pytest.mark.parametrize(
    "command", ["ruff check", "ruff format --check", "mypy --strict", "lint-imports"]
)
def test_linter_reports_no_errors(command):
    program, *arguments = command.split()
    process = subprocess.run(
        [Path(sys.executable).with_name(program), *arguments],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stdout + process.stderr
