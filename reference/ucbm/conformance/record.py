"""Record a golden trace for the user's own settings."""

from ucbm.algorithms.types import InputError
from ucbm.conformance.cases.recording import MAX_INDEX_COUNT
from ucbm.conformance.cases.round_plans import is_double_precision_safe, iterate_planned_rounds
from ucbm.conformance.cases.settings import MAX_INTEGER, Settings
from ucbm.conformance.cases.synthesis import synthesize_trace
from ucbm.conformance.cases.traces import Trace

MAX_HORIZON = 5_000_000
MAX_SAMPLE_COUNT = 5_000_000
"""With these limits, `ucbm check --trace` can read the file."""


def record_golden_trace(settings: Settings, seed: int) -> Trace:
    """Return a rounding-safe run of the reference, with rewards that separate the rules."""
    *_, last_round = iterate_planned_rounds(settings)
    slot_count = min(settings.memory, last_round.pool_size)
    index_limit = MAX_SAMPLE_COUNT if settings.allocator == "thompson" else MAX_INDEX_COUNT
    if settings.horizon > (max_horizon := min(MAX_HORIZON, index_limit // slot_count)):
        raise InputError(
            f"horizon must be at most {max_horizon:,} for {settings.allocator} on {slot_count:,} "
            f"slots, got {settings.horizon:,}"
        )
    if last_round.length > MAX_INTEGER:
        raise InputError(f"alpha={settings.alpha} gives a round of 2^53 pulls or more")
    name = f"{settings.algorithm}-{settings.allocator}-{settings.schedule}-recorded-{seed}"
    purpose = f"Recorded by `ucbm record` with seed {seed}."
    if not is_double_precision_safe(settings):
        purpose += " Its rounds need exact ceilings: `pow` and `ceil` on doubles give others."
    return synthesize_trace(name, purpose, settings, name)
