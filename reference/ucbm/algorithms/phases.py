"""Phases, sub-phases and budgets (Section 4.1), in integers: CPython, Z3 and numba all run it."""

from typing import NamedTuple


class Position(NamedTuple):
    """Sub-phase j (from 0) of phase w (from 1), and its budget b_w."""

    phase: int
    subphase: int
    budget: int


def count_subphases(arm_count: int, memory_size: int) -> int:
    """Return h0 = ⌈(K − 1)/(M − 1)⌉. Each sub-phase adds M − 1 of the other arms."""
    return (arm_count + memory_size - 3) // (memory_size - 1)


def compute_initial_budget(memory_size: int) -> int:
    """Return b_1 = M(M + 2), the smallest budget for which Theorem 3.1 holds."""
    return memory_size * (memory_size + 2)


def double_budget(budget: int) -> int:
    """Return b_(w+1) = 2·b_w."""
    return 2 * budget


def compute_initial_position(memory_size: int) -> Position:
    """Return the position of the first sub-phase."""
    return Position(1, 0, compute_initial_budget(memory_size))


def advance_position(position: Position, subphase_count: int) -> Position:
    """Return the next position. The budget doubles after h0 = `subphase_count` sub-phases."""
    phase, subphase, budget = position
    if subphase + 1 < subphase_count:
        return Position(phase, subphase + 1, budget)
    return Position(phase + 1, 0, double_budget(budget))


def locate_pull(pull_count: int, memory_size: int, subphase_count: int) -> tuple[Position, int]:
    """Return the position and the sub-phase clock after `pull_count` pulls, in closed form."""
    initial_budget = compute_initial_budget(memory_size)
    phase = (pull_count // (subphase_count * initial_budget) + 1).bit_length()
    budget = initial_budget << (phase - 1)
    subphase, clock = divmod(pull_count - subphase_count * (budget - initial_budget), budget)
    return Position(phase, subphase, budget), clock
