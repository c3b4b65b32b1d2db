"""`regret_bound` and `informative_horizon`, as a user calls them. proofs/ proves the formulas."""

import doctest
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from math import inf, log2, nan, sqrt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ucbm import InputError, informative_horizon, regret_bound
from ucbm.algorithms import bounds
from ucbm.algorithms.bound_formulas import (
    compute_minimum_horizon,
    compute_simple_regret_bound,
    compute_ucb1_regret_bound,
)
from ucbm.algorithms.phases import (
    advance_position,
    compute_initial_budget,
    compute_initial_position,
    count_subphases,
    double_budget,
)


def make_sizes(max_excess, max_memory):
    pairs = st.tuples(st.integers(1, max_excess), st.integers(2, max_memory))
    return pairs.map(lambda pair: (sum(pair), pair[1]))


sizes = make_sizes(10**6, 200)
constants = st.floats(1e-3, 1e3)


def sum_our_subphase_bounds(arms, memory, horizon):
    """Return our bound with one term for each sub-phase, and no closed form."""
    h0, position, total = count_subphases(arms, memory), compute_initial_position(memory), 0
    while horizon > 0:
        phase, subphase, budget = position
        pull_count, gap = min(budget, horizon), 1
        if phase > 1:
            gap = h0 * compute_simple_regret_bound(memory, budget // 2)
            gap += subphase * compute_simple_regret_bound(memory, budget)
        inner_regret = compute_ucb1_regret_bound(memory, budget, pull_count)
        total += min(pull_count, pull_count * gap + inner_regret)
        position, horizon = advance_position(position, h0), horizon - pull_count
    return total


def sum_cited_subphase_bounds(arms, memory, horizon, constant):
    """Return the sum of Theorem 3.1 and Lemma 4.6 over the phases, with no simplification."""
    h0, budget = count_subphases(arms, memory), compute_initial_budget(memory)
    total, pull_count, previous_error = 0.0, 0, None
    while pull_count < horizon:
        error = constant * sqrt(memory * log2(budget) / budget)
        gap = h0 if previous_error is None else h0 * h0 * previous_error + h0 * (h0 - 1) / 2 * error
        total += budget * gap + h0 * (12 * sqrt(memory * budget * log2(budget)) + 6 * memory)
        pull_count, budget, previous_error = pull_count + h0 * budget, double_budget(budget), error
    return total


def test_docstring_examples():
    assert doctest.testmod(bounds)[:2] == (0, 2)


def test_our_bound_is_below_half_the_horizon_for_100_arms():
    assert regret_bound(100, 2, 5 * 10**8) < 2.5e8 < regret_bound(100, 2, 5 * 10**8, constant=1)


@given(make_sizes(40, 8), st.floats(0, 36))
def test_our_bound_equals_its_subphase_terms(size, exponent):
    horizon = round(2**exponent)
    expected = sum_our_subphase_bounds(*size, horizon)
    assert regret_bound(*size, horizon) == pytest.approx(expected, rel=1e-12)


def test_our_bound_is_the_horizon_exactly_until_the_informative_horizon():
    first = informative_horizon(3, 2)
    is_informative = [regret_bound(3, 2, horizon) < horizon for horizon in range(1, 1100)]
    assert is_informative == [False] * (first - 1) + [True] * (1100 - first)


@given(sizes, st.lists(st.floats(0, 120), min_size=2, max_size=2))
def test_our_bound_increases_and_is_at_most_the_horizon(size, exponents):
    short, long = (round(2**exponent) for exponent in sorted(exponents))
    assert 0 < regret_bound(*size, short) <= regret_bound(*size, long) <= long


@given(sizes, st.none() | constants)
def test_informative_horizon_is_where_the_bound_crosses_the_horizon(size, constant):
    first = informative_horizon(*size, constant=constant)
    for horizon in first, 2 * first, 1000 * first:
        assert regret_bound(*size, horizon, constant=constant) < horizon
    if constant is None or first > compute_minimum_horizon(*size):
        assert regret_bound(*size, first - 1, constant=constant) >= first - 1


def test_paper_bound_with_exact_roots():
    # T/KM = 2^9, so the root is √(4·4096·9) = 384.
    assert regret_bound(4, 2, 4096, constant=0.5) == 2 * 4 * 4 + (33 + 151) * 384


@given(sizes, st.floats(0, 50), constants)
def test_paper_bound_exceeds_its_subphase_terms(size, exponent, constant):
    horizon = compute_minimum_horizon(*size) * round(2**exponent)
    total = sum_cited_subphase_bounds(*size, horizon, constant)
    assert total <= regret_bound(*size, horizon, constant=constant) <= 100 * total


@given(sizes, constants)
def test_paper_bound_is_sublinear(size, constant):
    horizons = [compute_minimum_horizon(*size) * 10**power for power in range(0, 36, 3)]
    ratios = [regret_bound(*size, horizon, constant=constant) / horizon for horizon in horizons]
    assert all(before > after for before, after in pairwise(ratios))
    assert ratios[-1] < 1e-3


def test_paper_bound_is_informative_from_its_minimum_horizon_for_large_memory():
    assert informative_horizon(201, 200, constant=1) == compute_minimum_horizon(201, 200)


@pytest.mark.parametrize(("constant", "minimum"), [(None, 1), (1, 49)])
def test_horizon_below_the_minimum_is_rejected(constant, minimum):
    assert regret_bound(3, 2, minimum, constant=constant) > 0
    with pytest.raises(InputError, match=f"horizon must be at least {minimum}, got {minimum - 1}"):
        regret_bound(3, 2, minimum - 1, constant=constant)


@pytest.mark.parametrize("constant", [Fraction(1, 2), Decimal("0.5")])
def test_constant_can_have_any_real_type(constant):
    assert regret_bound(3, 2, 99, constant=constant) == regret_bound(3, 2, 99, constant=0.5)


@pytest.mark.parametrize("constant", [0, -1, nan, inf, 10**400, "1", 1j, Decimal("NaN")])
def test_invalid_constant_is_rejected(constant):
    with pytest.raises(InputError, match="constant must be"):
        regret_bound(3, 2, 99, constant=constant)
    with pytest.raises(InputError, match="constant must be"):
        informative_horizon(3, 2, constant=constant)


@pytest.mark.parametrize("constant", [None, 1])
@pytest.mark.parametrize(
    ("arms", "memory", "message"),
    [(2, 2, "arms > memory"), (3, 1, "memory must be at least 2"), (3.0, 2, "an integer")],
)
def test_invalid_size_is_rejected(arms, memory, message, constant):
    with pytest.raises(InputError, match=message):
        regret_bound(arms, memory, 10**6, constant=constant)
    with pytest.raises(InputError, match=message):
        informative_horizon(arms, memory, constant=constant)


@pytest.mark.parametrize(
    "size", [(3, 2), (2**300, 2), (2**990, 2), (2**400, 2**399), (2**999, 2**998)], ids=range(5)
)
def test_our_bound_is_finite_at_the_largest_horizon(size):
    assert 0 < regret_bound(*size, 2**1000 - 1) <= 2**1000 - 1


def test_paper_bound_is_finite_when_only_an_intermediate_product_overflows():
    expected = 33 * 1e100 / 2 * 1e50 * 1e125 * sqrt(log2(1e150 / 2))
    assert regret_bound(10**100, 2, 10**250, constant=1) == pytest.approx(expected)


def test_paper_bound_past_the_largest_float_is_rejected():
    with pytest.raises(InputError, match="exceeds the largest float"):
        regret_bound(2**900, 2, 2**999, constant=1)


@pytest.mark.parametrize("constant", [None, 1])
def test_informative_horizon_is_found_up_to_the_largest_horizon(constant):
    assert 2**900 < informative_horizon(2**300, 2, constant=constant) < 2**930
    for size in (2**900, 2), (2**999, 2**998):
        with pytest.raises(InputError, match=r"under 2\^1000"):
            informative_horizon(*size, constant=constant)
