import re
from dataclasses import astuple

import pytest
import torch
from torch import nn

import posenc
from posenc.encodings.cope import CoPE
from posenc.encodings.fire import FIRE
from posenc.encodings.forgetting import Forgetting
from posenc.experiments import MORE_SCHEMES, Budget, Diagonal, examine
from posenc.models import PerLayer


class RoundsItsPositions(posenc.InputEncoding):
    """The usual bug: frequencies in a buffer, which a cast rounds."""

    def __init__(self):
        super().__init__(16)
        self.register_buffer("omega", posenc.frequencies(16).float())

    def code(self, positions):
        angles = positions[..., None].to(self.omega.dtype) * self.omega
        return torch.cat([angles.sin(), angles.cos()], dim=-1)


class Periodic(posenc.OffsetBias):
    def at(self, offsets):
        return (offsets % 7)[None].double()


@pytest.mark.parametrize(
    ("scheme", "expected"),  # shift invariant, symmetric, decaying, distinct, bfloat16
    [
        (lambda: None, "yynny"),
        (lambda: posenc.Sinusoidal(64), "yyyyy"),
        (lambda: posenc.Learned(1024, 64), "nynyy"),
        (lambda: posenc.LinearDecay(100), "yyyny"),
        (lambda: posenc.ALiBi(6), "yyyyy"),
        (lambda: posenc.T5Bias(4), "ynnny"),
        (lambda: posenc.Shaw(16, 16), "ynnny"),
        (lambda: posenc.TransformerXL(2, 8), "ynnyy"),
        (lambda: posenc.Rotary(64, layout="halves"), "yyyyy"),
        (Periodic, "ynnny"),
    ],
)
def test_known_schemes(scheme, expected):
    assert astuple(examine(scheme())) == tuple(letter == "y" for letter in expected)


def answers(scheme, **options):
    return "".join("ny"[answer] for answer in astuple(examine(scheme, 128, **options)))


class OwnLinear(posenc.OffsetBias):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(1, 8)
        nn.init.constant_(self.linear.weight, -0.1)

    def at(self, offsets):
        return self.linear(offsets.float().abs()[:, None]).T


def test_a_scheme_that_insists_on_float32():
    assert answers(OwnLinear()) == "yyyyn"  # cast to bfloat16, it cannot run at all


def test_a_list_is_judged_as_a_whole():
    rope, alibi = posenc.Rotary(16, layout="halves"), posenc.ALiBi(2)
    assert answers([]) == answers([None]) == "yynny"
    assert answers([Periodic(), alibi]) == "ynnyy"  # lopsided by one, distinct by the other
    assert answers([rope, alibi])[:2] == "yy"
    assert answers([posenc.Learned(128, 8), Periodic()]) == "nnnyy"
    assert answers([Forgetting(64, 2), rope])[:2] == "yn"


def test_a_property_must_hold_in_every_layer():
    alibi = posenc.ALiBi(2)
    assert answers(PerLayer([alibi, alibi])) == "yyyyy"
    assert answers(PerLayer([alibi, None])) == "yynny"
    assert answers([alibi, PerLayer([None, Periodic()])]) == "ynnyy"


@pytest.mark.parametrize(
    ("name", "expected"),  # a dot where it depends on untrained weights or on the head's width
    [
        ("xpos", "yn.yy"),
        ("rerope", "yy.ny"),  # all far keys stand at one distance
        ("proportional", "yy.yy"),
        ("axial", "yy.yy"),
        ("interleaved-mrope", "yy.yy"),
        ("mixed", "yy.y."),
        ("fire", "nn.yy"),
        ("forgetting", "ynyyy"),
        ("cope", "ynnny"),
        ("convolution", "ny.ny"),  # only the first tokens, which read the padding, differ
        ("timestep", "yyyyy"),
    ],
)
def test_the_other_named_schemes(name, expected):
    assert re.fullmatch(expected, answers(MORE_SCHEMES[name](Budget())))


def test_causal_schemes_and_those_that_read_the_input():
    assert answers(Forgetting(6, 2)) == "ynyyy"
    assert answers(CoPE(8, 4)) == "ynnny"
    assert answers(FIRE(2))[:2] == "yn"
    assert answers(FIRE(2, threshold=8))[:2] == "nn"  # past its threshold, it depends on the query


def test_the_width_of_the_input_can_be_given():
    class Reads(posenc.AttentionEncoding):
        def change_scores(self, scores, call):
            return scores + (call.x @ call.x.new_ones(5))[:, None, None]

    assert answers(Reads(), dim=5) == "yynny"


@pytest.mark.parametrize("normalise", [False, True])
def test_a_change_to_the_weights_counts_as_the_same_change_to_the_scores(normalise):
    class Fades(posenc.AttentionEncoding):
        def change_weights(self, weights, scores, call):
            faded = weights / (1 + call.offsets().abs())
            return faded / faded.sum(-1, keepdim=True) if normalise else faded

    assert answers(Fades()) == "yyyyy"


def test_a_change_to_the_output_leaves_the_scores_alone():
    class Doubles(posenc.AttentionEncoding):
        def change_output(self, out, weights, call):
            return 2 * out

    assert answers(Doubles()) == answers(None)


def test_an_input_encoding_that_reads_the_tokens():
    class Multiplies(posenc.Sinusoidal):
        def forward(self, x, positions=None):
            return x * super().forward(0 * x, positions)

    assert answers(Multiplies(64)) == answers(posenc.Sinusoidal(64)) == "yyyyy"


def test_rotary_schemes_for_grids_take_the_text_along_the_diagonal():
    multimodal = posenc.MultimodalRotary(16, (2, 3, 3), layout="halves")
    q, k, v = torch.randn(3, 1, 2, 9, 16)
    torch.testing.assert_close(
        posenc.attention(q[:, :, -2:], k, v, Diagonal(multimodal), causal=True),
        posenc.attention(q[:, :, -2:], k, v, posenc.Rotary(16, layout="halves"), causal=True),
    )
    axial = posenc.AxialRotary(128, 2, layout="halves")
    assert answers(axial) == answers([axial, posenc.ALiBi(2)]) == "yyyyy"


def test_a_cast_that_rounds_is_caught_and_the_scheme_is_left_alone():
    scheme = RoundsItsPositions()
    assert not examine(scheme).bfloat16
    assert scheme.omega.dtype == torch.float32


def test_bad_arguments():
    with pytest.raises(TypeError, match="for grids"):
        examine(posenc.SinusoidalGrid(8))
    with pytest.raises(TypeError, match="for grids"):
        examine(posenc.WindowBias(2, (4, 4)))
    with pytest.raises(TypeError, match="must be a module"):
        examine(posenc.ALiBi)
    with pytest.raises(ValueError, match="max_len=100"):
        examine(posenc.Learned(100, 8))
