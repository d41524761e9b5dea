"""How PyTorch is running this code: eagerly, or under something that rules out shortcuts."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.compiler import is_compiling, is_exporting
from torch.func import debug_unwrap
from torch.jit import is_tracing


def exporting() -> bool:
    """Whether this call is being recorded, to run later at any length and without Python."""
    return is_exporting() or is_tracing()


def tracing() -> bool:
    """Whether this call is being compiled or exported."""
    return is_compiling() or is_tracing()


def transforming() -> bool:
    """Whether this runs under torch.vmap or torch.func, which need the formulas as written."""
    if tracing():
        return False
    try:
        _Probe.apply()
    except RuntimeError:
        return True
    return False


def known(fact: bool) -> bool:
    """Whether a fact about sizes holds at every length that the graph being traced will serve."""
    if not is_compiling():
        return fact
    from torch.fx.experimental.symbolic_shapes import statically_known_true  # slow to import

    return statically_known_true(fact)


def readable(x: Tensor) -> bool:
    """Whether Python may look at the values of `x`, and act on what it finds."""
    plain = not tracing() and type(x) in (Tensor, torch.nn.Parameter) and not x.is_meta
    return plain and debug_unwrap(x) is x


def transformed(*tensors: Tensor) -> bool:
    """Whether torch.func has hold of any of these: quicker to ask than `transforming`."""
    if not is_compiling():
        for x in tensors:
            if debug_unwrap(x) is not x:
                return True
    return False


def recording(modules: Iterable[torch.nn.Module], *tensors: Tensor | None) -> bool:
    """Whether autograd will record a call on these tensors and these modules' weights."""
    if not torch.is_grad_enabled():
        return False
    weights = (weight for module in modules for weight in module.parameters())
    return any(x is not None and x.requires_grad for x in chain(tensors, weights))


def carry_tangents(*tensors: Tensor | None) -> bool:
    """Whether forward-mode autograd follows any of these, which a custom operator would drop."""
    return not tracing() and any(
        x is not None and forward_ad.unpack_dual(x).tangent is not None for x in tensors
    )


def autocasting(x: Tensor) -> bool:
    """Whether autocast is on for the device of `x`, so that its neighbours' dtypes may differ."""
    return not x.is_meta and torch.is_autocast_enabled("cpu" if x.is_cpu else x.device.type)


def without_autocast(x: Tensor) -> AbstractContextManager[Any]:
    """Scores are summed in float32 at least: bfloat16 would round a bias of -1000 by up to 2."""
    return torch.autocast(x.device.type, enabled=False) if autocasting(x) else nullcontext()


class _Probe(torch.autograd.Function):
    """torch.func refuses a Function without `setup_context`: the only public sign that it is on."""

    @staticmethod
    def forward(ctx: Any) -> None:
        return None
