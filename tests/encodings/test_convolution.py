import itertools
import math

import pytest
import torch
from torch.testing import assert_close
from transformers import Wav2Vec2Config
from transformers.models.wav2vec2.modeling_wav2vec2 import Wav2Vec2PositionalConvEmbedding

from posenc.encodings.convolution import Convolution


def built(kernel, causal):
    module = Convolution(6, kernel, groups=2, causal=causal).double()
    module.bias.detach().normal_()
    return module


def looped(module, x, first_offset):
    out = x.clone()
    for m, channel in itertools.product(range(len(x)), range(6)):
        total, group = module.bias[channel].item(), channel // 3 * 3
        for tap in range(module.kernel):
            if 0 <= (n := m + first_offset + tap) < len(x):
                total += (module.weight[channel, :, tap] @ x[n, group : group + 3]).item()
        out[m, channel] += total * (1 + math.erf(total / math.sqrt(2))) / 2
    return out


@pytest.mark.parametrize(
    ("kernel", "causal", "context"),
    [(1, False, 0), (3, False, 1), (4, False, 2), (16, False, 8), (3, True, 2), (4, True, 3)],
)
def test_agrees_with_a_loop(kernel, causal, context):
    module, x = built(kernel, causal), torch.randn(7, 6).double()
    assert module.context == context
    assert_close(module(x[None])[0], looped(module, x, -context))


@pytest.mark.parametrize("kernel", [5, 128])
def test_matches_wav2vec2(kernel):
    theirs = Wav2Vec2PositionalConvEmbedding(
        Wav2Vec2Config(hidden_size=32, num_conv_pos_embeddings=kernel)
    )
    ours, x = Convolution(32, kernel), torch.randn(2, 70, 32)
    ours.load_state_dict({"weight": theirs.conv.weight, "bias": theirs.conv.bias})
    assert_close(ours(x), x + theirs(x))


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("kernel", [1, 4, 7])
def test_each_document_is_as_if_alone(kernel, causal):
    module, x = built(kernel, causal), torch.randn(2, 9, 6).double().requires_grad_()
    documents = torch.tensor([[0, 0, 0, 5, 0, 0, 2, 2, 2], [1, 1, 1, 1, 1, 1, 1, 0, 0]])
    rows = [x[0].split([3, 1, 2, 3]), x[1].split([7, 2])]
    alone = torch.stack([torch.cat([module(part[None])[0] for part in row]) for row in rows])
    packed, inputs = module(x, documents=documents), (x, *module.parameters())
    assert_close(packed, alone)
    assert_close(*(torch.autograd.grad(out.square().sum(), inputs) for out in (packed, alone)))

    spoiled = x.detach().index_fill(1, torch.tensor(3), torch.nan)
    others = documents[0] != 5
    assert_close(module(spoiled, documents=documents[0].tolist())[0, others], alone[0, others])


def test_no_tokens():
    assert Convolution(4, 3)(torch.zeros(2, 0, 4)).shape == (2, 0, 4)


X = torch.zeros(2, 3, 4)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: Convolution(4, 0), ValueError, "kernel must be at least 1"),
        (lambda: Convolution(4, 3, groups=3), ValueError, "groups must divide dim=4"),
        (lambda: Convolution(4, 3).code([0]), TypeError, "reads the tokens"),
        (lambda: Convolution(4, 3)(X, documents=[0]), ValueError, "documents must have shape"),
        (lambda: Convolution(4, 3)(X, documents=[0, 0.5, 1]), TypeError, "whole numbers"),
    ],
)
def test_bad_arguments(call, kind, message):
    with pytest.raises(kind, match=message):
        call()
