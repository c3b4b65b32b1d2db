"""Simulate the runs of a built-in algorithm: create the arrays, and call its kernel."""

from collections.abc import Callable
from functools import cache, partial
from math import ceil

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ucbm.algorithms.rounds import Round
from ucbm.experiments.algorithm import BERRY_RULES
from ucbm.experiments.engine.baselines import run_berry_rule, run_constant_space, run_herschkorn
from ucbm.experiments.engine.environment import ACCUMULATOR_DTYPE, EnvironmentBatch
from ucbm.experiments.engine.lockstep import Workspace
from ucbm.experiments.engine.slots import Slots
from ucbm.experiments.engine.ucb_m import MOSS_KERNEL, THOMPSON_KERNEL, UCB1_KERNEL, RoundParameters
from ucbm.experiments.instances import Reservoir
from ucbm.experiments.random_streams import create_run_generator, draw_run_inputs
from ucbm.experiments.results import Runs
from ucbm.experiments.settings import Setting

MAX_BATCH_RUNS = 64
MAX_BATCH_ARMS = 1 << 20
"""The limits of one kernel call, which keep its arrays in the processor's caches."""

type KernelCall = Callable[[EnvironmentBatch], None]


def run_compiled(
    setting: Setting, run_indices: range, cancel_flag: NDArray[np.bool_] | None = None
) -> Runs:
    """Simulate the runs `run_indices`. Setting `cancel_flag[0]` raises RunCancelledError."""
    runs = Runs.allocate(setting, len(run_indices))
    times = np.append(setting.times, setting.horizon + 1)
    cancel_flag = np.zeros(1, np.bool_) if cancel_flag is None else cancel_flag
    kernel_rng = np.random.default_rng(0)  # Reused, because numba is slow to unbox a new one.
    get_kernel_calls = cache(partial(_list_kernel_calls, setting, kernel_rng))
    # A kernel that draws random numbers continues its run's stream, so it takes one run at a time.
    draws_samples = setting.algorithm.allocator == "thompson" or not setting.rounds
    batch_size = min(MAX_BATCH_RUNS, ceil(MAX_BATCH_ARMS / max(1, setting.arm_count)))

    for start in range(0, len(run_indices), batch_size):
        rows = slice(start, start + batch_size)
        generators = [create_run_generator(setting.seed, index) for index in run_indices[rows]]
        inputs = [draw_run_inputs(setting, rng) for rng in generators]
        reward_keys, means, columns = map(np.array, zip(*inputs, strict=True))
        pull_counts = np.zeros(means.shape, np.int64)
        curves, accumulators = runs.curves[rows], np.zeros((len(inputs), 1), ACCUMULATOR_DTYPE)
        call_size = 1 if draws_samples else len(inputs)
        for row in range(0, len(inputs), call_size):
            if draws_samples:
                kernel_rng.bit_generator.state = generators[row].bit_generator.state
            part = slice(row, row + call_size)
            batch = EnvironmentBatch(
                reward_keys[part],
                setting.instance.best,
                means[part],
                pull_counts[part],
                times,
                curves[part],
                accumulators[part],
                cancel_flag,
            )
            for call_kernel in get_kernel_calls(call_size):
                call_kernel(batch)
        runs.store_arms(rows, columns, means, pull_counts)
    runs.recompute_final_regrets(setting)
    return runs


def _list_kernel_calls(setting: Setting, rng: Generator, run_count: int) -> list[KernelCall]:
    """Return the calls that simulate a batch of `run_count` runs: one for each round."""
    instance, name, horizon = setting.instance, setting.algorithm.name, setting.horizon
    if isinstance(instance, Reservoir) and name == "herschkorn":
        return [lambda batch: run_herschkorn(batch, instance.a, instance.b, horizon, rng)]
    if isinstance(instance, Reservoir) and name in BERRY_RULES:
        limits = BERRY_RULES[name].compute_limits(horizon)
        return [lambda batch: run_berry_rule(batch, instance.a, instance.b, horizon, rng, limits)]
    return [_create_round_call(setting, current, rng, run_count) for current in setting.rounds]


def _create_round_call(
    setting: Setting, current: Round, rng: Generator, run_count: int
) -> KernelCall:
    algorithm, (_, start, length, arm_count) = setting.algorithm, current
    stop = min(start + length, setting.horizon)
    if algorithm.name in ("constant-space", "qucb-m-constant-space"):
        return lambda batch: run_constant_space(batch, arm_count, length, stop)
    slot_count = min(arm_count, algorithm.memory or arm_count)
    slots = Slots.allocate(run_count, slot_count)
    queue_length = arm_count - 1 if algorithm.schedule == "queue" else 0
    parameters = RoundParameters(
        arm_count,
        length,
        stop,
        eta=algorithm.eta or 1.0,
        tops_up=algorithm.schedule != "sweep-short",
        queues=np.zeros((run_count, queue_length), np.int64),
        phase_incumbents=np.zeros(run_count, np.int64),
    )
    if algorithm.allocator == "thompson":
        return lambda batch: THOMPSON_KERNEL(batch, slots, parameters, rng)
    kernel = UCB1_KERNEL if algorithm.allocator == "ucb1" else MOSS_KERNEL  # QRM2 uses MOSS.
    workspace = Workspace.allocate(run_count, slot_count)
    return lambda batch: kernel(batch, slots, parameters, workspace)
