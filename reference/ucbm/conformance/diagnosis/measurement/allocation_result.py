"""The measurement of one allocator, and the components that an explanation implies."""

from collections.abc import Iterable, Mapping, Sequence, Set
from math import inf
from types import MappingProxyType
from typing import NamedTuple

from ucbm.algorithms.types import AllocatorName, Arm
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.diagnosis.measurement.components import (
    build_difference,
    build_inseparable,
    build_match,
)
from ucbm.conformance.diagnosis.measurement.explanations import Explanation
from ucbm.conformance.diagnosis.measurement.formulas import list_readings
from ucbm.conformance.diagnosis.measurement.runs import SubPhase
from ucbm.conformance.diagnosis.measurement.statistics_models import (
    REFERENCE_STATISTICS,
    StatisticsModel,
)
from ucbm.conformance.diagnosis.results import Component

EXPECTED_UPDATE = "s += reward and u += 1, from 0"
EXPECTED_POSTERIOR = "Beta(1 + s, 1 + u − s)"


class Statistics(NamedTuple):
    """What is known about an implementation's statistics. Its allocators usually share them."""

    model: StatisticsModel | None = REFERENCE_STATISTICS
    """The update within a sub-phase. None if it is wrong, and was not identified."""
    keeps_rewards: bool = False
    keeps_counts: bool = False
    """Whether the rewards, and the counts, of an earlier sub-phase survive."""
    count_limit: float | None = inf
    """Below this number of pulls, a count ranks the slots correctly. None if that is unknown."""

    @property
    def survive(self) -> bool:
        return self.keeps_rewards or self.keeps_counts

    def has_true_counts(self, subphase: SubPhase) -> bool:
        """Return whether the implementation's counts rank the slots as the observed counts do."""
        is_reset = subphase.is_first or not self.keeps_counts
        return is_reset and max(subphase.counts.values()) < (self.count_limit or 0)


class Extent(NamedTuple):
    """The largest count and memory in some sub-phases, and whether all rewards were 0 or 1."""

    max_count: float
    slot_count: int
    is_binary: bool

    def includes(self, other: Extent) -> bool:
        is_larger = self.max_count >= other.max_count and self.slot_count >= other.slot_count
        return is_larger and (other.is_binary or not self.is_binary)


def measure_extent(subphases: Sequence[SubPhase]) -> Extent:
    return Extent(
        max((max(each.counts.values()) for each in subphases), default=0),
        max((len(each.arms) for each in subphases), default=0),
        all(each.has_binary_rewards for each in subphases),
    )


class IndexTie(NamedTuple):
    """Arms whose indices were equal and the highest, and the one that was pulled."""

    subphase: SubPhase
    arms: Set[Arm]
    chosen_arm: Arm


class Allocation(NamedTuple):
    """The measurement of one allocator."""

    components: Sequence[Component] = ()
    statistics: Statistics = Statistics()
    explanation: Explanation | None = None
    verified_extents: Sequence[Extent] = ()
    """Where the decisions show that the statistics are those of `statistics.model`."""
    deviation_extents: Sequence[Extent] = ()
    """Where a first sub-phase has a decision that either the index or the statistics cause."""
    unshared_components: Sequence[Component] = ()
    """What to report in place of wrong statistics, if another allocator's are fully correct."""
    unresolved_runs: Sequence[tuple[Settings, int]] = ()
    """The settings and lengths of runs with such a decision, which further experiments resolve."""
    slot_orders: Mapping[SubPhase, tuple[Arm, ...]] = MappingProxyType({})
    """The order of each opening, or of Thompson's requests."""
    index_ties: Sequence[IndexTie] = ()
    may_leak_state: bool = False
    """Whether a run's first sub-phase may depend on earlier cases."""
    posterior_model: StatisticsModel | None = None
    """The wrong statistics that would account for Thompson's requests."""
    fault: str | None = None
    """The catalogue's id of a posterior that was identified statistically."""

    def override_components(self, *components: Component) -> Allocation:
        """Return the allocation with `components` in place of those with the same names."""
        names = {each.name for each in components}
        others = (each for each in self.components if each.name not in names)
        return self._replace(components=[*others, *components])


def describe_model(model: StatisticsModel) -> list[Component]:
    if model.is_misread:
        return build_inseparable("index", "statistics", model.description)
    if model is REFERENCE_STATISTICS:
        return [build_match("statistics")]
    return [build_difference("statistics", model.description, EXPECTED_UPDATE)]


def describe_reference(allocator: AllocatorName) -> str:
    """Return the reference's index as a formula."""
    if allocator == "thompson":
        return EXPECTED_POSTERIOR
    return list_readings(allocator)[0].describe(
        includes_mean=True, includes_eta=allocator == "ucb1"
    )


def describe_index(explanation: Explanation, subphases: Iterable[SubPhase]) -> Component:
    formula, _, numerical_error = explanation
    reference = list_readings(formula.allocator)[0]
    has_eta = any(each.transcript.settings.eta not in (None, 1) for each in subphases)
    expected, observed = (
        each.describe(
            includes_mean=formula.mean != reference.mean or not formula.constant,
            includes_eta=has_eta and formula.eta_power != 1,
        )
        for each in (reference, formula)
    )
    if numerical_error is not None:
        observed += f", with a numerical error of up to {numerical_error:.2g}"
    elif formula == reference:
        return build_match("index", expected)
    is_permitted = explanation.has_permitted_formula and numerical_error is None
    return build_difference("index", observed, expected, permitted=is_permitted)
