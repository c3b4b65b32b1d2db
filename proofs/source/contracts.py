"""The code that is not interpreted: its contracts, and a finite check of each against the code."""

from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np

from proofs.prover.evidence import finite_check
from proofs.symbolic.intrinsics import apply_uninterpreted, assume_condition
from ucbm.algorithms.exact_powers import compute_power_ceiling
from ucbm.algorithms.parameters import validate_alpha, validate_reward
from ucbm.algorithms.persistent_fifo import PersistentFifo


def rotate_fifo(
    fifo: PersistentFifo, items: Sequence[int], count: int
) -> tuple[list[int], PersistentFifo]:
    """The contract of `PersistentFifo.rotate`, whose values share a mutable buffer."""
    joined = [*fifo, *items]
    return joined[:count], PersistentFifo(joined[count:])


@finite_check("4 successive calls", negative_control={"offset": 1})
def fifo_meets_contract(offset: int = 0) -> bool:
    """`PersistentFifo.rotate` returns what its contract does, and changes no other value, in every
    tree of calls that each add and remove up to 2 items."""
    for initial_length in (0, 3):
        values = level = [(PersistentFifo(range(initial_length)), [*range(initial_length)])]
        for depth in range(1, 5):
            parents, level = level, []
            for (fifo, contents), item_count, count in product(parents, range(3), range(3)):
                items = tuple(range(10 * depth + count // 2, 10 * depth + count // 2 + item_count))
                removed, rest = fifo.rotate(items, count)
                expected, expected_rest = rotate_fifo(
                    PersistentFifo(contents), items, count + offset
                )
                if removed != expected:
                    return False
                level.append((rest, [*expected_rest]))
            values = values + level
        if any([*fifo] != contents for fifo, contents in values):
            return False
    return True


def get_power_ceiling(base: int, exponent: float) -> int:
    """The contract of `compute_power_ceiling`, which has a loop: some positive function."""
    assert base >= 1
    assert exponent > 0
    ceiling = apply_uninterpreted("power_ceiling", base, exponent)
    assume_condition(ceiling >= 1)
    return ceiling


@finite_check("600 powers", negative_control={"offset": 1})
def power_ceiling_meets_contract(offset: int = 0) -> bool:
    """`compute_power_ceiling(base, p/q)` is the minimum n with n^q ≥ base^p, for small bases and
    for bases next to a perfect power."""
    roots = (2, 3, 10, 2**70, 10**45 + 1)
    powers = [
        root**degree + step for root in roots for degree in (2, 3, 4, 5) for step in (-1, 0, 1)
    ]
    exponents = [(1, 2), (1, 3), (1, 5), (5, 4), (41, 200), (200, 159)]
    for base, (p, q) in product([*range(1, 41), *powers], exponents):
        ceiling = compute_power_ceiling(base, Fraction(p, q)) + offset
        if not (ceiling - 1) ** q < base**p <= ceiling**q:
            return False
    return True


@finite_check("18 rewards and 1,000 α", negative_control={"offset": 1})
def conversions_are_exact(offset: int = 0) -> bool:
    """A reward of another numeric type becomes the equal `float`, and α keeps all of its 1 to 500
    decimal places."""
    reward_types: list[Any] = [bool, int, Fraction, Decimal, np.float32, np.int64]
    rewards = [reward_type(x) for reward_type in reward_types for x in (0, 0.375, 1)]
    if any(type(x := validate_reward(reward)) is not float or x != reward for reward in rewards):
        return False
    texts = [f"0.{digit * (count - 1)}7" for count in range(1, 501) for digit in "09"]
    return all(Fraction(validate_alpha(text)) == Fraction(text) + offset for text in texts)
