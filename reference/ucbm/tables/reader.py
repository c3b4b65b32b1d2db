"""Detect the format of a table from its content."""

import csv
from collections.abc import Collection
from itertools import islice
from typing import IO

from ucbm.algorithms.types import InputError
from ucbm.tables.delimited import DelimitedTable
from ucbm.tables.dialect import COMMENT, SEPARATORS, detect_dialect
from ucbm.tables.source import MAX_LINE_LENGTH, iterate_blocks, read_signature
from ucbm.tables.table import Table
lazy from ucbm.tables.json_lines import JsonLinesTable
lazy from ucbm.tables.parquet import ParquetTable

HEAD_LINE_COUNT = 256
PARQUET_SIGNATURE = b"PAR1"
UNSUPPORTED_FORMATS = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "a workbook",
    b"\x93NUMPY": "a NumPy array",
    b"MATLAB 5": "a MAT-file",
    b"BZh9": "bzip2",
    b"\xfd7zXZ": "xz",
    b"\x28\xb5\x2f\xfd": "Zstandard",
}


def open_table(
    file: IO[bytes], required_names: Collection[str] = (), separators: str = SEPARATORS
) -> Table:
    """Return the table in the seekable `file`. A line that has `required_names` is its header."""
    signature = read_signature(file)
    if signature.startswith(PARQUET_SIGNATURE):
        return _open_parquet(file)
    for prefix, description in UNSUPPORTED_FORMATS.items():
        if signature.startswith(prefix):
            raise InputError(f"the file is {description}: save it as CSV, plain or with gzip")

    lines = (line for block in iterate_blocks(file) for _, line in block.enumerate_lines())
    head = [*islice(lines, HEAD_LINE_COUNT)]
    if not any(line.strip() for line in head):
        raise InputError("the file is empty")
    first_line = next(
        (line.strip() for line in head if line.strip() and not COMMENT.match(line)), ""
    )
    if "\0" in first_line:
        raise InputError("the file is not UTF-8 text: save it as CSV UTF-8, not as UTF-16")
    if first_line.startswith("{"):
        return JsonLinesTable(file, head)
    if "".join(line.strip()[:40] for line in head).replace(" ", "").startswith(("[{", "[[")):
        raise InputError("the file is a JSON array: write one JSON object on each line")
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    return DelimitedTable(file, detect_dialect(head, required_names, separators), head)


def _open_parquet(file: IO[bytes]) -> Table:
    try:
        return ParquetTable(file)
    except ModuleNotFoundError as error:
        raise InputError(
            f'Parquet requires {error.name}. In a checkout of ucbm, run: pip install ".[parquet]"'
        ) from None
