"""The other settings that know the old length: tokenizer, image processor and generation.

Each function takes settings, as a JSON file or an object holds them, and returns those to change.
"""

from collections.abc import Callable
from typing import Any

from posenc.encodings.rotary.config_values import Config
from posenc.hf.extension.plan import Extension

Changes = dict[str, Any]


def tokenizer(settings: Config, extension: Extension) -> Changes:
    # `max_length` is there if the tokenizer was saved while it was truncating.
    keys = ["model_max_length", *(["max_length"] if settings.get("max_length") else [])]
    return dict.fromkeys(keys, extension.length) if extension.reads_text else {}


def fast_tokenizer(settings: Config, extension: Extension) -> Changes:
    """Servers that read `tokenizer.json` alone cut every text where it says."""
    truncation, padding = settings.get("truncation"), settings.get("padding")
    if not (extension.reads_text and truncation):
        return {}
    changes = {"truncation": {**truncation, "max_length": extension.length}}
    if padding:  # padding to the old cut would leave a batch ragged
        changes["padding"] = {**padding, "strategy": "BatchLongest"}
    return changes


def sentence_transformer(settings: Config, extension: Extension) -> Changes:
    cut = extension.reads_text and settings.get("max_seq_length")
    return {"max_seq_length": extension.length} if cut else {}


def generation(settings: Config, extension: Extension) -> Changes:
    """Whisper stops at the end of its table. A shorter `max_length` is a choice, and stays."""
    at_limit = extension.writes_text and settings.get("max_length") == extension.old_length
    return {"max_length": extension.length} if at_limit else {}


def image_processor(settings: Config, extension: Extension) -> Changes:
    """Scale the resizing and the crop alike, so that the model sees the same part of an image."""
    sizes = {key: settings[key] for key in ("size", "crop_size") if settings.get(key)}
    if extension.kind != "grid" or not sizes:
        return {}
    cropped = "crop_size" in sizes and settings.get("do_center_crop", True)
    last = sizes["crop_size"] if cropped else sizes.get("size", extension.old_length)
    side = last if isinstance(last, int) else min(filter(None, dict(last).values()))

    def scaled(size: Any) -> Any:
        if isinstance(size, int):
            return round(size * extension.length / side)
        return type(size)(**{key: scaled(n) for key, n in dict(size).items() if n})

    return {key: scaled(size) for key, size in sizes.items()}


def processor(settings: Config, extension: Extension) -> Changes:
    images = settings.get("image_processor") or {}
    changes = image_processor(images, extension)
    return {"image_processor": {**images, **changes}} if changes else {}


BY_FILE: dict[str, Callable[[Config, Extension], Changes]] = {
    "tokenizer_config.json": tokenizer,
    "tokenizer.json": fast_tokenizer,
    "sentence_bert_config.json": sentence_transformer,
    "generation_config.json": generation,
    "preprocessor_config.json": image_processor,
    "processor_config.json": processor,
}
