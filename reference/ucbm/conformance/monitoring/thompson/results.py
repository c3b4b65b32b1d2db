"""What the statistical test of Thompson sampling reports."""

from dataclasses import dataclass
from typing import NamedTuple


class Rejection(NamedTuple):
    """The first `pull_count` pulls do not follow Thompson sampling."""

    message: str
    pull_count: int


@dataclass(frozen=True, slots=True)
class ThompsonEvidence:
    """How much of a run was tested, and which other rules of selection it excludes."""

    pull_count: int = 0
    tested_count: int = 0
    """The pulls that were compared with their probabilities. A tail bound covers the rest."""
    uncertain_count: int = 0
    """The pulls, estimated from those tested, whose posteriors fractional rewards obscure."""
    excludes_uniform: bool = False
    excludes_greedy: bool = False

    @property
    def is_sufficient(self) -> bool:
        """Whether the absence of a rejection supports a pass."""
        return self.describe_missing() is None

    def describe_missing(self) -> str | None:
        """Return why the evidence is insufficient, or None if it is sufficient."""
        if 2 * self.uncertain_count > self.pull_count:
            return (
                "rewards strictly between 0 and 1 hide Thompson's Bernoulli trials, so the "
                f"posteriors of {self.uncertain_count / self.pull_count:.0%} of the pulls are "
                "known too imprecisely: log the result of each trial (0 or 1) as the reward"
            )
        exclusions = {"uniform": self.excludes_uniform, "greedy": self.excludes_greedy}
        rules = [rule for rule, is_excluded in exclusions.items() if not is_excluded]
        if not rules:
            return None
        missing = f"{self.pull_count:,} pulls do not rule out {' or '.join(rules)} selection"
        if self.uncertain_count:
            return f"{missing}, partly because fractional rewards hide Thompson's Bernoulli trials"
        return missing

    def describe_power(self) -> str:
        """Return a sentence on the extent of the test."""
        extent = (
            f"{self.tested_count:,} of {self.pull_count:,} pulls were compared with "
            "Thompson's selection probabilities"
        )
        if self.excludes_uniform and self.excludes_greedy:
            return f"{extent}, and they rule out uniform and greedy selection."
        return f"{extent}."

    def list_unchecked_properties(self) -> list[str]:
        """Return what the test could not observe."""
        properties = []
        if self.pull_count:
            properties.append(
                "Thompson's samples, which its own generator drew: its pulls were tested "
                "statistically, which takes thousands of them to detect a small error"
            )
        if self.uncertain_count:
            properties.append(
                "Thompson's Bernoulli trials on rewards strictly between 0 and 1: the pulls that "
                "depend on them were tested only against bounds on their probabilities"
            )
        return properties
