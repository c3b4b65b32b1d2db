"""The experiments that measure an allocator's index and statistics."""

from collections.abc import Sequence

from ucbm.algorithms.types import AllocatorName
from ucbm.conformance.diagnosis.designs import (
    MAX_SHORT_CASE_PULLS,
    PRIMARY_SIZE,
    Design,
    Designer,
)
from ucbm.conformance.diagnosis.experiment_runner import ExperimentRunner
from ucbm.conformance.diagnosis.experiments import (
    CloseRewards,
    DriftingCoins,
    FairCoins,
    IncreasingRewards,
    OneRewardedArm,
)
from ucbm.conformance.diagnosis.measurement.analysis import Analysis
from ucbm.conformance.diagnosis.measurement.formulas import (
    Formula,
    list_readings,
    make_index_function,
)
from ucbm.conformance.diagnosis.subphase_experiments import (
    PAIRED_VARIATIONS,
    NearFlips,
    PairedRewards,
)


class AllocationStudies:
    def __init__(self, runner: ExperimentRunner, designer: Designer) -> None:
        self._runner, self._designer, self._analysis = runner, designer, runner.analysis
        self._separated_designs: set[Design] = set()
        self.primary_designs: dict[AllocatorName, Design] = {}
        """For each supported allocator, a run of a few phases."""

    def study_allocator(self, allocator: AllocatorName) -> None:
        """Run a few phases, and then single sub-phases that refine the best formula so far."""
        designs = self._designer.design_phases(allocator, PRIMARY_SIZE)
        designs = designs or self._designer.design_rounds(allocator, is_secondary=False)
        if not (primary := self._runner.study_first_supported(designs)):
            return
        self.primary_designs[allocator] = primary
        single_designs = self._designer.design_unconstrained(allocator)
        for design in single_designs[:1]:
            self._runner.record(OneRewardedArm(*design))
        if allocator != "thompson":
            self._play_near_flips(single_designs or [primary], list_readings(allocator)[0])
            explanation = self._analysis.measure_allocations()[allocator].explanation
            if explanation and not explanation.has_permitted_formula:
                self._play_near_flips(single_designs or [primary], explanation.formula)
        elif (run := self._runner.list_runs(primary)[0]).is_observable:
            for design in [] if run.transcript.samples else self._designer.design_many_subphases():
                self._runner.record(DriftingCoins(*design))

    def separate_index_from_statistics(self) -> None:
        """Where no formula explains UCB1 or MOSS, vary the histories that lead to equal sums."""
        for allocator, allocation in self._analysis.measure_allocations().items():
            deviating = [Design(*each) for each in allocation.unresolved_runs]
            if not deviating or allocator not in self.primary_designs:
                continue
            designs = [self.primary_designs[allocator]]
            designs += self._designer.design_unconstrained(allocator)[:1]
            is_short = deviating[0].pull_limit <= MAX_SHORT_CASE_PULLS
            for design in (
                deviating[:1] if is_short and {*deviating}.isdisjoint(designs) else designs
            ):
                if design not in self._separated_designs:
                    self._separated_designs.add(design)
                    self._play_separating_runs(design)

    def detect_state_leak(self) -> bool:
        """Return whether one experiment passes in a new process, and fails when it is repeated."""
        for allocator, allocation in self._analysis.measure_allocations().items():
            if allocation.may_leak_state and (design := self.primary_designs.get(allocator)):
                self._runner.implementation.restart()
                is_first_correct = self._is_allocation_correct(design)
                return is_first_correct and not self._is_allocation_correct(design)
        return False

    def _play_near_flips(self, designs: Sequence[Design], formula: Formula) -> None:
        for design in designs:
            compute_index = make_index_function(formula, design.settings)
            self._runner.record(NearFlips(*design, self._runner.get_starts(design), compute_index))

    def _play_separating_runs(self, design: Design) -> None:
        starts = self._runner.get_starts(design)
        for variation in PAIRED_VARIATIONS:
            if variation in (None, "sequence") or len(starts) > 1:
                self._runner.record(PairedRewards(*design, starts, variation))
        self._runner.record(CloseRewards(*design))
        self._runner.record(FairCoins(*design))

    def _is_allocation_correct(self, design: Design) -> bool:
        analysis = Analysis(self._analysis.tolerance)
        if transcript := self._runner.play(IncreasingRewards(*design)):
            analysis.add_transcript(transcript)
            # Leaked counts can hide an arm of the first memory, whose pulls are then not measured.
            runs = analysis.runs.list_runs()
            is_hidden = any(not each.is_memory_known for run in runs for each in run.subphases[:1])
            if is_hidden and design.settings.allocator != "thompson":
                return False
        components = {each.name: each for each in analysis.measure_components()}
        return components["index"].status == components["statistics"].status == "matches"
