"""Any scheme in linear memory: the formula itself, on a few queries and the keys that they see."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from posenc import formula
from posenc._fast.cuts import Cut, cuts
from posenc._fast.spans import spans_of
from posenc.call import Call, Order
from posenc.room import floats_per_pair

# A piece holds about this many numbers: to stay near a CPU's cache, or to fill a GPU.
CPU_FLOATS, GPU_FLOATS, MOST_QUERIES = 2**24, 2**27, 128
# Keys are handed out in tiles, since the gradient of a plain slice is as large as the whole.
TILE = 256


def attend(schemes: formula.Schemes, call: Call, v: Tensor, dropout: float) -> Tensor:
    spans, order = spans_of(call), call.order(call.q.device)
    bounds = spans.bounds.cpu().numpy()
    size = _queries_at_once(schemes, call, int((bounds[:, 1] - bounds[:, 0]).max()) + call.sinks)
    q_at, k_at = call.q_positions, spans.sort(call.k_positions, 1)
    places, documents = spans.sort(order.k_places, 1), spans.sort(order.k_documents, 1)
    mask = None if call.mask is None else spans.sort(call.mask, 3)
    k_tiles, v_tiles = (spans.sort(x, 2).split(TILE, 2) for x in (call.k, v))
    x_tiles = None if call.x is None else spans.sort(call.x, 1).split(TILE, 1)
    written = _Formula(schemes)

    def piece(cut: Cut, q: Tensor) -> Tensor:
        rows, runs = cut.queries, cut.runs or (slice(0, 1),)  # a key, even if it is hidden
        keys = torch.cat([torch.arange(run.start, run.stop, device=q.device) for run in runs])
        some = Order(
            order.q_places[:, rows],
            places[:, keys],
            order.q_documents[:, rows],
            documents[:, keys],
            order.sinks[:, rows],
        )
        part = replace(call, q=q, k=_joined(k_tiles, runs, 2), reordered=some)
        part.q_at, part.k_at = q_at[:, rows], k_at[:, keys.to(k_at.device)]
        if x_tiles is not None:
            part.x = _joined(x_tiles, runs, 1)
        if mask is not None:
            part.mask = mask.expand(-1, -1, call.queries, call.keys)[:, :, rows, keys]
        arguments = part, _joined(v_tiles, runs, 2), dropout
        return torch.func.functional_call(written, written.weights, arguments)

    work = zip(cuts(bounds, size), call.q.split(size, 2), strict=True)
    if not torch.is_grad_enabled():
        return torch.cat([piece(*job) for job in work], dim=2)
    return torch.cat([checkpoint(piece, *job, use_reentrant=False) for job in work], dim=2)


class _Formula(nn.Module):
    """Runs with the weights that the schemes have now, even if they are swapped before backward."""

    def __init__(self, schemes: formula.Schemes) -> None:
        super().__init__()
        self.schemes = nn.ModuleList(schemes)
        self.weights = dict(self.named_parameters()) | dict(self.named_buffers())

    def forward(self, call: Call, v: Tensor, dropout: float) -> Tensor:
        return formula.attend(cast(formula.Schemes, self.schemes), call, v, dropout)


def _queries_at_once(schemes: formula.Schemes, call: Call, keys: int) -> int:
    floats = call.q.shape[0] * max(1, min(keys, call.keys)) * floats_per_pair(call, schemes)
    return max(1, min(MOST_QUERIES, (CPU_FLOATS if call.q.is_cpu else GPU_FLOATS) // floats))


def _joined(tiles: Sequence[Tensor], runs: Sequence[slice], axis: int) -> Tensor:
    parts = []
    for run in runs:
        for first in range(run.start - run.start % TILE, run.stop, TILE):
            start, stop = max(run.start, first), min(run.stop, first + TILE)
            parts.append(tiles[first // TILE].narrow(axis, start - first, stop - start))
    return torch.cat(parts, dim=axis)
