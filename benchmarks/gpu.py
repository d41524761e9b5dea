"""Test attention on a CUDA GPU, time it, and record the figures: python benchmarks/gpu.py"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "src"))  # a bare checkout will do

import posenc  # noqa: E402
from posenc.experiments.records import FOLDER, hardware, save_record  # noqa: E402

HEADS, DIM, LENGTHS = 8, 64, (1024, 2048, 4096, 8192)
# Each scheme, and whether it is causal, as it is most often used.
SCHEMES: dict[str, tuple[Callable[[], nn.Module], bool]] = {
    "ALiBi": (lambda: posenc.ALiBi(HEADS), True),
    "T5": (lambda: posenc.T5Bias(HEADS), False),
    "Shaw": (lambda: posenc.Shaw(DIM, 16), False),
    "RoPE": (lambda: posenc.Rotary(DIM, layout="halves"), True),
}
JOBS = (*SCHEMES, "Window", "Documents")
WINDOW, SINKS, DOCUMENT = 512, 4, 512
Method = Callable[[Tensor, Tensor, Tensor], Tensor]
Row = dict[str, Any]


def methods(scheme: nn.Module, causal: bool, flex: bool = False) -> dict[str, Method]:
    """The ways to compare. RoPE has no bias, so it has no dense way."""
    found: dict[str, Method] = {
        "ours": partial(posenc.attention, encoding=scheme, causal=causal),
        "plain": partial(F.scaled_dot_product_attention, is_causal=causal),
    }
    if isinstance(scheme, posenc.ScoreEncoding):
        found["dense"] = partial(dense, scheme, causal)
    if flex and isinstance(scheme, posenc.OffsetBias):
        found["flex"] = partial(posenc.attention, encoding=scheme, causal=causal, backend="flex")
    return found


def hiding(kind: str, length: int, device: torch.device, flex: bool = False) -> dict[str, Method]:
    """The same for a causal window or packed documents, with no scheme. The mask is ready-made."""
    n = torch.arange(length, device=device)
    m, options = n[:, None], dict[str, Any](window=WINDOW, sinks=SINKS)
    sees = (m - n < WINDOW) | (n < SINKS)
    if kind == "Documents":
        sees, options = m // DOCUMENT == n // DOCUMENT, {"documents": n // DOCUMENT}
    ours = partial(posenc.attention, causal=True, **options)
    return {
        "ours": ours,
        "plain": partial(F.scaled_dot_product_attention, is_causal=True),
        "dense": partial(F.scaled_dot_product_attention, attn_mask=sees & (n <= m)),
    } | ({"flex": partial(ours, backend="flex")} if flex else {})


def dense(scheme: posenc.ScoreEncoding, causal: bool, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """The usual way, in the dtype of q: build the whole matrix in each call."""
    length, scale = q.shape[2], q.shape[3] ** -0.5
    if isinstance(scheme, posenc.OffsetBias):
        offsets = torch.arange(1 - length, length, device=q.device)
        line = scheme.at(offsets).to(q.dtype)
        line = line.masked_fill(offsets > 0, -torch.inf) if causal else line
        bias = line.unfold(1, length, 1).flip(1).contiguous()
        return F.scaled_dot_product_attention(q, k, v, bias[None])
    # Shaw's value term needs the weights, which no fused kernel returns.
    assert isinstance(scheme, posenc.Shaw)
    assert scheme.key_table is not None
    assert scheme.value_table is not None
    at = torch.arange(length, device=q.device)
    rows = scheme.rows(at - at[:, None]).expand(*q.shape[:3], length)
    by_row = scale * q @ scheme.key_table.to(q.dtype).T
    weights = (scale * q @ k.mT + by_row.gather(-1, rows)).softmax(-1)
    pooled = torch.zeros_like(by_row).scatter_add(-1, rows, weights)
    return weights @ v + pooled @ scheme.value_table.to(q.dtype)


def step(method: Method, inputs: Sequence[Tensor], d_out: Tensor | None) -> None:
    with torch.set_grad_enabled(d_out is not None):
        out = method(*inputs[:3])
    if d_out is not None:
        torch.autograd.grad(out, inputs, d_out, allow_unused=True)


def cost(job: Callable[[], None], device: torch.device, seconds: float) -> Row:
    """The median time of a call, and on CUDA its peak memory beyond the inputs."""
    cuda = device.type == "cuda"

    def timed() -> float:
        start = time.perf_counter()
        job()
        if cuda:
            torch.cuda.synchronize(device)
        return time.perf_counter() - start

    timed(), timed()  # compile, and warm up
    if cuda:
        torch.cuda.reset_peak_memory_stats(device)
    before, times = torch.cuda.memory_allocated(device) if cuda else 0, [timed(), timed(), timed()]
    while sum(times) < seconds:
        times.append(timed())
    megabytes = (torch.cuda.max_memory_allocated(device) - before) / 1e6 if cuda else None
    return {"ms": 1000 * statistics.median(times), "megabytes": megabytes}


def measure(
    device: torch.device, lengths: Sequence[int] = LENGTHS, seconds: float = 0.3
) -> list[Row]:
    """One row for each scheme, length, direction and method that fits in memory."""
    torch.manual_seed(0)
    rows = []
    flex = device.type == "cuda" and not torch.version.hip
    flex = flex and torch.cuda.get_device_capability(device) >= (8, 0)
    dtype = torch.float16 if device.type == "cuda" and not flex else torch.bfloat16  # as on a T4
    for name in JOBS:
        make, causal = SCHEMES.get(name, (nn.Module, True))
        scheme = make().to(device)
        for length, backward in ((n, b) for n in lengths for b in (False, True)):
            shape = 1, HEADS, length, DIM
            *qkv, d_out = (torch.randn(shape, device=device).to(dtype) for _ in range(4))
            inputs = [x.requires_grad_(backward) for x in qkv] + list(scheme.parameters())
            ways = (
                methods(scheme, causal, flex)
                if name in SCHEMES
                else hiding(name, length, device, flex)
            )
            for method, run in ways.items():
                row = {"scheme": name, "method": method, "length": length, "backward": backward}
                job = partial(step, run, inputs, d_out if backward else None)
                try:
                    rows.append(row | cost(job, device, seconds))
                except torch.OutOfMemoryError:
                    if method != "dense":
                        raise
                    print(f"Out of memory, so not recorded: {row}")
    return rows


def report(rows: Sequence[Row]) -> str:
    """The longest length against the targets."""
    length = max(row["length"] for row in rows)
    found = {(r["scheme"], r["backward"], r["method"]): r for r in rows if r["length"] == length}

    def ratio(above: Row | None, below: Row | None, key: str, met: Callable[[float], bool]) -> str:
        if above is None or below is None or not (above[key] and below[key]):
            return "not measured"
        value = above[key] / below[key]
        return f"{value:.2f} {'met' if met(value) else 'MISSED'}"

    lines = [
        f"| {length} tokens | Ours, ms | Dense ÷ ours, time (≥ 3) | Dense ÷ ours, memory (≥ 10) "
        "| Ours ÷ plain, time (≤ 1.5) | Flex ÷ ours, time (≥ 1) |",
        "|---|--:|--:|--:|--:|--:|",
    ]
    for name, backward in ((n, b) for n in JOBS for b in (False, True)):
        ours, whole, plain = (found.get((name, backward, m)) for m in ("ours", "dense", "plain"))
        cells = [
            f"{name}, forward{' and backward' * backward}",
            f"{found[name, backward, 'ours']['ms']:.3g}",
            ratio(whole, ours, "ms", lambda x: x >= 3),
            ratio(whole, ours, "megabytes", lambda x: x >= 10),
            ratio(ours, plain, "ms", lambda x: x <= 1.5),
            ratio(found.get((name, backward, "flex")), ours, "ms", lambda x: x >= 1),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no CUDA GPU, so nothing was measured or written.")
    start, device = time.perf_counter(), torch.device("cuda")
    tests = ["-m", "pytest", "--noconftest", "-q", "tests/attention/test_devices.py"]
    path = os.pathsep.join(filter(None, [str(ROOT / "src"), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, *tests, "-k", "cuda or memory"]
    if subprocess.run(command, cwd=ROOT, env=os.environ | {"PYTHONPATH": path}).returncode:
        sys.exit("The CUDA tests failed, so nothing was measured or written.")
    print(f"Measuring on {hardware()}", flush=True)
    rows = measure(device)
    save_record(FOLDER / "gpu.json", rows, command="python benchmarks/gpu.py", seeds=[0])
    print(report(rows))
    print(f"Wrote {FOLDER / 'gpu.json'} after {time.perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main()
