"""The values that describe a policy: its parameters, and its state at one pull."""

from typing import NamedTuple
lazy from decimal import Decimal

from ucbm.algorithms.allocators import Allocator
from ucbm.algorithms.schedules import Schedule
from ucbm.algorithms.transitions import SubPhasePlan, UnconstrainedPlan
from ucbm.algorithms.types import BuiltInScheduleName, ProblemSize


class UCBMParameters(NamedTuple):
    """UCBM's validated arguments."""

    size: ProblemSize
    allocator: Allocator
    schedule: BuiltInScheduleName | Schedule
    horizon: int | None


class RoundParameters(NamedTuple):
    """The validated arguments that define a sequence of rounds."""

    base: int
    alpha: Decimal
    horizon: int | None


class Checkpoint(NamedTuple):
    """The state of a UCBM that does not follow from its parameters."""

    pull_count: int
    plan: SubPhasePlan | UnconstrainedPlan
    counts: tuple[int, ...]
    totals: tuple[float, ...]
    selected_slot: int | None
    samples: tuple[float, ...] | None
    """Thompson's samples, while a slot is selected."""
