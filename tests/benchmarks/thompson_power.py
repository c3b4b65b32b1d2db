"""Measure the power, the calibration and the speed of the statistical test of Thompson sampling.

python -m tests.benchmarks.thompson_power {power,contexts,calibration,logs,speed} [--trials N]
"""

import copy
from argparse import ArgumentParser
from statistics import median
from time import process_time
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numba import njit

from ucbm.algorithms.schedules import Sweep
from ucbm.algorithms.transitions import plan_first_subphase, plan_next_subphase
from ucbm.algorithms.types import ProblemSize
from ucbm.conformance.cases.round_plans import iterate_subphase_spans
from ucbm.conformance.monitoring.findings import Stop
from ucbm.conformance.monitoring.readings import Reading
from ucbm.conformance.monitoring.sequential_test import FALSE_POSITIVE_RATE, SequentialTest
from ucbm.conformance.monitoring.statistical_cases import (
    PREFERRED_SETTINGS,
    RUN_OVERHEAD_PULLS,
    list_statistical_cases,
)
from ucbm.conformance.monitoring.thompson.batch_test import CUMULATIVE_SHARE
from ucbm.conformance.monitoring.thompson.contexts import Grouping
from ucbm.conformance.monitoring.thompson.likelihood_ratios import LikelihoodRatios
from ucbm.conformance.monitoring.thompson.repeated_runs import FINGERPRINT_LENGTH
from ucbm.conformance.monitoring.thompson.selection_events import EVENT_NAMES, ProbabilityBounds

ERROR = 0.02


class Fault(NamedTuple):
    """Each preference is the increase in one selection probability."""

    incumbent: float = 0.0
    last_of_three: float = 0.0
    repeat_after_success: float = 0.0
    repeat_after_two_successes: float = 0.0
    prior: float = 1.0
    uniform_exponent: float = 1.0
    first_uniform_pull: int = 2**62


FAULTS = {
    "incumbent": Fault(incumbent=ERROR),
    "last-slot": Fault(last_of_three=ERROR),
    "second-pull": Fault(repeat_after_success=ERROR),
    "third-pull": Fault(repeat_after_two_successes=ERROR),
    "prior": Fault(prior=1.3),
    "sampler": Fault(uniform_exponent=1.1),
    "jeffreys": Fault(prior=0.5),
    "none": Fault(),
}


def build_fixed_scope(arm_count, memory_size):
    return [replace(PREFERRED_SETTINGS[0], arms=arm_count, memory=memory_size, horizon=2 * 10**6)]


SCOPES = {
    "complete": PREFERRED_SETTINGS,
    "6x3": build_fixed_scope(6, 3),
    "50x4": build_fixed_scope(50, 4),
}


@njit
def seed_policy(seed):
    np.random.seed(seed)


@njit
def select_slot(successes, failures, clock, previous_slot, fault):
    slot_count, selected_slot, max_sample = len(successes), 0, -1.0
    for slot in range(slot_count):
        sample = np.random.beta(fault.prior + successes[slot], fault.prior + failures[slot])
        if successes[slot] + failures[slot] == 0:
            sample **= fault.uniform_exponent
        if sample > max_sample:
            selected_slot, max_sample = slot, sample
    if clock >= fault.first_uniform_pull:
        return np.random.randint(slot_count)
    if clock > 2 or successes[previous_slot] < clock:
        return selected_slot
    preferred_slot = previous_slot
    increase = (fault.incumbent, fault.repeat_after_success, fault.repeat_after_two_successes)[
        clock
    ]
    if clock == 0 and slot_count >= 3 and fault.last_of_three > 0:
        preferred_slot, increase = slot_count - 1, fault.last_of_three
    correct_probability = (clock + 1) / (clock + slot_count)
    is_overridden = np.random.random() < increase / (1 - correct_probability)
    return preferred_slot if is_overridden else selected_slot


@njit
def play_subphase(slot_count, rewards, fault):
    """Return the slots that are pulled, and the most played one. `rewards` is pulls × slots."""
    successes, failures = np.zeros(slot_count), np.zeros(slot_count)
    slots, slot = np.empty(len(rewards), np.int64), 0
    for clock in range(len(rewards)):
        slots[clock] = slot = select_slot(successes, failures, clock, slot, fault)
        is_success = np.random.random() < rewards[clock, slot % rewards.shape[1]]
        successes[slot] += is_success
        failures[slot] += not is_success
    return slots, (successes + failures).argmax()


def play_case(case, judge, fault):
    size = ProblemSize(case.settings.arms, case.settings.memory)
    plan, rewards = plan_first_subphase(size, Sweep()), case.known_rewards
    reward_column = np.array(rewards)[:, np.newaxis]
    for _, _, start, stop in iterate_subphase_spans(case.settings):
        slots, best_slot = play_subphase(size.memory_size, reward_column[start:stop], fault)
        for slot, reward in zip(slots.tolist(), rewards[start:stop], strict=True):
            judge.pull(plan.memory[slot], reward)
        plan = plan_next_subphase(size, plan, plan.memory[best_slot])


def count_pulls_until_rejection(case, risk, fault, seed, reseeds):
    """Return None if `case` passes."""
    seed_policy(seed)
    pull_count = 0
    for run, judge in case.iterate_runs(Reading(), risk):
        if reseeds:
            seed_policy(seed)
        try:
            play_case(run, judge, fault)
        except Stop:
            return pull_count + judge.pull_count
        pull_count += judge.pull_count
    return None


def measure_power(arguments):
    """Play one case, so the result is a lower bound on the power of a whole check."""
    cases = list_statistical_cases(SCOPES[arguments.scope])
    (case,) = (case for case in cases if case.name.endswith(arguments.case))
    case = copy.replace(case, max_seconds_per_pull=1.0)  # The result must not depend on the load.
    risk = FALSE_POSITIVE_RATE / 2 / len(cases)
    print("| Fault | Case | Rejected | Median pulls | Maximum pulls |")
    for name in arguments.faults:
        results = [
            count_pulls_until_rejection(case, risk, FAULTS[name], seed, arguments.reseed)
            for seed in range(arguments.trials)
        ]
        counts = [count for count in results if count is not None]
        extent = f"{median(counts):,.0f} | {max(counts):,}" if counts else " | "
        print(
            f"| {name} | {arguments.case} | {len(counts)} of {len(results)} | {extent} |",
            flush=True,
        )


def measure_context_power(arguments):
    """Simulate only the context that holds the error, and 50 others of its family that do not.

    The other families can only add rejections, and so can the tests before the last pull.
    """
    rng = np.random.default_rng(0)
    print("| Scope | Error of 0.02 in | Observations | Rejected |")
    for scope, candidates in SCOPES.items():
        cases = list_statistical_cases(candidates)
        (case,) = (case for case in cases if case.name.endswith("first-pulls"))
        risk = CUMULATIVE_SHARE * FALSE_POSITIVE_RATE / 2 / len(cases)
        risk /= 2 if case.repeated_horizon else 1
        for name, (count, probability) in count_observations(case).items():
            contexts = np.append(np.zeros(count, np.int64), np.arange(50_000) % 50 + 1)
            null = ProbabilityBounds(np.array(probability), np.array(probability))
            rejection_count = 0
            for _ in range(arguments.trials):
                ratios = LikelihoodRatios(len(Grouping) * len(EVENT_NAMES))
                has_occurred = rng.random(len(contexts)) < probability + ERROR * (contexts == 0)
                ratios.add_observations(np.array(0), contexts, has_occurred, null)
                rejection_count += ratios.find_deviation(risk) is not None
            print(f"| {scope} | {name} | {count:,} | {rejection_count} of {arguments.trials} |")


def count_observations(case):
    """Return how often `case` tests each early decision, and its correct probability."""
    slot_count, horizon = case.settings.memory, case.repeated_horizon or case.settings.horizon
    spans = list(iterate_subphase_spans(replace(case.settings, horizon=horizon)))
    first_start = FINGERPRINT_LENGTH if case.repeated_horizon else 1
    subphase_count = sum(span.start >= first_start for span in spans)
    if case.repeated_horizon:
        subphase_count *= case.pull_budget // (horizon + RUN_OVERHEAD_PULLS)
    rewards = np.full((spans[0].stop, 1), 0.5)
    histograms = (np.bincount(play_subphase(slot_count, rewards, Fault())[0]) for _ in range(9_999))
    unique_share = np.mean([(counts == counts.max()).sum() == 1 for counts in histograms])
    shares = {
        "the incumbent, at pull 1": unique_share,
        "pull 2, after a success": 1 / 2,
        "pull 3, after two successes of one arm": 1 / (2 * (slot_count + 1)),
    }
    return {
        name: (int(share * subphase_count), (clock + 1) / (clock + slot_count))
        for clock, (name, share) in enumerate(shares.items())
    }


def generate_log(slot_count, row_count, fault, is_fractional, seed):
    """Return one sub-phase on means from 0.3 to 0.7. Fractional rewards are within 0.25 of them."""
    rng = np.random.default_rng(seed)
    seed_policy(seed)
    means = np.linspace(0.3, 0.7, slot_count)
    noise = rng.random((row_count, 1))
    rewards = means + (noise - 0.5) / 2 if is_fractional else (noise < means).astype(float)
    slots, _ = play_subphase(slot_count, rewards, fault)
    return slots, rewards[np.arange(row_count), slots]


def audit_log(slot_count, arms, rewards, risk=FALSE_POSITIVE_RATE):
    test = SequentialTest(risk)
    test.start_subphase(slot_count, slot_count, None)
    return test.observe_many(arms, rewards) or test.flush(), test.get_evidence()


def measure_calibration(arguments):
    (case,) = (each for each in list_statistical_cases(SCOPES["6x3"]) if "first" in each.name)
    case = copy.replace(case, pull_budget=4_000, max_seconds_per_pull=1.0)
    print("| Risk | Repeated runs | Binary log | Fractional log |")
    for risk in 0.9, 0.1:
        seeds = range(arguments.trials)
        results = [count_pulls_until_rejection(case, risk, Fault(), seed, False) for seed in seeds]
        counts = [len(results) - results.count(None)]
        for is_fractional in False, True:
            logs = (generate_log(3, 2_000, Fault(), is_fractional, seed) for seed in seeds)
            counts.append(sum(audit_log(3, *log, risk)[0] is not None for log in logs))
        print(f"| {risk} |", " | ".join(f"{count} of {len(seeds)}" for count in counts), "|")


def measure_logs(arguments):
    policies = {
        "correct": lambda _: Fault(),
        "uniform": lambda _: Fault(first_uniform_pull=0),
        "uniform in the last 5%": lambda rows: Fault(first_uniform_pull=rows * 19 // 20),
    }
    row_counts = 100, 1_000, 10_000, 100_000
    print("Passed / inconclusive / rejected, at", row_counts, "rows")
    for slot_count, is_fractional in (5, False), (50, False), (5, True):
        for name, build_fault in policies.items():
            cells = []
            for row_count in row_counts:
                counts = [0, 0, 0]
                for seed in range(arguments.trials):
                    fault = build_fault(row_count)
                    log = generate_log(slot_count, row_count, fault, is_fractional, seed)
                    rejection, evidence = audit_log(slot_count, *log)
                    counts[2 if rejection else 0 if evidence.is_sufficient else 1] += 1
                cells.append(" / ".join(map(str, counts)))
            rewards = "fractional" if is_fractional else "0 or 1"
            print(f"| {slot_count} | {rewards} | {name} | {' | '.join(cells)} |", flush=True)


def measure_speed(_arguments):
    print("| M | Rows | Rows tested | CPU microseconds per row |")
    for slot_count, row_count in (5, 10**4), (2, 2 * 10**6), (5, 2 * 10**6), (20, 2 * 10**6):
        log = generate_log(slot_count, row_count, Fault(), False, 0)
        audit_log(slot_count, log[0][:10], log[1][:10])
        start = process_time()
        rejection, evidence = audit_log(slot_count, *log)
        cost = (process_time() - start) / row_count * 1e6
        assert rejection is None
        print(f"| {slot_count} | {row_count:,} | {evidence.tested_count:,} | {cost:.2f} |")


if __name__ == "__main__":
    measurements = {
        "power": measure_power,
        "contexts": measure_context_power,
        "calibration": measure_calibration,
        "logs": measure_logs,
        "speed": measure_speed,
    }
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("measurement", choices=measurements)
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--scope", choices=SCOPES, default="complete")
    parser.add_argument("--case", default="first-pulls")
    parser.add_argument("--faults", nargs="+", choices=FAULTS, default=["incumbent"])
    parser.add_argument("--reseed", action="store_true", help="reseed identically for each run")
    parsed_arguments = parser.parse_args()
    measurements[parsed_arguments.measurement](parsed_arguments)
