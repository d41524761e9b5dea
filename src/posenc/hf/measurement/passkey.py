"""Hide a number in a text, then ask for it (Mohtashami and Jaggi 2023, arXiv:2305.16300)."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import torch
from torch import Tensor

from posenc.hf.measurement.logits import score
from posenc.hf.measurement.text import Text, encode
from posenc.progress import progress

# With the usual wording, SmolLM2-135M often goes on with "the", or counts one up, though it knows
# the key. This one leaves a small model nothing to do but copy.
NOTE = '\nThe pass key is "{key}". Remember it: the pass key is "{key}".\n'
QUESTION = '\nWhat is the pass key? As mentioned above, the pass key is "'
CONTROLS, ENOUGH = 5, 4  # each control's trials, and how many the short prompt has to pass
SHORT_TEXT = 32  # tokens around the key in the controls


@dataclass(frozen=True)
class Passkey:
    """How often the model gave back the whole key, taking its likeliest token at each step.

    Attributes:
        lengths: The lengths of the prompts, with their answers: those with room for a key.
        depths: Where the key stood in the text, from 0 at its start to 1 just before the question.
        trials: The number of keys tried at each length and depth.
        recalled: For each length and then each depth, how many of them came back.
        short: How many of ``controls`` keys came back from a prompt of ``short_length`` tokens.
        absent: How many of them the model gave when that prompt did not hold the key.
    """

    lengths: list[int]
    depths: list[float]
    trials: int
    recalled: list[list[int]]
    short_length: int
    controls: int
    short: int
    absent: int

    @property
    def valid(self) -> bool:
        """Whether both controls came out as they must, for the rest to say anything of length."""
        return self.short >= ENOUGH and not self.absent


@dataclass(frozen=True)
class Key:
    """One key's parts of a prompt, as tokens."""

    note: Tensor
    question: Tensor
    answer: Tensor

    @classmethod
    def of(cls, tokenizer: Any, key: int) -> "Key":
        # The answer is tokenized in its place, where it may differ from the number on its own.
        asked, answered = encode(tokenizer, QUESTION), encode(tokenizer, f"{QUESTION}{key}")
        shared = int((asked == answered[: len(asked)]).cumprod(0).sum())
        return cls(encode(tokenizer, NOTE.format(key=key)), answered[:shared], answered[shared:])

    @property
    def size(self) -> int:
        return len(self.note) + len(self.question) + len(self.answer)

    def prompt(self, text: Text, length: int, depth: float | None) -> Tensor:
        """`length` tokens that end with the answer. With no depth, the note is left out."""
        note = self.note[:0] if depth is None else self.note
        room = length - len(text.opening) - len(note) - len(self.question) - len(self.answer)
        filler, cut = text.passages(max(room, 1), 1)[0, :room], round(room * (depth or 0))
        parts = text.opening, filler[:cut], note, filler[cut:], self.question, self.answer
        return torch.cat(parts)


def measure_passkey(
    model: Any,
    tokenizer: Any,
    text: Text,
    lengths: Sequence[int],
    depths: Sequence[float],
    trials: int,
    seed: int,
) -> Passkey:
    def draw(*where: Any) -> Key:  # seeded by its place, so that other lengths do not change it
        return Key.of(tokenizer, random.Random(str((seed, *where))).randrange(10_000, 100_000))

    def recalls(key: Key, length: int, depth: float | None) -> bool:
        # Greedy decoding gives the key just if each of its tokens is the likeliest in its turn.
        tokens = key.prompt(text, length, depth)[:-1]
        return bool(score(model, tokens, slice(-len(key.answer), None), key.answer)[1].all())

    keys = {place: draw(*place) for place in product(lengths, depths, range(trials))}
    spare = [draw(trial) for trial in range(CONTROLS)]
    least = len(text.opening) + max(key.size for key in (*keys.values(), *spare))
    lengths = [length for length in lengths if length >= least]
    if not lengths:
        return Passkey([], list(depths), trials, [], least, 0, 0, 0)
    short = min(least + SHORT_TEXT, *lengths)
    text.passages(max(lengths) - len(text.opening), 1)  # refuses a short text before the slow part
    jobs: list[tuple[Key, int, float | None]] = [
        (key, short, depth) for depth in (0.5, None) for key in spare
    ]
    jobs += [(key, length, depth) for (length, depth, _), key in keys.items() if length >= least]
    found = torch.tensor([recalls(*job) for job in progress(jobs)])
    present, absent = found[: 2 * CONTROLS].view(2, CONTROLS).sum(1).tolist()
    recalled = found[2 * CONTROLS :].view(len(lengths), len(depths), trials).sum(2).tolist()
    return Passkey(lengths, list(depths), trials, recalled, short, CONTROLS, present, absent)
