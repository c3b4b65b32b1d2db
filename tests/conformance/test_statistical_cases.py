"""The statistical cases, with reduced budgets, on policies that draw their own samples."""

import copy
import re
from itertools import count
from random import Random

import pytest
from msgspec.structs import replace

from ucbm import QUCBM, UCBM, Thompson
from ucbm.conformance.monitoring.findings import Stop
from ucbm.conformance.monitoring.readings import Reading
from ucbm.conformance.monitoring.statistical_cases import (
    MAX_CONSECUTIVE_DUPLICATES,
    PREFERRED_SETTINGS,
    list_statistical_cases,
)

SMALL_SCOPE = replace(PREFERRED_SETTINGS[0], arms=6, memory=3)
RESERVOIR_SCOPE = replace(SMALL_SCOPE, algorithm="qucb-m", arms=None, memory=2, alpha="0.347")


def create_biased_allocator(get_preferred_slot, probability):
    """Return a Thompson that, with `probability`, selects the preferred slot if there is one."""

    class BiasedThompson(Thompson):
        def select_slot(self, sub):
            slot = get_preferred_slot(sub)
            is_biased = slot is not None and self.rng.random() < probability
            return slot if is_biased else super().select_slot(sub)

    return BiasedThompson


def find_case(candidate, title, pull_budget):
    candidate = replace(candidate, horizon=pull_budget)
    (case,) = (case for case in list_statistical_cases([candidate]) if case.name.endswith(title))
    is_repeated = (candidate.arms or 0) < 100 and title == "first-pulls"
    repeated_horizon = 150 if is_repeated else None
    return copy.replace(
        case, pull_budget=pull_budget, repeated_horizon=repeated_horizon, max_seconds_per_pull=1.0
    )


def play_runs(case, seeds, allocator_type=Thompson, schedule="sweep", risk=1e-7):
    """Return the judge of each run."""
    judges = []
    for (run, judge), seed in zip(case.iterate_runs(Reading(), risk), seeds, strict=False):
        settings, allocator = run.settings, allocator_type(rng=Random(seed))
        if settings.alpha:
            policy = QUCBM(settings.memory, settings.alpha, allocator, schedule)
        else:
            policy = UCBM(settings.arms, settings.memory, allocator, schedule)
        for reward in run.known_rewards:
            judge.pull(policy.select(), reward)
            policy.update(reward)
        judges.append(judge)
    return judges


def test_wide_scope_gets_single_runs():
    cases = list_statistical_cases(PREFERRED_SETTINGS)
    designs = [(case.settings.arms, case.settings.memory, case.repeated_horizon) for case in cases]
    assert designs == [(15, 8, None), *[(3, 2, None)] * 2, (200_000, 2, None), (200_000, 3, None)]


@pytest.mark.parametrize(
    "candidate", [SMALL_SCOPE, RESERVOIR_SCOPE, replace(SMALL_SCOPE, horizon=99)]
)
def test_narrow_scope_gets_repeated_runs_inside_it(candidate):
    cases = list_statistical_cases([candidate])
    assert 30 < cases[-1].repeated_horizon <= candidate.horizon
    for case in cases:
        run, _ = next(case.iterate_runs(Reading(), 1e-7))
        assert run.settings.horizon == len(run.known_rewards) <= candidate.horizon
        assert replace(run.settings, horizon=candidate.horizon) == candidate


@pytest.mark.parametrize(
    ("candidate", "schedule"),
    [(SMALL_SCOPE, "queue"), (SMALL_SCOPE, "sweep-short"), (RESERVOIR_SCOPE, "sweep")],
)
def test_correct_policy_passes_repeated_runs(candidate, schedule):
    case = find_case(candidate, "first-pulls", 10_000)
    judges = play_runs(case, count(), schedule=schedule, risk=0.01)
    evidence = judges[-1].monitor.test.get_evidence()
    assert evidence.is_sufficient
    assert evidence.pull_count > 8_000


@pytest.mark.parametrize("seed_count", [1, 3])
def test_repeated_seeds_are_detected_and_end_in_one_long_run(seed_count):
    case = find_case(SMALL_SCOPE, "first-pulls", 8_000)
    judges = play_runs(case, (number % seed_count for number in count()), risk=0.01)
    assert len(judges) == seed_count + MAX_CONSECUTIVE_DUPLICATES + 2
    assert judges[-1].pull_count == 8_000


def test_repeated_runs_stop_at_the_time_limit():
    case = copy.replace(find_case(SMALL_SCOPE, "first-pulls", 8_000), max_seconds_per_pull=-1.0)
    (judge,) = play_runs(case, count())
    assert judge.monitor.test.get_evidence().pull_count == 150


@pytest.mark.parametrize("arm_count", [6, 20_000])
@pytest.mark.parametrize(
    ("get_preferred_slot", "message"),
    [
        (lambda sub: 0 if sub.clock == 0 else None, "start a sub-phase.*the incumbent"),
        (lambda sub: sub.totals.index(1) if sub.clock == sum(sub.totals) == 1 else None, "pull"),
    ],
    ids=["incumbent", "second-pull"],
)
def test_bias_in_one_early_pull_is_rejected(arm_count, get_preferred_slot, message):
    case = find_case(replace(SMALL_SCOPE, arms=arm_count), "first-pulls", 60_000)
    with pytest.raises(Stop) as stop:
        play_runs(case, count(), create_biased_allocator(get_preferred_slot, 0.4))
    assert stop.value.finding.invariant == "Allocation"
    assert re.search(message, stop.value.finding.message)


def test_preference_among_challengers_alone_is_rejected():
    class LastChallengerFirst(Thompson):
        def select_slot(self, sub):
            slot = super().select_slot(sub)
            return 2 if sub.clock == 0 and slot == 1 and self.rng.random() < 0.4 else slot

    case = find_case(replace(SMALL_SCOPE, arms=20_000), "first-pulls", 60_000)
    with pytest.raises(Stop) as stop:
        play_runs(case, count(), LastChallengerFirst)
    assert "first select a challenger" in stop.value.finding.message


def test_wrong_prior_is_rejected_in_one_run_of_a_narrow_scope():
    class JeffreysThompson(Thompson):
        def select_slot(self, sub):
            slots = zip(sub.totals, sub.counts, strict=True)
            samples = [self.rng.betavariate(0.5 + s, 0.5 + u - s) for s, u in slots]
            return samples.index(max(samples))

    with pytest.raises(Stop):
        play_runs(find_case(SMALL_SCOPE, "rare-successes", 40_000), [0], JeffreysThompson)
