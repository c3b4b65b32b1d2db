"""Audit logs of each catalogue fault and freedom, under three kinds of reward, at five lengths.

python -m tests.benchmarks.audit_verdicts [--max-rows N]

At each length, logs are drawn at random until they have `--max-rows` rows in all. A log is invalid
if the per-pull judge rejects it on its true rewards, and beyond its precision if that judge also
rejects the printed rewards at their precision. A fault that the settings or the rewards do not
trigger, or that Thompson's test does not detect, has no invalid pull. The script fails if a correct
log fails, or if a log that is invalid beyond its precision passes.
"""

import sys
import tempfile
from argparse import ArgumentParser
from collections import Counter
from itertools import product
from pathlib import Path
from random import Random

from tests.support.runs import (
    build_settings,
    draw_binary,
    draw_continuous,
    draw_five_levels,
    generate_pulls,
)
from ucbm.conformance.audit.log_audit import audit_log
from ucbm.conformance.audit.options import AuditOptions
from ucbm.conformance.diagnosis.faults import FAULTS
from ucbm.conformance.diagnosis.freedoms import CHOICES, READINGS
from ucbm.conformance.logs.columns import LogColumns
from ucbm.conformance.logs.reader import open_log
from ucbm.conformance.monitoring.judge import judge_pulls
from ucbm.conformance.monitoring.readings import TOLERANCE, Reading

LENGTHS = (10, 100, 1_000, 10_000, 100_000)
REWARDS = [(draw_binary, ".0f"), (draw_five_levels, ".2f"), (draw_continuous, None)]
ROUNDED_FORMATS = (".2f", ".3g", ".4f")
SIZES = [(3, 2), (6, 3), (10, 4), (4, 4), (None, 2)]
ENTRIES = [(fault.name, fault.rules, fault.allocators, False) for fault in FAULTS.values()] + [
    (freedom.name, freedom.rules, group.allocators, True)
    for group in READINGS + CHOICES
    for freedom in group.alternatives
]


def classify_log(path, entry, reward_model, row_count, rng):
    """Return the kind of the log, and the exit status of its audit."""
    (name, rules, allocators, is_correct), (draw_reward, text_format) = entry, reward_model
    is_round_entry = name.startswith(("round", "pool", "base", "no-base", "alpha"))
    arms, memory = (None, 2) if is_round_entry else rng.choice(SIZES)
    settings = build_settings(rng.choice(sorted(allocators)), arms, memory, row_count, eta=0.8)
    pulls = [*generate_pulls(settings, rules, draw_reward, rng.randrange(2**32))]
    text_format = text_format or rng.choice(ROUNDED_FORMATS)
    texts = [format(pull.reward, text_format) for pull in pulls]
    rows = (f"{pull.arm},{text}\n" for pull, text in zip(pulls, texts, strict=True))
    path.write_text("arm,reward\n" + "".join(rows))
    with open_log(path, LogColumns()) as log:
        status = audit_log(log, AuditOptions(settings=settings, has_horizon=True)).exit_status
    family = "Thompson" if settings.allocator == "thompson" else "UCB1, MOSS"
    if is_correct:
        return (family, "correct"), status
    if status == 1:
        return (family, "faulty"), status
    # The audit ignores how arms are numbered.
    numbers = {arm: number for number, arm in enumerate(dict.fromkeys(p.arm for p in pulls))}
    pulls = [pull._replace(arm=numbers[pull.arm]) for pull in pulls]
    if judge_pulls(settings, Reading(), pulls) is None:
        return (family, "faulty, no invalid pull"), status
    printed = [pull._replace(reward=float(text)) for pull, text in zip(pulls, texts, strict=True)]
    reading = Reading(tolerance=TOLERANCE + 2 * log.rounding_error)
    is_beyond = judge_pulls(settings, reading, printed) is not None
    return (family, "faulty" if is_beyond else "faulty, within precision"), status


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--max-rows", type=int, default=3_000_000)
    max_rows, wrong_count, rng = parser.parse_args().max_rows, 0, Random(1)
    print("| Rows | Allocator | Logs | Pass | Fail | Inconclusive |")
    with tempfile.TemporaryDirectory() as directory:
        for row_count in LENGTHS:
            logs, counts = [*product(ENTRIES, REWARDS)], Counter()
            for entry, rewards in rng.sample(logs, min(len(logs), max_rows // row_count)):
                kind, status = classify_log(
                    Path(directory, "log.csv"), entry, rewards, row_count, rng
                )
                counts[kind, status] += 1
                if (kind[1], status) in (("correct", 1), ("faulty", 0)):
                    wrong_count += 1
                    print("Wrong verdict:", entry[0], rewards[0].__name__, kind, row_count)
            for kind in sorted({kind for kind, _ in counts}):
                cells = row_count, *kind, *(counts[kind, status] for status in range(3))
                print("|", " | ".join(map(str, cells)), "|")
            share = sum(n for (_, status), n in counts.items() if status == 2) / counts.total()
            print(f"{row_count} rows: {share:.0%} of {counts.total()} inconclusive", flush=True)
    return int(wrong_count > 0)


if __name__ == "__main__":
    sys.exit(main())
