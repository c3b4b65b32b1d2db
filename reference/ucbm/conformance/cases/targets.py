"""Fit the preferred settings of a generated case to the regions of a scope."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import log
from typing import NamedTuple

from msgspec import structs

from ucbm.conformance.cases.reward_scripts import MAX_SUBPHASE_LENGTH
from ucbm.conformance.cases.round_plans import (
    SubPhaseSpan,
    is_rounding_safe,
    iterate_planned_rounds,
    iterate_subphase_spans,
)
from ucbm.conformance.cases.scope import (
    Region,
    find_nearest,
    is_sendable,
    truncate_domain,
)
from ucbm.conformance.cases.settings import Level, Settings

MAX_PULL_COUNT = 2_500_000
MAX_INDEX_COUNT = 100_000_000
MAX_SAMPLE_COUNT = 2_500_000
"""A case has at most this many pulls, pulls times slots, and `beta` lines."""
MIN_HORIZON = 900
MAX_SCALED_ARM_COUNT = 64
"""A target with more arms is a test of K itself."""


class CaseOutline(NamedTuple):
    """A generated case, before its rewards are drawn."""

    name: str
    purpose: str
    settings: Settings
    rotates_winner: bool = False


type Goal = Callable[[SubPhaseSpan, Settings], bool]
"""Returns whether a run may stop soon after this sub-phase."""


def _covers_rules(span: SubPhaseSpan, settings: Settings) -> bool:
    """Two doublings of the budget, or under QUCB-M one of them in a later and larger pool."""
    if settings.alpha is None:
        return span.position.phase >= 3 or span.stop >= settings.horizon
    first_pool_size = next(iterate_planned_rounds(settings)).pool_size
    has_grown = span.round.number >= 3 and span.round.pool_size > first_pool_size
    return has_grown and span.position.phase >= 2


@dataclass(frozen=True)
class Target:
    """Preferred settings. The horizon is fixed, or else is the shortest that meets `goal`."""

    title: str
    purpose: str
    arms: int = 3
    memory: int = 2
    eta: float = 1.0
    alpha: str = "0.205"
    horizon: int | None = None
    goal: Goal = _covers_rules
    unconstrained_horizon: int = MIN_HORIZON
    """The horizon if the scope forces M ≥ K, where there is no `goal` to meet."""
    requires_unconstrained: bool = False
    rotates_winner: bool = False
    """Whether each slot in turn is the most played."""


def fit_target(regions: Sequence[Region], target: Target, level: Level) -> CaseOutline | None:
    """Return the supported case that is nearest to `target`, if there is one."""
    candidates = []
    for region in regions:
        settings = region.fit_settings(
            arms=_scale_arms(region, target),
            memory=target.memory,
            eta=target.eta,
            alpha=target.alpha,
        )
        if settings in region and is_sendable(settings, level):
            ratios = settings.memory / target.memory, (settings.arms or 1) / (target.arms or 1)
            candidates.append((sum(abs(log(ratio)) for ratio in ratios), region, settings))
    if not candidates:
        return None
    _, region, settings = min(candidates, key=lambda candidate: candidate[0])
    if target.requires_unconstrained and settings.memory < (settings.arms or 0):
        return None
    settings = _fit_horizon(region, settings, target, level)
    if region.alpha is None and settings.alpha and not is_rounding_safe(settings, level):
        alphas = (f"{float(target.alpha) + offset / 1000:.3f}" for offset in range(1, 6))
        neighbors = (structs.replace(settings, alpha=alpha) for alpha in alphas)
        neighbors = (_fit_horizon(region, each, target, level) for each in neighbors)
        settings = next((each for each in neighbors if is_rounding_safe(each, level)), settings)
    if not is_sendable(settings, level) or settings.horizon > _get_max_horizon(settings):
        return None
    spans = iterate_subphase_spans(settings, max_subphase=0)
    if any(min(span.stop, settings.horizon) - span.start > MAX_SUBPHASE_LENGTH for span in spans):
        return None
    name = "-".join((*region.variant, "generated", target.title))
    return CaseOutline(name, target.purpose, settings, target.rotates_winner)


def _scale_arms(region: Region, target: Target) -> int:
    """Return the K that has the target's h0 and top-up, with the nearest supported M."""
    memory = find_nearest(region.memory, target.memory)
    if isinstance(region.arms, tuple) or not 1 < target.arms <= MAX_SCALED_ARM_COUNT:
        return target.arms
    full_count, remainder = divmod(target.arms - 1, target.memory - 1)
    return full_count * (memory - 1) + remainder + 1


def _get_max_horizon(settings: Settings) -> int:
    slot_count = min(settings.memory, settings.arms or settings.memory)
    work_limit = MAX_SAMPLE_COUNT if settings.allocator == "thompson" else MAX_INDEX_COUNT
    return min(MAX_PULL_COUNT, work_limit // slot_count)


def _fit_horizon(region: Region, settings: Settings, target: Target, level: Level) -> Settings:
    """Return `settings` with the shortest supported horizon that meets the goal, or else with the
    longest that is affordable and sendable."""
    limit = truncate_domain(region.horizon, _get_max_horizon(settings))[-1]
    horizon = target.horizon or limit
    is_unconstrained = settings.arms is not None and settings.memory >= settings.arms
    if target.horizon is None and is_unconstrained:
        horizon = target.unconstrained_horizon
    elif target.horizon is None:
        horizon = _find_goal_horizon(structs.replace(settings, horizon=limit), target.goal)
    settings = structs.replace(settings, horizon=find_nearest(region.horizon, min(horizon, limit)))
    return shorten_to_sendable(region, settings, level)


def shorten_to_sendable(region: Region, settings: Settings, level: Level) -> Settings:
    """Remove the last rounds while one is too large, or depends on rounding."""
    while not is_sendable(settings, level):
        *_, last_round = iterate_planned_rounds(settings)
        if last_round.start not in region.horizon:
            break
        settings = structs.replace(settings, horizon=last_round.start)
    return settings


def _find_goal_horizon(longest: Settings, goal: Goal) -> int:
    """Return a horizon that shows the memory after the first sub-phase that meets `goal`."""
    for span in iterate_subphase_spans(longest, max_subphase=MIN_HORIZON):
        if span.stop - span.start > MAX_SUBPHASE_LENGTH:
            is_useful = span.start > 0
            return span.start + (4 * longest.memory if is_useful else MIN_HORIZON)
        if span.stop >= MIN_HORIZON and goal(span, longest):
            return span.stop + 4 * longest.memory + 3
    return longest.horizon
