"""Every scheme that acts inside attention, small, and what the tests of its paths share."""

from contextlib import ExitStack, contextmanager
from unittest import mock

import torch
from torch import nn

import posenc
from posenc._fast import kernel, paths, pieces
from posenc._fast.blocked import plan

HEADS, DIM, WIDTH = 4, 8, 5  # WIDTH is that of the layer's input


class SoftCap(posenc.AttentionEncoding):
    in_pieces = True

    def change_scores(self, scores, call):
        return 2 * torch.tanh(scores / 2)


class SinkLogits(posenc.AttentionEncoding):
    in_pieces = True

    def __init__(self):
        super().__init__()
        self.logits = nn.Parameter(torch.zeros(HEADS, 1, 1))

    def change_weights(self, weights, scores, call):
        return weights * torch.sigmoid(scores.logsumexp(-1, keepdim=True) - self.logits)


class Everything(posenc.Shaw):
    """All three terms, with a table for each head, and queries of its own."""

    def __init__(self, dim=DIM, values=True):
        super().__init__(dim, 3, values=values)
        self.weight = nn.Parameter(torch.randn(HEADS, 7))

    def terms(self, offsets):
        _, keys, values = super().terms(offsets)
        bias = self.weight[:, self.rows(offsets)]
        return posenc.Terms(bias, keys * bias[..., None], values)

    def asking(self, q):
        return q - 1


def rope(scaling=None):
    return posenc.Rotary(DIM, layout="halves", scaling=scaling)


BIASES = {
    "alibi": lambda: posenc.ALiBi(HEADS),
    "decay": lambda: posenc.LinearDecay(4),
    "t5": lambda: posenc.T5Bias(HEADS, buckets=8, max_distance=6),
    "rope, alibi and t5": lambda: [rope(), posenc.ALiBi(HEADS), posenc.T5Bias(HEADS)],
}
TABLES = BIASES | {
    "shaw": lambda: posenc.Shaw(DIM, 2),
    "shaw, one row": lambda: posenc.Shaw(DIM, 0),
    "shaw, values": lambda: posenc.Shaw(DIM, 30, keys=False),
    "transformer-xl": lambda: posenc.TransformerXL(HEADS, DIM, dim=4),
    "everything and alibi": lambda: [Everything(), posenc.ALiBi(HEADS)],
}
PLAIN = {
    "none": lambda: None,
    "rope": rope,
    "yarn": lambda: rope(posenc.YaRNScaling(4, 64)),
    "xpos": lambda: posenc.XPos(DIM, layout="halves", scale_base=16),
}
STAGED = {
    "fire": lambda: posenc.FIRE(HEADS, hidden=4, threshold=4),
    "forgetting": lambda: posenc.Forgetting(WIDTH, HEADS),
    "cope": lambda: posenc.CoPE(DIM, 3),
    "rerope": lambda: posenc.ReRoPE(DIM, 3, layout="halves"),
    "rope, capped, with sink logits": lambda: [rope(), SoftCap(), SinkLogits()],
    "shaw and transformer-xl": lambda: [TABLES["shaw"](), TABLES["transformer-xl"]()],
}
SCHEMES = PLAIN | TABLES | STAGED
DYNAMIC = {
    "dynamic ntk": lambda: rope(posenc.DynamicNTKScaling(4, 4)),
    "longrope": lambda: rope(
        posenc.LongRoPEScaling(4, 6, short_factor=[1, 1, 2, 2], long_factor=[2, 3, 5, 7])
    ),
}


def build(name, dtype=torch.float64):
    """A list of schemes, with weights large enough to matter."""
    made = (SCHEMES | DYNAMIC)[name]()
    schemes = nn.ModuleList(made if isinstance(made, list) else [made] * (made is not None))
    for parameter in schemes.to(dtype).parameters():
        parameter.data.normal_(0, 0.5)
    return schemes


def causal_only(schemes):
    return any(scheme.causal_only for scheme in schemes)


def spy(module, name):
    return mock.patch.object(module, name, wraps=getattr(module, name))


@contextmanager
def tiny_blocks():
    """Send short calls down the paths of long ones."""
    with ExitStack() as stack:
        for module, values in {
            paths: {"LARGE_QUERIES": 1, "LARGE_SCORES": 1, "SHORT_TEXT_SCORES": 0},
            plan: {"CPU_SCORES": 150, "GPU_SCORES": 300, "NARROW_QUERIES": 2, "CPU_QUERIES": 3}
            | {"KERNEL_QUERIES": 3, "GPU_QUERIES": 4},
            pieces: {"MOST_QUERIES": 3},
        }.items():
            stack.enter_context(mock.patch.multiple(module, **values))
        yield


@contextmanager
def as_on_a_gpu():
    """Take the branches meant for a GPU, with the CPU's kernels under them."""
    with (
        mock.patch.object(torch.Tensor, "is_cpu", property(lambda _: False), create=True),
        mock.patch.object(kernel, "takes", return_value=True),
    ):
        yield


PATHS = {"whole": ExitStack, "in blocks": tiny_blocks}
