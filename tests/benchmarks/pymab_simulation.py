"""pymab's part of engine_speed.py, as a separate script that another Python version can run.

It simulates UCB1 on the means given, and prints its version and million pulls for each CPU second.
"""

import sys
from time import process_time
from timeit import repeat

import numpy as np
import pymab
from pymab.policies import UCBPolicy

HORIZON = 200_000

means = np.array(sys.argv[1:], dtype=float)
experiment = pymab.Experiment(
    environment=pymab.BanditEnvironment(means, pymab.BernoulliReward()),
    policies={"UCB1": UCBPolicy(n_arms=len(means))},
    config=pymab.ExperimentConfig(horizon=HORIZON, n_replicates=1, seed=0, backend="rust"),
)
seconds = min(repeat(experiment.run, timer=process_time, number=1, repeat=3))
print(pymab.__version__, HORIZON / seconds / 1e6)
