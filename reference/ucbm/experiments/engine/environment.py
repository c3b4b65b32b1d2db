"""The Bernoulli arms of one run: the reward of each pull, and the regret."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ucbm.experiments.engine.compiler import inline, register_for_jit
from ucbm.experiments.instances import Floats, Integers
from ucbm.experiments.random_streams import draw_uniform

register_for_jit(draw_uniform)


class RunCancelledError(Exception):
    """Another thread set `Environment.cancel_flag`."""


class RegretAccumulator(Protocol):
    """The mutable scalars of a run, as a NumPy record of `ACCUMULATOR_DTYPE`."""

    clock: int
    regret: float
    """Under UCB-M, it excludes the current sub-phase."""
    point_count: int
    """The number of entries of `Environment.curve` that are filled."""


ACCUMULATOR_DTYPE = np.dtype(
    [("clock", np.int64), ("regret", np.float64), ("point_count", np.int64)]
)


class Environment(NamedTuple):
    """The arms of one run, and its measurements."""

    reward_key: int
    best_mean: float
    """μ*."""
    means: Floats
    pull_counts: Integers
    times: Integers
    """The ascending times at which the regret is recorded, then a sentinel above the horizon."""
    curve: Floats
    """The regret at `times`."""
    accumulators: NDArray[np.void]
    """One record, in an array because numba cannot return a tuple that holds a record."""
    cancel_flag: NDArray[np.bool_]


class EnvironmentBatch(NamedTuple):
    """The environments of several runs of one setting. Each run has a row of the plural fields."""

    reward_keys: Integers
    best_mean: float
    means: Floats
    pull_counts: Integers
    times: Integers
    curves: Floats
    accumulators: NDArray[np.void]
    cancel_flag: NDArray[np.bool_]


@inline
def get_environment(batch: EnvironmentBatch, run: int) -> Environment:
    """Return a view of row `run` of `batch`."""
    return Environment(
        batch.reward_keys[run],
        batch.best_mean,
        batch.means[run],
        batch.pull_counts[run],
        batch.times,
        batch.curves[run],
        batch.accumulators[run],
        batch.cancel_flag,
    )


@inline
def get_accumulator(environment: Environment) -> RegretAccumulator:
    """Return the record of `environment`."""
    accumulator: RegretAccumulator = environment.accumulators[0]
    return accumulator


@inline
def check_cancellation(cancel_flag: NDArray[np.bool_]) -> None:
    """Raise RunCancelledError if `cancel_flag` is set."""
    if cancel_flag[0]:
        raise RunCancelledError


@inline
def draw_reward(reward_key: int, time: int, mean: float) -> float:
    """Return the reward of an arm with this `mean`, after `time` pulls of the run."""
    return 1.0 if draw_uniform(reward_key, time) < mean else 0.0


@inline
def accumulate_regret(environment: Environment, mean: float, pull_count: int) -> None:
    """Advance the clock by `pull_count` consecutive pulls of an arm with this `mean`."""
    check_cancellation(environment.cancel_flag)
    accumulator, gap = get_accumulator(environment), environment.best_mean - mean
    while environment.times[accumulator.point_count] <= accumulator.clock + pull_count:
        elapsed = environment.times[accumulator.point_count] - accumulator.clock
        environment.curve[accumulator.point_count] = accumulator.regret + elapsed * gap
        accumulator.point_count += 1
    accumulator.clock += pull_count
    accumulator.regret += pull_count * gap


@inline
def pull_arm(environment: Environment, mean: float) -> int:
    """Pull an arm with this `mean` once, and return the reward."""
    reward = int(draw_uniform(environment.reward_key, get_accumulator(environment).clock) < mean)
    accumulate_regret(environment, mean, 1)
    return reward
