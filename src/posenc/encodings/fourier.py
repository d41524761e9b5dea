"""Waves that run in any direction through space (Tancik et al. 2020, arXiv:2006.10739)."""

import numpy as np
import torch
from torch import Tensor, nn

from posenc import validate
from posenc.encodings.base import GridEncoding
from posenc.encodings.waves import LAYOUTS, Layout, waves
from posenc.positions import Positions, as_positions, grid_points, in_float64


class Fourier(GridEncoding):
    """Add the sine and cosine of ``frequencies @ point`` to ``x``, mixing the axes.

    Args:
        axes: How many coordinates a point has.
        dim: The width of a code. If it is odd, the last sine has no cosine.
        frequencies: A matrix with a row for each channel pair and a column for each axis, in
            radians per step. By default it is drawn from a Gaussian.
        scale: The standard deviation of that Gaussian. Codes stop resembling each other about
            ``1 / scale`` steps apart.
        seed: Fixes the draw. Fixed frequencies are not in the ``state_dict``, so build the module
            with the same arguments before loading one.
        learnable: Whether the frequencies are a parameter to train.
        layout: As for ``sinusoidal``.
    """

    def __init__(
        self,
        axes: int,
        dim: int,
        *,
        frequencies: Positions | None = None,
        scale: float = 1.0,
        seed: int = 0,
        learnable: bool = False,
        layout: Layout = "interleaved",
    ) -> None:
        super().__init__(dim)
        validate.one_of("layout", layout, LAYOUTS)
        self.axes, self.layout = validate.whole("axes", axes), layout
        shape = ((self.dim + 1) // 2, self.axes)
        if frequencies is None:
            if shape[0] < self.axes:
                raise ValueError(
                    f"dim must be at least {2 * axes - 1} for the waves to span {axes} axes, "
                    f"got {dim}"
                )
            # NumPy promises that RandomState never changes, so saved models keep their codes.
            generator = np.random.RandomState(validate.whole("seed", seed, least=0))
            frequencies = generator.normal(0, validate.number("scale", scale, above=0), shape)
        matrix = in_float64(as_positions(frequencies, "frequencies")).detach().clone()
        if matrix.shape != shape:
            raise ValueError(
                f"frequencies must have shape {shape}, a row for each channel pair and a column "
                f"for each axis; got {tuple(matrix.shape)}"
            )
        # A plain attribute, unlike a buffer, is left alone by .half() and .to(dtype).
        self.frequencies = (
            nn.Parameter(matrix.to(torch.get_default_dtype())) if learnable else matrix
        )

    def code(self, points: Positions, dtype: torch.dtype | None = None) -> Tensor:
        points = as_positions(points)
        if points.shape[-1:] != (self.axes,):
            raise ValueError(
                f"this encoding was built with axes={self.axes}, so x must have {self.axes} grid "
                f"axes, or positions {self.axes} coordinates each; got points of shape "
                f"{tuple(points.shape)}"
            )
        exact = in_float64(points)
        angles = exact @ in_float64(self.frequencies).to(exact.device).T
        return waves(angles, self.dim, self.layout, validate.float_dtype(dtype)).to(points.device)

    def code_for(self, x: Tensor, points: Tensor | None) -> Tensor:
        if points is None:
            points = grid_points(x.shape[1:-1], x.device)
        return self.code(points, x.dtype).to(x.device)

    def extra_repr(self) -> str:
        return f"axes={self.axes}, dim={self.dim}"
