"""The schemes that a comparison knows by name, each sized to fit a budget."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from torch import nn

import posenc
from posenc.encodings.convolution import Convolution
from posenc.encodings.cope import CoPE
from posenc.encodings.fire import FIRE
from posenc.encodings.forgetting import Forgetting
from posenc.encodings.rotary.axial import AxialRotary, MultimodalRotary
from posenc.encodings.rotary.mixed import MixedRotary
from posenc.encodings.rotary.rerope import ReRoPE
from posenc.encodings.rotary.scalings import ProportionalScaling
from posenc.encodings.rotary.xpos import XPos
from posenc.encodings.timestep import Timestep
from posenc.experiments.budget import Budget
from posenc.experiments.diagonal import Diagonal
from posenc.models import PerLayer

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


def _in_each_layer(make: Callable[[Budget], nn.Module]) -> Scheme:
    return lambda b: PerLayer([make(b) for _ in range(b.layers)])


def _thirds(pairs: int) -> list[int]:
    return [len(range(axis, pairs, 3)) for axis in range(3)]


# Limits on distance lie well inside the training length, so that training reaches them.
MORE_SCHEMES: dict[str, Scheme] = {
    "xpos": lambda b: XPos(b.head_dim, layout="halves"),
    "rerope": lambda b: ReRoPE(b.head_dim, max(1, b.length // 2), layout="halves"),
    "proportional": lambda b: posenc.Rotary(
        b.head_dim, layout="halves", scaling=ProportionalScaling(0.5)
    ),
    "axial": lambda b: Diagonal(AxialRotary(b.head_dim, 2, layout="halves")),
    "interleaved-mrope": lambda b: Diagonal(
        MultimodalRotary(b.head_dim, _thirds(b.head_dim // 2), layout="halves", round_robin=True)
    ),
    "mixed": _in_each_layer(lambda b: Diagonal(MixedRotary(b.head_dim, b.heads, layout="halves"))),
    "fire": _in_each_layer(lambda b: FIRE(b.heads, threshold=b.length / 4)),
    "forgetting": _in_each_layer(lambda b: Forgetting(b.dim, b.heads)),
    "cope": _in_each_layer(lambda b: CoPE(b.head_dim, max(1, b.length // 4))),
    "convolution": lambda b: Convolution(b.dim, max(2, b.length // 4), causal=True),
    "timestep": lambda b: Timestep(b.dim),
}
