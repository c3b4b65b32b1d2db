"""The options of `ucbm audit`, and the settings that they give."""

from dataclasses import dataclass
from typing import NamedTuple

from ucbm.algorithms.qucb_m import DEFAULT_ALPHA
from ucbm.algorithms.types import AlgorithmName, AllocatorName, InputError, ScheduleName
from ucbm.conformance.cases.settings import Level, Settings
lazy from ucbm.conformance.cases.traces import Trace, load_golden_trace


class SettingOptions(NamedTuple):
    """The keys of the protocol's `start` line. None selects the default."""

    algorithm: AlgorithmName | None = None
    allocator: AllocatorName | None = None
    schedule: ScheduleName | None = None
    arms: int | None = None
    memory: int | None = None
    alpha: str | None = None
    eta: float | None = None
    horizon: int | None = None


@dataclass(frozen=True, kw_only=True)
class AuditOptions:
    """What to compare a log with. A `tolerance` of None is derived from the printed rewards."""

    settings: Settings
    has_horizon: bool = False
    """If false, each run's horizon is its number of rows, and not `settings.horizon`."""
    level: Level = "paper"
    tolerance: float | None = None
    trace: Trace | None = None
    """The golden case whose rewards the run received."""

    def __post_init__(self) -> None:
        if self.level == "exact" and self.settings.allocator == "thompson" and self.trace is None:
            raise InputError(
                "--level exact with --allocator thompson requires --case NAME, because the pulls "
                "depend on the samples"
            )


def build_audit_options(
    given: SettingOptions, case_name: str | None, level: Level | None, tolerance: float | None
) -> AuditOptions:
    """Validate the command line's values, and apply the defaults."""
    if case_name is None:
        settings, has_horizon = build_settings(given), given.horizon is not None
        return AuditOptions(
            settings=settings, has_horizon=has_horizon, level=level or "paper", tolerance=tolerance
        )
    if conflicts := [f"--{key}" for key, value in given._asdict().items() if value is not None]:
        raise InputError(f"--case gives all the settings: remove {', '.join(conflicts)}")
    trace = load_golden_trace(case_name)
    return AuditOptions(
        settings=trace.settings,
        has_horizon=True,
        level=level or "exact",
        tolerance=tolerance,
        trace=trace,
    )


def build_settings(given: SettingOptions) -> Settings:
    algorithm: AlgorithmName = given.algorithm or ("ucb-m" if given.alpha is None else "qucb-m")
    allocator: AllocatorName = given.allocator or "ucb1"
    if given.memory is None or (algorithm == "ucb-m" and given.arms is None):
        raise InputError("--memory M is required, with --arms K for UCB-M or --alpha for QUCB-M")
    default_alpha = str(DEFAULT_ALPHA) if algorithm == "qucb-m" else None
    return Settings(
        algorithm=algorithm,
        allocator=allocator,
        schedule=given.schedule or "sweep",
        arms=given.arms,
        memory=given.memory,
        alpha=default_alpha if given.alpha is None else given.alpha,
        eta=given.eta or (1.0 if allocator == "ucb1" else None),
        horizon=given.horizon or 1,
    )
