"""Execute the statements of one function call."""

import ast
from collections.abc import Sequence
from functools import partial

from proofs.symbolic import operators, terms
from proofs.symbolic.expressions import Frame, unroll_items
from proofs.symbolic.operators import evaluate_truth
from proofs.symbolic.paths import Location
from proofs.symbolic.values import UnsupportedError, Value, get_python_type


class ControlTransfer(Exception):
    """The interpreted program leaves a block early."""


class ReturnTransfer(ControlTransfer):
    def __init__(self, value: Value) -> None:
        self.value = value


class RaiseTransfer(ControlTransfer):
    def __init__(self, exception: BaseException) -> None:
        self.exception = exception
        self.call_stack: list[Location] = []


def execute_block(frame: Frame, statements: Sequence[ast.stmt]) -> None:
    for statement in statements:
        frame.set_location(statement)
        _execute_statement(frame, statement)


def _execute_statement(frame: Frame, node: ast.stmt) -> None:
    evaluate, path = frame.evaluate_expression, frame.runtime.path
    match node:
        case ast.Pass() | ast.AnnAssign(ast.Name(), value=None):
            pass
        case ast.Expr(expression):
            evaluate(expression)
        case ast.Assign(targets, expression):
            value = evaluate(expression)
            for target in targets:
                frame.assign_target(target, value)
        case ast.AnnAssign(target, value=ast.expr() as expression):
            frame.assign_target(target, evaluate(expression))
        case ast.AugAssign():
            _execute_augmented_assignment(frame, node)
        case ast.If(test, body, orelse):
            is_taken = path.decide_branch(evaluate_truth(evaluate(test)))
            execute_block(frame, body if is_taken else orelse)
        case ast.For(target, source, body, []):
            items = operators.lift_sequence(evaluate(source))
            for index in range(len(unroll_items(items))):  # The body may assign to later items.
                frame.assign_target(target, items.get_item(terms.create_constant(index)))
                execute_block(frame, body)
        case ast.Assert(test):
            path.require_condition(evaluate_truth(evaluate(test)), "no AssertionError")
        case ast.Return(result):
            raise ReturnTransfer(None if result is None else evaluate(result))
        case ast.Raise(ast.expr() as expression, None):
            path.validate_side_effect()
            exception = evaluate(expression)
            if not isinstance(exception, BaseException):
                raise UnsupportedError("raise requires an exception instance")
            raise RaiseTransfer(exception)
        case ast.Try():
            try:
                _execute_handled_block(frame, node)
            except ControlTransfer:
                execute_block(frame, node.finalbody)
                raise
            execute_block(frame, node.finalbody)
        case _:
            raise UnsupportedError(f"the statement `{ast.unparse(node).splitlines()[0]}`")


def _execute_handled_block(frame: Frame, node: ast.Try) -> None:
    """Only `raise` reaches a handler. An error in an operator fails the proof, even in a `try`."""
    try:
        execute_block(frame, node.body)
    except RaiseTransfer as transfer:
        for handler in node.handlers:
            if handler.type is None or handler.name is not None:
                raise UnsupportedError("a bare `except`, or `except ... as`") from None
            if isinstance(transfer.exception, frame.evaluate_expression(handler.type)):
                execute_block(frame, handler.body)
                return
        raise
    execute_block(frame, node.orelse)


def _execute_augmented_assignment(frame: Frame, node: ast.AugAssign) -> None:
    """Evaluate the target's subexpressions once, and load the target before the operand."""
    runtime, evaluate = frame.runtime, frame.evaluate_expression
    match node.target:
        case ast.Subscript(owner_node, index_node):
            owner, index = evaluate(owner_node), evaluate(index_node)
            current, store = frame.load_item(owner, index), partial(frame.store_item, owner, index)
        case ast.Name() | ast.Attribute(ast.Name()):
            current, store = evaluate(node.target), partial(frame.assign_target, node.target)
        case _:
            raise UnsupportedError(f"augmented assignment to `{ast.unparse(node.target)}`")
    if get_python_type(current) is list:
        raise UnsupportedError("an in-place operator on a list")
    operand = evaluate(node.value)
    store(operators.apply_binary_operator(runtime.path, type(node.op), current, operand))
