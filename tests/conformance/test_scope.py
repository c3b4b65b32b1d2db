"""Settings, profiles, and the inference of a scope from skips."""

import tomllib
from random import Random

import pytest

from tests.support.scopes import SCOPES, get_scope, restrict
from ucbm import InputError
from ucbm.conformance.cases.profile import (
    build_profile_table,
    format_profile,
    parse_profile,
    read_profile,
)
from ucbm.conformance.cases.round_plans import evicts_arms, iterate_subphase_spans
from ucbm.conformance.cases.scope import FULL_SCOPE, is_sendable
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.ports.implementation import InProcessImplementation
from ucbm.conformance.ports.probing import Prober
from ucbm.conformance.ports.scope_inference import infer_scope

VALID = {"algorithm": "ucb-m", "allocator": "ucb1", "schedule": "sweep"}
VALID |= {"arms": 5, "memory": 2, "eta": 1, "horizon": 9}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"allocator": "kl-ucb"}, "allocator must be one of 'ucb1', 'moss', 'thompson', got 'kl"),
        ({"algorithm": ["ucb-m"]}, "algorithm must be one of"),
        ({"schedule": "sweep-short"}, "schedule must be one of"),
        ({"arms": 0}, "arms must be at least 1"),
        ({"arms": None}, "algorithm='ucb-m' requires arms"),
        ({"memory": 2.0}, "memory must be an integer"),
        ({"horizon": 2**53}, r"horizon must be below 2\^53"),
        ({"eta": float("nan")}, "eta must be a number above 0"),
        ({"allocator": "moss"}, "eta requires allocator='ucb1', got allocator='moss'"),
        ({"algorithm": "qucb-m", "arms": None, "alpha": "1"}, "alpha must be a decimal"),
    ],
)
def test_invalid_settings_are_rejected_on_construction(changes, message):
    with pytest.raises(InputError, match=message):
        Settings(**VALID | changes)


def test_omitted_subphases_do_not_move_the_others():
    rng = Random(0)
    for _ in range(200):
        settings = FULL_SCOPE.draw_settings(rng, "exact")
        spans = [*iterate_subphase_spans(settings)]
        kept_spans = [
            span
            for span, following in zip(spans, [*spans[1:], None], strict=True)
            if span.position.subphase <= 1 or not following or following.position.subphase == 0
        ]
        assert [*iterate_subphase_spans(settings, max_subphase=1)] == kept_spans


@pytest.mark.parametrize("name", SCOPES)
def test_profile_round_trips_through_toml(name):
    text = format_profile(build_profile_table(get_scope(name)))
    assert set(parse_profile(tomllib.loads(text)).scope.regions) == set(get_scope(name).regions)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"max_arm = 5", "unknown key 'max_arm'"),
        (b'allocators = ["kl-ucb"]', "allocators must be one of"),
        (b"arms = 50", "arms must be a list"),
        (b"arms = []", "at least one value"),
        (b"memory = [1]", "memory must be at least 2"),
        (b"eta = [true]", "must not contain a boolean"),
        (b'eta = ["1"]', "eta must be a number"),
        (b"alpha = [1.5]", "alpha must be a decimal"),
        (b"arms = [9]\nmax_arms = 5", "exceeds max_arms=5"),
        (b"max_horizon = 1e6", "max_horizon must be an integer"),
        (b"tolerance = 0", "tolerance must be a finite number above 0"),
        (b'known_failures = "x"', "must be a list of case patterns"),
        (b"[[regions]]\ntolerance = 1", "unknown key 'tolerance'"),
        (b"arms = [", "invalid profile"),
        (b"\xff", "invalid profile"),
    ],
)
def test_invalid_profile_names_the_cause(content, message, tmp_path):
    (tmp_path / "p.toml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_profile(tmp_path / "p.toml")


def test_profile_without_setting_keys():
    assert parse_profile({}).scope == FULL_SCOPE
    assert parse_profile({"tolerance": 1e-4}).scope is None


def test_drawn_settings_are_inside_the_scope_and_mostly_evict():
    rng, eviction_count = Random(0), 0
    for name in [*SCOPES] * 10:
        settings = get_scope(name).draw_settings(rng, "paper")
        assert settings in get_scope(name)
        assert is_sendable(settings, "paper")
        eviction_count += evicts_arms(settings)
    assert eviction_count > 0.7 * 10 * len(SCOPES)


@pytest.mark.parametrize(
    "name",
    ["embedded", "eight-bit", "50-4", "20-5-queue", "four-slots", "powers-of-two", "bounded",
     "fixed-horizon", "reservoir", "reservoir-3", "by-algorithm"],
)  # fmt: skip
def test_scope_is_inferred_without_hints(name):
    implementation = restrict(Settings.reference, get_scope(name).__contains__)
    assert infer_scope(Prober(implementation), "exact") == get_scope(name)


def test_skip_reasons_reveal_settings_that_no_search_would_try():
    def build(settings, rng):
        if settings.arms != 4_321:
            raise NotImplementedError(f"got K={settings.arms}, but N_ARMS is 4,321")
        if settings.memory != 37:
            raise NotImplementedError("UCB1_SLOTS=37")
        if settings.eta != 0.35:
            raise NotImplementedError("only eta 0.35")
        return settings.reference(rng)

    table = build_profile_table(infer_scope(Prober(InProcessImplementation(build)), "exact"))
    assert (table["arms"], table["memory"], table["eta"]) == ([4_321], [37], [0.35])


@pytest.mark.parametrize(
    "is_supported",
    [lambda k, m: k * m <= 200, lambda k, m: (k - 1) % (m - 1) == 0],
    ids=["table size", "no top-up"],
)
def test_scope_that_is_not_a_product(is_supported):
    def accepts(settings):
        is_variant = settings.variant == ("ucb-m", "moss", "sweep")
        return is_variant and is_supported(settings.arms, settings.memory)

    scope = infer_scope(Prober(restrict(Settings.reference, accepts)), "exact")
    for arms in range(1, 60):
        for memory in range(2, 9):
            changes = {"allocator": "moss", "eta": None, "arms": arms, "memory": memory}
            assert (Settings(**VALID | changes) in scope) == is_supported(arms, memory)
