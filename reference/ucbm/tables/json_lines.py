"""JSON Lines. msgspec parses a block of plain objects, and `json` any other block."""

import json
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import IO, override

import msgspec
import numpy as np

from ucbm.algorithms.types import InputError
from ucbm.tables.cells import normalize_name
from ucbm.tables.dialect import COMMENT
from ucbm.tables.source import Block, iterate_blocks
from ucbm.tables.table import MAX_CHUNK_BYTES, Table, TableChunk, pack_chunks

# Numbers keep their printed digits. Infinity and NaN, which Python writes, are accepted.
_decode_json = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode
_encode_lines = msgspec.json.Encoder().encode_lines


class JsonLinesTable(Table):
    """One object on each line of `file`. The keys of the objects in `head` are the columns."""

    def __init__(self, file: IO[bytes], head: Sequence[str]) -> None:
        objects = _iterate_objects(Block(1, "\n".join(head)))
        names: dict[str, str] = {}
        for key in dict.fromkeys(key for _, fields in objects for key in fields):
            names.setdefault(normalize_name(key), key)
        super().__init__([*names.values()])
        self._file, self._keys = file, [*names.values()]

    @override
    def iterate_chunks(self, columns: Sequence[int]) -> Iterator[TableChunk]:
        keys = {column: self._keys[column] for column in columns}
        for block in iterate_blocks(self._file):
            if chunk := _decode_plain_block(block, keys):
                yield chunk
                continue
            rows = dict(_iterate_objects(block))
            yield from pack_chunks(
                [*rows],
                {
                    column: [_get_cell(row, key) for row in rows.values()]
                    for column, key in keys.items()
                },
            )


def _decode_plain_block(block: Block, keys: dict[int, str]) -> TableChunk | None:
    """Return None unless each line has a number, a boolean or an unescaped string for each key."""
    attributes = {f"column_{column}": key for column, key in keys.items()}
    try:
        fields = [(attribute, msgspec.Raw) for attribute in attributes]
        row_type = msgspec.defstruct("Row", fields, rename=attributes, gc=False)
        rows = msgspec.json.Decoder(row_type).decode_lines(block.text)
    except ValueError, RecursionError:
        return None
    if len(rows) != block.text.removesuffix("\n").count("\n") + 1:
        return None
    cells = {}
    for column, attribute in zip(keys, attributes, strict=True):
        # Encoding the raw values as lines is faster than joining them.
        values = _encode_lines([*map(attrgetter(attribute), rows)])
        if any(marker in values for marker in (b"\\", b"[", b"{", b"null")):
            return None
        characters = np.frombuffer(values.replace(b'"', b""), np.uint8)
        is_newline = characters == ord("\n")
        lengths = np.diff(np.flatnonzero(is_newline), prepend=-1) - 1
        width = max(1, int(lengths.max()))
        if width * len(rows) * len(keys) > MAX_CHUNK_BYTES:
            return None
        padded = np.zeros((len(rows), width), np.uint8)
        padded[np.arange(width) < lengths[:, None]] = characters[~is_newline]
        cells[column] = padded.view(f"S{width}").ravel()
    return TableChunk(block.first_line + np.arange(len(rows)), cells)


def _iterate_objects(block: Block) -> Iterator[tuple[int, dict[str, object]]]:
    for line, text in block.enumerate_lines():
        if not text.strip() or COMMENT.match(text):
            continue
        try:
            fields = _decode_json(text)
        except json.JSONDecodeError as error:
            cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
            if not text.rstrip().endswith("}"):
                cause = "it is truncated, or the object continues on the next line"
            raise InputError(f"line {line}: expected one JSON object ({cause})") from None
        except RecursionError:
            raise InputError(f"line {line}: the JSON value is nested too deeply") from None
        if not isinstance(fields, dict):
            raise InputError(f"line {line}: expected one JSON object")
        yield line, fields


def _get_cell(fields: dict[str, object], key: str) -> bytes:
    if key not in fields:
        fields, key = {normalize_name(name): fields[name] for name in fields}, normalize_name(key)
    value = fields.get(key)
    if isinstance(value, list) and len(value) == 1:  # R's jsonlite writes a scalar as a list.
        value = value[0]
    if isinstance(value, bool):
        return b"true" if value else b"false"
    return b"" if value is None else str(value).encode(errors="backslashreplace")
