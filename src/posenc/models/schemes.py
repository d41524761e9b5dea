"""A model's encoding: one attribute that owns it, and from which each layer takes its part."""

import re
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from posenc.arguments import checked_schemes
from posenc.encodings.base import GridEncoding, InputEncoding
from posenc.encodings.stages import AttentionEncoding
from posenc.settings import Configured


class PerLayer(nn.Module):
    """A model's ``encoding`` that differs by layer, as in ``PerLayer([rope, rope, rope, None])``.

    Each entry is what ``attention`` takes: a scheme, a list of schemes, or None. A module that is
    listed twice is shared, and saved once.
    """

    def __init__(self, layers: Iterable[Any]) -> None:
        super().__init__()
        listed = [checked_schemes(entry) for entry in layers]
        distinct = list(dict.fromkeys(scheme for layer in listed for scheme in layer))
        self.schemes = nn.ModuleList(distinct)
        self._layers = [[distinct.index(scheme) for scheme in layer] for layer in listed]

    def __len__(self) -> int:
        return len(self._layers)

    def __getitem__(self, layer: int) -> list[Any]:
        return [self.schemes[index] for index in self._layers[layer]]

    def extra_repr(self) -> str:
        return f"layers={self._layers}"


class Encoded(Configured):
    """A model with `blocks`, whose `encoding` is read at each call, and so can be replaced."""

    encoding: Any
    blocks: nn.ModuleList

    def __init__(self) -> None:
        super().__init__()
        self.register_load_state_dict_pre_hook(_merge_layers_copies)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "encoding":
            self._check_encoding(value)
            value = nn.ModuleList(parts_of(value)) if isinstance(value, (list, tuple)) else value
        super().__setattr__(name, value)

    def at_input(self) -> list[Any]:
        return input_codes(self.encoding)

    def in_layer(self, layer: int) -> list[AttentionEncoding]:
        schemes = []
        for part in parts_of(self.encoding):
            if isinstance(part, PerLayer):
                schemes += part[layer]
            elif isinstance(part, AttentionEncoding):
                schemes.append(part)
        return schemes

    def in_any_layer(self) -> list[AttentionEncoding]:
        return [scheme for layer in range(len(self.blocks)) for scheme in self.in_layer(layer)]

    def _check_encoding(self, encoding: Any) -> None:
        for part in parts_of(encoding):
            if part is None:
                raise ValueError(
                    "the schemes of a list all act in every layer, so None means nothing there. "
                    "For an entry to each layer, pass PerLayer([...])"
                )
            if isinstance(part, PerLayer):
                if len(part) != len(self.blocks):
                    raise ValueError(
                        f"PerLayer has {len(part)} entries, but the model has "
                        f"layers={len(self.blocks)}"
                    )
            elif not isinstance(part, (InputEncoding, GridEncoding)):
                checked_schemes(part)


def parts_of(encoding: Any) -> list[Any]:
    if isinstance(encoding, (list, tuple, nn.ModuleList)):
        return [part for entry in encoding for part in (parts_of(entry) or [None])]
    return [] if encoding is None else [encoding]


def input_codes(encoding: Any) -> list[Any]:
    return [part for part in parts_of(encoding) if isinstance(part, (InputEncoding, GridEncoding))]


def _merge_layers_copies(model: Encoded, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """Version 0.2 saved a scheme again under each layer, and those were the copies that it used."""
    found: dict[str, Tensor] = {}
    for key in list(state):
        if match := re.fullmatch(rf"{re.escape(prefix)}blocks\.(\d+)\.encoding\.(.+)", key):
            owner = "encoding"
            if isinstance(model.encoding, PerLayer) and int(match[1]) < len(model.encoding):
                used = model.encoding._layers[int(match[1])]
                owner = f"encoding.schemes.{used[0]}" if used else owner
                state.pop(f"{prefix}encoding.{match[2]}", None)
            name, saved = f"{prefix}{owner}.{match[2]}", state.pop(key)
            first = found.setdefault(name, saved)
            if not (saved.is_meta or first is saved or torch.allclose(first, saved, 0, 0, True)):
                raise ValueError(
                    f"{key} differs from an earlier layer's. Load it into a model whose encoding "
                    "is PerLayer([...]), with a module for each layer"
                )
    state.update(found)
