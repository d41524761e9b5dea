"""One Transformer layer: self-attention, perhaps cross-attention, then a network on each token."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from posenc import validate
from posenc.attention import attention


@dataclass
class Cache:
    """One layer's keys and values so far. Keys are kept unrotated: attention places them."""

    k: Tensor | None = None
    v: Tensor | None = None

    def extend(self, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        self.k = k if self.k is None else torch.cat([self.k, k], dim=2)
        self.v = v if self.v is None else torch.cat([self.v, v], dim=2)
        return self.k, self.v


class Source(NamedTuple):
    """What an encoder hands to a decoder: a vector for each token, and which are not padding."""

    states: Tensor
    mask: Tensor | None = None


class CrossAttention(nn.Module):
    """Queries from the target, keys and values from the source.

    It takes no scheme: an offset between positions in two different texts means nothing.
    """

    def __init__(self, dim: int, heads: int) -> None:
        super().__init__()
        self.heads, self.norm = heads, nn.LayerNorm(dim)
        self.q, self.kv, self.out = (
            nn.Linear(dim, dim),
            nn.Linear(dim, 2 * dim),
            nn.Linear(dim, dim),
        )

    def project(self, x: Tensor, source: Source) -> tuple[Tensor, ...]:
        parts = self.q(self.norm(x)), *self.kv(source.states).chunk(2, dim=-1)
        return tuple(part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)

    def forward(self, x: Tensor, source: Source) -> Tensor:
        q, k, v = self.project(x, source)
        return self.out(attention(q, k, v, mask=source.mask).transpose(1, 2).flatten(2))


class Block(nn.Module):
    """A pre-norm layer. `encoding` is a scheme that acts inside attention, or None."""

    def __init__(
        self,
        dim: int,
        heads: int,
        encoding: nn.Module | None,
        causal: bool,
        cross: bool = False,
        residual: bool = True,
    ) -> None:
        super().__init__()
        if dim % validate.whole("heads", heads):
            raise ValueError(f"heads must divide dim={dim}, got {heads}")
        self.heads, self.encoding, self.causal, self.residual = heads, encoding, causal, residual
        self.norm = nn.LayerNorm(dim)
        self.qkv = nn.Linear(dim, 3 * dim)
        self.out = nn.Linear(dim, dim)
        self.cross = CrossAttention(dim, heads) if cross else None
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(dim), nn.Linear(dim, 2 * dim), nn.ReLU(), nn.Linear(2 * dim, dim)
        )

    def project(self, x: Tensor, code: Tensor | None = None) -> tuple[Tensor, ...]:
        """Queries, keys and values, each (batch, heads, length, head_dim), with `code` added."""
        qkv = self.qkv(self.norm(x)).unflatten(-1, (3, -1))  # (batch, length, 3, dim)
        if code is not None:
            qkv = qkv + code[..., None, :]
        return tuple(qkv.unflatten(-1, (self.heads, -1)).permute(2, 0, 3, 1, 4))

    def forward(
        self,
        x: Tensor,
        positions: Tensor | None = None,
        mask: Tensor | None = None,
        code: Tensor | None = None,
        source: Source | None = None,
        cache: Cache | None = None,
    ) -> Tensor:
        q, k, v = self.project(x, code)
        if cache is not None:
            k, v = cache.extend(k, v)
        mixed = attention(
            q, k, v, self.encoding, causal=self.causal, mask=mask, k_positions=positions
        )
        x = self._update(x, self.out(mixed.transpose(1, 2).flatten(2)))
        if self.cross is not None:
            x = self._update(x, self.cross(x, source))
        return self._update(x, self.feed_forward(x))

    def _update(self, x: Tensor, step: Tensor) -> Tensor:
        return x + step if self.residual else step
