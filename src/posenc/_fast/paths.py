"""The choice of path. Each gives the result of `formula.attend`, and is tested against it."""

import math
from typing import Any

from torch import Tensor

from posenc import formula, runtime
from posenc._fast import flex, fused, kernel, pieces, tables
from posenc._fast.blocked import op as blocked
from posenc._fast.spans import seen_keys
from posenc.call import Call
from posenc.encodings.relative import OffsetBias
from posenc.encodings.stages import LATER_STAGES, AttentionEncoding
from posenc.formula import Schemes
from posenc.room import check_room
from posenc.settings import overrides

# Below either size, a whole matrix of scores is small, and quicker than cutting it into blocks.
LARGE_QUERIES, LARGE_SCORES = 96, 2**19
# A plain bias is one matrix for a whole batch, so on short texts it is quicker at any batch size.
SHORT_TEXT_SCORES = 256 * 256
MANY_KEYS = 2**16  # over all heads: worth skipping even for one query


def attend(schemes: Schemes, call: Call, v: Tensor, dropout: float, backend: str) -> Tensor:
    """Keys and values that no query sees may hold anything, so they are zeroed if it matters."""
    if not _may_have_unseen_keys(call):
        return _attend(schemes, call, v, dropout, backend)
    if _any_harm_would_show(schemes, call, v):
        given = call.q, call.k, call.qk_changed
        out = _attend(schemes, call, v, dropout, backend)
        if runtime.readable(out) and math.isfinite(out.sum().item()):
            return out
        call.q, call.k, call.qk_changed = given
    by_head = seen_keys(call)
    call.seen = by_head.any(1)
    if by_head.shape[1] > 1:
        by_head = by_head.unflatten(1, (v.shape[1], -1)).any(2)
    call.k, v = call.k.where(by_head[..., None], 0), v.where(by_head[..., None], 0)
    call.x = None if call.x is None else call.x.where(call.seen[..., None], 0)
    return _attend(schemes, call, v, dropout, backend)


def _may_have_unseen_keys(call: Call) -> bool:
    if call.mask is not None:
        return True
    if call.window is None and call.reordered is None:
        return False
    return call.q_at is not None or not runtime.known(call.queries == call.keys)


def _any_harm_would_show(schemes: Schemes, call: Call, v: Tensor) -> bool:
    """Whether a look at the output can stand in for copying all the keys and values."""
    if not v.is_cpu or runtime.tracing():
        return False
    for scheme in schemes:
        if scheme.dynamic or not scheme.tokenwise:  # it has to know which keys count
            return False
    return not runtime.recording(schemes, call.q, call.k, v, call.x)


def _attend(schemes: Schemes, call: Call, v: Tensor, dropout: float, backend: str) -> Tensor:
    q, k, later = call.q, call.k, []
    for scheme in schemes:
        if not call.qk_changed:
            q, k = scheme.change_qk(q, k, call)
        if overrides(scheme, AttentionEncoding, *LATER_STAGES):
            later.append(scheme)
    if q.stride(3) * k.stride(3) * v.stride(3) != 1:  # which no fused kernel takes
        q, k, v = q.contiguous(), k.contiguous(), v.contiguous()
    call.q, call.k, call.qk_changed = q, k, True
    if backend == "flex":
        return flex.attend(later, call, v, dropout)
    transformed = runtime.transformed(q, k, v)
    plain = not (later or transformed) and _needs_no_matrix(call)
    if plain and (kernel.takes(q, v, dropout) or _is_small(later, call)):
        return fused.plain(call, v, dropout)
    # An exported graph has to serve every length, without Python.
    path = _as_written if transformed or runtime.exporting() else _with_a_matrix
    if not runtime.autocasting(v):
        return path(later, call, v, dropout)
    with runtime.without_autocast(v):
        return path(later, call, v, dropout)


def _with_a_matrix(schemes: Schemes, call: Call, v: Tensor, dropout: float) -> Tensor:
    """Whole if it is small, and otherwise part by part."""
    small = _is_small(schemes, call)
    if not small and runtime.transforming():
        return _as_written(schemes, call, v, dropout)
    if tables.listable(schemes):
        listed: Any = schemes
        if small and _all_biases(schemes) and tables.counts_the_keys(schemes, call):
            return fused.with_line(listed, call, v, dropout)
        listing = tables.listing(listed, call, v)
        if listing is not None and small:
            return fused.attend(call, v, dropout, listing)
        if listing is not None and not runtime.carry_tangents(call.q, call.k, v, *listing.terms):
            return blocked.attend(call, v, dropout, listing)
    path = _as_written if small or not _can_be_cut(schemes, call) else pieces.attend
    return path(schemes, call, v, dropout)


def _as_written(schemes: Schemes, call: Call, v: Tensor, dropout: float) -> Tensor:
    check_room(call, schemes)
    return formula.attend(schemes, call, v, dropout)


def _needs_no_matrix(call: Call) -> bool:
    """PyTorch's is_causal lines up the first query with the first key, and takes no mask."""
    if call.window is not None or call.reordered is not None:
        return False
    if not call.causal or runtime.known(call.queries == 1):
        return True
    # It also scales after hiding, which turns -inf into +inf or NaN unless the scale is positive.
    return call.mask is None and call.scale > 0 and runtime.known(call.queries == call.keys)


def _is_small(schemes: Schemes, call: Call) -> bool:
    """A length that the compiler keeps as a variable counts as large, so one graph serves all."""
    batch, heads, queries, _ = call.q.shape
    keys, known = call.keys, runtime.known
    can_skip = call.window is not None or call.reordered is not None
    if can_skip and not known(batch * heads * keys < MANY_KEYS):
        return False
    if known(queries < LARGE_QUERIES) or known(batch * heads * queries * keys < LARGE_SCORES):
        return True
    return known(queries * keys <= SHORT_TEXT_SCORES) and _all_biases(schemes)


def _all_biases(schemes: Schemes) -> bool:
    for scheme in schemes:
        if not isinstance(scheme, OffsetBias):
            return False
    return len(schemes) > 0


def _can_be_cut(schemes: Schemes, call: Call) -> bool:
    # A grid's scheme reads default positions as a whole grid, which a piece is not.
    on_grid = any(scheme.axes for scheme in schemes) and call.k_at is None
    return all(scheme.in_pieces for scheme in schemes) and not on_grid and runtime.readable(call.q)
