"""RoPE's rotation without the formula's temporary tensors, in about one pass over memory."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from posenc import runtime

# Half-precision inputs are widened this many values at a time, so the copies stay in the cache.
BLOCK_VALUES = 2**19
FEW_VALUES = 2**14

Formula = Callable[[Tensor, Tensor, Tensor, str], Tensor]


def turn(x: Tensor, cos: Tensor, sin: Tensor, layout: str, formula: Formula) -> Tensor:
    """Return `formula(x, cos, sin, layout)`. Not for use while tracing."""
    recorded = x.requires_grad and torch.is_grad_enabled()
    # torch.func and gradients of the angles need operations that return new tensors.
    learned = cos.requires_grad or sin.requires_grad
    plain = type(x) is Tensor and cos.itemsize >= 4 and not runtime.transformed(x, cos)
    if learned or not plain or (recorded and runtime.transforming()):
        return formula(x, cos, sin, layout)
    if recorded:
        return _Turn.apply(x, cos, sin, layout, formula)
    table = torch.complex(cos, sin) if layout == "interleaved" else torch.cat([cos, cos], -1)
    return _turned(x, table, sin)


def turn_both(q: Tensor, k: Tensor, *how: Any) -> tuple[Tensor, Tensor]:
    """For a few tokens, an operator costs more than its arithmetic, so one set serves both."""
    if q.numel() > FEW_VALUES:
        return turn(q, *how), turn(k, *how)
    q, k = turn(torch.cat([q, k], 1), *how).split_with_sizes([q.shape[1], k.shape[1]], 1)
    return q, k


def _turned(x: Tensor, table: Tensor, sin: Tensor) -> Tensor:
    out, dim = torch.empty_like(x, memory_format=torch.contiguous_format), 2 * sin.shape[-1]
    if dim == x.shape[-1]:
        _turn_into(out, x, table, sin)
    else:
        _turn_into(out[..., :dim], x[..., :dim], table, sin)
        out[..., dim:] = x[..., dim:]
    return out


def _turn_into(out: Tensor, x: Tensor, table: Tensor, sin: Tensor) -> None:
    if x.dtype == sin.dtype and not table.is_complex():
        halves = [sin.shape[-1]] * 2
        a, b = x.split_with_sizes(halves, -1)
        new_a, new_b = torch.mul(x, table, out=out).split_with_sizes(halves, -1)
        new_a.addcmul_(b, sin, value=-1)
        new_b.addcmul_(a, sin)
    elif x.dtype == sin.dtype and _packed(x) and _packed(out):
        # An interleaved pair is a complex number, and turning it is one product.
        torch.mul(x.view(table.dtype), table, out=out.view(table.dtype))
    elif x.is_cpu and x.numel() > BLOCK_VALUES and x.shape[2] > 1:
        rows = max(1, BLOCK_VALUES * x.shape[2] // x.numel())
        for block in zip(*(t.split(rows, 2) for t in (out, x, table, sin)), strict=True):
            _turn_into(*block)
    else:
        wide = x.to(sin.dtype, memory_format=torch.contiguous_format, copy=True)
        out.copy_(_turned(wide, table, sin))


def _packed(x: Tensor) -> bool:
    """Whether neighbouring channels lie in memory as the two parts of a complex number do."""
    batch, head, token, channel = x.stride()
    return channel == 1 and (int(x.storage_offset()) | batch | head | token) % 2 == 0


class _Turn(torch.autograd.Function):
    """The gradient of a rotation is the rotation backwards, so `x` need not be kept."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, cos: Tensor, sin: Tensor, layout: str, formula: Formula
    ) -> Tensor:
        ctx.save_for_backward(cos, sin)
        ctx.how = layout, formula
        return turn(x, cos, sin, layout, formula)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None, None, None]:
        cos, sin = ctx.saved_tensors
        return turn(grad, cos, -sin, *ctx.how), None, None, None, None
