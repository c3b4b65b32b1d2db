"""Export the golden traces for other languages: as JSON, and as CSV for batch code."""

import csv
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from io import StringIO
from pathlib import Path

from msgspec.structs import astuple

from ucbm.algorithms.types import InputError
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.cases.traces import (
    GOLDEN_DIRECTORY,
    SCHEMA_PATH,
    Trace,
    encode_trace,
    load_golden_traces,
)
from ucbm.conformance.ports.protocol import format_decimal
from ucbm.outputs import STANDARD_OUTPUT, Outputs


def export_golden_traces(output_directory: Path) -> int:
    """Write each trace in both forms, the schema and an index. Return the exit status."""
    if output_directory == STANDARD_OUTPUT:
        raise InputError("--export writes several files, so it requires a directory, and not -")
    traces = load_golden_traces()
    renderers: dict[str, Callable[[], bytes]] = {
        SCHEMA_PATH.name: SCHEMA_PATH.read_bytes,
        "cases.csv": partial(_encode_index, traces),
    }
    for trace in traces:
        renderers[f"{trace.name}.json"] = partial(encode_trace, trace)
        renderers[f"{trace.name}.csv"] = partial(_encode_pulls, trace)

    output_directory.mkdir(parents=True, exist_ok=True)
    paths = {f"{name} to": output_directory / name for name in renderers}
    outputs = Outputs(paths, [SCHEMA_PATH, *GOLDEN_DIRECTORY.iterdir()])
    written = [outputs.write(f"{name} to", render) for name, render in renderers.items()]
    if all(written):
        outputs.print(f"Wrote {len(traces)} traces to {output_directory}, as JSON and as CSV.")
    return outputs.finish(0)


def _encode_index(traces: Sequence[Trace]) -> bytes:
    rows = [(trace.name, *astuple(trace.settings)) for trace in traces]
    return _encode_csv([("name", *Settings.__struct_fields__), *rows])


def _encode_pulls(trace: Trace) -> bytes:
    columns: dict[str, Iterable[object]] = {
        "step": range(1, len(trace.pulls) + 1),
        "arm": trace.pulls,
        "reward": map(format_decimal, trace.rewards),
    }
    if trace.samples:
        columns["samples"] = (
            " ".join(format_decimal(value) for _, _, value in samples)
            for samples in trace.iterate_samples_by_pull()
        )
    return _encode_csv([columns, *zip(*columns.values(), strict=True)])


def _encode_csv(rows: Iterable[Iterable[object]]) -> bytes:
    text = StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
