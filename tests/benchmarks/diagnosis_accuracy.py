"""Measure how often a diagnosis names the component of a mutated line (docs/diagnosis.md).

python -m tests.benchmarks.diagnosis_accuracy --half held-out --pairs 100
"""

import argparse
import os
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import batched, combinations, product
from pathlib import Path
from random import Random
from typing import NamedTuple

from tests.benchmarks.port_mutants import SOURCES, build_port, list_mutations
from tests.diagnosis.support import UCB1_SCOPE, get_differing_names
from ucbm.conformance.cases.profile import Profile
from ucbm.conformance.cases.scope import FULL_SCOPE
from ucbm.conformance.check import CheckOptions, Session
from ucbm.conformance.diagnosis.experiments import UniformRewards
from ucbm.conformance.monitoring.findings import Stop
from ucbm.conformance.ports.port import Port

HALVES = ("development", "held-out")
SCOPES = {"full": FULL_SCOPE, "ucb1": UCB1_SCOPE}
OUTCOMES = ("attributed", "inseparable", "missed", "blames a correct component")
TIMEOUT_SECONDS = 2
SANITIZER_STATUS = 99


class Trial(NamedTuple):
    """The outcome of one mutant: one of OUTCOMES, or the reason for its exclusion."""

    mutations: tuple
    outcome: str
    fingerprint: int | None = None
    is_catalogued: bool = False
    text: str = ""


def split_mutations():
    """Return the two halves. C and JavaScript are shuffled together, and Rust separately."""
    halves = [], []
    for languages in ("c", "javascript"), ("rust",):
        mutations = [mutation for language in languages for mutation in list_mutations(language)]
        Random(11).shuffle(mutations)
        for index, half in enumerate(halves):
            half += mutations[index::2]
    return dict(zip(HALVES, halves, strict=True))


def compute_fingerprint(port, scope):
    """Return a hash of the port's requests in each variant, or None after an invalid access."""
    requests = []
    for region, (arms, memory) in product(scope.regions, ((8, 3), (3, 4))):
        settings = region.fit_settings(arms=arms, memory=memory, alpha="0.347", horizon=250)
        if memory == 3 or region.algorithm == "ucb-m":
            if region.algorithm == "qucb-m":
                settings = region.fit_settings(alpha="0.347", horizon=450)
            experiment = UniformRewards(settings, settings.horizon)
            try:
                port.play(experiment)
            except Stop as stop:
                if f"status {SANITIZER_STATUS}" in str(stop):
                    return None
                if stop.timed_out:
                    break
            requests.append((*experiment.pulls, *map(tuple, experiment.samples)))
    return hash(tuple(requests))


def classify_diagnosis(report, mutations):
    named = get_differing_names(report)
    inseparable = {each.name for each in report.components if each.inseparable_from}
    labels = [mutation.components for mutation in mutations]
    if named - frozenset().union(*labels):
        return "blames a correct component"
    if all(label & named for label in labels):
        return "attributed"
    return "inseparable" if all(label & (named | inseparable) for label in labels) else "missed"


def run_trial(scope, mutations, single_fingerprints=()):
    """Half of the C and JavaScript mutants write `memory` lines."""
    announces_memory = Random(mutations[0].text).random() < 0.5
    os.environ["ASAN_OPTIONS"] = f"detect_leaks=0:exitcode={SANITIZER_STATUS}"
    with tempfile.TemporaryDirectory() as directory:
        command = build_port(mutations, Path(directory), announces_memory, ["-fsanitize=address"])
        if command is None:
            return Trial(mutations, "does not compile")
        with Port(command, TIMEOUT_SECONDS) as port:
            session = Session(port, CheckOptions(profile=Profile(scope)))
            session.play_standard_cases()
            session.play_generated_cases()
            statuses = {each.result.status for each in session.results.failures}
            if "fail" not in statuses or session.is_unresponsive:
                return Trial(mutations, "crashes or hangs" if statuses else "passes")
            if (fingerprint := compute_fingerprint(port, scope)) is None:
                return Trial(mutations, "accesses invalid memory")
            if fingerprint in single_fingerprints and len(set(single_fingerprints)) == 3:
                return Trial(mutations, "makes the requests of one of its faults alone")
            session.diagnose()
    report = session.build_report()
    is_catalogued = bool(report.faults or (report.freedoms and report.conforms_to_paper))
    outcome = classify_diagnosis(report, mutations)
    return Trial(mutations, outcome, fingerprint, is_catalogued, report.diagnosis)


def run_pair(scope, correct_fingerprint, singles):
    """One fault hides the other if the pair acts as one, although each has an effect alone."""
    first, second = singles
    fingerprints = first.fingerprint, second.fingerprint, correct_fingerprint
    return run_trial(scope, first.mutations + second.mutations, fingerprints)


def compute_correct_fingerprint(scope):
    comment = list_mutations("c")[0]._replace(line_index=0, text="")
    with (
        tempfile.TemporaryDirectory() as directory,
        Port(build_port([comment], Path(directory), False), TIMEOUT_SECONDS) as port,
    ):
        return compute_fingerprint(port, scope)


def list_pairs(singles):
    """Return the pairs of faults in one port and in different components, in a seeded order."""
    pairs = [
        (first, second)
        for first, second in combinations(singles, 2)
        for (a,), (b,) in [(first.mutations, second.mutations)]
        if a.language == b.language and not a.components & b.components
    ]
    Random(11).shuffle(pairs)
    return pairs


def print_trials(title, trials, is_verbose):
    measured = [trial for trial in trials if trial.outcome in OUTCOMES]
    for trial in measured if is_verbose else ():
        if trial.outcome != "attributed":
            print(f"\n{trial.outcome}")
            for language, line_index, text, components in trial.mutations:
                print(f"  {language}:{line_index + 1} {sorted(components)} {text.strip()}")
            print(trial.text)
    groups = {"all": measured, "not in the catalogue": [t for t in measured if not t.is_catalogued]}
    groups |= {name: [t for t in measured if t.mutations[0].language == name] for name in SOURCES}
    print(f"\n| {title} | Mutants | {' | '.join(OUTCOMES)} |")
    for name, group in groups.items():
        counts = Counter(trial.outcome for trial in group)
        print(f"| {name} | {len(group)} | {' | '.join(str(counts[each]) for each in OUTCOMES)} |")
    excluded = Counter(trial.outcome for trial in trials if trial.outcome not in OUTCOMES)
    print("Excluded:", dict(excluded), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES, default=HALVES[0])
    parser.add_argument("--scope", choices=SCOPES, default="full")
    parser.add_argument("--step", type=int, default=1, help="use every STEP-th mutation")
    parser.add_argument("--pairs", type=int, default=100, help="the minimum number of pairs")
    parser.add_argument("--verbose", action="store_true", help="show each unattributed mutant")
    options = parser.parse_args()
    scope, mutations = SCOPES[options.scope], split_mutations()[options.half][:: options.step]

    with ProcessPoolExecutor() as executor:
        singles = [*executor.map(partial(run_trial, scope), zip(mutations))]
        print_trials("Single faults", singles, options.verbose)
        run, pairs = partial(run_pair, scope, compute_correct_fingerprint(scope)), []
        for batch in batched(
            list_pairs([t for t in singles if t.outcome in OUTCOMES]), 10, strict=False
        ):
            if sum(trial.outcome in OUTCOMES for trial in pairs) >= options.pairs:
                break
            pairs += executor.map(run, batch)
        print_trials("Pairs", pairs, options.verbose)


if __name__ == "__main__":
    main()
