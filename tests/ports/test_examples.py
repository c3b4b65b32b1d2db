"""The example ports in docs/ports build without a warning, and conform."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PORTS = Path(__file__).parents[2] / "docs" / "ports"


def find_tool(name):
    """Return the path of a program. A missing one is a skip, or in CI a failure."""
    if path := shutil.which(name):
        return path
    end_test = pytest.fail if "CI" in os.environ else pytest.skip
    return end_test(f"{name} is not installed")


def compile_port(directory, *command):
    process = subprocess.run([*command, "-o", directory / "port"], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return [directory / "port"]


def build_c(directory, *flags):
    strict = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    return compile_port(
        directory, find_tool("cc"), *strict, "-O2", *flags, *PORTS.glob("c/*.c"), "-lm"
    )


def build_single_precision_c(directory):
    return build_c(directory, "-DSINGLE_PRECISION")


def build_javascript(directory):
    return [find_tool("node"), PORTS / "javascript" / "adapter.mjs"]


def build_rust(directory):
    source = PORTS / "rust" / "adapter.rs"
    return compile_port(
        directory, find_tool("rustc"), "--edition=2024", "--deny=warnings", "-O", source
    )


def build_python(directory):
    return [sys.executable, PORTS / "python" / "adapter.py"]


@pytest.mark.parametrize(
    ("build", "level", "profile"),
    [
        (build_c, "exact", ""),
        (build_single_precision_c, "exact", ""),
        (build_single_precision_c, "paper", "max_horizon = 1000"),
        (build_javascript, "exact", ""),
        (build_rust, "exact", ""),
        (build_python, "exact", "max_horizon = 1000"),
    ],
)
def test_an_example_conforms_with_no_skips(build, level, profile, tmp_path):
    (tmp_path / "profile.toml").write_text(profile)
    report = tmp_path / "report.json"
    options = ["--level", level, "--profile", tmp_path / "profile.toml", "--json", report]
    command = [sys.executable, "-m", "ucbm", "check", *options, "--", *build(tmp_path)]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    assert {case["status"] for case in json.loads(report.read_bytes())["cases"]} == {"pass"}


@pytest.mark.parametrize("build", [build_c, build_javascript, build_rust, build_python])
def test_an_example_keeps_the_rules_that_the_checker_never_tries(build, tmp_path):
    """It skips an unknown version, ignores an unknown key, and gives Thompson only 0 or 1."""
    keys = "horizon=2 new_memory=9 memory=2 arms=1 schedule=sweep allocator=thompson"
    script = f"start version=2\nstart algorithm=ucb-m {keys} version=1\n"
    replies = {"beta": "sample 0.25\n", "pull": "reward 0.5\n"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    messages = []
    with subprocess.Popen(build(tmp_path), **pipes) as port:
        port.stdin.write(script)
        for line in port.stdout:
            keyword, *numbers = line.split()
            messages.append((keyword, *map(float, numbers)) if keyword in replies else (keyword,))
            if keyword == "done":
                break
            port.stdin.write(replies.get(keyword, ""))
    assert port.returncode == 0
    assert (messages[0], messages[-1]) == (("skip",), ("done",))
    assert messages.count(("pull", 0)) == 2
    assert len({("beta", 2, 1), ("beta", 1, 2)}.intersection(messages)) == 1
