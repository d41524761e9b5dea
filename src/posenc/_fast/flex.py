"""FlexAttention compiles one kernel that reads the tables and the spans as it scores each tile.

Its imports stand inside the functions, because they load PyTorch's compiler, which takes seconds.
"""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, cast

import torch
from torch import Tensor
from torch.nn import functional as F

from posenc import runtime
from posenc._fast import tables
from posenc._fast.spans import Spans, spans_of
from posenc._fast.tables import Listing
from posenc.call import Call
from posenc.encodings.relative import ScoreEncoding
from posenc.formula import Schemes

if TYPE_CHECKING:
    from torch.nn.attention.flex_attention import BlockMask

Mod = Callable[..., Tensor]  # a function of batch b, head h, query i and key j

BLOCK = 128  # the kernel skips, masks or keeps whole blocks of this many queries and keys
MAX_ROWS = 257  # a key table costs each query one number for each of its rows
# The kernel needs 16 channels or more, and wider heads than these crowd a GPU's shared memory.
HEAD_DIMS = {
    torch.float32: (16, 32, 64),
    torch.float16: (16, 32, 64, 128),
    torch.bfloat16: (16, 32, 64, 128),
}
# Smaller than PyTorch's own tiles, to leave shared memory for a tile of the table.
TILES: Any = {"fwd_BLOCK_M": 64, "fwd_BLOCK_N": 64, "fwd_num_warps": 4, "num_stages": 2}


def attend(schemes: Schemes, call: Call, v: Tensor, dropout: float) -> Tensor:
    with runtime.without_autocast(v):
        listed = cast(list[ScoreEncoding], schemes)
        listing = tables.listing(listed, call, v) if tables.listable(schemes) else None
        if listing is None:
            raise _refusal("a scheme with no table by offset, or fractional or sparse positions")
        for obstacle, present in _obstacles(call, v, dropout, listing).items():
            if present:
                raise _refusal(obstacle)
        spans = spans_of(call)
        # Each other layout in memory would be compiled for anew.
        q, k, v = (x.contiguous() for x in (call.q, spans.sort(call.k, 2), spans.sort(v, 2)))
        return _kernel(q, k, v, _score_mod(call, spans, listing), _blocks(call, spans), call.scale)


def _refusal(obstacle: str) -> ValueError:
    return ValueError(f'backend="flex" cannot take {obstacle}; the default backend can')


def _obstacles(call: Call, v: Tensor, dropout: float, listing: Listing) -> dict[str, bool]:
    (batch, heads, queries, head_dim), (_, keys, values) = call.q.shape, listing.terms
    per_query = 0 if keys is None else listing.rows
    indices = max(
        batch * heads * queries * per_query, 0 if call.mask is None else call.mask.numel()
    )
    return {
        # It would fuse the making of the tables into the kernel that reads them.
        "a call inside torch.compile or torch.export": torch.compiler.is_compiling(),
        "dropout": dropout > 0,
        "a term in the values": values is not None,
        f"a term in the keys with over {MAX_ROWS} rows": per_query > MAX_ROWS,
        f"heads of {head_dim} in {v.dtype}": head_dim not in HEAD_DIMS.get(v.dtype, ()),
        "values of another width than the keys": v.shape[3] != head_dim,
        # Fewer queries get another kernel, made for decoding.
        f"fewer than {BLOCK} queries or keys": min(queries, call.keys) < BLOCK,
        "sizes beyond CUDA's grid or 32-bit indices": batch >= 2**16 or indices >= 2**31,
        # A table's gradient is added up in any order.
        "deterministic algorithms": torch.are_deterministic_algorithms_enabled(),
    }


def _score_mod(call: Call, spans: Spans, listing: Listing) -> Mod | None:
    """Every scheme's term in the score: find the row for query i and key j, and read it."""
    if listing is tables.NO_TERMS:
        return None
    (batch, heads), (bias, keys, _) = call.q.shape[:2], listing.terms
    first, rows, (q_at, k_at) = listing.first, listing.rows, listing.positions(call)
    if call.counted and bias is not None and bias.requires_grad and keys is None:
        # Each score adds its gradient to its row atomically. Unclip the table, or all the far keys
        # would queue for its two end rows.
        reach = max(call.keys, -first, first + rows)
        offsets = torch.arange(-reach, reach, device=bias.device)
        bias = bias.index_select(1, (offsets - first).clamp(0, rows - 1))
        first, rows = -reach, len(offsets)
    q_at, k_at = (at.expand(batch, -1).contiguous() for at in (q_at, spans.sort(k_at, 1) - first))
    last = q_at.new_full((), rows - 1)  # a tensor, as a Python number may be compiled in
    bias = None if bias is None else bias.repeat(heads // len(bias), 1)
    by_row = None
    if keys is not None and listing.asking is not None:
        by_row = call.scale * (listing.asking.to(keys.dtype) @ keys.mT)

    def score_mod(score: Tensor, b: Tensor, h: Tensor, i: Tensor, j: Tensor) -> Tensor:
        # The kernel checks no index, and differentiates a table only if it is read just once.
        row = torch.minimum((k_at[b, j] - q_at[b, i]).clamp(min=0), last)
        if bias is not None:
            score = score + bias[h, row]
        if by_row is not None:
            score = score + by_row[b, h, i, row]
        return score

    return score_mod


def _mask_mod(call: Call, spans: Spans) -> Mod:
    bounds = spans.bounds.int().expand(call.q.shape[0], -1, -1)
    start, stop, sink_start, sink_stop = (x.contiguous() for x in bounds.unbind(1))
    mask = None
    if call.mask is not None:
        mask = spans.sort(call.mask, 3).expand(*call.q.shape[:3], call.keys)  # a view

    def mask_mod(b: Tensor, h: Tensor, i: Tensor, j: Tensor) -> Tensor:
        sees = (start[b, i] <= j) & (j < stop[b, i])
        sees = sees | (sink_start[b, i] <= j) & (j < sink_stop[b, i])
        return sees if mask is None else sees & mask[b, h, i, j]

    return mask_mod


def _blocks(call: Call, spans: Spans) -> "BlockMask":
    """Sort the blocks by their corners. PyTorch's `create_block_mask` would try every pair."""
    from torch.nn.attention.flex_attention import BlockMask

    # (batch, 4, blocks of queries, BLOCK, 1). The queries that pad the last block see nothing.
    bounds = F.pad(spans.bounds, (0, -call.queries % BLOCK)).unflatten(2, (-1, BLOCK))[..., None]
    starts, stops = bounds[:, ::2], bounds[:, 1::2]
    j = torch.arange(0, call.keys, BLOCK, device=bounds.device)
    lowest = starts.where(starts < stops, call.keys).amin(3)
    some = ((lowest < j + BLOCK) & (j < stops.where(starts < stops, 0).amax(3))).any(1)
    whole = ((starts.amax(3) <= j) & (j + BLOCK <= stops.amin(3))).any(1) & (call.mask is None)
    part = some & ~whole  # only these consult mask_mod

    def listed(blocks: Tensor) -> tuple[Tensor, Tensor]:
        """For each row, how many blocks it has, and a list that starts with them."""
        blocks = blocks.int().contiguous()[:, None]
        return blocks.sum(-1).int(), blocks.argsort(dim=-1, descending=True, stable=True).int()

    lengths, mask_mod = (call.queries, call.keys), _mask_mod(call, spans)
    return BlockMask.from_kv_blocks(*listed(part), *listed(whole), BLOCK, mask_mod, lengths)


def _kernel(q: Tensor, *arguments: Any) -> Tensor:
    # Each dtype, kind of table and kind of mask is a version of one function, and by default the
    # compiler allows only eight. Lengths become variables once it has seen them change.
    config: Any = torch.compiler.config
    with config.patch(recompile_limit=config.accumulated_recompile_limit):
        # The CPU's kernel fails to compile for a variable length.
        return _compiled(dynamic=False if q.is_cpu else None)(q, *arguments)


@cache
def _compiled(dynamic: bool | None, backend: Any = "inductor") -> Callable[..., Tensor]:
    from torch.nn.attention.flex_attention import flex_attention

    def kernel(q: Tensor, k: Tensor, v: Tensor, score_mod: Mod, blocks: Any, scale: float) -> Any:
        grouped = q.shape[1] != k.shape[1]
        return flex_attention(q, k, v, score_mod, blocks, scale, grouped, kernel_options=TILES)

    # Without fullgraph, a failure to compile would quietly build the whole matrix instead.
    return torch.compile(kernel, backend=backend, fullgraph=True, dynamic=dynamic)
