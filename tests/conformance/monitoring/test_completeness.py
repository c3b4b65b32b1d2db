"""A conforming run passes, whichever freedoms it takes."""

from functools import reduce
from operator import or_
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support.runs import (
    RecordingRandomness,
    build_settings,
    draw_binary,
    draw_continuous,
    generate_pulls,
)
from ucbm import SubPhaseStarted
from ucbm.conformance.cases.round_plans import compute_exact_round
from ucbm.conformance.diagnosis.freedoms import CHOICES, READINGS
from ucbm.conformance.diagnosis.rules import REFERENCE
from ucbm.conformance.monitoring.judge import judge_pulls
from ucbm.testing import Judge, Reading, run_settings

GROUPS = READINGS + CHOICES


@pytest.mark.parametrize(
    ("freedom", "allocators"),
    [
        pytest.param(each, group.allocators, id=each.name)
        for group in GROUPS
        for each in group.alternatives
    ],
)
def test_each_freedom_passes(freedom, allocators):
    for seed, allocator in enumerate(sorted(allocators)):
        for arms, memory in (6, 3), (None, 2):
            settings = build_settings(allocator, arms, memory, horizon=230)
            pulls = generate_pulls(settings, freedom.rules, seed=seed, has_samples=True)
            assert judge_pulls(settings, Reading(), pulls) is None


@given(run_settings(max_horizon=500), st.data(), st.sampled_from([draw_binary, draw_continuous]))
def test_combined_freedoms_pass(settings, data, draw_reward):
    groups = [group for group in GROUPS if settings.allocator in group.allocators]
    choices = [[REFERENCE, *(each.rules for each in group.alternatives)] for group in groups]
    rules = reduce(or_, (data.draw(st.sampled_from(each)) for each in choices))
    assert judge_pulls(settings, Reading(), generate_pulls(settings, rules, draw_reward)) is None


def play_announced_reference(settings, seed):
    """Return whether the strictest reading explains the reference, with memories and samples."""
    reading = Reading(tolerance=1e-12, schedule=settings.schedule)
    judge, rng, randomness = Judge(settings, reading), Random(seed), RecordingRandomness(seed)

    def announce(event):
        if isinstance(event, SubPhaseStarted):
            judge.announce(event.memory)

    policy = settings.reference(randomness, announce)
    for step in range(settings.horizon):
        randomness.samples = []
        arm = policy.select()
        reward = float(rng.random() < (arm + step // 50) % 5 / 4)
        judge.pull(arm, reward, randomness.samples)
        policy.update(reward)
    expected = settings.horizon, compute_exact_round, reading
    return (judge.pull_count, judge.plan, judge.reading) == expected


@given(run_settings(max_horizon=600), st.integers(0, 100))
def test_reference_satisfies_the_strictest_reading(settings, seed):
    assert play_announced_reference(settings, seed)


@pytest.mark.parametrize("allocator", ["ucb1", "moss", "thompson"])
def test_reference_passes_in_late_phases_and_at_the_end_of_a_round(allocator):
    assert play_announced_reference(build_settings(allocator, 3, 2, horizon=9_000), 0)
    for horizon in (419, 420, 421):
        settings = replace(build_settings(allocator, None, 2, horizon), schedule="queue")
        assert play_announced_reference(settings, 0)


def test_judge_can_be_an_observer():
    settings = build_settings(arms=5, memory=2, horizon=300)
    judge = Judge(settings)
    policy = settings.reference(observer=judge.observe)
    for _ in range(settings.horizon):
        policy.update(policy.select() / 4)
    assert judge.pull_count == 300
    assert (judge.progress.boundary_count, judge.progress.max_phase) == (13, 4)
