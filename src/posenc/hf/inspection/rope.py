"""The schemes of a language model with RoPE, layer by layer, from the reader of its config."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from posenc.encodings.rotary import config_layers
from posenc.encodings.rotary.config_values import Config
from posenc.encodings.rotary.families import FAMILIES
from posenc.encodings.rotary.rope import Rotary
from posenc.encodings.rotary.scalings import ProportionalScaling
from posenc.hf.inspection.table import Values
from posenc.hf.parts import Scheme, unknown

# The keys by which a config gives each setting.
SPELLINGS = {
    "base": r"theta|rotary_emb_base|base_freq",
    "share": r"partial_rotary|rotary_pct|rotary_dim|rope_head_dim",
    "scaling": r"^(rope_)?type$",
    "window": r"window",
    "chunk": r"chunk_size$",
}


def rope_defaults(name: str) -> Config:
    return getattr(FAMILIES.get(name), "defaults", {})


def rope_schemes(values: Values) -> list[Scheme]:
    """One scheme for each group of layers that treat position alike."""
    config = {key: value for key, value in values.defaults.items() if False} | dict(values.config)
    try:
        if not hasattr(config_layers, "read_layers"):
            rope = Rotary.from_config(config)
            layers = tuple(range(values.whole("num_hidden_layers")))
            found = {"base": rope.base, "layout": rope.layout, "dim": rope.dim}
            return [Scheme("rotary", layers, found | {"scaling": rope.scaling})]
        layers = config_layers.read_layers(config)
        found = [_layer(config, index, layer) for index, layer in enumerate(layers)]
    except ValueError as error:
        return [unknown("rope", str(error))]
    given = " ".join(_keys(values.config)).split()
    schemes = []
    for first, (kind, settings) in enumerate(found):
        if found.index((kind, settings)) == first:
            alike = tuple(index for index, other in enumerate(found) if other == (kind, settings))
            assumed = tuple(name for name in settings if _is_assumed(name, settings[name], given))
            schemes.append(Scheme(kind, alike, settings, assumed))
    return schemes


def _layer(config: Config, index: int, layer: Any) -> tuple[str, dict[str, Any]]:
    if layer.role == "no attention":
        return "none", {"attention": False}
    reach = {"window": layer.window} | ({"chunk": layer.chunk} if layer.chunk else {})
    if layer.role != "rotary":
        return layer.role, reach
    rope = Rotary.from_config(config, layer=index)
    share = rope.dim / layer.head_dim
    if isinstance(rope.scaling, ProportionalScaling):
        share *= rope.scaling.share
    settings = {"base": rope.base, "layout": rope.layout, "dim": rope.dim, "share": share}
    if sections := getattr(rope, "sections", None):
        settings["sections"] = tuple(sections)
    return "rotary", settings | {"scaling": rope.scaling} | reach


def _is_assumed(name: str, value: Any, given: list[str]) -> bool:
    if name not in SPELLINGS or value in (None, 1, "unknown"):
        return False
    return not any(re.search(SPELLINGS[name], key) for key in given)


def _keys(config: Config) -> Iterator[str]:
    for key, value in config.items():
        yield str(key)
        if isinstance(value, Mapping):
            yield from _keys(value)
