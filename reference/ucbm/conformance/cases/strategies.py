"""Hypothesis strategies for settings, rewards and traces. `ucbm.testing` makes them public."""

from collections.abc import Sequence
from functools import cache
from itertools import dropwhile, islice
from math import isqrt

from hypothesis import assume, reject
from hypothesis import strategies as st
from msgspec.structs import replace

from ucbm.algorithms.parameters import validate_integer
from ucbm.algorithms.phases import compute_initial_budget
from ucbm.algorithms.types import AlgorithmName, AllocatorName, Reward
from ucbm.conformance.cases.case import Case
from ucbm.conformance.cases.recording import NearTieError, record_trace
from ucbm.conformance.cases.reward_models import (
    REWARD_DENOMINATOR,
    RewardFunction,
    make_bernoulli_rewards,
    make_constant_rewards,
    make_noisy_rewards,
    make_nonstationary_means,
    make_reward_sequence,
)
from ucbm.conformance.cases.round_plans import is_rounding_safe, iterate_subphase_spans
from ucbm.conformance.cases.scope import Region
from ucbm.conformance.cases.settings import ALGORITHMS, ALLOCATORS, SCHEDULES, Settings
from ucbm.conformance.cases.traces import Trace

ALPHAS = ("0.205", "0.347", *(str(thousandths / 1000) for thousandths in range(53, 600, 13)))
MAX_LATER_SUBPHASES = 60


@st.composite
def run_settings(
    draw: st.DrawFn,
    *,
    algorithms: Sequence[AlgorithmName] = ALGORITHMS,
    allocators: Sequence[AllocatorName] = ALLOCATORS,
    max_arms: int = 60,
    max_memory: int = 12,
    max_horizon: int = 2_000,
) -> Settings:
    """Settings that any conforming implementation can run, however it rounds.

    Most examples evict arms and reach phase 2, if the limits allow it.
    """
    max_arms = validate_integer("max_arms", max_arms, minimum=1)
    max_memory = validate_integer("max_memory", max_memory, minimum=2)
    max_horizon = validate_integer("max_horizon", max_horizon, minimum=1)
    region = Region(
        draw(st.sampled_from(algorithms)),
        draw(st.sampled_from(allocators)),
        draw(st.sampled_from(SCHEDULES)),
    )
    reaches_phase_2 = draw(st.sampled_from([True] * 14 + [False]))
    arm_count, alpha = 1, ALPHAS[0]
    if region.algorithm == "qucb-m":
        pairs = _list_round_parameters(max_memory, max_horizon) if reaches_phase_2 else []
        any_pair = st.tuples(st.integers(2, max_memory), st.sampled_from(ALPHAS))
        memory_size, alpha = draw(st.sampled_from(pairs) if pairs else any_pair)
    elif reaches_phase_2 and max_arms > 2 and max_horizon > 2 * compute_initial_budget(2):
        # Phase 1 has at least two sub-phases of M(M + 2) = (M + 1)² − 1 pulls.
        memory_limit = min(max_memory, max_arms - 1, isqrt((max_horizon + 1) // 2) - 1)
        memory_size = draw(_prefer_small_integers(2, memory_limit))
        max_subphase_count = (max_horizon - 1) // compute_initial_budget(memory_size)
        arm_limit = min(max_arms, max_subphase_count * (memory_size - 1) + 1)
        arm_count = draw(_prefer_small_integers(memory_size + 1, arm_limit))
    else:
        memory_size = draw(_prefer_small_integers(2, max_memory))
        arm_count = draw(_prefer_small_integers(1, max_arms))

    eta = (100 - draw(st.just(0) | st.integers(0, 95))) / 100
    settings = region.fit_settings(
        arms=arm_count, memory=memory_size, alpha=alpha, eta=eta, horizon=max_horizon
    )
    horizon_ranges = _list_later_subphases(settings) if reaches_phase_2 else []
    first, last = draw(st.sampled_from(horizon_ranges or [(1, max_horizon)]))
    settings = replace(settings, horizon=draw(st.integers(first, last)))
    assume(is_rounding_safe(settings))
    return settings


def _prefer_small_integers(minimum: int, maximum: int) -> st.SearchStrategy[int]:
    limits = st.sampled_from([min(minimum + 4, maximum), maximum])
    return limits.flatmap(lambda limit: st.integers(minimum, limit))


def _list_later_subphases(settings: Settings) -> list[tuple[int, int]]:
    """Return the first and last pull of each sub-phase from the start of the first phase 2."""
    spans = dropwhile(lambda span: span.position.phase == 1, iterate_subphase_spans(settings))
    return [
        (span.start + 1, min(span.stop, settings.horizon))
        for span in islice(spans, MAX_LATER_SUBPHASES)
    ]


@cache
def _list_round_parameters(max_memory: int, max_horizon: int) -> list[tuple[int, str]]:
    """Return each M and α with which QUCB-M reaches a phase 2 within `max_horizon` pulls."""
    region = Region("qucb-m", "ucb1", "sweep")
    candidates = (
        region.fit_settings(memory=memory_size, alpha=alpha, horizon=min(max_horizon, 100_000))
        for memory_size in range(2, min(max_memory, 12) + 1)
        if memory_size**3 < max_horizon
        for alpha in ALPHAS
    )
    return [(each.memory, str(each.alpha)) for each in candidates if _list_later_subphases(each)]


def rewards(allocator: AllocatorName = "ucb1") -> st.SearchStrategy[Reward]:
    """Multiples of 1/256, often 0 or 1. For Thompson, only 0 or 1."""
    binary_rewards = st.sampled_from([0.0, 1.0])
    if allocator == "thompson":
        return binary_rewards
    return binary_rewards | st.integers(0, REWARD_DENOMINATOR).map(lambda n: n / REWARD_DENOMINATOR)


def _build_reward_functions(allocator: AllocatorName) -> st.SearchStrategy[RewardFunction]:
    """A pattern over time, a pattern over arms, or noise around nonstationary means."""
    patterns = st.lists(rewards(allocator), min_size=1, max_size=40)
    means = st.integers(1, 300).map(make_nonstationary_means)
    functions = (
        patterns.map(make_reward_sequence)
        | patterns.map(lambda pattern: make_constant_rewards(*pattern))
        | means.map(make_bernoulli_rewards)
    )
    return functions if allocator == "thompson" else functions | means.map(make_noisy_rewards)


@st.composite
def traces(draw: st.DrawFn, settings: st.SearchStrategy[Settings] | None = None) -> Trace:
    """Runs of the reference, as safe from rounding as the golden traces."""
    drawn_settings = draw(run_settings() if settings is None else settings)
    reward_function = draw(_build_reward_functions(drawn_settings.allocator))
    try:
        return record_trace(Case("fuzzed", "A random case.", drawn_settings, reward_function))
    except NearTieError:
        reject()
