"""The `index` and `statistics` components of a Thompson that has its own generator.

The evidence is statistical: the first pulls of many sub-phases.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import sqrt

from ucbm.conformance.diagnosis.measurement.allocation_result import (
    EXPECTED_POSTERIOR,
    Allocation,
    Statistics,
)
from ucbm.conformance.diagnosis.measurement.components import (
    build_difference,
    build_inseparable,
    build_match,
    build_untested,
)
from ucbm.conformance.diagnosis.measurement.posteriors import EXPECTED_INDEX
from ucbm.conformance.diagnosis.measurement.runs import Run, SubPhase
from ucbm.conformance.diagnosis.results import Component
lazy from ucbm.conformance.monitoring.posterior_models import SubPhasePulls, fit_posterior

MIN_SUBPHASE_COUNT = 300
MAX_STANDARD_SCORE = 5.0


def measure_own_samples(runs: Sequence[Run]) -> Allocation:
    if not any(run.is_observable for run in runs):
        return Allocation([build_difference("index", "pulls of one slot only", EXPECTED_INDEX)])
    runs = [run for run in runs if not run.boundaries.uncertain_starts]
    subphases = [subphase for run in runs for subphase in run.subphases]
    if len(subphases) < MIN_SUBPHASE_COUNT:
        reason = f"a Thompson with its own generator needs {MIN_SUBPHASE_COUNT} sub-phases"
        components = [build_untested("index", reason), build_untested("statistics", reason)]
        return Allocation(components, Statistics(count_limit=None))
    if _depends_on_previous_subphase(runs):
        observed = "the first pull of a sub-phase depends on the previous sub-phase"
        statistics = Statistics(keeps_rewards=True, keeps_counts=True)
        return Allocation([build_difference("statistics", observed)], statistics)
    components, fault = _fit_index(subphases)
    is_inseparable = any(component.inseparable_from for component in components)
    statistics = Statistics(count_limit=0) if is_inseparable else Statistics()
    return Allocation(components, statistics, fault=fault)


def _fit_index(subphases: Sequence[SubPhase]) -> tuple[list[Component], str | None]:
    if all(subphase.has_opening and subphase.is_memory_known for subphase in subphases[:100]):
        return [build_difference("index", "the unpulled slots first", EXPECTED_INDEX)], None
    fit = fit_posterior(
        SubPhasePulls(each.slot_count, each.pulls, each.rewards) for each in subphases
    )
    if fit.model == "thompson":
        return [build_match("index", EXPECTED_POSTERIOR), build_match("statistics")], None
    if fit.model == "thompson-greedy":
        return [build_difference("index", "the highest posterior mean", EXPECTED_INDEX)], fit.model
    observed = f"about {fit.parameters.describe()}"
    if fit.model:
        return [build_difference("index", observed, EXPECTED_POSTERIOR)], fit.model
    if not fit.fits:
        return build_inseparable(
            "index", "statistics", "pulls that no linear posterior explains"
        ), None
    if all(0.6 < parameter < 1.6 for parameter in fit.parameters):
        return [build_untested("index", f"{observed}, which may be sampling error")], None
    return build_inseparable("index", "statistics", observed), None


def _depends_on_previous_subphase(runs: Sequence[Run]) -> bool:
    """Test whether the incumbent's chance to be pulled first varies with the previous sub-phase."""
    outcomes, by_rewards, by_previous_outcome = [], [], []
    for run in runs:
        is_incumbent_first = False
        for previous, current in pairwise(run.subphases):
            if len(previous.most_played_arms) == 1:
                incumbent = previous.most_played_arms[0]
                pulls = zip(previous.pulls, previous.rewards, strict=True)
                by_rewards.append(
                    sum(2 * reward - 1 for arm, reward in pulls if arm == incumbent) > 1
                )
                by_previous_outcome.append(is_incumbent_first)
                is_incumbent_first = current.pulls[0] in previous.counts
                outcomes.append(is_incumbent_first)
    return any(_are_correlated(outcomes, each) for each in (by_rewards, by_previous_outcome))


def _are_correlated(first: Sequence[bool], second: Sequence[bool]) -> bool:
    count, first_sum, second_sum = len(first), sum(first), sum(second)
    covariance = count * sum(map(min, first, second, strict=True)) - first_sum * second_sum
    variance = first_sum * (count - first_sum) * second_sum * (count - second_sum)
    return abs(covariance) * sqrt(count) > MAX_STANDARD_SCORE * sqrt(variance)
