"""One run of a family's own code, and whether our reading of its config agrees with it."""

import json
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from posenc.encodings.rotary.config import recipe
from posenc.encodings.rotary.config_family import Model, in_family
from posenc.encodings.rotary.config_layers import Layer, layers_of
from posenc.encodings.rotary.families import Family
from posenc.encodings.rotary.rope import KINDS
from survey import rotary_probe, rotary_setups, tiny
from survey.rotary_probe import LENGTH, Seen
from survey.tiny import Keys

# From best to worst. The two about windows mean that the rotation is right.
RIGHT, UNKNOWN_WINDOW, REFUSED, WRONG_WINDOW, WRONG = range(5)
TOLERANCE = 2e-4


@dataclass
class Trial:
    name: str
    keys: Keys
    config: Any
    sections: list[int] | None
    positions: Tensor
    layers: list[list[tuple[Seen, Seen]]]  # for each layer, each attention without and with RoPE

    def role(self, layer: int) -> str:
        if not self.layers[layer]:
            return "no attention"
        # Directions only: some layers without RoPE scale their queries by position.
        plain, turned = (F.normalize(x.q, dim=3) @ x.k.mT for x in self.layers[layer][0])
        return "none" if alike(plain, turned) else "rotary"

    def sight(self, layer: int) -> tuple[int | str | None, int | None]:
        """The layer's window and its size of chunk."""
        visible, at = self.layers[layer][0][1].visible.tril(), torch.arange(LENGTH)
        back, widest = at[:, None] - at, int(visible.sum(1).max())
        if visible.equal((back >= 0) & (back < widest)):
            return widest if widest < LENGTH else None, None
        if visible.equal((back >= 0) & (at[:, None] // widest == at // widest)):
            return None, widest
        return "unknown", None


def run(name: str, keys: Keys) -> Trial:
    config = tiny.configured(name, keys)
    model = tiny.build(config, rotary_setups.model_class(name))
    for key, weight in model.named_parameters():
        if weight.ndim == 3:  # some families leave their experts uninitialised
            weight.data.normal_(0, 0.02)
        elif key.endswith(".temp"):  # Zaya's gain starts at zero, which hides its keys
            weight.data.fill_(0.1)
    sections = rotary_probe.sections_of(model)
    positions = torch.arange(LENGTH)
    if sections:
        seeded = torch.Generator().manual_seed(0)
        positions = torch.randint(LENGTH, (LENGTH, len(sections)), generator=seeded)
        positions[-1] = LENGTH - 1
    more = rotary_setups.inputs(name, config)
    layers: list[list[tuple[Seen, Seen]]] = [[] for _ in rotary_probe.layers_of(model)]
    # Other positions too, so that a layer which rotates by some other means cannot pass for NoPE.
    still = rotary_probe.watch(model, torch.arange(LENGTH).clamp(max=1), more, rotating=False)
    moving = rotary_probe.watch(model, positions, more, rotating=True)
    for plain, turned in zip(still, moving, strict=True):
        layers[plain.layer].append((plain, turned))
    return Trial(name, keys, config, sections, positions, layers)


def attempt(name: str, keys: Keys) -> Trial | None:
    """The trial, or None if the family's own code does not run with these keys."""
    try:
        return run(name, keys)
    except Exception:
        return None


def alike(a: Tensor, b: Tensor) -> bool:
    return bool((a - b).abs().max() < TOLERANCE * b.abs().max())


def verdicts(family: Family, trial: Trial) -> tuple[int, int]:
    """For the config as it was written, and as transformers saves it."""
    saved = json.loads(trial.config.to_json_string())
    return verdict(family, trial, trial.keys), verdict(family, trial, saved)


def is_read(family: Family, trial: Trial) -> bool:
    """Whether the saved config is read right, and the written one at least not wrongly."""
    written, saved = verdicts(family, trial)
    return written <= REFUSED and saved < REFUSED


def verdict(family: Family, trial: Trial, config: Keys) -> int:
    try:
        model = in_family(trial.name, family, config)
        layers = layers_of(model)[: len(trial.layers)]
        return max(_layer_verdict(model, trial, *numbered) for numbered in enumerate(layers))
    except (ValueError, TypeError):
        return REFUSED


def _layer_verdict(model: Model, trial: Trial, index: int, layer: Layer) -> int:
    if layer.role != trial.role(index):
        return WRONG
    if layer.role == "no attention":
        return RIGHT
    if layer.role == "rotary":
        kind, arguments = recipe(model, layer)
        rope, (plain, turned) = KINDS[kind](**arguments), trial.layers[index][0]
        if layer.head_dim != plain.q.shape[3] or bool(trial.sections) != ("multimodal" in kind):
            return WRONG
        q, k = rope(plain.q, trial.positions), rope(plain.k, trial.positions)
        if not alike(q @ k.mT, turned.q @ turned.k.mT):
            return WRONG
    if layer.window == "unknown":
        return UNKNOWN_WINDOW
    sight = tuple(
        None if type(n) is int and n >= LENGTH else n for n in (layer.window, layer.chunk)
    )
    return RIGHT if sight == trial.sight(index) else WRONG_WINDOW
