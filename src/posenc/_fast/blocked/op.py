"""The blocked path as a PyTorch operator, which autograd and torch.compile treat as one step."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from posenc._fast.blocked import backward, forward
from posenc._fast.blocked.plan import Host, Job
from posenc._fast.kernel import ungrouped
from posenc._fast.spans import spans_of
from posenc._fast.tables import Listing
from posenc.call import Call

# The first tensors of a Job: those that can have a gradient.
LEARNABLE = ("q", "k", "v", "asking", "bias", "key_table", "value_table")
SETTINGS = 3  # the numbers that end it


def attend(call: Call, v: Tensor, dropout: float, listing: Listing) -> Tensor:
    spans, (bias, keys, values) = spans_of(call), listing.terms
    q_at = k_at = None
    if any(table is not None for table in listing.terms):
        q_at, k_at = listing.positions(call)
        q_at, k_at = q_at[:, None, :, None], spans.sort(k_at, 1)[:, None, None, :] - listing.first
    return _forward(
        call.q,
        ungrouped(spans.sort(call.k, 2), call.q),
        ungrouped(spans.sort(v, 2), call.q),
        listing.asking,
        None if bias is None else bias[None, :, None],
        None if keys is None else keys[None],
        None if values is None else values[None],
        None if call.mask is None else spans.sort(call.mask, 3),
        spans.bounds,
        q_at,
        k_at,
        torch.randint(2**62, (), device="cpu") if dropout else None,
        listing.rows,
        call.scale,
        dropout,
    )


@torch.library.custom_op("posenc::blocked", mutates_args=())
def _forward(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    asking: Tensor | None,
    bias: Tensor | None,
    key_table: Tensor | None,
    value_table: Tensor | None,
    mask: Tensor | None,
    bounds: Tensor,
    q_at: Tensor | None,
    k_at: Tensor | None,
    seed: Tensor | None,
    rows: int,
    scale: float,
    dropout: float,
) -> Tensor:
    tensors = q, k, v, asking, bias, key_table, value_table, mask, bounds, q_at, k_at, seed
    job = Job(*tensors, rows, scale, dropout)
    with torch.autocast(q.device.type, enabled=False):
        return run_forward(job, Host(job))


@torch.library.custom_op("posenc::blocked_backward", mutates_args=())
def _backward(
    tensors: list[Tensor | None],
    d_out: Tensor,
    wanted: list[int],
    rows: int,
    scale: float,
    dropout: float,
) -> list[Tensor]:
    job = Job(*tensors, rows, scale, dropout)  # type: ignore[call-arg, arg-type]
    with torch.autocast(d_out.device.type, enabled=False):
        return run_backward(job, Host(job), d_out, [LEARNABLE[index] for index in wanted])


def run_forward(job: Job, host: Host) -> Tensor:
    if forward.suits_the_kernel(job, host):
        return forward.by_kernel(job, host)
    return forward.by_steps(_widened(job), host).to(job.q.dtype)


def run_backward(job: Job, host: Host, d_out: Tensor, names: list[str]) -> list[Tensor]:
    wide = _widened(job)
    d = {name: wide.q.new_zeros(getattr(job, name).shape) for name in names}
    backward.add_gradients(wide, host, d_out.to(wide.q).contiguous(), d)
    return [d[name].to(getattr(job, name).dtype) for name in names]


def _widened(job: Job) -> Job:
    given = {name: getattr(job, name) for name in LEARNABLE}
    return replace(
        job, **{name: x.to(job.wide).contiguous() for name, x in given.items() if x is not None}
    )


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:-SETTINGS])
    ctx.settings = inputs[-SETTINGS:]


def _gradients(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
    tensors = list(ctx.saved_tensors)
    wanted = [index for index in range(len(LEARNABLE)) if tensors[index] is not None]
    if not ctx.needs_input_grad[LEARNABLE.index("bias")]:  # ALiBi's is fixed, and costly to pool
        wanted = [index for index in wanted if LEARNABLE[index] != "bias"]
    found = dict(zip(wanted, _backward(tensors, d_out, wanted, *ctx.settings), strict=True))
    return tuple(found.get(index) for index in range(len(ctx.needs_input_grad)))


_forward.register_autograd(_gradients, setup_context=_save)
_forward.register_fake(lambda q, k, v, *_: q.new_empty(*q.shape[:3], v.shape[3]))
_backward.register_fake(
    lambda xs, d_out, wanted, *_: [xs[i].new_empty(xs[i].shape) for i in wanted]
)
