import copy
import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from oracles import exact_sinusoid
from safetensors.torch import load, save
from torch import nn
from torch.testing import assert_close

from posenc import Fourier, SinusoidalGrid, axis_widths, sinusoidal, sinusoidal_grid


@pytest.mark.parametrize(("shape", "dim"), [((4, 5), 169), ((3, 4, 5), 8), ((2, 2, 2, 2), 9)])
def test_channels_need_not_divide(shape, dim):
    table = sinusoidal_grid(shape, dim)
    assert table.shape == (*shape, dim)
    assert len(table.flatten(0, -2).unique(dim=0)) == math.prod(shape)


@given(st.integers(1, 5), st.integers(0, 60))
def test_widths_are_fair_and_add_up(axes, extra):
    widths = axis_widths(2 * axes + extra, axes)
    assert sum(widths) == 2 * axes + extra
    assert min(widths) >= max(2, max(widths) - 2)


def test_flattens_as_pixels_do():
    flat = sinusoidal_grid((2, 3), 8).flatten(0, 1)
    assert_close(flat[:, :4], sinusoidal([0, 0, 0, 1, 1, 1], 4))
    assert_close(flat[:, 4:], sinusoidal([0, 1, 2, 0, 1, 2], 4))


def test_far_points_are_exact_after_a_cast():
    code = SinusoidalGrid(12).bfloat16().float()(torch.zeros(1, 1, 12), [[257, 19_999_999]])
    exact = exact_sinusoid([257, 19_999_999], 6).flatten()
    assert (code.flatten() - exact).abs().max() < 2e-7


@pytest.mark.parametrize("module", [SinusoidalGrid(9, layout="halves"), Fourier(2, 9)])
def test_scattered_points_get_their_cells_codes(module):
    whole = module(torch.zeros(1, 4, 5, 9))[0]
    some = module(torch.zeros(2, 2, 9), [[[0, 1], [3, 2]], [[2, 4], [1, 0]]])
    assert_close(some.flatten(0, 1), whole[[0, 3, 2, 1], [1, 2, 4, 0]])


@pytest.mark.parametrize("learnable", [False, True])
@pytest.mark.parametrize(
    "cast", [lambda m: m, lambda m: m.half(), lambda m: m.bfloat16().float(), lambda m: m.double()]
)
def test_fourier_formula_survives_casts(learnable, cast):
    module = Fourier(2, 4, frequencies=[[0.1, 0.2], [-0.3, 0.7]], learnable=learnable)
    cast(nn.Sequential(module))
    angles = [0.1 * 19_999_999 + 0.2 * 257, -0.3 * 19_999_999 + 0.7 * 257]
    expected = torch.tensor([f(angle) for angle in angles for f in (math.sin, math.cos)])
    assert_close(module.code([19_999_999, 257]), expected, atol=2e-7, rtol=0)


def test_fourier_draw_is_fixed_for_good():
    # The first normal variates of NumPy's frozen generator: a saved model depends on them.
    assert_close(Fourier(2, 4).frequencies[0].float(), torch.tensor([1.7640524, 0.4001572]))
    assert not torch.equal(Fourier(2, 4).frequencies, Fourier(2, 4, seed=1).frequencies)


def test_fourier_dot_products_follow_the_gaussian_kernel():
    codes = Fourier(3, 20_000, scale=0.5).code([[5, 5, 5], [5, 7, 5]])
    assert codes[0] @ codes[1] / 10_000 == pytest.approx(math.exp(-0.5), abs=0.02)


def test_fourier_can_learn():
    module = Fourier(2, 6, learnable=True)
    module(torch.zeros(1, 3, 3, 6)).sum().backward()
    assert list(dict(module.named_parameters())) == ["frequencies"]
    assert module.frequencies.grad.abs().min() > 0
    torch.optim.SGD(module.parameters(), lr=0.1).step()
    assert_close(module.code([1, 0])[::2], module.frequencies[:, 0].sin())


FAR = [[19_999_999, 257]]


@pytest.mark.parametrize("assign", [False, True])
@pytest.mark.parametrize("learnable", [False, True])
def test_fourier_loads_the_saved_codes(learnable, assign):
    saved = nn.Sequential(Fourier(2, 8, seed=1, learnable=learnable))
    for parameter in saved.parameters():
        parameter.detach().add_(0.01)
    with torch.device("meta" if assign else "cpu"):
        model = copy.deepcopy(nn.Sequential(Fourier(2, 8, learnable=learnable)))
    model.load_state_dict(load(save(saved.half().state_dict())), assign=assign)
    assert_close(model[0].code(FAR), saved[0].code(FAR), atol=1e-7, rtol=0)
    assert_close(model.bfloat16()[0].code(FAR), saved[0].code(FAR), atol=1e-7, rtol=0)
    model[0].reset_parameters()
    assert_close(model[0].code(FAR), Fourier(2, 8).code(FAR), atol=1e-7, rtol=0)


def test_fourier_loads_the_state_dicts_of_version_0_2():
    model = nn.Sequential(Fourier(2, 8, seed=3), Fourier(2, 8, learnable=True))
    trained = torch.randn(4, 2)
    model.load_state_dict({"1.frequencies": trained})
    assert torch.equal(model[0].code(FAR), Fourier(2, 8, seed=3).code(FAR))
    angles = torch.tensor(FAR).double() @ trained.double().T
    assert_close(model[1].code(FAR)[:, ::2], angles.sin().float())


@pytest.mark.parametrize("learnable", [False, True])
def test_fourier_refuses_a_state_dict_of_another_size(learnable):
    with pytest.raises(RuntimeError, match="size mismatch for frequencies"):
        Fourier(2, 8, learnable=learnable).load_state_dict(Fourier(2, 6).state_dict())


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: sinusoidal_grid((2, 2, 2), 5), ValueError, "dim must be at least 6"),
        (lambda: sinusoidal_grid(4, 8), TypeError, "shape must give a size for each axis"),
        (lambda: sinusoidal_grid((), 8), ValueError, "at least one axis"),
        (lambda: sinusoidal_grid((2, 0), 8), ValueError, "each size in shape"),
        (lambda: sinusoidal_grid((10**5, 10**5), 8), ValueError, "past the limit"),
        (lambda: SinusoidalGrid(8)(torch.zeros(1, 196, 8)), ValueError, "hides its grid"),
        (lambda: Fourier(3, 4), ValueError, "span 3 axes"),
        (lambda: Fourier(2, 4, frequencies=[[1, 2]]), ValueError, r"shape \(2, 2\)"),
        (lambda: Fourier(3, 8)(torch.zeros(1, 2, 2, 8)), ValueError, "axes=3"),
    ],
)
def test_bad_arguments(call, kind, message):
    with pytest.raises(kind, match=message):
        call()
