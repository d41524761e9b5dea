"""Between transformers' masks and ours.

transformers spreads a (batch, keys) mask over all the queries, but passes on any mask that already
has four axes. So a hook hands it (batch, 1, 1, keys), and no config has to change: a config may be
shared with models that are not patched.
"""

import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from posenc import attention, runtime, validate

HIDDEN = -9000  # an additive mask hides a key with -10000, or with anything lower


def hook_once(stack: nn.Module, hook: Callable[..., Any]) -> None:
    if hook not in stack._forward_pre_hooks.values():
        stack.register_forward_pre_hook(hook, with_kwargs=True)


def by_name(stack: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """All the arguments of a call of `stack`, as keywords."""
    names = list(inspect.signature(type(stack).forward).parameters)[1:] if args else []
    return dict(zip(names, args, strict=False)) | kwargs


def several_tokens(arguments: dict[str, Any]) -> Tensor | None:
    """The call's input, unless it is one token: that needs no matrix, and is left to the model."""
    for name in ("input_ids", "inputs_embeds"):
        if (tokens := arguments.get(name)) is not None and tokens.shape[1] > 1:
            return tokens
    return None


def with_four_axes(mask: Tensor | None, tokens: Tensor) -> Tensor:
    if mask is None:
        return torch.ones(1, 1, 1, 1, dtype=torch.bool, device=tokens.device)
    return mask.to(tokens.device, torch.bool)[:, None, None] if mask.ndim == 2 else mask


def attend(
    q: Tensor, k: Tensor, v: Tensor, bias: nn.Module | None, mask: Tensor | None, **options: Any
) -> Tensor:
    """Attention under one of transformers' masks, as (batch, queries, heads, head_dim)."""
    if mask is not None:
        mask = _as_booleans(mask[..., : k.shape[2]])
        if mask.is_cpu and runtime.readable(mask) and mask.all():  # a GPU would have to wait
            mask = None
    return attention(q, k, v, bias, mask=mask, **options).transpose(1, 2)


def _as_booleans(mask: Tensor) -> Tensor:
    if not mask.is_floating_point():
        return mask
    message = "a patched model's additive mask may hold only 0, or -inf to hide a key"
    return validate.values(mask == 0, (mask != 0) & (mask > HIDDEN), message)
