"""The blocked path as a PyTorch operator, which autograd and torch.compile treat as one step."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from posenc.attention.blocked import passes, strided
from posenc.attention.blocked.plan import Job
from posenc.attention.blocked.skipping import sights
from posenc.attention.call import Call, ungrouped
from posenc.attention.tables import Listing

# The first tensors of a Job: those that can have a gradient.
LEARNABLE = ("q", "k", "v", "q_for_table", "bias", "key_table", "value_table")


def attend(call: Call, v: Tensor, dropout: float, listing: Listing) -> Tensor:
    q, k, (bias, keys, values) = call.q, call.k, listing.terms
    q, q_for_table = (q, q) if call.encoding is None else call.encoding.queries(q)
    k, v = ungrouped(k, q), ungrouped(v, q)
    q_at, k_at = call.positions()
    return _forward(
        q,
        k,
        v,
        None if keys is None else q_for_table,
        None if bias is None else bias[None, :, None],
        None if keys is None else keys[None],
        None if values is None else values[None],
        call.mask,
        q_at[:, None, :, None],
        k_at[:, None, None, :] - listing.first,
        torch.randint(2**62, ()) if dropout else None,
        listing.rows,
        call.causal,
        call.scale,
        dropout,
    )


@torch.library.custom_op("posenc::blocked", mutates_args=())
def _forward(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    q_for_table: Tensor | None,
    bias: Tensor | None,
    key_table: Tensor | None,
    value_table: Tensor | None,
    mask: Tensor | None,
    q_at: Tensor,
    k_at: Tensor,
    seed: Tensor | None,
    rows: int,
    causal: bool,
    scale: float,
    dropout: float,
) -> Tensor:
    tensors = q, k, v, q_for_table, bias, key_table, value_table, mask, q_at, k_at, seed
    job = Job(*tensors, rows, causal, scale, dropout)
    with torch.autocast(q.device.type, enabled=False):
        # Elsewhere, or with values of another width, the kernel would copy the view into a matrix.
        if q.is_cpu and not dropout and v.shape == k.shape and job.diagonals is not None:
            return strided.forward(job, job.diagonals, sights(job))
        return passes.forward(_widened(job), sights(job)).to(q.dtype)


@torch.library.custom_op("posenc::blocked_backward", mutates_args=())
def _backward(
    tensors: list[Tensor | None],
    d_out: Tensor,
    wanted: list[int],
    rows: int,
    causal: bool,
    scale: float,
    dropout: float,
) -> list[Tensor]:
    job = Job(*tensors, rows, causal, scale, dropout)  # type: ignore[call-arg, arg-type]
    wide, names = _widened(job), [LEARNABLE[index] for index in wanted]
    d = {name: wide.q.new_zeros(getattr(job, name).shape) for name in names}
    with torch.autocast(d_out.device.type, enabled=False):
        passes.backward(wide, sights(job), d_out.to(wide.q).contiguous(), d)
    return [d[name].to(getattr(job, name).dtype) for name in names]


def _widened(job: Job) -> Job:
    """Half precision is too coarse to accumulate in."""
    dtype = torch.promote_types(job.q.dtype, torch.float32)
    given = {name: getattr(job, name) for name in LEARNABLE}
    return replace(
        job, **{name: x.to(dtype).contiguous() for name, x in given.items() if x is not None}
    )


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:-4])
    ctx.settings = inputs[-4:]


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
