"""Every baseline has the call order, the validation and the copy semantics of UCB-M."""

import copy
import math
import subprocess
import sys
from functools import partial
from random import Random

import pytest

from tests.support.policies import run_on_rewards
from ucbm import InputError, OutOfTurnError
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

BERNOULLI_FACTORIES = [Herschkorn, MRun, NonRecallingMRun, MLearning]
FACTORIES = [
    *BERNOULLI_FACTORIES,
    QRM2,
    qucb_m_over_constant_space,
    partial(UCBConstantSpace, 3),
    partial(unconstrained, 3),
]


@pytest.mark.parametrize("create_policy", FACTORIES)
@pytest.mark.parametrize("horizon", [1, 2, 30])
def test_each_pull_is_one_select_and_one_update_up_to_the_horizon(create_policy, horizon):
    policy = create_policy(horizon=horizon)
    for step in range(horizon):
        with pytest.raises(OutOfTurnError):
            policy.update(1)
        assert policy.select() == policy.select()
        policy.update(step % 2)
    with pytest.raises(OutOfTurnError):
        policy.select()


@pytest.mark.parametrize("create_policy", FACTORIES)
def test_an_invalid_reward_changes_nothing(create_policy):
    rewards = [0, 1, 0, 0, 1, 1, 0, 0, 0, 1] * 3
    policy, arms = create_policy(horizon=30), []
    for reward in rewards:
        arms.append(policy.select())
        for invalid_reward in math.nan, -1, 1.0000001, "1":
            with pytest.raises(InputError):
                policy.update(invalid_reward)
        policy.update(reward)
    assert arms == run_on_rewards(create_policy(horizon=30), rewards)


@pytest.mark.parametrize("create_policy", BERNOULLI_FACTORIES)
def test_rules_that_count_failures_reject_a_fractional_reward(create_policy):
    policy = create_policy(horizon=9)
    policy.select()
    with pytest.raises(InputError, match="0 or 1"):
        policy.update(0.5)


@pytest.mark.parametrize("create_policy", FACTORIES)
@pytest.mark.parametrize("horizon", [0, 2.5])
def test_an_invalid_horizon_is_rejected(create_policy, horizon):
    with pytest.raises(InputError, match="horizon"):
        create_policy(horizon=horizon)


@pytest.mark.parametrize("create_policy", FACTORIES)
def test_update_rejects_an_arm_other_than_the_selected_one(create_policy):
    rewards = [0, 1, 0, 0, 1, 1, 0, 0, 0, 1] * 3
    policy, arms = create_policy(horizon=30), []
    for reward in rewards:
        arms.append(arm := policy.select())
        with pytest.raises(InputError, match=f"arm must be the selected arm {arm}, got {arm + 1}"):
            policy.update(1 - reward, arm=arm + 1)
        policy.update(reward, arm=arm)
    assert arms == run_on_rewards(create_policy(horizon=30), rewards)


@pytest.mark.parametrize("create_policy", FACTORIES)
@pytest.mark.parametrize("prefix_length", [0, 7, 200])
def test_a_copy_and_its_original_continue_independently(create_policy, prefix_length):
    rng = Random(0)
    prefix = rng.choices([0, 1], k=prefix_length)
    original = create_policy(horizon=1000)
    run_on_rewards(original, prefix)
    original.select()
    for policy in copy.copy(original), copy.deepcopy(original), original:
        rewards = rng.choices([0, 1], k=800)
        expected = run_on_rewards(create_policy(horizon=1000), prefix + rewards)[prefix_length:]
        assert run_on_rewards(policy, rewards) == expected


def test_the_baselines_load_no_numerical_library():
    code = "import sys, ucbm.baselines; print({'numpy', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
