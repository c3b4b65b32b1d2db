"""Run the command line, and build the implementations that several tests share."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from random import Random

from ucbm.conformance.check import list_standard_tasks
from ucbm.conformance.diagnosis.variant import VariantPolicy
from ucbm.conformance.ports.implementation import InProcessImplementation

ROOT = Path(__file__).parents[2]
UCBM = [sys.executable, "-m", "ucbm"]
# PYTHONUNBUFFERED would hide a port that never flushes.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}


def run_cli(*arguments, **options):
    """Run the command, and assert that it prints no traceback."""
    options = {"capture_output": True, "text": True, "env": ENVIRONMENT, "timeout": 200} | options
    process = subprocess.run([*UCBM, *map(str, arguments)], **options)
    assert "Traceback" not in process.stderr
    return process


def build_port_command(name, *arguments):
    """Return the arguments that run a port from tests/conformance/fixtures."""
    return ["--", sys.executable, ROOT / "tests/conformance/fixtures" / f"{name}.py", *arguments]


@cache
def get_standard_tasks(level):
    return list_standard_tasks(level)


def list_short_tasks(level):
    return [task for task in get_standard_tasks(level) if task.settings.horizon < 1_000]


class VariantImplementation(InProcessImplementation):
    """Plays by `rules`. With a `seed`, Thompson has its own generator, reseeded for each case."""

    def __init__(self, rules, seed=None):
        self.shared_slots = {}
        super().__init__(
            lambda settings, rng: VariantPolicy(
                settings,
                rules,
                rng if seed is None else Random(seed),
                shared_slots=self.shared_slots,
            )
        )

    def restart(self):
        self.shared_slots.clear()
