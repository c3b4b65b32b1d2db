"""Each call of UCBM, from any state that satisfies the invariant of `policy_state`.

Every theorem holds for K > M and for M ≥ K, with or without a horizon and an observer, and for
UCB1, MOSS, Thompson and an arbitrary allocator.
"""

from collections.abc import Callable

from proofs.source import allocators, positions, schedules
from proofs.source.allocators import Specification
from proofs.source.evidence import Harness, SourceTheorem, source_theorem
from proofs.source.inputs import MAX_SLOT_COUNT, choose_count, is_within_limit
from proofs.source.policy_state import CONTRACTS, ObserverError, Run, View, get_plan_sequence
from proofs.symbolic.intrinsics import (
    assume_condition,
    choose_boolean,
    choose_integer,
    choose_real,
    prove_condition,
    refute_condition,
)
from ucbm import MOSS, UCB1, UCBM, InputError, OutOfTurnError, Thompson
from ucbm.algorithms.allocators import SubPhaseStatistics
from ucbm.algorithms.components import create_allocator, create_schedule
from ucbm.algorithms.events import Pulled, SubPhaseEnded, SubPhaseStarted
from ucbm.algorithms.invariants import check_bounded_memory, check_forwarding
from ucbm.algorithms.transitions import SubPhasePlan
from ucbm.algorithms.types import Arm, BuiltInScheduleName

SPECIFICATIONS = (
    allocators.UCB1Specification,
    allocators.MOSSSpecification,
    allocators.ThompsonSpecification,
    Specification,
)

policy_theorem: Callable[[Harness], SourceTheorem] = source_theorem(
    positions.next_position_is_valid,
    schedules.next_memory_is_bounded,
    contracts=CONTRACTS,
    specification=SPECIFICATIONS,
    is_constrained=(True, False),
)


def requires_horizon(run: Run) -> bool:
    is_unbounded = run.horizon is None and run.size.memory_size >= run.size.arm_count
    return is_unbounded and isinstance(run.specification.allocator, MOSS)


def start_run(specification: type[Specification], is_constrained: bool) -> tuple[Run, View]:
    run = Run(specification, is_constrained=is_constrained)
    assume_condition(not requires_horizon(run))
    return run, run.choose_policy()


def is_recommended(sub: SubPhaseStatistics, arm: Arm) -> bool:
    """Return whether `arm` is in the lowest slot that has the highest count."""
    slot = sub.memory.index(arm)
    is_maximum = all(count <= sub.counts[slot] for count in sub.counts)
    return is_maximum and all(count < sub.counts[slot] for count in sub.counts[:slot])


def describe_subphase(run: Run, view: View) -> SubPhaseStarted:
    if isinstance(view.plan, SubPhasePlan):
        phase, subphase, budget = view.plan.position
        return SubPhaseStarted(phase, subphase, budget, view.plan.memory)
    return SubPhaseStarted(1, 0, run.horizon, view.plan.memory)


def prove_statistics_restart(view: View) -> None:
    prove_condition(view.clock == 0)
    prove_condition(all(count == 0 for count in view.counts))
    prove_condition(all(total == 0 for total in view.totals))


def prove_advance(run: Run, before: View, after: View) -> bool:
    """The next sub-phase starts exactly when the budget is used and the run continues. Return
    whether it has."""
    run.check_invariant(prove_condition)
    prove_condition(after.pull_count == before.pull_count)
    plan, finished = before.plan, before.statistics
    prove_condition(finished.counts == before.counts and finished.totals == before.totals)
    is_due = before.clock == finished.budget and before.pull_count != run.horizon
    if not (isinstance(plan, SubPhasePlan) and is_due):
        prove_condition(after.plan == plan and after.statistics is finished)
        prove_condition(after.clock == before.clock)
        return False
    assert isinstance(after.plan, SubPhasePlan)
    prove_condition(after.plan.schedule is plan.schedule)
    prove_condition(get_plan_sequence(plan).call_count == 1)
    prove_condition(check_forwarding(finished, after.plan))
    prove_condition(is_recommended(finished, after.plan.memory[0]))
    prove_statistics_restart(after)
    refute_condition(after.plan.memory[0] == plan.memory[0])
    return True


@source_theorem(contracts=CONTRACTS)
def default_allocators_are_valid() -> None:
    """The default allocator is UCB1 with η = 1, and Thompson without `rng` gets a generator with
    its seed."""
    default = create_allocator(None)
    prove_condition(type(default) is UCB1 and default.eta == 1)
    seed = choose_count("seed", 0) if choose_boolean("has_seed") else None
    assume_condition(is_within_limit(seed))
    seeded = create_allocator(Thompson(seed))
    assert type(seeded) is Thompson
    assert isinstance(seeded.rng, allocators.ArbitraryRandomness)
    prove_condition(seeded.rng.seed == seed)
    refute_condition(seed is None)


def choose_schedule_name() -> BuiltInScheduleName:
    if choose_boolean("is_queue"):
        return "queue"
    return "sweep" if choose_boolean("tops_up") else "sweep-short"


@policy_theorem
def constructor_establishes_invariant(
    specification: type[Specification], is_constrained: bool
) -> None:
    """`UCBM(...)` accepts all parameters within its limits, and starts the first sub-phase."""
    run, name = Run(specification, is_constrained=is_constrained), choose_schedule_name()
    assume_condition(all(map(is_within_limit, (*run.size, run.horizon))))
    assume_condition(min(run.size) <= MAX_SLOT_COUNT)
    allocator = run.specification.allocator
    try:
        run.policy = UCBM(*run.size, allocator, name, run.horizon, observer=run.observer)
    except InputError:
        prove_condition(requires_horizon(run))
        return
    prove_condition(not requires_horizon(run))
    run.check_invariant(prove_condition)
    view = run.get_view()
    prove_condition(view.pull_count == 0 and view.selected_slot is None)
    prove_condition(not view.is_announced and not run.events)
    prove_statistics_restart(view)
    if isinstance(view.plan, SubPhasePlan):
        sequence = get_plan_sequence(view.plan)
        prove_condition(sequence.initial_schedule is create_schedule(name))
        prove_condition(sequence.call_count == 0)
    refute_condition(len(view.plan.memory) == 1)


@policy_theorem
def select_preserves_invariant(specification: type[Specification], is_constrained: bool) -> None:
    """`select` returns an arm that satisfies `check_bounded_memory` and `check_allocation`. After
    exactly b_w pulls it starts the next sub-phase, with new statistics and `check_forwarding`,
    and reports it once."""
    run, before = start_run(specification, is_constrained)
    arm = None
    try:
        arm = run.policy.select()
    except OutOfTurnError, ObserverError:
        prove_condition(run.has_raised or before.pull_count == run.horizon)
    after = run.get_view()
    has_advanced = prove_advance(run, before, after)

    is_new = before.pull_count != run.horizon and (has_advanced or not before.is_announced)
    if run.observer is not None and is_new:
        prove_condition(run.events == (describe_subphase(run, after),) and after.is_announced)
        prove_condition(isinstance(run.events[0], SubPhaseStarted))
    else:
        prove_condition(not run.events)
        prove_condition(run.observer is None or after.is_announced == before.is_announced)
    if arm is None:
        prove_condition(after.selected_slot is None and before.selected_slot is None)
        prove_condition(run.has_raised or before.pull_count == run.horizon)
        return
    assert after.selected_slot is not None
    prove_condition(not run.has_raised and arm == after.plan.memory[after.selected_slot])
    prove_condition(before.selected_slot is None or before.selected_slot == after.selected_slot)
    prove_condition(check_bounded_memory(run.size, after.plan.memory, arm))
    refute_condition(after.selected_slot == 0)


@policy_theorem
def update_preserves_invariant(specification: type[Specification], is_constrained: bool) -> None:
    """`update` adds one pull and its reward to the selected slot, and reports the pull and the end
    of a sub-phase. If it rejects its arguments, it changes nothing."""
    run, before = start_run(specification, is_constrained)
    reward, slot, memory = choose_real("reward"), before.selected_slot, before.plan.memory
    arm = choose_integer("arm") if choose_boolean("has_arm") else None
    assume_condition(is_within_limit(arm))
    is_valid = slot is not None and 0 <= reward <= 1 and (arm is None or arm == memory[slot])
    try:
        run.policy.update(reward, arm)
    except InputError, OutOfTurnError:
        prove_condition(not is_valid and run.get_view() == before and not run.events)
        run.check_invariant(prove_condition)
        return
    except ObserverError:
        pass
    assert slot is not None
    prove_condition(is_valid)
    run.check_invariant(prove_condition)
    counts, totals, sub = [*before.counts], [*before.totals], before.statistics
    counts[slot] += 1
    totals[slot] += run.specification.get_total_increment(reward)
    expected = before._replace(pull_count=before.pull_count + 1, selected_slot=None)
    expected = expected._replace(clock=before.clock + 1, counts=counts, totals=totals)
    prove_condition(run.get_view() == expected)
    refute_condition(sub.totals == before.totals)

    if run.observer is not None:
        prove_condition(len(run.events) == (2 if sub.clock == sub.budget else 1))
        prove_condition(isinstance(run.events[0], Pulled))
        prove_condition(run.events[0] == (memory[slot], reward))
        for event in run.events[1:]:
            assert isinstance(event, SubPhaseEnded)
            prove_condition(is_recommended(sub, event.recommended))
            refute_condition(event.recommended == memory[slot])


@policy_theorem
def state_is_accurate(specification: type[Specification], is_constrained: bool) -> None:
    """`state` reports the position, the memory, the statistics and the indices of the next pull."""
    run, before = start_run(specification, is_constrained)
    state = run.policy.state
    after = run.get_view()
    has_advanced = prove_advance(run, before, after)
    prove_condition(after.selected_slot == before.selected_slot and not run.events)
    prove_condition(after.is_announced == (before.is_announced and not has_advanced))

    prove_condition(state.pulls == after.pull_count and state.round is None)
    position = state.phase, state.subphase, state.budget, state.memory
    prove_condition(position == describe_subphase(run, after))
    prove_condition(state.counts == tuple(after.counts) and state.totals == tuple(after.totals))
    if isinstance(run.specification.allocator, Thompson) and after.selected_slot is None:
        prove_condition(state.indices is None)
    else:
        prove_condition(state.indices == tuple(after.statistics.indices))
    refute_condition(state.counts[0] == 0)


THEOREMS = (
    default_allocators_are_valid,
    constructor_establishes_invariant,
    select_preserves_invariant,
    update_preserves_invariant,
    state_is_accurate,
)
