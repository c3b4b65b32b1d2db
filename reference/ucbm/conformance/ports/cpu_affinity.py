"""Pin the checker and a port to one core while they run in lock step.

In lock step only one of the two runs at a time. On separate cores, each exchange must wake an idle
core, which on a virtual machine can take several times as long as the exchange's work.
"""

import os
from contextlib import suppress

lazy import psutil

FIRST_ATTEMPT_EXCHANGE_COUNT = 2_000
"""The exchanges before the first attempt. A port starts up on all cores."""
MAX_LATENCY_SECONDS = 0.0003
MAX_OVERRUN_SECONDS = 0.05
"""The affinity is restored when the latencies exceed `MAX_LATENCY_SECONDS` by this total."""


class AffinityController:
    """Shares a core with process `pid` and its descendants, while the latency is low.

    A port that busy-waits, or works in many threads, gets all the cores back. Each new attempt
    follows twice as many exchanges, so such a port loses little time.
    """

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._exchange_count, self._next_attempt = 0, FIRST_ATTEMPT_EXCHANGE_COUNT
        self._overrun_seconds = 0.0
        self._original_cores: set[int] | None = None  # Set only while a core is shared.

    def record_latency(self, seconds: float) -> None:
        """Record that the port took `seconds` to answer."""
        self._exchange_count += 1
        if self._original_cores is not None:
            self._overrun_seconds = max(0.0, self._overrun_seconds + seconds - MAX_LATENCY_SECONDS)
            if self._overrun_seconds > MAX_OVERRUN_SECONDS:
                self.restore_affinity()
        elif self._exchange_count == self._next_attempt and hasattr(os, "sched_setaffinity"):
            self._original_cores, self._overrun_seconds = os.sched_getaffinity(0), 0.0
            self._set_affinity({psutil.Process().cpu_num()})

    def restore_affinity(self, *, has_overrun: bool = True) -> None:
        """Give both processes all the cores. Only an overrun doubles the delay of an attempt."""
        if self._original_cores is not None:
            self._set_affinity(self._original_cores)
            delay = self._exchange_count if has_overrun else FIRST_ATTEMPT_EXCHANGE_COUNT
            self._original_cores, self._next_attempt = None, self._exchange_count + delay

    def _set_affinity(self, cores: set[int]) -> None:
        thread_ids = [0]  # The calling thread.
        with suppress(psutil.Error):
            port = psutil.Process(self._pid)
            for process in (port, *port.children(recursive=True)):
                thread_ids += (thread.id for thread in process.threads())
        for thread_id in thread_ids:
            with suppress(OSError):  # The thread has exited, or belongs to another user.
                os.sched_setaffinity(thread_id, cores)
