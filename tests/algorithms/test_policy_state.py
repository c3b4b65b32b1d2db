"""A policy is consistent whenever user code runs, and its copies are independent."""

import copy
import pickle
import random
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support.policies import run_policy
from ucbm import (
    MOSS,
    QUCBM,
    UCB1,
    UCBM,
    InputError,
    OutOfTurnError,
    Pulled,
    RoundStarted,
    SubPhaseEnded,
    SubPhaseStarted,
    Thompson,
    restore,
    snapshot,
)

HORIZON = 450
SAVABLE_FACTORIES = {
    "ucb1": lambda **options: UCBM(5, 2, horizon=HORIZON, **options),
    "ranked-ucb1": lambda **options: UCBM(30, 13, UCB1(0.3), "queue", **options),
    "heap-moss": lambda **options: UCBM(15, 13, MOSS(), "sweep-short", **options),
    "rounds": lambda **options: QUCBM(2, 0.347, **options),
    "thompson-rounds": lambda **options: QUCBM(2, 0.205, Thompson(1), "queue", HORIZON, **options),
}
FACTORIES = SAVABLE_FACTORIES | {
    "numpy": lambda **options: UCBM(9, 4, Thompson(rng=np.random.default_rng(1)), **options),
    "numpy-two-slots": lambda **options: UCBM(
        9, 2, Thompson(rng=np.random.default_rng(1)), **options
    ),
    "namespace": lambda **options: UCBM(
        9, 3, Thompson(rng=wrap_methods(random.Random(1))), **options
    ),
    "inner": lambda **options: QUCBM(2, inner=lambda arms, horizon: UCBM(arms, 2), **options),
}
every_policy = pytest.mark.parametrize("create_policy", FACTORIES.values(), ids=FACTORIES)


def wrap_methods(rng):
    return SimpleNamespace(betavariate=rng.betavariate, random=rng.random)


def get_reward(arm):
    return (arm * 3 + 1) % 5 / 4


class ObserverError(Exception):
    pass


@pytest.mark.parametrize("create_policy", SAVABLE_FACTORIES.values(), ids=SAVABLE_FACTORIES)
def test_snapshot_inside_an_observer_resumes_the_run(create_policy):
    snapshots = []
    policy = create_policy(observer=lambda event: snapshots.append(snapshot(policy)))
    arms = run_policy(policy, get_reward, HORIZON)
    assert arms == run_policy(create_policy(), get_reward, HORIZON)
    for resumed in map(restore, snapshots):
        expected = arms[resumed.state.pulls :][:10]
        assert run_policy(resumed, get_reward, len(expected)) == expected


@every_policy
@pytest.mark.parametrize("event_type", [RoundStarted, SubPhaseStarted, Pulled, SubPhaseEnded])
def test_exception_in_an_observer_propagates_and_changes_nothing(create_policy, event_type):
    events, expected_events, arms, error_count = [], [], [], 0

    def observe_event(event):
        events.append(event)
        if isinstance(event, event_type):
            raise ObserverError

    policy = create_policy(observer=observe_event)
    while len(arms) < HORIZON:
        error_count += 1
        with suppress(ObserverError):
            arms.append(policy.select())
            policy.update(get_reward(arms[-1]))
            error_count -= 1
    assert arms == run_policy(create_policy(observer=expected_events.append), get_reward, HORIZON)
    assert events == expected_events
    assert error_count == sum(isinstance(event, event_type) for event in events)


@every_policy
def test_observer_may_call_select(create_policy):
    policy = create_policy(observer=lambda event: policy.select())
    expected = run_policy(create_policy(), get_reward, 300)
    assert run_policy(policy, get_reward, 300) == expected


def test_failed_inner_factory_is_retried():
    failures = [ObserverError(), None]

    def create_inner(arms, horizon):
        if failures and (error := failures.pop()):
            raise error
        return UCBM(arms, 2)

    policy = QUCBM(2, inner=create_inner)
    arms = run_policy(policy, get_reward, 66)
    with pytest.raises(ObserverError):
        policy.select()
    assert arms + run_policy(policy, get_reward, 200) == run_policy(QUCBM(2), get_reward, 266)


@every_policy
def test_copy_is_independent(create_policy):
    expected, policy = run_policy(create_policy(), get_reward, HORIZON), create_policy()
    run_policy(policy, get_reward, 37)
    policy.select()
    run_policy(copy.copy(policy), lambda arm: 1 - get_reward(arm), HORIZON - 37)
    assert run_policy(copy.copy(policy), get_reward, HORIZON - 37) == expected[37:]
    assert run_policy(policy, get_reward, HORIZON - 37) == expected[37:]


@pytest.mark.parametrize("create_policy", SAVABLE_FACTORIES.values(), ids=SAVABLE_FACTORIES)
def test_policy_can_be_pickled(create_policy):
    run_policy(policy := create_policy(), get_reward, 37)
    unpickled = pickle.loads(pickle.dumps(policy))
    assert run_policy(unpickled, get_reward, 300) == run_policy(policy, get_reward, 300)


@pytest.mark.parametrize("rng", [random, random.SystemRandom(), np.random])
def test_copy_shares_an_rng_that_cannot_be_copied(rng):
    policy = UCBM(9, 3, Thompson(rng=rng))
    assert len(run_policy(copy.copy(policy), get_reward, 20)) == 20
    assert policy.state.pulls == 0


@every_policy
def test_copy_shares_the_observer(create_policy):
    class EventLog(list):
        __call__ = list.append

    events = EventLog()
    copy.copy(create_policy(observer=events)).select()
    assert events


@every_policy
def test_update_accepts_only_the_selected_arm(create_policy):
    policy = create_policy()
    for expected_arm in run_policy(create_policy(), get_reward, 100):
        with pytest.raises(OutOfTurnError):
            policy.update(0, arm=expected_arm)
        assert policy.select() == expected_arm
        with pytest.raises(
            InputError, match=f"selected arm {expected_arm}, got {expected_arm + 1}"
        ):
            policy.update(0.5, arm=expected_arm + 1)
        with pytest.raises(InputError, match="reward must be"):
            policy.update(2, arm=expected_arm)
        policy.update(get_reward(expected_arm), arm=np.int64(expected_arm))
