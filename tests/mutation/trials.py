"""Run one version of the algorithm code in a forked process, on traces or on the unit tests."""

import os
import resource
import signal
import sys
import time
from collections import Counter
from contextlib import contextmanager
from enum import IntEnum
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from random import Random
from typing import NamedTuple

import hypothesis
import psutil
import pytest
from msgspec.structs import asdict

ROOT = Path(__file__).resolve().parents[2]
ALGORITHMS = ROOT / "reference/ucbm/algorithms"
UNIT_TESTS = ROOT / "tests/algorithms"

# Timeouts are in seconds of CPU time, so that machine load cannot cause a kill.
SECONDS_PER_TRACE, SECONDS_PER_PULL, SECONDS_PER_TEST = 0.5, 1e-4, 2
MEMORY_HEADROOM_BYTES = 2**30


class Outcome(IntEnum):
    """How a trial ended: the run_in_fork process's exit status."""

    SURVIVED = 0
    CRASH = 1
    HANG = 2
    PULL = 3
    REQUEST = 4
    FAILED_TEST = 5


class UnitTest(NamedTuple):
    file: Path
    name: str
    seconds: float


class InMemoryFinder:
    """An import hook that serves the algorithm modules from compiled code."""

    def __init__(self, codes):
        self.codes = codes

    def find_spec(self, name, path=None, target=None):
        package, _, module = name.rpartition(".")
        if package != "ucbm.algorithms" or module not in self.codes:
            return None
        code = self.codes[module]
        loader = SourceFileLoader(name, code.co_filename)
        loader.get_code = lambda _name: code
        return spec_from_file_location(name, code.co_filename, loader=loader)


def compile_module(module, source):
    return compile(source, ALGORITHMS / f"{module}.py", "exec")


def install_modules(codes):
    """Make the next import of ucbm, or of a test, load `codes`."""
    for name in [name for name in sys.modules if name.partition(".")[0] in ("ucbm", "tests")]:
        del sys.modules[name]
    sys.meta_path.insert(0, InMemoryFinder(codes))


def run_in_fork(codes, trial, *arguments):
    """Return the outcome of `trial(*arguments)` on `codes`, in a process with bounded memory."""
    if (child := os.fork()) == 0:
        outcome = Outcome.CRASH
        try:
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            limit_bytes = psutil.Process().memory_info().vms + MEMORY_HEADROOM_BYTES
            resource.setrlimit(resource.RLIMIT_AS, (limit_bytes, limit_bytes))
            install_modules(codes)
            outcome = trial(*arguments)
        finally:
            os._exit(outcome)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status < 0 and status != -signal.SIGPROF:
        raise RuntimeError(f"a trial was ended by {signal.Signals(-status).name}")
    return Outcome.HANG if status < 0 else Outcome(status)


def set_cpu_timeout(seconds):
    """End this process once it has used `seconds` more. Zero removes the limit."""
    signal.setitimer(signal.ITIMER_PROF, seconds)


class WrongRequestError(Exception):
    """Thompson requested a sample other than the trace's next one."""


class TraceSamples:
    """A trace's samples. Uniform draws are unconstrained, as the checker cannot observe them."""

    def __init__(self, trace):
        self.remaining, self.random = iter(trace.samples), Random(0).random

    def betavariate(self, a, b):
        sample = next(self.remaining, None)
        if sample is None or sample[:2] != (a, b):
            raise WrongRequestError
        return sample[2]


def replay_traces(traces):
    """Run each trace as docs/traces.md specifies, up to the first difference."""
    set_cpu_timeout(10 * SECONDS_PER_TRACE)
    settings = import_module("ucbm.conformance.cases.settings").Settings
    for trace in traces:
        set_cpu_timeout(SECONDS_PER_TRACE + SECONDS_PER_PULL * len(trace.pulls))
        samples = TraceSamples(trace)
        try:
            policy = settings(**asdict(trace.settings)).reference(samples)
            select, update = policy.select, policy.update
            for arm, reward in zip(trace.pulls, trace.rewards, strict=True):
                if select() != arm:
                    return Outcome.PULL
                update(reward)
        except WrongRequestError:
            return Outcome.REQUEST
        if next(samples.remaining, None) is not None:
            return Outcome.REQUEST
    set_cpu_timeout(0)
    return Outcome.SURVIVED


@contextmanager
def record_executed_lines():
    """Yield a set that collects each (module, line) of the algorithm code that is executed."""
    monitoring, tool, reached = sys.monitoring, sys.monitoring.COVERAGE_ID, set()
    modules = {str(path): path.stem for path in ALGORITHMS.glob("*.py")}

    def record_line(code, line):
        if code.co_filename in modules:
            reached.add((modules[code.co_filename], line))
        return monitoring.DISABLE

    monitoring.use_tool_id(tool, "mutation")
    monitoring.register_callback(tool, monitoring.events.LINE, record_line)
    monitoring.set_events(tool, monitoring.events.LINE)
    monitoring.restart_events()
    try:
        yield reached
    finally:
        monitoring.free_tool_id(tool)


def measure_trace_coverage(traces):
    """Yield each trace with the lines that it runs. The unmutated code must pass."""
    for trace in traces:
        with record_executed_lines() as reached:
            if outcome := replay_traces([trace]):
                sys.exit(f"The unmutated code fails {trace.name}: {outcome.name}")
        yield trace, reached


class CoveragePlugin:
    """A pytest plugin that records each test's executed lines and duration."""

    def __init__(self):
        self.tests = []

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self):
        with record_executed_lines() as self.collecting:
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        started = time.process_time()
        with record_executed_lines() as reached:
            result = yield
        test = UnitTest(item.path, item.nodeid, time.process_time() - started)
        self.tests.append((test, reached | self.collecting))
        return result


def measure_test_coverage(files):
    """Return each test with the lines that it runs. The unmutated code must pass."""
    plugin = CoveragePlugin()
    if run_pytest(files, plugin) != pytest.ExitCode.OK:
        sys.exit("The unmutated code fails the unit tests.")
    return plugin.tests


class TimeoutPlugin:
    """A pytest plugin that runs only `tests`, fastest first, with a timeout and no shrinking."""

    def __init__(self, tests):
        self.seconds = {test.name: test.seconds for test in tests}

    def pytest_configure(self):
        phases = [hypothesis.Phase.explicit, hypothesis.Phase.generate]
        hypothesis.settings.register_profile("mutation", hypothesis.settings(), phases=phases)
        hypothesis.settings.load_profile("mutation")

    def pytest_collection_modifyitems(self, items):
        selected_items = [item for item in items if item.nodeid in self.seconds]
        items[:] = sorted(selected_items, key=lambda item: self.seconds[item.nodeid])

    def pytest_runtest_setup(self, item):
        set_cpu_timeout(SECONDS_PER_TEST + 5 * self.seconds[item.nodeid])


def run_pytest(files, plugin):
    options = ["-xqq", "--assert=plain", "--tb=no", "--disable-plugin-autoload"]
    options += "-pno:cacheprovider", "-oaddopts=--import-mode=importlib"
    return pytest.main([*options, *map(str, files)], [plugin])


def run_unit_tests(tests, module):
    """Run `tests` up to the first failure: the module's own file, then the fastest files."""
    cost = Counter()
    for test in tests:
        cost[test.file] += test.seconds
    for file in sorted(cost, key=lambda file: (file.stem != f"test_{module}", cost[file])):
        set_cpu_timeout(SECONDS_PER_TEST)
        status = run_pytest([file], TimeoutPlugin(tests))
        if status in (pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.INTERRUPTED):
            return Outcome.FAILED_TEST
        if status != pytest.ExitCode.OK:
            return Outcome.CRASH
    return Outcome.SURVIVED
