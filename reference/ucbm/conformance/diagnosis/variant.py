"""A policy that follows `Rules`. With the default rules it makes the reference's pulls."""

from collections.abc import Sequence
from functools import cached_property
from math import inf, log, sqrt
from random import Random

from ucbm.algorithms.phases import Position, advance_position
from ucbm.algorithms.randomness import Randomness
from ucbm.algorithms.schedules import BUILT_IN_SCHEDULES, Schedule
from ucbm.algorithms.types import Arm, ProblemSize, Reward
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.diagnosis.rules import (
    REFERENCE,
    ChoiceContext,
    IndexContext,
    RoundContext,
    Rules,
    SamplingContext,
    ScheduleContext,
    Slot,
    SlotContext,
    SubPhaseContext,
)
from ucbm.conformance.diagnosis.transcripts import BetaSample


class VariantPolicy:
    """Plays with `select` and `update`, or replays a transcript with `accept_pull` and `update`.

    The rules that copy free choices take them from `observed_pulls`. Policies that are given the
    same `shared_slots` can leak statistics to each other.
    """

    def __init__(
        self,
        settings: Settings,
        rules: Rules = REFERENCE,
        rng: Randomness | None = None,
        *,
        observed_pulls: Sequence[Arm] = (),
        shared_slots: dict[Arm, Slot] | None = None,
    ) -> None:
        self._settings, self._rules, self._rng = settings, rules, rng
        self._observed_pulls = observed_pulls
        self._observed_samples: Sequence[BetaSample] = ()
        self._shared_slots = {} if shared_slots is None else shared_slots
        self._run_slots: dict[Arm, Slot] = {}
        self._slots: list[Slot] = []
        self._step = self._subphase_end = 0
        self._selected_slot: int | None = None
        self._last_slot = 0
        self._bonus = rules.ucb1_bonus if settings.allocator == "ucb1" else rules.moss_bonus
        self._bonus_scale = 1 / sqrt(log(rules.log_base))

    def select(self) -> Arm:
        if self._selected_slot is None:
            if self._step == self._subphase_end:
                self._advance()
            is_thompson = self._settings.allocator == "thompson"
            indices = self._draw_indices() if is_thompson else self._compute_indices()
            highest = max(indices)
            tied_slots = [slot for slot, index in enumerate(indices) if index == highest]
            self._selected_slot = self._break_tie(tied_slots, highest)
        return self._slots[self._selected_slot].arm + self._arm_offset

    def update(self, reward: Reward) -> None:
        slot_index = self._selected_slot
        assert slot_index is not None
        slot = self._slots[slot_index] = self._rules.record_reward(self._slots[slot_index], reward)
        self._history_hashes[slot_index] = hash((self._history_hashes[slot_index], reward, 1))
        if self._subphase.start == 0:
            self._shared_slots[slot.arm] = slot
        self._step += 1
        self._last_slot, self._selected_slot = slot_index, None

    def accept_pull(self, arm: Arm, samples: Sequence[BetaSample], tolerance: float) -> bool:
        """Select `arm` if the rules allow it after exactly the requests in `samples`.

        Indices within `tolerance` may be ordered either way, unless the slots had equal rewards.
        """
        self._observed_samples = samples
        if self._step == self._subphase_end:
            self._advance()
        is_thompson = self._settings.allocator == "thompson"
        indices = self._replay_indices(samples) if is_thompson else self._compute_indices()
        if indices is None:
            return False
        highest, hashes = max(indices), self._history_hashes
        near_slots = [slot for slot, index in enumerate(indices) if index >= highest - tolerance]
        for slot in near_slots:
            if self._slots[slot].arm + self._arm_offset == arm:
                tied_slots = [other for other in near_slots if hashes[other] == hashes[slot]]
                if self._break_tie(tied_slots, highest) == slot:
                    self._selected_slot = slot
                    return True
        return False

    @cached_property
    def _tie_break_rng(self) -> Random:
        return Random(self._settings.horizon)

    def _build_choice_context(self, pull_count: int) -> ChoiceContext:
        """Return the context of a choice that the next `pull_count` observed pulls reveal."""
        pulls = self._observed_pulls[self._step : min(self._step + pull_count, self._round.end)]
        arms = (arm - self._arm_offset for arm in dict.fromkeys(pulls))
        valid_arms = [arm for arm in arms if 0 <= arm < self._round.size.arm_count]
        return ChoiceContext(self._slots, valid_arms, self._tie_break_rng)

    def _break_tie(self, tied_slots: list[int], index: float) -> int:
        rule = self._rules.opening if index == inf else self._rules.tie_break
        if len(tied_slots) == 1 or rule is REFERENCE.tie_break:
            return tied_slots[0]
        return rule(self._build_choice_context(1), tied_slots)

    def _compute_indices(self) -> list[float]:
        rules, slots, subphase = self._rules, self._slots, self._subphase
        subphase_clock = self._step - subphase.start
        clock = max(1, rules.clock(subphase, subphase_clock, slots) + rules.clock_offset)
        context = IndexContext(clock, *self._index_terms, subphase_clock, slots)
        combine, mean, bonus, scale = rules.combine, rules.mean, self._bonus, self._bonus_scale
        return [
            combine(mean(slot), scale * bonus(context, slot.pull_count))
            if slot.pull_count
            else rules.unpulled_index
            for slot in slots
        ]

    def _list_requests(self) -> list[tuple[int, tuple[float, float]]]:
        """Return each slot's index and posterior, in the order in which they are sampled."""
        posteriors = [self._rules.posterior(slot.total, slot.pull_count) for slot in self._slots]
        if self._rules.sample_order is None:
            return [*enumerate(posteriors)]
        context = SamplingContext(self._build_choice_context(1), posteriors, self._observed_samples)
        return [(slot, posteriors[slot]) for slot in self._rules.sample_order(context)]

    def _draw_indices(self) -> list[float]:
        rng, indices = self._rng or self._tie_break_rng, [0.0] * len(self._slots)
        for slot, (a, b) in self._list_requests():
            indices[slot] = self._rules.sample_index(self._slots[slot], rng.betavariate(a, b))
        return indices

    def _replay_indices(self, samples: Sequence[BetaSample]) -> list[float] | None:
        requests, indices = self._list_requests(), [0.0] * len(self._slots)
        if [posterior for _, posterior in requests] != [sample[:2] for sample in samples]:
            return None
        for (slot, _), (_, _, value) in zip(requests, samples, strict=True):
            indices[slot] = self._rules.sample_index(self._slots[slot], value)
        return indices

    def _advance(self) -> None:
        self._run_slots |= {slot.arm: slot for slot in self._slots}
        if self._step == 0:
            self._start_round(1, None)
        elif self._step == self._round.end:
            self._start_round(self._round.number + 1, self._subphase.position.budget)
        else:
            self._round_slots |= {slot.arm: slot for slot in self._slots}
            self._start_next_subphase()

    def _start_round(self, number: int, previous_budget: int | None) -> None:
        settings, rules, start = self._settings, self._rules, self._step
        if settings.alpha is None:
            length, arm_count = settings.horizon, rules.arm_count(settings.arms or 1)
        else:
            _, _, length, arm_count = rules.plan(settings.memory, settings.alpha, number)
        size = ProblemSize(arm_count, rules.memory_size(settings.memory))
        self._round: RoundContext = RoundContext(
            settings, number, start, start + length, size, previous_budget
        )
        self._round_slots: dict[Arm, Slot] = {}
        self._arm_offset = rules.arm_offset(self._round)
        if arm_count == 1 or rules.is_unconstrained(size):
            self._load_memory(Position(1, 0, length), start, range(arm_count))
            self._subphase_end = self._round.end
            return
        self._subphase_count = max(1, rules.subphase_count(*size))
        self._schedule: Schedule = BUILT_IN_SCHEDULES[rules.schedule or settings.schedule]
        position = Position(1, 0, rules.initial_budget(self._round))
        incumbent = rules.first_incumbent(self._build_choice_context(position.budget), arm_count)
        self._displaced_arm = incumbent
        self._start_subphase(position, incumbent, ())

    def _start_next_subphase(self) -> None:
        rules, slots = self._rules, self._slots
        budget = rules.next_budget(self._subphase, self._subphase_count)
        position = advance_position(self._subphase.position, self._subphase_count)
        position = position._replace(budget=budget)
        scores = [
            rules.recommendation_score(slot, slot_index, self._last_slot)
            for slot_index, slot in enumerate(slots)
        ]
        highest = max(scores)
        tied_slots = [slot_index for slot_index, score in enumerate(scores) if score == highest]
        best_slot = rules.recommendation_tie_break(self._build_choice_context(budget), tied_slots)
        incumbent = rules.forwarded_arm(position, slots[best_slot].arm)
        evicted_arms = tuple(slot.arm for slot in slots if slot.arm != incumbent)
        self._start_subphase(position, incumbent, evicted_arms)

    def _start_subphase(
        self, position: Position, incumbent: Arm, evicted_arms: tuple[Arm, ...]
    ) -> None:
        if position.subphase == 0:
            self._phase_incumbent, self._phase_start = incumbent, self._step
        size, name = self._round.size, self._rules.schedule or self._settings.schedule
        self._schedule, arms = self._schedule.take_challengers(
            size, position.subphase, incumbent, evicted_arms
        )
        if name == "queue" and self._displaced_arm and self._displaced_arm in arms:
            # The queue starts at arm 1, so arm 0 substitutes for any other first incumbent.
            arms = [*arms]
            arms[arms.index(self._displaced_arm)], self._displaced_arm = 0, 0
        context = ScheduleContext(
            size,
            self._settings.schedule,
            position,
            self._subphase_count,
            incumbent,
            self._phase_incumbent,
            arms,
            self._build_choice_context(position.budget).observed_arms,
            len(self._observed_samples),
        )
        memory = [incumbent, *self._rules.challengers(context)]
        self._load_memory(position, self._phase_start, memory)
        length = max(1, self._rules.length(self._subphase))
        self._subphase_end = min(self._step + length, self._round.end)

    def _load_memory(self, position: Position, phase_start: int, memory: Sequence[Arm]) -> None:
        rules = self._rules
        subphase = SubPhaseContext(self._round, position, self._step, phase_start, len(memory))
        retained = self._slots, self._round_slots, self._run_slots, self._shared_slots
        self._subphase: SubPhaseContext = subphase
        self._slots = [
            rules.create_slot(SlotContext(subphase, slot_index, arm, *retained))
            for slot_index, arm in enumerate(memory)
        ]
        self._history_hashes = [hash(slot[1:]) for slot in self._slots]
        eta = self._settings.eta or 1.0
        self._index_terms = eta, rules.moss_size(subphase), rules.moss_budget(subphase)
