"""Users' allocators, schedules and policies run on the compiled engine's arms and rewards."""

import os
import subprocess
import sys
import threading
from dataclasses import dataclass, replace
from functools import partial
from math import inf, log, sqrt

import numpy as np
import pytest

from ucbm import MOSS, UCB1, UCBM, Allocator, InputError, Thompson
from ucbm.algorithms.schedules import Queue, Sweep
from ucbm.baselines import Herschkorn, MLearning
from ucbm.experiments import (
    Algorithm,
    Reservoir,
    Setting,
    UserCodeError,
    instance_named,
    simulate,
    simulate_all,
)
from ucbm.experiments.export import get_setting_fields

LINEAR, I2 = instance_named("linear", 8), instance_named("I2")
requires_two_cores = pytest.mark.skipif(os.process_cpu_count() < 2, reason="needs two cores")
SCRIPT = """
from ucbm import MOSS, UCBM
from ucbm.experiments import Algorithm, Setting, instance_named, simulate_all

class Custom(MOSS):
    pass

algorithms = Algorithm("ucb-m", 3, Custom()), lambda k, t, rng: UCBM(k, 3, Custom())
settings = [Setting(instance_named("linear", 8), a, 4000, 8) for a in algorithms]
for result in simulate_all(settings, jobs=2):
    print(result.regrets.tolist())
"""


@dataclass
class CustomUCB1(Allocator):
    scale: float = 1.0

    def reindex(self, sub, changed):
        width = self.scale * sqrt(2 * log(sub.clock))
        statistics = zip(sub.totals, sub.counts, strict=True)
        sub.indices = [s / u + width / sqrt(u) if u else inf for s, u in statistics]


class FixedPolicy:
    def __init__(self, arm):
        self.arm = arm

    def select(self):
        return self.arm

    def update(self, reward):
        pass


@pytest.mark.parametrize(
    ("instance", "custom", "built_in"),
    [
        (LINEAR, Algorithm("ucb-m", 3, CustomUCB1()), Algorithm("ucb-m", 3)),
        (LINEAR, Algorithm("unconstrained", None, CustomUCB1()), Algorithm("unconstrained")),
        (I2, Algorithm("qucb-m", 3, CustomUCB1(0.2)), Algorithm("qucb-m", 3, eta=0.2)),
        (LINEAR, Algorithm("ucb-m", eta=0.5, schedule=Sweep()), Algorithm("ucb-m", eta=0.5)),
        (
            I2,
            Algorithm("qucb-m", 2, "moss", schedule=Queue()),
            Algorithm("qucb-m", 2, "moss", schedule="queue"),
        ),
        (LINEAR, lambda arms, horizon, rng: UCBM(arms, 4, MOSS()), Algorithm("ucb-m", 4, "moss")),
    ],
)
def test_custom_equivalent_has_the_built_in_regrets(instance, custom, built_in):
    settings = [Setting(instance, algorithm, 17_000, 2, seed=3) for algorithm in (custom, built_in)]
    assert [setting.algorithm.is_compiled for setting in settings] == [False, True]
    actual, expected = simulate_all(settings)
    np.testing.assert_array_equal(actual.regrets, expected.regrets)
    np.testing.assert_array_equal(actual.pulls, expected.pulls)
    np.testing.assert_array_equal(actual.means, expected.means)
    np.testing.assert_allclose(actual.curves, expected.curves, rtol=1e-10)


@pytest.mark.parametrize("reservoir", [I2, Reservoir(0.01, 0.01), Reservoir(1e9, 1e9, 0.5)])
@pytest.mark.parametrize(
    ("name", "create_policy"), [("herschkorn", Herschkorn), ("m-learning", MLearning)]
)
def test_factory_gets_the_engines_reservoir_arms(reservoir, name, create_policy):
    def factory(arms, horizon, rng):
        assert arms is None
        rng.random(9)  # The policy's draws must not change the arms.
        return create_policy(horizon)

    actual, expected = (simulate(Setting(reservoir, a, 900, 4)) for a in (factory, Algorithm(name)))
    np.testing.assert_allclose(actual.curves, expected.curves, rtol=1e-10, atol=1e-12)


class StatefulAllocator(CustomUCB1):
    def reindex(self, sub, changed):
        self.scale *= 0.99
        super().reindex(sub, changed)


class CustomThompson(Thompson):
    pass


@pytest.mark.parametrize(
    "algorithm",
    [
        lambda arms, horizon, rng: UCBM(arms, 3, Thompson(rng=rng)),
        Algorithm("ucb-m", 3, "thompson", schedule=Sweep()),
        Algorithm("ucb-m", 3, CustomThompson()),
        Algorithm("ucb-m", 3, StatefulAllocator()),
    ],
)
def test_run_depends_only_on_the_seed_and_its_index(algorithm):
    setting = Setting(LINEAR, algorithm, 200, 6)
    regrets = simulate(setting).regrets.tolist()
    assert len(set(regrets)) > 3
    assert simulate(replace(setting, runs=3)).regrets.tolist() == regrets[:3]
    assert simulate(replace(setting, seed=1)).regrets.tolist() != regrets


@requires_two_cores
@pytest.mark.parametrize("arguments", [["script.py"], ["-c", SCRIPT]], ids=["script", "no file"])
def test_classes_and_lambdas_of_main_run_in_processes(tmp_path, arguments):
    (tmp_path / "script.py").write_text(SCRIPT)
    expected = simulate(Setting(LINEAR, Algorithm("ucb-m", 3, "moss"), 4000, 8)).regrets.tolist()
    process = subprocess.run(
        [sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    assert (process.stdout, process.stderr) == (f"{expected}\n" * 2, "")


def test_exception_names_the_run_the_pull_and_the_line():
    class Faulty(Allocator):
        def reindex(self, sub, changed):
            sub.indices[0] = 1 / (5 - sub.clock)

    pattern = (
        r"Faulty-M \(M = 2\) failed in run 0 at pull 5: ZeroDivisionError: division by zero "
        r"\(.*test_python_runner.py, line \d+, in reindex\)"
    )
    with pytest.raises(UserCodeError, match=pattern) as caught:
        simulate(Setting(LINEAR, Algorithm("ucb-m", 2, Faulty()), 100, 3))
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


@requires_two_cores
@pytest.mark.parametrize(
    ("factory", "message"),
    [
        (lambda *_: {}["key"], "failed in run 0 before its first pull: KeyError: 'key'"),
        (lambda *_: os._exit(1), "worker process exited"),
    ],
)
def test_failure_in_a_worker_process_is_reported(factory, message):
    with pytest.raises(UserCodeError, match=message):
        simulate(Setting(LINEAR, factory, 100_000, 2), jobs=2)


@requires_two_cores
def test_unpicklable_factory_runs_only_in_this_process():
    factory = partial(lambda lock, *_: FixedPolicy(np.int64(0)), threading.Lock())
    setting = Setting(LINEAR, factory, 250_000, 2)
    assert simulate(setting).pulls.max(axis=1).tolist() == [250_000] * 2
    with pytest.raises(InputError, match=r"cannot pickle.*Use jobs=1"):
        simulate(setting, jobs=2)


@pytest.mark.parametrize(
    ("instance", "factory", "message"),
    [
        (LINEAR, lambda *_: None, "must return a policy with select and update, got None"),
        (LINEAR, lambda arms: None, "takes 1 positional argument but 3 were given"),
        (LINEAR, lambda *_: FixedPolicy(8), "must be below 8, got 8"),
        (LINEAR, lambda *_: FixedPolicy(-1), "must be at least 0, got -1"),
        (LINEAR, lambda *_: FixedPolicy(1.0), "must be an integer, got 1.0"),
        (I2, lambda *_: FixedPolicy(10**12), "must be below 10,000,000"),
    ],
)
def test_invalid_policy_is_rejected(instance, factory, message):
    with pytest.raises(UserCodeError, match=message):
        simulate(Setting(instance, factory, 10, 1))


def test_built_in_allocator_instances_are_compiled():
    assert Algorithm("ucb-m", 3, UCB1(0.2)) == Algorithm("ucb-m", 3, "ucb1", 0.2)
    assert Algorithm("ucb-m", 3, MOSS()) == Algorithm("ucb-m", 3, "moss")
    assert Algorithm("ucb-m", 3, Thompson()) == Algorithm("ucb-m", 3, "thompson")


def test_custom_components_are_named_by_class_and_attributes():
    setting = Setting(LINEAR, Algorithm("ucb-m", 3, CustomUCB1(0.5), schedule=Queue()), 10, 1)
    assert str(setting.algorithm) == "CustomUCB1(scale=0.5)-M (M = 3, Queue(next_unseen_arm=1))"
    assert get_setting_fields(setting)["allocator"] == "CustomUCB1(scale=0.5)"
    assert str(Setting(LINEAR, partial(FixedPolicy), 10, 1).algorithm) == "FixedPolicy"
    assert str(Algorithm("ε-greedy\x1b", factory=FixedPolicy)) == r"ε-greedy\x1b"


def test_labels_include_numpy_scalars_and_the_arguments_of_a_partial():
    assert Algorithm("ucb-m", 3, CustomUCB1(np.float32(0.1))).title == "CustomUCB1(scale=0.1)-M"
    factory = partial(FixedPolicy, np.int64(3), [], epsilon=0.05)
    assert str(Setting(LINEAR, factory, 10, 1).algorithm) == "FixedPolicy(3, epsilon=0.05)"
