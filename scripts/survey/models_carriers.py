"""What might carry position in a model, and how to silence it.

A name is only a suspicion. `models_schemes` keeps a scheme if the model can tell order by it alone.
"""

import copy
import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any
from unittest import mock

import torch
from torch import Tensor, nn

from survey.models_stacks import CONVOLUTIONS, Stack

# The first match counts.
TENSORS = {
    "rotary": r"inv_freq",
    "t5": r"relative_attention_bias|rel_attn_embed|gru_rel_pos",
    "window": r"relative_position_bias_table|continuous_position_bias_mlp",
    "deberta": r"rel_embeddings",
    "shaw": r"distance_embedding|pe_k",
    "transformer-xl": r"rel_attn\.r$|RelPositional|linear_pos|relative_k_proj",
    "unknown": r"rel(ative)?_\w*(pos|bias)",
    "learned": r"pos(itions?|ional)?_(emb|enc)|embed_positions|\bwpe\b",
}
WAVE_MODULE = r"Sine|Sinusoid"


def is_sinusoid(table: Tensor) -> bool:
    """Since sin² + cos² = 1, the mean square of a row is a half."""
    squares = table.detach().float().square()
    return bool(squares.max() <= 1.001 and abs(squares.mean(-1).median() - 0.5) < 0.02)


def tensors(modules: Mapping[str, nn.Module]) -> Iterator[tuple[str, str, Tensor]]:
    """The kind, name and value of each tensor whose name speaks of position."""
    for path, module in modules.items():
        if isinstance(module, CONVOLUTIONS):
            continue
        for own, value in {**vars(module), **module._parameters, **module._buffers}.items():
            if isinstance(value, Tensor) and value.is_floating_point():
                kind = _kind(f"{type(module).__name__} {path}.{own}", value)
                yield from [(kind, f"{path}.{own}", value)] if kind else []


def _kind(name: str, value: Tensor) -> str | None:
    kind = next((kind for kind, pattern in TENSORS.items() if re.search(pattern, name)), None)
    if kind != "learned" or value.is_meta:
        return kind
    if value.ndim < 2 or "conv" in name:
        return None
    # A frozen table of noise waits for a checkpoint's values, which could be anything.
    return "sinusoidal" if is_sinusoid(value) else "learned" if value.requires_grad else "unknown"


def modules(stack: Stack) -> Iterator[tuple[str, nn.Module]]:
    """The kind of each module that computes sinusoids, or that mixes neighbouring tokens."""
    stem = stack.stem()
    past_stem = stem is None and stack.unit != "pixels"
    for module in stack.modules().values():
        if re.search(WAVE_MODULE, type(module).__name__):
            yield "sinusoidal", module
        elif past_stem and isinstance(module, CONVOLUTIONS) and max(module.kernel_size) > 1:
            yield "convolution", module
        past_stem = past_stem or module is stem


def alibi_builders(model: nn.Module) -> list[tuple[Any, str]]:
    owners = model, sys.modules[type(model).__module__]
    names = ("build_alibi_tensor", "build_mpt_alibi_tensor", "_get_alibi_slopes")
    return [(owner, name) for owner in owners for name in names if hasattr(owner, name)]


def suspects(stack: Stack) -> list[str]:
    kinds = {kind for kind, _, _ in tensors(stack.modules())} | {k for k, _ in modules(stack)}
    return sorted(kinds | ({"alibi"} if alibi_builders(stack.model) else set()))


@torch.no_grad()
def enliven(model: nn.Module) -> None:
    """Draw large weights. Many tables start at zero, and would seem to play no part."""
    named = dict(model.named_modules())
    waves = {id(value) for kind, _, value in tensors(named) if kind == "sinusoidal"}
    for weight in model.parameters():
        if weight.is_floating_point() and id(weight) not in waves:
            if weight.ndim < 2:
                weight.add_(torch.rand_like(weight) / 2)
            else:
                weight.normal_(std=min(weight.shape[1:].numel() or 1, 256) ** -0.5)


@contextmanager
def silenced(stack: Stack, kinds: Collection[str]) -> Iterator[Stack]:
    """A copy of the stack in which these kinds of scheme give zeros."""
    stack = replace(stack, model=copy.deepcopy(stack.model))
    for kind, _, value in list(tensors(stack.modules())):
        if kind in kinds:
            value.data.zero_()
    for kind, module in modules(stack):
        if kind in kinds:
            module.register_forward_hook(lambda _, __, output: output * 0)
    with ExitStack() as patches:
        for owner, name in alibi_builders(stack.model) if "alibi" in kinds else []:
            patches.enter_context(mock.patch.object(owner, name, _zeroed(getattr(owner, name))))
        yield stack


def _zeroed(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda *args, **kwargs: function(*args, **kwargs) * 0
