"""Apply the structural invariants to the events of a policy."""

from ucbm.algorithms import invariants
from ucbm.algorithms.allocators import SubPhaseStatistics
from ucbm.algorithms.events import Event, Pulled, RoundStarted, SubPhaseStarted
from ucbm.algorithms.invariants import Invariant
from ucbm.algorithms.phases import Position, count_subphases
from ucbm.algorithms.rounds import Round
from ucbm.algorithms.schedules import Sweep
from ucbm.algorithms.transitions import SubPhasePlan
from ucbm.algorithms.types import Arm, ProblemSize


class InvariantViolation(AssertionError):
    """A run violates `invariant`."""

    def __init__(self, invariant: Invariant, detail: str) -> None:
        super().__init__(
            f"Violated invariant: {invariant.title} ({invariant.paper_section}): {detail}"
        )
        self.invariant = invariant


class StructureObserver:
    """A policy's observer, which applies the predicates of `invariants` to its events.

    It counts the pulls itself, so the verdict does not depend on the policy's statistics.
    `arm_count` is K. Under QUCB-M it is None, as each round gives its own.
    """

    def __init__(self, arm_count: int | None, memory_size: int) -> None:
        self._size = ProblemSize(arm_count or 0, memory_size)
        self._round: Round | None = None
        self._plans: list[SubPhasePlan] = []
        self._statistics = SubPhaseStatistics((), None)
        self._pull_count = 0

    def __call__(self, event: Event) -> None:
        match event:
            case RoundStarted(number, length, pool_size):
                self._start_round(Round(number, self._pull_count, length, pool_size))
            case SubPhaseStarted(phase, subphase, budget, memory):
                # The predicates do not read a plan's schedule, and the events do not report it.
                position = Position(phase, subphase, budget or 0)
                self._start_subphase(SubPhasePlan(position, memory, Sweep()))
            case Pulled(arm):
                self._record_pull(arm)

    def get_counts(self) -> list[int]:
        """Return the number of pulls of each slot in the current sub-phase."""
        return self._statistics.counts

    def _start_round(self, current: Round) -> None:
        if self._round and not invariants.check_round_doubling(self._round, current):
            raise InvariantViolation(Invariant.DOUBLING, f"{current} follows {self._round}")
        self._round, self._plans = current, []
        self._size = self._size._replace(arm_count=current.pool_size)

    def _start_subphase(self, plan: SubPhasePlan) -> None:
        size, plans, finished = self._size, self._plans, self._statistics
        if plans and not invariants.check_doubling(size, plans[-1], len(plans) - 1, finished.clock):
            detail = f"sub-phase {len(plans) - 1} is {plans[-1].position}"
            raise InvariantViolation(Invariant.DOUBLING, f"{detail}, with {finished.clock} pulls")
        if plans and not invariants.check_forwarding(finished, plan):
            detail = f"arms {finished.memory} had counts {finished.counts}"
            raise InvariantViolation(Invariant.FORWARDING, f"{detail}, got arm {plan.memory[0]}")
        plans.append(plan)
        self._statistics = SubPhaseStatistics(plan.memory, None)

        subphase_count = count_subphases(*size) if size.memory_size < size.arm_count else 1
        phase = plans[-subphase_count:]
        if len(plans) % subphase_count == 0 and not invariants.check_coverage(size, phase):
            memories = [each.memory for each in phase]
            missing_arms = sorted(set(range(size.arm_count)).difference(*memories))
            detail = f"phase {plan.position.phase} has the memories {memories}"
            raise InvariantViolation(Invariant.COVERAGE, f"{detail}, without arms {missing_arms}")

    def _record_pull(self, arm: Arm) -> None:
        sub = self._statistics
        if self._round and not invariants.check_pool(self._round, arm):
            raise InvariantViolation(Invariant.POOL, f"{self._round} pulled arm {arm}")
        if not invariants.check_bounded_memory(self._size, sub.memory, arm):
            detail = f"arm {arm} was pulled with the memory {sub.memory}, for {self._size}"
            raise InvariantViolation(Invariant.BOUNDED_MEMORY, detail)
        sub.counts[sub.memory.index(arm)] += 1
        sub.clock += 1
        self._pull_count += 1
        position = self._plans[-1].position
        if self._size.memory_size < self._size.arm_count and sub.clock > position.budget:
            raise InvariantViolation(Invariant.DOUBLING, f"{position} made {sub.clock} pulls")
