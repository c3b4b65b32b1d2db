"""The algorithm of a simulation: a built-in one with its parameters, or a user's policy."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from numbers import Real
from typing import Any, NamedTuple
lazy from decimal import Decimal

lazy from numpy.random import Generator

from ucbm.algorithms.allocators import MOSS, UCB1, Allocator, Thompson
from ucbm.algorithms.components import create_schedule
from ucbm.algorithms.parameters import (
    validate_alpha,
    validate_callback,
    validate_eta,
    validate_integer,
)
from ucbm.algorithms.qucb_m import DEFAULT_ALPHA
from ucbm.algorithms.schedules import Schedule
from ucbm.algorithms.types import BuiltInScheduleName, InputError, Policy
from ucbm.baselines.berry import BerryRule, MLearning, MRun, NonRecallingMRun
from ucbm.baselines.special_cases import CONSTANT_SPACE_MEMORY, QRM2_ALPHA
from ucbm.experiments.instances import Finite, Instance, Reservoir
from ucbm.text import escape_unprintable

type Factory = Callable[[Any, int, Generator], Policy]
"""Builds one run's policy from K (None for a reservoir), the horizon and a random generator."""


class AlgorithmKind(NamedTuple):
    """A built-in algorithm. `title` has a field for the allocator's title."""

    title: str
    instance_type: type[Instance]
    defaults: dict[str, object]
    """Its parameters, with their default values."""


PARAMETER_NAMES = ("memory", "allocator", "eta", "alpha", "schedule")
PARAMETER_SYMBOLS = {"memory": "M", "eta": "η", "alpha": "α"}
_ALLOCATOR_DEFAULTS: dict[str, object] = {"allocator": "ucb1", "eta": 1.0}
_UCB_M_DEFAULTS = {"memory": 2, "schedule": "sweep", **_ALLOCATOR_DEFAULTS}
ALGORITHM_KINDS = {
    "ucb-m": AlgorithmKind("{}-M", Finite, _UCB_M_DEFAULTS),
    "unconstrained": AlgorithmKind("unconstrained {}", Finite, _ALLOCATOR_DEFAULTS),
    "constant-space": AlgorithmKind("UCBConstantSpace", Finite, {}),
    "qucb-m": AlgorithmKind("Q{}-M", Reservoir, {**_UCB_M_DEFAULTS, "alpha": DEFAULT_ALPHA}),
    "qucb-m-constant-space": AlgorithmKind(
        "QUCB-M over UCBConstantSpace",
        Reservoir,
        {"memory": CONSTANT_SPACE_MEMORY, "alpha": DEFAULT_ALPHA},
    ),
    "qrm2": AlgorithmKind("QRM2", Reservoir, {"alpha": QRM2_ALPHA}),
    "herschkorn": AlgorithmKind("Herschkorn", Reservoir, {}),
    "m-run": AlgorithmKind("Berry m-run", Reservoir, {}),
    "non-recalling": AlgorithmKind("Berry non-recalling m-run", Reservoir, {}),
    "m-learning": AlgorithmKind("Berry m-learning", Reservoir, {}),
}
ALLOCATOR_TITLES = {"ucb1": "UCB", "moss": "MOSS", "thompson": "TS"}
BERRY_RULES: dict[str, type[BerryRule]] = {
    "m-run": MRun,
    "non-recalling": NonRecallingMRun,
    "m-learning": MLearning,
}


@dataclass(frozen=True)
class Algorithm:
    """The algorithm `name` of `ALGORITHM_KINDS`, or the policies of `factory` under any `name`.

    An omitted parameter takes its default. A parameter that the algorithm lacks is an error.
    """

    name: str
    memory: int | None = None
    allocator: str | Allocator | None = None
    eta: float | None = None
    alpha: float | str | Decimal | None = None
    schedule: BuiltInScheduleName | Schedule | None = None
    _: KW_ONLY
    factory: Factory | None = None

    def __post_init__(self) -> None:
        validate_callback("factory", self.factory)
        if not isinstance(self.name, str) or not (self.factory or self.name in ALGORITHM_KINDS):
            names = ", ".join(ALGORITHM_KINDS)
            raise InputError(f"algorithm must be one of {names}, got {self.name!r}")
        values: dict[str, Any] = {} if self.factory else {**ALGORITHM_KINDS[self.name].defaults}
        if unused_names := sorted(self.parameters.keys() - values.keys()):
            raise InputError(f"{self.name} takes no {' or '.join(unused_names)}")
        values |= self.parameters
        if self.allocator is not None:
            values["allocator"], values["eta"] = _resolve_allocator(self.allocator, self.eta)
        if self.schedule is not None:
            create_schedule(self.schedule)
        if self.memory is not None:
            values["memory"] = validate_integer("memory", self.memory, minimum=2)
        if values.get("eta") is not None:
            values["eta"] = validate_eta(values["eta"])
        if "alpha" in values:
            values["alpha"] = validate_alpha(values["alpha"])
        for name, value in values.items():
            object.__setattr__(self, name, value)

    @property
    def parameters(self) -> dict[str, object]:
        """The parameters that this algorithm has."""
        values = {name: getattr(self, name) for name in PARAMETER_NAMES}
        return {name: value for name, value in values.items() if value is not None}

    @property
    def is_compiled(self) -> bool:
        """Whether the engine runs it. An algorithm with a user's code runs in Python."""
        has_names = all(isinstance(part, str | None) for part in (self.allocator, self.schedule))
        return has_names and self.factory is None

    @property
    def title(self) -> str:
        """Its name in the paper's style, such as TS-M."""
        if self.factory is not None:
            return escape_unprintable(self.name)
        allocator = format_component(self.allocator)
        return ALGORITHM_KINDS[self.name].title.format(ALLOCATOR_TITLES.get(allocator, allocator))

    def format_label(self, omitted_parameter: str | None = None) -> str:
        """Return the title and the parameters, except for the default schedule."""
        details = [
            f"{symbol} = {value:g}" if isinstance(value, float) else f"{symbol} = {value}"
            for name, symbol in PARAMETER_SYMBOLS.items()
            if name != omitted_parameter and (value := getattr(self, name)) is not None
        ]
        if self.schedule not in (None, "sweep"):
            details.append(format_component(self.schedule))
        return f"{self.title} ({', '.join(details)})" if details else self.title

    def __str__(self) -> str:
        return self.format_label()


def _resolve_allocator(
    allocator: str | Allocator, eta: float | None
) -> tuple[str | Allocator, float | None]:
    """Return the allocator and its η. An instance of a built-in class is replaced by its name."""
    if isinstance(allocator, str) and allocator == "ucb1":
        return allocator, 1.0 if eta is None else eta
    is_name = isinstance(allocator, str) and allocator in ALLOCATOR_TITLES
    if not (is_name or isinstance(allocator, Allocator)):
        raise InputError(
            f"allocator must be one of {', '.join(ALLOCATOR_TITLES)} or an Allocator instance, "
            f"got {allocator!r}"
        )
    if eta is not None:
        label = format_component(allocator)
        raise InputError(f"eta requires allocator='ucb1', got allocator={label!r}")
    if isinstance(allocator, Thompson) and (allocator.seed, allocator.rng) != (None, None):
        raise InputError("a simulated Thompson takes no seed or rng: use the seed of the Setting")
    if type(allocator) is UCB1:
        return "ucb1", allocator.eta
    names: dict[type, str] = {MOSS: "moss", Thompson: "thompson"}
    return names.get(type(allocator), allocator), None


def format_component(component: object) -> str:
    """Return the name of an allocator or a schedule. An object's includes its scalar attributes."""
    if isinstance(component, str):
        return component
    names = getattr(component, "__match_args__", None) or getattr(component, "__dict__", ())
    attributes = {name: getattr(component, name, None) for name in names}
    return escape_unprintable(_format_call(type(component).__name__, (), attributes))


def format_factory(factory: Factory) -> str:
    """Return the name of `factory`. That of a `functools.partial` includes its scalar arguments."""
    if isinstance(factory, partial):
        return _format_call(format_factory(factory.func), factory.args, factory.keywords)
    return getattr(factory, "__name__", type(factory).__name__)


def _format_call(name: str, arguments: tuple[object, ...], keywords: dict[str, object]) -> str:
    """Return `name`, with the arguments and the public keywords that are numbers or strings."""
    items = [f"{value!s}" for value in arguments if isinstance(value, Real | str)]
    items += (
        f"{keyword}={value!s}"
        for keyword, value in keywords.items()
        if not keyword.startswith("_") and isinstance(value, Real | str)
    )
    return f"{name}({', '.join(items)})" if items else name
