"""Rotate queries and keys by their positions (Su et al. 2021, arXiv:2104.09864)."""

from typing import Any

import torch
from torch import Tensor

from posenc import validate
from posenc.encodings.stages import QueryKeyEncoding
from posenc.encodings.rotary.scalings import Scaling
from posenc._fast.rotation import Turns, turn
from posenc.encodings.waves import LAYOUTS, Layout, as_pairs, frequencies
from posenc.positions import Positions, in_float64, per_token


class Rotary(QueryKeyEncoding):
    """Turn channel pair ``i`` of each query and key by ``position * base ** (-2i / dim)``.

    Pass it to ``attention``, or call ``rope(x, positions=None)`` on queries and keys yourself.
    ``x`` is ``(batch, heads, length, head_dim)`` and ``positions`` is ``(length,)`` or
    ``(batch, length)``. Angles are computed in float64, and the rotation in at least float32.

    Args:
        dim: How many channels to rotate. Any further channels of a head pass through.
        layout: ``"interleaved"`` pairs channels 0 and 1, 2 and 3; ``"halves"`` pairs ``i`` and
            ``i + dim/2``. There is no default, because the wrong one fails silently.
        base: ``rope_theta`` in a Hugging Face config.
        scaling: A ``Scaling`` for texts longer than the model was trained on, or None.
    """

    def __init__(
        self, dim: int, *, layout: Layout, base: float = 10_000.0, scaling: Scaling | None = None
    ) -> None:
        super().__init__()
        self.dim, self.base = (
            validate.whole("dim", dim, least=2),
            validate.number("base", base, above=1),
        )
        if self.dim % 2:
            raise ValueError(f"dim must be even, because channels turn in pairs; got {dim}")
        validate.one_of("layout", layout, LAYOUTS)
        if scaling is not None and not isinstance(scaling, Scaling):
            raise TypeError(
                f"scaling must be None or a Scaling such as LinearScaling(4), got {scaling!r}. "
                "For a config's settings, use Rotary.from_config"
            )
        self.layout, self.scaling = layout, scaling
        self.dynamic = scaling is not None and scaling.dynamic
        # A plain attribute, unlike a buffer, is left alone by .half() and .to(dtype).
        self._omega = self.frequencies()

    @staticmethod
    def from_config(config: Any, *, layer: int | None = None) -> "Rotary":
        """Return the encoding of a Hugging Face model, or raise an error naming what is in the way.

        ``docs/configs.md`` lists the families and keys. The scale of the scores and any sliding
        window are not part of the encoding: pass them to ``attention``.

        Args:
            config: A config object, its dict, or the path of a ``config.json`` or of its folder.
                Its ``model_type`` decides the layout and the defaults.
            layer: Which layer, counting from 0. Gemma 3, OLMo 3, Cohere 2 and SmolLM3 need it,
                because their layers differ. A layer without RoPE raises ``ValueError``.
        """
        from posenc.encodings.rotary.config import rotary_from_config  # it imports this module

        return rotary_from_config(config, layer)

    @property
    def amplitude(self) -> float:
        """What the scaling multiplies each rotated query and key by."""
        return 1.0 if self.scaling is None else self.scaling.amplitude

    def frequencies(self, length: int | Tensor = 1) -> Tensor:
        """Return each pair's frequency after scaling, in float64, for a text of ``length``."""
        length = length if isinstance(length, Tensor) else torch.tensor(length, device="cpu")
        omega = frequencies(self.dim, self.base, device=length.device)
        return (
            omega if self.scaling is None else self.scaling.slow(omega, self.base, length.double())
        )

    def turns(self, x: Tensor, positions: Positions | None = None) -> Turns:
        """Return the cosines and sines for ``x``, which every layer can pass to ``rotate``."""
        x = validate.heads("x", x)
        if positions is None:
            positions = torch.arange(x.shape[2], device=x.device)
        where = per_token(positions, x.shape[0], x.shape[2], axes=self.axes)
        return self._turns(x, self._by_pair(in_float64(where.to(x.device))))

    def rotate(self, x: Tensor, turns: Turns) -> Tensor:
        """Return ``x`` rotated by the result of ``turns``."""
        x = validate.heads("x", x)
        if x.shape[3] < self.dim:
            raise ValueError(
                f"x has head_dim {x.shape[3]}, but the encoding rotates dim={self.dim} channels; "
                "dim must be at most head_dim"
            )
        rows, _, length, pairs = turns.cos.shape
        if length != x.shape[2] or rows not in (1, x.shape[0]) or 2 * pairs != self.dim:
            raise ValueError(
                f"turns were made for batch {rows}, length {length} and dim {2 * pairs}, but x has "
                f"shape {tuple(x.shape)} and dim is {self.dim}"
            )
        return turn(x, turns, self.layout)

    def forward(self, x: Tensor, positions: Positions | None = None) -> Tensor:
        return self.rotate(x, self.turns(x, positions))

    def change_qk(self, q: Tensor, k: Tensor, call: Any) -> tuple[Tensor, Tensor]:
        q_positions, k_positions = call.q_at, call.k_positions
        # One table for both, so that a dynamic scaling gives queries and keys the same frequencies.
        where, keys = self._by_pair(in_float64(k_positions)), k.shape[2]
        if q_positions is not None:
            parts = where, self._by_pair(in_float64(q_positions))
            rows = max(len(parts[0]), len(parts[1]))
            where = torch.cat([part.expand(rows, -1, self.dim // 2) for part in parts], dim=1)
        cos, sin = self._turns(k, where)
        first = cos.shape[2] - q.shape[2]
        return (
            self.rotate(q, Turns(cos[:, :, first:], sin[:, :, first:])),
            self.rotate(k, Turns(cos[:, :, :keys], sin[:, :, :keys])),
        )

    def _by_pair(self, positions: Tensor) -> Tensor:
        """The position that each pair turns by, as (batch or 1, length, pairs or 1)."""
        return positions[..., None]

    def _turns(self, x: Tensor, by_pair: Tensor) -> Turns:
        if self.dynamic and by_pair.numel():
            omega = self.frequencies(by_pair.amax((1, 2), keepdim=True) + 1)
        else:
            omega = self._omega.to(by_pair.device)
        angles = (by_pair * omega)[:, None]
        cos, sin = angles.cos(), angles.sin()
        if self.amplitude != 1:
            cos, sin = self.amplitude * cos, self.amplitude * sin
        dtype = torch.promote_types(x.dtype, torch.float32)
        return Turns(cos.to(dtype).to(x.device), sin.to(dtype).to(x.device))

    def extra_repr(self) -> str:
        return f"dim={self.dim}, layout={self.layout!r}, base={self.base:g}, scaling={self.scaling}"


def convert_layout(
    weight: Tensor, head_dim: int, *, source: Layout, target: Layout, dim: int | None = None
) -> Tensor:
    """Reorder a query or key projection, so that it gives the same scores in the other layout.

    Args:
        weight: A weight or bias whose first axis runs over ``heads * head_dim`` outputs, as in
            ``nn.Linear``. Convert the queries' and the keys', and any norm applied to them, but
            not the values'.
        head_dim: The width of one head.
        source: The layout that ``weight`` was trained with.
        target: The layout to use it with.
        dim: How many channels of each head are rotated; by default all.
    """
    weight, head_dim = validate.tensor("weight", weight), validate.whole("head_dim", head_dim)
    dim = head_dim if dim is None else validate.whole("dim", dim)
    if dim % 2 or dim > head_dim:
        raise ValueError(f"dim must be even and at most head_dim={head_dim}, got {dim}")
    if weight.ndim == 0 or len(weight) % head_dim:
        raise ValueError(
            f"weight must have a multiple of head_dim={head_dim} rows, got {tuple(weight.shape)}"
        )
    order, channels = torch.arange(head_dim), torch.arange(dim)
    pairs = as_pairs(channels, validate.one_of("source", source, LAYOUTS))
    as_pairs(order[:dim], validate.one_of("target", target, LAYOUTS)).copy_(pairs)
    return weight.unflatten(0, (-1, head_dim))[:, order].flatten(0, 1)
