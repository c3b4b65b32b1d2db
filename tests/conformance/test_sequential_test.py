"""The statistical test of Thompson sampling. tests/benchmarks/thompson_power.py measures it."""

import copy
from random import Random

import numpy as np
import pytest
from scipy import integrate, stats

from ucbm.conformance.monitoring.posterior_models import (
    SLOT_STATISTICS,
    BetaParameters,
    SubPhasePulls,
    compute_selection_probabilities,
    fit_posterior,
)
from ucbm.conformance.monitoring.sequential_test import SequentialTest
from ucbm.conformance.monitoring.thompson.batches import PullBatch, Segment
from ucbm.conformance.monitoring.thompson.likelihood_ratios import LikelihoodRatios
from ucbm.conformance.monitoring.thompson.quadrature import compute_slot_probabilities
from ucbm.conformance.monitoring.thompson.selection_events import (
    EVENT_NAMES,
    ProbabilityBounds,
    estimate_thompson_probabilities,
    list_events,
)
from ucbm.conformance.monitoring.thompson.slot_statistics import (
    BatchStatistics,
    Carry,
    bound_trial_excess,
)
from ucbm.conformance.monitoring.wrong_posteriors import WRONG_POSTERIORS

MEANS = (0.46, 0.48, 0.5, 0.52, 0.54)
DISTANT_MEANS = (0.1, 0.5, 0.9)


def integrate_probability(posteriors, slots):
    """Return SciPy's probability that the highest sample is from one of `slots`."""
    alphas, betas = np.transpose(posteriors)

    def compute_density(x):
        values, densities = stats.beta.cdf(x, alphas, betas), stats.beta.pdf(x, alphas, betas)
        return sum(densities[slot] * np.delete(values, slot).prod() for slot in slots)

    return integrate.quad(compute_density, 0, 1, epsabs=1e-13)[0]


def build_statistics(pulls, min_slot_count, max_slot_count):
    slots, rewards = map(list, zip(*pulls, strict=True))
    batch = PullBatch([Segment(0, 0, 1, min_slot_count, max_slot_count, False, 0)], slots, slots)
    batch.rewards.extend(rewards)
    return BatchStatistics(batch, Carry(), 0.0, 1e-7)


def build_next_state(pulls, min_slot_count, max_slot_count):
    statistics = build_statistics([*pulls, (1, 0)], min_slot_count, max_slot_count)
    return statistics.compute_states(np.array([len(pulls)]))


def select_by_sampling(rng, successes, failures):
    samples = [rng.betavariate(1 + s, 1 + f) for s, f in zip(successes, failures, strict=True)]
    return samples.index(max(samples))


def select_uniformly(rng, successes, _failures):
    return rng.randrange(len(successes))


def select_greedily(_rng, successes, failures):
    means = [(1 + s) / (2 + s + f) for s, f in zip(successes, failures, strict=True)]
    return means.index(max(means))


def select_round_robin(_rng, successes, failures):
    return (sum(successes) + sum(failures)) % len(successes)


def generate_log(stages, means=MEANS, seed=0, fractional_rows=()):
    """Each stage is a selection function and its pull count. Fractional rewards are the means."""
    rng, successes, failures = Random(seed), [0] * len(means), [0] * len(means)
    arms, rewards = [], []
    for select_arm, pull_count in stages:
        for _ in range(pull_count):
            arm = select_arm(rng, successes, failures)
            is_success = rng.random() < means[arm]
            (successes if is_success else failures)[arm] += 1
            rewards.append(means[arm] if len(arms) in fractional_rows else float(is_success))
            arms.append(arm)
    return arms, rewards


def run_test(log, slot_count=None, **options):
    test = SequentialTest(**options)
    test.start_subphase(slot_count or len(MEANS), slot_count or len(MEANS), None)
    return test.observe_many(*log) or test.flush(), test.get_evidence()


@pytest.mark.parametrize("slot_count", [2, 3, 30])
def test_quadrature_matches_scipy(slot_count):
    pulls = [(1, 1), (2, 0), (1, 1), (1, 0), (2, 0), (2, 0), (1, 1)]
    probabilities = compute_slot_probabilities(build_next_state(pulls, slot_count, slot_count))
    posteriors = [(4, 2), (1, 4), *[(1, 1)] * (slot_count - 2)]
    expected = [integrate_probability(posteriors, [slot]) for slot in (0, 1)]
    assert probabilities[:, 0] == pytest.approx([1 - sum(expected), *expected], abs=1e-11)


@pytest.mark.parametrize(
    ("last_reward", "min_slot_count", "max_slot_count", "extreme_posteriors"),
    [
        (1, 4, 4, [[(22, 11), (4, 3), (1, 1), (1, 1)]] * 2),
        (0.3, 3, 3, [[(21, 12), (4, 3), (1, 1)], [(22, 11), (4, 3), (1, 1)]]),
        (1, 2, 4, [[(22, 11), (4, 3), (1, 1), (1, 1)], [(22, 11), (4, 3)]]),
    ],
    ids=["exact", "hidden-trial", "unknown-size"],
)
def test_reference_draws_match_scipy(
    last_reward, min_slot_count, max_slot_count, extreme_posteriors
):
    pulls = [(1, 1)] * 20 + [(1, 0)] * 10 + [(2, 1)] * 3 + [(2, 0)] * 2 + [(1, last_reward)]
    states = build_next_state(pulls, min_slot_count, max_slot_count)
    rng, event = np.random.default_rng(0), EVENT_NAMES.index("a most played arm")
    lower, upper, _ = estimate_thompson_probabilities(states, list_events(states), 100_000, rng)
    expected = [integrate_probability(posteriors, [0]) for posteriors in extreme_posteriors]
    assert [lower[event, 0], upper[event, 0]] == pytest.approx(expected, abs=0.006)


def test_tail_bound_exceeds_the_probability():
    pulls = [(2, 0)] * 30 + [(2, 1)] * 10 + [(1, 1)] * 45 + [(1, 0)] * 15 + [(2, 0)]
    rows, log_bounds = build_statistics(pulls, 2, 2).bound_switch_probabilities()
    probability = integrate_probability([(11, 31), (46, 16)], [0])
    assert rows.tolist() == [40, 100]
    assert probability < np.exp(log_bounds[-1]) < probability**0.75


@pytest.mark.parametrize(
    ("trial_count", "reward"), [(20, 1e-3), (20, 0.5), (1_000, 0.01), (100_000, 0.3)]
)
def test_hidden_trial_bound_holds_for_binomial_trials(trial_count, reward):
    trials = stats.binom(trial_count, reward)
    bound = bound_trial_excess(trials.var(), 0.01)
    assert trials.sf(trials.mean() + bound) < 0.01


def test_deviations_of_opposite_signs_do_not_cancel():
    contexts, indices = np.repeat([0, 1], 20_000), np.arange(40_000)
    has_occurred = indices % 100 < np.where(contexts, 47, 53)
    null = ProbabilityBounds(np.array(0.5), np.array(0.5))
    pooled, separate = LikelihoodRatios(1), LikelihoodRatios(1)
    pooled.add_observations(np.array(0), 0 * contexts, has_occurred, null)
    separate.add_observations(np.array(0), contexts, has_occurred, null)
    assert pooled.find_deviation(0.5) is None
    assert abs(separate.find_deviation(1e-20).observed_frequency - 0.5) == pytest.approx(0.03)


def test_correct_log_passes_with_evidence():
    rejection, evidence = run_test(generate_log([(select_by_sampling, 10_000)]))
    assert rejection is None
    assert evidence.is_sufficient
    assert evidence.describe_power().startswith("10,000 of 10,000 pulls were compared")


@pytest.mark.parametrize("select_arm", [select_uniformly, select_greedily, select_round_robin])
@pytest.mark.parametrize("correct_count", [0, 400, 9_000])
def test_fault_is_rejected_wherever_it_starts(select_arm, correct_count):
    log = generate_log([(select_by_sampling, correct_count), (select_arm, 3_000)], [0.5] * 5)
    rejection, _ = run_test(log)
    assert rejection.pull_count > correct_count


def test_one_improbable_pull_is_rejected_with_its_number():
    arms, rewards = [0] * 60 + [1] * 60 + [0], [0.0] * 60 + [1.0] * 60 + [0.0]
    test = SequentialTest()
    test.start_subphase(2, 2, None, first_tested_clock=len(arms))
    assert (test.observe_many(arms, rewards) or test.flush()).message.startswith("pull 121 selects")


def test_uniform_selection_is_rejected_on_a_large_memory():
    rng = np.random.default_rng(0)
    log = rng.integers(5_000, size=20_000), rng.integers(2, size=20_000)
    assert run_test(log, 5_000)[0] is not None


@pytest.mark.parametrize(
    ("select_arm", "row_count", "missing"),
    [
        (select_uniformly, 20, "20 pulls do not rule out uniform selection"),
        (select_greedily, 10, "10 pulls do not rule out uniform or greedy selection"),
    ],
)
def test_short_log_has_insufficient_evidence(select_arm, row_count, missing):
    rejection, evidence = run_test(generate_log([(select_arm, row_count)]))
    assert (rejection, evidence.describe_missing()) == (None, missing)


@pytest.mark.parametrize("fractional_row", [0, 500])
def test_one_fractional_reward_leaves_the_test_on(fractional_row):
    options = {"fractional_rows": [fractional_row]}
    rejection, evidence = run_test(generate_log([(select_by_sampling, 3_000)], **options))
    assert (rejection, evidence.is_sufficient) == (None, True)
    stages = [(select_by_sampling, 1_000), (select_uniformly, 2_000)]
    assert run_test(generate_log(stages, **options))[0] is not None


def test_fractional_rewards_reject_a_gross_fault_and_support_no_pass():
    options = {"means": DISTANT_MEANS, "fractional_rows": range(3_000)}
    rejection, evidence = run_test(generate_log([(select_by_sampling, 3_000)], **options), 3)
    assert rejection is None
    assert evidence.describe_missing().startswith("rewards strictly between 0 and 1")
    assert run_test(generate_log([(select_uniformly, 3_000)], **options), 3)[0] is not None


def test_reward_error_admits_trials_that_rounding_hides():
    arms, rewards = generate_log([(select_by_sampling, 3_000)], (0.3, 0.35, 0.4))
    log = arms, np.zeros_like(rewards)
    assert run_test(log, 3)[0] is not None
    assert run_test(log, 3, reward_error=0.5)[0] is None


@pytest.mark.parametrize("reward_error", [5e-7, 0.005, 0.05])
def test_gross_fault_is_rejected_despite_a_reward_error(reward_error):
    log = generate_log([(select_by_sampling, 3_000), (select_uniformly, 2_000)], (0.3, 0.5, 0.7))
    assert run_test(log, 3, reward_error=reward_error)[0] is not None


def test_result_is_independent_of_the_chunks_and_survives_a_copy():
    arms, rewards = generate_log([(select_by_sampling, 700), (select_uniformly, 900)])
    test = SequentialTest()
    test.start_subphase(5, 5, None)
    for arm, reward in zip(arms[:600], rewards[:600], strict=True):
        test.observe(arm, reward)
    test = copy.deepcopy(test)
    rejection = test.observe_many(np.array(arms[600:]), np.array(rewards[600:]))
    assert rejection is not None
    assert (rejection, test.get_evidence()) == run_test((arms, rewards))


def test_false_positive_rate_is_below_an_observable_risk():
    """The memory is one slot short of its declared maximum, and some trials are hidden."""
    rejection_count = 0
    for seed in range(40):
        test = SequentialTest(risk=0.5)
        for number in range(8):
            stages, fractional_rows = [(select_by_sampling, 40)], range(number, 40, 17)
            test.start_subphase(3 - number % 2, 3 + number % 2, 0)
            test.observe_many(*generate_log(stages, MEANS[:3], 8 * seed + number, fractional_rows))
        rejection_count += test.flush() is not None
    assert rejection_count <= 4


def generate_subphases(posterior, subphase_count=4_000):
    rng, rows = np.random.default_rng(0), np.arange(subphase_count)
    totals, counts = np.zeros((2, subphase_count, 2))
    arms, rewards = np.zeros((subphase_count, 8), int), rng.integers(2, size=(subphase_count, 8))
    for clock in range(8):
        arms[:, clock] = rng.beta(*posterior(totals, counts)).argmax(axis=1)
        totals[rows, arms[:, clock]] += rewards[:, clock]
        counts[rows, arms[:, clock]] += 1
    return [SubPhasePulls(2, *pulls) for pulls in zip(arms.tolist(), rewards.tolist(), strict=True)]


@pytest.mark.parametrize("name", WRONG_POSTERIORS)
def test_model_probabilities_match_scipy(name):
    slots, posterior = [(0, 0), (0, 0), (2, 3), (1, 4)], WRONG_POSTERIORS[name]
    slot_counts = np.array([[slots.count(slot) for slot in SLOT_STATISTICS]], dtype=float)
    probability = compute_selection_probabilities(slot_counts, posterior)[0, 0]
    expected = integrate_probability([posterior(*slot) for slot in slots], [0, 1])
    assert probability == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("posterior", "model"),
    [
        (BetaParameters().compute_posterior, "thompson"),
        (WRONG_POSTERIORS["jeffreys-prior"], "jeffreys-prior"),
        (WRONG_POSTERIORS["heavy-prior"], "heavy-prior"),
        (BetaParameters(1e7, 1e7, 1e7, 1e7).compute_posterior, "thompson-greedy"),
    ],
)
def test_listed_model_is_named(posterior, model):
    assert fit_posterior(generate_subphases(posterior)).model == model


def test_unlisted_model_is_estimated_and_not_named():
    parameters = BetaParameters(1, 1, 3, 3)
    fit = fit_posterior(generate_subphases(parameters.compute_posterior, 20_000))
    assert (fit.model, fit.fits) == (None, True)
    assert list(fit.parameters) == pytest.approx(list(parameters), rel=0.2)
    assert parameters.describe() == "Beta(1 + 3·s, 1 + 3·(u − s))"
