"""Any scheme in linear memory: the formula itself, on a few queries and the keys that they see.

Nothing of a piece outlives it. The backward pass runs each one again, and differentiates it alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

import torch
from torch import Tensor, nn

from posenc import formula, runtime
from posenc._fast.cuts import cuts
from posenc._fast.spans import spans_of
from posenc.call import Call, Order
from posenc.room import check_room, floats_per_pair

# A piece holds about this many numbers: enough to be worth a pass over its keys and values.
FLOATS, MOST_QUERIES = 2**26, 128

Part = tuple[Any, ...]  # an index into a tensor


def attend(schemes: formula.Schemes, call: Call, v: Tensor, dropout: float) -> Tensor:
    work = _Work(schemes, call, dropout)
    inputs = call.q, call.k, v, call.x, call.q_positions, call.k_positions, *work.weights.values()
    if runtime.carry_tangents(*inputs) or work.has_other_inputs(inputs):
        check_room(call, schemes)
        return formula.attend(schemes, call, v, dropout)
    return _Pieces.apply(work, *inputs)


class _Work(nn.Module):
    """One call's pieces. Its inputs are q, k, v, x, both positions, and then the weights."""

    def __init__(self, schemes: formula.Schemes, call: Call, dropout: float) -> None:
        super().__init__()
        self.schemes, self.call, self.dropout = nn.ModuleList(schemes), call, dropout
        self.weights = dict(self.named_parameters()) | dict(self.named_buffers())
        self.spans, self.order = spans_of(call), call.order(call.q.device)
        bounds = self.spans.bounds.cpu().numpy()
        keys = min(call.keys, int((bounds[:, 1] - bounds[:, 0]).max()) + call.sinks)
        floats = call.q.shape[0] * max(1, keys) * floats_per_pair(call, schemes)
        self.cuts = cuts(bounds, max(1, min(MOST_QUERIES, FLOATS // floats)))

    def parts(self) -> Iterator[tuple[slice, Any, list[Part]]]:
        """Each piece's queries and keys, and its part of each input."""
        everything, by_place = slice(None), self.spans.by_place
        for cut in self.cuts:
            runs = cut.runs or (slice(0, 1),)  # a key, even if it is hidden
            keys: Any = runs[0]
            if len(runs) > 1 or by_place is not None:
                keys = torch.cat([torch.arange(run.start, run.stop) for run in runs])
            if by_place is not None:  # the keys that any text of the batch needs, as stored
                keys = by_place[:, keys].unique().cpu()
            by_head = everything, everything, keys
            parts = [(everything, everything, cut.queries), by_head, by_head, (everything, keys)]
            parts += [(everything, cut.queries), (everything, keys), *[()] * len(self.weights)]
            yield cut.queries, keys, parts

    def run(self, rows: slice, keys: Any, inputs: Sequence[Any]) -> Tensor:
        (q, k, v, x, q_at, k_at, *weights), call, order = inputs, self.call, self.order
        piece = replace(call, q=q, k=k, x=x, q_at=q_at, k_at=k_at)
        columns: Any = rows, keys, rows, keys, rows
        piece.reordered = Order(*(part[:, some] for part, some in zip(order, columns, strict=True)))
        if call.mask is not None:
            piece.mask = call.mask.expand(-1, -1, call.queries, call.keys)[:, :, rows, keys]
        with runtime.without_autocast(q):
            named = dict(zip(self.weights, weights, strict=True))
            return torch.func.functional_call(self, named, (piece, v))

    def forward(self, piece: Call, v: Tensor) -> Tensor:
        return formula.attend(cast(formula.Schemes, self.schemes), piece, v, self.dropout)

    def has_other_inputs(self, inputs: Sequence[Tensor | None]) -> bool:
        """Whether a scheme uses a tensor that wants a gradient, yet is not among its weights."""
        if not torch.is_grad_enabled():
            return False
        rows, keys, parts = next(self.parts())
        return self.run(rows, keys, _taken(inputs, parts)).requires_grad


def _taken(inputs: Sequence[Tensor | None], parts: Sequence[Part]) -> list[Any]:
    return [x if x is None else x.detach()[part] for x, part in zip(inputs, parts, strict=True)]


class _Pieces(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, work: _Work, *inputs: Tensor) -> Tensor:
        ctx.save_for_backward(*inputs)
        ctx.work, ctx.random, out = work, _random_state(inputs[0].device), None
        for rows, keys, parts in work.parts():
            piece = work.run(rows, keys, _taken(inputs, parts))
            out = piece.new_empty(*inputs[0].shape[:3], piece.shape[3]) if out is None else out
            out[:, :, rows] = piece
        return cast(Tensor, out)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        inputs, wanted = ctx.saved_tensors, ctx.needs_input_grad[1:]
        totals = {
            index: torch.zeros_like(x, dtype=torch.promote_types(x.dtype, torch.float32))
            for index, x in enumerate(inputs)
            if wanted[index]
        }
        now = _random_state(d_out.device, ctx.random)  # so that dropout drops the same weights
        for rows, keys, parts in ctx.work.parts():
            taken = _taken(inputs, parts)
            leaves = [taken[index].requires_grad_() for index in totals]
            with torch.enable_grad():
                # Views, because tools that watch modules, such as a FLOP counter, fail on leaves.
                taken = [x if x is None else x.view_as(x) for x in taken]
                piece = ctx.work.run(rows, keys, taken)
            if piece.requires_grad:
                found = torch.autograd.grad(
                    piece, leaves, d_out[:, :, rows], materialize_grads=True
                )
                for index, gradient in zip(totals, found, strict=True):
                    totals[index][parts[index]] += gradient
        _random_state(d_out.device, now)
        return None, *(totals.get(index) for index in range(len(inputs)))


def _random_state(device: torch.device, new: Tensor | None = None) -> Tensor:
    """The state of the device's random numbers, which `new` then replaces."""
    module: Any = torch if device.type == "cpu" else torch.get_device_module(device)
    where = () if device.type == "cpu" else (device,)
    old = module.get_rng_state(*where)
    if new is not None:
        module.set_rng_state(new, *where)
    return old
