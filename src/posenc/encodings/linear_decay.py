"""The simplest preference for neighbours: a weight that falls in a straight line with distance."""

from torch import Tensor

from posenc import validate
from posenc.encodings.relative import OffsetBias
from posenc.positions import in_float64


class LinearDecay(OffsetBias):
    """Multiply each attention weight by ``1 - distance / length``, and normalise again.

    The bias is the logarithm of that factor, so softmax does the normalising. All heads share it,
    and keys ``length`` or more away get no weight. ``length`` is fixed here and not read from the
    input, so that padding and caches change nothing.
    """

    def __init__(self, length: int) -> None:
        super().__init__()
        self.length = validate.whole("length", length)

    def at(self, offsets: Tensor) -> Tensor:
        return (1 - in_float64(offsets).abs() / self.length).clamp(min=0).log()[None]

    def extra_repr(self) -> str:
        return f"length={self.length}"
