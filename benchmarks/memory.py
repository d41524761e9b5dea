"""How much the process grows during one training step of attention, at two lengths."""

import multiprocessing
import resource
import sys
from collections.abc import Callable, Iterator
from typing import Any

import torch

import posenc

LENGTHS = (2_000, 20_000)
HEADER = "| Scheme | MB at 2,000 tokens | MB at 20,000 | Ratio |\n|---|--:|--:|--:|"
EXTRAS: dict[str, Callable[[torch.Tensor], dict[str, Any]]] = {
    "": lambda at: {},
    ", window of 512 with sinks": lambda at: {"window": 512, "sinks": 4},
    ", documents of 500": lambda at: {"documents": at // 500},
    ", dropout": lambda at: {"dropout": 0.1},
    ", fractional positions": lambda at: {"k_positions": at / 3},
}


def peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def growth(scheme: torch.nn.Module | None, extra: str, length: int) -> float:
    def step(length: int) -> None:
        q, k, v = (torch.randn(1, 8, length, 64, requires_grad=True) for _ in "qkv")
        options = EXTRAS[extra](torch.arange(length))
        posenc.attention(q, k, v, scheme, causal=True, **options).sum().backward()

    step(300)  # loads the code that the real step will use
    before = peak_megabytes()
    step(length)
    return peak_megabytes() - before


def rows() -> Iterator[str]:
    rope, alibi = posenc.Rotary(64, layout="halves"), posenc.ALiBi(8)
    jobs = [
        ("None", None, ""),
        ("RoPE", rope, ""),
        ("ALiBi", alibi, ""),
        ("T5", posenc.T5Bias(8), ""),
        ("Shaw", posenc.Shaw(64, 16), ""),
        ("Transformer-XL", posenc.TransformerXL(8, 64), ""),
        ("RoPE", rope, ", window of 512 with sinks"),
        ("RoPE", rope, ", documents of 500"),
        ("RoPE", rope, ", dropout"),
        ("ALiBi", alibi, ", fractional positions"),
        ("CoPE", posenc.CoPE(64, 16), ", window of 512 with sinks"),
    ]
    # A peak cannot be reset, so each measurement has a process of its own.
    with multiprocessing.get_context("forkserver").Pool(1, maxtasksperchild=1) as pool:
        for name, scheme, extra in jobs:
            short, long = (pool.apply(growth, (scheme, extra, length)) for length in LENGTHS)
            yield f"| {name}{extra} | {short:.0f} | {long:.0f} | {long / short:.1f} |"
