"""Format the findings as docs/claims.md."""

import re
from collections.abc import Iterator, Sequence

from proofs.prover.evidence import Evidence, Kind
from proofs.prover.verification import Finding
from proofs.reporting.tables import Table, build_constant_table, build_horizon_table
from proofs.reporting.terminal import format_summary, format_verdict

COMMAND = "python -m proofs --page docs/claims.md"


def format_page(findings: Sequence[Finding]) -> str:
    evidence = dict.fromkeys(item for finding in findings for item in finding.evidence)
    qualifications = [
        (f.claim.name, f.claim.statement, f.verdict, f.claim.note)
        for f in findings
        if f.counterexample
    ]
    verdicts = [(f"[{f.claim.name}](#{_get_anchor(f)})", format_verdict(f)) for f in findings]
    assumptions = (f"**{e.label}.** {e.summary}" for e in evidence if e.kind is Kind.ASSUMPTION)
    definitions = (f"{_link_source(e)}: {e.summary}" for e in evidence if e.kind is Kind.DEFINITION)
    return f"""\
<!-- Generated from proofs/claims.py by `{COMMAND}`. -->

# The paper's claims

The paper's two main results, Theorems 4.1 and 5.1, hold given the theorems that it cites and the
probabilistic steps [below](#assumptions). Our copy is the text of arXiv 1901.08387 without its
display formulas or its two algorithm boxes. Where a statement is a display, we prove a form of our
own, and say so. The three claims whose names start with "Our" are not in the paper.
As in the paper, log is to base 2.

## Verdicts

```text
python -m proofs                 # check every claim; exit 1 if a verdict is not the one below
python -m proofs "theorem 4.1"   # check one claim, and list all of its evidence
```

{format_summary(findings)}

{_format_table([("Claim", "Verdict"), *verdicts])}

*Proved* means for all parameters. *Assumed* is for cited theorems and probabilistic steps only.
A check on a finite range gives its range, and never counts as a proof.

## Qualifications

These statements have a counterexample when they are read literally and in isolation. None affects
the main results. Each counterexample is executed, and each qualified statement is proved.

{_format_table([("Claim", "As printed", "Verdict", "What holds"), *qualifications])}

## Constants

Every digit is certified by interval arithmetic.

{_format_table(build_constant_table())}

## Regret bounds

Theorem 4.1 has a constant C to which the paper gives no value. Our own bound has none.
[Regret bounds](bounds.md) describes both. Each is below T from this horizon on:

{_format_table(build_horizon_table())}

## Assumptions

No solver checks these assumptions:

{_format_bullets(assumptions)}

These definitions relate the symbols to the algorithm and to calculus:

{_format_bullets(definitions)}

The verdicts also trust Z3, sympy, mpmath's intervals and [the inference rules][rules]. Each proof
has a negative control, which must be refuted by values that also meet its hypotheses. A solver
result of "unknown" is a failure. To add a proof, write a `@theorem` as [the rules][rules] show,
list it in [`claims.py`](../proofs/claims.py), and run `{COMMAND}`.

[rules]: ../proofs/prover/tactics.py

## Claim by claim

{"\n\n".join(part for finding in findings for part in _format_section(finding))}
"""


def _format_section(finding: Finding) -> Iterator[str]:
    claim = finding.claim
    suffix = format_verdict(finding).removeprefix(finding.verdict)
    if finding.counterexample:
        suffix = ": see [Qualifications](#qualifications)"
    yield f"### {claim.name}"
    yield _escape_stars(f"{claim.statement} **{finding.verdict.capitalize()}**{suffix}.")
    if claim.note and not finding.counterexample:
        yield _escape_stars(claim.note)
    yield _format_bullets(f"{_link_source(e)}, {e.method}. {e.summary}" for e in claim.evidence)
    code, tests = (", ".join(map(_format_link, paths)) for paths in (claim.code, claim.tests))
    yield f"Code: {code}. Tests: {tests}."


def _get_anchor(finding: Finding) -> str:
    return re.sub(r"[^\w\- ]", "", finding.claim.name).lower().replace(" ", "-")


def _link_source(item: Evidence) -> str:
    return _format_link(f"{item.function.__module__.replace('.', '/')}.py::{item.name}")


def _format_link(reference: str) -> str:
    path, _, name = reference.partition("::")
    return f"[`{name or path.rpartition('/')[2]}`](../{path})"


def _escape_stars(text: str) -> str:
    """Escape a single star, as in α*, which Markdown would read as emphasis."""
    return re.sub(r"(?<!\*)\*(?!\*)", r"\\*", text)


def _format_bullets(items: Iterator[str]) -> str:
    return "\n".join(f"- {_escape_stars(item)}" for item in items)


def _format_table(table: Table) -> str:
    heading, *rows = table
    lines = (f"| {' | '.join(row)} |" for row in (heading, ["---"] * len(heading), *rows))
    return _escape_stars("\n".join(lines))
