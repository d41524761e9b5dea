"""Read a Hugging Face config: that model's RoPE, or an error naming what is not supported."""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from posenc import validate
from posenc.encodings.rotary import scalings
from posenc.encodings.rotary.axial import MultimodalRotary
from posenc.encodings.rotary.families import FAMILIES, WRAPPERS, Family
from posenc.encodings.rotary.rope import Rotary
from posenc._fast.rotation import Turns

Config = Mapping[str, Any]

TRAINED, LONGEST = "original_max_position_embeddings", "max_position_embeddings"
BASE_KEYS, SHARE_KEYS = ("rope_theta", "rotary_emb_base"), ("partial_rotary_factor", "rotary_pct")
FULL, SLIDING = "full_attention", "sliding_attention"

# For each rope_type, the keys that it needs and the keys that it may have.
SCALING_KEYS = {
    "default": ("", ""),
    "linear": ("factor", ""),
    "dynamic": ("factor", ""),
    "yarn": (
        "factor",
        f"{TRAINED} attention_factor beta_fast beta_slow mscale mscale_all_dim truncate",
    ),
    "llama3": ("factor low_freq_factor high_freq_factor", TRAINED),
    "longrope": ("short_factor long_factor", f"{TRAINED} attention_factor factor"),
}


class TrailingRotary(Rotary):
    """DeepSeek's RoPE, which turns the last ``dim`` channels of a head and not the first."""

    def rotate(self, x: Tensor, turns: Turns) -> Tensor:
        turned = super().rotate(validate.heads("x", x)[..., -self.dim :], turns)
        return torch.cat([x[..., : -self.dim], turned], dim=-1)


def rotary_from_config(config: Any, layer: int | None = None) -> Rotary:
    """The work of `Rotary.from_config`."""
    name, config = _language_model(_load(config))
    family = FAMILIES[name]
    _refuse_other_code(config, name, family)
    kind = _layer_kind(config, name, family, layer)
    rope = _rope_settings(config, name, family, kind)
    if family.sliding and kind == SLIDING:
        if family.sliding.base_key:  # then the usual key belongs to the other layers
            config = {**config, "rope_theta": None}
        family = family.sliding

    base, dim = _base(config, rope, family), _dim(config, rope, name, family)
    scaling = _scaling(config, rope, name, family)
    if family.sections:
        sections = validate.grid_shape("mrope_section", rope.get("mrope_section", family.sections))
        if len(sections) != 3 or sum(sections) != dim // 2:
            raise ValueError(
                f"mrope_section must split {dim // 2} pairs among time, height and width, "
                f"got {sections}"
            )
        return MultimodalRotary(dim, sections, layout=family.layout, base=base, scaling=scaling)
    if name == "deepseek_v3":
        layout = family.layout if _flag(config, "rope_interleave") else "halves"
        return TrailingRotary(dim, layout=layout, base=base, scaling=scaling)
    return Rotary(dim, layout=family.layout, base=base, scaling=scaling)


def _load(config: Any) -> Config:
    if isinstance(config, (str, os.PathLike)):
        path = Path(config) / "config.json" if Path(config).is_dir() else Path(config)
        try:
            # Given bytes, json works out the encoding and skips a byte order mark.
            return _mapping(str(path), json.loads(path.read_bytes()))
        except (json.JSONDecodeError, UnicodeDecodeError) as error:
            raise ValueError(f"{path} is not valid JSON: {error}") from error
    config = config.to_dict() if hasattr(config, "to_dict") else config
    if not isinstance(config, Mapping):
        raise TypeError(
            "config must be a Hugging Face config, its dict or the path of a config.json, "
            f"got {type(config).__name__}"
        )
    return config


def _language_model(config: Config) -> tuple[str, Config]:
    """The family's name, and the part of the config that describes the language model."""
    name = config.get("model_type")
    if not isinstance(name, str) or not name:
        raise ValueError(
            f"config needs a model_type such as 'llama', which decides the layout; got {name!r}"
        )
    if name in WRAPPERS:
        # Qwen2-VL's first configs had no text_config, and kept its keys at the top.
        text = _mapping("text_config", config.get("text_config") or {})
        if not text and name == "gemma3":
            raise ValueError("a config of model_type 'gemma3' needs a text_config")
        if text.get("model_type", name) not in (name, WRAPPERS[name]):
            raise ValueError(f"{name!r} around model_type {text['model_type']!r} is not supported")
        inside, outside = _all_settings(text or config), _all_settings(config)
        for key, value in {**outside, TRAINED: config.get(TRAINED, outside.get(TRAINED))}.items():
            _agreed({}, inside.get(key), ignored={f"{key} outside text_config": value})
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
    settings = {"rope_theta": config.get("rope_theta"), **_mapping("the RoPE settings", rope)}
    return {key: value for key, value in settings.items() if key not in ("type", "rope_type")}


def _refuse_other_code(config: Config, name: str, family: Family) -> None:
    """Refuse any sign that the model does not turn as its family's code in transformers does."""
    if config.get("alibi") or config.get("rotary") is False:
        raise ValueError("the config turns alibi on or rotary off, so this model has no RoPE")
    if config.get("per_layer_config"):
        raise ValueError("per_layer_config is not supported")
    for auto, code in _mapping("auto_map", config.get("auto_map") or {}).items():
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


def _layer_kind(config: Config, name: str, family: Family, layer: int | None) -> str:
    """Whether `layer` is a full or a sliding one, where that matters. It must have RoPE."""
    if layer is not None:
        layer = validate.whole("layer", layer, least=0)
        layers = config.get("num_hidden_layers", config.get("n_layer"))
        if layers is not None and layer >= validate.whole("num_hidden_layers", layers):
            raise ValueError(f"layer must be below the model's {layers} layers, got {layer}")
    if family.period is None:
        return FULL
    if layer is None:
        raise ValueError(f"the layers of {name!r} do not all turn alike; pass layer=0, 1, ...")

    # SmolLM3's list is named for the layers without RoPE, yet holds 1 for those with it.
    key, kinds = (
        ("no_rope_layers", (1, 0)) if name == "smollm3" else ("layer_types", (SLIDING, FULL))
    )
    listed = config.get(key)
    if listed is None:
        period_key = family.period_key or ""
        usual = (layer + 1) % validate.whole(period_key, config.get(period_key, family.period)) != 0
    elif isinstance(listed, (list, tuple)) and layer < len(listed) and listed[layer] in kinds:
        usual = listed[layer] == kinds[0]
    else:
        raise ValueError(f"{key} must list one of {kinds} for layer {layer}, got {listed!r}")
    if name == "cohere2" and config.get("sliding_window", True) is None:
        usual = False  # it turns only within a window
    if not usual and family.sliding is None:
        raise ValueError(f"layer {layer} of this {name!r} has no RoPE; use encoding=None there")
    return SLIDING if usual else FULL


def _rope_settings(config: Config, name: str, family: Family, kind: str) -> Config:
    """The dict of RoPE settings: `rope_parameters`, or `rope_scaling` as it used to be called."""
    old, new = (_mapping(k, config.get(k) or {}) for k in ("rope_scaling", "rope_parameters"))
    if old and new and old != new:
        raise ValueError(f"rope_scaling={old} contradicts rope_parameters={new}; keep only one")
    if name == "gptj" and (old or new):
        raise ValueError("rope_scaling and rope_parameters are not supported for model_type 'gptj'")
    if family.sliding is None:
        return old or new or (family.scaling if config.get("rope_parameters") is None else {})
    if not new.keys() <= {FULL, SLIDING}:
        raise ValueError(f"rope_parameters of {name!r} must be under {FULL!r} or {SLIDING!r}")
    rope = _mapping(kind, new.get(kind) or (old if kind == FULL else {}))
    # Where layers have settings of their own, transformers overlooks these three.
    if "type" in old and "rope_type" not in old:
        raise ValueError(f"type is not supported in rope_scaling of {name!r}; write rope_type")
    if not _flag(rope, "truncate") or config.get(TRAINED) is not None:
        raise ValueError(f"truncate=False and a top-level {TRAINED} are not supported for {name!r}")
    return rope


def _base(config: Config, rope: Config, family: Family) -> float:
    key = family.base_key or ""
    read = {"rope_theta among the RoPE settings": rope.get("rope_theta"), key: config.get(key)}
    # Assigning to a config object's rope_scaling wipes its base, which is then not the default.
    default = None if "rope_theta" in rope or key in config else family.base
    base = _agreed(read, default, ignored={k: config.get(k) for k in BASE_KEYS})
    if base is None:
        raise ValueError("rope_theta is null; give the base that the model was trained with")
    return validate.number("rope_theta", base, above=1)


def _dim(config: Config, rope: Config, name: str, family: Family) -> int:
    """How many channels of each head turn."""
    if name == "gptj":
        width = validate.whole("rotary_dim", config.get("rotary_dim", 64))
    elif name == "deepseek_v3":
        width = validate.whole("qk_rope_head_dim", config.get("qk_rope_head_dim", 64))
        _agreed({"qk_rope_head_dim": width, "head_dim": config.get("head_dim")})
    elif (head_dim := config.get("head_dim", family.head_dim)) is not None:
        width = validate.whole("head_dim", head_dim)
    else:
        hidden = _agreed({key: config.get(key) for key in ("hidden_size", "n_embed")})  # Falcon's
        width = _size("hidden_size", hidden)
        width //= _size("num_attention_heads", config.get("num_attention_heads"))

    inner = {"partial_rotary_factor among the RoPE settings": rope.get("partial_rotary_factor")}
    read = {**inner, family.share_key: config.get(family.share_key)} if family.share else {}
    share = _agreed(read, family.share or 1, inner | {k: config.get(k) for k in SHARE_KEYS})
    dim = int(width * validate.number(family.share_key, share, above=0))
    if dim % 2 or not 0 < dim <= width:
        raise ValueError(
            f"turning {dim} of a head's {width} channels is not supported: they must be whole "
            f"pairs within the head. Check head_dim and {family.share_key}"
        )
    return dim


def _scaling(config: Config, rope: Config, name: str, family: Family) -> scalings.Scaling | None:
    named = {key: str(rope[key]) for key in ("rope_type", "type") if key in rope}
    kind = _agreed({key: family.types.get(value, value) for key, value in named.items()}, "default")
    validate.one_of("rope_type", kind, list(SCALING_KEYS))
    needed, optional = (keys.split() for keys in SCALING_KEYS[kind])
    known = {*named, *needed, *optional, "rope_theta", "partial_rotary_factor"}
    if unknown := rope.keys() - known - ({"mrope_section"} if family.sections else set()):
        raise ValueError(f"{sorted(unknown)} not supported with rope_type {kind!r} in {name!r}")
    if missing := [key for key in needed if key not in rope]:
        raise ValueError(f"rope_type {kind!r} needs {missing}")
    if name == "phi3" and kind not in ("default", "longrope"):
        raise ValueError(f"rope_type {kind!r} is not supported for model_type 'phi3'")
    if kind == "default":
        return None
    if kind == "linear":
        return scalings.LinearScaling(rope["factor"])
    if kind == "dynamic":
        return scalings.DynamicNTKScaling(rope["factor"], _size(LONGEST, config.get(LONGEST)))

    # Phi-3 keeps the trained length at the top, where it has a default that overrules the other.
    outer = config.get(TRAINED, 4096 if name == "phi3" else None)
    # Transformers copies the longest length into the settings, where it then says nothing new.
    inner = None if rope.get(TRAINED) == config.get(LONGEST) else rope.get(TRAINED)
    lengths = {f"{TRAINED} among the RoPE settings": inner, TRAINED: outer}
    trained = _size(TRAINED, _agreed(lengths, config.get(LONGEST)))
    if kind == "llama3":
        bounds = {key: rope[key] for key in ("low_freq_factor", "high_freq_factor")}
        return scalings.Llama3Scaling(rope["factor"], trained, **bounds)
    factor, amplitude = rope.get("factor"), rope.get("attention_factor")
    if factor is None:
        factor = _size(LONGEST, config.get(LONGEST)) / trained
    if kind == "longrope":
        lists = {key: rope[key] for key in needed}
        return scalings.LongRoPEScaling(factor, trained, attention_factor=amplitude, **lists)
    if amplitude is None and rope.get("mscale") and rope.get("mscale_all_dim"):
        # DeepSeek moves part of the amplitude into the scale of its scores.
        growth = 0.1 * math.log(max(validate.number("factor", factor), 1))
        whole, moved = (validate.number(key, rope[key]) for key in ("mscale", "mscale_all_dim"))
        amplitude = (1 + whole * growth) / (1 + moved * growth)
    return scalings.YaRNScaling(
        factor,
        trained,
        beta_fast=rope.get("beta_fast") or 32.0,
        beta_slow=rope.get("beta_slow") or 1.0,
        truncate=_flag(rope, "truncate"),
        attention_factor=amplitude,
    )


def _agreed(read: Config, default: Any = None, ignored: Config | None = None) -> Any:
    """The one value that a setting has in all its spellings, or else `default`.

    A spelling in `ignored` has no effect in transformers, so it may only repeat that value.
    """
    given = [(key, value) for key, value in read.items() if value is not None]
    source, result = given[0] if given else ("the value that this family uses", default)
    for key, value in {**read, **(ignored or {})}.items():
        if value is not None and value is not result and value != result:
            raise ValueError(f"{key}={value!r} contradicts {source}, {result!r}")
    return result


def _mapping(name: str, value: Any) -> Config:
    if not isinstance(value, Mapping):
        raise ValueError(f"{name} must hold keys and values, got {value!r}")
    return value


def _size(key: str, value: Any) -> int:
    if value is None:
        raise ValueError(f"the config must give {key}")
    return validate.whole(key, value)


def _flag(config: Config, key: str) -> bool:
    """A switch that is on unless the config says otherwise. Like transformers, null is off."""
    value = config.get(key, True)
    if value not in (True, False, None):
        raise TypeError(f"{key} must be true or false, got {value!r}")
    return bool(value)
