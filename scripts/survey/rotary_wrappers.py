"""Where a multimodal model keeps the config of its language model, and how it fills that in."""

from collections.abc import Container
from typing import Any

import transformers

from posenc.encodings.rotary.families import Wrapper
from survey import rotary_configs as configs
from survey.tiny import Keys

PLACES = ("text_config", "thinker_config", "language_config", "llm_config", "vlm_config", "decoder")


def wrapper(name: str, families: Container[str]) -> Wrapper | None:
    """None unless the language model is, or may be, one of `families`."""
    config, path = configs.attempt(name, {}), []
    while config is not None and config.model_type not in families:
        inner = (getattr(config, key, None) for key in PLACES)
        found = [pair for pair in zip(PLACES, inner, strict=True) if _is_config(pair[1])]
        if not found:
            break
        path.append(found[0][0])
        config = found[0][1]
    if not path:
        return None

    def inside(keys: Keys, nested: bool = True) -> Any:
        for key in reversed(path) if nested else ():
            keys = {key: keys}
        found = configs.attempt(name, keys)
        for key in path:
            found = getattr(found, key, None)
        return found

    bare, other = inside({"hidden_size": config.hidden_size}), inside({"model_type": "phi"})
    is_open = type(other).__name__ == "PhiConfig"
    kind = (bare or config).model_type
    if kind not in families and not is_open:
        return None
    flat = getattr(inside({"max_position_embeddings": 777}, False), "max_position_embeddings", 0)
    given = (inside({"model_type": kind}) or config).to_dict()
    usual = configs.attempt(kind, {})
    usual = usual.to_dict() if usual else given
    read = (*configs.SIZES, "rope_parameters", "sliding_window")
    defaults = {key: given[key] for key in read if given.get(key) not in (None, usual.get(key))}
    own_rope = "rope_parameters" in configs.options(name) and flat != 777
    return Wrapper(path, kind, is_open, flat == 777, own_rope, defaults)


def _is_config(value: Any) -> bool:
    return isinstance(value, transformers.PreTrainedConfig)
