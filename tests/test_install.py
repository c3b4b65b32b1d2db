"""The README's first command, on a copy of the project; then a wheel, and a git URL."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.processes import ENVIRONMENT, ROOT

PROJECT_PATHS = ["reference", "docs/ports", "pyproject.toml", "README.md", "LICENSE"]


def test_base_install_from_a_checkout_a_wheel_and_a_git_url(tmp_path):
    checkout, other_directory = tmp_path / "ucbm", tmp_path / "other"
    other_directory.mkdir()
    (checkout / "docs").mkdir(parents=True)
    for name in PROJECT_PATHS:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, checkout / name)
    path = f"{checkout}/.venv/bin:{Path(sys.executable).parent}:{ENVIRONMENT['PATH']}"

    def run_shell(script, directory=other_directory, expected_status=0):
        environment = ENVIRONMENT | {"PATH": path}
        process = subprocess.run(
            script, shell=True, cwd=directory, env=environment, capture_output=True, text=True
        )
        assert process.returncode == expected_status, process.stdout + process.stderr
        return process.stdout + process.stderr

    commit = "git -c user.name=a -c user.email=a@a commit -qm a"
    run_shell(f"git init -q && git add -A && {commit}", checkout)
    first_command = re.findall(r"```sh\n(.*)\n```", (ROOT / "README.md").read_text())[0]
    assert "It conforms at the exact level" in run_shell(first_command, checkout)

    run_shell(f"{sys.executable} -m hatchling build -t wheel", checkout)
    for source in (f"{checkout}/dist/*.whl", f"git+{checkout.as_uri()}"):
        run_shell(f"pip uninstall -qy ucbm && pip install -q --no-deps {source}")
        assert "4 of 4 cases passed" in run_shell("ucbm check --case '*-example' -- ucbm port")

    simulate = "ucbm simulate --instance linear --arms 5 --memory 2 --horizon 9 --runs 2"
    for command in (simulate, "ucbm reproduce --out output"):
        assert 'pip install ".[experiments]"' in run_shell(command, expected_status=2)
