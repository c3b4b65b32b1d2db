"""Time `ucbm simulate` as a whole command, on one core, from a tiny input to very large ones.

python tests/benchmarks/simulate_speed.py [REPEAT_COUNT]
"""

import resource
import subprocess
import sys

CASES = (
    "--help",
    "--instance linear --horizon 1000 --runs 10",
    "--instance linear",
    "--instance linear --arms 1000 --memory 20 --horizon 1e7 --runs 10",
    "--instance linear --arms 1000 --memory 1000 --allocator thompson --horizon 1e7 --runs 1",
    "--instance linear --arms 1e6 --runs 10",
    "--instance linear --horizon 1e9 --runs 1",
    "--instance linear --horizon 100 --runs 1e5",
    "--means 0.5,0.5,0.5 --allocator thompson --runs 10",
    "--beta 2 5 --memory 4 --allocator moss --horizon 1e7 --runs 20",
)


def measure_cpu_seconds(flags: str) -> float:
    """Return the CPU time of one command, including its child processes."""
    command = [sys.executable, "-m", "ucbm", "simulate", "--jobs", "1", *flags.split()]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


if __name__ == "__main__":
    repeat_count = int(sys.argv[1]) if sys.argv[1:] else 3  # The first run may compile.
    print("| `ucbm simulate --jobs 1` with | CPU seconds |\n|---|---|")
    for flags in CASES:
        seconds = min(measure_cpu_seconds(flags) for _ in range(repeat_count))
        print(f"| `{flags}` | {seconds:.1f} |", flush=True)
