"""Play one case on an implementation, and describe its outcome."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
lazy from zlib import crc32

from msgspec.structs import replace

from ucbm.conformance.cases.case import Case
from ucbm.conformance.cases.scope import Scope
from ucbm.conformance.cases.settings import Level
from ucbm.conformance.cases.traces import Observed, Trace, load_golden_traces
from ucbm.conformance.monitoring.environments import (
    Environment,
    LookAheadEnvironment,
    TraceEnvironment,
)
from ucbm.conformance.monitoring.findings import Finding, Status, Stop
from ucbm.conformance.monitoring.readings import Reading
from ucbm.conformance.ports.implementation import Implementation
from ucbm.conformance.ports.protocol import format_reply, format_start
from ucbm.conformance.reports.results import CaseResult
lazy from ucbm.conformance.cases.recording import record_rewards
lazy from ucbm.conformance.cases.suite import list_cases
lazy from ucbm.conformance.monitoring.judge import Judge

type Task = Trace | Case
"""A trace is checked at the exact level, and a case at the paper level."""

type NameFilter = Callable[[str], bool]


class SkipCause(Enum):
    """Why a case was skipped. Each value but the first is the message of its finding."""

    UNSUPPORTED = auto()
    OWN_GENERATOR = "the port draws its own samples, so only the paper level applies"
    EARLIER_FAILURE = "not run after the earlier failures (see --verbose)"
    EARLIER_TIMEOUT = "not run after the earlier timeouts"


@dataclass(frozen=True)
class Outcome:
    """The `result` of `task`. `environment` holds its requests and replies, if it was played."""

    result: CaseResult
    task: Task
    environment: Environment | None = None
    timed_out: bool = False
    skip_cause: SkipCause | None = None

    @property
    def level(self) -> Level:
        """The level at which the task was played."""
        return "exact" if isinstance(self.task, Trace) else "paper"


def list_standard_tasks(
    level: Level, scope: Scope | None = None, name_filter: NameFilter = bool
) -> Sequence[Task]:
    """Return the standard cases of `level` in `scope` that pass `name_filter`, shortest first."""
    tasks: Sequence[Task] = (
        load_golden_traces(name_filter)
        if level == "exact"
        else [case for case in list_cases(level) if name_filter(case.name)]
    )
    return [task for task in tasks if scope is None or task.settings in scope]


def convert_trace(trace: Trace, level: Level) -> Task:
    """Return `trace` as `level` plays it."""
    return trace if level == "exact" else trace.as_case()


def play_task(implementation: Implementation, task: Task, reading: Reading, risk: float) -> Outcome:
    """Play `task`. `risk` bounds the probability of failing a correct Thompson sampler."""
    if isinstance(task, Trace):
        return play_environment(implementation, task, TraceEnvironment(task))
    environment = LookAheadEnvironment(task, Judge(task.settings, reading, risk=risk))
    return play_environment(implementation, task, environment)


def play_environment(
    implementation: Implementation, task: Task, environment: Environment
) -> Outcome:
    """Play `task` in `environment`."""
    start_time = time.monotonic()
    status: Status = "pass"
    finding, timed_out, skip_cause = None, False, None
    try:
        implementation.play(environment)
    except Stop as stop:
        status, finding, timed_out = stop.status, stop.finding, stop.timed_out
        if isinstance(environment, LookAheadEnvironment) and environment.has_failed:
            revised = environment.revise_finding()
            status = "fail"
            finding = replace(revised, exchange=finding.exchange, stderr=finding.stderr)
        elif status == "skip":
            skip_cause = SkipCause.UNSUPPORTED
    is_unsampled = isinstance(environment, TraceEnvironment) and environment.has_own_generator
    if status == "pass" and is_unsampled:
        return build_skip(task, SkipCause.OWN_GENERATOR, environment)
    pull_count = finding.step - 1 if finding and finding.step else len(environment.pulls)
    result = _build_result(task, status, pull_count, finding, time.monotonic() - start_time)
    return Outcome(result, task, environment, timed_out, skip_cause)


def build_skip(task: Task, cause: SkipCause, environment: Environment | None = None) -> Outcome:
    """Return the outcome of a task that the checker itself skips."""
    result = _build_result(task, "skip", 0, Finding(message=cause.value), 0.0)
    return Outcome(result, task, environment, skip_cause=cause)


def _build_result(
    task: Task, status: Status, pull_count: int, finding: Finding | None, seconds: float
) -> CaseResult:
    return CaseResult(
        name=task.name,
        status=status,
        purpose=task.purpose,
        settings=task.settings,
        pulls=pull_count,
        finding=finding,
        seconds=seconds,
    )


def build_failure_trace(outcome: Outcome, level: Level, tolerance: float) -> Trace:
    """Return a trace that repeats the failure of `outcome` at `level`."""
    task, environment, finding = outcome.task, outcome.environment, outcome.result.finding
    assert environment is not None and finding is not None  # noqa: PT018
    if isinstance(task, Case):
        padding = [0.0] * (task.settings.horizon - len(environment.rewards))
        task = record_rewards(task, [*environment.rewards, *padding])
    pulls = environment.pulls[: outcome.result.pulls]
    observed = Observed(level=level, tolerance=tolerance, pulls=pulls, message=finding.message)
    return replace(task, observed=observed)


def derive_failure_path(content: bytes) -> Path:
    """Return the default path of a saved failure, whose trace is encoded as `content`."""
    return Path(f"ucbm-failure-{crc32(content):08x}.json")


def encode_port_input(outcome: Outcome) -> bytes:
    """Return the lines that the port read, up to the failure of `outcome`."""
    return b"".join(_iterate_input_lines(outcome))


def _iterate_input_lines(outcome: Outcome) -> Iterator[bytes]:
    environment, pull_count = outcome.environment, outcome.result.pulls
    assert environment is not None
    yield format_start(environment.settings)
    samples = [*environment.samples, environment.pending_samples]
    for step in range(pull_count + 1):
        if environment.requests_samples:
            yield from (format_reply("sample", sample.value) for sample in samples[step])
        if step < pull_count:
            yield format_reply("reward", environment.rewards[step])
