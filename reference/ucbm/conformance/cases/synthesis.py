"""Build a trace or a paper-level case for any settings, with rewards that separate the rules."""

from collections import defaultdict
from itertools import pairwise
from random import Random

from ucbm.algorithms.phases import Position
from ucbm.algorithms.rounds import Round
from ucbm.algorithms.schedules import BUILT_IN_SCHEDULES
from ucbm.algorithms.transitions import plan_first_subphase, plan_next_subphase
from ucbm.algorithms.types import Arm, InputError, ProblemSize, Reward
from ucbm.conformance.cases.case import Case
from ucbm.conformance.cases.reward_models import quantize_reward
from ucbm.conformance.cases.reward_scripts import (
    MAX_SUBPHASE_LENGTH,
    ScriptedRewards,
    draw_favored_arm,
    get_rotating_slot,
)
from ucbm.conformance.cases.round_plans import iterate_planned_rounds, iterate_subphase_spans
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.cases.subphase_patterns import SubPhasePattern, record_pattern
from ucbm.conformance.cases.traces import SubPhaseStart, Trace

DISTINCT_PULL_COUNT = 1_000
"""Sub-phases of one shape get new patterns up to this many pulls, and then reuse them."""
SCRIPTED_PULL_COUNT = 5_000
"""A long paper-level case has scripted rewards only for about this many pulls, at its end."""
KNOWN_REWARD_PERIOD = 4_099


def synthesize_trace(
    name: str, purpose: str, settings: Settings, seed: str, *, rotates_winner: bool = False
) -> Trace:
    """Return a run of the reference that is as safe from rounding as a golden trace. With
    `rotates_winner`, each slot in turn is the most played."""
    builder = _TraceBuilder(settings, seed, rotates_winner=rotates_winner)
    for current_round in iterate_planned_rounds(settings):
        builder.add_round(current_round)
    return Trace(
        format="ucbm-trace",
        version=1,
        name=name,
        purpose=purpose,
        settings=settings,
        subphases=builder.starts,
        pulls=builder.pulls,
        rewards=builder.rewards,
        samples=builder.samples,
    )


class _TraceBuilder:
    """Runs Algorithm 1 with a recorded pattern in place of each sub-phase's allocator."""

    def __init__(self, settings: Settings, seed: str, *, rotates_winner: bool) -> None:
        self._settings, self._seed, self._rng = settings, seed, Random(seed)
        self._rotates_winner = rotates_winner
        self._favored_arm: Arm | None = None
        self._patterns: dict[object, list[SubPhasePattern]] = defaultdict(list)
        self.starts: list[SubPhaseStart] = []
        self.pulls: list[Arm] = []
        self.rewards: list[Reward] = []
        self.samples: list[tuple[int, int, float]] = []

    def add_round(self, current: Round) -> None:
        """Append the pulls of `current`, up to the horizon."""
        settings = self._settings
        number = current.number if settings.alpha else None
        stop = min(current.start + current.length, settings.horizon)
        size = ProblemSize(current.pool_size, settings.memory)
        if size.memory_size >= size.arm_count:
            self._favored_arm = None
            position = Position(1, 0, current.length)
            self._add_subphase(number, position, tuple(range(size.arm_count)), stop)
            return
        plan = plan_first_subphase(size, BUILT_IN_SCHEDULES[settings.schedule])
        while len(self.pulls) < stop:
            if plan.position.subphase == 0:
                phase = plan.position.phase
                self._favored_arm = draw_favored_arm(self._seed, current, phase, settings.memory)
            recommended_arm = self._add_subphase(number, plan.position, plan.memory, stop)
            plan = plan_next_subphase(size, plan, recommended_arm)

    def _add_subphase(
        self, round_number: int | None, position: Position, memory: tuple[Arm, ...], stop: int
    ) -> Arm:
        """Append a sub-phase that ends at pull `stop` at the latest. Return its recommendation."""
        start, (phase, subphase, budget) = len(self.pulls), position
        if (length := min(budget, stop - start)) > MAX_SUBPHASE_LENGTH:
            raise InputError(
                f"a sub-phase must have at most {MAX_SUBPHASE_LENGTH:,} pulls to be safe from "
                f"rounding, so horizon must be at most {start + MAX_SUBPHASE_LENGTH:,}"
            )
        favored_slot = memory.index(self._favored_arm) if self._favored_arm in memory else None
        if self._rotates_winner:
            favored_slot = get_rotating_slot(len(self.starts), len(memory))
        patterns = self._patterns[shape := (len(memory), budget, length, favored_slot)]
        if len(patterns) * length < DISTINCT_PULL_COUNT:
            patterns.append(pattern := record_pattern(self._rng, self._settings, *shape))
        else:
            pattern = patterns[int(self._rng.random() * len(patterns))]
        self.starts.append(
            SubPhaseStart(
                after=start,
                round=round_number,
                phase=phase,
                subphase=subphase,
                budget=budget,
                memory=memory,
            )
        )
        self.pulls += [memory[slot] for slot in pattern.slots]
        self.rewards += pattern.rewards
        self.samples += pattern.samples
        return memory[pattern.recommended_slot]


def synthesize_case(
    name: str, purpose: str, settings: Settings, seed: str, *, rotates_winner: bool = False
) -> Case:
    """Return a paper-level case. If it is long, most of its rewards can be pipelined."""
    known_count = 0
    if settings.horizon > 2 * SCRIPTED_PULL_COUNT and not rotates_winner:
        for span, _ in pairwise(iterate_subphase_spans(settings)):
            if settings.horizon - span.stop < SCRIPTED_PULL_COUNT:
                break
            known_count = span.stop
    rng = Random(seed)
    quantize = round if settings.allocator == "thompson" else quantize_reward
    period = [
        float(quantize(rng.random() ** 2)) for _ in range(min(known_count, KNOWN_REWARD_PERIOD))
    ]
    known_rewards = (period * (known_count // KNOWN_REWARD_PERIOD + 1))[:known_count]
    reward_function = ScriptedRewards(settings, seed, rotates_winner=rotates_winner)
    return Case(name, purpose, settings, reward_function, known_rewards=known_rewards)
