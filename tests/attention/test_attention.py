import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from oracles import looped_attention
from torch.testing import assert_close

from posenc import ALiBi, Sinusoidal, attention, attention_weights

backends = pytest.mark.parametrize("backend", ["auto", "reference"])


@backends
@given(
    st.integers(1, 5), st.integers(1, 5), st.sampled_from([1, 2, 4]), st.booleans(), st.booleans()
)
def test_equals_a_plain_loop(backend, queries, keys, shared, causal, masked):
    q = torch.randn(2, 4, queries, 3).double()
    k, v = torch.randn(2, shared, keys, 3).double(), torch.randn(2, shared, keys, 5).double()
    options = {"causal": causal, "mask": torch.rand(2, 1, queries, keys) > 0.4 if masked else None}
    expected = looped_attention(q, k, v, **options)
    assert_close(attention(q, k, v, backend=backend, **options), expected)
    assert_close(attention_weights(q, k, **options) @ v.repeat_interleave(4 // shared, 1), expected)


@backends
def test_one_query_sees_the_whole_cache(backend):
    q, k, v = torch.ones(1, 1, 1, 1), torch.ones(1, 1, 4, 1), torch.arange(4.0).view(1, 1, 4, 1)
    assert attention(q, k, v, causal=True, backend=backend).item() == 1.5


@backends
def test_scale(backend):
    q, k, v = torch.randn(3, 1, 1, 4, 9)
    assert_close(attention(q, k, v, scale=1, backend=backend), attention(3 * q, k, v))


@backends
@pytest.mark.parametrize(("queries", "keys"), [(0, 3), (3, 0)])
def test_nothing_to_attend(backend, queries, keys):
    q, k = torch.ones(1, 2, queries, 4), torch.ones(1, 2, keys, 4)
    assert torch.equal(attention(q, k, k, backend=backend), torch.zeros_like(q))


def test_arrays_and_lists():
    q, mask = torch.randn(1, 1, 2, 3), [True, False]
    expected = attention(q, q, q, mask=torch.tensor(mask))
    assert_close(attention(q.numpy(), q.tolist(), q, mask=mask), expected)


X = torch.zeros(2, 4, 3, 8)


@pytest.mark.parametrize(
    ("change", "kind", "message"),
    [
        ({"q": X[0]}, ValueError, r"q must be \(batch, heads"),
        ({"k": X[:1]}, ValueError, "k must have the batch size"),
        ({"k": X[:, :3]}, ValueError, "3 heads, which must divide the 4"),
        ({"k": X[..., :4]}, ValueError, "head_dim 4"),
        ({"v": X[:, :, :2]}, ValueError, "v must have the heads and length of k"),
        ({"v": X.double()}, TypeError, "v must have the dtype"),
        ({"v": X.to("meta")}, ValueError, "v must be on the device"),
        ({"mask": torch.eye(3)}, TypeError, "mask must be boolean.*mask == 1"),
        ({"mask": torch.eye(3).log()}, TypeError, "mask == 0"),
        ({"mask": ALiBi(4).bias(3, 3)}, TypeError, r"attention is allowed\. For a bias, pass its"),
        ({"window": 0}, ValueError, "window must be at least 1"),
        ({"window": 2, "sinks": -1}, ValueError, "sinks must be at least 0"),
        ({"documents": [2, 1]}, ValueError, "an id for each key"),
        ({"documents": [0, 0.5, 1]}, ValueError, "whole ids"),
        ({"x": X[0]}, ValueError, "x must be the layer's input"),
        ({"mask": torch.ones(2, 3).bool()}, ValueError, r"mask\[:, None, None, :\]"),
        ({"k_positions": [0, 1]}, ValueError, "k_positions must have shape"),
        ({"encoding": Sinusoidal(8)}, TypeError, "belongs at the input"),
        ({"encoding": X}, TypeError, "mask="),
        ({"dropout": 1}, ValueError, "dropout must be below 1"),
        ({"backend": "flash"}, ValueError, "backend must be one of"),
    ],
)
def test_bad_arguments(change, kind, message):
    with pytest.raises(kind, match=message):
        attention(**{"q": X, "k": X, "v": X} | change)


@pytest.mark.parametrize("causal", [0, 1])
def test_causal_need_not_be_a_python_bool(causal):
    q, mask = torch.randn(1, 1, 3, 2), torch.ones(3, 3).bool()
    expected = looped_attention(q, q, q, causal=bool(causal), mask=mask)
    assert_close(attention(q, q, q, causal=causal), expected)
