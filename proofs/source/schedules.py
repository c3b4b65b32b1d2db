"""Bounded memory and Coverage: the memories that the transitions return, under each schedule.

Coverage follows one arbitrary arm. Its `missed_count` is the number of consecutive sub-phases, up
to and including the current one, that do not have it in memory.
"""

from proofs.source.contracts import fifo_meets_contract, rotate_fifo
from proofs.source.evidence import source_theorem
from proofs.source.inputs import (
    choose_arms,
    choose_count,
    choose_index,
    choose_position,
    choose_size,
)
from proofs.symbolic.interpreter import Contracts
from proofs.symbolic.intrinsics import (
    Check,
    add_hint,
    add_product_hint,
    assume_condition,
    choose_integer,
    prove_condition,
    refute_condition,
)
from ucbm.algorithms.components import create_schedule
from ucbm.algorithms.invariants import check_bounded_memory, check_coverage
from ucbm.algorithms.persistent_fifo import PersistentFifo
from ucbm.algorithms.phases import count_subphases
from ucbm.algorithms.schedules import Queue, Sweep, compute_coverage_window
from ucbm.algorithms.transitions import SubPhasePlan, plan_first_subphase, plan_next_subphase
from ucbm.algorithms.types import Arm, BuiltInScheduleName, ProblemSize

SCHEDULE_NAMES = ("sweep", "sweep-short", "queue")
CONTRACTS: Contracts = {PersistentFifo.rotate: rotate_fifo}


def check_memory(check: Check, size: ProblemSize, memory: tuple[Arm, ...]) -> None:
    """What UCBM may assume of the memory of every plan."""
    check(len(memory) >= 2)
    check(check_bounded_memory(size, memory, memory[0]))


def get_list_index(sweep: Sweep, arm: Arm) -> int:
    """Return the index of `arm` in the phase's list of challengers, or −1 if it is not listed."""
    return -1 if arm == sweep.phase_incumbent else arm - (arm > sweep.phase_incumbent)


def check_sweep(check: Check, size: ProblemSize, plan: SubPhasePlan, tops_up: bool) -> None:
    """Each arm in memory is among those that the phase has listed so far."""
    sweep, listed_count = plan.schedule, (plan.position.subphase + 1) * (size.memory_size - 1)
    assert isinstance(sweep, Sweep)
    check(sweep.tops_up == tops_up and 0 <= sweep.phase_incumbent < size.arm_count)
    check(all(get_list_index(sweep, arm) < listed_count for arm in plan.memory))


def check_queue(check: Check, size: ProblemSize, plan: SubPhasePlan) -> None:
    """The memory and the waiting arms partition the arms below `next_unseen_arm`."""
    assert isinstance(plan.schedule, Queue)
    seen_count, waiting_arms = plan.schedule.next_unseen_arm, tuple(plan.schedule.waiting_arms)
    check(len(plan.memory) + len(waiting_arms) == seen_count <= size.arm_count)
    check(all(arm < seen_count for arm in plan.memory))
    check(all(0 <= arm < seen_count and arm not in plan.memory for arm in waiting_arms))
    check(len(set(waiting_arms)) == len(waiting_arms))


def check_plan(
    check: Check, size: ProblemSize, plan: SubPhasePlan, name: BuiltInScheduleName
) -> None:
    """The invariant of a plan under the schedule `name`."""
    check(0 <= plan.position.subphase < count_subphases(*size))
    check_memory(check, size, plan.memory)
    check(name == "sweep-short" or len(plan.memory) == size.memory_size)
    if name == "queue":
        check_queue(check, size, plan)
    else:
        check_sweep(check, size, plan, name == "sweep")


def choose_plan(size: ProblemSize, name: BuiltInScheduleName) -> SubPhasePlan:
    schedule: Sweep | Queue
    if name == "queue":
        schedule = Queue(choose_integer("next_unseen_arm"), PersistentFifo(choose_arms("waiting")))
    else:
        schedule = Sweep(choose_integer("phase_incumbent"), name == "sweep")
    plan = SubPhasePlan(choose_position(), choose_arms("memory"), schedule)
    check_plan(assume_condition, size, plan, name)
    if name != "queue":
        add_product_hint(count_subphases(*size) - 2 - plan.position.subphase, size.memory_size - 1)
    return plan


def advance_plan(size: ProblemSize, plan: SubPhasePlan) -> SubPhasePlan:
    """Return the next plan, after any arm in memory is recommended."""
    recommended_slot = choose_index("recommended_slot", len(plan.memory))
    return plan_next_subphase(size, plan, plan.memory[recommended_slot])


@source_theorem(fifo_meets_contract, contracts=CONTRACTS, name=SCHEDULE_NAMES)
def first_memory_is_bounded(name: BuiltInScheduleName) -> None:
    """The first plan satisfies `check_bounded_memory`, and its schedule's invariant."""
    size = choose_size(is_constrained=True)
    plan = plan_first_subphase(size, create_schedule(name))
    check_plan(prove_condition, size, plan, name)
    refute_condition(len(plan.memory) < size.memory_size)


@source_theorem(first_memory_is_bounded, contracts=CONTRACTS, name=SCHEDULE_NAMES)
def next_memory_is_bounded(name: BuiltInScheduleName) -> None:
    """Each next plan satisfies `check_bounded_memory`, whichever arm is recommended. It has M
    arms, or at least 2 under `sweep-short`."""
    size = choose_size(is_constrained=True)
    plan = choose_plan(size, name)
    next_plan = advance_plan(size, plan)
    check_plan(prove_condition, size, next_plan, name)
    refute_condition(next_plan.memory[0] == plan.memory[0])


def check_progress(
    check: Check, size: ProblemSize, plan: SubPhasePlan, arm: Arm, missed_count: int
) -> None:
    """The invariant that bounds the `missed_count` of `arm`."""
    schedule, subphase, step = plan.schedule, plan.position.subphase, size.memory_size - 1
    check(missed_count >= 0 and (missed_count > 0 or arm in plan.memory))
    if isinstance(schedule, Sweep):  # It was in memory in the last phase, or is due in this one.
        is_listed = get_list_index(schedule, arm) < (subphase + 1) * step
        check(missed_count <= subphase + (0 if is_listed else count_subphases(*size)))
        return
    # Each missed sub-phase has moved it `step` entries towards the front of the queue.
    assert isinstance(schedule, Queue)
    max_index = size.arm_count - 2 - missed_count * step
    unseen_count = size.arm_count - schedule.next_unseen_arm
    is_unseen = 0 <= arm - schedule.next_unseen_arm <= max_index
    indexed_arms = enumerate(schedule.waiting_arms)
    is_waiting = any(x == arm and unseen_count + index <= max_index for index, x in indexed_arms)
    check(missed_count == 0 or is_unseen or is_waiting)


@source_theorem(fifo_meets_contract, contracts=CONTRACTS, name=SCHEDULE_NAMES)
def first_plan_makes_progress(name: BuiltInScheduleName) -> None:
    """The first plan satisfies the invariant that bounds how long an arm stays out of memory."""
    size = choose_size(is_constrained=True)
    arm, plan = (
        choose_index("arm", size.arm_count),
        plan_first_subphase(size, create_schedule(name)),
    )
    add_hint(arm)
    missed_count = 0 if arm in plan.memory else 1
    check_progress(prove_condition, size, plan, arm, missed_count)
    refute_condition(missed_count == 0)


@source_theorem(
    first_plan_makes_progress, next_memory_is_bounded, contracts=CONTRACTS, name=SCHEDULE_NAMES
)
def next_plan_makes_progress(name: BuiltInScheduleName) -> None:
    """Each next plan preserves that invariant, whichever arm is recommended."""
    size = choose_size(is_constrained=True)
    plan, arm = choose_plan(size, name), choose_index("arm", size.arm_count)
    missed_count = choose_integer("missed_count")
    check_progress(assume_condition, size, plan, arm, missed_count)
    next_plan = advance_plan(size, plan)
    if isinstance(sweep := next_plan.schedule, Sweep):
        first_index = next_plan.position.subphase * (size.memory_size - 1)
        add_hint(get_list_index(sweep, arm) - first_index + 1)
    elif isinstance(plan.schedule, Queue):
        add_hint(arm - plan.schedule.next_unseen_arm + 1)
    missed_count = 0 if arm in next_plan.memory else missed_count + 1
    check_progress(prove_condition, size, next_plan, arm, missed_count)
    refute_condition(missed_count <= 1)


@source_theorem(next_plan_makes_progress, name=SCHEDULE_NAMES)
def every_window_is_covered(name: BuiltInScheduleName) -> None:
    """Every arm is in memory within any h0 consecutive sub-phases of `queue`, any 2·h0 − 1 of
    `sweep` and `sweep-short`, and the h0 sub-phases of each phase under all three."""
    size = choose_size(is_constrained=True)
    plan, arm = choose_plan(size, name), choose_index("arm", size.arm_count)
    missed_count, subphase_count = choose_integer("missed_count"), count_subphases(*size)
    check_progress(assume_condition, size, plan, arm, missed_count)
    window = compute_coverage_window(name, subphase_count)
    prove_condition(window == (subphase_count if name == "queue" else 2 * subphase_count - 1))
    prove_condition(missed_count < window)
    prove_condition(plan.position.subphase < subphase_count - 1 or missed_count < subphase_count)
    refute_condition(missed_count < window - 1)


@source_theorem(every_window_is_covered)
def every_phase_is_covered() -> None:
    """The plans of each phase satisfy `check_coverage`: at its last sub-phase, each arm was in
    memory fewer than h0 sub-phases ago."""
    size = choose_size(is_constrained=True)
    subphase_count = choose_count("h0", 2)
    plans = [
        SubPhasePlan(choose_position(), choose_arms("memory"), Sweep())
        for _ in range(subphase_count)
    ]
    missed_counts = [choose_index("missed_count", subphase_count) for _ in range(size.arm_count)]
    last_plans = [plans[subphase_count - 1 - count] for count in missed_counts]
    assume_condition(all(arm in plan.memory for arm, plan in enumerate(last_plans)))
    prove_condition(check_coverage(size, plans))
    refute_condition(check_coverage(size, plans[1:]))


@source_theorem(next_memory_is_bounded)
def sweep_window_is_minimal() -> None:
    """For all K and M, `sweep` can omit arm K − 1 from 2·h0 − 2 consecutive sub-phases: it is a
    challenger only in a phase's last sub-phase, and never in a phase that starts with it."""
    size = choose_size(is_constrained=True)
    plan, last_arm = advance_plan(size, choose_plan(size, "sweep")), size.arm_count - 1
    assert isinstance(plan.schedule, Sweep)
    add_product_hint(count_subphases(*size) - 2 - plan.position.subphase, size.memory_size - 1)
    add_product_hint(plan.position.subphase - 1, size.memory_size - 1)
    assume_condition(last_arm in plan.memory[1:])
    prove_condition(plan.position.subphase == count_subphases(*size) - 1)
    prove_condition(plan.schedule.phase_incumbent != last_arm)
    refute_condition(plan.memory[-1] == last_arm)
