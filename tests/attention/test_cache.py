"""Any way of feeding a text through a KVCache equals one causal pass."""

import copy

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from schemes import DIM, DYNAMIC, HEADS, SCHEMES, WIDTH, build, rope
from torch.testing import assert_close

import posenc
from posenc import KVCache, attention


def text(length, batch=2):
    q, (k, v) = torch.randn(batch, HEADS, length, DIM), torch.randn(2, batch, 2, length, DIM)
    return q.double(), k.double(), v.double(), torch.randn(batch, length, WIDTH).double()


def feed(cache, schemes, tensors, chunks, mask=None, each=None, **options):
    (q, k, v, x), outputs = tensors, []
    for size in chunks:
        new = slice(cache.length, cache.length + size)
        options |= {name: value[:, new] for name, value in (each or {}).items()}
        options |= {"x": x[:, new], "mask": None if mask is None else mask[..., : new.stop]}
        qkv = (t[:, :, new] for t in (q, k, v))
        outputs.append(attention(*qkv, schemes, causal=True, cache=cache, **options))
    return torch.cat(outputs, dim=2)


@pytest.mark.parametrize("name", SCHEMES)
@settings(max_examples=25)
@given(
    st.lists(st.integers(1, 7), min_size=1, max_size=7),
    st.sampled_from([{}, {"window": 1}, {"window": 4}, {"window": 3, "sinks": 2}]),
    st.sets(st.sampled_from(["mask", "documents", "k_positions", "gradients", "reference"])),
    st.integers(0, 3),
)
def test_equals_the_full_pass(name, chunks, window, extras, spare):
    torch.manual_seed(sum(chunks))
    length, schemes = sum(chunks), build(name)
    tensors = [t.requires_grad_("gradients" in extras) for t in text(length)]
    mask = torch.rand(2, 1, 1, length) > 0.3 if "mask" in extras else None
    labels = {
        "documents": torch.randint(2, (2, length)),
        "k_positions": torch.randint(9, (2, length)),
    }
    each = {name: value for name, value in labels.items() if name in extras}
    needed = sum(window.values()) * (4 if "documents" in extras else 1) if window else length
    backend = "reference" if "reference" in extras else "auto"

    cache = KVCache(needed + spare)
    found = feed(cache, schemes, tensors, chunks, mask, each, backend=backend, **window)
    options = {"causal": True, "mask": mask, "x": tensors[3], "backend": "reference"}
    full = attention(*tensors[:3], schemes, **options, **each, **window)
    assert_close(found, full)
    assert len(cache) <= cache.capacity
    assert cache.length == length
    if "gradients" in extras:
        inputs = [*tensors, *schemes.parameters()]
        assert_close(
            *(torch.autograd.grad(y.sum(), inputs, materialize_grads=True) for y in (found, full))
        )


@pytest.mark.parametrize("name", DYNAMIC)
def test_a_dynamic_scaling_turns_old_keys_at_todays_frequencies(name):
    (q, k, v, x), schemes = text(12), build(name)
    last = feed(KVCache(12), schemes, (q, k, v, x), [3] * 4)[:, :, 9:]
    assert_close(last, attention(q, k, v, schemes, causal=True)[:, :, 9:])


def test_each_key_is_rotated_once_and_nothing_large_is_allocated():
    class Counting(posenc.Rotary):
        def forward(self, x, positions=None):
            lengths.append(x.shape[2])
            return super().forward(x, positions)

    lengths, cache, tensors = [], KVCache(2000), text(1003)
    scheme = Counting(DIM, layout="halves")
    feed(cache, scheme, tensors, [1000])
    with torch.profiler.profile(profile_memory=True) as profile:
        feed(cache, scheme, tensors, [1, 1, 1])
    assert lengths == [1000] * 2 + [1] * 6
    assert (
        0
        < max(e.nbytes() for e in profile.profiler.kineto_results.events())
        < tensors[1].nbytes / 8
    )


def test_default_positions_carry_on_from_given_ones():
    tensors, at = text(6), torch.tensor([[0, 1, 7, 8, 9, 10], [0, 1, 2, 3, 4, 5]])
    cache, schemes = KVCache(6), build("rope, alibi and t5")
    feed(cache, schemes, tensors, [3], each={"k_positions": at})
    full = attention(*tensors[:3], schemes, causal=True, k_positions=at)
    assert_close(feed(cache, schemes, tensors, [1, 2]), full[:, :, 3:])


def test_text_follows_an_image():
    at = torch.tensor([[[0, 0, 0], [0, 0, 1], [0, 1, 0], [2, 2, 2]]])
    scheme, cache = posenc.MultimodalRotary(DIM, (2, 1, 1), layout="halves"), KVCache(4)
    tensors = text(4)
    feed(cache, scheme, tensors, [3], each={"k_positions": at})
    with pytest.raises(ValueError, match="need k_positions"):
        feed(cache, scheme, tensors, [1])
    last = feed(cache, scheme, tensors, [1], each={"k_positions": at[..., 0]})
    assert_close(last, attention(*tensors[:3], scheme, causal=True, k_positions=at)[:, :, 3:])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"chunks": [4]}, "7 tokens do not fit a cache of capacity=6"),
        ({"window": 2}, "window and sinks changed"),
        ({"schemes": rope(posenc.LinearScaling(2))}, "encoding changed"),
        ({"tensors": text(9, batch=1)}, "batch, heads and widths"),
        ({"q_positions": [3]}, "pass no q_positions"),
        ({"mask": torch.ones(2).bool()}, "mask must broadcast"),
        ({"backend": "flex"}, "cannot take"),
    ],
)
def test_a_refused_call_loses_nothing(change, message):
    cache, tensors, schemes = KVCache(6), text(9), build("rope")
    feed(cache, schemes, tensors, [3])
    with pytest.raises(ValueError, match=message):
        feed(**{"cache": cache, "schemes": schemes, "tensors": tensors, "chunks": [1]} | change)
    full = attention(*tensors[:3], schemes, causal=True)
    assert_close(feed(cache, schemes, tensors, [3]), full[:, :, 3:6])


def test_a_window_that_cannot_fit_is_refused_and_clear_starts_again():
    cache, tensors = KVCache(4), text(9)
    with pytest.raises(ValueError, match="need 6 of these tokens"):
        feed(cache, None, tensors, [9], window=5, sinks=2)
    feed(cache, None, tensors, [9], window=2)
    cache.clear()
    assert_close(feed(cache, None, tensors, [4]), attention(*tensors[:3], causal=True)[:, :, :4])


def test_a_prefix_can_be_copied_and_continued_in_another_mode():
    cache, tensors = KVCache(6), text(6)
    with torch.inference_mode():
        feed(cache, rope(), tensors, [4])
    full = attention(*tensors[:3], rope(), causal=True)[:, :, 4:]
    for branch in (copy.deepcopy(cache), cache):
        assert_close(feed(branch, rope(), tensors, [1, 1]), full)


def test_a_scheme_alone_can_be_trained_through_it():
    tensors, schemes = text(6), build("t5")
    outs = (
        feed(KVCache(6), schemes, tensors, [2] * 3),
        attention(*tensors[:3], schemes, causal=True),
    )
    assert_close(*(torch.autograd.grad(out.sum(), schemes[0].weight) for out in outs))
