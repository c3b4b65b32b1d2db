"""Check a claim's dependency graph, and compute its verdict from the results."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from proofs.prover.evidence import Evidence, Kind, Verdict, VerificationError

PROOF_KINDS = (Kind.SYMBOLIC_EXECUTION, Kind.THEOREM, Kind.DERIVATION, Kind.ENCLOSURE)


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A statement, and its expected verdict. `code` and `tests` list `path` or `path::name`."""

    name: str
    statement: str
    verdict: Verdict
    evidence: tuple[Evidence, ...]
    note: str = ""
    """For a claim with a counterexample, the statement that is proved."""
    code: tuple[str, ...]
    tests: tuple[str, ...]


@dataclass(frozen=True)
class Finding:
    """The result of checking a claim."""

    claim: Claim
    evidence: tuple[Evidence, ...]
    """The claim's evidence, with all of its transitive dependencies."""
    failures: dict[Evidence, str]

    @property
    def assumptions(self) -> list[str]:
        return sorted({item.label for item in self.evidence if item.kind is Kind.ASSUMPTION})

    @property
    def counterexample(self) -> Evidence | None:
        return next((e for e in self.claim.evidence if e.kind is Kind.COUNTEREXAMPLE), None)

    @property
    def verdict(self) -> Verdict:
        kinds = {item.kind for item in self.claim.evidence}
        if self.failures:
            return Verdict.FAILED
        if kinds == {Kind.ASSUMPTION}:
            return Verdict.ASSUMED
        if kinds.isdisjoint(PROOF_KINDS):
            return Verdict.FAILED
        if self.counterexample is not None:
            return Verdict(self.counterexample.label)
        return Verdict.PROVED_GIVEN if self.assumptions else Verdict.PROVED

    @property
    def is_expected(self) -> bool:
        return self.verdict is self.claim.verdict


class ClaimVerifier:
    """Checks claims. Evidence that several claims share is checked once."""

    def __init__(self) -> None:
        self._check_evidence = cache(_check_evidence)

    def verify_claim(self, claim: Claim) -> Finding:
        results: dict[Evidence, str | None] = {}
        self._check_graph(claim.evidence, (), results)
        failures = {item: failure for item, failure in results.items() if failure is not None}
        return Finding(claim, tuple(results), failures)

    def _check_graph(
        self,
        items: Iterable[Evidence],
        path: tuple[Evidence, ...],
        results: dict[Evidence, str | None],
    ) -> None:
        for item in items:
            if item in path:
                results[item] = "circular dependency"
            elif item not in results:
                results[item], dependencies = self._check_evidence(item)
                self._check_graph(dependencies, (*path, item), results)


def _check_evidence(item: Evidence) -> tuple[str | None, tuple[Evidence, ...]]:
    """Return the failure message of `item` or None, and its dependencies."""
    dependencies: tuple[Evidence, ...] = ()
    try:
        dependencies = item.get_dependencies()
        item.check()
    except VerificationError as error:
        return str(error), dependencies
    except Exception as error:  # Modified source can raise any exception. Other checks continue.
        return f"raised {type(error).__name__}: {error}", dependencies
    return None, dependencies
