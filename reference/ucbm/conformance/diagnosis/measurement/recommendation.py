"""The `recommendation` component: the forwarded arm, against the run's own observed counts."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise

from ucbm.algorithms.types import Arm
from ucbm.conformance.diagnosis.measurement.allocation_result import IndexTie, Statistics
from ucbm.conformance.diagnosis.measurement.components import (
    build_difference,
    build_match,
    build_untested,
    join_values,
)
from ucbm.conformance.diagnosis.measurement.runs import Memories, Run, SubPhase
from ucbm.conformance.diagnosis.measurement.ties import identify_tie_rule
from ucbm.conformance.diagnosis.results import Component

type Handover = tuple[SubPhase, SubPhase]

MIN_HANDOVERS = 12
SCORE_RULE_COUNT = 4


def list_handovers(runs: Iterable[Run]) -> list[Handover]:
    """Return the pairs of consecutive sub-phases whose memories are fully known."""
    return [
        (previous, current)
        for run in runs
        for previous, current in run.iterate_handovers()
        if current.is_memory_known
    ]


def list_wrong_handovers(runs: Iterable[Run]) -> list[Handover]:
    """Return the handovers after which no most played arm is in memory."""
    return [
        (previous, current)
        for previous, current in list_handovers(runs)
        if set(current.arms).isdisjoint(previous.most_played_arms)
    ]


def list_count_ties(runs: Iterable[Run], statistics: Statistics) -> list[IndexTie]:
    """Return the ties between most played arms after which only one of them is in memory."""
    ties = []
    for previous, current in list_handovers(runs):
        arms = set(previous.most_played_arms)
        forwarded_arms = arms.intersection(current.arms)
        if len(forwarded_arms) == 1 < len(arms) and statistics.has_true_counts(previous):
            ties.append(IndexTie(previous, arms, *forwarded_arms))
    return ties


def measure_recommendation(
    runs: Sequence[Run], memories: Memories, statistics: Statistics
) -> Component:
    """Measure `runs`. `memories` are those whose slot order is known."""
    handovers, wrong_handovers = list_handovers(runs), list_wrong_handovers(runs)
    rules = _identify_rules(handovers, memories) if wrong_handovers else []
    has_known_rule = len(handovers) >= MIN_HANDOVERS and not set(rules).isdisjoint(
        [*RULES][:SCORE_RULE_COUNT]
    )
    if not (has_known_rule and statistics.count_limit != 0):
        # An arm from outside the memory is wrong whatever the counts.
        wrong_handovers = [
            (previous, current)
            for previous, current in wrong_handovers
            if statistics.has_true_counts(previous) or set(current.arms).isdisjoint(previous.arms)
        ]
    if not wrong_handovers and (wrong_handovers := _list_foreign_handovers(runs, statistics)):
        handovers += wrong_handovers
    if wrong_handovers:
        observed = rules[0] if len(rules) == 1 else _describe_example(handovers, wrong_handovers)
        return build_difference("recommendation", observed)
    counted = [previous for previous, _ in handovers if statistics.has_true_counts(previous)]
    if handovers and not counted:
        return build_untested("recommendation", "it depends on counts that may be wrong")
    if not any(len(each.most_played_arms) < len(each.arms) for each in counted):
        return build_untested("recommendation", "no sub-phase with unequal counts was followed")
    if rule := identify_tie_rule(list_count_ties(runs, statistics), memories):
        expected = "the most played arm, and on a tie the lowest slot"
        return build_difference("recommendation", f"on a tie {rule}", expected, permitted=True)
    return build_match("recommendation")


def _list_foreign_handovers(runs: Iterable[Run], statistics: Statistics) -> list[Handover]:
    """Return the handovers from a short memory after which none of its arms is in memory."""
    return [
        (previous, current)
        for run in runs
        for previous, current in pairwise(run.subphases)
        if previous.round == current.round and previous.is_certain and current.has_distinct_arms
        if statistics.has_true_counts(previous) and set(previous.arms).isdisjoint(current.arms)
    ]


def _sum_rewards(subphase: SubPhase) -> dict[Arm, float]:
    totals: dict[Arm, float] = defaultdict(float)
    for arm, reward in zip(subphase.pulls, subphase.rewards, strict=True):
        totals[arm] += reward
    return totals


def _list_maxima(scores: Mapping[Arm, float]) -> list[Arm]:
    highest = max(scores.values())
    return [arm for arm, score in scores.items() if score >= highest - 1e-4]


RULES: dict[str, Callable[[SubPhase, tuple[Arm, ...]], Iterable[Arm]]] = {
    "the arm with the best mean": lambda subphase, _: _list_maxima(
        {arm: total / subphase.counts[arm] for arm, total in _sum_rewards(subphase).items()}
    ),
    "the arm with the best sum": lambda subphase, _: _list_maxima(_sum_rewards(subphase)),
    "the arm pulled last": lambda subphase, _: subphase.pulls[-1:],
    "the least played arm": lambda subphase, _: _list_maxima(
        {arm: -count for arm, count in subphase.counts.items()}
    ),
    "the arm in slot 0": lambda _, memory: memory[:1],
    "the arm in the last slot": lambda _, memory: memory[-1:],
    "the index of the most played slot, used as an arm": lambda subphase, memory: [
        slot for slot, arm in enumerate(memory) if arm in subphase.most_played_arms
    ],
    "arm 0": lambda *_: [0],
}
"""The arms that each rule may forward, given a sub-phase and its memory in slot order.

Wrong stored counts cannot imitate the first SCORE_RULE_COUNT."""


def _identify_rules(handovers: Sequence[Handover], memories: Memories) -> list[str]:
    # With few arms, a memory holds the arm of a positional rule by chance.
    has_many_arms = any(each.round.pool_size >= 2 * each.slot_count for each, _ in handovers)
    return [
        text
        for text, rule in [*RULES.items()][: None if has_many_arms else SCORE_RULE_COUNT]
        if all(
            not set(current.arms).isdisjoint(rule(previous, memories.get(previous, previous.arms)))
            for previous, current in handovers
        )
    ]


def _describe_example(handovers: Sequence[Handover], wrong_handovers: Sequence[Handover]) -> str:
    previous, current = wrong_handovers[0]
    is_at_phase_end = all(each.position.subphase == 0 for _, each in wrong_handovers)
    where = ", each the last of its phase" if is_at_phase_end and len(wrong_handovers) > 2 else ""
    return (
        f"another arm in {len(wrong_handovers)} of {len(handovers)} sub-phases{where}: "
        f"after counts of "
        f"{join_values(previous.counts.values())} on arms {join_values(previous.counts)} in "
        f"{previous.describe_position()}, the memory is [{join_values(current.arms)}]"
    )
