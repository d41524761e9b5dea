"""The forward pass: through PyTorch's fused kernel where it can serve, or else step by step."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from posenc._fast import kernel
from posenc._fast.blocked.plan import Block, Host, Job, Keys, blocks
from posenc._fast.blocked.scores import Edge, add_terms, weighed
from posenc._fast.blocked.skipping import sights


def suits_the_kernel(job: Job, host: Host) -> bool:
    if job.dropout or job.key_table is not None or job.value_table is not None:
        return False
    if not kernel.takes(job.q, job.v, 0):
        return False
    if not job.q.is_cpu or job.bias is None:
        return True
    # Writing a bias out for the CPU's kernel is slower than doing without it, so it must be a view.
    return job.mask is None and host.keys.jumps[:, -1].max() <= job.k.shape[2] / 100


def by_kernel(job: Job, host: Host) -> Tensor:
    out, edge = job.q.new_empty(*job.q.shape[:3], job.v.shape[3]), Edge(job)
    keys, values = Keys(job.k), Keys(job.v)
    for block in blocks(job, host, sights(job, host), kernel=True):
        if not block.cut.runs:
            block.queries(out).zero_()
            continue
        q, k, v = block.queries(job.q), keys.of(block), values.of(block)
        if (upside_down := _diagonals(job, host, block)) is not None:
            mixed = kernel.run(q.flip(2), k, v, upside_down, job.scale).flip(2)
        else:
            mixed = kernel.run(q, k, v, _term(job, host, block, edge.of(block)), job.scale)
        block.queries(out).copy_(mixed)
    return out


def by_steps(job: Job, host: Host) -> Tensor:
    out, values = job.q.new_zeros(*job.q.shape[:3], job.v.shape[3]), Keys(job.v)
    planned = blocks(job, host, sights(job, host), kernel=False)
    for block, _, lookups, weights, kept in weighed(job, host, planned):
        if kept is not None:
            weights *= kept
        mixed = weights @ values.of(block)
        if job.value_table is not None:
            for lookup, (_, part) in zip(lookups, block.split(weights), strict=True):
                mixed += lookup.pool(part) @ block.of(job.value_table, lookup.rows)
        block.queries(out).copy_(mixed)
    return out


def _term(job: Job, host: Host, block: Block, edge: Tensor | None) -> Tensor | None:
    """All that is added to the block's scores, with no more texts or heads than differ in it."""
    cut = block.cut
    if job.bias is None and job.mask is None:
        margins = cut.edge.start, cut.width - cut.edge.stop
        return F.pad(edge, margins) if edge is not None and any(margins) else edge
    parts = [x for x in (job.bias, job.mask, job.q_at, job.k_at) if x is not None]
    texts, heads, queries = (s.stop - s.start for s in (block.batch, block.heads, cut.queries))
    texts = texts if any(len(x) > 1 for x in (job.bounds, *parts)) else 1
    heads = heads if any(x.shape[1] > 1 for x in parts) else 1
    term = job.q.new_zeros(texts, heads, queries, cut.width, dtype=job.wide)
    add_terms(job, host, block, edge, term)
    return term


def _diagonals(job: Job, host: Host, block: Block) -> Tensor | None:
    """The block's bias with its queries in reverse order, if that is a view of a single line.

    A bias is constant along each diagonal. Upside down, each row is the one above, moved one place.
    Only the CPU's kernel reads such a view where it lies.
    """
    cut = block.cut
    if job.bias is None or not job.q.is_cpu or cut.band is None:
        return None
    corner = host.corner(block.batch, cut.queries, cut.runs[0])
    if corner is None:
        return None
    (start, stop), last = cut.band, cut.queries.stop - cut.queries.start - 1
    bias = block.of(job.bias).numpy(force=True)  # which is quicker on so few numbers
    line = bias[:, :, 0].take(np.arange(corner, corner + last + cut.width), axis=2, mode="clip")
    line[..., : max(0, start + last)] = line[..., stop + last :] = -np.inf
    return torch.from_numpy(line).unfold(2, cut.width, 1)
