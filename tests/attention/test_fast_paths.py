"""Every fast path against the formula, in values and gradients, with blocks made tiny."""

import sys
from pathlib import Path
from unittest import mock

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from schemes import (
    BIASES,
    DIM,
    HEADS,
    PLAIN,
    SCHEMES,
    STAGED,
    TABLES,
    WIDTH,
    as_on_a_gpu,
    build,
    causal_only,
    spy,
    tiny_blocks,
)
from torch.autograd import forward_ad
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

import posenc
from posenc import attention
from posenc._fast import kernel, pieces
from posenc._fast.blocked import backward, forward, op, plan


@st.composite
def calls(draw):
    """Queries, keys, values and options."""
    torch.manual_seed(draw(st.integers(0, 1000)))
    batch, shared = draw(st.integers(1, 3)), draw(st.sampled_from([1, 2, 4]))
    keys = draw(st.integers(1, 20))
    queries = draw(st.sampled_from([keys, draw(st.integers(1, keys))]))
    options = {"causal": draw(st.booleans()), "scale": draw(st.sampled_from([None, 1.0, -0.3]))}
    rows = draw(st.sampled_from([1, batch]))
    match draw(st.sampled_from(["default", "run", "ring", "scattered", "packed", "interleaved"])):
        case "run":
            start, queries = draw(st.integers(-9, 20)), draw(st.integers(1, 20))
            options["q_positions"] = range(start, start + queries)
        case "ring":
            options["k_positions"] = torch.rand(rows, 30).argsort()[:, :keys]
            options["q_positions"] = torch.randint(30, (rows, queries))
        case "scattered":
            options["k_positions"] = torch.randint(16, (rows, keys))
        case "packed":
            options["documents"] = (torch.rand(rows, keys) < 0.2).cumsum(1) * -3
        case "interleaved":
            options["documents"] = torch.randint(3, (rows, keys))
    if draw(st.booleans()):
        options |= {"window": draw(st.integers(1, 6)), "sinks": draw(st.integers(0, 4))}
    masks = [None, None, (batch, 1, 1, keys), (queries, keys), (batch, HEADS, queries, 1)]
    if shape := draw(st.sampled_from(masks)):
        options["mask"] = torch.rand(shape) > 0.4
    q = torch.randn(batch, queries, HEADS, DIM).double().transpose(1, 2)
    return (q, *torch.randn(2, batch, shared, keys, DIM).double()), options


def assert_matches_reference(schemes, qkv, **options):
    options["causal"] = options.get("causal") or causal_only(schemes)
    x = torch.randn(len(qkv[1]), qkv[1].shape[2], WIDTH).double()
    inputs = [t.detach().requires_grad_() for t in (*qkv, x)] + list(schemes.parameters())
    fast, slow = (
        attention(*inputs[:3], schemes, x=inputs[3], backend=b, **options)
        for b in ("auto", "reference")
    )
    assert_close(fast, slow)
    d_out = torch.randn_like(slow)
    assert_close(
        *(torch.autograd.grad(y, inputs, d_out, materialize_grads=True) for y in (fast, slow))
    )


@pytest.mark.parametrize("name", TABLES)
@settings(max_examples=100)
@given(calls())
def test_blocked(name, call):
    with tiny_blocks(), spy(backward, "add_gradients") as reached:
        assert_matches_reference(build(name), call[0], **call[1])
    assert reached.called


@pytest.mark.parametrize("name", PLAIN)
@settings(max_examples=100)
@given(calls())
def test_blocked_without_a_table(name, call):
    with tiny_blocks(), spy(backward, "add_gradients") as reached:
        assert_matches_reference(build(name), call[0], **call[1])
    assert reached.called or not {"window", "documents"} & call[1].keys()


@pytest.mark.parametrize("name", STAGED)
@given(calls())
def test_in_pieces(name, call):
    with tiny_blocks(), spy(pieces, "attend") as reached:
        assert_matches_reference(build(name), call[0], **call[1])
    assert reached.called


@pytest.mark.parametrize("name", PLAIN | TABLES)
@given(calls())
def test_small_calls(name, call):
    with spy(op, "attend") as in_blocks:
        assert_matches_reference(build(name), call[0], **call[1])
    assert not in_blocks.called


@pytest.mark.parametrize("name", ["none", "decay", "t5", "shaw", "transformer-xl"])
@settings(max_examples=100)
@given(calls(), st.booleans())
def test_calls_as_they_are_prepared_for_a_gpu(name, call, in_blocks):
    with as_on_a_gpu(), tiny_blocks() if in_blocks else mock.MagicMock():
        assert_matches_reference(build(name), call[0], **call[1])


@pytest.mark.parametrize("name", BIASES)
@pytest.mark.parametrize("options", [{}, {"causal": True}, {"window": 5}], ids=str)
def test_the_kernel_reads_a_plain_bias_from_one_line(name, options):
    with tiny_blocks(), spy(kernel, "run") as run:
        assert_matches_reference(build(name), torch.randn(3, 2, HEADS, 19, DIM).double(), **options)
    assert {call.args[3].stride()[2:] for call in run.call_args_list} == {(1, 1)}


@pytest.mark.parametrize("name", ["alibi", "decay", "transformer-xl"])
@given(calls())
def test_fractional_positions(name, call):
    qkv, options = call
    options = {key: value for key, value in options.items() if key != "q_positions"}
    options["k_positions"] = 9 * torch.rand(qkv[1].shape[2])
    with tiny_blocks(), spy(pieces, "attend") as reached:
        assert_matches_reference(build(name), (qkv[0][:, :, : qkv[1].shape[2]], *qkv[1:]), **(
            options | {"mask": None}
        ))  # fmt: skip
    assert reached.called


def test_grids_and_values_of_another_width():
    q, k = torch.randn(2, 2, HEADS, 12, DIM).double()
    grid = torch.nn.ModuleList([posenc.WindowBias(HEADS, (3, 4))]).double()
    for schemes in (grid, build("alibi"), build("none")):
        for width in (3, DIM, 9):
            with tiny_blocks():
                assert_matches_reference(schemes, (q, k, torch.randn(2, HEADS, 12, width).double()))


@pytest.mark.parametrize("name", ["rope", "alibi", "t5", "shaw", "transformer-xl", "cope"])
@pytest.mark.parametrize(
    "options",
    [{}, {"causal": True, "window": 70, "sinks": 3}, {"documents": torch.arange(531) // 200}],
    ids=["all", "window", "documents"],
)
def test_real_block_sizes(name, options):
    assert_matches_reference(build(name), torch.randn(3, 1, HEADS, 531, DIM).double(), **options)


@pytest.mark.parametrize("name", ["none", "t5", "shaw", "transformer-xl", "cope"])
def test_dropout_is_unbiased_and_the_backward_pass_repeats_it(name):
    schemes, qkv = build(name), torch.randn(3, 1, HEADS, 5, DIM).double()
    with tiny_blocks(), mock.patch.object(plan, "CPU_SCORES", 10**6):
        many = attention(*qkv.expand(-1, 4000, -1, -1, -1), schemes, causal=True, dropout=0.3)
    assert not torch.equal(many[0], many[1])
    assert_close(many.mean(0), attention(*qkv, schemes, causal=True)[0], atol=0.15, rtol=0)

    def dropped(qkv, *_):
        torch.manual_seed(1)
        return attention(*qkv, schemes, dropout=0.3, causal=True)

    inputs = (qkv.requires_grad_(), *schemes.parameters())
    with tiny_blocks():
        assert torch.autograd.gradcheck(dropped, inputs, fast_mode=True)


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("autocast", [False, True])
def test_bfloat16(name, autocast):
    schemes, qkv = build(name, torch.float32), torch.randn(3, 2, HEADS, 11, DIM).bfloat16()
    inputs = [qkv.requires_grad_(), *schemes.parameters()]
    exact = attention(*qkv.float(), schemes, backend="reference")
    with tiny_blocks(), torch.autocast("cpu", enabled=autocast):
        out = attention(*qkv, schemes)
    assert out.dtype == torch.bfloat16
    assert_close(out.float(), exact, atol=0.03, rtol=0.01)
    ours, theirs = (torch.autograd.grad(y.sum(), inputs) for y in (out, exact))
    assert_close(ours, theirs, atol=0.1, rtol=0.03)
    if name == "t5":  # a table's gradient sums many small terms, so it must not see rounded outputs
        assert_close(ours[1], theirs[1], atol=1e-4, rtol=0)


@pytest.mark.parametrize("queries", [1, 128])
@pytest.mark.parametrize("way", ["autocast", "bfloat16", "bfloat16 on a gpu", "reference"])
def test_a_large_bias_is_not_rounded(queries, way):
    """Only far keys are visible, so every score is near -1000, where bfloat16 steps by 4."""
    q, (k, v) = torch.randn(1, 8, queries, 16), torch.randn(2, 1, 8, 2048, 16)
    qkv = [x.bfloat16() for x in (q, k, v)] if "bfloat16" in way else [q, k, v]
    options = {"encoding": posenc.ALiBi(8), "mask": torch.arange(2048) < 100}
    exact = attention(*(x.double() for x in qkv), backend="reference", **options)
    with as_on_a_gpu() if "gpu" in way else torch.autocast("cpu", enabled=way != "bfloat16"):
        out = attention(*qkv, backend="reference" if way == "reference" else "auto", **options)
    assert_close(out.double(), exact, atol=0.03 if "bfloat16" in way else 1e-3, rtol=0)


def looked_back(q, k, v, causal):
    """How far back the steepest of 8 ALiBi heads looked, once checked against the reference."""
    with spy(forward, "blocks") as reached:
        out = attention(q, k, v, posenc.ALiBi(8), causal=causal)
    exact = attention(
        *(x.double() for x in (q, k, v)), posenc.ALiBi(8), causal=causal, backend="reference"
    )
    assert_close(out, exact.float(), rtol=1e-4, atol=1e-5, equal_nan=True)
    sight = reached.call_args.args[2][0]
    return 699 if sight is None else sight.back


@pytest.mark.parametrize("causal", [False, True])
def test_far_keys_are_skipped_only_when_they_cannot_matter(causal):
    q, k, v = torch.randn(3, 1, 8, 700, 8)
    assert looked_back(q, k, v, causal) < 100

    # One far key that ought to dominate the last query, despite a bias of -349.5.
    loud = k.clone()
    loud[0, 0, 0] = 2000 * q[0, 0, -1] / q[0, 0, -1].square().sum()
    assert looked_back(q, loud, v, causal) == 699
    assert_close(attention(q, loud, v, posenc.ALiBi(8), causal=causal)[0, 0, -1], v[0, 0, 0])

    # A far value so large that a weight of e^-60 still counts.
    heavy = v.clone()
    heavy[0, 0, 570] = 1e30
    assert looked_back(q, k, heavy, causal) > 129


LONG = 3000
EXTRAS = {
    "padding": lambda: {"mask": torch.arange(LONG) > 4},
    "dropout": lambda: {"dropout": 0.1},
    "window": lambda: {"window": 100, "sinks": 4},
    "documents": lambda: {"documents": torch.arange(LONG) // 700},
    "shuffled": lambda: dict.fromkeys(["q_positions", "k_positions"], torch.randperm(LONG)),
    "floats": lambda: {"k_positions": torch.arange(float(LONG))},
    "fractions": lambda: {"k_positions": torch.arange(LONG) / 3},
    "sparse": lambda: {"k_positions": torch.arange(LONG) * 1000},
    "narrow values": lambda: {"v": torch.randn(1, HEADS, LONG, 2)},
    "strided values": lambda: {"v": torch.randn(1, HEADS, DIM, LONG).mT},
}


@pytest.mark.parametrize(
    ("name", "extra"),
    [("rope", extra) for extra in EXTRAS]
    + [("alibi", extra) for extra in ("floats", "fractions", "sparse", "documents")]
    + [(name, "padding") for name in ("t5", "shaw", "transformer-xl", "cope")]
    + [(name, "window") for name in ("transformer-xl", "fire", "forgetting", "rerope")],
)
def test_no_tensor_grows_with_the_square_of_the_length(name, extra):
    qkv = dict(zip("qkv", torch.randn(3, 1, HEADS, LONG, DIM, requires_grad=True), strict=True))
    options = qkv | EXTRAS[extra]() | {"x": torch.randn(1, LONG, WIDTH), "causal": True}
    with torch.profiler.profile(profile_memory=True) as profile:
        attention(encoding=build(name, torch.float32), **options).sum().backward()
    allocations = [e.nbytes() for e in profile.profiler.kineto_results.events()]
    assert 0 < max(allocations) < 4 * LONG**2 / 2  # half of one head's scores


@pytest.mark.parametrize("name", ["rope", "t5", "transformer-xl", "cope"])
@pytest.mark.parametrize("kind", ["window", "documents"])
def test_hidden_work_is_skipped_forward_and_backward(name, kind):
    """Twice the tokens are twice the arithmetic, not four times."""

    def work(length):
        qkv = torch.randn(3, 1, HEADS, length, DIM, requires_grad=True)
        hiding = {"window": 64, "sinks": 4, "documents": torch.arange(length) // 128}
        hiding.pop("documents" if kind == "window" else "window")
        counter = FlopCounterMode(display=False)

        def counted(function):  # the operator hides its insides from a counter outside
            def run(*arguments):
                with FlopCounterMode(display=False) as inside:
                    result = function(*arguments)
                totals.append(inside.get_total_flops())
                return result

            return run

        totals = []
        with (
            mock.patch.object(forward, "suits_the_kernel", return_value=False),
            mock.patch.multiple(
                op, run_forward=counted(op.run_forward), run_backward=counted(op.run_backward)
            ),
            counter,
        ):
            attention(*qkv, build(name, torch.float32), causal=True, **hiding).sum().backward()
        return sum(totals) + counter.get_total_flops()

    assert 1.8 < work(2048) / work(1024) < 2.3


@pytest.mark.parametrize("name", SCHEMES)
def test_the_reference_runs_nothing_fast(name):
    files, schemes, qkv = set(), build(name), torch.randn(3, 1, HEADS, 6, DIM).double()
    options = {"causal": True, "window": 3, "documents": [0] * 6, "x": torch.randn(1, 6, WIDTH)}
    sys.setprofile(lambda frame, *_: files.add(Path(frame.f_code.co_filename)))
    try:
        attention(*qkv, schemes, backend="reference", **options)
    finally:
        sys.setprofile(None)
    assert "formula.py" in {file.name for file in files}
    assert not [file for file in files if "_fast" in file.parts]


def test_the_operator_keeps_pytorchs_contract():
    with tiny_blocks(), spy(op, "_forward") as operator:
        attention(*torch.randn(3, 1, HEADS, 5, DIM), build("t5", torch.float32), causal=True)
    inputs = [
        x.detach().requires_grad_(x.is_floating_point()) if torch.is_tensor(x) else x
        for x in operator.call_args.args
    ]
    assert set(torch.library.opcheck(op._forward, inputs).values()) == {"SUCCESS"}


def test_forward_mode_gradients_are_not_dropped():
    (q, k, v, tangent), found = torch.randn(4, 1, HEADS, 9, DIM).double(), []
    for backend in ("auto", "reference"):
        with tiny_blocks(), forward_ad.dual_level():
            out = attention(forward_ad.make_dual(q, tangent), k, v, window=3, backend=backend)
            found.append(forward_ad.unpack_dual(out).tangent)
    assert_close(*found)
