"""Each invariant can fail, and a violation names the invariant that is broken."""

from dataclasses import FrozenInstanceError
from itertools import combinations, product

import pytest
from msgspec.structs import replace

from tests.support.runs import build_settings, draw_continuous, generate_pulls
from ucbm.algorithms.invariants import Invariant
from ucbm.conformance.cases.round_plans import ROUNDINGS
from ucbm.conformance.diagnosis.faults import FAULTS
from ucbm.conformance.diagnosis.rules import Rules, compute_ucb1_bonus
from ucbm.conformance.monitoring import violations
from ucbm.conformance.monitoring.judge import judge_pulls
from ucbm.conformance.monitoring.observed_run import ObservedPull, Sample
from ucbm.testing import Judge, Reading, Stop

THOMPSON = build_settings("thompson", arms=3, memory=2)
UCB1 = build_settings(arms=3, memory=2)
UNIFORM_SAMPLES = [Sample(1, 1, 0.9), Sample(1, 1, 0.1)]
FIRST_SUBPHASE = [0, 1] * 4


def find_violation(settings, steps):
    """A step is an arm with reward 0.5, an ObservedPull, or a list that announces a memory."""
    judge = Judge(settings, risk=1e-300)
    try:
        for step in steps:
            if isinstance(step, list):
                judge.announce(step)
            else:
                judge.pull(*(step if isinstance(step, ObservedPull) else (step, 0.5)))
    except Stop as stop:
        return judge.violation, stop.finding
    return None, None


# fmt: off
EXAMPLES = [
    (THOMPSON, [[0, 1, 2]], violations.OversizedMemory, "3 slots, but M = 2"),
    (THOMPSON, [[1, 1]], violations.DuplicateArm, "arm 1 in two slots"),
    (THOMPSON, [[0, 1], 2], violations.ArmOutsideMemory, "arm 2 is pulled while"),
    (UCB1, [0, 1, 2], violations.ArmOutsideMemory, "holds arms 0, 1"),
    (THOMPSON, [[0]], violations.UndersizedMemory, "1 arms, expected 2"),
    (THOMPSON, [[0, 1], *[0] * 8, [0, 1]], violations.UncoveredArms, "not yet in memory: 2"),
    (THOMPSON, [[0, 1], *[0] * 7, [0, 2]], violations.WrongSubPhaseLength, "7 pulls, expected 8"),
    (THOMPSON, [[0, 1], *[0] * 9, [0, 2]], violations.WrongSubPhaseLength, "9 pulls, expected 8"),
    (THOMPSON, [[0, 1], *[0] * 9, 1], violations.WrongSubPhaseLength, "at least 10 pulls"),
    (UCB1, [*FIRST_SUBPHASE[:6], 2], violations.WrongSubPhaseLength, "6 pulls, expected 8"),
    (THOMPSON, [[0, 1], *[0] * 8, [1, 2]], violations.MissingIncumbent, "played arm 0 most"),
    (THOMPSON, [*[0] * 7, 1, 1], violations.DisplacedIncumbent, "arm 1 stays in memory"),
    (UCB1, [0, 0], violations.IncompleteOpening, "arm 0 is pulled twice"),
    (UCB1, [[0, 1], 1, 1], violations.IncompleteOpening, "arm 1 is pulled twice"),
    (build_settings(memory=4), [0, 1, 2, 0], violations.IncompleteOpening, "each of its 4 arms"),
    (UCB1, [0, 1, 0, 0], violations.LowerIndex, "but arm 1 has 1.9823038"),
    (THOMPSON, [ObservedPull(0, 1, UNIFORM_SAMPLES), ObservedPull(0, 1, [Sample(2, 1, 0.9)])],
     violations.WrongPosteriors, "posteriors are Beta(1, 1), Beta(2, 1)"),
    (THOMPSON, [ObservedPull(0, 1, UNIFORM_SAMPLES),
                ObservedPull(0, 1, [Sample(2, 1, 0.2), Sample(1, 1, 0.3)])],
     violations.LowerSample, "highest sample was of Beta(1, 1)"),
    (THOMPSON, [0, ObservedPull(0, 1, UNIFORM_SAMPLES)], violations.UnexpectedSamples, "none"),
    (THOMPSON, [-1], violations.ArmOutsidePool, "the arms are 0 to 2"),
    (build_settings(arms=None, memory=2), [6], violations.ArmOutsidePool, "the arms are 0 to 5"),
]
# fmt: on


@pytest.mark.parametrize(("settings", "steps", "violation_type", "message"), EXAMPLES)
def test_violation_has_type_invariant_and_message(settings, steps, violation_type, message):
    violation, finding = find_violation(settings, steps)
    assert type(violation) is violation_type
    assert (finding.invariant, finding.place) == violation_type.invariant.value
    assert message in finding.message
    with pytest.raises(FrozenInstanceError):
        violation.arm = 0


def test_every_invariant_has_a_failing_example():
    assert {example[2].invariant for example in EXAMPLES} == set(Invariant)


def test_thompson_fails_only_if_no_unobserved_arms_explain_it():
    """Compare with a search of all memories, for the ways to play two phases on three arms."""
    arms, pairs = range(3), [*combinations(range(3), 2)]
    plays = [(a,) for a in arms] + pairs + [(a, a, a, b) for a, b in product(arms, arms) if a != b]
    verdicts = set()
    for run in product([(0,), (0, 1), (0, 0, 0, 1)], plays, plays, plays):
        most_played = [
            {arm for arm in play if play.count(arm) == max(map(play.count, play))} for play in run
        ]
        is_possible = any(
            all(best & set(memory) for best, memory in zip(most_played, memories[1:], strict=False))
            and len({*memories[0], *memories[1]}) == len({*memories[2], *memories[3]}) == 3
            for memories in product(*([p for p in pairs if set(play) <= set(p)] for play in run))
        )
        budgets = zip(run, (8, 8, 16, 16), strict=True)
        pulls = [arm for play, budget in budgets for arm in play * (budget // len(play))]
        assert (find_violation(THOMPSON, pulls)[0] is None) == is_possible, run
        verdicts.add(is_possible)
    assert verdicts == {True, False}


FAULTS_BY_INVARIANT = {
    "Bounded memory": ["m-challengers"],
    "Coverage": ["same-challengers"],
    "Doubling": [
        "never-doubles",
        "doubles-late",
        "doubles-each-subphase",
        "doubles-from-start",
        "linear-budget",
        "one-pull-long",
        "one-pull-short",
    ],
    "Forwarding": ["forwards-last-pulled", "incumbent-for-life", "incumbent-reset"],
    "Allocation": ["keeps-incumbent", "counts-from-one", "opening-unpaid"],
    "Pool": ["arms-from-one"],
}


@pytest.mark.parametrize("allocator", ["ucb1", "moss", "thompson"])
@pytest.mark.parametrize(
    ("invariant", "fault"),
    [(invariant, fault) for invariant, faults in FAULTS_BY_INVARIANT.items() for fault in faults],
)
def test_pulls_alone_name_the_broken_invariant(invariant, fault, allocator):
    settings = build_settings(allocator, arms=9, memory=3, horizon=3_000)
    pulls = generate_pulls(settings, FAULTS[fault].rules, seed=2, has_samples=True)
    assert judge_pulls(settings, Reading(), pulls).invariant == invariant


@pytest.mark.parametrize("allocator", ["ucb1", "moss"])
@pytest.mark.parametrize(
    "fault", ["never-doubles", "doubles-late", "one-pull-long", "one-pull-short"]
)
def test_wrong_budget_is_doubling_without_look_ahead(fault, allocator):
    settings = build_settings(allocator)
    _, finding = find_violation(settings, generate_pulls(settings, FAULTS[fault].rules))
    assert finding.invariant == "Doubling"


@pytest.mark.parametrize("length", [11, 13, 19, 22, 41])
def test_any_wrong_first_budget_is_measured(length):
    settings = build_settings(arms=7)
    pulls = generate_pulls(settings, Rules(initial_budget=lambda _: length), draw_continuous)
    finding = judge_pulls(settings, Reading(), pulls)
    assert f"starts at pull 1 makes {length} pulls, expected 15" in finding.message


def test_wrong_pull_near_a_subphase_of_one_pull_is_a_finding():
    settings = replace(build_settings(arms=None, memory=2, horizon=300), alpha="0.168")
    pulls = [*generate_pulls(settings, Rules(plan=ROUNDINGS[3]))]
    wrong_pulls = pulls[:169] + [ObservedPull(0, 0.0)] * 40
    assert judge_pulls(settings, Reading(), wrong_pulls).step > 169


def test_round_that_ends_early_is_doubling():
    settings = build_settings(arms=None, memory=2)
    pulls = [*generate_pulls(settings, draw_reward=draw_continuous)]
    finding = judge_pulls(settings, Reading(), pulls[:110] + pulls[140:])
    assert finding.invariant == "Doubling"
    assert "a round starts at pull 111, expected pull 141" in finding.message


def test_pool_that_lacks_an_arm_is_coverage():
    settings = build_settings(arms=None, memory=2)
    finding = judge_pulls(settings, Reading(), generate_pulls(settings, FAULTS["pool-floor"].rules))
    assert finding.invariant == "Coverage"
    assert "not yet in memory: 5" in finding.message


def test_one_reading_must_explain_the_whole_run():
    settings = build_settings(arms=3, horizon=2_000)
    scale = Reading(log_base=2).width_scale

    def compute_bonus(context, count):
        return compute_ucb1_bonus(context, count) * (scale if context.clock > 500 else 1)

    finding = judge_pulls(
        settings, Reading(), generate_pulls(settings, Rules(ucb1_bonus=compute_bonus))
    )
    assert (finding.invariant, finding.step > 500) == ("Allocation", True)


def test_tolerance_admits_fixed_point():
    settings = build_settings()
    pulls = [*generate_pulls(settings, Rules(combine=lambda mean, bonus: (mean + bonus) // 2**-8))]
    assert judge_pulls(settings, Reading(), pulls).invariant == "Allocation"
    assert judge_pulls(settings, Reading(tolerance=2**-8), pulls) is None


def test_sweep_exceeds_the_window_of_queue():
    settings = build_settings(arms=4, memory=2, horizon=2_000)
    pulls = [*generate_pulls(settings, draw_reward=lambda rng, _: rng.random())]
    assert judge_pulls(settings, Reading(schedule="sweep"), pulls) is None
    finding = judge_pulls(settings, Reading(schedule="queue"), pulls)
    assert finding.invariant == "Coverage"
    assert "out of memory for longer than queue allows" in finding.message
