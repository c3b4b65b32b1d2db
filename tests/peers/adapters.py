"""Other libraries' UCB1 as ports, through the Python adapter in the docs.

    python -m tests.peers.adapters LIBRARY plain|inside

`plain` plays the cases with M ≥ K. `inside` makes it the allocator of a small UCB-M, and so plays
`sweep` too. The library makes every choice within a sub-phase, except where `WarmMabwiser` says.
"""

import sys
from collections import Counter
from itertools import count, islice
from random import Random

lazy import numpy as np
lazy from mabwiser.mab import MAB, LearningPolicy
lazy from pymab.policies import UCBPolicy
lazy from river.bandit import UCB

from docs.ports.python import adapter

MAX_HORIZON = 70_000
"""Enough for every case of the paper level. mabwiser would take minutes over the longer ones."""

SEEDS = Random(0)


class River:
    """Its bonus is delta·√(2 ln n / u), so delta is η."""

    def __init__(self, size, eta):
        self.slots = range(size)
        self.policy = UCB(delta=eta, seed=SEEDS.getrandbits(32))

    def select(self):
        self.slot = self.policy.pull(self.slots)
        return self.slot

    def update(self, reward):
        self.policy.update(self.slot, reward)


class Pymab:
    """Its bonus is √(c·ln(step + 1) / u), so c is 2η²."""

    def __init__(self, size, eta):
        self.policy = UCBPolicy(n_arms=size, c=2 * eta**2)
        self.rng = np.random.default_rng(SEEDS.getrandbits(32))

    def select(self):
        self.slot = self.policy.select_action(rng=self.rng)
        return self.slot

    def update(self, reward):
        self.policy.update(action=self.slot, reward=reward)


class ColdMabwiser:
    """Its bonus is alpha·√(2 ln n / u), so alpha is η. It is fitted to an empty history."""

    def __init__(self, size, eta):
        self.policy = MAB(list(range(size)), LearningPolicy.UCB1(alpha=eta))
        self.policy.fit([], [])

    def select(self):
        self.slot = self.policy.predict()
        return self.slot

    def update(self, reward):
        self.policy.partial_fit([self.slot], [reward])


class WarmMabwiser(ColdMabwiser):
    """mabwiser expects a history, so this gives it one pull of each slot before it chooses."""

    def __init__(self, size, eta):
        super().__init__(size, eta)
        self.unpulled = iter(range(size))

    def select(self):
        self.slot = next(self.unpulled, None)
        return super().select() if self.slot is None else self.slot


LIBRARIES = {
    "river": River,
    "pymab": Pymab,
    "mabwiser-cold": ColdMabwiser,
    "mabwiser-warm": WarmMabwiser,
}


class SmallUCBM:
    """UCB-M with `sweep`, for K > M. Each sub-phase gets a new `library` policy."""

    def __init__(self, library, arms, memory, eta):
        self._run = self._play(library, arms, memory, eta)
        self._arm = next(self._run)

    def select(self):
        return self._arm

    def update(self, reward):
        self._arm = self._run.send(reward)

    @staticmethod
    def _play(library, arms, memory, eta):
        incumbent, budget = 0, memory * (memory + 2)
        while True:
            others = filter(incumbent.__ne__, range(arms))
            while challengers := [*islice(others, memory - 1)]:
                memory_arms = [incumbent, *challengers]
                absent_arms = (arm for arm in count() if arm not in memory_arms)
                memory_arms += [*islice(absent_arms, memory - len(memory_arms))]
                policy, pulls = library(memory, eta), Counter()
                for _ in range(budget):
                    arm = memory_arms[policy.select()]
                    pulls[arm] += 1
                    policy.update((yield arm))
                incumbent = max(memory_arms, key=pulls.__getitem__)
            budget *= 2


def new_policy(case, rng):
    """Replace the adapter's `new_policy`."""
    library, use = LIBRARIES[sys.argv[1]], sys.argv[2]
    if (case["algorithm"], case["allocator"]) != ("ucb-m", "ucb1"):
        return None
    if int(case["horizon"]) > MAX_HORIZON:
        return None
    arms, memory, eta = int(case["arms"]), int(case["memory"]), float(case["eta"])
    if memory >= arms:
        return library(arms, eta)
    if use == "inside" and case["schedule"] == "sweep":
        return SmallUCBM(library, arms, memory, eta)
    return None


if __name__ == "__main__":
    adapter.new_policy = new_policy
    adapter.main()
