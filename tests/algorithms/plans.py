"""Strategies and helpers for the tests of complete plans."""

from hypothesis import strategies as st

from ucbm import ProblemSize
from ucbm.algorithms.transitions import plan_first_subphase, plan_next_subphase

sizes = st.integers(2, 9).flatmap(
    lambda memory_size: st.builds(
        ProblemSize, st.integers(memory_size + 1, 30), st.just(memory_size)
    )
)
recommended_slots = st.lists(st.integers(0, 8), min_size=60, max_size=120)


def list_plans(size, schedule, slots):
    """Return the plans of a run whose sub-phases recommend the arms in `slots`."""
    plans = [plan_first_subphase(size, schedule)]
    for slot in slots:
        memory = plans[-1].memory
        plans.append(plan_next_subphase(size, plans[-1], memory[slot % len(memory)]))
    return plans
