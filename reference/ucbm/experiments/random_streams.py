"""The arms and rewards of each run. They depend only on the seed and the run's index.

Pull t of a run has reward 1 if `draw_uniform(reward_key, t)` is below the arm's mean. So rewards
need no storage, and the compiled engine and a Python policy receive the same ones.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import PCG64, Generator, SeedSequence

from ucbm.experiments.instances import Finite, Floats, Integers
from ucbm.experiments.settings import Setting


class RunInputs(NamedTuple):
    """The random inputs of one run."""

    reward_key: int
    means: Floats
    """Indexed by the arm numbers that the policy uses."""
    columns: Integers
    """Each arm's column in `Result.pulls`."""


def draw_uniform(reward_key: int, time: Any) -> Any:
    """Return output `time` of SplitMix64 (Steele, Lea and Flood, 2014), as a float in [0, 1).

    `time` is an integer in compiled code, and an array of integers in Python.
    """
    bits = np.uint64(reward_key) + np.uint64(time + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits = bits ^ (bits >> np.uint64(31))
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


def create_run_generator(seed: int, run_index: int) -> Generator:
    """Return the generator of a run's inputs, and then of the engine's Thompson samples."""
    return Generator(PCG64(SeedSequence(seed, spawn_key=(run_index,))))


def create_policy_generator(seed: int, run_index: int) -> Generator:
    """Return an independent generator for a Python policy, whose draws do not change the arms."""
    return Generator(PCG64(SeedSequence(seed, spawn_key=(run_index, 0))))


def draw_run_inputs(setting: Setting, rng: Generator) -> RunInputs:
    """Draw the reward key and the arms. A reservoir's later arms are the next draws from `rng`."""
    reward_key = rng.bit_generator.random_raw() >> 1
    if isinstance(setting.instance, Finite):
        columns = rng.permutation(setting.arm_count)  # Ties favour low slots, so shuffle the arms.
        return RunInputs(reward_key, setting.instance.means[columns], columns)
    if not setting.arm_count:
        return RunInputs(reward_key, np.zeros(0), np.zeros(0, np.int64))
    means = setting.instance.draw_means(rng, setting.arm_count)
    return RunInputs(reward_key, means, (-means).argsort(kind="stable").argsort())
