"""Two small Transformers, joined by cross-attention (Vaswani et al. 2017, arXiv:1706.03762)."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from posenc import validate
from posenc.attention import Encoding
from posenc.models.block import Source
from posenc.models.transformer import Transformer


class EncoderDecoder(nn.Module):
    """Map a source and the target so far to logits for each next target token.

    Call it as ``model(source, target, source_mask=None)``, with token ids of shape
    ``(batch, length)``. ``source_mask`` is False at the source's padding, which goes on the right.
    The encoder uses ``encoding``, the decoder a copy of it, and cross-attention neither. To
    give the two different schemes, assign to ``encoder.encoding`` or ``decoder.encoding``.
    ``options`` go to ``Transformer``: ``dim``, ``heads``, ``layers``, ``placement``, ``residual``.
    """

    def __init__(self, vocab: int, encoding: Encoding = None, **options: Any) -> None:
        super().__init__()
        self.encoder = Transformer(vocab, encoding, **options)
        del self.encoder.head[1]  # keep only the norm: the decoder reads vectors, not logits
        twin = copy.deepcopy(encoding)
        self.decoder = Transformer(vocab, twin, causal=True, cross=True, **options)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "encoding":
            self.decoder.encoding = copy.deepcopy(value)  # first, as it refuses more
            self.encoder.encoding = value
        else:
            super().__setattr__(name, value)

    def encode(self, source: Tensor, source_mask: Tensor | None = None) -> Source:
        """Return what the decoder attends to."""
        mask = None
        if source_mask is not None:
            source, mask = (
                validate.tensor("source", source),
                validate.tensor("source_mask", source_mask),
            )
            if mask.shape != source.shape:
                raise ValueError(
                    f"source_mask must have the shape of source, {tuple(source.shape)}; "
                    f"got {tuple(mask.shape)}"
                )
            mask = mask[:, None, None]
        return Source(self.encoder(source, mask=mask), mask)

    def forward(self, source: Tensor, target: Tensor, source_mask: Tensor | None = None) -> Tensor:
        return self.decoder(target, source=self.encode(source, source_mask))

    @torch.no_grad()
    def generate(
        self,
        source: Tensor,
        prompt: Tensor,
        steps: int,
        *,
        cache: bool = True,
        source_mask: Tensor | None = None,
        mask: Tensor | None = None,
    ) -> Tensor:
        """Continue the target ``prompt`` for ``steps`` tokens, as ``Transformer.generate`` does."""
        encoded = self.encode(source, source_mask)
        return self.decoder.generate(prompt, steps, cache=cache, mask=mask, source=encoded)
