"""Decide whether the policies break an invariant, from runs of their public interface alone.

It restates each invariant, and shares no code with `ucbm.algorithms` or `proofs`.
"""

from fractions import Fraction
from itertools import count
from math import ceil, inf, isclose, log, sqrt
from random import Random

import numpy as np

import ucbm
from ucbm.algorithms.extensions import SlotAllocator
from ucbm.algorithms.schedules import Queue, Sweep

ETA, UNIFORM = 0.7, 0.45


def get_sample(a, b):
    return (0.618 * a + 0.414 * b) % 1


class StubRandom:
    betavariate = staticmethod(get_sample)

    def random(self):
        return UNIFORM


class StubGenerator:
    random = StubRandom.random

    def beta(self, a, b, size=()):
        return (get_sample(np.array(a), np.array(b)) + np.zeros(size))[()]


class GreedyAllocator(SlotAllocator):
    def create_slot_statistics(self):
        return 0.0

    def update_slot_statistics(self, statistics, reward):
        return statistics + reward

    def compute_slot_index(self, statistics, sub, slot):
        return statistics / sub.counts[slot]


ALLOCATORS = {
    "default": lambda: None,
    "ucb1": lambda: ucbm.UCB1(ETA),
    "moss": lambda: ucbm.MOSS(),
    "thompson": lambda: ucbm.Thompson(rng=StubRandom()),
    "numpy": lambda: ucbm.Thompson(rng=StubGenerator()),
    "seeded": lambda: ucbm.Thompson(seed=3),
    "greedy": lambda: GreedyAllocator(),
}


def compute_index(allocator, total, count, clock, slot_count, budget):
    if allocator in ("thompson", "numpy"):
        return get_sample(1 + total, 1 + count - total)
    if count == 0:
        return inf
    if allocator == "moss":
        return total / count + sqrt(max(0, log(budget / slot_count / count)) / count)
    eta = {"default": 1, "ucb1": ETA, "greedy": 0}[allocator]
    return total / count + eta * sqrt(2 * log(clock) / count)


def compute_ceiling(base, exponent):
    """Return the minimum n with n^q ≥ base^p."""
    estimate = max(1, int(base ** float(exponent)) - 2)
    return next(n for n in count(estimate) if n**exponent.denominator >= base**exponent.numerator)


class Run:
    """`mode` is "observed", "restored" (from snapshots), or "custom" (with a user's schedule)."""

    def __init__(self, allocator, schedule, mode, pull_count):
        self.allocator, self.schedule, self.mode = allocator, schedule, mode
        self.pull_count, self.pull_index, self.rng = pull_count, 0, Random(pull_count)
        self.events, self.expected_events = [], []
        if mode == "custom":
            schedule = Queue() if schedule == "queue" else Sweep()
        self.arguments = {"allocator": ALLOCATORS[allocator](), "schedule": schedule}
        if mode == "observed":
            self.arguments["observer"] = self.events.append

    def check_ucb_m(self, arms, memory, horizon):
        self.policy = ucbm.UCBM(arms, memory, horizon=horizon, **self.arguments)
        self.check_round(arms, memory, horizon, None)
        self.check_events()

    def check_qucb_m(self, memory, alpha, horizon):
        self.policy = ucbm.QUCBM(memory, alpha, horizon=horizon, **self.arguments)
        length = compute_ceiling(memory**2 * (memory + 2), 1 / (1 - Fraction(alpha)))
        for number in count(1):
            if self.pull_index == self.pull_count:
                break
            length *= 2
            pool_size = compute_ceiling(length, Fraction(alpha))
            self.expected_events.append(ucbm.RoundStarted(number, length, pool_size))
            self.check_round(pool_size, memory, length, number)
        self.check_events()

    def check_events(self):
        if self.mode == "observed":
            assert [*map(repr, self.events)] == [*map(repr, self.expected_events)], "events"

    def check_round(self, arms, memory_size, length, number):
        stop = min(self.pull_count, self.pull_index + (length or inf))
        if arms <= memory_size:
            memory, _ = self.check_subphase(1, 0, length, number, stop)
            assert sorted(memory) == [*range(arms)], "Coverage"
            return
        subphase_count = ceil((arms - 1) / (memory_size - 1))
        window = subphase_count if self.schedule == "queue" else 2 * subphase_count - 1
        memories, most_played_arms = [], range(arms)
        while self.pull_index < stop:
            phase, subphase = divmod(len(memories), subphase_count)
            budget = 2**phase * memory_size * (memory_size + 2)
            memory, leaders = self.check_subphase(phase + 1, subphase, budget, number, stop)
            memories.append(memory)
            assert len(set(memory) & set(range(arms))) == len(memory) <= memory_size, "Memory"
            assert memory[0] in most_played_arms, "Forwarding"
            most_played_arms = leaders
            if subphase == subphase_count - 1:
                assert len(set().union(*memories[-subphase_count:])) == arms, "Coverage"
            if len(memories) >= window:
                assert len(set().union(*memories[-window:])) == arms, "Coverage"

    def check_subphase(self, phase, subphase, budget, number, stop):
        """Return the sub-phase's memory, and its most played arms."""
        for clock in range(min(budget or inf, stop - self.pull_index)):
            arm = self.select_arm()
            state = self.policy.state
            if clock == 0:
                memory = state.memory
                counts, totals = [0] * len(memory), [0.0] * len(memory)
                means = [self.rng.random() for _ in memory]
                self.expected_events.append(ucbm.SubPhaseStarted(phase, subphase, budget, memory))
            position = self.pull_index, number, phase, subphase, budget, memory
            assert state[:8] == (*position, tuple(counts), tuple(totals)), "Doubling, or state"
            slot, indices = memory.index(arm), state.indices
            assert indices[slot] == max(indices), "Allocation"
            if self.allocator != "seeded":
                for index, *statistics in zip(indices, totals, counts, strict=True):
                    expected = compute_index(
                        self.allocator, *statistics, clock, len(memory), budget
                    )
                    assert isclose(index, expected, abs_tol=1e-9), "Allocation"

            reward = float(self.rng.random() < means[slot])
            if clock % 5 == 4 and self.allocator != "seeded":
                reward = self.rng.random()
            self.policy.update(reward, *([arm] if clock % 2 else []))
            self.pull_index += 1
            counts[slot] += 1
            totals[slot] += reward > UNIFORM if self.allocator in ("thompson", "numpy") else reward
            self.expected_events.append(ucbm.Pulled(arm, reward))
        leaders = [arm for arm, n in zip(memory, counts, strict=True) if n == max(counts)]
        if clock + 1 == budget and self.mode == "observed":
            assert self.events[-1].recommended in leaders, "events"
            self.expected_events.append(ucbm.SubPhaseEnded(self.events[-1].recommended))
        return memory, leaders

    def select_arm(self):
        if self.mode == "restored" and self.pull_index % 19 in (0, 12):
            if self.pull_index % 2:
                self.policy.select()
            self.policy = ucbm.restore(ucbm.snapshot(self.policy))
        return self.policy.select()


def check_invariants():
    """Raise an exception if a run breaks an invariant, misreports its state, or itself raises."""
    for allocator, schedule, mode, pull_count, arms, memory, has_horizon in [
        ("default", "sweep", "observed", 200, 4, 2, False),
        ("thompson", "queue", "observed", 330, 8, 3, True),
        ("moss", "sweep-short", "observed", 210, 6, 3, False),
        ("ucb1", "sweep", "restored", 240, 9, 4, True),
        ("seeded", "queue", "restored", 130, 5, 2, False),
        ("moss", "queue", "restored", 120, 4, 3, False),
        ("greedy", "queue", "custom", 110, 6, 3, False),
        ("moss", "sweep", "observed", 40, 3, 3, True),
        ("ucb1", "sweep", "restored", 40, 2, 4, False),
        ("thompson", "sweep", "observed", 10, 1, 2, False),
        ("numpy", "sweep", "observed", 160, 7, 4, False),
        ("ucb1", "sweep", "observed", 420, 14, 10, False),
        ("default", "queue", "restored", 130, 12, 9, False),
        ("moss", "sweep", "restored", 200, 16, 12, False),
    ]:
        horizon = pull_count if has_horizon else None
        Run(allocator, schedule, mode, pull_count).check_ucb_m(arms, memory, horizon)
    Run("default", "sweep", "observed", 230).check_qucb_m(2, "0.2", None)
    Run("moss", "queue", "restored", 200).check_qucb_m(2, "0.125", 200)
    Run("thompson", "queue", "observed", 140).check_qucb_m(3, "0.05", 140)
    check_inner_policy()


def check_inner_policy():
    """With M = 2 and α = 0.2, rounds have 64, 128 and 256 pulls, on 3, 3 and 4 arms."""
    rounds = []

    def create_policy(arms, horizon):
        rounds.append((arms, horizon))
        return ucbm.UCBM(arms, 2, horizon=horizon)

    policy = ucbm.QUCBM(2, 0.2, inner=create_policy)
    for pull_index in range(200):
        assert 0 <= policy.select() < rounds[-1][0], "Pool"
        assert len(rounds) == 1 + (pull_index >= 64) + (pull_index >= 192), "Doubling"
        policy.update(0.5)
    assert rounds == [(3, 64), (3, 128), (4, 256)], "Doubling"
