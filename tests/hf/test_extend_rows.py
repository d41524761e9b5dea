"""The ways to lengthen a table, and whether what we say of them is what was measured."""

import re

import pytest
import torch

import posenc
from posenc.experiments import load_record
from posenc.hf.extension import Extension, plan, rows

RUNS = load_record("extension")["results"]
GPT = "distilbert/distilgpt2"
KEEP_ROWS = [name for name in rows.METHODS if name != "interpolate"]


@pytest.mark.parametrize("method", KEEP_ROWS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("count", [2, 130])
def test_old_rows_are_kept_to_the_bit(method, dtype, count):
    table = torch.randn(count, 8).to(dtype)
    longer = rows.METHODS[method](table, 2 * count - 1)
    assert (longer.shape, longer.dtype) == ((2 * count - 1, 8), dtype)
    assert torch.equal(longer[:count], table)
    assert longer.isfinite().all()


def test_waves_continue_sinusoids_in_any_basis_past_odd_rows_at_the_ends():
    truth = posenc.sinusoidal(1024, 8, base=20) @ torch.randn(8, 32) + torch.randn(32)
    table = truth[:512].clone()
    table[[0, -1]] = 50
    waves, tile = ((way(table, 1024) - truth)[513:-1].norm() for way in (rows.waves, rows.tile))
    assert waves < tile / 3


def test_hierarchical_is_the_published_formula():
    table, alpha = torch.randn(5, 3), 0.4
    u = (table - alpha * table[0]) / (1 - alpha)
    expected = [alpha * u[i] + (1 - alpha) * u[j] for i in range(5) for j in range(5)]
    torch.testing.assert_close(rows.hierarchical(table, 25), torch.stack(expected))


@pytest.mark.parametrize("model", sorted(RUNS.keys() - {GPT}))
def test_for_encoders_the_default_did_best_yet_needs_fine_tuning(model):
    for run in RUNS[model].values():
        loss = {name: bits["all"] for name, bits in run["bits"].items()}
        assert min(loss, key=loss.get) == plan.METHODS["learned"][0]
        assert run["windows"]["all"] < min(loss.values())
        assert run["windows, interpolated"]["all"] > run["windows"]["all"] + 1


def test_for_a_decoder_only_interpolation_worked():
    run = RUNS[GPT]["2x"]
    assert run["bits"]["interpolate"]["all"] < run["windows"]["all"] + 0.3
    for method in KEEP_ROWS:
        assert run["bits"][method]["new positions"] > 2 * run["windows"]["new positions"]


def test_for_rope_the_default_did_best_and_only_linear_needs_fine_tuning():
    run = load_record("long-context")["results"]
    loss = {name: torch.tensor(bits).mean() for name, bits in run["bits"].items()}
    windows = torch.tensor(run["bits"]["none"][:16] + run["second_half_alone"]).mean()
    assert min(loss, key=loss.get) == plan.METHODS["rotary"][0]
    assert max(loss["yarn"], loss["ntk"], loss["dynamic"]) < windows + 0.1 < loss["linear"] - 0.5


@pytest.mark.parametrize(
    ("kind", "method"), [(kind, name) for kind, names in plan.METHODS.items() for name in names]
)
def test_both_languages_give_the_same_figures_and_advice_on_fine_tuning(kind, method):
    extension = Extension(kind, method, 224, 448, {})
    english, chinese = extension.text("en"), extension.text("zh")
    assert "Fine-tuning:" in english
    assert "微调：" in chinese
    assert re.findall(r"\d+\.\d+|224|448", english) == re.findall(r"\d+\.\d+|224|448", chinese)
