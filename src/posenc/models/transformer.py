"""A small Transformer over tokens."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn

from posenc import runtime, validate
from posenc.encodings.base import InputEncoding
from posenc.models.block import Block, Cache, Source
from posenc.positions import Positions, per_token


class Transformer(nn.Module):
    """Map ``(batch, length)`` token ids to ``(batch, length, vocab)`` logits.

    Call it as ``model(tokens, positions=None, mask=None)``, with ``mask`` as for ``attention``.
    Token embeddings start with unit variance, so that a sinusoid does not drown them. Give a
    learned table the same size, with ``std=1``.

    Args:
        vocab: How many different tokens there are.
        encoding: Any scheme for sequences, or None. All layers share it.
        dim: The width of a token's vector.
        heads: Attention heads in each layer.
        layers: How many layers.
        causal: Whether a token sees only itself and earlier ones.
        placement: Where an input code goes. ``"add"`` adds it to the embeddings; ``"concat"`` gives
            it ``encoding.dim`` of the ``dim`` channels; ``"qkv"`` adds it to the queries, keys and
            values of every layer, after their projections.
        residual: Whether each step adds to its input. Turn it off only to see what is lost.
        cross: Whether each layer also attends to a ``source``, as in ``EncoderDecoder``.
    """

    def __init__(
        self,
        vocab: int,
        encoding: nn.Module | None = None,
        *,
        dim: int = 64,
        heads: int = 4,
        layers: int = 2,
        causal: bool = False,
        placement: Literal["add", "concat", "qkv"] = "add",
        residual: bool = True,
        cross: bool = False,
    ) -> None:
        super().__init__()
        vocab, dim = validate.whole("vocab", vocab), validate.whole("dim", dim)
        self.placement = validate.one_of("placement", placement, ("add", "concat", "qkv"))
        self.encoding, self.causal, self.cross = encoding, causal, cross
        self.embed = nn.Embedding(vocab, _token_width(dim, encoding, placement))
        inside = None if isinstance(encoding, InputEncoding) else encoding
        self.blocks = nn.ModuleList(
            Block(dim, heads, inside, causal, cross, residual)
            for _ in range(validate.whole("layers", layers))
        )
        self.head = nn.Sequential(nn.LayerNorm(dim), nn.Linear(dim, vocab))

    def forward(
        self,
        tokens: Tensor,
        positions: Positions | None = None,
        mask: Tensor | None = None,
        source: Source | None = None,
    ) -> Tensor:
        return self.head(self.states(tokens, positions, mask, source)[-1])

    def states(
        self,
        tokens: Tensor,
        positions: Positions | None = None,
        mask: Tensor | None = None,
        source: Source | None = None,
    ) -> list[Tensor]:
        """Return the tokens' vectors before the first layer and after each one."""
        tokens = self._checked(tokens)
        where = None if positions is None else per_token(positions, len(tokens), tokens.shape[1])
        return self._run(tokens, where, where, mask, source, [None] * len(self.blocks))

    @torch.no_grad()
    def generate(
        self, prompt: Tensor, steps: int, *, cache: bool = True, source: Source | None = None
    ) -> Tensor:
        """Return ``prompt`` followed by ``steps`` more tokens, each the likeliest in its turn.

        With ``cache``, each step computes only the newest token; the result is the same. A dynamic
        RoPE scaling changes the earlier tokens too, so with one the cache is not used.
        """
        tokens = self._checked(prompt)
        if not self.causal:
            raise ValueError("generate needs a model built with causal=True")
        if not tokens.shape[1]:
            raise ValueError("prompt must hold at least one token, such as a start token")
        cache = cache and not getattr(self.encoding, "dynamic", False)
        caches, done = [Cache() if cache else None for _ in self.blocks], 0
        for _ in range(validate.whole("steps", steps, least=0)):
            new = torch.arange(done, tokens.shape[1], device=tokens.device)[None]
            last = self._run(tokens[:, done:], new, None, None, source, caches)[-1][:, -1:]
            done = tokens.shape[1] if cache else 0
            tokens = torch.cat([tokens, self.head(last).argmax(-1)], dim=1)
        return tokens

    def _run(
        self,
        tokens: Tensor,
        token_positions: Tensor | None,
        key_positions: Tensor | None,
        mask: Tensor | None,
        source: Source | None,
        caches: Sequence[Cache | None],
    ) -> list[Tensor]:
        if (source is not None) != self.cross:
            raise ValueError("source must be given if, and only if, the model has cross=True")
        x, layer_code = self.embed(tokens), None
        if isinstance(self.encoding, InputEncoding):
            code = self.encoding.code_for(x, token_positions)
            if self.placement == "add":
                x = x + code
            elif self.placement == "concat":
                x = torch.cat([x, code.expand(len(x), -1, -1)], dim=-1)
            else:
                layer_code = code
        states = [x]
        for block, cache in zip(self.blocks, caches, strict=True):
            states.append(block(states[-1], key_positions, mask, layer_code, source, cache))
        return states

    def _checked(self, tokens: Tensor) -> Tensor:
        tokens, vocab = validate.tensor("tokens", tokens), self.embed.num_embeddings
        if tokens.is_floating_point():
            raise TypeError(f"tokens must be whole token ids, got {tokens.dtype}")
        if tokens.ndim != 2:
            raise ValueError(f"tokens must be (batch, length), got shape {tuple(tokens.shape)}")
        if runtime.readable(tokens) and ((tokens < 0) | (tokens >= vocab)).any():
            raise ValueError(
                f"tokens must be from 0 to {vocab - 1}, since vocab={vocab}; "
                f"got {int(tokens.min())} to {int(tokens.max())}"
            )
        return tokens.long().to(self.embed.weight.device)


def _token_width(dim: int, encoding: nn.Module | None, placement: str) -> int:
    """How many of the `dim` channels are left for the token's embedding."""
    if not isinstance(encoding, InputEncoding):
        if placement != "add":
            raise ValueError(
                f"placement={placement!r} needs an input code such as Sinusoidal({dim}) as "
                f"encoding, got {encoding!r}"
            )
        return dim
    if placement == "concat":
        if encoding.dim >= dim:
            raise ValueError(
                f"encoding must be narrower than dim={dim} to leave room for the token, "
                f"got width {encoding.dim}"
            )
        return dim - encoding.dim
    if encoding.dim != dim:
        raise ValueError(f"encoding must have the model's width dim={dim}, got {encoding.dim}")
    return dim
