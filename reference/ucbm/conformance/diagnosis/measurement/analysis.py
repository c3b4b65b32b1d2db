"""Measure all components from a growing set of transcripts."""

from collections.abc import Sequence
from typing import NamedTuple

from ucbm.algorithms.types import AllocatorName
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.diagnosis.measurement.allocation import measure_allocation
from ucbm.conformance.diagnosis.measurement.allocation_result import Allocation, Statistics
from ucbm.conformance.diagnosis.measurement.budget import measure_budgets
from ucbm.conformance.diagnosis.measurement.components import (
    build_difference,
    is_faulty,
    merge_components,
)
from ucbm.conformance.diagnosis.measurement.own_samples import measure_own_samples
from ucbm.conformance.diagnosis.measurement.posteriors import measure_requests
from ucbm.conformance.diagnosis.measurement.rounds import RoundControl, measure_rounds
from ucbm.conformance.diagnosis.measurement.run_table import (
    RunTable,
    has_single_pulls,
    select_trusted_runs,
)
from ucbm.conformance.diagnosis.measurement.runs import Run
from ucbm.conformance.diagnosis.measurement.shared_statistics import (
    Allocations,
    measure_allocations,
)
from ucbm.conformance.diagnosis.measurement.structure import Structure
from ucbm.conformance.diagnosis.results import Component
from ucbm.conformance.diagnosis.transcripts import Transcript


class _AllocationKey(NamedTuple):
    runs: tuple[Run, ...]
    shared: Statistics


class Analysis:
    """Holds transcripts, and measures an allocator again only when its evidence has changed."""

    def __init__(self, tolerance: float) -> None:
        self.transcripts: dict[AllocatorName, list[Transcript]] = {}
        self.runs = RunTable()
        self.tolerance = tolerance
        self._controls: dict[Settings, RoundControl | None] = {}
        self._allocations: dict[_AllocationKey, Allocation] = {}
        self._frozen_runs: dict[AllocatorName, tuple[Run, ...]] = {}
        self._components: list[Component] | None = None

    def add_transcript(self, transcript: Transcript) -> None:
        self.transcripts.setdefault(transcript.settings.allocator, []).append(transcript)
        self.runs.add_transcript(transcript)
        self._components = None

    def add_control(self, settings: Settings, control: RoundControl | None) -> None:
        self._controls[settings], self._components = control, None

    def freeze_allocations(self) -> None:
        """Where no formula explains the runs so far, later runs add nothing, so omit them."""
        for name, allocation in self.measure_allocations().items():
            is_explained = allocation.explanation and allocation.statistics.model
            is_wrong = is_faulty(allocation.components, "index", "statistics")
            if (
                name != "thompson"
                and is_wrong
                and (allocation.statistics.survive or not is_explained)
            ):
                self._frozen_runs[name] = self._list_allocation_runs(name)

    def has_control(self, settings: Settings) -> bool:
        return settings in self._controls

    def measure_allocations(self) -> Allocations:
        runs = {name: self._list_allocation_runs(name) for name in self.transcripts}

        def measure(name: AllocatorName, shared: Statistics) -> Allocation:
            if (key := _AllocationKey(runs[name], shared)) not in self._allocations:
                self._allocations[key] = self._measure_allocation(*key)
            return self._allocations[key]

        return measure_allocations(self.transcripts, measure)

    def measure_components(self) -> list[Component]:
        if self._components is None:
            runs, allocations = self.runs.list_runs(), self.measure_allocations()
            components = [
                component for each in allocations.values() for component in each.components
            ]
            if has_single_pulls(runs):
                short_runs = [run for run in runs if has_single_pulls([run])]
                components += measure_budgets(
                    short_runs, {}, is_schedule_faulty=False, hides_arms=False
                )
            else:
                components += Structure(runs, allocations, self._controls).measure()
            self._components = merge_components(components)
        return self._components

    def _list_allocation_runs(self, name: AllocatorName) -> tuple[Run, ...]:
        runs = _select_allocation_runs(self.runs.list_runs())
        own_runs = tuple(run for run in runs if run.settings.allocator == name)
        frozen_runs = self._frozen_runs.get(name)
        return frozen_runs if frozen_runs and set(frozen_runs) <= set(own_runs) else own_runs

    def _measure_allocation(self, runs: Sequence[Run], shared: Statistics) -> Allocation:
        if not runs:
            return Allocation()
        if runs[0].settings.allocator == "thompson":
            if any(any(run.transcript.samples) for run in runs):
                return measure_requests(runs, self.tolerance, shared)
            return measure_own_samples(runs)
        if any(run.transcript.has_unexpected_requests for run in runs):
            observed = f"`beta` requests under {runs[0].settings.allocator}"
            return Allocation([build_difference("index", observed)])
        return measure_allocation(runs, self.tolerance, shared)


def _select_allocation_runs(runs: Sequence[Run]) -> list[Run]:
    """Exclude the runs whose sub-phases may be misplaced by wrong rounds or an oversized memory."""
    if has_single_pulls(runs):
        return []
    has_ucb_m = any(run.settings.alpha is None for run in runs)
    is_oversized = any(run.is_oversized for run in runs if run.boundaries.is_marked)
    return [
        run
        for run in select_trusted_runs(runs)
        if run.subphases
        and (run.is_regular or run.boundaries.is_marked or not is_oversized)
        and (run.settings.alpha is None or not has_ucb_m or _has_expected_rounds(run))
    ]


def _has_expected_rounds(run: Run) -> bool:
    """Much shorter rounds can fit the expected boundaries, but not with the expected pools."""
    is_doubtful = run.boundaries.has_anomalies and measure_rounds([run]).violates_paper
    return run.is_regular and not is_doubtful
