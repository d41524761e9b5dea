"""What can be said of a scheme without training it."""

import copy
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from posenc import validate
from posenc import formula
from posenc.attention import attention_weights
from posenc.arguments import checked_call, checked_schemes
from posenc.encodings.base import GridEncoding, InputEncoding

NEAR = 32  # how many positions the checks of invariance, symmetry and rounding look at
ROUNDING = 1e-5  # scores closer than this, relative to their size, count as equal


@dataclass(frozen=True)
class Examination:
    """Five properties of the score between two tokens that differ only in position.

    Attributes:
        shift_invariant: The first 32 positions score as the last 32 do.
        symmetric: Exchanging the query's and the key's positions changes nothing.
        decaying: The mean score of the keys 1, 2–3, 4–7, … places back never rises, and does fall.
        distinct: No two keys in the far half of the text look the same to the last query.
        bfloat16: Cast to bfloat16, the scheme stays within 5% of itself at the last 32 positions.
    """

    shift_invariant: bool
    symmetric: bool
    decaying: bool
    distinct: bool
    bfloat16: bool


@torch.no_grad()
def examine(
    scheme: nn.Module | None,
    length: int = 1024,
    *,
    heads: int | None = None,
    head_dim: int | None = None,
) -> Examination:
    """Return the ``Examination`` of a scheme for sequences, over positions ``0..length-1``.

    An input code is scored by the dot product of two codes; any other scheme by attention's score
    when every query and key is all ones. A scheme with parameters is judged as it stands, so an
    untrained one may decay by chance. It is left unchanged. ``heads`` and ``head_dim`` default to
    the scheme's own, or to 8 and 64.
    """
    if isinstance(scheme, GridEncoding) or getattr(scheme, "axes", None) is not None:
        raise TypeError(
            f"scheme must be one for sequences, but {type(scheme).__name__} is for grids"
        )
    if scheme is not None and not isinstance(scheme, nn.Module):
        raise TypeError(f"scheme must be a module such as ALiBi(8), or None; got {scheme!r}")
    length = validate.whole("length", length, least=2 * NEAR)
    heads = validate.whole("heads", getattr(scheme, "heads", 8) if heads is None else heads)
    if head_dim is None:
        head_dim = getattr(scheme, "head_dim", getattr(scheme, "dim", 64))
    shape, everywhere = (heads, validate.whole("head_dim", head_dim)), torch.arange(length)
    exact = _cast(scheme, torch.float64)
    first, last = (_scores(exact, shape, at, at) for at in (everywhere[:NEAR], everywhere[-NEAR:]))
    by_distance = _scores(exact, shape, everywhere[-1:], everywhere)[:, 0].flip(-1)
    bands = [by_distance[:, 2**n : 2 ** (n + 1)].mean() for n in range((length - 1).bit_length())]
    falls = [(near - far).nan_to_num() for near, far in pairwise(bands)]
    return Examination(
        shift_invariant=_same(first, last),
        symmetric=_same(first, first.mT),
        decaying=bool(min(falls) > -ROUNDING and max(falls) > ROUNDING),
        distinct=_distinct(exact, shape, length),
        bfloat16=_survives_bfloat16(scheme, shape, everywhere[-NEAR:]),
    )


def _cast(scheme: nn.Module | None, dtype: torch.dtype) -> nn.Module | None:
    return None if scheme is None else copy.deepcopy(scheme).to("cpu", dtype).eval()


def _same(one: Tensor, other: Tensor) -> bool:
    size = float(one.nan_to_num(neginf=0).abs().max())
    return torch.allclose(one, other, rtol=0, atol=ROUNDING * size)


def _codes(scheme: InputEncoding, at: Tensor, dtype: torch.dtype = torch.float64) -> Tensor:
    return scheme(torch.zeros(1, len(at), scheme.dim, dtype=dtype), at)


def _scores(scheme: nn.Module | None, shape: tuple[int, int], q_at: Tensor, k_at: Tensor) -> Tensor:
    """As (heads, queries, keys)."""
    if isinstance(scheme, InputEncoding):
        return _codes(scheme, q_at) @ _codes(scheme, k_at).mT
    q, k = (torch.ones(1, shape[0], len(at), shape[1], dtype=torch.float64) for at in (q_at, k_at))
    return reference.unmasked_scores(checked_call(q, k, scheme, False, None, q_at, k_at, None))[0]


def _distinct(scheme: nn.Module | None, shape: tuple[int, int], length: int) -> bool:
    far = torch.arange(length // 2)
    if isinstance(scheme, InputEncoding):
        seen = _codes(scheme, far)[0]
    else:  # One score can agree with another by chance, so ask with several different queries.
        generator = torch.Generator().manual_seed(0)
        q, k = torch.randn(2, 4, shape[0], 1, shape[1], generator=generator, dtype=torch.float64)
        call = checked_call(
            q, k.expand(-1, -1, len(far), -1), scheme, False, None, [length - 1], far, None
        )
        seen = reference.unmasked_scores(call).flatten(0, 2).T
    return len(seen.round(decimals=8).unique(dim=0)) == len(far)


def _survives_bfloat16(scheme: nn.Module | None, shape: tuple[int, int], at: Tensor) -> bool:
    generator, results = torch.Generator().manual_seed(0), []
    q, k = torch.randn(2, 1, shape[0], len(at), shape[1], generator=generator).bfloat16()
    for dtype in (torch.float64, torch.bfloat16):
        cast = _cast(scheme, dtype)
        if isinstance(cast, InputEncoding):
            results.append(_codes(cast, at, dtype).double())
        else:
            results.append(
                attention_weights(q.to(dtype), k.to(dtype), cast, k_positions=at).double()
            )
    exact, rounded = results
    return bool((rounded - exact).abs().max() <= 0.05 * exact.abs().max())
