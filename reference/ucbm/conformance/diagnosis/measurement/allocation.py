"""The `index` and `statistics` components of UCB1 and MOSS."""

from collections.abc import Sequence
from math import isnan

from ucbm.conformance.diagnosis.measurement.allocation_result import (
    Allocation,
    Extent,
    Statistics,
    describe_model,
)
from ucbm.conformance.diagnosis.measurement.components import (
    build_difference,
    build_inseparable,
    build_untested,
)
from ucbm.conformance.diagnosis.measurement.decisions import (
    ObservedSlots,
    iterate_decisions,
    list_observed_slots,
)
from ucbm.conformance.diagnosis.measurement.explanations import (
    Explanation,
    find_explanation,
    measure_error,
)
from ucbm.conformance.diagnosis.measurement.formulas import list_readings
from ucbm.conformance.diagnosis.measurement.index_analysis import IndexAnalysis, list_slot_orders
from ucbm.conformance.diagnosis.measurement.recommendation import list_wrong_handovers
from ucbm.conformance.diagnosis.measurement.runs import Run
from ucbm.conformance.diagnosis.measurement.statistics_models import (
    CONSTANT_COUNT,
    REFERENCE_STATISTICS,
    STATISTICS_MODELS,
    StatisticsModel,
)

ONE_SLOT = "pulls of one slot only: an unpulled slot has a low index, or no pull is counted"


def measure_allocation(runs: Sequence[Run], tolerance: float, shared: Statistics) -> Allocation:
    """Measure `runs`, which share an allocator. `shared` is what the other allocators show."""
    if _pulls_one_slot(runs):
        return _attribute_one_slot(shared.model or REFERENCE_STATISTICS)
    if not (observations := _list_observations(runs, tolerance)):
        return Allocation()
    if shared.model and not _is_testable(shared.model, observations, tolerance):
        shared = shared._replace(model=None)
    models = (
        [*STATISTICS_MODELS, CONSTANT_COUNT] if list_wrong_handovers(runs) else STATISTICS_MODELS
    )
    decisions = [*iterate_decisions(observations, shared.model or REFERENCE_STATISTICS)]
    analysis = IndexAnalysis(observations, decisions, tolerance, shared, models)
    if not decisions:
        return Allocation()
    if allocation := analysis.explain():
        return allocation

    first_allocation = analysis.select(lambda subphase: subphase.is_first).explain()
    firsts = [run.subphases[0] for run in runs if run.subphases and run.subphases[0].is_certain]
    firsts = [each for each in firsts if len(set(each.arms)) == len(each.arms)]
    always_opens = all(each.has_opening and len(each.counts) > 1 for each in firsts)
    unopened = [each.subphase for each in observations if not each.subphase.has_opening]
    first_count = sum(each.subphase.is_first for each in observations)
    lacks_openings = first_allocation is not None and min(first_count, len(unopened)) >= 2
    own = Statistics(
        keeps_rewards=analysis.conflicts.earlier_subphase and not analysis.conflicts.repeated_run,
        keeps_counts=always_opens and (lacks_openings or any(map(_lacks_later_openings, runs))),
    )
    if own.survive or shared.survive:
        allocation = _measure_survival(analysis, own, bool(unopened) or shared.keeps_counts)
    elif allocation := _explain_exact_subphases(analysis, runs):
        return allocation
    else:
        may_keep_counts = bool(unopened) and not any(each.is_first for each in unopened)
        allocation = analysis.attribute(may_keep_counts)
    may_leak = first_allocation is None and (analysis.conflicts.repeated_run or not always_opens)
    return allocation._replace(may_leak_state=may_leak)


def _measure_survival(
    analysis: IndexAnalysis, own: Statistics, may_keep_counts: bool
) -> Allocation:
    """Measure the index where nothing survives. `own` is what this allocator's runs show."""
    observed = f"{'counts' if own.keeps_counts else 'rewards'} of an earlier sub-phase survive"
    # If the index explains every sub-phase that follows only zero rewards, the counts are reset.
    allocation = None
    if not (own.keeps_counts or may_keep_counts):
        allocation = analysis.select(lambda subphase: not subphase.has_rewarded_past).explain()
    if allocation:
        allocation = allocation._replace(slot_orders=list_slot_orders(analysis.subphases))
    else:
        own = own._replace(keeps_counts=own.survive)
        first_analysis = analysis.select(lambda subphase: subphase.is_first)
        allocation = first_analysis.explain() or first_analysis.attribute(may_keep_counts=False)
    if not own.survive:
        return allocation
    statistics = allocation.statistics._replace(
        keeps_rewards=own.keeps_rewards, keeps_counts=own.keeps_counts
    )
    allocation = allocation.override_components(build_difference("statistics", observed))
    return allocation._replace(statistics=statistics)


def _explain_exact_subphases(analysis: IndexAnalysis, runs: Sequence[Run]) -> Allocation | None:
    """An inferred sub-phase may be several with equal memories, which no index explains."""
    exact_runs = [run for run in runs if run.is_regular or run.boundaries.is_marked]
    if len(exact_runs) == len(runs) or not any(run.transcript.is_paired for run in runs):
        return None
    subphases = {subphase for run in exact_runs for subphase in run.subphases}
    return analysis.select(subphases.__contains__).explain()


def _is_testable(
    model: StatisticsModel, observations: Sequence[ObservedSlots], tolerance: float
) -> bool:
    """A model that Thompson's requests define only in part may omit every wrong decision."""
    if not isnan(model.update(*model.initial, 0.5)[0]):
        return True
    defined = {(each.subphase, each.clock) for each in iterate_decisions(observations, model)}
    decisions = [d for d in iterate_decisions(observations) if (d.subphase, d.clock) in defined]
    readings = list_readings(observations[0].subphase.transcript.settings.allocator)
    return all(measure_error(each, decisions, tolerance) > tolerance for each in readings)


def _list_observations(runs: Sequence[Run], tolerance: float) -> list[ObservedSlots]:
    regular = list_observed_slots(s for run in runs if run.is_regular for s in run.subphases)
    irregular = list_observed_slots(s for run in runs if not run.is_regular for s in run.subphases)
    if runs[0].settings.allocator == "ucb1" or not irregular:
        return regular + irregular
    # MOSS's b is the implementation's own budget. It may be the expected or the observed length.
    irregular = [each for each in irregular if each.subphase.is_complete]
    alternatives = [irregular] + [
        [each._replace(budget=len(each.subphase.pulls) + offset) for each in irregular]
        for offset in (0, -1, 1, -runs[0].boundaries.slot_count)
    ]
    fitted = []
    for observations in alternatives:
        if explanation := find_explanation([*iterate_decisions(observations)], tolerance):
            if explanation.has_permitted_formula and not explanation.numerical_error:
                return regular + observations
            if "b" in explanation.formula.argument:
                fitted.append(observations)
    # Where the two lengths are equal, b is known.
    known = [each for each in irregular if each.budget == len(each.subphase.pulls)]
    return regular + next(iter(fitted), known) if regular else alternatives[1]


def _lacks_later_openings(run: Run) -> bool:
    """Without rewards, only surviving counts can suppress an opening that the first memory had."""
    is_opened = [each.has_opening for each in run.subphases if each.has_distinct_arms]
    max_share = 0.5 if any(run.transcript.rewards) else 1.0
    return (
        len(is_opened) > 1 and is_opened[0] and sum(is_opened[1:]) < max_share * len(is_opened[1:])
    )


def _pulls_one_slot(runs: Sequence[Run]) -> bool:
    firsts = [run.subphases[0] for run in runs if run.subphases]
    firsts = [each for each in firsts if len(each.pulls) >= each.slot_count > 1]
    if runs[0].is_observable and any(each.is_memory_known for each in runs[0].subphases[1:]):
        return bool(firsts) and all(len(each.counts) == 1 < len(set(each.arms)) for each in firsts)
    return bool(firsts) and all(len(each.counts) == 1 for each in firsts)


def _attribute_one_slot(model: StatisticsModel) -> Allocation:
    """Only Thompson's requests can show that no pull is counted. They are then the model."""
    if model.update(*model.initial, 0.0)[1] == 0:
        components = [build_untested("index", "no pull is counted")]
        explanation = Explanation(list_readings("ucb1")[0], model)
        allocation = Allocation(components, Statistics(model, count_limit=0), explanation)
        return allocation.override_components(*describe_model(model))
    return Allocation(
        build_inseparable("index", "statistics", ONE_SLOT),
        Statistics(count_limit=0),
        deviation_extents=[Extent(1, 2, is_binary=True)],
        may_leak_state=True,
    )
