"""Skip the keys that a bias such as ALiBi's has put provably out of reach.

Measure each key against the query's own key, which it can always see. By Cauchy-Schwarz no dot
product exceeds |q| max|k|, so a key with bias b adds to the output, as a share of what the own key
adds, at most exp(b + margin), where

    margin = scale (|q| max|k| - q·k_own) - b_own + log(max|v| / |v_own|).

Keys are skipped only while those shares add up to less than the rounding of one float.
"""

import math

import torch

from posenc.attention.blocked.plan import Job, Sight


def sights(job: Job) -> list[Sight]:
    """How far each head has to look."""
    heads, own, line = job.q.shape[1], job.keys - 1, job.diagonals
    everything = Sight(job.keys, 0 if job.causal else job.queries)
    if line is None or job.queries > job.keys:
        return [everything] * heads
    negligible = math.log(torch.finfo(line.dtype).eps / 4)  # for each of the two sides
    line = line - line[:, own, None]
    if not (line[:, : own + everything.ahead] < negligible).any():
        return [everything] * heads

    q, k, v = (x.to(line.dtype) for x in (job.q, job.k, job.v))
    q_norm, k_norm, v_norm = (torch.linalg.vector_norm(x, dim=-1) for x in (q, k, v))
    own_score = job.scale * torch.linalg.vecdot(q, k[:, :, -job.queries :])
    margin = abs(job.scale) * q_norm * k_norm.amax(-1, keepdim=True) - own_score
    margin += (v_norm.amax(-1, keepdim=True) / v_norm[:, :, -job.queries :]).log()
    shares = line + margin.amax((0, 2))[:, None]

    # Sum inwards from each far end. A NaN compares false, and so skips nothing.
    past = (shares[:, :own].logcumsumexp(-1) < negligible).sum(-1).tolist()
    future = (shares[:, own + 1 :].flip(-1).logcumsumexp(-1) < negligible).sum(-1).tolist()
    return [
        Sight(own - before, min(everything.ahead, job.queries - 1 - after))
        for before, after in zip(past, future, strict=True)
    ]
