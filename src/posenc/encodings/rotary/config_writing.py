"""Write a RoPE into a Hugging Face config, in the words that transformers reads."""

import copy
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from posenc.encodings.rotary import scalings
from posenc.encodings.rotary.config import Recipe, chosen_layers, read_config, recipe
from posenc.encodings.rotary.config_family import COMMON_KEYS, Model, language_model
from posenc.encodings.rotary.config_layers import KINDS_KEY, Layer, layers_of
from posenc.encodings.rotary.config_scaling import MULTIMODAL, QUERY_SCALE
from posenc.encodings.rotary.config_settings import BASE, SHARE, rope_settings
from posenc.encodings.rotary.config_values import LONGEST, TRAINED, Config, load, size
from posenc.encodings.rotary.families import ALL, FAMILIES, WRAPPERS

Keys = dict[str, Any]

ROPE_TYPES: dict[type, str] = {
    scalings.LinearScaling: "linear",
    scalings.DynamicNTKScaling: "dynamic",
    scalings.YaRNScaling: "yarn",
    scalings.Llama3Scaling: "llama3",
    scalings.LongRoPEScaling: "longrope",
    scalings.ProportionalScaling: "proportional",
}
PLAINEST = ("llama", "cohere", "deepseek_v3", "nanochat", "qwen2_vl_text", "qwen3_vl_text")


def write_config(wanted: Recipe, given: Any, layer: int | None) -> Any:
    """A copy of the config `given`, which has been read back to see that it says what is wanted."""
    wanted = _without_ntk(wanted)
    source = _plainest(wanted) if given is None else load(given)
    model = language_model(source, layer)
    changes = _changes(model, chosen_layers(model, layer), wanted[1])
    config = _changed(source, model, changes)
    if (found := read_config(config, layer)) != wanted:
        raise ValueError(
            f"a config of {model.name!r} cannot hold this encoding: its nearest is {found}. Start "
            "from Rotary.from_config(config), and change only the base or the scaling"
        )
    # Whatever could read the old spellings would overlook the new, and use a default base.
    if "rope_parameters" in changes and "rope_parameters" not in _places(source)[-1]:
        older = _changed(source, model, _old_spellings(model, changes))
        with suppress(ValueError):
            config = older if _recipes(older) == _recipes(config) else config
    return type(given).from_dict(config) if hasattr(given, "to_dict") else config


def _changed(source: Config, model: Model, changes: Keys) -> Keys:
    config = copy.deepcopy(dict(source))
    old_keys = {key for keys in model.family.old_keys.values() for key in keys}
    places = _places(config)
    for place in places:
        for key in (COMMON_KEYS | old_keys) & place.keys():
            del place[key]
    own = {usual: key for key, usual in model.family.aliases.items() if key in places[-1]}
    places[-1].update({own.get(key, key): value for key, value in changes.items()})
    return config


def _old_spellings(model: Model, changes: Keys) -> Keys:
    older = {**changes, "rope_scaling": None}
    ropes: Any = older.pop("rope_parameters")
    for kind, old_keys in model.family.old_keys.items():
        rope = dict((ropes if kind == ALL else ropes.get(kind)) or {})
        older |= {key: rope[setting] for key, setting in old_keys.items() if setting in rope}
        rest = {key: value for key, value in rope.items() if key not in old_keys.values()}
        if kind in model.family.scaled and rest != {"rope_type": "default"}:
            older["rope_scaling"] = rest
    return older


def _recipes(config: Config) -> list[Recipe]:
    model = language_model(config)
    return [recipe(model, one) for one in dict.fromkeys(layers_of(model)) if one.role == "rotary"]


def _without_ntk(wanted: Recipe) -> Recipe:
    """To transformers, a fixed NTK scaling is only another base."""
    kind, arguments = wanted
    scaling, dim = arguments["scaling"], arguments["dim"]
    if type(scaling) is not scalings.NTKScaling:
        return wanted
    base = arguments["base"] * scaling.factor ** (dim / max(dim - 2, 1))
    return kind, {**arguments, "base": base, "scaling": None}


def _plainest(wanted: Recipe) -> Keys:
    kind, arguments = wanted
    shape = kind, arguments["layout"], arguments.get("round_robin", False)
    for name in (*PLAINEST, *FAMILIES):
        family = FAMILIES[name]
        if (family.variant, family.layout, family.round_robin) == shape:
            config = {"model_type": name, family.dim_key or "head_dim": arguments["dim"]}
            sections = {"mrope_section": arguments["sections"]} if family.sections else {}
            return config | {"rope_parameters": sections}
    raise ValueError(f"no family in transformers has a {kind} RoPE with the layout {shape[1]!r}")


def _places(config: Any) -> list[Keys]:
    """The config, and each one inside it on the way to the language model's."""
    places = [config]
    while wrapper := WRAPPERS.get(places[-1].get("model_type", "")):
        if not places[-1].get(wrapper.path[0]):
            break
        for key in wrapper.path:
            places.append(places[-1][key])
    return places


def _changes(model: Model, chosen: set[Layer], arguments: Keys) -> Keys:
    name, family, config = model
    new, changes = _settings(arguments), {}
    if not family.has_settings:
        if new["rope_type"] != "default":
            raise ValueError(f"transformers has no scaling for {name!r}; leave scaling=None")
        return {BASE: new[BASE]} if family.old_keys[ALL] else {}
    if config.get("head_dim", 0) is None:  # as in Mixtral, which transformers then fails to scale
        changes["head_dim"] = next(iter(chosen)).head_dim
    if new["rope_type"] == "dynamic":
        changes[LONGEST] = new.pop(TRAINED)
    elif TRAINED in new:
        longest = size(LONGEST, config.get(LONGEST) or 1)
        changes[LONGEST] = max(round(new["factor"] * new[TRAINED]), longest)
        if TRAINED in config:  # Phi-3 keeps it at the top as well
            changes[TRAINED] = new[TRAINED]

    ropes = {
        one.kind: rope_settings(model, one.kind) for one in layers_of(model) if one.role == "rotary"
    }
    for one in chosen:
        old = rope_settings(model, one.kind)
        kept = {key: old[key] for key in old.keys() & {*MULTIMODAL, QUERY_SCALE}}
        ropes[one.kind] = {SHARE: _share(model, one, arguments["dim"]), **kept, **new}
    for kind, rope in ropes.items():
        usual = rope[SHARE] == 1 and SHARE not in family.fallbacks[kind]
        ropes[kind] = {"rope_type": rope.get("type", "default")} | {
            key: value for key, value in rope.items() if key != SHARE or not usual
        }
    if ALL in ropes:
        return changes | {"rope_parameters": ropes[ALL]}
    unused = dict.fromkeys(config.get(KINDS_KEY) or family.roles) | (
        config.get("rope_parameters") or {}
    )
    return changes | {"rope_parameters": unused | ropes}


def _share(model: Model, layer: Layer, dim: int) -> float:
    old = rope_settings(model, layer.kind)
    if old.get("rope_type") != "proportional" and recipe(model, layer)[1]["dim"] == dim:
        return old[SHARE]
    exact = int(dim / layer.head_dim * layer.head_dim) == dim  # transformers rounds down
    return (dim if exact else dim + 0.5) / layer.head_dim


def _settings(arguments: Keys) -> Keys:
    scaling, rope = arguments["scaling"], {"rope_type": "default", BASE: arguments["base"]}
    if "sections" in arguments:
        rope["mrope_section"] = list(arguments["sections"])
    if scaling is None:
        return rope
    if type(scaling) not in ROPE_TYPES:
        raise ValueError(
            f"a config cannot hold a {type(scaling).__name__}. If it slows each pair by a fixed "
            "factor, list those factors in a LongRoPEScaling"
        )
    rope["rope_type"] = ROPE_TYPES[type(scaling)]
    for key, value in asdict(scaling).items():
        if key == "trained_length":
            rope[TRAINED] = int(value)
        elif isinstance(value, (tuple, bool)):
            rope[key] = list(value) if isinstance(value, tuple) else value
        elif value is not None:
            rope[SHARE if key == "share" else key] = float(value)
    return rope
