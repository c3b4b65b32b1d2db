"""Figures 2 to 6 and Tables 1 and 2, each as a plot and as rows of data."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ucbm.experiments.algorithm import Algorithm
from ucbm.experiments.export import Row, iterate_pull_rows, iterate_regret_rows
from ucbm.experiments.instances import FINITE_NAMES, RESERVOIRS
from ucbm.experiments.paper.plan import (
    ARM_COUNT,
    CONSTANT_SPACE,
    FIGURE_4_ARM_COUNT,
    FIGURE_INSTANCES,
    FIGURE_MEMORY_SIZES,
    SCHEDULES,
    TABLE_ALPHAS,
    TWO_SLOT_ALGORITHMS,
    VARIANTS,
    Plan,
    Results,
    list_table_rows,
)
from ucbm.experiments.plots import COLORS, MARKERS, create_figure
from ucbm.experiments.results import Estimate, Result
from ucbm.experiments.settings import Setting


class PaperFigure(NamedTuple):
    """A figure or a table. `name` is the stem of its files."""

    name: str
    draw_plot: Callable[[Plan, Results], Figure]
    list_rows: Callable[[Plan, Results], list[Row]]


def list_figures() -> list[PaperFigure]:
    """Return the figures and then the tables, by number."""
    builders = {
        2: (_draw_constant_space_plot, _list_constant_space_rows),
        3: (_draw_memory_plot, _list_memory_rows),
        4: (_draw_constant_space_plot, _list_constant_space_rows),
        5: (_draw_memory_plot, _list_memory_rows),
        6: (_draw_memory_plot, _list_memory_rows),
    }
    figures = [
        PaperFigure(f"figure-{number}", partial(draw_plot, number), partial(list_rows, number))
        for number, (draw_plot, list_rows) in builders.items()
    ]
    return figures + [
        PaperFigure(f"table-{number}", partial(_draw_table, number), partial(_list_cells, number))
        for number in TABLE_ALPHAS
    ]


def _draw_constant_space_plot(number: int, plan: Plan, results: Results) -> Figure:
    shows_pulls = number == 4
    arm_count = FIGURE_4_ARM_COUNT if shows_pulls else ARM_COUNT
    title = f"Figure {number}: K = {arm_count}, T = {plan.horizon:,}, {plan.figure_runs} runs"
    figure = create_figure(title, len(FINITE_NAMES), row_count=2 if shows_pulls else 1)
    regret_panels = figure.axes[: len(FINITE_NAMES)]
    for column, name in enumerate(FINITE_NAMES):
        panel_results = [
            results[plan.build_finite_setting(name, algorithm, arm_count)]
            for algorithm in (*TWO_SLOT_ALGORITHMS, CONSTANT_SPACE)
        ]
        _draw_regret_bars(regret_panels[column], panel_results)
        regret_panels[column].set_title(name)
        if shows_pulls:
            _draw_pull_counts(figure.axes[len(FINITE_NAMES) + column], panel_results)
    limits = np.array([axes.get_ylim() for axes in regret_panels])
    for axes in regret_panels:
        axes.set_ylim(10 ** np.floor(np.log10(limits.min())), 1.5 * limits.max())
    _draw_legend(figure)
    return figure


def _list_constant_space_rows(number: int, plan: Plan, results: Results) -> list[Row]:
    if number == 2:
        return _list_regret_rows(results, plan.list_constant_space_settings(ARM_COUNT))
    settings = plan.list_constant_space_settings(FIGURE_4_ARM_COUNT)
    pull_rows = [row for setting in settings for row in iterate_pull_rows(results[setting])]
    return _list_regret_rows(results, settings) + pull_rows


def _draw_regret_bars(axes: Axes, results: Sequence[Result]) -> None:
    for bar_index, result in enumerate(results):
        algorithm, (mean, error) = result.setting.algorithm, result.regret
        color = _get_style(algorithm)["color"]
        bar = axes.bar(bar_index, mean, yerr=error, capsize=3, color=color, label=str(algorithm))
        axes.bar_label(bar, fmt="{:,.0f}", padding=2)
    axes.set(yscale="log", ylabel="regret", xticks=[])


def _draw_pull_counts(axes: Axes, results: Sequence[Result]) -> None:
    arms = range(results[0].setting.arm_count)
    for result in results:
        style = _get_style(result.setting.algorithm)
        axes.errorbar(arms, *Estimate.from_samples(result.pulls), **style)
    axes.set(yscale="log", xlabel="arm, best first", ylabel="pulls", xticks=arms)


def _draw_memory_plot(number: int, plan: Plan, results: Results) -> Figure:
    """Draw a panel for each schedule and horizon. M = K is a separate point."""
    title = f"Figure {number}: {FIGURE_INSTANCES[number]}, K = {ARM_COUNT}, {plan.figure_runs} runs"
    memory_sizes, horizons = FIGURE_MEMORY_SIZES[number], plan.list_horizons(number)
    grid_shape = (len(horizons), len(SCHEDULES)) if len(horizons) > 1 else (len(SCHEDULES), 1)
    figure = create_figure(title, *grid_shape)
    panels = zip(figure.axes, product(SCHEDULES, horizons), strict=True)
    for axes, (schedule, horizon) in panels:
        for variant in VARIANTS:
            settings = plan.list_memory_series(number, variant, schedule, horizon)
            *limited, unconstrained = (results[setting].regret for setting in settings)
            style = _get_style(settings[0].algorithm)
            axes.errorbar(memory_sizes, *np.transpose(limited), label=variant.label, **style)
            axes.errorbar([ARM_COUNT], *unconstrained, markerfacecolor="white", **style)
        ticks = [2, 20, 40, 60, 80]
        axes.set_xticks([*ticks, ARM_COUNT], [*map(str, ticks), "K"])
        axes.set(title=f"{schedule}, T = {horizon:,}", xlabel="arm memory M", ylabel="regret")
    for horizon_index in range(len(horizons)):
        horizon_panels = figure.axes[horizon_index :: len(horizons)]
        max_regret = max(axes.get_ylim()[1] for axes in horizon_panels)
        for axes in horizon_panels:
            axes.set_ylim(0, max_regret)
    _draw_legend(figure)
    return figure


def _list_memory_rows(number: int, plan: Plan, results: Results) -> list[Row]:
    return [
        {**row, "schedule": schedule}
        for schedule, horizon, variant in product(SCHEDULES, plan.list_horizons(number), VARIANTS)
        for row in _list_regret_rows(
            results, plan.list_memory_series(number, variant, schedule, horizon)
        )
    ]


def _draw_table(number: int, plan: Plan, results: Results) -> Figure:
    alpha = TABLE_ALPHAS[number]
    title = f"Table {number}: α = {alpha}, T = {plan.horizon:,}, {plan.table_runs} runs"
    figure = create_figure(title, len(RESERVOIRS), height=5.4)
    figure.set_figwidth(13)
    algorithms = list_table_rows(alpha)
    labels = [algorithm.format_label(omitted_parameter="alpha") for algorithm in algorithms]
    colors = [_get_style(algorithm)["color"] for algorithm in algorithms]
    for axes, (name, reservoir) in zip(figure.axes, RESERVOIRS.items(), strict=True):
        regrets = [results[plan.build_reservoir_setting(name, each)].regret for each in algorithms]
        means, errors = np.transpose(regrets) / 1e5
        bars = axes.barh(labels, means, xerr=errors, color=colors, capsize=2)
        axes.bar_label(bars, fmt="{:.3f}", padding=3, fontsize="small")
        axes.set(title=str(reservoir), xlabel="regret / 10⁵", xlim=(0, 1.3 * max(means + errors)))
        axes.tick_params(labelleft=axes is figure.axes[0], left=False)
        axes.invert_yaxis()
        axes.grid(visible=False)
    return figure


def _list_cells(number: int, plan: Plan, results: Results) -> list[Row]:
    return _list_regret_rows(results, plan.list_table_settings(TABLE_ALPHAS[number]))


def _get_style(algorithm: Algorithm) -> dict[str, Any]:
    """Each variant has one color and one marker in all plots. The baselines share the next."""
    keys = [(variant.allocator, variant.eta) for variant in VARIANTS]
    key = algorithm.allocator, algorithm.eta
    index = keys.index(key) if key in keys else len(keys)
    return {"color": COLORS[index], "marker": MARKERS[index], "markersize": 4, "capsize": 3}


def _draw_legend(figure: Figure) -> None:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), frameon=False)


def _list_regret_rows(results: Results, settings: Iterable[Setting]) -> list[Row]:
    return [row for setting in settings for row in iterate_regret_rows(results[setting])]
