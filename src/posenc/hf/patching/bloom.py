"""BLOOM, whose attention takes no plug-in: a subclass stands in for it."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.models.bloom.modeling_bloom import BloomAttention, BloomModel, build_alibi_tensor

from posenc import ALiBi, runtime
from posenc.hf.patching import masks

STACKS = (BloomModel,)


class PatchedBloomAttention(BloomAttention):
    scheme: ALiBi

    def forward(  # type: ignore[override]
        self,
        hidden_states: Tensor,
        residual: Tensor,
        alibi: Tensor | None,
        attention_mask: Tensor,
        layer_past: Any = None,
        **options: Any,
    ) -> tuple[Tensor, Tensor | None]:
        """In a call that is ours, `alibi` holds what `_positions` made of the mask."""
        if alibi is not None and alibi.is_floating_point():
            stock = super().forward
            return stock(hidden_states, residual, alibi, attention_mask, layer_past, **options)
        q, k, v = self._reshape(self.query_key_value(hidden_states))
        if layer_past is not None:
            k, v = layer_past.update(k, v, self.layer_idx)
            keys = int(layer_past.get_seq_length(self.layer_idx))  # a static cache has more slots
            k, v = k[:, :, :keys], v[:, :, :keys]
        mixed = masks.attend(
            *(q, k, v, self.scheme, attention_mask),
            causal=True,
            k_positions=None if alibi is None else alibi[:, : k.shape[2]],
            dropout=self.attention_dropout.p if self.training else 0.0,
        )
        out = self.dense(mixed.flatten(2))
        return residual + F.dropout(out, self.hidden_dropout, self.training), None


def check(stack: Any) -> None:
    for layer in (block.self_attention for block in stack.h):
        if type(layer) not in (BloomAttention, PatchedBloomAttention):
            raise ValueError(f"cannot patch a BLOOM whose attention is {type(layer).__name__}")
        if layer.slow_but_exact and layer.pretraining_tp > 1:
            raise ValueError("cannot patch this BLOOM; load it with slow_but_exact=False")


def install(stack: Any) -> None:
    for layer in (block.self_attention for block in stack.h):
        layer.__class__ = PatchedBloomAttention
        layer.scheme = ALiBi(layer.num_heads)
        if hasattr(layer, "_old_forward"):  # where a device_map's hook keeps the method it wraps
            layer._old_forward = partial(PatchedBloomAttention.forward, layer)
    stack.build_alibi_tensor = _positions
    masks.hook_once(stack, _shorten_mask)


def _positions(mask: Tensor, heads: int, dtype: torch.dtype) -> Tensor | None:
    """BLOOM counts only unmasked tokens, which changes an offset only across a hole in the mask."""
    if mask.ndim == 2:  # a call that the hook left to the model
        return build_alibi_tensor(mask, heads, dtype)
    shown = mask[:, 0, 0]
    stretches = shown[:, 0] + (shown[:, 1:] & ~shown[:, :-1]).sum(1)
    if shown.shape[1] == 1 or (runtime.readable(shown) and (stretches <= 1).all()):
        return None
    return shown.cumsum(1)


def _shorten_mask(stack: nn.Module, args: Any, kwargs: Any) -> tuple[tuple[()], dict[str, Any]]:
    given, config = masks.by_name(stack, args, kwargs), stack.config
    tokens, mask = masks.several_tokens(given), given.get("attention_mask")
    if mask is not None and mask.ndim != 2:
        raise ValueError(f"BLOOM's attention_mask is (batch, keys), got {tuple(mask.shape)}")
    # Whoever asks for the weights asks for the whole matrix.
    wants_weights = given.get("output_attentions") or getattr(config, "output_attentions", False)
    if tokens is not None and not wants_weights and getattr(config, "is_causal", True):
        given["attention_mask"] = masks.with_four_axes(mask, tokens)
    return (), given
