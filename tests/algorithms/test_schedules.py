"""Compare the schedules with the manual's definitions, which store their lists."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.algorithms.plans import list_plans, recommended_slots, sizes
from ucbm import ProblemSize
from ucbm.algorithms.persistent_fifo import PersistentFifo
from ucbm.algorithms.schedules import Queue, Sweep


@pytest.mark.parametrize("tops_up", [True, False])
@given(size=sizes, slots=recommended_slots)
def test_sweep_matches_the_stored_list(tops_up, size, slots):
    arm_count, memory_size = size
    pending_arms = []
    for _, memory, _ in list_plans(size, Sweep(tops_up=tops_up), slots):
        pending_arms = pending_arms or [arm for arm in range(arm_count) if arm != memory[0]]
        expected = [memory[0], *pending_arms[: memory_size - 1]]
        del pending_arms[: memory_size - 1]
        if tops_up:
            expected += [arm for arm in range(arm_count) if arm not in expected]
        assert [*memory] == expected[:memory_size]


@given(sizes, recommended_slots)
def test_queue_matches_the_stored_list(size, slots):
    queue, previous_memory = [*range(1, size.arm_count)], ()
    for _, memory, _ in list_plans(size, Queue(), slots):
        queue += [arm for arm in previous_memory if arm != memory[0]]
        assert [*memory[1:]] == queue[: size.memory_size - 1]
        queue, previous_memory = queue[size.memory_size - 1 :], memory


def test_sweep_short_leaves_the_last_memory_short():
    plans = list_plans(ProblemSize(6, 3), Sweep(tops_up=False), [0] * 5)
    assert [len(plan.memory) for plan in plans] == [3, 3, 2, 3, 3, 2]


operations = st.tuples(
    st.integers(0, 2), st.lists(st.integers(0, 2), max_size=5), st.integers(0, 4)
)


@given(st.lists(operations, min_size=20, max_size=60))
def test_fifo_behaves_as_a_tuple_when_old_values_are_reused(operation_list):
    versions = [(PersistentFifo(), ())]
    for age, items, count in operation_list:
        fifo, model = versions[max(0, len(versions) - 1 - age)]
        front, rest = fifo.rotate(tuple(items), count)
        assert front == [*model, *items][:count]
        versions.append((rest, (*model, *items)[count:]))
    for fifo, model in versions:
        assert (tuple(fifo), len(fifo), repr(fifo)) == (
            model,
            len(model),
            f"PersistentFifo({[*model]})",
        )
        assert {fifo} == {PersistentFifo(model)} != {PersistentFifo([*model, 0])}
