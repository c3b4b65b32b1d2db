"""Measure the regret of an algorithm, or compare several, on one instance.

Each algorithm option takes a comma-separated list, and every combination is simulated.
"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ucbm.algorithms.types import InputError
from ucbm.cli.experiment_options import add_worker_arguments, ignore_plot_backend
from ucbm.cli.options import parse_integer
from ucbm.cli.progress import show_progress
from ucbm.experiments.algorithm import ALGORITHM_KINDS, PARAMETER_NAMES
from ucbm.experiments.comparison import combine_algorithms
from ucbm.experiments.instances import (
    FINITE_NAMES,
    RESERVOIRS,
    Finite,
    Instance,
    Reservoir,
    instance_named,
    validate_rho,
)
from ucbm.experiments.settings import Setting
from ucbm.outputs import Outputs
lazy from ucbm.experiments.export import export_csv, export_json
lazy from ucbm.experiments.means_file import parse_means, read_means
lazy from ucbm.experiments.plots import export_plot, get_plot_format
lazy from ucbm.experiments.simulation import simulate_all
lazy from ucbm.experiments.summary import format_summary, format_table


@dataclass(frozen=True)
class SimulateOptions:
    """The validated command line."""

    settings: tuple[Setting, ...]
    rho: float | None
    jobs: int | None
    cluster: str | None
    input_paths: tuple[Path, ...]
    output_paths: dict[str, Path | None]
    plot_format: str


def add_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("the instance, whose rewards are 0 or 1")
    add = group.add_mutually_exclusive_group(required=True).add_argument
    add("--instance", choices=[*FINITE_NAMES, *RESERVOIRS], help="one of the paper's")
    add("--means", nargs="+", metavar="MEAN", help="your own arms: 0.9,0.8,0.5")
    add(
        "--means-file", type=Path, metavar="FILE", help="the same, from a file; - is standard input"
    )
    add("--beta", nargs=2, type=float, metavar=("A", "B"), help="your own reservoir")
    add = group.add_argument
    add("--arms", type=parse_integer, metavar="K", help="of a finite --instance (default: 100)")
    add("--best", type=float, metavar="MEAN", help="scales the means of --beta (default: 1)")

    group = parser.add_argument_group("the algorithm; a list such as --memory 2,5,10 compares")
    names = ", ".join(ALGORITHM_KINDS)
    for option, parse_item, metavar, help_text in (
        ("--algorithm", str, "NAME", f"{names} (default: ucb-m, or qucb-m for a reservoir)"),
        ("--memory", parse_integer, "M", "arms in memory (default: 2)"),
        ("--allocator", str, "NAME", "ucb1, moss or thompson (default: ucb1)"),
        ("--eta", float, "ETA", "scales the width of ucb1 (default: 1)"),
        ("--alpha", str, "ALPHA", "the pool's growth exponent (default: 0.205; 0.347 for qrm2)"),
        ("--schedule", str, "NAME", "sweep, sweep-short or queue (default: sweep)"),
    ):
        group.add_argument(
            option, type=_create_list_parser(parse_item), metavar=metavar, help=help_text
        )

    add = parser.add_argument_group("the runs").add_argument
    add("--horizon", type=parse_integer, default=10**6, metavar="T", help="pulls (default: 1e6)")
    add("--runs", type=parse_integer, default=100, metavar="N", help="(default: 100)")
    add_worker_arguments(parser)

    add = parser.add_argument_group("the results").add_argument
    add("--rho", type=float, help="also give the regret against the (1 − RHO) quantile")
    add("--points", type=parse_integer, default=100, metavar="N", help="per curve (default: 100)")
    add("--json", type=Path, metavar="FILE", help="write them as JSON; - is standard output")
    add("--csv", type=Path, metavar="FILE", help="write them as CSV; - is standard output")
    add("--plot", type=Path, metavar="FILE", help="plot them, as .png, .svg or .pdf")


def run(arguments: Namespace) -> int:
    ignore_plot_backend()
    options = _parse_options(arguments)
    settings, rho = options.settings, options.rho
    outputs = Outputs(options.output_paths, options.input_paths)
    with show_progress("Simulating", sum(s.runs * s.horizon for s in settings)) as advance:
        results = simulate_all(
            settings, jobs=options.jobs, cluster=options.cluster, progress=advance
        )
    outputs.print(format_table(results, rho) if results[1:] else format_summary(results[0], rho))
    outputs.write("--json", lambda: export_json(results, rho))
    outputs.write("--csv", lambda: export_csv(results, rho))
    outputs.write("--plot", lambda: export_plot(results, rho, options.plot_format))
    return outputs.finish(0)


def _create_list_parser(parse_item: Callable[[str], object]) -> Callable[[str], list[object]]:
    def parse_list(text: str) -> list[object]:
        try:
            return [parse_item(item.strip()) for item in text.split(",")]
        except ValueError, ArgumentTypeError:
            kind = "numbers" if parse_item is float else "integers"
            raise ArgumentTypeError(f"expected comma-separated {kind}, got {text!r}") from None

    return parse_list


def _parse_options(arguments: Namespace) -> SimulateOptions:
    instance = _parse_instance(arguments)
    names = arguments.algorithm or ["ucb-m" if isinstance(instance, Finite) else "qucb-m"]
    values = {name: getattr(arguments, name) for name in PARAMETER_NAMES}
    sizes = arguments.horizon, arguments.runs, arguments.seed, arguments.points
    return SimulateOptions(
        settings=tuple(Setting(instance, a, *sizes) for a in combine_algorithms(names, values)),
        rho=None if arguments.rho is None else validate_rho(arguments.rho),
        jobs=arguments.jobs,
        cluster=arguments.cluster,
        input_paths=(arguments.means_file,) if arguments.means_file else (),
        output_paths={"--json": arguments.json, "--csv": arguments.csv, "--plot": arguments.plot},
        plot_format=get_plot_format(arguments.plot) if arguments.plot else "",
    )


def _parse_instance(arguments: Namespace) -> Instance:
    if arguments.arms is not None and not arguments.instance:
        raise InputError("--arms requires a finite --instance")
    if arguments.best is not None and not arguments.beta:
        raise InputError("--best requires --beta")
    if arguments.means:
        return Finite(parse_means(arguments.means))
    if arguments.means_file:
        return Finite(read_means(arguments.means_file))
    if arguments.beta:
        a, b = arguments.beta
        return Reservoir(a, b, 1.0 if arguments.best is None else arguments.best)
    return instance_named(arguments.instance, arguments.arms)
