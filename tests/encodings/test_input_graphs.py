"""Traced, exported and compiled input codes equal eager ones, at sizes that they have not seen."""

import io

import pytest
import torch
from oracles import onnx_function
from torch import nn
from torch.testing import assert_close

import posenc
from posenc import Fourier, Learned, LearnedGrid, Sinusoidal, SinusoidalGrid
from posenc.encodings.convolution import Convolution
from posenc.encodings.timestep import Timestep

pytestmark = pytest.mark.filterwarnings(
    "ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning", "ignore::FutureWarning"
)


class Calls(nn.Module):
    def __init__(self, function, encoding=None):
        super().__init__()
        self.function, self.encoding = function, encoding

    def forward(self, x):
        return self.function(self.encoding, x)


def at(positions, encoding):
    """Positions come from the first channel of x, so that a graph cannot know them."""
    return Calls(lambda encoding, x: encoding(x, positions(x[..., 0])), encoding)


def resizing(encoding, **options):
    def add(encoding, x):
        size = x.shape[1] if x.ndim == 3 else x.shape[1:3]
        return x.flatten(1, -2) + encoding.resized_weight(size, **options)

    return Calls(add, encoding)


def cells(values):
    return torch.stack([values > 0.5, values > 0.2], -1).long()


# The module, and how many axes of x are free besides the batch.
CASES = {
    "sinusoidal": lambda: (Sinusoidal(7), 1),
    "sinusoidal, far": lambda: (
        at(lambda v: 1e6 * v, Sinusoidal(7, base=77.7, layout="halves")),
        1,
    ),
    "learned": lambda: (Learned(40, 7), 1),
    "learned, given": lambda: (at(lambda v: (40 * v).floor(), Learned(40, 7)), 1),
    "learned, resized": lambda: (resizing(Learned(9, 7), antialias=True), 1),
    "timestep": lambda: (Timestep(7, scale=1000.1, max_period=77.7), 1),
    "convolution": lambda: (Convolution(7, 4), 1),
    "convolution, packed": lambda: (
        Calls(lambda conv, x: conv(x, documents=(x[..., 0] > 0.3).long()), Convolution(7, 3)),
        1,
    ),
    "grid": lambda: (SinusoidalGrid(7), 2),
    "grid, given": lambda: (at(cells, SinusoidalGrid(7)), 2),
    "grid positions": lambda: (Calls(lambda _, x: posenc.grid_positions(x.shape[1:3])), 2),
    "learned grid": lambda: (LearnedGrid((3, 4), 7, class_tokens=1), 0),
    "learned grid, given": lambda: (at(cells, LearnedGrid((2, 2), 7)), 1),
    "learned grid, resized": lambda: (resizing(LearnedGrid((4, 4), 7, class_tokens=0)), 2),
    "fourier": lambda: (Fourier(2, 7), 2),
    "fourier, learnable": lambda: (Fourier(2, 7, learnable=True), 2),
}


def inputs(axes):
    grids = {0: [(3, 4)] * 3, 1: [(5,), (3,), (40,)], 2: [(3, 4), (6, 2), (5, 5)]}[axes]
    return [torch.rand(batch, *grid, 7) for batch, grid in zip((2, 3, 5), grids, strict=True)]


def free(axes):
    return ({axis: torch.export.Dim(f"axis{axis}") for axis in range(1 + axes)},)


def traced(module, x, axes):
    return torch.jit.trace(module, x)


def exported(module, x, axes):
    return torch.export.export(module, (x,), dynamic_shapes=free(axes)).module()


def compiled(module, x, axes):
    torch.compiler.reset()
    return torch.compile(module, fullgraph=True, backend="aot_eager")


def onnx_by_export(module, x, axes):
    program = torch.onnx.export(module.eval(), (x,), dynamic_shapes=free(axes), verbose=False)
    return onnx_function(program.model_proto.SerializeToString())


def onnx_by_tracing(module, x, axes):
    file, sizes = io.BytesIO(), {"x": {axis: f"axis{axis}" for axis in range(1 + axes)}}
    torch.onnx.export(module, (x,), file, dynamo=False, input_names=["x"], dynamic_axes=sizes)
    return onnx_function(file.getvalue())


@pytest.mark.parametrize("record", [traced, exported, onnx_by_export, onnx_by_tracing])
@pytest.mark.parametrize("name", CASES)
def test_a_recording_equals_eager(name, record):
    module, axes = CASES[name]()
    first, *others = inputs(axes)
    module(first)  # a table from this call must not be recorded
    recording = record(module, first, axes)
    for x in others:
        assert_close(recording(x), module(x))


@pytest.mark.parametrize("name", CASES)
def test_two_graphs_serve_every_size(name):
    module, axes = CASES[name]()
    graphs = []
    torch.compiler.reset()
    fast = torch.compile(module, fullgraph=True, backend=lambda g, _: graphs.append(g) or g.forward)
    for n in (3, 5, 7, 12, 40):
        x = torch.rand(2, *[(3, 4), (n,), (n, n + 1)][axes], 7)
        assert_close(fast(x), module(x))
    assert len(graphs) <= 2


@pytest.mark.parametrize("record", [traced, exported, compiled])
@pytest.mark.parametrize("table", [posenc.sinusoidal, posenc.sinusoidal_family])
def test_a_length_as_a_count_is_right_or_refused(table, record):
    module, (first, *others) = Calls(lambda _, x: x + table(x.shape[1], 7)), inputs(1)
    if record is traced:
        with pytest.raises(TypeError, match=r"torch.arange\(n\)"):
            record(module, first, 1)
        return
    recording = record(module, first, 1)
    for x in others:
        assert_close(recording(x), module(x))


@pytest.mark.parametrize("record", [traced, exported, compiled, onnx_by_tracing])
@pytest.mark.parametrize(
    ("make", "bad", "message"),
    [
        (lambda: at(lambda v: v, Sinusoidal(7)), torch.inf, "finite"),
        (lambda: at(lambda v: v, Learned(8, 7)), 0.5, "whole numbers"),
        (lambda: at(lambda v: v.long(), Learned(8, 7)), -1.0, "max_len=8"),
        (lambda: at(lambda v: torch.stack([0 * v, v], -1), LearnedGrid((2, 2), 7)), 2.0, "within"),
    ],
)
def test_bad_positions_still_raise(make, bad, message, record):
    x = torch.zeros(2, 5, 7)
    recording = record(make(), x, 1)
    recording(x)
    with pytest.raises(Exception, match=message if record is compiled else "(?i)index|indices"):
        recording(x + bad)


@pytest.mark.parametrize("record", [traced, exported, compiled])
def test_too_long_an_input_still_raises(record):
    recording = record(Learned(8, 7), torch.zeros(2, 5, 7), 1)
    recording(torch.zeros(2, 8, 7))
    with pytest.raises(Exception, match="max_len=8" if record is compiled else "(?i)index"):
        recording(torch.zeros(2, 9, 7))
