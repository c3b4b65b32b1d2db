"""UCB-M's loop over sub-phases, compiled once for each allocator."""

from collections.abc import Callable
from typing import NamedTuple

from ucbm.algorithms.phases import (
    Position,
    advance_position,
    compute_initial_budget,
    compute_initial_position,
    count_subphases,
    double_budget,
)
from ucbm.algorithms.schedules import (
    count_listed_challengers,
    get_arm_excluding,
    get_sweep_challenger,
)
from ucbm.experiments.engine.compiler import Kernel, inline, register_for_jit
from ucbm.experiments.engine.environment import EnvironmentBatch, get_accumulator, get_environment
from ucbm.experiments.engine.lockstep import run_moss, run_ucb1
from ucbm.experiments.engine.slots import (
    Slots,
    SubPhase,
    accumulate_subphase,
    get_most_played_slot,
    get_slots,
    reset_statistics,
)
from ucbm.experiments.engine.thompson import run_thompson
from ucbm.experiments.instances import Integers

register_for_jit(advance_position, compute_initial_budget, compute_initial_position)
register_for_jit(count_subphases, double_budget)
register_for_jit(count_listed_challengers, get_arm_excluding, get_sweep_challenger)


class RoundParameters(NamedTuple):
    """A run of UCB-M on the first `arm_count` arms, which ends when the run's clock is `stop`."""

    arm_count: int
    horizon: int
    stop: int
    eta: float
    tops_up: bool
    queues: Integers
    """For each run, a ring buffer of K − 1 arms under the `queue` schedule, and otherwise none."""
    phase_incumbents: Integers


def create_kernel[S](
    run_allocator: Callable[[EnvironmentBatch, Slots, SubPhase, S], None],
) -> Kernel[EnvironmentBatch, Slots, RoundParameters, S]:
    """Return UCB-M as a closure, because numba caches no kernel that takes a function.

    All runs have the same sequence of positions, so the kernel advances a batch of them together.
    """

    def run_ucb_m(
        batch: EnvironmentBatch, slots: Slots, parameters: RoundParameters, allocator_state: S
    ) -> None:
        arm_count, horizon, stop, eta, tops_up, queues, _ = parameters
        (run_count, memory_size), queue_length = slots.arms.shape, queues.shape[1]
        if memory_size < arm_count:
            position = compute_initial_position(memory_size)
            subphase_count = count_subphases(arm_count, memory_size)
        else:  # One sub-phase, in which every schedule lists the arms in ascending order.
            position, subphase_count = Position(1, 0, horizon), 1
        for run in range(run_count):
            slots.arms[run, 0] = 0
            for queue_index in range(queue_length):
                queues[run, queue_index] = queue_index + 1

        clock, head = get_accumulator(get_environment(batch, 0)).clock, 0
        while clock < stop:
            _, subphase, budget = position
            slot_count = memory_size
            if not tops_up:
                slot_count = 1 + count_listed_challengers(arm_count, memory_size, subphase)
            for run in range(run_count):
                load_challengers(slots.arms[run], slot_count, parameters, run, subphase, head)
                reset_statistics(get_environment(batch, run), get_slots(slots, run), slot_count)
            pull_count = min(budget, stop - clock)
            run_allocator(
                batch, slots, SubPhase(slot_count, budget, pull_count, eta), allocator_state
            )
            for run in range(run_count):
                run_slots = get_slots(slots, run)
                accumulate_subphase(get_environment(batch, run), run_slots, slot_count)
                incumbent = run_slots.arms[get_most_played_slot(run_slots, slot_count)]
                if queue_length:
                    enqueue_evicted_arms(queues[run], head, run_slots.arms, incumbent)
                run_slots.arms[0] = incumbent
            if queue_length:
                head = (head + memory_size - 1) % queue_length
            clock, position = clock + pull_count, advance_position(position, subphase_count)

    return Kernel(run_ucb_m, run_allocator.__name__)


@inline
def load_challengers(
    memory: Integers,
    slot_count: int,
    parameters: RoundParameters,
    run: int,
    subphase: int,
    head: int,
) -> None:
    """Fill the slots of `memory` after slot 0, which holds the incumbent."""
    queue, incumbent = parameters.queues[run], memory[0]
    if subphase == 0:
        parameters.phase_incumbents[run] = incumbent
    phase_incumbent = parameters.phase_incumbents[run]
    for slot in range(1, slot_count):
        if len(queue):
            memory[slot] = queue[(head + slot - 1) % len(queue)]
        else:
            memory[slot] = get_sweep_challenger(
                parameters.arm_count, len(memory), subphase, slot, phase_incumbent, incumbent
            )


@inline
def enqueue_evicted_arms(queue: Integers, head: int, memory: Integers, incumbent: int) -> None:
    """Overwrite the entries of the last challengers, from `head`. They become the queue's tail."""
    for arm in memory:
        if arm != incumbent:
            queue[head] = arm
            head = (head + 1) % len(queue)


UCB1_KERNEL, MOSS_KERNEL = create_kernel(run_ucb1), create_kernel(run_moss)
THOMPSON_KERNEL = create_kernel(run_thompson)
