"""A port: an implementation in another process, behind the line protocol."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from ucbm.conformance.cases.traces import Trace
from ucbm.conformance.monitoring.environments import Environment, TraceEnvironment
from ucbm.conformance.monitoring.findings import Stop
from ucbm.conformance.ports.connection import CleanExitError, Connection, PipelineError
from ucbm.conformance.ports.process import kill_tagged_processes

LOCK_STEP_NOTE = "Pipelined replies caused a mismatch or a timeout, so the check ran in lock step."


class Port:
    """Starts `command` when needed, and again after an exit or an error, but not after a wrong
    answer. As a context manager, it kills every process that the port has started."""

    def __init__(self, command: Sequence[str], timeout_seconds: float) -> None:
        self._command, self._timeout_seconds = command, timeout_seconds
        self._tag = os.urandom(8).hex()
        self._connection: Connection | None = None
        self._use_pipelining = True
        self._passed_traces: list[Trace] = []
        """The traces that the current process has passed."""
        self.notes: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exception_type: object, *_: object) -> None:
        try:
            if exception_type is None and self._connection:
                self.notes += filter(None, [self._connection.close_input()])
        finally:
            self.restart()
            kill_tagged_processes(self._tag)

    def restart(self) -> None:
        """Kill the process, so that the next case starts a new one."""
        if self._connection is not None:
            self._connection.kill()
        self._connection, self._passed_traces = None, []

    def play(self, environment: Environment) -> None:
        """Play one whole case, or raise `Stop`."""
        try:
            self._play_on_process(environment, self._use_pipelining)
        except PipelineError:
            self._play_in_lock_step(environment)
        if isinstance(environment, TraceEnvironment) and not environment.has_own_generator:
            self._passed_traces.append(environment.trace)

    def _play_in_lock_step(self, environment: Environment) -> None:
        """Repeat a case on a new process. If it passes, the cause was either the pipelining or
        the earlier cases, so that process must also pass those, and this case after them."""
        earlier_traces = self._passed_traces
        self.restart()
        self._play_on_process(environment, use_pipelining=False)
        self._use_pipelining = False
        self.notes.append(LOCK_STEP_NOTE)
        if isinstance(environment, TraceEnvironment):
            for trace in (*earlier_traces, environment.trace):
                self._repeat_trace(trace)

    def _repeat_trace(self, trace: Trace) -> None:
        try:
            self._play_on_process(TraceEnvironment(trace), use_pipelining=False)
        except Stop as stop:
            message = f"the result depends on earlier cases: in a repeat of {trace.name}, {stop}"
            raise Stop("error", message, timed_out=stop.timed_out) from None

    def _play_on_process(self, environment: Environment, use_pipelining: bool) -> None:
        if self._connection is not None and not self._connection.resynchronize():
            self.restart()
        while True:
            if self._connection is None:
                self._connection = Connection(self._command, self._tag, self._timeout_seconds)
            with suppress(CleanExitError):
                try:
                    return self._connection.play(environment, use_pipelining=use_pipelining)
                except Stop as stop:
                    if stop.status == "error":
                        self.restart()
                    raise
            self.restart()
