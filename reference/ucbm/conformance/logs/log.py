"""A log that has been read and validated."""

from collections.abc import Iterator
from dataclasses import dataclass

from ucbm.algorithms.types import InputError
from ucbm.conformance.logs.spool import LogChunk, Spool
from ucbm.tables.table import Ambiguity


@dataclass(frozen=True)
class Run:
    """The rows of one run, in the order of the file. `label` is None without a run column."""

    label: str | None
    row_count: int
    spool: Spool
    offset: int

    def iterate_chunks(self) -> Iterator[LogChunk]:
        """Yield the run's pulls from the first, in time linear in `row_count`, on each call."""
        return self.spool.iterate_chunks(self.offset, self.row_count)


@dataclass(frozen=True, kw_only=True)
class Log:
    """The runs of a file, in order of first appearance. A file with no rows has one empty run."""

    runs: tuple[Run, ...]
    arm_labels: tuple[str, ...]
    """In order of first appearance in the file. An integer is in its plain form: 3.0 is "3"."""
    rounding_error: float
    """The most by which printing can have changed a reward: 0.0 if all are printed as integers."""
    has_exact_ends: bool
    """Whether every reward of 0 or 1 is printed as an integer or a boolean."""
    may_hide_runs: bool
    """Whether no column and no option says which rows form a run."""
    line_unit: str
    """What `LogChunk.lines` counts: "line", or "row" for Parquet."""
    ambiguities: tuple[Ambiguity, ...]

    def reject_ambiguous_failure(self, line: int) -> None:
        """Raise InputError if damage to the log could be the cause of a failure at `line`."""
        for ambiguity in self.ambiguities:
            if ambiguity.first_line <= line <= ambiguity.last_line:
                raise InputError(ambiguity.message)
