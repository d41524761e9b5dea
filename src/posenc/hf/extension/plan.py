"""Decide from the config alone what an extension will do, or why it cannot be done."""

import copy
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from posenc import validate
from posenc.encodings.rotary.config_values import Config
from posenc.hf.extension import rope, rows
from posenc.hf.extension.twins import as_object
from posenc.hf.extension.wording import describe
from posenc.hf.inspection import inspect
from posenc.hf.inspection.trained import EXTENDED
from posenc.hf.inspection.words import LANGUAGES
from posenc.hf.parts import Part

METHODS = {  # the first of each is the default
    "learned": [*rows.METHODS],
    "sinusoidal": ["extrapolate", *rows.METHODS],  # some configs say so of a table that was trained
    "rotary": [*rope.METHODS],
    "grid": ["interpolate"],
}
MOST_TIMES = 256  # as many tokens as before; more is a slip of the finger


@dataclass(frozen=True)
class Extension:
    """What extending a model does. ``text`` says it in words, with what it costs.

    Attributes:
        kind: ``"learned"``, ``"sinusoidal"``, ``"rotary"`` or ``"grid"``.
        method: How the positions were extended.
        old_length: In tokens, or for a grid in pixels of the image's side.
        length: The new length.
        config: The new config.
        patch: For a grid, the side of a patch in pixels.
        reads_text: Whether the extended part reads the tokenizer's output.
        writes_text: Whether it is the part that would generate text.
        other_parts: The names of the parts that keep their length, such as Whisper's encoder.
        out: The folder that was written.
        mended: The files other than the config and the weights that were changed to match.
        left_out: The files and folders that were not copied, since they keep the old length.
    """

    kind: str
    method: str
    old_length: int
    length: int
    config: Config
    patch: int = 1
    reads_text: bool = False
    writes_text: bool = False
    other_parts: tuple[str, ...] = ()
    out: Path | None = None
    mended: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()

    def text(self, language: str = "en") -> str:
        """Say what was done and whether to fine-tune, in ``"en"`` or ``"zh"``."""
        return describe(self, validate.one_of("language", language, LANGUAGES))

    def require_tables(self, saved: list[str]) -> None:
        """New rows that no checkpoint holds would be lost on reloading."""
        if not saved and self.kind != "rotary" and self.method != "extrapolate":
            raise ValueError(f"the weights hold no table for method {self.method!r} to lengthen")


def plan(config: Config, length: int, method: str | None, part: str | None) -> Extension:
    length = validate.whole("length", length)
    parts = inspect(config).parts
    chosen = _choose(parts, part)
    kind, key = _kind(chosen, config.get("model_type"))
    if method is not None:
        validate.one_of(f"method for {kind} positions", method, METHODS[kind])
    section = reduce(getattr, key[:-1], as_object(config))
    if not hasattr(section, key[-1]):  # Qwen2-VL's flat config gains a text_config as it loads
        section = section.get_text_config()
    value, patch, also = getattr(section, key[-1]), 1, {}

    if kind == "grid":
        old, patch = _grid(config, value, getattr(section, "patch_size", None), length)
        _check(old, length, "pixels", times=(length / old) ** 2)
        value = length if isinstance(value, int) else [length, length]
    elif kind == "rotary":
        old = max(value, chosen.scaled_length or 0)
        _check(old, length, "tokens", times=length / old)
        method = rope.choose_method(chosen, method)
        if method != "dynamic":  # which begins to scale where this key says
            value = length
    else:
        old = chosen.max_length or value
        _check(old, length, "tokens", times=length / old)
        value += length - old  # the key may count reserved rows too
        also = {"n_ctx": value} if "n_ctx" in config else {}  # GPT-2's old copy of the key

    method = method or METHODS[kind][0]
    new = _written(config, key[:-1], {key[-1]: value, **also}, trained=chosen.trained_length or old)
    if kind == "rotary":
        new = rope.scaled(config, new, chosen, length, method)
    # BART's encoder and decoder share one key. LED's do not.
    texts = [other.length_key == key for other in parts if other.unit == "tokens"] or [False]
    others = tuple(other.name for other in parts if other.length_key != key)
    return Extension(kind, method, old, length, new, patch, texts[0], texts[-1], others)


def _choose(parts: tuple[Part, ...], name: str | None) -> Part:
    if name is None:
        return min(parts, key=lambda part: part.unit != "tokens")
    names = [part.name for part in parts]
    return parts[names.index(validate.one_of("part", name, names))]


def _kind(part: Part, family: str | None) -> tuple[str, tuple[str, ...]]:
    """Which of `METHODS` applies, and where the config sets the length."""
    kinds = {scheme.kind for scheme in part.schemes}
    if "unknown" in kinds or not (part.limit_known or "rotary" in kinds):
        raise ValueError(f"how this {family!r} model encodes position is unknown; see inspect")
    if part.unit in ("frames", "samples"):
        raise ValueError(f"the {part.name} part of {family!r} hears audio; cut that into pieces")
    main = kinds - {"none", "t5"}  # MPNet adds T5's bias, which serves any length
    if part.length_key is not None:
        if part.unit == "pixels" and main in ({"learned"}, {"sinusoidal"}):
            return "grid", part.length_key
        limited = part.max_length is not None and main in ({"learned"}, {"sinusoidal"})
        if part.unit == "tokens" and (limited or main == {"rotary"}):
            return main.pop(), part.length_key
    uses = f"this {family!r} model ({', '.join(sorted(kinds))})"
    if part.max_length is None:
        raise ValueError(f"{uses} already runs at any length, so there is nothing to extend")
    raise ValueError(f"{uses} cannot be extended: only a table, RoPE or a ViT's grid alone can")


def _grid(config: Config, image: Any, patch: Any, length: int) -> tuple[int, int]:
    """The sides of the image and of a patch."""
    sides = [{*size} if isinstance(size, (list, tuple)) else {size} for size in (image, patch)]
    if patch is None or any(len(side) != 1 for side in sides):
        raise ValueError(f"the grid must be square; got image_size={image}, patch_size={patch}")
    if {"image_token_id", "image_token_index"} & config.keys():
        raise ValueError("the language model expects as many tokens for an image as it has now")
    old, side = (side.pop() for side in sides)
    if length % side:
        below = length - length % side
        raise ValueError(f"length must hold whole patches of {side} pixels, such as {below + side}")
    return old, side


def _check(old: int, length: int, unit: str, times: float) -> None:
    if length <= old:
        raise ValueError(
            f"the model already takes {old:,} {unit}; length must be more, got {length:,}"
        )
    if times > MOST_TIMES:
        raise ValueError(
            f"{length:,} {unit} is {times:,.0f} times what the model takes now; "
            f"no method reaches beyond {MOST_TIMES} times"
        )


def _written(config: Config, path: tuple[str, ...], changes: Config, trained: int) -> Config:
    new = copy.deepcopy(dict(config))
    section = reduce(lambda outer, step: outer.setdefault(step, {}), path, new)
    section.update(changes)
    section.setdefault(EXTENDED, trained)
    return new
