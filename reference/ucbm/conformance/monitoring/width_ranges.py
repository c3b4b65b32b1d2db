"""The factors by which the exploration term could be multiplied without invalidating a pull.

A pull of slot p implies mean_p + f·bonus_p ≥ mean_j + f·bonus_j for each slot j, which bounds the
factor f from one side. The range measures how much a run's decisions reveal about the index.
"""

from collections.abc import Mapping, Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from ucbm.conformance.monitoring.block_statistics import BlockStatistics, Floats, Integers
from ucbm.conformance.monitoring.observed_run import ObservedSubPhase
from ucbm.conformance.monitoring.readings import IndexRule, Reading

AVERAGING_FACTOR = 2.5
"""The mean of u independent rounding errors within ±e is within 2.5·e/√u, or 4.3 deviations."""

SAMPLE_SIZE = 2**14
"""The number of pairs of a slot and a pull that are compared in each block."""

MIN_SAMPLED_ROWS = 4
MAX_SINGLE_COMPARISONS = 5_000
"""The number of pairs that are compared outside blocks, once the ranges are bounded."""

RESOLUTION = 0.01
"""Sampling stops once every range is this narrow, relative to its minimum."""


class FactorRange(NamedTuple):
    """Every factor outside this closed interval contradicts a pull."""

    minimum: float = 0.0
    maximum: float = inf

    def contains(self, factor: float) -> bool:
        """Return whether `factor` explains the pulls."""
        return self.minimum <= factor <= self.maximum

    @property
    def is_bounded(self) -> bool:
        """Whether the pulls exclude both greedy selection and an arbitrarily large exploration."""
        return 0 < self.minimum <= self.maximum < inf


class WidthRanges:
    """One `FactorRange` for each reading, from a sample of the decisions.

    Indices within `tolerance` are tied. Each reward has an independent error of at most
    `reward_error`, so the error of a mean decreases with its count. If `is_exhaustive`, the sample
    is larger, and does not stop at `RESOLUTION`.
    """

    def __init__(
        self, tolerance: float, reward_error: float = 0.0, *, is_exhaustive: bool = False
    ) -> None:
        self._tolerance, self._reward_error = tolerance, reward_error
        self._sample_size = 16 * SAMPLE_SIZE if is_exhaustive else SAMPLE_SIZE
        self._may_stop, self._is_resolved = not (is_exhaustive or reward_error), False
        self._remaining_comparisons = MAX_SINGLE_COMPARISONS
        self._ranges: dict[Reading, FactorRange] = {}
        self._rules: Mapping[IndexRule, Sequence[Reading]] = {}
        self._pending: dict[IndexRule, FactorRange] = {}

    def get_range(self, reading: Reading) -> FactorRange:
        """Return the factors of the width under `reading` that explain the sampled decisions."""
        self._set_rules({})
        return self._ranges.get(reading, FactorRange())

    def observe_pull(
        self, rules: Mapping[IndexRule, Sequence[Reading]], subphase: ObservedSubPhase, slot: int
    ) -> None:
        """Narrow the ranges by a decision for `slot`, which `subphase` has not yet recorded."""
        if self._is_resolved or self._remaining_comparisons < 0:
            return
        self._set_rules(rules)
        counts, estimates = subphase.counts, subphase.estimates
        margins = [self._reward_error * min(1.0, AVERAGING_FACTOR / root) for _, root in estimates]
        pulled_mean = estimates[slot][0]
        allowance = pulled_mean + margins[slot] + self._tolerance
        for rule in rules:
            minimum, maximum = self._pending.get(rule, FactorRange())
            indices = rule.compute_indices(subphase.clock, counts, estimates)
            for index, (mean, _), margin in zip(indices, estimates, margins, strict=True):
                gap, slope = mean - margin - allowance, indices[slot] - pulled_mean - (index - mean)
                if slope > 1e-12:
                    minimum = max(minimum, gap / slope)
                elif slope < -1e-12:
                    maximum = min(maximum, gap / slope)
                elif gap > 0:
                    maximum = -inf
            self._pending[rule] = FactorRange(minimum, maximum)
        if minimum > 0 and maximum < inf:
            self._remaining_comparisons -= len(counts)

    def observe_block(
        self, rules: Mapping[IndexRule, Sequence[Reading]], block: BlockStatistics, slots: Integers
    ) -> None:
        """Narrow the ranges by a sample of the pulls of `slots`, which start `block`."""
        if self._is_resolved:
            return
        self._set_rules(rules)
        rows = self._sample_rows(
            slots, max(MIN_SAMPLED_ROWS, self._sample_size // block.slot_count)
        )
        versions, pulled = block.get_versions(rows), block.pulled_versions[rows]
        means, pulled_means = block.means[versions], block.means[pulled]
        gaps = means - pulled_means - self._tolerance
        if self._reward_error:
            gaps -= self._compute_margins(block.counts[versions])
            gaps -= self._compute_margins(block.counts[pulled])
        for rule in rules:
            slopes = block.compute_indices(rule, pulled, rows) - pulled_means
            slopes = slopes - (block.compute_indices(rule, versions, rows) - means)
            is_rising, is_falling = slopes > 1e-12, slopes < -1e-12
            minimum, maximum = self._pending.get(rule, FactorRange())
            minimum = (gaps[is_rising] / slopes[is_rising]).max(initial=minimum)
            maximum = (gaps[is_falling] / slopes[is_falling]).min(initial=maximum)
            if (gaps[~(is_rising | is_falling)] > 0).any():
                maximum = -inf
            self._pending[rule] = FactorRange(float(minimum), float(maximum))
        self._is_resolved = self._may_stop and all(
            maximum < minimum * (1 + RESOLUTION) for minimum, maximum in self._pending.values()
        )

    def _compute_margins(self, counts: Integers) -> Floats:
        return self._reward_error * np.minimum(1.0, AVERAGING_FACTOR / np.sqrt(counts))

    @staticmethod
    def _sample_rows(slots: Integers, limit: int) -> Integers:
        """Return at most about `limit` rows. The tightest are next to a change of slot."""
        if len(slots) <= limit:
            return np.arange(len(slots))
        is_change = np.diff(slots, prepend=-1, append=-1) != 0
        rows = np.flatnonzero(is_change[:-1] | is_change[1:])
        return rows[:: (len(rows) // limit) | 1]  # An odd stride meets both sides of a change.

    def _set_rules(self, rules: Mapping[IndexRule, Sequence[Reading]]) -> None:
        """Apply the pending range of each previous rule to its readings, if the rules change."""
        if rules is not self._rules:
            for rule, pending in self._pending.items():
                for reading in self._rules[rule]:
                    earlier = self._ranges.get(reading, FactorRange())
                    self._ranges[reading] = FactorRange(
                        max(earlier.minimum, pending.minimum), min(earlier.maximum, pending.maximum)
                    )
            self._rules, self._pending = rules, {}
