"""One process of a port, and the protocol state of its pipes."""

import time
from collections import deque
from collections.abc import Sequence
from math import inf

from msgspec.structs import replace

from ucbm.conformance.monitoring.environments import Environment, TraceEnvironment
from ucbm.conformance.monitoring.findings import Finding, Stop
from ucbm.conformance.ports.cpu_affinity import AffinityController
from ucbm.conformance.ports.pipelining import (
    Replies,
    encode_rewards,
    encode_trace_replies,
    exchange_pipelined,
    matches_trace,
)
from ucbm.conformance.ports.process import (
    MAX_LINE_LENGTH,
    LineTooLongError,
    NoResponseError,
    Process,
    describe_exit,
)
from ucbm.conformance.ports.protocol import (
    Beta,
    Done,
    Memory,
    Message,
    ProtocolError,
    Pull,
    Skip,
    format_reply,
    format_start,
    parse_message,
)
from ucbm.text import quote_text

MAX_LOCK_STEP_HORIZON = 16
"""Cases up to this horizon run in lock step, which shows that the port flushes before it reads."""
FIRST_PIPELINE_TIMEOUT_SECONDS = 1.0
"""A port that loses buffered lines stalls in its first pipelined case."""
MIN_RESYNCHRONIZATION_SECONDS = 0.02


class PipelineError(Exception):
    """The port did not make one request for each pipelined reply. The environment is unused."""


class CleanExitError(Exception):
    """The port exited with status 0 between two cases. The environment is unused."""


class Connection:
    """Plays cases on one process. A case that ends early is completed before the next one."""

    def __init__(self, command: Sequence[str], tag: str, timeout_seconds: float) -> None:
        self._start_time, self._timeout_seconds = time.monotonic(), timeout_seconds
        self._process = Process(command, tag)
        self._affinity = AffinityController(self._process.pid)
        self._startup_seconds: float | None = None
        self._exchange: deque[tuple[str, bytes]] = deque(maxlen=8)
        self._failed_exchange: list[tuple[str, bytes]] = []
        """The lines up to a wrong pull, if the environment let the case continue."""
        self._request: Pull | Beta | None = None
        """The latest request, until the case is complete."""
        self._sent_reply_count = 0
        """The number of pipelined replies whose requests have not been handled."""
        self._remaining_pull_count = 0
        self._has_pipelined = False

    def kill(self) -> None:
        """Kill the process."""
        self._affinity.restore_affinity()
        self._process.kill()

    def close_input(self) -> str | None:
        """End the input. Return a note, unless the port exits with status 0 or is in mid-case."""
        if self._request or (exit_status := self._process.close_input(1.0)) == 0:
            return None
        outcome = "did not exit" if exit_status is None else describe_exit(exit_status)
        return f"At the end of its input, the port {outcome}."

    def play(self, environment: Environment, *, use_pipelining: bool) -> None:
        """Play one case. After a `Stop` with the status "error", the process must be killed."""
        self._exchange.clear()
        self._failed_exchange = []
        try:
            self._exchange_messages(environment, use_pipelining)
        except Stop as stop:
            if stop.status in ("fail", "error"):
                stop.finding = replace(
                    stop.finding,
                    step=stop.finding.step or environment.step,
                    stderr=self._process.take_stderr_tail(),
                    exchange=[
                        f"{sender + ':':8} {line[:200].decode(errors='replace').rstrip()}"
                        for sender, line in self._failed_exchange or self._exchange
                    ],
                )
            raise

    def _exchange_messages(self, environment: Environment, use_pipelining: bool) -> None:
        self._remaining_pull_count = environment.settings.horizon
        self._send_line(format_start(environment.settings))
        message = self._peek_first_message()
        replies = _encode_known_replies(environment, message) if use_pipelining else None
        if replies is not None and self._run_pipelined(environment, replies):
            return
        while True:
            match self._read_message(environment):
                case Pull(arm):
                    reward = environment.pull(arm)
                    if environment.has_failed and not self._failed_exchange:
                        self._failed_exchange = [*self._exchange]
                    self._reply("reward", reward)
                case Beta(a, b):
                    self._reply("sample", environment.request_sample(a, b))
                case Done():
                    environment.finish()
                    return
                case _:
                    raise Stop("error", "got a 'skip' line in mid-case: it may only follow 'start'")

    def _peek_first_message(self) -> Message:
        """Return the answer to `start` and leave it unread, or raise `Stop` if it is a skip."""
        deadline = time.monotonic() + self._timeout_seconds
        line, memory_line, message = b"", b"", None
        while message is None or isinstance(message, Memory):
            line, message = self._read_line(deadline, is_first=True)
            if isinstance(message, Memory):
                memory_line = line + b"\n"
        self._startup_seconds = self._startup_seconds or time.monotonic() - self._start_time
        if isinstance(message, Skip):
            raise Stop("skip", message.reason)
        self._process.unread_blocks([memory_line + line + b"\n"])
        while self._exchange and self._exchange[-1][0] == "port":
            self._exchange.pop()
        return message

    def _run_pipelined(self, environment: Environment, replies: Replies) -> bool:
        """Return whether the case has passed. If not, the port's requests are still unread."""
        self._affinity.restore_affinity(has_overrun=False)
        stall_seconds = self._timeout_seconds
        if not self._has_pipelined:
            stall_seconds = min(stall_seconds, FIRST_PIPELINE_TIMEOUT_SECONDS)
        blocks = exchange_pipelined(self._process, replies, stall_seconds)
        if blocks is None:
            raise PipelineError
        self._has_pipelined = True
        output = b"".join(blocks)
        if isinstance(environment, TraceEnvironment) and matches_trace(output, environment.trace):
            environment.accept_trace()
            return True
        self._process.unread_blocks(blocks)
        self._sent_reply_count = replies.line_count
        return False

    def _send_line(self, line: bytes) -> None:
        self._exchange.append(("checker", line))
        self._process.send(line)

    def _reply(self, keyword: str, number: float) -> None:
        if keyword == "reward":
            self._remaining_pull_count -= 1
        if self._sent_reply_count:
            self._sent_reply_count -= 1
            self._exchange.append(("checker", format_reply(keyword, number)))
        else:
            self._send_line(format_reply(keyword, number))

    def _read_message(self, environment: Environment | None, deadline: float = inf) -> Message:
        """Return the next message. Comments and `memory` lines do not extend the timeout."""
        start_time = time.monotonic()
        while True:
            _, message = self._read_line(min(deadline, start_time + self._timeout_seconds))
            if isinstance(message, Memory):
                if environment is not None:
                    environment.announce_memory(message.arms)
            elif message is not None:
                if not self._sent_reply_count:
                    self._affinity.record_latency(time.monotonic() - start_time)
                self._request = message if isinstance(message, Pull | Beta) else None
                return message

    def _read_line(self, deadline: float, is_first: bool = False) -> tuple[bytes, Message | None]:
        try:
            line = self._process.read_line(deadline)
            self._exchange.append(("port", line))
            return line, parse_message(line)
        except ProtocolError as error:
            raise Stop("error", str(error)) from None
        except LineTooLongError:
            raise Stop("error", f"got a line of more than {MAX_LINE_LENGTH:,} bytes") from None
        except NoResponseError as error:
            is_between_cases = is_first and self._startup_seconds is not None
            if (
                error.exit_status == 0
                and is_between_cases
                and not self._process.partial_line.strip()
            ):
                raise CleanExitError from None
            raise self._build_no_response_error(error.exit_status) from None

    def _build_no_response_error(self, exit_status: int | None) -> Stop:
        expected = "a 'pull' line" if self._remaining_pull_count > 0 else "a 'done' line"
        if exit_status is not None:
            message = f"the port {describe_exit(exit_status)} before it wrote {expected}"
        else:
            message = f"timed out after {self._timeout_seconds:g} s waiting for {expected}"
            message += " (see --timeout)"
        if partial_line := self._process.partial_line:
            text = quote_text(partial_line.decode(errors="replace"))
            message += f". Got {text} with no newline: terminate each line, and flush"
        elif exit_status is None:
            message += ". Flush standard output before each read"
        return Stop("error", Finding(message=message), timed_out=exit_status is None)

    def resynchronize(self) -> bool:
        """Complete an interrupted case with replies of 0, for at most as long as a restart would
        take. Return whether the process is ready for another case."""
        duration = max(self._startup_seconds or 0, MIN_RESYNCHRONIZATION_SECONDS)
        deadline = time.monotonic() + duration
        try:
            while self._request and self._remaining_pull_count >= 0 and time.monotonic() < deadline:
                self._reply("reward" if isinstance(self._request, Pull) else "sample", 0.0)
                if isinstance(self._read_message(None, deadline), Skip):
                    return False
        except Stop:
            return False
        self._process.take_stderr_tail()
        return self._request is None and not self._sent_reply_count


def _encode_known_replies(environment: Environment, first_message: Message) -> Replies | None:
    """Return the replies that do not depend on the port's requests, if there are enough."""
    rewards = environment.get_known_rewards()
    if len(rewards) <= MAX_LOCK_STEP_HORIZON:
        return None
    is_thompson = environment.settings.allocator == "thompson"
    if is_thompson and isinstance(environment, TraceEnvironment):
        return encode_trace_replies(environment.trace) if isinstance(first_message, Beta) else None
    return encode_rewards(rewards) if isinstance(first_message, Pull) else None
