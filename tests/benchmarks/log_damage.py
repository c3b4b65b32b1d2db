"""Audit damaged logs of a correct policy, and count the exit statuses. A 1 is a wrong verdict.

python -m tests.benchmarks.log_damage [--seeds N]
"""

import io
import tempfile
from argparse import ArgumentParser
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

from ucbm import UCBM
from ucbm.cli.main import main as run_command

ROW_COUNT = 400
START = datetime(2027, 1, 31, 23, 58)
COUNTERS = {
    "step": lambda step: step + 1,
    "t": lambda step: step,
    "Round": lambda step: step + 1,
    "trial": lambda step: step + 1,
    "": lambda step: step,
}
CLOCKS = {
    "timestamp": lambda step: START + timedelta(seconds=1.3 * step),
    "Date": lambda step: f"{START + timedelta(seconds=step):%d/%m/%Y %H:%M:%S}",
    "time": lambda step: 1.8e9 + 0.37 * step,
}
REORDERINGS = {
    "none": lambda rows, rng: rows,
    "reversed": lambda rows, rng: rows[::-1],
    "shuffled": lambda rows, rng: rng.sample(rows, len(rows)),
    "sorted by arm": lambda rows, rng: sorted(rows, key=lambda row: row[1]),
    "sorted by reward": lambda rows, rng: sorted(rows, key=lambda row: row[2]),
    "concatenated": lambda rows, rng: rows + rows,
    "totals row": lambda rows, rng: [*rows, ("Average", 3.4, 0.52)],
}
LOSSES = {
    "row deleted": lambda rows, rng: rows[: (i := rng.randrange(1, 300))] + rows[i + 1 :],
    "row duplicated": lambda rows, rng: rows[: (i := rng.randrange(1, 300))] + rows[i - 1 :],
    "start deleted": lambda rows, rng: rows[rng.randrange(2, 100) :],
    "subsampled": lambda rows, rng: rows[:: rng.randrange(2, 5)],
    "interleaved": lambda rows, rng: [row for row in rows for _ in range(3)],
}


def generate_rows(format_step, rng):
    policy = UCBM(6, 3)
    for step in range(ROW_COUNT):
        arm = policy.select()
        policy.update(reward := int(rng.random() < (arm + 1) / 7))
        yield format_step(step), arm + 1, reward


def audit_rows(path, rows):
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    with (
        redirect_stdout(io.TextIOWrapper(io.BytesIO())),
        redirect_stderr(io.TextIOWrapper(io.BytesIO())),
    ):
        return run_command(["audit", str(path), "--arms", "6", "--memory", "3"])


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(parser.parse_args().seeds)
    with tempfile.TemporaryDirectory() as directory:
        for title, columns, damages in (
            ("counter", COUNTERS, REORDERINGS | LOSSES),
            ("time", CLOCKS, REORDERINGS),
        ):
            for damage, apply_damage in damages.items():
                statuses = Counter()
                for name, format_step in columns.items():
                    for rng in map(Random, seeds):
                        rows = apply_damage([*generate_rows(format_step, rng)], rng)
                        statuses[
                            audit_rows(Path(directory, "log"), [(name, "arm", "reward"), *rows])
                        ] += 1
                print(f"{title:8}{damage:18}{dict(sorted(statuses.items()))}")


if __name__ == "__main__":
    main()
