"""Calls, objects and attributes. A Python function is run by interpreting its source file."""

import ast
import dataclasses
import inspect
import linecache
from abc import ABCMeta
from collections.abc import Callable, Mapping
from functools import cache
from types import CodeType, FunctionType, MethodType, ModuleType

from proofs.symbolic import operators
from proofs.symbolic.expressions import Frame
from proofs.symbolic.paths import Location, Path
from proofs.symbolic.primitives import FUNCTIONS
from proofs.symbolic.statements import RaiseTransfer, ReturnTransfer, execute_block
from proofs.symbolic.values import (
    SymbolicIterator,
    SymbolicSequence,
    UnsupportedError,
    Value,
    get_python_type,
)

type Contracts = Mapping[Callable[..., object], Callable[..., object]]
"""For a function or a class, the callable that is interpreted in its place."""

MAX_CALL_DEPTH = 30
TUPLE_OPERATORS = {"__bool__", *vars(tuple)} - {"__doc__", "__getnewargs__", "__new__", "__repr__"}

_get_signature = cache(inspect.signature)


@cache
def _parse_definitions(filename: str) -> dict[int, ast.FunctionDef]:
    tree = ast.parse("".join(linecache.getlines(filename)))
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    return {min([x.lineno, *(d.lineno for d in x.decorator_list)]): x for x in functions}


def _find_definition(code: CodeType) -> ast.FunctionDef:
    definition = _parse_definitions(code.co_filename).get(code.co_firstlineno)
    if definition is None or definition.name != code.co_name:
        raise UnsupportedError(f"{code.co_qualname}() has no `def` in a source file")
    if code.co_flags & (inspect.CO_GENERATOR | inspect.CO_VARKEYWORDS):
        raise UnsupportedError(f"{code.co_qualname}() is a generator, or has a ** parameter")
    return definition


def _bind_arguments(function: Value, /, *arguments: Value, **keywords: Value) -> dict[str, Value]:
    bound = _get_signature(function, follow_wrapped=False).bind(*arguments, **keywords)
    bound.apply_defaults()
    return bound.arguments


class Interpreter:
    """Executes one `path`. It modifies only the objects that it created."""

    def __init__(self, path: Path, contracts: Contracts) -> None:
        self.path = path
        self._contracts = contracts
        self._objects: dict[int, object] = {}

    def call_function(self, function: Value, /, *arguments: Value, **keywords: Value) -> Value:
        if isinstance(function, MethodType):
            return self.call_function(function.__func__, function.__self__, *arguments, **keywords)
        if id(function) in self._objects:
            return self.call_function(type(function).__call__, function, *arguments, **keywords)
        function = self._contracts.get(function, function)
        if function in FUNCTIONS:
            return FUNCTIONS[function](self, *arguments, **keywords)
        if isinstance(function, type):
            return self._instantiate_class(function, *arguments, **keywords)
        if not isinstance(function, FunctionType):
            raise UnsupportedError(f"a call of {function!r}")
        if function.__qualname__.endswith("._replace") and isinstance(arguments[0], tuple):
            return function(*arguments, **keywords)  # A NamedTuple does not inspect its items.
        return self._execute_function(function, _bind_arguments(function, *arguments, **keywords))

    def _execute_function(self, function: FunctionType, variables: dict[str, Value]) -> Value:
        code, stack = function.__code__, self.path.call_stack
        definition, result = _find_definition(code), None
        if len(stack) == MAX_CALL_DEPTH:
            raise UnsupportedError(f"more than {MAX_CALL_DEPTH} nested calls")
        stack.append(Location(code.co_filename, definition.lineno))
        try:
            execute_block(Frame(self, function, variables), definition.body)
        except ReturnTransfer as transfer:
            result = transfer.value
        except RaiseTransfer as transfer:
            transfer.call_stack = transfer.call_stack or [*stack]
            stack.pop()
            raise
        stack.pop()  # Any other exception leaves the stack for the failure report.
        return result

    def _instantiate_class(self, cls: Value, /, *arguments: Value, **keywords: Value) -> Value:
        if issubclass(cls, BaseException):
            return cls.__new__(cls)  # The message is not modelled.
        if cls.__bases__ == (tuple,) and hasattr(cls, "_fields"):
            if TUPLE_OPERATORS & vars(cls).keys():
                raise UnsupportedError(f"{cls.__name__} overrides an operator of tuple")
            return cls(*arguments, **keywords)
        instance = self.create_object(cls)
        initializer = cls.__init__
        if dataclasses.is_dataclass(cls) and initializer.__code__.co_filename == "<string>":
            values = _bind_arguments(cls, *arguments, **keywords)
            for field in dataclasses.fields(cls):
                if field.default_factory is not dataclasses.MISSING:
                    raise UnsupportedError("a dataclass field with default_factory")
                self.set_attribute(instance, field.name, values[field.name])
            if hasattr(cls, "__post_init__"):
                self.call_function(cls.__post_init__, instance)
        elif initializer is not object.__init__ or arguments or keywords:
            self.call_function(initializer, instance, *arguments, **keywords)
        return instance

    def create_object(self, cls: Value) -> Value:
        if type(cls) not in (type, ABCMeta) or cls.__new__ is not object.__new__:
            raise UnsupportedError(f"a call of {cls.__name__}")
        self.path.validate_side_effect()
        instance: object = object.__new__(cls)
        self._objects[id(instance)] = instance
        return instance

    def get_attribute(self, owner: Value, name: str) -> Value:
        cls = get_python_type(owner)
        if cls in (int, float, bool, list, tuple, range, set):
            return MethodType(getattr(cls, name), owner)
        if isinstance(owner, tuple) and getattr(cls, name) is tuple.index:
            return MethodType(tuple.index, owner)
        if cls is super:
            attribute = getattr(super(owner.__thisclass__, owner.__self_class__), name)
            return MethodType(attribute, owner.__self__)
        if not isinstance(owner, type | ModuleType):
            attribute = _find_class_attribute(cls, name)
            if isinstance(attribute, property):
                return self.call_function(attribute.fget, owner)
        return getattr(owner, name)

    def set_attribute(self, owner: Value, name: str, value: Value) -> None:
        if id(owner) not in self._objects:
            raise UnsupportedError("attribute assignment requires an object that this path created")
        if isinstance(_find_class_attribute(get_python_type(owner), name), property):
            raise UnsupportedError("a property setter")
        self.path.validate_side_effect()
        object.__setattr__(owner, name, value)

    def iterate_value(self, value: Value) -> SymbolicSequence:
        """Return the items that iterating over `value` yields."""
        if isinstance(value, SymbolicIterator):
            evaluate_items, value.evaluate_items = value.evaluate_items, None
            if evaluate_items is None:
                raise UnsupportedError("an iterator is consumed twice")
            return evaluate_items()
        if isinstance(method := getattr(type(value), "__iter__", None), FunctionType):
            return self.iterate_value(self.call_function(method, value))
        return operators.lift_sequence(value)


@cache
def _find_class_attribute(cls: Value, name: str) -> object:
    """Return the attribute without invoking it. Reject a lookup that would run Python code."""
    attribute = inspect.getattr_static(cls, name, None)
    hooks = [getattr(cls, hook, None) for hook in ("__getattr__", "__getattribute__")]
    hooks += [getattr(type(attribute), hook, None) for hook in ("__get__", "__set__")]
    if any(isinstance(hook, FunctionType) for hook in hooks):
        raise UnsupportedError(f"a custom lookup of {cls.__name__}.{name}")
    return attribute
