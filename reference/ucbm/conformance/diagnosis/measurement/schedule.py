"""The `schedule` component: the memories, their size, and the arms that are never visited."""

from collections.abc import Iterator, Sequence
from itertools import count, groupby, islice
from typing import NamedTuple

from ucbm.algorithms.phases import count_subphases
from ucbm.algorithms.types import Arm
from ucbm.conformance.diagnosis.measurement.components import (
    MAX_LISTED_VALUES,
    build_difference,
    build_inseparable,
    build_match,
    describe_size,
    join_values,
)
from ucbm.conformance.diagnosis.measurement.resets import is_explained
from ucbm.conformance.diagnosis.measurement.runs import Run, SubPhase
from ucbm.conformance.diagnosis.measurement.tracking import Track, list_observed_phases
from ucbm.conformance.diagnosis.results import Component


class Visibility(NamedTuple):
    """What the pulls of an allocator show about a memory that is not announced."""

    pulls_every_arm: bool
    """Whether an unpulled arm is known to be absent."""
    is_index_correct: bool


def measure_schedule(run: Run, track: Track, visibility: Visibility) -> list[Component]:
    pulls_every_arm, is_index_correct = visibility
    size = describe_size(run.settings)
    short_subphases = [
        subphase
        for subphase in run.subphases
        if subphase.is_certain
        and (track.mismatch or subphase in track.memories)
        and _is_short(subphase, track, pulls_every_arm)
    ]
    mismatch = track.mismatch
    if mismatch is None and short_subphases:
        mismatch = short_subphases[0], track.memories.get(short_subphases[0], ())
    if mismatch is None:
        is_tested = len(track.memories) > 1 and run.is_observable
        return [build_match("schedule")] if is_tested else []

    if (
        track.mismatch is None
        and short_subphases
        and all(each.has_opening for each in run.subphases)
        and not any(each.is_memory_known for each in run.subphases)
    ):
        observed = f"one slot of each memory is never pulled, or is empty ({size})"
        return build_inseparable("schedule", "index", observed)
    if (
        track.mismatch is None
        and short_subphases
        and all(each.start and track.memories[each][0] not in each.arms for each in short_subphases)
    ):
        observed = f"the incumbent is not pulled: it keeps its count, or is not in memory ({size})"
        return build_inseparable("statistics", "schedule", observed)
    violations = [
        *_find_invalid_memories(run, track),
        *_find_invalid_short_memories(short_subphases, is_index_correct),
        *([] if track.follows_lengths else _find_unvisited_arms(run, track, pulls_every_arm)),
    ]
    if not (violations or run.is_regular or len(run.subphases) > 1):
        return []  # With no boundary, the position of this memory in the schedule is unknown.
    subphase, memory = mismatch
    expected = f"memory {_format_memory(memory, subphase.arms)} in {subphase.describe_position()}"
    observed = ", and ".join([_format_memory(subphase.arms, memory), *violations[:1]])
    observed += f" (`{run.settings.schedule}`, {size})"
    return [build_difference("schedule", observed, expected, permitted=not violations)]


def describe_unvisited_arms(run: Run, track: Track) -> str | None:
    """Describe the first phase of `run` whose memories are known, and omit an arm."""
    return next(_find_unvisited_arms(run, track, pulls_every_arm=False), None)


def _format_memory(arms: Sequence[Arm], other_arms: Sequence[Arm] = ()) -> str:
    """Of a long memory, list only the arms that are not in `other_arms`."""
    if min(len(arms), len(other_arms)) > MAX_LISTED_VALUES and (common := {*arms} & {*other_arms}):
        own_arms = [arm for arm in arms if arm not in common]
        return f"[{join_values(own_arms)}] and {len(common)} other arms"
    return f"[{join_values(arms)}]"


def _is_short(subphase: SubPhase, track: Track, pulls_every_arm: bool) -> bool:
    """Return whether the memory has fewer distinct arms than the core's schedule would have."""
    expected_count = len(set(track.memories.get(subphase, range(subphase.slot_count))))
    is_observed = pulls_every_arm and _has_pulled_every_slot(subphase)
    return (is_observed or subphase.is_memory_known) and len(set(subphase.arms)) < expected_count


def _has_pulled_every_slot(subphase: SubPhase) -> bool:
    """Under a correct selection, an opening pulls every slot, and so does a highest sample."""
    if subphase.transcript.settings.allocator != "thompson":
        return len(subphase.pulls) > 2 * subphase.slot_count
    samples = subphase.transcript.samples[subphase.start : subphase.stop]
    values = ([value for _, _, value in requests] for requests in samples if requests)
    winners = {each.index(max(each)) for each in values if each.count(max(each)) == 1}
    return bool(samples) and len(winners) == len(samples[0])


def _find_invalid_memories(run: Run, track: Track) -> Iterator[str]:
    for subphase in run.subphases:
        arms, arm_count = subphase.arms, subphase.round.pool_size
        if subphase.is_certain and len(arms) > run.settings.memory:
            yield f"the memory holds {len(arms)} arms"
        if invalid_arms := [arm for arm in arms if not 0 <= arm < arm_count]:
            yield f"arm {invalid_arms[0]} is outside 0 to {arm_count - 1}"
        if len(set(arms)) < len(arms) and subphase not in track.memories:
            yield f"an arm is in two slots in {subphase.describe_position()}"


def _find_invalid_short_memories(
    subphases: Sequence[SubPhase], is_index_correct: bool
) -> Iterator[str]:
    """Only a phase's last sub-phase may be short, and only if it does not repeat an arm."""
    for subphase in subphases:
        transcript, position = subphase.transcript, subphase.position
        settings, arm_count = transcript.settings, subphase.round.pool_size
        is_last = position.subphase == count_subphases(arm_count, settings.memory) - 1
        arm_count_text = f"{len(set(subphase.arms))} of {subphase.slot_count} arms"
        if not is_last or settings.memory >= arm_count:
            yield f"the memory holds {arm_count_text} in {subphase.describe_position()}"
        elif subphase.announced_memory is None and _has_repeated_arm(subphase, is_index_correct):
            yield f"an arm is pulled as if it were in two slots in {subphase.describe_position()}"


def _has_repeated_arm(subphase: SubPhase, is_index_correct: bool) -> bool:
    transcript, arm_count = subphase.transcript, len(subphase.counts)
    if transcript.settings.allocator == "thompson":
        return bool(transcript.samples) and len(transcript.samples[subphase.start]) > arm_count
    # MOSS's m may remain M in a short sub-phase, which is equivalent to a smaller budget.
    budgets = [subphase.position.budget, len(subphase.pulls)]
    budgets += [budget * arm_count // subphase.slot_count for budget in budgets]
    is_checked = is_index_correct and (subphase.is_complete or transcript.settings.eta is not None)
    return not subphase.has_opening or (
        is_checked and not is_explained([transcript], subphase.start, subphase.stop, budgets)
    )


def _find_unvisited_arms(run: Run, track: Track, pulls_every_arm: bool) -> Iterator[str]:
    for current, group in groupby(run.subphases, lambda subphase: subphase.round):
        subphases = [*group]
        subphase_count = max(1, count_subphases(current.pool_size, run.settings.memory))
        phases: Sequence[Sequence[SubPhase]] = list_observed_phases(subphases)[:-1]
        omitted_by_h0_count = 0
        if not track.follows_lengths:
            if not run.is_regular:  # A phase lasts at least until the observed length changes.
                observed_count = len(phases[0] if phases else subphases)
                # A phase that is too short omits arms under any schedule.
                omitted_by_h0_count = max(0, subphase_count - observed_count) * (
                    run.settings.memory - 1
                )
                subphase_count = max(subphase_count, observed_count)
            stops = range(subphase_count, len(subphases) + 1, subphase_count)
            phases = [subphases[stop - subphase_count : stop] for stop in stops]
        for number, phase in enumerate(phases, 1):
            if not all(each.is_certain and len(each.pulls) > each.slot_count for each in phase):
                break
            visited = {arm for subphase in phase for arm in subphase.arms}
            unknown_count = sum(
                each.slot_count - len(each.arms)
                for each in phase
                if not each.is_memory_known
                and not (pulls_every_arm and _has_pulled_every_slot(each))
            )
            if len(visited) + unknown_count + omitted_by_h0_count < current.pool_size:
                absent = (arm for arm in count() if arm not in visited)
                shown_count = min(current.pool_size - len(visited), MAX_LISTED_VALUES + 1)
                arms = _format_memory([*islice(absent, shown_count)])
                yield f"phase {number} never visits arms {arms}"
