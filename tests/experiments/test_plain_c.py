"""The C baseline of the engine's benchmark simulates the same algorithms."""

import shutil

import pytest
from scipy import stats

from tests.benchmarks.engine_speed import VARIANTS, simulate_in_c
from ucbm.experiments import Algorithm, Setting, instance_named, simulate


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)
def test_regret_has_the_engines_distribution(variant):
    for instance, algorithm in [
        (instance_named("linear", 8), Algorithm("ucb-m", 4, **variant)),
        (instance_named("I2"), Algorithm("qucb-m", 2, alpha=0.347, **variant)),
    ]:
        setting = Setting(instance, algorithm, horizon=2000, runs=400, seed=1)
        c_regrets = [simulate_in_c(setting, run_index) for run_index in range(setting.runs)]
        assert stats.ks_2samp(simulate(setting).regrets, c_regrets).pvalue > 1e-3
