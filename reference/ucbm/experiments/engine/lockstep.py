"""UCB1 and MOSS on a batch of runs, which share their clock, budget and width.

A sub-phase starts in lockstep: each step computes every index of every run, in loops over the runs
that the compiler vectorises. Once the selected slots rarely change, each run continues alone in
`streaks`. Both make the reference's pulls, so the time of that change has no effect on the result.
"""

from collections.abc import Callable
from math import inf
from typing import NamedTuple, Self

import numpy as np
from numpy import uintp

from ucbm.algorithms.allocators import (
    compute_estimate,
    compute_index,
    compute_moss_width,
    compute_ucb1_width,
)
from ucbm.experiments.engine.compiler import inline
from ucbm.experiments.engine.environment import (
    Environment,
    EnvironmentBatch,
    check_cancellation,
    draw_reward,
    get_accumulator,
    get_environment,
)
from ucbm.experiments.engine.slots import Slots, SubPhase, get_slots, record_regret
from ucbm.experiments.engine.streaks import continue_moss, continue_ucb1
from ucbm.experiments.instances import Floats, Integers

WINDOW_LENGTH = 32
STEP_COST, RUN_STEP_COST = 4.0, 0.06
"""One step costs as much as STEP_COST + RUN_STEP_COST·runs streaks. Lockstep ends after a window
of steps in which the selected slots changed less often than that."""
MAX_STEP_COUNT = 1 << 14
"""In one sub-phase, after the first pull of each slot."""


class Workspace(NamedTuple):
    """The arrays of lockstep. Each has a column for each run, except `count_terms`."""

    values: Floats
    """For each slot, its mean under UCB1 and its index under MOSS."""
    root_counts: Floats
    best_indices: Floats
    selected_slots: Integers
    previous_slots: Integers
    count_terms: Floats
    """The width of MOSS (row 0) and √u (row 1), for each count u."""

    @classmethod
    def allocate(cls, run_count: int, slot_count: int) -> Self:
        """Return the arrays of a batch."""
        values, root_counts = np.zeros((2, slot_count, run_count))
        selected_slots, previous_slots = np.zeros((2, run_count), np.int64)
        best_indices, count_terms = np.zeros(run_count), np.empty((2, MAX_STEP_COUNT + 2))
        return cls(values, root_counts, best_indices, selected_slots, previous_slots, count_terms)


def create_allocator(
    name: str, continue_run: Callable[[Environment, Slots, SubPhase, int], None]
) -> Callable[[EnvironmentBatch, Slots, SubPhase, Workspace], None]:
    """Return the function that runs one sub-phase of a batch with the allocator `name`."""
    is_moss = name == "moss"  # A constant in the compiled code.

    def run_allocator(
        batch: EnvironmentBatch, slots: Slots, subphase: SubPhase, workspace: Workspace
    ) -> None:
        start = get_accumulator(get_environment(batch, 0)).clock
        clock = run_lockstep(batch, slots, subphase, workspace, start, is_moss)
        for run in range(len(batch.reward_keys)):
            environment = get_environment(batch, run)
            get_accumulator(environment).clock = start + clock
            if clock < subphase.pull_count:
                continue_run(environment, get_slots(slots, run), subphase, clock)

    run_allocator.__name__ = run_allocator.__qualname__ = f"run_{name}"
    return inline(run_allocator)


@inline
def run_lockstep(
    batch: EnvironmentBatch,
    slots: Slots,
    subphase: SubPhase,
    workspace: Workspace,
    start: int,
    is_moss: bool,
) -> int:
    """Make at least the first pull of each slot, from the run's time `start`. Return the count."""
    slot_count, budget, pull_count, eta = subphase
    run_count = len(batch.reward_keys)
    step_cost = STEP_COST + RUN_STEP_COST * run_count
    max_step_count = MAX_STEP_COUNT if step_cost < run_count else 0
    switch_count = 0
    for clock in range(pull_count):
        step = clock - slot_count
        if step < 0:  # An unpulled slot has an infinite index.
            workspace.selected_slots[:] = clock
        elif step == max_step_count:
            return clock
        else:
            if step % WINDOW_LENGTH == 0:
                check_cancellation(batch.cancel_flag)
                if step and switch_count < step_cost * WINDOW_LENGTH:
                    return clock
                switch_count = 0
            width = 0.0 if is_moss else compute_ucb1_width(clock, eta)
            select_slots(workspace, slot_count, width, is_moss)
        if clock == 0 or step >= 0:
            max_count = max(1, step + 2)
            _, workspace.count_terms[1, max_count] = compute_estimate(0.0, max_count)
            if is_moss:
                width = compute_moss_width(max_count, slot_count, budget)
                workspace.count_terms[0, max_count] = width
        switch_count += pull_selected_slots(batch, slots, workspace, start + clock, is_moss)
        if start + clock + 1 == batch.times[get_accumulator(get_environment(batch, 0)).point_count]:
            for run in range(run_count):
                record_regret(get_environment(batch, run), get_slots(slots, run), slot_count)
    return pull_count


@inline
def select_slots(workspace: Workspace, slot_count: int, width: float, is_moss: bool) -> None:
    """Store each run's slot with the highest index. Ties go to the lowest slot."""
    values, root_counts, best_indices, selected_slots, _, _ = workspace
    for run in range(len(best_indices)):
        best_indices[run] = -inf
    for slot in range(slot_count):
        for run in range(len(best_indices)):
            index = values[slot, run]
            if not is_moss:
                index = compute_index((index, root_counts[slot, run]), width)
            best_index = best_indices[run]
            # `slot` exceeds every earlier selection, so `max` selects it without a branch.
            candidate = slot if index > best_index else 0
            selected_slots[run] = max(candidate, selected_slots[run])
            best_indices[run] = index if index > best_index else best_index


@inline
def pull_selected_slots(
    batch: EnvironmentBatch, slots: Slots, workspace: Workspace, time: int, is_moss: bool
) -> int:
    """Make one pull in each run. Return the number of runs whose slot changed."""
    switch_count = 0
    for run in range(len(batch.reward_keys)):
        slot = uintp(workspace.selected_slots[run])  # Unsigned indices need no wraparound test.
        switch_count += workspace.selected_slots[run] != workspace.previous_slots[run]
        workspace.previous_slots[run], workspace.selected_slots[run] = slot, 0
        reward = draw_reward(batch.reward_keys[run], time, slots.arm_means[run, slot])
        count, total = slots.counts[run, slot] + 1, slots.totals[run, slot] + reward
        slots.counts[run, slot], slots.totals[run, slot] = count, total
        mean, _ = compute_estimate(total, count)
        root_count = workspace.count_terms[1, uintp(count)]
        if is_moss:
            width = workspace.count_terms[0, uintp(count)]
            workspace.values[slot, run] = compute_index((mean, root_count), width)
        else:
            workspace.values[slot, run], workspace.root_counts[slot, run] = mean, root_count
    return switch_count


run_ucb1 = create_allocator("ucb1", continue_ucb1)
run_moss = create_allocator("moss", continue_moss)
