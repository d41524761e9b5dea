"""The first place for position: the input. A new code subclasses one of these two."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from posenc import validate
from posenc.positions import Positions, as_positions, grid_points, per_token


class InputEncoding(nn.Module, ABC):
    """A code that is added to each token of a sequence.

    A subclass writes ``code``. Calling the module as ``enc(x, positions=None)`` returns ``x`` plus
    the code, where ``x`` is ``(batch, length, dim)`` and ``positions`` is ``(length,)`` or
    ``(batch, length)``, by default ``0..length-1``.
    """

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.dim = validate.whole("dim", dim)

    @abstractmethod
    def code(self, positions: Tensor) -> Tensor:
        """Return the codes of a tensor of positions, as ``(*positions.shape, dim)``."""

    def code_for(self, x: Tensor, positions: Tensor | None) -> Tensor:
        """The code that `x` gets, in its dtype and on its device. Do not write to it."""
        if positions is None:
            positions = as_positions(x.shape[1]).to(x.device)
        code = validate.returned("code", self.code(positions), *positions.shape, self.dim)
        return code.to(x.dtype).to(x.device)

    def forward(self, x: Tensor, positions: Positions | None = None) -> Tensor:
        x = validate.floats("x", x)
        if x.ndim != 3:
            raise ValueError(
                f"x must be (batch, length, dim), got shape {tuple(x.shape)}. "
                "For one sequence, pass x[None]"
            )
        validate.width("x", x, self.dim)
        where = None if positions is None else per_token(positions, x.shape[0], x.shape[1])
        return x + self.code_for(x, where)

    def extra_repr(self) -> str:
        return f"dim={self.dim}"


class GridEncoding(nn.Module, ABC):
    """A code that is added to each cell of an image, a video or a volume.

    A subclass writes ``code``. Calling the module as ``enc(x, positions=None)`` returns ``x`` plus
    the code, where ``x`` is ``(batch, *grid, dim)``. For a crop or for scattered points,
    ``positions`` gives each cell's coordinates, as ``(*grid, axes)`` or ``(batch, *grid, axes)``.
    """

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.dim = validate.whole("dim", dim)

    @abstractmethod
    def code(self, points: Tensor) -> Tensor:
        """Return the codes of ``(..., axes)`` coordinates, as ``(..., dim)``."""

    def code_for(self, x: Tensor, points: Tensor | None) -> Tensor:
        """The code that `x` gets, in its dtype and on its device. Do not write to it."""
        if points is None:
            points = grid_points(x.shape[1:-1], x.device)
        code = validate.returned("code", self.code(points), *points.shape[:-1], self.dim)
        return code.to(x.dtype).to(x.device)

    def forward(self, x: Tensor, positions: Positions | None = None) -> Tensor:
        x = validate.floats("x", x)
        if x.ndim < 3:
            raise ValueError(f"x must be (batch, *grid, dim), got shape {tuple(x.shape)}")
        validate.width("x", x, self.dim)
        if positions is None:
            return x + self.code_for(x, None)
        points, grid = as_positions(positions), x.shape[1:-1]
        if points.shape[:-1] not in (grid, (1, *grid), x.shape[:-1]):
            raise ValueError(
                f"positions must be (*grid, axes) or (batch, *grid, axes), with grid "
                f"{tuple(grid)} as in x; got shape {tuple(points.shape)}"
            )
        return x + self.code_for(x, points)

    def extra_repr(self) -> str:
        return f"dim={self.dim}"
