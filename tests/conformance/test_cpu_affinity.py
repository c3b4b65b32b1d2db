"""The checker shares a core with a port of low latency, and always restores the affinity."""

import os
import time

import psutil
import pytest

from ucbm.conformance.ports.cpu_affinity import (
    FIRST_ATTEMPT_EXCHANGE_COUNT,
    MAX_LATENCY_SECONDS,
    MAX_OVERRUN_SECONDS,
    AffinityController,
)
from ucbm.conformance.ports.process import Process

CORES = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set()
pytestmark = pytest.mark.skipif(len(CORES) < 2, reason="requires two cores, and Linux")


@pytest.fixture
def record_exchanges():
    """Return a function that records latencies, and returns the cores of the checker. The port is
    behind a wrapper, as `cargo run` or a script would start it."""
    process = Process(["sh", "-c", "sleep 600 & echo $$ $!; wait"], "affinity")
    pids = process.read_line(time.monotonic() + 60).split()
    controller = AffinityController(process.pid)

    def record(count, seconds=0.0):
        for _ in range(count):
            controller.record_latency(seconds)
        cores = os.sched_getaffinity(0)
        assert all(set(psutil.Process(int(pid)).cpu_affinity()) == cores for pid in pids)
        return cores

    yield record
    controller.restore_affinity()
    process.kill()
    assert os.sched_getaffinity(0) == CORES


def test_low_latency_keeps_one_core(record_exchanges):
    assert record_exchanges(FIRST_ATTEMPT_EXCHANGE_COUNT - 1) == CORES
    assert len(cores := record_exchanges(1)) == 1
    assert record_exchanges(10 * FIRST_ATTEMPT_EXCHANGE_COUNT, MAX_LATENCY_SECONDS / 2) == cores


def test_isolated_latency_spike_keeps_affinity(record_exchanges):
    cores = record_exchanges(FIRST_ATTEMPT_EXCHANGE_COUNT)
    for _ in range(5):
        assert record_exchanges(1, MAX_OVERRUN_SECONDS / 2) == cores != CORES
        assert record_exchanges(1_000) == cores


def test_high_latency_restores_affinity_for_twice_as_many_exchanges(record_exchanges):
    record_exchanges(FIRST_ATTEMPT_EXCHANGE_COUNT)
    assert record_exchanges(2, MAX_OVERRUN_SECONDS) == CORES
    assert record_exchanges(FIRST_ATTEMPT_EXCHANGE_COUNT) == CORES
    assert len(record_exchanges(2)) == 1
