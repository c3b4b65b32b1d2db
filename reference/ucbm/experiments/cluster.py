"""Run batches on a Dask cluster. Every failure of the cluster becomes an InputError."""

import logging
import pickle
import sys
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from threading import Thread
from time import monotonic, sleep
from typing import Any, Self, cast

import numpy as np
from distributed import Client, KilledWorker
from distributed.versions import VersionMismatchWarning

from ucbm.algorithms.types import InputError
from ucbm.experiments.local_workers import run_serialized, serialize
from ucbm.experiments.results import Runs
from ucbm.experiments.settings import Setting
from ucbm.experiments.source_hash import compute_source_hash

CLUSTER_TIMEOUT_SECONDS = 10.0
"""How long the scheduler may be unresponsive, or have no workers."""
POLL_INTERVAL_SECONDS = 0.1


class ClusterWorkers:
    """The workers of the Dask scheduler at `address`. Exit cancels the pending batches."""

    def __init__(self, address: str, timeout_seconds: float = CLUSTER_TIMEOUT_SECONDS) -> None:
        if isinstance(cast("object", address), Client):
            raise InputError(
                "cluster must be an address, not a Client: pass client.scheduler.address"
            )
        self.worker_count = 0
        self._address, self._timeout_seconds = address, timeout_seconds
        self._client: Any = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(_silence_client_log())
            self._connect()
            stack.callback(self._disconnect)
            with self._report_failures():
                self._wait_for_workers()
            self._exit_stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._exit_stack.close()

    def submit(self, setting: Setting, run_indices: range) -> Callable[[], Runs]:
        """Queue one batch. Return a function that waits for its result."""
        payload = pickle.dumps(_RemoteBatch(get_versions(), serialize(setting), run_indices))
        with self._report_failures():
            future = self._client.submit(pickle.loads, payload, pure=False)
        return partial(self._wait_for_result, future)

    def _connect(self) -> None:
        """Connect in a daemon thread, because Dask's handshake ignores the client's timeout."""
        connection: Future[Client] = Future()

        def create_client() -> None:
            try:
                client = Client(  # type: ignore[no-untyped-call]
                    self._address, timeout=self._timeout_seconds, set_as_default=False
                )
                connection.set_result(client)
            except Exception as error:  # Another kind of server causes arbitrary protocol errors.
                connection.set_exception(error)

        try:
            with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
                Thread(target=create_client, daemon=True).start()
                self._client = connection.result(self._timeout_seconds + 1)
        except Exception as error:
            reason = str(error) or f"timed out after {self._timeout_seconds:g} s"
            raise InputError(f"no Dask scheduler responds at {self._address!r}: {reason}") from None

    def _disconnect(self) -> None:
        with suppress(OSError):
            self._client.close(timeout=self._timeout_seconds)

    def _wait_for_workers(self) -> None:
        """Update `worker_count`, the number of the cluster's threads, once it is above 0."""
        deadline = monotonic() + self._timeout_seconds
        while not (thread_counts := self._client.nthreads(callback_timeout=self._timeout_seconds)):
            if monotonic() > deadline:
                raise InputError(
                    f"the Dask cluster at {self._address} has had no workers for "
                    f"{self._timeout_seconds:g} s"
                )
            sleep(POLL_INTERVAL_SECONDS)
        self.worker_count = sum(thread_counts.values())

    def _wait_for_result(self, future: Any) -> Runs:
        timeout_seconds = self._timeout_seconds
        with self._report_failures():
            while True:
                with suppress(TimeoutError):
                    runs: Runs = future.result(timeout=timeout_seconds)
                    return runs
                self._wait_for_workers()
                if future.done():  # The transfer of the result needs more time.
                    timeout_seconds *= 2

    @contextmanager
    def _report_failures(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except KilledWorker as error:
            raise InputError(
                f"the Dask worker {error.last_worker.address} exited while it ran a batch: it was "
                "killed, crashed or ran out of memory"
            ) from error
        except ImportError as error:
            raise InputError(
                f"a Dask worker cannot run ucbm ({error}): install this version of "
                "ucbm[experiments] on every worker"
            ) from error
        except Exception as error:
            if isinstance(error, OSError | CancelledError) or self._client.status != "running":
                message = f"lost the connection to the Dask scheduler at {self._address}"
            else:
                message = f"a Dask worker failed: {type(error).__name__}: {error}"
            raise InputError(message) from error


class _RemoteBatch:
    """Unpickling this runs the batch. So only the workers, and not the scheduler, need ucbm."""

    def __init__(self, *arguments: object) -> None:
        self._arguments = arguments

    def __reduce__(self) -> tuple[Callable[..., Runs], tuple[object, ...]]:
        return run_on_worker, self._arguments


def get_versions() -> dict[str, str]:
    """Return the versions that results depend on. NumPy may change its streams in any release."""
    python_version = f"{sys.version_info.major}.{sys.version_info.minor}"
    return {"Python": python_version, "NumPy": np.__version__, "ucbm": compute_source_hash()}


def run_on_worker(
    expected_versions: dict[str, str], serialized_setting: bytes, run_indices: range
) -> Runs:
    """Simulate one batch, if this worker has the client's versions."""
    for name, version in get_versions().items():
        if version != expected_versions.get(name):
            raise InputError(
                f"a Dask worker has another version of {name} ({version}) than this machine "
                f"({expected_versions.get(name)}): install the same one on every worker"
            )
    return run_serialized(serialized_setting, run_indices)


@contextmanager
def _silence_client_log() -> Iterator[None]:
    """Dask logs a traceback for each failure, which `_report_failures` already reports."""
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        logger.setLevel(level)
