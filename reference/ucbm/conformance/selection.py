"""Select the cases of one `ucbm check`: all of them, those of --case, or the --trace files."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from ucbm.algorithms.types import InputError
from ucbm.conformance.cases.profile import Profile
from ucbm.conformance.cases.settings import Level
from ucbm.conformance.cases.traces import read_trace
from ucbm.conformance.check import Session, list_standard_tasks
from ucbm.conformance.playing import Task, convert_trace
lazy from ucbm.conformance.cases.recording import verify_trace

GENERATED_NAME_PARTS = "generated", "statistical"
"""The name of a case that depends on the scope contains one of these."""


@dataclass(frozen=True)
class Selection:
    """`tasks` are played first. `trace_paths` are their files, if they are not standard cases."""

    level: Level
    tasks: Sequence[Task]
    patterns: Sequence[str] = ()
    trace_paths: Sequence[Path] = ()

    @property
    def is_narrowed(self) -> bool:
        """Whether the user selected the cases."""
        return bool(self.patterns or self.trace_paths)

    def play(self, session: Session) -> None:
        """Play the selected cases. Raise InputError if a pattern matches no generated case."""
        play = session.play if self.is_narrowed else session.play_standard_case
        for task in self.tasks:
            play(task)
        if not self.is_narrowed:
            session.play_generated_cases()
        elif patterns := [*filter(_names_generated_case, self.patterns)]:
            session.play_generated_cases(name_filter=lambda name: _matches(name, patterns))
            _validate_patterns(patterns, [each.name for each in session.results.cases], self.level)

    def is_generated(self, task: Task) -> bool:
        """Return whether `task` was generated inside the scope."""
        return all(task is not selected for selected in self.tasks) and "-generated-" in task.name

    def get_selector(self, task: Task) -> list[str]:
        """Return the option of `ucbm check` that selects `task`."""
        for selected, path in zip(self.tasks, self.trace_paths, strict=False):
            if task is selected:
                return ["--trace", str(path)]
        return ["--case", task.name]


def select_cases(
    level: Level | None, patterns: Sequence[str], trace_paths: Sequence[Path], profile: Profile
) -> Selection:
    """Return the selection. By default, `level` is the one at which the traces failed."""
    if patterns and trace_paths:
        raise InputError("--trace and --case are mutually exclusive")
    if trace_paths:
        traces = [*map(read_trace, trace_paths)]
        levels = {trace.observed.level for trace in traces if trace.observed}
        if level is None and len(levels) > 1:
            raise InputError("the traces failed at different levels: give --level")
        level = level or next(iter(levels), "exact")
        tasks = [convert_trace(verify_trace(trace, level), level) for trace in traces]
        return Selection(level, tasks, trace_paths=trace_paths)

    level = level or "exact"
    standard_tasks = list_standard_tasks(
        level, None, lambda name: _matches(name, patterns or ["*"])
    )
    standard_patterns = [pattern for pattern in patterns if not _names_generated_case(pattern)]
    _validate_patterns(standard_patterns, [task.name for task in standard_tasks], level)
    tasks = [task for task in standard_tasks if not profile.scope or task.settings in profile.scope]
    if standard_patterns and not tasks:
        raise InputError("no case that --case selects is inside the profile's scope")
    return Selection(level, tasks, patterns)


def _names_generated_case(pattern: str) -> bool:
    return any(part in pattern for part in GENERATED_NAME_PARTS)


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _validate_patterns(patterns: Sequence[str], names: Sequence[str], level: Level) -> None:
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            raise InputError(
                f"no case at the {level} level is named {pattern!r}: see `ucbm traces`"
            )
