"""Count the decisions of passed cases that a plausible wrong rule would have changed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from itertools import chain, pairwise
from typing import Literal

from ucbm.algorithms.allocators import (
    compute_estimate,
    compute_index,
    compute_moss_width,
    compute_posterior,
    compute_ucb1_width,
)
from ucbm.algorithms.types import AlgorithmName, AllocatorName, Arm, Reward
from ucbm.conformance.cases.round_plans import RoundPlan, SubPhaseSpan, iterate_subphase_spans
from ucbm.conformance.cases.settings import Level, Settings

type Rule = Literal["index", "statistics", "budget", "schedule", "recommendation", "rounds"]

RULES: tuple[Rule, ...] = ("index", "statistics", "budget", "schedule", "recommendation", "rounds")
MAX_COUNT = 100
"""Counting stops at this many decisions for each wrong rule."""
MAX_EXAMINED_PHASE = 5
MAX_EXAMINED_SUBPHASE = 20
MAX_EXAMINED_DECISION_COUNT = 200
"""Later phases, sub-phases of a phase, and decisions after an opening are not counted."""


class WrongRule(Enum):
    """Each value is the rule, and the alternative to it that a decision can exclude."""

    SMALLER_BONUS = "index", "too little exploration"
    LARGER_BONUS = "index", "too much exploration"
    INCUMBENT_KEPT = "statistics", "keeping the incumbent's statistics"
    SUM_KEPT = "statistics", "keeping the incumbent's sum"
    WRONG_DOUBLING = "budget", "a budget that does not double"
    LAST_ARM_OMITTED = "schedule", "a phase that omits the last arm"
    BEST_MEAN = "recommendation", "forwarding the best mean"
    BEST_SUM = "recommendation", "forwarding the best sum"
    LAST_PULLED = "recommendation", "forwarding the last pulled arm"
    SAME_INCUMBENT = "recommendation", "keeping the same incumbent"
    WRONG_ROUND_LENGTH = "rounds", "rounds that do not double"
    FIXED_POOL = "rounds", "a pool that does not grow"

    def __init__(self, rule: Rule, description: str) -> None:
        self.rule, self.description = rule, description


def list_wrong_rules(algorithm: AlgorithmName, allocator: AllocatorName) -> list[WrongRule]:
    """Return the wrong rules that a pass must exclude."""
    return [
        wrong_rule
        for wrong_rule in WrongRule
        if (wrong_rule.rule != "rounds" or algorithm == "qucb-m")
        and (wrong_rule is not WrongRule.BEST_SUM or allocator != "thompson")
    ]


@dataclass(frozen=True)
class PassedRun:
    """A case that passed. Its sub-phases are therefore those of `plan`."""

    settings: Settings
    level: Level
    tolerance: float
    plan: RoundPlan
    pulls: Sequence[Arm]
    rewards: Sequence[Reward]


@dataclass
class RuleEvidence:
    """The evidence for one algorithm and allocator, and the latest sub-phases that it reached."""

    counts: Counter[WrongRule] = field(default_factory=Counter)
    max_phase: int = 0
    max_subphase_length: int = 0

    def add_run(self, run: PassedRun) -> None:
        """Count the decisions of `run`."""
        first_pool_size, phase_start = 0, 0
        previous: _SubPhase | None = None
        spans = iterate_subphase_spans(run.settings, run.plan, MAX_EXAMINED_SUBPHASE)
        for span, next_span in pairwise(chain(spans, [None])):
            assert span is not None
            if span.position.subphase == 0:
                phase_start, first_pool_size = span.start, first_pool_size or span.round.pool_size
                length = min(span.stop, len(run.pulls)) - span.start
                self.max_phase = max(self.max_phase, span.position.phase)
                self.max_subphase_length = max(self.max_subphase_length, length)
            is_examined = span.position.phase <= MAX_EXAMINED_PHASE
            ends_round = next_span is not None and next_span.round is not span.round
            if next_span and next_span.position.subphase == 0 and (is_examined or ends_round):
                arms = set(run.pulls[phase_start : span.stop])
                self._add(_test_phase(run, span, next_span, arms, first_pool_size))
            if not is_examined:
                previous = None
                continue
            has_successor = (
                next_span is not None and not ends_round and next_span.start == span.stop
            )
            subphase = _SubPhase(run, span, previous, is_complete=has_successor)
            self._add(self._test_decisions(subphase))
            if next_span and has_successor:
                self._add(_test_boundary(subphase, next_span))
            previous = subphase if has_successor else None

    def _add(self, wrong_rules: Iterator[WrongRule]) -> None:
        for wrong_rule in wrong_rules:
            self.counts[wrong_rule] = min(self.counts[wrong_rule] + 1, MAX_COUNT)

    def _test_decisions(self, subphase: _SubPhase) -> Iterator[WrongRule]:
        count, total = subphase.incumbent_statistics
        for wrong_rule, scale, kept in (
            (WrongRule.SMALLER_BONUS, 0.7, (0, 0.0)),
            (WrongRule.LARGER_BONUS, 1.45, (0, 0.0)),
            (WrongRule.INCUMBENT_KEPT, 1.0, (count, total)),
            (WrongRule.SUM_KEPT, 1.0, (0, total)),
        ):
            if self.counts[wrong_rule] < MAX_COUNT and (scale != 1 or any(kept)):
                yield from [wrong_rule] * subphase.count_changed_decisions(scale, *kept)


class _SubPhase:
    """The pulls of one sub-phase, and the statistics of its arms. Unless a complete sub-phase is
    needed, only its first pulls are read."""

    def __init__(
        self, run: PassedRun, span: SubPhaseSpan, previous: _SubPhase | None, *, is_complete: bool
    ) -> None:
        self.run, self.span = run, span
        examined_stop = span.start + run.settings.memory + MAX_EXAMINED_DECISION_COUNT
        steps = slice(span.start, span.stop if is_complete else min(span.stop, examined_stop))
        self.pulls, self.rewards = run.pulls[steps], run.rewards[steps]
        self.counts = Counter(self.pulls)
        self.totals = dict.fromkeys(self.counts, 0.0)
        for arm, reward in zip(self.pulls, self.rewards, strict=True):
            self.totals[arm] += reward
        max_count = max(self.counts.values())
        self.most_played = [arm for arm, count in self.counts.items() if count == max_count]
        self.incumbent: Arm | None = None
        self.incumbent_statistics = 0, 0.0
        if previous and len(arms := [a for a in previous.most_played if a in self.counts]) == 1:
            self.incumbent = arms[0]
            self.incumbent_statistics = previous.counts[arms[0]], previous.totals[arms[0]]

    def count_changed_decisions(self, scale: float, kept_count: int, kept_total: float) -> int:
        """Count the pulls that are impossible if the bonus is multiplied by `scale`, and the
        incumbent starts with `kept_count` pulls and the sum `kept_total`."""
        counts, totals = dict.fromkeys(self.counts, 0), dict.fromkeys(self.counts, 0.0)
        if self.incumbent is not None:
            counts[self.incumbent], totals[self.incumbent] = kept_count, kept_total
        if self.run.settings.allocator == "thompson" and scale == 1:
            return min(len(self.pulls), MAX_EXAMINED_DECISION_COUNT)  # Each has a wrong posterior.
        changed_count = 0
        for clock in range(min(len(self.pulls), len(counts) + MAX_EXAMINED_DECISION_COUNT)):
            arm = self.pulls[clock]
            if counts[arm]:
                indices = {
                    a: self._compute_index(totals[a], counts[a], clock, scale) for a in counts
                }
                changed_count += indices[arm] < max(indices.values()) - self.run.tolerance
            counts[arm] += 1
            totals[arm] += self.rewards[clock]
        return changed_count

    def _compute_index(self, total: float, count: int, clock: int, scale: float) -> float:
        """For Thompson, the extremes: the posterior mean, and the least pulled slot."""
        settings = self.run.settings
        if settings.allocator == "thompson":
            a, b = compute_posterior(total, count)
            return a / (a + b) if scale < 1 else 1 / (1 + count)
        if settings.eta is not None:
            width = compute_ucb1_width(clock or 1, settings.eta)
        else:
            width = compute_moss_width(count or 1, len(self.counts), self.span.position.budget)
        return compute_index(compute_estimate(total, count), scale * width)


def _test_boundary(subphase: _SubPhase, next_span: SubPhaseSpan) -> Iterator[WrongRule]:
    """Yield the wrong rules that the next sub-phase of the same round excludes."""
    run, span = subphase.run, subphase.span
    next_arms = set(run.pulls[next_span.start : min(next_span.stop, next_span.start + 4096)])
    if span.position.phase >= 2 and not next_arms <= subphase.counts.keys():
        yield WrongRule.WRONG_DOUBLING
    if len(next_arms) < run.settings.memory:
        return  # An unobserved slot could hold any arm.
    counts, totals = subphase.counts, subphase.totals
    for wrong_rule, scores in (
        (WrongRule.BEST_MEAN, {arm: totals[arm] / counts[arm] for arm in counts}),
        (WrongRule.BEST_SUM, totals),
        (WrongRule.LAST_PULLED, {subphase.pulls[-1]: 1.0}),
        (WrongRule.SAME_INCUMBENT, {} if subphase.incumbent is None else {subphase.incumbent: 1.0}),
    ):
        best_score = max(scores.values(), default=0)
        arms = {arm for arm, score in scores.items() if score == best_score}
        # The exact level observes slot 0. The paper level observes only the set of arms.
        if arms and arms.isdisjoint(subphase.most_played if run.level == "exact" else next_arms):
            yield wrong_rule


def _test_phase(
    run: PassedRun,
    span: SubPhaseSpan,
    next_span: SubPhaseSpan,
    arms: set[Arm],
    first_pool_size: int,
) -> Iterator[WrongRule]:
    """Yield the wrong rules that a phase excludes. It pulled `arms`, and ended with `span`."""
    if span.round.pool_size - 1 in arms and len(arms) > run.settings.memory:
        yield WrongRule.LAST_ARM_OMITTED
    if max(arms) >= first_pool_size:
        yield WrongRule.FIXED_POOL
    is_observed = len(run.pulls) - next_span.start > run.settings.memory
    if next_span.round is not span.round and span.round.number >= 2 and is_observed:
        yield WrongRule.WRONG_ROUND_LENGTH
