"""Each inequality of our regret bound, against exact expectations and paths of the reference."""

from collections import defaultdict
from fractions import Fraction
from itertools import accumulate, combinations, product
from math import exp, log, sqrt, sumprod
from random import Random

import pytest

from ucbm import UCB1, UCBM, ProblemSize, compute_exact_regret
from ucbm.algorithms import bound_formulas as formulas
from ucbm.algorithms.exact_regret import SubPhaseSolver
from ucbm.algorithms.phases import count_subphases
from ucbm.algorithms.schedules import BUILT_IN_SCHEDULES
from ucbm.algorithms.transitions import plan_first_subphase, plan_next_subphase

SOLVER = SubPhaseSolver(UCB1())
GRID = [step / 10 for step in range(11)]


def compute_subphase_regrets(means, budget, pull_count):
    """Return the exact simple regret and cumulative regret of a sub-phase."""
    gaps = [max(means) - mean for mean in means]
    counts, probabilities = SOLVER.compute_outcome(tuple(means), budget, pull_count)
    return tuple(sumprod(weights, gaps) for weights in (probabilities, counts))


def iterate_memories(slot_count):
    """Yield means with one best arm, in the first or the last slot, because ties favour slot 0."""
    for (low, high), best_slot in product(combinations(GRID, 2), (0, slot_count - 1)):
        yield [high if slot == best_slot else low for slot in range(slot_count)]


@pytest.mark.parametrize(("mean", "n", "y"), list(product((0.1, 0.5), (2.5, 16), (0.3, 0.7))))
def test_hoeffding_bounds_exact_maximal_probability(mean, n, y):
    distribution, probability = {0: 1.0}, 0
    for count in range(1, 150):
        successors = defaultdict(float)
        for (total, weight), reward in product(distribution.items(), (0, 1)):
            successors[total + reward] += weight * (mean if reward else 1 - mean)
        crossed = [s for s in successors if count >= n and sqrt(n) * (s / count - mean) > y]
        probability += sum(map(successors.pop, crossed))
        distribution = successors
    assert 0 < probability <= exp(-2 * y * y)


@pytest.mark.parametrize(
    ("memory", "slot_count", "budget"), [(2, 2, 16), (2, 2, 64), (3, 3, 30), (3, 2, 60)]
)
def test_simple_regret_bound_exceeds_exact_maximum(memory, slot_count, budget):
    """Fewer slots than `memory` occur under `sweep-short`."""
    maximum = max(
        compute_subphase_regrets(m, budget, budget)[0] for m in iterate_memories(slot_count)
    )
    assert maximum <= formulas.compute_simple_regret_bound(memory, budget) < min(1, 25 * maximum)


@pytest.mark.parametrize(
    ("memory", "budget", "pull_count"), [(2, 8, 1), (2, 64, 16), (2, 64, 64), (3, 30, 30)]
)
def test_ucb1_regret_bound_exceeds_exact_maximum(memory, budget, pull_count):
    maximum = max(
        compute_subphase_regrets(m, budget, pull_count)[1] for m in iterate_memories(memory)
    )
    assert maximum <= formulas.compute_ucb1_regret_bound(memory, budget, pull_count) < 6 * maximum


def test_square_gap_bound_exceeds_exact_weighted_count():
    for low, high in combinations(GRID, 2):
        count = SOLVER.compute_outcome((low, high), 64, 64).expected_counts[0]
        assert (count - 1 - 1 / 4) * (high - low) ** 2 <= formulas.compute_square_gap_bound(64)


@pytest.mark.parametrize("schedule", BUILT_IN_SCHEDULES)
@pytest.mark.parametrize(
    ("means", "memory"), [((0.6, 0.5, 0.4, 0.3), 2), ((0.45, 0.4, 0.5, 0.6), 3)]
)
def test_expected_gap_is_at_most_exact_simple_regrets(means, memory, schedule):
    size = ProblemSize(len(means), memory)
    subphase_count, gaps, simple_regrets = count_subphases(*size), [], []
    distribution = {plan_first_subphase(size, BUILT_IN_SCHEDULES[schedule]): 1.0}
    for _ in range(2 * subphase_count):
        successors, gap, simple_regret = defaultdict(float), 0, 0
        for plan, probability in distribution.items():
            slot_means, budget = tuple(means[arm] for arm in plan.memory), plan.position.budget
            gap += probability * (max(means) - max(slot_means))
            simple_regret += probability * compute_subphase_regrets(slot_means, budget, budget)[0]
            weights = SOLVER.compute_outcome(slot_means, budget, budget)[1]
            for arm, weight in zip(plan.memory, weights, strict=True):
                successors[plan_next_subphase(size, plan, arm)] += probability * weight
        distribution = successors
        gaps.append(gap)
        simple_regrets.append(simple_regret)
    for index in range(subphase_count, 2 * subphase_count):
        assert gaps[index] <= sum(simple_regrets[:index])
    assert max(gaps[subphase_count:]) > 0


@pytest.mark.parametrize("schedule", BUILT_IN_SCHEDULES)
@pytest.mark.parametrize("pull_count", [5, 32, 75, 96])
def test_phase_sum_of_exact_subphase_bounds_exceeds_exact_regret(schedule, pull_count):
    """Phase 3 has a budget of 32, and follows 72 pulls. The instance's exact maxima replace ε and
    the UCB1 bound, so that no sub-phase is capped."""
    means, start = (0.6, 0.5, 0.4, 0.3), 72

    def compute_maximum(budget, count, index):
        memories = (pair for pair in product(means, repeat=2))
        return Fraction(max(compute_subphase_regrets(m, budget, count)[index] for m in memories))

    bound = formulas.sum_subphase_bounds(
        32,
        pull_count,
        3 * compute_maximum(16, 16, 0),
        compute_maximum(32, 32, 0),
        compute_maximum(32, 32, 1),
        compute_maximum(32, pull_count % 32, 1),
    )
    before, after = (
        compute_exact_regret(means, memory=2, horizon=horizon, schedule=schedule)
        for horizon in (start, start + pull_count)
    )
    assert after - before <= bound < pull_count / 2


def test_most_played_gap_is_bounded_on_reference_paths():
    """√n0·Δ ≤ Y(J, n0) + 2·Y(0, n0/4) + the early excesses + the tie term, with many ties."""
    rng, means, budget, n0, suboptimal_count = Random(0), (0.45, 0.55), 32, 15, 0
    for _ in range(300):
        rewards = [[rng.random() < mean for _ in range(budget)] for mean in means]
        policy, counts = UCBM(2, 2), [0, 0]
        for _ in range(budget):
            arm = policy.select()
            policy.update(rewards[arm][counts[arm]])
            counts[arm] += 1
        if counts[0] >= counts[1]:
            suboptimal_count += 1

            def compute_score(arm, n, rewards=rewards):
                errors = (s / k - means[arm] for k, s in enumerate(accumulate(rewards[arm]), 1))
                return sqrt(n) * max(
                    0, *(-x if arm else x for k, x in enumerate(errors, 1) if k >= n)
                )

            excess = sum(
                max(0, compute_score(1, s) ** 2 - log(n0) / 2) / sqrt(s) for s in (1, 2, 3)
            )
            scores = compute_score(0, n0) + 2 * compute_score(1, n0 / 4)
            remainder = sqrt(n0 / (2 * log(n0))) * excess + sqrt(2 * log(budget)) / (2 * n0)
            assert sqrt(n0) * (means[1] - means[0]) <= scores + remainder
    assert suboptimal_count > 50
