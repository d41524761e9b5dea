"""Any family's model, small enough to build in a moment, with its positional settings intact."""

import copy
import importlib
import re
from functools import cache
from typing import Any

import torch
import transformers
from transformers.models.auto.configuration_auto import CONFIG_MAPPING
from transformers.models.auto.modeling_auto import MODEL_MAPPING

Keys = dict[str, Any]

VOCABULARY, HEADS, MOST_WEIGHTS = 64, 2, 40_000_000
# Sizes that play no part in position, and what each shrinks to.
SHRUNK = {
    r"vocab_size.*": VOCABULARY,
    r".*(intermediate|ffn|ff|inner|mlp)_(hidden_)?(size|dim).*|d_ff|n_inner|.*lora_rank": 16,
    r".*(experts_per_tok(en)?|moe_(top)?_?k|top_k_experts)": 2,
    r"(moe_)?(n|num)_(routed_|local_)?experts|zero_expert_num": 4,
    r"n_group|topk_group": 1,
    r"linear_num_(key_|value_)?heads|index_n_heads": HEADS,
    r"linear_(key_|value_)?head_dim|mamba_d_state|mamba_chunk_size": 8,
}
WIDTHS = ("hidden_size", "n_embd", "d_model")
HEAD_COUNTS = ("num_attention_heads", "num_key_value_heads", "n_head", "n_heads", "num_kv_heads")


def model_class(config_class: type) -> Any:
    """The bare model that this config describes, or None if it has none of its own."""
    try:
        code = importlib.import_module(
            config_class.__module__.replace("configuration_", "modeling_")
        )
    except ImportError:  # it borrows another family's model, or needs a package that is missing
        return MODEL_MAPPING.get(config_class, None)
    found = [
        value
        for name, value in vars(code).items()
        if isinstance(value, type)
        and issubclass(value, transformers.PreTrainedModel)
        and value.config_class is config_class
        and "PreTrained" not in name
        and "Pretrained" not in name
    ]
    return min(
        found, key=lambda c: ("For" in c.__name__, not c.__name__.endswith("Model")), default=None
    )


@cache
def config_classes() -> dict[str, Any]:
    """Every config class by its model_type, with those that only ever sit inside another."""
    classes: dict[str, Any] = {}
    for outer in CONFIG_MAPPING.values():
        for value in vars(importlib.import_module(outer.__module__)).values():
            if isinstance(value, type) and issubclass(value, transformers.PreTrainedConfig):
                classes.setdefault(value.model_type, value)
    classes |= dict(CONFIG_MAPPING.items())
    return {name: classes[name] for name in sorted(classes) if name}


def sizes(defaults: Keys) -> Keys:
    """The keys that make a model small. Each head keeps its width, and the layers their number."""
    small: Keys = {}
    for key, value in defaults.items():
        if type(value) is int:
            limit = next((n for name, n in SHRUNK.items() if re.fullmatch(name, key)), value)
            if key.endswith(("_token_id", "_token_index", "_index")) and value >= VOCABULARY:
                limit = 0
            if key in HEAD_COUNTS:
                limit = HEADS
            if limit < value:
                small[key] = limit
    heads = next((defaults[key] for key in HEAD_COUNTS if type(defaults.get(key)) is int), None)
    for key in WIDTHS:
        if heads and type(defaults.get(key)) is int:
            small[key] = defaults[key] // heads * min(heads, HEADS)
    return small


def configured(name: str, keys: Keys) -> Any:
    keys = {key: value for key, value in copy.deepcopy(keys).items() if key != "model_type"}
    return config_classes()[name](**keys)


def build(config: Any, cls: Any = None) -> Any:
    """The bare model, with plain attention and seeded random weights."""
    cls, config = cls or model_class(type(config)), copy.deepcopy(config)
    config._attn_implementation = config._experts_implementation = "eager"
    with torch.device("meta"):
        weights = sum(weight.numel() for weight in cls(copy.deepcopy(config)).parameters())
    if weights > MOST_WEIGHTS:
        raise MemoryError(f"{weights:,} weights")
    torch.manual_seed(0)
    return cls(config).eval()
