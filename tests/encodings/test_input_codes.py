"""What holds for every code that is added at the input."""

import re

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from posenc import (
    Fourier,
    InputEncoding,
    Learned,
    LearnedGrid,
    Sinusoidal,
    SinusoidalGrid,
    grid_positions,
    sinusoidal,
    sinusoidal_family,
)
from posenc.encodings.convolution import Convolution
from posenc.encodings.tables import new_table
from posenc.encodings.timestep import Timestep

SCHEMES = {
    "sinusoidal": (lambda: Sinusoidal(5), (2, 3, 5)),
    "learned": (lambda: Learned(8, 5), (2, 3, 5)),
    "grid": (lambda: SinusoidalGrid(5), (2, 3, 4, 5)),
    "learned grid": (lambda: LearnedGrid((3, 4), 5), (2, 3, 4, 5)),
    "fourier": (lambda: Fourier(2, 5), (2, 3, 4, 5)),
    "learnable fourier": (lambda: Fourier(2, 5, learnable=True), (2, 3, 4, 5)),
    "timestep": (lambda: Timestep(5), (2, 3, 5)),
    "convolution": (lambda: Convolution(5, 3), (2, 3, 5)),
}


@pytest.fixture(params=SCHEMES)
def case(request):
    make, shape = SCHEMES[request.param]
    return make(), torch.randn(shape)


def test_token_ids_are_refused(case):
    module, x = case
    with pytest.raises(TypeError, match=r"x must hold floating-point.*embedding"):
        module(x.long())


@pytest.mark.parametrize("width", [1, 10])
def test_wrong_width_names_both(case, width):
    module, x = case
    with pytest.raises(ValueError, match=f"width {width}.*width 5"):
        module(torch.zeros(*x.shape[:-1], width))


def test_missing_batch_axis_is_refused(case):
    module, x = case
    with pytest.raises(ValueError, match="x "):
        module(x[0])


def test_too_few_positions_do_not_broadcast(case):
    module, x = case
    with pytest.raises(ValueError, match="positions must"):
        module(x, [0] if x.ndim == 3 else [[[0, 0]]])


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
def test_output_has_the_dtype_of_the_input(case, dtype):
    module, x = case
    assert module(x.to(dtype)).dtype == dtype


def test_arrays_and_lists(case):
    module, x = case
    assert_close(module(np.asfortranarray(x.numpy())), module(x))
    assert_close(module(x.tolist()), module(x))


def test_input_is_left_alone(case):
    module, x = case
    before = x.clone()
    assert not torch.equal(module(x), before)
    assert torch.equal(x, before)


def test_follows_the_device(case):
    module, x = case
    assert module.to("meta")(x.to("meta")).is_meta


def test_a_changed_setting_is_refused(case):
    module, _ = case
    names = re.findall(r"(\w+)=", repr(module))
    assert "dim" in names
    for name in names:
        with pytest.raises(AttributeError, match=f"{name} is fixed"):
            setattr(module, name, 77)


@pytest.mark.parametrize("name", SCHEMES)
def test_built_on_the_meta_device_then_reset(name):
    make, shape = SCHEMES[name]
    with torch.device("meta"):
        module = make()
    module.to_empty(device="cpu")
    for tensor in (*module.parameters(), *module.buffers()):
        tensor.detach().fill_(torch.nan)
    x = torch.randn(shape)
    torch.manual_seed(1)
    if list(module.parameters()):
        module.reset_parameters()
    torch.manual_seed(1)
    assert_close(module(x), make()(x))


@pytest.mark.parametrize(
    ("kind", "arguments", "shape", "positions"),
    [
        (Sinusoidal, (6,), (3,), [0, 1, 2]),
        (Learned, (8, 6), (3,), [0, 1, 2]),
        (Timestep, (6,), (3,), [0, 1, 2]),
        (SinusoidalGrid, (6,), (1, 2), [[[0, 0], [0, 1]]]),
        (LearnedGrid, ((1, 2), 6), (1, 2), [[[0, 0], [0, 1]]]),
        (Fourier, (2, 6), (1, 2), [[[0, 0], [0, 1]]]),
    ],
)
def test_an_override_of_code_is_used(kind, arguments, shape, positions):
    class Doubled(kind):
        def code(self, positions):
            return 2 * super().code(positions)

    module, x = Doubled(*arguments), torch.zeros(1, *shape, 6)
    expected = 2 * kind.code(module, positions)[None]
    torch.compiler.reset()
    for call in (module, torch.compile(module, fullgraph=True, backend="eager")):
        assert_close(call(x), expected)
        assert_close(call(x, torch.tensor(positions)), expected)


def test_an_override_reaches_the_cells_of_a_flat_grid():
    class Ones(LearnedGrid):
        def code(self, points):
            return torch.ones(*points.shape[:-1], self.dim)

    module = Ones((2, 3), 4, class_tokens=1)
    assert_close(module(torch.zeros(1, 7, 4))[0], torch.cat([module.weight[:1], torch.ones(6, 4)]))


@pytest.mark.parametrize(
    "call",
    [
        lambda: grid_positions((10**5, 10**5)),
        lambda: new_table(2 * 10**9, 64, std=1),
        lambda: sinusoidal(range(10**30), 4),
        lambda: sinusoidal_family(range(10**8), 512),
        lambda: Sinusoidal(4)(torch.zeros(1, 3, 4), range(10**12)),
        lambda: Learned(8, 4).code(10**12),
        lambda: Learned(8, 4).resized_weight(10**12),
        lambda: LearnedGrid((2, 2), 4).resized_weight((10**5, 10**5)),
        lambda: Fourier(2, 10**12),
        lambda: Fourier(1, 4).code(10**12),
        lambda: Timestep(512).code(range(10**8)),
        lambda: Convolution(64, 10**9),
    ],
)
def test_huge_sizes_are_refused(call):
    with pytest.raises(ValueError, match="past the limit"):
        call()


def test_compiles_as_one_graph(case):
    module, x = case
    torch.compiler.reset()
    compiled = torch.compile(module, fullgraph=True, backend="aot_eager")
    assert_close(compiled(x), module(x))
    positions = torch.zeros(3 if x.ndim == 3 else (3, 4, 2), dtype=torch.long)
    assert_close(compiled(x, positions), module(x, positions))


def test_a_count_is_not_an_offset():
    with pytest.raises(ValueError, match=r"range\(7, 7 \+ 3\)"):
        Sinusoidal(4)(torch.zeros(1, 3, 4), 7)


def test_a_scheme_of_ones_own():
    class Binary(InputEncoding):
        def code(self, positions):
            return (positions[..., None] >> torch.arange(self.dim)) & 1

    assert Binary(2)(torch.zeros(1, 3, 2)).tolist() == [[[0, 0], [1, 0], [0, 1]]]
