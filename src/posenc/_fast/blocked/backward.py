"""The backward pass: the chain rule through each block, whose weights are computed again."""

import torch
from torch import Tensor

from posenc._fast.blocked.plan import Block, Host, Job, Keys, blocks
from posenc._fast.blocked.scores import weighed
from posenc._fast.blocked.skipping import sights


def add_gradients(job: Job, host: Host, d_out: Tensor, d: dict[str, Tensor]) -> None:
    """Add to `d` the gradient of each of the job's tensors that it names."""

    def add(name: str, block: Block, gradient: Tensor, *part: slice, scale: float = 1) -> None:
        target = block.of(d[name], *part)
        target.add_(gradient.sum_to_size(target.shape), alpha=scale)

    def add_by_key(name: str, block: Block, gradient: Tensor, scale: float = 1) -> None:
        for run, part in block.split(gradient, 2):
            add(name, block, part, run, scale=scale)

    spare, values = job.q.new_empty(0), Keys(job.v)
    planned = blocks(job, host, sights(job, host), kernel=False)
    for block, k, lookups, weights, kept in weighed(job, host, planned):
        queries, d_mixed = block.cut.queries, block.queries(d_out)
        mix = weights if kept is None else weights * kept
        add_by_key("v", block, mix.mT @ d_mixed)
        d_mix = torch.matmul(d_mixed, values.of(block).mT, out=spare.resize_(weights.shape))
        if job.value_table is not None:
            parts = zip(lookups, block.split(mix), block.split(d_mix), strict=True)
            for lookup, (_, part), (_, d_part) in parts:
                lookup.spread(d_mixed @ block.of(job.value_table, lookup.rows).mT, d_part)
                add("value_table", block, lookup.pool(part).mT @ d_mixed, lookup.rows)

        # d_score = weight * (d_weight - their weighted mean)
        d_scores = d_mix.mul_(mix)
        d_scores.addcmul_(weights, d_scores.sum(-1, keepdim=True), value=-1)
        add("q", block, d_scores @ k, queries, scale=job.scale)
        add_by_key("k", block, d_scores.mT @ block.queries(job.q), scale=job.scale)
        if "bias" not in d and "key_table" not in d:
            continue
        for lookup, (_, part) in zip(lookups, block.split(d_scores), strict=True):
            d_rows = lookup.pool(part)
            if "bias" in d:
                add("bias", block, d_rows, slice(0, 1), lookup.rows)
            if job.key_table is not None and job.asking is not None:
                table, asking = block.of(job.key_table, lookup.rows), block.queries(job.asking)
                add("asking", block, d_rows @ table, queries, scale=job.scale)
                add("key_table", block, d_rows.mT @ asking, lookup.rows, scale=job.scale)
