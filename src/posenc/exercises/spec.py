"""What a check knows about an exercise: the right answer, inputs to try, and the usual mistakes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor


@dataclass(frozen=True)
class Text:
    """Something to tell a student, in both languages."""

    en: str
    zh: str


@dataclass(frozen=True)
class Mistake:
    """A wrong answer that students often give. Whatever returns the same values has made it."""

    answer: Callable[..., Any]
    text: Text


class Case:
    """The arguments of one call.

    A ``symptom`` marks a case that stresses an otherwise right answer, such as a huge position.
    How an answer fails there depends on its rounding, so no ``Mistake`` could reproduce it.
    """

    def __init__(self, *arguments: Any, symptom: Text | None = None) -> None:
        self.arguments, self.symptom = arguments, symptom


@dataclass(frozen=True)
class Spec:
    """``right`` is slow and obvious, and gets float64. ``cases`` run from the smallest up."""

    right: Callable[..., Any]
    cases: Sequence[Case]
    mistakes: Sequence[Mistake]
    tolerance: float = 1e-4


def numbers(*shape: int, seed: int = 0) -> Tensor:
    """Random float32 numbers with one decimal, so that a failing input is easy to read."""
    generator = torch.Generator().manual_seed(seed)
    return torch.randn(shape, generator=generator, dtype=torch.float32, device="cpu").round(
        decimals=1
    )
