"""The writer never destroys an input or an earlier output, and one failure loses nothing else."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from ucbm import InputError
from ucbm.outputs import STANDARD_OUTPUT, Outputs, write_file


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("source").write_text("original")
    Path("hard-link").hardlink_to("source")
    Path("symbolic-link").symlink_to("source")
    return Path("source")


@pytest.mark.parametrize("name", ["source", "hard-link", "symbolic-link"])
@pytest.mark.parametrize(
    "readers",
    [
        {"inputs": ["source"]},
        {"port_command": ["python", "source"]},
        {"port_command": ["port", "--table=source"]},
        {"port_command": ["sh", "-c", "python './source'; true"]},
    ],
)
def test_output_that_is_read_by_the_command_is_rejected(source, name, readers):
    with pytest.raises(InputError, match=f"--json {name} is the same file as"):
        Outputs({"--json": Path(name)}, **readers)
    assert source.read_text() == "original"


@pytest.mark.parametrize("names", [("new", "./new"), ("source", "hard-link"), ("-", "-")])
def test_two_outputs_to_one_file_are_rejected(source, names):
    with pytest.raises(InputError, match=r"--junit .* is the same file as --json"):
        Outputs({"--json": Path(names[0]), "--junit": Path(names[1])})


@pytest.mark.parametrize("name", [".", "missing/report.json", "source/report.json"])
def test_unwritable_output_is_rejected_at_the_start(source, name):
    with pytest.raises(InputError, match=f"cannot write --json {name}"):
        Outputs({"--json": Path(name)})


def test_replacement_follows_a_link_and_keeps_the_permissions(source):
    source.chmod(0o640)
    write_file(Path("symbolic-link"), b"new")
    assert (source.read_text(), source.stat().st_mode & 0o777) == ("new", 0o640)
    assert sorted(os.listdir()) == ["hard-link", "source", "symbolic-link"]  # noqa: PTH208


def test_output_that_is_the_port_module_is_rejected(source):
    source.rename("port.py")
    with pytest.raises(InputError, match="the port's argument"):
        Outputs({"--json": Path("port.py")}, port_command=["python", "-m", "port"])


def test_closed_standard_output_loses_no_file(source):
    command = f"{sys.executable} -m ucbm record --arms 3 --memory 2 --horizon 9 --out source >&-"
    assert subprocess.run(["sh", "-c", command]).returncode == 0
    assert "ucbm-trace" in source.read_text()


def test_pipe_is_written_in_place(source):
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_file(Path("pipe"), b"report")
    assert os.read(reader, 99) == b"report"
    os.close(reader)


def test_text_moves_to_standard_error_when_an_output_is_standard_output(capfd):
    outputs = Outputs({"--json": STANDARD_OUTPUT, "--junit": None})
    outputs.print("verdict")
    assert (outputs.write("--json", lambda: b"{}"), outputs.write("--junit", bytes)) == (
        True,
        False,
    )
    assert (outputs.finish(0), *capfd.readouterr()) == (0, "{}", "verdict\n")


@pytest.mark.parametrize(("status", "expected_status"), [(0, 2), (1, 1)])
def test_failed_output_loses_no_other_output(source, capfd, status, expected_status):
    outputs = Outputs({"--csv": Path("/dev/full"), "--plot": source, "--json": Path("report")})
    assert not outputs.write("--csv", lambda: b"rows")
    assert not outputs.write("--plot", lambda: bytes(1 // 0))
    assert outputs.write("--json", lambda: b"{}")
    assert outputs.finish(status) == expected_status
    errors = capfd.readouterr().err
    assert "--csv /dev/full: No space left" in errors
    assert "--plot source: " in errors
    assert (source.read_text(), Path("report").read_text()) == ("original", "{}")


COMMAND = """
import sys
from pathlib import Path
from ucbm.outputs import Outputs
outputs = Outputs({"--json": Path("source")})
outputs.print("verdict")
outputs.write("--json", lambda: b"x" * 5000)
sys.exit(outputs.finish(0))
"""


def test_closed_pipe_keeps_the_exit_status_and_the_files(source):
    reader, writer = os.pipe()
    os.close(reader)
    process = subprocess.run([sys.executable, "-c", COMMAND], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (process.returncode, process.stderr, source.stat().st_size) == (0, b"", 5000)


def test_partial_write_keeps_the_previous_file(source):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    command = [sys.executable, "-B", "-c", COMMAND]
    process = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit_file_size)
    assert (process.returncode, process.stdout, source.read_text()) == (2, "verdict\n", "original")
    assert "cannot write --json source: File too large" in process.stderr
    assert len([*Path().iterdir()]) == 3
