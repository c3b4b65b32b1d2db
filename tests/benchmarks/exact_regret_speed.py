"""Time `compute_exact_regret` at its largest accepted horizon, for several sizes.

Run: python -m tests.benchmarks.exact_regret_speed [--limits-only]
"""

import argparse
import time

from ucbm import ProblemSize, compute_exact_regret
from ucbm.algorithms.exact_regret_cost import find_maximum_horizon

CASES = [(2, 2, "sweep"), (10, 2, "queue"), (100, 2, "sweep"), (100, 3, "sweep"), (10, 5, "sweep")]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limits-only", action="store_true", help="do not compute the regret")
    arguments = parser.parse_args()
    for arm_count, memory_size, schedule in CASES:
        horizon = find_maximum_horizon(ProblemSize(arm_count, memory_size), schedule)
        start = time.process_time()
        if not arguments.limits_only:
            means = [(arm + 1) / (arm_count + 1) for arm in range(arm_count)]
            compute_exact_regret(means, memory=memory_size, horizon=horizon, schedule=schedule)
        seconds = time.process_time() - start
        print(
            f"| {arm_count} | {memory_size} | `{schedule}` | {horizon:,} | {seconds:.0f} |",
            flush=True,
        )
