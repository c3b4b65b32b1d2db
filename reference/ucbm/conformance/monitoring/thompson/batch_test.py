"""Test batches of pulls against Thompson sampling, and accumulate the evidence."""

from collections.abc import Sequence
from math import log
from zlib import crc32

import numpy as np
from numpy.random import Generator

from ucbm.conformance.monitoring.thompson.batches import PullBatch
from ucbm.conformance.monitoring.thompson.contexts import (
    EARLY_PULL_COUNT,
    Grouping,
    compute_clock_contexts,
    compute_state_contexts,
    describe_context,
)
from ucbm.conformance.monitoring.thompson.likelihood_ratios import Deviation, LikelihoodRatios
from ucbm.conformance.monitoring.thompson.quadrature import MAX_DEGREE, compute_degree
from ucbm.conformance.monitoring.thompson.results import ThompsonEvidence
from ucbm.conformance.monitoring.thompson.selection_events import (
    EVENT_NAMES,
    GREEDY_RULE_COUNT,
    ProbabilityBounds,
    compute_thompson_probabilities,
    compute_uniform_probabilities,
    estimate_thompson_probabilities,
    find_contradicted_greedy_rules,
    list_events,
    take_selected,
)
from ucbm.conformance.monitoring.thompson.slot_statistics import (
    BatchStatistics,
    Carry,
    SlotStates,
)

# The shares of the risk, which sum to 1.
CUMULATIVE_SHARE, BATCH_SHARE, TAIL_SHARE, TRIAL_SHARE, ORDER_SHARE = 0.5, 0.1, 0.1, 0.1, 0.2

UNIFORM_RISK = 1e-6
"""The probability that uniform selection is reported as excluded for a run that follows it."""

MAX_DRAW_COUNT = 15
MAX_SAMPLE_RATE = 64
"""The most Beta samples for each pull, unless one draw needs more."""

MIN_STATE_SUBPHASE_COUNT = 64
"""No single state has the observations to reject before this many sub-phases."""

ORDER_NAMES = ("highest", "lowest", "second lowest", "third lowest")
_EVENT_INDICES = np.arange(len(EVENT_NAMES))[:, np.newaxis]


class BatchTest:
    """Draws about `min_sample_rate` Beta samples for each pull, and more at the start of a run."""

    def __init__(self, risk: float, reward_error: float, min_sample_rate: int) -> None:
        self._risk, self._reward_error = risk, reward_error
        self._min_sample_rate = min_sample_rate
        self._carry = Carry()
        self._ratios = LikelihoodRatios(len(Grouping) * len(EVENT_NAMES))
        self._order_ratios = LikelihoodRatios(len(ORDER_NAMES))
        self._uniform_ratios = LikelihoodRatios(len(EVENT_NAMES))
        self._excludes_uniform = False
        self._contradicted_greedy_rules = np.zeros(GREEDY_RULE_COUNT, dtype=np.bool_)
        self._batch_count = self._pull_count = self._tested_count = 0
        self._uncertain_count = 0.0

    def get_evidence(self) -> ThompsonEvidence:
        """Return the evidence of all batches so far."""
        return ThompsonEvidence(
            self._pull_count,
            self._tested_count,
            min(round(self._uncertain_count), self._pull_count),
            self._excludes_uniform,
            bool(self._contradicted_greedy_rules.all()),
        )

    def test_batch(self, batch: PullBatch) -> str | None:
        """Return the reason to reject the run, if `batch` completes one."""
        statistics = BatchStatistics(
            batch, self._carry, self._reward_error, TRIAL_SHARE * self._risk
        )
        self._carry = statistics.compute_carry()
        self._batch_count += 1
        # A verdict is repeatable, and different runs have independent reference draws.
        arm_bytes = np.array(batch.arms, dtype=np.float64).tobytes()
        rng = np.random.default_rng([self._pull_count, crc32(arm_bytes), crc32(batch.rewards)])
        batch_ratios = LikelihoodRatios(len(EVENT_NAMES))
        use_states = batch.segments[-1].subphase_number >= MIN_STATE_SUBPHASE_COUNT

        is_testable = statistics.clocks >= statistics.get_segment_values("first_tested_clock")
        is_early = statistics.clocks < EARLY_PULL_COUNT
        draw_rate = self._compute_draw_rate(statistics.max_occupied_count)
        is_sampled = rng.random(statistics.row_count) < draw_rate
        for is_tested, draw_count, weight in (
            (is_early, MAX_DRAW_COUNT, 1.0),
            (~is_early & is_sampled, max(int(draw_rate), 1), max(1 / draw_rate, 1.0)),
        ):
            rows = np.flatnonzero(is_tested & is_testable)
            if len(rows):
                states = statistics.compute_states(rows)
                self._test_states(states, draw_count, rng, batch_ratios, use_states)
                self._update_evidence(states, weight)

        tail_message = self._check_tail_bound(statistics)
        self._pull_count += statistics.row_count
        batch_risk = BATCH_SHARE * self._risk / (self._batch_count * (self._batch_count + 1))
        if deviation := self._ratios.find_deviation(CUMULATIVE_SHARE * self._risk):
            grouping, event = divmod(deviation.family, len(EVENT_NAMES))
            context = describe_context(Grouping(grouping), deviation.context)
            return _describe_deviation(deviation, EVENT_NAMES[event], context)
        if deviation := batch_ratios.find_deviation(batch_risk):
            context = f"that were tested among the last {statistics.row_count:,}"
            return _describe_deviation(deviation, EVENT_NAMES[deviation.family], context)
        return tail_message

    def test_orders(self, orders: Sequence[tuple[int, int, bool]]) -> str | None:
        """Test that the first of n challengers to be pulled has a uniform rank by arm number.

        Each of `orders` is n, that rank from 0, and whether that pull started the sub-phase.
        """
        counts, ranks, is_first_pull = np.array(orders).T
        contexts = 2 * np.minimum(counts, EARLY_PULL_COUNT) + is_first_pull
        tested_ranks = np.arange(len(ORDER_NAMES))[:, np.newaxis] - 1
        probabilities = (tested_ranks < counts) / counts
        self._order_ratios.add_observations(
            tested_ranks + 1,
            contexts,
            ranks == np.where(tested_ranks < 0, counts - 1, tested_ranks),
            ProbabilityBounds(probabilities, probabilities),
        )
        if deviation := self._order_ratios.find_deviation(ORDER_SHARE * self._risk):
            event_name = f"the one with the {ORDER_NAMES[deviation.family]} arm number"
            return _describe_deviation(deviation, event_name, "that first select a challenger")
        return None

    def _compute_draw_rate(self, slot_count: int) -> float:
        """Return the reference draws for each pull. Below 1, it is the share of pulls tested.

        The extra samples decay as 1/n, so their total is logarithmic in the length n of the run.
        """
        scale = 1024 + 200 * min(slot_count, 128) + 4 * slot_count
        extra_rate = MAX_SAMPLE_RATE * scale / (1024 + slot_count + self._pull_count)
        sample_rate = min(self._min_sample_rate + extra_rate, max(MAX_SAMPLE_RATE, slot_count))
        return min(sample_rate / slot_count, MAX_DRAW_COUNT)

    def _test_states(
        self,
        all_states: SlotStates,
        draw_count: int,
        rng: Generator,
        batch_ratios: LikelihoodRatios,
        use_states: bool,
    ) -> None:
        # Slots are numbered by first appearance, so none above the clock + 1 is occupied.
        slot_limit = int(all_states.clock.max()) + 2
        exact_pulls = all_states.find_exact_pulls()
        # Wide bounds decrease a ratio, so inexact pulls have contexts of their own.
        for is_exact in (True, False):
            if is_exact not in exact_pulls:
                continue
            states = all_states.take_pulls(exact_pulls == is_exact, slot_limit)
            events = list_events(states)
            has_occurred = take_selected(states, events)
            is_enumerable = is_exact and states.clock.max() < EARLY_PULL_COUNT
            if is_enumerable and compute_degree(states) <= MAX_DEGREE:
                null = compute_thompson_probabilities(states, events)
            else:
                null = estimate_thompson_probabilities(states, events, draw_count, rng)
            contexts = {
                Grouping.ALL: np.array([is_exact], dtype=np.int64),
                Grouping.CLOCK: 2 * compute_clock_contexts(states) + is_exact,
            }
            if use_states and is_enumerable:
                contexts[Grouping.STATE] = compute_state_contexts(states, events)
            for grouping, context in contexts.items():
                families = grouping * len(EVENT_NAMES) + _EVENT_INDICES
                self._ratios.add_observations(families, context, has_occurred, null)
            batch_ratios.add_observations(
                _EVENT_INDICES, contexts[Grouping.ALL], has_occurred, null
            )

    def _update_evidence(self, states: SlotStates, weight: float) -> None:
        """Each of `states` represents `weight` pulls. Only precise pulls exclude a rule."""
        is_precise = states.find_precise_pulls()
        self._tested_count += len(is_precise)
        self._uncertain_count += weight * int((~is_precise).sum())
        if not is_precise.any() or (
            self._excludes_uniform and self._contradicted_greedy_rules.all()
        ):
            return
        states = states.take_pulls(is_precise)
        self._contradicted_greedy_rules |= find_contradicted_greedy_rules(states)
        if not self._excludes_uniform:
            events = list_events(states)
            self._uniform_ratios.add_observations(
                _EVENT_INDICES,
                (states.min_unseen_count == states.max_unseen_count).astype(np.int64),
                take_selected(states, events),
                compute_uniform_probabilities(states, events),
            )
            self._excludes_uniform = self._uniform_ratios.find_deviation(UNIFORM_RISK) is not None

    def _check_tail_bound(self, statistics: BatchStatistics) -> str | None:
        """Reject a single improbable pull. Pull n has 1/(n(n + 1)) of the risk."""
        rows, log_bounds = statistics.bound_switch_probabilities()
        numbers = self._pull_count + rows + 1.0
        slot_counts = statistics.get_segment_values("max_slot_count", rows)
        log_risks = np.log(TAIL_SHARE * self._risk / (numbers * (numbers + 1) * slot_counts))
        rejected = np.flatnonzero(log_bounds < log_risks)
        if not len(rejected):
            return None
        return (
            f"pull {numbers[rejected[0]]:,.0f} selects an arm whose probability under Thompson "
            f"sampling is below 10^{int(log_bounds[rejected[0]] / log(10))}"
        )


def _describe_deviation(deviation: Deviation, event_name: str, context: str) -> str:
    lower, upper = deviation.min_expected_frequency, deviation.max_expected_frequency
    expected = f"{lower:.1%}" if upper - lower < 0.001 else f"{lower:.1%} to {upper:.1%}"
    return (
        f"of {deviation.observation_count:,} pulls {context}, {deviation.observed_frequency:.1%} "
        f"select {event_name}; sampling from Beta(1 + s, 1 + u − s) gives {expected} "
        f"(likelihood ratio 10^{int(deviation.log_ratio / log(10))})"
    )
