"""Text to train and test on: a little that we ship, or your own."""

from collections import Counter
from pathlib import Path

import numpy as np
import torch
from torch import Generator, Tensor

from posenc import validate
from posenc.experiments.tasks import Task

FOLDER = Path(__file__).parent.parent / "data" / "texts"


def load_text(language: str) -> str:
    """Return ``"en"``, three books of the King James Bible, or ``"zh"``, Tang and Song poems."""
    validate.one_of("language", language, sorted(path.stem for path in FOLDER.glob("*.txt")))
    return (FOLDER / f"{language}.txt").read_text(encoding="utf-8")


def read_text(path: str | Path) -> str:
    """Return a UTF-8 text file's contents, with or without the marks that Windows adds."""
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ValueError(f"cannot read the text file {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise ValueError(
            f"{path} is not UTF-8 text (see byte {error.start}); save it again as UTF-8"
        ) from error


class Corpus:
    """A text as character ids: the first nine tenths to ``train`` on, and the rest to ``test`` on.

    ``characters`` lists the commonest ones in the training part, ``most`` of them at most. All
    others share the last id, so ``vocab`` is one more.
    """

    def __init__(self, text: str, most: int = 1000) -> None:
        if not isinstance(text, str):
            raise TypeError(f"text must be a string, got {type(text).__name__}; see read_text")
        cut = len(text) * 9 // 10
        commonest = Counter(text[:cut]).most_common(validate.whole("most", most))
        self.characters = [character for character, _ in commonest]
        self.vocab = len(self.characters) + 1
        index = {character: number for number, character in enumerate(self.characters)}
        ids = np.fromiter((index.get(c, self.vocab - 1) for c in text), np.int64, len(text))
        self.train, self.test = torch.from_numpy(ids[:cut]), torch.from_numpy(ids[cut:])

    def training(self, length: int) -> Task:
        """Return the task of predicting each next character, in random windows of ``train``."""
        windows = self._windows(self.train, length, step=1)

        def sample(size: int, generator: Generator) -> tuple[Tensor, Tensor]:
            chosen = windows[torch.randint(len(windows), (size,), generator=generator)]
            return chosen[:, :-1], chosen[:, 1:]

        return sample

    def testing(self, length: int) -> Task:
        """Return the same task on the first windows of ``test``, laid end to end."""
        windows = self._windows(self.test, length, step=length)
        return lambda size, _: (windows[:size, :-1], windows[:size, 1:])

    def _windows(self, ids: Tensor, length: int, step: int) -> Tensor:
        if len(ids) <= validate.whole("length", length):
            raise ValueError(
                f"the text has {len(self.train) + len(self.test):,} characters; with a tenth held "
                f"out, windows of length {length} need at least {10 * (length + 1):,}"
            )
        return ids.unfold(0, length + 1, step)
