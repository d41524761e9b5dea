"""The new value of each table: which of its rows are positions, and what becomes of them."""

import inspect
from typing import Any

import torch
from torch import Tensor, nn

from posenc.encodings.learned_grid import LearnedGrid
from posenc.hf.extension import rows
from posenc.hf.extension.plan import Extension
from posenc.hf.extension.twins import Twins, place, tensors

ROUNDING = 0.01  # a sine stored in bfloat16 is this close to its formula


@torch.no_grad()
def lengthened(table: Tensor, name: str, twins: Twins, extension: Extension) -> Tensor:
    """What replaces `table`, which the twins know as `name`."""
    if table.is_meta or not table.is_floating_point():
        raise ValueError(f"{name} is offloaded or quantized; extend the unquantized checkpoint")
    old, shape = table.detach().cpu(), tensors(twins.new)[name].shape
    if extension.kind == "grid":
        new = _grid(old, name, twins, extension)
    elif extension.method == "extrapolate":
        new = _formula(old, name, twins)
    else:
        new = _sequence(old.flatten(0, -2), extension)
    if new.numel() != shape.numel():
        raise ValueError(f"{name} depends on the length, but is no table that posenc can lengthen")
    return new.reshape(shape).to(table).contiguous()


def _sequence(table: Tensor, extension: Extension) -> Tensor:
    """Rows before the first position, such as RoBERTa's for padding, stay as they are."""
    reserved, positions = table[: -extension.old_length], table[-extension.old_length :]
    return torch.cat([reserved, rows.METHODS[extension.method](positions, extension.length)])


def _formula(table: Tensor, name: str, twins: Twins) -> Tensor:
    """Sinusoids that a checkpoint stores go on as their family computes them."""
    twins.fill([name])
    formula = tensors(twins.new)[name]
    if not torch.allclose(formula[: len(table)].float(), table.float(), atol=ROUNDING):
        raise ValueError(
            f"the config says that {name} holds sinusoids, but its rows have been trained. "
            "Use method 'waves'"
        )
    return torch.cat([table, formula[len(table) :].to(table)])


def _grid(table: Tensor, name: str, twins: Twins, extension: Extension) -> Tensor:
    """Families differ in how they interpolate, so use the model's own way if it has one."""
    cells, side = table.flatten(0, -2), extension.length
    old, new = extension.old_length // extension.patch, side // extension.patch
    class_tokens = len(cells) - old**2
    owner: Any = place(twins.old, name.removesuffix(".weight"))[0]
    own = getattr(owner, "interpolate_pos_encoding", None)
    if callable(own) and list(inspect.signature(own).parameters)[1:] == ["height", "width"]:
        setattr(*place(twins.old, name), nn.Parameter(table.float()))
        return own(torch.empty(1, class_tokens + new**2, cells.shape[1]), side, side)
    grid = LearnedGrid.from_table(cells, (old, old), class_tokens=class_tokens)
    return grid.resized_weight((new, new))
