"""Remember a few small tensors that depend on nothing but their sizes and settings."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from posenc import runtime

# At most 16 tensors of at most this many values are kept, which is 64 MB of float32.
MAX_VALUES = 2**20


def remembered(values: int, make: Callable[..., Tensor], *arguments: Any, **named: Any) -> Tensor:
    """Call `make`, whose result has so many `values`. It may be shared, so never write to it."""
    if torch.compiler.is_compiling() or runtime.transforming() or values > MAX_VALUES:
        return make(*arguments, **named)
    if torch._C._len_torch_dispatch_stack():  # as when tracing shapes: tensors may hold no values
        return make(*arguments, **named)
    return _made(make, *arguments, **named)


@lru_cache(maxsize=16)
def _made(make: Callable[..., Tensor], *arguments: Any, **named: Any) -> Tensor:
    with torch.inference_mode(False):  # so that a later call can use the result for training
        return make(*arguments, **named)
