"""Windows, packed documents and the KV cache, against a mask and against FlexAttention."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from peers import HEAD_DIM, HEADS
from timing import Job, row
from torch import Tensor
from torch.nn.attention.flex_attention import create_block_mask, flex_attention
from torch.nn.functional import scaled_dot_product_attention as sdpa

import posenc

SINKS = 4
Rule = Callable[[Any, Any, Tensor, Tensor], Tensor]  # whether query m sees key n


def window(length: int, size: int, **more: Any) -> Iterator[str]:
    def sees(b: Any, h: Any, m: Tensor, n: Tensor) -> Tensor:
        return (n <= m) & ((m - n < size) | (n < SINKS))

    title = f"Window of {size} with {SINKS} sinks, {length} tokens"
    return job(title, length, sees, {"window": size, "sinks": SINKS}, **more)


def packed(lengths: list[int], **more: Any) -> Iterator[str]:
    documents = torch.repeat_interleave(torch.tensor(lengths))

    def sees(b: Any, h: Any, m: Tensor, n: Tensor) -> Tensor:
        return (n <= m) & (documents[m] == documents[n])

    title = f"{len(lengths)} packed documents, {len(documents)} tokens"
    return job(title, len(documents), sees, {"documents": documents}, **more)


def job(
    title: str, length: int, sees: Rule, options: dict[str, Any], backward: bool = False
) -> Iterator[str]:
    """The peers get their masks ready-made, and FlexAttention is compiled beforehand."""
    q, k, v = (torch.randn(1, HEADS, length, HEAD_DIM, requires_grad=backward) for _ in "qkv")
    at, d_out = torch.arange(length), torch.randn_like(q)
    ours = partial(posenc.attention, q, k, v, causal=True, **options)
    masked = partial(sdpa, q, k, v, sees(0, 0, at[:, None], at))
    torch.testing.assert_close(ours(), masked(), atol=1e-4, rtol=0)

    def timed(attend: Callable[[], Tensor]) -> Job:
        return (lambda: attend().backward(d_out)) if backward else attend

    yield row(
        title + ", with backward" * backward, timed(ours), {"SDPA with a mask": timed(masked)}
    )
    if not backward:  # FlexAttention has none on a CPU
        torch.compiler.reset()
        blocks = create_block_mask(sees, None, None, length, length, device="cpu")
        flex = partial(torch.compile(flex_attention), q, k, v, block_mask=blocks)
        yield row(title, ours, {"compiled FlexAttention": flex})


@torch.no_grad()
def decoding(keys: int, name: str, scheme: torch.nn.Module) -> str:
    """Each call takes the newest token out again, so that all are timed at one length."""
    q, k, v = torch.randn(3, 1, HEADS, 1, HEAD_DIM)
    earlier, cache = torch.randn(2, 1, HEADS, keys, HEAD_DIM), posenc.KVCache(keys)
    posenc.attention(
        q, earlier[0, :, :, 1:], earlier[1, :, :, 1:], scheme, causal=True, cache=cache
    )

    def ours() -> None:
        posenc.attention(q, k, v, scheme, causal=True, cache=cache)
        cache.length = cache._held = keys - 1

    title = f"{name}, one step through a cache of {keys} keys"
    return row(title, ours, {}, {"plain": partial(sdpa, q, earlier[0], earlier[1])}, rounds=31)


def large() -> Iterator[str]:
    for backward in (False, True):
        yield from window(8192, 128, backward=backward)
        yield from window(8192, 512, backward=backward)
        yield from packed([512] * 16, backward=backward)
    yield decoding(4096, "RoPE", posenc.Rotary(HEAD_DIM, layout="halves"))


def awkward() -> Iterator[str]:
    yield from window(5003, 300)
    yield from packed([37, 1900, 411, 5, 808, 1333, 96, 250, 163])


def small() -> Iterator[str]:
    yield decoding(4096, "ALiBi", posenc.ALiBi(HEADS))
