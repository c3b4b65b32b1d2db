"""Test each baseline on a worked example of its rule, and against a published property."""

import math
import tracemalloc
from collections import defaultdict
from itertools import groupby
from random import Random
from statistics import fmean, stdev

import pytest

from tests.support.policies import run_on_rewards, run_policy
from ucbm import MOSS, UCB1, Thompson
from ucbm.baselines import (
    QRM2,
    Herschkorn,
    MLearning,
    MRun,
    NonRecallingMRun,
    UCBConstantSpace,
    qucb_m_over_constant_space,
    unconstrained,
)


def run_on_digits(policy, rewards):
    """Return the arms pulled on `rewards`. Both are strings of digits."""
    return "".join(map(str, run_on_rewards(policy, [*map(int, rewards)])))


def run_on_bernoulli_arms(policy, means, pulls, seed):
    """Return the mean of the arm of each pull."""
    rng = Random(seed)
    return [means[arm] for arm in run_policy(policy, lambda arm: rng.random() < means[arm], pulls)]


def create_uniform_reservoir(seed):
    return defaultdict(Random(f"arms {seed}").random)


def list_visits(arms):
    return [(arm, len(list(run))) for arm, run in groupby(arms)]


def test_constant_space_halves_precision_skips_dominated_arms_and_commits():
    # L = 3·ln 10^4 = 27.63, so visits last ⌈8L⌉ = 222 pulls and then ⌈32L⌉ = 885. In round 2 arm 0
    # is dominated once √(L/2n) < 0.875 − 0.25, at n = 36. Arm 1 has a gap of 0.375 > g_2.
    arms = run_policy(UCBConstantSpace(3, 10**4), [0.0, 0.5, 0.875].__getitem__, 10**4)
    assert list_visits(arms) == [(0, 222), (1, 222), (2, 222), (0, 36), (1, 885), (2, 10**4 - 1587)]


def test_constant_space_has_regret_that_grows_as_log_t():
    means = [0.2, 0.9, 0.5]

    def compute_regret(horizon, seed):
        pulled = run_on_bernoulli_arms(UCBConstantSpace(3, horizon), means, 20_000, seed)
        assert set(pulled[10_000:]) == {0.9}, "the policy must have committed to the best arm"
        return sum(0.9 - mean for mean in pulled)

    short, long = (
        fmean(compute_regret(horizon, seed) for seed in range(5)) for horizon in (10**5, 10**15)
    )
    assert long / short == pytest.approx(3, rel=0.15)


def test_constant_space_memory_is_independent_of_the_arm_count():
    tracemalloc.start()
    policy = UCBConstantSpace(10**9, 50_000)
    for _ in range(50_000):
        arm = policy.select()
        policy.update(0.5)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert arm > 150
    assert peak < 3000


def test_herschkorn_discards_the_ith_arm_after_i_consecutive_failures():
    assert (
        run_on_digits(Herschkorn(), "110" + "0100" + "001000" + "0")
        == "000" + "1111" + "222222" + "3"
    )


def test_herschkorn_never_recalls_and_its_average_reward_increases():
    rng = Random(0)
    arms = run_policy(Herschkorn(), lambda _: rng.random() < 0.3, 5000)
    assert arms == sorted(arms)
    runs = [
        run_on_bernoulli_arms(Herschkorn(), create_uniform_reservoir(s), 20_000, s)
        for s in range(40)
    ]
    averages = [fmean(fmean(run[:pulls]) for run in runs) for pulls in (20, 200, 2000, 20_000)]
    assert averages == sorted(averages)
    assert averages[-1] > 0.78


@pytest.mark.parametrize(
    ("rule", "rewards", "arms"),
    [  # At T = 16, m is 4 for a run and ⌈4·ln 16⌉ = 12 for learning.
        (MRun, "0 1111 000", "0 1111 111"),
        (MRun, "10 110 110 0 000", "00 111 222 3 111"),
        (NonRecallingMRun, "10 1110 0 0 0 1111 00", "00 1111 2 3 4 5555 55"),
        (MLearning, "0 111110 0 0 110 000", "0 111111 2 3 444 111"),
        (MLearning, "0 111110 0 0 10 0 00", "0 111111 2 3 44 5 11"),
        (MLearning, "110 0 11111111110 0", "000 1 22222222222 2"),
    ],
)
def test_berrys_rules_commit_at_their_limits(rule, rewards, arms):
    assert run_on_digits(rule(16), rewards.replace(" ", "")) == arms.replace(" ", "")


@pytest.mark.parametrize("rule", [MRun, NonRecallingMRun, MLearning])
def test_berrys_rules_have_regret_of_order_root_t_on_a_uniform_reservoir(rule):
    horizon, runs = 900, 600
    scaled = [
        (
            horizon
            - sum(run_on_bernoulli_arms(rule(horizon), create_uniform_reservoir(s), horizon, s))
        )
        / horizon**0.5
        for s in range(runs)
    ]
    assert math.sqrt(2) < fmean(scaled) < 3, "√(2T) is a lower bound for every policy"
    if rule is NonRecallingMRun:
        assert fmean(scaled) == pytest.approx(2, abs=0.1 + 3 * stdev(scaled) / runs**0.5)


def test_qrm2_restarts_moss_on_a_growing_pool_in_rounds_of_two_to_the_r():
    def get_reward(arm):
        return arm * 37 % 64 / 64

    pools = [2, 2, 3, 3, 4, 5, 6, 7, 9, 12]
    rounds = [
        run_policy(unconstrained(n, MOSS(), 2**r), get_reward, 2**r) for r, n in enumerate(pools, 1)
    ]
    assert run_policy(QRM2(), get_reward, 2046) == [arm for arms in rounds for arm in arms]


def test_qrm2_average_reward_exceeds_a_high_quantile():
    runs = [
        run_on_bernoulli_arms(QRM2(), create_uniform_reservoir(s), 16_382, s) for s in range(12)
    ]
    early, late = (fmean(fmean(run[:pulls]) for run in runs) for pulls in (254, 16_382))
    assert early < 0.85 < late


def test_qucb_m_over_constant_space_restarts_it_each_round():
    get_reward = [0.0, 1.0, 0.25, 0.5].__getitem__
    rounds = [(3, 66), (3, 132), (4, 264)]
    expected = [arm for n, t in rounds for arm in run_policy(UCBConstantSpace(n, t), get_reward, t)]
    assert run_policy(qucb_m_over_constant_space(memory=2), get_reward, 462) == expected


@pytest.mark.parametrize("allocator", [UCB1(), MOSS(), Thompson(seed=1)])
def test_an_unconstrained_allocator_pulls_a_suboptimal_arm_within_ucb1s_bound(allocator):
    means, horizon = [0.3, 0.7, 0.5], 20_000
    pulled = run_on_bernoulli_arms(unconstrained(3, allocator, horizon), means, horizon, seed=0)
    for mean in 0.3, 0.5:
        assert 0 < pulled.count(mean) < 8 * math.log(horizon) / (0.7 - mean) ** 2


def test_an_unconstrained_allocator_can_have_a_single_arm():
    assert run_on_digits(unconstrained(1), "0101") == "0000"
