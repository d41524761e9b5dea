"""A trained row for each position (Gehring et al. 2017, arXiv:1705.03122), as in BERT and GPT-2."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from posenc import runtime, validate
from posenc.encodings.base import InputEncoding
from posenc.positions import Positions, as_indices, as_positions


def new_table(*shape: int, std: float) -> nn.Parameter:
    """A table of Gaussian rows to train."""
    return nn.Parameter(torch.randn(shape) * validate.number("std", std, least=0))


def resample(table: Tensor, shape: Sequence[int], align_corners: bool) -> Tensor:
    """Interpolate a (*grid, dim) table to (*shape, dim), in at least float32."""
    mode = ("linear", "bicubic", "trilinear")[len(shape) - 1]
    image = table.detach().movedim(-1, 0)[None].to(torch.promote_types(table.dtype, torch.float32))
    resized = F.interpolate(image, tuple(shape), mode=mode, align_corners=align_corners)
    return resized[0].movedim(0, -1).to(table.dtype).contiguous()


class Learned(InputEncoding):
    """Add a trained row of ``weight``, shaped ``(max_len, dim)``, to each token.

    A position outside ``0..max_len-1`` is an error. The rows start as Gaussian noise with standard
    deviation ``std``.
    """

    def __init__(self, max_len: int, dim: int, *, std: float = 0.02) -> None:
        super().__init__(dim)
        self.max_len = validate.whole("max_len", max_len)
        validate.table_size("max_len", self.max_len, self.dim)
        self.weight = new_table(self.max_len, self.dim, std=std)

    @classmethod
    def from_table(cls, table: Tensor) -> "Learned":
        """Build the module around a copy of a ``(max_len, dim)`` table."""
        table = validate.floats("table", table)
        if table.ndim != 2:
            raise ValueError(f"table must be (max_len, dim), got shape {tuple(table.shape)}")
        with torch.device("meta"):  # draws no random numbers
            module = cls(*table.shape)
        module.weight = nn.Parameter(table.detach().clone())
        return module

    def resized(self, max_len: int) -> "Learned":
        """Return a new module stretched linearly to ``max_len`` rows. Both end rows are kept."""
        max_len = validate.whole("max_len", max_len)
        validate.table_size("max_len", max_len, self.dim)
        module = self.from_table(resample(self.weight, [max_len], align_corners=True))
        return module.requires_grad_(self.weight.requires_grad)

    def code(self, positions: Positions) -> Tensor:
        rows = as_indices(as_positions(positions))
        if runtime.readable(rows) and rows.numel():
            self._check_range(int(rows.min()), int(rows.max()))
        return F.embedding(rows.to(self.weight.device), self.weight)

    def code_for(self, x: Tensor, positions: Tensor | None) -> Tensor:
        if positions is not None:
            return super().code_for(x, positions)
        self._check_range(0, x.shape[1] - 1)
        return self.weight[: x.shape[1]].to(x.dtype)

    def _check_range(self, first: int, last: int) -> None:
        if first < 0 or last >= self.max_len:
            raise ValueError(
                f"positions run from {first} to {last}, but max_len={self.max_len} covers only "
                f"0 to {self.max_len - 1}. Keep within that, or call .resized(n) and fine-tune"
            )

    def extra_repr(self) -> str:
        return f"max_len={self.max_len}, dim={self.dim}"
