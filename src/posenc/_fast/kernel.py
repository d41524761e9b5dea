"""PyTorch's fused kernel, called in a way that suits the device."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from posenc import runtime


def takes(q: Tensor, v: Tensor, dropout: float) -> bool:
    """Whether a fused kernel takes these. If none does, PyTorch quietly builds the whole matrix."""
    if q.is_cpu:
        return not dropout and v.shape[3] == q.shape[3]
    if (
        q.is_cuda
        and q.dtype == torch.bfloat16
        and torch.cuda.get_device_capability(q.device) < (8,)
    ):
        return False
    aligned = q.shape[3] % 8 == 0 and v.shape[3] % 8 == 0
    return not q.is_mps and aligned and q.dtype != torch.float64


def run(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    scale: float,
    dropout: float = 0.0,
    is_causal: bool = False,
) -> Tensor:
    """Attend, given a boolean `mask` or a term to add in at least float32."""
    if not q.is_cpu:
        return _on_gpu(q, k, v, mask, scale=scale, dropout_p=dropout, is_causal=is_causal)
    grouped = not runtime.known(q.shape[1] == k.shape[1])
    return F.scaled_dot_product_attention(
        q, k, v, mask, dropout, is_causal, scale=scale, enable_gqa=grouped
    )


def _on_gpu(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, **options: Any) -> Tensor:
    """A GPU has several kernels, each with its own demands. Meet them all."""
    k, v = ungrouped(k, q), ungrouped(v, q)  # only some take groups; the fallback is quadratic
    if mask is None:
        return F.scaled_dot_product_attention(q, k, v, **options)
    if mask.requires_grad and not q.requires_grad:  # one cannot differentiate a bias alone
        q = q.detach().requires_grad_()
    # They disagree about a query that sees nothing, so let it see everything, then zero it.
    if mask.is_floating_point():
        # They also want the dtype of q. Softmax ignores a shift, so round from each row's top.
        top = mask.detach().amax(-1, keepdim=True)
        blind = top.isneginf()
        mask = (mask - top).to(q.dtype).masked_fill_(blind, 0)
    else:
        blind = ~mask.any(-1, keepdim=True)
        mask = mask | blind
    mask = mask.expand(-1, -1, -1, k.shape[2]).contiguous()
    return F.scaled_dot_product_attention(q, k, v, mask, **options).masked_fill(blind, 0)


def ungrouped(x: Tensor, q: Tensor) -> Tensor:
    """Keys or values with a copy of each grouped head for every head of `q` that shares it."""
    group = q.shape[1] // x.shape[1]
    return x if group == 1 else x.repeat_interleave(group, dim=1)
