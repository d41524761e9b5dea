"""The figure of a comparison."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from posenc.experiments.report import by_scheme
from posenc.viz.figures import lines, panels


def comparison(
    rows: list[dict[str, Any]],
    problem: str,
    *,
    xlabel: str,
    ylabel: str,
    ax: Axes | None = None,
    **settings: Any,
) -> Axes:
    """Plot each scheme's mean score on ``problem`` by length, in a band that spans its seeds."""
    scores = {
        name: np.ma.masked_invalid(np.array(s, float))
        for name, s in by_scheme(rows, problem).items()
    }
    lengths = next(row["lengths"] for row in rows if row["problem"] == problem)
    means = {_label(name, seeds): seeds.mean(0).filled(np.nan) for name, seeds in scores.items()}
    ax = lines(lengths, means, xlabel=xlabel, ylabel=ylabel, ax=ax or panels(height=4), marker="o")
    for line, seeds in zip(ax.get_lines()[-len(scores) :], scores.values(), strict=True):
        ax.fill_between(
            lengths, seeds.min(0), seeds.max(0), color=line.get_color(), alpha=0.15, lw=0
        )
    # If every run diverged there is no point to draw, and a log axis would have no range.
    ax.update_datalim([(length, 0) for length in lengths], updatey=False)
    ax.autoscale(axis="x")
    ax.set_xscale("log", base=2)
    ax.set_xticks(lengths, [str(length) for length in lengths])
    ax.set(**settings)
    return ax


def _label(name: str, seeds: np.ma.MaskedArray) -> str:
    if diverged := np.ma.getmaskarray(seeds).any(1).sum():
        name += f" ({diverged} of {len(seeds)} diverged)"
    # A $ in a name would start a formula, and a leading _ would hide it from the legend.
    return " " + textwrap.fill(name, 36).replace("$", r"\$")
