"""backend="flex" without a GPU: the same traced functions, run by PyTorch's unfused kernel."""

import itertools
import json
import runpy
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
import torch
from schemes import HEADS, Everything, SoftCap, as_on_a_gpu
from torch._dynamo.testing import CompileCounterWithBackend
from torch.nn.attention import flex_attention as pytorch
from torch.testing import assert_close

import posenc
from posenc import attention
from posenc._fast import flex
from posenc._fast.spans import spans_of
from posenc.call import Call

DIM = 16
BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "gpu.py"
COMPILED = flex._compiled
SCHEMES = {
    "none": lambda: None,
    "rope": lambda: posenc.Rotary(DIM, layout="halves"),
    "alibi": lambda: posenc.ALiBi(HEADS),
    "decay": lambda: posenc.LinearDecay(4),
    "t5": lambda: posenc.T5Bias(HEADS, buckets=8, max_distance=6),
    "window": lambda: posenc.WindowBias(HEADS, (3, 7)),
    "shaw": lambda: posenc.Shaw(DIM, 3, values=False),
    "everything": lambda: Everything(DIM, values=False),
}


def dense_kernel(q, k, v, score_mod, blocks, scale):
    """What the fused kernel does. Unlike PyTorch's unfused one, it obeys the lists of blocks."""
    k, v = (x.repeat_interleave(q.shape[1] // k.shape[1], dim=1).float() for x in (k, v))
    sizes = (*q.shape[:3], k.shape[2])
    b, h, i, j = torch.meshgrid(*(torch.arange(n, device=q.device) for n in sizes), indexing="ij")
    scores = scale * q.float() @ k.mT
    scores = scores if score_mod is None else score_mod(scores, b, h, i, j)
    lists = blocks.as_tuple()[2:10]
    part, whole, part_t, whole_t = (
        indices.argsort(-1) < counts[..., None]
        for counts, indices in zip(lists[::2], lists[1::2], strict=True)
    )
    assert all(x.is_contiguous() and x.dtype == torch.int32 and x.device == q.device for x in lists)
    if not q.is_meta:
        assert_close((part_t.mT, whole_t.mT), (part, whole))
        assert not (part & whole).any()
    at = b % len(part), 0, i // flex.BLOCK, j // flex.BLOCK
    scores = scores.where(whole[at] | part[at] & blocks.mask_mod(b, h, i, j), -torch.inf)
    blind = scores.isneginf().all(-1, keepdim=True)
    return (scores.masked_fill(blind, 0).softmax(-1).masked_fill(blind, 0) @ v).to(q.dtype)


@pytest.fixture
def dense(monkeypatch):
    monkeypatch.setattr(flex, "BLOCK", 4)
    with mock.patch.object(flex, "_kernel", wraps=dense_kernel) as kernel:
        yield
    assert kernel.called


@pytest.fixture
def traced(monkeypatch):
    """The real operator, traced forward and backward as for CUDA. Counts the compilations."""
    counter = CompileCounterWithBackend("aot_eager")
    monkeypatch.setattr(flex, "BLOCK", 4)
    monkeypatch.setattr(flex, "_compiled", lambda dynamic: COMPILED(None, counter))
    # PyTorch refuses gradients on the CPU for want of a fused kernel; the unfused one has them.
    monkeypatch.setattr(pytorch, "_validate_device", lambda q, k, v: None)
    torch.compiler.reset()
    yield counter
    assert counter.frame_count
    torch.compiler.reset()


def tensors(queries=21, keys=21, shared=HEADS, batch=2, dim=DIM, **options):
    q = torch.randn(batch, queries, HEADS, dim, **options).transpose(1, 2)
    return q, *(torch.randn(batch, shared, keys, dim, **options) for _ in "kv")


def assert_matches_reference(scheme, qkv, **options):
    parameters = list(scheme.parameters()) if scheme else []
    for parameter in parameters:
        parameter.data.normal_()
    inputs = [x.detach().requires_grad_() for x in qkv] + parameters
    d_out, found = torch.randn_like(qkv[0]), []
    for backend in ("flex", "reference"):
        out = attention(*inputs[:3], scheme, backend=backend, **options)
        found.append((out, *torch.autograd.grad(out, inputs, d_out)))
    assert_close(*found, atol=2e-4, rtol=2e-4)


@pytest.mark.usefixtures("dense")
@pytest.mark.parametrize("name", SCHEMES)
def test_masks_caches_windows_and_groups_match_the_reference(name):
    scheme = SCHEMES[name]()
    hidings = [{}, {"window": 6, "sinks": 2}]
    if name != "window":
        packed = torch.arange(21) // torch.tensor([[9], [5]])
        hidings += [{"documents": packed}, {"documents": packed % 2, "window": 3}]
    for causal, queries, kind, hiding in itertools.product([0, 1], [21, 5], range(4), hidings):
        shape = [None, (2, 1, 1, 21), (queries, 21), (2, HEADS, queries, 1)][kind]
        options = {"mask": shape and torch.rand(shape) > 0.4, "scale": [None, -0.3][kind % 2]}
        qkv = tensors(queries, shared=[4, 2, 1, 4][kind])
        assert_matches_reference(scheme, qkv, causal=causal, **options, **hiding)


@pytest.mark.usefixtures("dense")
@pytest.mark.parametrize("name", ["alibi", "t5", "shaw"])
@pytest.mark.parametrize("causal", [False, True])
def test_explicit_positions_match_the_reference(name, causal):
    q_at, k_at = torch.randint(30, (2, 13)) + 2**40, torch.randperm(30)[:9] + 2**40
    options = {"q_positions": q_at, "k_positions": k_at, "causal": causal}
    assert_matches_reference(SCHEMES[name](), tensors(13, 9), **options)


@pytest.mark.usefixtures("dense")
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_half_precision_and_autocast_keep_the_dtype(dtype):
    scheme, qkv = SCHEMES["shaw"](), tensors(dtype=dtype)
    expected = attention(*qkv, scheme, backend="reference")
    with torch.autocast("cpu"):
        out = attention(*qkv, scheme, backend="flex")
    tolerance = 1e-5 if dtype == torch.float32 else 3e-2
    assert_close(out, expected, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("hiding", [(True, None, 0), (True, 200, 4), (False, 300, 0)])
@pytest.mark.parametrize(("queries", "keys"), [(256, 256), (900, 900), (129, 813), (400, 255)])
def test_the_blocks_are_those_that_pytorch_finds(queries, keys, hiding):
    call = Call(*tensors(queries, keys)[:2], 1.0, *hiding)
    ours = flex._blocks(call, spans_of(call))
    theirs = pytorch.create_block_mask(ours.mask_mod, 1, 1, queries, keys, "cpu")
    assert_close(ours.as_tuple()[:10], theirs.as_tuple()[:10])


@pytest.mark.parametrize(
    ("name", "causal"), [("t5", True), ("everything", False), ("rope", True)], ids=str
)
def test_the_traced_operator_matches_the_reference(traced, name, causal):
    mask = torch.arange(21) >= torch.tensor([0, 9]).view(2, 1, 1, 1)
    mask = mask if causal else mask & (torch.arange(17) != 3)[:, None]  # some queries see nothing
    assert_matches_reference(SCHEMES[name](), tensors(17, shared=2), causal=causal, mask=mask)


@pytest.mark.parametrize("name", ["alibi", "shaw"])
def test_new_lengths_are_not_compiled_for(traced, name):
    scheme = SCHEMES[name]()
    for queries, keys in [(17, 21), (23, 30), (16, 16), (32, 64), (9, 50), (41, 41)]:
        mask = torch.rand(2, 1, 1, keys) > 0.2
        assert_matches_reference(scheme, tensors(queries, keys), causal=True, mask=mask)
    assert traced.frame_count == 2  # the first lengths, then any lengths


def test_other_scales_are_right_beyond_the_default_limit_on_versions(traced):
    scheme, qkv = SCHEMES["alibi"](), tensors()
    with torch._dynamo.config.patch(recompile_limit=1), torch.no_grad():
        for scale in (0.25, 1.0, 0.5):
            expected = attention(*qkv, scheme, scale=scale, backend="reference")
            assert_close(attention(*qkv, scheme, scale=scale, backend="flex"), expected)
    assert traced.frame_count > 1


@pytest.mark.usefixtures("dense")
@pytest.mark.parametrize("name", ["rope", "alibi", "t5", "shaw"])
@pytest.mark.parametrize("causal", [False, True])
def test_everything_is_made_on_the_device_of_the_queries(name, causal):
    qkv, options = tensors(17, device="meta"), {"mask": [True] * 21, "documents": [0] * 21}
    out = attention(*qkv, SCHEMES[name]().to("meta"), causal=causal, backend="flex", **options)
    assert (out.is_meta, out.shape) == (True, qkv[0].shape)


@pytest.mark.parametrize(
    ("scheme", "shapes", "options", "message"),
    [
        (SCHEMES["t5"], {}, {"dropout": 0.1}, "dropout"),
        (SCHEMES["t5"], {"dtype": torch.float64}, {}, "float64"),
        (SCHEMES["t5"], {"dim": 48}, {}, "heads of 48"),
        (SCHEMES["t5"], {"queries": 3}, {}, "fewer than 128"),
        (SCHEMES["alibi"], {}, {"k_positions": torch.arange(200) / 2}, "fractional"),
        (lambda: posenc.Shaw(DIM, 3), {}, {}, "term in the values"),
        (lambda: posenc.TransformerXL(HEADS, DIM, dim=4), {}, {}, "over 257 rows"),
        (SoftCap, {}, {}, "no table"),
    ],
)
def test_what_the_kernel_cannot_do_is_named(scheme, shapes, options, message):
    qkv = tensors(**{"queries": 200, "keys": 200} | shapes)
    with pytest.raises(ValueError, match=f"cannot take .*{message}"):
        attention(*qkv, scheme(), backend="flex", **options)


def test_it_is_never_chosen_unasked():
    with as_on_a_gpu(), mock.patch.object(flex, "attend") as flexed:
        attention(*tensors(600, 600), SCHEMES["t5"](), causal=True)
    assert not flexed.called


def test_imports_need_neither_the_compiler_nor_the_notebook_packages():
    code = f"""
import runpy, sys
sys.modules.update(tqdm=None, ipywidgets=None, hypothesis=None)
import posenc
assert not {{"torch.nn.attention.flex_attention", "torch._inductor"}} & set(sys.modules)
runpy.run_path({str(BENCHMARK)!r})
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    return runpy.run_path(str(BENCHMARK))


def test_the_benchmark_measures_every_method(benchmark):
    rows = benchmark["measure"](torch.device("cpu"), lengths=[8], seconds=0)
    assert len(rows) == 2 * (5 * 3 + 2)
    for row in json.loads(json.dumps(rows)):
        assert list(row) == ["scheme", "method", "length", "backward", "ms", "megabytes"]
        assert row["ms"] > 0
    assert benchmark["report"](rows).count("\n") == 1 + 6 * 2


@pytest.mark.parametrize("name", ["ALiBi", "T5", "Shaw"])
def test_the_benchmark_compares_like_with_like(benchmark, name):
    make, causal = benchmark["SCHEMES"][name]
    methods, qkv = benchmark["methods"](make(), causal), torch.randn(3, 1, 8, 40, 64)
    assert_close(methods["dense"](*qkv), methods["ours"](*qkv))


@pytest.mark.parametrize("kind", ["Window", "Documents"])
def test_the_benchmark_hides_the_same_keys(benchmark, kind):
    methods, qkv = benchmark["hiding"](kind, 600, "cpu"), torch.randn(3, 1, 1, 600, 8)
    assert_close(methods["dense"](*qkv), methods["ours"](*qkv))


def test_the_benchmark_stops_without_a_gpu(benchmark, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(SystemExit, match="no CUDA GPU"):
        benchmark["main"]()
