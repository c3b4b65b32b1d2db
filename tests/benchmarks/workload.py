"""The rewards that every implementation in select_update.py receives, and its timer."""

import time
from collections.abc import Callable
from random import Random

PULL_COUNT = 10_000

# Bernoulli arms, which the peers' Thompson requires. Their samples are drawn before the timing.
rng = Random(0)
MEANS = [rng.random() for _ in range(20_000)]
UNIFORMS = [rng.random() for _ in range(PULL_COUNT)]


def measure_rate(run: Callable[[], None]) -> float:
    """Return thousands of pulls for each second of CPU time."""
    start = time.process_time()
    run()
    return PULL_COUNT / (time.process_time() - start) / 1000
