"""A scheme's terms, listed once for each offset that a call needs. Every path reads these."""

from typing import NamedTuple

import torch
from torch import Tensor

from posenc import runtime, validate
from posenc.attention.call import Call
from posenc.encodings.relative import OffsetBias, ScoreEncoding, Terms
from posenc.memo import remembered
from posenc.positions import offsets_between

# Positions this many times sparser than the tokens would fill a table with offsets never used.
MAX_SPARSENESS = 16


def offset_span(call: Call, encoding: ScoreEncoding) -> tuple[int, int] | None:
    """The lowest and highest offset to list, or None if they are not a short run of integers."""
    reach = encoding.reach
    if call.located is None:
        low, high = min(0, 1 - call.keys), max(0, call.queries - 1)
        return (low, high) if reach is None else (max(low, -reach), min(high, reach))
    if reach is not None:
        return -reach, reach
    queries, keys = call.located
    if queries.is_floating_point() or keys.is_floating_point() or not runtime.readable(keys):
        return None
    if not (queries.numel() and keys.numel()):
        return 0, 0
    low, high = (
        int((keys.amin(1) - queries.amax(1)).min()),
        int((keys.amax(1) - queries.amin(1)).max()),
    )
    return (low, high) if high - low <= MAX_SPARSENESS * (call.queries + call.keys) else None


def tables(call: Call, encoding: ScoreEncoding, offsets: Tensor, v: Tensor | None) -> Terms:
    """The terms at `offsets`, checked against the call, in at least float32."""
    q, terms = call.q, encoding.terms(offsets)
    for name, table, axes in zip(Terms._fields, terms, (2, 3, 3), strict=True):
        if table is None:
            continue
        if table.ndim != axes or table.shape[1] != offsets.shape[0]:
            wanted = "offsets" if name == "bias" else "offsets, head_dim"
            raise ValueError(
                f"Terms.{name} must be (heads or 1, {wanted}), got shape {tuple(table.shape)} "
                f"for {len(offsets)} offsets"
            )
        if len(table) not in (1, q.shape[1]):
            raise ValueError(
                f"q has {q.shape[1]} heads, but the encoding was built for {len(table)}; "
                "the two must match"
            )
    if terms.keys is not None:
        validate.width("q", q, terms.keys.shape[-1])
    if terms.values is not None and v is not None:
        validate.width("v", v, terms.values.shape[-1])
    dtype = torch.promote_types(q.dtype, torch.float32)
    return Terms(*[None if table is None else table.to(dtype).to(q.device) for table in terms])


class Listing(NamedTuple):
    """The terms for `rows` offsets in a run, from `first` on. Offsets outside take the end rows."""

    terms: Terms
    first: int
    rows: int


def list_offsets(call: Call, v: Tensor) -> Listing | None:
    """The terms for a run of offsets that covers the call, if there is a short one."""
    if call.encoding is None:
        return Listing(Terms(), 0, 1)
    span = offset_span(call, call.encoding)
    if span is None:
        return None
    offsets = torch.arange(span[0], span[1] + 1, device=call.q.device)
    return Listing(tables(call, call.encoding, offsets, v), span[0], span[1] - span[0] + 1)


def tables_and_rows(call: Call, encoding: ScoreEncoding, v: Tensor | None) -> tuple[Terms, Tensor]:
    """The tables, and the row for each query and key, as (batch or 1, 1, queries, keys)."""
    span, device = offset_span(call, encoding), call.q.device
    if span is not None and call.located is None:
        rows = remembered(
            call.queries * call.keys, _default_rows, call.queries, call.keys, span, device
        )
        return tables(call, encoding, torch.arange(span[0], span[1] + 1, device=device), v), rows
    offsets = offsets_between(*call.positions())[:, None]
    if span is not None:
        listed, rows = (
            torch.arange(span[0], span[1] + 1, device=device),
            offsets.clamp(*span) - span[0],
        )
    elif isinstance(encoding, OffsetBias) or offsets.is_meta or offsets.requires_grad:
        listed = offsets.flatten()  # a bias is cheap enough to list for every pair
        rows = torch.arange(len(listed), device=offsets.device).view_as(offsets)
    else:
        listed, rows = offsets.unique(return_inverse=True)  # which has no gradient
    return tables(call, encoding, listed, v), rows.to(device)


def _default_rows(queries: int, keys: int, span: tuple[int, int], device: torch.device) -> Tensor:
    offsets = offsets_between(
        *(torch.arange(start, keys, device=device) for start in (keys - queries, 0))
    )
    return (offsets.clamp(*span) - span[0])[None, None]
