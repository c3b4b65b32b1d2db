"""The options and the set-up that `simulate` and `reproduce` share."""

import os
from argparse import ArgumentParser

from ucbm.cli.options import parse_integer


def add_worker_arguments(parser: ArgumentParser) -> None:
    """Add --seed, --jobs and --cluster."""
    add = parser.add_argument_group("the workers, which do not change the results").add_argument
    add("--jobs", type=parse_integer, metavar="N", help="cores to use (default: all)")
    add("--cluster", metavar="ADDRESS", help="use the Dask scheduler at this address instead")
    parser.add_argument(
        "--seed", type=parse_integer, default=0, metavar="N", help="of all runs (default: 0)"
    )


def ignore_plot_backend() -> None:
    """Unset MPLBACKEND. Commands open no window, and a bad name fails Matplotlib's import."""
    os.environ.pop("MPLBACKEND", None)
