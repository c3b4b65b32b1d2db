"""Options that several commands share."""

import shlex
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Self

from ucbm.algorithms.qucb_m import DEFAULT_ALPHA
from ucbm.algorithms.types import InputError
lazy from ucbm.conformance.cases.profile import Profile, read_profile
lazy from ucbm.conformance.cases.settings import Level

DEFAULT_TIMEOUT_SECONDS = 10.0

type LevelOption = Level
"""For the field of a dataclass, whose annotation would otherwise resolve the lazy import."""


def parse_positive_float(text: str) -> float:
    """Return a finite number above 0."""
    with suppress(ValueError):
        if 0 < float(text) < inf:
            return float(text)
    raise ArgumentTypeError(f"must be a number above 0, got {text!r}")


def parse_integer(text: str) -> int:
    """Return an integer, which may be written as 1e6."""
    with suppress(ValueError):
        if "e" not in text.lower():
            return int(text)
        if abs(float(text)) < 2**53 and float(text).is_integer():
            return int(float(text))
    raise ArgumentTypeError(f"must be an integer, such as 1000 or 1e6, got {text!r}")


def parse_count(text: str) -> int:
    """Return an integer above 0."""
    if (count := parse_integer(text)) < 1:
        raise ArgumentTypeError(f"must be at least 1, got {text}")
    return count


def add_setting_options(parser: ArgumentParser, horizon_help: str) -> None:
    """Add an option for each key of the protocol's `start` line."""
    add = parser.add_argument
    add("--arms", type=parse_count, metavar="K", help="for ucb-m")
    add("--memory", type=parse_count, metavar="M")
    add("--algorithm", choices=("ucb-m", "qucb-m"), help="default: qucb-m if --alpha is given")
    add("--allocator", choices=("ucb1", "moss", "thompson"), help="default: ucb1")
    add("--schedule", choices=("sweep", "queue"), help="for the exact level (default: sweep)")
    add("--alpha", help=f"for qucb-m (default: {DEFAULT_ALPHA})")
    add("--eta", type=parse_positive_float, help="for ucb1 (default: 1)")
    add("--horizon", type=parse_count, metavar="T", help=horizon_help)
    add("--version", choices=["1"], help="of the protocol, so that every `start` key is an option")


def add_level_options(parser: ArgumentParser, default_help: str) -> None:
    """Add --level and --tolerance. `default_help` describes the default level."""
    parser.add_argument(
        "--level",
        choices=("exact", "paper"),
        help=f"exact: the reference's pulls; paper: the invariants (default: {default_help})",
    )
    parser.add_argument(
        "--tolerance",
        type=parse_positive_float,
        metavar="X",
        help="at the paper level, an index within X of the highest counts as tied (default: 1e-6)",
    )


def add_port_options(parser: ArgumentParser) -> None:
    """Add --profile, --timeout and the port's command."""
    parser.add_argument(
        "--profile",
        type=Path,
        metavar="FILE",
        help="the port's scope, tolerance and known failures, in TOML (default: infer the scope)",
    )
    parser.add_argument(
        "--timeout",
        type=parse_positive_float,
        default=DEFAULT_TIMEOUT_SECONDS,
        metavar="SECONDS",
        help=f"how long to wait for each line (default: {DEFAULT_TIMEOUT_SECONDS:g})",
    )
    parser.add_argument("command", nargs="+", metavar="COMMAND", help="the port, after --")


@dataclass(frozen=True)
class PortOptions:
    """The values of `add_port_options`, and --tolerance."""

    command: tuple[str, ...]
    timeout_seconds: float
    tolerance: float | None
    profile_path: Path | None

    @classmethod
    def from_arguments(cls, arguments: Namespace) -> Self:
        """Return the options in `arguments`."""
        command = tuple(arguments.command)
        return cls(command, arguments.timeout, arguments.tolerance, arguments.profile)

    def read_profile(self) -> Profile:
        """Return the profile of --profile, or else one that declares nothing."""
        return Profile() if self.profile_path is None else read_profile(self.profile_path)

    def validate_level(self, level: Level) -> None:
        """Raise InputError if --tolerance is given at the exact level."""
        if self.tolerance and level == "exact":
            raise InputError("--tolerance requires --level paper: the exact level compares pulls")


def format_repeat_command(level: Level, selection: Sequence[str], options: PortOptions) -> str:
    """Return the `ucbm check` command that plays the case of `selection`, with `options`."""
    arguments = ["ucbm", "check", "--level", level, *selection]
    if options.profile_path:
        arguments += ["--profile", str(options.profile_path)]
    if options.tolerance:
        arguments += ["--tolerance", str(options.tolerance)]
    if options.timeout_seconds != DEFAULT_TIMEOUT_SECONDS:
        arguments += ["--timeout", f"{options.timeout_seconds:g}"]
    command = shlex.join([*arguments, "--", *options.command])
    return command.encode(errors="backslashreplace").decode()  # A path need not be UTF-8.
