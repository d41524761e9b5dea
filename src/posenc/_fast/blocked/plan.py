"""One call as plain tensors, and the blocks that it is cut into."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from posenc._fast.cuts import Cut, cuts, typical_width

# On a CPU, a block's scores fit the cache, and few queries hug a narrow window. A GPU wants few
# blocks, each large enough to fill it.
CPU_SCORES, GPU_SCORES = 2**21, 2**26
NARROW, NARROW_QUERIES, CPU_QUERIES, KERNEL_QUERIES, GPU_QUERIES = 768, 64, 128, 256, 1024
EVERYTHING = slice(None)


@dataclass
class Job:
    """Tensors have batch and head axes, of size 1 where they are shared."""

    q: Tensor  # (batch, heads, queries, head_dim)
    k: Tensor  # (batch, heads, keys, head_dim), sorted as `bounds` count them
    v: Tensor
    asking: Tensor | None  # the queries that meet key_table
    bias: Tensor | None  # (1, heads, 1, rows)
    key_table: Tensor | None  # (1, heads, rows, head_dim)
    value_table: Tensor | None
    mask: Tensor | None
    bounds: Tensor  # (batch, 4, queries), as in Spans
    q_at: Tensor | None  # positions, (batch, 1, queries, 1)
    k_at: Tensor | None  # (batch, 1, 1, keys), less the tables' first offset: k_at - q_at is a row
    seed: Tensor | None  # for dropout, which the backward pass has to repeat
    rows: int
    scale: float
    dropout: float


class Host(NamedTuple):
    """All that the loops need to know of a job's values, read back once, before they start."""

    bounds: np.ndarray
    q_at: np.ndarray | None  # (batch, queries)
    k_at: np.ndarray | None

    @classmethod
    def of(cls, job: Job) -> "Host":
        q_at, k_at = (x if x is None else x.flatten(1).cpu().numpy() for x in (job.q_at, job.k_at))
        return cls(job.bounds.cpu().numpy(), q_at, k_at)

    def corner(self, batch: slice, queries: slice, keys: slice) -> int | None:
        """If these positions go up in ones, the unclipped row of the last query and first key."""
        q_at, k_at = self.positions(batch, queries, keys)
        corners = k_at[:, 0] - q_at[:, -1]
        in_steps = (np.diff(q_at) == 1).all() and (np.diff(k_at) == 1).all()
        return int(corners[0]) if in_steps and (corners == corners[0]).all() else None

    def positions(self, batch: slice, queries: slice, keys: slice) -> tuple[np.ndarray, np.ndarray]:
        assert self.q_at is not None
        assert self.k_at is not None
        q_at, k_at = (at[batch] if len(at) > 1 else at for at in (self.q_at, self.k_at))
        return q_at[:, queries], k_at[:, keys]


class Sight(NamedTuple):
    """How many keys before and after its own a query of some head has to look at."""

    back: int
    ahead: int


class Block(NamedTuple):
    batch: slice
    heads: slice
    cut: Cut

    def of(self, x: Tensor, rows: slice = EVERYTHING, columns: slice = EVERYTHING) -> Tensor:
        """This block's part of `x`. An axis of size 1 is shared, so it is kept whole."""
        for axis, (size, part) in enumerate(zip(x.shape, (*self[:2], rows, columns), strict=True)):
            if size > 1 and part is not EVERYTHING and part.stop - part.start < size:
                x = x.narrow(axis, part.start, part.stop - part.start)
        return x

    def queries(self, x: Tensor) -> Tensor:
        return self.of(x, self.cut.queries)

    def keys(self, x: Tensor) -> Tensor:
        parts = [self.of(x, run) for run in self.cut.runs]
        return parts[0] if len(parts) == 1 else torch.cat(parts, dim=2)

    def split(self, by_key: Tensor, axis: int = -1) -> Iterator[tuple[slice, Tensor]]:
        """Each run of keys, with its part of a tensor that has all the block's keys on `axis`."""
        runs = self.cut.runs
        sizes = [run.stop - run.start for run in runs]
        return zip(runs, by_key.split(sizes, axis) if len(runs) > 1 else [by_key], strict=True)


def blocks(job: Job, host: Host, sights: Sequence[Sight | None], kernel: bool) -> Iterator[Block]:
    """Blocks that cover every pair in sight. For the CPU's `kernel`, no scores have to be held."""
    (batch, heads, queries, _), keys, on_cpu = job.q.shape, job.k.shape[2], job.q.is_cpu
    size = GPU_QUERIES
    if on_cpu:
        width = typical_width(host.bounds)
        size = KERNEL_QUERIES if kernel else CPU_QUERIES
        if width <= NARROW and width < keys / 4:
            size = NARROW_QUERIES
        elif kernel and width == keys and not any(sights) and job.mask is None:
            size = queries
    # Texts that are packed differently are cut one by one; a GPU would rather take them together.
    alone = on_cpu and len(host.bounds) > 1
    texts = _slices(0, batch, 1 if alone else batch)
    own = np.arange(keys - queries, keys)
    for some, (sight, alike) in product(texts, _grouped(sights)):
        limits = None if sight is None else np.stack([own - sight.back, own + sight.ahead + 1])
        found = cuts(host.bounds[some] if alone else host.bounds, min(size, queries), limits)
        scores = min(size, queries) * max(1, *(cut.width for cut in found))
        together = max(1, (CPU_SCORES if on_cpu else GPU_SCORES) // scores)
        together = batch * heads if kernel and on_cpu else together
        for few_texts, few_heads, cut in product(
            _slices(some.start, some.stop, max(1, together // (alike.stop - alike.start))),
            _slices(alike.start, alike.stop, together),
            found,
        ):
            yield Block(few_texts, few_heads, cut)


def _grouped(sights: Sequence[Sight | None]) -> Iterator[tuple[Sight | None, slice]]:
    for sight, alike in groupby(range(len(sights)), key=lambda head: sights[head]):
        heads = list(alike)
        yield sight, slice(heads[0], heads[-1] + 1)


def _slices(start: int, stop: int, step: int) -> list[slice]:
    return [slice(first, min(first + step, stop)) for first in range(start, stop, step)]
