"""The RoPE settings of one kind of layer, gathered from all the places where configs keep them."""

from posenc.encodings.rotary.config_family import Model
from posenc.encodings.rotary.config_values import TRAINED, Config, agreed, as_mapping, flag
from posenc.encodings.rotary.families import ALL

BASE, SHARE = "rope_theta", "partial_rotary_factor"
SPELLINGS = {BASE: (BASE, "rotary_emb_base"), SHARE: (SHARE, "rotary_pct")}


def rope_settings(model: Model, kind: str) -> Config:
    """What `rope_parameters` would hold once transformers had loaded the config."""
    _, family, config = model
    rope, old_keys = dict(_given(model, kind)), family.old_keys[kind]
    read_somewhere = {key for keys in family.old_keys.values() for key in keys}
    for setting, spellings in SPELLINGS.items():
        old = {key: config[key] for key in old_keys if old_keys[key] == setting and key in config}
        usual = family.fallbacks[kind].get(setting, 1)
        if rope.get(setting) is not None:  # some families save the old key's default beside it
            old = {key: value for key, value in old.items() if value != usual}
        # Assigning to a config object's rope_scaling wipes its base, which is then not the default.
        wiped = setting == BASE and (setting in rope or old)
        value = agreed(
            {f"{setting} among the RoPE settings": rope.get(setting), **old},
            None if wiped else usual,
            ignored={key: config.get(key) for key in spellings if key not in read_somewhere},
        )
        if value is None:
            raise ValueError("rope_theta is null; give the base that the model was trained with")
        rope[setting] = value
    return rope


def _given(model: Model, kind: str) -> Config:
    """The dict of settings: `rope_parameters`, or `rope_scaling` as it used to be called."""
    name, family, config = model
    old, new = (as_mapping(k, config.get(k) or {}) for k in ("rope_scaling", "rope_parameters"))
    if old and new and old != new:
        raise ValueError(f"rope_scaling={old} contradicts rope_parameters={new}; keep only one")
    if (old or new) and not family.has_settings:
        raise ValueError(
            f"rope_scaling and rope_parameters are not supported for model_type {name!r}. "
            "Transformers ignores them; to do the same, remove them"
        )
    usual = family.ropes[kind] if config.get("rope_parameters") is None else {}
    if old and not new and not family.scaled:
        raise ValueError(f"{name!r} takes no rope_scaling; put it in rope_parameters")
    if kind == ALL:
        return old or new or usual
    if new and not all(value is None or hasattr(value, "keys") for value in new.values()):
        raise ValueError(f"rope_parameters of {name!r} must be under {sorted(family.ropes)}")
    if new and not new.get(kind):
        raise ValueError(f"rope_parameters of {name!r} must give the settings of {kind!r}")
    rope = new.get(kind) or (old if old and kind in family.scaled else usual)
    # Where layers have settings of their own, transformers overlooks these three.
    if "type" in old and "rope_type" not in old:
        raise ValueError(f"type is not supported in rope_scaling of {name!r}; write rope_type")
    if not flag(rope, "truncate") or config.get(TRAINED) is not None:
        raise ValueError(
            f"transformers ignores truncate=False and a top-level {TRAINED} in {name!r}; to do "
            "the same, remove them"
        )
    return rope
