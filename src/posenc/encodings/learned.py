"""A trained row for each position (Gehring et al. 2017, arXiv:1705.03122), as in BERT and GPT-2."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from posenc import runtime, validate
from posenc.encodings.base import InputEncoding
from posenc.encodings.tables import new_table, redraw, resample
from posenc.positions import Positions, as_indices, as_positions, as_size, check_table
from posenc.settings import overrides


class Learned(InputEncoding):
    """Add a trained row of ``weight``, shaped ``(max_len, dim)``, to each token.

    A position outside ``0..max_len-1`` is an error. The rows start as Gaussian noise with standard
    deviation ``std``.
    """

    _settings = ("max_len", "dim")

    def __init__(self, max_len: int, dim: int, *, std: float = 0.02) -> None:
        super().__init__(dim)
        self.max_len = validate.whole("max_len", max_len)
        validate.table_size("max_len", self.max_len, self.dim)
        self.std = validate.number("std", std, least=0)
        self.weight = new_table(self.max_len, self.dim, std=self.std)

    def reset_parameters(self) -> None:
        """Draw the rows afresh."""
        redraw(self.weight, self.std)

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

    def resized(self, max_len: int, *, antialias: bool = False) -> "Learned":
        """Return a new module stretched linearly to ``max_len`` rows. Both end rows are kept.

        With ``antialias``, each row of a shorter table is instead a mean of the rows around it.
        """
        module = self.from_table(self.resized_weight(max_len, antialias=antialias))
        module.std = self.std
        return module.requires_grad_(self.weight.requires_grad)

    def resized_weight(self, max_len: int, *, antialias: bool = False) -> Tensor:
        """Return the ``weight`` that ``resized`` would have, with gradients that reach this one.

        To train one table at many lengths, write ``x + enc.resized_weight(x.shape[1])``.
        """
        max_len = as_size("max_len", max_len)
        check_table("max_len", [max_len], self.dim)
        return resample(self.weight, [max_len], align_corners=True, antialias=antialias)

    def code(self, positions: Positions) -> Tensor:
        asked = as_indices(as_positions(positions))
        rows = validate.values(
            asked,
            asked != asked.clamp(0, self.max_len - 1),
            f"max_len={self.max_len} covers only positions 0 to {self.max_len - 1}. "
            "Keep within that, or call .resized(n) and fine-tune",
            lambda: f"; these run from {int(asked.min())} to {int(asked.max())}",
        )
        return F.embedding(rows.to(self.weight.device), self.weight)

    def _code_for(self, x: Tensor, positions: Tensor | None) -> Tensor:
        # An export must check the length when it runs, as `code` does.
        if positions is None and not runtime.exporting() and not overrides(self, Learned, "code"):
            length = x.shape[1]
            if length <= self.max_len:
                return self.weight[:length].to(x.dtype)
        return super()._code_for(x, positions)
