"""Train short, test long: every scheme gets the same model, data and number of steps."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from itertools import product
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import nn

import posenc
from posenc import validate
from posenc.experiments.tasks import Task, copy_back, first_token
from posenc.experiments.texts import Corpus, load_text
from posenc.experiments.training import accuracy, bits, train
from posenc.progress import progress

# Each model is tested at these multiples of its training length, on about this many tokens.
MULTIPLES, TEST_TOKENS = (1, 2, 4, 8), 2**14


@dataclass(frozen=True)
class Budget:
    """What every scheme gets: a causal ``Transformer`` of this size, trained this much.

    ``length`` is the training length, and ``longest`` the longest test, eight times that.
    """

    length: int = 32
    steps: int = 300
    batch: int = 32
    dim: int = 64
    heads: int = 4
    layers: int = 2
    lr: float = 0.01

    def __post_init__(self) -> None:
        for field in fields(self):
            if field.name != "lr":
                validate.whole(field.name, getattr(self, field.name))
        validate.number("lr", self.lr, above=0)
        if self.dim % self.heads:
            raise ValueError(f"heads must divide dim={self.dim}, got {self.heads}")

    @property
    def head_dim(self) -> int:
        return self.dim // self.heads

    @property
    def longest(self) -> int:
        return self.length * MULTIPLES[-1]


Scheme: TypeAlias = Callable[[Budget], nn.Module | None]

SCHEMES: dict[str, Scheme] = {
    "none": lambda b: None,
    "sinusoidal": lambda b: posenc.Sinusoidal(b.dim),
    # Rows as large as the token embeddings. Those past the training length are never trained.
    "learned": lambda b: posenc.Learned(b.longest, b.dim, std=1),
    "linear-decay": lambda b: posenc.LinearDecay(b.length),
    "shaw": lambda b: posenc.Shaw(b.head_dim, max(1, b.length // 4)),
    # The buckets end at the training length, so that every one of them is trained.
    "t5": lambda b: posenc.T5Bias(
        b.heads, buckets=max(2, b.length // 2), max_distance=max(2, b.length), bidirectional=False
    ),
    "transformer-xl": lambda b: posenc.TransformerXL(b.heads, b.head_dim),
    "alibi": lambda b: posenc.ALiBi(b.heads),
    "rope": lambda b: posenc.Rotary(b.head_dim, layout="halves"),
}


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


def trial(scheme: Scheme, problem: Problem, budget: Budget, seed: int) -> list[float]:
    """Train one model, on the GPU if there is one, and score it at each multiple of the length."""
    metric = {"bits": bits, "accuracy": accuracy}[problem.metric]
    tests = [problem.testing(budget.length * multiple) for multiple in MULTIPLES]
    model = build(scheme, problem.vocab, budget, seed)
    model.to("cuda" if torch.cuda.is_available() else "cpu")
    task = problem.training(budget.length)
    train(model, task, budget.steps, batch=budget.batch, lr=budget.lr, seed=seed)

    # The same number of tokens at every length, so that text is scored on the very same characters.
    longest = len(tests[-1](max(1, TEST_TOKENS // budget.longest), torch.Generator())[1])
    examples = [longest * MULTIPLES[-1] // multiple for multiple in MULTIPLES]
    return [round(metric(model, t, examples=n), 4) for t, n in zip(tests, examples, strict=True)]


def build(scheme: Scheme, vocab: int, budget: Budget, seed: int) -> nn.Module:
    """For one seed, all schemes start from the same weights, apart from their own."""
    if isinstance(scheme, nn.Module) or not callable(scheme):
        raise TypeError(
            "a scheme must be a function that builds a fresh module for each run, such as "
            f"lambda budget: ALiBi(budget.heads); got {scheme!r}"
        )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(2 * seed + 1)
        encoding = scheme(budget)
        torch.manual_seed(2 * seed)
        size = {"dim": budget.dim, "heads": budget.heads, "layers": budget.layers}
        return posenc.Transformer(vocab, encoding, causal=True, **size)  # type: ignore[arg-type]


def compare(
    schemes: Mapping[str, Scheme] | Iterable[str] = tuple(SCHEMES),
    problems: Mapping[str, Problem] | Iterable[str] = tuple(PROBLEMS),
    *,
    seeds: int = 5,
    budget: Budget | None = None,
    run: Callable[[Scheme, Problem, Budget, int], list[float]] = trial,
) -> list[dict[str, Any]]:
    """Train each scheme on each problem, and return a row of results for each seed.

    A row holds its ``problem``, ``metric``, ``scheme`` and ``seed``, the test ``lengths``, and the
    ``scores`` at those lengths.

    Args:
        schemes: Names from ``SCHEMES``, or a dict from names to functions that take a ``Budget``
            and build a scheme.
        problems: Names from ``PROBLEMS``, or a dict from names to problems, such as
            ``{"mine": text_problem(text)}``.
        seeds: How many times to train each.
        budget: The model's size and training; by default ``Budget()``.
        run: What trains and scores one model. The command line passes one that saves its work.
    """
    budget, seeds = budget or Budget(), validate.whole("seeds", seeds)
    if not isinstance(schemes, Mapping):
        schemes = _named("schemes", schemes, SCHEMES)
    if not isinstance(problems, Mapping):
        problems = {name: make() for name, make in _named("problems", problems, PROBLEMS).items()}
    # Find any mistake now, and not an hour in.
    for scheme in schemes.values():
        build(scheme, 2, budget, 0)(torch.zeros(1, budget.longest, dtype=torch.long))
    for problem in problems.values():
        problem.testing(budget.longest), problem.training(budget.length)

    lengths = [budget.length * multiple for multiple in MULTIPLES]
    return [
        {"problem": problem, "metric": problems[problem].metric, "scheme": scheme, "seed": seed}
        | {"lengths": lengths, "scores": run(schemes[scheme], problems[problem], budget, seed)}
        for problem, scheme, seed in progress(list(product(problems, schemes, range(seeds))))
    ]


def _named(argument: str, names: Iterable[str], known: Mapping[str, Any]) -> dict[str, Any]:
    names = [names] if isinstance(names, str) else names
    return {name: known[validate.one_of(argument, name, list(known))] for name in names}
