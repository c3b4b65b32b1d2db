"""Time the engine on one core, against a plain simulator in C and against PyPI's fastest.

    python tests/benchmarks/engine_speed.py [grid] [--horizon T] [--memory M ...] [--seconds S]
    python tests/benchmarks/engine_speed.py unseen [--horizon T]
    python tests/benchmarks/engine_speed.py peers --python PYTHON

`grid` uses the paper's finite instances, and `unseen` draws other instances and parameters. The
engine and C alternate, in CPU time, and both times include drawing each run's arms. It needs a C
compiler. `peers` needs `pip install xbandits`, and a PYTHON that has pymab 2. The exit status is 1
if a ratio is below its goal.
"""

import argparse
import ctypes
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from statistics import median

import numpy as np
lazy from xbandits.algo import ucb
lazy from xbandits.core.rollout import play

from ucbm.experiments import Algorithm, Finite, Reservoir, Setting, instance_named
from ucbm.experiments.engine.runner import run_compiled
from ucbm.experiments.instances import FINITE_NAMES
from ucbm.experiments.simulation import compute_batch_size

MIN_RATIO = 2
C_ALLOCATORS = ("ucb1", "moss", "thompson")
VARIANTS = {
    "UCB-M (η = 1)": {"allocator": "ucb1", "eta": 1.0},
    "UCB-M (η = 0.2)": {"allocator": "ucb1", "eta": 0.2},
    "TS-M": {"allocator": "thompson"},
    "MOSS-M": {"allocator": "moss"},
}


@cache
def load_c_library():
    with tempfile.TemporaryDirectory() as build_directory:
        source, library_path = (
            Path(__file__).with_name("plain.c"),
            Path(build_directory, "plain.so"),
        )
        command = ["cc", "-O2", "-shared", "-fPIC", "-o", library_path, source, "-lm"]
        subprocess.run(command, check=True)
        library = ctypes.CDLL(library_path)
    int32, int64, double = ctypes.c_int, ctypes.c_int64, ctypes.c_double
    library.run_ucb_m.argtypes = [
        ctypes.c_void_p,
        double,
        int32,
        int32,
        int32,
        double,
        int64,
        int64,
    ]
    library.run_ucb_m.restype = double
    library.set_seed.argtypes = [int64]
    return library


def simulate_in_c(setting, run_index):
    """Return the regret of one run of UCB-M or QUCB-M."""
    instance, algorithm, rng = setting.instance, setting.algorithm, np.random.default_rng(run_index)
    if isinstance(instance, Finite):
        means = rng.permutation(instance.means)
    else:
        means = instance.draw_means(rng, setting.arm_count)
    library = load_c_library()
    library.set_seed(rng.integers(2**63))
    parameters = algorithm.memory, C_ALLOCATORS.index(algorithm.allocator), algorithm.eta or 1
    regret = 0.0
    for _, start, length, pool_size in setting.rounds:
        pull_count = min(length, setting.horizon - start)
        arguments = means.ctypes.data, instance.best, pool_size, *parameters, length, pull_count
        regret += library.run_ucb_m(*arguments)
    return regret


def measure_seconds(function, min_seconds):
    """Return the mean CPU time of `function(0)`, `function(1)`, …, called for `min_seconds`."""
    start, call_count = time.process_time(), 0
    while call_count == 0 or time.process_time() - start < min_seconds:
        function(call_count)
        call_count += 1
    return (time.process_time() - start) / call_count


def measure_speeds(setting, min_seconds, repeat_count=3):
    """Return million pulls a second by the engine and by C, from the trial of median ratio."""
    run_compiled(replace(setting, horizon=1), range(1))
    load_c_library()
    size = min(compute_batch_size(setting), setting.runs)  # As `simulate` divides the runs.

    def run_batch(index):
        run_compiled(setting, range(index * size, (index + 1) * size))

    trials = []
    for _ in range(repeat_count):
        engine_seconds = measure_seconds(run_batch, min_seconds) / size
        c_seconds = measure_seconds(lambda index: simulate_in_c(setting, index), min_seconds)
        trials.append((setting.horizon / engine_seconds / 1e6, setting.horizon / c_seconds / 1e6))
    return sorted(trials, key=lambda speeds: speeds[0] / speeds[1])[repeat_count // 2]


def print_row(cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def report_ratios(ratios):
    slow_count = sum(ratio < MIN_RATIO for ratio in ratios)
    print(
        f"{slow_count} of {len(ratios)} settings are below {MIN_RATIO}x. "
        f"Minimum {min(ratios):.1f}x, median {median(ratios):.1f}x."
    )
    return slow_count == 0


def run_grid(arguments):
    """Print the ratios on the paper's finite instances, with K = 100 and 100 runs."""
    print_row(["M", *VARIANTS])
    print_row(["---"] * (1 + len(VARIANTS)))
    ratios = []
    for memory_size in arguments.memory:
        cells = []
        for variant in VARIANTS.values():
            algorithm = Algorithm("ucb-m", memory_size, **variant)
            for name in arguments.instances:
                setting = Setting(instance_named(name), algorithm, arguments.horizon, 100, points=1)
                ratios.append(np.divide(*measure_speeds(setting, arguments.seconds)))
            cells.append(" / ".join(f"{r:.1f}" for r in ratios[-len(arguments.instances) :]))
        print_row([memory_size, *cells])
    return report_ratios(ratios)


def run_unseen(arguments):
    """Print the ratios on random instances, sizes and values of η."""
    rng, ratios = np.random.default_rng(arguments.seed), []
    for allocator in C_ALLOCATORS * 10:
        memory_size = round(2 * 30 ** rng.random())
        eta = round(0.1 * 20 ** rng.random(), 2) if allocator == "ucb1" else None
        a, b = np.round(0.3 * 30 ** rng.random(2), 1)
        if rng.random() < 0.3:
            instance, name = Reservoir(a, b), "qucb-m"
        else:
            means = rng.beta(a, b, round(3 * 300 ** rng.random()))
            instance, name = Finite(means, f"Beta({a}, {b})"), "ucb-m"
        algorithm = Algorithm(name, memory_size, allocator, eta)
        setting = Setting(instance, algorithm, arguments.horizon, 100)
        ratios.append(np.divide(*measure_speeds(setting, arguments.seconds)))
        print(f"{ratios[-1]:5.1f}x  {algorithm} on {instance}", flush=True)
    return report_ratios(ratios)


def measure_pymab_speed(python, means):
    """Return pymab's version, and million pulls a second."""
    command = [python, Path(__file__).with_name("pymab_simulation.py"), *map(str, means)]
    release, speed = subprocess.check_output(command, text=True).split()
    return release, float(speed)


def measure_xbandits_speed(means, run_count, min_seconds, horizon=1000):
    """Return million pulls a second, on rewards that are drawn before the timing."""
    uniforms = np.random.default_rng(0).random((run_count, horizon, len(means)))
    arguments = (uniforms < means).astype(float), ucb.initialize, ucb.select_arm, ucb.update
    return run_count * horizon / measure_seconds(lambda _: play(*arguments), min_seconds) / 1e6


def run_peers(arguments):
    """Print million pulls a second for unconstrained UCB1, which all four simulators have."""
    release, _ = measure_pymab_speed(arguments.python, [0.5, 0.5])
    print_row(["K", "engine", "C", f"xbandits {version('xbandits')}", f"pymab {release}"])
    print_row(["---"] * 5)
    is_fastest = True
    for arm_count in 2, 10, 100:
        instance = instance_named("linear", arm_count)
        setting = Setting(instance, Algorithm("ucb-m", arm_count), 10**6, 1)
        run_counts = 100, 1000, 20_000 // arm_count
        speeds = (
            *measure_speeds(setting, arguments.seconds),
            max(measure_xbandits_speed(instance.means, n, arguments.seconds) for n in run_counts),
            measure_pymab_speed(arguments.python, instance.means)[1],
        )
        print_row([arm_count, *(f"{speed:.3g}" for speed in speeds)])
        is_fastest &= speeds[0] == max(speeds)
    return is_fastest


if __name__ == "__main__":
    parts = {"grid": run_grid, "unseen": run_unseen, "peers": run_peers}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, default="grid")
    parser.add_argument("--horizon", type=int, default=10**4)
    parser.add_argument("--instances", nargs="+", choices=FINITE_NAMES, default=FINITE_NAMES)
    parser.add_argument("--memory", nargs="+", type=int, default=[2, 5, 10, 20, 50, 100])
    parser.add_argument("--seconds", type=float, default=0.03, help="of each timing")
    parser.add_argument("--seed", type=int, default=0, help="of `unseen`")
    parser.add_argument("--python", default=sys.executable, help="of `peers`")
    arguments = parser.parse_args()
    sys.exit(0 if parts[arguments.part](arguments) else 1)
