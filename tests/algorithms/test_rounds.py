from decimal import Decimal
from fractions import Fraction
from itertools import islice

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ucbm import InputError
from ucbm.algorithms.exact_powers import compute_power_ceiling
from ucbm.algorithms.parameters import validate_alpha
from ucbm.algorithms.rounds import (
    compute_pool_size,
    compute_round_base,
    iterate_rounds,
)


@pytest.mark.parametrize(
    ("memory", "alpha", "expected"),
    [
        (2, 0.205, [(66, 3), (132, 3), (264, 4)]),
        (2, 0.347, [(140, 6), (280, 8), (560, 9)]),
        (10, 0.205, [(14936, 8), (29872, 9), (59744, 10)]),
        (10, 0.347, [(103866, 56), (207732, 71), (415464, 90)]),
    ],
)
def test_the_first_rounds(memory, alpha, expected):
    alpha = validate_alpha(alpha)
    rounds = [*islice(iterate_rounds(compute_round_base(memory, alpha), alpha), 3)]
    assert [(each.length, each.pool_size) for each in rounds] == expected
    assert [each[:2] for each in rounds] == [(1, 0), (2, expected[0][0]), (3, 3 * expected[0][0])]


def test_ceilings_are_exact_where_floats_are_not():
    assert compute_round_base(2, validate_alpha(0.8)) == 1_048_576
    assert compute_pool_size(32_768, validate_alpha(0.2)) == 8


def test_pool_size_is_exact_for_alpha_with_many_digits():
    assert compute_pool_size(32_768, validate_alpha("0.2" + "0" * 498 + "1")) == 9
    assert compute_pool_size(32_768, validate_alpha("0.1" + "9" * 499)) == 8
    assert compute_pool_size(32_768, validate_alpha("1e-500")) == 2


@given(st.integers(1, 10**30), st.integers(1, 40), st.integers(1, 40))
@example(1, 1, 3)
@example(2, 200, 1)
@example(10**90 + 1, 1, 3)
@example(10**90 - 1, 1, 3)
@example(2**40, 1, 40)
def test_power_ceiling_is_the_minimum_upper_bound(base, p, q):
    n = compute_power_ceiling(base, Fraction(p, q))
    assert (n - 1) ** q < base**p <= n**q


@given(st.integers(1, 10**20), st.integers(1, 9), st.integers(1, 9))
def test_power_ceiling_of_a_perfect_power(root, p, q):
    assert compute_power_ceiling(root**q, Fraction(p, q)) == root**p


@pytest.mark.parametrize("root", range(10**40, 10**40 + 6))
def test_power_ceiling_next_to_a_perfect_power(root):
    tenth_roots = [
        compute_power_ceiling(root**10 + offset, Fraction(1, 10)) for offset in (-1, 0, 1)
    ]
    assert tenth_roots == [root, root, root + 1]


def test_every_power_of_one_is_one():
    assert compute_power_ceiling(1, Fraction(41, 200)) == 1


@pytest.mark.parametrize("alpha", [0, 1, -0.1, "nan", "inf", "a fifth", None, True, "1e-501"])
def test_invalid_alpha_is_rejected(alpha):
    with pytest.raises(InputError, match="alpha m"):
        validate_alpha(alpha)


def test_first_round_above_the_limit_is_rejected():
    assert compute_round_base(2, Decimal("0.9921875")) == 2**512
    with pytest.raises(InputError, match="more than 2\\^512 pulls"):
        compute_round_base(2, Decimal("0.9921876"))
