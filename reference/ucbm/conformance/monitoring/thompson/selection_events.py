"""Events that a pull may belong to, and their probabilities under each rule of selection.

An event is a set of slots that is determined before the pull.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ucbm.algorithms.allocators import compute_posterior
from ucbm.conformance.monitoring.thompson.batches import UNSEEN_SLOT
from ucbm.conformance.monitoring.thompson.quadrature import compute_slot_probabilities
from ucbm.conformance.monitoring.thompson.slot_statistics import (
    Booleans,
    Floats,
    Integers,
    SlotStates,
)

EVENT_NAMES = (
    "the incumbent",
    "an arm with the highest posterior mean",
    "an arm with a posterior mean above the average",
    "an unpulled arm",
    "a most played arm",
    "an arm with a pull count above the average",
    "the arm of the previous pull",
    "the lowest-numbered of the pulled arms",
    "the highest-numbered of the pulled arms",
)
GREEDY_RULE_COUNT = 4
NO_SAMPLE = -1.0


class ProbabilityBounds(NamedTuple):
    """Events × pulls. They are frequencies among `draw_count` draws, or exact if that is None."""

    lower: Floats
    upper: Floats
    draw_count: int | None = None


def compute_posterior_means(successes: Floats, counts: Floats) -> Floats:
    """Return the mean of each slot's posterior."""
    alphas, betas = _compute_posteriors(successes, counts)
    return alphas / (alphas + betas)


def list_events(states: SlotStates) -> Booleans:
    """Return events × slots × pulls, in the order of `EVENT_NAMES`."""
    is_occupied = states.find_occupied_slots(states.max_unseen_count)
    occupied_count = is_occupied.sum(axis=0)
    counts, arms, is_pulled = states.counts, states.arms, states.counts > 0
    means = compute_posterior_means(states.totals, counts) * is_occupied
    slot_indices = np.arange(len(counts))[:, np.newaxis]
    events = [
        states.is_incumbent,
        means == means.max(axis=0),
        means > means.sum(axis=0) / occupied_count,
        ~is_pulled,
        counts == counts.max(axis=0),
        counts > states.clock / occupied_count,
        is_pulled & (slot_indices == states.previous_slot),
        is_pulled & (arms == np.where(is_pulled, arms, np.inf).min(axis=0)),
        is_pulled & (arms == arms.max(axis=0)),
    ]
    return np.array(events) & is_occupied


def compute_thompson_probabilities(states: SlotStates, events: Booleans) -> ProbabilityBounds:
    """Return the probability of each event, by quadrature. Every pull must be exact."""
    sums = np.einsum("esp,sp->ep", events, compute_slot_probabilities(states))
    probabilities = sums.round(12)  # Equal states get equal values, and none exceeds 1.
    return ProbabilityBounds(probabilities, probabilities)


def estimate_thompson_probabilities(
    states: SlotStates, events: Booleans, draw_count: int, rng: Generator
) -> ProbabilityBounds:
    """Repeat each selection `draw_count` times, and return the frequency of each event.

    An event is most likely when its slots have their most successes and the others their fewest.
    """
    high_samples = _draw_samples(
        states, states.max_successes, states.max_unseen_count, draw_count, rng
    )
    if states.find_exact_pulls().all():
        selection_counts = (high_samples == high_samples.max(axis=0)).sum(axis=1)
        frequencies = np.einsum("esp,sp->ep", events, selection_counts) / draw_count
        return ProbabilityBounds(frequencies, frequencies, draw_count)
    low_samples = _draw_samples(
        states, states.min_successes, states.min_unseen_count, draw_count, rng
    )

    def compute_frequencies(inside_samples: Floats, outside_samples: Floats) -> Floats:
        is_selected = [
            np.where(is_inside, inside_samples, NO_SAMPLE).max(axis=0)
            > np.where(is_inside, NO_SAMPLE, outside_samples).max(axis=0)
            for is_inside in events[:, :, np.newaxis]
        ]
        return np.asarray(np.mean(is_selected, axis=1))

    return ProbabilityBounds(
        compute_frequencies(low_samples, high_samples),
        compute_frequencies(high_samples, low_samples),
        draw_count,
    )


def compute_uniform_probabilities(states: SlotStates, events: Booleans) -> ProbabilityBounds:
    """Return the probability of each event if all arms in memory are equally likely."""
    identified_count = states.find_occupied_slots(np.zeros_like(states.clock)).sum(axis=0)
    inside_count = events[:, UNSEEN_SLOT + 1 :].sum(axis=1)
    probabilities = [
        (inside_count + events[:, UNSEEN_SLOT] * unseen_count) / (identified_count + unseen_count)
        for unseen_count in (states.min_unseen_count, states.max_unseen_count)
    ]
    return ProbabilityBounds(np.minimum(*probabilities), np.maximum(*probabilities))


def find_contradicted_greedy_rules(states: SlotStates) -> Booleans:
    """Return whether some pull contradicts each greedy rule, whatever the hidden trials were.

    A rule maximises the posterior or the empirical mean, with or without pulling each arm first.
    """

    def compute_scores(successes: Floats) -> Floats:
        posterior_means = compute_posterior_means(successes, states.counts)
        means = np.array([posterior_means, successes / np.maximum(states.counts, 1)])
        return np.concatenate([means, np.where(states.counts > 0, means, np.inf)])

    is_occupied = states.find_occupied_slots(states.min_unseen_count)
    best_scores = np.where(is_occupied, compute_scores(states.min_successes), 0).max(axis=1)
    selected_scores = take_selected(states, compute_scores(states.max_successes))
    return np.asarray((selected_scores < best_scores).any(axis=1))


def take_selected[T: np.generic](
    states: SlotStates, values: np.typing.NDArray[T]
) -> np.typing.NDArray[T]:
    """Reduce n × slots × pulls to n × pulls, by taking the slot that each pull selected."""
    return values[:, states.selected_slot, np.arange(len(states.clock))]


def _compute_posteriors(successes: Floats, counts: Floats) -> tuple[Floats, Floats]:
    return compute_posterior(successes, counts)  # type: ignore[arg-type, return-value]


def _draw_samples(
    states: SlotStates, successes: Floats, unseen_count: Integers, draw_count: int, rng: Generator
) -> Floats:
    """Return slots × draws × pulls. The highest of n samples of Beta(1, 1) is Beta(n, 1)."""
    alphas, betas = _compute_posteriors(successes, states.counts)
    alphas[UNSEEN_SLOT] = unseen_count
    slots, pulls = states.find_occupied_slots(unseen_count).nonzero()
    shape = draw_count, len(slots)
    numerators = rng.standard_gamma(alphas[slots, pulls], shape)
    denominators = numerators + rng.standard_gamma(betas[slots, pulls], shape)
    samples = np.full((len(alphas), draw_count, len(unseen_count)), NO_SAMPLE)
    samples[slots, :, pulls] = (numerators / denominators).T
    return samples
