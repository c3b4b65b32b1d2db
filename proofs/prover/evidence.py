"""The base class of evidence, and the kinds of evidence that are executed.

An executed check is a function that returns True. Called with the arguments of its negative
control, it must return False.
"""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, override


class Kind(StrEnum):
    SYMBOLIC_EXECUTION = "proved on the source"
    THEOREM = "proved in Z3"
    DERIVATION = "derived in sympy"
    ENCLOSURE = "certified by enclosure"
    FINITE = "checked"
    COUNTEREXAMPLE = "counterexample"
    DEFINITION = "definition"
    ASSUMPTION = "assumed"


class Verdict(StrEnum):
    PROVED = "proved"
    PROVED_GIVEN = "proved given"
    ASSUMED = "assumed"
    MISPRINT = "misprint"
    """The printed statement has a counterexample, and the intended one is proved."""
    CONDITIONAL = "true under the paper's hypotheses"
    """Every counterexample has parameters that the paper excludes where it uses the claim."""
    SCHEDULE_DEPENDENT = "dependent on the schedule"
    FAILED = "failed"
    """Some evidence fails its check, or none of it is a proof."""


class VerificationError(Exception):
    """The evidence fails its check. The message gives the reason."""


class Condition(NamedTuple):
    """A verification condition: the SMT-LIB script `smtlib` must be unsatisfiable."""

    name: str
    smtlib: str


@dataclass(frozen=True, eq=False)
class Evidence(ABC):
    """A function whose docstring states what it establishes."""

    function: Callable[..., object]
    kind: Kind
    label: str = ""
    """The name of an assumption, the range of a finite check, or a counterexample's verdict."""

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def summary(self) -> str:
        """The first paragraph of the docstring."""
        return " ".join((inspect.getdoc(self.function) or "").partition("\n\n")[0].split())

    @property
    def method(self) -> str:
        return f"{self.kind} for {self.label}" if self.kind is Kind.FINITE else self.kind

    def get_dependencies(self) -> tuple[Evidence, ...]:
        """Return the evidence that this evidence uses."""
        return ()

    def export_conditions(self) -> Iterator[Condition]:
        """Yield the solver queries that `check` relies on, for a second solver."""
        return iter(())

    @abstractmethod
    def check(self) -> None:
        """Raise VerificationError unless this evidence follows from its dependencies."""


@dataclass(frozen=True, eq=False)
class Computation(Evidence):
    negative_control: Mapping[str, object] = field(default_factory=dict)

    @override
    def check(self) -> None:
        # Compare by identity, so that sympy's None or an unevaluated relation is neither result.
        if self.function() is not True:
            raise VerificationError("the statement does not hold")
        if self.function(**self.negative_control) is not False:
            raise VerificationError("the negative control was not refuted")


type Decorator = Callable[[Callable[..., bool]], Computation]


def derivation(*, negative_control: Mapping[str, object]) -> Decorator:
    """Declare exact algebra or calculus, for all values of its symbols."""
    return lambda function: Computation(function, Kind.DERIVATION, "", negative_control)


def enclosure_check(*, negative_control: Mapping[str, object]) -> Decorator:
    """Declare a comparison of numbers by interval arithmetic."""
    return lambda function: Computation(function, Kind.ENCLOSURE, "", negative_control)


def finite_check(scope: str, *, negative_control: Mapping[str, object]) -> Decorator:
    """Declare a check of every case in `scope`. It never counts as a proof."""
    return lambda function: Computation(function, Kind.FINITE, scope, negative_control)


def counterexample(verdict: Verdict, *, negative_control: Mapping[str, object]) -> Decorator:
    """Declare a case in which a claim is false as printed. `verdict` classifies the cause."""
    return lambda function: Computation(function, Kind.COUNTEREXAMPLE, verdict, negative_control)
