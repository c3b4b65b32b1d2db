"""Check that `python -m proofs` fails on every mutant of `algorithms/` that breaks an invariant.

    pip install ".[mutation]"
    python -m tests.proofs.mutation_run [--sample N] [--seed S] [--no-finite-checks] [MODULE ...]

`oracle` decides which mutants break one. Each of those meets the command's evidence that executes
the mutated lines, cheapest first, up to the first failure. If none fails, the command itself runs.
"""

import argparse
import contextlib
import importlib
import io
import sys
import time
from collections import Counter
from dataclasses import replace
from itertools import product
from pathlib import Path
from random import Random
from typing import NamedTuple

from proofs.claims import list_evidence
from proofs.source.evidence import SourceTheorem
from tests.mutation.mutants import generate_mutants
from tests.proofs.isolation import ALGORITHMS, TIMEOUT, call_with_mutant, find_violation

EXCLUDED_PREFIXES = ("__init__", "bound", "exact_regret", "invariants")
"""No policy calls these modules, so their mutants cannot change a run."""


class Check(NamedTuple):
    """One case of one item of evidence. `case` indexes the values of each parameter."""

    cpu_seconds: float
    module: str
    name: str
    case: tuple[int, ...]
    is_interpreted: bool
    lines: set[tuple[str, int]]


def trace_lines(function):
    """Return the (module, line) pairs in `algorithms/` that CPython executes in `function`."""
    lines, monitoring = set(), sys.monitoring

    def record_line(code, line_number):
        lines.add((code.co_filename, line_number))
        return monitoring.DISABLE

    monitoring.use_tool_id(monitoring.COVERAGE_ID, __name__)
    monitoring.register_callback(monitoring.COVERAGE_ID, monitoring.events.LINE, record_line)
    monitoring.set_events(monitoring.COVERAGE_ID, monitoring.events.LINE)
    monitoring.restart_events()
    result = function()
    monitoring.free_tool_id(monitoring.COVERAGE_ID)
    assert result is None, result
    return filter_lines(lines)


def filter_lines(locations):
    return {(Path(name).stem, line) for name, line in locations if Path(name).parent == ALGORITHMS}


def select_case(item, case):
    if not case:
        return item
    pairs = zip(item.cases.items(), case, strict=True)
    return replace(item, cases={name: [values[index]] for (name, values), index in pairs})


def measure_checks():
    """Yield each check of `proofs.source` that the command makes, on the unmodified source."""
    for item in list_evidence():
        if not item.function.__module__.startswith("proofs.source"):
            continue
        is_interpreted = isinstance(item, SourceTheorem)
        index_ranges = [range(len(x)) for x in item.cases.values()] if is_interpreted else []
        for case in product(*index_ranges):
            start = time.process_time()
            if is_interpreted:
                lines = filter_lines(select_case(item, case).verify_cases().executed_lines)
            else:
                lines = trace_lines(item.check)
            cpu_seconds = time.process_time() - start
            yield Check(
                cpu_seconds, item.function.__module__, item.name, case, is_interpreted, lines
            )


def executes_mutant(lines, mutant):
    return mutant.lines is None or any((mutant.module, line) in lines for line in mutant.lines)


def find_failure(checks):
    """Return how the first of `checks` fails, or else how the command does, or None."""
    for check in checks:
        try:
            item = getattr(importlib.import_module(check.module), check.name)
        except Exception:
            return "an import", check.name
        try:
            select_case(item, check.case).check()
        except Exception as error:
            if item.kind == "checked":
                return "a finite check", check.name
            has_model = "Counterexample:" in str(error)
            return f"a proof, {'with a' if has_model else 'with no'} counterexample", check.name
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())):
        exit_status = importlib.import_module("proofs.__main__").main([])
    return ("the whole command", "") if exit_status == 1 else None


def classify_mutant(mutant, oracle_lines, checks):
    """Return the mutant's outcome, and the details of it."""
    if not executes_mutant(oracle_lines, mutant):
        return "not executed by the oracle's runs", ""
    violation = call_with_mutant(mutant.module, mutant.source, find_violation, cpu_seconds=4)
    if violation is None:
        return "breaks no invariant", ""
    if violation == TIMEOUT:
        return "does not terminate", ""
    checks = [check for check in checks if executes_mutant(check.lines, mutant)]
    checks.sort(key=lambda check: all(module != mutant.module for module, _ in check.lines))
    failure = call_with_mutant(mutant.module, mutant.source, find_failure, checks, cpu_seconds=240)
    if failure in (None, TIMEOUT):
        return "SURVIVES", f"{violation}; the proofs give {failure}"
    return f"rejected by {failure[0]}", f"{failure[1]}; {violation}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("modules", nargs="*", metavar="MODULE")
    parser.add_argument("--sample", type=int, metavar="N", help="run only N random mutants")
    parser.add_argument(
        "--no-finite-checks",
        action="store_true",
        help="run only the mutants of interpreted statements, against the theorems alone",
    )
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    paths = sorted(x for x in ALGORITHMS.glob("*.py") if not x.stem.startswith(EXCLUDED_PREFIXES))
    mutants = [
        mutant
        for path in paths
        if path.stem in arguments.modules or not arguments.modules
        for mutant in generate_mutants(path.stem, path.read_text(encoding="utf-8"))
    ]
    Random(arguments.seed).shuffle(mutants)
    print(f"{len(mutants)} mutants", flush=True)
    oracle_lines, checks = trace_lines(find_violation), sorted(measure_checks())
    if arguments.no_finite_checks:
        checks = [check for check in checks if check.is_interpreted]
        lines = set().union(*(check.lines for check in checks))
        mutants = [x for x in mutants if x.lines is not None and executes_mutant(lines, x)]
        print(f"{len(mutants)} are of interpreted statements", flush=True)
    outcomes = Counter()
    for mutant in mutants[: arguments.sample]:
        outcome, details = classify_mutant(mutant, oracle_lines, checks)
        outcomes[outcome] += 1
        print(outcome, mutant.key, details, sep="\t", flush=True)
    print(*(f"{count:5} {outcome}" for outcome, count in outcomes.most_common()), sep="\n")
    return 1 if outcomes["SURVIVES"] else 0


if __name__ == "__main__":
    sys.exit(main())
