"""Rotary on every path: subclasses, users' scalings, shifted keys, text lengths and exports."""

import copy
import io
import sys

import pytest
import torch
from oracles import onnx_function
from torch import nn
from torch.testing import assert_close

import posenc
from posenc import AxialRotary, MultimodalRotary, Rotary, attention, grid_positions
from posenc._fast import rotation
from posenc.encodings.rotary.xpos import XPos

backends = pytest.mark.parametrize("backend", ["auto", "reference"])
layouts = pytest.mark.parametrize("layout", ["interleaved", "halves"])
LONG = posenc.LongRoPEScaling(4, 8, short_factor=[1, 1, 2, 2], long_factor=[2, 3, 4, 5])
dynamic = pytest.mark.parametrize("scaling", [posenc.DynamicNTKScaling(2, 8), LONG])


def rotary(scaling=None, kind=Rotary):
    return kind(8, layout="halves", scaling=scaling)


class OwnForward(Rotary):
    def forward(self, x, positions=None):
        return super().forward(x, positions / 2)


class OwnTurns(Rotary):
    def turns(self, x, positions=None):
        return super().turns(x, positions / 2)


class OwnRotate(Rotary):
    def rotate(self, x, turns):
        cos, sin = turns
        angles = torch.atan2(sin, cos) / 2  # right for positions up to 3
        return super().rotate(x, turns._replace(cos=angles.cos(), sin=angles.sin()))


class OwnFrequencies(Rotary):
    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        self.by = 2

    def frequencies(self, length=1):
        return super().frequencies(length) / self.by


SUBCLASSES = [OwnForward, OwnTurns, OwnRotate, OwnFrequencies]


@backends
@pytest.mark.parametrize("kind", SUBCLASSES)
@pytest.mark.parametrize("queries", [4, 1])
def test_a_subclass_is_honoured(kind, backend, queries):
    (q, k, v), slowed = torch.randn(3, 2, 2, 4, 8), rotary(posenc.LinearScaling(2))
    out = attention(q[:, :, -queries:], k, v, rotary(kind=kind), backend=backend)
    assert_close(out, attention(slowed(q), slowed(k), v)[:, :, -queries:])


@pytest.mark.parametrize("kind", [OwnForward, OwnTurns])
def test_what_a_subclass_cannot_do_is_refused(kind):
    x = torch.randn(1, 1, 4, 8)
    with pytest.raises(TypeError, match="overrides forward or turns"):
        attention(x, x, x, rotary(LONG, kind))
    with pytest.raises(ValueError, match="turns that add up"):
        rotary(kind=kind).shift(x, 1)


@pytest.mark.parametrize("kind", [Rotary, *SUBCLASSES])
def test_only_the_reference_avoids_the_quick_rotation(kind):
    def files(backend):
        entered, before = set(), sys.getprofile()
        sys.setprofile(lambda frame, *_: entered.add(frame.f_code.co_filename))
        try:
            attention(*torch.randn(3, 1, 2, 4, 8), rotary(kind=kind), backend=backend)
        finally:
            sys.setprofile(before)
        return entered

    assert rotation.__file__ not in files("reference")
    assert rotation.__file__ in files("auto")


@pytest.mark.parametrize(
    ("name", "value"),
    [("base", 5e5), ("dim", 4), ("layout", "interleaved"), ("scaling", LONG), ("axes", 3)],
)
def test_settings_are_fixed(name, value):
    ropes = [AxialRotary(8, 2, layout="halves"), MultimodalRotary(8, (1, 3), layout="halves")]
    for rope in ropes if name == "axes" else [rotary(), *ropes]:
        with pytest.raises(AttributeError, match=name):
            setattr(rope, name, value)


class Plain(posenc.Scaling):
    def __init__(self, factor, amplitude):
        super().__init__()
        self.factor, self.gain = factor, amplitude

    @property
    def amplitude(self):
        return self.gain

    def slow(self, omega, base, length):
        return omega / self.factor


class AsModule(Plain, nn.Module):
    pass


@backends
@pytest.mark.parametrize("kind", [Plain, AsModule])
def test_a_learnable_scaling_trains(kind, backend):
    rope = copy.deepcopy(rotary(kind(nn.Parameter(torch.ones(())), nn.Parameter(torch.ones(())))))
    q, k, v = torch.randn(3, 2, 2, 6, 8)
    wanted = attention(q, k, v, rotary(Plain(1.2, 0.9)))
    optimizer = torch.optim.Adam(rope.parameters(), lr=0.02)
    for _ in range(120):
        optimizer.zero_grad()
        (attention(q, k, v, rope, backend=backend) - wanted).square().sum().backward()
        optimizer.step()
    assert [x.item() for x in rope.state_dict().values()] == pytest.approx([1.2, 0.9], abs=0.01)


def test_a_parameter_that_parts_from_its_scaling_is_refused():
    rope = rotary(Plain(nn.Parameter(torch.ones(())), 1))
    rope.load_state_dict(copy.deepcopy(rope.state_dict()), assign=True)
    with pytest.raises(RuntimeError, match="factor was replaced"):
        rope(torch.randn(1, 1, 4, 8))


def test_only_frozen_scalings_are_computed_once(monkeypatch):
    x, own, frozen = torch.randn(1, 1, 4, 8), rotary(Plain(1, 1)), rotary(posenc.LinearScaling(3))
    own(x)
    own.scaling.factor, own.scaling.gain = 3, 2
    monkeypatch.setattr(posenc.LinearScaling, "slow", None)
    assert_close(own(x), 2 * frozen(x))


@layouts
@pytest.mark.parametrize("by", [-8, 4, 2.5, [0, -1, -2, 7], [[1, 2, 3, 4], [0, 0, -9, -9]]])
def test_shifted_keys_are_those_of_the_new_positions(layout, by):
    rope = Rotary(8, layout=layout, scaling=posenc.YaRNScaling(32, 4096))
    k, at = torch.randn(2, 2, 4, 10), torch.arange(100, 104)
    assert_close(rope.shift(rope(k, at), by), rope(k, at + torch.tensor(by)))


@pytest.mark.parametrize("by", [3, (2, -5), [[1, 2], [3, 4], [5, 6], [0, 0]]])
@pytest.mark.parametrize(
    "rope", [AxialRotary(8, 2, layout="halves"), MultimodalRotary(8, (1, 3), layout="halves")]
)
def test_shift_on_a_grid(rope, by):
    k, at = torch.randn(1, 2, 4, 8), grid_positions((2, 2))
    assert_close(rope.shift(rope(k, at), by), rope(k, at + torch.tensor(by)))


@pytest.mark.parametrize(
    ("rope", "by", "message"),
    [
        (rotary(LONG), 1, "dynamic scaling"),
        (rotary(), [1, 2, 3], "by must have shape"),
        (rotary(), torch.nan, "by must be finite"),
        (MultimodalRotary(8, (1, 3), layout="halves"), [1, 2], "each axis or"),
    ],
)
def test_bad_shifts(rope, by, message):
    with pytest.raises(ValueError, match=message):
        rope.shift(torch.randn(1, 1, 2, 8), by)


def test_shift_compiles():
    torch.compiler.reset()
    rope, k = rotary(), torch.randn(1, 2, 4, 8)
    shift = torch.compile(rope.shift, fullgraph=True, backend="aot_eager")
    for by in (-3, 5, 2.5):
        assert_close(shift(k, by), rope(k, [by] * 4))


@backends
@dynamic
@pytest.mark.parametrize("rows", [12, 64])
@pytest.mark.parametrize("k_positions", [None, range(64)])
def test_unused_slots_do_not_lengthen_the_text(scaling, backend, rows, k_positions):
    rope, (q, k, v) = rotary(scaling), torch.randn(3, 2, 2, 64, 8)
    used = torch.tensor([6, 12])
    given = {"q_positions": range(rows), "k_positions": k_positions, "backend": backend}
    mask = torch.arange(64) < used.view(2, 1, 1, 1)
    out = attention(q[:, :, :rows], k, v, rope, causal=True, mask=mask, **given)
    for row, n in enumerate(used):
        one, two, values = (x[row, None, :, :n] for x in (q, k, v))
        alone = attention(rope(one), rope(two), values, causal=True)
        assert_close(out[row, :, :n], alone[0])


@dynamic
def test_a_query_beyond_every_key_lengthens_the_text(scaling):
    rope, (q, k, v) = rotary(scaling), torch.randn(3, 1, 2, 4, 8)
    both = rope(torch.cat([k, q[:, :, :1]], 2), [0, 1, 2, 3, 50])
    out = attention(q[:, :, :1], k, v, rope, q_positions=[50])
    assert_close(out, attention(both[:, :, 4:], both[:, :, :4], v))


@backends
@dynamic
def test_each_document_has_its_own_length(scaling, backend):
    rope, (q, k, v) = rotary(scaling), torch.randn(3, 2, 2, 30, 8)
    ids = torch.tensor([2**60, -3, 7]).repeat_interleave(torch.tensor([5, 14, 11]))
    ids = torch.stack([ids, ids[torch.randperm(30)]])
    out = attention(q, k, v, rope, causal=True, documents=ids, backend=backend)
    for row in range(2):
        for document in ids.unique():
            one, two, values, got = (x[row, None, :, ids[row] == document] for x in (q, k, v, out))
            assert_close(got, attention(rope(one), rope(two), values, causal=True))


class Changed(nn.Module):
    def __init__(self, scheme):
        super().__init__()
        self.scheme = scheme

    def forward(self, q, k):
        return self.scheme.change_qk(q, k, posenc.Call(q, k, 1.0, fast=True))


def compiled(module, inputs):
    torch.compiler.reset()
    return torch.compile(module, fullgraph=True, dynamic=True, backend="aot_eager")


def exported(module, inputs):
    return torch.export.export(
        module, inputs, dynamic_shapes=2 * [{2: torch.export.Dim.DYNAMIC}]
    ).module()


def through_onnx(module, inputs):
    file, free = io.BytesIO(), {"q": {2: "queries"}, "k": {2: "keys"}}
    torch.onnx.export(module, inputs, file, input_names=list(free), dynamic_axes=free, dynamo=False)
    return onnx_function(file.getvalue())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("record", [compiled, exported, torch.jit.trace, through_onnx])
@pytest.mark.parametrize(
    "rope",
    [
        Rotary(6, layout="interleaved"),
        rotary(LONG),
        rotary(Plain(nn.Parameter(torch.tensor(2.0)), 1.5)),
        rotary(kind=OwnForward),
        XPos(6, layout="halves", scale_base=16),
    ],
)
def test_recorded_graphs_work_at_other_lengths(record, rope):
    module = Changed(rope)
    graph = record(module, (torch.randn(1, 2, 3, 8), torch.randn(1, 2, 5, 8)))
    for queries, keys in [(3, 5), (4, 20), (11, 11)]:
        q, k = torch.randn(1, 2, queries, 8), torch.randn(1, 2, keys, 8)
        assert_close(graph(q, k), module(q, k))


@layouts
def test_under_torch_func(layout):
    rope, xs = Rotary(8, layout=layout), torch.randn(3, 1, 2, 4, 8)
    assert_close(torch.vmap(rope)(xs), torch.stack([rope(x) for x in xs]))
    assert_close(torch.func.grad(lambda x: rope(x).square().sum())(xs[0]), 2 * xs[0])
    x, turns = xs[0], rope.turns(xs[0])
    gradient = torch.func.grad(lambda y: (y * rope.rotate(x, turns)).sum())(xs[1])
    assert_close(gradient, rope(x))
    out = rope(leaf := x.clone().requires_grad_())
    gradients = torch.vmap(lambda g: torch.autograd.grad(out, leaf, g)[0])(xs)
    assert_close(torch.vmap(rope)(gradients), xs)


@pytest.mark.parametrize("scaling", [None, LONG, posenc.YaRNScaling(4, 64)])
def test_on_the_meta_device(scaling):
    with torch.device("meta"):
        rope, x = rotary(scaling), torch.empty(1, 2, 5, 8)
        assert rope(x).is_meta
        assert Changed(rope)(x, x)[0].shape == x.shape
    x = torch.randn(1, 2, 5, 8)
    assert_close(rope.to_empty(device="cpu")(x), rotary(scaling)(x))
