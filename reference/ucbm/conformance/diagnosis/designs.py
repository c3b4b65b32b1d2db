"""The settings of the experiments: the nearest to a preferred size that a scope supports."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from ucbm.algorithms.phases import compute_initial_budget, count_subphases
from ucbm.algorithms.rounds import Round
from ucbm.algorithms.types import AllocatorName, ScheduleName
from ucbm.conformance.cases.round_plans import compute_exact_round, is_rounding_safe
from ucbm.conformance.cases.scope import Region, Scope, is_sendable
from ucbm.conformance.cases.settings import SCHEDULES, Level, Settings

PRIMARY_SIZE = 8, 3
"""K and M of the study of each allocator. A phase's last memory needs a top-up."""

SECONDARY_SIZE = 16, 4
"""It needs no top-up, and separates other values of h0."""

LIMIT_SIZES = ((5, 3, 2_000), (24, 12, 900), (270, 3, 2_100))
"""K, M and the number of pulls that reach a budget above 2^8, an M above 8 and an arm above 2^8."""

ALPHAS = ("0.347", "0.3", "0.25", "0.205")
MIN_PULLS = 300
MAX_PULLS = 6_000
FLIP_PULLS = 500
THOMPSON_PULLS = 120
EQUAL_SIZE_PULLS = 200
MANY_SUBPHASES = 3_000

MAX_SHORT_CASE_PULLS = 2_500
"""A failed case up to this length is studied with further runs."""


class Design(NamedTuple):
    """The settings of an experiment, and the number of pulls after which it ends."""

    settings: Settings
    pull_limit: int


@dataclass(frozen=True)
class Designer:
    """Designs experiments within `scope`, whose cases keep the guarantees of `level`."""

    scope: Scope
    level: Level

    def design_phases(
        self,
        allocator: AllocatorName,
        size: tuple[int, int],
        schedules: Sequence[ScheduleName] = SCHEDULES,
    ) -> list[Design]:
        """Return alternatives that reach phase 3. Those that evict arms are first."""
        scope = self.scope.select(algorithms=["ucb-m"]) or self.scope
        designs = [
            design
            for schedule in schedules
            for region in scope.select(allocators=[allocator], schedules=[schedule]).regions
            for design in self._fit_phases(region, *size)
        ]
        return sorted(designs, key=lambda each: (each.settings.arms or 0) <= each.settings.memory)

    def design_limits(self, allocator: AllocatorName) -> list[Design]:
        """Return runs that pass the limits of 8-bit integers and of small arrays."""
        designs = []
        for arms, memory, pull_count in LIMIT_SIZES:
            fitted = self._fit_ucb_m(allocator, arms, memory, pull_count)
            designs += [d for d in fitted if d.settings.memory < (d.settings.arms or 0)][:1]
        return [*dict.fromkeys(designs)]

    def design_equal_size(self, allocator: AllocatorName) -> list[Design]:
        """Return the alternatives for a run with M = K, which must be a single sub-phase."""
        designs = self._fit_ucb_m(allocator, 3, 3, EQUAL_SIZE_PULLS)
        return [design for design in designs if design.settings.arms == design.settings.memory]

    def design_unconstrained(self, allocator: AllocatorName) -> list[Design]:
        """Return runs that are a single sub-phase. Two values of η show the effect of η."""
        pull_count = THOMPSON_PULLS if allocator == "thompson" else FLIP_PULLS
        designs = []
        for arms, eta in ((2, 1.0), (3, 0.5))[: 2 if allocator == "ucb1" else 1]:
            fitted = self._fit_ucb_m(allocator, arms, 4, pull_count, eta)
            designs += [d for d in fitted if 1 < (d.settings.arms or 0) <= d.settings.memory][:1]
        return [*dict.fromkeys(designs)]

    def design_many_subphases(self) -> list[Design]:
        """Return a run of Thompson with many short sub-phases, if the scope has a large K."""
        pull_count = MANY_SUBPHASES * compute_initial_budget(2)
        designs = self._fit_ucb_m("thompson", MANY_SUBPHASES + 1, 2, pull_count)
        return [each for each in designs if (each.settings.arms or 0) > 50 * each.settings.memory][
            :1
        ]

    def design_rounds(self, allocator: AllocatorName, *, is_secondary: bool) -> list[Design]:
        """Return the alternatives for QUCB-M. A secondary one prefers the other schedule."""
        regions = self.scope.select(["qucb-m"], [allocator]).regions[:: -1 if is_secondary else 1]
        return [design for region in regions for design in self._fit_rounds(region, is_secondary)]

    def design_control(self, settings: Settings, current: Round, pull_count: int) -> Design | None:
        """Return the UCB-M that the round `current` of `settings` runs, if it is in the scope."""
        control = replace(
            settings, algorithm="ucb-m", alpha=None, arms=current.pool_size, horizon=current.length
        )
        return Design(control, min(pull_count, current.length)) if control in self.scope else None

    def _fit_ucb_m(
        self, allocator: AllocatorName, arms: int, memory: int, pull_count: int, eta: float = 1.0
    ) -> list[Design]:
        return [
            design
            for region in self.scope.select(["ucb-m"], [allocator]).regions
            for settings in [region.fit_settings(arms=arms, memory=memory, eta=eta)]
            for design in self._fit_horizon(region, settings, pull_count)
        ]

    def _fit_phases(self, region: Region, arms: int, memory: int) -> list[Design]:
        if region.algorithm == "qucb-m":
            return self._fit_rounds(region, is_secondary=False)
        memory_size = region.fit_settings(arms=arms, memory=memory).memory
        settings = region.fit_settings(
            arms=max(arms, memory_size + arms - memory), memory=memory_size
        )
        assert settings.arms is not None
        if settings.arms <= settings.memory:
            settings = region.fit_settings(arms=settings.arms, memory=settings.arms - 1)
        subphase_count = max(1, count_subphases(settings.arms or 1, settings.memory))
        budget_count = 3 * subphase_count + (9 if memory < 4 else 5)
        pull_count = budget_count * compute_initial_budget(settings.memory)
        return self._fit_horizon(region, settings, min(max(pull_count, MIN_PULLS), MAX_PULLS))

    def _fit_rounds(self, region: Region, is_secondary: bool) -> list[Design]:
        """Return a design that reaches round 4, or a short secondary one with another M and α."""
        designs = []
        for alpha in ALPHAS[1:] if is_secondary else ALPHAS:
            settings = region.fit_settings(memory=3 if is_secondary else 2, alpha=alpha)
            assert settings.alpha is not None
            if is_sendable(settings, self.level):
                last_round = 2 if is_secondary else 4 if settings.memory == 2 else 3
                pull_count = compute_exact_round(settings.memory, settings.alpha, last_round).start
                pull_count += 3 * compute_initial_budget(settings.memory)
                designs += self._fit_horizon(region, settings, min(pull_count, MAX_PULLS))
            if designs and is_rounding_safe(designs[-1].settings):
                return designs[-1:]
        return designs[:1]

    def _fit_horizon(self, region: Region, settings: Settings, pull_count: int) -> list[Design]:
        """Return the design with the nearest supported horizon, unless it is outside `region`."""
        settings = replace(settings, horizon=region.fit_settings(horizon=pull_count).horizon)
        is_valid = settings in region and is_sendable(settings, self.level)
        return [Design(settings, min(pull_count, settings.horizon))] if is_valid else []
