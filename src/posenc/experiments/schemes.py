"""The schemes that a comparison knows by name, each sized to fit a budget."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from torch import nn

import posenc
from posenc.experiments.budget import Budget

Encoding: TypeAlias = nn.Module | Sequence[nn.Module | None] | None
Scheme: TypeAlias = Callable[[Budget], Encoding]

# The book's nine, which the recorded comparison holds.
SCHEMES: dict[str, Scheme] = {
    "none": lambda b: None,
    "sinusoidal": lambda b: posenc.Sinusoidal(b.dim),
    # Rows as large as the token embeddings. Those past the training length are never trained.
    "learned": lambda b: posenc.Learned(b.longest, b.dim, std=1),
    "linear-decay": lambda b: posenc.LinearDecay(b.length),
    "shaw": lambda b: posenc.Shaw(b.head_dim, max(1, b.length // 4)),
    # The buckets end at the training length, so that every one of them is trained.
    "t5": lambda b: posenc.T5Bias(
        b.heads, buckets=max(2, b.length // 2), max_distance=max(2, b.length), bidirectional=False
    ),
    "transformer-xl": lambda b: posenc.TransformerXL(b.heads, b.head_dim),
    "alibi": lambda b: posenc.ALiBi(b.heads),
    "rope": lambda b: posenc.Rotary(b.head_dim, layout="halves"),
}

MORE_SCHEMES: dict[str, Scheme] = {}
