"""Ask a family's own code what depends on the length: build it twice, weightless, and compare."""

import copy
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from posenc import validate
from posenc.encodings.rotary.config_values import Config
from posenc.hf.sources import extra

Edit = tuple[Any, str, Any]  # an object, an attribute, and the value that it is to get
REMOVED = object()


def as_object(config: Config) -> Any:
    """The config as transformers reads it, with its family's defaults filled in."""
    classes = extra("transformers").CONFIG_MAPPING
    return classes[config["model_type"]].from_dict(copy.deepcopy(dict(config)))


def tensors(model: nn.Module) -> dict[str, Tensor]:
    return {
        **dict(model.named_parameters(remove_duplicate=False)),
        **dict(model.named_buffers(remove_duplicate=False)),
    }


def place(model: nn.Module, name: str) -> tuple[nn.Module, str]:
    """The module that holds a tensor, and its name there."""
    path, _, key = name.rpartition(".")
    return model.get_submodule(path), key


class Twins:
    """One model under its `old` config and its `new` one, on the meta device.

    Attributes:
        shapes: The old shape of every weight and buffer.
        tables: The names of the weights whose shapes differ.
        computed: The names of the buffers, such as `position_ids`, that no checkpoint holds.
    """

    def __init__(self, model_class: Any, old: Config, new: Config) -> None:
        with torch.device("meta"):
            self.old, self.new = (
                model_class(model_class.config_class.from_dict(copy.deepcopy(dict(config))))
                for config in (old, new)
            )
        before, after, saved = tensors(self.old), tensors(self.new), self.new.state_dict()
        self.shapes = {name: tensor.shape for name, tensor in before.items()}
        resized = [name for name in after if after[name].shape != self.shapes[name]]
        self.tables = [name for name in resized if name in saved]
        self.computed = [name for name in after if name not in saved]
        if (values := sum(after[name].numel() for name in resized)) > validate.MAX_TABLE_VALUES:
            raise ValueError(
                f"at that length the model's tables and masks would hold {values:,} values, past "
                f"the limit of {validate.MAX_TABLE_VALUES:,}. Ask for a shorter one"
            )

    def fill(self, names: list[str]) -> None:
        """Give these tensors the values that their family computes, as `from_pretrained` does."""
        for model in (self.old, self.new):
            for name in names:
                module, key = place(model, name)
                empty = getattr(module, key)
                real = torch.zeros_like(empty, device="cpu")
                setattr(
                    module, key, nn.Parameter(real) if isinstance(empty, nn.Parameter) else real
                )
            for module in model.modules():
                vars(module).pop("_is_hf_initialized", None)
            with torch.random.fork_rng(devices=[]):
                model.initialize_weights()

    def edits(self, model: nn.Module) -> Iterator[Edit]:
        """All that `model` needs to become the new twin, other than its tables."""
        self.fill(self.computed)
        before, after, live = tensors(self.old), tensors(self.new), tensors(model)
        for name in self.computed:
            if not torch.equal(before[name], after[name]):
                yield *place(model, name), after[name].to(live[name])
        modules = dict(model.named_modules(remove_duplicate=False))
        for name, new in self.new.named_modules():
            if name in modules:  # quantization, for one, replaces some
                yield from _settings(modules[name], self.old.get_submodule(name), new)


def _settings(live: Any, old: Any, new: Any) -> Iterator[Edit]:
    """Modules copy numbers out of the config when they are built, and some copy the config."""
    config_class = extra("transformers").PreTrainedConfig
    for key in (vars(old).keys() - vars(new).keys()) & vars(live).keys():
        yield live, key, REMOVED  # an old spelling of a setting would contradict the new one
    for key, value in vars(new).items():
        if isinstance(value, config_class):
            yield from _settings(getattr(live, key), getattr(old, key), value)
        elif _is_plain(value) and value != vars(old).get(key):
            yield live, key, value


def _is_plain(value: Any) -> bool:
    if isinstance(value, (dict, list, tuple)):
        return all(map(_is_plain, value.values() if isinstance(value, dict) else value))
    return value is None or isinstance(value, (int, float, str))
