"""A Transformer's way in: token ids to vectors, and input codes to their place."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from posenc import validate
from posenc.arguments import checked_mask
from posenc.encodings.base import InputEncoding
from posenc.encodings.convolution import Convolution
from posenc.encodings.learned import Learned

USUAL_STD = 0.02  # of BERT's and GPT-2's embeddings


class Embedding(nn.Embedding):
    """Token vectors that start no larger than a learned table, which they would otherwise drown."""

    def __init__(self, vocab: int, width: int, codes: Sequence[InputEncoding]) -> None:
        size = max((_size(code) for code in codes), default=1)
        self.std = 1 if size > 0.5 else max(size, USUAL_STD)
        validate.table_size("vocab", vocab, width)
        super().__init__(vocab, width)

    def reset_parameters(self) -> None:
        nn.init.normal_(self.weight, std=self.std)

    def checked(self, tokens: Tensor) -> Tensor:
        tokens, vocab = validate.tensor("tokens", tokens), self.num_embeddings
        if tokens.is_floating_point():
            raise TypeError(f"tokens must be whole token ids, got {tokens.dtype}")
        if tokens.ndim != 2:
            raise ValueError(f"tokens must be (batch, length), got shape {tuple(tokens.shape)}")
        tokens = tokens.long()
        tokens = validate.values(
            tokens,
            (tokens < 0) | (tokens >= vocab),
            f"tokens must be from 0 to {vocab - 1}, since vocab={vocab}",
            lambda: f"; got {int(tokens.min())} to {int(tokens.max())}",
        )
        return tokens.to(self.weight.device)


def _size(code: InputEncoding) -> float:
    if not isinstance(code, Learned):
        return 1
    return (
        code.std
        if code.weight.is_meta
        else code.weight.detach().float().square().mean().item() ** 0.5
    )


def token_width(dim: int, codes: Sequence[InputEncoding], placement: str) -> int:
    """How many of the `dim` channels are left for the token's embedding."""
    for code in codes:
        if not isinstance(code, InputEncoding):
            raise TypeError(f"{type(code).__name__} is for grids; use it in a ViT")
        if placement != "add" and isinstance(code, Convolution):
            raise ValueError('a Convolution reads the tokens, so it needs placement="add"')
        if placement != "concat" and code.dim != dim:
            raise ValueError(f"encoding must have the model's width dim={dim}, got {code.dim}")
        if placement == "concat" and code.dim >= dim:
            raise ValueError(
                f"encoding must be narrower than dim={dim} to leave room for the token, "
                f"got width {code.dim}"
            )
    return dim - codes[0].dim if codes and placement == "concat" else dim


def place(
    codes: Sequence[InputEncoding],
    placement: str,
    x: Tensor,
    positions: Tensor | None,
    documents: Tensor | None,
    mask: Tensor | None = None,
) -> tuple[Tensor, Tensor | None]:
    """The first layer's input, and the code to add to each layer's queries, keys and values."""
    if not codes:
        return x, None
    coded = x if placement == "add" else x.new_zeros(x.shape[0], x.shape[1], codes[0].dim)
    for code in codes:
        if isinstance(code, Convolution):
            coded = code(coded, documents=_apart(documents, mask, x))
        else:
            coded = code(coded, positions)
    if placement == "qkv":
        return x, coded
    return coded if placement == "add" else torch.cat([x, coded], dim=-1), None


def _apart(documents: Tensor | None, mask: Tensor | None, x: Tensor) -> Tensor | None:
    """Ids that keep a convolution from reading across documents, or into the padding."""
    if mask is None:
        return documents
    if (ids := padding_apart(documents, mask, x)) is None:
        raise ValueError(
            "a Convolution cannot obey a mask that differs by query or head. Pass only the padding "
            "in mask, and the packing as documents"
        )
    return ids


def padding_apart(documents: Tensor | None, mask: Tensor | None, x: Tensor) -> Tensor | None:
    """The documents, with the padding as one more; or None, if `mask` is not just padding."""
    mask = None if mask is None else validate.tensor("mask", mask)
    if mask is None or any(size != 1 for size in mask.shape[-3:-1]):
        return None
    checked_mask(mask, x[:, None], x.shape[1])
    real = mask.to(x.device).reshape(-1, mask.shape[-1]).expand(-1, x.shape[1]).long()
    return real if documents is None else 2 * documents + real


def padding_as_documents(mask: Tensor, prompt: Tensor, length: int) -> Tensor:
    """0 at the padding and 1 at the text, for the prompt and on to `length` tokens."""
    real = validate.tensor("mask", mask).to(prompt.device)
    real = real[:, 0, 0] if real.ndim == 4 and real.shape[1:3] == (1, 1) else real
    if real.shape != prompt.shape or not ((real == 0) | (real == 1)).all():
        raise ValueError(
            f"mask must be True at the text and False at the padding, in the shape of prompt, "
            f"{tuple(prompt.shape)}; got {real.dtype} of shape {tuple(real.shape)}"
        )
    real = real.long()
    if (real.diff(dim=1) < 0).any() or not real[:, -1].all():
        raise ValueError("each text must end its row of prompt: put the padding on the left")
    return F.pad(real, (0, length - prompt.shape[1]), value=1)
