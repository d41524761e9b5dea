"""Signs that a config describes something other than what the survey of its family checked."""

import re
from typing import Any

from posenc.encodings.rotary.config_values import Config, as_mapping
from posenc.hf.inspection.table import Values
from posenc.hf.parts import Scheme, unknown

# Keys by which a fork, or an older transformers, asks for a scheme that the family's code lacks.
OTHER_SCHEME = r"position_embeddings?_type|(use_)?(alibi|rotary|rope)(_\w+)?|relative_attention"
HARMLESS = (None, False, "absolute")


def has_rope(case: Config) -> bool:
    """Whether the reader of RoPE has the details of this case."""
    return any(s.get("where") == "config" for part in case["parts"] for s in part["schemes"])


def first_doubt(values: Values) -> Scheme | None:
    return own_code(values.config) or foreign_switch(values) or foreign_backbone(values.config)


def own_code(config: Config) -> Scheme | None:
    """An unknown scheme, if the config names the repository's own model class."""
    for auto, code in as_mapping("auto_map", config.get("auto_map") or {}).items():
        if "AutoModel" in str(auto):
            return unknown("own code", str(code))
    return None


def foreign_switch(values: Values) -> Scheme | None:
    """An unknown scheme, if the config asks for one by a key that its family does not read."""
    own = {*values.defaults}
    if "rope_parameters" in own:
        own |= {"rope_theta", "rope_scaling"}  # as it used to be spelled
    for key, value in values.config.items():
        if re.fullmatch(OTHER_SCHEME, str(key)) and key not in own and value not in HARMLESS:
            return unknown("switch", f"{key}={value!r}")
    return None


def foreign_backbone(config: Config) -> Scheme | None:
    """An unknown scheme, if DETR or DPT sits on anything but a ResNet, which adds none."""
    inner = as_mapping("backbone_config", config.get("backbone_config") or {})
    name = config.get("backbone") or inner.get("backbone") or inner.get("model_type") or "resnet"
    return None if "resnet" in str(name) else unknown("switch", f"backbone={name!r}")


def limit_is_open(values: Values, rule: Any) -> bool:
    """Whether the family's rule for its limit might not hold for this config."""
    if not isinstance(rule, dict):
        return rule == "unknown"
    if "after" in rule and values.get(rule["after"]) is None:  # ESM has no default padding token
        return True
    if values.config["model_type"] == "big_bird":  # it pads long texts to whole blocks
        return values.whole(rule["key"]) % values.whole("block_size") != 0
    # An oblong image would need two numbers.
    sizes = [values.get(rule[name]) for name in ("key", "patch", "multiple") if name in rule]
    return any(isinstance(size, (list, tuple)) and size[1:] != size[:-1] for size in sizes)
