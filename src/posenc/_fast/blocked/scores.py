"""A block's scores and weights. Both passes compute them afresh, and keep none."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from posenc._fast.blocked.lookup import Lookup
from posenc._fast.blocked.plan import EVERYTHING, Block, Host, Job, Keys
from posenc._fast.spans import covers


class Weighed(NamedTuple):
    block: Block
    k: Tensor
    lookups: list[Lookup]  # one for each run of keys, if there are tables
    weights: Tensor  # in a buffer that the next block reuses
    kept: Tensor | None  # the factors of dropout


def weighed(job: Job, host: Host, blocks: Iterable[Block]) -> Iterator[Weighed]:
    generator = None
    if job.seed is not None:
        generator = torch.Generator(job.q.device).manual_seed(int(job.seed))
    buffer, edge, keys = job.q.new_empty(0), Edge(job), Keys(job.k)
    careful = not job.q.is_cpu or _may_be_blind(job, host)  # on a GPU, asking would mean waiting
    for block in blocks:
        if not block.cut.runs:
            continue
        q, k = job.scale * block.queries(job.q), keys.of(block)
        scores = torch.matmul(q, k.mT, out=buffer.resize_(*q.shape[:3], k.shape[2]))
        lookups = add_terms(job, host, block, edge.of(block), scores)
        blind = scores.amax(-1, keepdim=True).isneginf() if careful else None
        weights = torch.softmax(scores, -1, out=scores)
        if blind is not None and (not blind.is_cpu or blind.any()):
            weights.masked_fill_(blind, 0)
        kept = None
        if generator is not None:
            kept = torch.empty_like(weights).uniform_(generator=generator)
            kept = kept.ge_(job.dropout).div_(1 - job.dropout)
        yield Weighed(block, k, lookups, weights, kept)


class Edge:
    """For the columns of a block's edge: 0 where a query sees a key, and otherwise -inf.

    One block after another has the same, so the last one is kept.
    """

    def __init__(self, job: Job) -> None:
        self.job, self.term = job, job.q.new_empty(0)
        self.pattern: object = None

    def of(self, block: Block) -> Tensor | None:
        job, cut = self.job, block.cut
        if cut.edge.start >= cut.edge.stop:
            return None
        texts = block.batch if len(job.bounds) > 1 else EVERYTHING
        if (texts, cut.pattern) != self.pattern:
            keys = [torch.arange(run.start, run.stop, device=job.q.device) for run in cut.runs]
            sees = covers(
                job.bounds[texts, :, cut.queries], torch.cat(keys)[None, cut.edge], not cut.band
            )
            self.pattern = texts, cut.pattern
            self.term = torch.where(sees, 0, -torch.inf).to(job.wide)
        return self.term


def add_terms(
    job: Job, host: Host, block: Block, edge: Tensor | None, scores: Tensor
) -> list[Lookup]:
    """Add the tables' terms to `scores`, and hide keys."""
    lookups = []
    for run, part in block.split(scores):
        if job.mask is not None:
            part += torch.where(block.of(job.mask, block.cut.queries, run), 0, -torch.inf)
        if job.q_at is None:
            continue
        lookups.append(lookup := Lookup(job, host, block, run))
        if job.key_table is not None and job.asking is not None:
            asking = job.scale * block.queries(job.asking)
            lookup.spread(asking @ block.of(job.key_table, lookup.rows).mT, part)
        if job.bias is not None:
            lookup.spread(block.of(job.bias, columns=lookup.rows), part)
    if edge is not None:
        scores[..., block.cut.edge].add_(edge)
    return lookups


def _may_be_blind(job: Job, host: Host) -> bool:
    """Whether some query might see no key at all, and so get zeros."""
    if job.mask is not None or (host.bounds[:, 0] >= host.bounds[:, 1]).any():
        return True
    return job.bias is not None and bool(job.bias.isneginf().any())
