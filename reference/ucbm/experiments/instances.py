"""Bandit instances with Bernoulli rewards: the paper's (Sections 4.2 and 5.2), and a user's."""

from bisect import bisect_left
from dataclasses import dataclass
from math import floor

lazy import numpy as np
lazy from numpy.typing import ArrayLike, NDArray
lazy from scipy.special import betainc, betaincc

from ucbm.algorithms.parameters import validate_integer
from ucbm.algorithms.types import InputError

type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]

BEST_MEAN, WORST_MEAN = 0.99, 0.01
"""The extreme means of the paper's finite instances."""
MAX_ARM_COUNT = 10_000_000
MIN_BETA_PARAMETER, MAX_BETA_PARAMETER = 0.01, 1e9
"""The tested range. For smaller parameters, numba's Beta sampler underflows and may not return."""


class Finite:
    """Arms with the given `means`. Each run shuffles them."""

    def __init__(self, means: ArrayLike, name: str = "custom") -> None:
        try:
            self.means: Floats = np.array(means, dtype=np.float64)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"means must be a list of numbers: {error}") from None
        if self.means.ndim != 1 or not 1 <= len(self.means) <= MAX_ARM_COUNT:
            raise InputError(f"means must be a flat list of 1 to {MAX_ARM_COUNT:,} numbers")
        if len(invalid_arms := np.flatnonzero(~((self.means >= 0) & (self.means <= 1)))):
            arm = invalid_arms[0]
            raise InputError(
                f"a mean must be from 0 to 1, but arm {arm} has {self.means[arm]:.15g}"
            )
        self.means.flags.writeable = False
        self.name = name
        self.best = float(self.means.max())

    def __repr__(self) -> str:
        return f"Finite({self.means!r}, name={self.name!r})"

    def __str__(self) -> str:
        return f"{self.name} (K = {len(self.means):,})"

    def compute_quantile(self, rho: float) -> float:
        """Return the lowest mean that at most a fraction `rho` of the arms exceed."""
        # In floats, 0.29 · 100 is 28.999…
        better_count = floor(round(validate_rho(rho) * len(self.means), 6))
        return float(np.sort(self.means)[max(0, len(self.means) - 1 - better_count)])


@dataclass(frozen=True)
class Reservoir:
    """Infinitely many arms, each with a mean drawn from `best`·Beta(`a`, `b`)."""

    a: float
    b: float
    best: float = 1.0
    name: str = "custom"

    def __post_init__(self) -> None:
        for name, value in ("a", self.a), ("b", self.b):
            if not (_is_real(value) and MIN_BETA_PARAMETER <= value <= MAX_BETA_PARAMETER):
                raise InputError(
                    f"the Beta parameter {name} must be from {MIN_BETA_PARAMETER:g} to "
                    f"{MAX_BETA_PARAMETER:,.0f}, got {value!r}"
                )
            object.__setattr__(self, name, float(value))
        object.__setattr__(self, "best", _validate_fraction("best", self.best))

    def __str__(self) -> str:
        scale = "" if self.best == 1 else f"{self.best:g}·"
        return f"{self.name} ({scale}Beta({self.a:g}, {self.b:g}))"

    def draw_means(self, rng: np.random.Generator, arm_count: int) -> Floats:
        """Return the means of the next `arm_count` arms."""
        return self.best * rng.beta(self.a, self.b, arm_count)

    def compute_quantile(self, rho: float) -> float:
        """Return the mean that a fraction `rho` of the arms exceed.

        SciPy's inverse functions are wrong for some large parameters, so this bisects the floats
        from 0 to 1, whose bit patterns are consecutive integers.
        """
        rho = validate_rho(rho)

        def is_upper_bound(bits: int) -> bool:
            x = np.int64(bits).view(np.float64)
            if rho <= 0.5:  # The smaller tail has the smaller rounding error.
                return bool(betaincc(self.a, self.b, x) <= rho)
            return bool(betainc(self.a, self.b, x) >= 1 - rho)

        bits = bisect_left(range(np.float64(1).view(np.int64)), True, key=is_upper_bound)
        return self.best * float(np.int64(bits).view(np.float64))


def _is_real(value: object) -> bool:
    return hasattr(value, "__float__") and getattr(value, "ndim", 0) == 0


def _validate_fraction(name: str, value: float) -> float:
    if not (_is_real(value) and 0 < value <= 1):
        raise InputError(f"{name} must be above 0 and at most 1, got {value!r}")
    return float(value)


def validate_rho(rho: float) -> float:
    """Return ρ of quantile regret (Section 5) as a plain float."""
    return _validate_fraction("rho", rho)


type Instance = Finite | Reservoir

POWER_EXPONENTS = {"power-0.3": 0.3, "power-0.6": 0.6}
FINITE_NAMES = ("linear", *POWER_EXPONENTS)
RESERVOIRS = {
    "I1": Reservoir(0.5, 2, 1.0, "I1"),
    "I2": Reservoir(1, 1, 1.0, "I2"),
    "I3": Reservoir(0.5, 2, 0.6, "I3"),
    "I4": Reservoir(1, 1, 0.6, "I4"),
}


def instance_named(name: str, arms: int | None = None) -> Instance:
    """Return one of the paper's instances. A finite one has K = `arms`, by default 100."""
    if name in RESERVOIRS:
        if arms is not None:
            raise InputError(f"arms requires a finite instance, but {name} is a reservoir")
        return RESERVOIRS[name]
    if name not in FINITE_NAMES:
        names = ", ".join([*FINITE_NAMES, *RESERVOIRS])
        raise InputError(f"instance must be one of {names}, got {name!r}")
    arm_count = validate_integer("arms", 100 if arms is None else arms, minimum=2)
    if arm_count > MAX_ARM_COUNT:
        raise InputError(f"arms must be at most {MAX_ARM_COUNT:,}, got {arm_count:,}")
    if name == "linear":
        return Finite(np.linspace(BEST_MEAN, WORST_MEAN, arm_count), name)
    return Finite(_compute_power_means(name, arm_count), name)


def _compute_power_means(name: str, arm_count: int) -> Floats:
    """Return B_α^K of Section 4.2. As K grows, the second mean tends to 1, and not to μ*."""
    exponent, mean_range = POWER_EXPONENTS[name], BEST_MEAN - WORST_MEAN
    means = WORST_MEAN + BEST_MEAN - mean_range * np.linspace(0.0, 1.0, arm_count) ** exponent
    if means[1] >= BEST_MEAN:
        max_arm_count = 1 + floor((mean_range / WORST_MEAN) ** (1 / exponent))
        raise InputError(
            f"{name} is defined for at most {max_arm_count:,} arms: with {arm_count:,}, the "
            f"paper's formula gives the second arm a mean of {means[1]:.8f}, above the best "
            f"arm's {BEST_MEAN}"
        )
    means[0] = BEST_MEAN
    return means
