"""Attention as the formula is written. Every other path is tested against this one."""

import torch
from torch import Tensor
from torch.nn import functional as F

from posenc.attention.call import Call, ungrouped
from posenc.attention.tables import tables_and_rows
from posenc.encodings.relative import Terms


def unmasked_scores(call: Call) -> Tensor:
    """What goes into the softmax, as (batch, heads, queries, keys)."""
    return _scores(call, *_lookup(call, None))


def weights(call: Call) -> Tensor:
    """How much each query attends to each key, as (batch, heads, queries, keys)."""
    return _weights(call, *_lookup(call, None)).to(call.q.dtype)


def attend(call: Call, v: Tensor, dropout: float) -> Tensor:
    return mix(call, v, dropout, *_lookup(call, v))


def mix(call: Call, v: Tensor, dropout: float, terms: Terms, rows: Tensor | None) -> Tensor:
    """The weighted average of the values, each with its offset's term."""
    shares = _weights(call, terms, rows)
    shares = F.dropout(shares, dropout) if dropout else shares
    out = shares @ _widen(v, call)
    if terms.values is not None and rows is not None:
        out = out + _value_term(shares, terms.values, rows)
    return out.to(call.q.dtype)


def _value_term(shares: Tensor, table: Tensor, rows: Tensor) -> Tensor:
    if _rarely_shared(table, rows):
        return torch.einsum("bhmn,bhmnd->bhmd", shares, _picked(table, rows))
    # Pool the weights that share a row, then mix the rows.
    by_row = shares.new_zeros(*shares.shape[:-1], table.shape[1])
    return by_row.scatter_add(-1, rows.expand_as(shares), shares) @ table


def _picked(table: Tensor, rows: Tensor) -> Tensor:
    """Each pair's row of the table, as (batch or 1, heads or 1, queries, keys, ...)."""
    return table.index_select(1, rows.flatten()).unflatten(1, rows[:, 0].shape).transpose(0, 1)


def _rarely_shared(table: Tensor, rows: Tensor) -> bool:
    """Irregular positions give nearly every pair its own row: too many for each query to meet."""
    return table.shape[1] > rows.shape[-1] * table.shape[2]


def _lookup(call: Call, v: Tensor | None) -> tuple[Terms, Tensor | None]:
    return (Terms(), None) if call.encoding is None else tables_and_rows(call, call.encoding, v)


def score_term(call: Call, q: Tensor, terms: Terms, rows: Tensor) -> Tensor | None:
    """What the tables add to the scores, if anything."""
    if terms.keys is None:
        return None if terms.bias is None else _picked(terms.bias, rows)
    q, table = q.to(terms.keys.dtype), call.scale * terms.keys
    if _rarely_shared(table, rows):
        term = torch.einsum("bhmd,bhmnd->bhmn", q, _picked(table, rows))
        return term if terms.bias is None else term + _picked(terms.bias, rows)
    # Score each query against the table, then pick: no (queries, keys, head_dim) tensor.
    by_row = q @ table.mT
    by_row = by_row if terms.bias is None else by_row + terms.bias[:, None]
    return by_row.gather(-1, rows.expand(*q.shape[:3], -1))


def _scores(call: Call, terms: Terms, rows: Tensor | None) -> Tensor:
    q, k = _widen(call.q, call), _widen(call.k, call)
    q, q_for_table = (q, q) if call.encoding is None else call.encoding.queries(q)
    scores = call.scale * q @ k.mT
    term = None if rows is None else score_term(call, q_for_table, terms, rows)
    return scores if term is None else scores + term


def _weights(call: Call, terms: Terms, rows: Tensor | None) -> Tensor:
    scores, allowed = _scores(call, terms, rows), call.allowed()
    if allowed is not None:
        scores = scores.masked_fill(~allowed, -torch.inf)
    if call.mask is None and terms.bias is None and call.queries <= call.keys:
        return scores.softmax(-1)
    # A row of nothing but -inf would give NaN, in the gradient too, so it is zeroed instead.
    blind = scores.isneginf().all(-1, keepdim=True)
    return scores.masked_fill(blind, 0).softmax(-1).masked_fill(blind, 0)


def _widen(x: Tensor, call: Call) -> Tensor:
    """At least float32, and as many heads as the queries have."""
    return ungrouped(x.to(torch.promote_types(x.dtype, torch.float32)), call.q)
