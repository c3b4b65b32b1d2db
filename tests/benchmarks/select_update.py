"""Time `select` plus `update` against the matching policies of river and pymab.

    python tests/benchmarks/select_update.py PYTHON

It needs river, from the `peers` extra, and a PYTHON that has the latest pymab. pymab 2 is written
in Rust, and has wheels only up to Python 3.14.

A peer runs its plain policy on M arms, so it ranks as many arms as ucbm does, and evicts none.
The implementations alternate, and each gets its minimum CPU time.
"""

from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from itertools import product
from math import log
from pathlib import Path
from subprocess import PIPE, Popen

import numpy as np
from river.bandit import UCB, ThompsonSampling
from workload import MEANS, PULL_COUNT, UNIFORMS, measure_rate

import ucbm

PEER_POLICIES = {
    "UCB1": "UCB1",
    "QUCB-M": "UCB1",
    "MOSS": "MOSS",
    "Thompson(rng=Generator)": "Thompson",
    "Thompson(seed=…)": "Thompson",
}
MAX_RIVER_MEMORY = 10
"""Above it river is several times slower than pymab, and takes most of the benchmark's time."""


def run_ucbm(policy: ucbm.Policy) -> None:
    select, update = policy.select, policy.update
    for uniform in UNIFORMS:
        update(1.0 if uniform < MEANS[select()] else 0.0)


def run_river(policy: UCB | ThompsonSampling, memory_size: int) -> None:
    pull, update, arms = policy.pull, policy.update, list(range(memory_size))
    for uniform in UNIFORMS:
        arm = pull(arms)
        update(arm, 1.0 if uniform < MEANS[arm] else 0.0)


def measure_ucbm(name: str, memory_size: int, arm_count: int) -> float:
    if name == "QUCB-M":
        # The first pool is about B^α, so this α gives it at least `arm_count` arms.
        exponent = log(arm_count) / log(memory_size**2 * (memory_size + 2))
        policy = ucbm.QUCBM(memory_size, round(exponent / (1 + exponent), 4))
    else:
        allocator = {
            "UCB1": ucbm.UCB1(),
            "MOSS": ucbm.MOSS(),
            "Thompson(rng=Generator)": ucbm.Thompson(rng=np.random.default_rng(0)),
            "Thompson(seed=…)": ucbm.Thompson(seed=0),
        }[name]
        policy = ucbm.UCBM(arm_count, memory_size, allocator, horizon=PULL_COUNT)
    assert len(policy.state.memory) == memory_size
    return measure_rate(partial(run_ucbm, policy))


def measure_all(name: str, memory_size: int, query_pymab: Callable[[str], str]) -> list[float]:
    """Return the rates of river (0 if not run), pymab, ucbm with K = M, and with K = 10·M."""
    river_rate, peer_name = 0.0, PEER_POLICIES[name]
    if peer_name != "MOSS" and memory_size <= MAX_RIVER_MEMORY:
        policy = UCB(delta=1, seed=0) if peer_name == "UCB1" else ThompsonSampling(seed=0)
        river_rate = measure_rate(partial(run_river, policy, memory_size))
    return [
        river_rate,
        float(query_pymab(f"{peer_name} {memory_size}")),
        measure_ucbm(name, memory_size, memory_size),
        measure_ucbm(name, memory_size, 10 * memory_size),
    ]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("--memory", type=int, nargs="+", default=[2, 10, 37, 100, 1000])
    parser.add_argument("--policy", nargs="+", choices=PEER_POLICIES, default=[*PEER_POLICIES])
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    command = [options.python, Path(__file__).with_name("pymab_rates.py")]
    with Popen(command, stdin=PIPE, stdout=PIPE, text=True) as pymab:

        def query_pymab(line: str) -> str:
            print(line, file=pymab.stdin, flush=True)
            return pymab.stdout.readline()

        peers = f"river {version('river')} | pymab {pymab.stdout.readline().strip()}"
        print(f"| Policy | M | {peers} | ucbm, K = M | ratio | ucbm, K = 10·M | ratio |")
        print("|---" + "|--:" * 7 + "|")
        for name, memory_size in product(options.policy, options.memory):
            runs = [measure_all(name, memory_size, query_pymab) for _ in range(options.repeats)]
            river_rate, pymab_rate, *own_rates = np.max(runs, axis=0)
            cells = [f"{river_rate:,.0f}" if river_rate else "", f"{pymab_rate:,.0f}"]
            for rate in own_rates:
                cells += f"{rate:,.0f}", f"{rate / max(river_rate, pymab_rate):.2f}x"
            print(f"| {name} | {memory_size:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
