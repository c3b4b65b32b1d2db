"""Reports for a terminal. All text from a port or a log is escaped."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from textwrap import fill, indent

from ucbm.conformance.cases.profile import build_profile_table, format_profile
from ucbm.conformance.cases.scope import FULL_SCOPE
from ucbm.conformance.cases.settings import ALGORITHMS, ALLOCATORS, MAX_INTEGER
from ucbm.conformance.monitoring.findings import DecisionState, Finding
from ucbm.conformance.monitoring.rule_evidence import MAX_COUNT, RULES
from ucbm.conformance.ports.protocol import format_settings
from ucbm.conformance.reports.results import CaseResult, Report
from ucbm.text import escape_unprintable
lazy from ucbm.conformance.reports.diagnosis_text import wrap_diagnosis

LINE_WIDTH = 100
MAX_ROW_COUNT = 12
MAX_STDERR_LINE_COUNT = 15


def format_position(state: DecisionState) -> str:
    """Return the round, the phase and the sub-phase."""
    position = f"phase {state.phase}, sub-phase {state.subphase}"
    return position if state.round is None else f"round {state.round}, {position}"


def format_slot_table(
    state: DecisionState, marks: dict[int, str], format_arm: Callable[[int], str] = str
) -> str:
    """Return a row for each slot. A large memory shows its first slots, and the arms in `marks`."""
    rows = [f"{'slot':>4} {'arm':>6} {'count':>7} {'mean':>10} {'index':>10}"]
    for number, slot in enumerate(state.slots):
        if number < MAX_ROW_COUNT or slot.arm in marks:
            mean, index = (f"{x:.7f}" if x is not None else "-" for x in (slot.mean, slot.index))
            row = f"{number:4} {format_arm(slot.arm):>6} {slot.count:7} {mean:>10} {index:>10}"
            rows.append(f"{row}  {marks.get(slot.arm, '')}".rstrip())
    if (hidden_count := len(state.slots) + 1 - len(rows)) > 0:
        rows.append(f"     and {hidden_count} more slots")
    return "\n".join(rows)


def format_finding(finding: Finding, format_arm: Callable[[int], str] = str) -> str:
    """Return `finding`, with the state and the lines that precede it."""
    return escape_unprintable("\n".join(_iterate_finding_lines(finding, format_arm)))


def _iterate_finding_lines(finding: Finding, format_arm: Callable[[int], str]) -> Iterator[str]:
    location = f"At pull {finding.step:,}" if finding.step else "After the last pull"
    yield wrap_text(f"{location}: {finding.message}.")
    if finding.invariant:
        yield f"Violated invariant: {finding.invariant} ({finding.place})."
    if (state := finding.moment) is not None:
        budget = f" of {state.budget:,}" if state.budget and state.budget < MAX_INTEGER else ""
        yield f"\nIn {format_position(state)}, after {state.clock:,}{budget} pulls:"
        labels = (finding.actual, "<- pulled"), (finding.expected, "<- expected")
        marks = {arm: label for arm, label in labels if arm is not None}
        yield indent(format_slot_table(state, marks, format_arm), "  ")
    if finding.exchange:
        yield "\nThe last lines:"
        yield indent("\n".join(finding.exchange), "  ")
    if finding.stderr:
        yield "\nThe end of its standard error:"
        lines = finding.stderr.expandtabs().splitlines()[-MAX_STDERR_LINE_COUNT:]
        yield indent("\n".join(lines), "  | ")


def format_result(result: CaseResult) -> str:
    """Return a case that did not pass, in full."""
    assert result.finding is not None
    heading = f"{wrap_text(result.purpose)}\n{format_settings(result.settings)}"
    body = f"{heading}\n\n{format_finding(result.finding)}"
    if result.repeat:
        body += f"\n\nTo repeat it: {result.repeat}"
    return escape_unprintable(f"{result.status.upper()} {result.name}\n{indent(body, '  ')}")


def format_result_line(result: CaseResult) -> str:
    """Return a case that did not pass, on one line."""
    label = "KNOWN FAILURE" if result.known_failure else result.status.upper()
    step = result.finding.step if result.finding else None
    return escape_unprintable(f"{label} {result.name}" + (f", at pull {step:,}" if step else ""))


def format_failures(report: Report) -> str:
    """Return the first failure in full, and a line for each other. It is empty if none failed."""
    failures = [result for result in report.cases if result.is_failure]
    blocks = [*map(format_result, failures[:1]), "\n".join(map(format_result_line, failures[1:]))]
    return "".join(f"{block}\n\n" for block in blocks if block)


def format_summary(report: Report) -> str:
    """Return the counts, the scope, the evidence, the verdict and the diagnosis."""
    counts = f"{len(report.filter_cases('pass'))} of {len(report.cases)} cases passed"
    if skip_count := len(report.filter_cases("skip")):
        counts += f", {skip_count} were skipped"
    blocks = [
        _format_case_counts(report),
        _format_scope(report),
        "" if any(result.is_failure for result in report.cases) else format_evidence(report),
        format_not_checked(report.not_checked),
        "\n".join(map(wrap_text, report.notes)),
        wrap_text(f"{report.verdict} {counts}, and {report.pulls:,} pulls were compared."),
        wrap_diagnosis(report.diagnosis) if report.diagnosis else "",
    ]
    return escape_unprintable("\n\n".join(filter(None, blocks)))


def _format_case_counts(report: Report) -> str:
    title = f"ucbm {report.ucbm_version}"
    rows = [f"{title:22}{'passed':>7}{'failed':>8}{'errors':>8}{'skipped':>9}"]
    for kind in (f"{a} with {b}" for a in ALGORITHMS for b in ALLOCATORS):
        if n := Counter(result.status for result in report.cases if result.settings.kind == kind):
            rows.append(f"{kind:22}{n['pass']:7}{n['fail']:8}{n['error']:8}{n['skip']:9}")
    return "\n".join(rows)


def _format_scope(report: Report) -> str:
    if report.scope is None or report.is_scope_declared:
        return ""
    if report.scope == build_profile_table(FULL_SCOPE):
        return "Inferred scope: all settings."
    return f"Inferred scope, as a profile:\n{indent(format_profile(report.scope), '  ')}"


def format_evidence(report: Report) -> str:
    """Return the table of the decisions that tested each rule, and the alternatives left open."""
    if not report.evidence:
        return ""
    rows = [f"{'Decisions that test':22}{'  '.join(RULES)}  last phase"]
    for summary in report.evidence:
        cells = []
        for rule in RULES:
            count = summary.rules.get(rule)
            text = "-" if count is None else f"{count}+" if count == MAX_COUNT else str(count)
            cells.append(text.rjust(len(rule)))
        kind = f"{summary.algorithm} with {summary.allocator}"
        rows.append(f"{kind:22}{'  '.join(cells)}{summary.max_phase:12}")
    gaps = [
        f"{summary.algorithm} with {summary.allocator}: {'; '.join(summary.missing)}"
        for summary in report.evidence
        if summary.missing
    ]
    return "\n\n".join(filter(None, ["\n".join(rows), _format_list("Not ruled out:", gaps)]))


def format_not_checked(properties: Sequence[str]) -> str:
    """Return the list of `properties` that could not be observed."""
    return _format_list("Not checked:", properties)


def _format_list(heading: str, entries: Sequence[str]) -> str:
    items = [fill(x, LINE_WIDTH, initial_indent="  - ", subsequent_indent="    ") for x in entries]
    if len(items) > MAX_ROW_COUNT:
        items[MAX_ROW_COUNT:] = [f"  - and {len(items) - MAX_ROW_COUNT} more, which --json lists"]
    return "\n".join([heading, *items]) if items else ""


def wrap_text(text: str) -> str:
    """Return `text` as a paragraph."""
    return fill(text, LINE_WIDTH - 2, break_long_words=False, break_on_hyphens=False)
