"""Run batches on this machine: compiled ones in threads, and Python ones in processes."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Self
lazy import pickle
lazy from concurrent.futures.process import BrokenProcessPool

import numpy as np
lazy import cloudpickle
lazy from joblib import cpu_count
lazy from joblib.externals.loky import ProcessPoolExecutor

from ucbm.algorithms.types import InputError
from ucbm.experiments.python_runner import UserCodeError, run_in_python
from ucbm.experiments.results import Runs
from ucbm.experiments.settings import Setting
lazy from ucbm.experiments.engine.runner import run_compiled

MIN_PULLS_FOR_PROCESSES = 500_000
"""By default, fewer Python pulls run in this process, as starting workers takes longer."""


class LocalWorkers:
    """Up to `jobs` workers for `settings`, and at most one for each core. Exit stops them."""

    def __init__(self, settings: Sequence[Setting], jobs: int | None) -> None:
        self.worker_count: int = 1 if jobs == 1 else min(jobs or sys.maxsize, cpu_count())
        self._settings = settings
        self._uses_processes = self.worker_count > 1 and _should_use_processes(settings, jobs)
        self._cancel_flag = np.zeros(1, np.bool_)
        self._threads = ThreadPoolExecutor(self.worker_count)
        self._processes: Any = None

    def __enter__(self) -> Self:
        with preserve_interrupts():
            for setting in self._settings:
                if setting.algorithm.is_compiled:  # A run of one pull compiles its kernel.
                    run_compiled(replace(setting, horizon=1), range(1))
        if self._uses_processes:
            self._processes = ProcessPoolExecutor(self.worker_count)
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        self._cancel_flag[0] = True  # Compiled code receives no signals, but polls this flag.
        self._threads.shutdown(cancel_futures=True)
        if self._processes is not None:
            self._processes.shutdown(kill_workers=error_type is not None)

    def submit(self, setting: Setting, run_indices: range) -> Callable[[], Runs]:
        """Queue one batch. Return a function that waits for its result."""
        if setting.algorithm.is_compiled:  # Compiled code releases the interpreter's lock.
            cancel_flag = self._cancel_flag
            return self._threads.submit(run_compiled, setting, run_indices, cancel_flag).result
        if self._processes is None:
            return partial(run_in_python, setting, run_indices)
        with _report_worker_exit(setting):
            future = self._processes.submit(run_serialized, serialize(setting), run_indices)
        return partial(_wait_for_process, setting, future)


def serialize(setting: Setting) -> bytes:
    """Pickle `setting`. Lambdas, and classes defined in `__main__`, are pickled by value."""
    try:
        return bytes(cloudpickle.dumps(setting))
    except Exception as error:  # Pickling calls the user's __reduce__ and __getstate__.
        raise InputError(
            f"cannot send {setting.algorithm} to another process: {error}. Use jobs=1"
        ) from error


def run_serialized(serialized_setting: bytes, run_indices: range) -> Runs:
    """Simulate one batch in a worker process."""
    try:
        setting = pickle.loads(serialized_setting)
    except Exception as error:
        raise InputError(
            f"a worker cannot load the algorithm: {type(error).__name__}: {error}. Install its "
            "module where the workers run, or use jobs=1"
        ) from error
    run_batch = run_compiled if setting.algorithm.is_compiled else run_in_python
    return run_batch(setting, run_indices)


def _should_use_processes(settings: Sequence[Setting], jobs: int | None) -> bool:
    """Without `jobs`, a short or unpicklable simulation stays in this process."""
    settings = [setting for setting in settings if not setting.algorithm.is_compiled]
    if sum(setting.runs for setting in settings) <= 1:
        return False
    if jobs is not None:
        return True
    if sum(setting.runs * setting.horizon for setting in settings) < MIN_PULLS_FOR_PROCESSES:
        return False
    try:
        return all(map(serialize, settings))
    except InputError:
        return False


def _wait_for_process(setting: Setting, future: Future[Runs]) -> Runs:
    with _report_worker_exit(setting):
        return future.result()


@contextmanager
def _report_worker_exit(setting: Setting) -> Iterator[None]:
    try:
        yield
    except BrokenProcessPool as error:
        raise UserCodeError(
            f"a worker process exited while it simulated {setting.algorithm}: it crashed, or ran "
            "out of memory. Use jobs=1 to debug it"
        ) from error


@contextmanager
def preserve_interrupts() -> Iterator[None]:
    """Re-raise a KeyboardInterrupt that occurs in a callback from LLVM, where Python drops it."""
    interrupts: list[BaseException] = []
    previous_hook = sys.unraisablehook

    def record_interrupt(event: sys.UnraisableHookArgs) -> None:
        if isinstance(event.exc_value, KeyboardInterrupt):
            interrupts.append(event.exc_value)
        else:
            previous_hook(event)

    sys.unraisablehook = record_interrupt
    try:
        yield
    finally:
        sys.unraisablehook = previous_hook
        if interrupts:
            raise interrupts[0]
