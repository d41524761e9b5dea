"""Skip the keys that a bias such as ALiBi's has put provably out of reach.

Measure each key against the query's own key, which it can always see. By Cauchy-Schwarz no dot
product exceeds |q| max|k|, so a key with bias b adds to the output, as a share of what the own key
adds, at most exp(b + margin), where

    margin = scale (|q| max|k| - q·k_own) - b_own + log(max|v| / |v_own|).

Keys are skipped only while those shares add up to less than the rounding of one float.
"""

import math

import numpy as np
import torch

from posenc._fast.blocked.plan import EVERYTHING, Host, Job, Sight


def sights(job: Job, host: Host) -> list[Sight | None]:
    """How far each head has to look, or None where it has to look at all that it sees."""
    (_, heads, queries, _), own = job.q.shape, job.k.shape[2] - 1
    everything: list[Sight | None] = [None] * heads
    others = (job.key_table, job.value_table, job.mask)
    # On a GPU, blocks are too large to gain much, and the proof would have to be read back.
    if job.bias is None or any(x is not None for x in others) or not job.q.is_cpu:
        return everything
    corner = host.corner(EVERYTHING, EVERYTHING, EVERYTHING)
    start, stop, _, sinks = host.bounds.swapaxes(0, 1)
    own_keys = np.arange(own + 1 - queries, own + 1)
    if corner is None or sinks.any() or not ((start <= own_keys) & (own_keys < stop)).all():
        return everything
    ahead = int((stop - 1 - own_keys).max())
    rows = torch.arange(corner, corner + own + ahead + 1).clamp_(0, job.rows - 1)
    line = job.bias[0, :, 0, rows].expand(heads, -1)  # for each diagonal
    line = line - line[:, own, None]
    negligible = math.log(torch.finfo(line.dtype).eps / 4)  # for each of the two sides
    if not (line < negligible).any():
        return everything

    q, k, v = (x.to(line.dtype) for x in (job.q, job.k, job.v))
    q_norm, k_norm, v_norm = (torch.linalg.vector_norm(x, dim=-1) for x in (q, k, v))
    own_score = job.scale * torch.linalg.vecdot(q, k[:, :, -queries:])
    margin = abs(job.scale) * q_norm * k_norm.amax(-1, keepdim=True) - own_score
    margin += (v_norm.amax(-1, keepdim=True) / v_norm[:, :, -queries:]).log()
    shares = line + margin.amax((0, 2))[:, None]

    # Sum inwards from each far end. A NaN compares false, and so skips nothing.
    past = (shares[:, :own].logcumsumexp(-1) < negligible).sum(-1).tolist()
    future = (shares[:, own + 1 :].flip(-1).logcumsumexp(-1) < negligible).sum(-1).tolist()
    return [
        Sight(own - before, ahead - after) if before or after else None
        for before, after in zip(past, future, strict=True)
    ]
