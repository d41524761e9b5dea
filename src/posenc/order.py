"""Where the queries stand among the keys, when the caller gives documents or `q_positions`."""

import torch
from torch import Tensor

from posenc import runtime, validate
from posenc.call import ENDLESS, Call, Order

AMBIGUOUS = (
    "q_positions do not say where the queries stand among the keys, because positions repeat or "
    "are coordinates. Make the queries the last keys, hide the unused or repeated keys with mask=, "
    "or give the whole order in mask= and pass causal=False"
)
SEARCHED_AT_ONCE = 256  # queries, so that the search for their own keys needs no whole matrix


def settle_order(call: Call, documents: Tensor | None) -> None:
    """Set `call.reordered`, unless the keys are one text and the queries its last tokens."""
    if documents is not None and call.keys:
        call.reordered, call.packed = _by_document(call, documents), True
    elif call.q_at is not None and (call.causal or call.window is not None) and call.keys:
        if call.k_at is None and _stand_last(call, call.q_at):
            call.q_at = None
        else:
            call.reordered = _by_position(call)


def _stand_last(call: Call, q_at: Tensor) -> bool:
    """Whether these are the positions that the queries would have had anyway."""
    plain = runtime.readable(q_at) and not q_at.is_floating_point() and call.queries <= call.keys
    return plain and torch.equal(q_at, _last_keys(call))


def _by_document(call: Call, documents: Tensor) -> Order:
    documents = documents.expand(_rows(call, documents), -1)
    places = places_in(documents)
    if call.q_at is None:
        if call.queries > call.keys:
            raise ValueError(
                f"q has {call.queries} tokens but documents only {call.keys}; "
                "with documents, each query must be one of the keys"
            )
        own = _last_keys(call).expand(documents.shape[0], -1)
    else:
        k_at = places if call.k_at is None else call.k_at
        own = _own_keys(call, k_at).expand(documents.shape[0], -1)
        if call.k_at is not None and k_at.ndim == 2:  # the keys may be shuffled, as in a ring
            by_position = k_at.expand_as(documents).argsort(dim=1, stable=True)
            sorted_places = places_in(documents.gather(1, by_position))
            shuffled = sorted_places.gather(1, by_position.argsort(dim=1))
            places = torch.where(_distinct(k_at), shuffled, places)
    sinks = places.new_full((1, 1), call.sinks)
    return Order(places.gather(1, own), places, documents.gather(1, own), documents, sinks)


def places_in(documents: Tensor) -> Tensor:
    """For (batch, length) ids, how many tokens of the same document come before each token."""
    index = torch.arange(documents.shape[1], device=documents.device)
    # Sorting by document, then by index, puts each document's tokens side by side.
    ids, grouped = documents.sort(dim=1, stable=True)
    starts = (index * (ids != ids.roll(1, 1))).cummax(1).values
    return torch.empty_like(grouped).scatter(1, grouped, index - starts)


def _by_position(call: Call) -> Order:
    """Distinct positions give the order. If they repeat, the keys are in order as they stand."""
    assert call.q_at is not None
    q_at, k_at, rows = call.q_at, call.k_positions, _rows(call)
    index = torch.arange(call.keys, device=k_at.device)[None]
    sinks = index.new_full((1, 1), call.sinks)

    def ordered(q_places: Tensor, k_places: Tensor, sinks: Tensor) -> Order:
        q_places, k_places = q_places.expand(rows, -1), k_places.expand(rows, -1)
        return Order(q_places, k_places, 0 * q_places, 0 * k_places, sinks)

    if q_at.ndim > 2 or k_at.ndim > 2:
        return ordered(_own_keys(call, k_at), index, sinks)
    if call.k_at is None:
        return ordered(q_at.floor().long() if q_at.is_floating_point() else q_at, index, sinks)

    # Hidden keys, such as a cache's empty slots, may carry any position: move them to the far end.
    used, whole = _unmasked(call), not (q_at.is_floating_point() or k_at.is_floating_point())
    in_use = k_at.where(used, ENDLESS + index)
    in_sequence = _follows(call, k_at) & ~_distinct(k_at)
    by_position = _distinct(in_use) & ~in_sequence
    if runtime.readable(by_position) and not by_position:
        return ordered(_own_keys(call, k_at), index, sinks)
    if whole:
        q_places, k_places, first = q_at, k_at, in_use.sort(dim=1).values
        bound = first.gather(1, (sinks - 1).clamp(0, call.keys - 1).expand(len(first), 1))
        bound = bound + (call.sinks > 0)
    else:  # fractions do not count tokens, but their ranks do
        q_places, k_places, bound = _ranks(q_at, in_use), _ranks(in_use, in_use), sinks
    q_places = torch.where(by_position, q_places, _last_keys(call))
    q_places = validate.values(q_places, ~(by_position | in_sequence), AMBIGUOUS)
    k_places = torch.where(by_position, k_places, index)
    return ordered(q_places, k_places, torch.where(by_position, bound, sinks))


def _own_keys(call: Call, k_at: Tensor) -> Tensor:
    """For each query, the index of the one key that has its position and is not hidden from it."""
    assert call.q_at is not None
    follows = _follows(call, k_at)
    if not runtime.readable(follows) or follows:
        return validate.values(_last_keys(call), ~follows, AMBIGUOUS)
    found = []
    for first in range(0, call.queries, SEARCHED_AT_ONCE):
        some = slice(first, first + SEARCHED_AT_ONCE)
        same = (_points(call.q_at)[:, some, None] == _points(k_at)[:, None]).all(-1)
        if call.mask is not None:
            allowed = call.mask.expand(-1, -1, call.queries, call.keys)[:, :, some].any(1)
            same, blind = same & allowed, ~allowed.any(-1)
        else:
            blind = same.new_zeros(())
        if ((same.sum(-1) != 1) & ~blind).any():
            raise ValueError(AMBIGUOUS)
        found.append(same.byte().argmax(-1))
    return torch.cat(found, dim=1)


def _follows(call: Call, k_at: Tensor) -> Tensor:
    """Whether the queries have the last keys' positions, and those keys are in use."""
    assert call.q_at is not None
    if call.queries > call.keys:
        return k_at.new_zeros((), dtype=torch.bool)
    follows = (_points(call.q_at) == _points(k_at)[:, call.keys - call.queries :]).all()
    if call.mask is None or call.queries == 0:
        return follows
    return follows & (call.mask[:, :, -1, -1].any(1).all() | (call.queries == call.keys))


def _last_keys(call: Call) -> Tensor:
    return torch.arange(call.keys - call.queries, call.keys, device=call.q.device)[None]


def _distinct(positions: Tensor) -> Tensor:
    in_order = positions.sort(dim=1).values
    return (in_order[:, 1:] != in_order[:, :-1]).all()


def _ranks(positions: Tensor, among: Tensor) -> Tensor:
    rows = max(positions.shape[0], among.shape[0])
    among, positions = among.sort(dim=1).values.expand(rows, -1), positions.expand(rows, -1)
    return torch.searchsorted(among.contiguous(), positions.contiguous(), right=True) - 1


def _unmasked(call: Call) -> Tensor:
    """Whether the mask shows each key to some query, as (batch or 1, keys or 1)."""
    if call.mask is None:
        return torch.ones(1, 1, dtype=torch.bool, device=call.q.device)
    return call.mask.any(2).any(1)


def _points(positions: Tensor) -> Tensor:
    return positions if positions.ndim == 3 else positions[..., None]


def _rows(call: Call, *others: Tensor) -> int:
    """The batch size, or 1 if all texts of the batch have one order."""
    given = (call.q_at, call.k_at, None if call.q_at is None else call.mask, *others)
    return call.q.shape[0] if any(x is not None and x.shape[0] != 1 for x in given) else 1
