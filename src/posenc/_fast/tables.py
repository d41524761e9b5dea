"""The terms of schemes that depend only on the offset, listed once for each offset of a call."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from posenc import runtime, validate
from posenc.call import Call
from posenc.encodings.relative import OffsetBias, ScoreEncoding, Terms
from posenc.encodings.stages import AttentionEncoding
from posenc.settings import overrides

# Positions this many times sparser than the tokens would fill a table with offsets never used.
MAX_SPARSENESS = 16
MAX_UNSEEN_REACH = 2**16  # a table may be listed whole, without a look at the positions, up to this


class Listing(NamedTuple):
    """The terms for `rows` offsets in a run, from `first` on. Offsets outside take the end rows."""

    terms: Terms = Terms()
    first: int = 0
    rows: int = 1
    located: tuple[Tensor, Tensor] | None = None  # the queries' and keys' positions
    asking: Tensor | None = None  # the queries that meet terms.keys


def listable(schemes: Sequence[AttentionEncoding]) -> bool:
    """Whether one table holds all that these schemes do to the scores and the output."""
    for scheme in schemes:
        base = OffsetBias if isinstance(scheme, OffsetBias) else ScoreEncoding
        if not isinstance(scheme, base):
            return False
        if overrides(scheme, base, "change_scores", "change_weights", "change_output"):
            return False
    return len(schemes) < 2 or (
        sum(not isinstance(scheme, OffsetBias) for scheme in schemes) < 2
        and not any(overrides(scheme, ScoreEncoding, "locate") for scheme in schemes)
    )


def terms_at(schemes: Sequence[ScoreEncoding], offsets: Tensor, q: Tensor) -> Terms:
    """The sum of the schemes' terms."""
    total = schemes[0].checked_terms(offsets, q)
    for scheme in schemes[1:]:
        pairs = zip(total, scheme.checked_terms(offsets, q), strict=True)
        total = Terms(*[a if b is None else b if a is None else a + b for a, b in pairs])
    return total


def listing(schemes: Sequence[ScoreEncoding], call: Call, v: Tensor) -> Listing | None:
    """The terms for a run of offsets that covers the call, if there is a short one."""
    if not schemes:
        return Listing()
    located = [scheme.located(call) for scheme in schemes]  # each checks the positions
    queries, keys = (_if_whole(at, call.q.device) for at in located[0])
    if queries is None or keys is None:
        return None
    reaches = [scheme.reach for scheme in schemes if scheme.reach is not None]
    reach = max(reaches) if len(reaches) == len(schemes) else None
    if call.counted and not schemes[0].axes:
        low, high = 1 - call.keys, call.queries - 1
        if reach is not None:
            low, high = max(low, -reach), min(high, reach)
    elif (span := _span(queries, keys, reach)) is not None:
        low, high = span
    else:
        return None
    terms = terms_at(schemes, torch.arange(low, high + 1, device=call.q.device), call.q)
    if terms.values is not None:
        validate.width("v", v, terms.values.shape[-1])
    asking = None
    if terms.keys is not None:
        (owner,) = (scheme for scheme in schemes if not isinstance(scheme, OffsetBias))
        asking = owner.asking(call.q)
    return Listing(terms, low, high - low + 1, (queries, keys), asking)


def _if_whole(positions: Tensor, device: torch.device) -> Tensor | None:
    if not positions.is_floating_point():
        return positions.to(device)
    whole = runtime.readable(positions) and not positions.requires_grad
    return positions.long().to(device) if whole and (positions == positions.long()).all() else None


def _span(queries: Tensor, keys: Tensor, reach: int | None) -> tuple[int, int] | None:
    """The lowest and the highest offset to list."""
    if not (runtime.readable(queries) and runtime.readable(keys)):
        return None if reach is None or reach > MAX_UNSEEN_REACH else (-reach, reach)
    tokens = queries.shape[1] + keys.shape[1]
    if reach is not None and reach <= 4 * tokens:
        return -reach, reach
    low = int((keys.amin(1) - queries.amax(1)).min())
    high = int((keys.amax(1) - queries.amin(1)).max())
    if reach is not None:
        low, high = (min(max(end, -reach), reach) for end in (low, high))
    return (low, high) if high - low <= MAX_SPARSENESS * tokens else None
