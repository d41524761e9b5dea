"""Where the queries stand among the keys, when the caller gives documents or `q_positions`.

Each text of a batch is decided on its own. Its keys are in order as they stand, with the queries
last, unless `q_positions` are given: then the positions are the order, if they can be.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

from posenc import runtime, validate
from posenc.call import Call, Order
from posenc.positions import exact_device

AMBIGUOUS = (
    "q_positions do not say where the queries stand among the keys, because positions repeat or "
    "are coordinates. Make the queries the last keys, hide the unused or repeated keys with mask=, "
    "or give the whole order in mask= and pass causal=False"
)
SEARCHED_AT_ONCE = 256  # queries, so that the search for their own keys needs no whole matrix


def settle_order(call: Call, documents: Tensor | None) -> None:
    """Set `call.reordered`, unless the keys are one text and the queries its last tokens."""
    if documents is None and (call.q_at is None or not (call.causal or call.window)):
        return
    if documents is None and _stand_last(call):
        call.q_at = None
    elif call.keys and call.queries:
        call.packed = documents is not None
        call.reordered = Order(*(part.to(call.q.device) for part in _order(call, documents)))


def places_in(documents: Tensor) -> Tensor:
    """For (batch, length) ids, how many tokens of the same document come before each token."""
    ids, grouped = documents.sort(dim=1, stable=True)  # each document's tokens, side by side
    index = torch.arange(documents.shape[1], device=documents.device)
    return torch.empty_like(grouped).scatter(1, grouped, index - _run_starts(ids))


def _stand_last(call: Call) -> bool:
    """Whether the queries were given the positions that they would have had anyway."""
    if call.q_at is None or call.k_at is not None or not runtime.readable(call.q_at):
        return False
    last = torch.arange(call.keys - call.queries, call.keys, device=call.q_at.device)[None]
    return call.queries <= call.keys and torch.equal(call.q_at, last)


def _order(call: Call, documents: Tensor | None) -> Order:
    given = call.q_at, call.k_at, None if call.q_at is None else call.mask, documents
    texts = call.q.shape[0] if any(x is not None and x.shape[0] != 1 for x in given) else 1
    device = exact_device(call.q.device)  # fractional positions may be in float64

    def for_each_text(x: Tensor) -> Tensor:
        return x.to(device).expand(texts, *x.shape[1:])

    counts = for_each_text(torch.arange(call.keys, device=device)[None])
    if documents is None and call.k_at is None and call.q_at is not None and call.q_at.ndim == 2:
        places = for_each_text(call.q_at.floor().long())  # only the queries have moved
        return Order(places, counts, 0 * places, 0 * counts, torch.full_like(places, call.sinks))
    ids = 0 * counts if documents is None else for_each_text(documents)
    counts = counts if documents is None else places_in(ids)
    last = for_each_text(torch.arange(call.keys - call.queries, call.keys, device=device)[None])
    if call.q_at is None:
        if call.queries > call.keys:
            raise ValueError(
                f"q has {call.queries} tokens but documents only {call.keys}; "
                "with documents, each query must be one of the keys"
            )
        return _as_they_stand(call, last, counts, ids)

    q_at, k_at = for_each_text(call.q_at), counts if call.k_at is None else for_each_text(call.k_at)
    shown = ids.new_ones(1, 1, 1, dtype=torch.bool) if call.mask is None else call.mask.any(1)
    shown = for_each_text(shown).expand(-1, -1, call.keys)  # (texts, queries or 1, keys)
    follows, own = _follows(q_at, k_at, shown), last.clamp(min=0)
    on_a_line = q_at.ndim == 2 and k_at.ndim == 2
    if documents is not None or not on_a_line:
        own = _own_keys(q_at, k_at, shown, follows, own)
    in_sequence = _as_they_stand(call, own, counts, ids)
    if not on_a_line:
        return in_sequence
    by_position, repeats = _by_position(call, q_at, k_at, in_sequence, own, shown, follows)
    pairs = zip(in_sequence, by_position, strict=True)
    return Order(*(torch.where(follows & repeats, one, other) for one, other in pairs))


def _as_they_stand(call: Call, own: Tensor, counts: Tensor, ids: Tensor) -> Order:
    sinks = torch.full_like(own, call.sinks)
    return Order(counts.gather(1, own), counts, ids.gather(1, own), ids, sinks)


def _by_position(
    call: Call,
    q_at: Tensor,
    k_at: Tensor,
    given: Order,
    own: Tensor,
    shown: Tensor,
    follows: Tensor,
) -> tuple[Order, Tensor]:
    """The order that the positions give, and whether a document of each text repeats one."""
    ranked = k_at.argsort(dim=1, stable=True)
    ids, by_document = given.k_documents.gather(1, ranked).sort(dim=1, stable=True)
    ranked = ranked.gather(1, by_document)  # the keys by document, and then by position
    at, starts = k_at.gather(1, ranked), _run_starts(ids)
    twins = torch.maximum(starts, _run_starts(at))  # the first key that has each key's position
    repeats = (twins != torch.arange(call.keys, device=at.device)).any(1, keepdim=True)
    if not runtime.readable(repeats) or (repeats & ~follows).any():
        unclear = _sees_twins(call, q_at, at, shown.take_along_dim(ranked[:, None], 2), twins)
        ranked = validate.values(ranked, unclear & ~follows, AMBIGUOUS)

    # A masked key without a position of its own is an empty slot, and not a token to count.
    tokens = (shown.any(1).gather(1, ranked) | (~repeats & (at >= 0))).long()
    so_far = tokens.cumsum(1)
    q_places, k_places = q_at.long(), k_at.long()
    if q_at.is_floating_point() or k_at.is_floating_point():  # fractions count nothing; ranks do
        ranks = (so_far - 1).gather(1, ranked.argsort(dim=1))
        below = torch.searchsorted(
            k_at.sort(dim=1).values.double(), q_at.double().contiguous(), right=True
        )
        q_ranks = ranks.gather(1, own) if call.packed else _before(so_far, below) - 1
        whole = (q_places == q_at).all(1, keepdim=True) & (k_places == k_at).all(1, keepdim=True)
        q_places, k_places = q_places.where(whole, q_ranks), k_places.where(whole, ranks)

    first, stop = (torch.searchsorted(ids, given.q_documents, right=side) for side in (False, True))
    last_sink = torch.searchsorted(so_far, _before(so_far, first) + call.sinks).minimum(stop - 1)
    sinks = k_places.gather(1, ranked.gather(1, last_sink.maximum(first))) + (call.sinks > 0)
    return given._replace(q_places=q_places, k_places=k_places, sinks=sinks), repeats


def _sees_twins(call: Call, q_at: Tensor, at: Tensor, shown: Tensor, twins: Tensor) -> Tensor:
    """Whether a query of each text may see two keys at one position. The keys are sorted."""
    shown = shown.any(1, keepdim=True) if call.sinks else shown  # all queries share the sinks
    if call.causal:
        shown = shown & (at <= q_at.amax(1, keepdim=True))[:, None]
    earlier = shown.cumsum(2, dtype=torch.int32) - shown.int()
    return (shown & (earlier > earlier.take_along_dim(twins[:, None], 2))).flatten(1).any(1, True)


def _follows(q_at: Tensor, k_at: Tensor, shown: Tensor) -> Tensor:
    """Whether each text's queries have the last keys' positions, and the last key is in use."""
    queries, keys = q_at.shape[1], k_at.shape[1]
    last = torch.arange(keys - queries, keys, device=k_at.device)
    same = (_points(q_at) == _points(k_at)[:, last.clamp(min=0)]).all(2) & (last >= 0)
    return same.all(1, keepdim=True) & (shown[:, -1, -1:] | (last[:1] == 0))


def _own_keys(q_at: Tensor, k_at: Tensor, shown: Tensor, follows: Tensor, last: Tensor) -> Tensor:
    """For each query, the index of the one key that has its position and is not hidden from it."""
    parts: Iterable[tuple[Tensor, Tensor]] = [(q_at, shown)]
    if runtime.readable(follows):
        if follows.all():
            return last
        shown = shown.expand(-1, q_at.shape[1], -1)
        parts = zip(q_at.split(SEARCHED_AT_ONCE, 1), shown.split(SEARCHED_AT_ONCE, 1), strict=True)
    found = []
    for some, allowed in parts:
        same = (_points(some)[:, :, None] == _points(k_at)[:, None]).all(3) & allowed
        unclear = (same.sum(2) != 1) & allowed.any(2) & ~follows
        found.append(validate.values(same.byte().argmax(2), unclear, AMBIGUOUS))
    return torch.where(follows, last, torch.cat(found, dim=1))


def _run_starts(x: Tensor) -> Tensor:
    """For each entry, where its run of equal entries starts."""
    return (torch.arange(x.shape[1], device=x.device) * (x != x.roll(1, 1))).cummax(1).values


def _before(so_far: Tensor, index: Tensor) -> Tensor:
    """A running total just before each `index`."""
    return torch.nn.functional.pad(so_far, (1, 0)).gather(1, index)


def _points(positions: Tensor) -> Tensor:
    return positions if positions.ndim == 3 else positions[..., None]
