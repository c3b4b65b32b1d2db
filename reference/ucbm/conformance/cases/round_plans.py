"""Plans of QUCB-M's rounds: the reference's, and every other that the paper level accepts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import count, product
from math import ceil, floor
from typing import NamedTuple

from ucbm.algorithms.phases import (
    Position,
    advance_position,
    compute_initial_budget,
    compute_initial_position,
    count_subphases,
)
from ucbm.algorithms.rounds import Round, compute_round_base, plan_round
from ucbm.conformance.cases.settings import Level, Settings

type RoundPlan = Callable[[int, str, int], Round]
"""Maps M, α and a round's number (from 1) to that round."""

SINGLE_PRECISION_ERROR = 2e-6
"""A bound on the relative error of a power that is computed in single precision."""


@lru_cache(maxsize=4096)
def compute_exact_round(memory_size: int, alpha: str, number: int) -> Round:
    """Return the reference's round."""
    return plan_round(compute_round_base(memory_size, Decimal(alpha)), Decimal(alpha), number)


def compute_real_base(memory_size: int, alpha: str) -> float:
    """Return B before any rounding, in double precision."""
    return float((memory_size * compute_initial_budget(memory_size)) ** (1 / (1 - float(alpha))))


DIRECTIONS: dict[Callable[[float], int], str] = {ceil: "up", floor: "down", round: "to the nearest"}


@dataclass(frozen=True)
class Rounding:
    """A plan as a port computes it from the paper's t_r = 2^r·B, which is not an integer."""

    to_integer: Callable[[float], int]
    before_doubling: bool
    first_round: int
    pool_of_unrounded: bool = False

    def __call__(self, memory_size: int, alpha: str, number: int) -> Round:
        base = compute_real_base(memory_size, alpha)
        factors = [1 << (self.first_round + round_index) for round_index in range(number)]
        *earlier_lengths, length = (
            self.to_integer(base) * factor
            if self.before_doubling
            else self.to_integer(base * factor)
            for factor in factors
        )
        pool_size = (base * factors[-1] if self.pool_of_unrounded else length) ** float(alpha)
        return Round(number, sum(earlier_lengths), length, ceil(pool_size))

    def __str__(self) -> str:
        order = "before" if self.before_doubling else "after"
        pool = ", n_r from the unrounded t_r" if self.pool_of_unrounded else ""
        return (
            f"t_r rounded {DIRECTIONS[self.to_integer]} {order} the doubling, "
            f"rounds counted from {self.first_round}{pool}"
        )


ROUNDINGS = [
    Rounding(to_integer, before_doubling, first_round, pool_of_unrounded)
    for pool_of_unrounded, first_round, before_doubling, to_integer in product(
        (False, True), (1, 0), (True, False), DIRECTIONS
    )
]
"""The first is the reference's plan, computed with `pow` and `ceil`."""

PLANS: list[RoundPlan] = [compute_exact_round, *ROUNDINGS]


def iterate_planned_rounds(
    settings: Settings, plan: RoundPlan = compute_exact_round
) -> Iterator[Round]:
    """Yield the rounds that a run starts. UCB-M is a single round."""
    if settings.alpha is None:
        assert settings.arms is not None
        yield Round(1, 0, settings.horizon, settings.arms)
        return
    for number in count(1):
        yield (current := plan(settings.memory, settings.alpha, number))
        if current.start + current.length >= settings.horizon:
            return


class SubPhaseSpan(NamedTuple):
    """A sub-phase makes the pulls from `start` to `stop`, unless the horizon is before `stop`."""

    round: Round
    position: Position
    start: int
    stop: int


def iterate_subphase_spans(
    settings: Settings, plan: RoundPlan = compute_exact_round, max_subphase: int | None = None
) -> Iterator[SubPhaseSpan]:
    """Yield the sub-phases that a run starts. Their boundaries do not depend on the rewards.

    After sub-phase `max_subphase` of a phase, only its last is yielded.
    """
    for current in iterate_planned_rounds(settings, plan):
        start, round_stop = current.start, current.start + current.length
        position = Position(1, 0, current.length)
        if settings.memory < current.pool_size:
            position = compute_initial_position(settings.memory)
        subphase_count = count_subphases(current.pool_size, settings.memory)
        last_stop = min(round_stop, settings.horizon)
        while start < last_stop:
            phase, subphase, budget = position
            stop = min(start + budget, round_stop)
            yield SubPhaseSpan(current, position, start, stop)
            if subphase == max_subphase:
                remaining_count = min(
                    subphase_count - 1 - subphase, (last_stop - 1 - start) // budget
                )
                omitted_count = max(0, remaining_count - 1)
                stop += omitted_count * budget
                position = Position(phase, subphase + omitted_count, budget)
            start, position = stop, advance_position(position, subphase_count)


def evicts_arms(settings: Settings, pull_count: int | None = None) -> bool:
    """Return whether the run, or its first `pull_count` pulls, evicts an arm from memory."""
    horizon = pull_count or settings.horizon
    return any(
        current.pool_size > settings.memory
        and min(current.length, horizon - current.start) > compute_initial_budget(settings.memory)
        for current in iterate_planned_rounds(settings)
    )


def list_distinct_plans(settings: Settings) -> list[RoundPlan]:
    """Return the plans that differ within the horizon, starting with the reference's."""
    distinct_plans: dict[tuple[Round, ...], RoundPlan] = {}
    for plan in PLANS:
        distinct_plans.setdefault(tuple(iterate_planned_rounds(settings, plan)), plan)
    return [*distinct_plans.values()]


def is_rounding_safe(settings: Settings, level: Level = "paper") -> bool:
    """Return whether single precision gives every t_r and n_r that can affect a pull."""
    if settings.alpha is None:
        return True
    base, alpha = compute_real_base(settings.memory, settings.alpha), float(settings.alpha)
    for plan in PLANS if level == "paper" else PLANS[:1]:
        for _, _, length, pool_size in iterate_planned_rounds(settings, plan):
            unrounded = base * round(length / base) if level == "paper" else base
            values: list[float] = []
            if length <= 2 * settings.horizon or pool_size <= settings.memory:
                values += 2 * base, 2 * unrounded  # Doubled, to cover rounding to the nearest.
            if pool_size <= settings.horizon + settings.memory:
                values += length**alpha, unrounded**alpha
            if any(abs(x - round(x)) < SINGLE_PRECISION_ERROR * x for x in values):
                return False
    return True


def is_double_precision_safe(settings: Settings) -> bool:
    """Return whether `pow` and `ceil` on doubles give the reference's rounds."""
    return [*iterate_planned_rounds(settings)] == [*iterate_planned_rounds(settings, ROUNDINGS[0])]
