"""Write a golden trace for your own settings, for a test suite that needs no Python."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ucbm.algorithms.types import InputError
from ucbm.cli.options import add_setting_options, parse_integer
from ucbm.outputs import Outputs
from ucbm.text import escape_unprintable
lazy from ucbm.conformance.audit.options import SettingOptions, build_settings
lazy from ucbm.conformance.cases.traces import encode_trace
lazy from ucbm.conformance.record import record_golden_trace


def add_arguments(parser: ArgumentParser) -> None:
    add_setting_options(parser, "the number of pulls (required)")
    add = parser.add_argument
    add("--seed", type=parse_integer, default=0, metavar="N", help="of the rewards (default: 0)")
    add(
        "--out",
        type=Path,
        required=True,
        metavar="FILE",
        help="the trace, or - for standard output",
    )


def run(arguments: Namespace) -> int:
    given = SettingOptions(*(getattr(arguments, key) for key in SettingOptions._fields))
    if given.horizon is None:
        raise InputError("--horizon T is required")
    settings = build_settings(given)
    outputs = Outputs({"--out": arguments.out})
    trace = record_golden_trace(settings, arguments.seed)
    if outputs.write("--out", lambda: encode_trace(trace)):
        counts = f"{len(trace.pulls):,} pulls in {len(trace.subphases):,} sub-phases"
        outputs.print(escape_unprintable(f"Wrote {counts} to {arguments.out}."))
    return outputs.finish(0)
