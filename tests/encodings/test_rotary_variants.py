"""xPos, ReRoPE, and RoPE with proportional, mixed, per-axis and dealt frequencies."""

import cmath
import math

import pytest
import torch
from oracles import exact_sinusoid, looped_attention
from torch.testing import assert_close
from transformers import AutoConfig
from transformers.models.gemma4 import modeling_gemma4
from transformers.models.qwen3_vl import modeling_qwen3_vl

import posenc
from posenc import AxialRotary, MultimodalRotary, Rotary, attention, grid_positions
from posenc.encodings.rotary.mixed import MixedRotary
from posenc.encodings.rotary.rerope import ReRoPE
from posenc.encodings.rotary.scalings import ProportionalScaling
from posenc.encodings.rotary.xpos import XPos

backends = pytest.mark.parametrize("backend", ["auto", "reference"])
layouts = pytest.mark.parametrize("layout", ["interleaved", "halves"])


def grouped(length=7, dim=10):
    q, k, v = torch.randn(3, 2, 4, length, dim, dtype=torch.float64)
    return q, k[:, :2], v[:, :2]


def by_pairs(layout, factor, bias=lambda m, n: 0):
    """A score for `looped_attention`, in which pair i of 4 is multiplied by a complex factor."""

    def pair(head, q, k, v, m, n):
        total = float(q[8:] @ k[8:])
        for i in range(4):
            a, b = (2 * i, 2 * i + 1) if layout == "interleaved" else (i, i + 4)
            total += (complex(q[a], q[b]) * complex(k[a], -k[b]) * factor(head, i, m, n)).real
        return q.new_tensor(total / math.sqrt(len(q)) + bias(m, n)), v

    return pair


def turned_by(distance, i):
    return cmath.exp(1j * distance * 10_000 ** (-i / 4))


class Slope(posenc.AttentionEncoding):
    def change_scores(self, scores, call):
        return scores + 0.1 * call.offsets()


@backends
@layouts
@pytest.mark.parametrize("start", [0, 10**6, -(10**6) - 0.5])
def test_xpos_is_its_formula_wherever_the_text_starts(layout, backend, start):
    def factor(head, i, m, n):
        return turned_by(m - n, i) * ((i / 4 + 0.4) / 1.4) ** ((m - n) / 3)

    (q, k, v), at = grouped(), [start + n for n in range(7)]
    schemes = [XPos(8, layout=layout, scale_base=3), Slope()]
    pair = by_pairs(layout, factor, lambda m, n: 0.1 * (n - m))
    out = attention(q, k, v, schemes, causal=True, k_positions=at, backend=backend)
    assert_close(out, looped_attention(q, k, v, causal=True, pair=pair))


@backends
@pytest.mark.parametrize(
    ("dtype", "span", "error"),
    [(torch.float16, 4_500, 0.005), (torch.bfloat16, 31_000, 0.04), (torch.float32, 31_000, 1e-5)],
)
def test_xpos_is_accurate_up_to_its_limit_and_refuses_more(dtype, span, error, backend):
    xpos, (q, k, v) = XPos(8, layout="halves"), torch.randn(3, 1, 2, 8, 8).to(dtype)

    def run(span, *inputs):
        at = [0, 1, 2, span // 2, span // 2 + 1, span - 2, span - 1, span]
        return attention(*inputs, xpos, causal=True, k_positions=at, backend=backend).double()

    exact = run(span, q.double(), k.double(), v.double())
    assert_close(run(span, q, k, v), exact, atol=error, rtol=0)
    with pytest.raises(ValueError, match="XPos overflows"):
        run(span + 1_000, q, k, v)
    # Only the queries' span counts, so decoding goes on at any length.
    exact = run(200_000, q[:, :, -2:].double(), k.double(), v.double())
    assert_close(run(200_000, q[:, :, -2:], k, v), exact, atol=error, rtol=0)


def test_xpos_refuses_what_would_overflow_in_float16():
    xpos, x = XPos(8, layout="halves"), torch.ones(1, 1, 2, 8)
    with pytest.raises(ValueError, match="too large"):
        attention(*[1_000 * x.half()] * 3, xpos, causal=True, k_positions=[0, 4_500])
    call = posenc.Call(x, x, 1.0, k_at=torch.tensor([[0, 9_000]]))
    with torch.autocast("cpu", torch.float16), pytest.raises(ValueError, match="float16"):
        xpos.change_qk(x, x, call)


@backends
def test_xpos_ignores_padding_and_other_documents(backend):
    xpos, (q, k, v) = XPos(8, layout="halves"), torch.randn(3, 1, 2, 8, 8)
    at, options = torch.arange(8) + 10**6, {"causal": True, "backend": backend}
    alone = attention(q[:, :, 2:6], k[:, :, 2:6], v[:, :, 2:6], xpos, **options)
    at[:2], at[6:] = 0, 10**9
    real = (at > 0) & (at < 10**9)
    packed = attention(q, k, v, xpos, k_positions=at, documents=at // 10**5, **options)
    assert_close(packed[:, :, 2:6], alone)
    k[:, :, ~real], q = torch.nan, q.requires_grad_()
    padded = attention(q, k, v, xpos, k_positions=at, mask=real, **options)
    assert_close(padded[:, :, 2:6], alone)
    assert torch.autograd.grad(padded.sum(), q)[0].isfinite().all()
    assert not attention(q, k, v, xpos, mask=torch.tensor(False), **options).any()


def test_xpos_cannot_be_used_as_if_it_were_rope():
    xpos, x = XPos(8, layout="halves"), torch.randn(1, 1, 3, 8)
    assert not xpos.tokenwise
    with pytest.raises(TypeError, match="needs both at once"):
        xpos(x)
    with pytest.raises(ValueError, match="causal=True"):
        attention(x, x, x, xpos)


@backends
@layouts
@pytest.mark.parametrize(("causal", "leak"), [(True, 0), (False, 0), (False, 0.25)])
def test_rerope_is_rope_with_distances_capped(layout, backend, causal, leak):
    def factor(head, i, m, n):
        counted = min(abs(m - n), 3) + leak * max(abs(m - n) - 3, 0)
        return turned_by(math.copysign(counted, m - n), i)

    (q, k, v), at = grouped(), [100, 101, 103, 104, 105.5, 120, 121]
    rerope, q = ReRoPE(8, 3, layout=layout, leak=leak), q[:, :, 1:]
    pair = by_pairs(layout, factor, lambda m, n: 0.1 * (n - m))
    expected = looped_attention(q, k, v, causal=causal, k_at=at, pair=pair)
    for schemes in ([rerope, Slope()], [Slope(), rerope]):
        out = attention(q, k, v, schemes, causal=causal, k_positions=at, backend=backend)
        assert_close(out, expected)


@pytest.mark.parametrize(("share", "factor"), [(0.25, 1.0), (0.3, 8.0), (1.0, 2.0)])
def test_proportional_is_gemma_4s(share, factor):
    config = AutoConfig.for_model("gemma4_text")
    settings = config.rope_parameters["full_attention"]
    settings.update(partial_rotary_factor=share, factor=factor)
    x, at = torch.randn(1, 2, 9, 512), torch.arange(9)[None]
    turns = modeling_gemma4.Gemma4TextRotaryEmbedding(config)(x, at, "full_attention")
    scaling = ProportionalScaling(share, factor)
    rope = Rotary(512, layout="halves", base=settings["rope_theta"], scaling=scaling)
    assert_close(rope(x), modeling_gemma4.apply_rotary_pos_emb(x, *turns))


@pytest.mark.parametrize("sections", [(24, 20, 20), (16, 24, 24), (50, 4, 10)])
def test_round_robin_is_qwen3_vls(sections):
    settings = {"rope_type": "default", "rope_theta": 500.0, "mrope_section": list(sections)}
    config = AutoConfig.for_model("qwen3_vl_text", rope_parameters=settings)
    x, at = torch.randn(2, 2, 9, 128), torch.randint(9, (2, 9, 3))
    turns = modeling_qwen3_vl.Qwen3VLTextRotaryEmbedding(config)(x, at.permute(2, 0, 1))
    rope = MultimodalRotary(128, sections, layout="halves", base=500, round_robin=True)
    assert_close(rope(x, at), modeling_qwen3_vl.apply_rotary_pos_emb(x, x, *turns)[0])


def test_a_width_for_each_axis():
    widths, at = (16, 56, 56), torch.randint(10_000, (5, 3))
    waves = torch.cat([exact_sinusoid(at[:, a].tolist(), widths[a]) for a in range(3)], -1)
    x = torch.tensor([1.0, 0]).repeat(1, 1, 5, 64)
    turned = AxialRotary(128, widths, layout="interleaved")(x, at)
    assert_close(turned.view(5, 64, 2), waves.view(5, 64, 2).flip(-1).float())


@backends
@layouts
def test_mixed_is_its_formula(layout, backend):
    def factor(head, i, m, n):
        a, b = mixed.weight[:, head // 2, i].tolist()
        return cmath.exp(1j * (a * (m[0] - n[0]) + b * (m[1] - n[1])))

    mixed, (q, k, v), at = MixedRotary(8, 2, layout=layout), grouped(6), grid_positions((2, 3))
    expected = looped_attention(q, k, v, k_at=at.tolist(), pair=by_pairs(layout, factor))
    assert_close(attention(q, k, v, mixed, k_positions=at, backend=backend), expected)
    assert_close(mixed.shift(mixed(k, at), (4, -1)), mixed(k, at + torch.tensor([4, -1])))


def test_mixed_starts_as_two_axes_at_right_angles():
    with torch.device("meta"):
        mixed = MixedRotary(16, 3, layout="halves")
    mixed.to_empty(device="cpu").reset_parameters()
    one, two = mixed.weight.detach().chunk(2, -1)
    for axis in (one, two):
        assert_close(axis.norm(dim=0), 10 ** -(torch.arange(4.0) / 4).expand(3, 4))
    assert_close((one * two).sum(0), torch.zeros(3, 4))
    assert not torch.allclose(one[:, 0], one[:, 1], atol=0.01)


GRIDS = [
    lambda: MixedRotary(8, 2, layout="interleaved"),
    lambda: AxialRotary(8, (2, 6), layout="interleaved"),
    lambda: MultimodalRotary(8, (2, 2), layout="halves", round_robin=True),
]
LINES = [
    lambda: XPos(8, layout="halves", scale_base=4),
    lambda: ReRoPE(8, 2, layout="halves"),
    lambda: Rotary(8, layout="halves", scaling=ProportionalScaling(0.5)),
]


@pytest.mark.parametrize("build", GRIDS)
def test_in_a_vision_transformer(build):
    model, images = posenc.ViT(3, build()), torch.randn(2, 1, 8, 12)
    logits = model(images)
    assert not torch.allclose(model(images.roll(4, -1)), logits, atol=1e-5)
    logits.square().sum().backward()
    assert all(weight.grad.any() for weight in model.encoding.parameters())


@pytest.mark.parametrize("build", GRIDS + LINES)
def test_in_bfloat16_and_compiled(build):
    scheme, inputs = build(), [x.bfloat16() for x in grouped(6)]
    options = {"causal": True, "k_positions": grid_positions((2, 3)) if scheme.axes else None}
    exact = attention(*(x.double() for x in inputs), scheme, **options).bfloat16()
    torch.compiler.reset()
    for run in (attention, torch.compile(attention, fullgraph=True, backend="aot_eager")):
        assert_close(run(*inputs, scheme, **options), exact, atol=0.03, rtol=0)


X = torch.zeros(1, 2, 4, 8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: AxialRotary(8, (2, 4), layout="halves"), "add up to dim=8"),
        (lambda: AxialRotary(8, (3, 5), layout="halves"), "even width"),
        (lambda: MixedRotary(6, 2, layout="halves"), "multiple of 4"),
        (lambda: MixedRotary(8, 2, layout="halves")(X), "grid_positions"),
        (lambda: MixedRotary(8, 4, layout="halves")(X, grid_positions((2, 2))), "the keys have"),
        (lambda: ProportionalScaling(1.5), "at most 1"),
        (lambda: ReRoPE(8, 0, layout="halves"), "max_distance must be at least 1"),
        (lambda: XPos(8, layout="halves", scale_base=0), "scale_base must be above 0"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
