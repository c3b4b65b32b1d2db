"""Find one supported setting (an anchor) for each algorithm, allocator and schedule."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from ucbm.conformance.cases.scope import FULL_SCOPE, Region, is_sendable
from ucbm.conformance.cases.settings import Level, Settings, format_alpha
from ucbm.conformance.ports.probing import Prober

MAX_HORIZON = 4_000_000
MAX_ANCHOR_HORIZON = 20_000
STAGE_COUNT = 7
CHEAP_STAGE_COUNT = 2
"""Once one variant has an anchor, the others get only these stages, and its values."""

ROUND_NUMBERS = sorted(
    {factor * 10**exponent for factor in (1, 2, 5) for exponent in range(7)}
    | {(1 << exponent) - offset for exponent in range(1, 21) for offset in (0, 1)}
    | {3, 6, 12, 24, 25, 30, 40, 250}
)
DENSE_NUMBERS = sorted({*range(1, 131), *range(140, 1000, 10), *ROUND_NUMBERS})
ETAS = 1.0, 0.5, 0.2, 0.25, 0.75, 0.1, 0.37, 0.05
LARGE_ETAS = 2.0, 1.5
"""Sent only to an implementation that skips every η up to 1."""
ALPHAS = "0.205", "0.347", "0.193", "0.3", "0.25", "0.2", "0.1", "0.4", "0.5", "0.6", "0.7"


class _Guesses(NamedTuple):
    """The values to combine."""

    arms: Sequence[int]
    memory: Sequence[int]
    horizons: Sequence[int]
    etas: Sequence[float]
    alphas: Sequence[str]

    def iterate_settings(self, region: Region) -> Iterator[Settings]:
        """Yield the product of the values that `region` takes. K varies fastest."""
        for horizon, eta, alpha, memory, arms in product(
            dict.fromkeys(self.horizons),
            dict.fromkeys(self.etas if region.allocator == "ucb1" else self.etas[:1]),
            dict.fromkeys(self.alphas if region.algorithm == "qucb-m" else self.alphas[:1]),
            dict.fromkeys(self.memory),
            dict.fromkeys(self.arms if region.algorithm == "ucb-m" else self.arms[:1]),
        ):
            yield region.fit_settings(
                arms=arms, memory=memory, horizon=horizon, eta=eta, alpha=alpha
            )


def find_anchors(prober: Prober, level: Level) -> list[Settings]:
    """Return supported settings for each variant that has any."""
    anchors: dict[Region, Settings] = {}

    def search(region: Region, candidates: Iterator[Settings]) -> None:
        supported = (s for s in candidates if is_sendable(s, level) and prober.is_supported(s))
        if region not in anchors and (anchor := next(supported, None)):
            anchors[region] = anchor

    for region in FULL_SCOPE.regions:
        search(region, _iterate_known_settings(prober, region))
    for stage, region in product(range(STAGE_COUNT), FULL_SCOPE.regions):
        if stage < CHEAP_STAGE_COUNT or not anchors:
            search(region, _iterate_stage(prober, region, stage))
        search(region, _iterate_analogues(region, [*anchors.values()]))
    return [anchors[region] for region in FULL_SCOPE.regions if region in anchors]


def _iterate_known_settings(prober: Prober, region: Region) -> Iterator[Settings]:
    """Yield the default settings, then a played case with one pull, then the played cases. If a
    short horizon is skipped, a long one allows the most values of K and M."""
    yield region.fit_settings()
    played = prober.list_answers(region, is_supported=True)
    played.sort(key=lambda each: (each.alpha or "", abs(each.horizon - MAX_ANCHOR_HORIZON)))
    for settings in played[:1]:
        yield region.fit_settings(
            arms=settings.arms or 1,
            memory=settings.memory,
            eta=settings.eta or 1,
            alpha=settings.alpha or ALPHAS[0],
        )
    yield from played


def _iterate_analogues(region: Region, anchors: Sequence[Settings]) -> Iterator[Settings]:
    """Yield the sizes and horizons of other variants' anchors, with each usual η and α."""
    for anchor in anchors:
        etas = [anchor.eta or 1.0, *ETAS, *LARGE_ETAS]
        alphas = [anchor.alpha or ALPHAS[0], *ALPHAS]
        arms = [anchor.arms or 2 * anchor.memory]
        guesses = _Guesses(arms, [anchor.memory], [anchor.horizon], etas, alphas)
        yield from guesses.iterate_settings(region)


def _iterate_stage(prober: Prober, region: Region, stage: int) -> Iterator[Settings]:
    """Yield the guesses of `stage`, and again after each pass that produced a new hint."""
    previous_guesses = None
    while previous_guesses != (guesses := _list_guesses(prober, region, stage)):
        for settings in guesses.iterate_settings(region):
            if not prober.is_responsive or (stage and not prober.has_search_time):
                return
            yield settings
        previous_guesses = guesses


def _list_guesses(prober: Prober, region: Region, stage: int) -> _Guesses:
    """Stage 0 combines the hints. Stage 1 adds usual sizes, and each later one widens one axis."""
    hints, fractions = prober.list_integer_hints(), prober.list_fractional_hints()
    arms, memory = [3, *hints, 1000], [2, *(hint for hint in hints if 2 <= hint <= 4096)]
    horizons, etas = [1], [1.0, *fractions]
    alphas = [*ALPHAS[:2], *(format_alpha(x) for x in fractions if x < 1)]
    if stage:
        arms += [5, 8, 10, 16, 20, 32, 50, 64, 100]
        memory += [3, 4, 5, 8, 10, 16]
    match stage:
        case 2:
            arms += [*range(2, 33), 40, 128, 200, 256, 500]
            memory += [6, 7]
        case 3:
            etas += [*ETAS, *(hint for hint in hints if hint < 10), *LARGE_ETAS]
            alphas += ALPHAS
        case 4:
            horizons += [hint for hint in hints if 16 < hint <= MAX_HORIZON]
            horizons += [100, 500, 1000, 2000, 5000, 10_000, 100_000, 10**6]
        case 5:
            arms += DENSE_NUMBERS[: bisect_left(DENSE_NUMBERS, 10_001)]
            memory += [*range(3, 17), 20, 25, 32, 50, 64, 100, 128]
        case 6 if region == FULL_SCOPE.regions[0]:
            arms += range(131, 1025)
            memory += range(3, 17)
    return _Guesses(arms, memory, horizons, etas, alphas)
