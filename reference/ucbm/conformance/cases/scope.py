"""A scope: the set of settings that an implementation supports."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import product
from random import Random
from typing import Literal

from ucbm.algorithms.phases import compute_initial_budget, count_subphases
from ucbm.algorithms.types import AlgorithmName, AllocatorName, InputError, ScheduleName
from ucbm.conformance.cases.round_plans import (
    is_double_precision_safe,
    is_rounding_safe,
    iterate_planned_rounds,
)
from ucbm.conformance.cases.settings import (
    ALGORITHMS,
    ALLOCATORS,
    MAX_INTEGER,
    SCHEDULES,
    Level,
    Settings,
)

type Domain = range | tuple[int, ...]
"""The supported values of an integer setting, in ascending order. It is never empty."""

type Regime = Literal["bounded", "unconstrained"]
"""UCB-M with M < K, and with M ≥ K."""

REGIMES: tuple[Regime, ...] = ("bounded", "unconstrained")
ALL_COUNTS = range(1, MAX_INTEGER + 1)
ALL_MEMORY_SIZES = ALL_COUNTS[1:]
MAX_DRAW_ATTEMPTS = 200


def get_max_arm_count(schedule: ScheduleName, level: Level) -> int:
    """Return the largest K or n_r that the checker sends. A port may store a `queue`, and at the
    paper level it may list its arms under either schedule."""
    return MAX_INTEGER if (schedule, level) == ("sweep", "exact") else 199_999


def is_sendable(settings: Settings, level: Level) -> bool:
    """Return whether `settings` keep the protocol's guarantees on integer sizes and rounding."""
    try:
        *_, last_round = iterate_planned_rounds(settings)
    except InputError:  # The first round is too long to plan.
        return False
    return (
        last_round.length <= MAX_INTEGER
        and last_round.pool_size <= get_max_arm_count(settings.schedule, level)
        and is_double_precision_safe(settings)
    )


def find_nearest(domain: Domain, target: int) -> int:
    """Return the smallest value of `domain` that is at least `target`, or else its largest."""
    return domain[min(bisect_left(domain, target), len(domain) - 1)]


def truncate_domain(domain: Domain, maximum: int) -> Domain:
    """Return the values of `domain` up to `maximum`, or its smallest value if there is none."""
    return domain[: max(1, bisect_right(domain, maximum))]


@dataclass(frozen=True)
class Region:
    """A product of supported values, for one algorithm, allocator and schedule.

    `eta` and `alpha` are None if every value is supported. A field that the algorithm or the
    allocator does not take is ignored.
    """

    algorithm: AlgorithmName
    allocator: AllocatorName
    schedule: ScheduleName
    arms: Domain = ALL_COUNTS
    memory: Domain = ALL_MEMORY_SIZES
    horizon: Domain = ALL_COUNTS
    eta: tuple[float, ...] | None = None
    alpha: tuple[str, ...] | None = None
    regimes: tuple[Regime, ...] = REGIMES

    @property
    def kind(self) -> str:
        """The algorithm and its allocator, as in `Settings.kind`."""
        return self.fit_settings().kind

    @property
    def variant(self) -> tuple[AlgorithmName, AllocatorName, ScheduleName]:
        """The algorithm, the allocator and the schedule."""
        return self.algorithm, self.allocator, self.schedule

    def __contains__(self, settings: Settings) -> bool:
        return (
            settings.variant == self.variant
            and settings.memory in self.memory
            and settings.horizon in self.horizon
            and (settings.arms is None or settings.arms in self.arms)
            and (settings.arms is None or get_regime(settings) in self.regimes)
            and (settings.eta is None or self.eta is None or settings.eta in self.eta)
            and (settings.alpha is None or self.alpha is None or settings.alpha in self.alpha)
        )

    def fit_settings(
        self,
        *,
        arms: int = 3,
        memory: int = 2,
        horizon: int = 1,
        eta: float = 1.0,
        alpha: str = "0.205",
    ) -> Settings:
        """Return the settings with the nearest supported value of each argument.

        The result is outside the region only if no K and M of a supported regime are near.
        """
        memory, arms = find_nearest(self.memory, memory), find_nearest(self.arms, arms)
        if self.algorithm == "ucb-m" and self.regimes == ("bounded",) and memory >= arms:
            arms = find_nearest(self.arms, memory + 1)
            memory = truncate_domain(self.memory, min(memory, arms - 1))[-1]
        if self.algorithm == "ucb-m" and self.regimes == ("unconstrained",) and memory < arms:
            arms = truncate_domain(self.arms, memory)[-1]
            memory = find_nearest(self.memory, max(memory, arms))
        eta = min(self.eta or [eta], key=lambda value: abs(value - eta))
        alpha = min(self.alpha or [alpha], key=lambda value: abs(float(value) - float(alpha)))
        return Settings(
            algorithm=self.algorithm,
            allocator=self.allocator,
            schedule=self.schedule,
            arms=arms if self.algorithm == "ucb-m" else None,
            memory=memory,
            alpha=alpha if self.algorithm == "qucb-m" else None,
            eta=eta if self.allocator == "ucb1" else None,
            horizon=find_nearest(self.horizon, horizon),
        )

    def truncate(self, max_arms: int, max_memory: int, max_horizon: int) -> Region:
        """Return the part within these limits. Each setting keeps at least its smallest value."""
        return replace(
            self,
            arms=truncate_domain(self.arms, max_arms),
            memory=truncate_domain(self.memory, max_memory),
            horizon=truncate_domain(self.horizon, max_horizon),
        )


def get_regime(settings: Settings) -> Regime:
    """Return whether the memory of a UCB-M run is smaller than its number of arms."""
    assert settings.arms is not None
    return "bounded" if settings.memory < settings.arms else "unconstrained"


@dataclass(frozen=True)
class Scope:
    """A union of regions. It is false if it has none."""

    regions: tuple[Region, ...]

    def __contains__(self, settings: Settings) -> bool:
        return any(settings in region for region in self.regions)

    def __bool__(self) -> bool:
        return bool(self.regions)

    def select(
        self,
        algorithms: Collection[AlgorithmName] = ALGORITHMS,
        allocators: Collection[AllocatorName] = ALLOCATORS,
        schedules: Collection[ScheduleName] = SCHEDULES,
    ) -> Scope:
        """Return the part of the scope with these algorithms, allocators and schedules."""
        variants = set(product(algorithms, allocators, schedules))
        return Scope(tuple(region for region in self.regions if region.variant in variants))

    def draw_settings(
        self,
        rng: Random,
        level: Level,
        *,
        max_arms: int = 60,
        max_memory: int = 12,
        max_horizon: int = 2_000,
    ) -> Settings | None:
        """Draw sendable settings, which usually evict arms and cross phases. A limit is exceeded
        only if the scope has no smaller value. Return None if no attempt succeeds."""
        fallback = None
        for _ in range(MAX_DRAW_ATTEMPTS if self else 0):
            region = rng.choice(self.regions).truncate(max_arms, max_memory, max_horizon)
            settings = _draw_region_settings(region, rng)
            if settings in region and is_sendable(settings, level):
                if is_rounding_safe(settings, level):
                    return settings
                fallback = settings
        return fallback


def _draw_region_settings(region: Region, rng: Random) -> Settings:
    """Draw M, then K − M, then a horizon in phases."""
    memory = rng.choice(region.memory[: rng.choice([3, 3, len(region.memory)])])
    spare_arm_count = rng.randint(1, rng.choice([memory, 3 * memory, region.arms[-1]]))
    arms = memory + spare_arm_count if rng.random() < 0.9 else rng.randint(1, memory)
    arms = find_nearest(region.arms, arms)
    phase_length = max(1, count_subphases(arms, memory)) * compute_initial_budget(memory)
    if region.algorithm == "qucb-m":
        phase_length *= 3
    return region.fit_settings(
        arms=arms,
        memory=memory,
        horizon=int(phase_length * 2 ** rng.uniform(-0.5, 4)),
        eta=rng.choice(region.eta or [1.0, rng.randint(5, 100) / 100]),
        alpha=rng.choice(region.alpha or [str(rng.randint(150, 450) / 1000)]),
    )


FULL_SCOPE = Scope(
    tuple(Region(*variant) for variant in product(ALGORITHMS, ALLOCATORS, SCHEDULES))
)
