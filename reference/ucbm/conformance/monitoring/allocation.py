"""The Allocation invariant on one pull: it has the highest index, or the highest sample."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Sequence
from math import isqrt

from ucbm.algorithms.allocators import Estimate, compute_index, compute_posterior
from ucbm.algorithms.types import Arm
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.monitoring.observed_run import ObservedSubPhase, Sample
from ucbm.conformance.monitoring.readings import IndexRule, MOSSRule, Reading, UCB1Rule
from ucbm.conformance.monitoring.violations import (
    IncompleteOpening,
    LowerIndex,
    LowerSample,
    Violation,
    WrongPosteriors,
)

MAX_SCANNED_SLOTS = 48
"""In a larger memory, a pull is compared with `SortedIndices` and not with every slot."""


def build_index_rule(settings: Settings, reading: Reading, subphase: ObservedSubPhase) -> IndexRule:
    """Return the index of UCB1 or MOSS in `subphase`, under `reading`."""
    if settings.eta is not None:
        return UCB1Rule(reading.width_scale, settings.eta, reading.clock_offset)
    slot_count = subphase.max_slot_count
    if not reading.moss_size_is_m:
        slot_count = subphase.slot_count or slot_count
    budget = subphase.length if reading.cut_to_round else subphase.position.budget
    if reading.cut_to_run:
        budget = min(budget, settings.horizon - subphase.start)
    return MOSSRule(reading.width_scale, slot_count, budget)


class SortedIndices:
    """The distinct statistics of a large memory, sorted by an upper bound on their index.

    An index does not decrease with the clock, so its value at `_expiry` bounds it until then. A
    pull is compared only with the entries whose bound exceeds its own index. MOSS's bounds never
    expire. UCB1's are recomputed at intervals that balance that cost with the comparisons'.
    """

    def __init__(self, rule: IndexRule, subphase: ObservedSubPhase) -> None:
        self._rule, self._subphase = rule, subphase
        self._multiplicities = Counter(zip(subphase.counts, subphase.estimates, strict=True))
        self._previous_slot: int | None = None
        self._interval, self._comparison_count = isqrt(len(subphase.counts)), 0
        self._sort_entries()

    def is_highest(self, slot: int, tolerance: float) -> bool:
        """Return whether `slot` has the highest index. The caller then records a pull of it."""
        subphase, multiplicities = self._subphase, self._multiplicities
        if (previous := self._previous_slot) is not None:
            statistics = subphase.counts[previous], subphase.estimates[previous]
            multiplicities[statistics] += 1
            if multiplicities[statistics] == 1:
                insort(self._entries, self._build_entry(*statistics))
        if subphase.clock > self._expiry:
            self._sort_entries()

        self._previous_slot = slot
        statistics = subphase.counts[slot], subphase.estimates[slot]
        multiplicities[statistics] -= 1
        if not multiplicities[statistics]:
            del multiplicities[statistics]
            del self._entries[bisect_left(self._entries, self._build_entry(*statistics))]

        threshold = self._compute_index(subphase.clock, *statistics) + tolerance
        for bound, count, estimate in reversed(self._entries):
            if bound <= threshold:
                break
            self._comparison_count += 1
            if self._compute_index(subphase.clock, count, estimate) > threshold:
                return False
        return True

    def _sort_entries(self) -> None:
        self._expiry = self._subphase.length
        if isinstance(self._rule, UCB1Rule):
            is_loose = self._comparison_count > len(self._multiplicities)
            self._interval = 2 * self._interval // 3 if is_loose else 3 * self._interval // 2 + 1
            self._expiry, self._comparison_count = self._subphase.clock + self._interval, 0
        counts, estimates = zip(*self._multiplicities, strict=True)
        bounds = self._rule.compute_indices(self._expiry, counts, estimates)
        self._entries = sorted(zip(bounds, counts, estimates, strict=True))

    def _build_entry(self, count: int, estimate: Estimate) -> tuple[float, int, Estimate]:
        return self._compute_index(self._expiry, count, estimate), count, estimate

    def _compute_index(self, clock: int, count: int, estimate: Estimate) -> float:
        return compute_index(estimate, self._rule.compute_width(clock, count))


class IndexCheck:
    """UCB1 or MOSS. One reading must explain the whole run, so each pull may eliminate some."""

    def __init__(self, settings: Settings, readings: Sequence[Reading]) -> None:
        self.readings = readings
        self._settings, self._tolerance = settings, readings[0].tolerance
        self._subphase: ObservedSubPhase | None = None
        self._rules: dict[IndexRule, list[Reading]] = {}
        self._terms: tuple[int | None, ...] = ()
        """The values that `_rules` depends on."""
        self._sorted_indices: dict[IndexRule, SortedIndices] = {}
        self._sorted_clock = -1

    @staticmethod
    def is_opening_complete(subphase: ObservedSubPhase) -> bool:
        """Return whether every slot has been pulled. A valid opening pulls each exactly once."""
        return subphase.slot_count is not None and subphase.clock >= subphase.slot_count

    def get_rules(self, subphase: ObservedSubPhase) -> dict[IndexRule, list[Reading]]:
        """Return the remaining readings, grouped by their index in the complete `subphase`."""
        if subphase is not self._subphase:
            self._subphase, self._sorted_clock = subphase, -1
            run_budget = min(subphase.position.budget, self._settings.horizon - subphase.start)
            sizes = subphase.slot_count, subphase.max_slot_count, subphase.position.budget
            if (terms := (*sizes, subphase.length, run_budget)) != self._terms:
                self._rules, self._terms = {}, terms
                for reading in self.readings:
                    rule = build_index_rule(self._settings, reading, subphase)
                    self._rules.setdefault(rule, []).append(reading)
        return self._rules

    def keep_rules(self, rules: Sequence[IndexRule]) -> None:
        """Eliminate every reading whose index is not one of `rules`."""
        self._rules = {rule: self._rules[rule] for rule in rules}
        self.readings = [reading for group in self._rules.values() for reading in group]

    def check_pull(self, subphase: ObservedSubPhase, arm: Arm, slot: int) -> Violation | None:
        """Check a repeated pull of `arm`. A first pull has an infinite index, and is valid."""
        clock, counts, estimates = subphase.clock, subphase.counts, subphase.estimates
        if subphase is not self._subphase:
            if not self.is_opening_complete(subphase):
                return IncompleteOpening(arm, subphase.slot_count or subphase.max_slot_count)
            self.get_rules(subphase)
        if len(counts) > MAX_SCANNED_SLOTS:
            fitting_rules = self._filter_with_sorted_indices(subphase, slot)
        else:
            tolerance = self._tolerance
            for rule in self._rules:
                if not rule.is_highest(clock, counts, estimates, slot, tolerance):
                    break
            else:
                return None
            state = clock, counts, estimates, slot, tolerance
            fitting_rules = [rule for rule in self._rules if rule.is_highest(*state)]
        if not fitting_rules:
            rule = next(iter(self._rules))
            indices = rule.compute_indices(clock, counts, estimates)
            best_arm = [*subphase.slot_indices][indices.index(max(indices))]
            terms = rule.describe_terms(clock)
            return LowerIndex(arm, indices[slot], best_arm, max(indices), terms)
        if len(fitting_rules) < len(self._rules):
            self.keep_rules(fitting_rules)
        return None

    def _filter_with_sorted_indices(self, subphase: ObservedSubPhase, slot: int) -> list[IndexRule]:
        if subphase.clock != self._sorted_clock:  # A new sub-phase, or pulls recorded as a block.
            self._sorted_indices = {rule: SortedIndices(rule, subphase) for rule in self._rules}
        self._sorted_clock = subphase.clock + 1
        indices = self._sorted_indices
        return [rule for rule in self._rules if indices[rule].is_highest(slot, self._tolerance)]


def check_samples(
    subphase: ObservedSubPhase, arm: Arm, samples: Sequence[Sample], tolerance: float
) -> Violation | None:
    """Thompson requests one sample of each slot's posterior, in any order, and pulls the best."""
    expected = [*map(compute_posterior, subphase.totals, subphase.counts, strict=True)]
    pulled_posterior = expected[subphase.slot_indices[arm]]
    expected += [compute_posterior(0.0, 0)] * subphase.count_unobserved_slots()
    requested = [sample[:2] for sample in samples]
    if sorted(requested) != sorted(expected):
        return WrongPosteriors(tuple(sorted(requested)), tuple(sorted(expected)))
    best = max(samples, key=lambda sample: sample.value)
    pulled_value = max(sample.value for sample in samples if sample[:2] == pulled_posterior)
    return LowerSample(arm, best[:2]) if pulled_value + tolerance < best.value else None
