"""Compiled code is cached where possible, is never stale, and survives a damaged cache."""

import inspect
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core.event import install_recorder

import ucbm
from ucbm.experiments.engine import baselines, environment, lockstep, streaks, thompson, ucb_m
from ucbm.experiments.engine.compiler import Kernel
from ucbm.experiments.source_hash import KERNEL_SOURCES, list_source_files

SIMULATION = """
from ucbm.experiments import Algorithm, Finite, Setting, simulate

setting = Setting(Finite([0.1, 0.9]), Algorithm("constant-space"), 9000, 1)
print(simulate(setting, jobs=1).regrets[0])
"""
EDIT = """
from ucbm.baselines import constant_space

with open(constant_space.__file__, "a") as source:
    source.write("def compute_visit_length(level, precision): return 10")
"""


@pytest.fixture
def is_compiled_on_load(tmp_path):
    """Return a function that loads a kernel as a new process does, and tells if it compiled."""
    source = tmp_path / "kernel.py"
    source.write_text("def increment(array): array[0] += 1")

    def load_kernel():
        array = np.zeros(1)
        with install_recorder("numba:compile") as recorder:
            Kernel(runpy.run_path(str(source), run_name="__main__")["increment"])(array)
        assert array[0] == 1
        return bool(recorder.buffer)

    return load_kernel


def find_cache_file(tmp_path, suffix):
    cache_directory = Path(os.environ.get("NUMBA_CACHE_DIR") or tmp_path)
    return max(cache_directory.rglob(f"kernel.increment*{suffix}"), key=os.path.getmtime)


@pytest.mark.parametrize("suffix", [".nbi", ".nbc"])
@pytest.mark.parametrize("fraction", [0, 0.5])
def test_truncated_cache_file_is_replaced(is_compiled_on_load, tmp_path, suffix, fraction):
    assert [is_compiled_on_load(), is_compiled_on_load()] == [True, False]
    path = find_cache_file(tmp_path, suffix)
    os.truncate(path, int(path.stat().st_size * fraction))
    assert [is_compiled_on_load(), is_compiled_on_load()] == [True, False]


@pytest.mark.parametrize("suffix", [".nbi", ".nbc"])
def test_unwritable_cache_file_is_bypassed(is_compiled_on_load, tmp_path, suffix):
    is_compiled_on_load()
    path = find_cache_file(tmp_path, suffix)
    path.unlink()
    path.mkdir()  # Unlike a permission, this also stops root.
    assert [is_compiled_on_load(), is_compiled_on_load()] == [True, True]


def test_cache_key_covers_every_function_that_kernels_import():
    paths = {
        Path(inspect.getfile(value))
        for module in (baselines, environment, lockstep, streaks, thompson, ucb_m)
        for value in vars(module).values()
        if inspect.isfunction(value) and value.__module__.startswith("ucbm.")
    }
    assert paths <= set(list_source_files(KERNEL_SOURCES))
    assert {path.parent.name for path in paths} >= {"algorithms", "baselines"}


def test_read_only_install_is_cached_until_a_formula_changes(tmp_path):
    package = tmp_path / "site" / "ucbm"
    ignore = shutil.ignore_patterns("__pycache__", "conformance")
    shutil.copytree(Path(ucbm.__file__).parent, package, ignore=ignore)
    (package / "experiments" / "engine" / "__pycache__").touch()

    def compute_regret(cache_home, prefix=""):
        variables = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
        variables |= {"PYTHONPATH": str(package.parent), "XDG_CACHE_HOME": str(cache_home)}
        command = [sys.executable, "-c", prefix + SIMULATION]
        return float(subprocess.check_output(command, env=variables))

    # The edit follows the import of the old formula, which must not be cached as the new one.
    shutil.copy(package / "baselines" / "constant_space.py", tmp_path / "original.py")
    assert compute_regret(tmp_path / "cache", EDIT) == pytest.approx(219 * 0.8)
    assert not [*(tmp_path / "cache").rglob("*.nbc")]
    assert compute_regret(tmp_path / "cache") == pytest.approx(10 * 0.8)
    assert [*(tmp_path / "cache").rglob("*.nbc")]
    shutil.copy(tmp_path / "original.py", package / "baselines" / "constant_space.py")
    assert compute_regret(tmp_path / "cache") == pytest.approx(219 * 0.8)
