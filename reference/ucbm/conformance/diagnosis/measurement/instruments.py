"""Rank the allocators as instruments: a faulty one can hide the arms and the boundaries."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from ucbm.conformance.diagnosis.measurement.allocation_result import Allocation
from ucbm.conformance.diagnosis.measurement.components import is_faulty
from ucbm.conformance.diagnosis.measurement.runs import Run
from ucbm.conformance.diagnosis.measurement.shared_statistics import Allocations


class Clarity(NamedTuple):
    """How much the runs of one setting show. The fields are in order of importance."""

    shows_memories: bool
    """Whether each boundary is exact, and each arm in memory is visible."""
    is_marked: bool
    is_observable: bool
    is_regular: bool
    is_allocation_correct: bool


def assess_clarity(runs: Sequence[Run], allocation: Allocation) -> Clarity:
    subphases = [each for run in runs for each in run.subphases[:-1] or run.subphases]
    is_marked = all(run.boundaries.is_marked for run in runs)
    is_observable = all(run.is_observable for run in runs)
    is_sampled = runs[0].settings.allocator == "thompson" and bool(allocation.slot_orders)
    is_confirmed = runs[0].is_regular or runs[0].boundaries.shows_resets
    is_visible = is_confirmed and all(e.is_certain and e.is_memory_known for e in subphases)
    has_boundaries = is_marked or runs[0].is_regular or len(runs[0].boundaries.starts) > 1
    return Clarity(
        is_observable and has_boundaries and (is_visible or (is_marked and is_sampled)),
        is_marked,
        is_observable,
        runs[0].is_regular,
        not is_faulty(allocation.components, "index", "statistics"),
    )


def select_clearest_runs(runs: Sequence[Run], allocations: Allocations) -> list[list[Run]]:
    """Group `runs` by their settings. Omit an unclear group if its size has a clearer one."""
    by_size: dict[object, list[tuple[Clarity, list[Run]]]] = defaultdict(list)
    for (settings, pull_count), each in groupby(runs, lambda r: (r.settings, r.pull_count)):
        group, size = [*each], (settings.arms, settings.alpha, settings.memory, pull_count)
        clarity = assess_clarity(group, allocations[settings.allocator])
        by_size[settings.schedule, size].append((clarity, group))
    return [
        group
        for entries in by_size.values()
        for clarity, group in entries
        if clarity.shows_memories or clarity == max(each for each, _ in entries)
    ]
