"""Users' allocators and schedules, and `check_invariants` on them."""

import random
from collections import Counter
from typing import NamedTuple

import pytest

from tests.support.policies import run_policy
from ucbm import QUCBM, UCBM, Allocator, InputError, SlotAllocator
from ucbm.algorithms.allocators import compute_estimate, compute_index, compute_ucb1_width
from ucbm.algorithms.events import Pulled, RoundStarted, SubPhaseStarted
from ucbm.algorithms.schedules import Sweep
from ucbm.testing import check_invariants
from ucbm.testing.structure_observer import StructureObserver


class ListUCB1(SlotAllocator):
    """UCB1, computed from a mutable list of each slot's rewards."""

    def create_slot_statistics(self):
        return []

    def update_slot_statistics(self, rewards, reward):
        rewards.append(reward)
        return rewards

    def compute_slot_index(self, rewards, sub, slot):
        assert len(rewards) == sub.counts[slot]
        estimate = compute_estimate(sum(rewards), len(rewards))
        return compute_index(estimate, compute_ucb1_width(sub.clock, 1))


class MutableQueue:
    """`queue`, as a user may write it."""

    arms = None

    def take_challengers(self, size, subphase, incumbent, evicted_arms):
        self.arms = [*(range(1, size.arm_count) if self.arms is None else self.arms), *evicted_arms]
        return self, (self.arms.pop(0) for _ in range(size.memory_size - 1))


class ModifiedSweep(NamedTuple):
    modify_arms: object
    sweep: Sweep = Sweep()

    def take_challengers(self, size, subphase, incumbent, evicted_arms):
        sweep, arms = self.sweep.take_challengers(size, subphase, incumbent, evicted_arms)
        return self._replace(sweep=sweep), self.modify_arms(arms, size, incumbent)


class CorruptingAllocator(Allocator):
    """Round robin, which then calls `corrupt_statistics`."""

    def __init__(self, corrupt_statistics):
        self.corrupt_statistics = corrupt_statistics

    def reindex(self, sub, changed):
        sub.indices = [-count for count in sub.counts]
        self.corrupt_statistics(sub)


def get_reward(arm):
    return (arm * 3 + 1) % 5 / 4


def test_slot_statistics_receive_each_reward_and_restart():
    expected = run_policy(QUCBM(2, 0.347), get_reward, 500)
    assert run_policy(QUCBM(2, 0.347, ListUCB1()), get_reward, 500) == expected


def test_mutable_schedule_restarts_in_each_round_and_policy():
    schedule, expected = MutableQueue(), run_policy(QUCBM(2, 0.347, None, "queue"), get_reward, 500)
    for _ in range(2):
        assert run_policy(QUCBM(2, 0.347, None, schedule), get_reward, 500) == expected


def test_statistics_that_outlive_a_subphase_violate_bounded_memory():
    class LifetimeCounts(Allocator):
        def __init__(self):
            self.counts = Counter()

        def reindex(self, sub, changed):
            for slot in changed:
                self.counts[sub.memory[slot]] += 1
                sub.indices[slot] = -self.counts[sub.memory[slot]]

    with pytest.raises(AssertionError, match=r"Bounded memory .* an earlier sub-phase"):
        check_invariants(LifetimeCounts())


@pytest.mark.parametrize("generator", [None, random.Random(1)], ids=["global", "attribute"])
def test_random_allocator_passes(generator):
    class RandomIndices(Allocator):
        def __init__(self):
            self.generator = generator

        def reindex(self, sub, changed):
            sub.indices = [(self.generator or random).random() for _ in sub.memory]

    assert check_invariants(RandomIndices(), examples=10) is None


def test_correct_extensions_pass():
    assert check_invariants(ListUCB1(), MutableQueue(), examples=20) is None


@pytest.mark.parametrize(
    ("modify_arms", "invariant"),
    [
        (lambda arms, size, incumbent: [incumbent, *arms[1:]], "Bounded memory"),
        (lambda arms, size, incumbent: [*arms[:-1], size.arm_count], "Bounded memory"),
        (lambda arms, size, incumbent: {*range(size.arm_count)} - {incumbent}, "Bounded memory"),
        (lambda arms, size, incumbent: [arm for arm in arms if arm], "Coverage"),
    ],
)
def test_wrong_schedule_violates_its_invariant(modify_arms, invariant):
    with pytest.raises(AssertionError, match=f"Violated invariant: {invariant}"):
        check_invariants(schedule=ModifiedSweep(modify_arms))


@pytest.mark.parametrize(
    ("corrupt_statistics", "invariant"),
    [
        (lambda sub: setattr(sub, "budget", sub.clock), "Doubling"),
        (lambda sub: setattr(sub, "budget", None), "Doubling"),
        (lambda sub: sub.counts.__setitem__(-1, 99), "Forwarding"),
        (lambda sub: sub.indices.__setitem__(0, float("nan")), "Allocation"),
        (lambda sub: setattr(sub, "counts", [0.9 * n for n in sub.counts]), "Forwarding"),
        (lambda sub: setattr(sub, "memory", (99,) * len(sub.memory)), "Bounded memory"),
    ],
)
def test_wrong_allocator_violates_its_invariant(corrupt_statistics, invariant):
    with pytest.raises(AssertionError, match=f"Violated invariant: {invariant}"):
        check_invariants(CorruptingAllocator(corrupt_statistics))


@pytest.mark.parametrize(
    ("event", "invariant"), [(Pulled(3, 0.0), "Pool"), (RoundStarted(2, 132, 3), "Doubling")]
)
def test_wrong_round_violates_its_invariant(event, invariant):
    observer = StructureObserver(None, 2)
    observer(RoundStarted(1, 66, 3))
    observer(SubPhaseStarted(1, 0, 8, (0, 1)))
    with pytest.raises(AssertionError, match=f"Violated invariant: {invariant}"):
        observer(event)


@pytest.mark.parametrize("result", [[1, 2], None, (Sweep(), [0.5]), (Sweep(), [-1]), (Sweep(), 1)])
def test_malformed_schedule_result_is_an_input_error(result):
    class MalformedSchedule:
        def take_challengers(self, *arguments):
            return result

    with pytest.raises(InputError, match=r"MalformedSchedule\.take_challengers"):
        UCBM(5, 3, schedule=MalformedSchedule())
