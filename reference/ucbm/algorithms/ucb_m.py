"""UCB-M (Algorithm 1) as an online policy: `transitions` plans each sub-phase, and this runs it."""

from typing import Self

from ucbm.algorithms.allocators import MOSS, Allocator, Thompson
from ucbm.algorithms.checkpoints import Checkpoint, UCBMParameters
from ucbm.algorithms.components import accelerate_allocator, create_allocator, create_schedule
from ucbm.algorithms.events import Observer, Pulled, State, SubPhaseEnded, SubPhaseStarted
from ucbm.algorithms.parameters import (
    build_horizon_error,
    build_missing_select_error,
    validate_callback,
    validate_horizon,
    validate_reward,
    validate_rewarded_arm,
    validate_size,
)
from ucbm.algorithms.schedules import Schedule
from ucbm.algorithms.transitions import (
    SubPhasePlan,
    UnconstrainedPlan,
    plan_first_subphase,
    plan_next_subphase,
)
from ucbm.algorithms.types import Arm, BuiltInScheduleName, InputError, Reward
lazy from ucbm.algorithms.copying import copy_policy


class UCBM:
    """Play K = `arms` arms with statistics for at most M = `memory` of them.

    Each sub-phase runs `allocator` (by default UCB1) with new statistics, on the incumbent and
    M − 1 challengers. Its most played arm is the next incumbent. A phase is the h0 sub-phases that
    cover all arms, and each phase doubles the budget.
    """

    _is_announced: bool

    def __init__(
        self,
        arms: int,
        memory: int,
        allocator: Allocator | None = None,
        schedule: BuiltInScheduleName | Schedule = "sweep",
        horizon: int | None = None,
        *,
        observer: Observer | None = None,
    ) -> None:
        validate_callback("observer", observer)
        size, self._horizon = validate_size(arms, memory), validate_horizon(horizon)
        allocator, initial_schedule = create_allocator(allocator), create_schedule(schedule)
        self.parameters = UCBMParameters(size, allocator, schedule, self._horizon)
        self.pull_count = 0
        self._allocator = accelerate_allocator(allocator, min(size))
        self._observer = observer
        self._selected_slot: int | None = None

        if size.memory_size < size.arm_count:
            self._start_subphase(plan_first_subphase(size, initial_schedule))
        elif horizon is None and isinstance(allocator, MOSS):
            raise InputError(f"MOSS requires a horizon when memory={memory} ≥ arms={arms}")
        else:
            self._start_subphase(UnconstrainedPlan(tuple(range(size.arm_count))))

    def select(self) -> Arm:
        """Return the arm to pull. Repeated calls return the same arm until `update` is called."""
        if self._selected_slot is None:
            if self._horizon is not None and self.pull_count == self._horizon:
                raise build_horizon_error(self._horizon)
            if self._statistics.clock == self._statistics.budget:
                self._advance_subphase()
            if self._observer is not None and not self._is_announced:
                self._is_announced = True
                self._observer(self._describe_subphase())
                return self.select()  # The observer may have called this policy.
            self._selected_slot = self._allocator.select_slot(self._statistics)
        return self._statistics.memory[self._selected_slot]

    def update(self, reward: Reward, arm: Arm | None = None) -> None:
        """Record the `reward` of the selected arm. If `arm` is given, it must be that arm."""
        sub, slot = self._statistics, self._selected_slot
        if slot is None:
            raise build_missing_select_error()
        if arm is not None:
            validate_rewarded_arm(arm, sub.memory[slot])
        reward = validate_reward(reward)
        sub.totals[slot] += self._allocator.process_reward(sub, slot, reward)
        sub.counts[slot] += 1
        sub.clock += 1
        self.pull_count += 1
        self._selected_slot = None
        self._allocator.reindex(sub, (slot,))

        if self._observer is not None:
            ends_subphase = sub.clock == sub.budget
            try:
                self._observer(Pulled(sub.memory[slot], reward))
            finally:
                if ends_subphase:
                    self._observer(SubPhaseEnded(sub.get_most_played_arm()))

    def _advance_subphase(self) -> None:
        """Start the next sub-phase, if this one has used its budget and the run continues."""
        sub, plan = self._statistics, self._plan
        is_due = sub.clock == sub.budget and self.pull_count != self._horizon
        if is_due and isinstance(plan, SubPhasePlan):
            size = self.parameters.size
            self._start_subphase(plan_next_subphase(size, plan, sub.get_most_played_arm()))

    def _start_subphase(self, plan: SubPhasePlan | UnconstrainedPlan) -> None:
        budget = plan.position.budget if isinstance(plan, SubPhasePlan) else self._horizon
        self._statistics = self._allocator.create_statistics(plan.memory, budget)
        self._plan = plan
        self._is_announced = False

    def _describe_subphase(self) -> SubPhaseStarted:
        if isinstance(self._plan, SubPhasePlan):
            return SubPhaseStarted(*self._plan.position, self._plan.memory)
        return SubPhaseStarted(1, 0, self._horizon, self._plan.memory)

    @property
    def state(self) -> State:
        """An immutable copy of the state before the next decision."""
        self._advance_subphase()
        sub = self._statistics
        is_unsampled = isinstance(self._allocator, Thompson) and self._selected_slot is None
        indices = None if is_unsampled else tuple(self._allocator.get_indices(sub))
        counts, totals = tuple(sub.counts), tuple(sub.totals)
        return State(self.pull_count, None, *self._describe_subphase(), counts, totals, indices)

    def create_checkpoint(self) -> Checkpoint:
        """Return the state that `load_checkpoint` resumes from."""
        state = self.state
        samples = state.indices if isinstance(self._allocator, Thompson) else None
        slot = self._selected_slot
        return Checkpoint(state.pulls, self._plan, state.counts, state.totals, slot, samples)

    def load_checkpoint(self, checkpoint: Checkpoint) -> None:
        """Resume from a valid `checkpoint` of a policy with the same parameters."""
        self._start_subphase(checkpoint.plan)
        self.pull_count, self._selected_slot = checkpoint.pull_count, checkpoint.selected_slot
        sub = self._statistics
        sub.counts, sub.totals = [*checkpoint.counts], [*checkpoint.totals]
        sub.clock = sum(sub.counts)
        if sub.clock:
            self._allocator.reindex(sub, [slot for slot, count in enumerate(sub.counts) if count])
        if checkpoint.samples is not None:
            sub.indices = [*checkpoint.samples]

    def __copy__(self) -> Self:
        """Return an independent policy, which shares only the observer."""
        return copy_policy(self, self.parameters.allocator, self._observer)
