"""Arrays of pulls, and the sorted indices of a large memory, give the plain verdict."""

from math import inf, log, sqrt
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.runs import build_settings, draw_binary, draw_continuous, draw_five_levels
from ucbm.conformance.monitoring.block_statistics import BlockStatistics
from ucbm.conformance.monitoring.blocks import judge_blocks
from ucbm.conformance.monitoring.readings import UCB1Rule
from ucbm.conformance.monitoring.width_ranges import WidthRanges
from ucbm.testing import Judge, Reading, Stop

reward_models = st.sampled_from([draw_binary, draw_five_levels, draw_continuous])


def generate_arrays(settings, draw_reward, seed, is_damaged):
    """A damaged run has one reward changed, which a later decision may or may not reveal."""
    rng, arms, rewards = Random(seed), [], []
    policy = settings.reference(rng)
    for _ in range(settings.horizon):
        arms.append(policy.select())
        rewards.append(draw_reward(rng, (arms[-1] * 0.618) % 1))
        policy.update(rewards[-1])
    if is_damaged:
        step = rng.randrange(settings.horizon)
        rewards[step] = abs(rewards[step] - rng.choice([1, 0.05, 0.002]))
        arms[-rng.randint(1, 60)] = rng.choice([0, 1, 5, 500])
    return np.array(arms), np.array(rewards)


def split_blocks(arms, rewards, size):
    starts = range(0, len(arms), size)
    return [(arms[i : i + size], rewards[i : i + size]) for i in starts]


def get_outcome(judge, play):
    try:
        play()
    except Stop as stop:
        return stop.finding.step, judge.monitor.plan
    return judge.progress, judge.plan, judge.readings, judge.describe_state()


def play_each(judge, arms, rewards):
    for arm, reward in zip(arms.tolist(), rewards.tolist(), strict=True):
        judge.pull(arm, reward)


@pytest.mark.parametrize("allocator", ["ucb1", "moss", "thompson"])
@given(
    st.sampled_from([(3, 2), (6, 3), (12, 7), (4, 4), (None, 2), (27, 26), (70, 70)]),
    reward_models,
    st.integers(0, 1_000),
    st.booleans(),
    st.sampled_from([45, 333, 5_000]),
)
def test_blocks_equal_single_pulls(allocator, size, draw_reward, seed, is_damaged, block_size):
    settings = build_settings(allocator, *size, horizon=250 if allocator == "thompson" else 1_000)
    arms, rewards = generate_arrays(settings, draw_reward, seed, is_damaged)
    single, blocked, blocks = (
        Judge(settings),
        Judge(settings),
        split_blocks(arms, rewards, block_size),
    )
    expected = get_outcome(single, lambda: play_each(single, arms, rewards))
    actual = get_outcome(blocked, lambda: judge_blocks(blocked, blocks))
    assert actual == expected


def iterate_decisions(allocator, slot_count, arms, rewards):
    """An independent oracle for M = K: each step, with every slot's mean and bonus."""
    counts, totals = np.zeros(slot_count), np.zeros(slot_count)
    for step, (arm, reward) in enumerate(zip(arms, rewards, strict=True)):
        if step >= slot_count and allocator == "ucb1":
            yield step, totals / counts, sqrt(2 * log(step)) / np.sqrt(counts)
        elif step >= slot_count:
            logarithms = np.log(len(arms) / (slot_count * counts)).clip(min=0)
            yield step, totals / counts, np.sqrt(logarithms / counts)
        counts[arm] += 1
        totals[arm] += reward


@pytest.mark.parametrize("allocator", ["ucb1", "moss"])
@pytest.mark.parametrize("draw_reward", [draw_binary, draw_continuous])
@pytest.mark.parametrize("seed", range(4))
def test_large_memory_fails_at_the_first_lower_index(allocator, draw_reward, seed):
    settings = build_settings(allocator, 90, 90, horizon=2_500)
    arms, rewards = generate_arrays(settings, draw_reward, seed, is_damaged=False)
    step = 1_500 + 100 * seed
    rewards[step:] = rewards[step:] * 0.9 + 0.03
    expected_step = next(
        step + 1
        for step, means, bonuses in iterate_decisions(allocator, 90, arms, rewards)
        if (means + bonuses)[arms[step]] + 1e-6 < (means + bonuses).max()
    )
    single, blocked = Judge(settings), Judge(settings)
    single.monitor.index_check.readings = blocked.monitor.index_check.readings = [Reading()]
    assert get_outcome(single, lambda: play_each(single, arms, rewards))[0] == expected_step
    assert (
        get_outcome(blocked, lambda: judge_blocks(blocked, [(arms, rewards)]))[0] == expected_step
    )


@pytest.mark.parametrize("allocator", ["ucb1", "moss"])
@pytest.mark.parametrize("block_size", [7, 1_000])
def test_width_range_equals_the_bounds_of_all_decisions(allocator, block_size):
    settings = build_settings(allocator, 4, 4, horizon=200)
    arms, rewards = generate_arrays(settings, draw_continuous, 0, is_damaged=False)
    minimum, maximum = 0.0, inf
    for step, means, bonuses in iterate_decisions(allocator, 4, arms, rewards):
        gaps, slopes = means - means[arms[step]] - 1e-6, bonuses[arms[step]] - bonuses
        minimum = max([minimum, *(gaps[slopes > 0] / slopes[slopes > 0])])
        maximum = min([maximum, *(gaps[slopes < 0] / slopes[slopes < 0])])
    blocks = split_blocks(arms, rewards, block_size)
    ranges = judge_blocks(Judge(settings), blocks, lambda: WidthRanges(1e-6, is_exhaustive=True))
    assert 0.9 < minimum <= 1 <= maximum < 1.1
    assert ranges.get_range(Reading()) == pytest.approx((minimum, maximum))


@pytest.mark.parametrize("level_count", [2, 1_000])
@pytest.mark.parametrize("quantile", [0.5, 0.999, 1])
def test_screening_finds_the_first_shortfall_among_random_pulls(level_count, quantile):
    rng, slot_count = np.random.default_rng(0), 200
    arms = np.concatenate([np.arange(slot_count), rng.integers(slot_count, size=2_000)])
    rewards = rng.integers(level_count, size=len(arms)) / (level_count - 1)
    shortfalls = np.array(
        [
            (means + bonuses).max() - (means + bonuses)[arms[step]]
            for step, means, bonuses in iterate_decisions("ucb1", slot_count, arms, rewards)
        ]
    )
    tolerance = np.quantile(shortfalls, quantile) + 1e-9
    judge = Judge(build_settings("ucb1", slot_count, slot_count, len(arms)))
    play_each(judge, arms[:slot_count], rewards[:slot_count])
    block = BlockStatistics(judge.subphase, arms[slot_count:], rewards[slot_count:])
    expected_count = [*(shortfalls > tolerance), True].index(True)
    assert block.count_valid_pulls(UCB1Rule(1.0, 1.0, 0), tolerance) == expected_count
