"""Audit each run of a log, and build the report."""

from collections import Counter
from collections.abc import Callable, Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from functools import partial
from math import e

from msgspec.structs import asdict

from ucbm.conformance.audit.attempts import Divergence, Evidence
from ucbm.conformance.audit.exact_level import compare_with_trace
from ucbm.conformance.audit.options import AuditOptions
from ucbm.conformance.audit.paper_level import build_paper_finding
from ucbm.conformance.audit.pulls import LoggedRun, truncate_label
from ucbm.conformance.audit.report import CONFORMS, INCONCLUSIVE, VIOLATES, AuditReport, RunReport
from ucbm.conformance.audit.run_boundaries import reject_foreign_rows
from ucbm.conformance.audit.verdicts import Verdict, decide_run, get_run_settings
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.logs.log import Log
from ucbm.conformance.monitoring.findings import Finding
from ucbm.conformance.monitoring.judge import UNOBSERVABLE_STATE_NOTE
from ucbm.conformance.monitoring.readings import TOLERANCE
from ucbm.conformance.monitoring.sequential_test import FALSE_POSITIVE_RATE


def audit_log(
    log: Log, options: AuditOptions, on_run: Callable[[int], object] = lambda row_count: None
) -> AuditReport:
    """Return the verdict on `log`, without a diagnosis. `on_run` is called after each run."""
    risk = FALSE_POSITIVE_RATE / len(log.runs)
    reports = []
    for run in log.runs:
        logged_run = LoggedRun(log, run, uses_labels=options.level == "exact")
        reports.append(audit_run(logged_run, options, risk))
        on_run(run.row_count)
    severity = CONFORMS, INCONCLUSIVE, VIOLATES
    fields = asdict(max(reports, key=lambda report: severity.index(report.exit_status)))
    if log.runs[0].label is None:
        return AuditReport(**fields, level=options.level)
    counts = Counter(report.exit_status for report in reports)
    verdict = fields["verdict"] if fields["exit_status"] != INCONCLUSIVE else "Inconclusive."
    fields["pulls"] = sum(report.pulls for report in reports)
    fields["verdict"] = (
        f"{verdict} Runs: {counts[CONFORMS]:,} passed, {counts[VIOLATES]:,} failed, "
        f"{counts[INCONCLUSIVE]:,} inconclusive."
    )
    return AuditReport(**fields, level=options.level, runs=tuple(reports))


def audit_run(run: LoggedRun, options: AuditOptions, risk: float) -> RunReport:
    """Return the verdict on one run. `risk` bounds the probability of failing a valid Thompson."""
    settings, verdict, finding = get_run_settings(options, run), None, None
    tolerance = options.tolerance or TOLERANCE
    if options.trace is not None and options.level == "exact":
        finding = compare_with_trace(run, options.trace, tolerance + run.log.rounding_error)
    else:
        verdict = decide_run(run, options, risk)
        tolerance = verdict.precision.tolerance
        if isinstance(verdict.attempt, Divergence):
            finding = verdict.attempt.finding
        elif not isinstance(verdict.attempt, Evidence):
            finding = build_paper_finding(run, verdict.attempt)
    if finding is None and run.row_count > settings.horizon:
        message = f"the log has {run.row_count:,} rows, but the horizon is {settings.horizon:,}"
        finding = Finding(message=message, step=settings.horizon + 1)

    label = None if run.run.label is None else truncate_label(run.run.label)
    build_report = partial(RunReport, run=label, settings=settings, tolerance=tolerance)
    if finding is not None:
        assert finding.step is not None
        line = run.find_line(finding.step)
        run.log.reject_ambiguous_failure(line)
        if settings.allocator == "moss" and not options.has_horizon:
            run.log.reject_ambiguous_failure(run.find_line(run.row_count))
        if options.trace is None:
            reject_foreign_rows(run, options, finding)
        slots = finding.moment.slots if finding.moment and options.level == "paper" else []
        return build_report(
            conforms=False,
            exit_status=VIOLATES,
            verdict=f"It does not conform at the {options.level} level.",
            pulls=finding.step - 1,
            line=line,
            finding=finding,
            labels={slot.arm: run.format_arm(slot.arm) for slot in slots},
        )
    if missing := _list_missing_evidence(run, options, verdict):
        sentence = f"Inconclusive: {'. Also, '.join(missing)}."
        return build_report(
            conforms=False, exit_status=INCONCLUSIVE, verdict=sentence, pulls=run.row_count
        )
    evidence = verdict.attempt if verdict and isinstance(verdict.attempt, Evidence) else None
    width_range = None
    if evidence is not None and evidence.width_range.is_bounded:
        minimum, maximum = evidence.width_range
        width_range = round_outward(minimum * (settings.eta or 1), maximum * (settings.eta or 1))
    return build_report(
        conforms=True,
        exit_status=CONFORMS,
        verdict=f"It conforms at the {options.level} level.",
        pulls=run.row_count,
        power=_describe_power(settings, evidence, width_range),
        width_range=width_range,
        not_checked=tuple(_iterate_unchecked(run, options, verdict)),
    )


def round_outward(minimum: float, maximum: float) -> tuple[float, float]:
    """Return the narrowest interval with ends of 4 significant digits that contains the given."""
    return (
        float(Context(4, ROUND_FLOOR).create_decimal(minimum)),
        float(Context(4, ROUND_CEILING).create_decimal(maximum)),
    )


def _list_missing_evidence(
    run: LoggedRun, options: AuditOptions, verdict: Verdict | None
) -> tuple[str, ...]:
    """A golden case was designed to give evidence, so it only has to be complete."""
    if verdict is not None and (options.trace is None or verdict.depends_on_precision):
        return verdict.missing
    if run.row_count < options.settings.horizon:
        return (
            f"the log has {run.row_count:,} rows, but the case has {options.settings.horizon:,}",
        )
    return ()


def _describe_power(
    settings: Settings, evidence: Evidence | None, width_range: tuple[float, float] | None
) -> str | None:
    if evidence is not None and evidence.thompson is not None:
        return evidence.thompson.describe_power()
    if evidence is None or width_range is None:
        return None
    term = "η" if settings.eta else "the factor on MOSS's exploration term"
    reading = "the natural logarithm" if evidence.reading.log_base == e else "a base-2 logarithm"
    if evidence.reading.clock_offset:
        reading += " and the clock t + 1"
    return (
        f"with {reading}, its {evidence.progress.decision_count:,} decisions put "
        f"{term} between {width_range[0]:g} and {width_range[1]:g}"
    )


def _iterate_unchecked(
    run: LoggedRun, options: AuditOptions, verdict: Verdict | None
) -> Iterator[str]:
    if verdict is None or not isinstance(verdict.attempt, Evidence):
        yield UNOBSERVABLE_STATE_NOTE
        return
    yield from verdict.attempt.unchecked_properties
    progress, settings = verdict.attempt.progress, get_run_settings(options, run)
    if not progress.boundary_count:
        yield "Coverage, Doubling and Forwarding, as no sub-phase follows another"
    elif progress.max_completed_phase < 2:
        yield "the doubled budget of phase 2, as the run ends before one of its sub-phases does"
    if progress.boundary_count and not progress.separates_best_mean:
        yield "that it forwards the most played arm and not the best mean, as they never differed"
    if settings.alpha is not None and progress.round_number < 3:
        yield f"the doubling of the rounds, as the run ends in round {progress.round_number}"
    if run.row_count < settings.horizon:
        yield f"pulls {run.row_count + 1:,} to {settings.horizon:,}, which are not in the log"
    if (tolerance := verdict.precision.tolerance) > 3 * TOLERANCE:
        yield f"decisions between indices within {tolerance:.2g}, which count as ties (--tolerance)"
    if options.level == "exact" and verdict.precision.reward_error:
        yield "the order of ties, as rewards that are printed alike may have differed"
