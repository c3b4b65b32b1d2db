"""Play random cases on a port. A failure is saved for `ucbm check --trace`, and shrunk."""

import shlex
from argparse import ArgumentParser, Namespace
from dataclasses import dataclass
from pathlib import Path
lazy from secrets import randbelow

from ucbm.algorithms.types import InputError
from ucbm.cli.options import (
    LevelOption,
    PortOptions,
    add_level_options,
    add_port_options,
    format_repeat_command,
    parse_count,
)
from ucbm.cli.progress import show_progress
from ucbm.outputs import STANDARD_OUTPUT, Outputs
lazy from ucbm.conformance.cases.traces import encode_trace
lazy from ucbm.conformance.check import CheckOptions, Session
lazy from ucbm.conformance.fuzz.fuzzer import Fuzzer
lazy from ucbm.conformance.playing import (
    Outcome,
    build_failure_trace,
    derive_failure_path,
    encode_port_input,
)
lazy from ucbm.conformance.ports.port import Port
lazy from ucbm.conformance.reports.serialization import encode_json
lazy from ucbm.conformance.reports.text import format_failures, format_summary


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "ucbm fuzz [options] -- COMMAND..."
    add_level_options(parser, "exact")
    add = parser.add_argument
    add("--seed", type=int, metavar="N", help="repeat an earlier run (default: a new seed)")
    add("--cases", type=parse_count, default=500, metavar="N", help="to play (default: 500)")
    add("--save", type=Path, metavar="FILE", help="for a failure (default: ucbm-failure-….json)")
    add("--save-input", type=Path, metavar="FILE", help="save its input lines, for `./port < FILE`")
    add("--json", type=Path, metavar="FILE", help="write the report as JSON")
    add_port_options(parser)


@dataclass(frozen=True)
class CommandOptions:
    """The options of `ucbm fuzz`. `output_paths` maps each option for a file to its path."""

    port: PortOptions
    level: LevelOption
    seed: int
    case_count: int
    output_paths: dict[str, Path | None]


def run(arguments: Namespace) -> int:
    return run_fuzzer(
        CommandOptions(
            port=PortOptions.from_arguments(arguments),
            level=arguments.level or "exact",
            seed=randbelow(10**9) if arguments.seed is None else arguments.seed,
            case_count=arguments.cases,
            output_paths={
                "--json": arguments.json,
                "--save": arguments.save,
                "--save-input": arguments.save_input,
            },
        )
    )


def run_fuzzer(options: CommandOptions) -> int:
    """Play the cases, print and write the report, and return the exit status."""
    inputs = filter(None, [options.port.profile_path])
    outputs = Outputs(options.output_paths, inputs, options.port.command)
    options.port.validate_level(options.level)
    check_options = CheckOptions(
        level=options.level, profile=options.port.read_profile(), tolerance=options.port.tolerance
    )
    saver = _FailureSaver(options, outputs, check_options.get_tolerance())
    with Port(options.port.command, options.port.timeout_seconds) as port:
        outputs.print(f"Seed {options.seed}\n")
        with show_progress("Fuzzing", options.case_count) as advance:
            session = Session(port, check_options, lambda _outcome: advance(1), saver.save_final)
            fuzzer = Fuzzer(session, options.case_count, options.seed, saver.save_unshrunk)
            fuzzer.play_random_cases()
            fuzzer.play_missing_cases()
        outputs.print(format_failures(session.build_report()) + saver.format_hint(), end="")
        with show_progress("Diagnosing", None):
            session.diagnose()
    report = fuzzer.qualify_report(session.build_report(port.notes))
    outputs.write("--json", lambda: encode_json(report))
    outputs.print(format_summary(report))
    return outputs.finish(report.exit_status)


class _FailureSaver:
    """Saves the first failure when it occurs, and replaces the file with its shrunk form."""

    def __init__(self, options: CommandOptions, outputs: Outputs, tolerance: float) -> None:
        self._options, self._outputs, self._tolerance = options, outputs, tolerance
        self._path = options.output_paths["--save"]
        self._is_saved = self._is_final = False

    def save_unshrunk(self, outcome: Outcome) -> None:
        """Save and announce `outcome`, so that a job that is killed while it shrinks has both."""
        path = self._path
        if path is None or (path != STANDARD_OUTPUT and (path.is_file() or not path.exists())):
            self._write_trace(outcome)
        location = f", saved as {shlex.quote(str(self._path))}" if self._is_saved else ""
        self._outputs.print(f"A case failed after {outcome.result.pulls:,} pulls{location}.\n")

    def save_final(self, outcome: Outcome) -> str:
        """Write the files of the first recorded failure. Return the command that repeats it."""
        selector = ["--case", outcome.task.name]
        is_first = outcome.result.is_failure and not self._is_final
        if is_first and "-statistical-" not in outcome.task.name:
            self._is_final = True
            self._write_trace(outcome)
            self._outputs.write("--save-input", lambda: encode_port_input(outcome))
            selector = ["--trace", str(self._path) if self._is_saved else "FILE"]
        return format_repeat_command(outcome.level, selector, self._options.port)

    def format_hint(self) -> str:
        """Return the command that explains the saved failure, if there is one."""
        command = shlex.join(["ucbm", "explain", str(self._path)])
        return f"To explain each pull: {command}\n\n" if self._is_saved else ""

    def _write_trace(self, outcome: Outcome) -> None:
        content = encode_trace(build_failure_trace(outcome, outcome.level, self._tolerance))
        if self._path is None:
            self._path = derive_failure_path(content)
            try:
                self._outputs.add_path("--save", self._path)
            except InputError as error:
                self._outputs.print(f"The failure is not saved: {error}")
        self._is_saved = self._outputs.write("--save", lambda: content) and self._path.is_file()
