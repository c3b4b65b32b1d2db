"""Run the reference as a port: speak the protocol on standard input and output."""

from argparse import ArgumentParser, Namespace

lazy from ucbm.conformance.cases.settings import Settings
lazy from ucbm.conformance.ports.server import serve


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Example: ucbm check -- ucbm port"


def run(_arguments: Namespace) -> int:
    serve(Settings.reference)
    return 0
