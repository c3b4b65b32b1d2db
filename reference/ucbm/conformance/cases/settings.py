"""The settings of one run: the keys of the protocol's `start` line."""

from typing import Literal, assert_never

from msgspec import Struct
from msgspec.structs import force_setattr

from ucbm.algorithms.allocators import MOSS, UCB1, Allocator, Thompson
from ucbm.algorithms.events import Observer
from ucbm.algorithms.parameters import validate_alpha, validate_eta, validate_integer, validate_size
from ucbm.algorithms.qucb_m import QUCBM
from ucbm.algorithms.randomness import Randomness
from ucbm.algorithms.types import AlgorithmName, AllocatorName, InputError, ScheduleName
from ucbm.algorithms.ucb_m import UCBM

type Level = Literal["exact", "paper"]

LEVELS: tuple[Level, ...] = ("exact", "paper")
ALGORITHMS: tuple[AlgorithmName, ...] = ("ucb-m", "qucb-m")
ALLOCATORS: tuple[AllocatorName, ...] = ("ucb1", "moss", "thompson")
SCHEDULES: tuple[ScheduleName, ...] = ("sweep", "queue")

MAX_INTEGER = 2**53 - 1
"""The largest integer that a double, and so JavaScript, distinguishes from its neighbours."""


def validate_choice[T: str](name: str, value: object, choices: tuple[T, ...]) -> T:
    """Return `value`, if it is one of `choices`."""
    if isinstance(value, str) and value in choices:
        return choices[choices.index(value)]
    raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")


def validate_count(name: str, value: int, *, minimum: int) -> int:
    """Return `value` as a plain int, if it is from `minimum` to `MAX_INTEGER`."""
    if (count := validate_integer(name, value, minimum=minimum)) > MAX_INTEGER:
        raise InputError(f"{name} must be below 2^53, got {count}")
    return count


def format_alpha(alpha: float | str) -> str:
    """Return a valid α as a plain decimal, with no exponent and no trailing zero."""
    return format(validate_alpha(alpha), "f").rstrip("0")


class Settings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What to run. `arms` goes with ucb-m, `alpha` with qucb-m, and `eta` with ucb1."""

    algorithm: AlgorithmName
    allocator: AllocatorName
    schedule: ScheduleName
    arms: int | None = None
    memory: int
    alpha: str | None = None
    eta: float | None = None
    horizon: int

    def __post_init__(self) -> None:
        validate_choice("algorithm", self.algorithm, ALGORITHMS)
        validate_choice("allocator", self.allocator, ALLOCATORS)
        validate_choice("schedule", self.schedule, SCHEDULES)
        for key, value, selector, required, actual in (
            ("arms", self.arms, "algorithm", "ucb-m", self.algorithm),
            ("alpha", self.alpha, "algorithm", "qucb-m", self.algorithm),
            ("eta", self.eta, "allocator", "ucb1", self.allocator),
        ):
            if value is None and actual == required:
                raise InputError(f"{selector}={required!r} requires {key}")
            if value is not None and actual != required:
                raise InputError(
                    f"{key} requires {selector}={required!r}, got {selector}={actual!r}"
                )
        force_setattr(self, "memory", validate_count("memory", self.memory, minimum=2))
        force_setattr(self, "horizon", validate_count("horizon", self.horizon, minimum=1))
        if self.arms is not None:
            force_setattr(self, "arms", validate_count("arms", self.arms, minimum=1))
            validate_size(self.arms, self.memory)
        if self.alpha is not None:
            force_setattr(self, "alpha", format_alpha(self.alpha))
        if self.eta is not None:
            force_setattr(self, "eta", validate_eta(self.eta))

    @property
    def kind(self) -> str:
        """The algorithm and its allocator. This text seeds the golden traces."""
        return f"{self.algorithm} with {self.allocator}"

    @property
    def variant(self) -> tuple[AlgorithmName, AllocatorName, ScheduleName]:
        """The algorithm, the allocator and the schedule."""
        return self.algorithm, self.allocator, self.schedule

    def create_allocator(self, rng: Randomness | None = None) -> Allocator:
        """Return the allocator. Thompson draws from `rng`."""
        match self.allocator:
            case "ucb1":
                assert self.eta is not None
                return UCB1(self.eta)
            case "moss":
                return MOSS()
            case "thompson":
                return Thompson(rng=rng)
            case _:
                assert_never(self.allocator)

    def reference(
        self, rng: Randomness | None = None, observer: Observer | None = None
    ) -> UCBM | QUCBM:
        """Return the reference policy with these settings. Thompson draws from `rng`."""
        arguments = self.create_allocator(rng), self.schedule, self.horizon
        match self.algorithm:
            case "ucb-m":
                assert self.arms is not None
                return UCBM(self.arms, self.memory, *arguments, observer=observer)
            case "qucb-m":
                assert self.alpha is not None
                return QUCBM(self.memory, self.alpha, *arguments, observer=observer)
            case _:
                assert_never(self.algorithm)
