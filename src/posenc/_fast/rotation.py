"""Turning channel pairs: as the formula is written, and with one pass over memory."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from posenc import runtime
from posenc.encodings.waves import from_parts, pair_parts

# Half-precision inputs are widened this many values at a time, so the copies stay in the cache.
BLOCK_VALUES = 2**19


class Turns(NamedTuple):
    """The cosine and sine of each pair's angle, each (batch or 1, 1, length, pairs)."""

    cos: Tensor
    sin: Tensor


def turn_as_written(x: Tensor, turns: Turns, layout: str) -> Tensor:
    """Rotate the first pairs of `x`, and pass any further channels through."""
    cos, sin = turns
    dim = 2 * cos.shape[-1]
    a, b = pair_parts(x[..., :dim], layout)
    turned = from_parts(a * cos - b * sin, a * sin + b * cos, layout)
    return torch.cat([turned.to(x.dtype), x[..., dim:]], dim=-1)


def turn(x: Tensor, turns: Turns, layout: str) -> Tensor:
    """The same result, without the formula's temporary tensors. A compiler removes those itself."""
    if torch.compiler.is_compiling() or runtime.transforming() or turns.cos.requires_grad:
        return turn_as_written(x, turns, layout)
    if x.requires_grad and torch.is_grad_enabled():
        return _Turn.apply(x, *turns, layout)
    out, dim = torch.empty_like(x, memory_format=torch.contiguous_format), 2 * turns.cos.shape[-1]
    if dim == x.shape[-1]:
        _turn_into(out, x, turns, layout)
    else:
        _turn_into(out[..., :dim], x[..., :dim], turns, layout)
        out[..., dim:] = x[..., dim:]
    return out


def _turn_into(out: Tensor, x: Tensor, turns: Turns, layout: str) -> None:
    cos, sin = turns
    if x.dtype != cos.dtype:
        rows = max(1, BLOCK_VALUES * x.shape[2] // max(1, x.numel())) if x.is_cpu else x.shape[2]
        for block, some, *part in zip(*(t.split(rows, 2) for t in (out, x, cos, sin)), strict=True):
            block.copy_(turn(some.to(cos.dtype), Turns(*part), layout))
    elif layout == "interleaved" and _packed(x) and _packed(out):
        # A pair is a complex number, and turning it is one product.
        turned = torch.complex(cos, sin)
        torch.mul(x.view(turned.dtype), turned, out=out.view(turned.dtype))
    else:
        (a, b), (new_a, new_b) = pair_parts(x, layout), pair_parts(out, layout)
        torch.mul(x, from_parts(cos, cos, layout), out=out)
        new_a.addcmul_(b, sin, value=-1)
        new_b.addcmul_(a, sin)


def _packed(x: Tensor) -> bool:
    """Whether neighbouring channels lie in memory as the two parts of a complex number do."""
    return x.stride(-1) == 1 and not any(n % 2 for n in (x.storage_offset(), *x.stride()[:-1]))


class _Turn(torch.autograd.Function):
    """The gradient of a rotation is the rotation backwards, so `x` need not be kept."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, cos: Tensor, sin: Tensor, layout: str) -> Tensor:
        ctx.save_for_backward(cos, sin)
        ctx.layout = layout
        return turn(x, Turns(cos, sin), layout)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None, None]:
        cos, sin = ctx.saved_tensors
        return turn(grad, Turns(cos, -sin), ctx.layout), None, None, None
