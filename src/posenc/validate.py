"""Argument checks. Each error names the argument, what it was and what it should be."""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
import torch
from torch import Tensor

from posenc import runtime

# A larger table is nearly always a position mistaken for a count.
MAX_TABLE_VALUES = 2**31


def whole(name: str, value: Any, least: int = 1) -> int:
    """Return `value` as an int of at least `least`."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be a whole number, got {value!r}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, got {value}")
    return value if isinstance(value, int) else operator.index(value)


def number(name: str, value: Any, *, above: float = -math.inf, least: float = -math.inf) -> float:
    """Return `value` as a finite float within the given bound."""
    if isinstance(value, bool) or not isinstance(value, (float, int, Real)):
        raise TypeError(f"{name} must be a number, got {value!r}")
    result = float(value)
    if not -math.inf < result < math.inf:
        raise ValueError(f"{name} must be finite, got {value}")
    if result <= above:
        raise ValueError(f"{name} must be above {above:g}, got {value}")
    if result < least:
        raise ValueError(f"{name} must be at least {least:g}, got {value}")
    return result


def one_of(name: str, value: Any, choices: Sequence[str]) -> str:
    """Return `value` if it is among `choices`."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")
    return str(value)


def grid_shape(name: str, value: Any) -> tuple[int, ...]:
    """Return `value` as the sizes of a grid's axes."""
    if not isinstance(value, Iterable):
        raise TypeError(f"{name} must give a size for each axis, such as (14, 14); got {value!r}")
    shape = tuple(whole(f"each size in {name}", size) for size in value)
    if not shape:
        raise ValueError(f"{name} must have at least one axis, such as (14, 14); got {value!r}")
    return shape


def resized_shape(name: str, value: Any, old: tuple[int, ...]) -> tuple[int, ...]:
    """Return `value` as a shape that a grid of shape `old` can be interpolated to."""
    shape = grid_shape(name, value)
    if len(shape) != len(old) or len(shape) > 3:
        raise ValueError(f"{name} must have as many axes as {old}, and at most 3; got {shape}")
    return shape


def float_dtype(dtype: Any) -> torch.dtype:
    """Return `dtype`, or torch's default for None, if it can hold a sine."""
    if dtype is None:
        return torch.get_default_dtype()
    if not (isinstance(dtype, torch.dtype) and dtype.is_floating_point):
        raise TypeError(f"dtype must be a torch float type such as torch.float32, got {dtype!r}")
    return dtype


def table_size(name: str, rows: int, dim: int) -> None:
    """Refuse a table too large to be meant."""
    if rows * dim > MAX_TABLE_VALUES:
        raise ValueError(
            f"{name} asks for {rows:,} codes of width {dim}, past the limit of "
            f"{MAX_TABLE_VALUES:,} values. Ask only for the positions you need: "
            "a count n means 0..n-1, and the list [n] means position n alone"
        )


def tensor(name: str, value: Any) -> Tensor:
    """Return a tensor, array or nested list as a tensor. Python floats keep all 64 bits."""
    if isinstance(value, Tensor):
        return value
    try:
        array = np.array(value, order="C")
        return torch.from_numpy(array.astype(np.int64) if array.dtype.kind == "u" else array)
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"{name} must be a tensor, an array or a rectangular list of numbers; got {value!r:.60}"
        ) from error


def floats(name: str, value: Any) -> Tensor:
    """Return `value` as a floating-point tensor. A list gets torch's default dtype."""
    result = tensor(name, value)
    if not result.is_floating_point():
        raise TypeError(
            f"{name} must hold floating-point vectors, got {result.dtype}. "
            "If these are token ids, pass them through an embedding first"
        )
    return result.to(torch.get_default_dtype()) if isinstance(value, (list, tuple)) else result


def heads(name: str, value: Any) -> Tensor:
    """Return `value` as floats of shape (batch, heads, length, head_dim)."""
    x = value if isinstance(value, Tensor) and value.is_floating_point() else floats(name, value)
    if len(shape := x.shape) != 4 or shape[1] == 0 or shape[3] == 0:
        raise ValueError(
            f"{name} must be (batch, heads, length, head_dim), got shape {tuple(x.shape)}"
        )
    return x


def width(name: str, x: Tensor, dim: int) -> None:
    """Check that the last axis of `x` has `dim` channels."""
    if x.shape[-1] != dim:
        raise ValueError(
            f"{name} has width {x.shape[-1]}, but the encoding was built for width {dim}; "
            "the two must match"
        )


def head_count(q: Tensor, built_for: int) -> None:
    """Check that a scheme has numbers for each head of `q`, or one set for all."""
    if built_for != 1 and built_for != q.shape[1]:
        raise ValueError(
            f"q has {q.shape[1]} heads, but the encoding was built for {built_for}; "
            "the two must match"
        )


def returned(method: str, value: Any, *shape: int) -> Tensor:
    """Return what a subclass's `method` gave, if it has `shape`. Another might broadcast."""
    if not isinstance(value, Tensor):
        raise TypeError(f"{method} must return a tensor, got {type(value).__name__}")
    if value.shape != shape:
        raise ValueError(f"{method} must return shape {shape} here, got {tuple(value.shape)}")
    return value


def values(x: Tensor, bad: Tensor, message: str, found: Callable[[], str] = str) -> Tensor:
    """Return `x`, unless anything in `bad` is true. Use the result, or a compiler drops the check.

    `found` describes the culprit, after `message`, where its values can be read.
    """
    if runtime.readable(bad):
        if bad.any():
            raise ValueError(message + found())
        return x
    if torch.compiler.is_compiling() and bad.is_cpu and not runtime.exporting():
        zero = _zero_unless(bad.any(), message)
    else:  # An exported graph holds no Python, and a GPU should not wait: fail by a bad index.
        zero = bad.new_zeros(1, dtype=torch.long).index_select(0, bad.any().long()[None])[0]
    return x + zero.to(x.device, x.dtype)


@torch.library.custom_op("posenc::zero_unless", mutates_args=())
def _zero_unless(bad: Tensor, message: str) -> Tensor:
    if bad:
        raise ValueError(message)
    return bad.clone()


_zero_unless.register_fake(lambda bad, message: torch.empty_like(bad))
