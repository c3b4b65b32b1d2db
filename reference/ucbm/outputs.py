"""Write a command's output files, without destroying an input or an earlier output."""

import errno
import os
import stat
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import TextIO

from ucbm.algorithms.types import InputError
from ucbm.text import escape_unprintable

STANDARD_OUTPUT = Path("-")
CANNOT_RUN = 2
"""The exit status of a command that could not do its job."""

type FileIdentity = tuple[int, int] | str


def write_file(path: Path, content: bytes) -> None:
    """Replace a regular file atomically, or write to a device or a pipe. An OSError names `path`.

    A symbolic link is followed, and a replaced file keeps its permissions.
    """
    try:
        status = _stat_if_exists(path)
        if status is None or stat.S_ISREG(status.st_mode):
            _replace_file(Path(os.path.realpath(path)), content, status)
        else:
            path.write_bytes(content)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def _replace_file(path: Path, content: bytes, previous: os.stat_result | None) -> None:
    temporary_path = path.with_name(f".ucbm-{os.urandom(6).hex()}.tmp")
    try:
        with temporary_path.open("xb") as file:
            if previous is not None:
                temporary_path.chmod(stat.S_IMODE(previous.st_mode))
            file.write(content)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


class Outputs:
    """The output files and the terminal text of one command.

    `paths` maps each option, such as "--json", to its path or to None. `inputs` are the paths that
    the command reads, where "-" is standard input. `port_command` is a port's command line. The
    constructor raises InputError for an output that is unwritable, or is the same file as an input,
    an argument of the port or another output. A later failure is recorded, and `finish` reports it.
    """

    def __init__(
        self,
        paths: Mapping[str, Path | None],
        inputs: Iterable[Path | str] = (),
        port_command: Iterable[str] = (),
    ) -> None:
        self._paths: dict[str, Path] = {}
        self._errors: list[str] = []
        self._owners: dict[FileIdentity | None, str] = {}
        for path in _list_port_files([*port_command]):
            self._owners[_identify_file(path)] = f"the port's argument {path}"
        for name in inputs:
            identity = _identify_stream(sys.stdin) if str(name) == "-" else _identify_file(name)
            self._owners[identity] = f"the input {name}"
        for option, output_path in paths.items():
            if output_path is not None:
                self.add_path(option, output_path)

    def add_path(self, option: str, path: Path) -> None:
        """Validate one more output, whose `path` was not known at the start."""
        if _is_standard_output(path):
            identities: list[FileIdentity | None] = ["-", _identify_stream(sys.stdout)]
        else:
            _validate_writable(option, path)
            identities = [_identify_file(path)]
        for identity in filter(None, identities):
            if identity in self._owners:
                raise InputError(f"{option} {path} is the same file as {self._owners[identity]}")
            self._owners[identity] = f"{option} {path}"
        self._paths[option] = path

    def print(self, text: str, end: str = "\n") -> None:
        """Write and flush `text`: to standard error, if an output file is standard output."""
        stream = sys.stderr if "-" in self._owners else sys.stdout
        self._write_stream(stream, (text + end).encode(stream.encoding, "backslashreplace"))

    def write(self, option: str, render: Callable[[], bytes]) -> bool:
        """Write the result of `render` if `option` has a path. Return whether it was written."""
        if (path := self._paths.get(option)) is None:
            return False
        try:
            if _is_standard_output(path):
                return self._write_stream(sys.stdout, render())
            write_file(path, render())
        except Exception as error:  # Any failure of one output must leave the others intact.
            reason = error.strerror if isinstance(error, OSError) else None
            self._errors.append(f"cannot write {option} {path}: {reason or error}")
            return False
        return True

    def finish(self, exit_status: int) -> int:
        """Report the failed writes. Return `exit_status`, or 2 in place of 0 if a write failed."""
        for error in self._errors:
            message = f"ucbm: error: {escape_unprintable(error)}\n"
            self._write_stream(sys.stderr, message.encode(sys.stderr.encoding, "backslashreplace"))
        return CANNOT_RUN if self._errors and exit_status == 0 else exit_status

    def _write_stream(self, stream: TextIO, content: bytes) -> bool:
        try:
            stream.flush()
            stream.buffer.write(content)
            stream.buffer.flush()
        except OSError as error:
            # Discard the buffered bytes and all later ones, so that the exit does not fail too.
            with Path(os.devnull).open("wb") as null_device:
                os.dup2(null_device.fileno(), stream.fileno())
            if stream is sys.stdout and not isinstance(error, BrokenPipeError):
                self._errors.append(f"cannot write standard output: {error.strerror}")
            return False
        return True


def _stat_if_exists(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except FileNotFoundError:
        return None


def _identify_file(path: Path | str) -> FileIdentity | None:
    """Return a value that all names of one regular file share. A device or a pipe has none."""
    try:
        status = _stat_if_exists(Path(path))
    except OSError, ValueError:
        return None
    return os.path.realpath(path) if status is None else _identify_status(status)


def _identify_stream(stream: TextIO) -> FileIdentity | None:
    try:
        return _identify_status(os.fstat(stream.fileno()))
    except OSError, ValueError, AttributeError:
        return None


def _identify_status(status: os.stat_result) -> FileIdentity | None:
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _is_standard_output(path: Path) -> bool:
    """Return whether `path` is "-", or another name of the stream, such as /dev/stdout."""
    with suppress(OSError, ValueError):
        if path != STANDARD_OUTPUT and path != Path(os.devnull):
            return os.path.samestat(path.stat(), os.fstat(sys.stdout.fileno()))
    return path == STANDARD_OUTPUT


def _list_port_files(command: list[str]) -> list[Path]:
    """Return the existing files that `command` names, also as a module or in a shell string."""
    names = [*command, *(part for word in command for part in word.replace("=", " ").split())]
    names += [name.strip("'\";<>") for name in names]
    for module in [name.replace(".", "/") for flag, name in pairwise(names) if flag == "-m"]:
        names += f"{module}.py", f"{module}/__main__.py"
    names += [str(Path(entry, word)) for word in command[:1] for entry in os.get_exec_path()]
    return [Path(name) for name in names if isinstance(_identify_file(name), tuple)]


def _validate_writable(option: str, path: Path) -> None:
    try:
        status = _stat_if_exists(path)
        if status is not None and stat.S_ISDIR(status.st_mode):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        if status is not None and not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        if status is None or stat.S_ISREG(status.st_mode):
            probe_path = Path(os.path.realpath(path)).with_name(f".ucbm-{os.urandom(6).hex()}.tmp")
            probe_path.touch(exist_ok=False)
            probe_path.unlink()
    except OSError as error:
        raise InputError(f"cannot write {option} {path}: {error.strerror}") from None
