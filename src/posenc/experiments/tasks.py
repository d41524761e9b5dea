"""Small tasks that ask different things of position.

A task is a function from a batch size and a random generator to fresh inputs and targets. For a
model with several inputs, the inputs are a tuple.
"""

from collections.abc import Callable
from typing import TypeAlias

import torch
from torch import Generator, Tensor

from posenc import validate

Task: TypeAlias = Callable[[int, Generator], tuple[Tensor | tuple[Tensor, ...], Tensor]]

# The target where there is nothing to predict; cross_entropy skips it.
IGNORE = -100


def copy_back(length: int, distance: int = 3, vocab: int = 10) -> Task:
    """Return the task of naming, at each position, the token ``distance`` places earlier."""
    distance, vocab = validate.whole("distance", distance), validate.whole("vocab", vocab)
    length = validate.whole("length", length, least=distance + 1)

    def sample(size: int, generator: Generator) -> tuple[Tensor, Tensor]:
        tokens = torch.randint(vocab, (size, length), generator=generator)
        targets = tokens.roll(distance, dims=1)
        targets[:, :distance] = IGNORE
        return tokens, targets

    return sample


def reverse(length: int, vocab: int = 10) -> Task:
    """Return the task of writing a sequence backwards."""
    length, vocab = validate.whole("length", length), validate.whole("vocab", vocab)

    def sample(size: int, generator: Generator) -> tuple[Tensor, Tensor]:
        tokens = torch.randint(vocab, (size, length), generator=generator)
        return tokens, tokens.flip(1)

    return sample


def first_token(length: int, vocab: int = 10) -> Task:
    """Return the task of naming, at each position, the first token of the sequence."""
    length, vocab = validate.whole("length", length), validate.whole("vocab", vocab)

    def sample(size: int, generator: Generator) -> tuple[Tensor, Tensor]:
        tokens = torch.randint(vocab, (size, length), generator=generator)
        return tokens, tokens[:, :1].expand(-1, length)

    return sample


def dot_order(shape: tuple[int, int]) -> Task:
    """Return the task of saying where a bright dot lies from a dark one, in a grey image.

    Images are ``(1, *shape)``, with the dots at +1 and -1, in different rows and columns. Labels 0
    to 3 mean above left, above right, below left and below right.
    """
    shape_ = validate.grid_shape("shape", shape)
    if len(shape_) != 2 or min(shape_) < 2:
        raise ValueError(f"shape must be (height, width), each at least 2; got {shape}")

    def sample(size: int, generator: Generator) -> tuple[Tensor, Tensor]:
        # Two different rows and two different columns: the bright dot's, then the dark dot's.
        rows, columns = (torch.ones(size, n).multinomial(2, generator=generator) for n in shape_)
        images = torch.zeros(size, 1, *shape_)
        images[torch.arange(size)[:, None], 0, rows, columns] = torch.tensor([1.0, -1.0])
        return images, 2 * (rows[:, 0] > rows[:, 1]) + (columns[:, 0] > columns[:, 1])

    return sample
