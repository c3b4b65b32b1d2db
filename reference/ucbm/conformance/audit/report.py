"""The result of an audit. `--json` writes these fields (docs/audit.md)."""

from typing import Literal

from msgspec import Struct, field

from ucbm.conformance.cases.settings import Level, Settings
from ucbm.conformance.diagnosis.results import Component
from ucbm.conformance.monitoring.findings import Finding
from ucbm.version import get_version

CONFORMS, VIOLATES, INCONCLUSIVE = 0, 1, 2
"""The exit statuses."""


class RunReport(Struct, frozen=True, kw_only=True):
    """The verdict on one run."""

    run: str | None
    """Its label in the run column."""
    settings: Settings
    conforms: bool
    exit_status: int
    verdict: str
    pulls: int
    tolerance: float
    line: int | None = None
    finding: Finding | None = None
    labels: dict[int, str] = {}
    """The log's label for each arm that `finding` lists."""
    power: str | None = None
    """After a pass, the alternatives that the decisions exclude."""
    width_range: tuple[float, float] | None = None
    """After a pass, the range of UCB1's η, or of a factor on MOSS's width, that fits."""
    not_checked: tuple[str, ...] = ()


class OtherSettings(Struct, frozen=True, kw_only=True):
    """Settings under which the first `pulls` pulls of a failing run have no violation."""

    options: str
    pulls: int
    eta_range: tuple[float, float] | None = None


class AuditReport(RunReport, frozen=True, kw_only=True):
    """The verdict on a log. Its inherited fields are those of the first run with its status."""

    format: Literal["ucbm-audit"] = "ucbm-audit"
    version: Literal[1] = 1
    ucbm_version: str = field(default_factory=get_version)
    level: Level
    diagnosis: str | None = None
    components: tuple[Component, ...] = ()
    faults: tuple[str, ...] = ()
    freedoms: tuple[str, ...] = ()
    other_settings: tuple[OtherSettings, ...] = ()
    runs: tuple[RunReport, ...] = ()
    """One report for each run, if there is a run column."""
