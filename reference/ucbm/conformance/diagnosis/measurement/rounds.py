"""The `rounds` component: the length and the pool of each round of QUCB-M."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ucbm.algorithms.phases import compute_initial_budget, count_subphases
from ucbm.algorithms.rounds import Round
from ucbm.conformance.cases.round_plans import (
    RoundPlan,
    compute_exact_round,
    iterate_planned_rounds,
    list_distinct_plans,
)
from ucbm.conformance.diagnosis.measurement.components import (
    build_difference,
    build_match,
    build_untested,
    describe_size,
    join_run_lengths,
    join_values,
)
from ucbm.conformance.diagnosis.measurement.runs import Run
from ucbm.conformance.diagnosis.results import Component


class _Pool(NamedTuple):
    """One more than a round's highest observed arm. Unless `is_complete`, it is a lower bound."""

    arm_count: int
    is_complete: bool

    def contradicts_size(self, pool_size: int) -> bool:
        return self.arm_count != pool_size if self.is_complete else self.arm_count > pool_size

    def describe_size(self) -> str:
        return str(self.arm_count) if self.is_complete else f"at least {self.arm_count}"


class RoundControl(NamedTuple):
    """The implementation's own UCB-M, run with the K, the T and the replies of each round."""

    plan: RoundPlan | None
    """The plan under which it makes the same pulls as QUCB-M, if any."""
    differing_step: int | None = None
    """Otherwise, the step of a difference that only the rounds can cause, under every plan."""


def list_rounds(run: Run, plan: RoundPlan) -> list[Round]:
    """Return the rounds of `plan` that start within the pulls of `run`."""
    rounds = iterate_planned_rounds(run.settings, plan)
    return [each for each in rounds if each.start < len(run.transcript.pulls)]


def list_plausible_plans(runs: Sequence[Run]) -> list[RoundPlan]:
    """Return the plans that have the observed boundaries, or else the observed restarts."""
    if plan := runs[0].boundaries.plan:
        return [plan]
    plans = dict.fromkeys([runs[0].boundaries.round_plan, *list_distinct_plans(runs[0].settings)])
    return [p for p in plans if all(_is_restart(runs, r.start) for r in list_rounds(runs[0], p))]


def measure_rounds(
    runs: Sequence[Run], is_ucb_m_correct: bool | None = None, control: RoundControl | None = None
) -> Component:
    """Measure `runs`, which have equal settings and lengths.

    `is_ucb_m_correct` is whether the budget and the schedule match in UCB-M, or None if no such
    run exists. A difference that only QUCB-M shows belongs to the rounds.
    """
    if not runs[0].is_observable:
        return build_untested("rounds", "only one slot is pulled, so no round is observable")
    expected = _describe_rounds(list_rounds(runs[0], compute_exact_round))
    size = describe_size(runs[0].settings)
    plan = (control and control.plan) or next(iter(list_plausible_plans(runs)), None)
    rounds = list_rounds(runs[0], plan or compute_exact_round)
    if control is None or control.plan is None:
        observed = _describe_difference(runs, plan, is_ucb_m_correct)
        is_expected = runs[0].is_regular and not _describe_difference(runs, plan, None)
        if is_ucb_m_correct is False and control is not None and not is_expected:
            # The expected lengths and pools assume a correct UCB-M, but the control does not.
            if control.differing_step is None:
                return build_untested("rounds", "they depend on a faulty component")
            step_text = (
                f"other pulls than its own UCB-M makes, from pull {control.differing_step + 1}"
            )
            observed = observed or step_text
        if observed:
            return build_difference("rounds", f"{observed} ({size})", expected)
    if len(rounds) == 1:
        return build_untested("rounds", "no round ended")
    if plan is not compute_exact_round:
        return build_difference("rounds", _describe_rounds(rounds), expected, permitted=True)
    return build_match("rounds", expected)


def may_omit_arms(runs: Sequence[Run]) -> bool:
    """Return whether the pools look too small, as they also do if a phase omits the highest arms.

    A pool that never grows is wrong. One that is an arm short also shortens the phases, and a
    schedule's omission does not.
    """
    if not (plans := list_plausible_plans(runs)):
        return False
    rounds = list_rounds(runs[0], plans[0])
    pools = [(_measure_pool(runs, each), each.pool_size) for each in rounds]
    deficits = {size - pool.arm_count for pool, size in pools if pool.contradicts_size(size)}
    sizes = [pool.arm_count for pool, _ in pools if pool.is_complete]
    is_constant = len(sizes) > 2 and set(sizes) == {rounds[0].pool_size}
    is_one_short = deficits == {1} and not runs[0].is_regular
    return min(deficits, default=0) > 0 and not (is_constant or is_one_short)


def _describe_difference(
    runs: Sequence[Run], plan: RoundPlan | None, is_ucb_m_correct: bool | None
) -> str | None:
    """Describe the lengths or the pools, if they are not those of `plan`."""
    if plan is None:
        return _describe_restarts(runs)
    if is_ucb_m_correct is False:
        return None
    rounds = list_rounds(runs[0], plan)
    if not runs[0].is_regular and _has_further_restarts(runs, rounds):
        return _describe_restarts(runs)
    pools = [_measure_pool(runs, each) for each in rounds]
    if any(pool.contradicts_size(each.pool_size) for pool, each in zip(pools, rounds, strict=True)):
        return _describe_rounds(rounds, pools)
    return _describe_restarts(runs) if is_ucb_m_correct and not runs[0].is_regular else None


def _describe_rounds(rounds: Sequence[Round], pools: Sequence[_Pool] = ()) -> str:
    lengths = join_values(each.length for each in rounds)
    sizes = [pool.describe_size() for pool in pools] or [str(each.pool_size) for each in rounds]
    return f"{lengths} pulls on pools of {join_values(sizes)} arms"


def _is_restart(runs: Sequence[Run], step: int) -> bool:
    """Return whether the pulls after `step` stay within the memory that the runs began with."""
    first_length = [*runs[0].boundaries.starts, len(runs[0].transcript.pulls)][1]
    window = max(2, min(first_length, compute_initial_budget(runs[0].settings.memory)) // 2)
    first_memory = {arm for run in runs for arm in run.transcript.pulls[:window]}
    if step and max(first_memory) >= runs[0].boundaries.slot_count:
        return step in runs[0].boundaries.starts  # Such a first memory depends on the pool.
    first_memory.update(range(runs[0].settings.memory))
    return all(first_memory.issuperset(run.transcript.pulls[step : step + window]) for run in runs)


def _measure_pool(runs: Sequence[Run], current: Round) -> _Pool:
    memory_size, stop = runs[0].settings.memory, current.start + current.length
    pulls = [run.transcript.pulls[current.start : stop] for run in runs]
    memories = runs[0].transcript.memories
    announced = [memories[step] for step in memories if current.start <= step < stop]
    arm_count = 1 + max(max(arms, default=0) for arms in [*pulls, *announced])
    # The round must be long enough to show the expected pool, and one arm more than it does.
    subphase_count = max(1, count_subphases(max(current.pool_size, arm_count + 1), memory_size))
    has_phase = len(pulls[0]) >= subphase_count * compute_initial_budget(memory_size)
    first_subphases = [run.subphases[0] for run in runs if run.subphases]
    is_visible = any(each.is_memory_known for each in first_subphases)
    is_complete = has_phase and (is_visible or not first_subphases)
    is_complete &= len(runs) > 1 or runs[0].settings.allocator != "thompson"
    return _Pool(arm_count, is_complete)


def _find_restarts(runs: Sequence[Run]) -> list[int]:
    """Take a sub-phase to start a round if it has the first memory, and at most its length."""
    spans = [*pairwise([*runs[0].boundaries.starts, len(runs[0].transcript.pulls)])]
    first_length = spans[0][1]
    return [
        start
        for start, stop in spans[:-1]
        if stop - start <= first_length and _is_restart(runs, start)
    ]


def _has_further_restarts(runs: Sequence[Run], rounds: Sequence[Round]) -> bool:
    """Return whether a round restarts after the length of the one before, and so did not double."""
    restarts = set(_find_restarts(runs))
    return len(rounds) > 2 and all(
        current.start + rounds[0].length in restarts
        and current.start + current.length // 2 in restarts
        for current in rounds[1:-1]
    )


def _describe_restarts(runs: Sequence[Run]) -> str:
    pulls, starts = runs[0].transcript.pulls, _find_restarts(runs)
    if len(starts) < 2:
        spans = pairwise([*runs[0].boundaries.starts, len(pulls)])
        lengths = join_run_lengths(stop - start for start, stop in spans)
        return f"no restart of UCB-M, in sub-phases of {lengths} pulls on {max(pulls) + 1} arms"
    return _describe_rounds(
        [
            Round(number, start, stop - start, 1 + max(pulls[start:stop]))
            for number, (start, stop) in enumerate(pairwise(starts), 1)
        ]
    )
