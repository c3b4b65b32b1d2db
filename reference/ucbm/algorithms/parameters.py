"""Validate the values and the call order that callers supply."""

import operator
from typing import Any
lazy from decimal import Decimal, InvalidOperation

from ucbm.algorithms.types import Arm, InputError, OutOfTurnError, ProblemSize, Reward

MAX_INTEGER_BITS = 1000
"""Integers stay below 2^1000, so that their ratios fit a float."""

MAX_SLOT_COUNT = 10_000_000
MAX_ALPHA_DIGITS = 500
MAX_ETA = 1e30


def format_value(value: object) -> str:
    """Return `repr(value)` for a message. CPython refuses to print a very large integer."""
    if isinstance(value, int) and value.bit_length() > MAX_INTEGER_BITS:
        return f"an integer of {value.bit_length():,} bits"
    return repr(value)


def validate_integer(name: str, value: int, *, minimum: int) -> int:
    """Return `value` as a plain int, if it is an integer of at least `minimum`."""
    try:
        integer = None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        integer = None
    if integer is None:
        raise InputError(f"{name} must be an integer, got {value!r}")
    if integer.bit_length() > MAX_INTEGER_BITS:
        raise InputError(f"{name} must be at least {minimum} and below 2^{MAX_INTEGER_BITS}")
    if integer < minimum:
        raise InputError(f"{name} must be at least {minimum}, got {integer}")
    return integer


def validate_size(arms: int, memory: int) -> ProblemSize:
    """Return K = `arms` and M = `memory`."""
    size = ProblemSize(
        validate_integer("arms", arms, minimum=1), validate_integer("memory", memory, minimum=2)
    )
    if min(size) > MAX_SLOT_COUNT:
        raise InputError(f"min(arms, memory) must be at most {MAX_SLOT_COUNT:,}, got {min(size):,}")
    return size


def validate_horizon(horizon: int | None) -> int | None:
    """Return T of Section 1. None means an unbounded run."""
    return None if horizon is None else validate_integer("horizon", horizon, minimum=1)


def validate_reward(reward: Reward) -> Reward:
    """Return `reward` as a plain float. The comparison accepts NumPy scalars, and rejects NaN."""
    if type(reward) is not float:
        return _convert_reward(reward)
    if reward >= 0.0 and reward <= 1.0:
        return reward
    raise InputError(f"reward must be a number from 0 to 1, got {reward}")


def _convert_reward(reward: Reward) -> Reward:
    try:
        if 0 <= reward <= 1 and getattr(reward, "imag", 0) == 0:
            return float(reward)
    except TypeError, ValueError, ArithmeticError:
        pass
    raise InputError(f"reward must be a number from 0 to 1, got {format_value(reward)}")


def validate_eta(eta: float) -> float:
    """Return η of Section 4.2 as a plain float."""
    try:
        if eta > 0 and 0 < float(eta) < MAX_ETA:
            return float(eta)
    except TypeError, ValueError, ArithmeticError:
        pass
    raise InputError(f"eta must be a number above 0 and below {MAX_ETA:g}, got {format_value(eta)}")


def validate_alpha(alpha: float | str | Decimal) -> Decimal:
    """Return α as the decimal that was written: 0.205 is 41/200, and not the nearest float."""
    try:
        exact_alpha = Decimal(str(alpha))
        is_in_range = 0 < exact_alpha < 1
    except InvalidOperation:
        is_in_range = False
    if not is_in_range:
        raise InputError(f"alpha must be a decimal strictly between 0 and 1, got {alpha!r}")
    if (digit_count := -int(exact_alpha.as_tuple().exponent)) > MAX_ALPHA_DIGITS:
        raise InputError(
            f"alpha must have at most {MAX_ALPHA_DIGITS} decimal places, got {digit_count}"
        )
    return exact_alpha


def validate_callback(name: str, callback: Any) -> None:
    """Raise InputError unless `callback` is callable or None."""
    if callback is not None and not callable(callback):
        raise InputError(f"{name} must be callable, got {callback!r}")


def validate_rewarded_arm(arm: Arm, selected_arm: Arm) -> None:
    """Raise InputError unless the `arm` passed to `update` is the selected one."""
    if validate_integer("arm", arm, minimum=0) != selected_arm:
        raise InputError(f"arm must be the selected arm {selected_arm}, got {arm}")


def build_horizon_error(horizon: int | None) -> OutOfTurnError:
    """Return the error for a `select` after the last pull."""
    return OutOfTurnError(f"select() was called after horizon={horizon} pulls")


def build_missing_select_error() -> OutOfTurnError:
    """Return the error for an `update` that has no selected arm."""
    return OutOfTurnError("update() was called without a preceding select()")
