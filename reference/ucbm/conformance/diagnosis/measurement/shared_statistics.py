"""Combine the allocators' measurements, on the assumption that they share their statistics.

A wrong update then shows in every allocator, and a deviation that only one shows is in its index.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from math import inf

from ucbm.algorithms.types import AllocatorName
from ucbm.conformance.diagnosis.measurement.allocation_result import (
    EXPECTED_POSTERIOR,
    Allocation,
    Statistics,
    describe_reference,
)
from ucbm.conformance.diagnosis.measurement.components import (
    build_difference,
    build_untested,
    is_faulty,
)
from ucbm.conformance.diagnosis.measurement.deviations import MAX_PAIRED_COUNT
from ucbm.conformance.diagnosis.measurement.statistics_models import (
    REFERENCE_STATISTICS,
    StatisticsModel,
)

type Allocations = Mapping[AllocatorName, Allocation]
type Measure = Callable[[AllocatorName, Statistics], Allocation]
"""Measures one allocator, given what the others show."""


def measure_allocations(names: Iterable[AllocatorName], measure: Measure) -> Allocations:
    """Measure each allocator alone, and a faulty one again with the others' findings."""
    allocations = {name: measure(name, Statistics()) for name in names}
    faulty = [
        n for n, each in allocations.items() if is_faulty(each.components, "index", "statistics")
    ]
    shared = merge_statistics(allocations)._replace(count_limit=inf)
    if model := _confirm_posterior_model(allocations, faulty, measure, shared):
        shared = shared._replace(model=model)
    if len(allocations) > 1 and shared != Statistics():
        allocations |= {name: measure(name, shared) for name in faulty}
    correct = [
        each for name, each in allocations.items() if name not in faulty and each.explanation
    ]
    late_names = [name for name, each in allocations.items() if _has_late_deviation(each)]
    if "thompson" in late_names and len(late_names) > 1:
        # The allocators share no index, so one limit in the statistics is the simplest cause.
        thompson = allocations["thompson"]
        difference = build_difference(
            "statistics", thompson.components[0].observed, EXPECTED_POSTERIOR
        )
        allocations["thompson"] = thompson._replace(components=[difference])
    return {
        name: _resolve_deviation(
            name, each, [allocations[n] for n in allocations if n != name], correct
        )
        for name, each in allocations.items()
    }


def merge_statistics(allocations: Allocations) -> Statistics:
    """Return every fault of the statistics that some allocator shows."""
    measured = [each.statistics for each in allocations.values()]
    models = [each.model for each in measured if each.model is not REFERENCE_STATISTICS]
    limits = [each.count_limit for each in measured if each.count_limit is not None]
    return Statistics(
        next(filter(None, models), None) if models else REFERENCE_STATISTICS,
        any(each.keeps_rewards for each in measured),
        any(each.keeps_counts for each in measured),
        min(limits, default=None),
    )


def _has_late_deviation(allocation: Allocation) -> bool:
    """Return whether only large counts cause a deviation, which is not yet attributed."""
    is_unresolved = any(each.inseparable_from == "statistics" for each in allocation.components[:1])
    return is_unresolved and MAX_PAIRED_COUNT < (allocation.statistics.count_limit or 0) < inf


def _confirm_posterior_model(
    allocations: Allocations, faulty: Iterable[AllocatorName], measure: Measure, shared: Statistics
) -> StatisticsModel | None:
    """Return the statistics that Thompson's requests imply, if they explain another allocator."""
    model = allocations["thompson"].posterior_model if "thompson" in allocations else None
    for name in faulty:
        if model and name != "thompson":
            allocation = measure(name, shared._replace(model=model))
            explanation = allocation.explanation
            if explanation and explanation.model is model and explanation.has_permitted_formula:
                return model
    return None


def _resolve_deviation(
    name: AllocatorName,
    allocation: Allocation,
    others: Sequence[Allocation],
    correct_others: Sequence[Allocation],
) -> Allocation:
    """Attribute a deviation to the index if the statistics are correct in another allocator."""
    correct_extents = [extent for other in correct_others for extent in other.verified_extents]
    if allocation.unshared_components and any(not each.is_binary for each in correct_extents):
        allocation = allocation.override_components(*allocation.unshared_components)
        return allocation._replace(statistics=Statistics(count_limit=None))
    unresolved = [each for each in allocation.components if each.inseparable_from == "statistics"]
    verified_extents = [extent for other in others for extent in other.verified_extents]
    if not unresolved or not any(
        extent.includes(each)
        for extent in verified_extents
        for each in allocation.deviation_extents
    ):
        return allocation
    observed = unresolved[0].observed.partition(": ")[0]
    components = [build_difference("index", observed, describe_reference(name))]
    if not any(
        each.name == "statistics" and each.status == "differs" for each in allocation.components
    ):
        components.append(build_untested("statistics", "it depends on an index that differs"))
    statistics = allocation.statistics._replace(count_limit=None)
    return allocation.override_components(*components)._replace(
        statistics=statistics, unresolved_runs=(), may_leak_state=False
    )
