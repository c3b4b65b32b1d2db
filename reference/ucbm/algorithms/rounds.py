"""Algorithm 2, as a sequence: the length and the pool of each round (Section 5.1)."""

from collections.abc import Iterator
from itertools import count
from math import log2
from typing import NamedTuple
lazy from decimal import Decimal
lazy from fractions import Fraction

from ucbm.algorithms.phases import compute_initial_budget
from ucbm.algorithms.types import InputError
lazy from ucbm.algorithms.exact_powers import compute_power_ceiling

MAX_BASE_BITS = 512


class Round(NamedTuple):
    """Round r = `number`, from 1. It follows `start` pulls, and makes t_r pulls on n_r arms."""

    number: int
    start: int
    length: int
    pool_size: int


def compute_round_base(memory_size: int, alpha: Decimal) -> int:
    """Return ⌈B⌉, where B = (M²(M + 2))^(1/(1−α)) makes each round long enough for Theorem 4.1."""
    base, exponent = memory_size * compute_initial_budget(memory_size), 1 / (1 - Fraction(alpha))
    if exponent > MAX_BASE_BITS / log2(base):
        raise InputError(
            f"memory={memory_size} and alpha={alpha} give a first round of more than "
            f"2^{MAX_BASE_BITS} pulls: use a smaller alpha"
        )
    return compute_power_ceiling(base, exponent)


def compute_round_length(base: int, number: int) -> int:
    """Return t_r = 2^r·B, for r = `number`."""
    return base << number


def compute_pool_size(length: int, alpha: Decimal) -> int:
    """Return n_r = ⌈t_r^α⌉ of Lemma C.1, for t_r = `length`."""
    return compute_power_ceiling(length, Fraction(alpha))


def plan_round(base: int, alpha: Decimal, number: int) -> Round:
    """Return round `number`. The rounds before it sum to t_r − t_1 pulls."""
    length = compute_round_length(base, number)
    start = length - compute_round_length(base, 1)
    return Round(number, start, length, compute_pool_size(length, alpha))


def iterate_rounds(base: int, alpha: Decimal) -> Iterator[Round]:
    """Yield rounds 1, 2, …, without end."""
    return (plan_round(base, alpha, number) for number in count(1))
