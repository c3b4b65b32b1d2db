"""Groupings of pulls into contexts. Each event is tested once under each grouping."""

from enum import IntEnum

import numpy as np

from ucbm.conformance.monitoring.thompson.likelihood_ratios import CONTEXT_LIMIT
from ucbm.conformance.monitoring.thompson.slot_statistics import Booleans, Integers, SlotStates

EARLY_PULL_COUNT = 8
"""The first pulls of a sub-phase are always tested, and have a context for each state."""

_HASH_MODULUS = CONTEXT_LIMIT - 15  # The largest prime below the limit.


class Grouping(IntEnum):
    """What the pulls of one context have in common."""

    ALL = 0
    CLOCK = 1
    STATE = 2


def compute_clock_contexts(states: SlotStates) -> Integers:
    """Group by the previous reward, and by the clock: exactly if early, else by its bit length."""
    bit_lengths = np.frexp(states.clock)[1]
    clocks = np.where(states.clock < EARLY_PULL_COUNT, states.clock, EARLY_PULL_COUNT + bit_lengths)
    return np.asarray(2 * clocks + (states.previous_reward > 0.5))


def compute_state_contexts(states: SlotStates, events: Booleans) -> Integers:
    """Hash the statistics of the slots inside and outside each event. A collision only pools."""
    codes = (states.counts * EARLY_PULL_COUNT + states.totals).astype(np.int64)
    slot_hashes = codes**7 % _HASH_MODULUS
    inside_hashes: Integers = np.einsum("esp,sp->ep", events, slot_hashes)
    memory_hashes = slot_hashes.sum(axis=0) + 7_919 * states.max_unseen_count
    return np.asarray((31 * inside_hashes + memory_hashes) % _HASH_MODULUS)


def describe_context(grouping: Grouping, context: int) -> str:
    """Return a phrase that qualifies "pulls"."""
    if grouping is Grouping.ALL:
        return "that were tested"
    if grouping is Grouping.STATE:
        return "from one state of the statistics, early in a sub-phase"
    clock, is_after_success = divmod(context // 2, 2)
    if clock == 0:
        return "that start a sub-phase"
    previous_reward = "a high reward" if is_after_success else "a low reward"
    if clock < EARLY_PULL_COUNT:
        return f"that are pull {clock + 1} of a sub-phase and follow {previous_reward}"
    last_pull = 1 << (clock - EARLY_PULL_COUNT)
    return (
        f"that are among pulls {last_pull // 2 + 1:,} to {last_pull:,} of a sub-phase "
        f"and follow {previous_reward}"
    )
