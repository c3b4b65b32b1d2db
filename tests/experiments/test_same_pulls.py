"""On the same arms and rewards, the engine makes the reference's pulls, one for one."""

from collections import defaultdict
from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ucbm import MOSS, QUCBM, UCB1, UCBM, baselines
from ucbm.experiments import Algorithm, Finite, Reservoir, Setting, instance_named
from ucbm.experiments.engine.runner import run_compiled
from ucbm.experiments.random_streams import create_run_generator

BATCH_SIZE = 21  # Enough for lockstep, and not a multiple of the vector length.


def iterate_splitmix64(state):
    """Yield the outputs of the published generator, computed in Python integers."""
    for step in count(1):
        z = (state + step * 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        yield z ^ z >> 31


def create_reference(setting):
    a, horizon = setting.algorithm, setting.horizon
    allocator = MOSS() if a.allocator == "moss" else UCB1(a.eta or 1)
    return {
        "ucb-m": lambda: UCBM(setting.arm_count, a.memory, allocator, a.schedule, horizon),
        "unconstrained": lambda: baselines.unconstrained(setting.arm_count, allocator, horizon),
        "constant-space": lambda: baselines.UCBConstantSpace(setting.arm_count, horizon),
        "qucb-m": lambda: QUCBM(a.memory, a.alpha, allocator, a.schedule, horizon),
        "qucb-m-constant-space": lambda: baselines.qucb_m_over_constant_space(a.memory, a.alpha),
        "qrm2": lambda: baselines.QRM2(a.alpha),
        "herschkorn": baselines.Herschkorn,
        "m-run": lambda: baselines.MRun(horizon),
        "non-recalling": lambda: baselines.NonRecallingMRun(horizon),
        "m-learning": lambda: baselines.MLearning(horizon),
    }[a.name]()


def assert_same_pulls(instance, algorithm, horizon, seed):
    """Compare one run with the reference, alone (in streaks) and in a batch (in lockstep).

    The regret is recorded after every pull, which shows the mean of each pulled arm.
    """
    setting = Setting(instance, algorithm, horizon, runs=BATCH_SIZE, seed=seed, points=horizon)
    run_index = seed % BATCH_SIZE
    (curve,), (pulls,), (pool,) = run_compiled(setting, range(run_index, run_index + 1))
    batch = run_compiled(setting, range(BATCH_SIZE))
    np.testing.assert_array_equal(batch.curves[run_index], curve)
    np.testing.assert_array_equal(batch.pulls[run_index], pulls)

    rng = create_run_generator(seed, run_index)
    bits = iterate_splitmix64(rng.bit_generator.random_raw() >> 1)
    if isinstance(instance, Finite):
        order = rng.permutation(setting.arm_count)
        means, column_arms = instance.means[order], np.argsort(order)
    elif setting.arm_count:
        means = instance.draw_means(rng, setting.arm_count)
        column_arms = np.argsort(-means, kind="stable")
        assert list(pool) == list(means[column_arms])
    else:
        means, column_arms = defaultdict(lambda: instance.draw_means(rng, 1)[0]), []
    policy, arms = create_reference(setting), []
    for _ in range(horizon):
        arms.append(policy.select())
        policy.update((next(bits) >> 11) / 2**53 < means[arms[-1]])

    gaps = [instance.best - means[arm] for arm in arms]
    np.testing.assert_allclose(np.diff(curve, prepend=0), gaps, rtol=0, atol=1e-9)
    assert list(pulls) == list(np.bincount(arms, minlength=setting.arm_count)[column_arms])


seeds = st.integers(0, 2**32)
horizons = st.integers(1, 60) | st.sampled_from(range(61, 4000))
means = st.sampled_from([0, 0.01, 0.5, 0.98, 0.99, 1]) | st.integers(0, 1000).map(lambda n: n / 1e3)
finite_instances = st.lists(means, min_size=1, max_size=14).map(Finite)
reservoirs = st.builds(
    Reservoir, st.sampled_from([0.5, 1, 9]), st.sampled_from([0.3, 1, 2]), st.sampled_from([0.6, 1])
)
etas = st.sampled_from([1, 0.2, 3, 1e-3, 1e-14, 1e-300, 1e9, 1e15, 9e29])
allocations = st.just({"allocator": "moss"}) | st.fixed_dictionaries({"eta": etas})
schedules = st.sampled_from(["sweep", "sweep-short", "queue"])
alphas = st.sampled_from(["0.205", "0.347", "0.2", "0.5"])


def test_the_rewards_come_from_splitmix64():
    bits = iterate_splitmix64(1234567)
    assert [next(bits), next(bits)] == [6457827717110365317, 3203168211198807973]


@settings(max_examples=200)
@given(finite_instances, st.integers(2, 8), allocations, schedules, horizons, seeds)
def test_ucb_m(instance, memory, allocation, schedule, horizon, seed):
    algorithm = Algorithm("ucb-m", memory, schedule=schedule, **allocation)
    assert_same_pulls(instance, algorithm, horizon, seed)


@given(finite_instances, allocations, horizons, seeds)
def test_unconstrained(instance, allocation, horizon, seed):
    assert_same_pulls(instance, Algorithm("unconstrained", **allocation), horizon, seed)


@given(reservoirs, st.integers(2, 5), allocations, alphas, schedules, horizons, seeds)
def test_qucb_m(instance, memory, allocation, alpha, schedule, horizon, seed):
    algorithm = Algorithm("qucb-m", memory, alpha=alpha, schedule=schedule, **allocation)
    assert_same_pulls(instance, algorithm, horizon, seed)


@given(st.lists(means, min_size=1, max_size=4).map(Finite), horizons, st.integers(1, 4), seeds)
def test_constant_space(instance, horizon, multiplier, seed):
    assert_same_pulls(instance, Algorithm("constant-space"), horizon * multiplier, seed)


@pytest.mark.parametrize(
    "name", ["qucb-m-constant-space", "qrm2", "herschkorn", "m-run", "non-recalling", "m-learning"]
)
@settings(max_examples=25)
@given(instance=reservoirs, horizon=horizons, seed=seeds)
def test_baselines_for_a_reservoir(name, instance, horizon, seed):
    assert_same_pulls(instance, Algorithm(name), horizon, seed)


@pytest.mark.parametrize("eta", [1e-15, 1e14, 1e15, 3e15])
def test_comparisons_that_depend_on_rounding_match_the_reference(eta):
    assert_same_pulls(instance_named("linear", 9), Algorithm("ucb-m", 5, eta=eta), 5000, seed=0)


@pytest.mark.parametrize(
    ("instance", "algorithm"),
    [
        (instance_named("linear"), Algorithm("ucb-m", 2)),
        (instance_named("linear"), Algorithm("ucb-m", 20, "moss")),
        (instance_named("linear"), Algorithm("ucb-m", 50, "moss", schedule="sweep-short")),
        (instance_named("linear"), Algorithm("unconstrained", eta=3)),  # Reaches MAX_STEP_COUNT.
        (instance_named("linear", 10), Algorithm("constant-space")),
        (instance_named("power-0.6"), Algorithm("ucb-m", 20, eta=0.2)),
        (Finite([0.5, 0.499, 0.48]), Algorithm("unconstrained")),
        (Finite([0.5, 0.499, 0.48]), Algorithm("unconstrained", allocator="moss")),
        (instance_named("I4"), Algorithm("qucb-m", 10, alpha=0.347)),
        (instance_named("I2"), Algorithm("qucb-m-constant-space", 2, alpha=0.1)),
    ],
    ids=str,
)
def test_long_runs_with_long_streaks(instance, algorithm):
    assert_same_pulls(instance, algorithm, horizon=40_000, seed=1)
