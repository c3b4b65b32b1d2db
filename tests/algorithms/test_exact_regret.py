"""`compute_exact_regret`, against enumeration with the policy, and as an oracle."""

import doctest
import re
from collections import defaultdict
from fractions import Fraction
from itertools import product
from math import nan

import numpy as np
import pytest

from ucbm import MOSS, UCB1, UCBM, InputError, ProblemSize, Thompson, compute_exact_regret
from ucbm.algorithms import exact_regret
from ucbm.algorithms.exact_regret_cost import validate_step_count
from ucbm.experiments import Algorithm, Finite, Setting, simulate

SCHEDULES = ["sweep", "sweep-short", "queue"]


def enumerate_regret(means, horizon, **parameters):
    """Return the expected regret of `UCBM` itself, from both rewards at each of its checkpoints."""
    policy, regret = UCBM(len(means), horizon=horizon, **parameters), 0
    distribution = {policy.create_checkpoint(): 1}
    for _ in range(horizon):
        successors = defaultdict(float)
        for (checkpoint, probability), reward in product(distribution.items(), (0, 1)):
            policy.load_checkpoint(checkpoint)
            mean = means[policy.select()]
            if weight := probability * (mean if reward else 1 - mean):
                policy.update(reward)
                successors[policy.create_checkpoint()] += weight
                regret += weight * (max(means) - mean)
        distribution = successors
    return regret


@pytest.mark.parametrize(
    ("means", "horizon", "parameters"),
    [
        ((0.3, 0.5, 0.7), 40, {"memory": 2}),
        ((0.7, 0.2), 16, {"memory": 2, "allocator": MOSS()}),
        ((0.2, 0.9, 0.4), 7, {"memory": 5, "allocator": UCB1(0.2)}),
        ((0.2, 0.6, 0.9, 0), 37, {"memory": 2, "schedule": "queue"}),
        ((0, 0.8, 1, 0.5), 36, {"memory": 3, "schedule": "sweep-short"}),
        ((0, 0.8, 1, 0.5), 36, {"memory": 3, "allocator": MOSS()}),
        ((0, 0, 1, 1, 0), 150, {"memory": 2}),
    ],
)
def test_result_equals_enumeration(means, horizon, parameters):
    expected = enumerate_regret(means, horizon, **parameters)
    actual = compute_exact_regret(means, horizon=horizon, **parameters)
    assert actual == pytest.approx(expected, rel=1e-12)


def test_result_equals_independent_rational_computation():
    means = [arm / 10 for arm in range(10)]
    assert round(compute_exact_regret(means, memory=2, horizon=1080), 4) == 153.8369


def test_docstring_example():
    assert doctest.testmod(exact_regret)[:2] == (0, 1)


def test_means_are_used_in_the_given_order():
    assert compute_exact_regret([0.25, 1, 0], memory=2, horizon=1) == 0.75
    assert compute_exact_regret([1, 0.25, 0], memory=2, horizon=1) == 0


@pytest.mark.parametrize("means", [[0.4], [0.4] * 50])
def test_equal_means_have_no_regret_at_any_horizon(means):
    assert compute_exact_regret(means, memory=2, horizon=10**30) == 0


@pytest.mark.parametrize("convert", [np.array, iter, lambda x: [Fraction(m) for m in x]])
def test_means_can_be_any_ordered_iterable(convert):
    expected = compute_exact_regret([0.25, 0.5, 0.75], memory=2, horizon=20)
    assert compute_exact_regret(convert([0.25, 0.5, 0.75]), memory=2, horizon=20) == expected


def test_extreme_means_do_not_underflow_the_result():
    expected = compute_exact_regret([0, 1, 0], memory=2, horizon=112)
    actual = compute_exact_regret([1e-300, 1 - 1e-16, 5e-324], memory=2, horizon=112)
    assert actual == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"means": []}, "at least one mean"),
        ({"means": 0.5}, "means must be a sequence"),
        ({"means": {0.1, 0.2}}, "means must be a sequence"),
        ({"means": {0: 0.1, 1: 0.2}}, "means must be a sequence"),
        ({"means": [0.5, 1.5]}, r"means\[1\] must be a number from 0 to 1, got 1.5"),
        ({"means": [nan]}, r"means\[0\]"),
        ({"memory": 1}, "memory must be at least 2"),
        ({"horizon": 0}, "horizon must be at least 1"),
        ({"horizon": 10.0}, "horizon must be an integer"),
        ({"allocator": Thompson()}, "allocator must be UCB1 or MOSS, got Thompson"),
        ({"schedule": "cyclic"}, "schedule must be one of"),
    ],
)
def test_invalid_argument_is_rejected(changes, message):
    with pytest.raises(InputError, match=message):
        compute_exact_regret(**{"means": [0.1, 0.2, 0.3], "memory": 2, "horizon": 9} | changes)


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize(
    ("arms", "memory"), [(2, 2), (10, 2), (10, 3), (500, 2), (5000, 2000), (10**5, 2)]
)
def test_size_error_gives_the_largest_accepted_horizon(arms, memory, schedule):
    means, size = np.linspace(0, 1, arms), ProblemSize(arms, memory)
    with pytest.raises(InputError, match="horizon must be at most") as error:
        compute_exact_regret(means, memory=memory, horizon=2**999, schedule=schedule)
    maximum = int(re.search(r"at most (\d+)", str(error.value))[1])
    validate_step_count(size, maximum, schedule)
    with pytest.raises(InputError, match=f"at most {maximum} "):
        validate_step_count(size, maximum + 1, schedule)


@pytest.mark.parametrize(
    ("schedule", "allocator", "options"),
    [
        *((schedule, UCB1(), {}) for schedule in SCHEDULES),
        ("sweep", UCB1(0.2), {"eta": 0.2}),
        ("sweep", MOSS(), {"allocator": "moss"}),
    ],
)
def test_simulator_agrees_with_exact_regret(schedule, allocator, options):
    """The simulator shuffles the arms, so the oracle is the mean over the distinct orders."""
    orders = [[0.7 if arm == best else 0.4 for arm in range(4)] for best in range(4)]
    parameters = {"memory": 3, "horizon": 55, "schedule": schedule, "allocator": allocator}
    expected = np.mean([compute_exact_regret(means, **parameters) for means in orders])
    algorithm = Algorithm("ucb-m", memory=3, schedule=schedule, **options)
    estimate = simulate(Setting(Finite(orders[0]), algorithm, horizon=55, runs=4000), jobs=1).regret
    assert abs(estimate.mean - expected) < 4 * estimate.standard_error < 0.04 * expected
