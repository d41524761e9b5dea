"""Positions so irregular that nearly every pair has an offset of its own."""

import pytest
import torch
from oracles import looped_attention
from schemes import DIM, HEADS, build, tiny_blocks
from torch.testing import assert_close

import posenc


class Waves(posenc.ScoreEncoding):
    """All three terms, at any offset."""

    def __init__(self, heads):
        super().__init__()
        self.speeds = torch.randn(heads, 1, 2, dtype=torch.float64)

    def terms(self, offsets):
        angles = self.speeds * offsets[:, None]
        return posenc.Terms(angles.sum(-1).sin(), angles.sin(), angles.cos())


@pytest.mark.parametrize("heads", [1, 3])
@pytest.mark.parametrize("texts", [1, 2])
def test_equals_a_plain_loop(heads, texts):
    scheme, at = Waves(heads), 9 * torch.rand(texts, 6, dtype=torch.float64)
    q, k, v = torch.randn(3, 2, 3, 6, 2, dtype=torch.float64)

    def pair(head, q, k, v, m, n):
        angles = scheme.speeds[head % heads, 0] * (n - m)
        return q @ (k + angles.sin()) / 2**0.5 + angles.sum().sin(), v + angles.cos()

    out = posenc.attention(q[:, :, 1:], k, v, scheme, k_positions=at)
    for b in range(2):
        one = q[b : b + 1, :, 1:], k[b : b + 1], v[b : b + 1]
        assert_close(out[b : b + 1], looped_attention(*one, k_at=list(at[b % texts]), pair=pair))


@pytest.mark.parametrize("gradient", [False, True])
@pytest.mark.parametrize("make", [lambda: posenc.TransformerXL(1, 2), lambda: Waves(1)])
def test_memory_grows_with_the_pairs_and_no_faster(make, gradient):
    length = 200
    at = (length * torch.rand(length)).requires_grad_(gradient)
    q, k, v = torch.randn(3, 1, 1, length, 2, requires_grad=True)
    with torch.profiler.profile(profile_memory=True) as profile:
        posenc.attention(q, k, v, make(), k_positions=at).sum().backward()
    assert 0 < max(event.self_cpu_memory_usage for event in profile.events()) < 64 * length**2


@pytest.mark.parametrize("name", ["alibi", "transformer-xl"])
def test_positions_get_their_gradients_in_pieces(name):
    schemes, qkv, found = build(name), torch.randn(3, 2, HEADS, 11, DIM).double(), []
    at = (9 * torch.rand(11)).double().requires_grad_()
    for backend in ("auto", "reference"):
        with tiny_blocks():
            out = posenc.attention(*qkv, schemes, causal=True, k_positions=at, backend=backend)
        found.append(torch.autograd.grad(out.square().sum(), at))
    assert_close(*found)
