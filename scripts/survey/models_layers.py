"""Let one layer of a stack act alone, and see whether it can tell the order of the tokens."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from torch import Tensor, nn

from survey.models_stacks import Stack, overwrite, reverse

NOISE = 1e-4  # of the output's size; rounding stays well below it


def differ(a: Tensor, b: Tensor) -> bool:
    return bool((a - b).abs().max() > NOISE * a.abs().max())


def noticing_layers(stack: Stack, length: int) -> list[bool]:
    """Whether each layer can tell order alone. Two causal layers always can, from the mask."""
    noticed = []
    for layer in range(len(lists[0]) if (lists := layer_lists(stack)) else 1):
        with only_layer(stack, layer):
            usual = stack.run(length)
            if not differ(usual, stack.run(length, overwrite)):
                raise ValueError("its last token does not see the others, so order cannot show")
            noticed.append(differ(usual, stack.run(length, reverse)))
    return noticed


def around_layers(stack: Stack, length: int) -> list[Tensor]:
    """What the layers are given, and what comes out if they do nothing."""
    given: list[Tensor] = []
    with only_layer(stack, None, given):
        output = stack.run(length)
    return [*given[:1], output]


def layer_lists(stack: Stack) -> list[nn.ModuleList]:
    """The outermost lists that are as long as the stack is deep."""
    depth = getattr(stack.model.config, stack.layer_keys[0]) if stack.layer_keys else None
    depth = sum(depth) if isinstance(depth, (list, tuple)) else depth
    found: dict[str, nn.ModuleList] = {}
    for name, module in stack.modules().items():
        outermost = not name.startswith((*found, "feature_extractor", "backbone"))
        if outermost and isinstance(module, nn.ModuleList) and len(module) == depth:
            found[name] = module
    return list(found.values())


@contextmanager
def only_layer(stack: Stack, kept: int | None, given: list[Tensor] | None = None) -> Iterator[None]:
    """Make every other layer hand on its input. It still hands on any bias that it made."""

    def skip(_: nn.Module, args: Any, kwargs: Any, output: Any) -> Any:
        hidden = args[0] if args else kwargs["hidden_states"]
        if given is not None:
            given.append(hidden)
        return (hidden, *output[1:]) if isinstance(output, (tuple, list)) else hidden

    with ExitStack() as hooks:
        for layers in layer_lists(stack):
            for index, layer in enumerate(layers):
                if index != kept:
                    hooks.enter_context(layer.register_forward_hook(skip, with_kwargs=True))
        yield
