"""The arguments of one attention call, checked, with their defaults filled in."""

from typing import Any

import torch
from torch import Tensor, nn

from posenc import runtime, validate
from posenc.call import ENDLESS, Call
from posenc.encodings.base import GridEncoding, InputEncoding
from posenc.encodings.relative import OffsetBias
from posenc.encodings.stages import AttentionEncoding
from posenc.positions import Positions, per_token
from posenc.settings import overrides


def checked_schemes(encoding: Any) -> list[AttentionEncoding]:
    """None, a scheme or a list of schemes, as a list."""
    if encoding is None:
        return []
    if isinstance(encoding, AttentionEncoding):
        if isinstance(encoding, OffsetBias) and overrides(encoding, OffsetBias, "bias", "terms"):
            raise TypeError(
                f"{type(encoding).__name__} overrides bias or terms, which are derived from at; "
                "override at or change_scores, or subclass ScoreEncoding"
            )
        return [encoding]
    if isinstance(encoding, (list, tuple, nn.ModuleList)):
        return [scheme for part in encoding for scheme in checked_schemes(part)]
    if isinstance(encoding, (InputEncoding, GridEncoding)):
        raise TypeError(
            f"encoding is {type(encoding).__name__}, which belongs at the input: "
            "call x = encoding(x) before making q, k and v, and pass no encoding here"
        )
    raise TypeError(
        f"encoding must be None, a scheme such as ALiBi(8) or a list of them, got "
        f"{encoding!r:.60}. A mask goes in mask="
    )


def checked_call(
    schemes: list[AttentionEncoding],
    q: Tensor,
    k: Tensor,
    causal: bool,
    window: int | None,
    sinks: int,
    q_positions: Positions | None,
    k_positions: Positions | None,
    x: Tensor | None,
    scale: float | None,
) -> Call:
    q = validate.heads("q", q)
    k = _like(q, "k", k)
    (batch, heads, queries, head_dim), (_, shared, keys, k_dim) = q.shape, k.shape
    if k_dim != head_dim:
        raise ValueError(f"k has head_dim {k_dim}, but q has {head_dim}; they must match")
    if heads % shared:
        raise ValueError(
            f"k has {shared} heads, which must divide the {heads} of q. "
            "The axes are (batch, heads, length, head_dim)"
        )
    scale = int(head_dim) ** -0.5 if scale is None else validate.number("scale", scale)
    call = Call(q, k, scale, bool(causal))  # PyTorch's kernel refuses 0, 1 and NumPy's booleans
    if window is not None:
        call.window = min(validate.whole("window", window), ENDLESS)
        call.sinks = min(validate.whole("sinks", sinks, least=0), ENDLESS)
    elif sinks != 0:  # without a window they are visible like any other key
        validate.whole("sinks", sinks, least=0)

    axes = None
    for scheme in schemes:
        axes = scheme.axes or axes
        if scheme.causal_only and not causal:
            raise ValueError(f"{type(scheme).__name__} is defined only with causal=True")
    if q_positions is not None:
        call.q_at = _positions("q_positions", q_positions, q, axes)
    elif schemes and queries > keys:
        raise ValueError(
            f"q has {queries} tokens but k only {keys}, so the queries cannot default to the last "
            "key positions; pass q_positions"
        )
    if k_positions is not None:
        call.k_at = _positions("k_positions", k_positions, k, axes)
    if x is not None:
        call.x = validate.floats("x", x)
        if call.x.ndim != 3 or call.x.shape[:2] != (batch, keys):
            raise ValueError(
                f"x must be the layer's input at each key, ({batch}, {keys}, dim); "
                f"got shape {tuple(call.x.shape)}"
            )
    return call


def checked_values(v: Tensor, k: Tensor) -> Tensor:
    """Check that there is one value for each key."""
    v = _like(k, "v", v)
    if v.shape[:3] != k.shape[:3]:
        raise ValueError(
            f"v must have the heads and length of k, {tuple(k.shape[1:3])}; "
            f"got {tuple(v.shape[1:3])}"
        )
    return v


def checked_mask(mask: Tensor | None, q: Tensor, keys: int) -> Tensor | None:
    """The mask with four axes, each of full size or 1."""
    if mask is None:
        return None
    mask, shape = validate.tensor("mask", mask), (*q.shape[:3], keys)
    if mask.dtype != torch.bool:
        raise TypeError(f"mask must be boolean, True where attention is allowed. {_advice(mask)}")
    padded = mask[(None,) * (4 - mask.ndim)]
    if mask.ndim > 4 or any(
        n != full and n != 1 for n, full in zip(padded.shape, shape, strict=True)
    ):
        raise ValueError(
            f"mask must broadcast to (batch, heads, queries, keys) = {shape}, got "
            f"{tuple(mask.shape)}. For a (batch, keys) padding mask, pass mask[:, None, None, :]"
        )
    return padded.to(q.device)


def checked_documents(documents: Any, k: Tensor) -> Tensor | None:
    """An id for each key, as (batch or 1, keys)."""
    if documents is None:
        return None
    ids, (batch, _, keys, _) = validate.tensor("documents", documents), k.shape
    if (
        ids.ndim not in (1, 2)
        or ids.shape[-1] != keys
        or ids.shape[:-1] not in ((), (1,), (batch,))
    ):
        raise ValueError(
            f"documents must give an id for each key, as ({keys},) or ({batch}, {keys}); got shape "
            f"{tuple(ids.shape)}. For lengths, pass torch.repeat_interleave(torch.tensor(lengths))"
        )
    if ids.is_floating_point():
        ids = validate.values(ids, ids != ids.round(), "documents must hold whole ids")
    return (ids if ids.ndim == 2 else ids[None]).long().to(k.device)


def _advice(mask: Tensor) -> str:
    """What to do with a mask of numbers, which depends on what the numbers are."""
    if runtime.readable(mask) and ((mask == 0) | (mask == 1)).all() and mask.any():
        return "This one holds ones and zeros: pass mask == 1"
    if runtime.readable(mask) and ((mask == 0) | (mask <= -9000)).all():
        return "This one is additive, with 0 where attention is allowed: pass mask == 0"
    return (
        "For a bias, pass its scheme as the encoding, as in attention(q, k, v, ALiBi(8)), or add "
        "it in the change_scores of an AttentionEncoding"
    )


def _like(like: Tensor, name: str, x: Tensor) -> Tensor:
    x = validate.heads(name, x)
    if x.shape[0] != like.shape[0]:
        raise ValueError(f"{name} must have the batch size of q, {like.shape[0]}; got {x.shape[0]}")
    if x.device != like.device:
        raise ValueError(f"{name} must be on the device of q, {like.device}; got {x.device}")
    if x.dtype == like.dtype:
        return x
    if not runtime.autocasting(x):
        raise TypeError(f"{name} must have the dtype of q, {like.dtype}; got {x.dtype}")
    return x.to(like.dtype)


def _positions(name: str, given: Positions, x: Tensor, axes: int | None) -> Tensor:
    positions = per_token(given, x.shape[0], x.shape[2], name, axes)
    if x.is_mps and positions.dtype == torch.float64:  # which that device cannot hold
        return positions
    return positions.to(x.device)
