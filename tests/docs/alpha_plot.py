"""Plot the exponents of Theorem 5.1 against α. Run: python -m tests.docs.alpha_plot"""

from io import BytesIO
from pathlib import Path

import numpy as np
import sympy
from matplotlib.figure import Figure

from proofs.prover.intervals import compute_enclosure
from proofs.theorems import exponents
from ucbm.outputs import write_file

PLOT_PATH = Path(__file__).parents[2] / "docs/alpha.png"
ALPHAS = np.linspace(0, 0.45, 451)


def build_figure():
    """Return the figure. Its lines are the exponents that the proofs compute from the bound."""
    lines = [sympy.lambdify(exponents.alpha, f) for f in exponents.list_qucb_m_exponents()]
    miss_exponent = max(lines, key=lambda line: line(0))(ALPHAS)
    pool_exponent = max(lines, key=lambda line: line(1))(ALPHAS)
    best_alpha = float(compute_enclosure(exponents.compute_best_alpha()).low)

    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="α", ylabel="Exponent of T", xlim=(0, 0.45), ylim=(0.5, 1.2))
    maximum = np.maximum(miss_exponent, pool_exponent)
    axes.plot(ALPHAS, maximum, color="0.85", linewidth=8, label="The bound: the larger of the two")
    axes.plot(ALPHAS, miss_exponent, label="1 − αc: no arm of the top ρ in the pool")
    axes.plot(ALPHAS, pool_exponent, "--", label="(1 + 3α)/2: UCB-M's regret on the pool")
    axes.axhline(1, color="0.4", linewidth=0.8, linestyle=":", label="Linear regret")
    for name, alpha, offset in (
        ("default", best_alpha, (0, -56)),
        ("experiments", float(exponents.EXPERIMENTS_ALPHA), (26, -42)),
    ):
        exponent = max(line(alpha) for line in lines)
        axes.plot(alpha, exponent, "ko")
        text = f"{name}\nα = {alpha:.3f}, T^{exponent:.2f}"
        axes.annotate(text, (alpha, exponent), offset, textcoords="offset points", ha="center")
    axes.legend(loc="upper left", frameon=False, fontsize="small")
    axes.spines[["top", "right"]].set_visible(False)
    return figure


if __name__ == "__main__":
    image = BytesIO()
    build_figure().savefig(image, format="png", dpi=120)
    write_file(PLOT_PATH, image.getvalue())
