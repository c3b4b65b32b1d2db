from decimal import Decimal
from fractions import Fraction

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
    SubPhaseEnded,
    SubPhaseStarted,
    Thompson,
    snapshot,
)
from ucbm.algorithms.parameters import validate_size

REWARDS = [0.25, 0.5, 0, 1, 0.75, 0.5]


def run_example(policy, horizon):
    return "".join(map(str, run_policy(policy, REWARDS.__getitem__, horizon)))


def test_the_worked_example():
    ucb1 = "012102101120110 134341343314334 350335033533305 301331033133301333313303313333"
    moss = "012102101120111 134341343314333 350353033533333"
    assert run_example(UCBM(6, 3), 75) == ucb1.replace(" ", "")
    assert run_example(UCBM(6, 3, MOSS()), 45) == moss.replace(" ", "")


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [("sweep", "012 134 350 301 324 350"), ("queue", "012 134 350 321 345 302")],
)
def test_memories_of_the_worked_example(schedule, expected):
    events = []
    run_example(UCBM(6, 3, schedule=schedule, observer=events.append), 135)
    started = [event for event in events if isinstance(event, SubPhaseStarted)]
    assert " ".join("".join(map(str, event.memory)) for event in started) == expected
    assert [event[:3] for event in started] == [(w, j, 15 * w) for w in (1, 2) for j in range(3)]


def test_events_are_emitted_once_and_in_order():
    events = []
    policy = UCBM(3, 2, horizon=9, observer=events.append)
    policy.select()
    arms = run_example(policy, 9)
    assert events == [
        SubPhaseStarted(1, 0, 8, (0, 1)),
        *(Pulled(int(arm), REWARDS[int(arm)]) for arm in arms[:8]),
        SubPhaseEnded(1),
        SubPhaseStarted(1, 1, 8, (1, 2)),
        Pulled(1, 0.5),
    ]


def test_state_is_an_immutable_copy():
    policy = UCBM(6, 3)
    run_example(policy, 48)
    state = policy.state
    assert state[:-1] == (48, None, 2, 0, 30, (3, 0, 1), (1, 1, 1), (1, 0.25, 0.5))
    run_example(policy, 1)
    assert state.counts == (1, 1, 1)
    with pytest.raises(AttributeError):
        state.phase = 3


def test_finished_run_stays_in_its_last_subphase():
    policy = UCBM(3, 2, horizon=8)
    run_example(policy, 8)
    assert (policy.state.subphase, sum(policy.state.counts)) == (0, 8)


def test_unconstrained_run_has_one_unbounded_subphase():
    policy = UCBM(3, 3)
    run_example(policy, 100)
    assert (policy.state.budget, policy.state.memory, sum(policy.state.counts)) == (
        None,
        (0, 1, 2),
        100,
    )


@pytest.mark.parametrize(
    "create_policy",
    [lambda: UCBM(5, 2), lambda: UCBM(5, 2, Thompson(1)), lambda: QUCBM(2, 0.3, MOSS())],
)
@pytest.mark.parametrize(
    "reward",
    [float("nan"), float("inf"), -1, 1.0000001, "1", None, 1j, Decimal("NaN"), np.ones(2)],
    ids=repr,
)
def test_invalid_reward_changes_nothing(create_policy, reward):
    policy = create_policy()
    run_example(policy, 3)
    policy.select()
    before = snapshot(policy)
    with pytest.raises(InputError, match="reward must be a number from 0 to 1"):
        policy.update(reward)
    assert snapshot(policy) == before


@pytest.mark.parametrize(
    "reward", [True, np.True_, np.float32(0.5), np.int8(1), Fraction(1, 4), Decimal("0.5"), 0]
)
def test_any_numeric_type_is_a_reward(reward):
    policy = UCBM(np.int64(3), np.uint8(2))
    policy.select()
    policy.update(reward)
    assert policy.state.totals[0] == reward
    assert type(policy.state.totals[0]) is float


@pytest.mark.parametrize(
    "create_policy", [lambda: UCBM(5, 2, horizon=2), lambda: QUCBM(2, horizon=2)]
)
def test_calls_out_of_order_are_rejected(create_policy):
    policy = create_policy()
    for _ in range(2):
        with pytest.raises(OutOfTurnError, match="without a preceding select"):
            policy.update(1)
        run_example(policy, 1)
    with pytest.raises(OutOfTurnError, match="after horizon=2 pulls"):
        policy.select()
    assert policy.state.pulls == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0, 2), "arms must be at least 1, got 0"),
        ((3, 1), "memory must be at least 2, got 1"),
        ((3.0, 2), "arms must be an integer"),
        ((True, 2), "arms must be an integer"),
        ((2**1000, 2), "below 2\\^1000"),
        ((10**7 + 1, 10**7 + 1), "at most 10,000,000, got"),
        ((3, 2, "ucb1"), "allocator must be"),
        ((3, 2, UCB1), "allocator must be"),
        ((3, 2, None, "random"), "schedule must be"),
        ((3, 2, None, "sweep", 0), "horizon must be at least 1"),
        ((3, 2, None, ["sweep"]), "schedule must be"),
        ((np.array(3.5), 2), "arms must be an integer"),
        ((3, 3, MOSS()), "MOSS requires a horizon"),
    ],
)
def test_invalid_parameters_are_rejected(arguments, message):
    with pytest.raises(InputError, match=message):
        UCBM(*arguments)


def test_maximum_sizes_run():
    assert run_example(UCBM(2**1000 - 1, 2), 9)[-1] == "1"
    assert run_example(UCBM(2, 2**999, MOSS(), horizon=2**1000 - 1), 3) == "011"


def test_slot_limit_applies_to_the_smaller_of_arms_and_memory():
    assert len(UCBM(4, 10**8).state.memory) == len(UCBM(10**8, 4).state.memory) == 4
    assert validate_size(10**7, 10**7) == (10**7, 10**7)
