"""One pass over a run at the exact level: the reference's pulls, on the logged rewards."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from ucbm.algorithms.schedules import BUILT_IN_SCHEDULES
from ucbm.algorithms.transitions import SubPhasePlan, plan_first_subphase, plan_next_subphase
from ucbm.algorithms.types import Arm, InputError
from ucbm.conformance.audit.attempts import Divergence, Evidence, Precision
from ucbm.conformance.audit.pulls import LoggedRun
from ucbm.conformance.cases.round_plans import compute_exact_round
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.monitoring.blocks import BlockMonitor
from ucbm.conformance.monitoring.findings import Finding, build_divergence_finding
from ucbm.conformance.monitoring.judge import UNOBSERVABLE_STATE_NOTE
from ucbm.conformance.monitoring.observed_run import ObservedSubPhase
from ucbm.conformance.monitoring.readings import Reading
from ucbm.conformance.monitoring.run_monitor import RunMonitor
lazy from ucbm.conformance.cases.recording import get_decision
lazy from ucbm.conformance.cases.traces import Trace

MAX_TRACE_REWARD_ERROR = 0.005


class TieOrder:
    """Of the slots that have had the same rewards in the same order, the lowest is pulled first.

    Other ties depend on floating-point rounding. If `rewards_are_exact` is false, rewards that are
    printed alike may have differed, so only the unpulled slots are tied.
    """

    def __init__(self, memory: Sequence[Arm], rewards_are_exact: bool) -> None:
        self._rewards_are_exact = rewards_are_exact
        self._history_hashes = dict.fromkeys(memory, 0)
        self._tied_arms = {0: deque(memory)}
        """The arms with each history. They join it in slot order, as they left the last."""

    @property
    def has_ties(self) -> bool:
        """Whether two slots have the same history. Once false, it stays false."""
        return len(self._tied_arms) < len(self._history_hashes)

    def find_misordered_pull(
        self, arms: Sequence[Arm], rewards: Sequence[float]
    ) -> tuple[int, Arm] | None:
        """Return the row of the first pull that passes over a tied lower slot, and its arm."""
        hashes, tied_arms = self._history_hashes, self._tied_arms
        for row, (arm, reward) in enumerate(zip(arms, rewards, strict=True)):
            if arm not in hashes or len(tied_arms) == len(hashes):
                break
            if (lowest_arm := tied_arms[hashes[arm]].popleft()) != arm:
                return row, lowest_arm
            if not tied_arms[hashes[arm]]:
                del tied_arms[hashes[arm]]
            hashes[arm] = hash((hashes[arm], reward if self._rewards_are_exact else arm))
            tied_arms.setdefault(hashes[arm], deque()).append(arm)
        return None


def judge_exact_level(
    run: LoggedRun, settings: Settings, precision: Precision, pull_count: int
) -> Evidence | Divergence:
    """Require the reference's memories, its reading of the index, and its order in ties."""
    reading = Reading(tolerance=precision.tolerance)
    monitor = RunMonitor(settings, compute_exact_round, [reading], None)
    block_monitor = BlockMonitor(monitor, precision.create_width_ranges())
    plan: SubPhasePlan | None = None
    subphase = monitor.subphase
    for block in run.iterate_blocks(pull_count):
        while (start := monitor.pull_count - block.start) < len(block.arms):
            if monitor.subphase.clock == 0:
                plan = _plan_subphase(monitor, plan, subphase)
                memory = range(monitor.run.size.arm_count) if plan is None else plan.memory
                monitor.announce(memory)
                subphase, ties = monitor.subphase, TieOrder(memory, not precision.reward_error)
            rows = slice(start, start + subphase.length - subphase.clock)
            arms, rewards = block.arms[rows], block.rewards[rows]
            misordered = None
            if ties.has_ties:
                misordered = ties.find_misordered_pull(arms.tolist(), rewards.tolist())
            stop = len(arms) if misordered is None else misordered[0]
            violation = block_monitor.pull_block(arms[:stop], rewards[:stop])
            if violation or misordered:
                actual = int(block.arms[monitor.pull_count - block.start])
                return _build_divergence(monitor, reading, actual, is_tie_break=violation is None)
    width_range = block_monitor.width_ranges.get_range(reading)
    return Evidence(monitor.get_progress(), reading, width_range, None, [UNOBSERVABLE_STATE_NOTE])


def _plan_subphase(
    monitor: RunMonitor, previous_plan: SubPhasePlan | None, finished: ObservedSubPhase
) -> SubPhasePlan | None:
    """Return the reference's plan of the monitor's sub-phase, or None if every arm fits."""
    if not monitor.run.is_constrained:
        return None
    if previous_plan is None or not monitor.subphase.previous_most_played:
        return plan_first_subphase(monitor.run.size, BUILT_IN_SCHEDULES[monitor.settings.schedule])
    recommended_arm = previous_plan.memory[finished.counts.index(max(finished.counts))]
    return plan_next_subphase(monitor.run.size, previous_plan, recommended_arm)


def _build_divergence(
    monitor: RunMonitor, reading: Reading, actual: Arm, is_tie_break: bool
) -> Divergence:
    state = monitor.describe_state(reading)
    indices = [np.inf if slot.index is None else slot.index for slot in state.slots]
    expected = state.slots[indices.index(max(indices))].arm
    finding = Finding(
        message=f"expected arm {expected}, got arm {actual}",
        step=monitor.pull_count + 1,
        expected=expected,
        actual=actual,
        moment=state,
    )
    return Divergence(finding, is_tie_break)


def compare_with_trace(run: LoggedRun, trace: Trace, tolerance: float) -> Finding | None:
    """Return the first pull that differs from `trace`. A different reward is an InputError."""
    for block in run.iterate_blocks(trace.settings.horizon):
        pulls = zip(block.arms.tolist(), block.rewards.tolist(), block.lines.tolist(), strict=True)
        for step, (arm, reward, line) in enumerate(pulls, block.start):
            if arm != trace.pulls[step]:
                return build_divergence_finding(*get_decision(trace, step), arm)
            if abs(reward - trace.rewards[step]) > MAX_TRACE_REWARD_ERROR + tolerance:
                raise InputError(
                    f"{run.log.line_unit} {line}: expected the reward {trace.rewards[step]:g} of "
                    f"{trace.name} at pull {step + 1}, got {reward:g}. Supply the case's rewards "
                    "in order, whichever arm is pulled"
                )
    return None
