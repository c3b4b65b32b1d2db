"""Detect failures that rows outside the run explain: unfilled rows, or further runs."""

from dataclasses import replace

import numpy as np

from ucbm.algorithms.types import InputError
from ucbm.conformance.audit.options import AuditOptions
from ucbm.conformance.audit.pulls import LoggedRun
from ucbm.conformance.audit.verdicts import decide_run, get_run_settings
from ucbm.conformance.monitoring.findings import Finding
from ucbm.conformance.monitoring.sequential_test import FALSE_POSITIVE_RATE

MIN_UNFILLED_ROW_COUNT = 20
"""Fewer final rows of zeros may be wrong pulls, if 0 is the label of an arm."""

MAX_RUN_COUNT = 1_000
SCREENING_PULL_COUNT = 2_000
MAX_PULL_COUNT = 200_000
UNFILLED_CAUSE = "the arm 0 and the reward 0, as in a preallocated array"


def reject_foreign_rows(run: LoggedRun, options: AuditOptions, finding: Finding) -> None:
    """Raise InputError if rows that are not pulls of `run` explain `finding`."""
    assert finding.step is not None
    if "0" in run.log.arm_labels:
        _reject_unfilled_rows(run, options, finding.step)
    # The statistical test has less power on each part of a run, so their passes show no restart.
    is_statistical = options.settings.allocator == "thompson" and finding.invariant == "Allocation"
    if run.log.may_hide_runs and not is_statistical:
        _reject_concatenated_runs(run, options, finding.step)


def _reject_unfilled_rows(run: LoggedRun, options: AuditOptions, failure_step: int) -> None:
    zero_label, unit = run.log.arm_labels.index("0"), run.log.line_unit
    start = filled_count = zero_arm_count = 0
    has_reward = False
    for chunk in run.run.iterate_chunks():
        filled_rows = np.flatnonzero((chunk.arms != zero_label) | (chunk.rewards != 0))
        if len(filled_rows):
            filled_count = start + int(filled_rows[-1]) + 1
        zero_arm_count += int(np.count_nonzero(chunk.arms == zero_label))
        has_reward = has_reward or bool(chunk.rewards.any())
        start += len(chunk.arms)
    unfilled_count = run.row_count - filled_count
    is_evident = unfilled_count >= MIN_UNFILLED_ROW_COUNT or unfilled_count == zero_arm_count
    if has_reward and is_evident and failure_step > filled_count:
        raise InputError(
            f"{unit} {run.find_line(filled_count + 1)}: this and all later rows of the run have "
            f"{UNFILLED_CAUSE}. If they are not pulls, delete them"
        )
    first = next(run.run.iterate_chunks())
    if zero_arm_count == 1 and first.arms[0] == zero_label and first.rewards[0] == 0:
        remainder = run.select_rows(1, run.row_count)
        if _decide_status(remainder, options, MAX_PULL_COUNT) == "pass":
            raise InputError(
                f"{unit} {first.lines[0]}: this row has {UNFILLED_CAUSE}, and the later rows "
                "conform without it. If it is not a pull, delete it"
            )


def _reject_concatenated_runs(run: LoggedRun, options: AuditOptions, failure_step: int) -> None:
    """Try each division into runs of equal length whose first run ends before the failure."""
    settings = get_run_settings(options, run)
    depends_on_length = settings.allocator == "moss" and not options.has_horizon
    for run_count in range(min(MAX_RUN_COUNT, run.row_count), 1, -1):
        length, remainder = divmod(run.row_count, run_count)
        if remainder or (length >= failure_step and not depends_on_length):
            continue
        starts = range(0, min(run.row_count, max(2 * length, MAX_PULL_COUNT)), length)
        second = run.select_rows(length, 2 * length)
        if _decide_status(second, options, SCREENING_PULL_COUNT) != "fail" and all(
            _decide_status(run.select_rows(start, start + length), options, MAX_PULL_COUNT)
            == "pass"
            for start in starts
        ):
            raise InputError(
                f"{run.log.line_unit} {run.find_line(length + 1)}: the algorithm restarts, so the "
                f"rows seem to be {run_count:,} runs of {length:,} pulls. Several runs need "
                "--run-column. If they are one run, give --step-column none"
            )


def _decide_status(run: LoggedRun, options: AuditOptions, pull_limit: int) -> str:
    paper_options = replace(options, level="paper")
    return decide_run(run, paper_options, FALSE_POSITIVE_RATE, pull_limit).status
