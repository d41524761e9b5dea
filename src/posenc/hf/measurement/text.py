"""The text to read, as tokens."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from posenc.experiments.texts import load_text, read_text

LONGEST_TOKEN = 100  # characters: a huge file need not be tokenized beyond what could be used


@dataclass(frozen=True)
class Text:
    """A text's ids, and the special tokens that the tokenizer puts around any text."""

    ids: Tensor
    opening: Tensor
    closing: Tensor
    name: str | None  # None for the library's own

    @classmethod
    def of(cls, given: Any, tokenizer: Any, most: int) -> "Text":
        content, name = _content(given)
        plain, marked = encode(tokenizer, "a"), torch.tensor(tokenizer("a")["input_ids"])
        if not len(plain):  # what transformers builds when it finds no tokenizer's files
            raise ValueError("the tokenizer is empty; save the model's own in its folder")
        start = marked.tolist().index(int(plain[0]))
        ids = encode(tokenizer, content[: LONGEST_TOKEN * most])
        return cls(ids, marked[:start], marked[start + len(plain) :], name)

    def passages(self, size: int, most: int) -> Tensor:
        """Up to `most` passages of `size` tokens, one after another."""
        if len(self.ids) < size:
            raise ValueError(
                f"the text is too short: these lengths need {size:,} tokens, and it has "
                f"{len(self.ids):,}. Give a longer text or its file's path, or shorter lengths"
            )
        return self.ids.unfold(0, size, size)[:most]


def encode(tokenizer: Any, text: str) -> Tensor:
    ids = tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"]
    return torch.tensor(ids, dtype=torch.long)


def _content(given: Any) -> tuple[str, str | None]:
    if given is None:
        return load_text("en"), None
    if not isinstance(given, (str, os.PathLike)):
        raise TypeError(f"text must be a string or a file's path, got {type(given).__name__}")
    if isinstance(given, str) and not os.path.isfile(given):  # noqa: PTH113 (Path fails on a book)
        return given, " ".join(given[:100].split())[:24] + "..."
    return read_text(Path(given)), Path(given).name
