from random import Random

import pytest

from tests.support.policies import run_policy
from ucbm import MOSS, QUCBM, UCBM, InputError, RoundStarted, SubPhaseStarted, Thompson
from ucbm.algorithms.qucb_m import RoundBasedPolicy


def run_rounds(policy, horizon):
    return run_policy(policy, lambda arm: arm % 2, horizon)


def test_round_is_announced_once_before_its_first_subphase():
    events = []
    policy = QUCBM(2, observer=events.append)
    policy.select()
    run_rounds(policy, 199)
    rounds = [event for event in events if isinstance(event, RoundStarted)]
    assert rounds == [(1, 66, 3), (2, 132, 3), (3, 264, 4)]
    for each in rounds:
        assert events[events.index(each) + 1] == SubPhaseStarted(1, 0, 8, (0, 1))
    assert policy.state[:4] == (199, 3, 1, 0)


def test_rounds_are_new_ucb_m_runs_that_share_one_generator():
    rng = Random(5)
    rounds = [
        run_rounds(UCBM(n, 2, Thompson(rng=rng), "queue", t), t) for t, n in ((140, 6), (280, 8))
    ]
    assert run_rounds(QUCBM(2, 0.347, Thompson(seed=5), "queue"), 420) == rounds[0] + rounds[1]


def test_finished_run_stays_in_its_last_round():
    policy = QUCBM(2, horizon=66)
    run_rounds(policy, 66)
    assert policy.state.round == 1


def test_rounds_run_the_inner_policy():
    class LastArm:
        def __init__(self, arms, horizon):
            factory_calls.append((arms, horizon))
            self.arm = arms - 1

        def select(self):
            return self.arm

        def update(self, reward):
            pass

    factory_calls = []
    policy = QUCBM(2, 0.347, inner=LastArm)
    assert run_rounds(policy, 141) == [5] * 140 + [7]
    assert factory_calls == [(6, 140), (8, 280)]
    with pytest.raises(InputError, match="has no state"):
        _ = policy.state
    assert run_rounds(RoundBasedPolicy(1, 0.5, LastArm), 7) == [1, 1, 1, 1, 1, 1, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"memory": 1}, "memory must be at least 2"),
        ({"memory": 1, "inner": lambda arms, horizon: UCBM(arms, 2)}, "memory must be at least 2"),
        ({"memory": 2, "alpha": 1}, "strictly between 0 and 1"),
        ({"memory": 2, "inner": 3}, "inner must be callable"),
        ({"memory": 2, "observer": []}, "observer must be callable"),
        ({"memory": 2, "horizon": 0}, "horizon must be at least 1"),
        ({"memory": 2, "schedule": "x"}, "schedule must be"),
        ({"memory": 2, "allocator": MOSS(), "inner": UCBM}, "mutually exclusive"),
        ({"memory": 2, "schedule": "queue", "inner": UCBM}, "mutually exclusive"),
    ],
)
def test_invalid_parameters_are_rejected(arguments, message):
    with pytest.raises(InputError, match=message):
        QUCBM(**arguments)


def test_base_must_be_positive():
    with pytest.raises(InputError, match="base must be at least 1"):
        RoundBasedPolicy(0, 0.5, UCBM)
