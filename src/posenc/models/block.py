"""One Transformer layer: self-attention, perhaps cross-attention, then a network on each token."""

from typing import Any, NamedTuple

from torch import Tensor, nn

from posenc import validate
from posenc.attention import attention
from posenc.settings import Configured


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
        self._by_head, self.norm = (heads, dim // heads), nn.LayerNorm(dim)
        self.q, self.kv, self.out = (
            nn.Linear(dim, dim),
            nn.Linear(dim, 2 * dim),
            nn.Linear(dim, dim),
        )

    def project(self, x: Tensor, source: Source) -> tuple[Tensor, ...]:
        parts = self.q(self.norm(x)), *self.kv(source.states).chunk(2, dim=-1)
        return tuple(x.view(*x.shape[:2], *self._by_head).transpose(1, 2) for x in parts)

    def forward(self, x: Tensor, source: Source) -> Tensor:
        q, k, v = self.project(x, source)
        return self.out(attention(q, k, v, mask=source.mask).transpose(1, 2).flatten(2))


class Block(Configured):
    """A pre-norm layer. It owns no scheme: the model hands it one at each call."""

    _settings = ("heads", "residual")

    def __init__(self, dim: int, heads: int, cross: bool = False, residual: bool = True) -> None:
        super().__init__()
        if dim % validate.whole("heads", heads):
            raise ValueError(f"heads must divide dim={dim}, got {heads}")
        self.heads, self.residual = heads, residual
        self.norm = nn.LayerNorm(dim)
        self.qkv = nn.Linear(dim, 3 * dim)
        self.out = nn.Linear(dim, dim)
        self.cross = CrossAttention(dim, heads) if cross else None
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(dim), nn.Linear(dim, 2 * dim), nn.ReLU(), nn.Linear(2 * dim, dim)
        )

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("encoding", "causal"):
            raise AttributeError(
                f"a layer has no {name} of its own; the model hands it one. For a scheme in each "
                "layer, assign model.encoding = PerLayer([...])"
            )
        super().__setattr__(name, value)

    def project(self, x: Tensor) -> tuple[Tensor, ...]:
        """Queries, keys and values, each (batch, heads, length, head_dim)."""
        return self._heads(self.norm(x), None)

    def forward(
        self, x: Tensor, code: Tensor | None = None, source: Source | None = None, **options: Any
    ) -> Tensor:
        """`code` is added to the queries, keys and values, and `options` go to `attention`."""
        normed = self.norm(x)
        q, k, v = self._heads(normed, code)
        mixed = attention(q, k, v, x=normed, **options)
        x = self._update(x, self.out(mixed.transpose(1, 2).flatten(2)))
        if self.cross is not None:
            x = self._update(x, self.cross(x, source))
        return self._update(x, self.feed_forward(x))

    def _heads(self, normed: Tensor, code: Tensor | None) -> tuple[Tensor, ...]:
        batch, length, dim = normed.shape
        qkv = self.qkv(normed).view(batch, length, 3, dim)
        if code is not None:
            qkv = qkv + code[..., None, :]
        return (
            qkv.view(batch, length, 3, self.heads, dim // self.heads)
            .permute(2, 0, 3, 1, 4)
            .unbind()
        )

    def _update(self, x: Tensor, step: Tensor) -> Tensor:
        return x + step if self.residual else step
