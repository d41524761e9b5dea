"""The `posenc` command as a user types it, on small random models."""

import json
import os
import subprocess
import sys

import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoTokenizer,
    PreTrainedTokenizerFast,
)

from posenc.cli import main


@pytest.fixture
def gpt2(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LC_ALL", "C")
    sizes = {"n_embd": 16, "n_head": 2, "n_layer": 1, "n_positions": 128, "vocab_size": 256}
    AutoModelForCausalLM.from_config(AutoConfig.for_model("gpt2", **sizes)).save_pretrained("gpt2")
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({byte: i for i, byte in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained("gpt2")
    return "gpt2"


def printed(capsys, *words):
    capsys.readouterr()
    main(words)
    return capsys.readouterr().out


def test_inspect_extend_and_measure_in_turn(gpt2, capsys, tmp_path):
    assert "Hard limit: 128 tokens" in printed(capsys, "inspect", gpt2)
    assert "微调" in printed(
        capsys, "extend", gpt2, "--length", "256", "--out", "a b", "--lang", "zh"
    )

    report = json.loads(printed(capsys, "inspect", "a b/config.json", "--json"))
    assert (report["kinds"], report["trained_length"], report["max_length"]) == (
        ["learned"],
        128,
        256,
    )
    assert AutoTokenizer.from_pretrained("a b").model_max_length == 256
    AutoModelForCausalLM.from_pretrained("a b")(torch.zeros(1, 256, dtype=torch.long))

    for number in (1, 2):  # the second run keeps the first one's results
        found = json.loads(printed(capsys, "measure", "a b", "--only", "loss", "--json"))
        folder = tmp_path / f"measurement-{number}"
        assert found == json.loads((folder / "measure.json").read_bytes())
        assert (folder / "measure.png").read_bytes().startswith(b"\x89PNG")
    assert (found["lengths"][-1], found["passkey"]) == (256, None)
    with pytest.raises(SystemExit, match="already holds a measurement"):
        main(["measure", "a b", "--out", "measurement-1"])


def test_the_language_follows_the_locale(gpt2, capsys, monkeypatch):
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    assert "硬上限" in printed(capsys, "inspect", gpt2)
    assert "Hard limit" in printed(capsys, "inspect", gpt2, "--language", "en")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("inspect ./nowhere", "does not exist"),
        ("inspect .", "has no config.json"),
        ("inspect gpt2/model.safetensors", "not valid JSON"),
        ("extend gpt2 --length 256 --out gpt2", "already exists"),
        ("extend gpt2 --length 64 --out shorter", "64"),
        ("measure gpt2 --lengths 129", "128"),
        ("measure gpt2 --text nothing.txt", "nothing.txt"),
        ("measure gpt2 --out gpt2/config.json/x", "not a writable folder"),
        ("compare --schemes nothing", "--schemes takes"),
    ],
)
def test_a_mistake_gets_one_short_message_and_writes_nothing(gpt2, tmp_path, words, cause):
    with pytest.raises(SystemExit, match=f"^error: .*{cause}") as stop:
        main(words.split())
    assert len(str(stop.value)) < 300
    assert [path.name for path in tmp_path.iterdir()] == ["gpt2"]


def test_without_transformers_inspect_works_and_the_rest_say_what_to_install(gpt2):
    absent = "import sys; sys.modules.update(transformers=None, huggingface_hub=None)"
    code = f"{absent}; from posenc.cli import main; main(['inspect', 'gpt2', '--lang', 'zh'])"
    code += "; main(['extend', 'gpt2', '--length', '256', '--out', 'longer'])"
    narrow = {**os.environ, "PYTHONIOENCODING": "cp1252"}  # as in a pipe on Windows
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=narrow)
    assert "128" in done.stdout
    assert (
        done.stderr.strip() == "error: transformers is not installed. Run: pip install transformers"
    )
    assert done.returncode == 1
