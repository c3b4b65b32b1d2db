"""Evaluate a numeric function of the reference on terms, so that a proof uses its formula."""

import math
from collections.abc import Callable
from fractions import Fraction
from types import FunctionType
from typing import Any

from proofs.prover import terms
from proofs.prover.terms import Term

SYMBOLIC_BUILTINS = {"min": terms.take_minimum, "max": terms.take_maximum}
SYMBOLIC_COUNTERPARTS: dict[int, object] = {
    id(math.sqrt): terms.sqrt,
    id(math.log): terms.ln,
    id(math.ceil): terms.ceil,
    id(math.pi): terms.PI,
    id(Fraction): terms.make_term,
}


def evaluate_symbolically(function: Callable[..., object], *arguments: object) -> Term:
    """Return the result of `function` on `arguments`, in exact real arithmetic."""
    result = _convert_value(function)(*arguments)
    if not isinstance(result, Term):
        raise TypeError(f"{function.__name__} ignored its arguments, and returned {result!r}")
    return result


def _convert_value(value: Any) -> Any:
    """Return the symbolic counterpart of `value`. A function keeps its code, with new globals."""
    if not isinstance(value, FunctionType):
        return SYMBOLIC_COUNTERPARTS.get(id(value), value)
    names = [name for name in value.__code__.co_names if name in value.__globals__]
    namespace = SYMBOLIC_BUILTINS | {n: _convert_value(value.__globals__[n]) for n in names}
    return FunctionType(value.__code__, namespace, argdefs=value.__defaults__)
