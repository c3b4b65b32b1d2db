"""Reproduce Figures 2 to 6 and Tables 1 and 2, and test the paper's statements on them.

After an interruption, the same command resumes from the finished settings.
"""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import dataclass, replace
from pathlib import Path

from ucbm.cli.experiment_options import add_worker_arguments, ignore_plot_backend
from ucbm.cli.progress import show_progress
lazy from ucbm.experiments.paper.plan import QUICK_PLAN, Plan
lazy from ucbm.experiments.paper.reproduction import Reproduction
lazy from ucbm.experiments.simulation import validate_workers


@dataclass(frozen=True)
class ReproduceOptions:
    """The validated arguments of `ucbm reproduce`."""

    output_directory: Path
    is_quick: bool
    seed: int
    jobs: int | None
    cluster: str | None


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="the output directory")
    add("--quick", action="store_true", help="use a tenth of the horizon, and 10 runs")
    add_worker_arguments(parser)


def run(arguments: Namespace) -> int:
    ignore_plot_backend()
    options = _parse_options(arguments)
    plan = replace(QUICK_PLAN if options.is_quick else Plan(), seed=options.seed)
    reproduction = Reproduction(options.output_directory, plan)
    settings, finished = reproduction.settings, reproduction.results
    if finished:
        print(f"Resuming: {len(finished)} of {len(settings)} settings are done.", file=sys.stderr)
    with show_progress(
        "Reproducing", sum(each.runs * each.horizon for each in settings)
    ) as advance:
        advance(sum(each.runs * each.horizon for each in finished))
        reproduction.simulate_missing(jobs=options.jobs, cluster=options.cluster, progress=advance)
    return reproduction.publish_results()


def _parse_options(arguments: Namespace) -> ReproduceOptions:
    validate_workers(arguments.jobs, arguments.cluster)
    return ReproduceOptions(
        arguments.out, arguments.quick, arguments.seed, arguments.jobs, arguments.cluster
    )
