"""Measure the golden traces' power against mechanical mutants of the algorithm code.

    nice python tests/mutation/run.py [TEXT ...]

It needs Linux and the `mutation` extra, uses one core, and changes no file. Each mutant is run on:

1. the golden traces alone, shortest first;
2. if it survives, cases from the fuzzer's domain, where any difference is a gap in the traces;
3. with --unit-tests, if it survives, the unit tests. That takes about 30 s for each survivor.

The exit status is 1 if there is a gap. --verbose lists the survivors.
"""

import argparse
import gc
import sys
import time
from collections import Counter
from pathlib import Path
from random import Random

import hypothesis

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))  # For a run as a script.

from tests.mutation import trials
from tests.mutation.mutants import generate_mutants
from tests.mutation.trials import Outcome
from ucbm.conformance.cases import strategies
from ucbm.conformance.cases.traces import load_golden_traces

MODULES = ("allocators", "phases", "schedules", "transitions", "ucb_m", "rounds", "qucb_m")
SLOW_TESTS = {"test_bounds", "test_exact_regret"}

TRACE_KILLS = {
    Outcome.PULL: "traces: a changed pull",
    Outcome.REQUEST: "traces: a changed sample request",
    Outcome.CRASH: "traces: a crash",
    Outcome.HANG: "traces: a hang",
}
GAP, UNIT_KILL, SURVIVOR = "GAP: only fuzzed cases", "unit tests", "survived"


def generate_fuzzed_traces(count):
    """Return `count` cases of the kind that `ucbm fuzz` sends, shortest first."""
    found = []

    @hypothesis.seed(0)
    @hypothesis.settings(
        max_examples=count,
        database=None,
        deadline=None,
        suppress_health_check=[*hypothesis.HealthCheck],
    )
    @hypothesis.given(strategies.traces())
    def collect_trace(trace):
        found.append(trace)

    collect_trace()
    return sorted(found, key=lambda trace: trace.settings.horizon)


class MutationPipeline:
    """The three stages. The constructor checks that the unmutated code passes."""

    def __init__(self, sources, golden, fuzzed, runs_unit_tests):
        self.codes = {name: trials.compile_module(name, text) for name, text in sources.items()}
        trials.install_modules(self.codes)
        self.golden = [*trials.measure_trace_coverage(golden)]
        self.fuzzed = [*trials.measure_trace_coverage(fuzzed)]
        files = {
            path for path in trials.UNIT_TESTS.glob("test_*.py") if path.stem not in SLOW_TESTS
        }
        self.tests = trials.measure_test_coverage(sorted(files)) if runs_unit_tests else []
        gc.freeze()

    def classify_mutant(self, mutant):
        codes = self.codes | {mutant.module: trials.compile_module(mutant.module, mutant.source)}
        if outcome := trials.run_in_fork(
            codes, trials.replay_traces, filter_by_coverage(mutant, self.golden)
        ):
            return TRACE_KILLS[outcome]
        if trials.run_in_fork(codes, trials.replay_traces, filter_by_coverage(mutant, self.fuzzed)):
            return GAP
        tests = filter_by_coverage(mutant, self.tests)
        outcome = trials.run_in_fork(codes, trials.run_unit_tests, tests, mutant.module)
        if outcome == Outcome.CRASH:
            sys.exit(f"pytest itself failed on {mutant.key}")
        return UNIT_KILL if outcome else SURVIVOR


def filter_by_coverage(mutant, coverage_pairs):
    """Return the traces or tests that execute the mutated statement."""
    if mutant.lines is None:
        return [each for each, _ in coverage_pairs]
    lines = {(mutant.module, line) for line in mutant.lines}
    return [each for each, reached in coverage_pairs if lines & reached]


def format_table(mutants, verdicts):
    counts = Counter((verdicts[mutant.key], mutant.module) for mutant in mutants)
    rows = {
        verdict: [counts[verdict, module] for module in MODULES]
        for verdict in (*TRACE_KILLS.values(), GAP, UNIT_KILL, SURVIVOR)
    }
    rows["mutants"] = [sum(column) for column in zip(*rows.values(), strict=True)]
    lines = [("", *MODULES, "all"), *((name, *row, sum(row)) for name, row in rows.items())]
    return "\n".join(f"{name:32}" + "".join(f"{x:>12}" for x in row) for name, *row in lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("text", nargs="*", default=[""], help="run mutants whose key contains it")
    parser.add_argument("--cases", type=int, default=300, help="the number of fuzzed cases")
    parser.add_argument("--unit-tests", action="store_true", help="run the third stage")
    parser.add_argument("--sample", type=int, metavar="N", help="run only N random mutants")
    parser.add_argument("--verbose", action="store_true", help="print each mutant's verdict")
    options = parser.parse_args()
    started = time.monotonic()

    def matches_filter(key):
        return any(text in key for text in options.text)

    sources = {m: (trials.ALGORITHMS / f"{m}.py").read_text(encoding="utf-8") for m in MODULES}
    mutants = [x for m in MODULES for x in generate_mutants(m, sources[m]) if matches_filter(x.key)]
    if not mutants:
        parser.error("no mutant's key contains that text")
    print(f"{len(mutants)} mutants")
    mutants = Random(0).sample(mutants, min(len(mutants), options.sample or len(mutants)))
    golden, fuzzed = load_golden_traces(), generate_fuzzed_traces(options.cases)
    for name, traces in (("golden traces", golden), ("fuzzed cases", fuzzed)):
        print(f"{len(traces)} {name}, of {sum(len(x.pulls) for x in traces):,} pulls", flush=True)

    pipeline, verdicts = MutationPipeline(sources, golden, fuzzed, options.unit_tests), {}
    for mutant in mutants:
        verdicts[mutant.key] = verdict = pipeline.classify_mutant(mutant)
        if options.verbose:
            print(f"{time.monotonic() - started:6.1f} s  {verdict:32}  {mutant.key}", flush=True)

    gaps = [f"A gap in the traces: {key}" for key in verdicts if verdicts[key] == GAP]
    print(
        format_table(mutants, verdicts),
        *gaps,
        f"{time.monotonic() - started:.0f} s",
        sep="\n",
    )
    return 1 if gaps else 0


if __name__ == "__main__":
    sys.exit(main())
