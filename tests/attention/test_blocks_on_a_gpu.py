"""The blocked path as a GPU runs it, on the meta device, where reading any value is an error."""

from dataclasses import fields, replace
from unittest import mock

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import posenc
from posenc._fast.blocked import op
from posenc._fast.blocked.plan import Host, Job

LENGTH = 8192
CALLS = {
    "alibi": (lambda: posenc.ALiBi(8), {"causal": True}),
    "t5, padded": (lambda: posenc.T5Bias(8), {"mask": torch.arange(LENGTH) > 9}),
    "shaw": (lambda: posenc.Shaw(64, 16), {}),
    "window": (lambda: None, {"causal": True, "window": 512, "sinks": 4}),
    "alibi, window": (lambda: posenc.ALiBi(8), {"causal": True, "window": 512, "sinks": 4}),
    "documents": (lambda: None, {"causal": True, "documents": torch.arange(LENGTH) // 500}),
}


class Operators(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.called = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.called.append(operator)
        return operator(*args, **kwargs or {})


def job_on_meta(name):
    """The job of a real call, and what is read back from it before the loops start."""
    (make, options), q = CALLS[name], torch.zeros(1, 8, LENGTH, 64, dtype=torch.float16)
    with mock.patch.object(op, "_forward", return_value=q) as operator:
        posenc.attention(q, q, q, make(), **options)
    job = Job(*operator.call_args.args)
    given = {field.name: getattr(job, field.name) for field in fields(job)}
    moved = {name: x.detach().to("meta") for name, x in given.items() if torch.is_tensor(x)}
    return replace(job, **moved), Host(job)


def fused_kernel(q, k, v, *_, **__):
    """One operator, as on a GPU. On the meta device PyTorch would take it apart."""
    assert q.dtype == k.dtype == v.dtype == torch.float16
    return torch.empty_like(q)


@pytest.mark.parametrize("name", CALLS)
def test_each_pass_calls_few_operators_and_reads_nothing_back(name):
    job, host = job_on_meta(name)
    learnable = [name for name in op.LEARNABLE if getattr(job, name) is not None]
    with (
        mock.patch(
            "torch.nn.functional.scaled_dot_product_attention", wraps=fused_kernel
        ) as kernel,
        Operators() as forward,
    ):
        op.run_forward(job, host)
    with Operators() as backward:
        op.run_backward(job, host, job.q, learnable)
    assert kernel.called == (name != "shaw")
    assert len(forward.called) < 500 or not kernel.called
    for mode in (forward, backward):  # a view starts no work on the device
        assert 0 < sum(not operator.is_view for operator in mode.called) < 500
