"""Which RoPE settings of a Hugging Face config apply to a given layer."""

from posenc import validate
from posenc.encodings.rotary.config_values import TRAINED, Config, as_mapping, flag
from posenc.encodings.rotary.families import FULL, SLIDING, Family


def layer_kind(config: Config, name: str, family: Family, layer: int | None) -> str:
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

    key, kinds = family.layers_key, family.layer_marks
    listed = config.get(key)
    if listed is None:
        period_key = family.period_key or ""
        usual = (layer + 1) % validate.whole(period_key, config.get(period_key, family.period)) != 0
    elif isinstance(listed, (list, tuple)) and layer < len(listed) and listed[layer] in kinds:
        usual = listed[layer] == kinds[0]
    else:
        raise ValueError(f"{key} must list one of {kinds} for layer {layer}, got {listed!r}")
    if family.needs_window and config.get("sliding_window", True) is None:
        usual = False
    if not usual and family.sliding is None:
        raise ValueError(f"layer {layer} of this {name!r} has no RoPE; use encoding=None there")
    return SLIDING if usual else FULL


def rope_settings(config: Config, name: str, family: Family, kind: str) -> Config:
    """The dict of RoPE settings: `rope_parameters`, or `rope_scaling` as it used to be called."""
    old, new = (as_mapping(k, config.get(k) or {}) for k in ("rope_scaling", "rope_parameters"))
    if old and new and old != new:
        raise ValueError(f"rope_scaling={old} contradicts rope_parameters={new}; keep only one")
    if family.scalings == () and (old or new):
        raise ValueError(
            f"rope_scaling and rope_parameters are not supported for model_type {name!r}"
        )
    if family.sliding is None:
        return old or new or (family.scaling if config.get("rope_parameters") is None else {})
    if not new.keys() <= {FULL, SLIDING}:
        raise ValueError(f"rope_parameters of {name!r} must be under {FULL!r} or {SLIDING!r}")
    rope = as_mapping(kind, new.get(kind) or (old if kind == FULL else {}))
    # Where layers have settings of their own, transformers overlooks these three.
    if "type" in old and "rope_type" not in old:
        raise ValueError(f"type is not supported in rope_scaling of {name!r}; write rope_type")
    if not flag(rope, "truncate") or config.get(TRAINED) is not None:
        raise ValueError(f"truncate=False and a top-level {TRAINED} are not supported for {name!r}")
    return rope
