"""Check a port against the golden traces or the paper's invariants, and diagnose a failure."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ucbm.algorithms.types import InputError
from ucbm.cli.options import (
    LevelOption,
    PortOptions,
    add_level_options,
    add_port_options,
    format_repeat_command,
)
from ucbm.cli.progress import show_progress
from ucbm.outputs import Outputs
lazy from ucbm.conformance.cases.traces import encode_trace
lazy from ucbm.conformance.check import CheckOptions, Session
lazy from ucbm.conformance.playing import (
    Outcome,
    build_failure_trace,
    derive_failure_path,
    encode_port_input,
)
lazy from ucbm.conformance.ports.port import Port
lazy from ucbm.conformance.reports.serialization import encode_json, encode_junit
lazy from ucbm.conformance.reports.text import format_result, format_result_line, format_summary
lazy from ucbm.conformance.selection import Selection, select_cases


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "ucbm check [options] -- COMMAND..."
    add_level_options(parser, "exact, or the level at which a --trace failed")
    add = parser.add_argument
    add(
        "--case",
        action="append",
        metavar="NAME",
        help="only this case; * is a wildcard; repeatable",
    )
    add("--trace", action="append", type=Path, metavar="FILE", help="only this trace; repeatable")
    add("--fail-on-skip", action="store_true", help="count a skipped case as a failure")
    add("--no-diagnosis", action="store_true", help="do not look for the cause of a failure")
    add("--verbose", action="store_true", help="play every case, and show every failure in full")
    add("--json", type=Path, metavar="FILE", help="write the report as JSON")
    add("--junit", type=Path, metavar="FILE", help="write the report as JUnit XML")
    add("--save", type=Path, metavar="FILE", help="save the first failure as a trace")
    add("--save-input", type=Path, metavar="FILE", help="save its input lines, for `./port < FILE`")
    add_port_options(parser)


@dataclass(frozen=True)
class CommandOptions:
    """The options of `ucbm check`. `output_paths` maps each option for a file to its path."""

    port: PortOptions
    level: LevelOption | None
    case_patterns: tuple[str, ...]
    trace_paths: tuple[Path, ...]
    fail_on_skip: bool
    diagnose: bool
    verbose: bool
    output_paths: dict[str, Path | None]


def run(arguments: Namespace) -> int:
    return run_check(
        CommandOptions(
            port=PortOptions.from_arguments(arguments),
            level=arguments.level,
            case_patterns=tuple(arguments.case or ()),
            trace_paths=tuple(arguments.trace or ()),
            fail_on_skip=arguments.fail_on_skip,
            diagnose=not arguments.no_diagnosis,
            verbose=arguments.verbose,
            output_paths={
                "--json": arguments.json,
                "--junit": arguments.junit,
                "--save": arguments.save,
                "--save-input": arguments.save_input,
            },
        )
    )


def run_check(options: CommandOptions) -> int:
    """Run the check, print and write its report, and return the exit status."""
    inputs = [*options.trace_paths, *filter(None, [options.port.profile_path])]
    outputs = Outputs(options.output_paths, inputs, options.port.command)
    profile = options.port.read_profile()
    selection = select_cases(options.level, options.case_patterns, options.trace_paths, profile)
    options.port.validate_level(selection.level)
    check_options = CheckOptions(
        level=selection.level,
        profile=profile,
        tolerance=options.port.tolerance,
        fail_on_skip=options.fail_on_skip,
        exhaustive=options.verbose or selection.is_narrowed,
        is_narrowed=selection.is_narrowed,
    )
    printer = _FailurePrinter(options, selection, outputs, check_options.get_tolerance())
    with Port(options.port.command, options.port.timeout_seconds) as port:
        session = Session(port, check_options, printer.print_outcome, printer.save_failure)
        with show_progress("Checking", None):
            selection.play(session)
        printer.finish()
        if options.diagnose and session.has_failed:
            with show_progress("Diagnosing", None):
                session.diagnose()
    report = session.build_report(port.notes)
    outputs.write("--json", lambda: encode_json(report))
    outputs.write("--junit", lambda: encode_junit(report))
    outputs.print(format_summary(report))
    return outputs.finish(report.exit_status)


class _FailurePrinter:
    """Saves and prints each failure when it occurs, or after a progress bar on the same screen."""

    def __init__(
        self, options: CommandOptions, selection: Selection, outputs: Outputs, tolerance: float
    ) -> None:
        self._options, self._selection, self._outputs = options, selection, outputs
        self._tolerance = tolerance
        self._failure_count = 0
        self._is_deferred = sys.stdout.isatty() and sys.stderr.isatty()
        self._deferred_texts: list[str] = []
        self._needs_blank_line = self._has_saved_trace = False

    def save_failure(self, outcome: Outcome) -> str:
        """Write the files of the first failure. Return the command that repeats `outcome`."""
        selector = self._selection.get_selector(outcome.task)
        if outcome.result.is_failure:
            if not self._failure_count:
                self._outputs.write("--save-input", lambda: encode_port_input(outcome))
            if path := self._save_trace(outcome):
                selector = ["--trace", str(path)]
        return format_repeat_command(outcome.level, selector, self._options.port)

    def _save_trace(self, outcome: Outcome) -> Path | None:
        """Save the first failure under --save. Without it, save the first generated failure."""
        path = self._options.output_paths["--save"]
        is_required = path is not None or self._selection.is_generated(outcome.task)
        if self._has_saved_trace or not is_required or "-statistical-" in outcome.task.name:
            return None
        self._has_saved_trace = True
        content = encode_trace(build_failure_trace(outcome, outcome.level, self._tolerance))
        if path is None:
            path = derive_failure_path(content)
            with suppress(InputError):  # In a read-only directory, --case repeats the failure.
                self._outputs.add_path("--save", path)
        return path if self._outputs.write("--save", lambda: content) and path.is_file() else None

    def print_outcome(self, outcome: Outcome) -> None:
        """Print the first failure in full, and a line for each other."""
        result = outcome.result
        self._failure_count += result.is_failure
        if result.is_failure and (self._options.verbose or self._failure_count == 1):
            self._end_list()
            self._print(format_result(result) + "\n")
        elif result.is_failure or result.known_failure:
            self._print(format_result_line(result))
            self._needs_blank_line = True

    def finish(self) -> None:
        """Print the deferred failures."""
        self._end_list()
        for text in self._deferred_texts:
            self._outputs.print(text)

    def _end_list(self) -> None:
        if self._needs_blank_line:
            self._needs_blank_line = False
            self._print("")

    def _print(self, text: str) -> None:
        if self._is_deferred:
            self._deferred_texts.append(text)
        else:
            self._outputs.print(text)
