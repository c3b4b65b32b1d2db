"""Select a subcommand, import only that one, and convert each error to an exit status.

A subcommand is a module here with `add_arguments(parser)` and `run(arguments) -> int`.
"""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper
from pathlib import Path

from ucbm.algorithms.types import InputError
from ucbm.outputs import CANNOT_RUN
from ucbm.text import escape_unprintable
from ucbm.version import get_version

COMMANDS = {
    "check": "validate a port against the golden traces or the paper",
    "fuzz": "try random cases on a port, and shrink a failure",
    "audit": "judge a saved run",
    "explain": "describe each decision of a golden case or a saved failure",
    "traces": "list the golden cases, or export them as JSON and CSV",
    "record": "write a golden trace for your own settings",
    "port": "run the reference as a port",
    "simulate": "measure regret",
    "reproduce": "reproduce every figure and table of the paper",
}
EXPERIMENTS_EXTRA = {
    "cloudpickle",
    "dask",
    "distributed",
    "joblib",
    "llvmlite",
    "matplotlib",
    "numba",
    "scipy",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Return the exit status: 0 for success, 1 for a failure, 2 if there is no result."""
    argument_list = list(sys.argv[1:] if argv is None else argv)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # The descriptor was closed before the start.
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, _raise_interrupt)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        signal.signal(signal.SIGHUP, _raise_interrupt)
    try:
        try:
            return _dispatch(argument_list)
        finally:
            sys.stdout.flush()
    except InputError as error:
        return _report_error(str(error))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141  # What a shell reports for SIGPIPE.
    except OSError as error:
        return _report_error(
            f"{error.filename}: {error.strerror}" if error.filename else str(error)
        )
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in EXPERIMENTS_EXTRA:
            raise
        return _report_error(
            f"{argument_list[0]} needs {error.name}. In a checkout of ucbm, run: "
            'pip install ".[experiments]"'
        )
    except KeyboardInterrupt as interrupt:
        print("ucbm: interrupted", file=sys.stderr)
        return 128 + int(interrupt.args[0] if interrupt.args else signal.SIGINT)


def _dispatch(argument_list: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="ucbm", description="The reference implementation of UCB-M and QUCB-M."
    )
    if "--version" in argument_list[:1]:
        print(f"ucbm {get_version()}")
        return 0
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, allow_abbrev=False)
        if argument_list[:1] == [name]:
            command = import_module(f"ucbm.cli.{name}")
            subparser.description = command.__doc__
            command.add_arguments(subparser)
    if not argument_list:
        parser.exit(CANNOT_RUN, parser.format_help())
    arguments = parser.parse_args(argument_list)
    return int(command.run(arguments))


def _raise_interrupt(signal_number: int, _frame: object) -> None:
    """Unwind as on Ctrl-C, so that every `with` block stops the processes that it started."""
    raise KeyboardInterrupt(signal_number)


def _report_error(reason: str) -> int:
    print(f"ucbm: error: {escape_unprintable(reason)}", file=sys.stderr)
    return CANNOT_RUN
