"""What users saved with version 0.2.0 still works. `stored/make.py` made the files."""

import os
from pathlib import Path

import pytest
import torch
from stored.make import MODELS, SIZE, run
from torch.testing import assert_close

import posenc

FOLDER = Path(__file__).parent / "stored"
SAVED = torch.load(FOLDER / "models.pt")


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("nested", [False, True])
def test_a_state_dict_gives_the_output_that_it_gave(name, nested):
    model, state = MODELS[name](), SAVED[name]["state"]
    if nested:
        torch.nn.Sequential(model).load_state_dict({f"0.{key}": x for key, x in state.items()})
    else:
        model.load_state_dict(state)
    assert_close(run(model), SAVED[name]["output"])


@pytest.mark.parametrize("kept", ["encoding.weight", "blocks.0.encoding.weight"])
def test_any_one_copy_of_a_shared_table_will_do(kept):
    """As is left by safetensors' save_model."""
    model, state = MODELS["t5"](), SAVED["t5"]["state"]
    model.load_state_dict({key: x for key, x in state.items() if key == kept or "encod" not in key})
    assert_close(run(model), SAVED["t5"]["output"])


def test_layers_that_were_given_tables_of_their_own_keep_them():
    state = SAVED["t5"]["state"] | {"blocks.1.encoding.weight": torch.ones(32, 2)}
    with pytest.raises(ValueError, match="PerLayer"):
        MODELS["t5"]().load_state_dict(state)
    model = posenc.Transformer(5, posenc.PerLayer([posenc.T5Bias(2), posenc.T5Bias(2)]), **SIZE)
    model.load_state_dict(state)
    for layer in range(2):
        assert_close(model.encoding[layer][0].weight.data, state[f"blocks.{layer}.encoding.weight"])


@pytest.mark.parametrize("name", ["transformer", "pitfalls"])
def test_a_notebook_runs_and_its_checks_hold(name, monkeypatch):
    import nbclient
    import nbformat

    monkeypatch.setitem(os.environ, "OMP_NUM_THREADS", "1")
    notebook = nbclient.execute(nbformat.read(FOLDER / f"{name}.ipynb", as_version=4))
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")
