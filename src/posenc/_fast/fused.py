"""All queries at once: for calls that need no (queries, keys) matrix, or only a small one."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from posenc import runtime
from posenc._fast import kernel, tables
from posenc._fast.spans import covers, spans_of
from posenc._fast.tables import Listing
from posenc.call import Call
from posenc.encodings.relative import ScoreEncoding


def plain(call: Call, v: Tensor, dropout: float) -> Tensor:
    """For no terms, and nothing to hide but the caller's mask or the future of a whole text."""
    is_causal = call.causal and not runtime.known(call.queries == 1)
    return kernel.run(call.q, call.k, v, call.mask, call.scale, dropout, is_causal)


def with_line(schemes: Sequence[ScoreEncoding], call: Call, v: Tensor, dropout: float) -> Tensor:
    """For biases at the default positions: each query's row is a stretch of one line of offsets."""
    future = call.queries - 1
    line = tables.terms_over(schemes, 1 - call.keys, 0 if call.causal else future, call.q).bias
    assert line is not None
    if call.causal and future:
        line = torch.constant_pad_nd(line, (0, future), -torch.inf)
    allowed = call.mask if call.window is None else _allowed(call)
    return _mix(call, v, dropout, _matrix(line, call)[None], allowed)


def attend(call: Call, v: Tensor, dropout: float, listing: Listing) -> Tensor:
    (bias, keys, values), term = listing.terms, None
    rows = None if values is None else _rows(call, listing)
    if keys is not None and listing.asking is not None:
        by_row = listing.asking.to(keys.dtype) @ (call.scale * keys).mT
        by_row = by_row if bias is None else by_row + bias[:, None]
        if rows is None and listing.located is None:
            term = _shifted(by_row, call, listing)
        else:
            rows = _rows(call, listing) if rows is None else rows
            term = by_row.gather(-1, rows.expand(*call.q.shape[:3], -1))
    elif bias is not None:
        rows = _rows(call, listing) if rows is None else rows
        term = bias.index_select(1, rows.flatten()).view(len(bias), -1, *rows.shape[-2:])
        term = term.transpose(0, 1)
    if values is None or rows is None:
        return _mix(call, v, dropout, term, _allowed(call))
    weights = _weights(call, term, may_be_blind=bias is not None)
    weights = F.dropout(weights, dropout) if dropout else weights
    by_row = weights.new_zeros(*weights.shape[:3], listing.rows)
    by_row.scatter_add_(-1, rows.expand_as(weights), weights)
    return weights @ kernel.ungrouped(v.to(values.dtype), call.q) + by_row @ values


def _rows(call: Call, listing: Listing) -> Tensor:
    """The tables' row for each query and key."""
    if listing.located is None:
        first = 1 - call.keys - listing.first
        line = torch.arange(first, call.queries - listing.first, device=call.q.device)
        return _matrix(line.clamp_(0, listing.rows - 1), call)
    q_at, k_at = listing.located
    rows = k_at[:, None, None] - (q_at + listing.first)[:, None, :, None]
    return rows.clamp_(0, listing.rows - 1)


def _shifted(by_row: Tensor, call: Call, listing: Listing) -> Tensor:
    """Repeat the end rows out to every offset, and view each query's stretch of them."""
    queries, keys = call.queries, call.keys
    margins = listing.first + keys - 1, queries - listing.first - listing.rows, 0, 0
    by_offset = F.pad(by_row, margins, "replicate") if any(margins) else by_row
    if queries == 1:
        return by_offset
    width = queries + keys - 2  # read in rows one shorter, each starts one place earlier
    stretches = by_offset.flatten(2).narrow(2, queries - 1, queries * width)
    return stretches.unflatten(2, (queries, width)).narrow(3, 0, keys)


def _matrix(line: Tensor, call: Call) -> Tensor:
    """From an entry for each offset to one for each query and key."""
    last_query_first = line.unfold(-1, call.keys, 1)
    return last_query_first if call.queries == 1 else last_query_first.flip(-2)


def _mix(call: Call, v: Tensor, dropout: float, term: Tensor | None, mask: Tensor | None) -> Tensor:
    if term is not None and runtime.transformed(term):  # which the kernel cannot differentiate
        return F.dropout(_weights(call, term, True), dropout) @ kernel.ungrouped(
            v.to(term.dtype), call.q
        )
    if term is not None:
        mask = term if mask is None else torch.where(mask, term, -torch.inf)
    return kernel.run(call.q, call.k, v, mask, call.scale, dropout)


def _weights(call: Call, term: Tensor | None, may_be_blind: bool) -> Tensor:
    """A term in the values needs the weights, which the kernel keeps to itself."""
    dtype = torch.promote_types(call.q.dtype, torch.float32)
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
