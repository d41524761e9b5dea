"""Between a run of keys and the rows of the tables, in both directions."""

import numpy as np
from torch import Tensor

from posenc._fast.blocked.plan import Block, Host, Job


class Lookup:
    """Which row each query and key of a run uses. `rows` is the part of the tables in use.

    Far to the left every key has the first row, and far to the right the last. So only the keys in
    `near` are looked up one by one; and if nothing is clipped, a shifted view does it all.
    """

    def __init__(self, job: Job, host: Host, block: Block, keys: slice) -> None:
        q_at, _ = host.queries.part(block.batch, block.cut.queries)
        k_at, _ = host.keys.part(block.batch, keys)
        lowest = (k_at - q_at.max(1, keepdims=True)).min(0)  # for each key
        highest = (k_at - q_at.min(1, keepdims=True)).max(0)
        low, high, last = int(lowest.min()), int(highest.max()), job.rows - 1
        self.rows = slice(min(max(low, 0), last), min(max(high, 0), last) + 1)
        self.index: Tensor | None = None
        if low < 0 or high > last or host.corner(block.batch, block.cut.queries, keys) is None:
            start = int(np.logical_and.accumulate(highest <= 0).sum())
            stop = len(lowest) - int(np.logical_and.accumulate(lowest[::-1] >= last).sum())
            self.near = slice(start, max(start, stop))
            assert job.q_at is not None
            assert job.k_at is not None
            index = block.of(job.k_at, columns=keys)[..., self.near] - block.queries(job.q_at)
            self.index = index.clamp_(0, last).sub_(self.rows.start)

    def spread(self, by_row: Tensor, by_key: Tensor) -> None:
        """Add each row's number to the keys that use that row."""
        if self.index is None:
            by_key += _shifted(by_row, *by_key.shape[2:])
            return
        by_row = by_row.expand(*by_key.shape[:3], -1)
        near = by_key[..., self.near]
        near += by_row.gather(-1, self.index.expand_as(near))
        for far, row in self._ends(by_key, by_row):
            far += row

    def pool(self, by_key: Tensor) -> Tensor:
        """For each row, the sum over the keys that use it: `spread` run backwards."""
        by_row = by_key.new_zeros(*by_key.shape[:3], self.rows.stop - self.rows.start)
        if self.index is None:
            _shifted(by_row, *by_key.shape[2:]).copy_(by_key)
            return by_row
        near = by_key[..., self.near]
        by_row.scatter_add_(-1, self.index.expand_as(near), near)
        for far, row in self._ends(by_key, by_row):
            row += far.sum(-1, keepdim=True)
        return by_row

    def _ends(self, by_key: Tensor, by_row: Tensor) -> list[tuple[Tensor, Tensor]]:
        """The far keys on each side that has any, with the row that they share."""
        ends = []
        if self.near.start:
            ends.append((by_key[..., : self.near.start], by_row[..., :1]))
        if self.near.stop < by_key.shape[3]:
            ends.append((by_key[..., self.near.stop :], by_row[..., -1:]))
        return ends


def _shifted(by_row: Tensor, queries: int, keys: int) -> Tensor:
    """Each query's keys, which start one row earlier than the last query's."""
    by_row = by_row.expand(-1, -1, queries, -1).contiguous()  # a bias has one line for them all
    *outer, down, across = by_row.stride()
    return by_row.as_strided(
        (*by_row.shape[:3], keys),
        (*outer, down - across, across),
        by_row.storage_offset() + (queries - 1) * across,
    )
