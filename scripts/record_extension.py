"""Record the loss of real models whose tables were lengthened in each way, with no fine-tuning.

It takes about five minutes on one thread.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer

from posenc.experiments import load_text
from posenc.experiments.records import FOLDER, save_record
from posenc.hf.extension import rows

SEED, SCORED = 0, 0.15
START, STRIDE = 15_000, 15_000  # the settings of `waves` were chosen on tokens before these
# For each model, how many passages it reads at each multiple of its length.
PASSAGES = {
    "FacebookAI/roberta-base": {2: 3, 4: 1},
    "google-bert/bert-base-uncased": {2: 3, 4: 1},
    "google-bert/bert-base-cased": {2: 1},  # a table that played no part in choosing settings
    "distilbert/distilgpt2": {2: 2},
}


def last_row(table: Tensor, length: int) -> Tensor:
    return table[torch.arange(length).clamp(max=len(table) - 1)]


def random_rows(table: Tensor, length: int) -> Tensor:
    """Each dimension has the mean and spread that it has in the trained rows."""
    noise = torch.randn(length - len(table), table.shape[1])
    return torch.cat([table, table.mean(0) + table.std(0) * noise])


CANDIDATES: dict[str, Callable[[Tensor, int], Tensor]] = {
    **rows.METHODS,
    "hierarchical, alpha 0.1": partial(rows.hierarchical, alpha=0.1),
    "last row": last_row,
    "random": random_rows,
}


class Reader:
    """A language model, masked or causal, that reads with whatever table it is handed."""

    def __init__(self, name: str) -> None:
        self.causal = "gpt" in name
        loader = AutoModelForCausalLM if self.causal else AutoModelForMaskedLM
        model: Any = loader.from_pretrained(name, dtype=torch.float32)
        self.tokenizer: Any = AutoTokenizer.from_pretrained(name)
        self.body, self.head = model.children()
        self.embedding = self.body.wpe if self.causal else self.body.embeddings.position_embeddings
        self.table = self.embedding.weight.data[-self.tokenizer.model_max_length :]
        text = self.tokenizer(load_text("en"), add_special_tokens=False, verbose=False)
        self.text = torch.tensor(text.input_ids)

    def passages(self, count: int, length: int) -> tuple[Tensor, Tensor, Tensor]:
        """Inputs, targets, and which tokens are scored, each (count, length)."""
        where = START + STRIDE * torch.arange(count)[:, None] + torch.arange(length)
        scored = torch.rand(count, length) < SCORED
        if self.causal:
            return self.text[where], self.text[where + 1], scored
        scored.view(-1, len(self.table))[:, [0, -1]] = False  # where a window has special tokens
        inputs = self.text[where].masked_fill(scored, self.tokenizer.mask_token_id)
        return inputs, self.text[where], scored

    def bits(self, table: Tensor, window: int, passages: tuple[Tensor, ...]) -> dict[str, float]:
        """The mean loss in bits, reading `window` tokens at a time."""
        inputs, targets, scored = passages
        self.embedding.weight.data, positions = table, torch.arange(window)[None]
        states = []
        for tokens in inputs.clone().view(-1, 1, window):
            types = {}
            if not self.causal:
                tokens[0, 0] = self.tokenizer.cls_token_id
                tokens[0, -1] = self.tokenizer.sep_token_id
                types = {"token_type_ids": torch.zeros_like(tokens)}
            states.append(self.body(tokens, position_ids=positions, **types).last_hidden_state)
        logits = self.head(torch.cat(states).view(*inputs.shape, -1)[scored])
        losses = cross_entropy(logits, targets[scored], reduction="none") / math.log(2)
        old = scored.nonzero()[:, 1] < len(self.table)
        means = {"all": losses, "old positions": losses[old], "new positions": losses[~old]}
        return {name: round(some.mean().item(), 2) for name, some in means.items()}


def compare(reader: Reader, factor: int, count: int) -> dict[str, Any]:
    torch.manual_seed(SEED)
    trained, length = len(reader.table), factor * len(reader.table)
    passages = reader.passages(count, length)
    tables = {name: method(reader.table, length) for name, method in CANDIDATES.items()}
    return {
        "length": length,
        "scored": int(passages[2].sum()),
        "bits": {name: reader.bits(table, length, passages) for name, table in tables.items()},
        # The control: the untouched model reads the same text in windows of its old length.
        "windows": reader.bits(reader.table, trained, passages),
        # What stretching does to short texts. The other methods leave them exactly as they were.
        "windows, interpolated": reader.bits(tables["interpolate"], trained, passages),
    }


@torch.no_grad()
def main() -> None:
    results: dict[str, Any] = {}
    for name, counts in PASSAGES.items():
        reader = Reader(name)
        results[name] = {f"{n}x": compare(reader, n, count) for n, count in counts.items()}
        print(name, results[name], flush=True)
    command = "python scripts/record_extension.py"
    save_record(FOLDER / "extension.json", results, command=command, seeds=[SEED])


if __name__ == "__main__":
    main()
