"""The proofs' quantities, compared with runs of the reference."""

from fractions import Fraction
from itertools import product
from math import ceil, log2, sqrt
from random import Random
from statistics import fmean

import pytest

from proofs.prover.intervals import compute_enclosure
from proofs.prover.terms import make_term
from proofs.theorems import instances, phases, pool_miss, rounds, run_model
from proofs.theorems.gamma import GAMMA
from tests.support.policies import run_policy
from ucbm import QUCBM, UCBM, InputError, RoundStarted, SubPhaseStarted
from ucbm.experiments.instances import instance_named


def evaluate_term(formula, **values):
    return float(compute_enclosure(formula.substitute_values(values)).low)


def run_bernoulli(policy, means, pulls, rng):
    """Return the arms pulled, with Bernoulli rewards."""
    return run_policy(policy, lambda arm: float(rng.random() < means[arm]), pulls)


def list_subphases(means, memory, pulls, rng, schedule="sweep"):
    events = []
    run_bernoulli(
        UCBM(len(means), memory, schedule=schedule, observer=events.append), means, pulls, rng
    )
    return [event for event in events if isinstance(event, SubPhaseStarted)]


@pytest.mark.parametrize(("arms", "memory"), [(3, 2), (6, 3), (8, 4)])
def test_phase_starts_match_closed_form(arms, memory):
    pulls = 0
    for started in list_subphases([0.5] * arms, memory, 3000, Random(0)):
        assert started.budget == evaluate_term(phases.get_budget(started.phase), M=memory)
        if started.subphase == 0:
            power_order = phases.get_budget(started.phase) - phases.get_budget(1)
            assert pulls == evaluate_term(phases.get_h0() * power_order, K=arms, M=memory)
            shortest = max(pulls + 1, arms * memory // 2 + 1)
            assert started.phase <= ceil(log2(2 * shortest / (memory * arms)))
        pulls += started.budget
    assert started.phase >= 5


@pytest.mark.parametrize("schedule", ["sweep", "sweep-short", "queue"])
def test_the_gap_is_bounded_on_real_paths(schedule):
    rng, gap_sum = Random(1), []
    for _ in range(30):
        means = [rng.uniform(0.4, 0.6) for _ in range(6)]
        path = list_subphases(means, 2, 600, rng, schedule)
        bests = [max(means[arm] for arm in started.memory) for started in path]
        losses = [
            best - means[after.memory[0]] for best, after in zip(bests, path[1:], strict=False)
        ]
        for n, started in enumerate(path):
            if started.phase >= 2:
                simple_regret_sum = sum(
                    losses[i] for i in range(n) if path[i].phase >= started.phase - 1
                )
                gap_sum.append(max(means) - bests[n])
                assert gap_sum[-1] <= simple_regret_sum + 1e-12
    assert max(gap_sum) > 0


def test_ucb1_meets_its_cited_bound():
    means, pulls = (0.0, 1.0), 30_000
    regret = run_bernoulli(UCBM(2, 2), means, pulls, Random(2)).count(0)
    bound = evaluate_term(run_model.get_ucb1_bound(make_term(2), make_term(pulls)))
    assert regret <= bound <= 18 * sqrt(2 * pulls * log2(pulls))
    assert bound < pulls / 2  # So pulling at random would fail.


def test_simple_regret_meets_cited_bound():
    """On one instance only, and with C = 1, which a uniform recommendation would not meet."""
    means, pulls, rng = (0.1, 0.9), 400, Random(3)
    runs = [run_bernoulli(UCBM(2, 2), means, pulls, rng) for _ in range(20)]
    simple_regret = fmean(max(means) - means[max((0, 1), key=arms.count)] for arms in runs)
    assert (
        simple_regret <= evaluate_term(run_model.get_paper_error(make_term(pulls)), M=2, C=1) < 0.4
    )


@pytest.mark.parametrize(("alpha", "rho"), list(product(("0.205", "0.347"), ("0.4", "0.6"))))
def test_real_rounds_meet_lemmas_c_1_and_c_2(alpha, rho):
    events = []
    run_bernoulli(QUCBM(2, alpha, observer=events.append), [0.5] * 100, 5000, Random(4))
    values = {"M": 2, "alpha": Fraction(alpha), "rho": Fraction(rho)}
    alpha, rho, cost, long_rounds = float(alpha), float(rho), 0, 0
    for number, length, pool_size in (event for event in events if isinstance(event, RoundStarted)):
        assert length == evaluate_term(rounds.get_round_length(number), **values)
        assert pool_size == evaluate_term(rounds.get_pool_size(make_term(length)), **values)
        if length >= evaluate_term(pool_miss.THRESHOLD, **values):
            long_rounds += 1
            assert pool_size >= alpha * log2(length) / ((1 + evaluate_term(GAMMA)) * rho)
        cost += length * (1 - rho) ** pool_size
        assert cost <= evaluate_term(pool_miss.get_miss_bound(make_term(length)), **values)
    assert long_rounds >= 3


def test_the_librarys_instances_have_the_proved_means():
    linear = [evaluate_term(instances.get_linear_mean(10, i)) for i in range(1, 11)]
    assert list(instance_named("linear", 10).means) == pytest.approx(linear)
    for shape in "0.3", "0.6":
        power = [
            evaluate_term(instances.get_power_mean(10, i, Fraction(shape))) for i in range(2, 11)
        ]
        assert list(instance_named(f"power-{shape}", 10).means) == pytest.approx([0.99, *power])

    maximum_arm_count = ceil(evaluate_term(instances.SPAN ** (1 / Fraction("0.6"))))
    assert instance_named("power-0.6", maximum_arm_count).means.argmax() == 0
    with pytest.raises(InputError):
        instance_named("power-0.6", maximum_arm_count + 1)
