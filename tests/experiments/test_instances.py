"""The paper's instances follow its formulas, and a user's are checked."""

import math
from itertools import count, product

import mpmath
import numpy as np
import pytest
from scipy import stats

from ucbm import InputError
from ucbm.experiments import Finite, Reservoir, instance_named
from ucbm.experiments.instances import MAX_BETA_PARAMETER, MIN_BETA_PARAMETER


def test_linear_means_are_evenly_spaced():
    assert instance_named("linear", 5).means == pytest.approx([0.99, 0.745, 0.5, 0.255, 0.01])
    assert len(instance_named("linear").means) == 100


@pytest.mark.parametrize("exponent", [0.3, 0.6])
@pytest.mark.parametrize("arms", [2, 10, 100, 2084])
def test_power_instances_follow_section_4_2(exponent, arms):
    instance = instance_named(f"power-{exponent}", arms)
    other_means = [1 - 0.98 * ((i - 1) / (arms - 1)) ** exponent for i in range(2, arms + 1)]
    assert instance.means == pytest.approx([0.99, *other_means])
    assert instance.best == 0.99 > max(other_means)


@pytest.mark.parametrize(("name", "max_arm_count"), [("power-0.6", 2084), ("power-0.3", 4_339_306)])
def test_power_instance_is_rejected_once_its_second_mean_exceeds_the_first(name, max_arm_count):
    assert instance_named(name, max_arm_count).means.argmax() == 0
    with pytest.raises(InputError, match=f"at most {max_arm_count:,} arms.*second arm"):
        instance_named(name, max_arm_count + 1)


@pytest.mark.parametrize(
    ("name", "a", "b", "best"),
    [("I1", 0.5, 2, 1), ("I2", 1, 1, 1), ("I3", 0.5, 2, 0.6), ("I4", 1, 1, 0.6)],
)
def test_reservoirs_follow_section_5_2(name, a, b, best):
    reservoir, distribution = instance_named(name), stats.beta(a, b, scale=best)
    assert reservoir.best == best
    assert (
        stats.kstest(reservoir.draw_means(np.random.default_rng(0), 5000), distribution.cdf).pvalue
        > 1e-3
    )
    assert distribution.sf(reservoir.compute_quantile(0.05)) == pytest.approx(0.05)


@pytest.mark.parametrize(("rho", "mean"), [(0.001, 99), (0.01, 98), (0.29, 70), (1, 0)])
def test_finite_quantile_is_the_lowest_mean_that_at_most_rho_of_the_arms_exceed(rho, mean):
    assert Finite(np.arange(100) / 100).compute_quantile(rho) == mean / 100


def compute_beta_tails(a, b, x):
    """Return P(X ≤ x) and P(X > x), by the continued fraction of the incomplete beta function."""
    if x <= 0:
        return 0, 1
    if x > (a + 1) / (a + b + 2):
        return compute_beta_tails(b, a, 1 - x)[::-1]
    c, d = 1, 1 / (1 - (a + b) * x / (a + 1))
    fraction = d
    for m in count(1):
        even_term = m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m))
        odd_term = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        for term in even_term, odd_term:
            c, d = 1 + term / c, 1 / (1 + term * d)
            fraction *= c * d
        if abs(c * d - 1) < 1e-22:
            break
    lower_tail = x**a * (1 - x) ** b * fraction / (a * mpmath.beta(a, b))
    return lower_tail, 1 - lower_tail


@pytest.mark.parametrize("rho", [1e-300, 0.01, 0.5, 1 - 1e-9])
def test_reservoir_quantile_has_ten_correct_digits_over_the_parameter_range(rho):
    for a, b in product([MIN_BETA_PARAMETER, 1, 7.5, 1000, MAX_BETA_PARAMETER], repeat=2):
        with mpmath.workdps(40):
            a, b, quantile = map(mpmath.mpf, (a, b, Reservoir(a, b).compute_quantile(rho)))
            tolerance = 1e-10 * quantile + 1e-300
            assert compute_beta_tails(a, b, quantile - tolerance)[1] >= rho, (a, b)
            assert compute_beta_tails(a, b, quantile + tolerance)[1] <= rho, (a, b)


def test_instance_copies_the_means():
    means = np.array([0.1, 0.2])
    instance = Finite(means)
    means[0] = 0.9
    assert list(instance.means) == [0.1, 0.2]


@pytest.mark.parametrize(
    ("create_instance", "message"),
    [
        (lambda: Finite([]), "flat list"),
        (lambda: Finite([[0.1, 0.2]]), "must be a flat list"),
        (lambda: Finite([0.5, math.nan]), "arm 1 has nan"),
        (lambda: Finite([1.0000001]), "arm 0 has 1.0000001"),
        (lambda: Finite(["high"]), "list of numbers"),
        (lambda: Reservoir(1e-300, 1), "a must be from 0.01 to 1,000,000,000, got 1e-300"),
        (lambda: Reservoir(np.ones(2), 1), "a must be"),
        (lambda: Reservoir(1, math.inf), "b must be"),
        (lambda: Reservoir(1, 1, best=1.5), "best must be"),
        (lambda: Reservoir(1, 1).compute_quantile(0), "rho"),
        (lambda: instance_named("linear", 1), "at least 2"),
        (lambda: instance_named("linear", 10**12), "at most 10,000,000"),
        (lambda: instance_named("I1", 5), "I1 is a reservoir"),
        (lambda: instance_named("I5"), "one of linear"),
    ],
)
def test_invalid_instance_is_rejected(create_instance, message):
    with pytest.raises(InputError, match=message):
        create_instance()
