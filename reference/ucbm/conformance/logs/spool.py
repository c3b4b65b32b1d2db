"""Hold the parsed rows of a log in a temporary file, so that memory does not grow with them."""

from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

CHUNK_ROW_COUNT = 2**16
RECORD = np.dtype(
    [("line", np.int64), ("reward", np.float64), ("arm", np.int32), ("run", np.int32)]
)


class LogChunk(NamedTuple):
    """Consecutive pulls of one run. The three arrays have the same length, which is not 0."""

    lines: NDArray[np.int64]
    arms: NDArray[np.int32]
    """Indices into `Log.arm_labels`."""
    rewards: NDArray[np.float64]


class Spool:
    """An array of records in `file`."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.row_count = 0

    def append(self, chunk: LogChunk, runs: NDArray[np.int32]) -> None:
        """Add `chunk`, whose rows belong to the runs with the indices `runs`."""
        records = np.empty(len(runs), RECORD)
        records["line"], records["arm"], records["reward"] = chunk
        records["run"] = runs
        self._write(self.row_count, records)
        self.row_count += len(records)

    def group_by_run(self, row_counts: NDArray[np.int64]) -> NDArray[np.int64]:
        """Append a stable counting sort of the records by run. Return each run's offset."""
        offsets = self.row_count + np.cumsum(row_counts) - row_counts
        next_offsets = offsets.copy()
        for records in self._read(0, self.row_count):
            grouped = records[np.argsort(records["run"], kind="stable")]
            runs, starts = np.unique(grouped["run"], return_index=True)
            for run, group in zip(runs.tolist(), np.split(grouped, starts[1:]), strict=True):
                self._write(next_offsets[run], group)
                next_offsets[run] += len(group)
        return offsets

    def iterate_chunks(self, offset: int, row_count: int) -> Iterator[LogChunk]:
        """Yield `row_count` rows from `offset`. Several iterators may be in use at once."""
        for records in self._read(offset, row_count):
            yield LogChunk(*(records[field].copy() for field in ("line", "arm", "reward")))

    def _read(self, offset: int, row_count: int) -> Iterator[NDArray[np.void]]:
        for start in range(0, row_count, CHUNK_ROW_COUNT):
            self._file.seek((offset + start) * RECORD.itemsize)
            byte_count = min(CHUNK_ROW_COUNT, row_count - start) * RECORD.itemsize
            yield np.frombuffer(self._file.read(byte_count), RECORD)

    def _write(self, offset: int, records: NDArray[np.void]) -> None:
        self._file.seek(offset * RECORD.itemsize)
        self._file.write(records.data)
