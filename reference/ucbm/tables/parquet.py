"""Parquet, through pyarrow. A number becomes its shortest decimal text, as in a CSV export."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, override

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from ucbm.algorithms.types import InputError
from ucbm.tables.table import Table, TableChunk, pack_chunks

BATCH_ROW_COUNT = 2**14


class ParquetTable(Table):
    """The rows of `file`, numbered from 1."""

    line_unit = "row"

    def __init__(self, file: IO[bytes]) -> None:
        with _convert_errors("the Parquet file is truncated or corrupt"):
            self._file = ParquetFile(file, pre_buffer=False, buffer_size=2**20)
            self._fields: list[str] = self._file.schema_arrow.names
        super().__init__(self._fields)

    @override
    def iterate_chunks(self, columns: Sequence[int]) -> Iterator[TableChunk]:
        fields, start = [self._fields[column] for column in columns], 1
        with _convert_errors("cannot read the Parquet file"):
            for batch in self._file.iter_batches(
                BATCH_ROW_COUNT, columns=fields, use_threads=False
            ):
                cells = {column: _list_cells(batch[self._fields[column]]) for column in columns}
                yield from pack_chunks(range(start, start + len(batch)), cells)
                start += len(batch)


def _list_cells(array: pa.Array) -> list[bytes]:
    if pa.types.is_timestamp(array.type):
        array = array.cast(pa.int64())  # It has the same order, and needs no time zone data.
    try:
        cells = array.cast(pa.string()).fill_null("").cast(pa.binary())
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:  # Binary data, or a nested type.
        return [b"" if value is None else str(value).encode() for value in array.to_pylist()]
    return list(cells.to_numpy(zero_copy_only=False).tolist())


@contextmanager
def _convert_errors(message: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, KeyError, UnicodeError) as error:
        raise InputError(f"{message} ({str(error).strip()})") from None
