"""Decide whether the recommendation or the schedule causes a memory without the most played arm."""

from collections.abc import Iterable, Sequence
from itertools import permutations

from ucbm.conformance.cases.settings import SCHEDULES
from ucbm.conformance.diagnosis.measurement.components import (
    build_difference,
    build_inseparable,
    build_match,
)
from ucbm.conformance.diagnosis.measurement.recommendation import (
    list_handovers,
    list_wrong_handovers,
)
from ucbm.conformance.diagnosis.measurement.runs import Run
from ucbm.conformance.diagnosis.results import Component

MIN_EXPECTED_ERRORS = 6
MIN_EXCLUDED_SHARE = 0.35


def reattribute_handovers(runs: Sequence[Run], components: Sequence[Component]) -> list[Component]:
    """Return `components`, whose `recommendation` differs, unless the schedule drops that arm."""
    others = [each for each in components if each.name != "recommendation"]
    if name := _find_specific_schedule(runs):
        observed = f"only `{name}` omits the most played arm from the next memory"
    elif _excludes_most_played_arm(runs):
        observed = "the list of a phase excludes the most played arm, but the memory omits it"
    elif _replaces_all_arms(runs):
        observed = "memories that keep no arm of the previous one"
        return [*others, *build_inseparable("recommendation", "schedule", observed)]
    else:
        return [*components]
    return [build_difference("schedule", observed), build_match("recommendation"), *others]


def _replaces_all_arms(runs: Sequence[Run]) -> bool:
    """Return whether no memory keeps an arm. A schedule that fills every slot does that too."""
    handovers = list_handovers(
        run for run in runs if (run.settings.arms or 0) >= 2 * run.settings.memory
    )
    return bool(handovers) and all(
        {*first.arms}.isdisjoint(second.arms) for first, second in handovers
    )


def _find_specific_schedule(runs: Sequence[Run]) -> str | None:
    """The schedules share the recommendation. Compare them on the sizes that both were run with."""
    for name, other_name in permutations(SCHEDULES):
        others = [run for run in runs if run.settings.schedule == other_name]
        allocators, sizes = {run.settings.allocator for run in others}, set(map(_get_size, others))
        compared = [
            run
            for run in runs
            if run.settings.schedule == name
            and run.settings.allocator in allocators
            and _get_size(run) in sizes
        ]
        wrong_count, own_sizes = len(list_wrong_handovers(compared)), set(map(_get_size, compared))
        correct_count = _count_evictions(run for run in others if _get_size(run) in own_sizes)
        expected_count = (
            correct_count * wrong_count / max(_count_evictions(compared), wrong_count, 1)
        )
        if expected_count > MIN_EXPECTED_ERRORS and not list_wrong_handovers(others):
            return name
    return None


def _get_size(run: Run) -> tuple[int | None, int]:
    return run.settings.arms, run.settings.memory


def _count_evictions(runs: Iterable[Run]) -> int:
    """Count the handovers that keep at most one arm. In the others, a wrong one may not show."""
    return sum(len({*first.arms} & {*second.arms}) <= 1 for first, second in list_handovers(runs))


def _excludes_most_played_arm(runs: Sequence[Run]) -> bool:
    """`sweep` lists every arm but the recommended one, so an unvisited arm shows which that was."""
    are_excluded = []
    for run in runs:
        is_comparable = run.settings.schedule == "sweep" and run.is_regular
        for previous, current in run.iterate_handovers() if is_comparable else ():
            arm, *tied_arms = previous.most_played_arms
            if current.position.subphase or tied_arms or arm in current.arms:
                continue
            phase = [each for each in run.subphases if each.phase_start == current.start]
            if phase[-1].is_complete and sum(not each.is_memory_known for each in phase) <= 1:
                are_excluded.append(all(arm not in each.arms for each in phase))
    return sum(are_excluded) >= max(3, MIN_EXCLUDED_SHARE * len(are_excluded))
