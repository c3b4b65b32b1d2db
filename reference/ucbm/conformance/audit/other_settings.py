"""Find other settings under which a failing run has no violation: an allocator, η, M, K or α."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace as replace_options
from functools import partial
from itertools import product
from math import e, inf

from msgspec.structs import replace

from ucbm.algorithms.types import InputError
from ucbm.conformance.audit.attempts import Evidence
from ucbm.conformance.audit.log_audit import round_outward
from ucbm.conformance.audit.options import AuditOptions
from ucbm.conformance.audit.pulls import LoggedRun
from ucbm.conformance.audit.report import OtherSettings
from ucbm.conformance.audit.verdicts import decide_run, get_run_settings
from ucbm.conformance.cases.settings import ALLOCATORS, Settings
from ucbm.conformance.monitoring.blocks import judge_blocks
from ucbm.conformance.monitoring.findings import Stop
from ucbm.conformance.monitoring.judge import Judge
from ucbm.conformance.monitoring.readings import TOLERANCE, Reading
from ucbm.conformance.monitoring.sequential_test import FALSE_POSITIVE_RATE
from ucbm.conformance.monitoring.width_ranges import FactorRange, WidthRanges

MAX_PULL_COUNT = 200_000
"""Other settings are tried on this many pulls, if they include the violation."""

SCREENING_PULL_COUNT = 2_000
KEYS = ("allocator", "arms", "memory", "alpha")
COMMON_ALPHAS = ("0.205", "0.347", "0.1", "0.2", "0.25", "0.3", "0.4", "0.5")
"""The default, the value in the paper's experiments, and round values."""


def find_other_settings(
    run: LoggedRun, options: AuditOptions, failure_step: int, timeout_seconds: float
) -> tuple[OtherSettings, ...]:
    """Return the fitting settings that differ from `options` in the fewest values."""
    deadline, given = time.process_time() + timeout_seconds, options.settings
    pull_count = min(run.row_count, get_run_settings(options, run).horizon, MAX_PULL_COUNT)
    if failure_step > pull_count:
        return ()
    found: list[OtherSettings] = []
    fewest_count = len(KEYS)
    for settings in sorted(
        _iterate_candidates(run, given), key=lambda s: len(_list_flags(s, given))
    ):
        flags = _list_flags(settings, given)
        if len(flags) > fewest_count or time.process_time() > deadline:
            break
        if found and settings.allocator == "thompson" != given.allocator:
            continue  # Thompson can make any pulls, so a deterministic fit is far more probable.
        candidate = replace_options(options, settings=settings, level="paper", trace=None)
        if flags and _is_consistent(run, candidate, pull_count):
            found.append(OtherSettings(options=" ".join(flags), pulls=pull_count))
        elif settings.eta and (fit := _fit_eta(run, candidate, pull_count)):
            text = " ".join([*flags, f"--eta {fit[0]:g}"])
            found.append(OtherSettings(options=text, pulls=pull_count, eta_range=fit[1]))
        if found:
            fewest_count = min(fewest_count, max(1, len(flags)))
    return tuple(found)


def _list_flags(settings: Settings, given: Settings) -> list[str]:
    changed_keys = [key for key in KEYS if getattr(settings, key) != getattr(given, key)]
    return [f"--{key} {getattr(settings, key)}" for key in changed_keys]


def _iterate_candidates(run: LoggedRun, given: Settings) -> Iterator[Settings]:
    """UCB1 and MOSS reveal M by the length of their opening, and a long run reveals K."""
    arms, _ = run.read_pulls(0, MAX_PULL_COUNT)
    opening_length = next((step for step, arm in enumerate(arms) if arm < step), len(arms))
    pulled_count = run.count_arms()
    memory_sizes = given.memory, opening_length, given.memory + 1, given.memory - 1, pulled_count
    arm_counts = [None] if given.arms is None else [given.arms, pulled_count]
    seen: set[tuple[object, ...]] = set()
    for arm_count, memory_size, allocator in product(arm_counts, memory_sizes, ALLOCATORS):
        key = arm_count, min(memory_size, arm_count or inf), allocator
        eta = (given.eta or 1.0) if allocator == "ucb1" else None
        if key not in seen and memory_size >= 2:
            seen.add(key)
            yield replace(given, arms=arm_count, memory=memory_size, allocator=allocator, eta=eta)
    if given.alpha is not None:
        for alpha in COMMON_ALPHAS:
            if float(alpha) != float(given.alpha):
                with suppress(InputError):  # The rounds of this M and α exceed the limit.
                    yield replace(given, alpha=alpha)


def _is_consistent(run: LoggedRun, options: AuditOptions, pull_count: int) -> bool:
    """Return whether the pulls are valid, and are also evidence of the allocator."""
    for limit in _list_pull_limits(pull_count):
        try:
            verdict = decide_run(run, options, FALSE_POSITIVE_RATE, limit)
        except InputError:  # The rounds of this M and α exceed the limit.
            return False
        if not isinstance(verdict.attempt, Evidence):
            return False
    assert isinstance(verdict.attempt, Evidence)
    thompson = verdict.attempt.thompson
    is_evident = thompson.is_sufficient if thompson else verdict.attempt.width_range.is_bounded
    return is_evident and not verdict.depends_on_precision


def _fit_eta(
    run: LoggedRun, options: AuditOptions, pull_count: int
) -> tuple[float, tuple[float, float]] | None:
    """Return a short value of η that fits, and the range that the decisions leave for it."""
    settings = get_run_settings(options, run)
    assert settings.eta is not None
    base_tolerance = options.tolerance or TOLERANCE
    for error in dict.fromkeys([0.0, 0.0 if options.tolerance else run.log.rounding_error]):
        create_ranges = partial(WidthRanges, base_tolerance, error, is_exhaustive=True)
        for factors in _measure_factors(run, settings, create_ranges, pull_count):
            if factors.is_bounded:
                etas = FactorRange(*(settings.eta * factor for factor in factors))
                eta = _select_shortest_decimal(etas)
                candidate = replace_options(options, settings=replace(options.settings, eta=eta))
                if _is_consistent(run, candidate, pull_count):
                    return eta, round_outward(*etas)
    return None


def _measure_factors(
    run: LoggedRun, settings: Settings, create_ranges: Callable[[], WidthRanges], pull_count: int
) -> list[FactorRange]:
    """Return the factors on η that fit with each clock, and the natural logarithm."""
    for limit in _list_pull_limits(pull_count):
        try:
            # An infinite tolerance checks every invariant except the comparison of indices.
            judge = Judge(settings, Reading(tolerance=inf))
            ranges = judge_blocks(judge, run.iterate_arrays(limit), create_ranges)
        except Stop, InputError:
            return []
        factors = [ranges.get_range(each) for each in judge.readings if each.log_base == e]
        if all(minimum > maximum for minimum, maximum in factors):
            return []
    return factors


def _list_pull_limits(pull_count: int) -> list[int]:
    """Most candidates fail within a short prefix."""
    return sorted({min(pull_count, SCREENING_PULL_COUNT), pull_count})


def _select_shortest_decimal(interval: FactorRange) -> float:
    middle = (interval.minimum + interval.maximum) / 2
    roundings = (float(f"{middle:.{digit_count}g}") for digit_count in range(1, 7))
    return next(filter(interval.contains, roundings), middle)
