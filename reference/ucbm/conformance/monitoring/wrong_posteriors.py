"""Common errors in Thompson's Beta parameters, for the fault catalogue and `fit_posterior`."""

from collections.abc import Callable

type Posterior = Callable[[float, int], tuple[float, float]]
"""The Beta parameters of a slot, from its total s and its count u."""

WRONG_POSTERIORS: dict[str, Posterior] = {
    "beta-swapped": lambda total, count: (1 + count - total, 1 + total),
    "beta-counts-pulls": lambda total, count: (1 + total, 1 + count),
    "jeffreys-prior": lambda total, count: (0.5 + total, 0.5 + count - total),
    "heavy-prior": lambda total, count: (2 + total, 2 + count - total),
}
