"""The paper's statements on its experiments, paraphrased, as comparisons at the full horizon.

Each is tested on the instances that its sentence discusses. docs/reproduction.md gives the
reasons for each criterion.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from ucbm.algorithms.types import BuiltInScheduleName
from ucbm.experiments.algorithm import Algorithm
from ucbm.experiments.instances import FINITE_NAMES, RESERVOIRS, Floats
from ucbm.experiments.paper.hypothesis_tests import Comparison, Quantity, Statement
from ucbm.experiments.paper.plan import (
    ARM_COUNT,
    CONSTANT_SPACE,
    FIGURE_4_ARM_COUNT,
    FIGURE_INSTANCES,
    FIGURE_MEMORY_SIZES,
    MOSS,
    RESERVOIR_BASELINES,
    TABLE_ALPHAS,
    TABLE_MEMORY_SIZES,
    TS,
    TUNED_UCB,
    TWO_SLOT_ALGORITHMS,
    UCB,
    VARIANTS,
    Plan,
    Results,
    Variant,
    list_table_algorithms,
)

MEMORY_SOURCE = "Section 4.2, Figure 3"
MEMORY_INSTANCE, MEMORY_SIZES = FIGURE_INSTANCES[3], FIGURE_MEMORY_SIZES[3]


@dataclass(frozen=True)
class Measurements:
    """The results of `plan` under one schedule."""

    plan: Plan
    results: Results
    schedule: BuiltInScheduleName

    def get_regrets_by_memory(self, variant: Variant) -> Floats:
        """Return the regrets of Figure 3, with a row for each M. The last row has M = K."""
        settings = self.plan.list_memory_series(3, variant, self.schedule, self.plan.horizon)
        return np.array([self.results[setting].regrets for setting in settings])

    def get_reservoir_regret(self, instance_name: str, algorithm: Algorithm) -> Quantity:
        """Return one cell of a table."""
        setting = self.plan.build_reservoir_setting(instance_name, algorithm)
        return Quantity(str(algorithm), self.results[setting].regrets)

    def compare_on_reservoirs(self, pairs: Iterable[Sequence[Algorithm]]) -> list[Comparison]:
        """Return the hypothesis that the first of each pair has less regret, on each reservoir."""
        return [
            Comparison(name, *(self.get_reservoir_regret(name, algorithm) for algorithm in pair))
            for name, pair in product(RESERVOIRS, pairs)
        ]


def list_statements(plan: Plan, results: Results, schedule: BuiltInScheduleName) -> list[Statement]:
    """Return the statements in the paper's order."""
    measurements = Measurements(plan, results, schedule)
    return [
        *_iterate_constant_space_statements(plan, results),
        *_iterate_memory_statements(measurements),
        *_iterate_reservoir_statements(measurements),
    ]


def _iterate_constant_space_statements(plan: Plan, results: Results) -> Iterator[Statement]:
    def compare_with_constant_space(arm_count: int, *, use_pulls: bool) -> list[Comparison]:
        def measure_algorithm(name: str, algorithm: Algorithm) -> Quantity:
            result = results[plan.build_finite_setting(name, algorithm, arm_count)]
            suboptimal_pulls = result.pulls[:, 1:].sum(axis=1, dtype=float)  # Arm 0 is optimal.
            return Quantity(str(algorithm), suboptimal_pulls if use_pulls else result.regrets)

        return [
            Comparison(name, measure_algorithm(name, own), measure_algorithm(name, CONSTANT_SPACE))
            for name, own in product(FINITE_NAMES, TWO_SLOT_ALGORITHMS)
        ]

    for figure, arm_count in ("2", ARM_COUNT), ("4(a)", FIGURE_4_ARM_COUNT):
        yield Statement(
            f"Section 4.2, Figure {figure}",
            f"At K = {arm_count} and M = 2, UCB-M, TS-M and MOSS-M have less regret than "
            "UCBConstantSpace.",
            compare_with_constant_space(arm_count, use_pulls=False),
        )
    yield Statement(
        "Section 4.2, Figure 4(b)",
        "UCBConstantSpace spends more pulls on sub-optimal arms than they do.",
        compare_with_constant_space(FIGURE_4_ARM_COUNT, use_pulls=True),
    )


def _iterate_memory_statements(measurements: Measurements) -> Iterator[Statement]:
    regrets = {variant: measurements.get_regrets_by_memory(variant) for variant in VARIANTS}
    for variant in VARIANTS:
        unconstrained = Quantity("M = K", regrets[variant][-1])
        yield _build_memory_statement(
            f"{variant.label} always has more regret with M < K than with M = K.",
            *(
                (unconstrained, Quantity(f"M = {memory_size}", regrets[variant][index]))
                for index, memory_size in enumerate(MEMORY_SIZES)
            ),
        )
    for variant in TUNED_UCB, TS, MOSS:
        slope = _fit_slope(regrets[variant], 0, len(MEMORY_SIZES) - 1)
        yield _build_memory_statement(
            f"The regret of {variant.label} falls as M grows.", (slope, _build_zero(slope))
        )
    yield from _iterate_peak_statements(regrets[UCB])

    def average_over_memory(variant: Variant) -> Quantity:
        return Quantity(f"{variant.label}, mean over M < K", regrets[variant][:-1].mean(axis=0))

    yield _build_memory_statement(
        f"{TUNED_UCB.label}, TS-M and MOSS-M have less regret than {UCB.label}.",
        *((average_over_memory(each), average_over_memory(UCB)) for each in (TUNED_UCB, TS, MOSS)),
    )


def _iterate_peak_statements(regrets: Floats) -> Iterator[Statement]:
    """Even-numbered runs locate the peak and the others test it, so the choice adds no bias."""
    last_index = len(MEMORY_SIZES) - 1
    peak_index = 1 + int(regrets[1:last_index, 0::2].mean(axis=1).argmax())
    rise = _fit_slope(regrets[:, 1::2], 0, peak_index)
    fall = _fit_slope(regrets[:, 1::2], peak_index, last_index)
    yield _build_memory_statement(
        f"The regret of {UCB.label} is low at M = 2, and then rises with M.",
        (_build_zero(rise), rise),
    )
    yield _build_memory_statement(
        f"After that rise, and with M still below K, the regret of {UCB.label} falls slowly.",
        (fall, _build_zero(fall)),
        (Quantity(f"minus the {fall.label}", -fall.samples), rise),
    )


def _fit_slope(regrets: Floats, first_index: int, last_index: int) -> Quantity:
    """Return each run's least-squares slope of regret against M, between two grid points."""
    indices = slice(first_index, last_index + 1)
    slopes = np.polyfit(MEMORY_SIZES[indices], regrets[indices], deg=1)[0]
    label = f"slope from M = {MEMORY_SIZES[first_index]} to {MEMORY_SIZES[last_index]}"
    return Quantity(label, slopes)


def _build_zero(template: Quantity) -> Quantity:
    return Quantity("zero", np.zeros_like(template.samples))


def _build_memory_statement(text: str, *pairs: tuple[Quantity, Quantity]) -> Statement:
    return Statement(MEMORY_SOURCE, text, [Comparison(MEMORY_INSTANCE, *pair) for pair in pairs])


def _iterate_reservoir_statements(measurements: Measurements) -> Iterator[Statement]:
    source, schedule = "Section 5.2, Table 1", measurements.schedule
    alpha, small_alpha = TABLE_ALPHAS.values()
    yield Statement(
        source,
        "In most cases Herschkorn's and Berry's rules have significantly more regret than "
        f"QUCB-M, QTS-M and QMOSS-M at α = {alpha}.",
        measurements.compare_on_reservoirs(
            product(list_table_algorithms(alpha, schedule), RESERVOIR_BASELINES)
        ),
        "most",
    )

    def compare_memory_sizes(variant: Variant) -> list[Comparison]:
        sizes = sorted(TABLE_MEMORY_SIZES, reverse=True)
        pair = [variant.build_qucb_m(memory_size, alpha, schedule) for memory_size in sizes]
        return measurements.compare_on_reservoirs([pair])

    for variant in TUNED_UCB, TS, MOSS:
        text = f"Q{variant.label} has less regret with more memory."
        yield Statement(source, text, compare_memory_sizes(variant))
    text = f"Q{UCB.label} has no significant gain from more memory."
    yield Statement(source, text, compare_memory_sizes(UCB), "none")

    def average_over_table(name: str, table_alpha: float) -> Quantity:
        algorithms = list_table_algorithms(table_alpha, schedule)
        regrets = [measurements.get_reservoir_regret(name, each).samples for each in algorithms]
        return Quantity(f"α = {table_alpha}, mean over the algorithms", np.mean(regrets, axis=0))

    yield Statement(
        "Appendix D, Table 2",
        f"α = {small_alpha} draws too few arms, and so has more regret than α = {alpha}.",
        [
            Comparison(name, average_over_table(name, alpha), average_over_table(name, small_alpha))
            for name in RESERVOIRS
        ],
    )
