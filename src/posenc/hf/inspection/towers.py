"""Take a config apart: CLIP, LLaVA and TrOCR each hold one config for each tower."""

from dataclasses import replace

from posenc.encodings.rotary.config_values import Config, as_mapping
from posenc.hf.inspection.guards import own_code
from posenc.hf.inspection.stacks import stacks_of, unknown_part
from posenc.hf.inspection.table import table
from posenc.hf.parts import Part, unknown

UNITS = {"text": "tokens", "decoder": "tokens", "vision": "pixels", "audio": "frames"}


def parts_of(config: Config, defaults: Config | None = None) -> tuple[Part, ...]:
    """Every stack of layers in a model. `defaults` are those that an outer model gives it."""
    name = config.get("model_type")
    entry = table().get(name, {}) if isinstance(name, str) else {}
    if "towers" not in entry:
        return stacks_of(config, defaults or {})
    if doubt := own_code(config):
        return (unknown_part(config, doubt),)
    parts = [part for key, tower in entry["towers"].items() for part in _tower(config, key, tower)]
    if entry.get("more") or not parts:
        parts.append(Part("other", "unknown", (unknown("outside"),), limit_known=False))
    return tuple(parts)


def _tower(config: Config, key: str, tower: Config) -> list[Part]:
    role = key.removesuffix("_config")
    key = f"{key}_dict" if config.get(f"{key}_dict") else key  # in old CLIP configs, this wins
    given, path = config.get(key), [key]
    if given is None and tower.get("optional"):
        return []
    if given is None and tower.get("flat"):
        given, path = {k: v for k, v in config.items() if not str(k).endswith("_config")}, []

    inner = dict(as_mapping(key, {} if given is None else given))
    if tower.get("fixed") or not path or "model_type" not in inner:
        inner["model_type"] = tower.get("family")
    usual = inner["model_type"] == tower.get("family")
    parts = parts_of(inner, tower.get("if given" if given else "if absent") if usual else None)
    if tower.get("rebuilt"):
        parts = (unknown_part(inner, unknown("rebuilt")),)
    # Donut's decoder is the decoder of an mBART.
    parts = tuple(part for part in parts if part.name == role) or parts

    def name(part: Part) -> str:
        return role if len(parts) == 1 else part.name if role == "text" else f"{role} {part.name}"

    unit = tower.get("unit", UNITS.get(role, "unknown"))
    return [
        replace(
            part,
            name=name(part),
            unit=unit if part.name == "model" else part.unit,
            length_key=part.length_key and (*path, *part.length_key),
        )
        for part in parts
    ]
