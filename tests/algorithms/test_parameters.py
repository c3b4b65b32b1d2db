from decimal import Decimal
from math import nextafter

import numpy as np
import pytest

from ucbm import InputError
from ucbm.algorithms.parameters import validate_horizon, validate_integer, validate_reward


@pytest.mark.parametrize(
    "value", [3, np.uint8(3), 2**1000 - 1], ids=["minimum", "numpy", "maximum"]
)
def test_integer_is_converted_to_int(value):
    count = validate_integer("arms", value, minimum=3)
    assert (count, type(count)) == (value, int)


@pytest.mark.parametrize(
    "value", [2, 2**1000, 3.0, "3", None, np.array(3.5), np.ones(2)], ids=lambda x: repr(x)[:9]
)
def test_invalid_integer_error_names_the_parameter(value):
    with pytest.raises(InputError, match=r"^arms "):
        validate_integer("arms", value, minimum=3)


def test_boolean_is_not_an_integer():
    with pytest.raises(InputError, match="integer"):
        validate_integer("arms", True, minimum=1)


@pytest.mark.parametrize("reward", [np.complex64(0.5 + 1j), 10**5000], ids=["complex", "huge"])
def test_unusual_reward_is_rejected(reward):
    with pytest.raises(InputError, match="reward must be a number"):
        validate_reward(reward)


def test_horizon_is_none_or_positive():
    assert (validate_horizon(None), validate_horizon(1)) == (None, 1)
    with pytest.raises(InputError, match=r"^horizon "):
        validate_horizon(0)


@pytest.mark.parametrize("reward", [0, 1, np.float32(0.5)])
def test_reward_is_converted_to_float(reward):
    validated = validate_reward(reward)
    assert (validated, type(validated)) == (reward, float)


@pytest.mark.parametrize(
    "reward", [nextafter(0, -1), nextafter(1, 2), "1", Decimal("NaN"), np.ones(2)], ids=repr
)
def test_reward_outside_the_unit_interval_is_rejected(reward):
    with pytest.raises(InputError, match="reward"):
        validate_reward(reward)
