"""The `budget` component: the lengths of the sub-phases and of the phases."""

from collections.abc import Mapping, Sequence
from itertools import groupby, islice, pairwise

from ucbm.algorithms.phases import (
    advance_position,
    compute_initial_budget,
    compute_initial_position,
    count_subphases,
)
from ucbm.conformance.cases.round_plans import compute_exact_round
from ucbm.conformance.diagnosis.measurement.boundaries import list_spans
from ucbm.conformance.diagnosis.measurement.components import (
    MAX_LISTED_VALUES,
    build_difference,
    build_inseparable,
    build_match,
    build_untested,
    describe_size,
    join_run_lengths,
    join_values,
)
from ucbm.conformance.diagnosis.measurement.run_table import iterate_unbounded_spans
from ucbm.conformance.diagnosis.measurement.runs import Run
from ucbm.conformance.diagnosis.measurement.tracking import Track, list_observed_phases
from ucbm.conformance.diagnosis.results import Component


def measure_budgets(
    runs: Sequence[Run], tracks: Mapping[Run, Track], *, is_schedule_faulty: bool, hides_arms: bool
) -> list[Component]:
    """Measure `runs`, except the differences that a wrong schedule accounts for.

    `hides_arms` is whether surviving counts can keep a new arm from being pulled.
    """
    regular_runs = [r for r in runs if r.is_regular and r.subphases[-1].position.phase > 2]
    regular_sizes = set(map(_get_size, regular_runs))
    # If a run with the expected lengths omits the highest arm, the port has a wrong K, not h0.
    omits_arms = any(
        max(run.transcript.pulls) + 1 < (run.settings.arms or 0)
        for run in regular_runs
        if run.settings.allocator != "thompson"
    )
    is_budget_confirmed = any(not run.boundaries.has_anomalies for run in regular_runs)
    is_oversized = any(run.is_oversized for run in runs)
    # A port may compute h0 from the size of the current memory.
    may_use_wrong_size = is_oversized or any(map(_has_short_memory_before_wrong_phase, runs))
    components = []
    for run in runs:
        is_inferred = run.is_observable and not (run.is_regular or run.boundaries.is_marked)
        # The boundary between two equal memories may be invisible.
        may_be_merged = is_inferred and _has_only_expected_starts(run)
        is_misplaced = is_inferred and (is_oversized or bool(run.boundaries.uncertain_starts))
        is_refuted = is_budget_confirmed or (regular_runs and not _has_whole_phases(run))
        if is_schedule_faulty and is_refuted and (may_be_merged or is_misplaced):
            continue
        if may_be_merged and _get_size(run) in regular_sizes:  # The other schedule has this budget.
            observed = f"{_describe_durations(run)} under `{run.settings.schedule}`"
            components += [] if hides_arms else [build_difference("schedule", observed)]
        elif may_be_merged and not (run.boundaries.shows_resets or _follows_schedule(run, tracks)):
            inseparable = build_inseparable("budget", "schedule", _describe_durations(run))
            components += [] if hides_arms else inseparable
        elif may_use_wrong_size and _differs_only_in_h0(run):
            components += build_inseparable("budget", "schedule", _describe_durations(run))
        else:
            components += _measure_run(run, omits_arms)
    return components


def _describe_durations(run: Run) -> str:
    lengths = join_run_lengths(len(each.pulls) for each in run.subphases)
    return f"memories that last {lengths} pulls ({describe_size(run.settings)})"


def _list_lengths(run: Run) -> list[int]:
    return [each.stop - each.start for each in run.subphases if each.is_complete]


def _is_doubling(lengths: Sequence[int]) -> bool:
    return all(second in (first, 2 * first) for first, second in pairwise(lengths))


def _get_size(run: Run) -> tuple[object, ...]:
    return run.settings.arms, run.settings.alpha, run.settings.memory, run.pull_count


def _follows_schedule(run: Run, tracks: Mapping[Run, Track]) -> bool:
    return run in tracks and len(tracks[run].memories) == len(run.subphases) > 2


def _has_only_expected_starts(run: Run) -> bool:
    spans = list_spans(run.settings, compute_exact_round, len(run.transcript.pulls))
    certain_starts = set(run.boundaries.starts) - run.boundaries.uncertain_starts
    return certain_starts <= {span.start for span in spans} and not _has_only_doublings(run)


def _has_only_doublings(run: Run) -> bool:
    """Return whether the lengths double at even intervals, as they do with a wrong h0."""
    is_doubling = _is_doubling(_list_lengths(run))
    counts = [len(phase) for phase in list_observed_phases(run.subphases)]
    is_even = len(counts) > 1 and max(counts[1:]) <= counts[0] + 1
    return is_doubling and is_even and not run.boundaries.uncertain_starts


def _measure_run(run: Run, omits_arms: bool) -> list[Component]:
    """Compare the lengths in one run of UCB-M, or in the first round of QUCB-M."""
    if not run.is_observable:
        return [build_untested("budget", "only one slot is pulled, so no boundary is observable")]
    lengths = _list_lengths(run)
    if run.is_regular:
        phases = {each.position.phase: each.position.budget for each in run.subphases[:-1]}
        return [build_match("budget", join_values(phases.values()))] if phases else []
    if _follows_observed_size(run, lengths, omits_arms):
        return [build_untested("budget", "the lengths are those of the observed K and M")]
    if run.boundaries.uncertain_starts and not _is_increasing(lengths, run.boundaries.slot_count):
        observed = f"arms enter memory at irregular intervals: {join_run_lengths(lengths)} pulls"
        return build_inseparable("budget", "schedule", observed)
    return [_describe_lengths(run, lengths)]


def _follows_observed_size(run: Run, lengths: Sequence[int], omits_arms: bool) -> bool:
    """A wrong K or M is the schedule's difference, and h0 and b_1 are computed from them."""
    memory_size, slot_count = run.settings.memory, run.boundaries.slot_count
    arm_count = max(run.transcript.pulls) + 1 if omits_arms else run.subphases[0].round.pool_size
    if slot_count >= arm_count:
        return not lengths and (omits_arms or slot_count > memory_size)
    if not lengths or (slot_count == memory_size and not omits_arms):
        return False
    subphase_count = count_subphases(arm_count, slot_count)
    for size in memory_size, slot_count:
        positions = [compute_initial_position(size)]
        for _ in lengths[1:]:
            positions.append(advance_position(positions[-1], subphase_count))
        if [position.budget for position in positions] == lengths:
            return True
    return False


def _has_short_memory_before_wrong_phase(run: Run) -> bool:
    """Return whether the first phase is as expected, but ends with a short memory."""
    settings, pool_size = run.settings, run.subphases[0].round.pool_size
    subphase_count = max(1, count_subphases(pool_size, settings.memory))
    *full, last = phase = run.subphases[:subphase_count]
    is_expected = {len(each.pulls) for each in phase} == {compute_initial_budget(settings.memory)}
    is_short = len(last.arms) < settings.memory and all(each.is_memory_known for each in full)
    return is_expected and is_short and not run.is_regular and _has_only_doublings(run)


def _has_whole_phases(run: Run) -> bool:
    """Return whether h0 equal sub-phases are followed by several equal ones of another length."""
    subphase_count = count_subphases(run.subphases[0].round.pool_size, run.settings.memory)
    counts = [len(phase) for phase in list_observed_phases(run.subphases)]
    return len(counts) > 1 and counts[0] == subphase_count and counts[1] > 1


def _differs_only_in_h0(run: Run) -> bool:
    lengths = _list_lengths(run)
    is_first_expected = lengths[:1] == [compute_initial_budget(run.settings.memory)]
    return is_first_expected and _is_doubling(lengths) and not run.is_regular


def _is_increasing(lengths: Sequence[int], error: int) -> bool:
    decreases = sum(second < 0.75 * first - error for first, second in pairwise(lengths))
    return decreases <= 1 and min(lengths, default=error + 1) > error


def _describe_lengths(run: Run, lengths: Sequence[int]) -> Component:
    settings, size = run.settings, describe_size(run.settings)
    if settings.arms is not None and settings.memory >= settings.arms:
        observed = f"sub-phases of {join_run_lengths(lengths)} pulls ({size})"
        return build_difference("budget", observed, "one sub-phase, as M ≥ K")
    if not lengths:
        observed = f"no boundary in {len(run.transcript.pulls)} pulls ({size})"
        return build_difference("budget", observed, str(compute_initial_budget(settings.memory)))
    spans = islice(iterate_unbounded_spans(settings, run.boundaries.round_plan), len(lengths) + 1)
    budgets = [span.position.budget for span in spans]
    if not run.subphases[-1].is_complete and budgets[:-1] == [*lengths]:
        last = run.subphases[-1]
        observed = f"no boundary in {len(last.pulls)} pulls of {last.describe_position()} ({size})"
        return build_difference("budget", observed, str(budgets[-1]))
    expected, observed = _summarize_lengths(run, budgets[:-1], lengths)
    prefix = "about " if run.boundaries.uncertain_starts else ""
    return build_difference("budget", f"{prefix}{observed} ({size})", expected)


def _summarize_lengths(run: Run, budgets: Sequence[int], lengths: Sequence[int]) -> tuple[str, str]:
    """Return the expected and the observed lengths, by phase if possible."""
    by_phase = [pair for pair, _ in groupby(zip(budgets, lengths, strict=False))]
    if len(by_phase) == len(set(budgets)):  # One length in each expected phase.
        shown_count = max(3, 1 + next((i for i, (a, b) in enumerate(by_phase) if a != b), 0))
        expected, observed = zip(*by_phase[:shown_count][-MAX_LISTED_VALUES:], strict=True)
        return join_values(expected), join_values(observed)
    subphase_count = count_subphases(run.subphases[0].round.pool_size, run.settings.memory)
    return f"{subphase_count}×{budgets[0]}, {subphase_count}×{2 * budgets[0]}, …", join_run_lengths(
        lengths
    )
