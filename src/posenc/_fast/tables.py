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

    terms: Terms
    first: int
    rows: int
    asking: Tensor | None = None  # the queries that meet terms.keys
    located: tuple[Tensor, Tensor] | None = None  # the positions, unless they just count the keys

    def positions(self, call: Call) -> tuple[Tensor, Tensor]:
        return call.on_a_line() if self.located is None else self.located


NO_TERMS = Listing(Terms(), 0, 1)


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


def counts_the_keys(schemes: Sequence[AttentionEncoding], call: Call) -> bool:
    return call.counted and call.reordered is None and not schemes[0].axes


def terms_over(schemes: Sequence[ScoreEncoding], low: int, high: int, q: Tensor) -> Terms:
    """The sum of the schemes' terms, for the offsets from `low` to `high`."""
    offsets, total = torch.arange(low, high + 1, device=q.device), None
    for scheme in schemes:
        reach = scheme.reach
        within = reach is None or (runtime.known(-reach <= low) and runtime.known(high <= reach))
        terms = scheme.checked_terms(offsets if within else scheme.clipped(offsets), q)
        total = terms if total is None else Terms(*map(_sum, total, terms))
    assert total is not None
    return total


def listing(schemes: Sequence[ScoreEncoding], call: Call, v: Tensor) -> Listing | None:
    """The terms for a run of offsets that covers the call, if there is a short one."""
    if not schemes:
        return NO_TERMS
    reaches = [scheme.reach for scheme in schemes if scheme.reach is not None]
    reach, located = max(reaches) if len(reaches) == len(schemes) else None, None
    low, high = 1 - call.keys, call.queries - 1  # which holds within each document too
    if reach is not None:
        low, high = max(low, -reach), min(high, reach)
    if not counts_the_keys(schemes, call):
        for scheme in schemes:  # each checks the positions, and all agree on them
            q_at, k_at = scheme.located(call)
        queries, keys = _if_whole(q_at, call.q.device), _if_whole(k_at, call.q.device)
        if queries is None or keys is None:
            return None
        located = queries, keys
        if not call.counted or schemes[0].axes:
            if (span := _span(queries, keys, reach)) is None:
                return None
            low, high = span
    terms, asking = terms_over(schemes, low, high, call.q), None
    if terms.values is not None:
        validate.width("v", v, terms.values.shape[-1])
    for scheme in schemes:
        if terms.keys is not None and not isinstance(scheme, OffsetBias):
            asking = scheme.asking(call.q)
    return Listing(terms, low, high - low + 1, asking, located)


def _sum(a: Tensor | None, b: Tensor | None) -> Tensor | None:
    return a if b is None else b if a is None else a + b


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
