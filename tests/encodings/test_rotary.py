import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from oracles import exact_sinusoid
from torch.testing import assert_close

import posenc
from posenc import AxialRotary, MultimodalRotary, Rotary, attention, attention_weights
from posenc._fast import rotation

layouts = pytest.mark.parametrize("layout", ["interleaved", "halves"])
DYNAMIC = [
    posenc.DynamicNTKScaling(2, 8),
    posenc.LongRoPEScaling(4, 8, short_factor=[1, 1, 2, 2], long_factor=[1, 2, 3, 4]),
]


def exactly_rotated(x, positions, dim, layout):
    out = x.double().clone()
    for p, code in enumerate(exact_sinusoid(positions, dim)):
        for i, (sin, cos) in enumerate(code.view(-1, 2)):
            one, two = (2 * i, 2 * i + 1) if layout == "interleaved" else (i, i + dim // 2)
            a, b = x[..., p, one].double(), x[..., p, two].double()
            out[..., p, one], out[..., p, two] = a * cos - b * sin, a * sin + b * cos
    return out


@pytest.mark.parametrize(
    ("layout", "expected"),
    [("interleaved", [0.540302, 0.841471, 0, 0]), ("halves", [0.540302, 0, 0.841471, 0])],
)
def test_known_values(layout, expected):
    turned = Rotary(4, layout=layout)([[[[1.0, 0, 0, 0]]]], [1])
    assert_close(turned.flatten(), torch.tensor(expected))


@layouts
@given(
    st.lists(st.integers(0, 20_000_000), min_size=1, max_size=3),
    st.integers(1, 9),
    st.integers(0, 3),
)
def test_agrees_with_mpmath_after_a_cast(layout, positions, pairs, spare):
    x = torch.rand(2, 2, len(positions), 2 * pairs + spare)
    turned = Rotary(2 * pairs, layout=layout).bfloat16()(x, positions)
    assert (turned - exactly_rotated(x, positions, 2 * pairs, layout)).abs().max() < 2.5e-7


@layouts
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_is_rounded_once(layout, dtype, monkeypatch):
    monkeypatch.setattr(rotation, "BLOCK_VALUES", 64)
    x, positions = torch.randn(2, 2, 5, 8).to(dtype), [0, 256, 257, 100_000, 19_999_999]
    exact = exactly_rotated(x, positions, 8, layout).to(dtype)
    assert torch.equal(Rotary(8, layout=layout)(x, positions), exact)


@layouts
@pytest.mark.parametrize(
    "view",
    [lambda x: x.transpose(1, 2), lambda x: x.mT, lambda x: x[..., 1:], lambda x: x[..., ::2]],
)
def test_any_memory_layout(layout, view):
    x, rope = view(torch.randn(2, 8, 8, 8)), Rotary(4, layout=layout)
    assert_close(rope(x), exactly_rotated(x, range(8), 4, layout).float())


@layouts
def test_first_and_second_gradients(layout):
    rope = Rotary(4, layout=layout, scaling=posenc.YaRNScaling(4, 16))
    x = torch.randn(1, 2, 3, 5, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradgradcheck(lambda x: rope(x) ** 2, x)
    assert torch.autograd.gradcheck(rope, x)
    assert torch.autograd.gradcheck(rope, (x, torch.rand(3).double().requires_grad_()))


@pytest.mark.parametrize("scaling", [None, *DYNAMIC])
def test_no_stale_cache(scaling):
    rope, x = Rotary(8, layout="halves", scaling=scaling), torch.randn(1, 1, 4, 8)
    for start in (0, 5, 500, 20, 0):
        fresh = Rotary(8, layout="halves", scaling=scaling)
        assert torch.equal(rope(x, range(start, start + 4)), fresh(x, range(start, start + 4)))
    assert not rope.state_dict()


@pytest.mark.parametrize("scaling", DYNAMIC)
def test_dynamic_queries_and_keys_share_frequencies(scaling):
    rope, (q, k) = Rotary(8, layout="halves", scaling=scaling), torch.randn(2, 1, 2, 30, 8)
    full = attention_weights(rope(q), rope(k))
    assert_close(attention_weights(q[:, :, -1:], k, rope), full[:, :, -1:])
    assert_close(attention_weights(q[:, :, 3:4], k, rope, q_positions=[3]), full[:, :, 3:4])
    torch.compiler.reset()
    compiled = torch.compile(attention_weights, fullgraph=True, backend="aot_eager")
    assert_close(compiled(q, k, rope), full)


@pytest.mark.parametrize("scaling", DYNAMIC)
def test_a_long_text_does_not_rescale_its_neighbour_in_the_batch(scaling):
    rope, x = Rotary(8, layout="halves", scaling=scaling), torch.randn(2, 1, 3, 8)
    assert_close(rope(x, [[0, 1, 2], [0, 1, 99]])[:1], rope(x[:1]))


@pytest.mark.parametrize(("factor", "amplitude"), [(4, 1.138629), (128, 1.485203)])
def test_yarn_amplitude_is_applied_once_to_each(factor, amplitude):
    rope = Rotary(8, layout="halves", scaling=posenc.YaRNScaling(factor, 64))
    x = torch.randn(1, 1, 3, 8)
    assert_close(rope(x).norm(dim=-1), amplitude * x.norm(dim=-1))
    assert_close(attention_weights(x, x, rope), attention_weights(rope(x), rope(x)))


def test_ntk_is_a_larger_base():
    scaled = Rotary(16, layout="halves", scaling=posenc.NTKScaling(4))
    assert_close(scaled.frequencies(), posenc.frequencies(16, 10_000 * 4 ** (16 / 14)))


@pytest.mark.parametrize("dim", [8, 4])
@pytest.mark.parametrize(
    ("source", "target"), [("halves", "interleaved"), ("interleaved", "halves")]
)
def test_converted_weights_give_the_same_scores(source, target, dim):
    x, weights, biases = torch.randn(1, 5, 6), torch.randn(2, 16, 6), torch.randn(2, 16)

    def scores(layout, convert):
        projected = (x @ convert(w).T + convert(b) for w, b in zip(weights, biases, strict=True))
        q, k = (y.view(1, 5, 2, 8).transpose(1, 2) for y in projected)
        return attention_weights(q, k, Rotary(dim, layout=layout))

    converted = scores(
        target, lambda w: posenc.convert_layout(w, 8, source=source, target=target, dim=dim)
    )
    assert_close(converted, scores(source, torch.clone))
    assert not torch.allclose(converted, scores(target, torch.clone), atol=1e-2)


def test_axial_is_one_rotary_for_each_axis():
    x, cells = torch.randn(1, 2, 24, 14), posenc.grid_positions((2, 3, 4))
    parts = [
        Rotary(part.shape[-1], layout="interleaved", base=100)(part, along)
        for part, along in zip(x.split([6, 4, 4], -1), cells.T, strict=True)
    ]
    assert_close(AxialRotary(14, 3, layout="interleaved", base=100)(x, cells), torch.cat(parts, -1))


@pytest.mark.parametrize(
    "rope", [AxialRotary(8, 2, layout="halves"), MultimodalRotary(8, (1, 3), layout="halves")]
)
def test_grids_are_invariant_to_translation_only(rope):
    (q, k, v), cells = torch.randn(3, 1, 2, 6, 8), posenc.grid_positions((2, 3))
    out = attention(q, k, v, rope, k_positions=cells)
    assert_close(attention(q, k, v, rope, k_positions=cells + torch.tensor([500, -7])), out)
    assert_close(
        attention(q[:, :, :2], k, v, rope, q_positions=cells[:2], k_positions=cells), out[:, :, :2]
    )
    assert not torch.allclose(attention(q, k, v, rope, k_positions=cells.flip(1)), out, atol=1e-3)


def test_multimodal_text_is_plain_rope():
    x = torch.randn(2, 2, 5, 8)
    assert torch.equal(
        MultimodalRotary(8, (2, 1, 1), layout="halves")(x), Rotary(8, layout="halves")(x)
    )


X, ROPE = torch.zeros(2, 1, 3, 4), Rotary(4, layout="halves")


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: Rotary(4), TypeError, "layout"),
        (lambda: Rotary(3, layout="halves"), ValueError, "dim must be even"),
        (lambda: Rotary(8, layout="halves")(X), ValueError, "head_dim 4.*dim=8"),
        (lambda: Rotary(4, layout="halves", scaling={"factor": 2}), TypeError, "from_config"),
        (lambda: ROPE(X[0]), ValueError, r"\(batch, heads, length, head_dim\)"),
        (lambda: ROPE(X.long()), TypeError, "floating-point"),
        (lambda: ROPE(X, [0]), ValueError, "positions must have shape"),
        (lambda: ROPE.rotate(X, ROPE.turns(X[:, :, :1])), ValueError, "turns were made for"),
        (lambda: AxialRotary(4, 2, layout="halves")(X), ValueError, "grid_positions"),
        (lambda: MultimodalRotary(8, (2, 3), layout="halves"), ValueError, "add up to the 4 pairs"),
        (lambda: posenc.LinearScaling(math.nan), ValueError, "factor must be finite"),
        (lambda: Rotary(4, layout="halves", scaling=DYNAMIC[1]), ValueError, "2 entries"),
    ],
)
def test_bad_arguments(call, kind, message):
    with pytest.raises(kind, match=message):
        call()
