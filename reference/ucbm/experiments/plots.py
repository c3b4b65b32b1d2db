"""Results as Matplotlib figures, in the style that the paper's figures share."""

import io
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from math import ceil
from pathlib import Path
from typing import Any, Literal

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullLocator

from ucbm.algorithms.types import InputError
from ucbm.experiments.instances import Finite, Floats
from ucbm.experiments.labels import format_labels, format_shared_conditions
from ucbm.experiments.results import Estimate, Result
from ucbm.experiments.summary import validate_results
from ucbm.outputs import STANDARD_OUTPUT

type Variable = Literal["memory", "eta", "alpha", "time"]

COLORS = ("#0072B2", "#56B4E9", "#009E73", "#E69F00", "#777777", "#D55E00", "#CC79A7", "#000000")
"""Based on Okabe and Ito's palette for colour-blind readers."""
MARKERS = "osD^v<>P"
LINE_STYLES = ("-", "--", ":", "-.")
PLOT_FORMATS = ("png", "svg", "pdf")
PARAMETER_AXIS_LABELS: dict[Variable, str] = {"memory": "arm memory M", "eta": "η", "alpha": "α"}
MAX_VECTOR_POINTS = 2000
MAX_TICK_COUNT = 10
MAX_LEGEND_ENTRIES = len(COLORS) * len(LINE_STYLES)


def get_plot_format(path: Path) -> str:
    """Return the format that the suffix of `path` names. Standard output gets PNG."""
    if path == STANDARD_OUTPUT:
        return "png"
    if (suffix := path.suffix.lower().removeprefix(".")) not in PLOT_FORMATS:
        raise InputError(f"{path}: a plot's name must end in .{', .'.join(PLOT_FORMATS)}")
    return suffix


def use_default_style() -> AbstractContextManager[None]:
    """Return a context in which the user's matplotlibrc has no effect."""
    return matplotlib.style.context("default")


def create_figure(title: str, column_count: int, row_count: int = 1, height: float = 3.8) -> Figure:
    """Return a figure whose `axes` are a grid of empty panels, row by row."""
    size = max(7.0, 4.0 * column_count), height * row_count
    figure = Figure(figsize=size, layout="constrained")
    figure.suptitle(title, parse_math=False)
    figure.subplots(row_count, column_count)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="0.9")
        axes.set_axisbelow(True)
    return figure


def render_figure(figure: Figure, plot_format: str = "png") -> bytes:
    """Return the contents of an image file."""
    image = io.BytesIO()
    figure.savefig(image, format=plot_format, dpi=110)
    return image.getvalue()


def export_plot(results: Sequence[Result], rho: float | None, plot_format: str) -> bytes:
    """Return `plot`'s figure as an image file, in the default style."""
    with use_default_style():
        return render_figure(plot(results, rho), plot_format)


def plot(
    results: Result | Iterable[Result],
    rho: float | None = None,
    *,
    ax: Axes | None = None,
    x: Variable | None = None,
) -> Figure:
    """Plot mean regret, with one standard error, against `x`. Return the figure.

    `x` defaults to the first of memory, eta and alpha that varies, and otherwise to time. `rho`
    adds the quantile regret of one result, and replaces the regret of several by it. Without `ax`,
    one result gets a second panel with the pulls of each arm.
    """
    results = validate_results(results)
    x = _choose_variable(results, x)
    # The labels contain Greek letters and users' names, which are not valid LaTeX or mathtext.
    with matplotlib.rc_context({"text.usetex": False, "text.parse_math": True}):
        if len(results) == 1 and x == "time":
            axes = _plot_single_result(results[0], rho, ax)
        else:
            axes = _plot_comparison(results, rho, ax, x)
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure


def _choose_variable(results: Sequence[Result], x: Variable | None) -> Variable:
    """Validate `x`. The default is a parameter in which two otherwise equal settings differ."""
    settings = [result.setting for result in results]
    names = [n for n in PARAMETER_AXIS_LABELS if any(n in s.algorithm.parameters for s in settings)]
    if x is None:
        return next((n for n in names if len({*format_labels(settings, n)}) < len(results)), "time")
    if x != "time" and x not in names:
        raise InputError(f"x must be one of {', '.join([*names, 'time'])}, got {x!r}")
    return x


def _plot_single_result(result: Result, rho: float | None, axes: Axes | None) -> Axes:
    setting = result.setting
    if axes is None:
        title = f"{setting.algorithm} on {setting.instance}, {setting.runs:,} runs"
        figure = create_figure(title, column_count=2 if setting.arm_count else 1)
        axes, label = figure.axes[0], "regret"
        if setting.arm_count:
            _draw_pulls(figure.axes[1], result)
        styles = [{"color": COLORS[0]}, {"color": COLORS[3]}]
    else:  # The caller may draw more results, so use the color cycle of `axes`.
        label, styles = _escape_label(str(setting.algorithm)), [{}, {}]
    _draw_curve(axes, result, result.curves, label, styles[0])
    if rho is not None:
        curves = result.quantile_curves(rho)
        _draw_curve(axes, result, curves, f"quantile regret, ρ = {rho:g}", styles[1])
    if rho is not None or label != "regret":
        axes.legend(frameon=False)
    axes.set_ylabel("mean regret")
    return axes


def _plot_comparison(
    results: Sequence[Result], rho: float | None, ax: Axes | None, x: Variable
) -> Axes:
    settings = [result.setting for result in results]
    axes = ax or create_figure(format_shared_conditions(settings), 1, height=4.2).axes[0]
    values = [getattr(setting.algorithm, x, None) for setting in settings]
    labels = format_labels(settings, omitted_parameter=x)
    series: dict[str, list[tuple[Any, Result]]] = {}
    for label, value, result in zip(labels, values, results, strict=True):
        series.setdefault(label, []).append((value, result))

    existing_series_count = len(axes.get_legend_handles_labels()[0])
    for series_index, (name, points) in enumerate(series.items(), existing_series_count):
        label = _escape_label(name)
        cycle, color_index = divmod(series_index, len(COLORS))
        style = {"color": COLORS[color_index], "linestyle": LINE_STYLES[cycle % len(LINE_STYLES)]}
        curves = [r.curves if rho is None else r.quantile_curves(rho) for _, r in points]
        if x == "time":
            _draw_curve(axes, points[0][1], curves[0], label, style)
        else:
            estimates = [Estimate.from_samples(run_curves[:, -1]) for run_curves in curves]
            style["marker"] = MARKERS[color_index]
            _draw_series(axes, [value for value, _ in points], estimates, label, style)
    if x != "time":
        _format_parameter_axis(axes, x, sorted({float(v) for v in values if v is not None}))
    axes.set_ylabel("mean regret" if rho is None else f"mean quantile regret, ρ = {rho:g}")
    _draw_legend(axes, is_outside=ax is None)
    return axes


def _draw_curve(
    axes: Axes, result: Result, curves: Floats, label: str, style: dict[str, Any]
) -> None:
    columns = result.times, *Estimate.from_samples(curves)
    times, mean, error = (np.append(0, column) for column in columns)
    color = axes.plot(times, mean, label=label, **style)[0].get_color()
    axes.fill_between(times, mean - error, mean + error, color=color, alpha=0.25, linewidth=0)
    axes.set_xlabel("pulls")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def _draw_series(
    axes: Axes,
    values: list[Any],
    estimates: list[Estimate[float]],
    label: str,
    style: dict[str, Any],
) -> None:
    """Draw regret against a parameter. An algorithm without it is a horizontal line."""
    points = []
    for value, (mean, error) in zip(values, estimates, strict=True):
        if value is None:
            axes.axhline(mean, color=style["color"], linestyle="--", label=label)
            axes.axhspan(mean - error, mean + error, color=style["color"], alpha=0.15, linewidth=0)
        else:
            points.append((float(value), mean, error))
    if points:
        axes.errorbar(*np.transpose(sorted(points)), markersize=4, capsize=3, label=label, **style)


def _format_parameter_axis(axes: Axes, x: Variable, values: list[float]) -> None:
    axes.set_xlabel(PARAMETER_AXIS_LABELS[x])
    if values[-1] >= 10 * values[0]:
        axes.set_xscale("log")
    if len(values) <= MAX_TICK_COUNT:
        axes.set_xticks(values, [f"{value:g}" for value in values])
        axes.xaxis.set_minor_locator(NullLocator())


def _draw_legend(axes: Axes, *, is_outside: bool) -> None:
    """Draw the legend in the user's `axes`, or else in a wider figure, to the right of them."""
    handles, labels = axes.get_legend_handles_labels()
    title = f"first {MAX_LEGEND_ENTRIES} of {len(labels)}" if labels[MAX_LEGEND_ENTRIES:] else None
    handles, labels = handles[:MAX_LEGEND_ENTRIES], labels[:MAX_LEGEND_ENTRIES]
    if is_outside and isinstance(figure := axes.figure, Figure):
        column_count = ceil(len(labels) / 16)
        figure.set_figwidth(6.5 + column_count * (0.7 + 0.08 * max(map(len, labels))))
        options: dict[str, Any] = {"bbox_to_anchor": (1.0, 1.0), "ncols": column_count}
        axes.legend(handles, labels, title=title, frameon=False, loc="upper left", **options)
    else:
        axes.legend(handles, labels, title=title, edgecolor="none", fontsize="small")


def _draw_pulls(axes: Axes, result: Result) -> None:
    means, pulls = result.arm_means, result.pulls.mean(axis=0)
    axes.plot(means, pulls, ".", color=COLORS[0], rasterized=len(means) > MAX_VECTOR_POINTS)
    is_finite = isinstance(result.setting.instance, Finite)
    axes.set_xlabel("arm's mean" if is_finite else "arm's mean, by rank in the pool")
    axes.set_ylabel("mean pulls")
    axes.set_yscale("log", nonpositive="mask")


def _escape_label(label: str) -> str:
    """Return `label` as plain text: Matplotlib parses `$…$`, and omits `_name` from a legend."""
    return label.replace("$", r"\$").lstrip("_")
