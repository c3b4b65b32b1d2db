"""Accumulate the outcomes of a check, and derive its evidence and its verdict."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import product

from ucbm.algorithms.types import AlgorithmName, AllocatorName
from ucbm.conformance.cases.profile import Profile
from ucbm.conformance.cases.round_plans import RoundPlan, compute_exact_round, evicts_arms
from ucbm.conformance.cases.scope import Scope
from ucbm.conformance.cases.settings import ALGORITHMS, ALLOCATORS, Level
from ucbm.conformance.monitoring.environments import LookAheadEnvironment
from ucbm.conformance.monitoring.readings import TOLERANCE
from ucbm.conformance.monitoring.rule_evidence import (
    PassedRun,
    Rule,
    RuleEvidence,
    list_wrong_rules,
)
from ucbm.conformance.playing import Outcome, SkipCause
from ucbm.conformance.reports.results import CaseResult, EvidenceSummary

type Kind = tuple[AlgorithmName, AllocatorName]


@dataclass(frozen=True, kw_only=True)
class CheckOptions:
    """The options of a check that affect its cases and its verdict."""

    level: Level = "exact"
    profile: Profile = Profile()  # noqa: RUF009 (it is frozen)
    tolerance: float | None = None
    """Overrides the profile's."""
    fail_on_skip: bool = False
    exhaustive: bool = False
    """Whether to play every case after a failure."""
    is_narrowed: bool = False
    """Whether the user selected the cases. The verdict then requires no minimum evidence."""
    risk_share: float = 1.0
    """This check's share of the false-positive rate, if several checks give one verdict."""

    def get_tolerance(self) -> float:
        """Return the paper level's tolerance."""
        return self.tolerance or self.profile.tolerance or TOLERANCE


@dataclass
class Results:
    """The outcomes so far. Only a failure keeps its pulls."""

    options: CheckOptions
    cases: list[CaseResult] = field(default_factory=list)
    failures: list[Outcome] = field(default_factory=list)
    """Excludes the known failures."""
    evidence: dict[Kind, RuleEvidence] = field(default_factory=lambda: defaultdict(RuleEvidence))
    unchecked_properties: dict[str, None] = field(default_factory=dict)
    has_skips: bool = False
    sampling_algorithms: set[AlgorithmName] = field(default_factory=set)
    """The algorithms under which Thompson has requested a sample."""
    statistically_tested_algorithms: set[AlgorithmName] = field(default_factory=set)

    def add_outcome(self, outcome: Outcome) -> None:
        """Add the result of `outcome` and, if it passed, its evidence."""
        result, environment, settings = outcome.result, outcome.environment, outcome.task.settings
        self.cases.append(result)
        self.has_skips |= outcome.skip_cause in (SkipCause.UNSUPPORTED, SkipCause.OWN_GENERATOR)
        if result.is_failure:
            self.failures.append(outcome)
        if environment is not None and environment.requests_samples:
            self.sampling_algorithms.add(settings.algorithm)
        if environment is None or result.status != "pass":
            return
        plan: RoundPlan = compute_exact_round
        tolerance = TOLERANCE
        if isinstance(environment, LookAheadEnvironment):
            plan, tolerance = environment.judge.plan, self.options.get_tolerance()
            self.unchecked_properties |= dict.fromkeys(
                environment.judge.list_unchecked_properties()
            )
        run = PassedRun(
            settings, outcome.level, tolerance, plan, environment.pulls, environment.rewards
        )
        self.evidence[settings.algorithm, settings.allocator].add_run(run)

    def summarize_evidence(self, scope: Scope | None) -> list[EvidenceSummary]:
        """Return a summary for each algorithm and allocator that is in `scope`, or has passed."""
        regions = scope.regions if scope else ()
        kinds = {*self.evidence, *((region.algorithm, region.allocator) for region in regions)}
        return [self._summarize(*kind) for kind in product(ALGORITHMS, ALLOCATORS) if kind in kinds]

    def list_insufficient_evidence(self, scope: Scope | None) -> list[EvidenceSummary]:
        """Return the summaries with an untested rule, except those that have a known failure."""
        known_failures = (result.settings for result in self.cases if result.known_failure)
        exempt_kinds = {(settings.algorithm, settings.allocator) for settings in known_failures}
        return [
            summary
            for summary in self.summarize_evidence(scope)
            if summary.missing and (summary.algorithm, summary.allocator) not in exempt_kinds
        ]

    def _summarize(self, algorithm: AlgorithmName, allocator: AllocatorName) -> EvidenceSummary:
        evidence = self.evidence.get((algorithm, allocator), RuleEvidence())
        counts: dict[Rule, int] = {}
        missing = []
        for wrong_rule in list_wrong_rules(algorithm, allocator):
            count = evidence.counts[wrong_rule]
            counts[wrong_rule.rule] = min(count, counts.get(wrong_rule.rule, count))
            if not count:
                missing.append(f"{wrong_rule.description} ({wrong_rule.rule})")
        tested_algorithms = self.sampling_algorithms | self.statistically_tested_algorithms
        if allocator == "thompson" and algorithm not in tested_algorithms and counts["index"]:
            counts["index"] = 0
            missing.append("a wrong posterior, which needs a longer statistical test (index)")
        return EvidenceSummary(
            algorithm=algorithm,
            allocator=allocator,
            rules=counts,
            missing=tuple(missing),
            max_phase=evidence.max_phase,
            max_subphase_length=evidence.max_subphase_length,
        )

    def list_unchecked_properties(self) -> list[str]:
        """Return what the judges could not observe, and the reasons for the skips."""
        kinds_by_reason: dict[str, dict[str, None]] = defaultdict(dict)
        for result in self.cases:
            if result.status == "skip" and result.finding is not None:
                kinds_by_reason[result.finding.message][result.settings.kind] = None
        skips = (
            f"some or all cases of {', '.join(kinds)}: {reason}"
            for reason, kinds in kinds_by_reason.items()
        )
        return [*self.unchecked_properties, *skips]

    def decide_verdict(self, scope: Scope | None) -> tuple[int, str]:
        """Return the exit status and the verdict."""
        options, level = self.options, self.options.level
        passed = [result for result in self.cases if result.status == "pass"]
        known_count = sum(result.known_failure for result in self.cases)
        if self.failures:
            return 1, f"It does not conform at the {level} level."
        if self.has_skips and options.fail_on_skip:
            return 1, "It skipped cases, and --fail-on-skip was given."
        if stale_entries := [*self._iterate_stale_known_failures()]:
            return (
                1,
                f"The profile's known_failures is out of date: {'; '.join(stale_entries[:5])}.",
            )
        if not passed and not known_count:
            return 2, (
                "Inconclusive: it skipped every case. Declare the settings that it supports with "
                "--profile FILE."
            )
        if options.is_narrowed:
            skipped = [result for result in self.cases if result.status == "skip"]
            if _has_eviction(skipped) and not _has_eviction(passed) and not known_count:
                return 2, "Inconclusive: it skipped every selected case that evicts an arm."
        elif gaps := [*_iterate_untested_rules(self.list_insufficient_evidence(scope))]:
            return 2, (
                f"Inconclusive: no decision tested {'; '.join(gaps)}. The scope must allow M < K, "
                "and a horizon past the first sub-phase of phase 2, and of round 3 under QUCB-M."
            )
        if known_count:
            return 0, f"Only its known failures ({known_count}) failed at the {level} level."
        if options.is_narrowed:
            subject = "those that it did not skip" if self.has_skips else "they"
            return (
                0,
                f"Only the selected cases were played, and {subject} passed at the {level} level.",
            )
        return 0, f"It conforms at the {level} level."

    def _iterate_stale_known_failures(self) -> Iterator[str]:
        played = [result for result in self.cases if result.status != "skip"]
        for pattern in self.options.profile.known_failures:
            matches = [result for result in played if fnmatchcase(result.name, pattern)]
            if not matches and not self.options.is_narrowed:
                yield f"{pattern!r} matches no case that was played"
            yield from (f"{result.name} passed" for result in matches if result.status == "pass")


def _has_eviction(results: Sequence[CaseResult]) -> bool:
    return any(evicts_arms(result.settings) for result in results)


def _iterate_untested_rules(evidence: Sequence[EvidenceSummary]) -> Iterator[str]:
    kinds_by_rules: dict[str, list[str]] = defaultdict(list)
    for summary in evidence:
        if rules := ", ".join(rule for rule, count in summary.rules.items() if not count):
            kinds_by_rules[rules].append(f"{summary.algorithm} with {summary.allocator}")
    return (f"{rules} under {', '.join(kinds)}" for rules, kinds in kinds_by_rules.items())
