"""`measure` itself: check the request, fill in its defaults, and run each test."""

from collections.abc import Iterable
from typing import Any

from posenc import validate
from posenc.experiments.records import stamp
from posenc.hf import sources
from posenc.hf.inspection import inspect
from posenc.hf.measurement import lengths as choose
from posenc.hf.measurement.logits import evaluating, kind_of
from posenc.hf.measurement.loss import ENOUGH_TOKENS, measure_loss
from posenc.hf.measurement.passkey import measure_passkey
from posenc.hf.measurement.result import Measurement
from posenc.hf.measurement.text import Text


def measure(
    model: Any,
    tokenizer: Any,
    *,
    text: sources.Source | None = None,
    lengths: Iterable[int] | int | None = None,
    loss: bool = True,
    passkey: bool = True,
    depths: Iterable[float] | float | None = None,
    trials: int = 1,
    window: int | None = None,
    bin_width: int | None = None,
    seed: int = 0,
) -> Measurement:
    """Measure a language model's loss by position, and its recall of a key hidden in a long text.

    Args:
        model: A causal or a masked language model. It runs where it is, and is left as it was.
        tokenizer: Its tokenizer.
        text: A string or a UTF-8 file; by default, the library's three books of the Bible.
        lengths: In tokens. By default they go from a quarter of the trained length to twice it, but
            not past the model's limit or 12,288.
        loss: Whether to measure the loss.
        passkey: Whether to hide keys. A masked model is never asked for one.
        depths: Where to hide them, from 0 at the start of the text to 1 at its end. By default,
            0.1, 0.5 and 0.9; for lengths past 8,192, where a pass is slow, just 0.1 and 0.9.
        trials: How many keys to try at each length and depth. Each takes a pass.
        window: How many tokens the loss's control reads at a time, or 0 for no control.
        bin_width: How many positions each loss is the mean of.
        seed: Chooses the keys.
    """
    trials, seed = validate.whole("trials", trials), validate.whole("seed", seed, least=0)
    with evaluating(model):
        masked = kind_of(model) == "masked"
        _check_tokenizer(tokenizer, masked)
        if not loss and (masked or not passkey):
            raise ValueError("with loss=False, and no passkey for this model, nothing is measured")
        report = inspect(model)
        trained, limit = report.trained_length, report.max_length
        if lengths is None:
            lengths = choose.default_lengths(report.main.scaled_length or trained, limit)
        lengths = choose.checked_lengths(lengths, limit)
        longest = lengths[-1]
        depths = choose.default_depths(longest) if depths is None else _checked_depths(depths)
        window = choose.default_window(longest, trained) if window is None else window
        if window != 0:
            window = validate.whole("window", window, least=choose.SHORTEST // 2)
        width = choose.default_width(longest) if bin_width is None else bin_width
        width = validate.whole("bin_width", width)
        tokens = Text.of(text, tokenizer, max(longest, ENOUGH_TOKENS))
        _check_ids(model, tokens)

        losses = keys = None
        if loss:
            mask_id = tokenizer.mask_token_id if masked else None
            losses = measure_loss(model, tokens, mask_id, lengths, window, width)
        if passkey and not masked:
            keys = measure_passkey(model, tokenizer, tokens, lengths, depths, trials, seed)
            if not loss and not keys.lengths:
                raise ValueError(f"a passkey needs a length of at least {keys.short_length}")
    return Measurement(
        model=model.name_or_path or type(model).__name__,
        kind="masked" if masked else "causal",
        trained_length=trained,
        max_length=limit,
        source=tokens.name,
        lengths=lengths,
        seed=seed,
        loss=losses,
        passkey=keys,
        run=stamp() | {"device": str(model.device), "dtype": str(model.dtype).split(".")[1]},
    )


def _checked_depths(depths: Any) -> list[float]:
    given = depths if isinstance(depths, Iterable) else [depths]
    checked = sorted({validate.number("each depth", depth, least=0) for depth in given})
    if not checked or checked[-1] > 1:
        raise ValueError(f"depths must be one or more numbers from 0 to 1, got {depths!r}")
    return checked


def _check_tokenizer(tokenizer: Any, masked: bool) -> None:
    if not callable(tokenizer):
        raise TypeError(f"tokenizer must be the model's tokenizer, got {tokenizer!r:.60}")
    if masked and tokenizer.mask_token_id is None:
        raise ValueError("this model fills in masks, but its tokenizer has no mask token")


def _check_ids(model: Any, text: Text) -> None:
    if (text.ids >= model.get_input_embeddings().weight.shape[0]).any():
        raise ValueError("the tokenizer gives ids that the model lacks; is it this model's own?")
