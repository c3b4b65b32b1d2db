"""Measure the CPU time and the peak memory of the whole `ucbm audit` command.

python tests/benchmarks/audit_speed.py [--rows N] [--directory DIR] [SCENARIO ...]

Each scenario's log is audited as written, and again with wrong pulls appended to each run.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from random import Random
from typing import NamedTuple

from ucbm.testing import Settings


class Scenario(NamedTuple):
    arms: int | None
    memory: int
    allocator: str = "ucb1"
    is_binary: bool = True
    run_count: int = 1


SCENARIOS = {
    "ucb1": Scenario(100, 4),
    "ucb1-rounded": Scenario(100, 4, is_binary=False),
    "moss": Scenario(100, 4, "moss"),
    "thompson": Scenario(100, 4, "thompson"),
    "qucb-m": Scenario(None, 4),
    "memory-100": Scenario(1000, 100),
    "memory-100000": Scenario(100_000, 100_000),
    "runs-1000": Scenario(6, 3, run_count=1000),
}


def generate_rows(scenario, row_count):
    rng = Random(1)
    policy = Settings(
        algorithm="ucb-m" if scenario.arms else "qucb-m",
        allocator=scenario.allocator,
        schedule="sweep",
        arms=scenario.arms,
        memory=scenario.memory,
        alpha=None if scenario.arms else "0.347",
        eta=1.0 if scenario.allocator == "ucb1" else None,
        horizon=row_count,
    ).reference(rng)
    for _ in range(row_count):
        arm = policy.select()
        mean = (arm * 0.618034 + 0.3) % 1
        reward = float(rng.random() < mean) if scenario.is_binary else mean * rng.random()
        policy.update(reward)
        yield f"{arm},{reward:.0f}" if scenario.is_binary else f"{arm},{reward:.4f}"


def write_log(path, scenario, row_count):
    """All runs make the same pulls, and are interleaved."""
    with path.open("w") as file:
        file.write("run,arm,reward\n")
        for row in generate_rows(scenario, row_count // scenario.run_count):
            file.writelines(f"{run},{row}\n" for run in range(scenario.run_count))


def measure_audit(path, scenario):
    arguments = ["--memory", scenario.memory, "--allocator", scenario.allocator]
    arguments += ["--arms", scenario.arms] if scenario.arms else ["--alpha", "0.347"]
    arguments += ["--run-column", "run"] if scenario.run_count > 1 else []
    command = [sys.executable, "-m", "ucbm", "audit", path, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    return os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--directory", type=Path, help="keep the logs here, and reuse them")
    parser.add_argument("scenarios", nargs="*", choices=SCENARIOS, metavar="SCENARIO")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name in arguments.scenarios or SCENARIOS:
            scenario = SCENARIOS[name]
            path = Path(arguments.directory or temporary_directory, f"{name}-{arguments.rows}.csv")
            if not path.exists():
                write_log(path, scenario, arguments.rows)
            failing_path = Path(temporary_directory, "failing.csv")
            with failing_path.open("wb") as file, path.open("rb") as source:
                shutil.copyfileobj(source, file)
                for _ in range(300):
                    file.writelines(b"%d,1,0\n" % run for run in range(scenario.run_count))
            for each_path in (path, failing_path):
                status, seconds, peak_kib = measure_audit(each_path, scenario)
                print(
                    f"{name:14} exit {status} {seconds:6.2f} s "
                    f"{arguments.rows / seconds:11,.0f} rows/s {peak_kib / 1024:5.0f} MiB",
                    flush=True,
                )


if __name__ == "__main__":
    main()
