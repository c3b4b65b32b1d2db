"""Explain or attribute the decisions of UCB1 or MOSS in a set of sub-phases."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property

from ucbm.conformance.diagnosis.measurement.allocation_result import (
    Allocation,
    Extent,
    IndexTie,
    Statistics,
    describe_index,
    describe_model,
    measure_extent,
)
from ucbm.conformance.diagnosis.measurement.components import (
    build_difference,
    build_inseparable,
)
from ucbm.conformance.diagnosis.measurement.decisions import (
    Conflicts,
    Decision,
    ObservedSlots,
    find_conflicts,
)
from ucbm.conformance.diagnosis.measurement.deviations import (
    attribute_deviation,
    explain_early_decisions,
    measure_index_apart,
)
from ucbm.conformance.diagnosis.measurement.explanations import (
    Explanation,
    find_explanation,
    find_two_faults,
)
from ucbm.conformance.diagnosis.measurement.formulas import list_readings
from ucbm.conformance.diagnosis.measurement.runs import Memories, SubPhase
from ucbm.conformance.diagnosis.measurement.statistics_models import (
    REFERENCE_STATISTICS,
    StatisticsModel,
)

AMBIGUOUS_MEANS = {
    "0": "no effect of the rewards on a slot's index",
    "−s/u": "an index that rewards lower",
    "s/(u + 1)": None,
}
"""The means that a wrong update gives too, such as that of a running mean, and their texts."""


class IndexAnalysis:
    """The decisions of some sub-phases, under the update that the other allocators show."""

    def __init__(
        self,
        observations: Sequence[ObservedSlots],
        decisions: Sequence[Decision],
        tolerance: float,
        shared: Statistics,
        models: Sequence[StatisticsModel],
    ) -> None:
        self._observations, self._tolerance, self._shared = observations, tolerance, shared
        self.subphases = [each.subphase for each in observations]
        self._model = shared.model or REFERENCE_STATISTICS
        self._models = models if self._model is REFERENCE_STATISTICS else ()
        self._decisions = decisions

    @cached_property
    def conflicts(self) -> Conflicts:
        return find_conflicts(self._observations)

    def select(self, is_selected: Callable[[SubPhase], bool]) -> IndexAnalysis:
        observations = [each for each in self._observations if is_selected(each.subphase)]
        decisions = [each for each in self._decisions if is_selected(each.subphase)]
        return IndexAnalysis(observations, decisions, self._tolerance, self._shared, self._models)

    def explain(self) -> Allocation | None:
        """Return the allocation, if one formula and one update explain every decision."""
        found = find_explanation(self._decisions, self._tolerance, self._observations, self._models)
        if found and not self._models:
            found = found._replace(model=self._model)
        return found and self._build_allocation(found)

    def attribute(self, may_keep_counts: bool) -> Allocation:
        """Return the allocation of decisions that no formula explains."""
        if not self._decisions:
            return Allocation()
        early_explanation = explain_early_decisions(self._decisions, self._tolerance)
        may_have_two_faults = self._models and early_explanation is None
        if may_have_two_faults and (found := find_two_faults(self._observations, self._tolerance)):
            return self._build_allocation(found)
        has_conflict = self.conflicts.reward_sequence and not self.conflicts.repeated_run
        if not has_conflict and self._shared.model is not None:
            allocation = attribute_deviation(
                self._decisions, early_explanation, self._tolerance, may_keep_counts
            )
        else:
            allocation = measure_index_apart(self._decisions, self._tolerance)
            observed = "rewards with equal sums lead to different pulls"
            if has_conflict and (allocation.explanation or self._rotates_without_rewards()):
                difference = build_difference("statistics", observed)
                allocation = allocation.override_components(difference)._replace(
                    unshared_components=build_inseparable("index", "statistics", observed)
                )
        return self._add_ties(allocation)

    def _rotates_without_rewards(self) -> bool:
        """If not, the selection itself may depend on its history, as a stale maximum does."""
        return all(
            each.counts[each.slot] == min(each.counts)
            for each in self._decisions
            if each.subphase.is_first and not any(each.totals)
        )

    def _build_allocation(self, explanation: Explanation) -> Allocation:
        formula, model, _ = explanation
        statistics = Statistics(model, count_limit=model.count_limit)
        index = describe_index(explanation, self.subphases)
        if (
            formula.mean in AMBIGUOUS_MEANS
            and formula.constant > 0
            and "u + 1" not in formula.shape
        ):
            observed = AMBIGUOUS_MEANS[formula.mean] or index.observed
            components = build_inseparable("index", "statistics", observed)
            extents = [Extent(1, 2, is_binary=True)]
            return self._add_ties(Allocation(components, statistics, explanation, (), extents))
        allocation = Allocation([index], statistics)
        is_verified = formula.mean == list_readings(formula.allocator)[0].mean
        allocation = allocation.override_components(*describe_model(model))._replace(
            explanation=explanation,
            verified_extents=[measure_extent(self.subphases)] if is_verified else [],
        )
        return self._add_ties(allocation)

    def _add_ties(self, allocation: Allocation) -> Allocation:
        """Equal rewards imply equal indices only if the index is known."""
        explanation = allocation.explanation
        orders = list_slot_orders(each for each in self.subphases if explanation or each.is_first)
        ties = [
            IndexTie(each.subphase, {each.memory[slot] for slot in slots}, each.memory[each.slot])
            for each in (self._decisions if explanation else ())
            if explanation and len(slots := _list_tied_slots(each, explanation)) > 1
        ]
        return allocation._replace(slot_orders=orders, index_ties=ties)


def list_slot_orders(subphases: Iterable[SubPhase]) -> Memories:
    return {s: s.pull_order for s in subphases if s.has_opening and len(s.counts) == len(s.arms)}


def _list_tied_slots(decision: Decision, explanation: Explanation) -> Collection[int]:
    """Return the slots that have the pulled slot's rewards and its index."""
    hashes, pulled_slot = decision.history_hashes, decision.slot
    slots = [slot for slot, value in enumerate(hashes) if value == hashes[pulled_slot]]
    if len(slots) == 1:
        return slots
    indices = explanation.formula.compute_indices(decision)
    return [slot for slot in slots if indices[slot] == indices[pulled_slot]]
