"""Simulate the runs of an algorithm with a user's code, on the engine's arms and rewards."""

from copy import deepcopy, replace
from pathlib import Path
from traceback import extract_tb

import numpy as np
from numpy.random import Generator

from ucbm.algorithms.allocators import MOSS, UCB1, Allocator, Thompson
from ucbm.algorithms.parameters import validate_integer
from ucbm.algorithms.qucb_m import QUCBM
from ucbm.algorithms.types import InputError, Policy
from ucbm.algorithms.ucb_m import UCBM
from ucbm.baselines.special_cases import unconstrained
from ucbm.experiments.algorithm import Algorithm
from ucbm.experiments.instances import MAX_ARM_COUNT, Finite, Floats, Reservoir
from ucbm.experiments.random_streams import (
    create_policy_generator,
    create_run_generator,
    draw_run_inputs,
    draw_uniform,
)
from ucbm.experiments.results import Runs
from ucbm.experiments.settings import Setting

BLOCK_LENGTH = 1 << 14
"""The number of pulls whose random numbers are drawn at once."""


class UserCodeError(InputError):
    """A user's allocator, schedule or policy raised an exception, or returned an invalid value."""


def run_in_python(setting: Setting, run_indices: range) -> Runs:
    """Simulate the runs `run_indices` through `select` and `update`."""
    runs = Runs.allocate(setting, len(run_indices))
    for row, run_index in enumerate(run_indices):
        _PythonRun(setting, run_index).execute(runs, row)
    runs.recompute_final_regrets(setting)
    return runs


class _PythonRun:
    """One run. On a reservoir without a pool, it draws more arms as the policy selects them."""

    def __init__(self, setting: Setting, run_index: int) -> None:
        self._setting, self._run_index = setting, run_index
        self._rng = create_run_generator(setting.seed, run_index)
        self._inputs = draw_run_inputs(setting, self._rng)
        self._means: Floats = self._inputs.means

    def execute(self, runs: Runs, row: int) -> None:
        """Make every pull, and store the measurements in `row` of `runs`."""
        setting, inputs = self._setting, self._inputs
        try:
            policy = _create_policy(setting, create_policy_generator(setting.seed, self._run_index))
        except Exception as error:
            raise self._build_error("before its first pull", error) from error
        pull_counts, regret = np.zeros(setting.arm_count, np.int64), 0.0
        for start in range(0, setting.horizon, BLOCK_LENGTH):
            stop = min(start + BLOCK_LENGTH, setting.horizon)
            arms = np.array(self._pull_block(policy, start, stop))
            regrets = regret + np.cumsum(setting.instance.best - self._means[arms])
            points = slice(*setting.times.searchsorted([start, stop], side="right"))
            runs.curves[row, points] = regrets[setting.times[points] - start - 1]
            regret = regrets[-1]
            if setting.arm_count:
                np.add.at(pull_counts, arms, 1)
        runs.store_arms(row, inputs.columns, inputs.means, pull_counts)

    def _pull_block(self, policy: Policy, start: int, stop: int) -> list[int]:
        arms: list[int] = []
        means = memoryview(self._means)  # Its items are plain floats.
        try:
            for uniform in draw_uniform(self._inputs.reward_key, np.arange(start, stop)).tolist():
                arm = policy.select()
                if type(arm) is not int or not 0 <= arm < len(means):
                    arm = self._resolve_arm(arm)
                    means = memoryview(self._means)
                policy.update(1.0 if uniform < means[arm] else 0.0)
                arms.append(arm)
        except Exception as error:
            raise self._build_error(f"at pull {start + len(arms) + 1:,}", error) from error
        return arms

    def _resolve_arm(self, selected_arm: int) -> int:
        """Return `selected_arm` as a plain int, after drawing the reservoir's arms up to it."""
        instance = self._setting.instance
        arm = validate_integer("the arm from select()", selected_arm, minimum=0)
        if arm >= (limit := self._setting.arm_count or MAX_ARM_COUNT):
            raise InputError(f"the arm from select() must be below {limit:,}, got {arm:,}")
        if isinstance(instance, Reservoir) and arm >= len(self._means):
            new_means = instance.draw_means(self._rng, 2 * arm + 1 - len(self._means))
            self._means = np.append(self._means, new_means)
        return arm

    def _build_error(self, position: str, error: Exception) -> UserCodeError:
        """Return an error that names the run, the pull and the innermost line outside ucbm."""
        package_directory = Path(__file__).parents[1]
        locations = [
            f" ({frame.filename}, line {frame.lineno}, in {frame.name})"
            for frame in extract_tb(error.__traceback__)
            if not Path(frame.filename).is_relative_to(package_directory)
        ]
        return UserCodeError(
            f"{self._setting.algorithm} failed in run {self._run_index} {position}: "
            f"{type(error).__name__}: {error}{''.join(locations[-1:])}"
        )


def _create_policy(setting: Setting, rng: Generator) -> Policy:
    algorithm, horizon = setting.algorithm, setting.horizon
    if algorithm.factory is not None:
        arm_count = setting.arm_count if isinstance(setting.instance, Finite) else None
        policy = algorithm.factory(arm_count, horizon, rng)
        if isinstance(policy, type) or not (
            hasattr(policy, "select") and hasattr(policy, "update")
        ):
            raise InputError(f"factory must return a policy with select and update, got {policy!r}")
        return policy
    allocator = _create_allocator(algorithm, rng)
    if algorithm.memory is None or algorithm.schedule is None:
        return unconstrained(setting.arm_count, allocator, horizon)
    if algorithm.alpha is None:
        return UCBM(setting.arm_count, algorithm.memory, allocator, algorithm.schedule, horizon)
    return QUCBM(algorithm.memory, algorithm.alpha, allocator, algorithm.schedule, horizon)


def _create_allocator(algorithm: Algorithm, rng: Generator) -> Allocator:
    """Return a new allocator, so that no state passes from one run to the next."""
    match algorithm.allocator:
        case Thompson() as allocator:
            return replace(deepcopy(allocator), seed=int(rng.integers(2**63)))
        case Allocator() as allocator:
            return deepcopy(allocator)
        case "thompson":
            return Thompson(seed=int(rng.integers(2**63)))
        case "moss":
            return MOSS()
        case _:
            return UCB1(algorithm.eta or 1.0)
