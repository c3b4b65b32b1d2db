"""The experiments that measure the budget, the schedule, the recommendation and the rounds.

These components do not depend on the allocator, so the one that shows them best is the instrument.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product

from ucbm.algorithms.types import AllocatorName
from ucbm.conformance.cases.settings import SCHEDULES
from ucbm.conformance.diagnosis.designs import PRIMARY_SIZE, SECONDARY_SIZE, Design, Designer
from ucbm.conformance.diagnosis.experiment_runner import ExperimentRunner
from ucbm.conformance.diagnosis.experiments import OneRewardedArm
from ucbm.conformance.diagnosis.measurement.components import is_faulty
from ucbm.conformance.diagnosis.measurement.instruments import Clarity, assess_clarity
from ucbm.conformance.diagnosis.measurement.run_table import has_single_pulls
from ucbm.conformance.diagnosis.measurement.shared_statistics import merge_statistics
from ucbm.conformance.diagnosis.round_controls import compare_rounds
from ucbm.conformance.diagnosis.subphase_experiments import LateReversal

FIRST_LEADER_SEEDS = range(1, 5)


class StructureStudies:
    """`primary_designs` have been played, and the allocations have been measured on them."""

    def __init__(
        self,
        runner: ExperimentRunner,
        designer: Designer,
        primary_designs: Mapping[AllocatorName, Design],
    ) -> None:
        self._runner, self._designer, self._analysis = runner, designer, runner.analysis
        self._primary_designs = primary_designs
        self._allocations = self._analysis.measure_allocations()
        self._allocators = sorted(primary_designs, key=self._rank_instrument, reverse=True)
        if has_single_pulls(self._analysis.runs.list_runs()):
            self._allocators = []

    def study_phases(self) -> None:
        for schedule, size in product(SCHEDULES, (PRIMARY_SIZE, SECONDARY_SIZE)):
            self._study_until_clear(
                self._designer.design_phases(each, size, [schedule]) for each in self._allocators
            )

    def study_limits(self) -> None:
        """Study M = K and large sizes, unless other faults would make their boundaries unclear."""
        runner = self._runner
        for allocator in [*filter(self._has_reliable_boundaries, self._sort_allocators_by_cost())][
            :1
        ]:
            if design := runner.find_first_supported(self._designer.design_equal_size(allocator)):
                runner.record(OneRewardedArm(*design))
            for index, design in enumerate(self._designer.design_limits(allocator)):
                if runner.find_boundaries(design, is_long=True) and index == 0:
                    runner.record(LateReversal(*design, runner.get_starts(design)))

    def study_rounds(self) -> None:
        for is_secondary in False, True:
            self._study_until_clear(
                (
                    self._designer.design_rounds(each, is_secondary=is_secondary)
                    for each in self._sort_allocators_by_cost()
                ),
                accepts_hidden_arms=True,
            )
        # Only QUCB-M distinguishes a wrong index that reads the run's state from the round's.
        for allocator, allocation in self._allocations.items():
            explanation = allocation.explanation
            if self._allocators and explanation and not explanation.has_permitted_formula:
                designs = self._designer.design_rounds(allocator, is_secondary=False)
                self._runner.find_first_supported(designs)

    def study_first_handovers(self) -> None:
        """If counts survive, only a run's first sub-phase measures the recommendation."""
        if self._allocators and merge_statistics(self._analysis.measure_allocations()).keeps_counts:
            design = self._primary_designs[self._allocators[0]]
            for seed in FIRST_LEADER_SEEDS:
                self._runner.record(LateReversal(*design, self._runner.get_starts(design), seed))

    def add_round_controls(self) -> None:
        """A fault of UCB-M also changes QUCB-M, so it must not be taken for one of the rounds."""
        components = self._analysis.measure_components()
        are_rounds_different = any(c.name == "rounds" and c.status == "differs" for c in components)
        if are_rounds_different or is_faulty(components, "budget", "schedule"):
            for design in self._runner.pull_counts:
                if design.settings.alpha and not self._analysis.has_control(design.settings):
                    runs = self._runner.list_runs(design)
                    control = compare_rounds(self._runner, self._designer, runs)
                    self._analysis.add_control(design.settings, control)

    def _assess_clarity(self, design: Design) -> Clarity:
        allocation = self._allocations[design.settings.allocator]
        return assess_clarity(self._runner.list_runs(design), allocation)

    def _rank_instrument(self, allocator: AllocatorName) -> tuple[bool, ...]:
        """Thompson is last among equals, because each of its pulls takes M + 1 exchanges."""
        clarity = self._assess_clarity(self._primary_designs[allocator])
        evidence = clarity[:1] if clarity.shows_memories else clarity[:-1]
        return *evidence, clarity.is_allocation_correct, allocator != "thompson"

    def _sort_allocators_by_cost(self) -> list[AllocatorName]:
        """Long runs use UCB1 or MOSS if its boundaries are as expected, even with hidden arms."""

        def is_low_cost(allocator: AllocatorName) -> bool:
            clarity = self._assess_clarity(self._primary_designs[allocator])
            shows_arms = (
                self._runner.list_runs(self._primary_designs[allocator])[0].subphases[0].has_opening
            )
            return allocator != "thompson" and clarity.is_regular and shows_arms

        return sorted(self._allocators, key=is_low_cost, reverse=True)

    def _has_reliable_boundaries(self, allocator: AllocatorName) -> bool:
        design = self._primary_designs[allocator]
        run = self._runner.list_runs(design)[0]
        if run.is_oversized:
            return False
        hides_arms = allocator == "thompson" or merge_statistics(self._allocations).keeps_counts
        return run.boundaries.is_marked or (run.is_regular and not hides_arms)

    def _study_until_clear(
        self, alternatives: Iterable[Sequence[Design]], *, accepts_hidden_arms: bool = False
    ) -> None:
        """Study the best allocator's design. If that hides something, Thompson's may show it."""
        is_studied = False
        for designs in filter(None, alternatives):
            allocator = designs[0].settings.allocator
            is_marked = self._assess_clarity(self._primary_designs[allocator]).is_marked
            if is_studied and not (allocator == "thompson" and is_marked):
                continue
            if design := self._runner.study_first_supported(designs):
                clarity = self._assess_clarity(design)
                if clarity.shows_memories or (accepts_hidden_arms and clarity.is_regular):
                    return
                is_studied = True
