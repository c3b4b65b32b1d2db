"""Cross wrong and correct implementations with the scopes of partial ports, at both levels.

    python -m tests.benchmarks.scope_matrix {catalogue,mutants,correct} [--sample N] [--seed N]

`catalogue` plays each catalogued fault in this process. `mutants` and `correct` compile the example
C port. No port declares its scope, and no skip reason gives a hint.

A wrong implementation first plays random cases inside the scope, whose rewards are independent of
the checker's. If it passes them all, its fault is "not visible" there, and it is not checked.
Otherwise the check must fail. A narrow integer is checked in either case, because only the check
reaches its limit. The exit status is 1 if any verdict is wrong.
"""

import argparse
import re
import sys
from collections import Counter
from contextlib import nullcontext, suppress
from functools import cache, reduce
from itertools import product
from operator import or_
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from tests.support import scopes
from tests.support.scopes import MUTANTS, NARROW_MUTANTS, SCOPES, check_until_failure, get_scope
from ucbm.conformance.cases import reward_models
from ucbm.conformance.cases.case import Case
from ucbm.conformance.cases.recording import NearTieError, record_trace
from ucbm.conformance.cases.settings import LEVELS
from ucbm.conformance.diagnosis.faults import FAULTS, FAULTS_BY_COMPONENT
from ucbm.conformance.diagnosis.freedoms import CHOICES, READINGS
from ucbm.conformance.monitoring.readings import Reading
from ucbm.conformance.playing import play_task
from ucbm.conformance.ports.port import Port

ORACLE_PULL_COUNT = 15_000
WIDTH_FAULTS = {"counts-8-bits", "counts-16-bits", "budget-16-bits", "narrow-arms"}


@cache
def list_oracle_tasks(scope_name, level):
    rng, tasks = Random(scope_name), []
    while sum(task.settings.horizon for task in tasks) < ORACLE_PULL_COUNT:
        settings = get_scope(scope_name).draw_settings(rng, level, max_horizon=4_000)
        means = reward_models.make_nonstationary_means(rng.randint(5, 500))
        make_rewards = reward_models.make_noisy_rewards
        if settings.allocator == "thompson":
            make_rewards = reward_models.make_bernoulli_rewards
        case = Case("oracle", "", settings, make_rewards(means))
        with suppress(NearTieError):
            tasks.append(record_trace(case) if level == "exact" else case)
    return tasks


def is_visible(implementation, scope_name, level):
    tasks = list_oracle_tasks(scope_name, level)
    return any(play_task(implementation, task, Reading(), 1e-9).result.is_failure for task in tasks)


def classify_wrong(implementation, scope_name, level, is_narrow):
    visible = is_visible(implementation, scope_name, level)
    if not (visible or is_narrow):
        return "not visible"
    implementation.restart()
    exit_status = check_until_failure(implementation, level).exit_status
    if exit_status == 0 and not visible:
        return "not visible"
    return {0: "FALSE PASS", 1: "failed", 2: "inconclusive"}[exit_status]


def applies(fault, scope):
    is_round_fault = fault in FAULTS_BY_COMPONENT["rounds"]
    return any(
        region.allocator in fault.allocators
        and (region.algorithm == "qucb-m" or not is_round_fault)
        for region in scope.regions
    )


def list_trials(suite):
    names = {"catalogue": FAULTS, "mutants": MUTANTS, "correct": ["double", "single", "freedoms"]}
    return [
        (name, scope_name, level)
        for name, scope_name, level in product(names[suite], SCOPES, LEVELS)
        if suite != "catalogue" or applies(FAULTS[name], get_scope(scope_name))
        if (name, level) != ("freedoms", "exact")
    ]


class Runner:
    def __init__(self, directory):
        self._directory = directory
        self._compile_adapter = cache(self._compile_adapter)
        self._compile_policy = cache(self._compile_policy)

    def _compile_adapter(self, scope_name):
        """Every other scope writes no `memory` lines."""
        path, announces = self._directory / f"{scope_name}.o", [*SCOPES].index(scope_name) % 2
        return scopes.compile_adapter(get_scope(scope_name), path, announces)

    def _compile_policy(self, name):
        flags = ["-DSINGLE_PRECISION"] if name == "single" else []
        return scopes.compile_policy(MUTANTS.get(name, []), self._directory / f"c-{name}.o", *flags)

    def open_implementation(self, suite, name, scope_name):
        if suite == "catalogue":
            return nullcontext(scopes.restrict_rules(FAULTS[name].rules, get_scope(scope_name)))
        if name == "freedoms":
            rng = Random(scope_name)
            rules = reduce(or_, (rng.choice(g.alternatives).rules for g in READINGS + CHOICES))
            return nullcontext(scopes.restrict_rules(rules, get_scope(scope_name)))
        path = scopes.link_port(self._compile_adapter(scope_name), self._compile_policy(name))
        return Port([str(path)], 60)

    def classify(self, suite, name, scope_name, level):
        with self.open_implementation(suite, name, scope_name) as implementation:
            if suite != "correct":
                is_narrow = name in WIDTH_FAULTS or name in NARROW_MUTANTS
                return classify_wrong(implementation, scope_name, level, is_narrow)
            report = check_until_failure(implementation, level, include_limits=name != "freedoms")
        return {0: "passed", 1: "FALSE FAILURE", 2: "INCONCLUSIVE"}[report.exit_status]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("suite", choices=["catalogue", "mutants", "correct"])
    parser.add_argument("--sample", type=int, metavar="N", help="only N random trials")
    parser.add_argument("--seed", type=int, default=0, help="of the sample")
    parser.add_argument("--match", default="", help="a regular expression for the trials")
    arguments = parser.parse_args()
    trials = list_trials(arguments.suite)
    trials = [trial for trial in trials if re.search(arguments.match, " ".join(trial))]
    Random(arguments.seed).shuffle(trials)
    counts = Counter()
    with TemporaryDirectory() as directory:
        runner = Runner(Path(directory))
        for trial in trials[: arguments.sample]:
            outcome = runner.classify(arguments.suite, *trial)
            counts[trial[-1], outcome] += 1
            print(outcome, *trial, flush=True)
    for (level, outcome), count in sorted(counts.items()):
        print(f"{level:6}{outcome:14}{count:6}")
    return int(any(outcome.isupper() for _, outcome in counts))


if __name__ == "__main__":
    sys.exit(main())
