"""The port's side of the protocol, for any Python policy. `ucbm port` serves the reference."""

import sys
from collections.abc import Callable
from contextlib import suppress

from ucbm.algorithms.randomness import Randomness
from ucbm.algorithms.types import InputError, Policy
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.ports.protocol import format_decimal, parse_start
from ucbm.text import quote_text


def serve(build: Callable[[Settings, Randomness], Policy]) -> None:
    """Play cases on standard input and output, until the input ends."""
    for line in sys.stdin.buffer:
        text = line.decode(errors="replace").strip()
        if not text:
            continue
        if text.split()[0] != "start":
            raise InputError(f"expected a 'start' line, got {quote_text(text)}")
        try:
            settings = parse_start(text)
            policy = build(settings, _ProtocolRandomness())
        except (InputError, NotImplementedError) as reason:
            _write_line(f"skip {reason}\n".encode())
            continue
        for _ in range(settings.horizon):
            policy.update(_request_number(b"pull %d\n" % policy.select(), b"reward"))
        _write_line(b"done\n")


class _ProtocolRandomness:
    """Requests Thompson's samples from the checker."""

    def betavariate(self, a: float, b: float, /) -> float:
        request = f"beta {format_decimal(a)} {format_decimal(b)}\n"
        return _request_number(request.encode(), b"sample")

    def random(self) -> float:
        raise InputError("a reward must be 0 or 1 when allocator=thompson")


def _write_line(line: bytes) -> None:
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()


def _request_number(request: bytes, expected_keyword: bytes) -> float:
    _write_line(request)
    reply = sys.stdin.buffer.readline()
    with suppress(ValueError):
        keyword, number = reply.split()
        if keyword == expected_keyword and 0 <= (value := float(number)) <= 1:
            return value
    actual = quote_text(reply.decode(errors="replace").strip()) if reply else "the end of the input"
    raise InputError(f"expected '{expected_keyword.decode()} X' with X from 0 to 1, got {actual}")
