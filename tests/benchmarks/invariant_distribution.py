"""Count the invariant that the judge reports for each catalogue fault, without `memory` lines.

python -m tests.benchmarks.invariant_distribution [--verbose]
"""

import sys
from collections import Counter, defaultdict
from itertools import product

from tests.support.runs import build_settings, generate_pulls
from ucbm.algorithms.invariants import Invariant
from ucbm.conformance.diagnosis.faults import FAULTS_BY_COMPONENT
from ucbm.testing import Judge, Stop

SIZES = [(4, 2), (8, 3), (11, 4), (13, 6), (None, 2)]


def iterate_invariants(fault):
    """Yield the invariant with and without look-ahead, for each run that fails."""
    runs = product(sorted(fault.allocators), SIZES)
    for seed, (allocator, (arms, memory)) in enumerate(runs, 100):
        settings = build_settings(allocator, arms, memory, horizon=700, eta=0.7)
        judge, pulls = (
            Judge(settings),
            generate_pulls(settings, fault.rules, seed=seed, has_samples=True),
        )
        try:
            for pull in pulls:
                judge.pull(*pull)
        except Stop as stop:
            yield judge.revise_finding(pulls).invariant, stop.finding.invariant


def main():
    counts = defaultdict(lambda: (Counter(), Counter()))
    for component, faults in FAULTS_BY_COMPONENT.items():
        for fault in faults:
            results = [*iterate_invariants(fault)]
            for revised, immediate in results:
                counts[component][0][revised] += 1
                counts[component][1][immediate] += 1
            if "--verbose" in sys.argv:
                print(fault.name, *(dict(Counter(each)) for each in zip(*results, strict=True)))
    titles = [invariant.title for invariant in Invariant]
    print("With look-ahead (without):\n\n| Faults of |", " | ".join(titles), "|")
    for component, (revised, immediate) in counts.items():
        print(f"| {component} |", " | ".join(f"{revised[t]} ({immediate[t]})" for t in titles), "|")


if __name__ == "__main__":
    main()
