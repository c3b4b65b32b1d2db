"""The verdict on one run: the tolerances that are tried, and the evidence that a pass requires."""

from collections.abc import Iterator
from math import inf, sqrt
from typing import Literal, NamedTuple

from msgspec.structs import replace

from ucbm.algorithms.phases import compute_initial_budget, count_subphases
from ucbm.conformance.audit.attempts import Divergence, Evidence, Precision
from ucbm.conformance.audit.exact_level import judge_exact_level
from ucbm.conformance.audit.options import AuditOptions
from ucbm.conformance.audit.paper_level import judge_paper_level
from ucbm.conformance.audit.pulls import LoggedRun
from ucbm.conformance.cases.round_plans import compute_exact_round, iterate_planned_rounds
from ucbm.conformance.cases.settings import MAX_INTEGER, Settings
from ucbm.conformance.monitoring.judge import Judge
from ucbm.conformance.monitoring.readings import TOLERANCE

MAX_WIDE_FACTOR = sqrt(2)
"""Under a wide rounding, the decisions must determine the width to within this factor."""

SINGLE_PRECISION_EPSILON = 2.0**-24
MAX_SINGLE_PRECISION_TOLERANCE = 1e-3


class Verdict(NamedTuple):
    """`attempt` is the last pass over the run. `missing` lists why a valid run does not conform."""

    precision: Precision
    attempt: Evidence | Divergence | Judge
    missing: tuple[str, ...] = ()
    depends_on_precision: bool = False
    """Whether the run is invalid on its printed rewards, and rounding is a doubtful explanation."""

    @property
    def status(self) -> Literal["pass", "fail", "inconclusive"]:
        """The run fails only if no tolerance explains it."""
        if not isinstance(self.attempt, Evidence):
            return "fail"
        return "inconclusive" if self.missing else "pass"


def get_run_settings(options: AuditOptions, run: LoggedRun) -> Settings:
    """Return the settings of `run`, whose default horizon is its number of rows."""
    if options.has_horizon:
        return options.settings
    return replace(options.settings, horizon=max(1, run.row_count))


def decide_run(
    run: LoggedRun, options: AuditOptions, risk: float, pull_limit: int | None = None
) -> Verdict:
    """Judge `run`, or its first `pull_limit` pulls, at ever wider tolerances until one fits."""
    settings = get_run_settings(options, run)
    pull_count = min(run.row_count, settings.horizon, pull_limit or run.row_count)
    previous: Verdict | None = None
    for precision in _iterate_precisions(run, options):
        attempt: Evidence | Divergence | Judge
        if options.level == "exact":
            attempt = judge_exact_level(run, settings, precision, pull_count)
        else:
            attempt = judge_paper_level(run, settings, precision, risk, pull_count)
        if isinstance(attempt, Evidence):
            if previous and (doubt := _describe_doubt(run, precision, attempt, previous)):
                return Verdict(precision, attempt, (doubt,), depends_on_precision=True)
            missing = _iterate_missing_evidence(settings, attempt, pull_count)
            return Verdict(precision, attempt, tuple(missing))
        previous = Verdict(precision, attempt)
    assert previous is not None
    return previous


def _iterate_precisions(run: LoggedRun, options: AuditOptions) -> Iterator[Precision]:
    """Yield exact rewards, their printed and their stored precision, then single-precision sums."""
    yield Precision(options.tolerance or TOLERANCE)
    if options.tolerance is not None:
        return
    error = run.log.rounding_error
    is_thompson = options.settings.allocator == "thompson"
    if is_thompson and run.log.has_exact_ends and run.reward_summary.is_nearly_binary:
        return  # The integers are exact, and the test allows for the trial of each other reward.
    if error > TOLERANCE / 1000:
        yield Precision(TOLERANCE, error)
    if run.stored_error > max(1.5 * error, TOLERANCE / 1000):
        error += run.stored_error
        yield Precision(TOLERANCE, error)
    if not is_thompson and run.reward_summary.is_single_precision:
        # Each of u additions has a relative error of up to 2^-24.
        tolerance = min(MAX_SINGLE_PRECISION_TOLERANCE, run.row_count * SINGLE_PRECISION_EPSILON)
        yield Precision(float(f"{2 * TOLERANCE + tolerance:.2g}"), error)


def _describe_doubt(
    run: LoggedRun, precision: Precision, evidence: Evidence, previous: Verdict
) -> str | None:
    """Return why `precision` is no reliable explanation of the `previous` failure, or None."""
    failed = previous.attempt
    step = failed.finding.step if isinstance(failed, Divergence) else None
    if isinstance(failed, Judge):
        step = failed.revise_finding(()).step
    assert step is not None
    if precision.base_tolerance > TOLERANCE:
        cause = "were summed in single precision"
        remedy = f"If their sums are 32-bit floats, pass --tolerance {precision.tolerance:.2g}"
    elif precision.reward_error > run.log.rounding_error:
        if not precision.is_wide and evidence.thompson is None:
            return None
        cause = f"were rounded by up to {run.stored_error:.2g} before they were printed"
        remedy = "If they were rounded, log them without rounding"
    else:
        cause = f"were rounded by up to {precision.reward_error:g}"
        remedy = "If they were rounded, log them with at least 6 digits"
        is_tie_break = isinstance(failed, Divergence) and failed.is_tie_break
        minimum, maximum = evidence.width_range
        is_determined = 1 / MAX_WIDE_FACTOR < minimum <= 1 <= maximum < MAX_WIDE_FACTOR
        may_be_exact = (precision.is_wide or is_tie_break) and run.reward_summary.has_few_levels
        is_credible = not may_be_exact and (is_determined or not precision.is_wide)
        if is_credible and evidence.thompson is None:
            return None
    return (
        f"pull {step:,} ({run.log.line_unit} {run.find_line(step):,}) is invalid unless the "
        f"rewards {cause}, and that tolerance is too wide to give evidence. If the rewards are "
        f"exact, pass --tolerance {TOLERANCE:g}. {remedy}"
    )


def _iterate_missing_evidence(
    settings: Settings, evidence: Evidence, row_count: int
) -> Iterator[str]:
    evicts_arms = settings.arms is None or settings.arms > settings.memory
    if evicts_arms and evidence.progress.max_phase < 2:
        event = "phase 2" if evidence.progress.boundary_count else "the first eviction"
        unit = "row" if row_count == 1 else "rows"
        yield (
            f"the run has {row_count:,} {unit}, and ends before {event}: Coverage and "
            f"Doubling require phase 2, which {_describe_second_phase(settings)}"
        )
    if evidence.thompson is not None:
        if missing := evidence.thompson.describe_missing():
            yield missing
    elif not evidence.progress.decision_count:
        yield "the run has only opening pulls, so no index was compared"
    elif not evidence.width_range.is_bounded:
        minimum, maximum = evidence.width_range
        fitting = ["no exploration term"] if minimum <= 0 else []
        fitting += ["an arbitrarily large exploration term"] if maximum == inf else []
        yield (
            "the decisions do not bound the exploration term: "
            f"an index with {', or with '.join(fitting)} fits them too. Log a longer run, on arms "
            "with different means"
        )


def _describe_second_phase(settings: Settings) -> str:
    """Return where phase 2 first starts, under the reference's rounds."""
    for current in iterate_planned_rounds(
        replace(settings, horizon=MAX_INTEGER), compute_exact_round
    ):
        if current.pool_size > settings.memory:
            subphase_count = count_subphases(current.pool_size, settings.memory)
            step = current.start + subphase_count * compute_initial_budget(settings.memory) + 1
            return f"starts at pull {step:,}"
    return "starts after 2^53 pulls"
