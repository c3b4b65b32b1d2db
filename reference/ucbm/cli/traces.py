"""List the cases of `ucbm check`, or export the golden traces for use in another language."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ucbm.outputs import Outputs
lazy from ucbm.conformance.cases.suite import list_cases
lazy from ucbm.conformance.logs.export import export_golden_traces


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        "--level", choices=("exact", "paper"), help="the level whose cases to list (default: exact)"
    )
    add("--export", type=Path, metavar="DIR", help="write the traces to DIR, as JSON and as CSV")


def run(arguments: Namespace) -> int:
    if arguments.export:
        return export_golden_traces(arguments.export)
    outputs = Outputs({})
    for case in list_cases(arguments.level or "exact"):
        outputs.print(f"{case.name:44} {case.settings.horizon:7,}  {case.purpose}")
    return outputs.finish(0)
