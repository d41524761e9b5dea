import numpy as np
import pytest
import torch
from PIL import Image
from torch.testing import assert_close
from transformers import Dinov2WithRegistersConfig, Dinov2WithRegistersModel, ViTConfig
from transformers.models.vit.modeling_vit import ViTEmbeddings

from posenc import Learned, LearnedGrid


def test_only_the_rows_in_use_learn():
    module = Learned(8, 4)
    out = module(torch.zeros(2, 3, 4), [[0, 1, 2], [2, 2, 5]])
    assert_close(out[1], module.weight[[2, 2, 5]])
    out.sum().backward()
    assert module.weight.grad[:, 0].tolist() == [1, 1, 3, 0, 0, 1, 0, 0]


@pytest.mark.parametrize(("length", "positions"), [(9, None), (1, [-1]), (1, [8]), (2, [0.0, 8.0])])
def test_overrun_names_the_limit(length, positions):
    with pytest.raises(ValueError, match="max_len=8"):
        Learned(8, 4)(torch.zeros(1, length, 4), positions)


def test_fractional_positions_are_not_truncated():
    with pytest.raises(ValueError, match=r"whole numbers.*1\.5"):
        Learned(8, 4)(torch.zeros(1, 1, 4), [1.5])


@pytest.mark.parametrize("length", [2, 5, 13])
def test_resizing_is_linear_interpolation(length):
    module = Learned(5, 3)
    at = np.linspace(0, 4, length)
    expected = np.stack([np.interp(at, range(5), column) for column in module.weight.detach().T], 1)
    assert_close(module.resized(length).weight, torch.tensor(expected).float())


@pytest.mark.parametrize(("module", "size"), [(Learned(4, 3), 4), (LearnedGrid((2, 2), 3), (2, 2))])
def test_resizing_copies_and_keeps_the_dtype(module, size):
    before, random_state = module.bfloat16().weight.clone(), torch.get_rng_state()
    copy = module.resized(size)
    assert torch.equal(copy.weight, before)
    assert copy.weight.dtype == torch.bfloat16
    assert copy.weight.requires_grad
    copy.weight.data.zero_()
    assert torch.equal(module.weight, before)
    assert torch.equal(torch.get_rng_state(), random_state)


def test_rows_stay_rows_and_the_class_token_is_untouched():
    table = torch.tensor([[9.0], [0], [0], [0], [1], [1], [1]])
    bigger = LearnedGrid.from_table(table, (2, 3), class_tokens=1).resized((4, 6))
    assert bigger.weight.shape == (25, 1)
    assert bigger.weight[0] == 9
    assert_close(bigger.grid, bigger.grid[:, :1].expand(4, 6, 1))
    assert (bigger.grid[:, 0, 0].diff() > 0).all()


@pytest.mark.parametrize("shape", [(6, 9), (3, 2)])
def test_resizing_matches_vit(shape):
    theirs = ViTEmbeddings(ViTConfig(hidden_size=12, image_size=16, patch_size=4))
    x = torch.zeros(1, 1 + shape[0] * shape[1], 12)
    expected = theirs.interpolate_pos_encoding(x, 4 * shape[0], 4 * shape[1])
    ours = LearnedGrid.from_table(theirs.position_embeddings, (4, 4), class_tokens=1)
    assert_close(ours.resized(shape)(x), expected)


@pytest.mark.parametrize("shape", [(9, 7), (3, 2)])
def test_antialiased_resizing_and_its_gradient_match_dinov2(shape):
    config = Dinov2WithRegistersConfig(
        hidden_size=12, num_hidden_layers=0, image_size=24, patch_size=4
    )
    theirs = Dinov2WithRegistersModel(config).embeddings
    theirs.position_embeddings.detach().normal_()
    x = torch.randn(1, 1 + shape[0] * shape[1], 12)
    expected = theirs.interpolate_pos_encoding(x, 4 * shape[0], 4 * shape[1])[0]
    ours = LearnedGrid.from_table(theirs.position_embeddings, (6, 6), class_tokens=1)
    assert_close(ours.resized(shape, antialias=True).weight, expected)
    (x * expected).sum().backward()
    (x * ours.resized_weight(shape, antialias=True)).sum().backward()
    assert_close(ours.weight.grad, theirs.position_embeddings.grad[0])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ((12,), (5,)),
        ((12,), (1,)),
        ((5,), (12,)),
        ((6, 7), (4, 1)),
        ((6, 7), (1, 4)),
        ((6, 7), (1, 1)),
        ((6, 1), (4, 1)),
    ],
)
def test_antialiasing_matches_pillow(old, new):
    module = LearnedGrid(old, 1, std=1)
    image = Image.fromarray(np.atleast_2d(module.grid[..., 0].detach().numpy()))
    size, kind = ((*new, 1), Image.BILINEAR) if len(new) == 1 else (new[::-1], Image.BICUBIC)
    expected = torch.tensor(np.array(image.resize(size, kind))).reshape(new)
    assert_close(module.resized(new, antialias=True).grid[..., 0], expected)


@pytest.mark.parametrize("length", [2, 4, 11, 20])
def test_antialiased_rows_are_means_under_a_triangle(length):
    module, step = Learned(11, 3, std=1), 10 / (length - 1)
    expected = []
    for row in range(length):
        shares = [max(0, 1 - abs(n - row * step) / max(step, 1)) for n in range(11)]
        expected.append(
            sum(s * w for s, w in zip(shares, module.weight, strict=True)) / sum(shares)
        )
    assert_close(module.resized(length, antialias=True).weight, torch.stack(expected))


@pytest.mark.parametrize("antialias", [False, True])
def test_a_resized_weight_trains_the_original(antialias):
    module = Learned(5, 2)
    module.resized_weight(3, antialias=antialias)[1].sum().backward()
    expected = [0, 0.25, 0.5, 0.25, 0] if antialias else [0, 0, 1, 0, 0]
    assert module.weight.grad[:, 0].tolist() == expected


def test_volumes_cannot_be_antialiased():
    with pytest.raises(ValueError, match="antialias works on one axis"):
        LearnedGrid((2, 2, 2), 4).resized((3, 3, 3), antialias=True)


def test_volumes_resize_along_the_right_axis():
    ramp = torch.arange(2.0).repeat_interleave(6)[:, None]
    grid = LearnedGrid.from_table(ramp, (2, 2, 3)).resized((4, 3, 2)).grid
    assert_close(grid[..., 0], torch.tensor([0, 0.25, 0.75, 1])[:, None, None].expand(4, 3, 2))


def test_grid_flat_and_scattered_agree():
    module = LearnedGrid((2, 3), 4, class_tokens=1)
    cells = module(torch.zeros(1, 2, 3, 4))[0]
    assert_close(module(torch.zeros(1, 7, 4))[0, 1:], cells.flatten(0, 1))
    assert_close(module(torch.zeros(1, 2, 4), [[1, 0], [0, 2]])[0], cells[[1, 0], [0, 2]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda grid: grid(torch.zeros(1, 3, 2, 4)), r"\(3, 2\).*shape=\(2, 3\)"),
        (lambda grid: grid(torch.zeros(1, 1, 4), [[0, 3]]), r"\[0, 3\], outside"),
        (lambda grid: grid(torch.zeros(1, 1, 4), [[-1, 0]]), "outside"),
        (lambda grid: grid(torch.zeros(1, 1, 4), [[0, 0, 0]]), "2 coordinates"),
        (lambda grid: grid.resized((2, 3, 4)), "as many axes"),
        (lambda grid: grid.from_table(torch.zeros(7, 4), (2, 3)), "class_tokens=0"),
    ],
)
def test_bad_grids(call, message):
    with pytest.raises(ValueError, match=message):
        call(LearnedGrid((2, 3), 4))
