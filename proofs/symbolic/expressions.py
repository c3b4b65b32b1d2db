"""Evaluate the expressions of one function call, and assign to its targets."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from types import CodeType, FunctionType
from typing import Protocol

from proofs.symbolic import operators, terms
from proofs.symbolic.operators import evaluate_truth, lift_sequence
from proofs.symbolic.paths import Location
from proofs.symbolic.primitives import Runtime, map_items
from proofs.symbolic.terms import Term
from proofs.symbolic.values import (
    SymbolicIterator,
    SymbolicSequence,
    SymbolicSet,
    UnsupportedError,
    Value,
    concatenate_sequences,
    copy_sequence,
    get_python_type,
    lift_items,
    merge_values,
)


@cache
def _compile_name(name: str) -> CodeType:
    return compile(name, name, "eval")


class ObjectRuntime(Runtime, Protocol):
    def get_attribute(self, owner: Value, name: str) -> Value: ...


class FormattedString:
    """An f-string that formats a value. Its text is not modelled, so no operator accepts it."""


@dataclass(frozen=True)
class Frame:
    runtime: ObjectRuntime
    function: FunctionType
    variables: dict[str, Value]
    is_comprehension: bool = False

    def set_location(self, node: ast.expr | ast.stmt) -> None:
        path, location = (
            self.runtime.path,
            Location(self.function.__code__.co_filename, node.lineno),
        )
        path.call_stack[-1] = location
        path.executed_lines.add(location)

    def load_variable(self, name: str) -> Value:
        code = self.function.__code__
        if name in self.variables:
            return self.variables[name]
        if name in code.co_freevars and self.function.__closure__:
            return self.function.__closure__[code.co_freevars.index(name)].cell_contents
        if name in code.co_varnames or name in code.co_cellvars:
            raise UnboundLocalError(name)
        return eval(_compile_name(name), self.function.__globals__)  # Resolves a lazy import.

    def evaluate_expression(self, node: ast.expr) -> Value:
        evaluate, runtime, path = self.evaluate_expression, self.runtime, self.runtime.path
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self.load_variable(name)
            case ast.Attribute(owner, name):
                return runtime.get_attribute(evaluate(owner), name)
            case ast.NamedExpr(target, operand) if not self.is_comprehension:
                path.validate_side_effect()
                self.assign_target(target, result := evaluate(operand))
                return result
            case ast.UnaryOp(ast.Not(), operand):
                return terms.negate_term(evaluate_truth(evaluate(operand)))
            case ast.UnaryOp(ast.USub(), operand):
                return operators.apply_binary_operator(path, ast.Sub, 0, evaluate(operand))
            case ast.BinOp(left, operator, right):
                operands = evaluate(left), evaluate(right)
                return operators.apply_binary_operator(path, type(operator), *operands)
            case ast.BoolOp(operator, operands):
                return self._evaluate_connective(operands, isinstance(operator, ast.And))
            case ast.Compare(left, comparisons, comparators):
                return self._evaluate_chain(evaluate(left), comparisons, comparators)
            case ast.IfExp(test, body, orelse):
                return path.evaluate_conditional(
                    evaluate_truth(evaluate(test)), lambda: evaluate(body), lambda: evaluate(orelse)
                )
            case ast.Call():
                return self._evaluate_call(node)
            case ast.Subscript(owner, ast.Slice(lower, upper, None)):
                parts = [None if x is None else evaluate(x) for x in (owner, lower, upper)]
                return operators.slice_sequence(path, *parts)
            case ast.Subscript(owner, index):
                return self.load_item(evaluate(owner), evaluate(index))
            case ast.Tuple(elements) if not any(isinstance(x, ast.Starred) for x in elements):
                return tuple(map(evaluate, elements))
            case ast.Tuple(elements) | ast.List(elements):
                empty = lift_items(list if isinstance(node, ast.List) else tuple, ())
                return reduce(concatenate_sequences, map(self._evaluate_element, elements), empty)
            case ast.ListComp(element, [clause]):
                items = self._evaluate_clauses(element, [clause], evaluate(clause.iter))
                return copy_sequence(list, items)
            case ast.SetComp(element, clauses):
                items = self._evaluate_clauses(element, clauses, evaluate(clauses[0].iter))
                return SymbolicSet(items, len(clauses))
            case ast.GeneratorExp(element, [clause]):
                source = evaluate(clause.iter)
                return SymbolicIterator(lambda: self._evaluate_clauses(element, [clause], source))
            case ast.JoinedStr(fields):
                texts = [*map(evaluate, fields)]
                return "".join(texts) if all(type(x) is str for x in texts) else FormattedString()
            case ast.FormattedValue(operand, conversion, specification):
                is_plain = conversion == -1 and specification is None
                formatted_value = evaluate(operand)
                return formatted_value if is_plain else FormattedString()
        raise UnsupportedError(f"the expression `{ast.unparse(node)}`")

    def _evaluate_connective(self, operands: Sequence[ast.expr], is_conjunction: bool) -> Value:
        first = self.evaluate_expression(operands[0])
        if len(operands) == 1:
            return first
        truth = evaluate_truth(first)
        short_circuit_value = not is_conjunction if get_python_type(first) is bool else first
        return self.runtime.path.evaluate_conditional(
            truth if is_conjunction else terms.negate_term(truth),
            lambda: self._evaluate_connective(operands[1:], is_conjunction),
            lambda: short_circuit_value,
        )

    def _evaluate_chain(
        self, left: Value, comparisons: Sequence[ast.cmpop], comparators: Sequence[ast.expr]
    ) -> Value:
        right = self.evaluate_expression(comparators[0])
        result = operators.apply_comparison(comparisons[0], left, right)
        if len(comparisons) == 1:
            return result
        return self.runtime.path.evaluate_conditional(
            result,
            lambda: self._evaluate_chain(right, comparisons[1:], comparators[1:]),
            lambda: False,
        )

    def _evaluate_call(self, node: ast.Call) -> Value:
        function = self.evaluate_expression(node.func)
        arguments = [x for item in node.args for x in unroll_items(self._evaluate_element(item))]
        keywords = {}
        for keyword in node.keywords:
            if keyword.arg is None:
                raise UnsupportedError("** in a call")
            keywords[keyword.arg] = self.evaluate_expression(keyword.value)
        if function is super and not arguments:
            instance = self.load_variable(self.function.__code__.co_varnames[0])
            return super(self.load_variable("__class__"), instance)
        self.set_location(node)
        return self.runtime.call_function(function, *arguments, **keywords)

    def _evaluate_element(self, node: ast.expr) -> SymbolicSequence:
        if isinstance(node, ast.Starred):
            return self.runtime.iterate_value(self.evaluate_expression(node.value))
        return lift_items(tuple, [self.evaluate_expression(node)])

    def _evaluate_clauses(
        self, element: ast.expr, clauses: Sequence[ast.comprehension], source: Value
    ) -> SymbolicSequence:
        """Return a comprehension's items, nested one level for each of its `clauses`."""
        if clauses[0].ifs or clauses[0].is_async:
            raise UnsupportedError("a comprehension with `if` or `async`")
        items = self.runtime.iterate_value(source)

        def evaluate_item(index: Term) -> Value:
            frame = replace(self, variables=dict(self.variables), is_comprehension=True)
            frame.assign_target(clauses[0].target, items.get_item(index))
            if len(clauses) == 1:
                return frame.evaluate_expression(element)
            inner_source = frame.evaluate_expression(clauses[1].iter)
            return Frame._evaluate_clauses(frame, element, clauses[1:], inner_source)

        return map_items(self.runtime.path, items.length, evaluate_item)

    def load_item(self, owner: Value, key: Value) -> Value:
        if type(owner) is dict and type(key) is str:
            return owner[key]
        sequence = lift_sequence(owner)
        return sequence.get_item(operators.resolve_index(self.runtime.path, sequence, key))

    def store_item(self, owner: Value, key: Value, value: Value) -> None:
        if not (isinstance(owner, SymbolicSequence) and owner.python_type is list):
            raise UnsupportedError("item assignment requires a list that this path created")
        self.runtime.path.validate_side_effect()
        index, get_item = operators.resolve_index(self.runtime.path, owner, key), owner.get_item
        owner.get_item = lambda i: merge_values(terms.is_equal(i, index), value, get_item(i))

    def assign_target(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.variables[name] = value
            case ast.Attribute(owner_node, name):
                owner = self.evaluate_expression(owner_node)
                if any("__setattr__" in vars(base) for base in type(owner).__mro__[:-1]):
                    raise UnsupportedError(f"{type(owner).__name__}.__setattr__")
                self.runtime.set_attribute(owner, name, value)
            case ast.Subscript(owner_node, index):
                owner = self.evaluate_expression(owner_node)
                self.store_item(owner, self.evaluate_expression(index), value)
            case ast.Tuple(elements):
                items = unroll_items(self.runtime.iterate_value(value))
                for element, item in zip(elements, items, strict=True):
                    self.assign_target(element, item)
            case _:
                raise UnsupportedError(f"the assignment target `{ast.unparse(target)}`")


def unroll_items(sequence: SymbolicSequence) -> list[Value]:
    if sequence.length.operator != "constant":
        raise UnsupportedError("a loop over, or an unpacking of, a sequence of unknown length")
    return [sequence.get_item(terms.create_constant(i)) for i in range(sequence.length.payload)]
