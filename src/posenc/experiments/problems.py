"""What the schemes are compared on."""

from collections.abc import Callable
from typing import NamedTuple

from posenc.experiments.tasks import Task, copy_back, first_token
from posenc.experiments.texts import Corpus, load_text


class Problem(NamedTuple):
    """A task at any length, to train on and to test on, scored by ``bits`` or ``accuracy``."""

    vocab: int
    training: Callable[[int], Task]
    testing: Callable[[int], Task]
    metric: str = "accuracy"


def text_problem(text: str) -> Problem:
    """Return the problem of predicting each next character, tested on the text's last tenth."""
    corpus = Corpus(text)
    return Problem(corpus.vocab, corpus.training, corpus.testing, "bits")


PROBLEMS: dict[str, Callable[[], Problem]] = {
    "english": lambda: text_problem(load_text("en")),
    "chinese": lambda: text_problem(load_text("zh")),
    "copy": lambda: Problem(10, copy_back, copy_back),
    "first": lambda: Problem(10, first_token, first_token),
}
