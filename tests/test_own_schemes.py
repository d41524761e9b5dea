"""A reader's own scheme: what it may do, and the slips that must not pass in silence."""

import re
from pathlib import Path

import pytest
import torch
from schemes import PATHS
from torch.testing import assert_close

import posenc
from posenc import Terms, attention, attention_weights


def own(base, *arguments, **members):
    return type("Own", (base,), members)(*arguments)


def test_bias_clips_at_the_reach_as_attention_does():
    table = torch.arange(5.0)
    scheme = own(posenc.OffsetBias, reach=2, at=lambda _, offsets: table[None, offsets + 2])
    assert scheme.bias([4], 9).tolist() == [[[0, 0, 0, 1, 2, 3, 4, 4, 4]]]
    q = torch.zeros(1, 1, 9, 2)
    assert_close(attention_weights(q, q, scheme)[0], scheme.bias(9, 9).softmax(-1))


@pytest.mark.parametrize(
    "at", [lambda _, o: -o.abs(), lambda _, o: o[:, None], lambda _, o: torch.ones(1, 99)]
)
def test_a_bias_of_the_wrong_shape_is_named(at):
    scheme, q = own(posenc.OffsetBias, at=at), torch.zeros(1, 5, 3, 2)
    for call in (lambda: attention(q, q, q, scheme), lambda: scheme.bias(3, 3)):
        with pytest.raises(ValueError, match=r"at must return \(heads or 1, offsets\)"):
            call()


@pytest.mark.parametrize(
    "terms",
    [
        Terms(bias=torch.ones(1, 99)),
        Terms(keys=torch.ones(5, 2)),
        Terms(values=torch.ones(1, 9, 2)),
    ],
)
def test_terms_of_the_wrong_shape_are_named(terms):
    scheme, q = own(posenc.ScoreEncoding, terms=lambda *_: terms), torch.zeros(1, 5, 3, 2)
    with pytest.raises(ValueError, match=r"Terms.\w+ must be \(heads or 1, offsets"):
        attention(q, q, q, scheme)


@pytest.mark.parametrize("base", [posenc.InputEncoding, posenc.GridEncoding])
@pytest.mark.parametrize("code", [lambda _, at: at.float(), lambda _, at: at.view(4, 1)])
def test_a_code_of_the_wrong_shape_does_not_broadcast(base, code):
    with pytest.raises(ValueError, match=r"code must return shape \(4, 4\)"):
        own(base, 4, code=code)(torch.zeros(1, 4, 4))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_changed_queries_and_keys_keep_their_dtype(dtype):
    scheme = own(posenc.QueryKeyEncoding, forward=lambda _, x, at: x * at[:, None, :, None])
    q, k, v = torch.randn(3, 1, 2, 3, 4).to(dtype)
    at = [0.5, 1.0, 2.0]  # a list of floats arrives as float64
    factor = torch.tensor(at, dtype=dtype)[:, None]
    assert_close(attention(q, k, v, scheme, k_positions=at), attention(q * factor, k * factor, v))


def documented(name):
    """A class from the examples on the API page."""
    page = (Path(__file__).parents[1] / "chapters/en/api.md").read_text(encoding="utf-8")
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.S)), names)
    return names[name]


@pytest.mark.parametrize("path", PATHS)
def test_the_documented_soft_cap_and_sink_logits(path):
    q, k, v = torch.randn(3, 1, 2, 9, 4, dtype=torch.float64)
    sink = documented("SinkLogits")(2).double()
    (logits,) = (parameter.data.normal_().flatten() for parameter in sink.parameters())
    scores = (0.7 * torch.tanh(q @ k.mT / 2 / 0.7)).where(torch.ones(9, 9).tril() > 0, -torch.inf)
    # A sink is one more column in the softmax, with no value behind it.
    weights = torch.cat([scores, logits.view(1, 2, 1, 1).expand(1, 2, 9, 1)], -1).softmax(-1)
    with PATHS[path]():
        out = attention(q, k, v, [documented("SoftCap")(0.7), sink], causal=True)
    assert_close(out, weights[..., :9] @ v)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("backend", ["auto", "reference"])
def test_every_override_and_every_parent_takes_part(path, backend):
    q, k, v = torch.randn(3, 1, 2, 9, 4, dtype=torch.float64)
    rope, bias = posenc.Rotary(4, layout="halves"), posenc.ALiBi(2).bias(9, 9).double()

    class Both(posenc.Rotary, posenc.OffsetBias):
        def at(self, offsets):
            return posenc.ALiBi(2).at(offsets)

    class Mixin:  # which is right only on the whole matrix
        def change_scores(self, scores, call):
            return (
                super().change_scores(scores, call)
                + torch.arange(scores.shape[2])[:, None] * scores
            )

    class Ranked(Mixin, posenc.ALiBi):
        pass

    def run(scheme):
        with PATHS[path]():
            return attention(q, k, v, scheme, backend=backend)

    expected = (rope(q) @ rope(k).mT / 2 + bias).softmax(-1) @ v
    assert_close(run(Both(4, layout="halves")), expected)
    assert_close(run([rope, posenc.ALiBi(2)]), expected)
    assert_close(
        run(Ranked(2)), (q @ k.mT / 2 * (1 + torch.arange(9)[:, None]) + bias).softmax(-1) @ v
    )
    with pytest.raises(TypeError, match="overrides bias"):
        run(own(posenc.ALiBi, 2, bias=lambda *_: 0))


def test_a_whole_matrix_that_cannot_fit_is_refused():
    q, whole = torch.zeros(1, 8, 10**6, 1), own(posenc.AttentionEncoding, change_scores=None)
    with pytest.raises(ValueError, match=r"GB.*set in_pieces = True on Own"):
        attention(q, q, q, whole)
    for call in (lambda: attention_weights(q, q), lambda: attention(q, q, q, backend="reference")):
        with pytest.raises(ValueError, match="whole matrix"):
            call()


def test_pieces_are_differentiated_at_the_weights_that_they_ran_with():
    model = posenc.Transformer(5, posenc.FIRE(4), causal=True).double()
    weights = {name: torch.randn_like(p).requires_grad_() for name, p in model.named_parameters()}
    found = []
    for path in PATHS.values():
        with path():
            out = torch.func.functional_call(model, weights, torch.tensor([[1, 2, 3, 4, 0, 1]]))
            found.append(torch.autograd.grad(out.sum(), list(weights.values())))
    assert_close(*found)


@pytest.mark.parametrize("path", PATHS)
def test_torch_func_over_a_schemes_weights_alone(path):
    q, k, v = torch.randn(3, 1, 2, 9, 4, dtype=torch.float64)

    def run(table, backend):
        scheme = own(posenc.OffsetBias, reach=2, at=lambda _, offsets: table[:, offsets + 2])
        return attention(q, k, v, scheme, causal=True, mask=torch.arange(9) > 0, backend=backend)

    tables = torch.randn(3, 2, 5, dtype=torch.float64)
    for transform in (torch.func.jacfwd, torch.func.jacrev):
        with PATHS[path]():
            fast = torch.vmap(transform(run), (0, None))(tables, "auto")
        assert_close(fast, torch.stack([transform(run)(table, "reference") for table in tables]))


@pytest.mark.parametrize("path", PATHS)
def test_a_tensor_that_is_not_a_parameter_gets_its_gradient(path):
    (q, k, v), heat = torch.randn(3, 1, 2, 9, 4), torch.tensor(2.0, requires_grad=True)
    stage = {"in_pieces": True, "change_scores": lambda _, scores, call: scores / heat}
    with PATHS[path]():
        out = attention(q.requires_grad_(), k, v, own(posenc.AttentionEncoding, **stage))
    expected = (q @ k.mT / 2 / heat).softmax(-1) @ v
    assert_close(*(torch.autograd.grad(y.sum(), heat) for y in (out, expected)))
