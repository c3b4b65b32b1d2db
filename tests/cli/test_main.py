"""The handling of invalid input by every command, and the packages that it loads."""

import json
import os
import subprocess
import sys
import tomllib
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.processes import ROOT, UCBM, run_cli
from ucbm import InputError
from ucbm.cli.main import COMMANDS, main
from ucbm.conformance.cases.recording import verify_trace
from ucbm.conformance.cases.traces import GOLDEN_DIRECTORY, read_trace


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "judge a saved run"),
        ("chek", "invalid choice"),
        ("check", "required: COMMAND"),
        ("check -- ./nowhere", "cannot run './nowhere': No such file"),
        ("check -- /", "cannot run '/'"),
        ("check --level close -- true", "invalid choice"),
        ("check --timeout nan -- true", "above 0"),
        ("check --tolerance 0.1 -- true", "requires --level paper"),
        ("check --case nothing -- true", "no case at the exact level is named 'nothing'"),
        ("check --trace nowhere.json -- true", "nowhere.json: No such file"),
        ("check --json nowhere/r.json -- true", "nowhere/r.json: No such file"),
        ("check --junit . -- true", "Is a directory"),
        ("check --case x --trace t.json -- true", "mutually exclusive"),
        ("check --trace t.json --json t.json -- true", "is the same file as the input"),
        ("check --profile p.toml -- true", "p.toml: No such file"),
        ("check --json r --save-input r -- true", "is the same file as --json"),
        ("record --arms 3 --memory 2 --out t.json", "--horizon T is required"),
        ("record --arms 3 --memory 2 --horizon 1e9 --out t.json", "at most 5,000,000"),
        ("record --arms 2 --memory 2 --horizon 2e5 --out t.json", "at most 150,000"),
        ("fuzz --cases 0 -- true", "at least 1"),
        ("fuzz -- ./nowhere", "cannot run"),
        ("fuzz --save nowhere/t.json -- true", "nowhere/t.json: No such file"),
        (f"check --json {os.devnull}/r.json -- true", "Not a directory"),
        ("audit log.csv", "--memory M is required"),
        ("audit nowhere.csv --arms 3 --memory 2", "nowhere.csv: No such file"),
        ("audit . --arms 3 --memory 2", "Is a directory"),
        ("audit log.csv --arms 3 --memory 1", "memory must be at least 2"),
        ("audit log.csv --arms 3 --memory 2 --alpha 0.2", "arms requires algorithm='ucb-m'"),
        ("audit log.csv --memory 2 --alpha 2", "strictly between 0 and 1"),
        (
            "audit log.csv --arms 3 --memory 2 --allocator moss --eta 1",
            "eta requires allocator='ucb1'",
        ),
        ("audit log.csv --arms 3 --memory 2 --json log.csv", "is the same file as"),
        ("audit log.csv --case ucb-m-ucb1-counts --arms 2", "remove --arms"),
        ("explain nothing", "no golden trace is named 'nothing'"),
        ("explain ucb-m-ucb1-counts --from 5", "past the last pull"),
        ("explain ucb-m-ucb1-counts --from 5 --picture p.svg", "a picture shows"),
        (f"traces --export {os.devnull}/x", "Not a directory"),
    ],
    ids=lambda value: value[:60],
)
def test_invalid_command_line_exits_2_with_the_cause(arguments, message, tmp_path):
    process = run_cli(*arguments.split(), cwd=tmp_path)
    assert (process.returncode, message in process.stderr) == (2, True), process.stderr


@pytest.mark.parametrize(
    ("arguments", "exit_status"), [("traces", 0), ("check --case *-opening -- true", 1)]
)
def test_closed_pipe_keeps_the_exit_status(arguments, exit_status):
    read, write = os.pipe()
    os.close(read)
    process = run_cli(
        *arguments.split(), capture_output=False, stdout=write, stderr=subprocess.PIPE
    )
    os.close(write)
    assert (process.returncode, process.stderr) == (exit_status, "")


def test_version_is_that_of_the_project():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert run_cli("--version").stdout == f"ucbm {project['version']}\n"


def test_a_terminal_without_unicode_still_gets_its_report():
    process = run_cli(
        "explain", "ucb-m-ucb1-counts", env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert (process.returncode, "pull 4" in process.stdout) == (0, True)


def test_a_terminal_gets_a_progress_bar():
    controller, terminal = os.openpty()
    arguments = "check", "--case", "*-example", "--", *UCBM, "port"
    subprocess.run(
        [*UCBM, *arguments], stderr=terminal, env=os.environ | {"TERM": "xterm"}, check=True
    )
    assert b"Checking" in os.read(controller, 2**16)
    assert run_cli(*arguments).stderr == ""
    os.close(controller)
    os.close(terminal)


def list_loaded_packages(code):
    """Return the packages outside the standard library that running `code` loads."""
    script = f"""
import sys
before = set(sys.modules)
try:
    {code}
except SystemExit:
    pass
print(*{{name.partition('.')[0] for name in set(sys.modules) - before}} - sys.stdlib_module_names)
"""
    process = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, input=""
    )
    return {name for name in process.stdout.splitlines()[-1].split() if not name.startswith("_")}


def test_the_algorithms_load_only_the_standard_library():
    use = "import ucbm; ucbm.restore(ucbm.snapshot(ucbm.QUCBM(2, allocator=ucbm.Thompson())))"
    assert list_loaded_packages(use) == {"ucbm"}


@pytest.mark.parametrize(
    ("arguments", "allowed"),
    [
        *(([command, "--help"], set()) for command in COMMANDS),
        (["port"], {"msgspec"}),
        (["explain", "ucb-m-thompson-posterior"], {"msgspec"}),
        (["audit", "-", "--arms", "3", "--memory", "2"], {"msgspec", "numpy"}),
        (["check", "--case", "*-posterior", "--", *UCBM, "port"], {"msgspec", "psutil"}),
    ],
    ids=lambda value: " ".join(value[:2] if isinstance(value, list) else sorted(value)),
)
def test_a_command_loads_only_what_it_uses(arguments, allowed):
    loaded = list_loaded_packages(f"from ucbm.cli.main import main; main({arguments})")
    assert loaded - {"typing_extensions"} == {"ucbm", *allowed}


arbitrary_json = st.recursive(
    st.none() | st.integers(-1, 9) | st.integers() | st.floats(0, 2) | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3),
)


@given(st.sampled_from(["ucb-m-thompson-posterior", "qucb-m-ucb1-queue-one-round"]), st.data())
def test_damaged_trace_is_explained_only_if_it_verifies(tmp_path_factory, name, data):
    trace = json.loads((GOLDEN_DIRECTORY / f"{name}.json").read_bytes())
    part = data.draw(st.sampled_from([trace, trace["settings"]]))
    part[data.draw(st.sampled_from(sorted(part)))] = data.draw(arbitrary_json)
    path = tmp_path_factory.mktemp("trace") / "t.json"
    path.write_text(json.dumps(trace))
    expected_status = 2
    with suppress(InputError):
        verify_trace(read_trace(path))
        expected_status = 0
    assert main(["explain", str(path)]) == expected_status


@pytest.mark.parametrize(("name", "is_suggested"), [("program", True), ("directory", False)])
def test_only_a_program_in_the_current_directory_is_suggested(name, is_suggested, tmp_path):
    (tmp_path / "program").touch(mode=0o755)
    (tmp_path / "directory").mkdir()
    process = run_cli("check", "--", name, cwd=tmp_path)
    assert (process.returncode, f"Did you mean ./{name}?" in process.stderr) == (2, is_suggested)
