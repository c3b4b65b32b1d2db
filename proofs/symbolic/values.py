"""The values of an interpreted program.

An unknown `int` or `bool` is a Term. Tuples, NamedTuples and instances are ordinary Python objects,
whose items and attributes may be symbolic.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import inf, isfinite
from typing import Any

from proofs.symbolic import terms
from proofs.symbolic.terms import FALSE, ONE, REAL_ZERO, TRUE, ZERO, Sort, Term

type Value = Any


class UnsupportedError(Exception):
    """The program uses a construct that the interpreter does not model."""


class MergeError(UnsupportedError):
    """Two branches have side effects, or results that no single value represents."""


@dataclass(frozen=True, eq=False)
class SymbolicFloat:
    """A real number, or +∞. Where `is_infinite` holds, `value` is irrelevant."""

    value: Term
    is_infinite: Term = FALSE


@dataclass(eq=False)
class SymbolicSequence:
    """A list, a tuple or a range of any length. Assigning an item of a list replaces `get_item`."""

    python_type: type
    length: Term
    get_item: Callable[[Term], Value]


@dataclass(frozen=True, eq=False)
class SymbolicSet:
    """The set of the leaves of `items`, which are sequences nested `depth` levels deep."""

    items: SymbolicSequence
    depth: int = 1


@dataclass(frozen=True, eq=False)
class SetSize:
    """`len(set(items))`. The only operation on it is `== len(items)`."""

    items: SymbolicSequence


@dataclass(eq=False)
class SymbolicIterator:
    """A generator, `map` or `enumerate`. It is evaluated when it is consumed, at most once."""

    evaluate_items: Callable[[], SymbolicSequence] | None


def get_python_type(value: Value) -> type:
    """Return the type that `value` has under CPython."""
    match value:
        case Term():
            return bool if value.sort is Sort.BOOLEAN else int
        case SymbolicFloat():
            return float
        case SymbolicSequence():
            return value.python_type
        case SymbolicSet():
            return set
        case SymbolicIterator() | SetSize():
            raise UnsupportedError("this use of an iterator, or of the size of a set")
    return type(value)


def is_number(value: Value) -> bool:
    return get_python_type(value) in (bool, int, float)


def lift_scalar(value: Value) -> Term:
    """Return an `int` or a `bool` as a term of the same sort."""
    if get_python_type(value) not in (bool, int):
        raise UnsupportedError(f"expected an int, got {get_python_type(value).__name__}")
    return value if isinstance(value, Term) else terms.create_constant(value)


def lift_integer(value: Value) -> Term:
    term = lift_scalar(value)
    return terms.select_term(term, ONE, ZERO) if term.sort is Sort.BOOLEAN else term


def lift_float(value: Value) -> SymbolicFloat:
    if isinstance(value, SymbolicFloat):
        return value
    if type(value) is not float:
        return SymbolicFloat(terms.convert_to_real(lift_integer(value)))
    if value == inf:
        return SymbolicFloat(REAL_ZERO, TRUE)
    if not isfinite(value):
        raise UnsupportedError(f"the float {value} is not modelled")
    return SymbolicFloat(terms.create_constant(Fraction(value)))


def lift_items(python_type: type, items: Sequence[Value]) -> SymbolicSequence:
    """Return a sequence of a known number of `items`."""

    def get_item(index: Term) -> Value:
        if index.operator == "constant" and 0 <= index.payload < len(items):
            return items[index.payload]
        result = items[-1] if items else ABSENT
        for position in reversed(range(len(items) - 1)):
            is_selected = terms.is_equal(index, terms.create_constant(position))
            result = merge_values(is_selected, items[position], result)
        return result

    return SymbolicSequence(python_type, terms.create_constant(len(items)), get_item)


ABSENT = object()
"""The item of an empty sequence. It merges with any value, as no valid index selects it."""


def copy_sequence(python_type: type, sequence: SymbolicSequence) -> SymbolicSequence:
    return SymbolicSequence(python_type, sequence.length, sequence.get_item)


def concatenate_sequences(left: SymbolicSequence, right: SymbolicSequence) -> SymbolicSequence:
    left_length, get_left, get_right = left.length, left.get_item, right.get_item
    if left_length is ZERO or right.length is ZERO:
        return copy_sequence(left.python_type, right if left_length is ZERO else left)

    def get_item(index: Term) -> Value:
        right_item = get_right(terms.subtract_terms(index, left_length))
        return merge_values(terms.is_less(index, left_length), get_left(index), right_item)

    return SymbolicSequence(left.python_type, terms.add_terms(left_length, right.length), get_item)


def _rebuild_tuple(template: tuple[Value, ...], items: Sequence[Value]) -> tuple[Value, ...]:
    return tuple.__new__(type(template), items)


def merge_values(condition: Term, if_true: Value, if_false: Value) -> Value:
    """Return one value that is `if_true` where `condition` holds, and `if_false` elsewhere."""
    if condition is TRUE or if_true is if_false or if_false is ABSENT:
        return if_true
    if condition is FALSE or if_true is ABSENT:
        return if_false
    python_type = get_python_type(if_true)
    if python_type is not get_python_type(if_false):
        raise MergeError(f"{python_type.__name__} merges only with the same type")
    if python_type in (bool, int):
        return terms.select_term(condition, lift_scalar(if_true), lift_scalar(if_false))
    if python_type is float:
        x, y = lift_float(if_true), lift_float(if_false)
        is_infinite = terms.select_term(condition, x.is_infinite, y.is_infinite)
        return SymbolicFloat(terms.select_term(condition, x.value, y.value), is_infinite)
    if not issubclass(python_type, tuple):  # A merged mutable object would lose its aliases.
        raise MergeError(f"distinct {python_type.__name__} objects cannot be merged")
    pair = (if_true, if_false)
    if all(isinstance(x, tuple) for x in pair) and len(if_true) == len(if_false):
        items = [merge_values(condition, x, y) for x, y in zip(*pair, strict=True)]
        return _rebuild_tuple(if_true, items)
    left, right = (lift_items(tuple, x) if isinstance(x, tuple) else x for x in pair)
    return SymbolicSequence(
        tuple,
        terms.select_term(condition, left.length, right.length),
        lambda index: merge_values(condition, left.get_item(index), right.get_item(index)),
    )


def substitute_in_value(value: Value, variable: Term, index: Term) -> Value:
    """Return the item at `index` of a comprehension whose item at `variable` is `value`."""

    def substitute(part: Value) -> Value:
        return substitute_in_value(part, variable, index)

    match value:
        case Term():
            return terms.substitute_variable(value, variable, index)
        case SymbolicFloat():
            return SymbolicFloat(substitute(value.value), substitute(value.is_infinite))
        case tuple():
            return _rebuild_tuple(value, [*map(substitute, value)])
        case SymbolicSequence() if value.python_type is not list:
            length = substitute(value.length)
            return SymbolicSequence(
                value.python_type, length, lambda inner: substitute(value.get_item(inner))
            )
        case SymbolicSequence() | SymbolicSet() | SymbolicIterator() | SetSize():
            raise UnsupportedError("the items of a comprehension must be immutable")
    return value
