"""Variants of RoPE that `Rotary.from_config` returns for the families that use them."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from posenc import validate
from posenc.encodings.rotary.axial import MultimodalRotary
from posenc.encodings.rotary.rope import KINDS, Rotary, Turns


class TrailingRotary(Rotary):
    """DeepSeek's: turn the last ``dim`` channels of a head, and not the first."""

    def rotate(self, x: Tensor, turns: Turns) -> Tensor:
        x = validate.heads("x", x)
        return torch.cat([x[..., : -self.dim], super().rotate(x[..., -self.dim :], turns)], dim=-1)


class TrailingMultimodalRotary(TrailingRotary, MultimodalRotary):
    """The same, for positions that are coordinates."""


class AlternatingMultimodalRotary(MultimodalRotary):
    """ERNIE 4.5 VL's: height and width take turns at the fast pairs, and time has the slow ones."""

    def __init__(self, dim: int, sections: Sequence[int], **others: Any) -> None:
        super().__init__(dim, sections, **others)
        height, width, time = self.sections
        if height != width:
            raise ValueError(f"sections must give height and width the same pairs, got {sections}")
        self._axis_of_pair = [1, 2] * height + [0] * time


class ClockwiseRotary(Rotary):
    """nanochat's: turn each pair the other way."""

    def _angles(self, positions: Tensor, omega: Tensor) -> Tensor:
        return -super()._angles(positions, omega)


KINDS["trailing"] = TrailingRotary
KINDS["trailing multimodal"] = TrailingMultimodalRotary
KINDS["alternating multimodal"] = AlternatingMultimodalRotary
KINDS["clockwise"] = ClockwiseRotary
