"""Find the simplest index and update of the statistics that explain every decision."""

from collections.abc import Iterable, Sequence
from itertools import islice
from random import Random
from typing import NamedTuple

from ucbm.conformance.diagnosis.measurement.decisions import (
    Decision,
    ObservedSlots,
    iterate_decisions,
)
from ucbm.conformance.diagnosis.measurement.formulas import (
    Formula,
    fit_initial_sum,
    iterate_fits,
    list_readings,
)
from ucbm.conformance.diagnosis.measurement.statistics_models import (
    REFERENCE_STATISTICS,
    STATISTICS_MODELS,
    StatisticsModel,
)

FIT_TOLERANCE = 2e-4
"""A fit allows this numerical error, so that it also identifies a fault in 16-bit fractions."""

MAX_NUMERICAL_ERROR = 0.02
MIN_DECISIONS_FOR_FIT = 30
MIN_DECISIONS_FOR_LARGE_ERROR = 400
MIN_FLIP_COUNT = 3
MIN_FLIP_SHARE = 0.05
MAX_FIRST_FLIP_CLOCK = 127
"""A large numerical error flips a decision by this clock. A narrow integer or a table does not."""

MAX_SLOTS_FOR_SEARCH = 300
SINGLE_CHANGE_COUNT = 40
"""The number of formulas that are tried together with a wrong update."""


class Explanation(NamedTuple):
    formula: Formula
    model: StatisticsModel = REFERENCE_STATISTICS
    numerical_error: float | None = None
    """The largest gap to the highest index, if it exceeds the tolerance."""

    @property
    def has_permitted_formula(self) -> bool:
        return self.formula in list_readings(self.formula.allocator)


def find_explanation(
    decisions: Sequence[Decision],
    tolerance: float,
    observations: Sequence[ObservedSlots] = (),
    models: Sequence[StatisticsModel] = (),
) -> Explanation | None:
    """Explain `decisions` by a formula, or their `observations` by one of `models`."""
    if not decisions:
        return None
    allocator = decisions[0].subphase.transcript.settings.allocator
    decisions = [*decisions]
    Random(0).shuffle(decisions)  # A wrong formula then fails after a few decisions.
    readings, fit_tolerance = list_readings(allocator), max(tolerance, FIT_TOLERANCE)
    errors = {}
    for reading in readings:
        errors[reading] = measure_error(reading, decisions, max(tolerance, MAX_NUMERICAL_ERROR))
        if errors[reading] <= tolerance:
            return Explanation(reading)
    nearest = min(readings, key=errors.__getitem__)
    if len(decisions) < MIN_DECISIONS_FOR_FIT:
        return None
    if errors[nearest] <= FIT_TOLERANCE:
        return Explanation(nearest, numerical_error=errors[nearest])

    for model in models:
        gap = measure_error(readings[0], iterate_decisions(observations, model), fit_tolerance)
        if gap <= fit_tolerance:
            return Explanation(readings[0], model)
    is_large = max(len(each.counts) for each in decisions) > MAX_SLOTS_FOR_SEARCH
    for formula in iterate_fits(allocator, decisions, fit_tolerance, 1 if is_large else None):
        if formula not in readings:
            return Explanation(formula)
    if models and (total := fit_initial_sum(readings[0], decisions, fit_tolerance)):
        model = StatisticsModel(f"s starts at {total:g}", REFERENCE_STATISTICS.update, (total, 0))
        return Explanation(readings[0], model)
    if (
        errors[nearest] <= MAX_NUMERICAL_ERROR
        and len(decisions) >= MIN_DECISIONS_FOR_LARGE_ERROR
        and _has_frequent_flips(nearest, decisions, tolerance, errors[nearest])
    ):
        return Explanation(nearest, numerical_error=errors[nearest])
    return None


def find_two_faults(observations: Sequence[ObservedSlots], tolerance: float) -> Explanation | None:
    """Screen each pair of a wrong update and a formula on a few sub-phases, and then confirm it."""
    tolerance = max(tolerance, FIT_TOLERANCE)
    varied = [each for each in observations if not each.subphase.has_constant_rewards]
    for model in STATISTICS_MODELS:
        decisions = [*islice(iterate_decisions(varied, model), MIN_DECISIONS_FOR_LARGE_ERROR)]
        is_plausible = len(decisions) == MIN_DECISIONS_FOR_LARGE_ERROR and _fit(
            decisions, tolerance
        )
        if is_plausible and (formula := _fit([*iterate_decisions(observations, model)], tolerance)):
            return Explanation(formula, model)
    return None


def _fit(decisions: list[Decision], tolerance: float) -> Formula | None:
    """Return the simplest formula with a positive bonus that changes one term at most."""
    allocator = decisions[0].subphase.transcript.settings.allocator
    Random(0).shuffle(decisions)
    formula = next(iterate_fits(allocator, decisions, tolerance, SINGLE_CHANGE_COUNT), None)
    return formula if formula and formula.constant > 0.1 else None


def _has_frequent_flips(
    formula: Formula, decisions: Iterable[Decision], tolerance: float, error: float
) -> bool:
    """A numerical error flips many decisions whose margin is below `error`. An outlier does not."""
    near_tie_count, flip_clocks = 0, []
    for decision in decisions:
        indices = formula.compute_indices(decision)
        pulled_index = indices.pop(decision.slot)
        margin = pulled_index - max(indices)
        near_tie_count += tolerance < abs(margin) <= error
        if margin < -tolerance:
            flip_clocks.append(decision.clock)
    is_frequent = len(flip_clocks) >= max(MIN_FLIP_COUNT, MIN_FLIP_SHARE * near_tie_count)
    return is_frequent and min(flip_clocks) <= MAX_FIRST_FLIP_CLOCK


def measure_error(formula: Formula, decisions: Iterable[Decision], limit: float) -> float:
    """Return the largest gap of `decisions`, or the first that exceeds `limit`."""
    error = 0.0
    for decision in decisions:
        error = max(error, formula.compute_gap(decision))
        if error > limit:
            break
    return error
