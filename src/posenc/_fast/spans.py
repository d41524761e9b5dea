"""Which keys each query sees, in four numbers a query and no matrix.

Once the keys are sorted by document and place, a query sees two runs of them: its window, and the
sinks of its document.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from posenc import runtime
from posenc.call import ENDLESS, Call, Order

QUERIES_AT_ONCE = 512  # where a mask has to be read row by row


class Spans(NamedTuple):
    bounds: Tensor  # (batch or 1, 4, queries): start and stop of the window, then of the sinks
    by_place: Tensor | None = None  # (batch or 1, keys): the keys in sorted order, unless they are

    def sort(self, x: Tensor, axis: int) -> Tensor:
        """`x`, which has an entry for each key along `axis`, in the order that `bounds` count."""
        if self.by_place is None or x.shape[axis] == 1:
            return x
        shape = [self.by_place.shape[0]] + [1] * (x.ndim - 1)
        shape[axis] = -1
        return x.take_along_dim(self.by_place.to(x.device).view(shape), axis)

    def ranks(self, keys: int) -> Tensor:
        """Where each key stands in sorted order, as (batch or 1, keys)."""
        if self.by_place is None:
            return torch.arange(keys, device=self.bounds.device)[None]
        return self.by_place.argsort(dim=1)


def spans_of(call: Call) -> Spans:
    if call.reordered is None:
        own = torch.arange(call.keys - call.queries, call.keys, device=call.q.device)[None]
    elif call.k_at is None and not call.packed:  # only the queries have moved
        own = call.reordered.q_places
    else:
        return _search(call, call.reordered)
    reach = ENDLESS if call.window is None else call.window
    stop = own + (1 if call.causal else reach)
    sinks = stop.clamp(max=call.sinks) if call.causal else torch.full_like(own, call.sinks)
    return Spans(torch.stack([own + (1 - reach), stop, 0 * own, sinks], 1).clamp_(0, call.keys))


def covers(bounds: Tensor, keys: Tensor, sinks: bool = True) -> Tensor:
    """Whether each query sees each of some (batch or 1, n) keys, as (batch or 1, 1, queries, n)."""
    before = keys[:, None, None] < bounds[..., None]
    sees = before[:, 1:2] > before[:, :1]  # before the stop, and not before the start
    return sees | (before[:, 3:] > before[:, 2:3]) if sinks else sees


def seen_keys(call: Call) -> Tensor:
    """Whether some query of each head sees each key, as (batch or 1, heads or 1, keys)."""
    spans = spans_of(call)
    bounds, ranks, mask = spans.bounds, spans.ranks(call.keys), call.mask
    if mask is not None and mask.shape[2] > 1:
        if runtime.tracing():
            return (covers(bounds, ranks) & mask).any(2)
        parts = zip(bounds.split(QUERIES_AT_ONCE, 2), mask.split(QUERIES_AT_ONCE, 2), strict=True)
        return torch.stack([(covers(some, ranks) & rows).any(2) for some, rows in parts]).any(0)
    # Count the runs that have started at each key, less those that have stopped.
    starts, stops = bounds[:, ::2].flatten(1), bounds[:, 1::2].flatten(1)
    runs, marks = (starts < stops).long(), bounds.new_zeros(bounds.shape[0], call.keys + 1)
    inside = marks.scatter_add(1, starts, runs).scatter_add(1, stops, -runs).cumsum(1) > 0
    seen = inside.gather(1, ranks.expand(bounds.shape[0], -1))[:, None]
    return seen if mask is None else seen & mask[:, :, 0]


def _search(call: Call, order: Order) -> Spans:
    """Give each key one number that sorts by document and then by place, and look the bounds up."""
    lowest = order.k_places.amin(1, keepdim=True)
    width = order.k_places.amax(1, keepdim=True) - lowest + 1
    # Documents are numbered by their first keys, so that the usual packing needs no sorting.
    ids, firsts = order.k_documents.sort(dim=1, stable=True)
    q_start, k_start = (
        width * firsts.gather(1, torch.searchsorted(ids, documents.contiguous()))
        for documents in (order.q_documents, order.k_documents)
    )
    numbers, by_place = (k_start + order.k_places - lowest).sort(dim=1, stable=True)

    own, everything = order.q_places - lowest, width.expand_as(order.q_places)
    start, stop = 0 * own, everything
    if call.window is not None:
        start, stop = own + (1 - call.window), own + call.window
    sinks = order.sinks - lowest if call.sinks else 0 * own
    if call.causal:
        stop, sinks = own + 1, sinks.minimum(own + 1)
    places = torch.stack([start, stop, 0 * own, sinks], dim=1).clamp(min=0).minimum(width[:, None])
    bounds = torch.searchsorted(numbers, (q_start[:, None] + places).flatten(1)).view_as(places)
    is_sorted = runtime.readable(by_place) and bool((by_place.diff() == 1).all())
    return Spans(bounds, None if is_sorted else by_place)
