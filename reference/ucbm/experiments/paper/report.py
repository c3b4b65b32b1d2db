"""The verdicts of a reproduction: as terminal text, as Markdown and as JSON."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict

from ucbm.algorithms.types import BuiltInScheduleName
from ucbm.experiments.export import FORMAT_VERSION, encode_json
from ucbm.experiments.paper.hypothesis_tests import SIGNIFICANCE_LEVEL, Quantity, Statement
from ucbm.experiments.paper.plan import SCHEDULES, Plan
from ucbm.experiments.results import Estimate

type StatementBySchedule = Mapping[BuiltInScheduleName, Statement]


def format_summary(plan: Plan, statements: Sequence[StatementBySchedule]) -> str:
    """Return a line for each statement, with its verdict under each schedule."""
    lines = [" " * 4 + "".join(f"{schedule:16}" for schedule in SCHEDULES).rstrip()]
    for number, by_schedule in enumerate(statements, 1):
        verdicts = "".join(f"{statement.verdict:16}" for statement in by_schedule.values())
        lines.append(f"{number:2}. {verdicts}{by_schedule['sweep'].text}")
    if not plan.is_paper_sized:
        lines.append("This plan is not the paper's size, so these verdicts are not on the paper.")
    return "\n".join(lines)


def encode_report(
    plan: Plan, statements: Sequence[StatementBySchedule], figure_names: Iterable[str]
) -> bytes:
    """Return report.md: the verdicts, the figures, and every comparison."""
    verdict_rows = [
        (
            f"[{number}](#statement-{number})",
            by_schedule["sweep"].text,
            by_schedule["sweep"].source,
            *map(_format_verdict, by_schedule.values()),
        )
        for number, by_schedule in enumerate(statements, 1)
    ]
    lines = [
        "# Reproduction of the paper's experiments",
        "",
        f"Written by `ucbm reproduce`, with seed {plan.seed}: T = {plan.horizon:,}, "
        f"{plan.figure_runs} runs for a figure and {plan.table_runs} for a table.",
        "That is the paper's size." if plan.is_paper_sized else "**That is not the paper's size.**",
        "Each ± and each error bar is one standard error. Each comparison is a two-sided paired "
        f"t-test at {SIGNIFICANCE_LEVEL:.0%}. A finding that alone would refute its statement has "
        "Bonferroni's correction.",
        "",
        "## Verdicts",
        "",
        *_format_table(("", "Statement", "Source", *SCHEDULES), verdict_rows),
        "## Figures and tables",
        "",
    ]
    for name in figure_names:
        lines += [f"![{name}]({name}.png)", "", f"Data: [{name}.csv]({name}.csv)", ""]
    lines += ["## Comparisons", ""]
    for number, by_schedule in enumerate(statements, 1):
        lines += _format_comparisons(number, by_schedule)
    return "\n".join(lines).encode()


def encode_verdicts(plan: Plan, statements: Sequence[StatementBySchedule]) -> bytes:
    """Return verdicts.json. The fields outside `schedules` are those of `sweep`."""
    entries = []
    for by_schedule in statements:
        outcomes = {
            schedule: {"verdict": statement.verdict, **statement.count_findings()}
            for schedule, statement in by_schedule.items()
        }
        default = by_schedule["sweep"]
        fields = {"statement": default.text, "source": default.source, "needs": default.quantifier}
        entries.append({**fields, **outcomes["sweep"], "schedules": outcomes})
    return encode_json({"format": FORMAT_VERSION, **asdict(plan), "verdicts": entries})


def _format_verdict(statement: Statement) -> str:
    holds, fails, unclear = statement.count_findings().values()
    return f"**{statement.verdict}** ({holds} hold, {fails} fail, {unclear} unclear)"


def _format_comparisons(number: int, by_schedule: StatementBySchedule) -> list[str]:
    schedules_by_row: dict[tuple[str, ...], list[str]] = {}
    for schedule, statement in by_schedule.items():
        for comparison, finding in zip(statement.comparisons, statement.findings, strict=True):
            instance, lower, higher = comparison
            quantities = *_format_quantity(lower), *_format_quantity(higher)
            row = instance, *quantities, str(comparison.difference), finding
            schedules_by_row.setdefault(row, []).append(schedule)
    rows = [
        ("both" if len(schedules) == len(SCHEDULES) else schedules[0], *row)
        for row, schedules in schedules_by_row.items()
    ]
    default = by_schedule["sweep"]
    header = "Schedule", "Instance", "Tested as lower", "", "Tested as higher", "", "Difference"
    return [
        f"### Statement {number}",
        "",
        f"{default.text} It requires {default.quantifier} of a schedule's comparisons to hold.",
        "",
        *_format_table((*header, "Finding"), rows),
    ]


def _format_quantity(quantity: Quantity) -> tuple[str, str]:
    return quantity.label, str(Estimate.from_samples(quantity.samples))


def _format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    return [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)] + [""]
