"""`simulate` from Python: its measures, its validation, and its independence of the workers."""

import ctypes
import os
import threading
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from ucbm import UCB1, InputError, Thompson
from ucbm.experiments import (
    Algorithm,
    Estimate,
    Finite,
    Setting,
    instance_named,
    simulate,
    simulate_all,
)
from ucbm.experiments.algorithm import ALGORITHM_KINDS
from ucbm.experiments.local_workers import preserve_interrupts

LINEAR, I2 = instance_named("linear", 12), instance_named("I2")
TS_M = Setting(LINEAR, Algorithm("ucb-m", 3, "thompson"), horizon=50_000, runs=37, seed=5)


def assert_equal_runs(first, second):
    for first_array, second_array in zip(first.runs, second.runs, strict=True):
        np.testing.assert_array_equal(first_array, second_array)


def create_setting(name, horizon, runs):
    return Setting(
        LINEAR if ALGORITHM_KINDS[name].instance_type is Finite else I2,
        Algorithm(name),
        horizon,
        runs,
    )


@pytest.mark.parametrize("name", ALGORITHM_KINDS)
def test_result_arrays_are_consistent(name):
    result = simulate(create_setting(name, horizon=3001, runs=5))
    assert result.curves.shape == (5, 100)
    assert result.times[-1] == 3001
    assert (np.diff(result.curves) >= 0).all()
    assert result.regret.mean == pytest.approx(result.regrets.mean())
    assert result.regret.standard_error == pytest.approx(result.regrets.std(ddof=1) / 5**0.5)
    assert result.pulls.shape == result.means.shape == (5, result.setting.arm_count)
    if result.setting.arm_count:
        assert (result.pulls.sum(axis=1) == 3001).all()
        gaps = result.setting.instance.best - result.means
        assert result.regrets == pytest.approx((result.pulls * gaps).sum(axis=1))


def test_quantile_regret_is_measured_against_the_quantile():
    result = simulate(Setting(I2, Algorithm("qucb-m"), horizon=9000, runs=4))
    expected = (result.pulls * (0.75 - result.means)).sum(axis=1)
    assert result.quantile_curves(0.25)[:, -1] == pytest.approx(expected)
    assert result.quantile_regret(0.25).mean == pytest.approx(expected.mean())


def test_one_run_has_no_standard_error():
    regret = simulate(replace(TS_M, runs=1)).regret
    assert np.isnan(regret.standard_error)
    assert "±" not in str(regret)


def test_shuffling_keeps_ties_from_favouring_the_first_arm():
    pulls = simulate(Setting(Finite([1, 1, 1, 1]), Algorithm("ucb-m"), horizon=9, runs=2000)).pulls
    assert pulls.mean(axis=0) == pytest.approx([9 / 4] * 4, abs=0.2)


def test_results_depend_on_the_seed_and_not_on_jobs_runs_or_points():
    single_thread = simulate(TS_M, jobs=1)
    assert len(set(single_thread.regrets)) > 30
    assert_equal_runs(single_thread, simulate(TS_M, jobs=3))
    assert_equal_runs(single_thread, simulate(TS_M))
    assert list(simulate(replace(TS_M, runs=70, points=7)).regrets[:37]) == list(
        single_thread.regrets
    )
    assert not np.isin(simulate(replace(TS_M, seed=6)).regrets, single_thread.regrets).all()


@pytest.mark.parametrize(
    ("algorithm", "expected"),
    [
        (Algorithm("ucb-m", 3), 899.913212121217),
        (Algorithm("ucb-m", 4, "moss", schedule="queue"), 446.54739393939076),
        (Algorithm("ucb-m", 2, "thompson"), 232.12636363636426),
        (Algorithm("ucb-m", 12, "thompson"), 24.283212121212145),
        (Algorithm("qucb-m", 3, "thompson"), 3316.6381240717465),
        (Algorithm("constant-space"), 4069.874666665991),
        (Algorithm("qrm2"), 1829.9365011158486),
        (Algorithm("herschkorn"), 3244.7693905789984),
        (Algorithm("m-run"), 337.70350473786624),
    ],
    ids=str,
)
def test_seed_gives_the_regrets_of_version_0_1(algorithm, expected):
    instance = I2 if ALGORITHM_KINDS[algorithm.name].instance_type is not Finite else LINEAR
    result = simulate(Setting(instance, algorithm, 20_000, 30, seed=7))
    assert result.regret.mean == pytest.approx(expected, rel=1e-12)


def test_sweep_short_differs_from_sweep_only_with_a_top_up():
    def simulate_pulls(arm_count, schedule):
        algorithm = Algorithm("ucb-m", 3, "moss", schedule=schedule)
        return simulate(Setting(instance_named("linear", arm_count), algorithm, 500, 3)).pulls

    assert np.array_equal(simulate_pulls(7, "sweep"), simulate_pulls(7, "sweep-short"))
    assert not np.array_equal(simulate_pulls(6, "sweep"), simulate_pulls(6, "sweep-short"))


def test_jobs_starts_at_most_one_thread_for_each_core():
    thread_counts, initial_count = [], threading.active_count()
    simulate(TS_M, jobs=4096, progress=lambda _: thread_counts.append(threading.active_count()))
    assert max(thread_counts) <= initial_count + os.cpu_count()


def test_interrupt_in_a_compiler_callback_is_raised():
    @ctypes.CFUNCTYPE(None)
    def raise_interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), preserve_interrupts():
        raise_interrupt()


def test_progress_sums_to_the_pull_count():
    pull_counts = []
    simulate(TS_M, progress=pull_counts.append)
    assert len(pull_counts) > 1
    assert sum(pull_counts) == 37 * 50_000


@pytest.mark.parametrize("name", ["ucb-m", "herschkorn", "non-recalling"])
def test_memory_does_not_grow_with_the_horizon(name):
    def measure_peak_bytes(horizon):
        tracemalloc.start()
        simulate(create_setting(name, horizon, runs=1), jobs=1)
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak_bytes

    simulate(create_setting(name, horizon=1, runs=1))
    assert measure_peak_bytes(10_000_000) < measure_peak_bytes(1000) + 50_000


def test_counts_exceed_32_bits():
    setting = Setting(Finite([0.1, 0.9]), Algorithm("constant-space"), horizon=10**11, runs=1)
    assert simulate(setting).pulls.tolist() == [[608, 10**11 - 608]]


@pytest.mark.parametrize(
    ("name", "constant"), [("non-recalling", 2.0), ("m-run", 2.8), ("m-learning", 2.4)]
)
def test_berrys_rules_have_their_regret_at_the_papers_horizon(name, constant):
    """The first constant is published. The others are from an independent simulation."""
    mean, error = simulate(Setting(I2, Algorithm(name), 10**6, runs=1000, points=1)).regret
    assert mean / 1000 == pytest.approx(constant, abs=0.1 + 3 * error / 1000)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Algorithm("exp3"), "one of ucb-m"),
        (lambda: Algorithm("ucb-m", memory=1), "at least 2"),
        (lambda: Algorithm("ucb-m", alpha=0.3), "takes no alpha"),
        (lambda: Algorithm("ucb-m", allocator="greedy"), "one of ucb1"),
        (lambda: Algorithm("ucb-m", allocator="moss", eta=0.2), "eta requires allocator='ucb1'"),
        (lambda: Algorithm("ucb-m", eta=0), "above 0"),
        (lambda: Algorithm("ucb-m", schedule="stack"), "sweep"),
        (lambda: Algorithm("qucb-m", alpha=1), "between 0 and 1"),
        (lambda: Algorithm("herschkorn", memory=2), "takes no memory"),
        (lambda: Setting(I2, Algorithm("ucb-m"), 10, 1), "use one of qucb-m"),
        (lambda: Setting(LINEAR, Algorithm("qrm2"), 10, 1), "use one of ucb-m"),
        (lambda: Setting(I2, Algorithm("qucb-m", alpha=0.9), 10, 1), "smaller alpha"),
        (lambda: Setting("linear", Algorithm("ucb-m"), 10, 1), "instance_named"),
        (lambda: Setting(LINEAR, "ucb-m", 10, 1), "Algorithm"),
        (lambda: replace(TS_M, horizon=10**11 + 1), "at most"),
        (lambda: replace(TS_M, horizon=1e3), "integer"),
        (lambda: replace(TS_M, runs=0), "at least 1"),
        (lambda: replace(TS_M, seed=-1), "at least 0"),
        (lambda: replace(TS_M, runs=10**7), "must be at most 250,000,000"),
        (lambda: simulate(TS_M, jobs=0), "jobs must be at least 1"),
        (lambda: simulate(TS_M, jobs=2, cluster="127.0.0.1:1"), "mutually exclusive"),
        (lambda: Algorithm("ucb-m", allocator=UCB1), "or an Allocator instance"),
        (lambda: Algorithm("ucb-m", allocator=UCB1(), eta=2), "eta requires"),
        (lambda: Algorithm("ucb-m", allocator=Thompson(seed=1)), "seed of the Setting"),
        (lambda: Algorithm("custom", 2, factory=print), "takes no memory"),
        (lambda: simulate([TS_M]), "simulate_all"),
        (lambda: simulate_all(TS_M), "must be a list"),
        (lambda: simulate_all([replace(TS_M, runs=10**6)] * 3), "over all settings"),
    ],
)
def test_invalid_setting_is_rejected(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize(
    ("mean", "standard_error", "expected"),
    [
        (3327.24, 53.91, "3,327.2 ± 53.9"),
        (9.8184, 0.04045, "9.818 ± 0.040"),
        (0.009912, 0.000321, "0.00991 ± 0.00032"),
        (-0.009912, np.nan, "-0.0099"),
        (0.01, 0.0, "0.010 ± 0.000"),
        (200.0, 4e-17, "200.0 ± 0.0"),
        (-3e-14, 4e-17, "0.0 ± 0.0"),
    ],
)
def test_small_estimate_is_not_displayed_as_zero(mean, standard_error, expected):
    assert str(Estimate(mean, standard_error)) == expected
