"""Read a Hugging Face config: that model's RoPE, or an error naming what is not supported."""

from typing import Any

from posenc import validate
from posenc.encodings.rotary.config_layers import layer_kind, rope_settings
from posenc.encodings.rotary.config_scaling import read_scaling
from posenc.encodings.rotary.config_values import (
    TRAINED,
    Config,
    agreed,
    as_mapping,
    flag,
    load,
    size,
)
from posenc.encodings.rotary.families import FAMILIES, SLIDING, WRAPPERS, Family

BASE_KEYS, SHARE_KEYS = ("rope_theta", "rotary_emb_base"), ("partial_rotary_factor", "rotary_pct")


def read_config(config: Any, layer: int | None = None) -> tuple[str, dict[str, Any]]:
    """The kind of RoPE, as `rope.KINDS` names it, and the arguments that build it."""
    name, config = _language_model(load(config))
    family = FAMILIES[name]
    _refuse_other_code(config, name, family)
    kind = layer_kind(config, name, family, layer)
    rope = rope_settings(config, name, family, kind)
    if family.sliding and kind == SLIDING:
        if family.sliding.base_key:  # then the usual key belongs to the other layers
            config = {**config, "rope_theta": None}
        family = family.sliding

    base, dim = _base(config, rope, family), _dim(config, rope, family)
    scaling = read_scaling(config, rope, name, family)
    layout = (
        "halves" if family.layout_key and not flag(config, family.layout_key) else family.layout
    )
    arguments = {"dim": dim, "layout": layout, "base": base, "scaling": scaling}
    if family.sections:
        sections = validate.grid_shape("mrope_section", rope.get("mrope_section", family.sections))
        if len(sections) != 3 or sum(sections) != dim // 2:
            raise ValueError(
                f"mrope_section must split {dim // 2} pairs among time, height and width, "
                f"got {sections}"
            )
        return "multimodal", {**arguments, "sections": sections}
    return "trailing" if family.trailing else "plain", arguments


def _language_model(config: Config) -> tuple[str, Config]:
    """The family's name, and the part of the config that describes the language model."""
    name = config.get("model_type")
    if not isinstance(name, str) or not name:
        raise ValueError(
            f"config needs a model_type such as 'llama', which decides the layout; got {name!r}"
        )
    if name in WRAPPERS:
        text = as_mapping("text_config", config.get("text_config") or {})
        if not text and not FAMILIES[WRAPPERS[name]].flat:
            raise ValueError(f"a config of model_type {name!r} needs a text_config")
        if text.get("model_type", name) not in (name, WRAPPERS[name]):
            raise ValueError(f"{name!r} around model_type {text['model_type']!r} is not supported")
        inside, outside = _all_settings(text or config), _all_settings(config)
        for key, value in {**outside, TRAINED: config.get(TRAINED, outside.get(TRAINED))}.items():
            agreed({}, inside.get(key), ignored={f"{key} outside text_config": value})
        return WRAPPERS[name], {"auto_map": config.get("auto_map"), **(text or config)}
    if name not in FAMILIES:
        hint = " For its language model, pass its text_config." if "text_config" in config else ""
        raise ValueError(
            f"model_type {name!r} is not supported: it has no RoPE, or one that has not been "
            f"checked.{hint} Supported: {', '.join(sorted([*FAMILIES, *WRAPPERS]))}"
        )
    return name, config


def _all_settings(config: Config) -> Config:
    """The numbers that a config gives for RoPE, whichever way it spells them."""
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    settings = {"rope_theta": config.get("rope_theta"), **as_mapping("the RoPE settings", rope)}
    return {key: value for key, value in settings.items() if key not in ("type", "rope_type")}


def _refuse_other_code(config: Config, name: str, family: Family) -> None:
    """Refuse any sign that the model does not turn as its family's code in transformers does."""
    if config.get("alibi") or config.get("rotary") is False:
        raise ValueError("the config turns alibi on or rotary off, so this model has no RoPE")
    if config.get("per_layer_config"):
        raise ValueError("per_layer_config is not supported")
    for auto, code in as_mapping("auto_map", config.get("auto_map") or {}).items():
        file = str(code).split("--")[-1].split(".")[0]  # from "owner/repo--file.Class"
        if auto.startswith("AutoModel") and file != family.shipped:
            raise ValueError(
                f"auto_map names the model's own code, {code!r}, which is not supported. If it "
                f"turns just as {name!r} does in transformers, remove auto_map"
            )
    known = {"rope_parameters", "rope_scaling", *BASE_KEYS, *SHARE_KEYS, *family.keys}
    for key, value in config.items():
        about_rope = {"rope", "mrope", "rotary"} & set(str(key).split("_"))
        # A switch that is off changes nothing: SmolLM2 has "rope_interleaved": false.
        if about_rope and key not in known and value is not None and value is not False:
            raise ValueError(f"{key}={value!r} is not supported for model_type {name!r}")


def _base(config: Config, rope: Config, family: Family) -> float:
    key = family.base_key or ""
    read = {"rope_theta among the RoPE settings": rope.get("rope_theta"), key: config.get(key)}
    # Assigning to a config object's rope_scaling wipes its base, which is then not the default.
    default = None if "rope_theta" in rope or key in config else family.base
    base = agreed(read, default, ignored={k: config.get(k) for k in BASE_KEYS})
    if base is None:
        raise ValueError("rope_theta is null; give the base that the model was trained with")
    return validate.number("rope_theta", base, above=1)


def _dim(config: Config, rope: Config, family: Family) -> int:
    """How many channels of each head turn."""
    if family.dim_keys:
        key, *copies = family.dim_keys
        width = validate.whole(key, config.get(key, family.head_dim))
        agreed({key: width, **{copy: config.get(copy) for copy in copies}})
    elif (head_dim := config.get("head_dim", family.head_dim)) is not None:
        width = validate.whole("head_dim", head_dim)
    else:
        hidden = agreed({key: config.get(key) for key in ("hidden_size", "n_embed")})  # Falcon's
        width = size("hidden_size", hidden)
        width //= size("num_attention_heads", config.get("num_attention_heads"))

    inner = {"partial_rotary_factor among the RoPE settings": rope.get("partial_rotary_factor")}
    read = {**inner, family.share_key: config.get(family.share_key)} if family.share else {}
    share = agreed(read, family.share or 1, inner | {k: config.get(k) for k in SHARE_KEYS})
    dim = int(width * validate.number(family.share_key, share, above=0))
    if dim % 2 or not 0 < dim <= width:
        raise ValueError(
            f"turning {dim} of a head's {width} channels is not supported: they must be whole "
            f"pairs within the head. Check head_dim and {family.share_key}"
        )
    return dim
