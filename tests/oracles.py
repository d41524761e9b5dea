"""Slow, obvious answers that share no code with the library."""

import itertools
import math

import mpmath
import torch

mpmath.mp.dps = 40


def exact_sinusoid(positions, dim, base=10_000, layout="interleaved"):
    rows = []
    for p in positions:
        angles = [
            mpmath.mpf(p) * mpmath.mpf(base) ** (mpmath.mpf(-c) / dim) for c in range(0, dim, 2)
        ]
        sines, cosines = map(mpmath.sin, angles), map(mpmath.cos, angles)
        parts = zip(sines, cosines, strict=True) if layout == "interleaved" else (sines, cosines)
        rows.append([float(value) for value in itertools.chain(*parts)][:dim])
    return torch.tensor(rows, dtype=torch.float64)


def looped_attention(q, k, v, *, causal=False, mask=None, q_at=None, k_at=None, pair=None):
    """One query and one key at a time. pair(head, q, k, v, m, n) gives their score and value."""
    (batch, heads, queries, dim), keys = q.shape, k.shape[2]
    k_at = list(range(keys)) if k_at is None else k_at
    q_at = ([None] * queries + k_at)[keys:] if q_at is None else q_at
    pair = pair or (lambda head, q, k, v, m, n: (q @ k / math.sqrt(dim), v))
    mask = torch.tensor(True) if mask is None else mask
    mask = mask.expand(batch, heads, queries, keys)
    out = torch.zeros(batch, heads, queries, v.shape[-1], dtype=q.dtype)
    for b, h, m in itertools.product(range(batch), range(heads), range(queries)):
        shared = h // (heads // k.shape[1])
        seen = [
            n for n in range(keys) if mask[b, h, m, n] and not (causal and n > m + keys - queries)
        ]
        terms = [
            pair(h, q[b, h, m], k[b, shared, n], v[b, shared, n], q_at[m], k_at[n]) for n in seen
        ]
        total = sum(score.exp() for score, _ in terms)
        out[b, h, m] = sum(score.exp() / total * value for score, value in terms)
    return out


def onnx_function(model):
    """A serialised model, run by ONNX Runtime or, where that has no wheel, by ONNX itself."""
    import onnx.reference

    try:
        from onnxruntime import InferenceSession as Runner
    except ModuleNotFoundError:
        Runner = onnx.reference.ReferenceEvaluator
    names, runner = [x.name for x in onnx.load_from_string(model).graph.input], Runner(model)

    def run(*inputs):
        feed = {name: x.detach().numpy() for name, x in zip(names, inputs, strict=True)}
        outputs = tuple(map(torch.tensor, runner.run(None, feed)))
        return outputs if len(outputs) > 1 else outputs[0]

    return run
