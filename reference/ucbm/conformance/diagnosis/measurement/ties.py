"""The `tie_break` component: the choice among equal slots, and the order of the slots."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ucbm.algorithms.types import AllocatorName, Arm
from ucbm.conformance.diagnosis.measurement.allocation_result import Allocation, IndexTie
from ucbm.conformance.diagnosis.measurement.components import (
    build_difference,
    build_match,
    build_untested,
)
from ucbm.conformance.diagnosis.measurement.runs import Memories
from ucbm.conformance.diagnosis.results import Component

MIN_TIES_FOR_SLOT_ORDER = 9
MAX_OPENING_TIES = 4

LAST_SLOT = "the last slot"
UNKNOWN_RULE = "a random or unidentified slot"
RULES: dict[str | None, Callable[[Sequence[Arm]], Arm]] = {
    None: lambda arms: arms[0],
    LAST_SLOT: lambda arms: arms[-1],
    "the lowest-numbered arm": min,
    "the highest-numbered arm": max,
}


class TieMeasurement(NamedTuple):
    components: Sequence[Component]
    memories: Memories
    """The memories in the implementation's slot order, where that is known."""


def identify_tie_rule(ties: Iterable[IndexTie], memories: Memories) -> str | None:
    """Return the rule that decides each tie in `memories`, or None for the reference's."""
    choices = [
        ([arm for arm in memories[subphase] if arm in arms], chosen_arm)
        for subphase, arms, chosen_arm in ties
        if subphase in memories
    ]
    rules = (text for text, rule in RULES.items() if all(rule(a) == c for a, c in choices))
    return next(rules, UNKNOWN_RULE)


def is_permuted(
    name: AllocatorName, allocation: Allocation, memories: Memories, count_ties: Sequence[IndexTie]
) -> bool:
    """Return whether the arms are in other slots: every kind of tie then follows the opening."""
    orders, rule = allocation.slot_orders, _identify_opening_rule(allocation, memories)
    if rule in (None, LAST_SLOT):
        return False
    if name == "thompson":
        return all(
            orders[each] == memories[each] for each in memories.keys() & orders if each.is_first
        )
    if identify_tie_rule(allocation.index_ties, orders):
        return False
    follows_order, follows_slots = (
        not identify_tie_rule(count_ties, e) for e in (orders, memories)
    )
    if follows_order == follows_slots:
        tie_count = sum(tie.subphase in orders for tie in allocation.index_ties)
        return rule == UNKNOWN_RULE and tie_count >= MIN_TIES_FOR_SLOT_ORDER
    return follows_order


def measure_ties(name: AllocatorName, allocation: Allocation, memories: Memories) -> TieMeasurement:
    """`memories` are the expected ones, in the sub-phases where they are certain."""
    orders, opening_rule = allocation.slot_orders, _identify_opening_rule(allocation, memories)
    is_sorted = all([*order] == sorted(order) for order in orders.values())
    if opening_rule is None and not is_sorted:  # The opening shows the slots of any other memory.
        memories = {**orders, **memories}
    ties = [tie for tie in allocation.index_ties if tie.subphase in memories]
    index_rule = identify_tie_rule(ties, memories)
    components, rules = [], [index_rule] if index_rule else []
    if opening_rule and name == "thompson":
        order = (
            "from the last slot to the first" if opening_rule == LAST_SLOT else "in another order"
        )
        expected = "samples in slot order"
        components.append(build_difference("index", f"samples {order}", expected, permitted=True))
        rules = rules if opening_rule == LAST_SLOT else []
    elif opening_rule:
        rules = [f"{rule} among equal indices" for rule in rules]
        rules.append(f"{opening_rule} among the unpulled")
    if rules:
        components.append(build_difference("tie_break", ", and ".join(rules), permitted=True))
    elif ties and not index_rule:
        components.append(build_match("tie_break"))
    else:
        components.append(build_untested("tie_break", "no two indices were known to be equal"))
    return TieMeasurement(
        components, {s: m for s, m in memories.items() if s in orders or not orders}
    )


def _identify_opening_rule(allocation: Allocation, memories: Memories) -> str | None:
    ties = (
        IndexTie(subphase, set(order[position:]), order[position])
        for subphase, order in allocation.slot_orders.items()
        for position in range(min(len(order) - 1, MAX_OPENING_TIES))
    )
    return identify_tie_rule(ties, memories)
