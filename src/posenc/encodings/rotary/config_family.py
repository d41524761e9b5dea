"""Find the language model in a Hugging Face config, and the facts of its family that apply."""

from dataclasses import replace
from difflib import get_close_matches
from typing import Any, NamedTuple

from posenc import validate
from posenc.encodings.rotary.config_values import TRAINED, Config, agreed, as_mapping, load
from posenc.encodings.rotary.families import FAMILIES, UNREAD, WRAPPERS, Family

# The makers' own checkpoints name these files in `auto_map`, and transformers has the same code.
SHIPPED = {
    "deepseek_v2": "modeling_deepseek",
    "deepseek_v3": "modeling_deepseek",
    "falcon": "modeling_falcon",
    "phi3": "modeling_phi3",
}
COMMON_KEYS = {"rope_parameters", "rope_scaling", "rope_theta", "rotary_emb_base"}
COMMON_KEYS |= {"partial_rotary_factor", "rotary_pct"}
LAYERS = "num_hidden_layers"
BY_HAND = "build the encoding yourself, as in Rotary(64, layout='halves', base=10_000)"


class Model(NamedTuple):
    name: str
    family: Family
    config: Config  # in the usual spellings, and with the family's defaults


def language_model(config: Any, layer: int | None = None) -> Model:
    name, config = unwrapped(load(config))
    family = FAMILIES[name]
    if layer is not None:  # a few keys copied from a config may leave out how deep the model is
        depth = max(family.defaults[LAYERS], validate.whole("layer", layer, least=0) + 1)
        family = replace(family, defaults={**family.defaults, LAYERS: depth})
    return in_family(name, family, config)


def in_family(name: str, family: Family, given: Config) -> Model:
    config = dict(given)
    for own, usual in family.aliases.items():
        if config.get(own) is not None:
            config[usual] = agreed({own: config[own], usual: config.get(usual)})
    _refuse_other_code(config, name, family)
    return Model(name, _switched(family, name, config), {**family.defaults, **config})


def unwrapped(config: Config) -> tuple[str, Config]:
    """The family's name, and the part of the config that describes the language model."""
    name = config.get("model_type")
    if not isinstance(name, str) or not name:
        raise ValueError(
            f"config needs a model_type such as 'llama', which decides the layout; got {name!r}"
        )
    if name in FAMILIES:
        return name, config
    if name in UNREAD:
        raise ValueError(f"model_type {name!r} is not supported: {UNREAD[name]}. You can {BY_HAND}")
    if name not in WRAPPERS:
        alike = "".join(f" Did you mean {x!r}?" for x in get_close_matches(name, FAMILIES, 1, 0.85))
        raise ValueError(
            f"model_type {name!r} is not supported: it has no RoPE, or one that has not been "
            f"checked.{alike} `posenc inspect` says what a model uses. If it has RoPE, {BY_HAND}"
        )
    wrapper, text = WRAPPERS[name], config
    for key in wrapper.path:
        text = as_mapping(key, text.get(key) or {})
    if not text and not wrapper.flat:
        raise ValueError(
            f"a config of model_type {name!r} needs a {wrapper.path[-1]}; for the defaults, pass "
            f"AutoConfig.for_model({name!r})"
        )
    inner = text.get("model_type", name)
    inner = wrapper.inner if inner == name else inner
    if inner != wrapper.inner and not wrapper.open:
        raise ValueError(
            f"{name!r} around model_type {inner!r} is not supported, since transformers builds "
            f"{wrapper.inner!r} there. Pass the {wrapper.path[-1]} alone to read it as {inner!r}"
        )
    inside = _all_settings(text or config)
    outside = {} if wrapper.own_rope else _all_settings(config)
    for key, value in {**outside, TRAINED: config.get(TRAINED, outside.get(TRAINED))}.items():
        agreed({}, inside.get(key), ignored={f"{key} outside {wrapper.path[-1]}": value})
    own_code = {"auto_map": config["auto_map"]} if config.get("auto_map") else {}
    return unwrapped({**wrapper.defaults, **(text or config), **own_code, "model_type": inner})


def _all_settings(config: Config) -> Config:
    """The numbers that a config gives for RoPE, whichever way it spells them."""
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    settings = {"rope_theta": config.get("rope_theta"), **as_mapping("the RoPE settings", rope)}
    return {key: value for key, value in settings.items() if key not in ("type", "rope_type")}


def _refuse_other_code(config: Config, name: str, family: Family) -> None:
    """Refuse any sign that the model does not turn as its family's code in transformers does."""
    if config.get("alibi") or config.get("rotary") is False:
        raise ValueError(
            "the config turns alibi on or rotary off, so this model has no RoPE; `posenc inspect` "
            "says what it uses"
        )
    for auto, code in as_mapping("auto_map", config.get("auto_map") or {}).items():
        file = str(code).split("--")[-1].split(".")[0]  # from "owner/repo--file.Class"
        if auto.startswith("AutoModel") and file != SHIPPED.get(name):
            raise ValueError(
                f"auto_map names the model's own code, {code!r}, which is not supported. If it "
                f"turns just as {name!r} does in transformers, remove auto_map"
            )
    old_keys = (key for keys in family.old_keys.values() for key in keys)
    known = {"rotary", *COMMON_KEYS, *family.keys, *family.defaults, *family.fixed, *old_keys}
    for key, value in config.items():
        about_rope = {"rope", "mrope", "rotary"} & set(str(key).split("_"))
        # A switch that is off changes nothing: SmolLM2 has "rope_interleaved": false.
        if about_rope and key not in known and value is not None and value is not False:
            raise ValueError(
                f"{key}={value!r} is not supported for model_type {name!r}, which has no such "
                f"key. To read the config as transformers does, remove {key}"
            )


def _switched(family: Family, name: str, given: Config) -> Family:
    config, fixed = {**family.defaults, **given}, dict(family.fixed)
    changed: dict[str, Any] = {}
    unknown = []
    for key, value, facts in family.switches:
        if config.get(key) == value:
            fixed.pop(key, None)
            if facts is None or any(changed.get(fact, new) != new for fact, new in facts.items()):
                unknown.append(key)
            changed |= facts or {}
    if "head_dim" in fixed and _repeats_the_usual_width(config):
        del fixed["head_dim"]
    unknown += differing(config, fixed)
    if unknown:
        key = unknown[0]
        checked = family.fixed.get(key, family.defaults.get(key))
        raise ValueError(
            f"{key}={config.get(key)!r:.80} is not supported for model_type {name!r}: it changes "
            f"the rotation. Set {key} to {checked!r} to read the rest, or {BY_HAND}"
        )
    return replace(family, **changed) if changed else family


def _repeats_the_usual_width(config: Config) -> bool:
    width, heads, hidden = map(config.get, ("head_dim", "num_attention_heads", "hidden_size"))
    return type(width) is int and type(heads) is int and width * heads == hidden


def differing(config: Config, checked: Config) -> list[str]:
    """The keys whose values are not those that were checked. Nothing, 0 and False are alike."""
    return [key for key, value in checked.items() if (config.get(key) or None) != (value or None)]
