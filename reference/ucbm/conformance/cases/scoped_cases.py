"""Choose the settings of the cases that are generated inside a scope."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, product

from msgspec import structs

from ucbm.algorithms.phases import count_subphases
from ucbm.conformance.cases.round_plans import (
    SubPhaseSpan,
    compute_exact_round,
    evicts_arms,
)
from ucbm.conformance.cases.scope import (
    FULL_SCOPE,
    Region,
    Scope,
    get_max_arm_count,
    is_sendable,
    truncate_domain,
)
from ucbm.conformance.cases.settings import Level, Settings
from ucbm.conformance.cases.targets import (
    CaseOutline,
    Goal,
    Target,
    fit_target,
    shorten_to_sendable,
)

MAX_REPEATED_PULL_COUNT = 30_000
"""A variant's cases repeat the same settings, with other rewards, up to this many pulls."""
MAX_LISTED_VALUE_COUNT = 12
MAX_STATISTICAL_HORIZON = 2_000_000
MAX_ROTATION_PULL_COUNT = 8_000
"""After this many pulls and two sub-phases, the remaining slots are not made to win."""
MAX_SEARCHED_MEMORY_SIZE = 66
MAX_THOMPSON_WINNER_MEMORY_SIZE = 18
"""A whole sub-phase under Thompson has about M³ `beta` lines."""
SMALL_ALPHAS = [str(hundredths / 100) for hundredths in range(34, 4, -1)]


def _starts_second_phase(span: SubPhaseSpan, _settings: Settings) -> bool:
    return span.position.phase >= 2


def _follows_long_round(span: SubPhaseSpan, _settings: Settings) -> bool:
    return span.round.number > 1 and span.round.length > 2 * 2**16


def _follows_first_subphase(span: SubPhaseSpan, _settings: Settings) -> bool:
    return span.start > 0


def _completes_rotation(span: SubPhaseSpan, settings: Settings) -> bool:
    phase_length = count_subphases(span.round.pool_size, settings.memory)
    subphase_count = (span.position.phase - 1) * phase_length + span.position.subphase + 1
    return subphase_count >= (settings.memory if span.stop < MAX_ROTATION_PULL_COUNT else 2)


def _exceeds_bits(bit_count: int) -> Goal:
    """A sub-phase in which one count can exceed `bit_count` bits, and a second can follow it."""
    return lambda span, _settings: span.stop - span.start > 1.07 * 2**bit_count


# fmt: off
OPENING = Target("opening", "The first pulls, in lock step.", horizon=12)
RULE_TARGETS = {
    "ucb-m": [
        Target("smallest", "The smallest K and M, for many phases."),
        Target("even", "M − 1 divides K − 1, if the scope allows.", 7, 3, 0.5),
        Target("uneven", "A phase's last sub-phase is topped up, if the scope allows.", 8, 4, 0.25),
        Target("one-spare-arm", "M = K − 1, if the scope allows.", 6, 5, 0.75),
        Target("many-subphases", "Many sub-phases in each phase.", 12, 3),
        Target("just-fits", "M = K, if the scope allows: no phases.", 4, 4, horizon=300),
        Target("spare-slots", "M > K, if the scope allows.", 3, 6, 0.37, horizon=700),
        Target("one-arm", "The smallest K.", 1, 2, horizon=20),
    ],
    "qucb-m": [
        Target("smallest", "The smallest M, for several rounds."),
        Target("growing-pool", "A pool that grows in each round.", alpha="0.347", eta=0.5),
        Target("pool-fits", "A first pool that may fit in memory.", 0, 3, 0.25, "0.193"),
        Target("three-slots", "Several rounds on more slots.", 0, 3, alpha="0.3"),
    ],
}
ARMS_PAST_8_BITS = Target(
    "arms-past-8-bits", "Arm and sub-phase numbers above 255, or up to the scope's limit.",
    arms=303, alpha="0.66", goal=_starts_second_phase)
ARMS_PAST_16_BITS = Target(
    "arms-past-16-bits", "Arm and sub-phase numbers above 65,535, or up to the scope's limit.",
    arms=2**16 + 5, goal=_starts_second_phase)
COUNTS_PAST_8_BITS = Target(
    "counts-past-8-bits", "Counts, clocks and budgets above 255.", eta=0.5, goal=_exceeds_bits(9))
LATE_PHASES = Target(
    "late-phases", "Counts, clocks and budgets above 65,535, or up to the limit on the horizon.",
    goal=_exceeds_bits(16), unconstrained_horizon=72_000)
LATE_ROUNDS = Target(
    "late-rounds", "A round of more than 65,535 pulls, or up to the limit on the horizon.",
    alpha="0.347", goal=_follows_long_round)
LONG_RUN = Target("counts-past-16-bits", "One sub-phase, with a count and a clock above 65,535.",
                  arms=2, horizon=72_000, requires_unconstrained=True)
WINNING_SLOTS = Target(
    "winning-slots", "Each slot in turn is the most played, and its arm must be forwarded.",
    memory=12, alpha="0.347", goal=_completes_rotation, rotates_winner=True)
LAST_SLOT_WINS = replace(
    WINNING_SLOTS, title="last-slot-wins", memory=MAX_SEARCHED_MEMORY_SIZE,
    goal=_follows_first_subphase,
    purpose="The last slot of a large memory is the most played, and then the first.")
POOL_JUST_FITS = Target("pool-just-fits", "n_1 = M, if the scope allows.", arms=0)
SMALL_POOL = Target("spare-slots", "n_1 < M: the memory has only n_1 slots.", arms=0, horizon=300)
# fmt: on


def list_rule_outlines(scope: Scope, level: Level) -> list[CaseOutline]:
    """Return short cases that separate the rules, unless the standard cases all apply."""
    outlines: list[CaseOutline] = []
    for regions in _group_by_variant(scope) if scope != FULL_SCOPE else ():
        edge_targets = _list_edge_targets(regions, level)
        targets = chain([OPENING], RULE_TARGETS[regions[0].algorithm], edge_targets)
        pull_counts: dict[Settings, int] = {}
        for outline in filter(None, (fit_target(regions, target, level) for target in targets)):
            key = structs.replace(outline.settings, horizon=1)
            if pull_counts.get(key, 0) < MAX_REPEATED_PULL_COUNT:
                pull_counts[key] = pull_counts.get(key, 0) + outline.settings.horizon
                outlines.append(outline)
    return sorted(outlines, key=lambda outline: outline.settings.horizon)


def list_extra_outlines(
    scope: Scope, level: Level, kinds: Collection[str], attempt: int
) -> list[CaseOutline]:
    """Return one more case for each variant of `kinds`, which have an untested rule."""
    outlines = []
    for regions in _group_by_variant(scope):
        targets = RULE_TARGETS[regions[0].algorithm][:4]
        target = replace(targets[attempt % len(targets)], title=f"extra-{attempt + 1}")
        if regions[0].kind in kinds:
            outlines.append(fit_target(regions, target, level))
    return [*filter(None, outlines)]


def list_limit_outlines(scope: Scope, level: Level) -> list[CaseOutline]:
    """Return the cases in which narrow integers overflow, and late phases start."""
    outlines: list[CaseOutline | None] = []
    covered: set[str] = set()
    for regions in _group_by_variant(scope):
        targets = _list_limit_targets(regions, level, covered, is_partial=scope != FULL_SCOPE)
        outlines += (fit_target(regions, target, level) for target in targets)
        covered.update(regions[0].variant)
    distinct_outlines = {outline.settings: outline for outline in filter(None, outlines)}
    return sorted(distinct_outlines.values(), key=lambda outline: outline.settings.horizon)


def _list_limit_targets(
    regions: list[Region], level: Level, covered: set[str], *, is_partial: bool
) -> Iterator[Target]:
    """A 16-bit case is long, so it goes only to a variant whose algorithm, allocator or schedule is
    not yet `covered`. A complete scope has the long golden traces, and so needs fewer."""
    algorithm, allocator, schedule = regions[0].variant
    is_first = not covered
    if is_partial or not {algorithm, allocator, schedule} <= covered:
        yield from _list_shape_targets(regions, level, is_first=is_first)
    if is_partial:
        yield COUNTS_PAST_8_BITS
    if algorithm == "ucb-m" and (is_first or (is_partial and schedule not in covered)):
        yield ARMS_PAST_16_BITS
    if not is_partial and (level == "exact" or allocator == "thompson"):
        return
    if allocator not in covered:
        is_costly = allocator == "thompson" and algorithm == "ucb-m" and not is_first
        yield LONG_RUN if is_costly and fit_target(regions, LONG_RUN, level) else LATE_PHASES
    if algorithm == "qucb-m" and algorithm not in covered:
        yield LATE_ROUNDS
    if algorithm == "ucb-m" and is_first and is_partial:
        yield LONG_RUN


def _list_shape_targets(regions: list[Region], level: Level, *, is_first: bool) -> Iterator[Target]:
    """Yield the targets that need many arms, many slots, or a given size of the first pool."""
    is_ucb_m = regions[0].algorithm == "ucb-m"
    if is_ucb_m:
        yield ARMS_PAST_8_BITS
    else:
        large = _list_pool_targets(regions, level, ARMS_PAST_8_BITS, lambda n, m: n > 2**8 + m)
        yield next(large, ARMS_PAST_8_BITS)
        small = _list_pool_targets(regions, level, SMALL_POOL, lambda n, m: n < m, SMALL_ALPHAS)
        yield from islice(small, 1)
    memory_sizes: set[int] = set()
    large_target = LAST_SLOT_WINS
    if regions[0].allocator == "thompson":
        large_target = replace(large_target, memory=MAX_THOMPSON_WINNER_MEMORY_SIZE)
    for target in (WINNING_SLOTS, large_target) if is_first else (WINNING_SLOTS,):
        if is_ucb_m:
            memory = max(_fit_evicting_memory(each, level, target.memory) for each in regions)
            candidates = [replace(target, arms=memory**2 + 1, memory=memory)]
        else:
            candidates = [*_list_pool_targets(regions, level, target, lambda n, m: n > m)]
        preferred = [each for each in candidates if each.memory <= target.memory]
        for candidate in preferred[-1:] or candidates[:1]:
            if candidate.memory not in memory_sizes:
                memory_sizes.add(candidate.memory)
                yield candidate


def _fit_evicting_memory(region: Region, level: Level, max_memory: int) -> int:
    """Return the largest supported M up to `max_memory` that leaves arms outside the memory. The
    paper level needs more of them, because it cannot distinguish a top-up from the incumbent."""
    max_arms = region.arms[-1]
    limit = max_arms - 1 if level == "exact" else max_arms // 2 + 1
    return truncate_domain(region.memory, min(max_memory, limit))[-1]


def _list_pool_targets(
    regions: Sequence[Region],
    level: Level,
    target: Target,
    accepts_sizes: Callable[[int, int], bool],
    alphas: Sequence[str] = (),
) -> Iterator[Target]:
    """Yield `target` with each supported M, ascending, and α for which `accepts_sizes(n_1, M)`.
    The α are the supported values that are nearest to `alphas`, or else to the target's."""
    for region in regions:
        for memory in truncate_domain(region.memory, MAX_SEARCHED_MEMORY_SIZE):
            fitted = (region.fit_settings(memory=memory, alpha=a) for a in alphas or [target.alpha])
            for settings in dict.fromkeys(fitted):
                assert settings.alpha is not None
                if is_sendable(structs.replace(settings, horizon=1), level) and accepts_sizes(
                    compute_exact_round(memory, settings.alpha, 1).pool_size, memory
                ):
                    yield replace(target, memory=memory, alpha=settings.alpha)


def list_statistical_candidates(scope: Scope) -> list[Settings]:
    """Return a spread of settings in `scope`, each with its longest horizon, for the statistical
    test. QUCB-M is included only if UCB-M evicts no arms."""
    candidates: dict[Settings, None] = {}
    for region in scope.regions:
        if region.algorithm == "qucb-m" and any(evicts_arms(s) for s in candidates if s.arms):
            break
        max_arms = get_max_arm_count(region.schedule, "paper")
        region = region.truncate(max_arms, 16, MAX_STATISTICAL_HORIZON)
        for memory, is_large in product((2, 3, 4, 8), (False, True)):
            arms, alpha = (max_arms, "0.6") if is_large else (2 * memory - 1, "0.347")
            settings = region.fit_settings(
                arms=arms, memory=memory, alpha=alpha, horizon=MAX_STATISTICAL_HORIZON
            )
            settings = shorten_to_sendable(region, settings, "paper")
            if settings in region and is_sendable(settings, "paper"):
                candidates[settings] = None
    return [*candidates]


def _group_by_variant(scope: Scope) -> list[list[Region]]:
    groups: dict[object, list[Region]] = {}
    for region in scope.regions:
        groups.setdefault(region.variant, []).append(region)
    return [*groups.values()]


def _list_edge_targets(regions: Sequence[Region], level: Level) -> Iterator[Target]:
    """Yield targets at the largest K and M, and at each value that the scope lists."""
    max_memory = min(max(region.memory[-1] for region in regions), 256)
    max_arms = min(max(region.arms[-1] for region in regions), 2**16 + 3)
    horizon, spare_horizon = 3 * max_memory + 200, max_memory + 9
    if regions[0].allocator == "thompson" and max_memory > 32:
        horizon = spare_horizon = 40  # It has no opening, and each pull takes M `beta` lines.
    if regions[0].algorithm == "ucb-m":
        purpose = "The largest supported M, up to 256."
        yield Target("most-slots", purpose, max_memory + 44, max_memory, horizon=horizon)
        yield Target("most-slots-fit", purpose, max_memory, max_memory, horizon=horizon)
        arms = max_memory + 1
        yield Target("most-slots-one-spare", purpose, arms, max_memory, horizon=spare_horizon)
        yield Target("most-arms", "The largest supported K.", max_arms, horizon=200)
        if max_memory <= 32:
            yield Target("most-slots-phases", purpose, 2 * max_memory, max_memory)
    else:
        if max_memory <= 8:
            yield Target("most-slots", "The largest supported M.", memory=max_memory, alpha="0.3")
        fits = _list_pool_targets(regions, level, POOL_JUST_FITS, lambda n, m: n <= m, SMALL_ALPHAS)
        yield from islice(fits, 1)
    for key in ("arms", "memory", "eta", "alpha"):
        domains = (getattr(region, key) for region in regions)
        values = [*dict.fromkeys(x for each in domains if isinstance(each, tuple) for x in each)]
        for value in values[:MAX_LISTED_VALUE_COUNT] if len(values) > 1 else ():
            target = Target(f"{key}-{value}", f"The listed value {key}={value}.", arms=11, memory=3)
            yield replace(target, **{key: value})
