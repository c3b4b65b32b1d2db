"""The lines of the port protocol."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.processes import run_cli
from ucbm.conformance.ports.protocol import (
    Beta,
    Done,
    Memory,
    ProtocolError,
    Pull,
    Skip,
    format_decimal,
    format_start,
    parse_message,
    parse_start,
)
from ucbm.testing import run_settings


@pytest.mark.parametrize(
    ("line", "message"),
    [
        *((line, Pull(3)) for line in (b"pull 3", b" pull\t3.0 \r", b"pull 3e+00", b"pull 0.3E1")),
        (b"\xef\xbb\xbfpull +3", Pull(3)),
        (b"pull -1", Pull(-1)),
        (b"beta 1.5 2", Beta(1.5, 2)),
        (b"memory 4 0.0 2", Memory((4, 0, 2))),
        (b"skip not  yet", Skip("not yet")),
        (b"done\r", Done()),
        *((line, None) for line in (b"", b"\r", b"# pull 1", b"  #x")),
    ],
)
def test_valid_lines_are_parsed(line, message):
    assert (type(parse_message(line)), parse_message(line)) == (type(message), message)


@pytest.mark.parametrize(
    "line",
    [b"pull", b"pull 1 2", b"pull 1.5", b"pull NaN", b"pull 1e999", b"pull 1_0", b"beta 1", b"3"],
)
def test_invalid_lines_are_rejected(line):
    with pytest.raises(ProtocolError, match="got the line"):
        parse_message(line)


tokens = st.sampled_from([b"pull", b"beta", b"memory", b"1", b"1e400", b"9" * 5000]) | st.binary()


@given(st.lists(tokens, max_size=4).map(b" ".join))
def test_any_line_is_a_message_or_a_printable_error(line):
    try:
        message = parse_message(line)
    except ProtocolError as error:
        message = error
        assert str(error).isprintable()  # noqa: PT017
    assert isinstance(message, Pull | Beta | Memory | Skip | Done | ProtocolError | None)


@given(run_settings())
def test_format_starts_go_there_and_back_in_any_order(settings):
    _, *keys = format_start(settings).decode().split()
    assert parse_start(" ".join(["start", "colour=red", *keys[::-1]])) == settings


@given(st.floats(0, 1))
def test_decimals_are_plain_and_exact(number):
    assert float(text := format_decimal(number)) == number
    assert text.replace(".", "").isdigit()


START = "start version=1 algorithm=ucb-m allocator=ucb1 schedule=sweep arms=2 memory=2 eta=1"


@pytest.mark.parametrize(
    ("lines", "exit_status", "expected"),
    [
        (f"{START} horizon=1\r\nreward 1\r\n\n", 0, "pull 0\ndone\n"),
        (f"{START} horizon=1 version=2\n", 0, "skip only version 1"),
        (f"{START} horizon=0\n", 0, "skip horizon must be at least 1"),
        (f"{START}\n", 0, "skip Object missing required field `horizon`"),
        (f"{START} horizon=1\nreward 7\n", 2, "expected 'reward X' with X from 0 to 1"),
        (f"{START} horizon=1\n", 2, "got the end of the input"),
        ("hello\n", 2, "expected a 'start' line"),
    ],
)
def test_the_reference_as_a_port(lines, exit_status, expected):
    process = run_cli("port", input=lines)
    assert process.returncode == exit_status
    assert expected in process.stdout + process.stderr
