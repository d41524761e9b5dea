"""Watch a model's attention from outside: the queries, keys and mask of every layer."""

import inspect
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple
from unittest import mock

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

LENGTH = 23  # no other size of a model is likely to equal it
ENCODED = 3  # an encoder's tokens, which one family's decoder attends to along with its own
SQUARES = ((LENGTH, LENGTH), (LENGTH, LENGTH + ENCODED))
STACK = re.compile(r"(.*\.)?(layers?|h|blocks)")
ROTATES = re.compile(r"_?apply_\w*(rotary|rope)\w*")


class Seen(NamedTuple):
    layer: int
    q: Tensor  # (1, heads, LENGTH, head_dim)
    k: Tensor
    visible: Tensor  # (LENGTH, LENGTH)


class Watcher(TorchFunctionMode):
    """Notes the last square product before each softmax, and answers it with zeros.

    Attention is then uniform, so every layer has the same input however the positions are set.
    """

    def __init__(self) -> None:
        super().__init__()
        self.layer = -1
        self.seen: list[Seen] = []
        self.pair: tuple[Tensor, Tensor] | None = None

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result, name = func(*args, **(kwargs or {})), getattr(func, "__name__", "")
        if name in ("matmul", "__matmul__") and result.shape[2:] in SQUARES:
            self.pair = args[0], args[1].mT[:, :, :LENGTH]
            return torch.zeros_like(result)
        if name == "baddbmm" and result.shape[1:] == (LENGTH, LENGTH):
            self.pair = args[1][None], args[2].mT[None]
            return torch.zeros_like(result)
        if name == "softmax" and self.pair and result.shape[2:3] == (LENGTH,):
            self.seen.append(Seen(self.layer, *self.pair, result[0, 0, :, :LENGTH] > 0))
            self.pair = None
        return result


def layers_of(model: Any) -> nn.ModuleList:
    """The stack nearest to the top of the model; any others belong to its vision or audio."""
    stacks = {name: m for name, m in model.named_modules() if STACK.fullmatch(name)}
    return stacks[min(stacks, key=lambda name: name.count("."))]


def sections_of(model: Any) -> list[int] | None:
    """The pairs that follow each axis, if positions are coordinates."""
    found = next((m.mrope_section for m in model.modules() if hasattr(m, "mrope_section")), None)
    return found and list(next(iter(found.values())) if isinstance(found, dict) else found)


@torch.no_grad()
def watch(model: Any, positions: Tensor, more: dict[str, Any], rotating: bool) -> list[Seen]:
    """What each attention sees at `positions`, which are (LENGTH,) or (LENGTH, axes)."""
    watcher, rotated = Watcher(), set()
    tokens = torch.randint(5, 30, (1, LENGTH), generator=torch.Generator().manual_seed(0))
    inputs = {
        "input_ids": tokens,
        "attention_mask": torch.ones_like(tokens),
        "position_ids": positions[None] if positions.ndim == 1 else positions.T[:, None],
        "use_cache": False,
    }
    taken = inspect.signature(model.forward).parameters
    with ExitStack() as stack:
        for index, layer in enumerate(layers_of(model)):
            hook = layer.register_forward_pre_hook(lambda *_, i=index: setattr(watcher, "layer", i))
            stack.callback(hook.remove)
        for patch in () if rotating else _idle_rotations(model, lambda: rotated.add(watcher.layer)):
            stack.enter_context(patch)
        with watcher:
            model(**{key: value for key, value in inputs.items() if key in taken} | more)
    if rotated - {seen.layer for seen in watcher.seen}:
        raise NotImplementedError("a layer rotates, but its attention is not of the usual form")
    return watcher.seen


def _idle_rotations(model: Any, notify: Callable[[], None]) -> Iterator[Any]:
    """Patches that make each function that rotates return its queries and keys as they came."""

    def idle(rotate: Callable[..., Any]) -> Callable[..., Any]:
        def same(*args: Any, **kwargs: Any) -> Any:
            notify()
            result, given = rotate(*args, **kwargs), iter((*args, *kwargs.values()))
            results = result if isinstance(result, tuple) else (result,)
            found = [next(x for x in given if x.shape == out.shape) for out in results]
            return tuple(found) if isinstance(result, tuple) else found[0]

        return same

    code = sys.modules[type(model).__module__]
    for owner in (code, *{type(module) for module in model.modules()}):
        for name in filter(ROTATES.fullmatch, list(vars(owner))):
            same = idle(getattr(owner, name))
            yield mock.patch.object(owner, name, same if owner is code else staticmethod(same))
