"""One call as plain tensors, and the blocks that it is cut into."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, product, starmap
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from posenc._fast.cuts import Cut, cuts, typical_width

# On a CPU, a block's scores fit the cache, and few queries hug a narrow window. A GPU wants few
# blocks, each large enough to fill it.
CPU_SCORES, GPU_SCORES = 2**21, 2**26
NARROW, NARROW_QUERIES, CPU_QUERIES, KERNEL_QUERIES, GPU_QUERIES = 768, 64, 128, 256, 1024
STRETCH = 512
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

    @property
    def wide(self) -> torch.dtype:
        """The dtype of the scores. Half precision is too coarse to accumulate in."""
        return torch.promote_types(self.q.dtype, torch.float32)


class Line(NamedTuple):
    """The positions of the queries or of the keys."""

    at: np.ndarray  # (batch or 1, tokens)
    jumps: np.ndarray  # how often, up to each token, a position is not the last one plus one

    @classmethod
    def of(cls, positions: Tensor) -> "Line":
        at = positions.flatten(1).cpu().numpy()
        return cls(at, (np.diff(at, prepend=at[:, :1] - 1) != 1).cumsum(1))

    def part(self, batch: slice, tokens: slice) -> tuple[np.ndarray, bool]:
        """Some of the positions, and whether they go up in ones."""
        part = batch if len(self.at) > 1 else EVERYTHING, tokens
        at, jumps = self.at[part], self.jumps[part]
        return at, jumps[:, 0].tolist() == jumps[:, -1].tolist()


class Host:
    """All that the loops need to know of a job's values, read back once, before they start."""

    def __init__(self, job: Job) -> None:
        self.bounds = job.bounds.cpu().numpy()
        if job.q_at is not None and job.k_at is not None:
            self.queries, self.keys = Line.of(job.q_at), Line.of(job.k_at)

    def corner(self, batch: slice, queries: slice, keys: slice) -> int | None:
        """If these positions go up in ones, the unclipped row of the last query and first key."""
        (q_at, q_steps), (k_at, k_steps) = (
            self.queries.part(batch, queries),
            self.keys.part(batch, keys),
        )
        corners = set((k_at[:, 0] - q_at[:, -1]).tolist())
        return corners.pop() if q_steps and k_steps and len(corners) == 1 else None


class Sight(NamedTuple):
    """How many keys before and after its own a query of some head has to look at."""

    back: int
    ahead: int

    def of(self, cut: Cut, own: int) -> Cut:
        """The part of `cut` in sight, if `own` is the first query's key."""
        return cut.within(own + cut.queries.start - self.back, own + cut.queries.stop + self.ahead)


class Block(NamedTuple):
    batch: slice
    heads: slice
    cut: Cut

    def of(self, x: Tensor, rows: slice = EVERYTHING, columns: slice = EVERYTHING) -> Tensor:
        """This block's part of `x`. An axis of size 1 is shared, so it is kept whole."""
        # One view made by hand costs a quarter of what indexing does, and blocks are many.
        shape, strides, offset = list(x.shape), x.stride(), x.storage_offset()
        for axis, part in enumerate((self.batch, self.heads, rows, columns)):
            if part is not EVERYTHING and shape[axis] > 1:
                shape[axis] = part.stop - part.start
                offset += part.start * strides[axis]
        return x.as_strided(shape, strides, offset)

    def queries(self, x: Tensor) -> Tensor:
        return self.of(x, self.cut.queries)

    def split(self, by_key: Tensor, axis: int = -1) -> Iterator[tuple[slice, Tensor]]:
        """Each run of keys, with its part of a tensor that has all the block's keys on `axis`."""
        runs = self.cut.runs
        sizes = [run.stop - run.start for run in runs]
        return zip(runs, by_key.split(sizes, axis) if len(runs) > 1 else [by_key], strict=True)


class Keys:
    """Hands each block its keys, or its values, side by side.

    Joining the sinks to every window would copy each key many times. So a stretch of keys is copied
    once, and as the window moves along it, the sinks are written over the keys just left behind.
    """

    def __init__(self, x: Tensor) -> None:
        self.x = self.stretch = x
        self.owner, self.first, self.intact = (EVERYTHING, EVERYTHING), 0, range(0)

    def of(self, block: Block) -> Tensor:
        *apart, run = block.cut.runs
        if not apart:
            return block.of(self.x, run)
        sinks = block.of(self.x, apart[0])
        count = sinks.shape[2]
        inside = run.start in self.intact and run.stop <= self.intact.stop
        if block[:2] != self.owner or not inside or run.start - count < self.first:
            self.owner, self.first = block[:2], run.start - count
            self.intact = range(run.start, min(run.stop + STRETCH, self.x.shape[2]))
            self.stretch = block.of(self.x, slice(self.first, self.intact.stop)).clone()
        self.intact = range(run.start, self.intact.stop)
        joined = self.stretch.narrow(2, run.start - count - self.first, block.cut.width)
        joined.narrow(2, 0, count).copy_(sinks)
        return joined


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
    for texts in _slices(0, batch, 1 if alone else batch):
        whole = cuts(host.bounds[texts] if alone else host.bounds, min(size, queries))
        for sight, alike in _grouped(sights):
            found = whole if sight is None else [sight.of(cut, keys - queries) for cut in whole]
            scores = min(size, queries) * max(1, *(cut.width for cut in found))
            together = max(1, (CPU_SCORES if on_cpu else GPU_SCORES) // scores)
            together = batch * heads if kernel and on_cpu else together
            yield from starmap(
                Block,
                product(
                    _slices(
                        texts.start, texts.stop, max(1, together // (alike.stop - alike.start))
                    ),
                    _slices(alike.start, alike.stop, together),
                    found,
                ),
            )


def _grouped(sights: Sequence[Sight | None]) -> Iterator[tuple[Sight | None, slice]]:
    for sight, alike in groupby(range(len(sights)), key=lambda head: sights[head]):
        heads = list(alike)
        yield sight, slice(heads[0], heads[-1] + 1)


def _slices(start: int, stop: int, step: int) -> list[slice]:
    return [slice(first, min(first + step, stop)) for first in range(start, stop, step)]
