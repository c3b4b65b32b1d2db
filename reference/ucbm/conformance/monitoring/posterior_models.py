"""Fit the Beta parameters that explain the first pulls of many sub-phases, for a diagnosis."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from math import sqrt
from typing import NamedTuple

import numpy as np

from ucbm.algorithms.allocators import compute_posterior
from ucbm.algorithms.types import Arm, Reward
from ucbm.conformance.monitoring.thompson.contexts import EARLY_PULL_COUNT
from ucbm.conformance.monitoring.thompson.slot_statistics import Floats
from ucbm.conformance.monitoring.wrong_posteriors import WRONG_POSTERIORS, Posterior

type SlotStatistics = tuple[int, int]
"""A slot's successes s and pulls u."""

SLOT_STATISTICS = [
    (total, count) for count in range(EARLY_PULL_COUNT) for total in range(count + 1)
]
"""The columns of every matrix in this module. Its rows are states of the memory."""

MIN_EXPECTED_COUNT = 5
MAX_STANDARD_SCORE = 4.0
"""A model fits unless its chi-squared statistic is this improbable, as a normal deviate."""

MAX_ITERATION_COUNT = 30
_GRID = np.linspace(-5, 5, 1_201)
_LOGITS = np.sinh(_GRID)


class SubPhasePulls(NamedTuple):
    """The pulls of a sub-phase on `slot_count` arms, and their rewards."""

    slot_count: int
    arms: Sequence[Arm]
    rewards: Sequence[Reward]


class BetaParameters(NamedTuple):
    """A posterior that is linear in the successes and in the failures."""

    prior_successes: float = 1.0
    prior_failures: float = 1.0
    success_weight: float = 1.0
    failure_weight: float = 1.0

    def compute_posterior(self, total: float, count: int) -> tuple[float, float]:
        """Return the Beta parameters after `count` pulls with `total` successes."""
        return (
            self.prior_successes + self.success_weight * total,
            self.prior_failures + self.failure_weight * (count - total),
        )

    def describe(self) -> str:
        """Return the posterior as a formula, to one decimal place."""
        first, second, *weights = (f"{round(value, 1):g}" for value in self)
        successes, failures = ("" if weight == "1" else f"{weight}·" for weight in weights)
        return f"Beta({first} + {successes}s, {second} + {failures}(u − s))"


class PosteriorFit(NamedTuple):
    """The explanation of a Thompson's pulls."""

    model: str | None
    """The only one of "thompson", "thompson-greedy" and `WRONG_POSTERIORS` that fits, if any."""
    parameters: BetaParameters
    """The maximum-likelihood estimate."""
    fits: bool
    """Whether `parameters` pass a goodness-of-fit test."""


def fit_posterior(subphases: Iterable[SubPhasePulls]) -> PosteriorFit:
    """Fit the first pulls of each of `subphases`, up to a reward other than 0 or 1."""
    slot_counts, selection_counts = _count_selections(subphases)
    posteriors: dict[str, Posterior] = {"thompson": compute_posterior, **WRONG_POSTERIORS}
    models = [
        name
        for name, posterior in posteriors.items()
        if _is_good_fit(selection_counts, compute_selection_probabilities(slot_counts, posterior))
    ]
    if _is_greedy(slot_counts, selection_counts):
        models.append("thompson-greedy")
    parameters = _maximize_likelihood(slot_counts, selection_counts)
    probabilities = compute_selection_probabilities(slot_counts, parameters.compute_posterior)
    model = models[0] if len(models) == 1 else None
    return PosteriorFit(model, parameters, _is_good_fit(selection_counts, probabilities))


def compute_selection_probabilities(slot_counts: Floats, posterior: Posterior) -> Floats:
    """Return the probability that the highest sample is from a slot with each column's statistics.

    `slot_counts` is the number of such slots. The integral of one density times the other
    distribution functions uses the midpoint rule on log odds, and is accurate to 10^-4.
    """
    alphas, betas = np.array([posterior(*slot) for slot in SLOT_STATISTICS]).T[:, :, np.newaxis]
    log_densities = -alphas * np.logaddexp(0, -_LOGITS) - betas * np.logaddexp(0, _LOGITS)
    masses = np.exp(log_densities - log_densities.max(axis=1, keepdims=True)) * np.cosh(_GRID)
    masses /= masses.sum(axis=1, keepdims=True)
    distributions = np.maximum(masses.cumsum(axis=1) - masses / 2, 1e-300)
    products = np.exp(slot_counts @ np.log(distributions))
    probabilities: Floats = slot_counts * (products @ (masses / distributions).T)
    return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))


def _count_selections(subphases: Iterable[SubPhasePulls]) -> tuple[Floats, Floats]:
    """Return the slots with each statistics in each state, and how often one was selected."""
    selections: Counter[tuple[tuple[int, tuple[SlotStatistics, ...]], SlotStatistics]] = Counter()
    for slot_count, arms, rewards in subphases:
        slots: dict[Arm, SlotStatistics] = {}
        for arm, reward in islice(zip(arms, rewards, strict=True), EARLY_PULL_COUNT):
            total, count = slots.get(arm, (0, 0))
            selections[(slot_count, tuple(sorted(slots.values()))), (total, count)] += 1
            if reward not in (0, 1):
                break
            slots[arm] = total + int(reward), count + 1

    rows = {state: row for row, state in enumerate(dict.fromkeys(key[0] for key in selections))}
    slot_counts, selection_counts = np.zeros((2, len(rows), len(SLOT_STATISTICS)))
    for (slot_count, pulled_slots), row in rows.items():
        slot_counts[row, 0] = max(slot_count - len(pulled_slots), 0)
        for slot in pulled_slots:
            slot_counts[row, SLOT_STATISTICS.index(slot)] += 1
    for (state, slot), count in selections.items():
        selection_counts[rows[state], SLOT_STATISTICS.index(slot)] = count
    return slot_counts, selection_counts


def _is_good_fit(selection_counts: Floats, probabilities: Floats) -> bool:
    """Apply Pearson's test, with the Wilson-Hilferty approximation of its distribution."""
    expected_counts = probabilities * selection_counts.sum(axis=1, keepdims=True)
    is_used = expected_counts >= MIN_EXPECTED_COUNT
    is_complete = (is_used | (probabilities == 0)).all(axis=1)
    degrees = int(is_used.sum() - is_complete.sum())
    if degrees == 0:
        return True
    residuals = (selection_counts - expected_counts)[is_used]
    statistic = float((residuals**2 / expected_counts[is_used]).sum())
    variance = 2 / (9 * degrees)
    return bool(
        (statistic / degrees) ** (1 / 3) < 1 - variance + MAX_STANDARD_SCORE * sqrt(variance)
    )


def _is_greedy(slot_counts: Floats, selection_counts: Floats) -> bool:
    alphas, betas = np.array([compute_posterior(*slot) for slot in SLOT_STATISTICS]).T
    means = np.where(slot_counts > 0, alphas / (alphas + betas), 0)
    return not selection_counts[means < means.max(axis=1, keepdims=True)].any()


def _maximize_likelihood(slot_counts: Floats, selection_counts: Floats) -> BetaParameters:
    """Use Fisher scoring on the logarithms of the parameters, with bounded steps."""
    is_possible = slot_counts > 0
    state_counts = np.broadcast_to(selection_counts.sum(axis=1, keepdims=True), slot_counts.shape)
    pull_counts, observed_counts = state_counts[is_possible], selection_counts[is_possible]

    def compute_log_probabilities(log_parameters: Floats) -> Floats:
        posterior = BetaParameters(*np.exp(log_parameters)).compute_posterior
        probabilities = compute_selection_probabilities(slot_counts, posterior)
        return np.asarray(np.log(probabilities[is_possible] + 1e-12))

    identity, increment = np.eye(len(BetaParameters._fields)), 1e-4
    log_parameters = np.zeros(len(identity))
    for _ in range(MAX_ITERATION_COUNT):
        current = compute_log_probabilities(log_parameters)
        shifted = [compute_log_probabilities(log_parameters + increment * row) for row in identity]
        gradients = (np.array(shifted) - current) / increment
        information = (gradients * pull_counts * np.exp(current)) @ gradients.T + identity
        step = np.linalg.solve(information, gradients @ observed_counts)
        log_parameters = np.clip(log_parameters + step / max(2 * np.abs(step).max(), 1), -3, 3)
        if np.abs(step).max() < 1e-3:
            break
    return BetaParameters(*np.exp(log_parameters).tolist())
