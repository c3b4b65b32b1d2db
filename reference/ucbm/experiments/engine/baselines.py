"""The baselines' loops. Their stopping rules are the functions of `ucbm.baselines`."""

from math import inf

from numpy.random import Generator

from ucbm.baselines.berry import Limits, should_commit
from ucbm.baselines.constant_space import (
    are_means_separated,
    compute_confidence_level,
    compute_visit_length,
    is_dominated,
)
from ucbm.baselines.herschkorn import get_failure_limit
from ucbm.experiments.engine.compiler import Kernel, inline, register_for_jit
from ucbm.experiments.engine.environment import (
    Environment,
    EnvironmentBatch,
    accumulate_regret,
    get_accumulator,
    get_environment,
    pull_arm,
)

register_for_jit(
    compute_confidence_level,
    is_dominated,
    get_failure_limit,
    are_means_separated,
    should_commit,
    compute_visit_length,
)


@Kernel
def run_constant_space(batch: EnvironmentBatch, arm_count: int, horizon: int, stop: int) -> None:
    """Run UCBConstantSpace on the first `arm_count` arms, until each run's clock is `stop`."""
    for run in range(len(batch.reward_keys)):
        explore_then_commit(get_environment(batch, run), arm_count, horizon, stop)


@inline
def explore_then_commit(environment: Environment, arm_count: int, horizon: int, stop: int) -> None:
    """Make the pulls of one run of UCBConstantSpace."""
    accumulator, log_confidence = get_accumulator(environment), compute_confidence_level(horizon)
    precision, previous_best_mean = 0.5, -inf
    while True:
        best_arm, best_mean, second_best_mean = 0, -inf, -inf
        for arm in range(arm_count):
            total, count = 0.0, 0
            max_count = min(
                compute_visit_length(log_confidence, precision), stop - accumulator.clock
            )
            while count < max_count:
                total += pull_arm(environment, environment.means[arm])
                count += 1
                if is_dominated(total, count, log_confidence, precision, previous_best_mean):
                    break
            environment.pull_counts[arm] += count
            if accumulator.clock == stop:
                return
            if total / count > best_mean:
                best_arm, best_mean, second_best_mean = arm, total / count, best_mean
            else:
                second_best_mean = max(second_best_mean, total / count)
        if are_means_separated(best_mean, second_best_mean, precision):
            environment.pull_counts[best_arm] += stop - accumulator.clock
            accumulate_regret(environment, environment.means[best_arm], stop - accumulator.clock)
            return
        precision, previous_best_mean = precision / 2, best_mean


@Kernel
def run_herschkorn(
    batch: EnvironmentBatch, a: float, b: float, horizon: int, rng: Generator
) -> None:
    """Run Herschkorn's policy. Each mean is drawn from μ*·Beta(`a`, `b`) when it is needed."""
    environment = get_environment(batch, 0)
    arm, failure_count, mean = 0, 0, environment.best_mean * rng.beta(a, b)
    for _ in range(horizon):
        failure_count = (failure_count + 1) * (1 - pull_arm(environment, mean))
        if failure_count == get_failure_limit(arm):
            arm, failure_count, mean = arm + 1, 0, environment.best_mean * rng.beta(a, b)


@Kernel
def run_berry_rule(
    batch: EnvironmentBatch, a: float, b: float, horizon: int, rng: Generator, limits: Limits
) -> None:
    """Run one of Berry's rules. It stores only the mean of the arm with the longest success run."""
    environment = get_environment(batch, 0)
    accumulator = get_accumulator(environment)
    arm_count, best_arm_mean, max_run_length = 0, 0.0, -1
    while accumulator.clock < horizon:
        arm_count, mean, run_length = arm_count + 1, environment.best_mean * rng.beta(a, b), 0
        max_length = min(limits.run_length, horizon - accumulator.clock)
        while run_length < max_length and pull_arm(environment, mean):
            run_length += 1
        if run_length > max_run_length:
            best_arm_mean, max_run_length = mean, run_length
        if should_commit(limits, run_length, arm_count, accumulator.clock):
            accumulate_regret(environment, best_arm_mean, horizon - accumulator.clock)
