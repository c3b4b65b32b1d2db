"""Send many replies at once, and collect the port's requests without checking them.

The output is used only if the port made one request for each reply. Otherwise it may have lost
input, and the case is repeated in lock step.
"""

import re
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import batched, islice, pairwise
from operator import add
from typing import NamedTuple

from ucbm.algorithms.types import Reward
from ucbm.conformance.cases.traces import Trace
from ucbm.conformance.ports.process import LineTooLongError, NoResponseError, Process
from ucbm.conformance.ports.protocol import format_reply

BATCH_SECONDS = 0.002
"""A delay between reads, so that each write of the port does not wake the checker."""
MIN_BATCHED_REPLY_COUNT = 2_000
COMMENT = re.compile(rb"#.*")


class Replies(NamedTuple):
    """`line_count` lines for the port's standard input."""

    data: bytes
    line_count: int


def encode_rewards(rewards: Sequence[Reward]) -> Replies:
    """Return a `reward` line for each of `rewards`."""
    return Replies(b"".join(_format_lines("reward", rewards)), len(rewards))


def encode_trace_replies(trace: Trace) -> Replies:
    """Return the replies to a port that follows `trace`."""
    sample_lines = _format_lines("sample", [value for _, _, value in trace.samples])
    steps = _interleave_samples(trace, sample_lines, _format_lines("reward", trace.rewards))
    return Replies(b"".join(steps), len(trace.samples) + len(trace.rewards))


def matches_trace(output: bytes, trace: Trace) -> bool:
    """Return whether `output` is the canonical encoding of the requests of `trace`, with either
    no `memory` lines or all of them. Any other output has to be parsed."""
    pull_lines = _LineCache(b"pull %d\n".__mod__)
    beta_lines = [b"beta %d %d\n" % (a, b) for a, b, _ in trace.samples]
    steps = _interleave_samples(trace, beta_lines, [*map(pull_lines.__getitem__, trace.pulls)])
    if output.startswith(b"memory"):
        templates = _LineCache[int](lambda slot_count: b"memory" + b" %d" * slot_count + b"\n")
        for start in trace.subphases:
            steps[start.after] = templates[len(start.memory)] % start.memory + steps[start.after]
    steps.append(b"done\n")
    return (output.replace(b"\r\n", b"\n") if b"\r" in output else output) == b"".join(steps)


class _LineCache[K](dict[K, bytes]):
    """Formats each distinct key once."""

    def __init__(self, format_line: Callable[[K], bytes]) -> None:
        self._format_line = format_line

    def __missing__(self, key: K) -> bytes:
        self[key] = line = self._format_line(key)
        return line


def _format_lines(keyword: str, numbers: Sequence[float]) -> list[bytes]:
    return [*map(_LineCache(partial(format_reply, keyword)).__getitem__, numbers)]


def _interleave_samples(
    trace: Trace, sample_lines: list[bytes], pull_lines: list[bytes]
) -> list[bytes]:
    """Return the lines of each step: one for each of its samples, and then that of its pull."""
    if not sample_lines:
        return pull_lines
    samples, steps = iter(sample_lines), list[bytes]()
    bounds = pairwise([*(start.after for start in trace.subphases), len(pull_lines)])
    for subphase, (start, stop) in zip(trace.subphases, bounds, strict=True):
        slot_count = len(subphase.memory)
        rows = batched(islice(samples, slot_count * (stop - start)), slot_count, strict=True)
        steps += map(add, map(b"".join, rows), pull_lines[start:stop], strict=True)
    return steps


def exchange_pipelined(
    process: Process, replies: Replies, stall_seconds: float
) -> list[bytes] | None:
    """Send `replies`, whose first request is still unread. Return the output up to the message
    that follows the last reply, or None if the port stalls, exits or finishes early."""
    process.send(replies.data)
    blocks: list[bytes] = []
    request_count, stall_deadline = 0, time.monotonic() + stall_seconds
    try:
        while request_count <= replies.line_count:
            if replies.line_count - request_count > MIN_BATCHED_REPLY_COUNT:
                time.sleep(BATCH_SECONDS)
            blocks.append(block := process.read_block(stall_deadline))
            text = COMMENT.sub(b"", block) if b"#" in block else block
            if new_request_count := text.count(b"pull") + text.count(b"beta"):
                request_count += new_request_count
                stall_deadline = time.monotonic() + stall_seconds
            if b"done" in text:
                return blocks if request_count == replies.line_count else None
    except NoResponseError, LineTooLongError:
        return None
    return blocks if request_count == replies.line_count + 1 else None
