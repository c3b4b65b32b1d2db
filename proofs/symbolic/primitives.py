"""The built-in functions, methods and intrinsics that the interpreter models. Others are errors."""

import ast
import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Protocol, cast

from proofs.symbolic import intrinsics, operators, terms
from proofs.symbolic.operators import compare_at_most, compare_equal, evaluate_truth
from proofs.symbolic.paths import Path
from proofs.symbolic.terms import REAL_ZERO, ZERO, Sort, Term
from proofs.symbolic.values import (
    SetSize,
    SymbolicFloat,
    SymbolicIterator,
    SymbolicSequence,
    SymbolicSet,
    UnsupportedError,
    Value,
    copy_sequence,
    get_python_type,
    lift_float,
    lift_integer,
    lift_items,
    merge_values,
)


class Runtime(Protocol):
    """The services of the interpreter that a primitive may use."""

    path: Path

    def call_function(self, function: Value, /, *arguments: Value, **keywords: Value) -> Value: ...
    def iterate_value(self, value: Value) -> SymbolicSequence: ...
    def create_object(self, cls: type) -> Value: ...
    def set_attribute(self, owner: Value, name: str, value: Value) -> None: ...


def map_items(path: Path, length: Term, evaluate: Callable[[Term], Value]) -> SymbolicSequence:
    """Return the tuple of `evaluate(index)`. It is unrolled if `length` is a constant."""
    if length.operator != "constant":
        return path.build_sequence(length, evaluate)
    indices = map(terms.create_constant, range(length.payload))
    return lift_items(tuple, [path.evaluate_pure(partial(evaluate, index)) for index in indices])


def _compute_length(_: Runtime, value: Value) -> Term | SetSize:
    if isinstance(value, SymbolicSet) and value.depth == 1:
        return SetSize(value.items)
    return operators.lift_sequence(value).length


def _create_range(runtime: Runtime, first: Value, second: Value = None) -> SymbolicSequence:
    start, stop = map(lift_integer, (0, first) if second is None else (first, second))
    length = operators.clamp_to_nonnegative(runtime.path, terms.subtract_terms(stop, start))
    return SymbolicSequence(range, length, partial(terms.add_terms, start))


def _find_extremum(is_preferred: Callable[..., Term], runtime: Runtime, *values: Value) -> Value:
    if len(values) == 1 and isinstance(values[0], tuple):
        values = values[0]
    elif len(values) == 1:
        items, path = runtime.iterate_value(values[0]), runtime.path
        path.require_condition(terms.is_less(ZERO, items.length), "the sequence is not empty")
        index = path.create_symbol("extremum_index", Sort.INTEGER)
        extremum = items.get_item(index)
        path.assume_fact(terms.is_in_range(index, items.length))
        path.assume_fact(operators.quantify_items(items, partial(is_preferred, extremum)))
        return extremum
    return reduce(lambda x, y: merge_values(is_preferred(x, y), x, y), values)


def _find_index(runtime: Runtime, sequence: Value, item: Value) -> Term:
    items, path = operators.lift_sequence(sequence), runtime.path
    path.require_condition(operators.compare_membership(item, items), "index() finds the item")
    index = path.create_symbol("found_index", Sort.INTEGER)
    path.assume_fact(terms.is_in_range(index, items.length))
    path.assume_fact(compare_equal(items.get_item(index), item))
    prefix = SymbolicSequence(tuple, index, items.get_item)
    path.assume_fact(terms.negate_term(operators.compare_membership(item, prefix)))
    return index


def _create_map(runtime: Runtime, function: Value, *sources: Value, strict: bool = True) -> Value:
    """The `sources` must have equal lengths, whatever `strict` is."""

    def evaluate_items() -> SymbolicSequence:
        columns = [*map(runtime.iterate_value, sources)]
        for column in columns[1:]:
            is_aligned = terms.is_equal(column.length, columns[0].length)
            runtime.path.require_condition(is_aligned, "the iterables have equal lengths")
        return map_items(
            runtime.path,
            columns[0].length,
            lambda index: runtime.call_function(function, *(x.get_item(index) for x in columns)),
        )

    return SymbolicIterator(evaluate_items)


def _create_enumeration(runtime: Runtime, source: Value) -> SymbolicIterator:
    def evaluate_items() -> SymbolicSequence:
        items = copy_sequence(tuple, runtime.iterate_value(source))
        return SymbolicSequence(tuple, items.length, lambda index: (index, items.get_item(index)))

    return SymbolicIterator(evaluate_items)


def _evaluate_all(runtime: Runtime, source: Value) -> Term:
    return operators.quantify_items(runtime.iterate_value(source), evaluate_truth)


def _evaluate_any(runtime: Runtime, source: Value) -> Term:
    items = runtime.iterate_value(source)
    are_false = operators.quantify_items(items, lambda x: terms.negate_term(evaluate_truth(x)))
    return terms.negate_term(are_false)


def _apply_real_function(name: str, runtime: Runtime, value: Value) -> SymbolicFloat:
    argument = operators.require_finite(runtime.path, value)
    compare = terms.is_at_most if name == "square_root" else terms.is_less
    runtime.path.require_condition(compare(REAL_ZERO, argument), "no math domain error")
    return SymbolicFloat(terms.apply_function(name, Sort.REAL, argument))


def _compute_divmod(runtime: Runtime, left: Value, right: Value) -> tuple[Value, ...]:
    apply = partial(operators.apply_binary_operator, runtime.path)
    return apply(ast.FloorDiv, left, right), apply(ast.Mod, left, right)


def _is_callable(_: Runtime, value: Value) -> bool:
    return any("__call__" in vars(base) for base in get_python_type(value).__mro__)


def _has_attribute(_: Runtime, value: Value, name: str) -> bool:
    if hasattr(get_python_type(value), name):
        return True
    raise UnsupportedError("hasattr() is modelled only for the attributes of a class")


def _apply_uninterpreted(runtime: Runtime, name: str, *values: Value) -> Term:
    arguments = [operators.require_finite(runtime.path, value) for value in values]
    return terms.apply_function(f"{name}!{len(values)}!uninterpreted", Sort.INTEGER, *arguments)


def _choose_value(sort: Sort, runtime: Runtime, name: str) -> Value:
    symbol = runtime.path.create_symbol(name, sort, is_input=True)
    return SymbolicFloat(symbol) if sort is Sort.REAL else symbol


def _add_product_hint(runtime: Runtime, left: Value, right: Value) -> None:
    factors = lift_integer(left), lift_integer(right)
    premise = terms.conjoin_terms(*(terms.is_at_most(ZERO, factor) for factor in factors))
    conclusion = terms.is_at_most(ZERO, terms.multiply_terms(*factors))
    runtime.path.tautologies.append(terms.create_implication(premise, conclusion))


def _prove_condition(runtime: Runtime, condition: Value) -> None:
    runtime.path.require_condition(evaluate_truth(condition), "the conclusion holds")


def _refute_condition(runtime: Runtime, condition: Value) -> None:
    runtime.path.prover.refute_goal(runtime.path, evaluate_truth(condition))


FUNCTIONS: dict[object, Callable[..., Value]] = {
    all: _evaluate_all,
    any: _evaluate_any,
    callable: _is_callable,
    divmod: _compute_divmod,
    enumerate: _create_enumeration,
    float: lambda _, value: lift_float(value),
    hasattr: _has_attribute,
    isinstance: lambda _, value, cls: issubclass(get_python_type(value), cls),
    iter: lambda runtime, source: SymbolicIterator(lambda: runtime.iterate_value(source)),
    len: _compute_length,
    list: lambda runtime, source: copy_sequence(list, runtime.iterate_value(source)),
    map: _create_map,
    max: partial(_find_extremum, lambda x, y: compare_at_most(y, x)),
    min: partial(_find_extremum, compare_at_most),
    range: _create_range,
    set: lambda runtime, source: SymbolicSet(copy_sequence(tuple, runtime.iterate_value(source))),
    tuple: lambda runtime, source: copy_sequence(tuple, runtime.iterate_value(source)),
    type: lambda _, value: get_python_type(value),
    cast: lambda _, __, value: value,
    object.__new__: lambda runtime, cls: runtime.create_object(cls),
    object.__setattr__: lambda runtime, *arguments: runtime.set_attribute(*arguments),
    math.log: partial(_apply_real_function, "natural_logarithm"),
    math.log2: partial(_apply_real_function, "binary_logarithm"),
    math.sqrt: partial(_apply_real_function, "square_root"),
    operator.index: lambda _, value: lift_integer(value),
    int.bit_length: lambda _, x: terms.apply_function("bit_length", Sort.INTEGER, lift_integer(x)),
    list.index: _find_index,
    tuple.index: _find_index,
    intrinsics.add_hint: lambda runtime, index: runtime.path.hints.append(lift_integer(index)),
    intrinsics.add_product_hint: _add_product_hint,
    intrinsics.apply_uninterpreted: _apply_uninterpreted,
    intrinsics.assume_condition: lambda runtime, x: runtime.path.assume_fact(evaluate_truth(x)),
    intrinsics.choose_boolean: partial(_choose_value, Sort.BOOLEAN),
    intrinsics.choose_integer: partial(_choose_value, Sort.INTEGER),
    intrinsics.choose_real: partial(_choose_value, Sort.REAL),
    intrinsics.prove_condition: _prove_condition,
    intrinsics.refute_condition: _refute_condition,
}
