"""Separate the index from the statistics when no formula explains the decisions.

An index is a function of the sums, the counts and the clocks. So the statistics differ if two
decisions conflict, and the index differs if runs that are designed for conflicts have none. A wrong
update usually has no effect on constant rewards, or on binary ones, so those measure the index.
"""

from collections.abc import Iterable, Sequence

from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.diagnosis.measurement.allocation_result import (
    Allocation,
    Extent,
    Statistics,
    describe_index,
    describe_reference,
    measure_extent,
)
from ucbm.conformance.diagnosis.measurement.components import (
    build_difference,
    build_inseparable,
    build_match,
    build_untested,
    join_values,
)
from ucbm.conformance.diagnosis.measurement.decisions import Decision
from ucbm.conformance.diagnosis.measurement.explanations import (
    FIT_TOLERANCE,
    MAX_NUMERICAL_ERROR,
    Explanation,
    find_explanation,
    measure_error,
)
from ucbm.conformance.diagnosis.measurement.formulas import Formula, list_readings
from ucbm.conformance.diagnosis.measurement.overflows import attribute_overflow

MAX_PAIRED_COUNT = 15
"""Paired runs vary only adjacent rewards, so they miss a limit or a window above this count."""

MIN_VARIED_DECISIONS = 150
"""The number of decisions with unequal means that determine a formula."""

MAX_ROUNDING_ERROR = 2**-7
MIN_ORDER_EFFECT = 10 * FIT_TOLERANCE


def measure_index_apart(decisions: Sequence[Decision], tolerance: float) -> Allocation:
    """Measure the index of an implementation whose update is wrong, and unidentified."""
    constant = [each for each in decisions if each.subphase.has_constant_rewards]
    binary = [each for each in decisions if each.subphase.has_binary_rewards]
    steady = [each for each in constant if each.subphase.has_binary_rewards]
    readings = list_readings(_get_settings(decisions[0]).allocator)
    for selected in constant, binary:
        explanation = _explain_with_true_mean(selected, tolerance, len(steady))
        # Any function of a binary reward is linear, and so imitates a scaled bonus.
        if explanation and not (selected is binary and _is_scaled(explanation.formula, readings)):
            subphases = [*{each.subphase for each in selected}]
            verified_extents = [measure_extent(subphases)._replace(is_binary=True)]
            index = describe_index(explanation, subphases)
            return Allocation([index], Statistics(None), explanation, verified_extents)

    index = build_untested("index", "it depends on statistics that differ")
    allocation = Allocation([index], Statistics(None, count_limit=None))
    allocation = allocation._replace(unresolved_runs=_list_runs(decisions))
    if any(measure_error(each, steady, tolerance) <= tolerance for each in readings):
        extent = measure_extent([*{each.subphase for each in steady}])
        return allocation._replace(verified_extents=[extent])
    deviations = [each for each in steady if readings[0].compute_gap(each) > tolerance]
    components = build_inseparable("index", "statistics", _describe_first(deviations, readings[0]))
    return allocation._replace(components=components, deviation_extents=_list_extents(deviations))


def explain_early_decisions(decisions: Sequence[Decision], tolerance: float) -> Explanation | None:
    """Explain the decisions that no surviving state, overflow or window can affect."""
    early = [d for d in decisions if d.subphase.is_first and max(d.counts) <= MAX_PAIRED_COUNT]
    return find_explanation(early, tolerance)


def attribute_deviation(
    decisions: Sequence[Decision],
    found: Explanation | None,
    tolerance: float,
    may_keep_counts: bool,
) -> Allocation:
    """Attribute the deviations of `decisions`, which have no conflict. `found` fits the first."""
    allocator = _get_settings(decisions[0]).allocator
    formula = found.formula if found else list_readings(allocator)[0]
    limit = max(tolerance, found.numerical_error or 0) if found else tolerance
    if found and not found.has_permitted_formula:
        limit = max(limit, MIN_ORDER_EFFECT)
    deviations = [each for each in decisions if formula.compute_gap(each) > limit]
    is_late = bool(deviations) and all(max(d.counts) > MAX_PAIRED_COUNT for d in deviations)
    if found and is_late:
        allocation = _attribute_late_deviation(decisions, deviations, found, tolerance)
        index = describe_index(found, (each.subphase for each in decisions))
        if index.violates_paper or index.permitted:
            return allocation._replace(components=[*allocation.components, index])
        return allocation

    if (
        found
        and not found.has_permitted_formula
        and not any(d.subphase.is_first for d in deviations)
    ):
        reason = "later sub-phases deviate from the index of the first"
        index = describe_index(found, (each.subphase for each in decisions))
        components = [index, build_untested("statistics", reason)]
        return Allocation(
            components, Statistics(count_limit=None), unresolved_runs=_list_runs(deviations)
        )
    if not (found and found.has_permitted_formula and deviations):
        formula = list_readings(allocator)[0]
        deviations = [each for each in decisions if formula.compute_gap(each) > tolerance]
    observed = _describe_first(deviations, formula)
    is_only_qucb_m = all(_get_settings(each).alpha for each in deviations)
    has_ucb_m = any(_get_settings(each).alpha is None for each in decisions)
    if allocator == "moss" and is_only_qucb_m and has_ucb_m:  # b can be the length of a round.
        return Allocation(build_inseparable("index", "rounds", observed))
    if overflow := attribute_overflow(decisions, deviations):
        return overflow
    # A small error may come from a rounded sum, which need not cause a conflict.
    paired = (each for each in deviations if each.subphase.transcript.is_paired)
    is_large = measure_error(formula, deviations, MAX_ROUNDING_ERROR) > MAX_ROUNDING_ERROR
    if is_large and not may_keep_counts and any(paired):
        components = [
            build_difference("index", observed, describe_reference(allocator)),
            build_match("statistics"),
        ]
        statistics = Statistics(count_limit=2 * MAX_PAIRED_COUNT)  # A limit may be hidden too.
        return Allocation(components, statistics, deviation_extents=_list_extents(deviations))
    return _build_unresolved(deviations, observed, count_limit=0)


def _attribute_late_deviation(
    decisions: Sequence[Decision], deviations: Sequence[Decision], found: Explanation, limit: float
) -> Allocation:
    """`found` explains each decision with small counts, but not `deviations`."""
    first = min(deviations, key=lambda each: each.clock)
    # A fitted formula may itself be slightly wrong at large counts.
    error = measure_error(found.formula, deviations, MAX_NUMERICAL_ERROR)
    is_exact = found.has_permitted_formula or error > MAX_NUMERICAL_ERROR
    if is_exact and (overflow := attribute_overflow(decisions, deviations)):
        return overflow._replace(explanation=found)
    observed = _describe_first([first], found.formula)
    # Constant rewards reach the same sums and counts, so an index would deviate there too.
    constant = [
        each
        for each in decisions
        if each.subphase.has_constant_rewards and not each.subphase.has_binary_rewards
    ]
    highest_count = max((max(each.counts) for each in constant), default=0)
    comparable = [each for each in deviations if 2 * max(each.counts) <= highest_count]
    is_large = measure_error(found.formula, comparable, MIN_ORDER_EFFECT) > MIN_ORDER_EFFECT
    limit = max(limit, FIT_TOLERANCE)
    if is_large and measure_error(found.formula, constant, limit) <= limit:
        observed += ". Only varying rewards cause this, so s depends on their order"
        return Allocation([build_difference("statistics", observed)], Statistics(None), found)
    count_limit = min(max(each.counts) for each in deviations)
    return _build_unresolved(deviations, observed, count_limit)._replace(explanation=found)


def _build_unresolved(
    deviations: Sequence[Decision], observed: str, count_limit: float
) -> Allocation:
    return Allocation(
        build_inseparable("index", "statistics", observed),
        Statistics(count_limit=count_limit),
        deviation_extents=_list_extents(deviations),
        unresolved_runs=_list_runs(deviations),
    )


def _is_scaled(formula: Formula, readings: Sequence[Formula]) -> bool:
    return formula not in readings and formula._replace(constant=readings[0].constant) in readings


def _explain_with_true_mean(
    decisions: Sequence[Decision], tolerance: float, uninformative_count: int
) -> Explanation | None:
    if len(decisions) < uninformative_count + MIN_VARIED_DECISIONS:
        return None
    explanation = find_explanation(decisions, tolerance)
    if explanation is None or explanation.numerical_error:
        return None
    formula = explanation.formula
    return explanation if formula.mean == list_readings(formula.allocator)[0].mean else None


def _get_settings(decision: Decision) -> Settings:
    return decision.subphase.transcript.settings


def _list_runs(decisions: Iterable[Decision]) -> list[tuple[Settings, int]]:
    runs = {(_get_settings(d), len(d.subphase.transcript.pulls)): None for d in decisions}
    return sorted(runs, key=lambda run: run[1])


def _list_extents(deviations: Iterable[Decision]) -> list[Extent]:
    """A deviation in a later sub-phase is omitted, because statistics may have survived into it."""
    extents = {
        Extent(max(each.counts), len(each.counts), each.subphase.has_binary_rewards)
        for each in deviations
        if each.subphase.is_first
    }
    return sorted(extents)


def _describe_first(deviations: Iterable[Decision], formula: Formula) -> str:
    decision = min(deviations, key=lambda each: each.step)
    totals = join_values(f"{total:.4g}" for total in decision.totals)
    gap = formula.compute_gap(decision)
    digit_count = 4 if gap >= 2e-3 else 6 if gap >= 2e-5 else 8
    indices = join_values(f"{each:.{digit_count}g}" for each in formula.compute_indices(decision))
    return (
        f"a pull of arm {decision.memory[decision.slot]} at t = {decision.clock} of "
        f"{decision.subphase.describe_position()}, where arms ({join_values(decision.memory)}) "
        f"have u = ({join_values(decision.counts)}) and s = ({totals}), "
        f"so the expected indices are ({indices})"
    )
