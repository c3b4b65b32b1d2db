"""Run the reference's allocator for one sub-phase, with every decision safe from rounding.

A sub-phase starts with no statistics, so its slots and rewards are valid for any arms.
"""

from dataclasses import dataclass, field
from math import inf
from random import Random

from ucbm.algorithms.allocators import UNPULLED, compute_posterior
from ucbm.algorithms.types import Reward
from ucbm.conformance.cases.recording import MARGIN, NearTieError
from ucbm.conformance.cases.reward_models import (
    REWARD_DENOMINATOR,
    compute_posterior_mean,
    draw_stub_sample,
)
from ucbm.conformance.cases.reward_scripts import RewardScript, draw_script
from ucbm.conformance.cases.settings import Settings

MAX_SCRIPT_COUNT = 20
MAX_BACKTRACK_COUNT = 300
MIN_STREAK_LENGTH = 4
REWARD_OFFSETS = [
    sign * size / REWARD_DENOMINATOR
    for size in (1, 2, 3, 4, 6, 8, *range(16, REWARD_DENOMINATOR + 1, 12))
    for sign in (1, -1)
]


@dataclass
class SubPhasePattern:
    """Pull i is of `slots[i]`, and returns `rewards[i]`. `samples` are as in a trace."""

    slots: list[int] = field(default_factory=list)
    rewards: list[Reward] = field(default_factory=list)
    samples: list[tuple[int, int, float]] = field(default_factory=list)
    recommended_slot: int = 0


def record_pattern(
    rng: Random,
    settings: Settings,
    slot_count: int,
    budget: int,
    length: int,
    favored_slot: int | None,
) -> SubPhasePattern:
    """Return the first `length` pulls of a sub-phase, with the rewards of a random script."""
    for _ in range(MAX_SCRIPT_COUNT):
        script = draw_script(rng, settings, slot_count, length, favored_slot)
        recorder = _PatternRecorder(rng, settings, script, slot_count, budget)
        if settings.allocator == "thompson":
            return recorder.record_sampled_pulls(length)
        if pattern := recorder.record_indexed_pulls(length):
            return pattern
    raise NearTieError(
        f"found no rewards for {length:,} pulls on {slot_count:,} slots that separate the two "
        f"highest indices by {MARGIN}"
    )


class _PatternRecorder:
    def __init__(
        self, rng: Random, settings: Settings, script: RewardScript, slot_count: int, budget: int
    ) -> None:
        self._rng, self._script, self._pattern = rng, script, SubPhasePattern()
        self._allocator = settings.create_allocator()
        self._sub = self._allocator.create_statistics(tuple(range(slot_count)), budget)
        self._histories: list[list[Reward]] = [[] for _ in range(slot_count)]

    def record_sampled_pulls(self, length: int) -> SubPhasePattern:
        """Choose Thompson's samples. Only slots with equal reward histories tie for the highest."""
        sub, pattern, histories = self._sub, self._pattern, self._histories
        sampler = draw_stub_sample if any(self._script.means) else compute_posterior_mean
        for clock in range(length):
            posteriors = [*map(compute_posterior, sub.totals, sub.counts, strict=True)]
            offset = len(pattern.samples)
            sub.indices = [sampler(self._rng, offset + i, *p) for i, p in enumerate(posteriors)]
            slot = sub.indices.index(highest := max(sub.indices))
            if sub.indices.count(highest) > 1 and not self._is_safe():
                sub.indices[slot] = round(highest + 0.00005, 5)
            for (a, b), sample in zip(posteriors, sub.indices, strict=True):
                pattern.samples.append((int(a), int(b), sample))
            reward = self._script.draw_reward(
                self._rng, slot, clock, max(sub.counts), is_binary=True
            )
            pattern.slots.append(slot)
            pattern.rewards.append(reward)
            histories[slot].append(reward)
            sub.totals[slot] += reward
            sub.counts[slot] += 1
        pattern.recommended_slot = sub.get_most_played_arm()
        return pattern

    def record_indexed_pulls(self, length: int) -> SubPhasePattern | None:
        """Give each pull the reward nearest to the script's that makes the next decision safe."""
        sub, backtrack_count, offset = self._sub, 0, 0.0
        while sub.clock < length:
            slot = self._allocator.select_slot(sub)
            reward = self._draw_reward(slot)
            if offset:
                reward += offset if 0 <= reward + offset <= 1 else -offset
                offset = 0.0
            elif self._try_streak(slot, reward, length):
                continue
            if self._try_reward(slot, reward) or self._try_other_rewards(slot, reward):
                continue
            if (backtrack_count := backtrack_count + 1) > MAX_BACKTRACK_COUNT:
                return None
            self._backtrack(slot, reward)
            offset = REWARD_OFFSETS[int(self._rng.random() * 16)]
        self._pattern.recommended_slot = sub.get_most_played_arm()
        return self._pattern

    def _draw_reward(self, slot: int, pull_count: int = 0) -> Reward:
        """Return the script's reward after `pull_count` more pulls of `slot`."""
        sub = self._sub
        clock, max_count = sub.clock + pull_count, max(sub.counts[slot] + pull_count, *sub.counts)
        return self._script.draw_reward(self._rng, slot, clock, max_count, is_binary=False)

    def _try_streak(self, slot: int, reward: Reward, length: int) -> bool:
        """Record many pulls of `slot` at once, if the script's `reward` is constant. Its bonus
        only falls and the other indices only rise, so the last decision is the closest, once the
        rise of its mean is discounted."""
        sub, pull_count = self._sub, MIN_STREAK_LENGTH
        if self._script.noise or self._pattern.slots[-pull_count:] != [slot] * pull_count:
            return False
        while sub.clock + pull_count <= length and self._draw_reward(slot, pull_count) == reward:
            initial_mean = sub.totals[slot] / sub.counts[slot]
            self._push(slot, reward, pull_count)
            mean_rise = max(0.0, sub.totals[slot] / sub.counts[slot] - initial_mean)
            lowest_index = sub.indices[slot] - mean_rise
            other_indices = sub.indices[:slot] + sub.indices[slot + 1 :]
            if lowest_index - max(other_indices, default=-inf) <= MARGIN:
                self._pop(pull_count)
                break
            pull_count *= 2
        return pull_count > MIN_STREAK_LENGTH

    def _try_other_rewards(self, slot: int, reward: Reward) -> bool:
        """After many pulls, only a reward of 0 moves an index across the whole margin."""
        rewards = [reward + offset for offset in REWARD_OFFSETS if 0 <= reward + offset <= 1]
        if self._sub.counts[slot] > REWARD_DENOMINATOR:
            rewards.insert(0, 0.0)
        return any(self._try_reward(slot, each) for each in rewards)

    def _try_reward(self, slot: int, reward: Reward) -> bool:
        """Record the pull, unless it causes a near tie now, or an exact tie later."""
        self._push(slot, reward)
        sub, histories = self._sub, self._histories
        has_unsafe_tie = sub.indices.count(sub.indices[slot]) > 1 and any(
            index == sub.indices[slot] and history != histories[slot]
            for index, history in zip(sub.indices, histories, strict=True)
        )
        if not has_unsafe_tie and self._is_safe():
            return True
        self._pop()
        return False

    def _is_safe(self) -> bool:
        """Return whether the highest index wins by `MARGIN`, or ties with equal histories."""
        indices = sorted(self._sub.indices)
        if len(indices) == 1 or indices[-1] - indices[-2] > MARGIN:
            return True
        first, *others = (self._histories[slot] for slot in self._find_near_ties())
        return all(history == first for history in others)

    def _find_near_ties(self) -> list[int]:
        cutoff = max(self._sub.indices) - MARGIN
        return [slot for slot, index in enumerate(self._sub.indices) if index >= cutoff]

    def _backtrack(self, slot: int, reward: Reward) -> None:
        """Undo the pulls from the latest one of a slot that `reward` leaves in a near tie."""
        self._push(slot, reward)
        tied_slots = self._find_near_ties()
        self._pop()
        while self._pattern.slots and self._pop() not in tied_slots:
            pass

    def _push(self, slot: int, reward: Reward, pull_count: int = 1) -> None:
        sub = self._sub
        self._pattern.slots += [slot] * pull_count
        self._pattern.rewards += [reward] * pull_count
        self._histories[slot] += [reward] * pull_count
        sub.totals[slot] += reward * pull_count
        sub.counts[slot] += pull_count
        sub.clock += pull_count
        self._allocator.reindex(sub, (slot,))

    def _pop(self, pull_count: int = 1) -> int:
        """Undo the latest `_push`, and return its slot. Sums of multiples of 1/256 are exact."""
        sub, pattern, slot = self._sub, self._pattern, self._pattern.slots[-1]
        sub.totals[slot] -= pattern.rewards[-1] * pull_count
        sub.counts[slot] -= pull_count
        sub.clock -= pull_count
        for values in (pattern.slots, pattern.rewards, self._histories[slot]):
            del values[-pull_count:]
        if not sub.counts[slot]:
            sub.estimates[slot], sub.indices[slot] = UNPULLED, inf
        if sub.clock:
            self._allocator.reindex(sub, [slot] if sub.counts[slot] else [])
        return slot
