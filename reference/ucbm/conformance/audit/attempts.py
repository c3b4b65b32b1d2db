"""The input and the result of one pass over a run, at one tolerance."""

from typing import NamedTuple

from ucbm.conformance.monitoring.findings import Finding
from ucbm.conformance.monitoring.readings import TOLERANCE, Reading
from ucbm.conformance.monitoring.run_monitor import Progress
from ucbm.conformance.monitoring.sequential_test import ThompsonEvidence
from ucbm.conformance.monitoring.width_ranges import FactorRange, WidthRanges

MAX_NARROW_TOLERANCE = 5e-4
"""Above this, a tolerance from rounding could hide a fault, so a pass needs more evidence."""


class Precision(NamedTuple):
    """Indices within `base_tolerance` are tied, and a reward may be wrong by `reward_error`."""

    base_tolerance: float = TOLERANCE
    reward_error: float = 0.0

    @property
    def tolerance(self) -> float:
        """The largest gap between tied indices: one mean can be too high, and one too low."""
        return self.base_tolerance + 2 * self.reward_error

    @property
    def is_wide(self) -> bool:
        """Whether the rounding could hide a fault."""
        return 2 * self.reward_error > MAX_NARROW_TOLERANCE

    def create_width_ranges(self) -> WidthRanges:
        """Return unbounded ranges. A wide rounding counts only as independent errors."""
        if self.is_wide:
            return WidthRanges(self.base_tolerance, self.reward_error)
        return WidthRanges(self.tolerance)


class Divergence(NamedTuple):
    """The first pull that differs from the reference's, possibly only in the order of a tie."""

    finding: Finding
    is_tie_break: bool = False


class Evidence(NamedTuple):
    """What a run without a violation has shown."""

    progress: Progress
    reading: Reading
    width_range: FactorRange
    """For UCB1 and MOSS, the factors of the width that fit under `reading`."""
    thompson: ThompsonEvidence | None
    unchecked_properties: list[str]
