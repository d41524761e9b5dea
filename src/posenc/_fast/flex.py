"""The CUDA path: FlexAttention compiles one kernel that reads the tables as it scores each tile.

Its imports stand inside the functions, because they load PyTorch's compiler, which takes seconds.
"""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.nn import functional as F

from posenc.attention.call import Call, ungrouped
from posenc.attention.tables import Listing

if TYPE_CHECKING:
    from torch.nn.attention.flex_attention import BlockMask

Mod = Callable[..., Tensor]  # a function of batch b, head h, query i and key j

BLOCK = 128  # the kernel skips, masks or keeps whole blocks of this many queries and keys
MAX_ROWS = 257  # a key or value table costs each query one number for each of its rows
# The kernel needs 16 channels or more, and wider heads than these crowd a GPU's shared memory.
HEAD_DIMS = {
    torch.float32: (16, 32, 64),
    torch.float16: (16, 32, 64, 128),
    torch.bfloat16: (16, 32, 64, 128),
}
# Smaller than PyTorch's own tiles, to leave shared memory for a tile of the table.
TILES: Any = {"fwd_BLOCK_M": 64, "fwd_BLOCK_N": 64, "fwd_num_warps": 4, "num_stages": 2}


def runs_on(device: torch.device) -> bool:
    """Whether this is an NVIDIA GPU, Ampere or later, that the compiler can write kernels for."""
    if (
        device.type != "cuda"
        or torch.version.hip
        or torch.cuda.get_device_capability(device) < (8,)
    ):
        return False
    from torch._dynamo import config
    from torch.utils._triton import has_triton

    return has_triton() and not config.disable


def supports(call: Call, v: Tensor, dropout: float, listing: Listing) -> bool:
    """Whether `attend` can take this call. The blocked path takes all the others."""
    # An outer torch.compile would fuse the making of the tables into the kernel that reads them.
    if torch.compiler.is_compiling() or not runs_on(call.q.device):
        return False
    (batch, heads, queries, head_dim), (_, keys, values) = call.q.shape, listing.terms
    if keys is not None or values is not None:
        clipped = call.encoding is not None and call.encoding.reach is not None
        if not clipped or listing.rows > MAX_ROWS or batch * heads * queries * MAX_ROWS >= 2**31:
            return False
    return (
        not dropout  # the kernel has none
        and head_dim in HEAD_DIMS.get(call.q.dtype, ())
        and v.shape[3] == head_dim
        and min(queries, call.keys) >= BLOCK  # fewer queries get another kernel, made for decoding
        and (values is None or call.located is None)  # `_row_weights` finds keys by their order
        and batch < 2**16  # the limit of CUDA's grid
        and (call.mask is None or call.mask.numel() < 2**31)  # indices may have only 32 bits
        and not torch.are_deterministic_algorithms_enabled()  # tables' gradients add in any order
    )


def attend(call: Call, v: Tensor, listing: Listing) -> Tensor:
    # Autocast would round the tables, and the weights that must agree with the kernel's.
    with torch.autocast("cuda" if v.is_cuda else "cpu", enabled=False):
        q, q_for_table = (call.q,) * 2 if call.encoding is None else call.encoding.queries(call.q)
        # Each other layout in memory would be compiled for anew.
        q, k, v = (x.to(call.q.dtype).contiguous() for x in (q, call.k, v))
        score_mod, values = _score_mod(call, q_for_table, listing), listing.terms.values

        def run(ahead: int | None) -> tuple[Tensor, Tensor]:
            blocks = _block_mask(call, ahead)
            return _kernel(q, k, v, score_mod, blocks, call.scale, values is not None)

        out, log_total = run(0 if call.causal else None)
        if values is None:
            return out
        # The kernel keeps no weights, but the log of their total is enough to rebuild a few.
        log_far_left = None if call.causal else run(listing.first - 1)[1]
        weights = _row_weights(call, q, listing, score_mod, log_total, log_far_left)
        return (out + weights @ values).to(out.dtype)


def _score_mod(call: Call, q_for_table: Tensor, listing: Listing) -> Mod:
    """Every scheme's term in the score: find the row for query i and key j, and read it."""
    (batch, heads), (bias, keys, values) = call.q.shape[:2], listing.terms
    first, rows, (q_at, k_at) = listing.first, listing.rows, call.positions()
    if call.located is None:
        q_at, k_at = q_at.int(), k_at.int()
        if bias is not None and bias.requires_grad and keys is None and values is None:
            # Each score adds its gradient to its row atomically. Unclip the table, or all the far
            # keys would queue for its two end rows.
            offsets = torch.arange(1 - call.keys, call.queries, device=bias.device)
            bias = bias.index_select(1, (offsets - first).clamp(0, rows - 1))
            first, rows = 1 - call.keys, len(offsets)
    q_at, k_at = (at.expand(batch, -1).contiguous() for at in (q_at, k_at - first))
    last = q_at.new_full((), rows - 1)  # a tensor, as a Python number may be compiled in
    bias = None if bias is None else bias.repeat(heads // len(bias), 1)
    by_row = None if keys is None else call.scale * (q_for_table.to(keys.dtype) @ keys.mT)

    def score_mod(score: Tensor, b: Tensor, h: Tensor, i: Tensor, j: Tensor) -> Tensor:
        # The kernel checks no index, and differentiates a table only if it is read just once.
        row = torch.minimum((k_at[b, j] - q_at[b, i]).clamp(min=0), last)
        if bias is not None:
            score = score + bias[h, row]
        if by_row is not None:
            score = score + by_row[b, h, i, row]
        return score

    return score_mod


def _mask_mod(call: Call, ahead: int | None) -> Mod:
    """The call's mask, also hiding the keys more than `ahead` places after each query."""
    lead = call.keys if ahead is None else call.keys - call.queries + ahead
    limit = torch.full((), lead, dtype=torch.int32, device=call.q.device)
    mask = None if call.mask is None else call.mask.expand(*call.q.shape[:3], call.keys)  # a view

    def mask_mod(b: Tensor, h: Tensor, i: Tensor, j: Tensor) -> Tensor:
        return j - i <= limit if mask is None else (j - i <= limit) & mask[b, h, i, j]

    return mask_mod


def _block_mask(call: Call, ahead: int | None) -> "BlockMask | None":
    """Sort the blocks by their corners. PyTorch's `create_block_mask` would try every pair."""
    from torch.nn.attention.flex_attention import BlockMask

    if ahead is None and call.mask is None:
        return None
    lead = call.keys if ahead is None else call.keys - call.queries + ahead
    i = torch.arange(0, call.queries, BLOCK, device=call.q.device)[:, None]
    j = torch.arange(0, call.keys, BLOCK, device=call.q.device)
    some = j - (i + BLOCK).clamp(max=call.queries) < lead
    whole = (j - i <= lead - (BLOCK - 1)) & (i <= call.queries - BLOCK) & (j <= call.keys - BLOCK)
    whole &= call.mask is None
    part = some & ~whole  # only these consult mask_mod

    def listed(blocks: Tensor) -> tuple[Tensor, Tensor]:
        """For each row, how many blocks it has, and a list that starts with them."""
        blocks = blocks.int().contiguous()[None, None]
        return blocks.sum(-1).int(), blocks.argsort(dim=-1, descending=True, stable=True).int()

    by_query, by_key = (*listed(part), *listed(whole)), (*listed(part.T), *listed(whole.T))
    lengths, mask_mod = (call.queries, call.keys), _mask_mod(call, ahead)
    return BlockMask(lengths, *by_query, *by_key, (BLOCK, BLOCK), mask_mod)


def _row_weights(
    call: Call,
    q: Tensor,
    listing: Listing,
    score_mod: Mod,
    log_total: Tensor,
    log_far_left: Tensor | None,
) -> Tensor:
    """How much weight each query gives to each row of the value table."""
    b, h, i, row = (
        torch.arange(n, device=q.device).view(-1, *[1] * (3 - axis))
        for axis, n in enumerate((*q.shape[:3], listing.rows))
    )
    start = call.keys - call.queries + listing.first
    j = start + i + row  # the band: the one key at each row's own offset
    inside, j = (j >= 0) & (j < call.keys), j.clamp(0, call.keys - 1)
    scores = score_mod(call.scale * _band(q, call.k, start, listing.rows), b, h, i, j)
    allowed = inside & _mask_mod(call, 0 if call.causal else None)(b, h, i, j)
    sees = ~log_total.isneginf()[..., None]
    log_total = log_total[..., None].where(sees, 0)
    weights = (scores.where(allowed, -torch.inf) - log_total).exp()
    # The keys beyond the band share the end rows, and have the weight that is left over.
    far = sees.float() - weights.sum(-1, keepdim=True)
    left = far if log_far_left is None else (log_far_left[..., None] - log_total).exp()
    return weights + left * (row == 0) + (far - left) * (row == listing.rows - 1)


def _band(q: Tensor, k: Tensor, start: int, width: int) -> Tensor:
    """Query i times each of the `width` keys from `start + i` on, with zeros beyond the ends."""
    queries, groups = q.shape[2], -(-q.shape[2] // width)
    k = ungrouped(k, q)
    # A group of `width` queries meets only 2 * width keys, so one small product serves it.
    q = F.pad(q.float(), (0, 0, 0, groups * width - queries)).unflatten(2, (groups, width))
    k = F.pad(k.float(), (0, 0, -start, start + (groups + 1) * width - k.shape[2]))
    products = (q @ k.unfold(2, 2 * width, width)).flatten(3)
    # Read in rows one longer, each query's keys start in the first column.
    skewed = F.pad(products, (0, width)).unflatten(3, (width, 2 * width + 1))
    return skewed[..., :width].flatten(2, 3)[:, :, :queries]


def _kernel(*arguments: Any) -> tuple[Tensor, Tensor]:
    from torch._dynamo import config

    # Each dtype, kind of table and kind of mask is a version of one function, and by default the
    # compiler allows only eight. Lengths become variables once it has seen them change.
    with config.patch(recompile_limit=config.accumulated_recompile_limit):
        return _compiled()(*arguments)


@cache
def _compiled(backend: Any = "inductor") -> Callable[..., tuple[Tensor, Tensor]]:
    from torch.nn.attention.flex_attention import AuxRequest, flex_attention

    def kernel(
        q: Tensor, k: Tensor, v: Tensor, score_mod: Mod, blocks: Any, scale: float, lse: bool
    ) -> Any:
        grouped, wanted = q.shape[1] != k.shape[1], AuxRequest(lse=lse)
        out, aux = flex_attention(
            q, k, v, score_mod, blocks, scale, grouped, kernel_options=TILES, return_aux=wanted
        )
        return out, aux.lse

    # Without fullgraph, a failure to compile would quietly build the whole matrix instead.
    return torch.compile(kernel, backend=backend, fullgraph=True)
