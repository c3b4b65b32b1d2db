"""Space and work are bounded. Work is measured in executed lines, and not in time."""

import sys
import tracemalloc

import pytest

from ucbm import MOSS, QUCBM, UCB1, UCBM, Thompson, snapshot
from ucbm.algorithms.allocators import SubPhaseStatistics
from ucbm.algorithms.schedules import Queue, Sweep


def run_pulls(policy, horizon):
    for _ in range(horizon):
        policy.update(policy.select() % 3 / 2)


def count_executed_lines(function):
    lines = 0

    def count_line(frame, event, argument):
        nonlocal lines
        lines += event == "line"
        return count_line

    previous_tracer = sys.gettrace()
    sys.settrace(count_line)
    try:
        function()
    finally:
        sys.settrace(previous_tracer)
    return lines


def measure_peak_bytes(function):
    function()
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("allocator", [UCB1(), MOSS(), Thompson(seed=1)])
def test_work_is_independent_of_the_arm_count(allocator):
    work = [
        count_executed_lines(lambda k=k: run_pulls(UCBM(k, 4, allocator), 500))
        for k in (100, 100, 10**12)
    ]
    assert work[1] == work[2] > 500


@pytest.mark.parametrize("allocator", [UCB1(), MOSS(), Thompson(seed=1)])
def test_space_is_independent_of_arms_and_pulls(allocator):
    small = measure_peak_bytes(lambda: run_pulls(UCBM(10, 4, allocator), 100))
    assert measure_peak_bytes(lambda: run_pulls(UCBM(10**12, 4, allocator), 20_000)) < small + 2_000


def test_queue_space_grows():
    assert measure_peak_bytes(lambda: run_pulls(UCBM(10**12, 4, schedule="queue"), 20_000)) > 20_000


def test_pool_takes_no_space():
    policy = QUCBM(2, alpha=0.5)
    run_pulls(policy, 50_000)
    assert policy.state.round == 7
    assert len(snapshot(policy)) < 400


@pytest.mark.parametrize("part", [SubPhaseStatistics((0, 1), 8), Sweep(), Queue()])
def test_no_attribute_can_store_other_statistics(part):
    with pytest.raises(AttributeError):
        part.lifetime_counts = {}
