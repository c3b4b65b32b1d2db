"""Python's operators on symbolic values. Each requires that it does not raise."""

import ast
from collections.abc import Callable
from fractions import Fraction
from functools import reduce

from proofs.symbolic import terms
from proofs.symbolic.paths import Path
from proofs.symbolic.terms import FALSE, ONE, REAL_ZERO, TRUE, ZERO, Sort, Term
from proofs.symbolic.values import (
    SetSize,
    SymbolicFloat,
    SymbolicSequence,
    SymbolicSet,
    UnsupportedError,
    Value,
    concatenate_sequences,
    get_python_type,
    is_number,
    lift_float,
    lift_integer,
    lift_items,
    lift_scalar,
)

MAX_EXPONENT = 32
"""The highest constant exponent that is expanded to a product."""

_RING_OPERATORS = {
    ast.Add: terms.add_terms,
    ast.Sub: terms.subtract_terms,
    ast.Mult: terms.multiply_terms,
}


def is_sequence(value: Value) -> bool:
    return isinstance(value, SymbolicSequence | tuple) or type(value) is list


def lift_sequence(value: Value) -> SymbolicSequence:
    if isinstance(value, SymbolicSequence):
        return value
    if not is_sequence(value):
        raise UnsupportedError(f"expected a sequence, got {get_python_type(value).__name__}")
    return lift_items(tuple if isinstance(value, tuple) else list, value)


def evaluate_truth(value: Value) -> Term:
    """Return `bool(value)`."""
    if get_python_type(value) is bool:
        return lift_scalar(value)
    if is_number(value):
        return terms.negate_term(compare_equal(value, 0))
    if is_sequence(value):
        return terms.is_less(ZERO, lift_sequence(value).length)
    if value is None:
        return FALSE
    raise UnsupportedError(f"the truth value of {get_python_type(value).__name__}")


def require_finite(path: Path, value: Value) -> Term:
    number = lift_float(value)
    path.require_condition(terms.negate_term(number.is_infinite), "the operand is finite")
    return number.value


def clamp_to_nonnegative(path: Path, term: Term) -> Term:
    return terms.select_term(path.simplify_condition(terms.is_at_most(ZERO, term)), term, ZERO)


def apply_binary_operator(path: Path, operator: type, left: Value, right: Value) -> Value:
    if is_sequence(left):
        return _apply_sequence_operator(path, operator, left, right)
    if operator is ast.Div or float in (get_python_type(left), get_python_type(right)):
        return _apply_float_operator(path, operator, left, right)
    x, y = lift_integer(left), lift_integer(right)
    if operator in _RING_OPERATORS:
        return _RING_OPERATORS[operator](x, y)
    if operator in (ast.FloorDiv, ast.Mod):
        path.require_condition(terms.negate_term(terms.is_equal(y, ZERO)), "no ZeroDivisionError")
        quotient = terms.apply_function("floor_divide", Sort.INTEGER, x, y)
        remainder = terms.subtract_terms(x, terms.multiply_terms(quotient, y))
        return quotient if operator is ast.FloorDiv else remainder
    if operator is ast.LShift or (operator is ast.Pow and x is terms.create_constant(2)):
        path.require_condition(terms.is_at_most(ZERO, y), "the exponent is not negative")
        power = terms.apply_function("power_of_two", Sort.INTEGER, y)
        if y.operator == "constant":
            power = terms.create_constant(1 << max(y.payload, 0))
        return power if operator is ast.Pow else terms.multiply_terms(x, power)
    if operator is ast.Pow and y.operator == "constant" and 0 <= y.payload <= MAX_EXPONENT:
        return reduce(terms.multiply_terms, [x] * y.payload, ONE)
    raise UnsupportedError(f"the operator {operator.__name__} on these integers")


def _apply_float_operator(path: Path, operator: type, left: Value, right: Value) -> SymbolicFloat:
    if operator is ast.Add:
        a, b = lift_float(left), lift_float(right)
        is_infinite = terms.disjoin_terms(a.is_infinite, b.is_infinite)
        return SymbolicFloat(terms.add_terms(a.value, b.value), is_infinite)
    x, y = require_finite(path, left), require_finite(path, right)
    if operator in _RING_OPERATORS:
        return SymbolicFloat(_RING_OPERATORS[operator](x, y))
    if operator is not ast.Div:
        raise UnsupportedError(f"the operator {operator.__name__} on floats")
    path.require_condition(terms.negate_term(compare_equal(right, 0)), "no ZeroDivisionError")
    if y.operator == "constant" and y is not REAL_ZERO:
        return SymbolicFloat(terms.combine_terms(Sort.REAL, [(x, Fraction(1) / y.payload)]))
    return SymbolicFloat(terms.apply_function("divide", Sort.REAL, x, y))


def _apply_sequence_operator(path: Path, operator: type, left: Value, right: Value) -> Value:
    if operator is ast.Add and isinstance(left, tuple) and isinstance(right, tuple):
        return (*left, *right)
    sequence = lift_sequence(left)
    if sequence.python_type is not range:
        if operator is ast.Add and sequence.python_type is lift_sequence(right).python_type:
            return concatenate_sequences(sequence, lift_sequence(right))
        if operator is ast.Mult and sequence.length is ONE:
            item, length = sequence.get_item(ZERO), clamp_to_nonnegative(path, lift_integer(right))
            return SymbolicSequence(sequence.python_type, length, lambda _: item)
    raise UnsupportedError(f"the operator {operator.__name__} on these sequences")


def compare_at_most(left: Value, right: Value) -> Term:
    """Return `left <= right`, for two numbers."""
    if float not in (get_python_type(left), get_python_type(right)):
        return terms.is_at_most(lift_integer(left), lift_integer(right))
    x, y = lift_float(left), lift_float(right)
    if_finite = terms.conjoin_terms(
        terms.negate_term(x.is_infinite), terms.is_at_most(x.value, y.value)
    )
    return terms.disjoin_terms(y.is_infinite, if_finite)


def compare_equal(left: Value, right: Value) -> Term:
    """Return `left == right`."""
    if isinstance(left, SetSize) and right is left.items.length:
        return _compare_distinct(left.items)
    types = {get_python_type(left), get_python_type(right)}
    if types == {bool}:
        return terms.is_equal(lift_scalar(left), lift_scalar(right))
    if types <= {bool, int}:
        return terms.is_equal(lift_integer(left), lift_integer(right))
    if types <= {bool, int, float}:
        x, y = lift_float(left), lift_float(right)
        if_finite = terms.conjoin_terms(
            terms.negate_term(y.is_infinite), terms.is_equal(x.value, y.value)
        )
        return terms.select_term(x.is_infinite, y.is_infinite, if_finite)
    if left is right or left is None or right is None or types == {str}:
        return terms.create_constant(left is right or (types == {str} and left == right))
    if not (is_sequence(left) and is_sequence(right)):
        raise UnsupportedError(f"== on {' and '.join(sorted(x.__name__ for x in types))}")
    a, b = lift_sequence(left), lift_sequence(right)
    has_equal_length = terms.is_equal(a.length, b.length)
    if a.python_type is not b.python_type or has_equal_length is FALSE:
        return FALSE
    shorter = b if b.length.operator == "constant" else a
    return terms.conjoin_terms(
        has_equal_length,
        quantify_indices(shorter, lambda i: compare_equal(a.get_item(i), b.get_item(i))),
    )


def _compare_distinct(items: SymbolicSequence) -> Term:
    def is_unique(i: Term, j: Term) -> Term:
        is_duplicate = compare_equal(items.get_item(i), items.get_item(j))
        return terms.create_implication(is_duplicate, terms.is_equal(i, j))

    return quantify_indices(items, lambda i: quantify_indices(items, lambda j: is_unique(i, j)))


def quantify_indices(sequence: SymbolicSequence, get_body: Callable[[Term], Term]) -> Term:
    """Return: `get_body` holds at every index of `sequence`."""
    if sequence.length.operator != "constant":
        return terms.quantify_universally(sequence.length, get_body)
    indices = map(terms.create_constant, range(sequence.length.payload))
    return terms.conjoin_terms(*map(get_body, indices))


def quantify_items(collection: Value, get_body: Callable[[Value], Term]) -> Term:
    """Return: `get_body` holds for every item of a sequence or a set."""
    if not isinstance(collection, SymbolicSet):
        collection = SymbolicSet(lift_sequence(collection))
    items, depth = collection.items, collection.depth
    if depth == 1:
        return quantify_indices(items, lambda index: get_body(items.get_item(index)))
    return quantify_items(items, lambda x: quantify_items(SymbolicSet(x, depth - 1), get_body))


def compare_membership(item: Value, collection: Value) -> Term:
    """Return `item in collection`."""
    if type(collection) is dict and type(item) is str:
        return terms.create_constant(item in collection)
    is_absent = quantify_items(collection, lambda x: terms.negate_term(compare_equal(x, item)))
    return terms.negate_term(is_absent)


def _compare_identity(left: Value, right: Value) -> Term:
    """CPython may share or copy equal immutable values, so their identity is not modelled."""
    types = [get_python_type(left), get_python_type(right)]
    if left is right and not is_number(left):
        return TRUE
    if all(issubclass(x, int | float | str | tuple | range) for x in types):
        raise UnsupportedError(f"the identity of distinct {types[0].__name__} values")
    return FALSE


def apply_comparison(operator: ast.cmpop, left: Value, right: Value) -> Term:
    match operator:
        case ast.LtE() if isinstance(left, SymbolicSet) and isinstance(right, SymbolicSet):
            return quantify_items(left, lambda item: compare_membership(item, right))
        case ast.LtE() | ast.Gt():
            result = compare_at_most(left, right)
        case ast.GtE() | ast.Lt():
            result = compare_at_most(right, left)
        case ast.Eq() | ast.NotEq():
            result = compare_equal(left, right)
        case ast.Is() | ast.IsNot():
            result = _compare_identity(left, right)
        case _:
            result = compare_membership(left, right)
    is_negated = isinstance(operator, ast.Gt | ast.Lt | ast.NotEq | ast.IsNot | ast.NotIn)
    return terms.negate_term(result) if is_negated else result


def resolve_index(path: Path, sequence: SymbolicSequence, value: Value) -> Term:
    """Return the index from 0. Only a constant index may be negative."""
    index = lift_integer(value)
    if index.operator == "constant" and index.payload < 0:
        index = terms.add_terms(sequence.length, index)
    path.require_condition(terms.is_in_range(index, sequence.length), "the index is in range")
    return index


def slice_sequence(path: Path, value: Value, lower: Value, upper: Value) -> SymbolicSequence:
    """Return `value[lower:upper]`. Neither bound may be negative."""
    sequence = lift_sequence(value)

    def clamp_bound(bound: Term) -> Term:
        path.require_condition(terms.is_at_most(ZERO, bound), "the slice bound is not negative")
        is_inside = path.simplify_condition(terms.is_at_most(bound, sequence.length))
        return terms.select_term(is_inside, bound, sequence.length)

    start = ZERO if lower is None else clamp_bound(lift_integer(lower))
    stop = sequence.length if upper is None else clamp_bound(lift_integer(upper))
    if sequence.length is ZERO:
        return lift_items(sequence.python_type, ())
    length = clamp_to_nonnegative(path, terms.subtract_terms(stop, start))
    get_item = sequence.get_item
    return SymbolicSequence(
        sequence.python_type, length, lambda index: get_item(terms.add_terms(start, index))
    )
