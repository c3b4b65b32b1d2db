"""The golden traces are up to date, valid and safe from rounding, and cover every variant."""

import json
from itertools import product

import jsonschema
import pytest
from msgspec.structs import replace

from tests.support.processes import get_standard_tasks
from ucbm import InputError
from ucbm.conformance.cases.case import Case
from ucbm.conformance.cases.generate import generate_files
from ucbm.conformance.cases.recording import record_trace, replay_trace, verify_trace
from ucbm.conformance.cases.reward_models import make_reward_sequence
from ucbm.conformance.cases.round_plans import is_rounding_safe
from ucbm.conformance.cases.settings import ALGORITHMS, ALLOCATORS, SCHEDULES
from ucbm.conformance.cases.traces import (
    GOLDEN_DIRECTORY,
    SCHEMA_PATH,
    encode_trace,
    load_golden_trace,
    read_trace,
)
from ucbm.conformance.ports.protocol import format_start


def test_the_files_are_what_the_reference_generates():
    files = generate_files()
    stale = [
        path.name
        for path in {*files, *GOLDEN_DIRECTORY.iterdir()}
        if not path.exists() or path.read_bytes() != files.get(path)
    ]
    assert not stale, "run: python -m ucbm.conformance.cases.generate"
    assert sum(map(len, files.values())) < 5_000_000


def test_the_schema_accepts_traces_and_refuses_others():
    validator = jsonschema.Draft202012Validator(json.loads(SCHEMA_PATH.read_bytes()))
    for trace in get_standard_tasks("exact"):
        if trace.settings.horizon <= 200:
            validator.validate(document := json.loads(encode_trace(trace)))
    assert not validator.is_valid(document | {"rewards": [2]})
    assert not validator.is_valid(document | {"version": 2})


def test_no_decision_depends_on_rounding():
    """The documented guarantees, checked independently of the recorder."""
    for trace in get_standard_tasks("exact"):
        assert is_rounding_safe(trace.settings, "exact")
        assert (trace.settings.eta or 1) <= 1
        assert len(format_start(trace.settings)) < 1_024
        denominator = 1 if trace.settings.allocator == "thompson" else 256
        assert all((reward * denominator).is_integer() for reward in set(trace.rewards))
        for (state, arm), reward in zip(replay_trace(trace), trace.rewards, strict=True):
            if not any(state.counts):
                histories = {each: [] for each in state.memory}
            highest = max(state.indices)
            for other, index in zip(state.memory, state.indices, strict=True):
                assert other == arm or index < highest - 1e-6 or histories[other] == histories[arm]
            histories[arm].append(reward)
            assert max(state.totals) < 65_535


def test_paper_level_cases_have_the_same_guarantees():
    for case in get_standard_tasks("paper"):
        assert is_rounding_safe(case.settings)
        assert (case.settings.eta or 1) <= 1


def test_every_kind_and_shape_is_covered():
    traces = get_standard_tasks("exact")
    assert len({trace.name for trace in traces}) == len(traces)
    kinds = {(t.settings.algorithm, t.settings.allocator, t.settings.schedule) for t in traces}
    assert kinds == set(product(ALGORITHMS, ALLOCATORS, SCHEDULES))
    for allocator in ALLOCATORS:
        finite_traces = [t for t in traces if t.settings.allocator == allocator and t.settings.arms]
        sizes = {(t.settings.arms, t.settings.memory) for t in finite_traces}
        assert {min(2, max(-1, k - m)) for k, m in sizes} == {-1, 0, 1, 2}
        assert {(k - 1) % (m - 1) == 0 for k, m in sizes if k > m} == {True, False}
        assert {1, 10**12} <= {k for k, _ in sizes}
        ends = {
            t.subphases[-1].after + t.subphases[-1].budget == len(t.pulls) for t in finite_traces
        }
        assert ends == {True, False}


def test_small_cases_have_the_rewards_of_their_purposes():
    assert load_golden_trace("ucb-m-ucb1-constant-not-less").rewards[:4] == [0, 0, 1, 1]
    for trace in get_standard_tasks("exact"):
        if trace.name.endswith("-example"):
            assert trace.rewards == [(0.25, 0.5, 0, 1, 0.75, 0.5)[arm] for arm in trace.pulls]
        if trace.name.endswith("-ties"):
            assert not any(trace.rewards)


def test_reward_is_changed_at_a_near_tie():
    settings = replace(load_golden_trace("ucb-m-ucb1-counts").settings, horizon=5)
    tied_rewards = [
        0.25,
        0.5,
        0.25,
        0.5,
        0,
    ]  # Each arm gets the same two rewards, in another order.
    case = Case("tie", "", settings, make_reward_sequence(tied_rewards))
    assert record_trace(case).rewards == [0.25, 0.5, 0.25, 1, 0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"pulls": [0, 1, 0, 0]}, "pull 4: expected arm 1, got arm 0"),
        ({"rewards": [0, 0]}, "must have horizon=4 entries"),
        ({"rewards": [1e-9, 0, 0, 0]}, "pull 3: the two highest indices differ by less than 4e-06"),
        ({"subphases": []}, "subphases or samples"),
        ({"version": 2}, "expected version 1, got 2"),
        ({"format": "x"}, 'expected "format"'),
        ({"rewards": "none"}, "Expected `array`"),
    ],
    ids=str,
)
def test_an_edited_trace_is_refused(changes, message, tmp_path):
    document = json.loads((GOLDEN_DIRECTORY / "ucb-m-ucb1-counts.json").read_bytes())
    (tmp_path / "t.json").write_text(json.dumps(document | changes), encoding="utf-8-sig")
    with pytest.raises(InputError, match=message):
        verify_trace(read_trace(tmp_path / "t.json"))
