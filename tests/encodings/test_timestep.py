import mpmath
import pytest
import torch
from torch.testing import assert_close

from posenc.encodings.timestep import Timestep, timestep_embedding


def exact(t, dim, flip_sin_to_cos=False, downscale_freq_shift=1, scale=1, max_period=10_000):
    with mpmath.workdps(40):
        rate = mpmath.log(max_period) / (dim // 2 - downscale_freq_shift)
        angles = [mpmath.mpf(t) * scale * mpmath.exp(-rate * i) for i in range(dim // 2)]
        order = (mpmath.cos, mpmath.sin) if flip_sin_to_cos else (mpmath.sin, mpmath.cos)
        return [float(wave(angle)) for wave in order for angle in angles] + [0.0] * (dim % 2)


@pytest.mark.parametrize("dim", [4, 9, 320])
@pytest.mark.parametrize(
    "options",
    [{}, {"flip_sin_to_cos": True, "downscale_freq_shift": 0}, {"scale": 1000, "max_period": 77.7}],
)
def test_agrees_with_mpmath(dim, options):
    timesteps = [0, 0.3, 999, 12_345.678]
    expected = torch.tensor([exact(t, dim, **options) for t in timesteps])
    assert_close(timestep_embedding(timesteps, dim, **options), expected, atol=2e-7, rtol=0)
    out = Timestep(dim, **options).half()(torch.zeros(1, 4, dim), timesteps)
    assert_close(out[0], expected, atol=2e-7, rtol=0)


def test_a_lone_tensor_is_one_timestep_even_when_traced():
    traced = torch.jit.trace(lambda t: timestep_embedding(t, 6), torch.tensor(3))
    assert_close(traced(torch.tensor(500)), torch.tensor(exact(500, 6)))


def test_timesteps_have_gradients():
    t = torch.rand(2, 3, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda t: timestep_embedding(t, 5, dtype=t.dtype), t)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: timestep_embedding(500, 8), TypeError, r"pass \[500\]"),
        (lambda: timestep_embedding(0.5, 8), TypeError, r"pass \[0.5\]"),
        (lambda: timestep_embedding([torch.nan], 8), ValueError, "timesteps must be finite"),
        (lambda: Timestep(1), ValueError, "dim must be at least 2"),
        (lambda: Timestep(3), ValueError, "downscale_freq_shift must be below"),
        (lambda: Timestep(8, max_period=0), ValueError, "max_period must be above 0"),
    ],
)
def test_bad_arguments(call, kind, message):
    with pytest.raises(kind, match=message):
        call()
