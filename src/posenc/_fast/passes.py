"""The forward and backward passes. Both compute each block's weights afresh, and keep none."""

from collections.abc import Iterator

import torch
from torch import Tensor

from posenc.attention.blocked.lookup import Lookup
from posenc.attention.blocked.plan import Block, Job, Sight, blocks

# A block has this many queries and about this many scores: to fit a CPU's cache, or to fill a GPU.
QUERIES, CPU_SCORES, GPU_SCORES = 128, 2**21, 2**26


def forward(job: Job, sights: list[Sight]) -> Tensor:
    out = job.q.new_zeros(*job.q.shape[:3], job.v.shape[3])
    for block, lookup, weights, kept in _weights(job, sights):
        if kept is not None:
            weights *= kept
        mixed = weights @ block.of(job.v, block.keys)
        if job.value_table is not None:
            mixed += lookup.pool(weights) @ block.of(job.value_table, lookup.rows)
        block.of(out, block.queries).copy_(mixed)
    return out


def backward(job: Job, sights: list[Sight], d_out: Tensor, d: dict[str, Tensor]) -> None:
    """Add to `d` the gradient of each of the job's tensors that it names."""

    def add(name: str, block: Block, gradient: Tensor, *part: slice, scale: float = 1) -> None:
        target = block.of(d[name], *part)
        target.add_(gradient.sum_to_size(target.shape), alpha=scale)

    spare = job.q.new_empty(0)
    for block, lookup, weights, kept in _weights(job, sights):
        queries, keys, d_mixed = block.queries, block.keys, block.of(d_out, block.queries)
        mix = weights if kept is None else weights * kept
        add("v", block, mix.mT @ d_mixed, keys)
        d_mix = torch.matmul(d_mixed, block.of(job.v, keys).mT, out=spare.resize_(weights.shape))
        if job.value_table is not None:
            lookup.spread(d_mixed @ block.of(job.value_table, lookup.rows).mT, d_mix)
            add("value_table", block, lookup.pool(mix).mT @ d_mixed, lookup.rows)
        if kept is not None:
            d_mix *= kept

        # d_score = weight * (d_weight - their weighted mean): the step that autograd itself takes.
        d_scores = torch.ops.aten._softmax_backward_data.out(
            d_mix, weights, -1, weights.dtype, grad_input=d_mix
        )
        add("q", block, d_scores @ block.of(job.k, keys), queries, scale=job.scale)
        add("k", block, d_scores.mT @ block.of(job.q, queries), keys, scale=job.scale)
        if "bias" in d or "key_table" in d:
            d_rows = lookup.pool(d_scores)
        if "bias" in d:
            add("bias", block, d_rows, slice(None), lookup.rows)
        if job.key_table is not None and job.q_for_table is not None:
            table, asking = block.of(job.key_table, lookup.rows), block.of(job.q_for_table, queries)
            add("q_for_table", block, d_rows @ table, queries, scale=job.scale)
            add("key_table", block, d_rows.mT @ asking, lookup.rows, scale=job.scale)


def _weights(
    job: Job, sights: list[Sight]
) -> Iterator[tuple[Block, Lookup, Tensor, Tensor | None]]:
    """Each block with its weights, in one reused buffer, and the factors of its dropout."""
    room = CPU_SCORES if job.q.is_cpu else GPU_SCORES
    together = max(1, room // (min(QUERIES, job.queries) * job.keys))
    generator = (
        None if job.seed is None else torch.Generator(job.q.device).manual_seed(int(job.seed))
    )
    can_be_blind = job.mask is not None or job.queries > job.keys
    can_be_blind |= job.bias is not None and bool(job.bias.isneginf().any())
    buffer = job.q.new_empty(0)
    for block in blocks(job, sights, QUERIES, together):
        lookup = Lookup(job, block)
        scores = _scores(job, block, lookup, buffer)
        blind = scores.amax(-1).isneginf() if can_be_blind else None
        weights = torch.softmax(scores, -1, out=scores)
        if blind is not None and blind.any():
            weights[blind] = 0
        kept = None
        if generator is not None:
            kept = torch.empty_like(weights).uniform_(generator=generator)
            kept = kept.ge_(job.dropout).div_(1 - job.dropout)
        yield block, lookup, weights, kept


def _scores(job: Job, block: Block, lookup: Lookup, buffer: Tensor) -> Tensor:
    q, k = job.scale * block.of(job.q, block.queries), block.of(job.k, block.keys)
    scores = torch.matmul(q, k.mT, out=buffer.resize_(*q.shape[:3], k.shape[2]))
    if job.key_table is not None and job.q_for_table is not None:
        asking = job.scale * block.of(job.q_for_table, block.queries)
        lookup.spread(asking @ block.of(job.key_table, lookup.rows).mT, scores)
    if job.bias is not None:
        lookup.spread(block.of(job.bias, columns=lookup.rows), scores)
    if job.mask is not None:
        scores += torch.where(block.of(job.mask, block.queries, block.keys), 0, -torch.inf)
    if job.causal:
        own = block.queries.start + job.keys - job.queries - block.keys.start  # the first query's
        corner = scores[..., max(0, own) :]
        corner += corner.new_full(corner.shape[2:], -torch.inf).triu_(1 + min(0, own))
    return scores
