"""Nothing that one call does may show in a later one."""

import pickle

import pytest
import torch
from oracles import exact_sinusoid
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

from posenc import Sinusoidal, SinusoidalGrid

ZEROS = torch.zeros(1, 5, 6)
EXACT = exact_sinusoid(range(5), 6).float()


def in_inference_mode(module):
    with torch.inference_mode():
        module(ZEROS)


@pytest.mark.parametrize(
    "earlier",
    [
        lambda module: module(ZEROS).zero_(),
        lambda module: module.code(5).zero_(),
        lambda module: module(ZEROS.bfloat16()),
        lambda module: module(ZEROS.to("meta")),
        lambda module: module(torch.zeros(1, 1, 6)),
        lambda module: module(torch.zeros(1, 9, 6)),
        lambda module: make_fx(module, tracing_mode="fake")(ZEROS),
        lambda module: torch.func.grad(lambda y: (y * module(ZEROS)).sum())(ZEROS),
        lambda module: torch.vmap(module)(ZEROS[None]),
        in_inference_mode,
    ],
)
def test_an_earlier_call_leaves_no_mark(earlier):
    module, x = Sinusoidal(6), ZEROS.clone().requires_grad_()
    earlier(module)
    out = module(x)
    assert_close(out[0], EXACT)
    out.square().sum().backward()
    assert_close(x.grad[0], 2 * EXACT)


def test_grids_in_any_order():
    module = SinusoidalGrid(12)
    for grid in [(4, 5), (2, 3), (5, 1), (1, 5), (4, 5, 2), (4, 5)]:
        x = torch.zeros(1, *grid, 12)
        assert torch.equal(module(x), SinusoidalGrid(12)(x))


def test_the_table_is_made_once_and_not_saved():
    module = Sinusoidal(6)
    size = len(pickle.dumps(module))
    module(ZEROS)
    with torch.profiler.profile() as profile:
        module(ZEROS)
        module(ZEROS[:, :3])
    assert {"aten::add", "aten::sin"} & {event.name for event in profile.events()} == {"aten::add"}
    assert len(pickle.dumps(module)) == size
