"""Who sees whom. However a text is sharded, packed or stored, the result is the full pass's."""

import itertools
import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import looped_attention
from schemes import DIM, DYNAMIC, HEADS, PATHS, SCHEMES, WIDTH, build, causal_only
from torch.testing import assert_close

import posenc
from posenc import attention

NAMES = ["none", "rope", "xpos", "alibi", "shaw", "transformer-xl", "fire", "forgetting", "cope"]
ways = st.sampled_from([("reference", "whole"), ("auto", "whole"), ("auto", "in blocks")])
windows = st.sampled_from([{}, {"window": 1}, {"window": 3}, {"window": 3, "sinks": 2}])
seeds = st.integers(0, 1000)


def text(length, seed, batch=2):
    torch.manual_seed(seed)
    return *torch.randn(3, batch, HEADS, length, DIM).double(), torch.randn(batch, length, WIDTH)


def run(way, *arguments, **options):
    with PATHS[way[1]]():
        return attention(*arguments, backend=way[0], **options)


@given(ways, windows, st.booleans(), st.lists(st.integers(0, 2), min_size=1, max_size=9), seeds)
@settings(max_examples=100)
def test_windows_sinks_and_documents_equal_a_plain_loop(way, window, causal, documents, seed):
    q, k, v, _ = text(len(documents), seed, batch=1)
    q, tokens = q[:, :, seed % len(documents) :], range(len(documents))
    place = [documents[:n].count(documents[n]) for n in tokens]

    def sees(m, n):
        near = abs(place[m] - place[n]) < window.get("window", math.inf)
        in_sight = near or place[n] < window.get("sinks", 0)
        return documents[m] == documents[n] and in_sight and not (causal and n > m)

    def alibi(head, q, k, v, m, n):
        return q @ k / DIM**0.5 - 4.0 ** -(head + 1) * abs(n - m), v

    mask = torch.tensor([[sees(m, n) for n in tokens] for m in tokens])[-q.shape[2] :]
    out = run(way, q, k, v, posenc.ALiBi(HEADS), causal=causal, documents=documents, **window)
    assert_close(out, looped_attention(q, k, v, mask=mask, k_at=place, pair=alibi))


@pytest.mark.parametrize("name", NAMES)
@given(ways, windows, st.integers(1, 12), seeds, st.booleans(), st.booleans())
def test_any_queries_against_any_storage_of_the_keys(name, way, window, length, seed, ring, spare):
    """A shard of the queries; keys that are shuffled, and lie among empty slots full of NaN."""
    (q, k, v, x), schemes = text(length, seed), build(name)
    full = attention(q, k, v, schemes, causal=True, x=x, backend="reference", **window)
    some, slots = torch.randperm(length)[: 1 + seed % length], torch.arange(length + 5 * spare)
    slots = slots[torch.randperm(len(slots))] if ring else slots
    k, v, x = (
        torch.nn.functional.pad(t, (0, 0, 0, 5), value=math.nan)[..., slots, :] for t in (k, v, x)
    )
    options = {"q_positions": some, "k_positions": slots if ring else None, "x": x} | window
    if ring and seed % 2:  # the empty slots all claim position 0, and are masked
        options |= {"k_positions": slots * (slots < length), "mask": slots < length}
    assert_close(run(way, q[:, :, some], k, v, schemes, causal=True, **options), full[:, :, some])


@pytest.mark.parametrize("name", SCHEMES | DYNAMIC)
@settings(max_examples=15)
@given(ways, windows, st.booleans(), st.integers(1, 16), seeds, st.booleans())
def test_each_document_gets_what_it_would_alone(name, way, window, causal, length, seed, mixed):
    (q, k, v, x), schemes = text(length, seed), build(name)
    documents = torch.randint(3, (2, length)) * 10**12
    documents = documents if mixed else documents.sort(descending=True).values
    options = {"causal": causal or causal_only(schemes)} | window
    packed = run(way, q, k, v, schemes, documents=documents, x=x, **options)
    for row, document in itertools.product(range(2), documents.unique()):
        if (own := documents[row] == document).any():
            qkv = (t[row, :, own][None] for t in (q, k, v))
            alone = attention(*qkv, schemes, x=x[row, own][None], backend="reference", **options)
            assert_close(packed[row, :, own], alone[0])


@pytest.mark.parametrize("name", SCHEMES | DYNAMIC)
@settings(max_examples=12)
@given(
    ways,
    st.sampled_from([math.nan, math.inf, -math.inf, 1e308]),
    st.sampled_from(["mask", "matrix", "future", "window"]),
    st.booleans(),
)
def test_what_no_query_sees_has_no_effect(name, way, junk, hidden_by, training):
    (q, k, v, x), schemes, slots = text(12, 0), build(name), torch.arange(12)
    used, rows, options = {
        "mask": (slots < 5, slice(5), {"mask": slots < 5, "q_positions": range(5)}),
        "matrix": (slots < 5, slice(12), {"mask": (slots < 5) | (slots > slots[:, None])}),
        "future": (slots < 5, slice(5), {"q_positions": range(5)}),
        "window": ((slots < 1) | (slots > 7), slice(10, 12), {"window": 3, "sinks": 1}),
    }[hidden_by]

    def results(filler):
        stored = [t.double().where(used[:, None], filler) for t in (k, v, x)]
        inputs = [t.clone().requires_grad_(training) for t in (q[:, :, rows], *stored)]
        with torch.set_grad_enabled(training), PATHS[way[1]]():
            out = attention(
                *inputs[:3], schemes, x=inputs[3], causal=True, backend=way[0], **options
            )
            inputs += schemes.parameters()
            return out, training and torch.autograd.grad(out.sum(), inputs, materialize_grads=True)

    assert_close(results(junk), results(0))


@pytest.mark.parametrize("name", DYNAMIC)
@pytest.mark.parametrize("backend", ["auto", "reference"])
def test_empty_slots_do_not_make_a_text_longer(name, backend):
    (q, k, v, _), schemes = text(64, 0), build(name)
    alone = attention(q[:, :, :5], k[:, :, :5], v[:, :, :5], schemes, causal=True)
    options = {"causal": True, "backend": backend}
    assert_close(attention(q, k, v, schemes, mask=torch.arange(64) < 5, **options)[:, :, :5], alone)
    assert_close(attention(q[:, :, :5], k, v, schemes, q_positions=range(5), **options), alone)


PACKED, TREE = [0, 1, 2, 0, 1, 2, 3, 4], [0, 1, 2, 3, 2, 3, 1, 2]
IMAGE = [[0, 0, 0], [1, 1, 1], [1, 1, 2], [1, 2, 1], [1, 2, 2], [3, 3, 3], [4, 4, 4], [5, 5, 5]]


@pytest.mark.parametrize("positions", [PACKED, TREE, [0] * 8, IMAGE], ids=str)
@pytest.mark.parametrize("queries", [8, 3])
def test_positions_that_follow_the_sequence_leave_its_order_alone(positions, queries):
    q, k, v, _ = text(8, 0)
    scheme = posenc.MultimodalRotary(DIM, (2, 1, 1), layout="halves")
    options = {"k_positions": positions, "q_positions": positions[-queries:]}
    past = torch.ones(8, 8).tril().bool()[-queries:]
    assert_close(
        attention(q[:, :, -queries:], k, v, scheme, causal=True, **options),
        attention(q[:, :, -queries:], k, v, scheme, mask=past, **options),
    )


@pytest.mark.parametrize("hiding", ["nothing", "mask", "documents"])
def test_a_query_is_placed_by_the_one_key_that_shares_its_position(hiding):
    (q, k, v, _), documents = text(8, 0), torch.tensor([0] * 3 + [1] * 5)
    scheme = posenc.MultimodalRotary(DIM, (2, 1, 1), layout="halves")
    positions, rows, options = {
        "nothing": (IMAGE, slice(1, 4), {}),
        "mask": (PACKED, slice(1, 5), {"mask": documents[:, None] == documents}),
        "documents": (PACKED, slice(6, 7), {"documents": documents}),
    }[hiding]
    options |= {"causal": True, "k_positions": positions}
    full = attention(q, k, v, scheme, **options)[:, :, rows]
    options |= {"mask": options["mask"][rows]} if hiding == "mask" else {}
    assert_close(
        attention(q[:, :, rows], k, v, scheme, q_positions=positions[rows], **options), full
    )


@pytest.mark.parametrize("options", [{"k_positions": PACKED}, {"documents": [0] * 3 + [1] * 5}])
def test_an_ambiguous_order_is_refused(options):
    q, k, v, _ = text(8, 0)
    with pytest.raises(ValueError, match="do not say where the queries stand"):
        attention(q[:, :, 1:2], k, v, causal=True, q_positions=[1], **options)


RING, LATE = [8, 9, 2, 3, 4, 5, 6, 7], [6, 7, 0, 1, 2, 3, 4, 5]
ROWS = {  # the keys' positions, which of them are in use, and the queries' positions
    "ring": (RING, 8, [9, 8]),
    "ring that seems to follow": (LATE, 8, [4, 5]),
    "empty slots far ahead": ([2, 3, 0, 1, 99, 99, 99, 99], 8, [2, 3]),
    "empty slots masked": ([2, 3, 0, 1, 0, 0, 0, 0], 4, [3, 1]),
    "packed": (PACKED, 8, [3, 4]),
}


@pytest.mark.parametrize("pair", itertools.combinations(ROWS, 2), ids=str)
@pytest.mark.parametrize("dtype", [torch.long, torch.float32], ids=str)
@pytest.mark.parametrize("documents", [None, [7] * 8], ids=str)
def test_each_row_has_an_order_of_its_own(pair, dtype, documents):
    k_at, used, q_at = (torch.tensor(x) for x in zip(*(ROWS[name] for name in pair), strict=True))
    (q, k, _, _), mask = text(8, 0), (torch.arange(8) < used[:, None])[:, None, None]
    options = {"q_positions": q_at.to(dtype), "k_positions": k_at.to(dtype), "mask": mask}
    options |= {"causal": True, "window": 2, "sinks": 1, "documents": documents}
    seen = posenc.attention_weights(q[:, :, :2], k, **options)[:, 0] > 0
    for row, name in enumerate(pair):
        n, m = (torch.arange(8), torch.arange(6, 8)) if name == "packed" else (k_at[row], q_at[row])
        expected = (n <= m[:, None]) & ((m[:, None] - n < 2) | (n == n.min())) & mask[row, 0]
        assert torch.equal(seen[row], expected)


def test_each_document_of_a_ring_goes_by_position():
    (q, k, _, _), at = text(8, 0), [4, 5, 2, 3, 0, 1, 2, 3]
    options = {"k_positions": at, "q_positions": [5], "documents": [1, 1, 0, 0, 1, 1, 1, 1]}
    weights = posenc.attention_weights(q[:, :, :1], k, causal=True, window=2, sinks=1, **options)
    assert (weights[0, 0, 0] > 0).tolist() == [1, 1, 0, 0, 1, 0, 0, 0]


def test_a_window_counts_tokens_at_fractional_positions():
    (q, k, v, _), at = text(12, 0), torch.arange(12) / 4
    options = {"causal": True, "window": 3, "sinks": 1, "k_positions": at}
    shard = attention(q[:, :, 5:8], k, v, posenc.ALiBi(HEADS), q_positions=at[5:8], **options)
    assert_close(shard, attention(q, k, v, posenc.ALiBi(HEADS), **options)[:, :, 5:8])


def test_a_window_longer_than_any_text_hides_nothing():
    q, k, v, _ = text(6, 0)
    assert_close(attention(q, k, v, window=10**30, sinks=10**30), attention(q, k, v))
