"""One trial: one scheme, on one problem, from one seed."""

import math

import torch
from torch import nn

import posenc
from posenc.experiments.budget import MULTIPLES, Budget
from posenc.experiments.problems import Problem
from posenc.experiments.schemes import Scheme
from posenc.experiments.training import accuracy, bits, train

TEST_TOKENS = 2**14  # about this many at each length


def trial(scheme: Scheme, problem: Problem, budget: Budget, seed: int) -> list[float]:
    """Train one model, on the GPU if there is one, and score it at each multiple of the length."""
    metric = {"bits": bits, "accuracy": accuracy}[problem.metric]
    tests = [problem.testing(budget.length * multiple) for multiple in MULTIPLES]
    model = build(scheme, problem.vocab, budget, seed)
    model.to("cuda" if torch.cuda.is_available() else "cpu")
    task = problem.training(budget.length)
    losses = train(model, task, budget.steps, batch=budget.batch, lr=budget.lr, seed=seed)
    if not all(map(math.isfinite, losses)):
        return [math.nan] * len(tests)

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
