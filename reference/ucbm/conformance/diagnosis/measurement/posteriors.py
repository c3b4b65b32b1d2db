"""The `index` and `statistics` components of a Thompson that writes `beta` lines."""

from collections.abc import Iterator, Sequence
from math import isclose

from ucbm.algorithms.allocators import compute_posterior
from ucbm.algorithms.types import Arm
from ucbm.conformance.diagnosis.measurement.allocation_result import (
    EXPECTED_POSTERIOR,
    Allocation,
    Extent,
    IndexTie,
    Statistics,
    describe_model,
    measure_extent,
)
from ucbm.conformance.diagnosis.measurement.components import (
    build_difference,
    build_inseparable,
    build_match,
    build_untested,
)
from ucbm.conformance.diagnosis.measurement.deviations import MAX_PAIRED_COUNT
from ucbm.conformance.diagnosis.measurement.overflows import is_overflow
from ucbm.conformance.diagnosis.measurement.posterior_table import PosteriorTable
from ucbm.conformance.diagnosis.measurement.runs import Run, SubPhase
from ucbm.conformance.diagnosis.measurement.statistics_models import (
    REFERENCE_STATISTICS,
)

EXPECTED_INDEX = "the highest of one sample of Beta(1 + s, 1 + u − s) for each slot"


def measure_requests(runs: Sequence[Run], tolerance: float, shared: Statistics) -> Allocation:
    """Measure a Thompson that writes `beta`. `shared` is what the other allocators show."""
    if all(_updates_one_slot(run.subphases[0]) for run in runs):
        observed = "pulls of one slot only, whatever the samples"
        return Allocation([build_difference("index", observed, EXPECTED_INDEX)])
    subphases = [each for run in runs for each in run.subphases if each.has_distinct_arms]
    subphases = [each for each in subphases if each.transcript.samples]
    table = PosteriorTable(subphases, tolerance)
    deviations = table.deviations
    if not table.posteriors and not deviations:
        return Allocation()
    kinds = ["leak"] + ([] if "all slots" in deviations else ["sequence", "other slot"])
    wrong_updates = [deviations[kind] for kind in kinds if kind in deviations]
    statistics = Statistics(None if wrong_updates else REFERENCE_STATISTICS)
    allocation = Allocation([build_match("index", EXPECTED_POSTERIOR), build_match("statistics")])
    if "all slots" in deviations:
        index = build_difference("index", deviations["all slots"], EXPECTED_INDEX)
        allocation = allocation.override_components(index)
    elif wrong_updates:
        allocation = Allocation([build_untested("index", "it depends on statistics that differ")])
    elif not table.list_wrong_statistics():
        extent = measure_extent(subphases)._replace(max_count=table.find_highest_count())
        allocation = allocation._replace(verified_extents=[extent])
    elif shared.model and table.follows_model(shared.model):
        extent = measure_extent(subphases)._replace(max_count=table.find_highest_count())
        allocation = allocation.override_components(*describe_model(shared.model))
        allocation = allocation._replace(verified_extents=[extent])
        statistics = Statistics(shared.model, count_limit=shared.model.count_limit)
    else:
        allocation = _describe_wrong_posterior(table, shared)
        statistics = allocation.statistics
    if "selection" in deviations and not wrong_updates:
        index = build_difference("index", deviations["selection"], EXPECTED_INDEX)
        allocation = allocation._replace(components=[*allocation.components, index])
    if differences := wrong_updates + [deviations[k] for k in ["survival"] if k in deviations]:
        allocation = allocation.override_components(build_difference("statistics", differences[0]))
        survive, are_counts_reset = "survival" in deviations, _are_counts_reset(subphases)
        statistics = statistics._replace(
            keeps_rewards=survive, keeps_counts=survive and not are_counts_reset
        )
        if wrong_updates and not _are_counts_reset([each for each in subphases if each.is_first]):
            statistics = statistics._replace(count_limit=0)
    if "survival" in deviations and _has_constant_restarts(subphases):
        index = build_difference("index", deviations["survival"], EXPECTED_POSTERIOR)
        allocation = allocation._replace(unshared_components=[index, build_match("statistics")])
    allocation = allocation._replace(statistics=statistics, may_leak_state="leak" in deviations)
    return allocation if deviations.keys() - {"survival"} else _add_ties(allocation, subphases)


def _describe_wrong_posterior(table: PosteriorTable, shared: Statistics) -> Allocation:
    """An update that is wrong and unidentified may cause any posterior but the prior."""
    model = table.derive_statistics_model()
    total, count = table.list_wrong_statistics()[0]
    if count > MAX_PAIRED_COUNT:  # Small counts give the correct posterior.
        statistics = Statistics(count_limit=count)
        if is_overflow(count) or is_overflow(total):
            return Allocation([build_difference("statistics", table.describe())], statistics)
        components = build_inseparable("index", "statistics", table.describe())
        return Allocation(components, statistics, deviation_extents=[Extent(2 * count, 2, True)])
    if shared.model is None and table.posteriors[0, 0] == compute_posterior(0, 0):
        components = build_inseparable("index", "statistics", table.describe())
        return Allocation(components, Statistics(count_limit=model.count_limit))
    if table.fit_linear() is None:
        components = build_inseparable("index", "statistics", table.describe())
        extents = [Extent(count, 2, is_binary=True)]
        statistics = Statistics(count_limit=model.count_limit)
        return Allocation(components, statistics, deviation_extents=extents, posterior_model=model)
    index = build_difference("index", table.describe(), EXPECTED_POSTERIOR)
    return Allocation([index], posterior_model=model)


def _updates_one_slot(subphase: SubPhase) -> bool:
    """Return whether one arm is pulled, and only one of several posteriors changes."""
    samples = subphase.transcript.samples[subphase.start : subphase.stop]
    if (
        len(subphase.counts) > 1
        or len(samples) <= 2 * subphase.slot_count
        or subphase.slot_count < 2
    ):
        return False
    pairs = zip(samples[0], samples[-1], strict=False)
    return sum(first[:2] != last[:2] for first, last in pairs) == 1


def _has_constant_restarts(subphases: Sequence[SubPhase]) -> bool:
    """Return whether all slots start from one posterior, which earlier rewards do not affect."""
    starts = {
        (each.transcript.settings, each.start, a, b)
        for each in subphases
        for a, b, _ in each.transcript.samples[each.start]
    }
    return len(starts) == len({start[:2] for start in starts})


def _are_counts_reset(subphases: Sequence[SubPhase]) -> bool:
    """Return whether a + b equals that of the prior plus the observed count, in every request."""
    for subphase in subphases:
        samples = subphase.transcript.samples
        for step in subphase.start, subphase.stop - 1:
            first, last = (sum(a + b for a, b, _ in samples[each]) for each in (0, step))
            is_comparable = len(samples[step]) == len(samples[0])
            if is_comparable and not isclose(last - first, step - subphase.start, abs_tol=0.01):
                return False
    return True


def _add_ties(allocation: Allocation, subphases: Sequence[SubPhase]) -> Allocation:
    """A unique highest sample shows which arm a request is for, if the order is constant."""
    orders: dict[SubPhase, tuple[Arm, ...]] = {}
    ties: list[IndexTie] = []
    for subphase in subphases:
        maxima = [*_iterate_maxima(subphase)]
        pairs = sorted({(positions[0], arm) for positions, arm in maxima if len(positions) == 1})
        order = tuple(arm for _, arm in pairs)
        if len(set(order)) < len(order):
            order_text = "samples in another order"
            index = build_difference("index", order_text, "samples in slot order", permitted=True)
            return allocation._replace(components=[*allocation.components, index])
        if len(order) == len(subphase.arms):
            orders[subphase] = order
            tied = ((positions, arm) for positions, arm in maxima if len(positions) > 1)
            ties += (IndexTie(subphase, {order[i] for i in each}, arm) for each, arm in tied)
    return allocation._replace(slot_orders=orders, index_ties=ties)


def _iterate_maxima(subphase: SubPhase) -> Iterator[tuple[list[int], Arm]]:
    """Yield the positions of the requests with the highest sample, and the pulled arm."""
    samples = subphase.transcript.samples[subphase.start : subphase.stop]
    for arm, requests in zip(subphase.pulls, samples, strict=False):
        values = [value for _, _, value in requests]
        highest = max(values)
        yield [position for position, value in enumerate(values) if value == highest], arm
