"""The strategies reach the behaviour that the properties are about."""

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from tests.support.policies import run_policy
from ucbm import SubPhaseStarted
from ucbm.conformance.cases.recording import verify_trace
from ucbm.testing import run_settings, traces


def list_subphases(run):
    events = []
    run_policy(run.reference(observer=events.append), lambda arm: 0, run.horizon)
    return [event for event in events if isinstance(event, SubPhaseStarted)]


@pytest.mark.parametrize("hypothesis_seed", range(3))
def test_most_examples_evict_an_arm_and_reach_phase_2(hypothesis_seed):
    runs = []

    @seed(hypothesis_seed)
    @settings(max_examples=100)
    @given(run_settings())
    def collect_run(run):
        runs.append(list_subphases(run))

    collect_run()
    assert len(runs) == 100
    assert sum(any(event.subphase > 0 for event in run) for run in runs) >= 80
    assert sum(any(event.phase > 1 for event in run) for run in runs) >= 50


@given(st.integers(1, 9), st.integers(2, 9), st.integers(1, 70), st.data())
def test_limits_are_respected(max_arms, max_memory, max_horizon, data):
    run = data.draw(run_settings(max_arms=max_arms, max_memory=max_memory, max_horizon=max_horizon))
    assert (run.arms or 0) <= max_arms
    assert run.memory <= max_memory
    assert run.horizon <= max_horizon


@settings(max_examples=25)
@given(traces())
def test_traces_are_runs_of_the_reference(trace):
    assert verify_trace(trace) is trace
