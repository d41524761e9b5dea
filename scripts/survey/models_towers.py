"""The towers of a model that is made of others, such as CLIP or LLaVA."""

import copy
import re
from typing import Any

import torch
import transformers

from posenc.encodings.rotary.families import FAMILIES, WRAPPERS
from survey import tiny
from survey.models_building import FAILURES, model_class
from survey.models_carriers import WAVE_MODULE, tensors
from survey.models_stacks import UNITS, arguments
from survey.tiny import Keys

ROPE_KEYS = r".*(rope|rotary|window|head_dim|layer_types).*|hidden_size|num_attention_heads"
ROPE_KEYS += "|num_hidden_layers|max_position_embeddings"
JOINERS = ("encoder-decoder", "dual-encoder")  # these join any two models, and have no defaults


def towers(name: str, table: dict[str, Keys]) -> Keys:
    """For each key that holds a config, the family there and the values that the whole gives it."""
    cls = tiny.config_classes()[name]
    first = ("text_config", "encoder", "thinker_config", "vlm_config")  # those that read the text
    keys = sorted(cls.sub_configs, key=lambda key: (key not in first, key))
    found: Keys = {key: {} if name.endswith(JOINERS) else _tower(cls, key, table) for key in keys}
    for key in {"encoder", "encoder_config"} & found.keys():
        reads = arguments(model_class(name)) if model_class(name) else []
        if reads := [argument for argument in reads if not argument.startswith("decoder")]:
            found[key]["unit"] = UNITS[reads[0]]
    if name.endswith(JOINERS):
        return {"towers": found}
    known = any(tower.get("family") in {*table, *FAMILIES} for tower in found.values())
    if not known and name not in WRAPPERS:
        raise ValueError("none of its towers is known")
    if (model := _skeleton(cls())) is None:
        return {"towers": found, "more": True}

    inner = {key: tower for key in keys if (tower := getattr(model.config, key, None))}
    for key, tower in inner.items():
        if "cases" in table.get(tower.model_type, {}) and _is_rebuilt(model, tower, table):
            found[key]["rebuilt"] = True
    return {"towers": found} | ({"more": True} if _adds_position(model, inner) else {})


def _tower(cls: Any, key: str, table: dict[str, Keys]) -> Keys:
    declared, tower = cls.sub_configs[key], getattr(cls(), key, None)
    fixed = declared is not transformers.AutoConfig
    family = tower.model_type if tower else declared.model_type if fixed else None
    line = {"family": family, "fixed": fixed, "optional": tower is None}
    if tower and (family in table or family in FAMILIES):
        given = getattr(cls(**{key: {"model_type": family}}), key)
        line |= {"if absent": _changed(tower, table), "if given": _changed(given, table)}
        if key == "text_config":  # Qwen2-VL's configs keep the language model's keys at the top
            flat = cls(max_position_embeddings=77).text_config
            line["flat"] = getattr(flat, "max_position_embeddings", None) == 77
    return {name: value for name, value in line.items() if value}


def _changed(tower: Any, table: dict[str, Keys]) -> Keys:
    """The fewest keys that turn a family's defaults into this tower, as far as position goes."""
    used = table.get(tower.model_type, {}).get("defaults", {})
    matters = ROPE_KEYS if "rope_parameters" in vars(tower) else ""
    wanted = {k: v for k, v in tower.to_dict().items() if k in used or re.fullmatch(matters, k)}

    def gives_tower(keys: Keys) -> bool:
        try:
            made = type(tower)(**copy.deepcopy(keys)).to_dict()
        except FAILURES:
            return False
        return all(made.get(key) == value for key, value in wanted.items())

    kept = {} if gives_tower({}) else dict(wanted)
    # Those that may follow from others go first.
    for key in sorted(kept, key=lambda key: key not in ("layer_types", "head_dim")):
        if gives_tower(fewer := {k: v for k, v in kept.items() if k != key}):
            kept = fewer
    return kept


def _skeleton(config: Any) -> Any:
    """The model without weights, or None if this config builds none."""
    try:
        with torch.device("meta"):
            return tiny.model_class(type(config))(config)
    except FAILURES:
        return None


def _is_rebuilt(model: Any, tower: Any, table: dict[str, Keys]) -> bool:
    """Whether the whole holds something other than the model that was surveyed."""
    held = {type(module) for module in model.modules()}
    if model_class(tower.model_type) in held:
        return False
    if table[tower.model_type]["cases"][0]["parts"][0]["name"] == "encoder":
        return True  # as MusicGen takes only T5's encoder
    # A backbone, or OWL-ViT's tower, is another class around the same embeddings and attention.
    alone = _skeleton(tower)
    needed = {type(module) for module in alone.modules()} if alone else {type(None)}
    return any(re.search("Embedding|Attention|None", cls.__name__) for cls in needed - held)


def _adds_position(model: Any, inner: Keys) -> bool:
    """Whether anything outside the towers seems to carry position."""
    kinds = tuple(type(tower) for tower in inner.values())
    modules = dict(model.named_modules())
    inside = tuple(
        f"{name}." for name, m in modules.items() if isinstance(getattr(m, "config", None), kinds)
    )
    names = [name for _, name, _ in tensors(modules)]
    names += [f"{n}." for n, m in modules.items() if re.search(WAVE_MODULE, type(m).__name__)]
    return any(not name.startswith(inside) for name in names)
