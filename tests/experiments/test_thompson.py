"""The engine's Thompson sampling skips most samples, yet has the reference's distribution."""

from collections import defaultdict
from random import Random

import numpy as np
import pytest
from numba import njit
from scipy import stats

from ucbm import UCBM, Thompson
from ucbm.experiments import Algorithm, Finite, Setting, simulate
from ucbm.experiments.engine.beta_tails import (
    NOT_IN_TAIL,
    build_point,
    build_tail_envelope,
    draw_geometric_wait,
    sample_below_cutoff,
    sample_tail,
)
from ucbm.experiments.engine.environment import ACCUMULATOR_DTYPE, EnvironmentBatch
from ucbm.experiments.engine.slots import Slots, SubPhase
from ucbm.experiments.engine.thompson import run_thompson

SIGNIFICANCE_LEVEL = 1e-4


def assert_fits(observed, probabilities):
    """Apply a chi-squared test of goodness of fit, with the rare cells pooled."""
    expected = probabilities / probabilities.sum() * observed.sum()
    is_common = expected >= 10
    is_common[np.flatnonzero(is_common)[expected[is_common].argmin()]] &= is_common.all()
    cells = [np.append(v[is_common], v[~is_common].sum()) for v in (observed, expected)]
    assert stats.chisquare(*(v[cells[1] > 0] for v in cells)).pvalue > SIGNIFICANCE_LEVEL


def assert_same_distribution(actual, expected):
    """Apply a chi-squared test of homogeneity to each column, over up to 20 quantile bins."""
    for samples in zip(actual.T, expected.T, strict=True):
        edges = np.unique(np.quantile(np.concatenate(samples), np.linspace(0, 1, 21)))
        bins = [np.searchsorted(edges, sample) for sample in samples]
        table = np.array([np.bincount(b, minlength=len(edges)) for b in bins])
        assert stats.chi2_contingency(table[:, table.sum(axis=0) > 0]).pvalue > SIGNIFICANCE_LEVEL


@njit
def sample_with_envelope(rng, a, b, cutoff, samples):
    """Fill `samples`. Return whether there is an envelope."""
    envelope = build_tail_envelope(a, b, build_point(cutoff))
    wait = draw_geometric_wait(rng, envelope)
    for i in range(len(samples)):
        x = NOT_IN_TAIL if wait else sample_tail(rng, a, b, cutoff, envelope)
        wait = wait - 1 if wait else draw_geometric_wait(rng, envelope)
        samples[i] = sample_below_cutoff(rng, a, b, cutoff) if x == NOT_IN_TAIL else x
    return envelope.slope > 0


@pytest.mark.parametrize(
    ("a", "b", "tail_mass", "has_envelope"),
    [
        (1, 1, 0.1, False),
        (50, 1, 0.1, False),
        (1, 50, 0.1, True),
        (1, 2, 0.02, True),
        (3, 2, 0.05, True),
        (20, 30, 0.1, True),
        (20, 30, 0.6, False),
        (4, 10**6, 0.01, True),
        (10**9, 10**8, 0.05, True),
    ],
)
def test_envelope_samples_follow_the_beta_distribution(a, b, tail_mass, has_envelope):
    exact, samples = stats.beta(a, b), np.empty(300_000)
    cutoff = exact.isf(tail_mass)
    rng = np.random.default_rng(0)
    assert sample_with_envelope(rng, float(a), float(b), cutoff, samples) == has_envelope
    tail_masses = np.append(np.linspace(1, tail_mass, 20), np.linspace(tail_mass, 0, 21)[1:])
    assert_fits(np.histogram(samples, exact.isf(tail_masses))[0], -np.diff(tail_masses))


@njit
def run_trials(batch, slots, counts, totals, subphase, rng, pull_counts):
    for trial in range(len(pull_counts)):
        for slot in range(len(counts)):
            slots.counts[0, slot], slots.totals[0, slot] = counts[slot], totals[slot]
        run_thompson(batch, slots, subphase, rng)
        for slot in range(len(counts)):
            pull_counts[trial, slot] = slots.counts[0, slot] - counts[slot]


def sample_engine_pulls(successes, failures, means, pulls, trial_count):
    """Return each slot's number of pulls in each trial, starting from these statistics."""
    successes, failures, slot_count = np.array(successes), np.array(failures), len(successes)
    slots, pull_counts = (
        Slots.allocate(1, slot_count),
        np.zeros((trial_count, slot_count), np.int64),
    )
    slots.arm_means[0] = means
    batch = EnvironmentBatch(
        reward_keys=np.array([7]),
        best_mean=1.0,
        means=slots.arm_means,
        pull_counts=slots.arms,
        times=np.array([2**62]),
        curves=np.zeros((1, 0)),
        accumulators=np.zeros((1, 1), ACCUMULATOR_DTYPE),
        cancel_flag=np.zeros(1, bool),
    )
    subphase, rng = SubPhase(slot_count, pulls, pulls, 1.0), np.random.default_rng(1)
    run_trials(batch, slots, successes + failures, 1.0 * successes, subphase, rng, pull_counts)
    return pull_counts


def sample_reference_pulls(successes, failures, means, pulls, trial_count):
    """Return the same, from a sample of every posterior at every pull."""
    rng, rows, means = np.random.default_rng(2), np.arange(trial_count), np.array(means)
    a, b = (np.tile(1.0 + np.array(start), (trial_count, 1)) for start in (successes, failures))
    for _ in range(pulls):
        selected = rng.beta(a, b).argmax(axis=1)
        is_success = rng.random(trial_count) < means[selected]
        a[rows, selected] += is_success
        b[rows, selected] += ~is_success
    return a + b - 2 - successes - failures


@pytest.mark.parametrize(
    ("successes", "failures"),
    [
        ([0, 0, 0], [0, 0, 0]),
        ([40, 2], [0, 1]),
        ([3, 300, 0, 20, 1], [4, 60, 2, 9, 0]),
        ([500, 40, 42, 38, 5], [500, 60, 58, 62, 12]),
        ([2, 0, 0], [300, 200, 90]),
        ([990_000, 9_880, 95], [10_000, 120, 5]),
        ([20, 9], [30, 1]),
        ([500, 435], [500, 555]),  # Slot 1 is often selected below the threshold.
    ],
)
def test_one_decision_has_the_exact_probabilities(successes, failures):
    a, b = 1 + np.array(successes)[:, None], 1 + np.array(failures)[:, None]
    grid = np.unique(stats.beta.ppf(np.linspace(0, 1, 4001), a, b))
    cdf = stats.beta.cdf((grid[1:] + grid[:-1]) / 2, a, b)
    cell_masses = np.diff(stats.beta.cdf(grid, a, b))
    probabilities = [
        cell_masses[i] @ np.delete(cdf, i, axis=0).prod(axis=0) for i in range(len(successes))
    ]
    pull_counts = sample_engine_pulls(
        successes, failures, [0.5] * len(successes), pulls=1, trial_count=400_000
    )
    assert_fits(pull_counts.sum(axis=0), np.array(probabilities))


@pytest.mark.parametrize(
    ("successes", "failures", "means", "pulls"),
    [
        ([60, 12], [3, 5], [0, 0], 8),  # The leader's posterior falls within one block.
        ([200, 85, 80], [30, 25, 22], [0.2, 1, 0.5], 30),
        ([30, 1, 2], [6, 3, 3], [0.8, 1, 0.9], 40),  # Another slot rises above the threshold.
    ],
)
def test_decisions_follow_changing_statistics(successes, failures, means, pulls):
    actual = sample_engine_pulls(successes, failures, means, pulls, trial_count=100_000)
    expected = sample_reference_pulls(successes, failures, means, pulls, trial_count=30_000)
    assert_same_distribution(actual, expected)


def test_a_short_run_has_the_exact_distribution_of_pulls():
    means, horizon = (0.85, 0.55), 24
    x, weights = np.polynomial.legendre.leggauss(horizon)  # Exact for these polynomials.
    outcomes = [(s, f) for s in range(horizon) for f in range(horizon - s)]
    density = {r: stats.beta.pdf((x + 1) / 2, 1 + r[0], 1 + r[1]) * weights / 2 for r in outcomes}
    cdf = {r: stats.beta.cdf((x + 1) / 2, 1 + r[0], 1 + r[1]) for r in outcomes}
    states = {(0, 0, 0, 0): 1.0}
    for _ in range(horizon):
        states, previous_states = defaultdict(float), states
        for (s, f, t, g), probability in previous_states.items():
            first = density[s, f] @ cdf[t, g]
            states[s + 1, f, t, g] += probability * first * means[0]
            states[s, f + 1, t, g] += probability * first * (1 - means[0])
            states[s, f, t + 1, g] += probability * (1 - first) * means[1]
            states[s, f, t, g + 1] += probability * (1 - first) * (1 - means[1])
    probabilities = np.bincount([s + f for s, f, _, _ in states], list(states.values()))
    pull_counts = sample_engine_pulls([0, 0], [0, 0], means, horizon, trial_count=250_000)
    assert_fits(np.bincount(pull_counts[:, 0], minlength=horizon + 1), probabilities)


def test_a_long_run_pulls_each_arm_as_the_definition_does():
    means, horizon = [0.9, 0.87, 0.7, 0.3], 2000
    algorithm = Algorithm("unconstrained", allocator="thompson")
    actual = simulate(Setting(Finite(means), algorithm, horizon, runs=2500), jobs=1).pulls
    expected = sample_reference_pulls([0] * 4, [0] * 4, means, horizon, trial_count=800)
    assert_same_distribution(actual, expected)


@pytest.mark.parametrize(("memory", "schedule"), [(2, "queue"), (4, "sweep-short")])
def test_ts_m_pulls_each_arm_as_the_reference_does(memory, schedule):
    means, horizon, rng = [0.9, 0.7, 0.5, 0.4, 0.1], 300, Random(0)
    expected = np.zeros((300, len(means)))
    for pulls in expected:
        order = rng.sample(range(len(means)), len(means))
        policy = UCBM(len(means), memory, Thompson(rng=rng), schedule)
        for _ in range(horizon):
            arm = order[policy.select()]
            policy.update(rng.random() < means[arm])
            pulls[arm] += 1
    algorithm = Algorithm("ucb-m", memory, "thompson", schedule=schedule)
    actual = simulate(Setting(Finite(means), algorithm, horizon, runs=1500), jobs=1).pulls
    assert_same_distribution(actual, expected)
