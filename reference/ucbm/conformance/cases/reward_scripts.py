"""Rewards that separate the rules, designed for one sub-phase at a time and given by slot.

A reversal makes the most played arm differ from the best mean, the best sum and the last pull.
Close means make decisions depend on the exact index, and equal rewards produce ties.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from ucbm.algorithms.rounds import Round
from ucbm.algorithms.types import Arm, Reward
from ucbm.conformance.cases.reward_models import quantize_reward
from ucbm.conformance.cases.round_plans import SubPhaseSpan, iterate_subphase_spans
from ucbm.conformance.cases.settings import MAX_INTEGER, Settings

MAX_FAVORED_POOL_SIZE = 64
"""With more arms, only phase 2 has a favored arm, so that high-numbered arms are forwarded."""
MAX_SUBPHASE_LENGTH = 150_000
"""Beyond this length, a sum would reach 65,536, or one reward could not resolve a near tie."""


@dataclass(frozen=True)
class RewardScript:
    """Each slot has its mean in `means`, and after the reversal in `late_means`. The reversal is
    at `reversal_clock`, or when a slot has `reversal_count` pulls, or when too few pulls remain
    before `length` for another slot to become the most played."""

    means: Sequence[float]
    late_means: Sequence[float]
    reversal_clock: int = MAX_INTEGER
    reversal_count: int = MAX_INTEGER
    noise: float = 0.0
    length: int = MAX_INTEGER

    def draw_reward(
        self, rng: Random, slot: int, clock: int, max_count: int, *, is_binary: bool
    ) -> Reward:
        """Return the reward of `slot`, when the most played slot has `max_count` pulls."""
        lead = max_count - (clock - max_count) / max(1, len(self.means) - 1)
        is_decided = clock + lead >= self.length + 1
        is_late = is_decided or clock >= self.reversal_clock or max_count >= self.reversal_count
        mean = self.late_means[slot] if is_late else self.means[slot]
        if is_binary:
            return float(rng.random() < mean)
        return quantize_reward(mean + self.noise * (rng.random() - 0.5)) if self.noise else mean


def draw_favored_arm(seed: str, current: Round, phase: int, memory_size: int) -> Arm | None:
    """Return a low-numbered arm that wins each of its sub-phases in `phase`, or None. It is then
    the incumbent in the phase's last sub-phase, whose top-up must omit it."""
    rng = Random(f"{seed} {current.number} {phase}")
    if phase == 2 or (current.pool_size <= MAX_FAVORED_POOL_SIZE and rng.random() < 0.4):
        return (0, 0, 1, memory_size - 2)[int(rng.random() * 4)]
    return None


def get_rotating_slot(subphase_index: int, slot_count: int) -> int:
    """Return the slot that wins a sub-phase, if each wins in turn: the last, the first, and then
    alternately inwards, because a wrong loop bound omits a slot at either end."""
    distance, is_from_start = divmod(subphase_index % slot_count, 2)
    return distance if is_from_start else slot_count - 1 - distance


def draw_script(
    rng: Random, settings: Settings, slot_count: int, length: int, favored_slot: int | None
) -> RewardScript:
    """Return a script for a sub-phase of `length` pulls. Only `rng.random` is used, because Python
    keeps its sequence across versions."""

    def choose[T](values: Sequence[T]) -> T:
        return values[int(rng.random() * len(values))]

    def favor(leader: int, leader_mean: float, other_mean: float) -> list[float]:
        means = [quantize_reward(other_mean)] * slot_count
        means[leader] = quantize_reward(leader_mean)
        return means

    leader, scale = choose(range(slot_count)), min(settings.eta or 1.0, 1.0)
    category = rng.random()
    can_overflow = favored_slot is None and length > 2**8 + 8 * slot_count
    if length > 2**16 or (can_overflow and category < 0.15):
        # The leader's count just exceeds a power of 2, so it wraps to less than another count.
        means = favor(leader, 0.625, 0.625 - max(0.4 * scale, 1 / 256))
        count = 2**16 if length > 2**16 else 2**8
        return RewardScript(means, favor(leader, 0, 0.75), reversal_count=count + 1)
    if favored_slot is not None:
        return RewardScript(favor(favored_slot, 1, 0), favor(favored_slot, 0, 1), length=length)
    is_long = length > 2**11  # Constant rewards with a wide gap are fast to record.
    if category < 0.38:
        means = favor(leader, scale * (0.5 if is_long else choose([0.5, 0.25, 0.125])), 0)
        return RewardScript(means, favor(leader, 0, 1), length=length)
    if category < 0.52 or is_long:
        clock, count = int(length * choose([0.6, 0.8])), int(length * choose([0.3, 0.45, 0.55]))
        return RewardScript(favor(leader, choose([1, 0.5]), 0), favor(leader, 0, 1), clock, count)
    if category < 0.6:
        means = favor(leader, 0, 0)
        return RewardScript(means, means)
    spread = scale / 4 if category < 0.8 else 1.0
    early, late = ([0.5 + spread * (rng.random() - 0.5) for _ in range(slot_count)] for _ in "ab")
    return RewardScript(early, late, choose([length // 2, length]), noise=choose([scale / 2, 1.0]))


class ScriptedRewards:
    """A reward function for the paper level. Slots are numbered in the order of first pulls."""

    def __init__(self, settings: Settings, seed: str, *, rotates_winner: bool = False) -> None:
        self._settings, self._seed, self._rotates_winner = settings, seed, rotates_winner
        self._previous_step = MAX_INTEGER
        self._spans: Iterator[tuple[int, SubPhaseSpan]] = iter(())
        self._stop = self._max_count = 0

    def __call__(self, rng: Random, step: int, arm: Arm) -> Reward:
        if step <= self._previous_step:  # A new run.
            self._spans, self._stop = enumerate(iterate_subphase_spans(self._settings)), 0
        self._previous_step = step
        if step >= self._stop:
            self._start_subphase(*next((i, span) for i, span in self._spans if step < span.stop))
        slot = self._slots.setdefault(arm, len(self._slots)) % len(self._counts)
        is_binary = self._settings.allocator == "thompson"
        clock = step - self._start
        reward = self._script.draw_reward(rng, slot, clock, self._max_count, is_binary=is_binary)
        self._counts[slot] += 1
        self._max_count = max(self._max_count, self._counts[slot])
        return reward

    def _start_subphase(self, index: int, span: SubPhaseSpan) -> None:
        slot_count = min(self._settings.memory, span.round.pool_size)
        length = min(span.stop, self._settings.horizon) - span.start
        rng = Random(f"{self._seed} {span.start}")
        favored_arm = draw_favored_arm(self._seed, span.round, span.position.phase, slot_count)
        self._slots: dict[Arm, int] = {} if favored_arm is None else {favored_arm: 0}
        favored_slot = None if favored_arm is None else 0
        if self._rotates_winner:
            self._slots, favored_slot = {}, get_rotating_slot(index, slot_count)
        self._script = draw_script(rng, self._settings, slot_count, length, favored_slot)
        self._start, self._stop = span.start, span.stop
        self._counts, self._max_count = [0] * slot_count, 0
