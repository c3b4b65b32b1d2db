"""Corollary 4.2: the schedules under which any h0 consecutive sub-phases hold every arm."""

from collections.abc import Callable
from typing import NamedTuple

from proofs.prover.evaluation import evaluate_symbolically
from proofs.prover.evidence import Verdict, counterexample, finite_check
from proofs.prover.statements import definition, theorem
from proofs.prover.tactics import Proof
from proofs.prover.terms import Integer, Sequence, Term, is_ascending, make_implication, select_if
from proofs.theorems.phases import IS_CONSTRAINED, K, M, get_h0, h0_is_the_ceiling
from ucbm import UCBM, Arm, Event, ProblemSize, SubPhaseStarted
from ucbm.algorithms.phases import count_subphases
from ucbm.algorithms.schedules import get_arm_excluding
from ucbm.algorithms.transitions import plan_first_subphase, plan_next_subphase
from ucbm.algorithms.types import ScheduleName

MAX_ARM_COUNT = 12


@counterexample(Verdict.SCHEDULE_DEPENDENT, negative_control={"schedule": "queue"})
def sweep_misses_optimal_arm(schedule: ScheduleName = "sweep") -> bool:
    """With K = 3 and M = 2, so h0 = 2, let the optimal arm 2 be recommended in phase 1 but not in
    the third sub-phase. The reference's `sweep` omits it from the fourth and the fifth."""
    memories: list[tuple[int, ...]] = []

    def record_memory(event: Event) -> None:
        if isinstance(event, SubPhaseStarted):
            memories.append(event.memory)

    policy = UCBM(arms=3, memory=2, schedule=schedule, observer=record_memory)
    while len(memories) < 5:
        is_optimal, is_inverted = policy.select() == 2, len(memories) == 3
        policy.update(float(is_optimal != is_inverted))
    return all(2 not in memory for memory in memories[3:5])


class CyclicPointer(NamedTuple):
    """A schedule of one word: the next M − 1 arms in cyclic order, except the incumbent."""

    pointer: Arm = 1

    def take_challengers(
        self, size: ProblemSize, subphase: int, incumbent: Arm, evicted_arms: tuple[Arm, ...]
    ) -> tuple[CyclicPointer, list[Arm]]:
        incumbent_offset = (incumbent - self.pointer) % size.arm_count
        offsets = (get_arm_excluding(i, incumbent_offset) for i in range(size.memory_size - 1))
        challengers = [(self.pointer + offset) % size.arm_count for offset in offsets]
        return CyclicPointer((challengers[-1] + 1) % size.arm_count), challengers


arm_offset = Sequence("offset of one arm from the pointer, before sub-phase n", "integer")
incumbent_offset = Sequence("offset of the incumbent of sub-phase n", "integer")
absence_count = Sequence("consecutive sub-phases without that arm, before sub-phase n", "integer")


def get_challenger_offset(n: Term, list_index: Term) -> Term:
    return evaluate_symbolically(get_arm_excluding, list_index, incumbent_offset(n))


@definition()
def cyclic_pointer_advances(p: Proof, n: Integer) -> None:
    """`CyclicPointer`, relative to one arm: the pointer moves past the last challenger."""
    p.state_hypotheses(IS_CONSTRAINED, n >= 0)
    offset, advance = arm_offset(n), get_challenger_offset(n, M - 2) + 1
    list_index = offset - (offset > incumbent_offset(n))
    is_challenger = is_ascending(0, list_index, M - 2) & (
        get_challenger_offset(n, list_index) == offset
    )
    is_in_memory = is_challenger | (offset == incumbent_offset(n))
    p.derive_conclusions(is_ascending(0, incumbent_offset(n), K - 1))
    p.derive_conclusions(is_ascending(0, arm_offset(0), K - 1), absence_count(0) == 0)
    p.derive_conclusions(arm_offset(n + 1) == offset - advance + select_if(offset < advance, K, 0))
    p.derive_conclusions(absence_count(n + 1) == select_if(is_in_memory, 0, absence_count(n) + 1))


@theorem
def cyclic_pointer_has_short_window(p: Proof, n: Integer) -> None:
    """Under a cyclic pointer, any h0 + 1 consecutive sub-phases hold every arm. If M − 1 does not
    divide K − 1, any h0 do: Corollary 4.2 then holds in constant space."""
    p.state_hypotheses(IS_CONSTRAINED, n >= 0)

    def is_pointer_approaching(i: Term) -> Term:
        distance = absence_count(i) * (M - 1) + arm_offset(i)
        return (absence_count(i) >= 0) & (arm_offset(i) >= 0) & (distance <= K - 1)

    p.apply_lemma(cyclic_pointer_advances, 0)
    with p.apply_induction(is_pointer_approaching, 0, n) as i:
        p.apply_lemma(cyclic_pointer_advances, i)
    facts = [p.facts[-1], p.apply_lemma(h0_is_the_ceiling)]
    h, absences = get_h0(), absence_count(n)
    p.derive_conclusions(
        absences <= h, make_implication(h * (M - 1) != K - 1, absences < h), by=facts
    )
    p.add_negative_control(absences < h, K=3, M=2, n=2)


def find_shortest_window(size: ProblemSize) -> int:
    """Return the fewest consecutive sub-phases that hold every arm under `CyclicPointer`, for all
    recommendations. The pointer is a function of the memory, so a memory is a state."""
    successors: dict[tuple[Arm, ...], set[tuple[Arm, ...]]] = {}
    pending = [plan_first_subphase(size, CyclicPointer())]
    while pending:
        if (plan := pending.pop()).memory not in successors:
            plans = [plan_next_subphase(size, plan, arm) for arm in plan.memory]
            successors[plan.memory] = {next_plan.memory for next_plan in plans}
            pending += plans

    def count_absences(arm: Arm) -> int:
        memories, count = {memory for memory in successors if arm not in memory}, 0
        while memories and count <= len(successors):
            memories = {m for memory in memories for m in successors[memory] if arm not in m}
            count += 1
        return count

    return 1 + max(map(count_absences, range(size.arm_count)))


@finite_check(f"2 ≤ M < K ≤ {MAX_ARM_COUNT}", negative_control={"get_excess": lambda size: 0})
def cyclic_pointer_window_is_tight(
    get_excess: Callable[[ProblemSize], int] = lambda size: int((size[0] - 1) % (size[1] - 1) == 0),
) -> bool:
    """Under the reference's transitions, the pointer's shortest window is h0 + 1 if M − 1 divides
    K − 1, and otherwise h0."""
    sizes = (ProblemSize(k, m) for k in range(3, MAX_ARM_COUNT + 1) for m in range(2, k))
    return all(find_shortest_window(s) == count_subphases(*s) + get_excess(s) for s in sizes)
