"""What can be said of a scheme without training it."""

from dataclasses import astuple, dataclass
from itertools import pairwise

import torch
from torch import Tensor

from posenc import validate
from posenc.experiments.probe import Probe, by_layer
from posenc.experiments.schemes import Encoding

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
    scheme: Encoding,
    length: int = 1024,
    *,
    heads: int | None = None,
    head_dim: int | None = None,
    dim: int | None = None,
) -> Examination:
    """Return the ``Examination`` of a scheme, or a list of them, over positions ``0..length-1``.

    An input code is scored by the dot product of two codes; any other scheme by attention's score
    when every query and key is all ones. A scheme with parameters is judged as it stands, so an
    untrained one may decay by chance. It is left unchanged. ``heads`` and ``head_dim`` default to
    the scheme's own, or to 8 and 64. ``dim``, the width of the layer's input, defaults to the
    scheme's own, or to their product.
    """
    length, found = validate.whole("length", length, least=2 * NEAR), []
    for parts in by_layer(scheme):
        probe = Probe.of(parts, heads, head_dim, dim)
        try:
            found.append(_examined(probe.cast(torch.float64), length))
        except RuntimeError:  # it insists on float32, as by feeding offsets.float() to a Linear
            found.append(_examined(probe.cast(torch.float32), length))
    return Examination(*map(all, zip(*map(astuple, found), strict=True)))


def _examined(probe: Probe, length: int) -> Examination:
    everywhere = torch.arange(length)
    codes = probe.codes(length) if probe.inputs else torch.empty(length, 0)
    first, last = (
        _scores(probe, codes, NEAR, at) for at in (everywhere[:NEAR], everywhere[-NEAR:])
    )
    by_distance = _scores(probe, codes, 1, everywhere)[:, 0].flip(-1)
    bands = [by_distance[:, 2**n : 2 ** (n + 1)].mean() for n in range((length - 1).bit_length())]
    falls = [(near - far).nan_to_num() for near, far in pairwise(bands)]
    return Examination(
        shift_invariant=_same(first, last),
        symmetric=_same(first, first.mT),
        decaying=bool(min(falls) > -ROUNDING and max(falls) > ROUNDING),
        distinct=_distinct(probe, codes),
        bfloat16=_survives_bfloat16(probe, length),
    )


def _same(one: Tensor, other: Tensor) -> bool:
    size = float(one.nan_to_num(neginf=0).abs().max())
    return torch.allclose(one, other, rtol=0, atol=ROUNDING * size)


def _scores(probe: Probe, codes: Tensor, queries: int, at: Tensor) -> Tensor:
    """Of the last few tokens at the positions `at` for all of them, as (heads, queries, keys)."""
    of_codes = (codes[at[-queries:]] @ codes[at].T)[None]
    if probe.inputs and not probe.inside:
        return of_codes
    q, x = torch.ones(1, probe.heads, queries, probe.head_dim), torch.ones(1, 1, probe.dim)
    return of_codes + probe.scores(probe.call(q, q[:, :, :1], x, at))[0]


def _distinct(probe: Probe, codes: Tensor) -> bool:
    # One score can agree with another by chance, so ask with several different queries.
    generator, length = torch.Generator().manual_seed(0), len(codes)
    q, k = torch.randn(2, 4, probe.heads, 1, probe.head_dim, generator=generator, dtype=probe.dtype)
    x = torch.randn(4, 1, probe.dim, generator=generator)
    seen = codes
    if probe.inside:
        scores = probe.scores(probe.call(q, k, x, torch.arange(length)))
        seen = torch.cat([codes, scores.flatten(0, 2).T], dim=1)
    far = seen[: length // 2].double().round(decimals=8)
    return far.numel() > 0 and len(far.unique(dim=0)) == len(far)


def _survives_bfloat16(probe: Probe, length: int) -> bool:
    generator, at = torch.Generator().manual_seed(0), torch.arange(length - NEAR, length)
    q, k = torch.randn(2, 1, probe.heads, NEAR, probe.head_dim, generator=generator).bfloat16()
    x = torch.randn(1, NEAR, probe.dim, generator=generator).bfloat16()

    def results(probe: Probe) -> list[Tensor]:
        weights = probe.weights(probe.call(q, k, x, at))
        return [weights, probe.codes(length)[at]] if probe.inputs else [weights]

    exact = results(probe)
    try:
        rounded = results(probe.cast(torch.bfloat16))
    except RuntimeError:  # it does not even run
        return False
    pairs = zip(rounded, exact, strict=True)
    return all((ours - true).abs().max() <= 0.05 * true.abs().max() for ours, true in pairs)
