"""Extend a checkpoint on disk or on the hub, without loading the model."""

import dataclasses
import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from posenc.encodings.rotary.config_values import Config, load
from posenc.hf.extension import companions
from posenc.hf.extension.contents import listing, sort_out
from posenc.hf.extension.plan import Extension, plan
from posenc.hf.extension.twins import Twins, as_object
from posenc.hf.extension.weights import copy_weights
from posenc.hf.sources import Source, config_of, extra, file_of, folder_of


def extend_checkpoint(
    source: Source, length: int, out: Source, *, method: str | None = None, part: str | None = None
) -> Extension:
    """Write a copy of a checkpoint that takes longer inputs, and return what was done.

    The copy keeps every head, the dtype, the tokenizer or processor, the licence and the model
    card. It leaves out other copies of the weights, such as ONNX, which would keep the old length.

    Args:
        source: A folder, or a name on the hub. It is only read, and its own code is never run.
        length: As for ``extend``, and so are ``method`` and ``part``.
        out: A folder that does not exist yet. It appears only once it is complete.
    """
    out = _new_folder(out, source)
    config = config_of(source)
    extension = plan(config, length, method, part)
    twins = Twins(_model_class(config), config, extension.config)
    weights, others, stale = sort_out(listing(source))
    with _all_or_nothing(out) as folder:
        copy_weights({name: _file(source, name) for name in weights}, folder, twins, extension)
        for name in set(others) - {"config.json"}:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(_file(source, name), folder / name)
        mended = tuple(_mend(folder, source, extension))
        # Last, so that nothing loads from what a killed run leaves.
        generation = companions.generation(config, extension)  # old configs hold these too
        _write(folder / "config.json", {**extension.config, **generation})
    return dataclasses.replace(extension, out=out, mended=mended, left_out=tuple(stale))


def _mend(folder: Path, source: Source, extension: Extension) -> Iterator[str]:
    """Rewrite the copied settings that know the old length, and name each."""
    names = {path.name for path in folder.iterdir()}
    has_tokenizer = names & {"tokenizer.json", "vocab.txt", "vocab.json"}
    for name, mend in companions.BY_FILE.items():
        if name in names or (has_tokenizer and mend is companions.tokenizer):
            settings = load(_file(source, name)) if name in names else {}
            if changes := mend(settings, extension):
                _write(folder / name, {**settings, **changes})
                yield name


def _new_folder(out: Source, source: Source) -> Path:
    path, original = Path(out).expanduser(), folder_of(source)
    if path.exists() or path.is_symlink():
        raise FileExistsError(
            f"{out} already exists, and will not be overwritten. Name a new folder"
        )
    if original is not None and path.resolve().is_relative_to(original.resolve()):
        raise ValueError(
            f"{out} is inside the source, which is never changed. Name a folder outside"
        )
    return path


def _model_class(config: Config) -> Any:
    """The class that the checkpoint was saved from, or else its family's bare model."""
    transformers = extra("transformers")
    config_class = type(as_object(config))
    for name in config.get("architectures") or ():
        named = getattr(transformers, name, None)
        if getattr(named, "config_class", None) is config_class:
            return named
    bare = transformers.MODEL_MAPPING.get(config_class, None)
    if bare is None:
        raise ValueError("the config's architectures must name a class that transformers has")
    return bare[0] if isinstance(bare, tuple) else bare


def _file(source: Source, name: str) -> Path:
    if (path := file_of(source, name)) is None:
        raise FileNotFoundError(f"{name} of {source} is listed, but cannot be read")
    return path


def _write(path: Path, settings: Config) -> None:
    path.write_text(json.dumps(settings, ensure_ascii=False, indent=2) + "\n", encoding="utf-8")


@contextmanager
def _all_or_nothing(out: Path) -> Iterator[Path]:
    """A hidden folder beside `out`, which takes its name only if the block finishes."""
    partial = out.with_name(f".{out.name}.{uuid.uuid4().hex[:8]}.partial")
    partial.mkdir(parents=True)
    try:
        yield partial
        partial.rename(out)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
