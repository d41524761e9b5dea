"""Ways to give a (positions, dim) table more rows. `scripts/record_extension.py` compares them."""

from collections.abc import Callable

import torch
from torch import Tensor

from posenc.encodings.learned import Learned


def waves(table: Tensor, length: int, *, components: int = 64) -> Tensor:
    """Continue the waves that training left in the table.

    A step along a sinusoidal table is one fixed rotation, and a step along a trained table nearly
    is. So find the rotation that best takes each row to the next, and keep applying it.
    """
    rows = len(table)
    edge = rows // 64  # the rows at either end learned special tokens, and follow no wave
    inner = table[edge : rows - edge].double()
    mean = inner.mean(0)
    path, sizes, directions = torch.linalg.svd(inner - mean, full_matrices=False)
    kept = min(components, 1 + rows // 8)
    path, directions = path[:, :kept], (sizes[:, None] * directions)[:kept]
    left, _, right = torch.linalg.svd(path[:-1].T @ path[1:])  # orthogonal Procrustes
    rotation, ahead = left @ right, [path[-1]]
    for _ in range(edge + length - rows):
        ahead.append(ahead[-1] @ rotation)
    new = mean + torch.stack(ahead[edge + 1 :]) @ directions
    return torch.cat([table, new.to(table.dtype)])


def tile(table: Tensor, length: int) -> Tensor:
    """Repeat the whole table, as Longformer does (Beltagy et al. 2020, arXiv:2004.05150)."""
    return table[torch.arange(length) % len(table)]


def hierarchical(table: Tensor, length: int, *, alpha: float = 0.4) -> Tensor:
    """Su Jianlin's decomposition (kexue.fm/archives/7947), with the `alpha` of bert4keras.

    With n rows, position `i * n + j` gets `alpha * u[i] + (1 - alpha) * u[j]`, where `u` is chosen
    so that the first n positions keep their rows. That is row j plus a shift for copy i.
    """
    rows = len(table)
    if length > rows**2:
        raise ValueError(f"method 'hierarchical' reaches {rows**2:,} positions from {rows:,} rows")
    position = torch.arange(rows, length)
    shift = alpha / (1 - alpha) * (table[position // rows] - table[0])
    return torch.cat([table, table[position % rows] + shift])


def interpolate(table: Tensor, length: int) -> Tensor:
    """Stretch the table. Unlike the others, this changes the rows of the old positions."""
    return Learned.from_table(table).resized_weight(length).detach()


METHODS: dict[str, Callable[[Tensor, int], Tensor]] = {
    "waves": waves,
    "tile": tile,
    "hierarchical": hierarchical,
    "interpolate": interpolate,
}
