"""DeepSeek's RoPE, which `Rotary.from_config` returns for its models."""

import torch
from torch import Tensor

from posenc import validate
from posenc.encodings.rotary.rope import KINDS, Rotary, Turns


class TrailingRotary(Rotary):
    """Turn the last ``dim`` channels of a head, and not the first."""

    def rotate(self, x: Tensor, turns: Turns) -> Tensor:
        x = validate.heads("x", x)
        return torch.cat([x[..., : -self.dim], super().rotate(x[..., -self.dim :], turns)], dim=-1)


KINDS["trailing"] = TrailingRotary
