"""Format the findings for a terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence
from textwrap import fill, indent

from proofs.prover.evidence import Kind, Verdict
from proofs.prover.verification import PROOF_KINDS, Finding
from proofs.reporting.tables import Table, build_constant_table, build_horizon_table

LINE_WIDTH = 100
MARGIN_WIDTH = 26


def format_verdict(finding: Finding) -> str:
    if finding.verdict is Verdict.PROVED_GIVEN:
        return f"proved given {', '.join(finding.assumptions)}"
    return finding.verdict


def format_summary(findings: Sequence[Finding]) -> str:
    verdicts = Counter(finding.verdict for finding in findings)
    counts = ", ".join(f"{verdicts[v]} {v}" for v in Verdict if verdicts[v])
    counts = counts.replace(Verdict.PROVED_GIVEN, "proved given assumptions")
    return f"{len(findings)} {'claim' if len(findings) == 1 else 'claims'}: {counts}."


def format_finding(finding: Finding, *, is_verbose: bool) -> Iterator[str]:
    """Yield a claim's verdict, and its evidence: listed if `is_verbose`, and otherwise counted."""
    claim = finding.claim
    yield _wrap_text(format_verdict(finding), claim.name)
    if not finding.is_expected:
        yield _wrap_text(f"UNEXPECTED VERDICT: expected {claim.verdict}")
    for item, failure in finding.failures.items():
        yield indent(f"{item.function.__module__}.{item.name}: {failure}", "    ")
    if is_verbose:
        yield _wrap_text(f"Statement: {claim.statement}")
    if claim.note and (is_verbose or finding.counterexample):
        yield _wrap_text(claim.note)
    if is_verbose:
        for item in finding.evidence:
            method = "FAILED" if item in finding.failures else item.method
            yield _wrap_text(f"- {item.name} ({method}): {item.summary}")
    elif finding.verdict not in (Verdict.ASSUMED, Verdict.FAILED):
        kinds = (*PROOF_KINDS, Kind.FINITE, Kind.COUNTEREXAMPLE)
        methods = Counter(item.method for item in finding.evidence if item.kind in kinds)
        yield _wrap_text(f"({'; '.join(f'{n} {method}' for method, n in methods.items())})")


def format_tables() -> Iterator[str]:
    yield from _align_columns(build_constant_table())
    yield "\nThe horizon from which each regret bound is below T:"
    yield from _align_columns(build_horizon_table())


def _wrap_text(text: str, heading: str = "") -> str:
    first, rest = f"{heading} ".ljust(MARGIN_WIDTH), " " * MARGIN_WIDTH
    return fill(
        text, LINE_WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )


def _align_columns(table: Table) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        yield "   ".join(map(str.ljust, row, widths, strict=True)).rstrip()
