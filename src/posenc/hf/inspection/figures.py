"""The one figure that best shows a report's scheme."""

from collections.abc import Callable
from functools import partial
from itertools import cycle
from typing import Any

import torch
from matplotlib.axes import Axes
from torch import Tensor

from posenc import viz
from posenc.encodings.alibi import ALiBi
from posenc.encodings.rotary.rope import Rotary
from posenc.encodings.t5 import T5Bias
from posenc.hf.inspection.report import Report
from posenc.hf.inspection.sentences import Writer
from posenc.hf.parts import Part, Scheme
from posenc.viz.render import image_tag, snapshot
from posenc.viz.style import for_one_figure

Say = Callable[[str], str]
MOST_DRAWN = 8192  # rows, heads or distances


def figure(report: Report) -> str:
    """An <img> of the table, wavelengths, slopes or buckets; or nothing if there are none."""
    draw = drawing(report)
    if draw is None:
        return ""
    with for_one_figure():
        ax = draw(Writer(report.language).say)
        return image_tag(snapshot(), f"{ax.get_ylabel()} / {ax.get_xlabel()}")


def drawing(report: Report) -> Callable[[Say], Axes] | None:
    if report.table is not None and report.kinds & {"learned", "sinusoidal"}:
        return partial(_table, report.table)
    part = report.main
    for scheme in part.schemes:
        if scheme.kind == "rotary" and "dim" in scheme.settings:
            return partial(_wavelengths, part)
        if scheme.kind == "alibi" and scheme.settings.get("heads", MOST_DRAWN) < MOST_DRAWN:
            return partial(_slopes, scheme)
        if scheme.kind == "t5" and _has_buckets(scheme):
            return partial(_buckets, scheme, part.name != "decoder")
    return None


def _table(table: Tensor, say: Say) -> Axes:
    rows = table[:MOST_DRAWN].float().cpu()
    # A few huge values, as in GPT-2's first row, would wash out the rest.
    top = float(rows.abs().flatten().kthvalue(max(1, int(0.99 * rows.numel()))).values) or 1.0
    labels: dict[str, Any] = {
        "xlabel": say("dimension"),
        "ylabel": say("row"),
        "colorbar": say("value"),
    }
    return viz.heatmap(rows, limits=(-top, top), **labels)


def _wavelengths(part: Part, say: Say) -> Axes:
    ax = viz.panels()
    ropes = [scheme.settings for scheme in part.schemes if scheme.kind == "rotary"]
    distinct = dict.fromkeys((rope["dim"], rope["base"], rope["scaling"]) for rope in ropes)
    for (dim, base, scaling), colour in zip(distinct, cycle(viz.COLOURS)):
        curves = {"-": (scaling, f"θ = {base:,.10g}")}
        if scaling is not None and scaling.factor != 1:
            curves["--"] = (None, say("unscaled"))
        for dashes, (applied, label) in curves.items():
            rope = Rotary(dim, layout="halves", base=base, scaling=applied)
            wavelengths = 2 * torch.pi / rope.frequencies(part.scaled_length or 1)
            ax.plot(wavelengths.numpy(), label=label, color=colour, ls=dashes)
    if part.trained_length:
        ax.axhline(part.trained_length, color="black", ls=":", label=say("trained line"))
    ax.set(xlabel=say("pair"), ylabel=say("wavelength"), yscale="log")
    ax.legend(frameon=False)
    return ax


def _slopes(scheme: Scheme, say: Say) -> Axes:
    slopes = ALiBi(int(scheme.settings["heads"])).slopes
    labels: dict[str, Any] = {"xlabel": say("head"), "ylabel": say("slope")}
    return viz.lines(range(len(slopes)), slopes, marker="o", yscale="log", **labels)


def _has_buckets(scheme: Scheme) -> bool:
    buckets, distance = (scheme.settings.get(key, 0) for key in ("buckets", "max_distance"))
    return 4 <= buckets < distance <= MOST_DRAWN


def _buckets(scheme: Scheme, bidirectional: bool, say: Say) -> Axes:
    buckets, distance = (int(scheme.settings[key]) for key in ("buckets", "max_distance"))
    with torch.random.fork_rng([]):  # its weights are drawn at random
        bias = T5Bias(1, buckets=buckets, max_distance=distance, bidirectional=bidirectional)
    offsets = torch.arange(-distance * 5 // 4, distance * 5 // 4 if bidirectional else 1)
    return viz.lines(offsets, bias.bucket(offsets), xlabel=say("offset"), ylabel=say("bucket"))
