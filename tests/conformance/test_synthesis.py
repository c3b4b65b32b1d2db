"""Generated cases are runs of the reference, and keep the guarantees of the golden traces."""

import json
from collections import Counter
from itertools import pairwise
from random import Random

import jsonschema
import pytest
from msgspec.structs import replace

from tests.support.scopes import SCOPES, get_scope
from ucbm.cli.main import main
from ucbm.conformance.cases.recording import verify_trace
from ucbm.conformance.cases.scope import FULL_SCOPE, is_sendable
from ucbm.conformance.cases.scoped_cases import list_limit_outlines, list_rule_outlines
from ucbm.conformance.cases.settings import LEVELS
from ucbm.conformance.cases.synthesis import synthesize_case, synthesize_trace
from ucbm.conformance.cases.traces import SCHEMA_PATH, read_trace
from ucbm.conformance.monitoring.environments import RecordingEnvironment
from ucbm.conformance.ports.implementation import InProcessImplementation

REGIONS = {region.allocator: region for region in reversed(FULL_SCOPE.regions)}


def assert_guarantees(trace):
    verify_trace(trace)
    denominator = 1 if trace.settings.allocator == "thompson" else 256
    assert all(0 <= x <= 1 and (x * denominator).is_integer() for x in set(trace.rewards))
    for start, stop in pairwise([*(each.after for each in trace.subphases), None]):
        totals = Counter()
        for arm, reward in zip(trace.pulls[start:stop], trace.rewards[start:stop], strict=True):
            totals[arm] += reward
        assert max(totals.values()) < 65_536


def test_traces_of_random_settings():
    rng = Random(1)
    for seed in range(30):
        settings = FULL_SCOPE.draw_settings(rng, "exact", max_memory=40, max_horizon=1_500)
        assert_guarantees(synthesize_trace("t", "", settings, str(seed)))


@pytest.mark.parametrize("allocator", ["ucb1", "moss"])
def test_streaks_of_one_slot_are_the_references_pulls(allocator):
    """After a reversal, a slot's mean rises while its bonus falls, so its index can dip."""
    settings = REGIONS[allocator].fit_settings(arms=8, memory=8, eta=0.3, horizon=320)
    for seed in range(150):
        verify_trace(synthesize_trace("t", "", settings, str(seed)))


@pytest.mark.parametrize(("allocator", "eta"), [("ucb1", 1), ("ucb1", 0.05), ("moss", 1)])
def test_long_subphase_passes_16_bits_and_then_changes_its_arm(allocator, eta):
    settings = REGIONS[allocator].fit_settings(arms=2, memory=2, eta=eta, horizon=72_000)
    assert_guarantees(trace := synthesize_trace("t", "", settings, "0"))
    [(leader, count)] = Counter(trace.pulls).most_common(1)
    assert count > 2**16
    assert trace.pulls[-1] != leader


@pytest.mark.parametrize("level", LEVELS)
def test_outlines_are_inside_their_scope_and_have_distinct_names(level):
    for scope in (FULL_SCOPE, *map(get_scope, SCOPES)):
        outlines = list_rule_outlines(scope, level) + list_limit_outlines(scope, level)
        assert all(each.settings in scope for each in outlines)
        assert all(is_sendable(each.settings, level) for each in outlines)
        assert len({each.name for each in outlines}) == len(outlines)


def test_paper_level_case_can_be_replayed():
    settings = REGIONS["moss"].fit_settings(arms=40, memory=3, horizon=12_000)
    case = synthesize_case("c", "", settings, "0")
    first, second = RecordingEnvironment(case), RecordingEnvironment(case)
    for environment in (first, second):
        InProcessImplementation(type(settings).reference).play(environment)
    assert first.rewards == second.rewards
    assert 0 < len(case.known_rewards) < settings.horizon


@pytest.mark.parametrize(
    "options",
    [
        "--arms 20 --memory 4",
        "--arms 3 --memory 8 --allocator moss",
        "--alpha 0.347 --memory 2 --allocator thompson --schedule queue",
    ],
)
def test_record_writes_a_valid_trace_that_depends_only_on_the_seed(options, tmp_path):
    def record(seed, name):
        arguments = [*options.split(), "--horizon", "300", "--seed", seed]
        assert main(["record", *arguments, "--out", str(tmp_path / name)]) == 0
        return read_trace(tmp_path / name)

    assert_guarantees(trace := record("1", "a.json"))
    assert trace == record("1", "b.json")
    assert replace(record("2", "c.json"), name=trace.name).rewards != trace.rewards
    document = json.loads((tmp_path / "a.json").read_bytes())
    jsonschema.validate(document, json.loads(SCHEMA_PATH.read_bytes()))
