"""pymab's part of select_update.py, in its own file so that another Python can run it.

It prints pymab's version, and then answers each line "ALLOCATOR M" with the rate of one new run.
"""

import sys
from functools import partial
from importlib.metadata import version

import numpy as np
from pymab.policies import BernoulliThompsonSamplingPolicy, MOSSPolicy, Policy, UCBPolicy
from workload import MEANS, PULL_COUNT, UNIFORMS, measure_rate

POLICIES = {
    "UCB1": UCBPolicy,
    "MOSS": partial(MOSSPolicy, horizon=PULL_COUNT),
    "Thompson": BernoulliThompsonSamplingPolicy,
}


def run_policy(policy: Policy) -> None:
    select, update, rng = policy.select_action, policy.update, np.random.default_rng(0)
    for uniform in UNIFORMS:
        arm = select(rng=rng)
        update(action=arm, reward=1.0 if uniform < MEANS[arm] else 0.0)


print(version("pymab"), flush=True)
for name, memory in map(str.split, sys.stdin):
    print(measure_rate(partial(run_policy, POLICIES[name](n_arms=int(memory)))), flush=True)
