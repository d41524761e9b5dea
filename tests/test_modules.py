"""What holds for every module: its settings, its state_dict, and a start on the meta device."""

import inspect
import math

import pytest
import safetensors.torch
import torch
from torch import nn
from torch.testing import assert_close

import posenc
from posenc import attention

ROPE = {"dim": 8, "layout": "halves"}
SMALL = {"dim": 8, "heads": 2}
ARGUMENTS = {
    "ALiBi": {"heads": 2},
    "AxialRotary": ROPE | {"axes": 2},
    "CoPE": {"head_dim": 8, "max_distance": 3},
    "Convolution": {"dim": 8, "kernel": 3},
    "FIRE": {"heads": 2},
    "Forgetting": SMALL,
    "Fourier": {"axes": 2, "dim": 8, "learnable": True},
    "Learned": {"max_len": 6, "dim": 8},
    "LearnedGrid": {"shape": (2, 3), "dim": 8},
    "LinearDecay": {"length": 4},
    "MixedRotary": ROPE | {"heads": 2},
    "MultimodalRotary": ROPE | {"sections": (2, 2)},
    "ReRoPE": ROPE | {"max_distance": 2},
    "Rotary": ROPE,
    "Shaw": {"head_dim": 8, "max_distance": 3},
    "Sinusoidal": {"dim": 8},
    "SinusoidalGrid": {"dim": 8},
    "T5Bias": {"heads": 2},
    "Timestep": {"dim": 8},
    "Transformer": SMALL | {"vocab": 5, "window": 3},
    "TransformerXL": {"heads": 2, "head_dim": 8},
    "ViT": SMALL | {"classes": 3},
    "WindowBias": {"heads": 2, "window": (2, 3)},
    "XPos": ROPE,
}
every_module = pytest.mark.parametrize("name", ARGUMENTS)


def build(name, **changes):
    torch.manual_seed(0)
    return getattr(posenc, name)(**ARGUMENTS[name] | changes)


def output(module):
    x = torch.arange(3 * 96.0).sin().view(3, 1, 2, 6, 8)
    if isinstance(module, posenc.AttentionEncoding):
        positions = posenc.grid_positions((2, 3)) if module.axes else None
        return attention(*x, module, causal=True, k_positions=positions, x=x[0, :, 0])
    inputs = {
        posenc.InputEncoding: x[0, :, 0],
        posenc.GridEncoding: x[0, :, 0].view(1, 2, 3, 8),
        posenc.Transformer: [[1, 2, 3, 4, 0, 1]],
        posenc.ViT: x.view(1, 1, 12, 24),
    }
    return module(next(given for kind, given in inputs.items() if isinstance(module, kind)))


def another(value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, tuple):
        return tuple(size + 1 for size in value)
    others = {"halves": "interleaved", "interleaved": "halves", "add": "qkv"}
    return others.get(value) or (posenc.LinearScaling(2) if value is None else 2 * value + 2)


def test_no_public_scheme_is_left_out():
    kinds = {name: getattr(posenc, name) for name in posenc.__all__}
    modules = {n for n, k in kinds.items() if inspect.isclass(k) and issubclass(k, nn.Module)}
    concrete = {name for name in modules if not inspect.isabstract(kinds[name])}
    assert concrete - ARGUMENTS.keys() == {"AttentionEncoding", "EncoderDecoder", "PerLayer"}


@every_module
def test_a_changed_setting_takes_effect_or_is_refused(name):
    tried = 0
    for setting in inspect.signature(getattr(posenc, name)).parameters:
        module = build(name)
        value = getattr(module, setting, NotImplemented)
        # `std` says how reset_parameters draws, and an encoding has tests of its own.
        if value is NotImplemented or callable(value) or torch.is_tensor(value):
            continue
        if setting in ("std", "encoding"):
            continue
        tried, before = tried + 1, output(module)
        try:
            setattr(module, setting, another(value))
        except AttributeError:
            assert getattr(module, setting) == value
            assert torch.equal(output(module), before)
        else:
            assert torch.equal(output(module), output(build(name, **{setting: another(value)})))
    assert tried


@every_module
def test_starts_on_the_meta_device_as_fsdp_does(name):
    with torch.device("meta"):
        module = build(name)
    module.to_empty(device="cpu")
    for tensor in (*module.parameters(), *module.buffers()):
        tensor.data.fill_(math.nan)
    for part in module.modules():
        if [*part.parameters(recurse=False), *part.buffers(recurse=False)]:
            part.reset_parameters()
    assert output(module).isfinite().all()
    module.load_state_dict(build(name).state_dict())
    assert_close(output(module), output(build(name)))


@pytest.mark.parametrize(
    "make",
    [
        lambda t5: posenc.Transformer(5, t5, **SMALL),
        lambda t5: posenc.Transformer(
            5, [posenc.Learned(6, 8), posenc.PerLayer([t5, t5])], **SMALL
        ),
        lambda t5: posenc.ViT(5, t5, **SMALL),
    ],
)
def test_safetensors_saves_and_loads(make, tmp_path):
    model, other = make(posenc.T5Bias(2)), make(posenc.T5Bias(2))
    safetensors.torch.save_file(model.state_dict(), tmp_path / "model.safetensors")
    other.load_state_dict(safetensors.torch.load_file(tmp_path / "model.safetensors"))
    assert torch.equal(output(other), output(model))


@pytest.mark.parametrize(
    "make",
    [
        lambda: posenc.Shaw(64, 10**9),
        lambda: posenc.ALiBi(10**12),
        lambda: posenc.T5Bias(8, buckets=10**9, max_distance=10**10),
        lambda: posenc.TransformerXL(8, 64, 10**9),
        lambda: posenc.WindowBias(2, (10**5, 10**5)),
        lambda: posenc.WindowBias(2, (2, 2)).resized((10**5, 10**5)),
        lambda: posenc.Transformer(10**12),
    ],
)
def test_sizes_that_cannot_be_meant_are_refused(make):
    with pytest.raises(ValueError, match=r"limit|at most"):
        make()
