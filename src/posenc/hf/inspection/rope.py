"""The schemes of a language model with RoPE, layer by layer, from the reader of its config."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from posenc.encodings.rotary.config_layers import Layer, read_layers
from posenc.encodings.rotary.config_values import Config
from posenc.encodings.rotary.families import FAMILIES, UNREAD
from posenc.encodings.rotary.rope import Rotary
from posenc.encodings.rotary.scalings import ProportionalScaling
from posenc.hf.parts import Scheme, unknown

# The keys by which a config gives each setting.
SPELLINGS = {
    "base": r"theta|rotary_emb_base|base_freq",
    "share": r"partial_rotary|rotary_pct|rotary_dim|rope_head_dim",
    "scaling": r"^(rope_)?type$",
    "window": r"window|local_attention",
    "chunk": r"chunk_size$",
}


def rope_defaults(name: str) -> Config:
    return FAMILIES[name].defaults if name in FAMILIES else {}


def rope_schemes(config: Config, outer_defaults: Config) -> list[Scheme]:
    """One scheme for each group of layers that treat position alike."""
    if (name := config["model_type"]) not in {*FAMILIES, *UNREAD}:  # not a text family
        return [unknown("unlisted", name)]
    given, config = list(_keys(config)), {**outer_defaults, **config}
    try:
        layers = read_layers(config)
        read = {one: _layer(config, layers.index(one), one) for one in dict.fromkeys(layers)}
    except ValueError as error:
        return [unknown("rope", str(error))]
    schemes = []
    for kind, settings in read.values():
        alike = tuple(index for index, one in enumerate(layers) if read[one] == (kind, settings))
        assumed = tuple(name for name in settings if _is_assumed(name, settings[name], given))
        if (scheme := Scheme(kind, alike, settings, assumed)) not in schemes:
            schemes.append(scheme)
    return schemes


def _layer(config: Config, index: int, layer: Layer) -> tuple[str, dict[str, Any]]:
    if layer.role == "no attention":
        return "none", {"attention": False}
    reach = {"window": layer.window} | ({"chunk": layer.chunk} if layer.chunk else {})
    if layer.role != "rotary":
        return layer.role, reach
    rope = Rotary.from_config(config, layer=index)
    share = rope.dim / layer.head_dim
    if isinstance(rope.scaling, ProportionalScaling):
        share *= rope.scaling.share
    settings: dict[str, Any] = {"base": rope.base, "layout": rope.layout, "dim": rope.dim}
    settings["share"] = share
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
