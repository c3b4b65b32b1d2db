"""Upper bounds on the expected regret of UCB-M, with UCB1, η = 1 and a built-in schedule."""

from collections.abc import Callable, Iterator
from decimal import Context, Decimal, localcontext
from fractions import Fraction
from functools import partial
from itertools import count
from math import inf, nextafter
from typing import NamedTuple

from ucbm.algorithms.bound_formulas import (
    compute_minimum_horizon,
    compute_paper_bound,
    compute_phase_bound,
)
from ucbm.algorithms.parameters import MAX_INTEGER_BITS, validate_integer
from ucbm.algorithms.phases import compute_initial_budget, count_subphases, double_budget
from ucbm.algorithms.types import InputError, ProblemSize

MAX_HORIZON = (1 << MAX_INTEGER_BITS) - 1
MAX_CONSTANT = 1e300
DECIMAL_CONTEXT = Context(prec=40)
LN_2 = Decimal(2).ln(DECIMAL_CONTEXT)


class Segment(NamedTuple):
    """The horizons from `first` to `last`, and the function that gives a bound for them."""

    first: int
    last: int
    compute_bound: Callable[[int], float]


def regret_bound(arms: int, memory: int, horizon: int, *, constant: float | None = None) -> float:
    """Return an upper bound on the expected regret after `horizon` pulls, for K > M ≥ 2.

    By default the bound is ours: it has no unknown constant, holds for every T, and is at most T.

    >>> round(regret_bound(arms=100, memory=2, horizon=10**12) / 10**12, 4)
    0.0124

    With `constant`, it is Theorem 4.1's 2K(M+2) + (33·C·K/M + 151)·√(K·T·log₂(T/KM)), for
    T > K·M²(M+2). `constant` is the C of Theorem 3.1, to which the paper gives no value.

    >>> round(regret_bound(arms=100, memory=2, horizon=10**12, constant=1))
    102228417547
    """
    size = _validate_size(arms, memory)
    if constant is None:
        horizon = validate_integer("horizon", horizon, minimum=1)
        return next(s for s in _iterate_phases(size) if horizon <= s.last).compute_bound(horizon)
    constant = _validate_constant(constant)
    horizon = validate_integer("horizon", horizon, minimum=compute_minimum_horizon(*size))
    if (bound := _evaluate_paper_bound(size, constant, horizon)) == inf:
        raise InputError(f"the bound with constant={constant:g} exceeds the largest float")
    return bound


def informative_horizon(arms: int, memory: int, *, constant: float | None = None) -> int:
    """Return the minimum T from which `regret_bound` is below T, to the precision of a float."""
    size = _validate_size(arms, memory)
    if constant is None:
        segments = _iterate_phases(size)
    else:
        segments = _iterate_octaves(size, _validate_constant(constant))
    for low, high, compute_bound in segments:
        if low > (high := min(high, MAX_HORIZON)):
            break
        if compute_bound(high) < high:
            while low < high:
                middle = (low + high) // 2
                low, high = (low, middle) if compute_bound(middle) < middle else (middle + 1, high)
            return low
    raise InputError(
        f"the bound is not below the horizon at any horizon under 2^{MAX_INTEGER_BITS}"
    )


def _iterate_phases(size: ProblemSize) -> Iterator[Segment]:
    """Yield the horizons that end in each phase. Each pull of phase 1 costs at most 1."""
    subphase_count, budget = count_subphases(*size), compute_initial_budget(size.memory_size)
    start = subphase_count * budget
    yield Segment(1, start, lambda horizon: _round_bound(Fraction(horizon), horizon))
    total = Fraction(start)
    while True:
        previous_budget, budget = budget, double_budget(budget)
        length = subphase_count * budget
        phase = partial(
            compute_phase_bound, size.memory_size, subphase_count, previous_budget, budget
        )
        yield Segment(start + 1, start + length, partial(_add_last_phase, total, start, phase))
        start, total = start + length, total + phase(length)


def _add_last_phase(
    total: Fraction, start: int, phase: Callable[[int], Fraction], horizon: int
) -> float:
    return _round_bound(total + phase(horizon - start), horizon)


def _round_bound(bound: Fraction, horizon: int) -> float:
    """Round `bound` up to a float, but not past a `horizon` that no float represents."""
    nearest = float(bound)
    return min(nearest if nearest >= bound else nextafter(nearest, inf), horizon)


def _iterate_octaves(size: ProblemSize, constant: float) -> Iterator[Segment]:
    """Yield the horizons of Theorem 4.1, in ranges of doubling length."""
    minimum = compute_minimum_horizon(*size)
    compute_bound = partial(_evaluate_paper_bound, size, constant)
    return (Segment(minimum << n, (minimum << n + 1) - 1, compute_bound) for n in count())


def _evaluate_paper_bound(size: ProblemSize, constant: float, horizon: int) -> float:
    """Use decimals, because K·T can exceed the range of a float when the bound does not."""
    with localcontext(DECIMAL_CONTEXT):
        k, m, t, c = map(Decimal, (*size, horizon, constant))
        return float(compute_paper_bound(k, m, t, c, Decimal.sqrt, lambda x: x.ln() / LN_2))


def _validate_size(arms: int, memory: int) -> ProblemSize:
    memory = validate_integer("memory", memory, minimum=2)
    arms = validate_integer("arms", arms, minimum=1)
    if arms <= memory:
        raise InputError(f"the bound requires arms > memory, got arms={arms} and memory={memory}")
    return ProblemSize(arms, memory)


def _validate_constant(constant: float) -> float:
    try:
        if 0 < float(constant) < MAX_CONSTANT and constant > 0:
            return float(constant)
    except TypeError, ValueError, ArithmeticError:
        pass
    raise InputError(
        f"constant must be a number above 0 and below {MAX_CONSTANT:g}, got {constant!r}"
    )
