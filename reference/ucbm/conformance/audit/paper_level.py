"""One pass over a run at the paper level."""

from ucbm.conformance.audit.attempts import Evidence, Precision
from ucbm.conformance.audit.pulls import LoggedRun
from ucbm.conformance.cases.round_plans import RoundPlan, compute_exact_round
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.monitoring.blocks import judge_blocks
from ucbm.conformance.monitoring.findings import Finding, Stop
from ucbm.conformance.monitoring.judge import MAX_HISTORY_LENGTH, Judge
from ucbm.conformance.monitoring.observed_run import ObservedPull
from ucbm.conformance.monitoring.readings import Reading
from ucbm.conformance.monitoring.sequential_test import SequentialTest


def judge_paper_level(
    run: LoggedRun, settings: Settings, precision: Precision, risk: float, pull_count: int
) -> Evidence | Judge:
    """Judge the first `pull_count` pulls. Return their evidence, or the judge that stopped."""
    # The reference's rounds usually fit, and each further plan costs as much again.
    plans: list[RoundPlan | None] = [compute_exact_round, None] if settings.alpha else [None]
    for plan in plans:
        judge = Judge(
            settings,
            Reading(tolerance=precision.tolerance),
            create_test=lambda _: SequentialTest(risk, precision.reward_error),
            plan=plan,
            format_arm=run.format_arm,
        )
        try:
            ranges = judge_blocks(
                judge, run.iterate_arrays(pull_count), precision.create_width_ranges
            )
        except Stop:
            continue
        test = judge.monitor.test
        fitting = (each for each in judge.readings if ranges.get_range(each).contains(1.0))
        reading = next(fitting, judge.reading)
        return Evidence(
            judge.progress,
            reading,
            ranges.get_range(reading),
            None if test is None else test.get_evidence(),
            judge.list_unchecked_properties(),
        )
    return judge


def build_paper_finding(run: LoggedRun, judge: Judge) -> Finding:
    """Return the finding of a stopped `judge`, with the rows after the violation as look-ahead."""
    step = judge.pull_count + 1
    start = max(judge.monitor.recent_spans[0].start, step - MAX_HISTORY_LENGTH)
    arms, rewards = run.read_pulls(start, step + judge.count_look_ahead_pulls())
    pulls = [*map(ObservedPull, arms, rewards, strict=True)]
    return judge.revise_finding(pulls[step - start :], pulls[: step - start])
