"""Results as text: the summary of one, and the table of several."""

from collections.abc import Callable, Iterable

from ucbm.algorithms.types import InputError
from ucbm.experiments.instances import Finite
from ucbm.experiments.labels import format_conditions, format_labels, format_shared_conditions
from ucbm.experiments.results import Result


def format_summary(result: Result, rho: float | None = None) -> str:
    """Return the setting and the measures of `result`, one on each line."""
    instance, *conditions = (column[0] for column in format_conditions([result.setting]))
    measures = [f"{name}: {value}" for name, value in _format_measures(result, rho).items()]
    title = f"{result.setting.algorithm} on {instance}"
    return "\n".join([title, ", ".join(conditions), *measures])


def format_table(results: Iterable[Result], rho: float | None = None) -> str:
    """Return a table with a row for each of `results`, under the conditions that they share."""
    results = validate_results(results)
    measures = [_format_measures(result, rho) for result in results]
    settings = [result.setting for result in results]
    columns = [_pad_cells(["algorithm", *format_labels(settings)], str.ljust)]
    for name in dict.fromkeys(name for row in measures for name in row):
        columns.append(_pad_cells([name, *(row.get(name, "") for row in measures)], str.rjust))
    rows = ["   ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
    return "\n".join([format_shared_conditions(settings), *rows]).lstrip()


def validate_results(results: Result | Iterable[Result]) -> list[Result]:
    """Return `results` as a list, which must not be empty."""
    result_list = [*results] if isinstance(results, Iterable) else [results]
    if not result_list or not all(isinstance(result, Result) for result in result_list):
        raise InputError("results must be a Result from simulate(), or a non-empty list of them")
    return result_list


def _format_measures(result: Result, rho: float | None) -> dict[str, str]:
    setting = result.setting
    measures = {"mean regret": str(result.regret)}
    if rho is not None:
        measures[f"mean quantile regret (ρ = {rho:g})"] = str(result.quantile_regret(rho))
    if setting.arm_count:
        is_best = result.arm_means == result.arm_means.max()
        fraction = result.pulls[:, is_best].sum(axis=1).mean() / setting.horizon
        arm = "the best arm" if isinstance(setting.instance, Finite) else "the best arm drawn"
        measures[f"pulls of {arm}"] = f"{fraction:.1%}"
    return measures


def _pad_cells(cells: list[str], justify: Callable[[str, int], str]) -> list[str]:
    width = max(map(len, cells))
    return [justify(cell, width) for cell in cells]
