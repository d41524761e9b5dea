import itertools
import math
from unittest import mock

import mpmath
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from oracles import looped_attention
from torch.testing import assert_close
from transformers import BloomConfig, SwinConfig, SwinModel, T5Config
from transformers.models.bloom.modeling_bloom import BloomAttention, build_alibi_tensor
from transformers.models.t5.modeling_t5 import T5Attention

from posenc import (
    ALiBi,
    LinearDecay,
    OffsetBias,
    T5Bias,
    WindowBias,
    attention,
    attention_weights,
    grid_positions,
)


def split(x, heads):
    return x.unflatten(-1, (heads, -1)).transpose(1, 2)


def merge(x):
    return x.transpose(1, 2).flatten(2)


def test_linear_decay_is_the_normalised_line():
    flat = torch.zeros(1, 2, 6, 1)
    line = torch.tensor([[max(0, 1 - abs(n - m) / 4) for n in range(6)] for m in range(6)])
    weights = attention_weights(flat, flat, LinearDecay(4))
    assert_close(weights[0, 1], line / line.sum(1, keepdim=True))


@pytest.mark.parametrize("backend", ["auto", "reference"])
def test_a_query_beyond_the_decay_gives_zeros(backend):
    q = torch.randn(1, 1, 1, 4, requires_grad=True)
    out = attention(q, q, q, LinearDecay(4), q_positions=[9], backend=backend)
    assert (out == 0).all()
    assert torch.autograd.grad(out.sum(), q)[0].isfinite().all()


@pytest.mark.parametrize(("heads", "powers"), [(8, range(1, 9)), (6, [2, 4, 6, 8, 1, 3]), (1, [8])])
def test_alibi_slopes(heads, powers):
    assert ALiBi(heads).slopes.tolist() == [2.0**-power for power in powers]


@given(st.integers(1, 112))
def test_alibi_slopes_are_blooms(heads):
    theirs = build_alibi_tensor(torch.ones(1, 2), heads, torch.float32)[:, 0, 1]
    assert_close(ALiBi(heads).half().slopes, theirs)


def test_alibi_keeps_far_neighbours_apart():
    bias = ALiBi(8).bfloat16().bias([10_001], [9_999, 10_000, 10_001, 10_002])
    assert bias[0, 0].tolist() == [-1, -0.5, 0, -0.5]
    assert ALiBi(8).bias([2**24 + 1], [2**24 + 0.5])[0].item() == -0.25


def test_alibi_in_blooms_attention():
    config = BloomConfig(hidden_size=24, n_head=6, attn_implementation="eager")
    theirs, x = BloomAttention(config, layer_idx=0).eval(), torch.randn(2, 9, 24)
    alibi = build_alibi_tensor(torch.ones(2, 9), 6, torch.float32)
    future = torch.full((1, 1, 9, 9), -torch.inf).triu(1)
    expected = theirs(x, torch.zeros_like(x), alibi, future)[0]
    q, k, v = theirs.query_key_value(x).view(2, 9, 6, 3, 4).permute(3, 0, 2, 1, 4)
    assert_close(theirs.dense(merge(attention(q, k, v, ALiBi(6), causal=True))), expected)


def test_t5_buckets():
    assert T5Bias(1).bucket([-16, -64, -90, -91, 1, 16]).tolist() == [10, 14, 14, 15, 17, 26]


@pytest.mark.parametrize("bidirectional", [True, False])
@pytest.mark.parametrize(("buckets", "distance"), [(32, 128), (320, 800), (32, 256)])
def test_t5_buckets_are_hugging_faces(buckets, distance, bidirectional):
    offsets = torch.arange(-2000, 2000)
    theirs = T5Attention._relative_position_bucket(offsets, bidirectional, buckets, distance)
    ours = T5Bias(1, buckets=buckets, max_distance=distance, bidirectional=bidirectional)
    assert torch.equal(ours.bucket(offsets), theirs)


@given(st.integers(2, 40), st.integers(1, 300))
def test_t5_edges_do_not_slip(buckets, extra):
    exact, limit = buckets // 2, buckets // 2 + extra
    scheme = T5Bias(1, buckets=buckets, max_distance=limit, bidirectional=False)

    def bucket(distance):
        steps = mpmath.log(mpmath.mpf(distance) / exact, mpmath.mpf(limit) / exact) * (
            buckets - exact
        )
        return min(buckets - 1, exact + int(steps + mpmath.mpf("1e-25")))

    distances = torch.arange(exact, limit + 3)
    assert scheme.bucket(-distances).tolist() == [bucket(d) for d in distances.tolist()]


@pytest.mark.parametrize("decoder", [False, True])
def test_t5_in_t5s_attention(decoder):
    config = T5Config(d_model=16, d_kv=4, num_heads=4, is_decoder=decoder)
    config._attn_implementation = "eager"
    theirs = T5Attention(config, has_relative_attention_bias=True, layer_idx=0).eval()
    ours, x = T5Bias(4, bidirectional=not decoder), torch.randn(1, 150, 16)
    ours.load_state_dict(theirs.relative_attention_bias.state_dict())
    assert_close(ours.bias(150, 150), theirs.compute_bias(150, 150)[0])
    q, k, v = (split(project(x), 4) for project in (theirs.q, theirs.k, theirs.v))
    assert_close(theirs.o(merge(attention(q, k, v, ours, scale=1))), theirs(x)[0])


def test_window_in_swins_attention():
    config = SwinConfig(image_size=16, embed_dim=12, depths=[1], num_heads=[3], window_size=4)
    theirs = SwinModel(config).eval().encoder.layers[0].blocks[0].attention
    ours, x = WindowBias(3, (4, 4)), torch.randn(2, 16, 12)
    table = theirs.relative_position_bias.relative_position_bias_table
    ours.load_state_dict({"weight": table.data.normal_()})
    q, k, v = (split(project(x), 3) for project in (theirs.q_proj, theirs.k_proj, theirs.v_proj))
    assert_close(theirs.o_proj(merge(attention(q, k, v, ours))), theirs(x)[0])


@pytest.mark.parametrize(
    ("window", "shape"), [((7, 7), (3, 3)), ((2, 3, 4), (2, 3, 4)), ((3, 5), (2, 4))]
)
def test_window_gives_the_bias_of_the_true_offsets(window, shape):
    scheme, cells = WindowBias(2, window).double(), list(itertools.product(*map(range, shape)))
    scheme.weight.data.normal_()
    q, k, v = torch.randn(3, 1, 2, len(cells), 4).double()

    def pair(head, q, k, v, m, n):
        offset = [b - a + size - 1 for a, b, size in zip(m, n, window, strict=True)]
        return q @ k / 2 + scheme.grid[head][tuple(offset)], v

    expected = looped_attention(q, k, v, k_at=cells, pair=pair)
    assert_close(attention(q, k, v, scheme, k_positions=grid_positions(shape) + 100), expected)
    last = attention(q[:, :, -2:], k, v, scheme, k_positions=cells)
    assert_close(last, expected[:, :, -2:])


def test_window_resizing_keeps_each_axis():
    scheme = WindowBias(1, (2, 3))
    scheme.weight.data = torch.tensor([1.0, 0, -1]).repeat_interleave(5)[:, None]
    grid = scheme.resized((4, 2)).grid[0]
    assert_close(grid, grid[:, :1].expand(7, 3))
    assert grid[0, 0] < -0.9 < 0.9 < grid[6, 0]
    assert abs(grid[3, 0]) < 1e-6
    assert torch.equal(scheme.resized((2, 3)).bias(6, 6), scheme.bias(6, 6))


def test_a_bias_of_ones_own():
    class Gaussian(OffsetBias):
        def at(self, offsets):
            return -(offsets[None] ** 2) / 8

    q, k, v = torch.randn(3, 1, 2, 5, 4).double()
    at = [0, 0.5, 2, 2.25, 4]
    pair = lambda head, q, k, v, m, n: (q @ k / 2 - (n - m) ** 2 / 8, v)  # noqa: E731
    expected = looped_attention(q, k, v, k_at=at, pair=pair)
    assert_close(attention(q, k, v, Gaussian(), k_positions=at), expected)


X = torch.zeros(1, 4, 9, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: attention(X, X, X, ALiBi(8)), "q has 4 heads.*built for 8"),
        (lambda: attention(X, X, X, T5Bias(4), k_positions=[math.pi] * 9), "whole numbers"),
        (lambda: attention(X, X[:, :, :2], X[:, :, :2], ALiBi(4)), "pass q_positions"),
        (lambda: attention(X, X, X, WindowBias(4, (7, 7))), "grid_positions"),
        (lambda: attention(X, X, X, WindowBias(4, (3, 3)), k_positions=[1] * 9), "coordinates"),
        (lambda: WindowBias(4, (2, 5)).bias([[0, 0]], [[2, 0]]), r"\[2, 0\] apart"),
        (lambda: ALiBi(4).bias([[0, 1]], 3), "q_positions must have shape"),
        (lambda: T5Bias(4, max_distance=8), "max_distance must be at least 9"),
        (lambda: ALiBi(0), "heads must be at least 1"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("positions", [range(16), range(0, 16 * 10**7, 10**7)])
def test_a_far_reach_is_not_listed_beyond_the_offsets_in_use(positions):
    t5, q = T5Bias(8, max_distance=10**9), torch.zeros(1, 8, 16, 4)
    with mock.patch.object(t5, "at", wraps=t5.at) as at:
        out = attention(q, q, torch.eye(16).expand(1, 8, 16, 16), t5, k_positions=positions)
    assert max(len(call.args[0]) for call in at.call_args_list) <= 16 * 16
    assert_close(out[0], t5.bias(positions, positions).softmax(-1))


def test_linear_decay_has_finite_gradients_beyond_its_length():
    at = torch.tensor([0.0, 1.5, 3.0, 9.0], requires_grad=True)
    out = attention(*torch.randn(3, 1, 1, 4, 2), LinearDecay(3), k_positions=at)
    (gradient,) = torch.autograd.grad(out.sum(), at)
    assert gradient.isfinite().all()
    assert gradient.any()


def test_resizing_a_window_can_antialias_and_pass_gradients():
    window = WindowBias(2, (7, 7))
    table = window.weight.T.view(1, 2, 13, 13)
    expected = torch.nn.functional.interpolate(table, (5, 5), mode="bicubic", antialias=True)
    assert_close(window.resized((3, 3), antialias=True).weight, expected[0].flatten(1).T)
    assert torch.autograd.grad(window.resized_weight((3, 3)).sum(), window.weight)[0].any()
