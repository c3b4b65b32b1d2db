"""Explain a golden case or a trace file, decision by decision, in the paper's terms."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ucbm.cli.options import parse_count
lazy from ucbm.conformance.explain.command import ExplainOptions, explain_case


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("case", metavar="CASE", help="a name from `ucbm traces`, or a trace file")
    add("--from", dest="first_step", type=parse_count, metavar="N", help="the first pull to show")
    add("--to", dest="last_step", type=parse_count, metavar="N", help="the last pull to show")
    add("--picture", type=Path, metavar="FILE", help="draw the memory over time instead, as SVG")


def run(arguments: Namespace) -> int:
    return explain_case(
        ExplainOptions(
            case=arguments.case,
            first_step=arguments.first_step,
            last_step=arguments.last_step,
            picture_path=arguments.picture,
        )
    )
