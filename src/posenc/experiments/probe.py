"""A scheme, applied to tokens that differ only in position."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor, nn

from posenc import formula, validate
from posenc.arguments import checked_schemes
from posenc.call import Call
from posenc.encodings.base import GridEncoding, InputEncoding
from posenc.encodings.stages import AttentionEncoding
from posenc.experiments.diagonal import Diagonal
from posenc.models import PerLayer
from posenc.settings import overrides


@dataclass(frozen=True)
class Probe:
    """The parts of a scheme, by where they act, with the sizes of the tensors to give them."""

    inputs: list[InputEncoding]
    inside: list[AttentionEncoding]
    heads: int
    head_dim: int
    dim: int
    dtype: torch.dtype = torch.float32

    @classmethod
    def of(
        cls, parts: list[nn.Module], heads: int | None, head_dim: int | None, dim: int | None
    ) -> Self:
        """A size that is None is read from the scheme."""
        inputs = [part for part in parts if isinstance(part, InputEncoding)]
        inside = checked_schemes([part for part in parts if part not in inputs])
        # `dim` is a head's width to a scheme that changes q and k, and x's width to any other.
        turning = [part for part in inside if overrides(part, AttentionEncoding, "change_qk")]
        others = [part for part in inside if part not in turning]
        heads = _size("heads", heads, _own(inside, "heads") or 8)
        own = _own(inside, "head_dim") or _own(turning, "dim") or _own(others, "dim")
        head_dim = _size("head_dim", head_dim, own or 64)
        dim = _size("dim", dim, _own(others, "dim") or heads * head_dim)
        inside = [Diagonal(part) if part.axes else part for part in inside]
        return cls(inputs, inside, heads, head_dim, dim)

    def cast(self, dtype: torch.dtype) -> Self:
        """A copy in `dtype`, on the CPU."""
        inputs, inside = copy.deepcopy((self.inputs, self.inside))
        for part in (*inputs, *inside):
            part.to("cpu", dtype).eval()
        return replace(self, inputs=inputs, inside=inside, dtype=dtype)

    def codes(self, length: int) -> Tensor:
        """What the input encodings make of one token, repeated, as (length, dim)."""
        x = torch.zeros(1, length, self.inputs[0].dim, dtype=self.dtype)
        # Zeros leave a code alone in the output, but show nothing of what is done to the tokens.
        x += any(_reads_tokens(part, x[:, :2]) for part in self.inputs)
        for part in self.inputs:
            x = part(x, torch.arange(length))
        return x[0]

    def call(self, q: Tensor, k: Tensor, x: Tensor, at: Tensor) -> Call:
        """The keys stand at the positions `at`, and the queries are the last of them."""
        q, k, x = (tensor.to(self.dtype) for tensor in (q, k, x))
        k, x = k.expand(-1, -1, len(at), -1), x.expand(-1, len(at), -1)
        causal = any(part.causal_only for part in self.inside)
        q_at = at[None, len(at) - q.shape[2] :]
        return Call(q, k, self.head_dim**-0.5, causal, x=x, q_at=q_at, k_at=at[None])

    def scores(self, call: Call) -> Tensor:
        """Scores whose softmax is in proportion to attention's weights."""
        scores, seen = formula.score(self.inside, call)
        assert seen.visible is not None
        scores = scores.where(seen.visible, -torch.inf)
        if not any(overrides(part, AttentionEncoding, "change_weights") for part in self.inside):
            return scores
        # To multiply a weight is to add a logarithm to its score.
        plain, changed = scores.softmax(-1), self.weights(call).clamp(min=0)
        gain = (changed / plain).log().where(plain > 0, -torch.inf)
        return scores + gain - gain.amax(-1, keepdim=True)

    def weights(self, call: Call) -> Tensor:
        return formula.weigh(self.inside, call)[0]


def by_layer(scheme: Any) -> list[list[nn.Module]]:
    """The parts that act in each layer: one list, unless a `PerLayer` is among them."""
    parts = _parts(scheme)
    counts = {len(part) for part in parts if isinstance(part, PerLayer)} or {1}
    if len(counts) > 1 or 0 in counts:
        raise ValueError(f"a PerLayer needs an entry for each layer, got {sorted(counts)} entries")
    return [
        _parts([part[layer] if isinstance(part, PerLayer) else part for part in parts])
        for layer in range(counts.pop())
    ]


def _parts(scheme: Any) -> list[nn.Module]:
    if scheme is None:
        return []
    if isinstance(scheme, (list, tuple, nn.ModuleList)):
        return [part for member in scheme for part in _parts(member)]
    if isinstance(scheme, GridEncoding):
        raise TypeError(
            f"scheme must be one for sequences, but {type(scheme).__name__} is for grids"
        )
    if not isinstance(scheme, (InputEncoding, AttentionEncoding, PerLayer)):
        raise TypeError(
            f"scheme must be a module such as ALiBi(8), a list of them, or None; got {scheme!r:.60}"
        )
    return [scheme]


def _own(parts: Sequence[nn.Module], size: str) -> int:
    return max((getattr(part, size, None) or 0 for part in parts), default=0)


def _size(name: str, given: int | None, default: int) -> int:
    return validate.whole(name, default if given is None else given)


def _reads_tokens(part: InputEncoding, zeros: Tensor) -> bool:
    """Whether it does more than add a code that is the same for every token."""
    at = torch.arange(zeros.shape[1])
    return not torch.allclose(part(zeros + 1, at), part(zeros, at) + 1)
