"""The keys and values of earlier tokens, kept so that decoding computes only the new ones."""

from typing import NamedTuple

import torch
from torch import Tensor

from posenc import arguments, runtime, validate
from posenc.call import Call
from posenc.formula import Schemes
from posenc.order import places_in


class Labels(NamedTuple):
    """What is known of each token held, as (batch or 1, tokens, ...). None means the default."""

    positions: Tensor | None = None
    documents: Tensor | None = None
    numbers: Tensor | None = None  # which token of the whole text it is, once some are evicted
    counted: bool = True  # whether the positions are those numbers


class KVCache:
    """One layer's KV cache. Pass it to ``attention`` as ``cache=``, with only the new tokens.

    Each call equals one on all the tokens so far, with the new ones as its queries. Room is
    allocated once, at the first call, and each key is rotated once, as it is stored. A scheme that
    looks at the whole text, such as a dynamic scaling, is applied at every call instead. Default
    positions carry on from the last token. A ``mask`` covers all the tokens so far, evicted or not.

    Args:
        capacity: How many tokens it holds. When it is full, it evicts those that have left the
            ``window`` and are not ``sinks``; spare room makes that rarer. Without a window, a
            token too many is an error.

    Attributes:
        length: How many tokens have been through it. ``len(cache)`` counts those that it holds.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = validate.whole("capacity", capacity)
        self.clear()

    def clear(self) -> None:
        """Forget every token, to start on another text."""
        self.length = self._held = 0
        self._slots: list[Tensor] = []  # k, v and perhaps x: (batch, heads or 1, capacity, width)
        self._labels = Labels()
        self._setup: dict[str, object] = {}

    def __len__(self) -> int:
        return self._held

    def join(
        self, schemes: Schemes, call: Call, v: Tensor, documents: Tensor | None, mask: Tensor | None
    ) -> "Joined":
        """Turn `call`, on the new tokens, into one on all that are held. `keep` makes it final."""
        self._check(schemes, call, v, documents)
        new, held = call.keys, self._held
        mask = arguments.checked_mask(mask, call.q, self.length + new)
        labels = self._labelled(call, documents)
        if self._stores_changed_keys:
            if labels.positions is None or labels.counted:
                call.start = self.length
            else:
                call.k_at = labels.positions[:, held:]
            for scheme in schemes:
                call.q, call.k = scheme.change_qk(call.q, call.k, call)
            call.start, call.qk_changed = 0, True

        parts = [call.k, v] if call.x is None else [call.k, v, call.x[:, None]]
        if not self.length:
            with torch.inference_mode(False):  # or they could be written to only in that mode
                self._slots = [x.new_empty(*x.shape[:2], self.capacity, x.shape[3]) for x in parts]
        recorded = runtime.recording(schemes, call.q, *parts, *self._slots)
        if held + new <= self.capacity:
            self._write(parts, held, recorded)
            parts, kept = [slot.narrow(2, 0, held + new) for slot in self._slots], None
        else:
            kept = self._still_needed(call, labels.documents, held + new)
            pairs = zip(self._slots, parts, strict=True)
            parts = [torch.cat([slot[:, :, :held], x], dim=2) for slot, x in pairs]
        call.k, call.k_at = parts[0], labels.positions
        call.x = None if call.x is None else parts[2][:, 0]
        evicted = mask is not None and labels.numbers is not None and mask.shape[3] > 1
        call.mask = mask[..., labels.numbers[0]] if evicted else mask  # type: ignore[index]
        return Joined(parts, labels, kept, recorded)

    def keep(self, joined: "Joined") -> None:
        (parts, labels, kept, recorded), tokens = joined, joined.parts[0].shape[2]
        self.length += tokens - self._held
        self._held, self._labels = tokens, labels
        if kept is not None:
            counting = torch.arange(tokens, device=kept.device)[None]
            positions, documents, numbers, counted = labels
            self._labels = Labels(
                counting[:, kept] if positions is None else positions[:, kept.to(positions.device)],
                None if documents is None else documents[:, kept],
                (counting if numbers is None else numbers)[:, kept],
                counted,
            )
            self._write([x.index_select(2, kept) for x in parts], 0, recorded)
            self._held = len(kept)

    def _check(self, schemes: Schemes, call: Call, v: Tensor, documents: Tensor | None) -> None:
        if call.q_at is not None or call.queries > call.keys:
            raise ValueError(
                "with a cache, the queries are the last of the new keys: pass no q_positions, and "
                "give the new tokens' positions as k_positions"
            )
        setup: dict[str, object] = {
            "encoding": schemes,
            "window and sinks": (call.window, call.sinks),
            "batch, heads and widths of k and v": (*v.shape[:2], call.k.shape[3], v.shape[3]),
            "dtype and device": (v.dtype, v.device),
            "width of x": None if call.x is None else call.x.shape[2],
            "use of documents": documents is not None,
        }
        if self.length and setup == self._setup:
            return
        for name, was in self._setup.items() if self.length else ():
            if repr(setup[name]) != repr(was):  # so that an equal scheme, or a copy, will do
                raise ValueError(
                    f"the {name} changed from {was} to {setup[name]} while the cache held tokens. "
                    "Give each layer a cache of its own, and clear() it for a new text"
                )
        self._setup = setup
        self._stores_changed_keys = all(s.tokenwise and not s.dynamic for s in schemes)

    def _labelled(self, call: Call, documents: Tensor | None) -> Labels:
        """The labels of the tokens held, followed by the new ones'."""
        (positions, earlier, numbers, counted), given = self._labels, call.k_at
        counted = counted and given is None and documents is None
        if positions is None and given is None and documents is None:
            return self._labels
        steps = torch.arange(call.keys, device=call.k.device)[None]
        if positions is None:
            positions = torch.arange(self._held, device=call.k.device)[None]
        if documents is not None and earlier is not None:
            documents = _appended(earlier, documents)
        if given is None:
            given = _carried_on(positions, documents, steps)
        numbers = None if numbers is None else _appended(numbers, self.length + steps)
        return Labels(_appended(positions, given), documents, numbers, counted)

    def _still_needed(self, call: Call, documents: Tensor | None, tokens: int) -> Tensor:
        """The tokens that a later query may see: each document's first few and last few."""
        if call.window is None:
            raise ValueError(
                f"{tokens} tokens do not fit a cache of capacity={self.capacity}. Make a larger "
                "one, or pass window= so that it can evict"
            )
        if documents is None:
            documents = torch.zeros(1, tokens, dtype=torch.long, device=call.k.device)
        from_end = places_in(documents.flip(1)).flip(1)
        needed = (places_in(documents) < call.sinks) | (from_end < max(1, call.window - 1))
        kept = needed.any(0).nonzero()[:, 0]
        if len(kept) > self.capacity:
            raise ValueError(
                f"window={call.window} and sinks={call.sinks} need {len(kept)} of these tokens "
                f"kept, but the cache has capacity={self.capacity}"
            )
        return kept

    def _write(self, parts: list[Tensor], start: int, recorded: bool) -> None:
        stop = start + parts[0].shape[2]
        for index, (slot, x) in enumerate(zip(self._slots, parts, strict=True)):
            if recorded:  # autograd needs the old contents as they were
                self._slots[index] = slot.slice_scatter(x, 2, start, stop)
            else:
                slot.narrow(2, start, stop - start).copy_(x)


class Joined(NamedTuple):
    parts: list[Tensor]  # k, v and perhaps x, of the tokens held and the new ones
    labels: Labels
    kept: Tensor | None  # which of them stay, unless all do
    recorded: bool  # whether autograd follows the call


def _appended(old: Tensor, new: Tensor) -> Tensor:
    if old.ndim != new.ndim:  # beside coordinates, a text token has one number on every axis
        axes = (old if old.ndim == 3 else new).shape[2]
        old, new = (x if x.ndim == 3 else x[..., None].expand(-1, -1, axes) for x in (old, new))
    rows = max(len(old), len(new))
    device = old.device if old.dtype == torch.float64 else new.device  # which MPS cannot hold
    return torch.cat([x.to(device).expand(rows, *x.shape[1:]) for x in (old, new)], dim=1)


def _carried_on(positions: Tensor, documents: Tensor | None, steps: Tensor) -> Tensor:
    """Positions for new tokens, which follow the last token of their document."""
    held = positions.shape[1]
    if positions.ndim == 3:
        raise ValueError("the cache holds coordinates, so the new tokens need k_positions")
    if documents is None:
        return positions[:, -1:] + 1 + steps.to(positions.device) if held else steps
    rows, documents = max(len(positions), len(documents)), documents.to(positions.device)
    ids, numbered = documents.expand(rows, -1).unique(return_inverse=True)
    index = torch.arange(1, held + 1, device=documents.device).expand(rows, -1)
    last = index.new_zeros(rows, len(ids)).scatter_reduce(1, numbered[:, :held], index, "amax")
    starts = torch.nn.functional.pad(positions.expand(rows, -1) + 1, (1, 0)).gather(1, last)
    return starts.gather(1, numbered[:, held:]) + places_in(numbered[:, held:])
