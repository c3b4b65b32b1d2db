"""The expected regret of UCB-M on Bernoulli arms, by dynamic programming.

Within a sub-phase, the state is each slot's count and total. The number of reward sequences that
reach a state does not depend on the means, so all memories of one size share it. Between
sub-phases, the state is the `SubPhasePlan`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from functools import cache, partial, reduce
from math import fsum, sumprod
from operator import mul
from typing import NamedTuple

from ucbm.algorithms.allocators import MOSS, UCB1, Allocator, SubPhaseStatistics
from ucbm.algorithms.components import create_allocator
from ucbm.algorithms.exact_regret_cost import validate_step_count
from ucbm.algorithms.parameters import validate_integer, validate_reward, validate_size
from ucbm.algorithms.schedules import BUILT_IN_SCHEDULES
from ucbm.algorithms.transitions import SubPhasePlan, plan_first_subphase, plan_next_subphase
from ucbm.algorithms.types import BuiltInScheduleName, InputError

type Counts = tuple[int, ...]


class FinalStates(NamedTuple):
    """The states in which a sub-phase can end with the same `counts`, stored by column."""

    counts: Counts
    most_played_slot: int
    sequence_counts: list[float]
    totals: list[Counts]
    """`totals[slot][n]` is the total of `slot` in state n."""


class SubPhaseOutcome(NamedTuple):
    """For each slot, its expected count and its probability of being recommended."""

    expected_counts: list[float]
    recommendation_probabilities: list[float]


def compute_exact_regret(
    means: Iterable[float],
    *,
    memory: int,
    horizon: int,
    allocator: Allocator | None = None,
    schedule: BuiltInScheduleName = "sweep",
) -> float:
    """Return the expected regret of `UCBM` after `horizon` pulls, where arm i is Bernoulli with
    mean `means[i]`. `allocator` is UCB1 or MOSS. The only error is floating-point rounding.

    A problem that needs more than 10^7 steps, under a minute, raises InputError immediately.

    >>> round(compute_exact_regret([0.3, 0.5, 0.7], memory=2, horizon=48), 4)
    7.5762
    """
    means = _validate_means(means)
    size = validate_size(len(means), memory)
    horizon = validate_integer("horizon", horizon, minimum=1)
    allocator = create_allocator(allocator)
    if type(allocator) not in (UCB1, MOSS):
        raise InputError(f"allocator must be UCB1 or MOSS, got {type(allocator).__name__}")
    if not isinstance(schedule, str) or schedule not in BUILT_IN_SCHEDULES:
        names = ", ".join(map(repr, BUILT_IN_SCHEDULES))
        raise InputError(f"schedule must be one of {names}, got {schedule!r}")
    best_mean = max(means)
    if min(means) == best_mean:
        return 0.0
    validate_step_count(size, horizon, schedule)

    solver = SubPhaseSolver(allocator)
    gaps = [best_mean - mean for mean in means]
    if size.memory_size >= size.arm_count:
        return sumprod(solver.compute_outcome(means, horizon, horizon).expected_counts, gaps)

    regrets: list[float] = []
    distribution = {plan_first_subphase(size, BUILT_IN_SCHEDULES[schedule]): 1.0}
    while horizon > 0:
        budget = next(iter(distribution)).position.budget
        successors: dict[SubPhasePlan, float] = defaultdict(float)
        for plan, probability in distribution.items():
            slot_means = tuple(means[arm] for arm in plan.memory)
            counts, weights = solver.compute_outcome(slot_means, budget, min(budget, horizon))
            regrets.append(probability * sumprod(counts, [gaps[arm] for arm in plan.memory]))
            for arm, weight in zip(plan.memory, weights, strict=True):
                if weight and horizon > budget:
                    successors[plan_next_subphase(size, plan, arm)] += probability * weight
        distribution, horizon = successors, horizon - budget
    return fsum(regrets)


class SubPhaseSolver:
    """Computes the outcomes of sub-phases under `allocator`, and caches them."""

    def __init__(self, allocator: Allocator) -> None:
        self._list_final_states = cache(partial(_list_final_states, allocator))
        self._list_likelihoods = cache(_list_likelihoods)
        self.compute_outcome = cache(self._compute_outcome)

    def _compute_outcome(
        self, means: tuple[float, ...], budget: int, pull_count: int
    ) -> SubPhaseOutcome:
        """Return the outcome of the first `pull_count` pulls on Bernoulli arms with `means`."""
        outcome = SubPhaseOutcome([0.0] * len(means), [0.0] * len(means))
        multiply_columns: Callable[..., Iterator[float]] = partial(map, mul)
        for states in self._list_final_states(len(means), budget, pull_count):
            columns = (
                map(self._list_likelihoods(mean, count).__getitem__, totals)
                for mean, count, totals in zip(means, states.counts, states.totals, strict=True)
            )
            probability = sumprod(states.sequence_counts, reduce(multiply_columns, columns))
            outcome.recommendation_probabilities[states.most_played_slot] += probability
            for slot, count in enumerate(states.counts):
                outcome.expected_counts[slot] += probability * count
        return outcome


def _list_likelihoods(mean: float, count: int) -> list[float]:
    """Return the probability of one sequence of `count` rewards, for each total."""
    return [mean**total * (1 - mean) ** (count - total) for total in range(count + 1)]


def _list_final_states(
    allocator: Allocator, slot_count: int, budget: int, pull_count: int
) -> list[FinalStates]:
    """Run `allocator` on all 2^`pull_count` reward sequences. The step limit keeps `pull_count`
    below 200, so a float holds that number."""
    slots = tuple(range(slot_count))
    layer: dict[Counts, dict[Counts, float]] = {(0,) * slot_count: {(0,) * slot_count: 1.0}}
    for _ in range(pull_count):
        next_layer: dict[Counts, dict[Counts, float]] = defaultdict(lambda: defaultdict(float))
        for counts, states in layer.items():
            sub = _create_statistics(allocator, counts, budget)
            pulled_slots = [slot for slot in slots if counts[slot]]
            next_counts = [_increment_entry(counts, slot) for slot in slots]
            for totals, sequence_count in states.items():
                if pulled_slots:
                    sub.totals[:] = totals
                    allocator.reindex(sub, pulled_slots)
                slot = allocator.select_slot(sub)
                successors = next_layer[next_counts[slot]]
                successors[totals] += sequence_count
                successors[_increment_entry(totals, slot)] += sequence_count
        layer = next_layer
    return [
        FinalStates(
            counts,
            _create_statistics(allocator, counts, budget).get_most_played_arm(),
            [*states.values()],
            [*zip(*states, strict=True)],
        )
        for counts, states in layer.items()
    ]


def _create_statistics(allocator: Allocator, counts: Counts, budget: int) -> SubPhaseStatistics:
    """Return statistics with `counts`, in which each slot holds the arm of the same number."""
    sub = allocator.create_statistics(tuple(range(len(counts))), budget)
    sub.counts, sub.clock = [*counts], sum(counts)
    return sub


def _increment_entry(values: Counts, slot: int) -> Counts:
    return (*values[:slot], values[slot] + 1, *values[slot + 1 :])


def _validate_means(means: Iterable[float]) -> tuple[float, ...]:
    if isinstance(means, str | bytes | Set | Mapping) or not isinstance(means, Iterable):
        raise InputError(f"means must be a sequence of numbers, got {type(means).__name__}")
    values: list[float] = []
    for mean in means:
        try:
            values.append(validate_reward(mean))
        except InputError:
            message = f"means[{len(values)}] must be a number from 0 to 1, got {mean!r}"
            raise InputError(message) from None
    if not values:
        raise InputError("means must contain at least one mean")
    return tuple(values)
