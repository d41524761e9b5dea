"""Loss by position, beside a control: the same tokens, read in short windows.

Some pages are harder than others, and the control rises and falls with them. Only the gap between
the two is due to the position.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, product
from typing import Any

import torch
from torch import Tensor

from posenc.hf.measurement.logits import next_token_bits, score, vocabulary
from posenc.hf.measurement.text import Text
from posenc.progress import progress

ENOUGH_TOKENS = 8192  # a shorter length is averaged over several passages
MASK_EVERY = 7  # about the 15% that BERT is trained with
MARGIN = 0.5  # bits above the control, from which a model counts as worse

Span = tuple[int, int]
Read = Callable[[int, int], Tensor]  # one pass over a stretch of a passage: bits at each position


@dataclass(frozen=True)
class Loss:
    """The mean loss in each bin of positions, in bits per token.

    Attributes:
        edges: Where the bins start and end.
        bits: For each length that was read in one pass, the loss in its bins.
        control: The loss on the same tokens, read ``window`` at a time; empty if that is 0.
        window: How many tokens the control reads at a time.
        tokens: How many tokens each bin is the mean of.
        chance: The loss of a blind guess.
    """

    edges: list[int]
    bits: dict[int, list[float]]
    control: list[float]
    window: int
    tokens: list[int]
    chance: float

    @property
    def breaks_at(self) -> int | None:
        """The position from which the longest text stays over half a bit above the control."""
        start, bins = None, zip(self.edges, self.bits[max(self.bits)], self.control, strict=False)
        for edge, bits, control in reversed(list(bins)):
            if math.isnan(control):
                continue
            if bits <= control + MARGIN:
                break
            start = edge
        return start

    @property
    def valid(self) -> bool:
        """Whether the model predicts short texts clearly better than a blind guess does."""
        bits = [x for x in self.control or self.bits[min(self.bits)] if not math.isnan(x)]
        return sum(bits) < 0.9 * self.chance * len(bits)


def measure_loss(
    model: Any, text: Text, mask_id: int | None, lengths: Sequence[int], window: int, width: int
) -> Loss:
    """`mask_id` is None for a causal model."""
    longest, masked = max(lengths), mask_id is not None
    if not masked and not _depends_on_length(model):
        lengths = [longest]  # a shorter text would only repeat its first bins
    readings = max(1, ENOUGH_TOKENS // longest)
    if mask_id is None:
        reads = list(_causal_reads(model, text, longest, readings))
    else:
        reads = list(_masked_reads(model, text, longest, readings, mask_id))

    # A pass is (its curve, what it reads, the positions that count); the control's curve is 0.
    passes = [(0, *stretch) for stretch in _windows(longest, window, masked)]
    passes += [(length, (0, length), (0, length)) for length in lengths]
    found = {curve: torch.full((len(reads), longest), math.nan) for curve in (0, *lengths)}
    jobs = list(product(passes, range(len(reads))))
    for (curve, (start, stop), (first, last)), row in progress(jobs):
        found[curve][row, first:last] = reads[row](start, stop)[first - start : last - start]

    edges = sorted({*range(0, longest, width), *lengths})

    def by_bin(bits: Tensor, length: int) -> list[float]:
        return [float(bits[:, a:b].nanmean()) for a, b in pairwise(edges) if b <= length]

    return Loss(
        edges=edges,
        bits={length: by_bin(found[length], length) for length in lengths},
        control=by_bin(found[0], longest) if window else [],
        window=window,
        tokens=[int((~found[longest][:, a:b].isnan()).sum()) for a, b in pairwise(edges)],
        chance=math.log2(vocabulary(model)),
    )


def _windows(length: int, size: int, both_ways: bool) -> Iterator[tuple[Span, Span]]:
    """Each window, and the part of it that counts: the other quarter is only context."""
    if not size:
        return
    step = size - size // 4
    before = size // 8 if both_ways else size // 4
    for first in range(0, length, step):
        start = max(0, min(first - before, length - size))
        yield (start, min(start + size, length)), (first, min(first + step, length))


def _causal_reads(model: Any, text: Text, length: int, readings: int) -> Iterator[Read]:
    """The loss at a position is that of predicting the next token from there."""

    def read(passage: Tensor, start: int, stop: int) -> Tensor:
        body = passage[start : stop + 1 - len(text.opening)]
        return _scored(next_token_bits(model, torch.cat([text.opening, body])))

    for passage in text.passages(length + 1 - len(text.opening), readings):
        yield partial(read, passage)


def _masked_reads(model: Any, text: Text, length: int, readings: int, mask: int) -> Iterator[Read]:
    """The loss at a position is that of filling in its mask; NaN stands where there was none."""
    special = len(text.opening) + len(text.closing)

    def read(passage: Tensor, phase: int, start: int, stop: int) -> Tensor:
        index = torch.arange(start, stop - special)
        tokens = torch.cat([text.opening, passage[index], text.closing])
        at = (index % MASK_EVERY == phase % MASK_EVERY).nonzero()[:, 0] + len(text.opening)
        bits = torch.full(tokens.shape, math.nan)
        bits[at] = _scored(score(model, tokens.index_fill(0, at, mask), at, tokens[at])[0])
        return bits

    passages = text.passages(length - special, readings)
    # A text with few passages is read again, each time with other tokens masked.
    for turn in range(min(MASK_EVERY, readings // len(passages))):
        for number, passage in enumerate(passages):
            yield partial(read, passage, turn + number)


def _scored(bits: Tensor) -> Tensor:
    """A model that gives NaN has failed, and must not pass for a position without a score."""
    return bits.nan_to_num(math.inf, math.inf)


def _depends_on_length(model: Any) -> bool:
    """Whether a longer text changes how the model reads the first tokens."""
    kinds = str([getattr(module, "rope_type", None) for module in model.modules()])
    return "dynamic" in kinds or "longrope" in kinds
