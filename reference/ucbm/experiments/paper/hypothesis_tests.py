"""Paired t-tests, and the verdict that they give on a statement.

Run i of every setting has the same arms, so each comparison is paired by run.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, assert_never

from scipy.special import stdtrit

from ucbm.experiments.instances import Floats
from ucbm.experiments.results import Estimate

SIGNIFICANCE_LEVEL = 0.05
"""Two-sided."""

type Finding = Literal["holds", "fails", "unclear"]
type Verdict = Literal["reproduced", "not reproduced", "inconclusive"]
type Quantifier = Literal["all", "most", "none"]

FINDINGS: tuple[Finding, ...] = ("holds", "fails", "unclear")


class Quantity(NamedTuple):
    """A value for each run."""

    label: str
    samples: Floats


class Comparison(NamedTuple):
    """The hypothesis that, on `instance`, the mean of `lower` is below that of `higher`."""

    instance: str
    lower: Quantity
    higher: Quantity

    @property
    def difference(self) -> Estimate[float]:
        """It is positive if the hypothesis is true."""
        return Estimate.from_samples(self.higher.samples - self.lower.samples)

    def decide_finding(self, holding_level: float, failing_level: float) -> Finding:
        """Return which sign of the difference is significant, each at its own two-sided level."""
        mean, error = self.difference
        degrees_of_freedom = len(self.lower.samples) - 1
        if mean > error * stdtrit(degrees_of_freedom, 1 - holding_level / 2):
            return "holds"
        if mean < -error * stdtrit(degrees_of_freedom, 1 - failing_level / 2):
            return "fails"
        return "unclear"


@dataclass(frozen=True)
class Statement:
    """A sentence of the paper, which asserts that all, most or none of `comparisons` hold."""

    source: str
    text: str
    comparisons: Sequence[Comparison]
    quantifier: Quantifier = "all"

    @cached_property
    def findings(self) -> list[Finding]:
        """A finding that alone would refute the statement has Bonferroni's correction."""
        corrected_level = SIGNIFICANCE_LEVEL / len(self.comparisons)
        holding_level = corrected_level if self.quantifier == "none" else SIGNIFICANCE_LEVEL
        failing_level = corrected_level if self.quantifier == "all" else SIGNIFICANCE_LEVEL
        return [each.decide_finding(holding_level, failing_level) for each in self.comparisons]

    @property
    def verdict(self) -> Verdict:
        """It is inconclusive if the unclear comparisons could decide it either way."""
        findings = self.findings
        match self.quantifier:
            case "none":
                return "not reproduced" if "holds" in findings else "reproduced"
            case "all":
                required_count = len(findings)
            case "most":
                required_count = len(findings) // 2 + 1
            case _:
                assert_never(self.quantifier)
        if findings.count("holds") >= required_count:
            return "reproduced"
        if len(findings) - findings.count("fails") < required_count:
            return "not reproduced"
        return "inconclusive"

    def count_findings(self) -> dict[Finding, int]:
        """Return the number of comparisons with each finding."""
        return {finding: self.findings.count(finding) for finding in FINDINGS}
