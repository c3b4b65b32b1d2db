"""The functions that a harness calls. The interpreter implements them, and CPython cannot."""

from collections.abc import Callable

type Check = Callable[[bool], None]
"""`assume_condition` or `prove_condition`. An invariant takes either, so it is written once."""


def choose_integer(name: str) -> int:
    """Return an arbitrary integer, which a counterexample reports as `name`."""
    raise NotImplementedError


def choose_real(name: str) -> float:
    """Return an arbitrary finite float."""
    raise NotImplementedError


def choose_boolean(name: str) -> bool:
    """Return an arbitrary bool."""
    raise NotImplementedError


def apply_uninterpreted(name: str, *arguments: float) -> int:
    """Apply the function `name`, of which nothing is known but that it is a function."""
    raise NotImplementedError


def assume_condition(condition: bool) -> None:
    """Add a hypothesis."""
    raise NotImplementedError


def prove_condition(condition: bool) -> None:
    """Fail the proof unless `condition` holds for all inputs that satisfy the hypotheses."""
    raise NotImplementedError


def refute_condition(condition: bool) -> None:
    """A negative control: fail the proof unless some input makes `condition` false.

    That input satisfies all the hypotheses before this call, so they are not contradictory.
    """
    raise NotImplementedError


def add_hint(index: int) -> None:
    """Instantiate quantifiers at `index` too. A hint can help a proof, but cannot falsify one."""
    raise NotImplementedError


def add_product_hint(left: int, right: int) -> None:
    """State that `left * right` is not negative if neither factor is. A solver sees only the
    expanded polynomial, and may not find the factors."""
    raise NotImplementedError
