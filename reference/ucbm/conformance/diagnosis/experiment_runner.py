"""Play experiments on an implementation, and add their transcripts to an analysis."""

from collections.abc import Iterable, Sequence
from time import monotonic

from ucbm.conformance.diagnosis.designs import Design
from ucbm.conformance.diagnosis.experiments import (
    ConstantRewards,
    Experiment,
    IncreasingRewards,
    UniformRewards,
    ZeroRewards,
)
from ucbm.conformance.diagnosis.measurement.analysis import Analysis
from ucbm.conformance.diagnosis.measurement.runs import Run
from ucbm.conformance.diagnosis.subphase_experiments import LateReversal
from ucbm.conformance.diagnosis.transcripts import Transcript
from ucbm.conformance.monitoring.findings import Stop
from ucbm.conformance.ports.implementation import Implementation

MIN_ERROR_COUNT = 2
MAX_ERROR_SECONDS = 5.0
"""An error restarts the port. The experiments end when those with errors have taken this long."""


class ExperimentRunner:
    """After a timeout or slow errors, it plays nothing more."""

    def __init__(self, implementation: Implementation, analysis: Analysis) -> None:
        self.implementation, self.analysis = implementation, analysis
        self._error_count, self._error_seconds = 0, 0.0
        self.has_stopped = False
        self._studied_designs: set[Design] = set()
        self._needs_more_runs = False
        """Whether two runs were once too few. A search on few runs is slow, so it is avoided."""
        self.pull_counts: dict[Design, int] = {}
        """The length of the first run of each design whose boundaries have been found."""

    def play(self, experiment: Experiment) -> Transcript | None:
        """Return the pulls up to the end or an error, or None if there are none."""
        if self.has_stopped:
            return None
        start_time = monotonic()
        try:
            self.implementation.play(experiment)
        except Stop as stop:
            if stop.status in ("fail", "error"):
                self._error_count += 1
                self._error_seconds += monotonic() - start_time
                is_slow = (
                    self._error_count >= MIN_ERROR_COUNT and self._error_seconds > MAX_ERROR_SECONDS
                )
                self.has_stopped = is_slow or stop.timed_out
        return experiment.get_transcript() if experiment.pulls else None

    def record(self, experiment: Experiment) -> Transcript | None:
        if transcript := self.play(experiment):
            self.analysis.add_transcript(transcript)
        return transcript

    def list_runs(self, design: Design) -> Sequence[Run]:
        return self.analysis.runs.list_group(design.settings, self.pull_counts[design])

    def get_starts(self, design: Design) -> Sequence[int]:
        """Return the observed boundaries of `design`. One that was not studied has none."""
        return self.list_runs(design)[0].boundaries.starts if design in self.pull_counts else [0]

    def find_boundaries(self, design: Design, *, is_long: bool = False) -> bool:
        """Play `design` until its boundaries are clear. Return whether the port supports it."""
        if design in self.pull_counts:
            return True
        first_type = UniformRewards if is_long else IncreasingRewards
        if not (transcript := self.record(first_type(*design))):
            return False
        self.pull_counts[design] = len(transcript.pulls)
        if self._needs_more_runs or not (is_long and self._has_clear_boundaries(design)):
            self.record(ZeroRewards(*design))
        is_marked = bool(transcript.memories or transcript.samples)
        needs_more_runs = self._needs_more_runs and not is_marked
        if needs_more_runs or not self._has_clear_boundaries(design):
            self._needs_more_runs = True
        elif design.settings.arms != design.settings.memory:
            return True
        self.record((IncreasingRewards if is_long else ConstantRewards)(*design, seed=2))
        for seed in range(2):
            self.record(ConstantRewards(*design, seed))
        return True

    def find_first_supported(self, designs: Iterable[Design]) -> Design | None:
        return next(filter(self.find_boundaries, designs), None)

    def study_first_supported(self, designs: Iterable[Design]) -> Design | None:
        """Find the boundaries, and then vary which arm is the most played within them."""
        design = self.find_first_supported(designs)
        if design and design not in self._studied_designs:
            self._studied_designs.add(design)
            is_first = len(self._studied_designs) == 1
            if design.settings.allocator != "thompson" or is_first:
                self.record(UniformRewards(*design))
            if design.settings.alpha is None or not self._has_ucb_m():
                self.record(LateReversal(*design, self.get_starts(design)))
        return design

    def _has_ucb_m(self) -> bool:
        return any(design.settings.alpha is None for design in self.pull_counts)

    def _has_clear_boundaries(self, design: Design) -> bool:
        run = self.list_runs(design)[0]
        return run.boundaries.is_marked or (run.is_regular and not run.boundaries.has_anomalies)
