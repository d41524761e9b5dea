"""One call of PyTorch's fused kernel: for RoPE or no scheme, and for any small call."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from posenc.attention import reference
from posenc.attention.call import Call, ungrouped
from posenc.attention.tables import tables, tables_and_rows
from posenc.encodings.relative import OffsetBias


def needs_a_matrix(call: Call) -> bool:
    """Whether the kernel would have to be given a (queries, keys) matrix made for the purpose."""
    return call.encoding is not None or (call.hides_the_future and not _square_causal(call))


def attend(call: Call, v: Tensor, dropout: float) -> Tensor:
    q, encoding, term = call.q, call.encoding, None
    if isinstance(encoding, OffsetBias) and call.located is None and call.queries:
        term = _from_diagonals(call, encoding)
    elif encoding is not None:
        terms, rows = tables_and_rows(call, encoding, v)
        if terms.values is not None:  # which needs the weights, and the kernel keeps them hidden
            return reference.mix(call, v, dropout, terms, rows)
        q, q_for_table = encoding.queries(q)
        term = reference.score_term(call, q_for_table, terms, rows)

    is_causal = term is None and _square_causal(call)
    mask = None if is_causal else call.allowed()
    if term is not None:
        mask = term if mask is None else torch.where(mask, term, -torch.inf)
    kernel = _cpu_kernel if q.is_cpu else _gpu_kernel
    return kernel(q, call.k, v, mask, dropout_p=dropout, is_causal=is_causal, scale=call.scale)


def _cpu_kernel(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, **options: Any) -> Tensor:
    grouped = q.shape[1] != k.shape[1]
    return F.scaled_dot_product_attention(q, k, v, mask, enable_gqa=grouped, **options)


def _gpu_kernel(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, **options: Any) -> Tensor:
    """A GPU has several kernels, each with its own demands. Meet them all."""
    k, v = ungrouped(k, q), ungrouped(v, q)  # only some take groups; the fallback is quadratic
    if mask is None:
        return F.scaled_dot_product_attention(q, k, v, **options)
    if mask.requires_grad and not q.requires_grad:  # one cannot differentiate a bias alone
        q = q.detach().requires_grad_()
    # They disagree about a query that sees nothing, so let it see everything, then zero it.
    blind = (mask.isneginf() if mask.is_floating_point() else ~mask).all(-1, keepdim=True)
    mask = mask.masked_fill(blind, 0).to(q.dtype) if mask.is_floating_point() else mask | blind
    mask = mask.expand(-1, -1, -1, k.shape[2]).contiguous()
    return F.scaled_dot_product_attention(q, k, v, mask, **options).masked_fill(blind, 0)


def _square_causal(call: Call) -> bool:
    """PyTorch's is_causal lines up the first query with the first key, and takes no mask."""
    return call.causal and call.mask is None and call.queries == call.keys


def _from_diagonals(call: Call, encoding: OffsetBias) -> Tensor:
    """At the default positions, each query's row is a stretch of one line of offsets."""
    offsets = torch.arange(1 - call.keys, call.queries, device=call.q.device)
    if encoding.reach is not None:
        offsets = offsets.clamp(-encoding.reach, encoding.reach)
    line = tables(call, encoding, offsets, None).bias
    assert line is not None
    last_query_first = line.unfold(1, call.keys, 1)[None]
    return last_query_first if call.queries == 1 else last_query_first.flip(2)
