"""One call as plain tensors, and the blocks that it is cut into."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, product
from typing import NamedTuple

import torch
from torch import Tensor


@dataclass
class Job:
    """Tensors have batch and head axes, of size 1 where they are shared."""

    q: Tensor  # (batch, heads, queries, head_dim)
    k: Tensor  # (batch, heads, keys, head_dim)
    v: Tensor
    q_for_table: Tensor | None  # the queries that meet key_table
    bias: Tensor | None  # (1, heads, 1, rows)
    key_table: Tensor | None  # (1, heads, rows, head_dim)
    value_table: Tensor | None
    mask: Tensor | None
    q_at: Tensor  # positions, (batch, 1, queries, 1)
    k_at: Tensor  # (batch, 1, 1, keys), less the tables' first offset: k_at - q_at is a row
    seed: Tensor | None  # for dropout, which the backward pass has to repeat
    rows: int
    causal: bool
    scale: float
    dropout: float

    @property
    def queries(self) -> int:
        return self.q.shape[2]

    @property
    def keys(self) -> int:
        return self.k.shape[2]

    @cached_property
    def first_row(self) -> int | None:
        """If positions go up in steps of one, the unclipped row of the last query and first key."""
        first = (self.k_at[..., 0] - self.q_at[:, :, -1]).flatten()
        in_steps = (self.q_at.diff(dim=2) == 1).all() and (self.k_at.diff(dim=3) == 1).all()
        return int(first[0]) if in_steps and (first == first[0]).all() else None

    @cached_property
    def diagonals(self) -> Tensor | None:
        """If a bias is all there is, its value on each diagonal: (heads, queries + keys - 1)."""
        others = (self.key_table, self.value_table, self.mask)
        if self.bias is None or any(x is not None for x in others) or self.first_row is None:
            return None
        rows = torch.arange(self.queries + self.keys - 1, device=self.q.device) + self.first_row
        line = self.bias[0, :, 0, rows.clamp(0, self.rows - 1)].contiguous()
        if self.causal:
            line[:, self.keys :] = -torch.inf
        return line.expand(self.q.shape[1], -1)


class Sight(NamedTuple):
    """How many keys before and after its own a query of some head has to look at."""

    back: int
    ahead: int


class Block(NamedTuple):
    batch: slice
    heads: slice
    queries: slice
    keys: slice

    def of(self, x: Tensor, rows: slice = slice(None), columns: slice = slice(None)) -> Tensor:
        """This block's part of `x`. An axis of size 1 is shared, so it is kept whole."""
        parts = (self.batch, self.heads, rows, columns)
        return x[tuple(p if n > 1 else slice(None) for p, n in zip(parts, x.shape, strict=True))]


def blocks(job: Job, sights: Sequence[Sight], queries: int, together: int) -> Iterator[Block]:
    """Blocks of so many queries and up to `together` heads, with only the keys in their sight."""
    batch, own = job.q.shape[0], job.keys - job.queries  # query m's own key is m + own
    for sight, alike in groupby(range(len(sights)), key=lambda head: sights[head]):
        heads = list(alike)
        for texts, some_heads, some_queries in product(
            _slices(0, batch, max(1, together // len(heads))),
            _slices(heads[0], heads[-1] + 1, together),
            _slices(0, job.queries, queries),
        ):
            first = max(0, some_queries.start + own - sight.back)
            last = min(job.keys, some_queries.stop + own + sight.ahead)
            if first < last:
                yield Block(texts, some_heads, some_queries, slice(first, last))


def _slices(start: int, stop: int, step: int) -> list[slice]:
    return [slice(first, min(first + step, stop)) for first in range(start, stop, step)]
