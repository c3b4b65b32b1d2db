"""The index of every slot before each pull of a block, as arrays.

A block is n consecutive pulls of one sub-phase, after its opening. A *version* is one slot's
statistics between two of its pulls, so a block on m slots has n + m versions.
"""

from collections.abc import Callable
from functools import cached_property, lru_cache
from itertools import repeat
from typing import cast

import numpy as np
from numpy.typing import NDArray

from ucbm.algorithms.allocators import compute_index, compute_moss_width, compute_ucb1_width
from ucbm.conformance.monitoring.observed_run import ObservedSubPhase
from ucbm.conformance.monitoring.readings import IndexRule, UCB1Rule

type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]

MAX_MATRIX_SIZE = 2**17
"""The most entries in a matrix of slots by rows, so that it stays in the processor's cache."""

MAX_DENSE_SLOTS = 24
"""A larger memory is screened with an upper bound, whose cost does not depend on m."""

PAGE_SIZE = 256
MIN_TOLERANCE = 1e-10
"""Covers the rounding of a cumulative sum over a block."""

_compute_indices = cast(Callable[[tuple[Floats, Floats], Floats], Floats], compute_index)


@lru_cache(maxsize=4)
def _compute_ucb1_widths(first_clock: int, last_clock: int, eta: float) -> Floats:
    widths = map(compute_ucb1_width, range(first_clock, last_clock + 1), repeat(eta), strict=False)
    return np.fromiter(widths, np.float64, last_clock - first_clock + 1)


@lru_cache(maxsize=1024)
def _compute_moss_page(page: int, slot_count: int, budget: int) -> Floats:
    counts = range(page * PAGE_SIZE + 1, (page + 1) * PAGE_SIZE + 1)
    return np.array([compute_moss_width(count, slot_count, budget) for count in counts])


def _compute_moss_widths(counts: Integers, slot_count: int, budget: int) -> Floats:
    """Look up each count in cached pages of widths. The width is constant above b/m pulls."""
    pages, offsets = np.divmod(np.minimum(counts - 1, budget // slot_count), PAGE_SIZE)
    is_used = np.bincount(pages) > 0
    table = [_compute_moss_page(int(page), slot_count, budget) for page in np.flatnonzero(is_used)]
    return np.array(table)[np.cumsum(is_used)[pages] - 1, offsets]


class BlockStatistics:
    """Version v has `counts[v]` and `means[v]` at the rows from `_starts[v]` to `_stops[v]` − 1."""

    def __init__(self, subphase: ObservedSubPhase, slots: Integers, rewards: Floats) -> None:
        self.row_count, self.slot_count = len(slots), len(subphase.counts)
        self._clock = subphase.clock
        order = np.argsort(slots.astype(np.min_scalar_type(self.slot_count)), kind="stable")
        version_counts = np.bincount(slots, minlength=self.slot_count) + 1
        first_versions = np.cumsum(version_counts) - version_counts
        version_count = self.row_count + self.slot_count
        updated_versions = np.arange(1, self.row_count + 1) + slots[order]

        sums = np.zeros(version_count)
        sums[updated_versions] = rewards[order]
        sums = np.cumsum(sums)
        totals = sums - np.repeat(sums[first_versions], version_counts)
        totals += np.repeat(subphase.totals, version_counts)
        count_offsets = np.array(subphase.counts) - first_versions
        self.counts = np.arange(version_count) + np.repeat(count_offsets, version_counts)
        self.means = totals / self.counts
        self._root_counts = np.sqrt(self.counts)

        self._starts = np.zeros(version_count, np.int64)
        self._stops = np.full(version_count, self.row_count)
        self._starts[updated_versions] = self._stops[updated_versions - 1] = order + 1
        self._version_counts = version_counts
        self.pulled_versions = np.empty(self.row_count, np.int64)
        self.pulled_versions[order] = updated_versions - 1
        self._widths: dict[IndexRule, Floats] = {}

    def get_versions(self, rows: Integers) -> Integers:
        """Return the matrix of each slot's version at each of the ascending `rows`."""
        if len(rows) == self.row_count:
            return self._all_versions
        slot_keys = np.arange(self.slot_count)[:, None] * (self.row_count + 1)
        return np.searchsorted(self._sort_keys, slot_keys + rows, side="right") - 1

    def compute_indices(self, rule: IndexRule, versions: Integers, rows: Integers) -> Floats:
        """Return the index of `versions` at `rows`. The two arrays are broadcast."""
        widths = self._get_widths(rule)[rows if isinstance(rule, UCB1Rule) else versions]
        return _compute_indices((self.means[versions], self._root_counts[versions]), widths)

    def count_valid_pulls(self, rule: IndexRule, tolerance: float) -> int:
        """Return the number of rows before the first that does not pull the highest index."""
        rows = np.arange(self.row_count)
        thresholds = self.compute_indices(rule, self.pulled_versions, rows)
        thresholds += max(tolerance, MIN_TOLERANCE)
        if self.slot_count > MAX_DENSE_SLOTS:
            rows = rows[self._bound_highest_indices(rule) > thresholds]
            return self._find_invalid_row(rule, thresholds, rows, np.arange(len(self.counts)))
        is_invalid = self.compute_indices(rule, self._all_versions, rows).max(axis=0) > thresholds
        return int(is_invalid.argmax()) if is_invalid.any() else self.row_count

    def _find_invalid_row(
        self, rule: IndexRule, thresholds: Floats, rows: Integers, versions: Integers
    ) -> int:
        """Return the first of `rows` at which one of `versions` exceeds the threshold.

        Discrete rewards give many slots equal statistics, so these are compared only once.
        """
        if not len(rows):
            return self.row_count
        starts = np.searchsorted(rows, self._starts[versions])
        stops = np.searchsorted(rows, self._stops[versions])
        highest = self.compute_indices(rule, versions, rows[stops - 1])
        is_relevant = (starts < stops) & (highest > thresholds[rows].min())
        versions, starts, stops = versions[is_relevant], starts[is_relevant], stops[is_relevant]
        keys = self.counts[versions] + 1j * self.means[versions].round(11)
        _, distinct, groups = np.unique(keys, return_index=True, return_inverse=True)
        if len(distinct) * len(rows) > MAX_MATRIX_SIZE and len(rows) > 1:
            halves = np.array_split(rows, 2)
            return min(self._find_invalid_row(rule, thresholds, half, versions) for half in halves)
        changes = np.zeros((len(distinct), len(rows) + 1), np.int64)
        np.add.at(changes, (groups, starts), 1)
        np.add.at(changes, (groups, stops), -1)
        is_current = changes.cumsum(axis=1)[:, :-1] > 0
        indices = self.compute_indices(rule, versions[distinct, None], rows)
        is_invalid = (is_current & (indices > thresholds[rows])).any(axis=0)
        return int(rows[is_invalid.argmax()]) if is_invalid.any() else self.row_count

    @cached_property
    def _all_versions(self) -> Integers:
        versions = np.repeat(np.arange(len(self.counts)), self._stops - self._starts)
        return versions.reshape(self.slot_count, self.row_count)

    @cached_property
    def _sort_keys(self) -> Integers:
        slots = np.repeat(np.arange(self.slot_count), self._version_counts)
        return slots * (self.row_count + 1) + self._starts

    def _get_widths(self, rule: IndexRule) -> Floats:
        """Return UCB1's width at each row, or MOSS's width for each version."""
        if rule not in self._widths:
            if isinstance(rule, UCB1Rule):
                widths = _compute_ucb1_widths(self._clock, self._clock + self.row_count, rule.eta)
                widths = rule.scale * widths[rule.clock_offset :][: self.row_count]
            else:
                widths = rule.scale * _compute_moss_widths(
                    self.counts, rule.slot_count, rule.budget
                )
            self._widths[rule] = widths
        return self._widths[rule]

    def _bound_highest_indices(self, rule: IndexRule) -> Floats:
        """Return an upper bound on the highest index at each row, in O((n + m) log n).

        Each version's rows are the union of two windows of 2^k rows. An index is linear in UCB1's
        width, so the maximum over a window's versions is convex, and lies below the chord between
        its values at the window's ends. The chords are split into halves until k = 0.
        """
        row_count = self.row_count
        axis = self._get_widths(rule) if isinstance(rule, UCB1Rule) else np.arange(row_count)
        levels = np.frexp(self._stops - self._starts)[1] - 1
        top_level = int(levels.max())
        left, right = np.zeros((2, row_count - (1 << top_level) + 1))
        for level in range(top_level, -1, -1):
            size, versions = 1 << level, np.flatnonzero(levels == level)
            for starts in (self._starts[versions], self._stops[versions] - size):
                np.maximum.at(left, starts, self.compute_indices(rule, versions, starts))
                np.maximum.at(
                    right, starts, self.compute_indices(rule, versions, starts + size - 1)
                )
            if level:
                half, count = size // 2, len(left)
                slopes = (right - left) / (axis[size - 1 :] - axis[:count])
                first_right = left + slopes * (axis[half - 1 :][:count] - axis[:count])
                second_left = left + slopes * (axis[half:][:count] - axis[:count])
                left = _merge_halves(left, second_left, half)
                right = _merge_halves(first_right, right, half)
        return left


def _merge_halves(first: Floats, second: Floats, shift: int) -> Floats:
    """Return the elementwise maximum of `first`, and of `second` moved right by `shift`."""
    merged = np.concatenate([first, np.zeros(shift)])
    np.maximum(merged[shift:], second, out=merged[shift:])
    return merged
