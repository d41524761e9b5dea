"""Between a block's keys and the rows of the tables, in both directions."""

from torch import Tensor

from posenc.attention.blocked.plan import Block, Job
from posenc.encodings.transformer_xl import TransformerXL


class Lookup:
    """Which row each query and key of a block uses. `rows` is the part of the tables in use.

    Far to the left every key has the first row, and far to the right the last. So only the keys in
    `near` are looked up one by one; and if nothing is clipped, a shifted view does it all.
    """

    def __init__(self, job: Job, block: Block) -> None:
        q_at, k_at = block.of(job.q_at, block.queries), block.of(job.k_at, columns=block.keys)
        lowest = (k_at - q_at.amax(2, keepdim=True)).amin(0).flatten()  # for each key
        highest = (k_at - q_at.amin(2, keepdim=True)).amax(0).flatten()
        low, high, last = int(lowest.min()), int(highest.max()), job.rows - 1
        self.rows = slice(min(max(low, 0), last), min(max(high, 0), last) + 1)
        self.index: Tensor | None = None
        if job.first_row is None or low < 0 or high > last:
            start = int((highest <= 0).cumprod(0).sum())
            stop = len(lowest) - int((lowest >= last).flip(0).cumprod(0).sum())
            self.near = slice(start, max(start, stop))
            self.index = (k_at[..., self.near] - q_at).clamp_(0, last).sub_(self.rows.start)

    def spread(self, by_row: Tensor, by_key: Tensor) -> None:
        """Add each row's number to the keys that use that row."""
        by_row = by_row.expand(*by_key.shape[:3], -1)
        if self.index is None:
            by_key += TransformerXL.shift(by_row)
            return
        near = by_key[..., self.near]
        near += by_row.gather(-1, self.index.expand_as(near))
        by_key[..., : self.near.start].add_(by_row[..., :1])
        by_key[..., self.near.stop :].add_(by_row[..., -1:])

    def pool(self, by_key: Tensor) -> Tensor:
        """For each row, the sum over the keys that use it: `spread` run backwards."""
        by_row = by_key.new_zeros(*by_key.shape[:3], self.rows.stop - self.rows.start)
        if self.index is None:
            TransformerXL.shift(by_row).copy_(by_key)
            return by_row
        near = by_key[..., self.near]
        by_row.scatter_add_(-1, self.index.expand_as(near), near)
        by_row[..., 0].add_(by_key[..., : self.near.start].sum(-1))
        by_row[..., -1].add_(by_key[..., self.near.stop :].sum(-1))
        return by_row
