"""A child process with line-based, non-blocking pipes. Its descendants can all be killed."""

import os
import select
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
lazy import shutil

lazy import psutil

from ucbm.algorithms.types import InputError
from ucbm.text import quote_text

MAX_LINE_LENGTH = 2**20
STDERR_TAIL_BYTES = 4096
PROCESS_TAG_VARIABLE = "UCBM_CHECK_ID"
"""An environment variable that every descendant inherits, even one that leaves the group."""


class NoResponseError(Exception):
    """No complete line arrived. `exit_status` is None if the process is still running."""

    def __init__(self, exit_status: int | None) -> None:
        self.exit_status = exit_status


class LineTooLongError(Exception):
    """A line is longer than `MAX_LINE_LENGTH`."""


class Process:
    """Runs `command` in its own process group, with `tag` in its environment."""

    def __init__(self, command: Sequence[str], tag: str) -> None:
        self._child = child = _start_child(command, tag)
        assert child.stdin and child.stdout and child.stderr  # noqa: PT018
        self.pid = child.pid
        self._pipes = child.stdin, child.stdout, child.stderr
        self._stdin, self._stdout, self._stderr = (pipe.fileno() for pipe in self._pipes)
        os.set_blocking(self._stdin, False)
        self._poll = select.poll()
        self._poll.register(self._stdout, select.POLLIN)
        self._poll.register(self._stderr, select.POLLIN)
        self._unsent = memoryview(b"")
        self._is_stdout_closed = False
        self._lines: deque[bytes] = deque()
        self._blocks: deque[bytes] = deque()
        """Unread output after `_lines`. Each block is one or more lines, with their newlines."""
        self._stderr_tail = b""
        self.partial_line = b""

    def send(self, data: bytes) -> None:
        """Write as much of `data` as the pipe accepts. Each later read writes more of it."""
        if self._unsent:
            self._unsent = memoryview(self._unsent.tobytes() + data)
        elif (byte_count := self._write(data)) < len(data):
            self._unsent = memoryview(data)[byte_count:]
            self._poll.register(self._stdin, select.POLLOUT)

    def _write(self, data: bytes | memoryview) -> int:
        try:
            return os.write(self._stdin, data)
        except BlockingIOError:
            return 0
        except BrokenPipeError:
            return len(data)  # The child closed stdin. Discard `data`: the next read fails.

    def read_line(self, deadline: float) -> bytes:
        """Return the next line, without its newline."""
        if not self._lines:
            self._lines.extend(self.read_block(deadline)[:-1].split(b"\n"))
        return self._lines.popleft()

    def read_block(self, deadline: float) -> bytes:
        """Return one or more lines, with their newlines."""
        self._join_lines()
        has_exited = False
        while not self._blocks:
            if time.monotonic() > deadline:
                raise NoResponseError(self._child.poll())
            if self._poll_pipes(0 if has_exited else 2 if self._is_stdout_closed else 50):
                continue
            if has_exited:  # All its output has been read. A descendant may hold the pipe open.
                if self.partial_line.strip() != b"done":
                    raise NoResponseError(self._child.poll())
                self._blocks.append(self.partial_line + b"\n")  # The exit terminates this line.
                self.partial_line = b""
            has_exited = self._child.poll() is not None
        return self._blocks.popleft()

    def unread_blocks(self, blocks: Sequence[bytes]) -> None:
        """Make `blocks` the next output to be read."""
        self._join_lines()
        self._blocks.extendleft(reversed(blocks))

    def _join_lines(self) -> None:
        if self._lines:
            self._blocks.appendleft(b"\n".join(self._lines) + b"\n")
            self._lines.clear()

    def _poll_pipes(self, timeout_milliseconds: int) -> bool:
        """Transfer the available bytes. Return whether any came from standard output."""
        has_output = False
        for pipe, _ in self._poll.poll(timeout_milliseconds):
            if pipe == self._stdin:
                self._unsent = self._unsent[self._write(self._unsent) :]
                if not self._unsent:
                    self._poll.unregister(pipe)
            elif not (data := os.read(pipe, 2**16)):
                self._poll.unregister(pipe)
                self._is_stdout_closed |= pipe == self._stdout
            elif pipe == self._stderr:
                self._stderr_tail = (self._stderr_tail + data)[-STDERR_TAIL_BYTES:]
            else:
                has_output = True
                lines, newline, self.partial_line = (self.partial_line + data).rpartition(b"\n")
                if newline:
                    self._blocks.append(lines + newline)
                if len(self.partial_line) > MAX_LINE_LENGTH:
                    raise LineTooLongError
        return has_output

    def close_input(self, timeout_seconds: float) -> int | None:
        """Close standard input. Return the exit status, or None after `timeout_seconds`."""
        if self._unsent:
            self._poll.unregister(self._stdin)
            self._unsent = memoryview(b"")
        self._pipes[0].close()
        deadline = time.monotonic() + timeout_seconds
        with suppress(LineTooLongError):
            while self._child.poll() is None and time.monotonic() < deadline:
                self._poll_pipes(1)
                self._blocks.clear()
        return self._child.poll()

    def take_stderr_tail(self) -> str:
        """Return the end of the standard error output since the previous call."""
        with suppress(LineTooLongError):
            self._poll_pipes(0)
        tail, self._stderr_tail = self._stderr_tail, b""
        return tail.decode(errors="replace").strip()

    def kill(self) -> None:
        """Kill the process group."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        self._child.wait()
        for pipe in self._pipes:
            pipe.close()


def _start_child(command: Sequence[str], tag: str) -> subprocess.Popen[bytes]:
    if sys.platform == "win32":
        raise InputError("running a port requires Linux, macOS or WSL; `ucbm audit` runs anywhere")
    try:
        return subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
            env=os.environ | {PROCESS_TAG_VARIABLE: tag},
        )
    except OSError as error:
        message = f"cannot run {quote_text(command[0], 500)}: {error.strerror}"
        if os.sep not in command[0] and shutil.which(command[0], path=os.curdir):
            message += f". Did you mean ./{command[0]}?"
        elif " " in command[0]:
            message += ". Pass the executable and its arguments as separate arguments"
        raise InputError(message) from None


def describe_exit(exit_status: int) -> str:
    """Return a predicate such as "was killed by SIGSEGV"."""
    if exit_status >= 0:
        return f"exited with status {exit_status}"
    with suppress(ValueError):
        return f"was killed by {signal.Signals(-exit_status).name}"
    return f"was killed by signal {-exit_status}"


def kill_tagged_processes(tag: str) -> None:
    """Kill every descendant of the processes that were started with `tag`."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(PROCESS_TAG_VARIABLE) == tag:
                process.kill()
