"""Open a file or standard input, and read its text in blocks of whole lines."""

import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from gzip import BadGzipFile, GzipFile
from io import TextIOWrapper
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO, NamedTuple, cast

from ucbm.algorithms.types import InputError

MAX_LINE_LENGTH = 2**20
BLOCK_LENGTH = 2**18
GZIP_SIGNATURE = b"\x1f\x8b"


class Block(NamedTuple):
    """Consecutive lines. Each ends with a newline, except perhaps the last line of the file."""

    first_line: int
    text: str

    def enumerate_lines(self) -> Iterator[tuple[int, str]]:
        """Yield the number and the text of each line, without its newline."""
        return enumerate(self.text.removesuffix("\n").split("\n"), self.first_line)


@contextmanager
def open_seekable(path: Path) -> Iterator[IO[bytes]]:
    """Open `path`, where "-" is standard input. A pipe is first copied to a temporary file."""
    if str(path) == "-" and sys.stdin is None:
        raise InputError("standard input is closed")
    with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
        if file.seekable() and file.tell() == 0:
            yield file
            return
        with TemporaryFile() as copy:
            copyfileobj(file, copy)
            yield copy


def read_signature(file: IO[bytes]) -> bytes:
    """Return the first bytes of `file`, and leave it at its start."""
    file.seek(0)
    signature = file.read(8)
    file.seek(0)
    return signature


def iterate_blocks(file: IO[bytes], skipped_line_count: int = 0) -> Iterator[Block]:
    """Yield the text of `file`, decompressed, after its first `skipped_line_count` lines."""
    if read_signature(file).startswith(GZIP_SIGNATURE):
        file = cast("IO[bytes]", GzipFile(fileobj=file, mode="rb"))
    stream = TextIOWrapper(file, "utf-8-sig", "backslashreplace")
    line = skipped_line_count + 1
    try:
        for _ in range(skipped_line_count):
            stream.readline(MAX_LINE_LENGTH + 1)
        while text := stream.read(BLOCK_LENGTH):
            last_line_start = text.rfind("\n") + 1
            text += stream.readline(MAX_LINE_LENGTH + 1)
            if len(text) - last_line_start - text.count("\n", -1) > MAX_LINE_LENGTH:
                line += text.count("\n", 0, last_line_start)
                raise InputError(f"line {line} has more than {MAX_LINE_LENGTH:,} characters")
            yield Block(line, text)
            line += text.count("\n")
    except EOFError:
        raise InputError(f"the gzip stream is truncated, at or after line {line}") from None
    except (BadGzipFile, zlib.error) as error:
        raise InputError(f"the gzip stream is corrupt ({error})") from None
    finally:
        if not stream.closed:
            stream.detach()  # Otherwise the wrapper closes `file`.
