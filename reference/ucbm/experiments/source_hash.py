"""Hashes of the source files that compiled kernels and simulation results depend on."""

from functools import cache
from hashlib import sha256
from pathlib import Path
from time import time

lazy from psutil import Process

KERNEL_SOURCES = (
    "algorithms/allocators.py",
    "algorithms/phases.py",
    "algorithms/schedules.py",
    "baselines/berry.py",
    "baselines/constant_space.py",
    "baselines/herschkorn.py",
    "experiments/engine/*.py",
    "experiments/random_streams.py",
)
"""The files that define a function that is compiled."""

RESULT_SOURCES = (
    "algorithms/*.py",
    "baselines/*.py",
    "experiments/engine/*.py",
    "experiments/algorithm.py",
    "experiments/instances.py",
    "experiments/python_runner.py",
    "experiments/random_streams.py",
    "experiments/settings.py",
)
"""The files that can change the result of a setting."""


@cache
def compute_source_hash(patterns: tuple[str, ...] = RESULT_SOURCES) -> str:
    """Return a hash of the contents of the files, which is independent of the install directory."""
    source = "\0".join(path.read_text(encoding="utf-8") for path in list_source_files(patterns))
    return sha256(source.encode()).hexdigest()[:16]


def is_modified_since_start(patterns: tuple[str, ...]) -> bool:
    """Return whether this process may have imported an older version of one of the files."""
    start_time = Process().create_time()
    return any(start_time < path.stat().st_mtime <= time() for path in list_source_files(patterns))


def list_source_files(patterns: tuple[str, ...]) -> list[Path]:
    """Return the files of the package that match `patterns`, in a fixed order."""
    package_directory = Path(__file__).parents[1]
    return [path for pattern in patterns for path in sorted(package_directory.glob(pattern))]
