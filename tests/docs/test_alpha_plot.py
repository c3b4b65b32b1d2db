"""The walkthrough's plot shows the exponents that the text states."""

import pytest

from tests.docs.alpha_plot import build_figure
from ucbm.algorithms.qucb_m import DEFAULT_ALPHA


def test_plotted_bound_is_minimal_at_the_default_alpha():
    alphas, exponents = build_figure().axes[0].lines[0].get_data()
    assert alphas[exponents.argmin()] == pytest.approx(DEFAULT_ALPHA)
    assert round(exponents.min(), 2) == 0.81
