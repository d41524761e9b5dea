"""A way to feed each stack of layers in a text, vision or audio model."""

import inspect
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from survey.models_sizes import DECODER_KEYS, LAYER_KEYS
from survey.tiny import Keys

CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)
UNITS = {
    "input_ids": "tokens",
    "decoder_input_ids": "tokens",
    "pixel_values": "pixels",
    "grid_thw": "pixels",  # Qwen-VL and its kin take an image already cut into patches
    "input_features": "frames",
    "input_values": "samples",
}
NAMES = {"tokens": "text", "pixels": "vision", "frames": "audio", "samples": "audio"}
Change = Callable[[Tensor], Tensor]


def reverse(x: Tensor) -> Tensor:
    """Reverse the tokens between the first and the last, which lie along the last axis."""
    return torch.cat([x[..., :1], x[..., 1:-1].flip(-1), x[..., -1:]], dim=-1)


def overwrite(x: Tensor) -> Tensor:
    """Put the first token in the place of all but the last."""
    return torch.cat([x[..., :1].expand_as(x[..., :-1]), x[..., -1:]], dim=-1)


@dataclass
class Stack:
    """The encoder or decoder of `model`, or all of it. `argument` is the input that it reads."""

    model: Any
    name: str
    argument: str

    @property
    def unit(self) -> str:
        spectrogram = self.argument == "input_values" and hasattr(self.model.config, "time_stride")
        return "frames" if spectrogram else UNITS[self.argument]

    @property
    def layer_keys(self) -> list[str]:
        keys = DECODER_KEYS if self.name == "decoder" else LAYER_KEYS
        own = vars(self.model.config)
        return [key for key in keys if key in own] or [key for key in DECODER_KEYS if key in own]

    def modules(self) -> dict[str, nn.Module]:
        """Its modules by name, without those of the model's other stack."""
        other = {"encoder": "decoder", "decoder": "encoder"}.get(self.name)
        return {n: m for n, m in self.model.named_modules() if n.split(".")[0] != other}

    def stem(self) -> nn.Module | None:
        """The convolution that cuts an image or a sound into tokens."""
        if self.unit == "tokens" or self.argument == "grid_thw":
            return None
        found = {n: m for n, m in self.modules().items() if isinstance(m, CONVOLUTIONS)}
        if self.unit == "pixels":
            return found.get("input_projection", next(iter(found.values()), None))
        strided = [m for name, m in found.items() if max(m.stride) > 1 and "pos" not in name]
        return strided[-1] if strided else None

    def short(self) -> int:
        """A short length that runs."""
        config = self.model.config
        if self.argument == "grid_thw":
            return 4 * config.patch_size
        side = getattr(config, "image_size", 64)
        side = side[0] if isinstance(side, (list, tuple)) else side
        frames = 2 * getattr(config, "max_source_positions", 0), getattr(config, "max_length", 0)
        tried = {"tokens": [12], "pixels": [side, 64], "frames": [48, *frames], "samples": [4000]}
        *first, last = tried[self.unit]
        return next((n for n in first if type(n) is int and n and self.runs(n)), last)

    def runs(self, length: int, **options: Any) -> bool:
        try:
            self.run(length, **options)
        except (RuntimeError, IndexError, ValueError, AssertionError):
            return False
        return True

    @torch.no_grad()
    def run(self, length: int, change: Change = torch.clone, **options: Any) -> Tensor:
        """The output at the last token, after `change` has been applied to the tokens."""
        with ExitStack() as hooks, torch.random.fork_rng([]):
            torch.manual_seed(0)
            if (stem := self.stem()) is not None:
                hook = stem.register_forward_hook(lambda *a: change(a[2].flatten(2)).view_as(a[2]))
                hooks.enter_context(hook)
            inputs = self._inputs(length, torch.clone if stem else change)
            if self.name == "decoder":
                encoder = stacks(self.model)[0]
                inputs |= encoder._inputs(encoder.short(), torch.clone)
            elif self.name == "encoder" and "decoder_input_ids" in arguments(type(self.model)):
                inputs["decoder_input_ids"] = torch.tensor([[7, 8]])
            output = self.model(**inputs, **options)
        hidden = output.encoder_last_hidden_state if self.name == "encoder" else output[0]
        while isinstance(hidden, tuple):  # a backbone's feature maps
            hidden = hidden[-1]
        return hidden[0, :, -1, -1] if hidden.ndim == 4 else hidden.flatten(0, -2)[-1]

    def _inputs(self, length: int, change: Change) -> Keys:
        config, named = self.model.config, inspect.signature(self.model.forward).parameters
        if self.argument == "grid_thw":
            side, patch = length // config.patch_size, config.patch_size
            patches = torch.randn(3 * config.temporal_patch_size * patch**2, side**2)
            return {
                next(iter(named)): change(patches).T,
                "grid_thw": torch.tensor([[1, side, side]]),
            }
        x = self._random(length)
        inputs = {self.argument: change(x.movedim(1, -1)).movedim(-1, 1)}
        if "noise" in named:  # MAE sorts its patches by it
            inputs["noise"] = torch.arange((length // config.patch_size) ** 2.0)[None]
        return inputs

    def _random(self, length: int) -> Tensor:
        config, shape = self.model.config, [length]
        if self.unit == "tokens":
            return torch.randint(8, 30, (1, length))
        if self.unit == "pixels":
            frames = [config.num_frames] if "num_frames" in vars(config) else []
            shape = [*frames, getattr(config, "num_channels", 3), length, length]
        elif self.unit == "frames":
            keys = ("feature_projection_input_dim", "input_feat_per_channel", "num_mel_bins")
            shape = [length, next(getattr(config, key) for key in keys if hasattr(config, key))]
            if any(name.split(".")[-1] == "conv1" for name in self.modules()):
                shape.reverse()  # as Whisper takes it
        return torch.randn(1, *shape)


def arguments(model_class: Any) -> list[str]:
    names = [name for name in inspect.signature(model_class.forward).parameters if name in UNITS]
    return ["grid_thw"] if "grid_thw" in names else names


def stacks(model: Any) -> list[Stack]:
    match arguments(type(model)):
        case [first, "decoder_input_ids"]:
            return [Stack(model, "encoder", first), Stack(model, "decoder", "decoder_input_ids")]
        case [only] if not type(model).__name__.endswith("Stack"):  # which is half a model
            # DETR's decoder reads a set of queries, which have no order.
            name = "encoder" if hasattr(model.config, "num_queries") else NAMES[UNITS[only]]
            return [Stack(model, name, only)]
        case others:
            raise ValueError(f"it reads {others or 'no text, image or sound'}")
