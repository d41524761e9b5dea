"""RoPE on a grid: each channel pair turns with one of a position's coordinates."""

from collections.abc import Sequence

import torch
from torch import Tensor

from posenc import validate
from posenc.encodings.grid import axis_widths
from posenc.encodings.rotary.rope import Rotary
from posenc.encodings.rotary.scalings import Scaling
from posenc.encodings.waves import Layout, frequencies


class AxialRotary(Rotary):
    """RoPE for images and video: each axis gets a share of the pairs, from fast to slow.

    ``positions`` are coordinates, ``(length, axes)`` or ``(batch, length, axes)``, such as
    ``grid_positions((height, width))``. ``axis_widths(dim, axes)`` gives the shares. The other
    arguments are those of ``Rotary``.
    """

    def __init__(self, dim: int, axes: int, *, layout: Layout, base: float = 10_000.0) -> None:
        self._widths = axis_widths(dim, axes)
        super().__init__(dim, layout=layout, base=base)
        self.axes = len(self._widths)
        self._axis_of_pair = [a for a, width in enumerate(self._widths) for _ in range(width // 2)]

    def frequencies(self, length: int | Tensor = 1) -> Tensor:
        return torch.cat([frequencies(width, self.base) for width in self._widths])

    def _by_pair(self, positions: Tensor) -> Tensor:
        if positions.ndim == 2:
            raise ValueError(
                f"positions must be coordinates, of shape (length, {self.axes}), such as "
                "grid_positions((height, width)); in attention, pass them as k_positions"
            )
        return positions[..., self._axis_of_pair]

    def extra_repr(self) -> str:
        return f"dim={self.dim}, axes={self.axes}, layout={self.layout!r}, base={self.base:g}"


class MultimodalRotary(Rotary):
    """Qwen2-VL's RoPE: one run of frequencies, cut into ``sections`` that follow different axes.

    ``sections`` counts the pairs of each axis, such as ``(16, 24, 24)`` for time, height and width.
    ``positions`` are coordinates, ``(length, axes)`` or ``(batch, length, axes)``; Hugging Face
    puts the axes first, so pass its ``position_ids.permute(1, 2, 0)``. A text token has the same
    number on every axis and turns exactly as in ``Rotary``; for text alone, ``(length,)`` will do.
    """

    def __init__(
        self,
        dim: int,
        sections: Sequence[int],
        *,
        layout: Layout,
        base: float = 10_000.0,
        scaling: Scaling | None = None,
    ) -> None:
        super().__init__(dim, layout=layout, base=base, scaling=scaling)
        self.sections = validate.grid_shape("sections", sections)
        if sum(self.sections) != self.dim // 2:
            raise ValueError(
                f"sections must add up to the {self.dim // 2} pairs of dim={dim}, got {sections}"
            )
        self.axes = len(self.sections)
        self._axis_of_pair = [a for a, pairs in enumerate(self.sections) for _ in range(pairs)]

    def _by_pair(self, positions: Tensor) -> Tensor:
        return positions[..., None] if positions.ndim == 2 else positions[..., self._axis_of_pair]

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, sections={self.sections}"
