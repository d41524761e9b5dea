"""FIRE, forgetting attention and CoPE: biases that no table of offsets can hold."""

import copy
import math
from itertools import product

import pytest
import torch
from torch import nn

from posenc import ALiBi, LinearDecay, attention, attention_weights
from posenc.encodings.cope import CoPE
from posenc.encodings.fire import FIRE
from posenc.encodings.forgetting import Forgetting

HEADS, WIDTH, DIM, LENGTH = 2, 4, 6, 12
MAKERS = {
    FIRE: lambda: FIRE(HEADS, hidden=5, threshold=4),
    Forgetting: lambda: Forgetting(DIM, HEADS),
    CoPE: lambda: CoPE(WIDTH, 3),
}


def trained(kind):
    scheme = MAKERS[kind]().double()
    for weight in scheme.parameters():
        nn.init.normal_(weight)
    return scheme


@pytest.fixture(params=MAKERS, ids=lambda kind: kind.__name__)
def scheme(request, seeded):
    return trained(request.param)


def inputs(length=LENGTH, dtype=torch.float64):
    q, k, v = torch.randn(3, 2, HEADS, length, WIDTH, dtype=dtype)
    return q, k, v, torch.randn(2, length, DIM, dtype=dtype)


def run(scheme, q, k, v, x, **options):
    return attention(q, k, v, scheme, causal=True, x=x, **options)


def cut(tensors, tokens):
    return [t[..., tokens, :] for t in tensors]


def fire_bias(fire, head, q, k, x, m, n, seen):
    c, threshold = abs(fire.c.item()), abs(4 * fire.multiple.item())
    share = math.log(c * (m - n) + 1) / (math.log(c * max(threshold, m) + 1) + 1e-6)
    hidden = (fire.first.weight[:, 0] * share + fire.first.bias).clamp(min=0)
    return fire.second.weight[head] @ hidden + fire.second.bias[head]


def forgetting_bias(fox, head, q, k, x, m, n, seen):
    gates = [1 / (1 + math.exp(-fox.gate.weight[head] @ t - fox.gate.bias[head])) for t in x]
    return math.log(math.prod(gates[j] for j in seen if j > n))


def cope_bias(cope, head, q, k, x, m, n, seen):
    p = min(3, sum(1 / (1 + math.exp(-q[m] @ k[j] / WIDTH**0.5)) for j in seen if j >= n))
    vector = (p % 1) * cope.weight[math.ceil(p)] + (1 - p % 1) * cope.weight[math.floor(p)]
    return q[m] @ vector / WIDTH**0.5


@torch.no_grad()
def by_loop(scheme, q, k, v, x, sees):
    bias = {FIRE: fire_bias, Forgetting: forgetting_bias, CoPE: cope_bias}[type(scheme)]
    out = torch.zeros_like(v)
    for b, h, m in product(*map(range, q.shape[:3])):
        seen = [n for n in range(m + 1) if sees(m, n)]
        scores = [
            q[b, h, m] @ k[b, h, n] / WIDTH**0.5
            + bias(scheme, h, q[b, h], k[b, h], x[b], m, n, seen)
            for n in seen
        ]
        out[b, h, m] = torch.stack(scores).softmax(0) @ v[b, h, seen]
    return out


@pytest.mark.parametrize("backend", ["reference", "auto"])
def test_it_is_the_formula_of_its_paper(scheme, backend):
    given = inputs()
    expected = by_loop(scheme, *given, lambda m, n: True)
    torch.testing.assert_close(run(scheme, *given, backend=backend), expected)


def test_a_window_with_sinks_and_a_cache_that_evicts(scheme):
    given = q, *stored = inputs()
    expected = by_loop(scheme, *given, lambda m, n: m - n < 4 or n < 2)
    torch.testing.assert_close(run(scheme, *given, window=4, sinks=2), expected)
    kept = [0, 1, 8, 9, 10, 11]
    step = run(scheme, q[:, :, -1:], *cut(stored, kept), k_positions=kept)
    torch.testing.assert_close(step, expected[:, :, -1:])


@pytest.mark.parametrize(
    "options", [{}, {"window": 40, "sinks": 3}, {"documents": torch.arange(400) // 70 % 3}]
)
def test_a_long_text_in_pieces_equals_the_whole_matrix(scheme, options):
    given = inputs(400)
    whole = run(scheme, *given, backend="reference", **options)
    torch.testing.assert_close(run(scheme, *given, **options), whole)


def test_keys_may_be_stored_in_any_order(scheme):
    given = q, *stored = inputs()
    slots = torch.randperm(LENGTH)
    out = run(scheme, q[:, :, 6:9], *cut(stored, slots), q_positions=[6, 7, 8], k_positions=slots)
    torch.testing.assert_close(out, run(scheme, *given)[:, :, 6:9])


def test_packed_documents_are_as_if_alone(scheme):
    given, documents = inputs(), torch.tensor([0, 0, 0, 1, 1, 0, 0, 1, 1, 1, 1, 1])
    packed = run(scheme, *given, documents=documents)
    for own in (documents == 0, documents == 1):
        torch.testing.assert_close(packed[:, :, own], run(scheme, *cut(given, own)))


def test_padding_changes_nothing_even_if_it_holds_nan(scheme):
    given = _, *stored = inputs()
    real = torch.tensor([0, 0, 1, 1, 1, 0, 1, 1, 1, 1, 1, 0]).bool()
    for tensor in stored:
        tensor[..., ~real, :] = torch.nan
    for tensor in given:
        tensor.requires_grad_()
    padded = run(scheme, *given, mask=real, k_positions=real.cumsum(0) - 1)
    torch.testing.assert_close(padded[:, :, real], run(scheme, *cut(given, real)))
    padded.sum().backward()
    assert all(t.grad is None or t.grad.isfinite().all() for t in (*given, *scheme.parameters()))


def test_gradients_match_finite_differences(scheme):
    given = [t.requires_grad_() for t in inputs(6)]
    assert torch.autograd.gradcheck(
        lambda *_: run(scheme, *given), (*given, *scheme.parameters()), fast_mode=True
    )


def test_it_composes_with_a_bias_that_is_minus_infinity(scheme):
    given = inputs()
    run([LinearDecay(3), scheme], *given).square().sum().backward()
    assert all(weight.grad.isfinite().all() for weight in scheme.parameters())


@pytest.mark.parametrize("autocast", [False, True])
def test_bfloat16_is_close_at_the_end_of_a_long_text(scheme, autocast):
    given = q, *stored = inputs(2048, torch.bfloat16)
    rounded = copy.deepcopy(scheme).bfloat16()
    exact = run(copy.deepcopy(rounded).double(), *(t.double() for t in (q[:, :, -4:], *stored)))
    with torch.autocast("cpu", enabled=autocast):
        out = run(rounded.float() if autocast else rounded, q[:, :, -4:], *given[1:])
    assert (out - exact).abs().max() < 0.02 * exact.abs().max()


class Layer(nn.Module):
    def __init__(self, scheme):
        super().__init__()
        self.scheme = scheme

    def forward(self, q, k, v, x):
        return run(self.scheme, q, k, v, x)


def test_one_graph_serves_every_length(scheme):
    layer, length = Layer(scheme), torch.export.Dim("length")
    shapes = [{2: length}] * 3 + [{1: length}]
    exported = torch.export.export(layer, inputs(), dynamic_shapes=shapes).module()
    torch.compiler.reset()
    compiled = torch.compile(layer, fullgraph=True, backend="eager")
    compiled(*inputs()), compiled(*inputs(9))  # the second length makes it dynamic
    with torch.compiler.set_stance("fail_on_recompile"):
        for given in (inputs(7), inputs(33)):
            torch.testing.assert_close(exported(*given), layer(*given))
            torch.testing.assert_close(compiled(*given), layer(*given))


def test_it_can_be_built_empty_and_reset(scheme):
    for weight in scheme.parameters():
        nn.init.constant_(weight, torch.nan)
    scheme.reset_parameters()
    assert all(weight.isfinite().all() for weight in scheme.parameters())
    with torch.device("meta"):
        assert all(weight.is_meta for weight in MAKERS[type(scheme)]().parameters())


def test_a_constant_gate_is_alibi():
    (q, k, v, x), fox, alibi = inputs(), trained(Forgetting), ALiBi(HEADS)
    nn.init.zeros_(fox.gate.weight)
    fox.gate.bias.data = (-alibi.slopes.double()).exp().logit()
    torch.testing.assert_close(run(fox, q, k, v, x), attention(q, k, v, alibi, causal=True))


def test_a_shut_gate_does_not_blur_the_keys_after_it():
    fox, q, x = Forgetting(1, 1), torch.zeros(1, 1, 3, 2), torch.tensor([[[0.0], [-1e9], [0.0]]])
    nn.init.ones_(fox.gate.weight), nn.init.zeros_(fox.gate.bias)
    weights = attention_weights(q, q, fox, causal=True, x=x)
    assert weights[0, 0, -1].tolist() == pytest.approx([0, 1 / 3, 2 / 3])


def test_cope_passes_on_a_nan_instead_of_crashing():
    q, k, v, x = inputs()
    assert run(trained(CoPE), q * torch.nan, k, v, x).isnan().all()


def test_mistakes_are_named(scheme):
    q, k, v, x = inputs()
    with pytest.raises(ValueError, match="only with causal=True"):
        attention(q, k, v, scheme, x=x)
    with pytest.raises(ValueError, match="built for"):
        run(scheme, *torch.randn(3, 2, 3, LENGTH, 8).double(), x)
    with pytest.raises(AttributeError, match="is fixed"):
        setattr(scheme, "head_dim" if isinstance(scheme, CoPE) else "heads", 3)


def test_forgetting_asks_for_the_input():
    q, k, v, x = inputs()
    with pytest.raises(ValueError, match="pass it as x="):
        run(trained(Forgetting), q, k, v, None)
    with pytest.raises(ValueError, match="x has width 5"):
        run(trained(Forgetting), q, k, v, x[..., :5])
