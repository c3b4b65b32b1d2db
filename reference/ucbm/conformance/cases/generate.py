"""Write the golden traces and their schema: `python -m ucbm.conformance.cases.generate`."""

from pathlib import Path

from ucbm.conformance.cases.recording import record_trace
from ucbm.conformance.cases.suite import list_cases
from ucbm.conformance.cases.traces import GOLDEN_DIRECTORY, SCHEMA_PATH, encode_schema, encode_trace
from ucbm.outputs import write_file


def generate_files() -> dict[Path, bytes]:
    """Return the content of each generated file."""
    traces = {
        GOLDEN_DIRECTORY / f"{case.name}.json": encode_trace(record_trace(case))
        for case in list_cases("exact")
    }
    return traces | {SCHEMA_PATH: encode_schema()}


if __name__ == "__main__":
    files = generate_files()
    GOLDEN_DIRECTORY.mkdir(exist_ok=True)
    for stale_path in set(GOLDEN_DIRECTORY.iterdir()) - set(files):
        stale_path.unlink()
    for path, content in files.items():
        write_file(path, content)
