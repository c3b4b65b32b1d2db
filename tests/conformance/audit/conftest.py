import json
from typing import NamedTuple

import pytest

from ucbm.cli.main import main


class AuditResult(NamedTuple):
    status: int
    text: str
    """Standard output and standard error, with each run of white space as one space."""
    report: dict | None


@pytest.fixture
def audit(tmp_path, capsys):
    """Write `rows` as a CSV file, and run the command on it in this process."""

    def run_audit(rows, flags="--arms 6 --memory 3", row_format="{},{!r}", header="arm,reward"):
        log_path, report_path = tmp_path / "log.csv", tmp_path / "report.json"
        log_path.write_text("\n".join([header, *(row_format.format(*row) for row in rows)]))
        report_path.unlink(missing_ok=True)
        status = main(["audit", str(log_path), *flags.split(), "--json", str(report_path)])
        report = json.loads(report_path.read_bytes()) if report_path.exists() else None
        return AuditResult(status, " ".join("".join(capsys.readouterr()).split()), report)

    return run_audit
