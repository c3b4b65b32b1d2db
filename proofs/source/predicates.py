"""Each predicate of `invariants` implies its invariant, which is stated independently here.

The other theorems prove that a predicate returns True, which a weaker predicate also does.
"""

from proofs.source.allocators import choose_float
from proofs.source.evidence import source_theorem
from proofs.source.inputs import (
    choose_arms,
    choose_count,
    choose_index,
    choose_position,
    choose_size,
)
from proofs.symbolic.intrinsics import (
    add_hint,
    assume_condition,
    choose_integer,
    prove_condition,
    refute_condition,
)
from ucbm.algorithms import invariants
from ucbm.algorithms.allocators import SubPhaseStatistics
from ucbm.algorithms.phases import count_subphases
from ucbm.algorithms.rounds import Round
from ucbm.algorithms.schedules import Sweep
from ucbm.algorithms.transitions import SubPhasePlan
from ucbm.algorithms.types import ProblemSize


def choose_plan() -> SubPhasePlan:
    return SubPhasePlan(choose_position(), choose_arms("memory"), Sweep())


def choose_round() -> Round:
    return Round(*map(choose_integer, ("round", "start", "length", "pool_size")))


@source_theorem()
def bounded_memory_predicate_is_sound() -> None:
    """`check_bounded_memory` rejects an extra, repeated or out-of-range arm, and a pull of an arm
    that is not in memory."""
    size = ProblemSize(choose_count("K", 1), choose_count("M", 2))
    memory, pulled_arm = choose_arms("memory"), choose_integer("pulled_arm")
    assume_condition(invariants.check_bounded_memory(size, memory, pulled_arm))
    prove_condition(len(memory) <= size.memory_size and pulled_arm in memory)
    slot, other_slot = choose_index("slot", len(memory)), choose_index("other_slot", len(memory))
    prove_condition(0 <= memory[slot] < size.arm_count)
    prove_condition(slot == other_slot or memory[slot] != memory[other_slot])
    refute_condition(slot == other_slot)


@source_theorem()
def coverage_predicate_is_sound() -> None:
    """`check_coverage` rejects plans that all omit some arm."""
    size = choose_size(is_constrained=True)
    plans = [choose_plan() for _ in range(choose_count("plan_count", 0))]
    arm = choose_index("arm", size.arm_count)
    add_hint(arm)
    assume_condition(invariants.check_coverage(size, plans))
    prove_condition(any(arm in plan.memory for plan in plans))
    refute_condition(arm in plans[0].memory)


@source_theorem()
def doubling_predicate_is_sound() -> None:
    """`check_doubling` rejects a wrong position, and any budget or pull count other than b_w."""
    size, plan, index = choose_size(is_constrained=True), choose_plan(), choose_count("index", 0)
    pull_count, subphase_count = choose_integer("pull_count"), count_subphases(*size)
    (phase, subphase, budget), memory_size = plan.position, size.memory_size
    assume_condition(phase >= 1 and subphase_count >= 2)
    assume_condition(invariants.check_doubling(size, plan, index, pull_count))
    prove_condition(phase - 1 == index // subphase_count and subphase == index % subphase_count)
    prove_condition(pull_count == budget == 2 ** (phase - 1) * memory_size * (memory_size + 2))
    refute_condition(subphase == 0)


@source_theorem()
def round_predicates_are_sound() -> None:
    """`check_round_doubling` rejects a wrong start or length, and `check_pool` rejects an arm
    outside the pool."""
    previous, current, arm = choose_round(), choose_round(), choose_integer("arm")
    if invariants.check_round_doubling(previous, current):
        prove_condition(current.start == previous.start + previous.length)
        prove_condition(current.length == 2 * previous.length)
        refute_condition(current.length == previous.length)
    if invariants.check_pool(current, arm):
        prove_condition(0 <= arm < current.pool_size)
        refute_condition(arm == 0)


@source_theorem()
def forwarding_predicate_is_sound() -> None:
    """`check_forwarding` rejects an incumbent that was not in memory, or was not most played."""
    finished, next_plan = object.__new__(SubPhaseStatistics), choose_plan()
    finished.memory = choose_arms("finished_memory")
    finished.counts = [choose_integer("counts") for _ in finished.memory]
    assume_condition(len(next_plan.memory) >= 1)
    assume_condition(invariants.check_forwarding(finished, next_plan))
    prove_condition(next_plan.memory[0] in finished.memory)
    slot = finished.memory.index(next_plan.memory[0])
    prove_condition(all(count <= finished.counts[slot] for count in finished.counts))
    refute_condition(slot == 0)


@source_theorem()
def allocation_predicate_is_sound() -> None:
    """`check_allocation` rejects a slot whose index is below that of another slot."""
    indices = [choose_float("indices") for _ in range(choose_count("slot_count", 1))]
    slot, other_slot = choose_index("slot", len(indices)), choose_index("other_slot", len(indices))
    assume_condition(invariants.check_allocation(indices, slot))
    prove_condition(indices[slot] >= indices[other_slot])
    refute_condition(indices[slot] == indices[other_slot])
