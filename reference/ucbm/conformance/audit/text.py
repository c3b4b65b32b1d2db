"""An audit's verdict, for a terminal."""

from collections.abc import Iterator

from ucbm.conformance.audit.report import CONFORMS, INCONCLUSIVE, VIOLATES, AuditReport, RunReport
from ucbm.conformance.reports.text import format_finding, format_not_checked, wrap_text
from ucbm.text import escape_unprintable

STATUS_NAMES = {CONFORMS: "PASS", VIOLATES: "FAIL", INCONCLUSIVE: "INCONCLUSIVE"}


def format_verdict(report: AuditReport, line_unit: str) -> str:
    """Return the verdict, a line for each run, and the details of the run that decides."""
    blocks = filter(None, _iterate_blocks(report, line_unit))
    return escape_unprintable("\n\n".join(blocks))


def _iterate_blocks(report: AuditReport, line_unit: str) -> Iterator[str]:
    if report.exit_status == INCONCLUSIVE:
        yield wrap_text(f"{report.verdict} (ucbm {report.ucbm_version})")
    else:
        count = f"{report.pulls:,} pulls were compared"
        yield wrap_text(f"{report.verdict} {count}. (ucbm {report.ucbm_version})")
    yield "\n".join(_format_run(run, line_unit) for run in report.runs)
    subject = "" if report.run is None else f" in run {report.run}"
    if report.finding is not None:
        text = format_finding(report.finding, lambda arm: report.labels.get(arm, str(arm)))
        yield f"FAIL{subject} at {line_unit} {report.line:,}\n{text}"
    elif report.exit_status == INCONCLUSIVE and report.runs:
        first = next(run for run in report.runs if run.exit_status == INCONCLUSIVE)
        yield wrap_text(f"Run {first.run}: {first.verdict}")
    elif report.exit_status == CONFORMS:
        yield wrap_text(f"Power{subject}: {report.power.rstrip('.')}.") if report.power else ""
        notes = (note for run in report.runs or [report] for note in run.not_checked)
        yield format_not_checked([*dict.fromkeys(notes)])


def _format_run(run: RunReport, line_unit: str) -> str:
    text = f"{STATUS_NAMES[run.exit_status]} run {run.run}"
    if run.finding is None:
        return f"{text}: {run.pulls:,} pulls"
    return f"{text}: {run.finding.invariant or 'a wrong pull'} at {line_unit} {run.line:,}"
