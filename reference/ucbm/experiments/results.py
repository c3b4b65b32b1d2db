"""The measurements of a simulation: NumPy arrays with a row for each run, and their means."""

from dataclasses import dataclass, field
from math import floor, log10
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from ucbm.experiments.instances import Finite, Floats, Integers, Reservoir
from ucbm.experiments.settings import Setting

MIN_DISPLAYED_VALUE = 1e-6
"""A smaller mean or standard error may be rounding error, and is displayed as 0."""


class Runs(NamedTuple):
    """The arrays of some runs of one setting."""

    curves: Floats
    pulls: Integers
    pools: Floats
    """The means of the arms drawn from a reservoir. The rows are empty for a finite instance."""

    @classmethod
    def allocate(cls, setting: Setting, run_count: int) -> Self:
        """Return zeroed arrays for `run_count` runs of `setting`."""
        pool_size = setting.arm_count if isinstance(setting.instance, Reservoir) else 0
        return cls(
            np.zeros((run_count, len(setting.times))),
            np.zeros((run_count, setting.arm_count), np.int64),
            np.zeros((run_count, pool_size)),
        )

    def store_arms(
        self, rows: int | slice, columns: Integers, means: Floats, pull_counts: Integers
    ) -> None:
        """Store the `means` and `pull_counts` of the arms of `rows` in their `columns`."""
        np.put_along_axis(self.pulls[rows], columns, pull_counts, axis=-1)
        if self.pools.size:
            np.put_along_axis(self.pools[rows], columns, means, axis=-1)

    def recompute_final_regrets(self, setting: Setting) -> None:
        """Sum the regret by arm, so that equal pull counts give regrets equal to the last bit."""
        if setting.arm_count:
            instance = setting.instance
            gaps = instance.best - (instance.means if isinstance(instance, Finite) else self.pools)
            self.curves[:, -1] = (self.pulls * gaps).sum(axis=1)
            np.minimum(self.curves, self.curves[:, -1:].copy(), out=self.curves)


class Estimate[T](NamedTuple):
    """A mean over the runs, and its standard error, which is NaN for a single run."""

    mean: T
    standard_error: T

    @staticmethod
    def from_samples(samples: NDArray[np.number]) -> Estimate[Any]:
        """Return two floats if each run's entry of `samples` is a number, and else two arrays."""
        mean, run_count = samples.mean(axis=0), len(samples)
        if run_count == 1:
            return Estimate(mean, mean * np.nan)
        return Estimate(mean, samples.std(axis=0, ddof=1) / run_count**0.5)

    def __str__(self) -> str:
        """Use one decimal, or two significant digits where one decimal would display 0.0."""
        if not isinstance(self.standard_error, float):
            return repr(self)
        values = [cast("float", value) for value in self]
        scale = next((abs(v) for v in reversed(values) if abs(v) >= MIN_DISPLAYED_VALUE), 1.0)
        decimal_count = 1 if scale >= 0.05 else 1 - floor(log10(scale))
        return " ± ".join(f"{v:z,.{decimal_count}f}" for v in values if not np.isnan(v))


@dataclass(frozen=True, eq=False)
class Result:
    """All runs of `setting`. Regret is the sum of μ* − μ(arm) over the pulls."""

    setting: Setting
    runs: Runs = field(repr=False)

    @property
    def times(self) -> Integers:
        """(points,): the numbers of pulls after which the regret was recorded."""
        return self.setting.times

    @property
    def curves(self) -> Floats:
        """(runs, points): the regret at `times`."""
        return self.runs.curves

    @property
    def regrets(self) -> Floats:
        """(runs,): the regret at the horizon."""
        return self.curves[:, -1]

    @property
    def regret(self) -> Estimate[float]:
        """The mean of `regrets`."""
        return Estimate.from_samples(self.regrets)

    @property
    def pulls(self) -> Integers:
        """(runs, arms): in a finite instance's own order, or over the last pool, best arm first.

        On a reservoir, an algorithm without a pool may use T arms, so it has no columns.
        """
        return self.runs.pulls

    @property
    def means(self) -> Floats:
        """(runs, arms): the means of the arms of `pulls`."""
        if isinstance(instance := self.setting.instance, Finite):
            return np.broadcast_to(instance.means, self.pulls.shape)
        return self.runs.pools

    @property
    def arm_means(self) -> Floats:
        """(arms,): `means`, averaged over the runs."""
        instance = self.setting.instance
        return instance.means if isinstance(instance, Finite) else self.means.mean(axis=0)

    def quantile_curves(self, rho: float) -> Floats:
        """Return (runs, points): R_t(ρ), the regret against the (1 − ρ) quantile instead of μ*."""
        instance = self.setting.instance
        return self.curves - self.times * (instance.best - instance.compute_quantile(rho))

    def quantile_regret(self, rho: float) -> Estimate[float]:
        """Return the mean of R_T(ρ). It is negative if the pulled arms exceed the quantile."""
        return Estimate.from_samples(self.quantile_curves(rho)[:, -1])
