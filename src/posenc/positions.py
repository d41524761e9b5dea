"""Positions as people give them, turned into exact tensors."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from posenc import runtime, validate

Positions: TypeAlias = int | Sequence[Any] | np.ndarray | Tensor
Device: TypeAlias = torch.device | str | None


def is_count(positions: Any) -> bool:
    """Whether `positions` is a count n, which stands for 0..n-1."""
    return isinstance(positions, (int, np.integer))


def as_positions(positions: Positions, name: str = "positions") -> Tensor:
    """Return int64 for whole positions. Fractional ones keep the precision they came with."""
    if is_count(positions):
        return torch.arange(validate.whole(name, positions, least=0))
    if isinstance(positions, (float, np.floating)):
        raise TypeError(
            f"{name} is the bare number {positions}: pass [{positions}] for that one position, "
            "or an int n for positions 0..n-1"
        )
    result = validate.tensor(name, positions)
    if result.dtype == torch.bool or result.is_complex():
        raise TypeError(f"{name} must be whole or fractional numbers, got {result.dtype}")
    if not result.is_floating_point():
        return result.long()
    if runtime.readable(result) and not result.isfinite().all():
        raise ValueError(f"{name} must be finite, but holds a NaN or an infinity")
    return result


def per_token(
    positions: Positions, batch: int, length: int, name: str = "positions", axes: int | None = None
) -> Tensor:
    """Return one position for each token, as (batch or 1, length).

    A scheme with `axes` also takes coordinates, and gets them as (batch or 1, length, axes).
    """
    if is_count(positions) and positions != length:
        raise ValueError(
            f"{name}={positions} is a count, but there are {length} tokens. "
            f"To start at {positions}, pass range({positions}, {positions} + {length})"
        )
    result = as_positions(positions, name)
    row = (length,) if axes is None else (length, axes)
    if result.shape in ((length,), row):
        return result[None]
    if result.shape not in ((1, length), (1, *row), (batch, *row)):
        raise ValueError(
            f"{name} must have shape {row} or {(batch, *row)}, with an entry for each token; "
            f"got {tuple(result.shape)}"
        )
    return result


def as_indices(positions: Tensor, name: str = "positions") -> Tensor:
    """Return positions as int64, for a scheme that looks them up in a table."""
    if positions.is_floating_point() and runtime.readable(positions) and positions.frac().any():
        raise ValueError(
            f"{name} must be whole numbers, because they pick rows of a table; "
            f"got {positions[positions.frac() != 0][0].item()}"
        )
    return positions.long()


def exact_device(device: torch.device) -> torch.device:
    """Where to do float64 arithmetic for `device`. Apple's MPS has none."""
    return torch.device("cpu") if device.type == "mps" else device


def in_float64(x: Tensor) -> Tensor:
    """Return `x` in float64, on a device that has it."""
    return x.to(exact_device(x.device)).double()


def grid_points(shape: Sequence[int], device: Device = None) -> Tensor:
    """The coordinates of every cell of a grid, as (*shape, axes)."""
    ranges = [torch.arange(size, device=device) for size in shape]
    return torch.stack(torch.meshgrid(*ranges, indexing="ij"), dim=-1)


def grid_positions(shape: Sequence[int], device: Device = None) -> Tensor:
    """Return the coordinates of a grid's cells in pixel order, as ``(cells, axes)``.

    Pass them as the positions of flattened patches to ``AxialRotary`` or ``WindowBias``.
    """
    return grid_points(validate.grid_shape("shape", shape), device).flatten(0, -2)


def offsets_between(q_positions: Tensor, k_positions: Tensor) -> Tensor:
    """Key minus query, as (..., queries, keys), subtracted before any rounding."""
    if q_positions.is_floating_point() or k_positions.is_floating_point():
        q_positions, k_positions = in_float64(q_positions), in_float64(k_positions)
    return k_positions[..., None, :] - q_positions[..., :, None]
