"""The invariant of a UCBM object, an arbitrary object that satisfies it, and its collaborators."""
# ruff: noqa: SLF001 (the invariant is about the private attributes)

from random import Random
from typing import NamedTuple

from proofs.source.allocators import ArbitraryRandomness, Specification, choose_float
from proofs.source.inputs import choose_arms, choose_count, choose_position, choose_size
from proofs.source.schedules import check_memory
from proofs.symbolic.interpreter import Contracts
from proofs.symbolic.intrinsics import (
    Check,
    assume_condition,
    choose_boolean,
    choose_integer,
    choose_real,
    prove_condition,
)
from ucbm import UCBM, Event
from ucbm.algorithms.allocators import Allocator, SubPhaseStatistics
from ucbm.algorithms.checkpoints import UCBMParameters
from ucbm.algorithms.components import accelerate_allocator
from ucbm.algorithms.schedules import Schedule
from ucbm.algorithms.transitions import (
    SubPhasePlan,
    UnconstrainedPlan,
    plan_first_subphase,
    plan_next_subphase,
)
from ucbm.algorithms.types import Arm, ProblemSize


class PlanSequence:
    """The contract of the transitions. It takes the place of the schedule in each plan, and
    records the last plan, so that UCBM can neither skip, repeat nor modify one."""

    def __init__(self, size: ProblemSize, initial_schedule: Schedule | None) -> None:
        self.size, self.initial_schedule = size, initial_schedule
        self.call_count = 0
        self.choose_plan()

    def choose_plan(self) -> SubPhasePlan:
        self.last_plan = SubPhasePlan(choose_position(), choose_arms("memory"), self)  # type: ignore[arg-type]
        assume_condition(self.last_plan.position.budget >= 1)
        check_memory(assume_condition, self.size, self.last_plan.memory)
        return self.last_plan


def get_plan_sequence(plan: SubPhasePlan) -> PlanSequence:
    sequence: object = plan.schedule
    assert isinstance(sequence, PlanSequence)
    return sequence


def choose_first_plan(size: ProblemSize, schedule: Schedule) -> SubPhasePlan:
    prove_condition(size.arm_count > size.memory_size >= 2)
    return PlanSequence(size, schedule).last_plan


def choose_next_plan(size: ProblemSize, plan: SubPhasePlan, recommended_arm: Arm) -> SubPhasePlan:
    sequence = get_plan_sequence(plan)
    prove_condition(size == sequence.size and plan == sequence.last_plan)
    prove_condition(recommended_arm in plan.memory)
    sequence.call_count += 1
    assume_condition(sequence.choose_plan().memory[0] == recommended_arm)
    return sequence.last_plan


def keep_allocator(allocator: Allocator, slot_count: int) -> Allocator:
    """The contract of `accelerate_allocator`: its result is equivalent to `allocator`."""
    return allocator


CONTRACTS: Contracts = {
    plan_first_subphase: choose_first_plan,
    plan_next_subphase: choose_next_plan,
    accelerate_allocator: keep_allocator,
    Random: ArbitraryRandomness,
}


class ObserverError(Exception):
    pass


class View(NamedTuple):
    """A copy of the mutable state of a UCBM."""

    pull_count: int
    selected_slot: int | None
    is_announced: bool
    plan: SubPhasePlan | UnconstrainedPlan
    statistics: SubPhaseStatistics
    clock: int
    counts: list[int]
    totals: list[float]


class Run:
    """A policy with arbitrary parameters. If `has_observer`, this object is its observer."""

    policy: UCBM

    def __init__(self, specification: type[Specification], *, is_constrained: bool) -> None:
        self.size = choose_size(is_constrained=is_constrained)
        self.horizon = choose_count("T", 1) if choose_boolean("has_horizon") else None
        self.observer = self if choose_boolean("has_observer") else None
        self.specification = specification()
        self.events: tuple[Event, ...] = ()
        self.has_raised = False

    def __call__(self, event: Event) -> None:
        """The invariant holds whenever the observer runs. The observer may raise."""
        self.events += (event,)
        self.check_invariant(prove_condition)
        if choose_boolean("observer_raises"):
            self.has_raised = True
            raise ObserverError()

    def get_view(self) -> View:
        policy, sub = self.policy, self.policy._statistics
        flags = policy.pull_count, policy._selected_slot, policy._is_announced
        return View(*flags, policy._plan, sub, sub.clock, [*sub.counts], [*sub.totals])

    def choose_policy(self) -> View:
        """Set `policy` to any UCBM that satisfies the invariant."""
        size, allocator = self.size, self.specification.allocator
        policy = self.policy = object.__new__(UCBM)
        policy.parameters = UCBMParameters(size, allocator, "sweep", self.horizon)
        policy._horizon, policy._allocator, policy._observer = (
            self.horizon,
            allocator,
            self.observer,
        )
        policy.pull_count = choose_integer("pull_count")
        policy._selected_slot = choose_integer("slot") if choose_boolean("is_selected") else None
        policy._is_announced = choose_boolean("is_announced")
        sub = policy._statistics = object.__new__(SubPhaseStatistics)
        if size.arm_count > size.memory_size:
            policy._plan = PlanSequence(size, None).last_plan
            sub.budget = policy._plan.position.budget
        else:
            policy._plan = UnconstrainedPlan(tuple(range(size.arm_count)))
            sub.budget = self.horizon
        sub.memory, sub.clock = policy._plan.memory, choose_integer("clock")
        sub.counts = [choose_integer("counts") for _ in sub.memory]
        sub.totals = [choose_real("totals") for _ in sub.memory]
        sub.estimates = [(choose_float("means"), choose_real("roots")) for _ in sub.memory]
        sub.indices = [choose_float("indices") for _ in sub.memory]
        self.check_invariant(assume_condition)
        return self.get_view()

    def check_invariant(self, check: Check) -> None:
        policy, size, horizon = self.policy, self.size, self.horizon
        plan, sub, slot = policy._plan, policy._statistics, policy._selected_slot
        check(policy.parameters.size == size and policy._horizon == horizon)
        check(policy._allocator is self.specification.allocator)
        check(policy._observer is self.observer)
        if size.arm_count > size.memory_size:
            assert isinstance(plan, SubPhasePlan)
            check(get_plan_sequence(plan).size == size)
            check(get_plan_sequence(plan).last_plan == plan)
            check(sub.budget == plan.position.budget)
        else:
            check(isinstance(plan, UnconstrainedPlan))
            check(plan.memory == tuple(range(size.arm_count)))
            check(sub.budget == horizon and sub.clock == policy.pull_count)

        check(sub.memory == plan.memory)
        check(len(sub.memory) == len(sub.counts) == len(sub.totals) == len(sub.indices))
        check(sub.counts is not sub.totals and sub.indices is not sub.totals)
        check(all(0 <= sub.totals[i] <= count <= sub.clock for i, count in enumerate(sub.counts)))
        pending_count = 0 if slot is None else 1
        check(0 <= sub.clock <= policy.pull_count)
        check(sub.budget is None or sub.clock + pending_count <= sub.budget)
        check(horizon is None or policy.pull_count + pending_count <= horizon)
        check(self.observer is None or policy._is_announced or sub.clock + pending_count == 0)
        self.specification.check_indices(check, sub)
        if slot is not None:
            check(0 <= slot < len(sub.memory))
            self.specification.check_selection(check, sub, slot)
