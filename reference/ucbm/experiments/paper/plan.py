"""The settings of Figures 2 to 6 and Tables 1 and 2.

Our copy of the paper lacks its plots, so the grids of M and of the horizon are our choice.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple

from ucbm.algorithms.qucb_m import DEFAULT_ALPHA
from ucbm.algorithms.types import BuiltInScheduleName
from ucbm.baselines.special_cases import QRM2_ALPHA
from ucbm.experiments.algorithm import BERRY_RULES, Algorithm
from ucbm.experiments.instances import FINITE_NAMES, RESERVOIRS, instance_named
from ucbm.experiments.results import Result
from ucbm.experiments.settings import Setting

type Results = Mapping[Setting, Result]

ARM_COUNT, FIGURE_4_ARM_COUNT = 100, 10
SCHEDULES: tuple[BuiltInScheduleName, ...] = ("sweep", "sweep-short")
"""The paper does not say whether a phase's last sub-phase is topped up to M arms."""

FIGURE_INSTANCES = dict(zip((3, 5, 6), FINITE_NAMES, strict=True))
FIGURE_MEMORY_SIZES = {
    3: (2, 5, 10, 20, 35, 50, 65, 80, 95),
    5: (2, 4, 10, 34, 75),
    6: (2, 4, 10, 34, 75),
}
"""The values of M below K. Each figure also has M = K."""

TABLE_MEMORY_SIZES = (2, 10)
TABLE_ALPHAS = {1: QRM2_ALPHA, 2: DEFAULT_ALPHA}


class Variant(NamedTuple):
    """An allocator, as the paper's experiments use it."""

    label: str
    allocator: str
    eta: float | None = None

    def build_ucb_m(self, memory_size: int, schedule: BuiltInScheduleName = "sweep") -> Algorithm:
        """Return UCB-M with this allocator."""
        return Algorithm("ucb-m", memory_size, self.allocator, self.eta, schedule=schedule)

    def build_qucb_m(
        self, memory_size: int, alpha: float, schedule: BuiltInScheduleName = "sweep"
    ) -> Algorithm:
        """Return QUCB-M with this allocator. M = 2 needs no top-up, so it always uses `sweep`."""
        schedule = "sweep" if memory_size == 2 else schedule
        return Algorithm("qucb-m", memory_size, self.allocator, self.eta, alpha, schedule)


VARIANTS = UCB, TUNED_UCB, TS, MOSS = (
    Variant("UCB-M (η = 1)", "ucb1", 1.0),
    Variant("UCB-M (η = 0.2)", "ucb1", 0.2),
    Variant("TS-M", "thompson"),
    Variant("MOSS-M", "moss"),
)
TWO_SLOT_ALGORITHMS = tuple(variant.build_ucb_m(2) for variant in (UCB, TS, MOSS))
CONSTANT_SPACE = Algorithm("constant-space")
RESERVOIR_BASELINES = tuple(Algorithm(name) for name in ("herschkorn", *BERRY_RULES))

_get_instance = cache(instance_named)  # Settings compare equal only if they share the instance.


def list_table_algorithms(alpha: float, schedule: BuiltInScheduleName) -> list[Algorithm]:
    """Return the paper's own algorithms in a table."""
    grid = product(VARIANTS, TABLE_MEMORY_SIZES)
    return [variant.build_qucb_m(memory_size, alpha, schedule) for variant, memory_size in grid]


def list_table_rows(alpha: float) -> list[Algorithm]:
    """Return the algorithms of a table under both schedules, and then the baselines."""
    columns = [list_table_algorithms(alpha, schedule) for schedule in SCHEDULES]
    algorithms = dict.fromkeys(algorithm for row in zip(*columns, strict=True) for algorithm in row)
    return [*algorithms, *RESERVOIR_BASELINES]


@dataclass(frozen=True)
class Plan:
    """The size of a reproduction. The default is the paper's."""

    horizon: int = 10**6
    figure_runs: int = 100
    table_runs: int = 20
    seed: int = 0

    @property
    def is_paper_sized(self) -> bool:
        """Whether the horizon and the run counts are the paper's."""
        return self == Plan(seed=self.seed)

    def list_horizons(self, figure_number: int) -> list[int]:
        """Only Figure 3 varies the horizon. Each has its own runs, because MOSS may use it."""
        divisors = (100, 10, 1) if figure_number == 3 else (1,)
        return [self.horizon // divisor for divisor in divisors]

    def build_finite_setting(
        self,
        instance_name: str,
        algorithm: Algorithm,
        arm_count: int = ARM_COUNT,
        horizon: int | None = None,
    ) -> Setting:
        """Return one point of a figure."""
        instance = _get_instance(instance_name, arm_count)
        return Setting(instance, algorithm, horizon or self.horizon, self.figure_runs, self.seed, 1)

    def build_reservoir_setting(self, instance_name: str, algorithm: Algorithm) -> Setting:
        """Return one cell of a table."""
        reservoir = RESERVOIRS[instance_name]
        return Setting(reservoir, algorithm, self.horizon, self.table_runs, self.seed, 1)

    def list_memory_series(
        self, figure_number: int, variant: Variant, schedule: BuiltInScheduleName, horizon: int
    ) -> list[Setting]:
        """Return one line of Figure 3, 5 or 6, up to M = K.

        Where no sub-phase is topped up the schedules are identical, and share the runs of `sweep`.
        """
        settings = []
        for memory_size in (*FIGURE_MEMORY_SIZES[figure_number], ARM_COUNT):
            needs_top_up = (ARM_COUNT - 1) % (memory_size - 1) != 0
            algorithm = variant.build_ucb_m(memory_size, schedule if needs_top_up else "sweep")
            instance_name = FIGURE_INSTANCES[figure_number]
            settings.append(self.build_finite_setting(instance_name, algorithm, horizon=horizon))
        return settings

    def list_constant_space_settings(self, arm_count: int) -> list[Setting]:
        """Return the settings of Figure 2 or 4."""
        grid = product(FINITE_NAMES, (*TWO_SLOT_ALGORITHMS, CONSTANT_SPACE))
        return [self.build_finite_setting(name, algorithm, arm_count) for name, algorithm in grid]

    def list_table_settings(self, alpha: float) -> list[Setting]:
        """Return the settings of Table 1 or 2."""
        grid = product(list_table_rows(alpha), RESERVOIRS)
        return [self.build_reservoir_setting(name, algorithm) for algorithm, name in grid]

    def list_settings(self) -> list[Setting]:
        """Return every setting once."""
        series_grid = (
            (number, *arguments)
            for number in FIGURE_INSTANCES
            for arguments in product(VARIANTS, SCHEDULES, self.list_horizons(number))
        )
        groups = (
            *map(self.list_constant_space_settings, (ARM_COUNT, FIGURE_4_ARM_COUNT)),
            *(self.list_memory_series(*arguments) for arguments in series_grid),
            *map(self.list_table_settings, TABLE_ALPHAS.values()),
        )
        return list(dict.fromkeys(setting for group in groups for setting in group))


QUICK_PLAN = Plan(horizon=10**5, figure_runs=10, table_runs=10)
