"""Thompson's exact selection probabilities for the first pulls of a sub-phase.

A slot is selected with probability ∫ its density × the other slots' distribution functions. With
integer parameters that is a polynomial, which Gauss-Legendre quadrature integrates exactly.
"""

from functools import cache
from itertools import product
from math import comb

import numpy as np
from numpy.polynomial.legendre import leggauss

from ucbm.conformance.monitoring.thompson.batches import UNSEEN_SLOT
from ucbm.conformance.monitoring.thompson.slot_statistics import Floats, SlotStates

MAX_DEGREE = 48
"""The largest sum of the clock and the memory size for which quadrature is used."""


def compute_degree(states: SlotStates) -> int:
    """Return a bound on the degree of every integrand."""
    slot_counts = states.find_occupied_slots(states.max_unseen_count).sum(axis=0)
    return int((states.clock + slot_counts + states.max_unseen_count).max())


def compute_slot_probabilities(states: SlotStates) -> Floats:
    """Return slots × pulls. Every pull of `states` must be exact."""
    max_count = int(states.counts.max())
    nodes, weights, log_slopes, distributions = _tabulate_posteriors(
        max_count, compute_degree(states) // 2 + 1
    )
    cells = (states.counts * (max_count + 1) + states.min_successes).astype(np.int64)
    is_occupied = states.find_occupied_slots(states.max_unseen_count)
    # A slot of n unpulled arms has the distribution function x^n, and an empty slot has 1.
    multiplicities = is_occupied.astype(np.int64)
    multiplicities[UNSEEN_SLOT] = states.max_unseen_count
    unpulled_counts = (multiplicities * (states.counts == 0)).sum(axis=0)
    products = (nodes ** np.arange(unpulled_counts.max() + 1)[:, np.newaxis])[unpulled_counts]
    products *= distributions[cells].prod(axis=0) * weights
    probabilities: Floats = multiplicities * np.einsum("spn,pn->sp", log_slopes[cells], products)
    return probabilities


@cache
def _tabulate_posteriors(max_count: int, node_count: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the nodes, the weights, and f/F and F for each count and total. F is 1 at count 0."""
    roots, weights = leggauss(node_count)
    x = (roots + 1) / 2
    log_slopes, distributions = np.ones((2, max_count + 1, max_count + 1, node_count))
    for count, total in product(range(max_count + 1), repeat=2):
        if total <= count:
            density = (count + 1) * comb(count, total) * x**total * (1 - x) ** (count - total)
            distribution = sum(
                comb(count + 1, k) * x**k * (1 - x) ** (count + 1 - k)
                for k in range(total + 1, count + 2)
            )
            log_slopes[count, total] = density / distribution
            distributions[count, total] = distribution if count else 1
    return x, weights / 2, log_slopes.reshape(-1, node_count), distributions.reshape(-1, node_count)
