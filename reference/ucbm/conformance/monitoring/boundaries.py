"""Find whether sub-phase boundaries other than the paper's explain the pulls around a violation.

A run without `memory` lines does not state its boundaries, so a wrong budget first appears as an
extra arm, a missing arm or a low index. The broken invariant is Doubling if the same pulls can be
divided into sub-phases of other lengths, each of which satisfies Bounded memory, Forwarding and
Allocation. The more pulls follow the violation, the less probable is such a division by chance.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from math import log2
from typing import NamedTuple

from ucbm.algorithms.invariants import Invariant
from ucbm.algorithms.phases import Position, compute_initial_budget, double_budget
from ucbm.algorithms.types import Arm
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.monitoring.allocation import IndexCheck, check_samples
from ucbm.conformance.monitoring.observed_run import ObservedPull, ObservedSubPhase
from ucbm.conformance.monitoring.readings import Reading
from ucbm.conformance.monitoring.run_monitor import SubPhaseSpan
from ucbm.conformance.monitoring.violations import (
    ArmOutsideMemory,
    Violation,
    WrongRoundEnd,
    WrongSubPhaseLength,
)

MAX_CHECKED_PULLS = 300_000
"""The work limit of one search."""

MAX_BOUNDARY_SHIFT = 16
"""The most pulls that are tried between a boundary and the first pull that reveals it."""

CONFIRMING_SUBPHASE_COUNT = 4
"""A division is accepted once it explains this many sub-phases after the violation."""


class _Predecessor(NamedTuple):
    """The sub-phase before a boundary."""

    length: int
    arms: frozenset[Arm] = frozenset()
    most_played_arms: frozenset[Arm] = frozenset()


def _is_plausible(
    span: SubPhaseSpan, predecessor: _Predecessor, length: int, symptom: Violation
) -> bool:
    """Return whether `length` is more probable than another fault, given no look-ahead.

    Any invalid pull could start a sub-phase, so that alone is no evidence of a boundary.
    """
    if abs(length - span.length) == 1 and not isinstance(symptom, ArmOutsideMemory):
        return span.start == 0  # An off-by-one error affects the first sub-phase too.
    if length > span.length:
        return span.start == 0 or symptom.invariant is not Invariant.FORWARDING
    return isinstance(symptom, ArmOutsideMemory) or length == predecessor.length


class BoundarySearch:
    """`pulls` start at `spans[0]`, and the pull after `valid_count` pulls of the run is invalid."""

    def __init__(
        self,
        settings: Settings,
        readings: Sequence[Reading],
        spans: Sequence[SubPhaseSpan],
        pulls: Sequence[ObservedPull],
        valid_count: int,
    ) -> None:
        self._settings, self._readings, self._spans = settings, readings, spans
        self._pulls, self._valid_count = pulls, valid_count
        self._offset = spans[0].start
        self._end = self._offset + len(pulls)
        if valid_count < spans[-1].round_end:
            self._end = min(self._end, spans[-1].round_end)
        if spans[0].round_end <= valid_count:  # A round that ends late may end soon.
            self._end = min(self._end, max(valid_count + 1, spans[0].round_end * 3 // 2))
        self._initial_budget = compute_initial_budget(settings.memory)
        self._has_look_ahead = self._end > valid_count + settings.memory + 2
        self._is_structural = settings.allocator == "thompson" and not pulls[0].samples
        self._is_moss = settings.allocator == "moss"
        self._remaining_work = MAX_CHECKED_PULLS
        self._scan_subphase = cache(self._scan_subphase_uncached)

    def find_violation(self, symptom: Violation) -> Violation | None:
        """Return the deviation from the expected boundaries that causes `symptom`, if any."""
        if self._is_structural and not self._has_look_ahead:
            return None
        for index, span in reversed([*enumerate(self._spans)]):
            if span.size.arm_count <= span.size.memory_size and self._settings.alpha is None:
                return None
            predecessor = _Predecessor(span.budget)
            if index and (previous := self._spans[index - 1]).round_end == span.round_end:
                predecessor = self._summarize_subphase(previous.start, previous.length)
            violation = self._find_early_round_end(span)
            if violation := violation or self._find_wrong_length(span, predecessor, symptom):
                return violation
        return None

    def _find_wrong_length(
        self, span: SubPhaseSpan, predecessor: _Predecessor, symptom: Violation
    ) -> Violation | None:
        expected = span.length
        lengths = [predecessor.length, span.budget, expected - 1, expected + 1]
        for length in dict.fromkeys(lengths + self._list_lengths(span.start, predecessor.length)):
            if not (self._has_look_ahead or _is_plausible(span, predecessor, length, symptom)):
                continue
            end = min(span.start + length, self._end)
            is_observed = end < self._end or end > span.start + expected
            # MOSS's index reveals a budget that has not doubled, before the boundary does.
            is_undoubled = length == predecessor.length < expected and self._is_moss
            is_candidate = 0 < length != expected and (is_observed or is_undoubled)
            if is_candidate and self._explain_pulls(span.start, length, predecessor, 0):
                observed = length if is_undoubled else end - span.start
                is_complete = is_undoubled or end < self._end
                return WrongSubPhaseLength(span.start, observed, expected, is_complete)
        return None

    def _find_early_round_end(self, span: SubPhaseSpan) -> Violation | None:
        """A new round has no incumbent, and restarts from b_1."""
        if self._settings.alpha is None or not self._has_look_ahead or self._is_structural:
            return None
        last_end = min(span.start + span.length, self._valid_count, span.round_end - 1)
        first_end = max(span.start + 1, self._valid_count - MAX_BOUNDARY_SHIFT)
        restart = _Predecessor(self._initial_budget)
        for end in range(last_end, first_end - 1, -1):
            if end - span.start == span.budget == self._initial_budget:
                continue  # Only Forwarding distinguishes this from the expected boundary.
            if self._is_valid_subphase(span.start, end, (span.budget, end - span.start)) and any(
                self._explain_pulls(end, length, restart, 0)
                for length in self._list_first_lengths(span, end)
            ):
                return WrongRoundEnd(end, span.round_end)
        return None

    def _list_first_lengths(self, span: SubPhaseSpan, start: int) -> list[int]:
        if span.size.arm_count > span.size.memory_size:
            return [self._initial_budget]
        return [self._initial_budget, 2 * (start - span.start)]

    def _list_lengths(self, start: int, previous_length: int) -> list[int]:
        """Return the usual lengths, and those that end just before an arm enters a full memory."""
        lengths = [previous_length, double_budget(previous_length)]
        lengths += [lengths[-1] + shift for shift in (-1, 1, -self._settings.memory)]
        lengths.append(previous_length + self._initial_budget)
        longest = self._find_extra_arm(start) - start
        shift_count = min(self._settings.memory + 2, MAX_BOUNDARY_SHIFT)
        lengths += range(longest, longest - shift_count, -1)
        return [length for length in dict.fromkeys(lengths) if length > self._settings.memory]

    def _explain_pulls(
        self, start: int, length: int, predecessor: _Predecessor, confirmed_count: int
    ) -> bool:
        """Return whether a sub-phase of `length` pulls, and others no shorter, explain the rest."""
        end = min(start + length, self._end)
        nearest_budget = self._initial_budget << max(0, round(log2(length / self._initial_budget)))
        if not self._is_valid_subphase(start, end, (length, nearest_budget)):
            return False
        arms = self._count_arms(start, end)
        may_hide_incumbent = len(arms) < self._settings.memory and (
            self._settings.allocator == "thompson" or end == self._end
        )
        # Without indices or samples, only an arm that enters memory is evidence of a boundary.
        is_evident = not (self._is_structural and arms.keys() <= predecessor.arms)
        confirmed_count += int(start > self._valid_count and is_evident)
        if not self._has_look_ahead and start == self._valid_count:
            may_hide_incumbent = not arms.keys() <= predecessor.arms
        incumbents = predecessor.most_played_arms
        if incumbents and incumbents.isdisjoint(arms) and not may_hide_incumbent:
            return False
        if end == self._end:
            return confirmed_count > 1 or not self._is_structural
        if confirmed_count == CONFIRMING_SUBPHASE_COUNT:
            return True
        finished = self._summarize_subphase(start, length)
        next_lengths = [length, double_budget(length)]
        if self._has_look_ahead:
            next_lengths = self._list_lengths(end, length)
        return any(
            self._explain_pulls(end, next_length, finished, confirmed_count)
            for next_length in next_lengths
            if next_length >= length and self._remaining_work > 0
        )

    def _is_valid_subphase(self, start: int, end: int, budgets: Sequence[int]) -> bool:
        """Return whether the pulls can be one sub-phase. Only MOSS depends on its budget."""
        budgets = budgets if self._is_moss else [len(self._pulls)]
        return any(self._scan_subphase(start, budget) >= end for budget in budgets)

    def _scan_subphase_uncached(self, start: int, budget: int) -> int:
        """Return the first pull that is invalid in a sub-phase that starts at `start`."""
        slot_count = min(self._spans[-1].size)
        subphase = ObservedSubPhase(Position(1, 0, budget), start, budget, 2, slot_count)
        index_check = IndexCheck(self._settings, self._readings)
        for step in range(start, min(self._end, start + 2 * budget)):
            arm, reward, samples = self._pulls[step - self._offset]
            self._remaining_work -= 1
            if samples and subphase.slot_count is None:
                subphase.slot_count = min(len(samples), slot_count)
            if arm not in subphase.slot_indices:
                if len(subphase.counts) == subphase.slot_count or self._remaining_work < 0:
                    return step
                subphase.add_arm(arm)
            slot = subphase.slot_indices[arm]
            if self._settings.allocator != "thompson" and subphase.counts[slot]:
                subphase.slot_count = max(len(subphase.counts), min(2, slot_count))
                if index_check.check_pull(subphase, arm, slot):
                    return step
            elif samples and check_samples(subphase, arm, samples, self._readings[0].tolerance):
                return step
            subphase.record_pull(slot, reward)
        return start + subphase.clock

    def _find_extra_arm(self, start: int) -> int:
        """Return the first pull after `start` of an arm that the memory cannot hold."""
        arms: set[Arm] = set()
        is_full = False
        for step in range(start, self._end):
            arm = self._pulls[step - self._offset].arm
            self._remaining_work -= 1
            if arm in arms:
                is_full |= self._settings.allocator != "thompson"  # The opening is over.
            elif is_full or len(arms) == self._settings.memory:
                return step
            arms.add(arm)
        return self._end

    def _count_arms(self, start: int, end: int) -> Counter[Arm]:
        return Counter(pull.arm for pull in self._pulls[start - self._offset : end - self._offset])

    def _summarize_subphase(self, start: int, length: int) -> _Predecessor:
        counts = self._count_arms(start, start + length)
        highest = max(counts.values())
        most_played_arms = frozenset(arm for arm, count in counts.items() if count == highest)
        return _Predecessor(length, frozenset(counts), most_played_arms)
