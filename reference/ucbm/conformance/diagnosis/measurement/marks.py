"""Read the starts of sub-phases from `memory` lines, or from resets of Thompson's posteriors."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from ucbm.conformance.diagnosis.transcripts import Transcript


def find_marked_starts(
    transcripts: Sequence[Transcript], expected: Iterable[Sequence[int]]
) -> list[int] | None:
    """Return the starts that all of `transcripts` mark. `expected` are the permitted divisions."""
    announced = [find_announced_starts(transcript) for transcript in transcripts]
    if announced[0] and announced.count(announced[0]) == len(announced):
        return announced[0]
    step_sets = [_list_prior_steps(transcript) for transcript in transcripts]
    steps, pull_count = sorted(set.intersection(*step_sets)), len(transcripts[0].pulls)
    if steps[:1] != [0]:
        return None
    if len(steps) == pull_count:  # Each sub-phase has one pull, or no posterior changes.
        return None if any(_is_possible(transcripts, each) for each in expected) else steps
    starts = [step for step in steps if not all(step - 1 in each for each in step_sets)]
    settings = transcripts[0].settings
    has_resets = len(starts) > 1 or settings.memory >= (settings.arms or 0) > 0
    return starts if has_resets and _is_possible(transcripts, starts) else None


def find_announced_starts(transcript: Transcript) -> list[int] | None:
    """A port may repeat a `memory` line in mid-sub-phase, or omit lines by mistake."""
    memories, pulls = transcript.memories, transcript.pulls
    starts = sorted(step for step in memories if step < len(pulls))
    if starts[:1] != [0] or memories.get(1) == memories[0]:
        return None
    spans = pairwise([*starts, len(pulls)])
    return starts if all(set(pulls[a:b]) <= set(memories[a]) for a, b in spans) else None


def _list_prior_steps(transcript: Transcript) -> set[int]:
    """Return the steps at which all of Thompson's requests are for its first posterior."""
    if not transcript.samples or not transcript.samples[0]:
        return set()
    prior = {transcript.samples[0][0][:2]}
    posteriors = ({sample[:2] for sample in samples} for samples in transcript.samples)
    return {step for step, each in enumerate(posteriors) if each == prior}


def _is_possible(transcripts: Sequence[Transcript], starts: Sequence[int]) -> bool:
    """Return whether no sub-phase pulls more arms than Thompson samples, or than M."""
    return all(
        len(set(each.pulls[start:stop])) <= max(each.settings.memory, len(each.samples[start]))
        for each in transcripts
        for start, stop in pairwise([*starts, len(each.pulls)])
    )
