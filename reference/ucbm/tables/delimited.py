"""Delimited text. `csv` parses each block that `regular_blocks` does not."""

import csv
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import IO, override

from ucbm.algorithms.types import InputError
from ucbm.tables.cells import SPREADSHEET_ERROR, normalize_name, parse_decimal
from ucbm.tables.dialect import COMMENT, Dialect, is_data_row, is_value, list_rows
from ucbm.tables.regular_blocks import load_regular_block
from ucbm.tables.source import MAX_LINE_LENGTH, Block, iterate_blocks
from ucbm.tables.table import Ambiguity, Table, TableChunk, pack_chunks

BATCH_ROW_COUNT = 2**13
MAX_COMMENT_COUNT = 1000


class DelimitedTable(Table):
    """The rows of `file` under `dialect`. `head` is the first lines of the file."""

    def __init__(self, file: IO[bytes], dialect: Dialect, head: Sequence[str]) -> None:
        super().__init__(dialect.names)
        self._file, self._dialect = file, dialect
        separator, start = dialect.separator, dialect.skipped_line_count
        self._header = (dialect.header or "").strip()

        rows = [*list_rows(head[start:], separator).values()]
        # "#3,0.5" is a comment among numbers or dates, but a row among labels such as "#3".
        self._is_hash_comment = 2 * sum(is_value(cells[0]) for cells in rows) >= len(rows)
        self._has_hash_labels = 2 * sum(cells[0].startswith("#") for cells in rows) > len(rows)
        for index, cells in list_rows(head[:start], separator).items():
            if index < start - 1 and len(cells) == len(self.names) and is_data_row(cells, rows):
                message = f"line {index + 1} looks like a row, but the header is line {start}"
                self.ambiguities.append(Ambiguity(f"{message}: move the header, or delete it"))
                break

    @override
    def iterate_chunks(self, columns: Sequence[int]) -> Iterator[TableChunk]:
        blocks = self._iterate_blocks()
        for block in blocks:
            may_repeat_header = self._header and self._header in block.text
            if not may_repeat_header and (
                chunk := load_regular_block(block, self._dialect, columns, self._skip_comment)
            ):
                yield chunk
                continue
            for batch in batched(self._iterate_rows(block, blocks), BATCH_ROW_COUNT, strict=False):
                cells = {column: [row[column].encode() for _, row in batch] for column in columns}
                yield from pack_chunks([line for line, _ in batch], cells)

    def _iterate_rows(
        self, block: Block, blocks: Iterator[Block]
    ) -> Iterator[tuple[int, list[str]]]:
        """Yield the line and the cells of each row, padded to the width of the table."""
        width = previous_width = len(self.names)
        for line, cells in self._iterate_records(block, blocks):
            # In a table of one column, pandas writes a missing value as "".
            if not "".join(cells).strip() and (width > 1 or cells != [""]):
                continue
            if line == self.unterminated_line and len(cells) < min(width, previous_width):
                raise InputError(
                    f"line {line}: the last line is truncated: it has {len(cells)} of {width} "
                    "cells, and no line ending"
                )
            if "".join(cells[width:]).strip() or (len(cells) < width and not any(self.names)):
                message = f"line {line}: expected {width} cells, got {len(cells)}"
                if self._dialect.separator == ",":
                    message += " (does a decimal comma split a number?)"
                raise InputError(message)
            previous_width = len(cells)
            yield line, cells + [""] * (width - len(cells))

    def _iterate_records(
        self, block: Block, blocks: Iterator[Block]
    ) -> Iterator[tuple[int, list[str]]]:
        """Parse `block`, and the next of `blocks` if a quoted cell continues there."""
        separator = self._dialect.separator
        pending, record = deque(block.enumerate_lines()), list[str]()
        first_line = 0

        def build_quote_error() -> InputError:
            return InputError(f"line {first_line}: a quote is not closed in its row")

        def feed_lines() -> Iterator[str]:
            nonlocal first_line
            while pending or record:
                if not pending:
                    if (next_block := next(blocks, None)) is None:
                        raise build_quote_error()
                    pending.extend(next_block.enumerate_lines())
                line, text = pending.popleft()
                if not record:
                    if self._is_header(text):
                        self.repeated_header_line = self.repeated_header_line or line
                        continue
                    if self._skip_comment(line, text):
                        continue
                    first_line = line
                record.append(text)
                yield (text.replace("\t", " ").strip() if separator == " " else text) + "\n"

        try:
            for cells in csv.reader(feed_lines(), delimiter=separator, skipinitialspace=True):
                # Two unpaired quotes make one cell of the rows between them.
                if len(record) > 1 and sum(map(self._resembles_row, record)) > 1:
                    raise build_quote_error()
                record.clear()
                yield first_line, cells
        except csv.Error:
            raise InputError(
                f"{build_quote_error()} within {MAX_LINE_LENGTH:,} characters"
            ) from None

    def _iterate_blocks(self) -> Iterator[Block]:
        for block in iterate_blocks(self._file, self._dialect.skipped_line_count):
            if not block.text.endswith("\n"):
                self.unterminated_line = block.first_line + block.text.count("\n")
            yield block

    def _is_header(self, text: str) -> bool:
        is_candidate = bool(self._header) and self._header in text
        return is_candidate and normalize_name(text) == normalize_name(self._header)

    def _skip_comment(self, line: int, text: str) -> bool:
        if (is_comment := self._is_comment(text)) and len(self.comments) < MAX_COMMENT_COUNT:
            self.comments[line] = text[:100]
        return is_comment

    def _is_comment(self, text: str) -> bool:
        if "#" not in text and "%" not in text and "//" not in text:
            return False
        if COMMENT.match(text):
            return True
        start = text.lstrip(' \t"')
        if not start.startswith("#") or SPREADSHEET_ERROR.match(
            start.split(self._dialect.separator)[0]
        ):
            return False
        has_cells = self._has_hash_labels or self._dialect.separator in text.strip()
        return self._is_hash_comment or not has_cells

    def _resembles_row(self, text: str) -> bool:
        separator = self._dialect.separator
        cells = text.replace('"', "").split(None if separator == " " else separator)
        return len(cells) >= len(self.names) and any(
            parse_decimal(cell) is not None for cell in cells
        )
