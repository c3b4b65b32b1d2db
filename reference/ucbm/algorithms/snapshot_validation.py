"""Convert a snapshot's fields to a Checkpoint, and reject fields that contradict each other."""

from typing import Any

from ucbm.algorithms.allocators import Thompson
from ucbm.algorithms.checkpoints import Checkpoint, UCBMParameters
from ucbm.algorithms.components import create_schedule
from ucbm.algorithms.parameters import validate_integer
from ucbm.algorithms.persistent_fifo import PersistentFifo
from ucbm.algorithms.phases import Position, count_subphases, locate_pull
from ucbm.algorithms.schedules import Queue, Sweep
from ucbm.algorithms.transitions import SubPhasePlan, UnconstrainedPlan
from ucbm.algorithms.types import Arm, InputError, ProblemSize

type Fields = dict[str, Any]


def parse_checkpoint(fields: Fields, parameters: UCBMParameters, pull_count: int) -> Checkpoint:
    """Return the state of a UCB-M run with `parameters` after `pull_count` pulls."""
    plan, clock = _parse_plan(fields, parameters, pull_count)
    slot_count = len(plan.memory)
    counts, totals = parse_integers(fields, "counts"), _parse_floats(fields, "totals", slot_count)
    if len(counts) != slot_count:
        raise InputError(f"counts must have {slot_count} entries, got {len(counts)}")
    if sum(counts) != clock:
        raise InputError(
            f"counts must sum to {clock} when pulls={fields['pulls']}, got {sum(counts)}"
        )

    is_thompson = isinstance(parameters.allocator, Thompson)
    for slot, (count, total) in enumerate(zip(counts, totals, strict=True)):
        if not 0 <= total <= count:
            raise InputError(f"totals[{slot}] must be from 0 to {count}, got {total}")
        if is_thompson and not total.is_integer():
            raise InputError(f"totals[{slot}] must be an integer under Thompson, got {total}")
        if not is_thompson and slot < clock and count == 0:
            raise InputError(
                f"counts[{slot}] must be at least 1 when the sub-phase clock is {clock}, got 0"
            )

    selected_slot, samples = fields["selected"], None
    if selected_slot is not None:
        selected_slot = validate_integer("selected", selected_slot, minimum=0)
        if is_thompson:
            samples = _parse_floats(fields, "samples", slot_count)
            if not all(0 <= sample <= 1 for sample in samples):
                raise InputError(f"samples must be from 0 to 1, got {_format_list(samples)}")
    return Checkpoint(pull_count, plan, counts, totals, selected_slot, samples)


def _parse_plan(
    fields: Fields, parameters: UCBMParameters, pull_count: int
) -> tuple[SubPhasePlan | UnconstrainedPlan, int]:
    """Return the plan of the current sub-phase, and its clock."""
    size, memory = parameters.size, parse_integers(fields, "slots")
    if not memory or len(set(memory)) < len(memory) or max(memory) >= size.arm_count:
        raise InputError(
            f"slots must contain distinct arms below {size.arm_count}, got {_format_list(memory)}"
        )
    if size.memory_size >= size.arm_count:
        if memory != tuple(range(size.arm_count)):
            raise InputError(f"slots must list all arms in order, got {_format_list(memory)}")
        return UnconstrainedPlan(memory), pull_count

    # A finished run stays in the sub-phase of its last pull.
    offset = 1 if pull_count == parameters.horizon else 0
    position, clock = locate_pull(pull_count - offset, size.memory_size, count_subphases(*size))
    initial_schedule = create_schedule(parameters.schedule)
    schedule: Sweep | Queue | None
    if isinstance(initial_schedule, Sweep):
        schedule = _parse_sweep(fields, size, position, memory, initial_schedule.tops_up)
    else:
        schedule = _parse_queue(fields, size, position, memory)
    if schedule is None:
        raise InputError(
            f"slots={_format_list(memory)} contradicts the state of the schedule in phase "
            f"{position.phase}, sub-phase {position.subphase}"
        )
    return SubPhasePlan(position, memory, schedule), clock + offset


def _parse_sweep(
    fields: Fields, size: ProblemSize, position: Position, memory: tuple[Arm, ...], tops_up: bool
) -> Sweep | None:
    """Return the schedule, or None if it cannot have produced `memory` at `position`."""
    phase_incumbent, incumbent = validate_integer("opener", fields["opener"], minimum=0), memory[0]
    sweep = Sweep(phase_incumbent, tops_up)
    list_index = incumbent - 1 if incumbent > phase_incumbent else incumbent
    was_listed = list_index < position.subphase * (size.memory_size - 1)
    is_consistent = (
        phase_incumbent < (size.arm_count if position.phase > 1 else 1)
        and (incumbent == phase_incumbent or was_listed)
        and sweep.take_challengers(size, position.subphase, incumbent, ()) == (sweep, [*memory[1:]])
    )
    return sweep if is_consistent else None


def _parse_queue(
    fields: Fields, size: ProblemSize, position: Position, memory: tuple[Arm, ...]
) -> Queue | None:
    """Return the schedule, or None if it cannot have produced `memory` at `position`."""
    started_count = (position.phase - 1) * count_subphases(*size) + position.subphase + 1
    seen_count = min(size.arm_count, 1 + started_count * (size.memory_size - 1))
    waiting_arms = parse_integers(fields, "waiting")
    seen_arms = sorted([*memory, *waiting_arms])
    is_consistent = (
        len(memory) == size.memory_size
        and fields["unseen"] == seen_count == len(seen_arms)
        and seen_arms == [*range(seen_count)]
        and (started_count > 1 or [*memory] == seen_arms)
    )
    return Queue(seen_count, PersistentFifo(waiting_arms)) if is_consistent else None


def parse_integers(fields: Fields, name: str) -> tuple[int, ...]:
    """Return the field `name`, which must be a list of non-negative integers."""
    if not isinstance(fields[name], list):
        raise InputError(f"{name} must be a list, got {type(fields[name]).__name__}")
    return tuple(validate_integer(f"each of {name}", value, minimum=0) for value in fields[name])


def _parse_floats(fields: Fields, name: str, length: int) -> tuple[float, ...]:
    values = fields[name]
    is_numeric = isinstance(values, list) and all(type(value) in (int, float) for value in values)
    if not is_numeric or len(values) != length:
        raise InputError(f"{name} must be a list of {length} numbers")
    return tuple(map(float, values))


def _format_list(values: tuple[float, ...], limit: int = 12) -> str:
    ellipsis = ", …" if len(values) > limit else ""
    return f"[{', '.join(map(str, values[:limit]))}{ellipsis}]"
