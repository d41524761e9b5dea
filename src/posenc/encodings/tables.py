"""Trained tables: making one, and stretching it to another size."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from posenc import runtime, validate
from posenc.positions import check_table, in_float64


def new_table(*shape: int, std: float) -> nn.Parameter:
    """A table of Gaussian rows to train."""
    if math.prod(shape) > validate.MAX_TABLE_VALUES:
        raise ValueError(
            f"these arguments ask for a table of shape {shape}, past the limit of "
            f"{validate.MAX_TABLE_VALUES:,} values. Ask for fewer rows"
        )
    return nn.Parameter(torch.randn(shape) * validate.number("std", std, least=0))


def redraw(table: Tensor, std: float) -> None:
    """Give a table, in place, the values that `new_table` draws."""
    with torch.no_grad():
        table.normal_().mul_(validate.number("std", std, least=0))


def resample(
    table: Tensor, shape: Sequence[int], align_corners: bool, antialias: bool = False
) -> Tensor:
    """Interpolate a (*grid, dim) table to (*shape, dim), in at least float32, passing gradients.

    With `antialias`, a table that shrinks averages the rows that it would otherwise skip.
    """
    axes = len(shape)
    if axes != table.ndim - 1 or axes > 3:
        raise ValueError(
            f"shape must have as many axes as {tuple(table.shape[:-1])}, and at most 3; "
            f"got {tuple(shape)}"
        )
    if antialias and (axes == 3 or (axes == 2 and align_corners)):
        raise ValueError(
            "antialias works on one axis, or on two without align_corners; "
            f"got shape {tuple(shape)}. Pass antialias=False"
        )
    if antialias and align_corners:
        return _averaged(table, shape[0])
    if antialias and axes == 1:  # PyTorch antialiases only images, so make one of a single row
        return _interpolated(table[None], (1, *shape), "bilinear", False, True)[0]
    if antialias and shape[1] == 1:  # PyTorch's filter goes wrong on an image of a single column
        turned = _interpolated(table.transpose(0, 1), (1, shape[0]), "bicubic", False, True)
        return turned.transpose(0, 1).contiguous()
    mode = ("linear", "bicubic", "trilinear")[axes - 1]
    return _interpolated(table, tuple(shape), mode, align_corners, antialias)


def _interpolated(
    table: Tensor, shape: tuple[int, ...], mode: str, align_corners: bool, antialias: bool
) -> Tensor:
    last = table.ndim - 1
    image = table.movedim(last, 0)[None].to(torch.promote_types(table.dtype, torch.float32))
    image = F.interpolate(image, shape, mode=mode, align_corners=align_corners, antialias=antialias)
    return image[0].movedim(0, last).to(table.dtype).contiguous()


def _averaged(table: Tensor, rows: int) -> Tensor:
    """Weigh the old rows by a triangle around each new one, as wide as the coarser spacing.

    PyTorch's own antialiasing shifts the rows if the corners are aligned.
    """
    if not runtime.tracing() and rows >= len(table):  # no row is skipped
        return resample(table, [rows], align_corners=True)
    check_table("antialias", [rows], table.shape[0])
    exact = in_float64(table)
    old, new = (torch.arange(n, device=exact.device).double() for n in (table.shape[0], rows))
    # In units that put both kinds of row on whole numbers.
    distance = (new[:, None] * old[-1] - old * new[-1]).abs()
    spacing = torch.maximum(old[-1], new[-1]).clamp(min=1)
    weights = (spacing - distance).clamp(min=0)
    return (weights @ exact / weights.sum(1, keepdim=True)).to(table.dtype).to(table.device)
