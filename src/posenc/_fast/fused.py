"""All queries at once: for calls that need no (queries, keys) matrix, or only a small one."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from posenc._fast import kernel, tables
from posenc._fast.spans import covers, spans_of
from posenc._fast.tables import Listing
from posenc.call import Call
from posenc.encodings.relative import ScoreEncoding


def plain(call: Call, v: Tensor, dropout: float) -> Tensor:
    """For no terms, and nothing to hide but the caller's mask or the future of a whole text."""
    is_causal = True if call.causal and call.queries > 1 else False  # noqa: SIM210 (not a SymBool)
    options = {"dropout_p": dropout, "is_causal": is_causal, "scale": call.scale}
    return kernel.run(call.q, call.k, v, call.mask, **options)


def with_line(schemes: Sequence[ScoreEncoding], call: Call, v: Tensor, dropout: float) -> Tensor:
    """For biases at the default positions: each query's row is a stretch of one line of offsets."""
    offsets = torch.arange(1 - call.keys, call.queries, device=call.q.device)
    line = tables.terms_at(schemes, offsets, call.q).bias
    assert line is not None
    term = line.unfold(1, call.keys, 1)[None]  # the last query first
    return _mix(call, v, dropout, term if call.queries == 1 else term.flip(2))


def attend(call: Call, v: Tensor, dropout: float, listing: Listing) -> Tensor:
    if listing.located is None:
        return _mix(call, v, dropout, None)
    (bias, keys, values), (q_at, k_at) = listing.terms, listing.located
    rows = ((k_at - listing.first)[:, None] - q_at[..., None]).clamp_(0, listing.rows - 1)
    every_head = rows[:, None].expand(*call.q.shape[:3], -1)
    term = None
    if keys is not None and listing.asking is not None:
        by_row = listing.asking.to(keys.dtype) @ (call.scale * keys.mT)
        term = (by_row if bias is None else by_row + bias[:, None]).gather(-1, every_head)
    elif bias is not None:
        term = bias.index_select(1, rows.flatten()).unflatten(1, rows.shape).transpose(0, 1)
    if values is None:
        return _mix(call, v, dropout, term)
    weights = _weights(call, term, values.dtype, may_be_blind=bias is not None)
    weights = F.dropout(weights, dropout) if dropout else weights
    by_row = weights.new_zeros(*weights.shape[:3], listing.rows).scatter_add_(
        -1, every_head, weights
    )
    return weights @ kernel.ungrouped(v.to(values.dtype), call.q) + by_row @ values


def _mix(call: Call, v: Tensor, dropout: float, term: Tensor | None) -> Tensor:
    mask = _allowed(call)
    if term is not None:
        mask = term if mask is None else torch.where(mask, term, -torch.inf)
    return kernel.run(call.q, call.k, v, mask, dropout_p=dropout, scale=call.scale)


def _weights(call: Call, term: Tensor | None, dtype: torch.dtype, may_be_blind: bool) -> Tensor:
    """A term in the values needs the weights, which the kernel keeps to itself."""
    products = call.q.to(dtype) @ kernel.ungrouped(call.k.to(dtype), call.q).mT
    scores = call.scale * products if term is None else term.add(products, alpha=call.scale)
    allowed = _allowed(call)
    scores = scores if allowed is None else scores.where(allowed, -torch.inf)
    if not may_be_blind and call.mask is None and call.q_at is None:  # each sees its own key
        return scores.softmax(-1)
    blind = scores.isneginf().all(-1, keepdim=True)
    return scores.masked_fill(blind, 0).softmax(-1).masked_fill(blind, 0)


def _allowed(call: Call) -> Tensor | None:
    """Which keys each query may see, or None for all of them."""
    if call.window is not None or call.reordered is not None:
        spans = spans_of(call)
        sees = covers(spans.bounds, spans.ranks(call.keys), call.sinks > 0)
    elif call.causal and call.queries > 1:
        sees = torch.ones(1, 1, call.queries, call.keys, dtype=torch.bool, device=call.q.device)
        sees = sees.tril_(call.keys - call.queries)  # the last query sees the last key
    else:
        return call.mask
    return sees if call.mask is None else sees & call.mask
