"""Attribute deviations that begin when the clock, a count or a sum passes a power of two."""

from collections.abc import Sequence

from ucbm.conformance.diagnosis.measurement.allocation_result import Allocation, Statistics
from ucbm.conformance.diagnosis.measurement.components import build_difference, build_inseparable
from ucbm.conformance.diagnosis.measurement.decisions import Decision

MIN_EXPONENT = 7
INTEGER_WIDTHS = (8, 15, 16)
MAX_DELAY = 0.02
MAX_DELAY_AT_INTEGER_WIDTH = 0.4
"""A deviation follows an overflow if the value has passed the power by at most this fraction."""

MIN_CORRECT_DECISIONS = 50


def attribute_overflow(
    decisions: Sequence[Decision], deviations: Sequence[Decision]
) -> Allocation | None:
    """Return the allocation, if the first of `deviations` directly follows a power of two."""
    first = min(deviations, key=lambda each: each.clock)
    lowest_count = min(max(each.counts) for each in deviations)
    # A deviation that directly follows the opening is no evidence of an overflow of t.
    clock_limit = _find_limit(first.clock) if first.clock >= 2 * len(first.counts) else None
    values = {"u": lowest_count, "s": min(max(each.totals) for each in deviations)}
    limits = {name: _find_limit(value) for name, value in values.items()}
    name = next((name for name, limit in limits.items() if limit), None)
    if name and clock_limit:
        # If the clock overflowed, later decisions would be wrong even with small counts.
        later = [d for d in decisions if d.clock > first.clock and max(d.counts) < lowest_count]
        if _is_immediate(first.clock) and not _is_immediate(values[name]):
            name = None
        elif len(later) >= MIN_CORRECT_DECISIONS:
            clock_limit = None
    clock_text = clock_limit and _describe_limit("t", clock_limit)
    if name is None:
        return Allocation([build_difference("index", clock_text)]) if clock_text else None
    text, count_limit = _describe_limit(name, limits[name] or 0), lowest_count / 2
    if clock_text:
        observed = f"{clock_text}, which is also {text}"
        components = build_inseparable("index", "statistics", observed)
        return Allocation(components, Statistics(count_limit=count_limit))
    components = [build_difference("statistics", text)]
    return Allocation(components, Statistics(count_limit=count_limit))


def _find_limit(value: float) -> int | None:
    """Return the exponent of the power of two that `value` has just reached, if any."""
    exponent = int(value).bit_length() - 1
    is_delayed = exponent in INTEGER_WIDTHS and value <= 2**exponent * (
        1 + MAX_DELAY_AT_INTEGER_WIDTH
    )
    return exponent if exponent >= MIN_EXPONENT and (_is_immediate(value) or is_delayed) else None


def is_overflow(value: float) -> bool:
    """Return whether `value` is at, or just above, a large power of two."""
    return value >= 2**MIN_EXPONENT and _is_immediate(value)


def _is_immediate(value: float) -> bool:
    return value <= (1 << (int(value).bit_length() - 1)) * (1 + MAX_DELAY)


def _describe_limit(name: str, exponent: int) -> str:
    return f"a first deviation when {name} reaches 2^{exponent}"
