"""Doubling: the positions that `plan_first_subphase` and `plan_next_subphase` return."""

from proofs.source.evidence import source_theorem
from proofs.source.inputs import choose_arms, choose_count, choose_position, choose_size
from proofs.symbolic.intrinsics import (
    Check,
    add_product_hint,
    assume_condition,
    choose_integer,
    prove_condition,
    refute_condition,
)
from ucbm.algorithms.invariants import check_doubling
from ucbm.algorithms.phases import count_subphases
from ucbm.algorithms.transitions import SubPhasePlan, plan_first_subphase, plan_next_subphase
from ucbm.algorithms.types import Arm, ProblemSize


class ArbitrarySchedule:
    def take_challengers(
        self, size: ProblemSize, subphase: int, incumbent: Arm, evicted_arms: tuple[Arm, ...]
    ) -> tuple[ArbitrarySchedule, tuple[Arm, ...]]:
        return self, choose_arms("challengers")


def check_position(check: Check, size: ProblemSize, plan: SubPhasePlan, index: int) -> None:
    """The invariant of sub-phase `index` of the run. UCBM makes `budget` pulls in it."""
    check(plan.position.phase >= 1 and plan.position.budget >= 1)
    check(check_doubling(size, plan, index, plan.position.budget))


@source_theorem()
def first_position_is_valid() -> None:
    """h0 is ⌈(K−1)/(M−1)⌉, and the first plan satisfies `check_doubling`."""
    size = choose_size(is_constrained=True)
    subphase_count, challenger_count = count_subphases(*size), size.memory_size - 1
    prove_condition((subphase_count - 1) * challenger_count < size.arm_count - 1)
    prove_condition(subphase_count * challenger_count >= size.arm_count - 1)
    prove_condition(subphase_count >= 2)
    plan = plan_first_subphase(size, ArbitrarySchedule())
    check_position(prove_condition, size, plan, 0)
    refute_condition(check_doubling(size, plan, 1, plan.position.budget))


@source_theorem(first_position_is_valid)
def next_position_is_valid() -> None:
    """Under any schedule, each next plan satisfies `check_doubling`, and has the recommended arm
    in slot 0."""
    size, index = choose_size(is_constrained=True), choose_count("index", 0)
    prove_condition(count_subphases(*size) >= 2)
    plan = SubPhasePlan(choose_position(), choose_arms("memory"), ArbitrarySchedule())
    recommended_arm = choose_integer("recommended_arm")
    check_position(assume_condition, size, plan, index)
    assume_condition(recommended_arm in plan.memory)

    next_plan = plan_next_subphase(size, plan, recommended_arm)
    subphase_count = count_subphases(*size)
    phase_error = (index + 1) // subphase_count - (next_plan.position.phase - 1)
    add_product_hint(phase_error - 1, subphase_count)
    add_product_hint(-phase_error - 1, subphase_count)
    check_position(prove_condition, size, next_plan, index + 1)
    prove_condition(next_plan.memory[0] == recommended_arm)
    refute_condition(next_plan.position.subphase == plan.position.subphase)
