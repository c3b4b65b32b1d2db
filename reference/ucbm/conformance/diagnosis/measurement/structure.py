"""Measure the components that act between sub-phases, and the ties, given the allocations."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from ucbm.algorithms.types import AllocatorName, Arm
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.diagnosis.measurement.budget import measure_budgets
from ucbm.conformance.diagnosis.measurement.components import (
    build_difference,
    build_inseparable,
    describe_size,
    is_faulty,
)
from ucbm.conformance.diagnosis.measurement.handovers import reattribute_handovers
from ucbm.conformance.diagnosis.measurement.instruments import select_clearest_runs
from ucbm.conformance.diagnosis.measurement.recommendation import (
    list_count_ties,
    list_wrong_handovers,
    measure_recommendation,
)
from ucbm.conformance.diagnosis.measurement.rounds import (
    RoundControl,
    may_omit_arms,
    measure_rounds,
)
from ucbm.conformance.diagnosis.measurement.run_table import select_trusted_runs
from ucbm.conformance.diagnosis.measurement.runs import Memories, Run, SubPhase
from ucbm.conformance.diagnosis.measurement.schedule import (
    Visibility,
    describe_unvisited_arms,
    measure_schedule,
)
from ucbm.conformance.diagnosis.measurement.shared_statistics import Allocations, merge_statistics
from ucbm.conformance.diagnosis.measurement.ties import is_permuted, measure_ties
from ucbm.conformance.diagnosis.measurement.tracking import Assumptions, Track, track_schedule
from ucbm.conformance.diagnosis.results import Component


class Structure:
    """The measurement of `budget`, `schedule`, `recommendation`, `rounds` and `tie_break`."""

    def __init__(
        self,
        runs: Sequence[Run],
        allocations: Allocations,
        controls: Mapping[Settings, RoundControl | None],
    ) -> None:
        self._allocations, self._controls = allocations, controls
        self._statistics = merge_statistics(allocations)
        self._has_ucb_m = any(run.settings.alpha is None for run in runs)
        groups = select_clearest_runs(runs, allocations)
        self._round_groups = [group for group in groups if group[0].settings.alpha]
        usable_groups = [group for group in groups if self._is_usable(group)]
        self._budget_runs = [run for group in usable_groups for run in group if run.subphases]
        self._runs = select_trusted_runs(self._budget_runs)
        self._tracks = self._track_schedules()

    def measure(self) -> list[Component]:
        schedules = self._measure_schedules()
        components = [*schedules, *self._measure_choices(schedules)]
        if is_faulty(components, "recommendation"):
            components = reattribute_handovers(self._runs, components)
        components += self._measure_budgets(is_faulty(components, "schedule"))
        rounds = []
        for group in self._round_groups:
            component = self._measure_rounds(group, components)
            if component.violates_paper and not self._has_ucb_m and may_omit_arms(group):
                rounds += build_inseparable("rounds", "schedule", component.observed)
            else:
                rounds.append(component)
        return components + rounds

    def _is_usable(self, group: Sequence[Run]) -> bool:
        """Return whether wrong rounds in these runs cannot implicate other components."""
        if group[0].settings.alpha is None:
            return True
        if not self._has_ucb_m:
            return not measure_rounds(group).violates_paper
        control = self._controls.get(group[0].settings)
        return group[0].is_regular and control is not None and control.plan is not None

    def _track_schedules(self) -> dict[Run, Track]:
        statistics = self._statistics
        has_true_counts = bool(statistics.count_limit) and not statistics.keeps_counts
        wrong_handovers = list_wrong_handovers(self._runs)
        allows_any_incumbent = bool(wrong_handovers) or not has_true_counts
        is_foreign = any({*first.arms}.isdisjoint(second.arms) for first, second in wrong_handovers)
        unordered_names = {
            run.settings.allocator
            for run in self._runs
            if [*run.subphases[0].arms] != sorted(run.subphases[0].arms)
        } - {"thompson"}
        tracks = {}
        for run in self._budget_runs:
            is_ordered = run.settings.allocator not in unordered_names
            assumptions = Assumptions(allows_any_incumbent, is_ordered, is_foreign)
            tracks[run] = track_schedule(run, assumptions)
        return tracks

    def _measure_schedules(self) -> list[Component]:
        visibilities = {name: self._assess_visibility(name) for name in self._allocations}
        return [
            component
            for run in self._runs
            if run.is_observable
            for component in measure_schedule(
                run, self._tracks[run], visibilities[run.settings.allocator]
            )
        ]

    def _assess_visibility(self, name: AllocatorName) -> Visibility:
        allocation, statistics = self._allocations[name], self._statistics
        is_exact = all(c.status == "matches" and not c.permitted for c in allocation.components)
        if name == "thompson":
            return Visibility(bool(allocation.slot_orders), is_exact)
        subphases = (
            s for run in self._runs if run.settings.allocator == name for s in run.subphases
        )
        always_opens = all(each.has_opening for each in subphases if each.has_distinct_arms)
        is_reset = statistics.count_limit != 0 and not statistics.keeps_counts
        return Visibility(always_opens and is_reset, is_exact)

    def _measure_choices(self, schedules: Sequence[Component]) -> list[Component]:
        """Measure the ties and the recommendation, which both depend on the order of the slots."""
        memories = self._list_certain_memories(schedules)
        count_ties = list_count_ties(self._runs, self._statistics)
        components: list[Component] = []
        ordered_memories: dict[SubPhase, tuple[Arm, ...]] = {}
        if any(is_permuted(*item, memories, count_ties) for item in self._allocations.items()):
            observed = "the expected arms in other slots"
            components.append(build_difference("schedule", observed, permitted=True))
            memories = {s: o for a in self._allocations.values() for s, o in a.slot_orders.items()}
        for name, allocation in self._allocations.items():
            own = {s: m for s, m in memories.items() if s.transcript.settings.allocator == name}
            ties = measure_ties(name, allocation, own)
            components += ties.components
            ordered_memories.update(ties.memories)
        return [*components, measure_recommendation(self._runs, ordered_memories, self._statistics)]

    def _list_certain_memories(self, schedules: Sequence[Component]) -> Memories:
        """With a wrong schedule or incumbent, a tracked memory may have its arms in other slots."""
        tracks = [self._tracks[run] for run in self._runs]
        mismatches = [track.mismatch[0] for track in tracks if track.mismatch]
        if any(each.is_first for each in mismatches) and is_faulty(schedules, "schedule"):
            return {}
        is_exact = not list_wrong_handovers(self._runs) and all(
            each.status == "matches" for each in schedules
        )
        certain = {}
        for track in tracks:
            previous = None
            for subphase, memory in track.memories.items():
                # If two most played arms stay in memory, either may be in slot 0.
                candidate_count = len({*previous.most_played_arms} & {*memory}) if previous else 1
                is_unique = is_exact and candidate_count == 1 and not track.follows_lengths
                if (is_unique or subphase.is_first) and set(memory) == set(subphase.arms):
                    certain[subphase] = memory
                previous = subphase
        return certain

    def _measure_budgets(self, is_schedule_faulty: bool) -> list[Component]:
        """The arms that a wrong h0 leaves unvisited are an effect of the budget."""
        components = measure_budgets(
            self._budget_runs,
            self._tracks,
            is_schedule_faulty=is_schedule_faulty,
            hides_arms=self._statistics.keeps_counts,
        )
        unvisited = (
            describe_unvisited_arms(run, track)
            for run, track in self._tracks.items()
            if track.follows_lengths and not track.mismatch
        )
        if effect := next(filter(None, unvisited), None):
            return [
                replace(each, observed=f"{each.observed}, so {effect}")
                if each.status == "differs"
                else each
                for each in components
            ]
        return components

    def _measure_rounds(self, group: Sequence[Run], components: Sequence[Component]) -> Component:
        is_ucb_m_correct = None
        ucb_m_runs = [r for r in self._budget_runs if r.settings.alpha is None and r.is_observable]
        if any(len(run.subphases) > 1 or not run.is_regular for run in ucb_m_runs):
            is_ucb_m_correct = not is_faulty(components, "budget", "schedule")
        settings = group[0].settings
        has_one_arm = len(group) > 1 and all(set(run.transcript.pulls) == {0} for run in group)
        allocation = self._allocations[settings.allocator].components
        if is_ucb_m_correct and has_one_arm and not is_faulty(allocation, "index", "statistics"):
            return build_difference("rounds", f"pulls of arm 0 only ({describe_size(settings)})")
        control = self._controls.get(settings)
        rounds = measure_rounds(group, is_ucb_m_correct, control)
        statuses = {(each.name, each.status) for each in components}
        is_exact = all(
            (name, "matches") in statuses and (name, "differs") not in statuses
            for name in ("budget", "schedule", "recommendation")
        )
        is_clear = group[0].is_regular and not group[0].boundaries.has_anomalies
        if rounds.violates_paper or not (is_ucb_m_correct and is_exact and is_clear):
            return rounds
        # The rounds have the expected lengths and pools, but may not start UCB-M afresh.
        for run in group if control is None or control.plan is None else ():
            if mismatch := track_schedule(run, Assumptions(True, False)).mismatch:
                subphase, memory = mismatch
                expected = f"memory {[*memory]} in {subphase.describe_position()}"
                observed = f"{[*subphase.arms]}, although UCB-M has the expected memories"
                return build_difference("rounds", observed, expected, permitted=True)
        return rounds
