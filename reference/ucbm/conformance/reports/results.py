"""The results of a check. `--json` writes a `Report` field for field (docs/check.md)."""

from typing import Any, Literal

from msgspec import Struct

from ucbm.algorithms.types import AlgorithmName, AllocatorName
from ucbm.conformance.cases.settings import Level, Settings
from ucbm.conformance.diagnosis.results import Component
from ucbm.conformance.monitoring.findings import Finding, Status
from ucbm.conformance.monitoring.rule_evidence import Rule


class CaseResult(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The result of one case."""

    name: str
    status: Status
    purpose: str
    settings: Settings
    pulls: int
    finding: Finding | None = None
    repeat: str | None = None
    """The command that runs this case alone."""
    known_failure: bool = False
    """Whether the case failed, and matches the profile's `known_failures`."""
    seconds: float | None = None
    """The elapsed time. It is omitted from the JSON, which is therefore reproducible."""

    @property
    def is_failure(self) -> bool:
        """Whether the case failed or had an error, and was not known to."""
        return self.status in ("fail", "error") and not self.known_failure


class EvidenceSummary(Struct, frozen=True, kw_only=True):
    """How the passed cases of one algorithm and allocator tested each rule."""

    algorithm: AlgorithmName
    allocator: AllocatorName
    rules: dict[Rule, int]
    """The number of decisions that exclude the rule's least tested alternative, up to 100."""
    missing: tuple[str, ...]
    """The alternatives that no decision excludes."""
    max_phase: int
    max_subphase_length: int


class Report(Struct, frozen=True, kw_only=True):
    """The result of a whole check."""

    format: Literal["ucbm-report"] = "ucbm-report"
    version: Literal[1] = 1
    ucbm_version: str
    level: Level
    conforms: bool
    exit_status: int
    verdict: str
    pulls: int
    diagnosis: str | None
    faults: tuple[str, ...]
    freedoms: tuple[str, ...]
    components: tuple[Component, ...]
    conforms_to_paper: bool | None
    scope: dict[str, Any] | None
    """The declared or inferred scope, as a profile. None if it is unknown or empty."""
    is_scope_declared: bool
    evidence: tuple[EvidenceSummary, ...]
    not_checked: tuple[str, ...]
    notes: tuple[str, ...]
    cases: tuple[CaseResult, ...]

    def filter_cases(self, *statuses: Status) -> list[CaseResult]:
        """Return the cases that have one of `statuses`."""
        return [result for result in self.cases if result.status in statuses]
