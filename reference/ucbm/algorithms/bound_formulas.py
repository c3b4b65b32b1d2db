"""The formulas of two upper bounds on the expected regret of UCB-M, with UCB1 and η = 1.

The first has no unknown constant. It is ours, and is not in the paper. The second is Theorem 4.1.
proofs/ evaluates these functions on symbols, so they have no branch on an argument.
"""

from collections.abc import Callable
from fractions import Fraction
from math import ceil, log, pi, sqrt
from typing import Any

from ucbm.algorithms.allocators import compute_ucb1_width


def compute_challenger_term(memory_size: int) -> float:
    """Bound the expected maximum of the standardised deviations of M − 1 suboptimal arms."""
    return min((memory_size - 1) * sqrt(pi / 8), sqrt((1 + log(memory_size - 1)) / 2))


def compute_simple_regret_bound(memory_size: int, budget: int) -> float:
    """Return ε(b), which bounds the most played arm's expected gap. It replaces Theorem 3.1."""
    sample_count = budget // memory_size - 1
    best_arm_term = 2 * sqrt(pi / 8) + 1 / (2 * compute_ucb1_width(sample_count, 1))
    tie_term = compute_ucb1_width(budget, 1) / (2 * sample_count)
    return (compute_challenger_term(memory_size) + best_arm_term + tie_term) / sqrt(sample_count)


def compute_square_gap_bound(budget: int) -> float:
    """Bound E[n·Δ²], where n is the last count at which an arm's index reaches the best mean."""
    width = compute_ucb1_width(budget, 1)
    return (2 * width * width + 4 * width * sqrt(pi / 8) + 1) / 2


def compute_ucb1_regret_bound(memory_size: int, budget: int, pull_count: int) -> float:
    """Bound the regret of a sub-phase's first `pull_count` pulls against its best arm. This
    replaces Lemma 4.6."""
    scale = sqrt((memory_size - 1) * compute_square_gap_bound(budget))
    return scale * sqrt(pull_count) + (4 * memory_size - 3) / 4


def count_uncapped_subphases(
    budget: int, subphase_count: int, initial_cost: Fraction, gap_step: Fraction
) -> int:
    """Return the number of j < `subphase_count` with `initial_cost + j·budget·gap_step` < b."""
    return min(subphase_count, max(0, ceil((budget - initial_cost) / (budget * gap_step))))


def sum_subphase_bounds(
    budget: int,
    pull_count: int,
    initial_gap: Fraction,
    gap_step: Fraction,
    full_regret: Fraction,
    partial_regret: Fraction,
) -> Fraction:
    """Bound the first `pull_count` pulls of a phase, in closed form.

    Sub-phase j costs `initial_gap + j·gap_step` for each pull, plus `full_regret`, or
    `partial_regret` if it is incomplete. No sub-phase costs more than its number of pulls.
    """
    full_count, remainder = pull_count // budget, pull_count % budget
    initial_cost = budget * initial_gap + full_regret
    uncapped_count = count_uncapped_subphases(budget, full_count, initial_cost, gap_step)
    uncapped_cost = uncapped_count * (initial_cost + (uncapped_count - 1) * budget * gap_step / 2)
    partial_cost = remainder * (initial_gap + full_count * gap_step) + partial_regret
    capped_cost = (full_count - uncapped_count) * budget
    return uncapped_cost + capped_cost + min(Fraction(remainder), partial_cost)


def compute_phase_bound(
    memory_size: int, subphase_count: int, previous_budget: int, budget: int, pull_count: int
) -> Fraction:
    """Bound the regret of the first `pull_count` pulls of a phase other than the first."""
    return sum_subphase_bounds(
        budget,
        pull_count,
        subphase_count * Fraction(compute_simple_regret_bound(memory_size, previous_budget)),
        Fraction(compute_simple_regret_bound(memory_size, budget)),
        Fraction(compute_ucb1_regret_bound(memory_size, budget, budget)),
        Fraction(compute_ucb1_regret_bound(memory_size, budget, pull_count % budget)),
    )


def compute_minimum_horizon(arm_count: int, memory_size: int) -> int:
    """Return the minimum T of Theorem 4.1, which requires T > K·M²(M + 2)."""
    return arm_count * memory_size**2 * (memory_size + 2) + 1


def compute_paper_bound(
    arm_count: Any,
    memory_size: Any,
    horizon: Any,
    constant: Any,
    take_root: Callable[[Any], Any],
    take_log2: Callable[[Any], Any],
) -> Any:
    """Return Theorem 4.1's bound, in any number type: phase 1, Lemma 4.5 and Lemma 4.7."""
    scale = take_root(take_log2(horizon / (arm_count * memory_size)) * arm_count * horizon)
    first_phase_cost = 2 * arm_count * (memory_size + 2)
    return first_phase_cost + (33 * constant * arm_count / memory_size + 151) * scale
