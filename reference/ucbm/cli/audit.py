"""Judge a saved run: a table with a row for each pull, and the columns `arm` and `reward`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ucbm.algorithms.types import InputError
from ucbm.cli.options import add_level_options, add_setting_options
from ucbm.cli.progress import show_progress
from ucbm.outputs import Outputs
from ucbm.text import escape_unprintable
lazy from ucbm.conformance.audit.failure_diagnosis import diagnose_failure
lazy from ucbm.conformance.audit.log_audit import audit_log
lazy from ucbm.conformance.audit.options import SettingOptions, build_audit_options
lazy from ucbm.conformance.audit.text import format_verdict
lazy from ucbm.conformance.logs.columns import LogColumns
lazy from ucbm.conformance.logs.reader import open_log
lazy from ucbm.conformance.reports.diagnosis_text import wrap_diagnosis
lazy from ucbm.conformance.reports.serialization import encode_json


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("log", type=Path, metavar="LOG", help="the file, or - for standard input")
    add_setting_options(parser, "default: the number of rows of each run")
    add("--case", metavar="NAME", help="the log is of this golden case, which gives the settings")
    add_level_options(parser, "paper, or exact with --case")
    add("--json", type=Path, metavar="FILE", help="write the report as JSON")

    add = parser.add_argument_group("columns", "Each is a name, or a number from 1.").add_argument
    add("--arm-column", default="arm", metavar="COLUMN", help="default: arm")
    add("--reward-column", default="reward", metavar="COLUMN", help="default: reward")
    add("--run-column", action="append", metavar="COLUMN", help="identifies a run; repeatable")
    add("--step-column", metavar="COLUMN", help="must ascend; `none` disables the check of order")


def run(arguments: Namespace) -> int:
    given = SettingOptions(*(getattr(arguments, key) for key in SettingOptions._fields))
    options = build_audit_options(given, arguments.case, arguments.level, arguments.tolerance)
    columns = LogColumns(
        arm=arguments.arm_column,
        reward=arguments.reward_column,
        runs=tuple(arguments.run_column or ()),
        step=arguments.step_column,
    )
    outputs = Outputs({"--json": arguments.json}, inputs=[arguments.log])
    try:
        with open_log(arguments.log, columns) as log:
            with show_progress("Auditing", sum(run.row_count for run in log.runs)) as advance:
                report = audit_log(log, options, advance)
            outputs.print(format_verdict(report, log.line_unit))
            if report.finding is not None:
                report = diagnose_failure(log, options, report)
    except InputError as error:
        raise InputError(f"{arguments.log}: {error}") from None
    if report.diagnosis:
        outputs.print("\n" + escape_unprintable(wrap_diagnosis(report.diagnosis)))
    outputs.write("--json", lambda: encode_json(report))
    return outputs.finish(report.exit_status)
