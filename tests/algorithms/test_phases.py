from fractions import Fraction
from math import ceil

from hypothesis import given
from hypothesis import strategies as st

from tests.algorithms.plans import sizes
from ucbm.algorithms.phases import (
    advance_position,
    compute_initial_position,
    count_subphases,
    locate_pull,
)


@given(sizes)
def test_subphase_count_is_the_ceiling(size):
    assert count_subphases(*size) == ceil(Fraction(size.arm_count - 1, size.memory_size - 1))


@given(st.integers(2, 50), st.integers(2, 5))
def test_locate_pull_matches_repeated_advances(memory_size, subphase_count):
    position, pull_count = compute_initial_position(memory_size), 0
    for _ in range(70 * subphase_count):
        for clock in (0, 1, position.budget - 1):
            assert locate_pull(pull_count + clock, memory_size, subphase_count) == (position, clock)
        pull_count += position.budget
        position = advance_position(position, subphase_count)
    assert position == (71, 0, 2**70 * memory_size * (memory_size + 2))
