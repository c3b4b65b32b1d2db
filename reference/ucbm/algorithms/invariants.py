"""The six invariants, on complete plans and statistics. The proofs and the tests call these."""

from collections.abc import Sequence
from enum import Enum

from ucbm.algorithms.allocators import SubPhaseStatistics
from ucbm.algorithms.phases import count_subphases
from ucbm.algorithms.rounds import Round
from ucbm.algorithms.transitions import SubPhasePlan
from ucbm.algorithms.types import Arm, ProblemSize


class Invariant(Enum):
    """The name of each invariant, and its source in the paper."""

    BOUNDED_MEMORY = "Bounded memory", "Section 1, RAM Model"
    COVERAGE = "Coverage", "Lemma A.1 and Corollary 4.2"
    DOUBLING = "Doubling", "Sections 4.1 and 5.1"
    FORWARDING = "Forwarding", "Section 4.1"
    ALLOCATION = "Allocation", "Sections 3 and 4.2"
    POOL = "Pool", "Section 5.1"

    def __init__(self, title: str, paper_section: str) -> None:
        self.title, self.paper_section = title, paper_section


def check_bounded_memory(size: ProblemSize, memory: Sequence[Arm], pulled_arm: Arm) -> bool:
    """Section 1: `memory` holds at most M distinct arms of the K, and `pulled_arm` is one."""
    is_in_range = all(0 <= arm < size.arm_count for arm in memory)
    is_distinct = len(set(memory)) == len(memory)
    return is_in_range and is_distinct and len(memory) <= size.memory_size and pulled_arm in memory


def check_coverage(size: ProblemSize, plans: Sequence[SubPhasePlan]) -> bool:
    """Lemma A.1: every arm is in memory in at least one of a phase's `plans`."""
    return set(range(size.arm_count)) <= {arm for plan in plans for arm in plan.memory}


def check_doubling(size: ProblemSize, plan: SubPhasePlan, index: int, pull_count: int) -> bool:
    """Section 4.1: sub-phase `index` of the run, from 0, makes b_w = 2^(w−1)·M(M + 2) pulls."""
    phase, subphase, budget = plan.position
    is_in_sequence = (phase - 1, subphase) == divmod(index, count_subphases(*size))
    expected_budget = 2 ** (phase - 1) * size.memory_size * (size.memory_size + 2)
    return is_in_sequence and pull_count == budget == expected_budget


def check_round_doubling(previous: Round, current: Round) -> bool:
    """Section 5.1: a round starts where the previous one ends, and is twice as long."""
    is_adjacent = current.start == previous.start + previous.length
    return is_adjacent and current.length == 2 * previous.length


def check_forwarding(finished: SubPhaseStatistics, next_plan: SubPhasePlan) -> bool:
    """Section 4.1: the next incumbent is a most played arm of the `finished` sub-phase."""
    if (incumbent := next_plan.memory[0]) not in finished.memory:
        return False
    return finished.counts[finished.memory.index(incumbent)] == max(finished.counts)


def check_allocation(indices: Sequence[float], pulled_slot: int) -> bool:
    """Sections 3 and 4.2: each pull maximises the allocator's index."""
    return all(indices[pulled_slot] >= index for index in indices)


def check_pool(current: Round, pulled_arm: Arm) -> bool:
    """Section 5.1: round r pulls only the first n_r arms drawn."""
    return 0 <= pulled_arm < current.pool_size
