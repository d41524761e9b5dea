"""The contract of a scheme inside attention: it overrides some stages of `posenc.formula`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from torch import Tensor

from posenc.call import Call
from posenc.settings import Configured

LATER_STAGES = ("change_scores", "change_weights", "change_output")


class AttentionEncoding(Configured):
    """A scheme to pass to ``attention``. A subclass overrides the stages that it needs.

    Each stage is given a ``Call``, and by default changes nothing. A scheme that overrides only
    ``change_qk`` runs on the fused kernel. One that overrides a later stage needs the whole matrix
    of scores, unless its class sets ``in_pieces = True``. That promises the same result from any
    few queries and just the keys that they see, and makes memory linear. Likewise
    ``tokenwise = True`` promises that ``change_qk`` treats each token alone, so that a ``KVCache``
    need not redo it.
    """

    axes: int | None = None  # for a scheme on a grid, how many coordinates a position has
    dynamic = False  # whether a longer text changes how its earlier tokens are encoded
    causal_only = False  # whether it is defined only for a query that cannot see ahead
    tokenwise = True  # whether change_qk treats each token alone, so that a cache need not redo it
    in_pieces = True

    def __init_subclass__(cls, **options: Any) -> None:
        """A promise about a stage does not pass to a subclass that rewrites the stage."""
        super().__init_subclass__(**options)
        for promise, stages in (("tokenwise", ["change_qk"]), ("in_pieces", LATER_STAGES)):
            if promise not in vars(cls):
                kept = all(_keeps(base, promise, stages) for base in cls.__bases__)
                setattr(cls, promise, kept and not any(stage in vars(cls) for stage in stages))

    def change_qk(self, q: Tensor, k: Tensor, call: Call) -> tuple[Tensor, Tensor]:
        """Return the queries and keys that are to meet."""
        return q, k

    def change_scores(self, scores: Tensor, call: Call) -> Tensor:
        """Return new ``(batch, heads, queries, keys)`` scores. Keys are hidden afterwards."""
        return scores

    def change_weights(self, weights: Tensor, scores: Tensor, call: Call) -> Tensor:
        """Return new weights, given the softmax of ``scores``. A hidden key scores ``-inf``."""
        return weights

    def change_output(self, out: Tensor, weights: Tensor, call: Call) -> Tensor:
        """Return a new ``(batch, heads, queries, head_dim)`` output."""
        return out

    def floats_per_pair(self, call: Call) -> int:
        """How many numbers it holds for each query and key, beyond a few copies of their scores."""
        return 0


def _keeps(base: type, promise: str, stages: Sequence[str]) -> bool:
    """A plain mixin that brings a stage has promised nothing."""
    return getattr(base, promise, not any(hasattr(base, stage) for stage in stages))


class QueryKeyEncoding(AttentionEncoding, ABC):
    """A change to each query and key before they meet.

    A subclass writes ``forward(x, positions)``, for ``x`` of shape
    ``(batch, heads, length, head_dim)`` and ``positions`` of shape ``(batch or 1, length)``.
    """

    tokenwise = True

    @abstractmethod
    def forward(self, x: Tensor, positions: Tensor) -> Tensor: ...

    def change_qk(self, q: Tensor, k: Tensor, call: Call) -> tuple[Tensor, Tensor]:
        q_at, k_at = (call.q_positions, call.k_positions) if self.axes else call.on_a_line()
        # Arithmetic with positions or parameters may have widened the dtype.
        return self(q, q_at).to(q.dtype), self(k, k_at).to(k.dtype)
