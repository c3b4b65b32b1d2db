"""Measure the rows per CPU second, and the peak memory, of reading and validating a log.

python -m tests.benchmarks.log_reading [--rows N] [--repeats N] [FORMAT ...]
"""

import gzip
import json
import tempfile
import time
import tracemalloc
from argparse import ArgumentParser
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

import pyarrow.csv
import pyarrow.parquet

from ucbm.conformance.logs.columns import LogColumns
from ucbm.conformance.logs.reader import open_log

START = datetime(2027, 1, 1)
FORMATS = {
    "binary": ("arm,reward", lambda step, arm, u: f"{arm},{round(u)}"),
    "six-decimals": ("arm,reward", lambda step, arm, u: f"{arm},{u:.6f}"),
    "full-precision": ("arm,reward", lambda step, arm, u: f"{arm},{u}"),
    "step": ("step,arm,reward", lambda step, arm, u: f"{step},{arm},{round(u)}"),
    "r": ('"","arm","reward"', lambda step, arm, u: f'"{step + 1}","Drug {arm}",{round(u)}'),
    "savetxt": ("# arm reward", lambda step, arm, u: f"{arm:.18e} {u:.18e}"),
    "timestamp": (
        "time,arm,reward",
        lambda step, arm, u: f"{START + timedelta(seconds=step)},{arm},{round(u)}",
    ),
    "1000-runs": (
        "run,step,arm,reward",
        lambda step, arm, u: f"{step % 1000},{step // 1000},{arm},{round(u)}",
    ),
    "json-lines": ("", lambda step, arm, u: json.dumps({"arm": arm, "reward": round(u)})),
    "comments": ("arm,reward", lambda step, arm, u: f"{arm},1\n# note" if u < 0.01 else f"{arm},0"),
}
CONVERSIONS = {
    "gzip": lambda path: path.write_bytes(gzip.compress(path.read_bytes(), 1)),
    "parquet": lambda path: pyarrow.parquet.write_table(pyarrow.csv.read_csv(path), path),
}


def write_log(path, name, row_count):
    header, format_row = FORMATS.get(name, FORMATS["binary"])
    rng = Random(0)
    with path.open("w") as file:
        if header:
            print(header, file=file)
        for step in range(row_count):
            file.write(format_row(step, int(6 * rng.random()), rng.random()) + "\n")
    if name in CONVERSIONS:
        CONVERSIONS[name](path)


def measure_rate(path, columns):
    start = time.process_time()
    with open_log(path, columns) as log:
        row_count = sum(len(chunk.arms) for run in log.runs for chunk in run.iterate_chunks())
    return row_count / (time.process_time() - start)


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", choices=[*FORMATS, *CONVERSIONS])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "log")
        for name in arguments.formats or [*FORMATS, *CONVERSIONS]:
            write_log(path, name, arguments.rows)
            columns = LogColumns(runs=("run",) if name == "1000-runs" else ())
            rate = max(measure_rate(path, columns) for _ in range(arguments.repeats))
            tracemalloc.start()
            measure_rate(path, columns)
            peak_bytes = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(f"{name:16}{rate / 1e6:5.2f} million rows/s {peak_bytes / 2**20:5.1f} MiB")


if __name__ == "__main__":
    main()
