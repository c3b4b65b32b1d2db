"""Find the starts of sub-phases that keep the same memory. Only the reset of statistics shows."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise

from ucbm.algorithms.phases import compute_initial_budget
from ucbm.conformance.diagnosis.transcripts import Transcript

INDEX_TOLERANCE = 1e-3
MAX_SEARCHED_PULLS = 2_000
MAX_INDEX_EVALUATIONS = 200_000


def is_explained(
    transcripts: Sequence[Transcript], start: int, stop: int, budgets: Iterable[int]
) -> bool:
    """Return whether UCB1 or MOSS, from empty statistics at `start`, allows the pulls to `stop`."""
    settings = transcripts[0].settings
    return settings.allocator != "thompson" and any(
        all(_is_run_explained(transcript, start, stop, budget) for transcript in transcripts)
        for budget in (set(budgets) if settings.allocator == "moss" else [stop - start])
    )


def _is_run_explained(transcript: Transcript, start: int, stop: int, budget: int) -> bool:
    allocator = transcript.settings.create_allocator(None)
    memory = tuple(dict.fromkeys(transcript.pulls[start:stop]))
    slot_indices = {arm: slot for slot, arm in enumerate(memory)}
    statistics = allocator.create_statistics(memory, budget)
    for step in range(start, min(stop, start + MAX_INDEX_EVALUATIONS // len(memory))):
        slot = slot_indices[transcript.pulls[step]]
        indices = allocator.get_indices(statistics)
        if indices[slot] < max(indices) - INDEX_TOLERANCE:
            return False
        statistics.counts[slot] += 1
        statistics.totals[slot] += transcript.rewards[step]
        statistics.clock += 1
        allocator.reindex(statistics, (slot,))
    return True


def find_hidden_starts(
    transcripts: Sequence[Transcript], starts: Sequence[int], slot_count: int
) -> list[int]:
    """Split each sub-phase that the reference's index explains only with resets."""
    settings = transcripts[0].settings
    initial_budget = compute_initial_budget(settings.memory)

    @cache
    def split(start: int, stop: int, previous_length: int) -> list[int] | None:
        """Divide the pulls into explained sub-phases, whose lengths grow by a simple rule."""
        lengths = [previous_length, 2 * previous_length, initial_budget]
        lengths += previous_length + initial_budget, 3 * previous_length
        if stop - start <= max(lengths) and is_explained(transcripts, start, stop, lengths):
            return [start]
        for length in dict.fromkeys(lengths):
            middle = start + length
            is_inside = slot_count < length and middle < stop
            is_first_explained = is_inside and is_explained(transcripts, start, middle, [length])
            if is_first_explained and (later_starts := split(middle, stop, length)):
                return [start, *later_starts]
        return None

    all_starts: list[int] = []
    for start, stop in pairwise([*starts, len(transcripts[0].pulls)]):
        previous_length = start - all_starts[-1] if all_starts else initial_budget
        budgets = previous_length, 2 * previous_length, stop - start, settings.horizon
        is_searched = previous_length + slot_count < stop - start <= MAX_SEARCHED_PULLS
        is_searched = is_searched and not is_explained(transcripts, start, stop, budgets)
        parts = (is_searched and split(start, stop, previous_length)) or [start]
        # A reset is credible if the explained pulls after it are at least as many as an opening.
        all_starts += parts if len(parts) > 2 or stop - parts[-1] > 2 * slot_count else [start]
    return all_starts
