"""Follow a run with the core's schedule, given the incumbents that the run actually forwarded."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ucbm.algorithms.phases import count_subphases
from ucbm.algorithms.schedules import BUILT_IN_SCHEDULES, Queue, Sweep
from ucbm.algorithms.types import Arm, ProblemSize
from ucbm.conformance.diagnosis.measurement.runs import Run, SubPhase

MAX_HYPOTHESES = 12
MAX_INCUMBENT_CANDIDATES = 16


class Track(NamedTuple):
    """The result of following a run."""

    memories: dict[SubPhase, tuple[Arm, ...]]
    """The sub-phases that the schedule explains, with their memories in slot order."""
    mismatch: tuple[SubPhase, tuple[Arm, ...]] | None = None
    """The first sub-phase that it does not explain, and the expected memory."""
    follows_lengths: bool = False
    """Whether its phases are not h0 long, but end where the observed length changes."""


class _Hypothesis(NamedTuple):
    schedule: Sweep | Queue
    memory: tuple[Arm, ...]
    parent: _Hypothesis | None


class Assumptions(NamedTuple):
    """What the implementation's runs show about its incumbent and its opening."""

    allows_any_incumbent: bool
    """Whether it may forward an arm other than one with the most observed pulls."""
    opens_in_slot_order: bool
    forwards_foreign_arms: bool = False
    """Whether it may forward an arm from outside the memory. That may corrupt a queue."""


def track_schedule(run: Run, assumptions: Assumptions) -> Track:
    """Follow each round of `run`."""
    memories: dict[SubPhase, tuple[Arm, ...]] = {}
    mismatch, follows_lengths = None, False
    for _, group in groupby(run.subphases, lambda subphase: subphase.round):
        subphases = [*group]
        subphase_count = max(1, count_subphases(subphases[0].round.pool_size, run.settings.memory))
        positions = [ordinal % subphase_count for ordinal in range(len(subphases))]
        track = _track_round(subphases, positions, assumptions)
        phases = list_observed_phases(subphases)
        is_phase_visible = len(phases) > 1 or _ends_with_top_ups(subphases[subphase_count:])
        if track.mismatch and not run.is_regular and is_phase_visible:
            positions = [position for phase in phases for position in range(len(phase))]
            other = _track_round(subphases[: len(positions)], positions, assumptions)
            if not other.mismatch or other.mismatch[0].start > track.mismatch[0].start:
                track, follows_lengths = other, True
        memories |= track.memories
        mismatch = mismatch or track.mismatch
    return Track(memories, mismatch, follows_lengths)


def list_observed_phases(subphases: Sequence[SubPhase]) -> list[list[SubPhase]]:
    """Group the complete sub-phases by their lengths."""
    complete = (each for each in subphases if each.is_complete)
    return [[*phase] for _, phase in groupby(complete, lambda each: len(each.pulls))]


def _ends_with_top_ups(later_subphases: Sequence[SubPhase]) -> bool:
    """Return whether the sub-phases beyond h0 hold only the lowest arms, and one incumbent."""
    return bool(later_subphases) and all(
        sum(arm >= each.slot_count for arm in each.arms) <= 1 for each in later_subphases
    )


def _track_round(
    subphases: Sequence[SubPhase], positions: Sequence[int], assumptions: Assumptions
) -> Track:
    """`positions` gives the j of each of `subphases` in its phase."""
    settings = subphases[0].transcript.settings
    size = ProblemSize(subphases[0].round.pool_size, settings.memory)
    if size.memory_size >= size.arm_count:
        memory = tuple(range(size.arm_count))
        wrong = next((each for each in subphases if not _is_compatible(each, memory)), None)
        return Track({}, (wrong, memory)) if wrong else Track({subphases[0]: memory})

    hypotheses = [_Hypothesis(BUILT_IN_SCHEDULES[settings.schedule], (), None)]
    expected_count, previous, is_exhaustive = count_subphases(*size), None, True
    for ordinal, (subphase, list_position) in enumerate(zip(subphases, positions, strict=True)):
        latest = hypotheses[0]
        is_wrong = previous is not None and not {*previous.most_played_arms} <= {*subphase.arms}
        is_foreign = assumptions.forwards_foreign_arms and is_wrong
        if not subphase.is_certain or (settings.schedule == "queue" and is_foreign):
            return Track(_list_memories(subphases[:ordinal], latest))
        successors = [
            successor
            for each in hypotheses
            for incumbents in [_list_incumbents(previous, each.memory, subphase, assumptions)]
            for successor in _iterate_successors(each, size, list_position, incumbents)
        ]
        if list_position >= expected_count and settings.schedule == "sweep":
            # The core defines no memory for a sub-phase beyond h0.
            compatible = [each._replace(memory=subphase.pull_order) for each in successors[:1]]
        else:
            compatible = [each for each in successors if _is_compatible(subphase, each.memory)]
        if not compatible:
            mismatch = (subphase, successors[0].memory) if is_exhaustive else None
            return Track(_list_memories(subphases[:ordinal], latest), mismatch)
        hypotheses, previous = _rank_hypotheses(compatible, subphase, assumptions), subphase
        if len(hypotheses) > MAX_HYPOTHESES:
            is_exhaustive &= assumptions.opens_in_slot_order and subphase.is_memory_known
            del hypotheses[MAX_HYPOTHESES:]
    return Track(_list_memories(subphases, hypotheses[0]))


def _rank_hypotheses(
    hypotheses: Sequence[_Hypothesis], subphase: SubPhase, assumptions: Assumptions
) -> list[_Hypothesis]:
    """Return the distinct hypotheses. Those whose slots are in the observed order are first."""
    distinct: dict[object, _Hypothesis] = {}
    for each in hypotheses:
        state = each.schedule if isinstance(each.schedule, Sweep) else id(each)
        distinct.setdefault((each.memory, state), each)
    return sorted(
        distinct.values(),
        key=lambda each: (
            assumptions.opens_in_slot_order and each.memory != subphase.arms,
            assumptions.allows_any_incumbent and set(each.memory) != set(subphase.arms),
        ),
    )


def _list_incumbents(
    previous: SubPhase | None, memory: Sequence[Arm], current: SubPhase, assumptions: Assumptions
) -> list[Arm]:
    """Return the arms that `previous`, with `memory`, may have forwarded: the likeliest first."""
    if previous is None:
        return [0]
    present, slots = set(current.arms), {arm: slot for slot, arm in enumerate(memory)}
    arms = sorted(
        previous.most_played_arms, key=lambda arm: (arm not in present, slots.get(arm, 0))
    )
    if assumptions.allows_any_incumbent or not previous.has_distinct_arms:
        retained_arms = [arm for arm in current.arms if arm in slots]
        arms = [*arms[:4], *retained_arms, current.arms[0], current.arms[-1], *memory, *present]
    return [*dict.fromkeys(arms)][:MAX_INCUMBENT_CANDIDATES]


def _iterate_successors(
    hypothesis: _Hypothesis, size: ProblemSize, list_position: int, incumbents: list[Arm]
) -> Iterator[_Hypothesis]:
    for incumbent in incumbents:
        evicted_arms = tuple(arm for arm in hypothesis.memory if arm != incumbent)
        if hypothesis.memory and len(evicted_arms) != size.memory_size - 1:
            evicted_arms = hypothesis.memory[1:]  # The incumbent was not in one slot.
        schedule, challengers = hypothesis.schedule.take_challengers(
            size, list_position, incumbent, evicted_arms
        )
        yield _Hypothesis(schedule, (incumbent, *challengers), hypothesis)


def _is_compatible(subphase: SubPhase, memory: tuple[Arm, ...]) -> bool:
    if subphase.announced_memory is not None:
        return sorted(subphase.announced_memory) == sorted(memory)
    return subphase.counts.keys() <= set(memory)


def _list_memories(
    subphases: Sequence[SubPhase], last: _Hypothesis
) -> dict[SubPhase, tuple[Arm, ...]]:
    memories = []
    while last.parent is not None:
        memories.append(last.memory)
        last = last.parent
    return dict(zip(subphases, reversed(memories), strict=True))
