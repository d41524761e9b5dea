"""Attention on every device present. Needs only torch, numpy and pytest, with --noconftest."""

import copy
from unittest import mock

import pytest
import torch

import posenc
from posenc import attention
from posenc._fast import flex
from posenc._fast.blocked import op as blocked

GPUS = ["cuda"] * torch.cuda.is_available()
DEVICES = ["cpu", *GPUS, *["mps"] * torch.backends.mps.is_available()]
HEADS, DIM = 4, 64
SCHEMES = {
    "alibi": lambda: posenc.ALiBi(HEADS),
    "t5": lambda: posenc.T5Bias(HEADS),
    "window": lambda: posenc.WindowBias(HEADS, (15, 20)),
    "shaw": lambda: posenc.Shaw(DIM, 16),
    "shaw's keys": lambda: posenc.Shaw(DIM, 16, values=False),
    "cope": lambda: posenc.CoPE(DIM, 8),
    "rope": lambda: posenc.Rotary(DIM, layout="halves"),
    "transformer-xl": lambda: posenc.TransformerXL(HEADS, DIM, dim=16),
}
# With FlexAttention each of these costs a compilation, so each covers several things at once.
CASES = {
    "alibi, causal": ("alibi", torch.bfloat16, {"causal": True}),
    "t5, padded, grouped": ("t5", torch.float32, {"padded": True, "shared": 2}),
    "window": ("window", torch.float16, {}),
    "shaw": ("shaw", torch.float32, {}),
    "shaw, causal, cached": ("shaw", torch.bfloat16, {"causal": True, "queries": 230}),
    "rope, causal, padded": ("rope", torch.bfloat16, {"causal": True, "padded": True}),
    "transformer-xl": ("transformer-xl", torch.float32, {"causal": True}),
    "shaw's keys, window": ("shaw's keys", torch.float16, {"window": 50, "sinks": 3}),
    "rope, packed": ("rope", torch.float16, {"causal": True, "packed": True}),
}
FLEX_CASES = [case for case, (name, *_) in CASES.items() if name not in ("shaw", "transformer-xl")]
TOLERANCES = {torch.float32: 1e-3, torch.float16: 1e-2, torch.bfloat16: 4e-2}


def spy(module):
    return mock.patch.object(module, "attend", wraps=module.attend)


def problem(
    name, dtype, *, queries=300, keys=300, shared=HEADS, padded=False, packed=False, **options
):
    torch.manual_seed(0)
    scheme = SCHEMES[name]()
    for parameter in scheme.parameters():
        parameter.data.normal_(std=0.5)
    q, d_out = torch.randn(2, 2, HEADS, queries, DIM).to(dtype)
    k, v = torch.randn(2, 2, shared, keys, DIM).to(dtype)
    # Padded on the left, so that under a causal mask the first queries see nothing.
    mask = torch.arange(keys) >= torch.tensor([0, 140]).view(2, 1, 1, 1) if padded else None
    documents = torch.arange(keys) // torch.tensor([[70], [110]]) if packed else None
    return scheme, (q, k, v, d_out), {"mask": mask, "documents": documents} | options


def results(device, scheme, tensors, options, backend="auto"):
    """The output and every gradient."""
    scheme = copy.deepcopy(scheme).to(device)
    *qkv, d_out = (x.detach().to(device) for x in tensors)
    inputs = [x.requires_grad_() for x in qkv] + list(scheme.parameters())
    out = attention(*qkv, scheme, backend=backend, **options)
    assert (out.device.type, out.dtype) == (device, d_out.dtype)
    return [out.detach(), *torch.autograd.grad(out, inputs, d_out)]


def assert_matches_reference(device, scheme, tensors, options, backend="auto"):
    expected = results("cpu", scheme, [x.float() for x in tensors], options, "reference")
    for got, wanted in zip(
        results(device, scheme, tensors, options, backend), expected, strict=True
    ):
        error = (got.cpu().float() - wanted).norm() / wanted.norm()
        assert error < TOLERANCES[tensors[0].dtype]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("case", CASES)
def test_long_calls_run_in_blocks_and_match_the_reference(device, case):
    name, dtype, options = CASES[case]
    with spy(flex) as flexed, spy(blocked) as in_blocks:
        assert_matches_reference(device, *problem(name, dtype, **options))
    assert in_blocks.called
    assert not flexed.called


@pytest.mark.parametrize("device", DEVICES)
def test_a_scheme_with_no_table_matches_the_reference(device):
    assert_matches_reference(device, *problem("cope", torch.float32, causal=True, window=90))


@pytest.mark.parametrize("device", DEVICES)
def test_a_cache_that_evicts_matches_the_reference(device):
    scheme, tensors, _ = problem("rope", torch.float32, queries=40, keys=40)
    options, cache = {"causal": True, "window": 8, "sinks": 2}, posenc.KVCache(12)
    steps = zip(*(x.to(device).split(3, dim=2) for x in tensors[:3]), strict=True)
    found = torch.cat([attention(*qkv, scheme, cache=cache, **options) for qkv in steps], dim=2)
    expected = attention(*tensors[:3], scheme, backend="reference", **options)
    torch.testing.assert_close(found.cpu(), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("name", ["alibi", "t5", "shaw", "rope"])
def test_short_calls_match_the_reference_with_queries_that_see_nothing(device, dtype, name):
    scheme, tensors, options = problem(name, dtype, queries=21, keys=150, padded=True, causal=True)
    assert_matches_reference(device, scheme, tensors, options)


@pytest.mark.parametrize("device", DEVICES)
def test_dropout_runs_in_blocks(device):
    scheme, tensors, _ = problem("t5", torch.float32)
    with spy(blocked) as in_blocks:
        found = results(device, scheme, tensors, {"dropout": 0.1})
    assert in_blocks.called
    assert all(x.isfinite().all() for x in found)


if GPUS:  # only CUDA counts its allocations

    @pytest.mark.parametrize("case", ["alibi, causal", "t5, padded, grouped", "shaw"])
    def test_memory_is_linear(case):
        name, dtype, options = CASES[case]

        def peak(length):
            given = problem(name, dtype, queries=length, keys=length, **options)
            torch.cuda.reset_peak_memory_stats()
            before = torch.cuda.memory_allocated()
            results("cuda", *given)
            return torch.cuda.max_memory_allocated() - before

        assert peak(16_000) < 6 * peak(4000)  # linear is 4, and quadratic 16


if GPUS and not torch.version.hip and torch.cuda.get_device_capability() >= (8, 0):

    @pytest.mark.parametrize("case", FLEX_CASES)
    def test_flex_on_cuda_matches_the_reference(case):
        name, dtype, options = CASES[case]
        assert_matches_reference("cuda", *problem(name, dtype, **options), backend="flex")
