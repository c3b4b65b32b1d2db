"""Draw random cases. They depend only on a `random.Random`, so a seed gives the same ones in
every install."""

from contextlib import suppress
from random import Random

from msgspec.structs import replace

from ucbm.conformance.cases.case import Case
from ucbm.conformance.cases.recording import NearTieError, record_trace
from ucbm.conformance.cases.reward_models import (
    RewardFunction,
    make_bernoulli_rewards,
    make_constant_rewards,
    make_noisy_rewards,
    make_nonstationary_means,
    make_reward_sequence,
    quantize_reward,
)
from ucbm.conformance.cases.round_plans import is_rounding_safe, iterate_subphase_spans
from ucbm.conformance.cases.scope import Scope, is_sendable
from ucbm.conformance.cases.settings import Level, Settings
from ucbm.conformance.cases.synthesis import synthesize_case, synthesize_trace
from ucbm.conformance.playing import Task

NAME, PURPOSE = "fuzzed", "A random case."
MAX_SHORT_HORIZON = 2_000
MAX_PHASE_2_START = {"ucb-m": 30_000, "qucb-m": 8_000}
"""A horizon is extended into phase 2 only if that phase starts within this many pulls. Under
QUCB-M, a later one follows long rounds without eviction, whose traces are slow to synthesise."""


def draw_settings(scope: Scope, rng: Random, level: Level) -> Settings | None:
    """Return settings in `scope` that usually reach phase 2, or None if none can be sent."""
    settings = scope.draw_settings(rng, level, max_horizon=MAX_SHORT_HORIZON)
    if settings is None or rng.random() < 0.2:
        return settings
    spans = iterate_subphase_spans(replace(settings, horizon=MAX_PHASE_2_START[settings.algorithm]))
    span = next((span for span in spans if span.position.phase > 1), None)
    if span is None or span.start < settings.horizon:
        return settings
    extended = replace(settings, horizon=span.stop + rng.randint(0, span.position.budget))
    is_usable = extended in scope and is_sendable(extended, level)
    return extended if is_usable and is_rounding_safe(extended, level) else settings


def draw_task(settings: Settings, rng: Random, level: Level) -> Task:
    """Return a case with random rewards, or with rewards that are built to separate the rules."""
    if settings.horizon <= MAX_SHORT_HORIZON and rng.random() < 0.5:
        with suppress(NearTieError):
            return build_task(settings, _draw_reward_function(settings, rng), level)
    synthesize = synthesize_trace if level == "exact" else synthesize_case
    return synthesize(NAME, PURPOSE, settings, str(rng.random()))


def build_task(settings: Settings, reward_function: RewardFunction, level: Level) -> Task:
    """Return the case as `level` plays it. The exact level may raise NearTieError."""
    case = Case(NAME, PURPOSE, settings, reward_function)
    return record_trace(case) if level == "exact" else case


def _draw_reward_function(settings: Settings, rng: Random) -> RewardFunction:
    """Return a pattern over time, a pattern over arms, or noise around nonstationary means."""
    is_binary = settings.allocator == "thompson" or rng.random() < 0.4
    quantize = round if is_binary else quantize_reward
    pattern = [float(quantize(rng.random())) for _ in range(rng.randint(1, 40))]
    means = make_nonstationary_means(rng.randint(1, 300))
    noise = make_bernoulli_rewards(means) if is_binary else make_noisy_rewards(means)
    return rng.choice([make_reward_sequence(pattern), make_constant_rewards(*pattern), noise])
