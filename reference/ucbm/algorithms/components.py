"""Resolve a policy's `allocator` and `schedule` arguments to the objects that it runs."""

lazy from copy import deepcopy

from ucbm.algorithms.allocators import MOSS, UCB1, Allocator, Thompson
from ucbm.algorithms.randomness import GeneratorRandomness
from ucbm.algorithms.schedules import BUILT_IN_SCHEDULES, Schedule
from ucbm.algorithms.types import BuiltInScheduleName, InputError
lazy from ucbm.algorithms.extensions import ValidatedSchedule
lazy from ucbm.algorithms.fast_sampling import BlockThompson
lazy from ucbm.algorithms.fast_selection import HeapMOSS, RankedUCB1

# The numbers of slots from which each accelerated allocator is faster than the plain one.
MIN_RANKED_SLOTS = 12
MIN_HEAP_SLOTS = 12
MIN_BLOCK_SLOTS = 3


def create_allocator(allocator: Allocator | None) -> Allocator:
    """Return the instance of `allocator` for one policy. The default is UCB1 with η = 1."""
    if allocator is None:
        return UCB1()
    if not isinstance(allocator, Allocator):
        raise InputError(f"allocator must be an Allocator instance, got {allocator!r}")
    return allocator.create_instance()


def accelerate_allocator(allocator: Allocator, slot_count: int) -> Allocator:
    """Return an equivalent of a built-in `allocator` that is faster on `slot_count` slots."""
    if type(allocator) is UCB1 and slot_count >= MIN_RANKED_SLOTS:
        return RankedUCB1(allocator.eta)
    if type(allocator) is MOSS and slot_count >= MIN_HEAP_SLOTS:
        return HeapMOSS()
    if type(allocator) is Thompson and slot_count >= MIN_BLOCK_SLOTS:
        has_generator = isinstance(allocator.rng, GeneratorRandomness)
        return BlockThompson(rng=allocator.rng) if has_generator else allocator
    return allocator


def create_schedule(schedule: BuiltInScheduleName | Schedule) -> Schedule:
    """Return the initial state of `schedule`. A user's object is copied, as it may be mutable."""
    if isinstance(schedule, str):
        if schedule in BUILT_IN_SCHEDULES:
            return BUILT_IN_SCHEDULES[schedule]
    elif hasattr(schedule, "take_challengers") and not isinstance(schedule, type):
        return ValidatedSchedule(deepcopy(schedule))
    raise InputError(
        f"schedule must be {', '.join(map(repr, BUILT_IN_SCHEDULES))} or an instance with "
        f"take_challengers(), got {schedule!r}"
    )
