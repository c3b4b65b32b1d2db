"""Divide runs that share their boundaries into sub-phases, from the arms pulled alone.

A division has a cost, which stands for a negative log-probability. A sub-phase cannot pull more
arms than the memory holds, and a misplaced one pulls more than it needs to. It usually opens as the
first one does, and is as long as the previous one. No term assumes a correct index. The cheapest
division has a boundary only where an arm is evicted.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from heapq import heappop, heappush
from itertools import pairwise
from math import inf
from typing import NamedTuple

from ucbm.algorithms.phases import compute_initial_budget
from ucbm.algorithms.types import Arm
from ucbm.conformance.cases.settings import Settings

ARM_COST = 2.5
"""The cost of each distinct arm in a sub-phase, as a mean over the runs."""

NO_OPENING_COST = 5.5
SHORT_SUBPHASE_COST = 3.0
LARGER_MEMORY_COST = 6.0
DOUBLING_COST = 2.0
RESTART_COST = 3.0
OTHER_LENGTH_COST = 7.0

BEAM_MARGIN = 2 * OTHER_LENGTH_COST
MAX_PATHS_PER_START = 4
MAX_CANDIDATE_COUNT = 24
MAX_OPENING_SHARE = 0.5
"""Openings at a larger share of the steps are no evidence of a boundary."""

OPENING_SAMPLE_LENGTH = 1_000


class _Path(NamedTuple):
    """A division of the pulls before `start`."""

    cost: float
    start: int
    previous: _Path | None
    first_length: int


class Anomalies(NamedTuple):
    """The numbers of sub-phases with no opening, and with no sign of a start at all."""

    unopened_count: int
    invisible_count: int


def count_opening_pulls(pulls: Sequence[Arm], start: int) -> int:
    """Return the number of pulls from `start` before an arm is repeated."""
    arms: set[Arm] = set()
    for step in range(start, len(pulls)):
        if pulls[step] in arms:
            break
        arms.add(pulls[step])
    return len(arms)


class Segmentation:
    """The costs of the divisions of `runs`, if a memory holds `capacity` arms."""

    def __init__(self, runs: Sequence[Sequence[Arm]], settings: Settings, capacity: int) -> None:
        self._runs, self._capacity, self._pull_count = runs, capacity, len(runs[0])
        self._initial_budget = compute_initial_budget(settings.memory)
        self._restart_cost = RESTART_COST if settings.alpha else OTHER_LENGTH_COST
        can_open = settings.allocator != "thompson"
        self._opening_length = min(*self._list_opening_lengths(0), capacity) if can_open else 0
        self._has_openings = self._opening_length > 1
        self._list_entries = cache(self._scan_entries)
        self._bound_capacity = cache(self._measure_capacity)

    def count_anomalies(self, starts: Sequence[int]) -> Anomalies | None:
        """Return the anomalies of the division at `starts`, or None if a sub-phase overflows."""
        unopened_count = invisible_count = 0
        edges = [0, *starts, self._pull_count]
        for previous_start, start, stop in zip(edges, edges[1:], edges[2:], strict=False):
            if stop > self._find_overflow(start, self._capacity):
                return None
            is_stale = start > 0 and stop <= self._find_overflow(previous_start, self._capacity)
            is_stale &= stop - start > self._capacity
            is_stale = is_stale and not self._shrinks(previous_start, start, stop)
            unopened_count += self._lacks_opening(start, stop)
            invisible_count += is_stale and not self._shows_reset(start)
        return Anomalies(unopened_count, invisible_count)

    def compute_opening_share(self, starts: Sequence[int]) -> float:
        """Return the share of `starts` with an opening, or 0 if openings are common."""
        complete = [each for each in starts if each + self._capacity <= self._pull_count]
        return sum(map(self._shows_reset, complete)) / max(len(complete), 1)

    def list_costs(self, starts: Sequence[int]) -> list[float]:
        """Return each sub-phase's cost, without that of its length, or inf if it overflows."""
        return [self._compute_cost(*span) for span in pairwise([*starts, self._pull_count])]

    def find_starts(self, prefix: Sequence[int]) -> tuple[list[int], float]:
        """Return the cheapest division that begins with the starts `prefix`, and its later cost."""
        root = None
        for start in prefix:
            root = _Path(0.0, start, root, self._initial_budget)
        assert root is not None
        paths, pending_starts = {root.start: [root]}, [root.start]
        while (start := heappop(pending_starts)) < self._pull_count:
            current = paths.pop(start)
            bound = BEAM_MARGIN + min((each[0].cost for each in paths.values()), default=inf)
            # Paths with the same last sub-phase have the same future, so only the cheapest is kept.
            successors: dict[int, _Path] = {}
            for path in (each for each in current if each.cost <= bound):
                for each in self._iterate_successors(path):
                    if each.start not in successors or each.cost < successors[each.start].cost:
                        successors[each.start] = each
            for stop, successor in successors.items():
                if stop not in paths:
                    heappush(pending_starts, stop)
                alternatives = sorted([*paths.get(stop, ()), successor], key=lambda each: each.cost)
                paths[stop] = alternatives[:MAX_PATHS_PER_START]
        best, starts = paths[self._pull_count][0], []
        link = best.previous
        while link is not None:
            starts.append(link.start)
            link = link.previous
        return starts[::-1], best.cost

    def list_uncertain_starts(self, starts: Sequence[int]) -> set[int]:
        """Return the starts that lack two signs: a regular length, an opening and an eviction."""
        edges = [*starts, self._pull_count]
        lengths = [0, *(stop - start for start, stop in pairwise(edges)), 0]
        uncertain = set()
        for index, start in enumerate(starts[1:], 1):
            before, length, after = lengths[index - 1 : index + 2]
            is_regular = length in (before, 2 * before) or after in (length, 2 * length)
            is_forced = self._find_overflow(start - 1, self._capacity) < edges[index + 1]
            if is_regular + (length in (before, after)) + self._shows_reset(start) + is_forced < 2:
                uncertain.add(start)
        return uncertain

    def _iterate_successors(self, path: _Path) -> Iterator[_Path]:
        start = path.start
        length_costs = {path.first_length: self._restart_cost if start else 0.0}
        if path.previous:
            length = start - path.previous.start
            # A sub-phase may be longer or shorter than its budget by a constant.
            excess = path.first_length - self._initial_budget
            length_costs |= dict.fromkeys([2 * length - excess, 2 * length], DOUBLING_COST)
            length_costs[length] = 0
        stops = {min(start + length, self._pull_count) for length in length_costs if length > 0}
        for capacity in {self._capacity, self._bound_capacity(start)}:
            stops.update(self._list_stops_before(start, self._find_overflow(start, capacity)))
        for stop in sorted(stops):
            length_cost = length_costs.get(stop - start, OTHER_LENGTH_COST)
            if stop == self._pull_count:  # The run may end within a sub-phase.
                longer = (cost for length, cost in length_costs.items() if start + length >= stop)
                length_cost = min(longer, default=OTHER_LENGTH_COST)
            if (cost := path.cost + length_cost + self._compute_cost(start, stop)) < inf:
                yield _Path(cost, stop, path, path.first_length if start else stop)

    def _list_stops_before(self, start: int, latest: int) -> list[int]:
        """Return the steps up to `latest` from which the pull at `latest` fits in memory."""
        stops = [latest]
        for stop in range(latest - 1, max(start, latest - MAX_CANDIDATE_COUNT), -1):
            windows = (set(pulls[stop : latest + 1]) for pulls in self._runs)
            if latest == self._pull_count or any(len(arms) > self._capacity for arms in windows):
                break
            stops.append(stop)
        return stops

    def _compute_cost(self, start: int, stop: int) -> float:
        arm_counts = [bisect_left(entries, stop) for entries in self._list_entries(start)]
        if max(arm_counts) > self._bound_capacity(start):
            return inf
        cost = ARM_COST * sum(arm_counts) / len(arm_counts)
        if stop - start <= self._capacity and stop < self._pull_count:
            cost += SHORT_SUBPHASE_COST  # Any pulls fit such a sub-phase.
        if max(arm_counts) > self._capacity:
            cost += LARGER_MEMORY_COST
        is_short = self._has_openings and min(arm_counts) < min(self._opening_length, stop - start)
        return cost + NO_OPENING_COST * (is_short or self._lacks_opening(start, stop))

    def _scan_entries(self, start: int) -> list[list[int]]:
        """Return each run's first pulls of distinct arms from `start`, until some run overflows."""
        stop, capacity, all_entries = self._pull_count, self._bound_capacity(start), []
        for pulls in self._runs:
            entries: dict[Arm, int] = {}
            for step in range(start, stop):
                entries.setdefault(pulls[step], step)
                if len(entries) > capacity:
                    stop = step + 1
                    break
            all_entries.append([*entries.values()])
        return all_entries

    def _find_overflow(self, start: int, capacity: int) -> int:
        """Return the first step at which a run pulls more than `capacity` arms from `start`."""
        steps = (each[capacity] for each in self._list_entries(start) if len(each) > capacity)
        return min(steps, default=self._pull_count)

    def _lacks_opening(self, start: int, stop: int) -> bool:
        """Return whether an arm's first pull is late, although the first sub-phase has none."""
        opening_stop = start + self._bound_capacity(start)
        steps = (step for entries in self._list_entries(start) for step in entries)
        return self._has_openings and any(opening_stop <= step < stop for step in steps)

    def _shrinks(self, previous_start: int, start: int, stop: int) -> bool:
        """Return whether every run drops an arm at `start`, and some pulls all arms until then."""
        arm_sets = [(set(each[previous_start:start]), set(each[start:stop])) for each in self._runs]
        return all(before > after for before, after in arm_sets) and any(
            set(pulls[start - len(before) : start]) == before
            for pulls, (before, _) in zip(self._runs, arm_sets, strict=True)
        )

    def _shows_reset(self, start: int) -> bool:
        return self._are_openings_rare and self._is_opening(start)

    @cached_property
    def _are_openings_rare(self) -> bool:
        steps = range(min(self._pull_count, OPENING_SAMPLE_LENGTH))
        return sum(map(self._is_opening, steps)) <= MAX_OPENING_SHARE * len(steps)

    def _is_opening(self, start: int) -> bool:
        size = self._opening_length
        return size > 1 and all(len(set(each[start : start + size])) == size for each in self._runs)

    def _list_opening_lengths(self, start: int) -> list[int]:
        return [count_opening_pulls(pulls, start) for pulls in self._runs]

    def _measure_capacity(self, start: int) -> int:
        """A memory that has grown shows its size in the opening of every run."""
        is_visible = self._has_openings and len(self._runs) > 1
        lengths = self._list_opening_lengths(start) if is_visible else [0]
        return max(lengths) if min(lengths) > self._capacity else self._capacity
