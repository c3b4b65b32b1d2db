"""UCBConstantSpace (Liau, Price, Song and Yang, 2018): identify the best arm, then commit to it."""

from math import ceil, inf, log, sqrt
from typing import override

from ucbm.algorithms.parameters import validate_integer
from ucbm.algorithms.types import Arm, Reward
from ucbm.baselines.sequential_policy import SequentialPolicy


def compute_confidence_level(horizon: int) -> float:
    """Return L = ln(1/δ), where each estimate may fail with probability δ = 1/T³."""
    return 3.0 * log(horizon)


def compute_visit_length(level: float, precision: float) -> int:
    """Return ⌈2L/g²⌉, for L = `level` and g = `precision`: it gives a mean to within g/2."""
    return max(1, ceil(2.0 * level / (precision * precision)))


def is_dominated(
    total: float, count: int, level: float, precision: float, previous_best_mean: float
) -> bool:
    """Return whether an arm's upper bound is below the lower bound of the last round's best arm.

    The error of `previous_best_mean` is half of the last round's precision, so it is `precision`.
    """
    return total / count + sqrt(level / (2.0 * count)) < previous_best_mean - precision


def are_means_separated(best_mean: float, second_mean: float, precision: float) -> bool:
    """Return whether a round's two highest means differ by more than the sum of their errors."""
    return best_mean - second_mean > precision


class UCBConstantSpace(SequentialPolicy):
    """Visit every arm in rounds of halving precision, until the two highest means are separated."""

    def __init__(self, arms: int, horizon: int) -> None:
        super().__init__(horizon)
        self._arm_count = validate_integer("arms", arms, minimum=1)
        self._level = compute_confidence_level(validate_integer("horizon", horizon, minimum=1))
        self._total, self._count = 0.0, 0
        self._is_committed = False
        self._start_round(precision=0.5, previous_best_mean=-inf)

    def _start_round(self, precision: float, previous_best_mean: float) -> None:
        self._precision, self._previous_best_mean = precision, previous_best_mean
        self._visit_length = compute_visit_length(self._level, precision)
        self._best_arm, self._best_mean, self._second_mean = 0, -inf, -inf

    @override
    def _advance_arm(self, arm: Arm, reward: Reward) -> Arm:
        if self._is_committed:
            return arm
        self._total += reward
        self._count += 1
        if self._count < self._visit_length and not is_dominated(
            self._total, self._count, self._level, self._precision, self._previous_best_mean
        ):
            return arm

        self._end_visit(arm)
        if arm + 1 < self._arm_count:
            return arm + 1
        if are_means_separated(self._best_mean, self._second_mean, self._precision):
            self._is_committed = True
            return self._best_arm
        self._start_round(self._precision / 2, self._best_mean)
        return 0

    def _end_visit(self, arm: Arm) -> None:
        mean = self._total / self._count
        self._total, self._count = 0.0, 0
        if mean > self._best_mean:
            self._best_arm, self._best_mean, self._second_mean = arm, mean, self._best_mean
        else:
            self._second_mean = max(self._second_mean, mean)
