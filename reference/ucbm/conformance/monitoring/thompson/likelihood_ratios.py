"""Likelihood ratios of "this event's log odds are shifted" against a null probability.

Under the null hypothesis each ratio is a nonnegative supermartingale. By Ville's inequality it
reaches 1/δ with probability at most δ, for any number of observations.
"""

from typing import NamedTuple

import numpy as np

from ucbm.conformance.monitoring.thompson.selection_events import ProbabilityBounds
from ucbm.conformance.monitoring.thompson.slot_statistics import Booleans, Floats, Integers

SHIFT_SIZES = (0.02, 0.04, 0.06, 0.085, 0.12, 0.17, 0.3, 0.6, 1.2, 2.5, 5.0)
LOG_ODDS_SHIFTS = np.outer((1, -1), SHIFT_SIZES)

DEVIATING_SHARES = np.array([0.5, 0.06, 0.005])
"""Alternatives for the share of a family's contexts in which the null hypothesis is false."""

CONTEXT_LIMIT = 1 << 16
PROBABILITY_DENOMINATOR = 1 << 15
_OBSERVATION_SHAPE = (1 << 24, 2, PROBABILITY_DENOMINATOR + 1, PROBABILITY_DENOMINATOR + 1)


class Deviation(NamedTuple):
    """A family's log likelihood ratio, and the frequencies in the context that deviates most."""

    log_ratio: float
    family: int
    context: int
    observation_count: int
    observed_frequency: float
    min_expected_frequency: float
    max_expected_frequency: float


class LikelihoodRatios:
    """Ratios for `family_count` families. A pull is observed in at most one context of each.

    Each context has its own shift, so deviations of opposite signs do not cancel.
    """

    def __init__(self, family_count: int) -> None:
        self._family_count = family_count
        self._keys: Integers = np.empty(0, dtype=np.int64)
        self._log_ratios: Floats = np.empty((0, LOG_ODDS_SHIFTS.size))
        self._totals: Floats = np.empty((0, 4))  # Observations, occurrences, and both bounds.

    def add_observations(
        self,
        families: Integers,
        contexts: Integers,
        has_occurred: Booleans,
        null: ProbabilityBounds,
    ) -> None:
        """Update the ratios. The arguments are broadcast to one shape."""
        fields = (
            families * CONTEXT_LIMIT + contexts,
            has_occurred.astype(np.int64),
            np.floor(null.lower * PROBABILITY_DENOMINATOR).astype(np.int64),
            np.ceil(null.upper * PROBABILITY_DENOMINATOR).astype(np.int64),
        )
        codes = fields[0]
        for values, size in zip(fields[1:], _OBSERVATION_SHAPE[1:], strict=True):
            codes = codes * size + values
        codes, counts = np.unique(codes, return_counts=True)
        keys, occurrences, *numerators = np.array(np.unravel_index(codes, _OBSERVATION_SHAPE))
        lower, upper = np.array(numerators) / PROBABILITY_DENOMINATOR
        log_ratios = _compute_log_ratios(
            occurrences, ProbabilityBounds(lower, upper, null.draw_count)
        )
        totals = np.array([np.ones(len(keys)), occurrences, lower, upper])

        keys, first_indices = np.unique(keys, return_index=True)
        rows = self._find_or_insert_rows(keys)
        self._log_ratios[rows] += np.add.reduceat(log_ratios * counts, first_indices, axis=1).T
        self._totals[rows] += np.add.reduceat(totals * counts, first_indices, axis=1).T

    def find_deviation(self, risk: float) -> Deviation | None:
        """Return the strongest deviation, if it is significant at level `risk` over all time."""
        if not len(self._keys):
            return None
        peaks = self._log_ratios.max(axis=1)
        mixtures = peaks + np.log(np.exp(self._log_ratios - peaks[:, np.newaxis]).mean(axis=1))
        families, contexts = np.divmod(self._keys, CONTEXT_LIMIT)
        family_ratios = np.max(
            [
                np.bincount(families, np.logaddexp(np.log1p(-share), np.log(share) + mixtures))
                for share in DEVIATING_SHARES
            ],
            axis=0,
        )
        family = int(family_ratios.argmax())
        if family_ratios[family] < np.log(self._family_count * len(DEVIATING_SHARES) / risk):
            return None
        row = np.where(families == family, mixtures, -np.inf).argmax()
        count, *totals = self._totals[row].tolist()
        frequencies = [total / count for total in totals]
        log_ratio = float(family_ratios[family])
        return Deviation(log_ratio, family, int(contexts[row]), int(count), *frequencies)

    def _find_or_insert_rows(self, keys: Integers) -> Integers:
        new_keys = keys[~np.isin(keys, self._keys, assume_unique=True, kind="sort")]
        if len(new_keys):
            rows = np.searchsorted(self._keys, new_keys)
            self._keys = np.insert(self._keys, rows, new_keys)
            self._log_ratios = np.insert(self._log_ratios, rows, 0, axis=0)
            self._totals = np.insert(self._totals, rows, 0, axis=0)
        return np.searchsorted(self._keys, keys)


def _compute_log_ratios(occurrences: Integers, null: ProbabilityBounds) -> Floats:
    """Return shifts × observations. Each shift is tested against the bound on its own side.

    Under the null hypothesis the pull is exchangeable with the reference draws. Given how many of
    them all are in the event, that share is therefore the exact probability that the pull is.
    """
    probabilities = np.array([null.upper, null.lower])[:, np.newaxis]
    if null.draw_count is not None:
        probabilities = (probabilities * null.draw_count + occurrences) / (null.draw_count + 1)
    shifts = LOG_ODDS_SHIFTS[:, :, np.newaxis]
    # The ratio is 1 / (p + (1 − p)·e^−shift) if the event occurred, and e^−shift times that if not.
    log_ratios = -np.log(probabilities + (1 - probabilities) * np.exp(-shifts))
    log_ratios -= shifts * (1 - occurrences)
    return np.asarray(log_ratios.reshape(LOG_ODDS_SHIFTS.size, -1))
