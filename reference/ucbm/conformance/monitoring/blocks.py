"""Judge arrays of pulls. The verdict is that of `Judge.pull` on each of them in turn.

Arrays only skip over valid pulls. Openings, short sub-phases and each invalid pull go through
`RunMonitor.pull`.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ucbm.algorithms.types import Arm, Reward
from ucbm.conformance.monitoring.block_statistics import (
    MAX_DENSE_SLOTS,
    MAX_MATRIX_SIZE,
    BlockStatistics,
    Floats,
    Integers,
)
from ucbm.conformance.monitoring.judge import Judge
from ucbm.conformance.monitoring.readings import TOLERANCE
from ucbm.conformance.monitoring.run_monitor import RunMonitor, convert_rejection
from ucbm.conformance.monitoring.violations import Violation
from ucbm.conformance.monitoring.width_ranges import WidthRanges

MIN_BLOCK_LENGTH = 40
"""Fewer pulls are faster one at a time."""


class BlockMonitor:
    """Advances `monitor` by arrays of pulls, and narrows `width_ranges` by its decisions."""

    def __init__(self, monitor: RunMonitor, width_ranges: WidthRanges) -> None:
        self.monitor, self.width_ranges = monitor, width_ranges

    def pull_block(self, arms: Integers, rewards: Floats) -> Violation | None:
        """Check and record pulls within the horizon, up to the first violation."""
        monitor, first_step = self.monitor, self.monitor.pull_count
        while (start := monitor.pull_count - first_step) < len(arms):
            subphase = monitor.subphase
            stop = min(len(arms), start + subphase.length - subphase.clock)
            is_long = stop - start >= MIN_BLOCK_LENGTH
            if is_long and monitor.test is not None:
                if violation := self._pull_thompson_block(arms[start:stop], rewards[start:stop]):
                    return violation
                continue
            if is_long and monitor.index_check.is_opening_complete(subphase):
                if len(subphase.counts) <= MAX_DENSE_SLOTS:
                    stop = min(stop, start + MAX_MATRIX_SIZE // len(subphase.counts))
                start += self._record_valid_pulls(arms[start:stop], rewards[start:stop])
                stop = min(stop, start + 1)
            elif is_long:  # The rest of the opening.
                stop = min(stop, start + max(1, subphase.max_slot_count - subphase.clock))
            if violation := self._pull_each(
                arms[start:stop].tolist(), rewards[start:stop].tolist()
            ):
                return violation
        return None

    def _pull_each(self, arms: Sequence[Arm], rewards: Sequence[Reward]) -> Violation | None:
        monitor = self.monitor
        subphase, index_check = monitor.subphase, monitor.index_check
        for arm, reward in zip(arms, rewards, strict=True):
            is_decision = monitor.test is None and index_check.is_opening_complete(subphase)
            if is_decision and arm in subphase.slot_indices:
                rules = index_check.get_rules(subphase)
                self.width_ranges.observe_pull(rules, subphase, subphase.slot_indices[arm])
            if violation := monitor.pull(arm, reward, None):
                return violation
        return None

    def _record_valid_pulls(self, arms: Integers, rewards: Floats) -> int:
        """Record the longest prefix that some reading explains, and return its length."""
        subphase, index_check = self.monitor.subphase, self.monitor.index_check
        slots = self._find_slots(arms)
        if not len(slots):
            return 0
        block = BlockStatistics(subphase, slots, rewards[: len(slots)])
        tolerance = index_check.readings[0].tolerance
        rules = index_check.get_rules(subphase)
        valid_counts = {rule: block.count_valid_pulls(rule, tolerance) for rule in rules}
        count = max(valid_counts.values())
        if min(valid_counts.values()) < count:
            index_check.keep_rules([rule for rule in rules if valid_counts[rule] == count])
        if count:
            self.width_ranges.observe_block(index_check.get_rules(subphase), block, slots[:count])
            self._record_pulls(slots[:count], rewards[:count])
        return count

    def _pull_thompson_block(self, arms: Integers, rewards: Floats) -> Violation | None:
        monitor, violation = self.monitor, None
        assert monitor.test is not None
        new_rows = np.flatnonzero(~np.isin(arms, [*monitor.subphase.slot_indices]))
        first_rows = new_rows[np.unique(arms[new_rows], return_index=True)[1]]
        for row in np.sort(first_rows).tolist():
            if violation := monitor.run.register_arms((int(arms[row]),)):
                arms, rewards = arms[:row], rewards[:row]
                break
        if len(arms):
            violation = convert_rejection(monitor.test.observe_many(arms, rewards)) or violation
            self._record_pulls(self._find_slots(arms), rewards)
        return violation

    def _find_slots(self, arms: Integers) -> Integers:
        """Return the slots of `arms`, up to the first arm that is not in memory."""
        memory = np.array([*self.monitor.subphase.slot_indices])
        order = np.argsort(memory)
        slots: Integers = order[np.searchsorted(memory[order], arms).clip(max=len(memory) - 1)]
        is_absent = memory[slots] != arms
        return slots[: is_absent.argmax()] if is_absent.any() else slots

    def _record_pulls(self, slots: Integers, rewards: Floats) -> None:
        subphase = self.monitor.subphase
        counts = np.bincount(slots, minlength=len(subphase.counts)) + subphase.counts
        totals = np.array(subphase.totals)
        np.add.at(totals, slots, rewards)  # In order, so that the sums equal `record_pull`'s.
        subphase.replace_statistics(counts.tolist(), totals.tolist())
        if subphase.clock == subphase.length:
            self.monitor.finish_subphase()


def judge_blocks(
    judge: Judge,
    blocks: Iterable[tuple[Integers, Floats]],
    create_ranges: Callable[[], WidthRanges] = lambda: WidthRanges(TOLERANCE),
) -> WidthRanges:
    """Pass arrays of arms and rewards to `judge`, which may raise `Stop`.

    Return the ranges under the plan that fits. The judge keeps no history of these pulls, so its
    `revise_finding` requires `earlier_pulls`.
    """
    block_monitors = {each: BlockMonitor(each, create_ranges()) for each in judge.monitors}
    for arms, rewards in blocks:
        start = judge.pull_count
        for monitor in judge.monitors:
            if violation := block_monitors[monitor].pull_block(arms, rewards):
                row = min(monitor.pull_count - start, len(arms) - 1)
                judge.reject_monitor(monitor, violation, int(arms[row]))
    judge.flush()
    return block_monitors[judge.monitor].width_ranges
