"""The T5 family: the model still makes its own bias, but for each offset, not for each pair."""

import copy
from typing import Any

from torch import Tensor, nn
from transformers import AttentionInterface
from transformers.masking_utils import create_masks_for_generate
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS
from transformers.models.mt5.modeling_mt5 import MT5Attention, MT5Stack
from transformers.models.t5.modeling_t5 import T5Attention, T5Stack, eager_attention_forward
from transformers.models.umt5.modeling_umt5 import UMT5Attention, UMT5Stack

from posenc.encodings.relative import OffsetBias
from posenc.hf.patching import masks

STACKS = (T5Stack, MT5Stack, UMT5Stack)
NAME = "posenc_t5"


class Line(OffsetBias):
    """A bias that is already listed, as (heads, offsets), from the offset `first` on."""

    def __init__(self, line: Tensor, first: int, reach: int) -> None:
        super().__init__()
        self.line, self.first, self.reach = line, first, reach

    def at(self, offsets: Tensor) -> Tensor:
        return self.line.index_select(1, offsets - self.first)


class ByOffset:
    """What a patched attention layer does differently. It is mixed into each family's class."""

    def compute_bias(
        self, queries: int, keys: int, device: Any = None, past_seen_tokens: Any = 0
    ) -> Tensor | None:
        if not hasattr(self, "relative_attention_bias"):
            return None  # cross-attention
        for_each_pair = super().compute_bias  # type: ignore[misc]
        if queries == 1:
            return for_each_pair(queries, keys, device, past_seen_tokens)
        # The last query meets the lowest offset. With `queries - 1` more keys it meets them all.
        last = int(past_seen_tokens) + queries - 1
        return for_each_pair(1, last + queries, device, last)


class PatchedT5Attention(ByOffset, T5Attention):
    pass


class PatchedMT5Attention(ByOffset, MT5Attention):
    pass


class PatchedUMT5Attention(ByOffset, UMT5Attention):
    pass


PATCHED: dict[type, type] = {
    T5Attention: PatchedT5Attention,
    MT5Attention: PatchedMT5Attention,
    UMT5Attention: PatchedUMT5Attention,
}


def attend(
    layer: Any, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, **options: Any
) -> tuple[Tensor, Tensor | None]:
    """What transformers calls in place of its own attention."""
    if q.shape[2] == 1:
        name = layer.stock_config._attn_implementation
        stock = ALL_ATTENTION_FUNCTIONS.get_interface(name, eager_attention_forward)
        return stock(layer, q, k, v, mask, **options)
    bias = None
    if (line := options["position_bias"]) is not None:
        keys = line.shape[3] - q.shape[2] + 1  # a static cache has empty slots after these
        k, v = k[:, :, :keys], v[:, :, :keys]
        bias = Line(line[0, :, 0], 1 - keys, layer.relative_attention_max_distance)
    # A mask with a row for each query is the caller's own, and says itself who sees whom.
    causal = (
        layer.is_causal and options.get("is_causal", True) and (mask is None or mask.shape[2] == 1)
    )
    scale, dropout = options["scaling"], options["dropout"]
    return masks.attend(q, k, v, bias, mask, causal=causal, scale=scale, dropout=dropout), None


AttentionInterface.register(NAME, attend)


def check(stack: nn.Module) -> None:
    for layer in _attention_layers(stack):
        if type(layer) not in (*PATCHED, *PATCHED.values()):
            raise ValueError(f"cannot patch a T5 whose attention is {type(layer).__name__}")


def install(stack: nn.Module) -> None:
    for layer in _attention_layers(stack):
        if type(layer) in PATCHED:
            layer.__class__ = PATCHED[type(layer)]
            layer.stock_config, layer.config = layer.config, copy.copy(layer.config)
            layer.config._attn_implementation = NAME
    for layer in _attention_layers(stack, ("EncDecAttention",)):
        layer.has_relative_attention_bias = True  # or it would make a whole matrix of zeros
    masks.hook_once(stack, _shorten_masks)


def spare_generate_its_mask(model: nn.Module) -> None:
    """With a static cache, `generate` spreads the decoder's mask before any hook can see it."""
    for module in model.modules():
        if hasattr(module, "generate") and isinstance(getattr(module, "decoder", None), STACKS):
            module.create_masks_for_generate = _mask_for_generate  # type: ignore[assignment]


def _mask_for_generate(**arguments: Any) -> Any:
    if masks.several_tokens(arguments) is None:
        return create_masks_for_generate(**arguments)
    return arguments["attention_mask"]


def _attention_layers(
    stack: nn.Module, names: tuple[str, ...] = ("SelfAttention", "EncDecAttention")
) -> list[Any]:
    return [module for name, module in stack.named_modules() if name.endswith(names)]


def _shorten_masks(stack: Any, args: Any, kwargs: Any) -> tuple[tuple[()], dict[str, Any]]:
    given = masks.by_name(stack, args, kwargs)
    if given.get("output_attentions") or stack.config.output_attentions:
        raise ValueError(
            "a patched T5 never holds its attention weights, so it cannot output them. Load it "
            'again with attn_implementation="eager", and do not patch it'
        )
    if (tokens := masks.several_tokens(given)) is not None:
        for name in ("attention_mask", "encoder_attention_mask"):
            given[name] = masks.with_four_axes(given.get(name), tokens)
    return (), given
