"""Mutate one function of the reference, for the duration of a `with` block."""

import inspect
from contextlib import contextmanager


@contextmanager
def mutate_function(function, original, replacement):
    """Replace `original` in the source of `function`. Every importer sees the mutated code."""
    source = inspect.getsource(function)
    assert source.count(original) == 1
    namespace, code = {}, function.__code__
    exec(source.replace(original, replacement), function.__globals__, namespace)
    function.__code__ = namespace[function.__name__].__code__
    try:
        yield
    finally:
        function.__code__ = code
