"""Build a family's model, small, with some of its switches set."""

import importlib
from typing import Any

import torch

from survey import tiny
from survey.models_sizes import small
from survey.models_stacks import Stack, stacks
from survey.tiny import Keys

FAILURES = (Exception,)  # a family's own code can raise anything
# Towers whose names pass for those of base classes.
DISGUISED = {
    "qwen2_vl_vision": ("qwen2_vl", "Qwen2VisionTransformerPretrainedModel"),
    "qwen2_5_vl_vision": ("qwen2_5_vl", "Qwen2_5_VisionTransformerPretrainedModel"),
}


def model_class(name: str) -> Any:
    if name not in DISGUISED:
        return tiny.model_class(tiny.config_classes()[name])
    folder, cls = DISGUISED[name]
    return getattr(importlib.import_module(f"transformers.models.{folder}.modeling_{folder}"), cls)


def built(name: str, defaults: Keys, switches: Keys, turn: int) -> list[Stack]:
    if "rope_parameters" not in defaults:
        return _built(name, small(name, defaults, turn, shallow=True), switches)
    try:
        found = _built(name, small(name, defaults, turn, shallow=True), switches)
        found[0].run(found[0].short())
    except FAILURES:  # its pattern of layers may need them all
        return _built(name, small(name, defaults, turn, shallow=False), switches)
    return found


def _built(name: str, keys: Keys, switches: Keys) -> list[Stack]:
    for key, value in switches.items():
        outer, _, inner = key.partition(".")
        keys[outer] = {**keys.get(outer, {}), inner: value} if inner else value
    config = tiny.configured(name, keys)
    torch.manual_seed(0)
    model = model_class(name)(config).eval() if name in DISGUISED else tiny.build(config)
    if name == "vit_mae":  # transformers leaves its table at zero until a checkpoint fills it
        model.embeddings.patch_embeddings.projection._is_hf_initialized = False
        model.embeddings.initialize_weights()
    return stacks(model)
