"""RoPE's cosines and sines for the next positions, so that a decoding step only looks them up."""

from collections.abc import Callable

import torch
from torch import Tensor

from posenc import runtime

POSITIONS = 256


class Upcoming:
    """One module's table for a run of positions. It is only ever read, and never handed out."""

    def __init__(self) -> None:
        self._made: tuple[range, object, tuple[Tensor, Tensor]] | None = None

    def turns(
        self, x: Tensor, start: int, make: Callable[[Tensor], tuple[Tensor, Tensor]]
    ) -> tuple[Tensor, Tensor]:
        """Return `make(positions)` for the tokens of `x`, counting from `start`."""
        made, kind, count = self._made, (x.dtype, x.device), x.shape[2]
        # A CUDA graph would go on reading the table's address after it had been replaced.
        plain = type(x) is Tensor and not (x.is_cuda and torch.cuda.is_current_stream_capturing())
        if count > POSITIONS or not plain:
            return make(torch.arange(start, start + count, device=x.device)[None])
        if not (made and made[1] == kind and start in made[0] and start + count - 1 in made[0]):
            with torch.inference_mode(False):  # so that a later call can train with it
                table = make(torch.arange(start, start + POSITIONS, device=x.device)[None])
            made = range(start, start + POSITIONS), kind, table
            self._made = made if runtime.readable(table[0]) else None
        first, (cos, sin) = start - made[0].start, made[2]
        return cos.narrow(2, first, count), sin.narrow(2, first, count)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A module that is copied or pickled leaves its table behind."""
        return Upcoming, ()
