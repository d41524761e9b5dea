"""The forward pass: through PyTorch's fused kernel where it can serve, or else step by step."""

import numpy as np
import torch
from torch import Tensor

from posenc._fast import kernel
from posenc._fast.blocked.plan import Block, Host, Job, blocks
from posenc._fast.blocked.scores import add_terms, hidden_edge, weighed
from posenc._fast.blocked.skipping import sights


def suits_the_kernel(job: Job, host: Host) -> bool:
    if job.dropout or job.key_table is not None or job.value_table is not None:
        return False
    if not kernel.takes(job.q, job.v, 0):
        return False
    if not job.q.is_cpu or job.bias is None:
        return True
    # Writing a bias out for the CPU's kernel is slower than doing without it, so it must be a view.
    return job.mask is None and _mostly_in_steps(host)


def by_kernel(job: Job, host: Host) -> Tensor:
    out, term = job.q.new_empty(*job.q.shape[:3], job.v.shape[3]), None
    same_term = job.bias is None and job.mask is None
    for block in blocks(job, host, sights(job, host), kernel=True):
        if not block.cut.runs:
            block.queries(out).zero_()
            continue
        q, k, v = block.queries(job.q), block.keys(job.k), block.keys(job.v)
        if (upside_down := _diagonals(job, host, block)) is not None:
            mixed = kernel.run(q.flip(2), k, v, upside_down, scale=job.scale).flip(2)
        else:
            term = term if same_term and block.cut.repeats else _term(job, host, block, q)
            mixed = kernel.run(q, k, v, term, scale=job.scale)
        block.queries(out).copy_(mixed)
    return out


def by_steps(job: Job, host: Host) -> Tensor:
    out = job.q.new_zeros(*job.q.shape[:3], job.v.shape[3])
    planned = blocks(job, host, sights(job, host), kernel=False)
    for block, lookups, weights, kept in weighed(job, host, planned):
        if kept is not None:
            weights *= kept
        mixed = weights @ block.keys(job.v)
        if job.value_table is not None:
            for lookup, (_, part) in zip(lookups, block.split(weights), strict=True):
                mixed += lookup.pool(part) @ block.of(job.value_table, lookup.rows)
        block.queries(out).copy_(mixed)
    return out


def _term(job: Job, host: Host, block: Block, q: Tensor) -> Tensor | None:
    """All that is added to the block's scores, with no more texts or heads than differ in it."""
    dtype = torch.promote_types(q.dtype, torch.float32)
    edge = hidden_edge(job, block, dtype)
    if edge is None and job.bias is None and job.mask is None:
        return None
    parts = [x for x in (job.bias, job.mask, job.q_at, job.k_at) if x is not None]
    texts = len(q) if any(len(x) > 1 for x in (job.bounds, *parts)) else 1
    heads = q.shape[1] if any(x.shape[1] > 1 for x in parts) else 1
    term = q.new_zeros(texts, heads, q.shape[2], block.cut.width, dtype=dtype)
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
    rows = torch.arange(corner, corner + last + cut.width).clamp_(0, job.rows - 1)
    line = block.of(job.bias)[:, :, 0].index_select(2, rows)
    line[..., : max(0, start + last)] = line[..., stop + last :] = -torch.inf
    return line.unfold(2, cut.width, 1)


def _mostly_in_steps(host: Host) -> bool:
    """Whether positions count up, apart from starting again in each document."""
    assert host.k_at is not None
    return bool((np.diff(host.k_at) != 1).sum() <= host.k_at.size / 100)
