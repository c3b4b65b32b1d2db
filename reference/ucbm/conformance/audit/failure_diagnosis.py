"""Add to a report what explains its first failing run, within a few seconds."""

from dataclasses import replace as replace_options

from msgspec.structs import replace

from ucbm.conformance.audit.options import AuditOptions
from ucbm.conformance.audit.other_settings import MAX_PULL_COUNT, find_other_settings
from ucbm.conformance.audit.pulls import LoggedRun
from ucbm.conformance.audit.report import VIOLATES, AuditReport, OtherSettings
from ucbm.conformance.audit.verdicts import decide_run
from ucbm.conformance.diagnosis.passive import diagnose_transcript
from ucbm.conformance.diagnosis.results import Diagnosis
from ucbm.conformance.diagnosis.transcripts import Transcript
from ucbm.conformance.logs.log import Log
from ucbm.conformance.monitoring.judge import Judge
from ucbm.conformance.monitoring.readings import TOLERANCE
from ucbm.conformance.monitoring.sequential_test import FALSE_POSITIVE_RATE
from ucbm.conformance.reports.diagnosis_text import format_diagnosis

TIMEOUT_SECONDS = 1.5
"""For each of the two searches: other settings, and components."""

MAX_TRANSCRIPT_LENGTH = 50_000
LOOK_AHEAD_PULL_COUNT = 5_000


def diagnose_failure(log: Log, options: AuditOptions, report: AuditReport) -> AuditReport:
    """Return `report` with its diagnosis. A report without a wrong pull is returned unchanged."""
    run_reports = report.runs or (report,)
    index = next((i for i, each in enumerate(run_reports) if each.exit_status == VIOLATES), None)
    step = report.finding.step if report.finding else None
    if index is None or step is None or step > min(report.settings.horizon, MAX_PULL_COUNT):
        return report
    run, level, lines = LoggedRun(log, log.runs[index]), options.level, []
    if level == "exact":
        paper_options = replace_options(options, level="paper")
        verdict = decide_run(run, paper_options, FALSE_POSITIVE_RATE, MAX_PULL_COUNT)
        if isinstance(verdict.attempt, Judge):
            level, step = "paper", verdict.attempt.pull_count + 1
        else:
            lines.append(_describe_paper_level(run, verdict.status == "pass"))
            run = LoggedRun(log, log.runs[index], uses_labels=True)

    other_settings: tuple[OtherSettings, ...] = ()
    if level == "paper" and options.trace is None:
        other_settings = find_other_settings(run, options, step, TIMEOUT_SECONDS)
        lines += (_describe_other_settings(each, run.row_count) for each in other_settings)
    diagnosis = Diagnosis()
    if step <= MAX_TRANSCRIPT_LENGTH:
        stop = min(step + LOOK_AHEAD_PULL_COUNT, MAX_TRANSCRIPT_LENGTH, report.settings.horizon)
        transcript = Transcript(report.settings, *run.read_pulls(0, stop), failure_step=step)
        tolerance = report.tolerance
        if run.reward_summary.has_few_levels:  # They are exact, although printed as decimals.
            tolerance = options.tolerance or TOLERANCE
        diagnosis = diagnose_transcript(transcript, level, tolerance, TIMEOUT_SECONDS)
    if other_settings:  # A correct implementation explains the log too, so no fault is singled out.
        diagnosis = replace(diagnosis, faults=())
    else:
        lines += format_diagnosis(diagnosis).splitlines()
    settings = report.settings
    is_unconstrained = settings.arms is not None and settings.arms <= settings.memory
    if settings.allocator == "moss" and is_unconstrained and not options.has_horizon:
        lines.append("MOSS's T was taken to be the number of rows. If it was not, pass --horizon.")
    return replace(
        report,
        diagnosis="\n".join(lines) or None,
        components=diagnosis.components,
        faults=diagnosis.faults,
        freedoms=diagnosis.freedoms,
        other_settings=other_settings,
    )


def _describe_paper_level(run: LoggedRun, conforms: bool) -> str:
    if conforms and run.row_count <= MAX_PULL_COUNT:
        text = "It conforms to the paper, but makes other choices than the reference."
    else:
        text = f"Its first {min(run.row_count, MAX_PULL_COUNT):,} pulls violate no invariant."
    if run.format_arm(0) != "0":
        text += f" The reference numbers arms from 0, but the first arm is {run.format_arm(0)}."
    return text


def _describe_other_settings(other: OtherSettings, row_count: int) -> str:
    extent = "the log" if other.pulls == row_count else f"the first {other.pulls:,} pulls"
    if other.eta_range is None:
        return f"{other.options} fits {extent}."
    minimum, maximum = other.eta_range
    return (
        f"{other.options} fits {extent}: the decisions put η between {minimum:g} and {maximum:g}."
    )
