"""Compiled, exported, traced and ONNX models equal eager ones, at lengths not seen before."""

import io

import pytest
import torch
from oracles import onnx_function
from torch._dynamo.testing import CompileCounterWithBackend
from torch.testing import assert_close

import posenc
from posenc import Transformer, ViT, attention
from posenc.experiments import MORE_SCHEMES, SCHEMES, Budget

pytestmark = pytest.mark.filterwarnings(
    "ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning", "ignore::FutureWarning"
)
SIZE = {"dim": 32, "heads": 2, "layers": 1}
MAKERS = SCHEMES | MORE_SCHEMES | {
    "dynamic": lambda _: posenc.Rotary(16, layout="halves", scaling=posenc.DynamicNTKScaling(8, 8))
}  # fmt: skip
FREE = ({1: torch.export.Dim.DYNAMIC},)
every_scheme = pytest.mark.parametrize("name", MAKERS)


def build(name, **options):
    model = Transformer(20, MAKERS[name](Budget(length=64, **SIZE)), causal=True, **SIZE, **options)
    for parameter in model.parameters():
        parameter.data.normal_(0, 0.3)
    return model.eval()


def tokens(length):
    return torch.randint(20, (2, length))


def assert_same(captured, model, inputs):
    for given in inputs:
        assert_close(captured(*given), model(*given), atol=2e-4, rtol=1e-4)


def at_lengths(*lengths):
    return [(tokens(length),) for length in lengths]


@every_scheme
def test_compiles_in_two_graphs_at_most(name):
    torch.compiler.reset()
    model, counter = build(name), CompileCounterWithBackend("eager")
    compiled = torch.compile(model, fullgraph=True, backend=counter)
    assert_same(compiled, model, at_lengths(*range(5, 17), 400))
    assert counter.frame_count <= 2


@every_scheme
def test_exports_with_a_free_length(name):
    model = build(name)
    exported = torch.export.export(model, (tokens(7),), dynamic_shapes=FREE).module()
    assert_same(exported, model, at_lengths(2, 16, 512))


@every_scheme
def test_traces(name):
    model = build(name)
    assert_same(torch.jit.trace(model, tokens(7)), model, at_lengths(1, 16, 512))


@pytest.mark.parametrize("name", ["alibi", "t5", "shaw", "rope", "transformer-xl", "forgetting"])
@pytest.mark.parametrize("by_tracing", [False, True])
def test_onnx(name, by_tracing):
    model, file = build(name, window=100, sinks=2), io.BytesIO()
    if by_tracing:
        free = {"input_names": ["tokens"], "dynamic_axes": {"tokens": {1: "length"}}}
        torch.onnx.export(model, (tokens(7),), file, dynamo=False, **free)
    else:
        program = torch.onnx.export(model, (tokens(7),), dynamic_shapes=FREE, verbose=False)
        file.write(program.model_proto.SerializeToString())
    assert_same(onnx_function(file.getvalue()), model, at_lengths(3, 512))


class Layer(torch.nn.Module):
    """Attention with one more argument that varies."""

    def __init__(self, name, argument):
        super().__init__()
        self.scheme, self.argument = MAKERS[name](Budget(**SIZE)), argument

    def forward(self, q, k, extra):
        options = {self.argument: extra, "causal": True, "window": 9, "sinks": 1}
        return attention(q, k, 2 * k, self.scheme, **options)


@pytest.mark.parametrize("name", ["rope", "alibi", "shaw"])
@pytest.mark.parametrize("argument", ["mask", "documents", "q_positions", "k_positions"])
@pytest.mark.parametrize("way", ["compile", "export"])
def test_masks_documents_and_positions_stay_variables(name, argument, way):
    def inputs(queries, keys):
        extra = {
            "mask": torch.rand(keys) > 0.3,
            "documents": torch.randint(3, (keys,)),
            "q_positions": torch.randint(keys, (queries,)),
            "k_positions": torch.randint(50, (keys,)),
        }[argument]
        return torch.randn(2, 2, queries, 16).requires_grad_(), torch.randn(2, 1, keys, 16), extra

    torch.compiler.reset()
    layer, free = Layer(name, argument), torch.export.Dim.DYNAMIC
    if way == "compile":
        captured = torch.compile(layer, fullgraph=True, backend="aot_eager", dynamic=True)
    else:
        shapes = {2: free}, {2: free}, {0: free}
        captured = torch.export.export(layer, inputs(5, 11), dynamic_shapes=shapes).module()
    for given in (inputs(5, 11), inputs(7, 40), inputs(130, 300)):
        found = [
            (out := f(*given), torch.autograd.grad(out.sum(), given[0])) for f in (captured, layer)
        ]
        assert_close(*found, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("at", [torch.tensor([4, 5, 2, 3]), posenc.grid_positions((2, 2))], ids=str)
def test_a_compiled_call_places_its_queries(at):
    torch.compiler.reset()
    scheme, (q, k) = posenc.MultimodalRotary(4, (1, 1), layout="halves"), torch.randn(2, 1, 1, 4, 4)
    options = {"causal": True, "window": 2, "sinks": 1, "q_positions": at[1:2], "k_positions": at}
    compiled = torch.compile(attention, fullgraph=True, backend="aot_eager")
    assert_close(*(f(q[:, :, :1], k, k, scheme, **options) for f in (compiled, attention)))


@pytest.mark.parametrize(
    ("model", "good", "bad", "message"),
    [
        (
            lambda: ViT(3, posenc.WindowBias(2, (4, 4))),
            torch.zeros(1, 1, 16, 16),
            torch.zeros(1, 1, 8, 32),
            "too far apart",
        ),
        (lambda: Transformer(10), torch.tensor([[1, 2]]), torch.tensor([[1, -2]]), "vocab=10"),
    ],
)
def test_what_is_refused_eagerly_is_refused_when_captured(model, good, bad, message):
    torch.compiler.reset()
    model = model()
    for run in (model, torch.compile(model, fullgraph=True, backend="aot_eager")):
        run(good)
        with pytest.raises(ValueError, match=message):
            run(bad)
    with pytest.raises(RuntimeError, match="out of range"):
        torch.jit.trace(model, good)(bad)
