"""Read a log from its text."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ucbm.conformance.logs.columns import LogColumns
from ucbm.conformance.logs.log import Log
from ucbm.conformance.logs.reader import open_log

type Pull = tuple[int, str, float]


def read_log(
    content: str | bytes, columns: LogColumns | None = None
) -> tuple[Log, dict[str | None, list[Pull]]]:
    """Return the closed log, and the line, the arm and the reward of each pull of each run."""
    with TemporaryDirectory() as directory:
        path = Path(directory, "log")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with open_log(path, columns or LogColumns()) as log:
            return log, {
                run.label: [
                    (int(line), log.arm_labels[arm], float(reward))
                    for chunk in run.iterate_chunks()
                    for line, arm, reward in zip(*chunk, strict=True)
                ]
                for run in log.runs
            }
