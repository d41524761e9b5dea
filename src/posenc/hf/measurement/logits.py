"""A language model's predictions for a long text, a few positions at a time.

The text goes through in one pass, because dynamic NTK and LongRoPE would give other results for
chunks through a cache. Only the last step, from hidden states to logits, is cut into chunks: for
SmolLM2 at 8,192 tokens, all the logits would take 1.6 GB.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from posenc import validate

LOGITS_AT_ONCE = 2**23  # 32 MB
MASKED = ("ForMaskedLM", "ForPreTraining", "WithLMHeadModel")  # how such classes' names end


def token_losses(model: Any, tokens: Any) -> Tensor:
    """Return a causal language model's loss on each token after the first, in bits.

    Args:
        model: A transformers model with a language-model head.
        tokens: The ids of one text, ``(length,)``.
    """
    tokens = validate.tensor("tokens", tokens)
    if tokens.ndim != 1 or len(tokens) < 2 or tokens.is_floating_point():
        raise ValueError(f"tokens must be two or more ids in a row, got {tokens!r:.60}")
    with evaluating(model):
        if kind_of(model) != "causal":
            raise ValueError(f"{type(model).__name__} fills in masks; it predicts no next token")
        return next_token_bits(model, tokens.long())


def next_token_bits(model: Any, tokens: Tensor) -> Tensor:
    return score(model, tokens[:-1], slice(None), tokens[1:])[0]


def score(model: Any, tokens: Tensor, at: Tensor | slice, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Read `tokens`. Return each target's loss in bits, and whether it was the likeliest token."""
    bits, best, done = [], [], 0
    for logits in _chunks(model, tokens, at):
        wanted = targets[done : done + len(logits)].to(logits.device)
        bits.append(F.cross_entropy(logits.float(), wanted, reduction="none") / math.log(2))
        best.append(logits.argmax(1) == wanted)
        done += len(logits)
    return torch.cat(bits).cpu(), torch.cat(best).cpu()


def _chunks(model: Any, tokens: Tensor, at: Tensor | slice) -> Iterator[Tensor]:
    """The logits `at` some positions, as the model's own forward makes them.

    Some models scale or cap what their head gives. So each chunk takes the place of a short text's
    hidden states on their way into the head, and the model does the rest. Reading a short text also
    makes transformers' dynamic RoPE forget the long one.
    """
    held: list[Tensor] = []

    def hold(states: Tensor) -> Tensor:
        held.append(states[0, at])
        return states[:, :1]

    _logits(model, tokens, hold)
    if len(held) != 1:
        raise ValueError(f"cannot measure {type(model).__name__}: its head does not run on its own")
    for chunk in held[0].split(max(1, LOGITS_AT_ONCE // vocabulary(model))):
        yield _logits(model, tokens[:2], lambda _: chunk[None])  # noqa: B023 (called at once)


def _logits(model: Any, tokens: Tensor, swap: Callable[[Tensor], Tensor] = lambda x: x) -> Tensor:
    options = {"use_cache": False} if hasattr(model.config.get_text_config(), "use_cache") else {}
    with model.get_output_embeddings().register_forward_pre_hook(lambda _, x: swap(x[0])):
        return model(input_ids=tokens[None].to(model.device), return_dict=True, **options)[0][0]


def vocabulary(model: Any) -> int:
    return model.config.get_text_config().vocab_size


def kind_of(model: Any) -> str:
    """Whether a model is "causal" or "masked". Any other is refused, with the reason."""
    name = type(model).__name__
    if model.config.is_encoder_decoder or model.main_input_name != "input_ids":
        raise ValueError(why_not(name, model.config))
    if model.get_output_embeddings() is None:
        raise ValueError(
            f"{name} has no language-model head. If its checkpoint was trained with one, load it "
            "with AutoModelForCausalLM or AutoModelForMaskedLM"
        )
    tokens = torch.arange(5, 13) % vocabulary(model)
    whole = _logits(model, tokens)
    rounding = 100 * torch.finfo(model.dtype).eps * float(whole.nan_to_num(0, 0, 0).abs().max())

    def same(a: Tensor, b: Tensor) -> bool:
        return a.shape == b.shape and torch.allclose(a, b, 0, rounding, equal_nan=True)

    if not same(torch.cat(list(_chunks(model, tokens, slice(None)))), whole):
        raise ValueError(f"cannot measure {name}: its head does not treat each token on its own")
    if any(type(module).__name__.endswith(MASKED) for module in model.modules()):
        return "masked"
    if not same(_logits(model, tokens[:4].repeat(2))[:4], whole[:4]):
        raise ValueError(
            f"{name} sees the tokens that it is to predict; load it with AutoModelForMaskedLM"
        )
    return "causal"


def why_not(name: str, config: Any) -> str:
    what = "is an encoder-decoder" if config.is_encoder_decoder else "is not a language model"
    return (
        f"{name} {what}; measure takes a causal model such as GPT-2, or a masked one such as BERT"
    )


@contextmanager
def evaluating(model: Any) -> Iterator[None]:
    """No dropout and no gradients within this block. Each module then gets its own mode back."""
    if not isinstance(model, torch.nn.Module) or not hasattr(model, "get_output_embeddings"):
        raise TypeError(
            f"model must be a loaded transformers model, got {model!r:.60}. For a name or a "
            "folder, call measure_checkpoint"
        )
    modes = {module: module.training for module in model.modules()}
    try:
        model.eval()
        with torch.no_grad():
            yield
    finally:
        for module, mode in modes.items():
            module.training = mode
