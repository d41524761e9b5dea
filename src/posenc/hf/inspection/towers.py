"""Take a config apart: CLIP, LLaVA and TrOCR each hold one config for each tower."""

from dataclasses import replace

from posenc.encodings.rotary.config_values import Config, as_mapping
from posenc.hf.inspection.stacks import own_code, stacks_of, unknown_part
from posenc.hf.inspection.table import table
from posenc.hf.parts import Part, unknown

UNITS = {"vision": "pixels", "audio": "frames"}


def parts_of(config: Config, defaults: Config | None = None) -> tuple[Part, ...]:
    """Every stack of layers in a model. `defaults` are those that an outer model gives it."""
    name = config.get("model_type")
    entry = table().get(name, {}) if isinstance(name, str) else {}
    if "towers" not in entry:
        return stacks_of(config, defaults or {})
    if code := own_code(config):
        return (unknown_part(config, unknown("own code", code)),)
    parts = [part for key, tower in entry["towers"].items() for part in _tower(config, key, tower)]
    if entry.get("more"):
        parts.append(replace(unknown_part(config, unknown("outside")), name="other"))
    return tuple(parts)


def _tower(config: Config, key: str, tower: Config) -> list[Part]:
    # Old CLIP configs have a text_config_dict, which wins.
    key = f"{key}_dict" if config.get(f"{key}_dict") else key
    given = config.get(key)
    inner = dict(as_mapping(key, {} if given is None else given))
    if tower.get("fixed") or "model_type" not in inner:
        inner["model_type"] = tower.get("family")
    parts = parts_of(inner, tower.get("defaults") if given is None else None)

    role = key.removesuffix("_dict").removesuffix("_config")
    return [
        replace(
            part,
            name=role
            if len(parts) == 1
            else part.name
            if role == "text"
            else f"{role} {part.name}",
            unit=UNITS.get(role, part.unit) if part.name == "model" else part.unit,
            length_key=part.length_key and (key, *part.length_key),
        )
        for part in parts
    ]
