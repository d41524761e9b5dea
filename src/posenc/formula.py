"""Attention as it is written. This file defines the result; every faster path is tested against it.

    change q and k -> scores -> change the scores -> hide keys -> softmax -> change the weights
    -> mix the values -> change the output

Shapes: q is (batch, heads, queries, head_dim), k and v are (batch, heads or fewer, keys, head_dim),
and scores and weights are (batch, heads, queries, keys).
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from posenc.call import Call
from posenc.encodings.stages import AttentionEncoding

Schemes = Sequence[AttentionEncoding]


def attend(schemes: Schemes, call: Call, v: Tensor, dropout: float) -> Tensor:
    weights, call = weigh(schemes, call)
    weights = F.dropout(weights, dropout) if dropout else weights
    out = weights @ _widened(_unless_unseen(v, call), call)
    for scheme in schemes:
        out = scheme.change_output(out, weights, call)
    return out


def weigh(schemes: Schemes, call: Call) -> tuple[Tensor, Call]:
    scores, call = score(schemes, call)
    assert call.visible is not None
    scores = scores.where(call.visible, -torch.inf)
    blind = (scores == -torch.inf).all(-1, keepdim=True)  # such a query gets zeros, not 0 / 0
    scores = scores.masked_fill(blind, 0)
    weights = scores.softmax(-1).masked_fill(blind, 0)
    for scheme in schemes:
        weights = scheme.change_weights(weights, scores, call)
    return weights, call


def score(schemes: Schemes, call: Call) -> tuple[Tensor, Call]:
    sees = visible(call)
    seen = sees.any(2).any(1)
    call = replace(call, visible=sees, seen=seen)
    call.k = _unless_unseen(call.k, call)
    call.x = None if call.x is None else call.x.where(seen[..., None], 0)
    q, k = call.q, call.k
    if not call.qk_changed:
        for scheme in schemes:
            q, k = scheme.change_qk(q, k, call)
    call.q, call.k = _widened(q, call), _widened(k, call)
    scores = call.scale * call.q @ call.k.transpose(2, 3)
    for scheme in schemes:
        scores = scheme.change_scores(scores, call)
    return scores, call


def visible(call: Call) -> Tensor:
    """Which keys each query may see, as (batch or 1, heads or 1, queries, keys)."""
    order = call.order(call.q.device)
    m, n = order.q_places[:, None, :, None], order.k_places[:, None, None, :]
    sees = order.q_documents[:, None, :, None] == order.k_documents[:, None, None, :]
    if call.causal:
        sees = sees & (n <= m)
    if call.window is not None:
        near = (m - call.window < n) & (n < m + call.window)
        sees = sees & (near | (n < order.sinks[:, None, :, None]))
    return sees if call.mask is None else sees & call.mask


def _unless_unseen(x: Tensor, call: Call) -> Tensor:
    """Zero the keys or values that no query sees. They may hold NaN, and 0 * NaN is NaN."""
    assert call.visible is not None
    seen = call.visible.any(2).expand(x.shape[0], call.q.shape[1], -1)
    by_group = seen.reshape(*x.shape[:2], call.q.shape[1] // x.shape[1], x.shape[2], 1)
    return x.where(by_group.any(2), 0)


def _widened(x: Tensor, call: Call) -> Tensor:
    """In at least float32, and with a copy of each grouped head for every query head."""
    x, group = x.to(torch.promote_types(x.dtype, torch.float32)), call.q.shape[1] // x.shape[1]
    return x if group == 1 else x.repeat_interleave(group, dim=1)
