"""The table that a module made last, which saves making it again for the next batch."""

from collections.abc import Callable

import torch
from torch import Tensor

from posenc import runtime

MAX_VALUES = 2**24  # 64 MB of float32


class LastTable:
    """One module's codes of the default positions. They are only ever added, never handed out."""

    def __init__(self) -> None:
        self._table: Tensor | None = None

    def for_input(self, x: Tensor, make: Callable[[Tensor], Tensor]) -> Tensor:
        """Return `make(x)`, the table for `x` of shape (batch, *grid, dim), or an equal one."""
        # A trace would freeze the table's size, and a CUDA graph its address.
        if not runtime.readable(x) or (x.is_cuda and torch.cuda.is_current_stream_capturing()):
            return make(x)
        table, shape = self._table, x.shape[1:]
        if table is not None and table.dtype == x.dtype and table.device == x.device:
            if table.shape == shape:
                return table
            if table.ndim == len(shape):
                corner = table[tuple(map(slice, shape))]  # a larger table begins with a smaller
                if corner.shape == shape:
                    return corner
        table = make(x)
        if runtime.readable(table) and table.numel() <= MAX_VALUES:
            self._table = table
        return table

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A module that is copied or pickled leaves its table behind."""
        return LastTable, ()
