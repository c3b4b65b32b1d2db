"""The arms that enter memory in each sub-phase (Section 4.1). A schedule is an immutable value."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from ucbm.algorithms.persistent_fifo import PersistentFifo
from ucbm.algorithms.types import Arm, BuiltInScheduleName, ProblemSize


class Schedule(Protocol):
    """A rule that brings every arm into memory in each phase (Lemma A.1)."""

    def take_challengers(
        self, size: ProblemSize, subphase: int, incumbent: Arm, evicted_arms: tuple[Arm, ...], /
    ) -> tuple[Schedule, Sequence[Arm]]:
        """Return the schedule's next state, and the arms that join `incumbent` in `subphase`."""


def get_arm_excluding(list_index: int, excluded_arm: Arm) -> Arm:
    """Return entry `list_index` of the ascending list of all arms except `excluded_arm`."""
    return list_index + (list_index >= excluded_arm)


def get_sweep_challenger(
    arm_count: int, memory_size: int, subphase: int, slot: int, phase_incumbent: Arm, incumbent: Arm
) -> Arm:
    """Return the arm in `slot` (1 to M − 1). Past the list's end, top up with the lowest arms."""
    list_index = subphase * (memory_size - 1) + slot - 1
    if list_index < arm_count - 1:
        return get_arm_excluding(list_index, phase_incumbent)
    return get_arm_excluding(list_index - (arm_count - 1), incumbent)


def count_listed_challengers(arm_count: int, memory_size: int, subphase: int) -> int:
    """Return the number of challengers in `subphase` that are not part of a top-up."""
    return min(memory_size - 1, arm_count - 1 - subphase * (memory_size - 1))


class Sweep(NamedTuple):
    """Each phase lists, in ascending order, all arms except its first incumbent. Constant space."""

    phase_incumbent: Arm = 0
    tops_up: bool = True
    """Whether a phase's last sub-phase is filled to M arms. `sweep-short` does not fill it."""

    def take_challengers(
        self, size: ProblemSize, subphase: int, incumbent: Arm, evicted_arms: tuple[Arm, ...]
    ) -> tuple[Sweep, list[Arm]]:
        arm_count, memory_size = size
        sweep = Sweep(incumbent, self.tops_up) if subphase == 0 else self
        challenger_count = memory_size - 1
        if not self.tops_up:
            challenger_count = count_listed_challengers(arm_count, memory_size, subphase)
        excluded_arm = sweep.phase_incumbent
        return sweep, [
            get_sweep_challenger(arm_count, memory_size, subphase, slot, excluded_arm, incumbent)
            for slot in range(1, challenger_count + 1)
        ]


class Queue(NamedTuple):
    """First in, first out: the arms from `next_unseen_arm` up, then `waiting_arms`. K − M words."""

    next_unseen_arm: Arm = 1
    waiting_arms: PersistentFifo = PersistentFifo()

    def take_challengers(
        self, size: ProblemSize, subphase: int, incumbent: Arm, evicted_arms: tuple[Arm, ...]
    ) -> tuple[Queue, list[Arm]]:
        (arm_count, memory_size), (start, waiting_arms) = size, self
        stop = min(start + memory_size - 1, arm_count)
        returning_count = memory_size - 1 - (stop - start)
        returning_arms, waiting_arms = waiting_arms.rotate(evicted_arms, returning_count)
        return Queue(stop, waiting_arms), [*range(start, stop), *returning_arms]


BUILT_IN_SCHEDULES: dict[BuiltInScheduleName, Sweep | Queue] = {
    "sweep": Sweep(),
    "sweep-short": Sweep(tops_up=False),
    "queue": Queue(),
}


def compute_coverage_window(name: BuiltInScheduleName, subphase_count: int) -> int:
    """Return the number of consecutive sub-phases that hold every arm. Corollary 4.2 states h0."""
    return subphase_count if name == "queue" else 2 * subphase_count - 1
