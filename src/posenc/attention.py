"""The two public calls. `formula` defines their result, and `_fast` gets there sooner."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import torch
from torch import Tensor, nn

from posenc import arguments, formula, runtime, validate
from posenc._fast import paths
from posenc.cache import KVCache
from posenc.call import Call
from posenc.order import settle_order
from posenc.positions import Positions
from posenc.room import check_room

Encoding: TypeAlias = nn.Module | Sequence[nn.Module | None] | None


def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    encoding: Encoding = None,
    *,
    causal: bool = False,
    window: int | None = None,
    sinks: int = 0,
    documents: Positions | None = None,
    mask: Tensor | None = None,
    q_positions: Positions | None = None,
    k_positions: Positions | None = None,
    x: Tensor | None = None,
    cache: KVCache | None = None,
    scale: float | None = None,
    dropout: float = 0.0,
    backend: Literal["auto", "reference", "flex"] = "auto",
) -> Tensor:
    """Return attention's output, as ``(batch, heads, queries, head_dim)``.

    A query that may see nothing gives zeros. A key or value that no query may see has no effect,
    even if it is NaN.

    Args:
        q: The queries, ``(batch, heads, queries, head_dim)``.
        k: The keys, ``(batch, heads, keys, head_dim)``. They may have fewer heads than ``q``.
        v: The values, one for each key.
        encoding: A scheme that acts inside attention, such as ``Rotary`` or ``ALiBi``; a list of
            them, applied in order at each stage; or None.
        causal: Hide later tokens from each query. The queries are the last keys, unless
            ``q_positions`` places them elsewhere.
        window: A query sees only the keys fewer than this many places away, its own included.
        sinks: The first ``sinks`` keys of a query's document stay visible beyond the window.
            Masked keys count too, so give any padding on the left a document of its own.
        documents: An id for each key, ``(keys,)`` or ``(batch, keys)``. A token sees only its own
            document, and default positions start again in each.
        mask: Boolean, True where attention is allowed, broadcast to
            ``(batch, heads, queries, keys)``.
        q_positions: ``(queries,)`` or ``(batch, queries)``; by default the last of the keys'. With
            these, ``causal`` and ``window`` go by position. Where repeated positions or coordinates
            leave the order unclear, the call is refused.
        k_positions: ``(keys,)`` or ``(batch, keys)``; by default ``0..keys-1``.
        x: The layer's input, ``(batch, keys, dim)``, for a scheme that reads it.
        cache: A ``KVCache`` of the earlier tokens. The other arguments then describe the new ones.
        scale: Multiplies each dot product; by default ``head_dim ** -0.5``.
        dropout: The chance of dropping each weight. Pass 0 when not training.
        backend: ``"auto"`` skips hidden keys, and avoids the whole matrix where it can.
            ``"reference"`` runs the formula on it. ``"flex"`` compiles PyTorch's FlexAttention.
    """
    schemes = arguments.checked_schemes(encoding)
    call = arguments.checked_call(
        schemes, q, k, causal, window, sinks, q_positions, k_positions, x, scale
    )
    v, ids = arguments.checked_values(v, call.k), arguments.checked_documents(documents, call.k)
    validate.one_of("backend", backend, ("auto", "reference", "flex"))
    if dropout != 0 and validate.number("dropout", dropout, least=0) >= 1:
        raise ValueError(f"dropout must be below 1, got {dropout}")
    dtype = call.q.dtype
    # Shortcuts depend on the sizes, which a trace would take for constants.
    call.fast = backend != "reference" and not torch.jit.is_tracing()
    if cache is None:
        call.mask = arguments.checked_mask(mask, call.q, call.keys)
    elif not isinstance(cache, KVCache):
        raise TypeError(f"cache must be None or a KVCache(capacity), got {cache!r:.60}")
    else:
        joined = cache.join(schemes, call, v, ids, mask)
        v, ids = joined.parts[1], joined.labels.documents
    settle_order(call, ids)
    if call.fast and call.q.numel() and call.k.numel():
        out = paths.attend(schemes, call, v, dropout, backend)
    else:
        out = _as_written(schemes, call, v, dropout)
    if cache is not None:
        cache.keep(joined)  # only now, so that a call that fails changes nothing
    return out if out.dtype == dtype else out.to(dtype)


def attention_weights(
    q: Tensor,
    k: Tensor,
    encoding: Encoding = None,
    *,
    causal: bool = False,
    window: int | None = None,
    sinks: int = 0,
    documents: Positions | None = None,
    mask: Tensor | None = None,
    q_positions: Positions | None = None,
    k_positions: Positions | None = None,
    x: Tensor | None = None,
    scale: float | None = None,
) -> Tensor:
    """Return the weights that ``attention`` would use, as ``(batch, heads, queries, keys)``."""
    schemes = arguments.checked_schemes(encoding)
    call = arguments.checked_call(
        schemes, q, k, causal, window, sinks, q_positions, k_positions, x, scale
    )
    call.mask = arguments.checked_mask(mask, call.q, call.keys)
    settle_order(call, arguments.checked_documents(documents, call.k))
    check_room(call, schemes)
    with runtime.without_autocast(call.q):
        return formula.weigh(schemes, call)[0].to(call.q.dtype)


def _as_written(schemes: formula.Schemes, call: Call, v: Tensor, dropout: float) -> Tensor:
    check_room(call, schemes)
    with runtime.without_autocast(v):
        return formula.attend(schemes, call, v, dropout)
