"""What the pulls reveal of one UCB-M run, and the invariants on its memories.

Thompson may never pull an arm that it holds. So Coverage and Forwarding are violated only if no
assignment of arms to the unobserved slots satisfies them.
"""

from collections import OrderedDict
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from ucbm.algorithms.allocators import UNPULLED, Estimate, compute_estimate
from ucbm.algorithms.phases import (
    Position,
    advance_position,
    compute_initial_position,
    count_subphases,
)
from ucbm.algorithms.schedules import compute_coverage_window, count_listed_challengers
from ucbm.algorithms.types import Arm, ProblemSize, Reward, ScheduleName
from ucbm.conformance.monitoring.violations import (
    MAX_LISTED_ITEMS,
    ArmOutsideMemory,
    ArmOutsidePool,
    DisplacedIncumbent,
    ExceededWindow,
    MissingIncumbent,
    OversizedMemory,
    UncoveredArms,
    UndersizedMemory,
    Violation,
)


class Sample(NamedTuple):
    """Thompson requested Beta(`a`, `b`), and received `value`."""

    a: float
    b: float
    value: float


class ObservedPull(NamedTuple):
    """One pull, and the samples that were requested before it."""

    arm: Arm
    reward: Reward
    samples: Sequence[Sample] = ()


@dataclass(slots=True)
class ObservedSubPhase:
    """The statistics of a sub-phase. Slots are numbered as their arms become known."""

    position: Position
    start: int
    """The number of earlier pulls in the whole run."""
    length: int
    """The budget, limited to the pulls that remain in the round."""
    min_slot_count: int
    max_slot_count: int
    """Only a phase's last sub-phase may hold fewer than min(K, M) arms."""
    previous_most_played: frozenset[Arm] = frozenset()
    slot_count: int | None = None
    """m, once the run has revealed it."""
    clock: int = 0
    slot_indices: dict[Arm, int] = field(default_factory=dict)
    counts: list[int] = field(default_factory=list)
    totals: list[float] = field(default_factory=list)
    estimates: list[Estimate] = field(default_factory=list)

    def add_arm(self, arm: Arm) -> None:
        """Give `arm` the next slot."""
        self.slot_indices[arm] = len(self.counts)
        self.counts.append(0)
        self.totals.append(0.0)
        self.estimates.append(UNPULLED)
        if len(self.counts) == self.max_slot_count:
            self.slot_count = self.max_slot_count

    def record_pull(self, slot: int, reward: Reward) -> None:
        """Add one pull of `slot` to the statistics."""
        self.counts[slot] = count = self.counts[slot] + 1
        self.totals[slot] = total = self.totals[slot] + reward
        self.estimates[slot] = compute_estimate(total, count)
        self.clock += 1

    def replace_statistics(self, counts: list[int], totals: list[float]) -> None:
        """Record several pulls at once, by their resulting `counts` and `totals`."""
        self.counts, self.totals, self.clock = counts, totals, sum(counts)
        self.estimates = [*map(compute_estimate, totals, counts, strict=True)]

    def count_unobserved_slots(self) -> int:
        """Return the number of arms that the memory may hold besides the known ones."""
        return (self.slot_count or self.max_slot_count) - len(self.counts)

    def get_most_played_arms(self) -> frozenset[Arm]:
        """Return the arms that have the highest count so far."""
        counts, highest = self.counts, max(self.counts, default=0)
        return frozenset(arm for arm, slot in self.slot_indices.items() if counts[slot] == highest)

    def has_most_played_best_mean(self) -> bool:
        """Return whether a most played arm also has the highest mean."""
        estimates = [each for each in self.estimates if each != UNPULLED]
        return max(estimates)[1] == max(root_count for _, root_count in estimates)


class ObservedRun:
    """One UCB-M run, or one round of QUCB-M: pulls `start` to `end`. Its size is O(K)."""

    def __init__(
        self, size: ProblemSize, start: int, end: int, schedule: ScheduleName | None
    ) -> None:
        self.size, self.end = size, end
        self.is_constrained = size.memory_size < size.arm_count
        self.subphase_count = count_subphases(*size) if self.is_constrained else 1
        self._schedule = schedule
        self._subphase_index = 0
        self._last_visits: OrderedDict[Arm, int] = OrderedDict()
        """With a `schedule`, the latest `_subphase_index` of each arm, in ascending order."""
        self._last_unobserved_index = -1
        self._previous_arms: Container[Arm] = ()
        position = Position(1, 0, end - start)
        if self.is_constrained:
            position = compute_initial_position(size.memory_size)
        self._start_subphase(position, start, frozenset())

    def register_arms(self, arms: Sequence[Arm], slot_count: int | None = None) -> Violation | None:
        """Record that the memory holds the new `arms`, and has `slot_count` slots if given."""
        subphase = self.subphase
        if slot_count is not None:
            if slot_count > self.size.memory_size:
                return OversizedMemory(slot_count, self.size.memory_size)
            subphase.slot_count = slot_count
        for arm in arms:
            if not 0 <= arm < self.size.arm_count:
                return ArmOutsidePool(arm, self.size.arm_count)
            if len(subphase.counts) == subphase.slot_count:
                end = subphase.start + subphase.length
                return ArmOutsideMemory(arm, tuple(subphase.slot_indices), end)
            subphase.add_arm(arm)
            self._visited_arms.add(arm)
            self._unvisited_incumbents.discard(arm)
            if arm in subphase.previous_most_played:
                self._is_incumbent_unobserved = False
                if subphase.position.subphase == 0:
                    self._unvisited_incumbents.clear()
        return self._check_forwarding() or self._check_coverage() or self._check_window()

    def advance_subphase(self) -> None:
        """Start the sub-phase that follows a complete one, within the same round."""
        finished = self.subphase
        self._unobserved_challenger_count += self._count_unobserved_challengers()
        if finished.count_unobserved_slots():
            self._last_unobserved_index = self._subphase_index
        self._subphase_index += 1
        self._previous_arms = finished.slot_indices
        position = advance_position(finished.position, self.subphase_count)
        start = finished.start + finished.length
        self._start_subphase(position, start, finished.get_most_played_arms())

    def _start_subphase(self, position: Position, start: int, most_played: frozenset[Arm]) -> None:
        min_slot_count = max_slot_count = min(self.size)
        if self.is_constrained:
            min_slot_count = 1 + count_listed_challengers(*self.size, position.subphase)
        length = min(position.budget, self.end - start)
        self.subphase = ObservedSubPhase(
            position, start, length, min_slot_count, max_slot_count, most_played
        )
        self._is_incumbent_unobserved = bool(most_played)
        if position.subphase == 0:
            self._visited_arms: set[Arm] = set()
            self._unobserved_challenger_count = 0
            self._unvisited_incumbents: set[Arm] = set(most_played)
            """The arms that the phase's first incumbent can be, for as long as it is unobserved."""

    def _count_unobserved_challengers(self) -> int:
        return self.subphase.count_unobserved_slots() - int(self._is_incumbent_unobserved)

    def _check_forwarding(self) -> Violation | None:
        subphase = self.subphase
        if self._is_incumbent_unobserved and not subphase.count_unobserved_slots():
            most_played_arms = tuple(sorted(subphase.previous_most_played))
            return MissingIncumbent(tuple(subphase.slot_indices), most_played_arms)
        return None

    def _check_coverage(self) -> Violation | None:
        """The visited arms, the unobserved slots and the future slots must be enough for K arms."""
        subphase, (arm_count, memory_size) = self.subphase, self.size
        future_subphase_count = self.subphase_count - 1 - subphase.position.subphase
        is_short = (subphase.slot_count or subphase.max_slot_count) < subphase.max_slot_count
        if is_short and (future_subphase_count or not self.is_constrained):
            return UndersizedMemory(subphase.slot_count or 0, subphase.max_slot_count)
        reachable_arm_count = (
            len(self._visited_arms)
            + min(1, len(self._unvisited_incumbents))
            + self._unobserved_challenger_count
            + self._count_unobserved_challengers()
            + future_subphase_count * (memory_size - 1)
        )
        if reachable_arm_count >= arm_count:
            return None
        missing_arms = (arm for arm in range(arm_count) if arm not in self._visited_arms)
        listed_arms = tuple(islice(missing_arms, MAX_LISTED_ITEMS + 1))
        violation = UncoveredArms(subphase.position.phase, self.subphase_count, listed_arms)
        retained_arms = [arm for arm in subphase.slot_indices if arm in self._previous_arms]
        if self._is_incumbent_unobserved and retained_arms:
            most_played_arms = tuple(sorted(subphase.previous_most_played))
            return DisplacedIncumbent(retained_arms[0], most_played_arms, violation)
        return violation

    def _check_window(self) -> Violation | None:
        """Corollary 4.2, for each window of the schedule whose memories are all known."""
        if self._schedule is None or self.subphase.count_unobserved_slots():
            return None
        visits = self._last_visits
        for arm in self.subphase.slot_indices:
            visits[arm] = self._subphase_index
            visits.move_to_end(arm)
        window = compute_coverage_window(self._schedule, self.subphase_count)
        first_index = self._subphase_index - window + 1
        if first_index <= self._last_unobserved_index:
            return None
        arm, last_visit = next(iter(visits.items()))
        if len(visits) < self.size.arm_count:
            arm, last_visit = next(a for a in range(self.size.arm_count) if a not in visits), -1
        return ExceededWindow(arm, self._schedule, window) if last_visit < first_index else None
