"""Compile with numba, and cache the machine code until one of its source files changes."""

from collections.abc import Callable
from contextlib import suppress
from threading import Lock
from typing import Any

import numba
from numba.extending import register_jitable

from ucbm.algorithms.types import InputError
from ucbm.experiments.source_hash import (
    KERNEL_SOURCES,
    compute_source_hash,
    is_modified_since_start,
)

# Compiled code allocates nothing, so it does not need numba's reference counting (`_nrt`).
OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def inline[F: Callable[..., Any]](function: F) -> F:
    """Let kernels call `function`, which remains a plain function in Python."""
    return register_jitable(forceinline=True, **OPTIONS)(function)


def register_for_jit(*functions: Callable[..., Any]) -> None:
    """Let kernels call `functions`, whose files must be in `KERNEL_SOURCES`."""
    for function in functions:
        inline(function)


class Kernel[**P]:
    """A function that is compiled at its first call, and runs without the interpreter's lock.

    Later calls skip numba's type dispatch, so their argument types must equal the first call's.
    """

    def __init__(self, function: Callable[P, None], variant: str = "") -> None:
        # numba checks only the function's own file for changes, but names each cache entry after
        # the function. With the hash in that name, a change to any source file is a cache miss.
        source_hash = compute_source_hash(KERNEL_SOURCES)
        function.__qualname__ = f"{function.__name__}_{variant}_{source_hash}"
        self._function = function
        self._entry_point: Callable[P, None] | None = None
        self._lock = Lock()

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> None:
        if self._entry_point is None:
            with self._lock:
                self._entry_point = self._entry_point or self._compile(args)
        self._entry_point(*args, **kwargs)

    def _compile(self, arguments: tuple[object, ...]) -> Any:
        """Return the entry point. A cache that cannot be read is replaced, or else bypassed."""
        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            raise InputError("the simulator requires compilation: unset NUMBA_DISABLE_JIT")
        signature = tuple(map(numba.typeof, arguments))
        if not is_modified_since_start(KERNEL_SOURCES):
            with suppress(Exception):  # Unpickling a damaged file can raise any exception.
                dispatcher = self._create_dispatcher(uses_cache=True)
                with suppress(Exception):
                    return dispatcher.compile(signature)
                if not dispatcher.signatures:  # The read failed, and not the write.
                    dispatcher.recompile()  # Writes an empty cache index.
                return dispatcher.compile(signature)
        return self._create_dispatcher(uses_cache=False).compile(signature)

    def _create_dispatcher(self, *, uses_cache: bool) -> Any:
        return numba.njit(cache=uses_cache, nogil=True, **OPTIONS)(self._function)
