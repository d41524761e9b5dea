"""The one training loop, and scoring on fresh data."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from posenc import validate
from posenc.experiments.tasks import IGNORE, Task
from posenc.progress import progress


def train(
    model: nn.Module,
    task: Task,
    steps: int = 300,
    *,
    batch: int = 32,
    lr: float = 3e-3,
    seed: int = 0,
    on_step: Callable[[int], object] | None = None,
) -> list[float]:
    """Train ``model`` in place with Adam, on its device, and return each step's cross-entropy.

    Args:
        model: Maps a task's inputs to logits. Seed its weights with ``torch.manual_seed``.
        task: A function from a batch size and a ``torch.Generator`` to inputs and targets.
        steps: How many batches to learn from.
        batch: Examples in each batch.
        lr: The peak learning rate. It rises over the first tenth of the steps, then falls to zero
            along a cosine.
        seed: Fixes the batches.
        on_step: Called after each step with the number of steps done.
    """
    steps, batch = validate.whole("steps", steps), validate.whole("batch", batch)
    lr = validate.number("lr", lr, above=0)
    generator = torch.Generator().manual_seed(2 * validate.whole("seed", seed, least=0))
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    losses = []
    for step in progress(range(steps)):
        warm_up, cool_down = min(1, 10 * (step + 1) / steps), math.cos(math.pi * step / steps / 2)
        optimizer.param_groups[0]["lr"] = lr * warm_up * cool_down**2
        logits, targets = _predict(model.train(), task, batch, generator)
        loss = F.cross_entropy(logits, targets, ignore_index=IGNORE)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        if on_step is not None:
            on_step(step + 1)
    return losses


def accuracy(model: nn.Module, task: Task, *, examples: int = 256, seed: int = 0) -> float:
    """Return the share of targets that ``model`` gets right, on freshly drawn examples."""
    logits, targets = _test(model, task, examples, seed)
    best, guesses = logits.max(-1)
    # A model that has diverged still has an argmax, and would score as if it were guessing.
    right = (guesses == targets).float().where(best.isfinite(), torch.nan)
    return right[targets != IGNORE].mean().item()


def bits(model: nn.Module, task: Task, *, examples: int = 256, seed: int = 0) -> float:
    """Return the cross-entropy of ``model`` in bits for each target, on freshly drawn examples."""
    logits, targets = _test(model, task, examples, seed)
    return F.cross_entropy(logits, targets, ignore_index=IGNORE).item() / math.log(2)


@torch.no_grad()
def _test(model: nn.Module, task: Task, examples: int, seed: int) -> tuple[Tensor, Tensor]:
    # Odd seeds here and even ones in train, so that a test never replays the training batches.
    generator = torch.Generator().manual_seed(2 * validate.whole("seed", seed, least=0) + 1)
    was_training = model.training
    result = _predict(model.eval(), task, validate.whole("examples", examples), generator)
    model.train(was_training)
    return result


def _predict(
    model: nn.Module, task: Task, size: int, generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    """Logits and targets for one batch, with a row for each prediction."""
    inputs, targets = task(size, generator)
    device = next(model.parameters()).device
    logits = model(*(x.to(device) for x in (inputs if isinstance(inputs, tuple) else (inputs,))))
    if logits.shape[:-1] != targets.shape:
        raise ValueError(
            f"task gives targets of shape {tuple(targets.shape)}, but model predicts "
            f"{tuple(logits.shape[:-1])}; there must be one target for each prediction"
        )
    return logits.flatten(0, -2), targets.flatten().to(logits.device)
