"""Plots and tables show the values of the results."""

from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

from ucbm import UCBM, Allocator, InputError
from ucbm.experiments import (
    Algorithm,
    Finite,
    Reservoir,
    Setting,
    format_table,
    instance_named,
    simulate_all,
)
from ucbm.experiments.plots import export_plot, plot, render_figure

LINEAR = instance_named("linear", 12)


def simulate_algorithms(*algorithms):
    return simulate_all(Setting(LINEAR, algorithm, 300, 4) for algorithm in algorithms)


def get_legend_labels(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


@pytest.fixture(scope="module")
def results():
    return simulate_algorithms(
        *(Algorithm("ucb-m", m, allocator) for allocator in ("ucb1", "moss") for m in (10, 2, 5))
    )


def test_comparison_has_one_series_for_each_allocator(results):
    (axes,) = plot(results).axes
    assert get_legend_labels(axes) == ["UCB-M (η = 1)", "MOSS-M"]
    for container, series in zip(axes.containers, (results[:3], results[3:]), strict=True):
        expected = sorted([r.setting.algorithm.memory, r.regret.mean] for r in series)
        assert container.lines[0].get_xydata().tolist() == expected


def test_algorithm_without_the_parameter_is_a_horizontal_line(results):
    (baseline,) = simulate_algorithms(Algorithm("unconstrained"))
    (axes,) = plot([*results, baseline], rho=0.5).axes
    (line,) = (line for line in axes.lines if line.get_label().startswith("unconstrained"))
    assert [*line.get_ydata()] == [baseline.quantile_regret(0.5).mean] * 2


def test_comparison_over_time_draws_in_the_given_axes(results):
    figure = Figure()
    other_axes, axes = figure.subplots(1, 2)
    assert plot(results, ax=axes, x="time") is figure
    assert not other_axes.lines
    for line, result in zip(axes.lines, results, strict=True):
        np.testing.assert_array_equal(line.get_ydata()[1:], result.curves.mean(axis=0))


def test_parameter_that_varies_only_between_algorithms_is_not_the_axis():
    results = simulate_algorithms(Algorithm("ucb-m", 2), Algorithm("ucb-m", 3, "moss"))
    assert plot(results).axes[0].get_xlabel() == "pulls"


def test_single_results_accumulate_in_the_given_axes(results):
    axes = Figure().subplots()
    for result in results[:2]:
        plot(result, ax=axes)
    assert get_legend_labels(axes) == ["UCB-M (M = 10, η = 1)", "UCB-M (M = 2, η = 1)"]
    assert len({line.get_color() for line in axes.lines}) == 2


def test_equal_and_special_names_stay_distinct_text():
    algorithm = Algorithm(r"_cost $\x$", factory=lambda arms, horizon, rng: UCBM(arms, 2))
    figure = plot(simulate_algorithms(algorithm, algorithm))
    assert get_legend_labels(figure.axes[0]) == [r"cost \$\x\$", r"cost \$\x\$ #2"]
    assert render_figure(figure).startswith(b"\x89PNG")


def test_image_is_independent_of_the_users_style(results):
    expected = export_plot(results[:1], None, "png")
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        assert export_plot(results[:1], None, "png") == expected
        assert render_figure(plot(results)).startswith(b"\x89PNG")


def test_table_labels_the_conditions_that_differ(results):
    setting = results[0].setting
    first, second = simulate_all([setting, replace(setting, horizon=1000)])
    title, header, *rows = format_table([first, second]).splitlines()
    assert title == "linear (K = 12), runs 4, seed 0"
    assert header.startswith("algorithm  ")
    assert rows[1].startswith("UCB-M (M = 10, η = 1), horizon 1,000  ")
    assert f" {second.regret} " in rows[1]


def test_invalid_arguments_are_rejected(results):
    with pytest.raises(InputError, match="non-empty list"):
        plot([])
    with pytest.raises(InputError, match="x must be one of memory, eta, time, got 'alpha'"):
        plot(results, x="alpha")


def get_series(results):
    """Return the values on the horizontal axis of each series, by label."""
    containers = plot(results, x="memory").axes[0].containers
    return {c.get_label(): [*c.lines[0].get_xdata()] for c in containers}


@pytest.mark.parametrize(
    ("name", "create_instance", "label"),
    [
        ("ucb-m", lambda value: Finite([0.9, 0.5, value]), "custom (K = 3)"),
        ("qucb-m", lambda value: Reservoir(2 + value / 10**7, 5), "custom (Beta(2, 5))"),
    ],
)
def test_different_instances_with_one_name_are_separate_series(name, create_instance, label):
    results = simulate_all(
        Setting(create_instance(value), Algorithm(name, memory, "moss"), 50, 2)
        for value, memory in [(0.1, 2), (0.2, 3), (0.1, 4)]
    )
    algorithm = results[0].setting.algorithm.format_label("memory")
    expected = {f"{algorithm}, {label}": [2, 4], f"{algorithm}, {label} #2": [3]}
    assert get_series(results) == expected
    title, _, *rows = format_table(results).splitlines()
    assert title == "horizon 50, runs 2, seed 0"
    assert [f"{label} #2" in row for row in rows] == [False, True, False]


class Weighted(Allocator):
    def __init__(self, weights):
        self._weights, self._rng = weights, np.random.default_rng(0)

    def reindex(self, sub, changed):
        sub.indices = [-self._weights[0] * count for count in sub.counts]


def test_allocators_that_differ_in_an_unlabelled_attribute_are_separate_series():
    points = [([1], 2), ([2], 3), ([1], 4), ([1], 2), ([2], 5)]
    results = simulate_algorithms(*(Algorithm("ucb-m", m, Weighted(w)) for w, m in points))
    expected = {"Weighted-M": [2, 4], "Weighted-M #2": [3, 5], "Weighted-M #3": [2]}
    assert get_series(results) == expected
