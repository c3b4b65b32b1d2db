"""Infer an implementation's scope from the settings that it skips.

For each algorithm, allocator and schedule: find supported settings (the anchor), vary one setting
at a time from there, and test the product of the results. If it fails, use one region for each M.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import product
from random import Random
from typing import Any

from msgspec import structs

from ucbm.algorithms.types import InputError
from ucbm.conformance.cases.scope import (
    ALL_COUNTS,
    ALL_MEMORY_SIZES,
    REGIMES,
    Domain,
    Region,
    Scope,
    get_max_arm_count,
    get_regime,
    is_sendable,
)
from ucbm.conformance.cases.settings import Level, Settings, format_alpha
from ucbm.conformance.ports.anchor_search import (
    ALPHAS,
    DENSE_NUMBERS,
    ETAS,
    MAX_HORIZON,
    ROUND_NUMBERS,
    find_anchors,
)
from ucbm.conformance.ports.probing import Prober

MAX_MEMORY_SIZES = {"ucb-m": 256, "qucb-m": 64}
"""The largest M that is probed. If it is supported, M is taken to be unlimited."""


def infer_scope(prober: Prober, level: Level) -> Scope:
    """Return the supported settings, as far as `level` sends them."""
    search, anchors = _Search(prober, level), find_anchors(prober, level)
    return Scope(tuple(region for anchor in anchors for region in search.infer_regions(anchor)))


class _Search:
    def __init__(self, prober: Prober, level: Level) -> None:
        self._prober, self._level = prober, level
        self._horizon_limits: list[int] = []

    def _is_supported(self, settings: Settings, **changes: Any) -> bool:
        try:
            settings = structs.replace(settings, **changes)
        except InputError:
            return False
        return is_sendable(settings, self._level) and self._prober.is_supported(settings)

    def _list_skipped(self, region: Region) -> list[Settings]:
        return self._prober.list_answers(region, is_supported=False)

    def infer_regions(self, anchor: Settings) -> list[Region]:
        """Return the regions of the variant of `anchor`."""
        region = Region(anchor.algorithm, anchor.allocator, anchor.schedule)
        region = self._infer_parameters(region, anchor)
        region = replace(region, horizon=self._infer_horizon(region, anchor))
        if anchor.arms is None:
            return [replace(region, memory=self._infer_memory(region, anchor))]

        region = self._infer_sizes(region, anchor)
        if self._is_consistent(region, anchor):
            return [region]
        memory_sizes: dict[Domain, list[int]] = {}
        for memory in _list_samples(ALL_MEMORY_SIZES, [anchor.memory, *range(2, 17)], 128):
            guesses = [anchor.arms, *range(memory, 2 * memory + 2), *ROUND_NUMBERS[:20]]
            supported = (x for x in guesses if self._is_supported(anchor, arms=x, memory=memory))
            if arms := next(supported, None):
                row = structs.replace(anchor, arms=arms, memory=memory)
                memory_sizes.setdefault(self._infer_arms(region, row), []).append(memory)
        return [
            replace(region, arms=arms, memory=tuple(memory), regimes=REGIMES)
            for arms, memory in memory_sizes.items()
        ]

    def _infer_parameters(self, region: Region, anchor: Settings) -> Region:
        """Infer η and α. A region without a skip is tested at two values."""
        value_count = None if self._list_skipped(region) else 2
        fractions = self._prober.list_fractional_hints()
        if anchor.eta is not None:
            etas = dict.fromkeys(
                [anchor.eta, *ETAS[:value_count], *(x for x in fractions if x < 1)]
            )
            supported = [eta for eta in etas if self._is_supported(anchor, eta=eta)]
            region = replace(region, eta=None if supported == [*etas] else tuple(sorted(supported)))
        if anchor.alpha is not None:
            hints = (format_alpha(x) for x in fractions if x < 1)
            guesses = dict.fromkeys([anchor.alpha, *ALPHAS[:value_count], *hints])
            alphas = [a for a in guesses if is_sendable(structs.replace(anchor, alpha=a), "paper")]
            if not all(self._is_supported(anchor, alpha=alpha) for alpha in alphas):
                alphas = [alpha for alpha in guesses if self._is_supported(anchor, alpha=alpha)]
                region = replace(region, alpha=tuple(sorted(alphas)))
        return region

    def _infer_horizon(self, region: Region, anchor: Settings) -> Domain:
        """A supported probe must be played to its end, so only a skip starts this search."""
        played = [each.horizon for each in self._prober.list_answers(region, is_supported=True)]
        longest = max(played)
        limits = [
            skipped.horizon
            for skipped in self._list_skipped(region)
            if skipped.horizon > longest and self._is_supported(skipped, horizon=anchor.horizon)
        ]

        def is_supported(horizon: int) -> bool:
            return self._is_supported(anchor, horizon=horizon)

        hints = [*self._horizon_limits, *self._prober.list_integer_hints()]
        minimum = _find_limit(is_supported, anchor.horizon, 0, hints)
        if anchor.horizon > 1:
            limits += [anchor.horizon + 1, MAX_HORIZON]
        limits += [limit + 1 for limit in self._horizon_limits]
        if (rejected := next((x for x in sorted(limits) if not is_supported(x)), None)) is None:
            return ALL_COUNTS[minimum - 1 :]
        supported = max(horizon for horizon in played if horizon < rejected)
        maximum = _find_limit(is_supported, supported, rejected, hints)
        self._horizon_limits = [*dict.fromkeys([maximum, *self._horizon_limits])]
        return (minimum,) if minimum == maximum else range(minimum, maximum + 1)

    def _infer_sizes(self, region: Region, anchor: Settings) -> Region:
        """Infer K and M. A bound on K that moves with M is a restriction to one regime."""
        assert anchor.arms is not None
        arms = self._infer_arms(region, anchor)
        regimes = REGIMES
        if isinstance(arms, range) and arms[0] == anchor.memory + 1:
            regimes, arms = ("bounded",), range(1, arms.stop)
        elif arms == range(1, anchor.memory + 1):
            regimes = ("unconstrained",)
        if get_regime(anchor) == "bounded" or regimes == REGIMES:
            largest = arms[bisect_left(arms, min(arms[-1], MAX_MEMORY_SIZES["ucb-m"] + 1))]
            anchor = structs.replace(anchor, arms=max(anchor.arms, largest))
        memory = self._infer_memory(region, anchor)
        if regimes == ("unconstrained",):
            largest_memory = structs.replace(anchor, memory=min(memory[-1], 256))
            arms, memory = self._infer_arms(region, largest_memory), range(2, memory[-1] + 1)
            arms = ALL_COUNTS if memory[-1] > 256 and arms[-1] == 256 else arms
        elif len(arms) == 1 and anchor.arms == memory[-1] + 1 and len(memory) > 1:
            regimes = ("bounded",)
        return replace(region, arms=arms, memory=memory, regimes=regimes)

    def _infer_arms(self, region: Region, anchor: Settings) -> Domain:
        maximum = min(get_max_arm_count(anchor.schedule, self._level), 2**40 + 3)
        return self._infer_domain(region, anchor, "arms", ALL_COUNTS, maximum)

    def _infer_memory(self, region: Region, anchor: Settings) -> Domain:
        maximum = MAX_MEMORY_SIZES[anchor.algorithm]
        while not is_sendable(structs.replace(anchor, memory=maximum), self._level) and maximum > 2:
            maximum //= 2
        return self._infer_domain(region, anchor, "memory", ALL_MEMORY_SIZES, maximum)

    def _infer_domain(
        self, region: Region, anchor: Settings, key: str, full: range, maximum: int
    ) -> Domain:
        """Return the values of `key` that are supported with the other settings of `anchor`."""

        def is_supported(value: int) -> bool:
            return self._is_supported(anchor, **{key: value})

        known = getattr(anchor, key)
        maximum = max(maximum, known)
        if not self._list_skipped(region) and all(map(is_supported, (full[0], maximum))):
            return full
        samples = _list_samples(full, [full[0], 3, 4, 7, 10, known - 1, known, known + 1], maximum)
        samples = [
            x for x in samples if is_sendable(structs.replace(anchor, **{key: x}), self._level)
        ]
        supported = [*filter(is_supported, samples)]
        if not supported:
            return (known,)
        first, last = samples.index(supported[0]), samples.index(supported[-1])
        hints = self._prober.list_integer_hints()
        if len(supported) > 1 and supported == samples[first : last + 1]:
            lowest, highest = supported[0], supported[-1]
            if first:
                lowest = _find_limit(is_supported, lowest, samples[first - 1], hints)
            if highest == samples[-1]:
                return range(lowest, full.stop)
            return range(lowest, _find_limit(is_supported, highest, samples[last + 1], hints) + 1)
        values = _list_samples(full, [*supported, *hints, *DENSE_NUMBERS], maximum)
        likely_values = {*supported, *hints, *range(17)}
        affordable = (x for x in values if x in likely_values or self._prober.has_search_time)
        return tuple(filter(is_supported, affordable))

    def _is_consistent(self, region: Region, anchor: Settings) -> bool:
        """Return whether `region` agrees with every answer on K and M, after a few more probes."""
        if self._list_skipped(region):
            rng = Random(0)
            sizes = region.truncate(get_max_arm_count("queue", "paper"), 256, anchor.horizon)
            for arms, memory in [
                *product([sizes.arms[0], sizes.arms[-1]], [sizes.memory[0], sizes.memory[-1]]),
                *((rng.choice(sizes.arms[:40]), rng.choice(sizes.memory[:8])) for _ in range(6)),
                *((2 * memory + 1, memory) for memory in (3, 4, 8)),
            ]:
                self._is_supported(anchor, arms=arms, memory=memory)
        supported = self._prober.list_answers(region, is_supported=True)
        return all(each.memory in region.memory for each in supported) and not any(
            skipped in region for skipped in self._list_skipped(region)
        )


def _list_samples(full: range, values: Iterable[int], maximum: int) -> list[int]:
    return sorted({value for value in (*values, maximum) if full[0] <= value <= maximum})


def _find_limit(
    is_supported: Callable[[int], bool], supported: int, rejected: int, hints: Iterable[int]
) -> int:
    """Return the last supported value from `supported` towards `rejected`. Bisect the `hints`
    first, then the round numbers, and then all integers."""
    step = 1 if rejected > supported else -1
    near_hints = [hint + offset for hint in hints for offset in (-1, 0, 1)]
    for guesses in (near_hints, ROUND_NUMBERS, None):
        values: Sequence[int] = range(supported + step, rejected, step)
        if guesses is not None:
            values = sorted({guess for guess in guesses if guess in values}, reverse=step < 0)
        elif not (values and is_supported(values[0])):
            break
        index = bisect_left(values, True, key=lambda value: not is_supported(value))
        supported = values[index - 1] if index else supported
        rejected = values[index] if index < len(values) else rejected
    return supported
