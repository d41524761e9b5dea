"""The choice of path. Each gives the result of `formula.attend`, and is tested against it."""

import math
from dataclasses import replace
from typing import cast

import torch
from torch import Tensor

from posenc import formula, runtime
from posenc._fast import flex, fused, kernel, pieces, tables
from posenc._fast.blocked import op as blocked
from posenc._fast.spans import seen_keys
from posenc.call import Call
from posenc.encodings.relative import OffsetBias, ScoreEncoding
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
        out = _attend(schemes, replace(call), v, dropout, backend)
        if math.isfinite(out.sum().item()):
            return out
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
    if not (v.is_cpu and runtime.readable(v)):
        return False
    if any(scheme.dynamic or not scheme.tokenwise for scheme in schemes):
        return False
    if not torch.is_grad_enabled():
        return True
    learned = (parameter for scheme in schemes for parameter in scheme.parameters())
    return not any(x is not None and x.requires_grad for x in (call.q, call.k, v, call.x, *learned))


def _attend(schemes: Schemes, call: Call, v: Tensor, dropout: float, backend: str) -> Tensor:
    if not call.qk_changed:
        q, k = call.q, call.k
        for scheme in schemes:
            q, k = scheme.change_qk(q, k, call)
        call.q, call.k, call.qk_changed = q, k, True
    if call.q.stride(3) * call.k.stride(3) * v.stride(3) != 1:  # which no fused kernel takes
        call.q, call.k, v = call.q.contiguous(), call.k.contiguous(), v.contiguous()
    later = [scheme for scheme in schemes if overrides(scheme, AttentionEncoding, *LATER_STAGES)]
    if backend == "flex":
        return flex.attend(later, call, v, dropout)
    if not later and _needs_no_matrix(call):
        if kernel.takes(call.q, v, dropout) or _is_small(later, call):
            return fused.plain(call, v, dropout)
    with runtime.without_autocast(v):
        if runtime.exporting():  # whose graph has to serve every length, without Python
            return formula.attend(later, call, v, dropout)
        return _with_a_matrix(later, call, v, dropout)


def _with_a_matrix(schemes: Schemes, call: Call, v: Tensor, dropout: float) -> Tensor:
    """Whole if it is small, and otherwise part by part."""
    small = _is_small(schemes, call)
    if tables.listable(schemes):
        listed = cast(list[ScoreEncoding], schemes)
        if small and schemes and call.counted and call.reordered is None and _all_biases(schemes):
            return fused.with_line(listed, call, v, dropout)
        if (listing := tables.listing(listed, call, v)) is not None:
            return (fused if small else blocked).attend(call, v, dropout, listing)
    if small or not _can_be_cut(schemes, call):
        check_room(call, schemes)
        return formula.attend(schemes, call, v, dropout)
    return pieces.attend(schemes, call, v, dropout)


def _needs_no_matrix(call: Call) -> bool:
    """PyTorch's is_causal lines up the first query with the first key, and takes no mask."""
    if call.window is not None or call.reordered is not None:
        return False
    if not call.causal or runtime.known(call.queries == 1):
        return True
    return call.mask is None and runtime.known(call.queries == call.keys)


def _is_small(schemes: Schemes, call: Call) -> bool:
    """A length that the compiler keeps as a variable counts as large, so one graph serves all."""
    batch, heads, queries, _ = call.q.shape
    keys, known = call.keys, runtime.known
    if call.window is not None or call.reordered is not None:
        if not known(batch * heads * keys < MANY_KEYS):
            return False
    elif schemes and known(queries * keys <= SHORT_TEXT_SCORES) and _all_biases(schemes):
        return True
    return known(queries < LARGE_QUERIES) or known(batch * heads * queries * keys < LARGE_SCORES)


def _all_biases(schemes: Schemes) -> bool:
    return all(isinstance(scheme, OffsetBias) and not scheme.axes for scheme in schemes)


def _can_be_cut(schemes: Schemes, call: Call) -> bool:
    # A grid's scheme reads default positions as a whole grid, which a piece is not.
    on_grid = any(scheme.axes for scheme in schemes) and call.k_at is None
    return all(scheme.in_pieces for scheme in schemes) and not on_grid and runtime.readable(call.q)
