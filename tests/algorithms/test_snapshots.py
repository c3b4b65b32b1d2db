import json
from pathlib import Path
from random import Random, SystemRandom

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ucbm import MOSS, QUCBM, UCB1, UCBM, InputError, OutOfTurnError, Thompson, restore, snapshot
from ucbm.algorithms.schedules import Sweep

ALLOCATORS = [UCB1(0.5), MOSS(), Thompson(seed=3)]
FACTORIES = {
    "evicting": lambda allocator, schedule: UCBM(6, 3, allocator, schedule, horizon=135),
    "all-in-memory": lambda allocator, schedule: UCBM(3, 4, allocator, schedule, horizon=30),
    "many-slots": lambda allocator, schedule: UCBM(15, 13, allocator, schedule, horizon=230),
    "rounds": lambda allocator, schedule: QUCBM(2, 0.205, allocator, schedule, horizon=198),
}


def compute_reward(arm, step):
    return (arm * 3 + step // 7) % 5 / 4


def advance_policy(policy, steps):
    for step in range(steps):
        policy.update(compute_reward(policy.select(), step))
    return policy


@pytest.mark.parametrize("create_policy", FACTORIES.values(), ids=FACTORIES)
@pytest.mark.parametrize("allocator", ALLOCATORS, ids=repr)
@pytest.mark.parametrize("schedule", ["sweep", "sweep-short", "queue"])
def test_run_restored_at_every_step_is_unchanged(create_policy, allocator, schedule):
    uninterrupted, resumed, rng = (
        create_policy(allocator, schedule),
        create_policy(allocator, schedule),
        Random(1),
    )
    for _ in range(json.loads(snapshot(uninterrupted))["horizon"]):
        resumed = restore(snapshot(resumed))
        assert resumed.select() == uninterrupted.select()
        resumed = restore(snapshot(resumed))
        assert resumed.state == uninterrupted.state
        reward = rng.random()
        resumed.update(reward)
        uninterrupted.update(reward)
    resumed = restore(snapshot(resumed))
    assert resumed.state == uninterrupted.state
    with pytest.raises(OutOfTurnError):
        resumed.select()


def test_unconstrained_run_saves_the_initial_schedule():
    assert json.loads(snapshot(advance_policy(UCBM(2, 3), 20)))["opener"] == 0


STORED_RUNS = Path(__file__).with_name("fixtures") / "snapshots-version-1.jsonl"


@pytest.mark.parametrize("line", STORED_RUNS.read_text().splitlines(), ids=lambda line: "stored")
def test_snapshot_of_release_0_1_resumes_pull_for_pull(line):
    stored = json.loads(line)
    policy = restore(text := json.dumps(stored["snapshot"]))
    assert snapshot(policy) == text
    for step, expected_arm in enumerate(stored["pulls"], stored["snapshot"]["pulls"]):
        assert policy.select() == expected_arm
        policy.update(compute_reward(expected_arm, step))


def modify_snapshot(policy, **changes):
    return json.dumps(json.loads(snapshot(policy)) | changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": "other"}, "not a snapshot"),
        ({"version": 2}, "version must be 1, got 2"),
        ({"algorithm": "x"}, "algorithm must be"),
        ({"allocator": "x"}, "allocator must be"),
        ({"allocator": "thompson"}, "the field 'generator' is missing"),
        ({"pulls": 21}, "counts must sum to 6"),
        ({"pulls": -1}, "pulls must be at least 0"),
        ({"horizon": 19}, "at most horizon=19"),
        ({"horizon": 20, "selected": 0}, "selected must be null"),
        ({"slots": [1, 3, 3]}, "distinct arms"),
        ({"slots": [1, 3]}, "contradicts"),
        ({"slots": [6, 3, 4]}, "distinct arms below 6"),
        ({"slots": [1, 4, 3]}, "contradicts"),
        ({"slots": [5, 3, 4]}, "contradicts"),
        ({"slots": "134"}, "must be a list"),
        ({"opener": 1}, "contradicts"),
        ({"counts": [5, 0, 0], "totals": [0, 0, 0]}, "counts.1. must be at least 1"),
        ({"counts": [5]}, "must have 3 entries"),
        ({"totals": [0, 0, 99]}, "totals.2. must be from 0 to"),
        ({"totals": [0, 0, float("nan")]}, "totals.2. must be from 0 to"),
        ({"totals": [0, 0, "1"]}, "list of 3 numbers"),
        ({"selected": 3}, "the highest index"),
        ({"counts": [3, 1, 1], "totals": [0, 1, 1], "selected": 0}, "the highest index"),
        ({"schedule": "queue", "unseen": 5, "waiting": [0]}, "contradicts"),
    ],
    ids=str,
)
def test_inconsistent_snapshot_is_rejected(changes, message):
    with pytest.raises(InputError, match=message):
        restore(modify_snapshot(advance_policy(UCBM(6, 3), 20), **changes))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"generator": [0] * 625}, "Mersenne"),
        ({"generator": [1, 2, 3]}, "wrong size"),
        ({"totals": [0.5, 0], "counts": [1, 2]}, "must be an integer"),
        ({"selected": 0, "samples": [2, 0]}, "from 0 to 1"),
        ({"slots": [1, 0]}, "all arms in order"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_inconsistent_thompson_snapshot_is_rejected(changes, message):
    with pytest.raises(InputError, match=message):
        restore(modify_snapshot(advance_policy(UCBM(2, 2, Thompson(1)), 3), **changes))


def test_unrestorable_policy_is_not_saved():
    class CustomAllocator(UCB1):
        pass

    for policy in (
        UCBM(3, 2, CustomAllocator()),
        UCBM(3, 2, Thompson(rng=SystemRandom())),
        QUCBM(2, inner=lambda arms, horizon: UCBM(arms, 3)),
        UCBM(3, 2, schedule=Sweep()),
        object(),
    ):
        with pytest.raises(InputError, match="be saved"):
            snapshot(policy)


arbitrary_json = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.integers(0, 9)
    | st.floats()
    | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=4),
)


@pytest.mark.parametrize("create_policy", FACTORIES.values(), ids=FACTORIES)
@given(st.sampled_from(ALLOCATORS), st.sampled_from(["sweep", "sweep-short", "queue"]), st.data())
def test_corrupted_field_gives_an_input_error_or_a_working_policy(
    create_policy, allocator, schedule, data
):
    saved = json.loads(snapshot(advance_policy(create_policy(allocator, schedule), 20)))
    saved[data.draw(st.sampled_from(sorted(saved)))] = data.draw(arbitrary_json)
    try:
        policy = restore(json.dumps(saved))
    except InputError as error:
        outcome, expected = str(error).partition(":")[0], "cannot restore"
    else:
        steps = min(5, (saved["horizon"] or 25) - saved["pulls"])
        outcome, expected = advance_policy(policy, steps).state.pulls, saved["pulls"] + steps
    assert outcome == expected


@pytest.mark.parametrize("text", ["", "[]", b"\xff", "[" * 100_000, None, "9" * 5000], ids=range(6))
def test_other_text_is_rejected(text):
    with pytest.raises(InputError, match="cannot restore"):
        restore(text)
