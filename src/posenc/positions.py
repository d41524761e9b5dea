"""Positions as people give them, turned into exact tensors."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias, cast

import numpy as np
import torch
from torch import Tensor

from posenc import runtime, validate

Positions: TypeAlias = int | Sequence[Any] | np.ndarray | Tensor
Device: TypeAlias = torch.device | str | None

# More positions than this, which fill 2 GB, are nearly always a position mistaken for a count.
MAX_POSITIONS = 2**28
_COUNTS = (int, np.integer, torch.SymInt)


def is_count(positions: Any) -> bool:
    """Whether `positions` is a count n, which stands for 0..n-1."""
    return isinstance(positions, _COUNTS)


def as_size(name: str, size: Any, least: int = 1) -> int:
    """Return `size` as an int, unless it is a size being traced, which an int would freeze."""
    if type(size) is int and size >= least:  # which is also how torch.compile shows a free size
        return size
    if isinstance(size, torch.SymInt) or (isinstance(size, Tensor) and torch.jit.is_tracing()):
        return cast(int, size)
    return validate.whole(name, size, least)


def as_shape(name: str, shape: Sequence[int]) -> tuple[int, ...]:
    """Return the sizes of a grid's axes, each as `as_size` does."""
    if runtime.tracing() and isinstance(shape, (tuple, list)) and shape:
        return tuple(as_size(f"each size in {name}", size) for size in shape)
    return validate.grid_shape(name, shape)


def check_table(name: str, shape: Sequence[int], dim: int) -> None:
    """Refuse a table too large to be meant. In an export, that would put a bound on the length."""
    if not runtime.exporting():
        validate.table_size(name, math.prod(shape), dim)


def length_of(run: range) -> int:
    """As `len`, which overflows on a huge range."""
    return max(0, -((run.start - run.stop) // run.step))


def _check_count(name: str, count: int) -> None:
    if not runtime.exporting() and count > MAX_POSITIONS:
        raise ValueError(
            f"{name} asks for {count:,} positions, past the limit of {MAX_POSITIONS:,}. Ask only "
            "for those you need: a count n means 0..n-1, and the list [n] means position n alone"
        )


def as_positions(positions: Positions, name: str = "positions") -> Tensor:
    """Return int64 for whole positions. Fractional ones keep the precision they came with."""
    result = positions if isinstance(positions, Tensor) else _as_tensor(positions, name)
    if result.is_floating_point():
        bad = (result - result).isnan()  # quicker than isfinite
        return validate.values(
            result, bad, f"{name} must be finite, but holds a NaN or an infinity"
        )
    if result.dtype == torch.bool or result.is_complex():
        raise TypeError(f"{name} must be whole or fractional numbers, got {result.dtype}")
    if result.ndim == 0 and torch.jit.is_tracing():
        raise TypeError(
            f"{name} could be a count or one position, because tracing turns a size into a "
            "tensor. Pass torch.arange(n) for positions 0..n-1, or n[None] for position n alone"
        )
    return result.long()


def _as_tensor(positions: Any, name: str) -> Tensor:
    if isinstance(positions, range):
        count, start, step = length_of(positions), positions.start, positions.step
        _check_count(name, count)
        return torch.arange(start, start + count * step, step, device="cpu")
    if is_count(positions):
        count = as_size(name, positions, least=0)
        _check_count(name, count)
        return torch.arange(count)
    if isinstance(positions, (float, np.floating)):
        raise TypeError(
            f"{name} is the bare number {positions}: pass [{positions}] for that one position, "
            "or an int n for positions 0..n-1"
        )
    return validate.tensor(name, positions)


def table_positions(positions: Positions, dim: int, name: str = "positions") -> Tensor:
    """As `as_positions`, for positions that each get `dim` values. Too many are never listed."""
    if isinstance(positions, range):
        check_table(name, [length_of(positions)], dim)
    elif is_count(positions):
        check_table(name, [as_size(name, positions, least=0)], dim)
    result = as_positions(positions, name)
    check_table(name, result.shape, dim)
    return result


def has_shape(shape: Sequence[int], *choices: Sequence[int]) -> bool:
    """As `shape in choices`, which would tie a traced length to the size of some other axis."""
    for choice in choices:  # noqa: SIM110, a loop is quicker
        if len(shape) == len(choice) and shape == choice:
            return True
    return False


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
    if has_shape(result.shape, (length,), row):
        return result[None]
    if not has_shape(result.shape, (batch, *row), (1, *row), (1, length)):
        raise ValueError(
            f"{name} must have shape {row} or {(batch, *row)}, with an entry for each token; "
            f"got {tuple(result.shape)}"
        )
    return result


def as_indices(positions: Tensor, name: str = "positions") -> Tensor:
    """Return positions as int64, for a scheme that looks them up in a table."""
    indices = positions.long()
    if not positions.is_floating_point():
        return indices
    fractional = positions != indices
    return validate.values(
        indices,
        fractional,
        f"{name} must be whole numbers, because they pick rows of a table",
        lambda: f"; got {positions[fractional][0].item()}",
    )


def exact_device(device: torch.device) -> torch.device:
    """Where to do float64 arithmetic for `device`. Apple's MPS has none."""
    return torch.device("cpu") if device.type == "mps" else device


def in_float64(x: Tensor) -> Tensor:
    """Return `x` in float64, on a device that has it."""
    return (x.cpu() if x.is_mps else x).double()


def unrounded(number: float) -> float | Tensor:
    """Return `number` for float64 arithmetic. An export to ONNX would round a float to 32 bits."""
    return (
        torch.tensor(number, dtype=torch.float64, device="cpu") if runtime.exporting() else number
    )


def grid_points(shape: Sequence[int], device: Device = None) -> Tensor:
    """The coordinates of every cell of a grid, as (*shape, axes)."""
    ranges = [torch.arange(size, device=device) for size in shape]
    return torch.stack(torch.meshgrid(*ranges, indexing="ij"), dim=-1)


def grid_positions(shape: Sequence[int], device: Device = None) -> Tensor:
    """Return the coordinates of a grid's cells in pixel order, as ``(cells, axes)``.

    Pass them as the positions of flattened patches to ``AxialRotary`` or ``WindowBias``.
    """
    shape = as_shape("shape", shape)
    if not runtime.exporting() and math.prod(shape) * len(shape) > MAX_POSITIONS:
        raise ValueError(
            f"shape={shape} has {math.prod(shape):,} cells, whose coordinates are past the limit "
            f"of {MAX_POSITIONS:,} values. Give the grid's size in patches, not in pixels"
        )
    return grid_points(shape, device).flatten(0, -2)


def offsets_between(q_positions: Tensor, k_positions: Tensor) -> Tensor:
    """Key minus query, as (..., queries, keys), subtracted before any rounding."""
    if q_positions.is_floating_point() or k_positions.is_floating_point():
        q_positions, k_positions = in_float64(q_positions), in_float64(k_positions)
    return k_positions[..., None, :] - q_positions[..., :, None]
