"""Arbitrary values of the types that several harnesses need."""

from proofs.symbolic.intrinsics import assume_condition, choose_integer
from ucbm.algorithms.phases import Position
from ucbm.algorithms.types import Arm, ProblemSize

# The documented limits. They are not imported, so a lower limit in the source fails a theorem.
MAX_INTEGER_BITS = 1000
MAX_SLOT_COUNT = 10_000_000
MAX_BASE_BITS = 512
MAX_ETA = 1e30


def choose_count(name: str, minimum: int) -> int:
    count = choose_integer(name)
    assume_condition(count >= minimum)
    return count


def choose_index(name: str, length: int) -> int:
    index = choose_integer(name)
    assume_condition(0 <= index < length)
    return index


def choose_size(*, is_constrained: bool) -> ProblemSize:
    """Return any K > M ≥ 2 if `is_constrained`, and otherwise any M ≥ K ≥ 1 with M ≥ 2."""
    size = ProblemSize(choose_count("K", 1), choose_count("M", 2))
    assume_condition((size.arm_count > size.memory_size) == is_constrained)
    return size


def choose_arms(name: str) -> tuple[Arm, ...]:
    """Return a tuple of any length, of any integers."""
    return tuple(choose_integer(name) for _ in range(choose_count(f"{name}_length", 0)))


def choose_position() -> Position:
    return Position(choose_integer("phase"), choose_integer("subphase"), choose_integer("budget"))


def is_within_limit(value: int | None) -> bool:
    """Return whether `value` is small enough for an integer parameter."""
    return value is None or value.bit_length() <= MAX_INTEGER_BITS
