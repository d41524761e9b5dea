"""Whole models under `hf.patch`, against the same models with transformers' default attention.

They have the shapes of t5-small and of a small BLOOM, with random weights: nothing is downloaded.
"""

import copy
import multiprocessing
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
import transformers
from memory import peak_megabytes
from timing import HEADER, row

from posenc import hf

T5, ENCODER, BLOOM = "t5-small", "t5-small's encoder", "BLOOM, 4 layers of width 512"
# A real one would swamp BLOOM's few layers, and building one would hide the encoder's own peak.
VOCABULARY = 1000
LENGTHS = (1_024, 4_096)
MEMORY_HEADER = (
    "| Model | MB at 1,024 tokens | MB at 4,096 | Stock, at 1,024 | Stock, at 4,096 |\n"
    "|---|--:|--:|--:|--:|"
)


def build(name: str) -> Any:
    if name == BLOOM:
        config = transformers.BloomConfig(
            vocab_size=VOCABULARY, hidden_size=512, n_layer=4, n_head=8
        )
        return transformers.BloomForCausalLM(config).eval()
    if name == ENCODER:
        return transformers.T5EncoderModel(transformers.T5Config(vocab_size=VOCABULARY)).eval()
    whole = transformers.T5Config.from_dict({"decoder_start_token_id": 0})
    return transformers.T5ForConditionalGeneration(whole).eval()


def inputs(texts: int, length: int, padding: int = 0) -> dict[str, torch.Tensor]:
    mask = torch.ones(texts, length, dtype=torch.long)
    mask[0, length - padding :] = 0
    return {"input_ids": torch.randint(3, VOCABULARY, mask.shape), "attention_mask": mask}


@torch.no_grad()
def forward(name: str, texts: int, length: int, padding: int = 0) -> str:
    stock, given = build(name), inputs(texts, length, padding)
    ours, theirs = partial(hf.patch(copy.deepcopy(stock)), **given), partial(stock, **given)
    torch.testing.assert_close(ours()[0], theirs()[0], atol=1e-3, rtol=0)
    title = f"{name}, {texts} × {length} tokens" + ", padded" * bool(padding)
    return row(title, ours, {"transformers": theirs})


def generation(name: str, length: int, new: int = 32) -> str:
    stock = build(name)
    given = {**inputs(1, length), "min_new_tokens": new, "max_new_tokens": new}
    ours, theirs = (partial(x.generate, **given) for x in (hf.patch(copy.deepcopy(stock)), stock))
    return row(f"{name}, generating {new} tokens after {length}", ours, {"transformers": theirs})


def large() -> Iterator[str]:
    yield forward(ENCODER, 1, 4096)
    yield forward(BLOOM, 1, 4096)


def awkward() -> Iterator[str]:
    yield forward(ENCODER, 2, 2047, padding=700)
    yield forward(BLOOM, 2, 2047, padding=700)


def small() -> Iterator[str]:
    for name in (ENCODER, BLOOM):
        yield forward(name, 1, 16)
        yield forward(name, 8, 128, padding=40)
    yield generation(T5, 64)
    yield generation(BLOOM, 64)


@torch.no_grad()
def growth(name: str, patched: bool, length: int) -> float:
    model = hf.patch(build(name)) if patched else build(name)
    model(**inputs(1, 300, padding=10))  # loads the code that the real call will use
    before = peak_megabytes()
    model(**inputs(1, length, padding=10))
    return peak_megabytes() - before


def memory_rows() -> Iterator[str]:
    """How much the process grows while the model reads one padded text."""
    with multiprocessing.get_context("forkserver").Pool(1, maxtasksperchild=1) as pool:
        for name in (ENCODER, BLOOM):
            jobs = [(name, patched, length) for patched in (True, False) for length in LENGTHS]
            cells = (f"{pool.apply(growth, job):.0f}" for job in jobs)
            yield f"| {name} | {' | '.join(cells)} |"


def lines() -> Iterator[str]:
    for table in ([MEMORY_HEADER], memory_rows(), ["", HEADER], large(), awkward(), small()):
        yield from table
