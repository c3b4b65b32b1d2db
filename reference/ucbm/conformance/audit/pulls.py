"""One run of a log, as arrays of numbered arms and rewards."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ucbm.algorithms.types import Arm, InputError
from ucbm.conformance.audit.stored_precision import compute_stored_error
from ucbm.conformance.logs.log import Log, Run
from ucbm.conformance.monitoring.block_statistics import Floats, Integers
from ucbm.text import quote_text

MAX_LABEL_LENGTH = 40
MAX_REWARD_LEVELS = 16
"""Rewards with at most this many distinct values are probably exact, however they are printed."""

MAX_FRACTION_SHARE = 0.01
"""Rewards are nearly binary if at most this share of them is strictly between 0 and 1."""


def truncate_label(label: str) -> str:
    """Return `label` on one line, with its middle removed if it exceeds `MAX_LABEL_LENGTH`."""
    if len(label) > MAX_LABEL_LENGTH:
        label = f"{label[: MAX_LABEL_LENGTH - 11]}…{label[-10:]}"
    return label.replace("\n", "\\n")


class PullBlock(NamedTuple):
    """Consecutive pulls, after `start` earlier pulls of the run."""

    start: int
    arms: Integers
    rewards: Floats
    lines: Integers


class RewardSummary(NamedTuple):
    """Properties of a run's rewards that bear on how they were rounded."""

    has_few_levels: bool
    is_nearly_binary: bool
    is_single_precision: bool
    """Whether they are 32-bit floats whose sums are inexact in that type."""


class LoggedRun:
    """Arms are numbered by first appearance or, if `uses_labels`, are the integers as written."""

    def __init__(self, log: Log, run: Run, *, uses_labels: bool = False) -> None:
        self.log, self.run, self.row_count = log, run, run.row_count
        self._uses_labels = uses_labels
        self._label_indices: list[int] = []
        """The labels that have been read, in order of first appearance."""
        self._is_read = np.zeros(len(log.arm_labels), np.bool_)
        self._numbers = np.zeros(len(log.arm_labels), np.int64)

    def select_rows(self, start: int, stop: int) -> LoggedRun:
        """Return the rows from `start` to `stop` − 1 as a run, numbered by first appearance."""
        offset = self.run.offset + start
        return LoggedRun(self.log, replace(self.run, row_count=stop - start, offset=offset))

    def iterate_blocks(self, stop: int) -> Iterator[PullBlock]:
        """Yield the first `stop` pulls."""
        start = 0
        for chunk in self.run.iterate_chunks():
            if start >= stop:
                return
            rows = slice(stop - start)
            labels = chunk.arms[rows]
            for label in dict.fromkeys(labels[~self._is_read[labels]].tolist()):
                number = len(self._label_indices)
                if self._uses_labels:
                    number = self._parse_label(label)
                self._numbers[label], self._is_read[label] = number, True
                self._label_indices.append(label)
            yield PullBlock(start, self._numbers[labels], chunk.rewards[rows], chunk.lines[rows])
            start += len(labels)

    def iterate_arrays(self, stop: int) -> Iterator[tuple[Integers, Floats]]:
        """Yield the arms and the rewards of the first `stop` pulls."""
        return ((block.arms, block.rewards) for block in self.iterate_blocks(stop))

    def read_pulls(self, start: int, stop: int) -> tuple[list[Arm], list[float]]:
        """Return the arms and the rewards of the pulls from `start` to `stop` − 1."""
        arms: list[Arm] = []
        rewards: list[float] = []
        for block in self.iterate_blocks(stop):
            offset = max(0, start - block.start)
            arms += block.arms[offset:].tolist()
            rewards += block.rewards[offset:].tolist()
        return arms, rewards

    def find_line(self, step: int) -> int:
        """Return the line of pull `step`, counted from 1."""
        for chunk in self.run.iterate_chunks():
            if step <= len(chunk.lines):
                break
            step -= len(chunk.lines)
        return int(chunk.lines[step - 1])

    def format_arm(self, arm: Arm) -> str:
        """Return the log's label for `arm`, truncated."""
        if self._uses_labels:
            return str(arm)
        if arm >= len(self._label_indices):
            return "(one never pulled)"
        return truncate_label(self.log.arm_labels[self._label_indices[arm]])

    def count_arms(self) -> int:
        """Return the number of different arms in the run."""
        is_pulled = np.zeros(len(self.log.arm_labels), np.bool_)
        for chunk in self.run.iterate_chunks():
            is_pulled[chunk.arms] = True
        return int(is_pulled.sum())

    @cached_property
    def reward_summary(self) -> RewardSummary:
        """The summary of all rewards of the run."""
        levels, is_single, is_short = np.empty(0), True, True
        fraction_count = 0
        for chunk in self.run.iterate_chunks():
            fraction_count += int(np.count_nonzero(chunk.rewards % 1))
            if len(levels) <= MAX_REWARD_LEVELS:
                levels = np.union1d(levels, chunk.rewards)
            is_single &= bool((chunk.rewards.astype(np.float32) == chunk.rewards).all())
            is_short &= bool((chunk.rewards.astype(np.float16) == chunk.rewards).all())
        has_single_digits = 1e-13 < self.log.rounding_error < 1e-7
        is_single_precision = (is_single or has_single_digits) and not is_short
        is_nearly_binary = fraction_count <= max(1, MAX_FRACTION_SHARE * self.row_count)
        return RewardSummary(
            len(levels) <= MAX_REWARD_LEVELS, is_nearly_binary, is_single_precision
        )

    @cached_property
    def stored_error(self) -> float:
        """The most by which rounding can have changed a reward before it was printed."""
        if self.reward_summary.has_few_levels or self.reward_summary.is_nearly_binary:
            return 0.0
        rewards = (chunk.rewards for chunk in self.run.iterate_chunks())
        return compute_stored_error(rewards, self.log.rounding_error)

    def _parse_label(self, label_index: int) -> Arm:
        label = self.log.arm_labels[label_index]
        if not (label.isascii() and label.removeprefix("-").isdigit() and len(label) < 19):
            raise InputError(
                f"--level exact requires arms numbered from 0, got the arm {quote_text(label)}"
            )
        return int(label)
