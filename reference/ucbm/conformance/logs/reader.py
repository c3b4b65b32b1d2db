"""Read and validate a log in one pass over its table."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from ucbm.algorithms.types import InputError
from ucbm.conformance.logs.columns import LogColumns
from ucbm.conformance.logs.labels import (
    MAX_SUMMARY_ROW_COUNT,
    LabelEncoder,
    iterate_label_ambiguities,
    normalize_label,
    reject_non_arms,
)
from ucbm.conformance.logs.log import Log, Run
from ucbm.conformance.logs.rewards import RewardParser
from ucbm.conformance.logs.spool import LogChunk, Spool
from ucbm.conformance.logs.structure import StructureChecker
from ucbm.conformance.logs.truncation import find_truncated_label, reject_truncated_reward
from ucbm.tables.reader import open_table
from ucbm.tables.source import open_seekable
from ucbm.tables.table import Ambiguity, Table, TableChunk, is_column_number
from ucbm.text import quote_text

MAX_RUN_COUNT = 100_000
MAX_TRANSPOSED_ROW_COUNT = 5
MIN_TRANSPOSED_COLUMN_COUNT = 30


@contextmanager
def open_log(path: Path, options: LogColumns) -> Iterator[Log]:
    """Read the log at `path`, where "-" is standard input. Raise InputError if it is damaged."""
    references = options.arm, options.reward
    names = [reference for reference in references if not is_column_number(reference)]
    with TemporaryFile() as spool_file:
        with open_seekable(path) as file:
            log = _read_log(open_table(file, names), options, Spool(spool_file))
        yield log


def _read_log(table: Table, options: LogColumns, spool: Spool) -> Log:
    _reject_transposed_table(table)
    arm_column, reward_column, *other_columns = _find_columns(table, options)
    run_columns, unit = other_columns[: len(options.runs)], table.line_unit
    used_columns = {arm_column, reward_column, *run_columns}
    arms, runs = LabelEncoder("arm", [arm_column], unit), LabelEncoder("run", run_columns, unit)
    rewards = RewardParser(reward_column, unit)
    structure = StructureChecker(table, options, used_columns)

    ambiguities = [*table.ambiguities]
    last_chunks = deque[TableChunk](maxlen=2)
    for chunk in table.iterate_chunks(sorted({*used_columns, *structure.list_columns()})):
        if not last_chunks and not any(table.names):
            ambiguities += _iterate_header_ambiguities(chunk, arm_column)
        last_chunks.append(chunk)
        chunk_rewards, arm_codes = rewards.parse_chunk(chunk), arms.encode_chunk(chunk)
        run_codes = runs.encode_chunk(chunk) if run_columns else np.zeros_like(arm_codes)
        if len(runs.labels) > MAX_RUN_COUNT:
            line = runs.first_lines[MAX_RUN_COUNT]
            raise InputError(f"{unit} {line}: --run-column gives more than {MAX_RUN_COUNT:,} runs")
        structure.add_chunk(chunk, run_codes, arm_codes)
        spool.append(LogChunk(chunk.lines, arm_codes, chunk_rewards), run_codes)

    last_lines = [int(line) for each in last_chunks for line in each.lines[-MAX_SUMMARY_ROW_COUNT:]]
    reject_non_arms(arms, last_lines, unit)
    if last_lines and last_lines[-1] == table.unterminated_line:
        if reward_column == len(table.names) - 1:
            cells = [each.columns[reward_column] for each in last_chunks]
            reject_truncated_reward(cells, last_lines[-1])
        elif arm_column == len(table.names) - 1:
            label = normalize_label(last_chunks[-1].get_text(arm_column, -1))
            ambiguities += filter(None, [find_truncated_label(label, arms.labels, last_lines[-1])])
    ambiguities += structure.list_ambiguities(min(arms.first_lines, default=0))
    ambiguities += iterate_label_ambiguities(arms, unit)
    return Log(
        runs=_split_runs(spool, runs),
        arm_labels=tuple(arms.labels),
        rounding_error=rewards.compute_rounding_error(),
        has_exact_ends=rewards.has_exact_ends,
        may_hide_runs=not (options.runs or options.step or structure.has_regular_count()),
        line_unit=unit,
        ambiguities=tuple(ambiguities),
    )


def _find_columns(table: Table, options: LogColumns) -> list[int]:
    """Return the index of each column of `options.list_options()`."""
    found: dict[int, str] = {}
    missing: dict[str, str] = {}
    for option, reference in options.list_options():
        if (column := table.find_column(reference)) is None:
            missing[option] = reference if is_column_number(reference) else quote_text(reference)
        elif column in found:
            name = table.format_column(column)
            raise InputError(f"{found[column]} and {option} both select column {name}")
        else:
            found[column] = option
    if missing:
        raise InputError(
            f"there is no column {' or '.join(missing.values())}: {table.describe_columns()}. "
            f"Give {' and '.join(missing)} a name, or a number from 1"
        )
    return [*found]


def _reject_transposed_table(table: Table) -> None:
    """MATLAB and NumPy write each vector of a stack as one line, with no header."""
    if any(table.names) or len(table.names) < MIN_TRANSPOSED_COLUMN_COUNT:
        return
    chunks = islice(table.iterate_chunks([0]), MAX_TRANSPOSED_ROW_COUNT + 1)
    if sum(len(chunk.lines) for chunk in chunks) <= MAX_TRANSPOSED_ROW_COUNT:
        raise InputError(
            f"the table has {len(table.names):,} columns and at most {MAX_TRANSPOSED_ROW_COUNT} "
            "rows, so each column seems to be a pull: transpose it, to a row for each pull"
        )


def _iterate_header_ambiguities(chunk: TableChunk, arm_column: int) -> Iterator[Ambiguity]:
    """pandas names unnamed columns 0, 1 and so on, which can also be a pull."""
    if any(chunk.get_text(column, 0) != str(column) for column in chunk.columns):
        return
    first_arm, *later_arms = [
        normalize_label(chunk.get_text(arm_column, row))
        for row in range(min(100, len(chunk.lines)))
    ]
    if later_arms[:1] == [first_arm] or first_arm not in later_arms:
        yield Ambiguity(
            f"line {chunk.lines[0]} is read as a pull, but may be the default header of pandas. "
            "Add a header with names, in its place or above it"
        )


def _split_runs(spool: Spool, runs: LabelEncoder) -> tuple[Run, ...]:
    if len(runs.labels) <= 1:
        return (Run(next(iter(runs.labels), None), spool.row_count, spool, 0),)
    row_counts = runs.counts[: len(runs.labels)]
    offsets = spool.group_by_run(row_counts)
    return tuple(
        Run(label, int(row_count), spool, int(offset))
        for label, row_count, offset in zip(runs.labels, row_counts, offsets, strict=True)
    )
