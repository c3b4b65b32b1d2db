"""Failures that `ucbm fuzz` of release 0.1.0 saved, for a port that never doubles its budget."""

from pathlib import Path

import pytest

from tests.support.processes import build_port_command, run_cli
from ucbm.conformance.cases.traces import encode_trace, read_trace


@pytest.mark.parametrize("level", ["exact", "paper"])
def test_stored_failure_opens_whole_and_is_repeated(level):
    path = Path(__file__).with_name("fixtures") / "version-1" / f"failure-{level}.json"
    assert encode_trace(read_trace(path)) == path.read_bytes()
    for faults, expected_status in ([], 0), (["never-doubles"], 1):
        port = build_port_command("variant_port", *faults)
        process = run_cli("check", "--no-diagnosis", "--trace", path, *port)
        assert (process.returncode, f"{level} level" in process.stdout) == (expected_status, True)
    assert "The port fails at pull" in run_cli("explain", path).stdout
