"""Copy a checkpoint's weights with longer tables. All else keeps its name, dtype and value."""

import json
import shutil
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path

import torch
from torch import Tensor

from posenc.hf.extension.plan import Extension
from posenc.hf.extension.tables import lengthened
from posenc.hf.extension.twins import Twins
from posenc.hf.sources import extra


def copy_weights(files: Mapping[str, Path], out: Path, twins: Twins, extension: Extension) -> None:
    """Work through one file at a time. A file without a table is copied unread."""
    found: list[str] = []
    sizes: dict[str, tuple[int, int]] = {}  # the values and bytes that each tensor gained
    for file, path in files.items():
        shutil.copyfile(path, out / file)
        if file.endswith(".json") or not twins.tables:
            continue
        weights, metadata = _load(path)
        names = {key: _name_in_model(key, old, twins) for key, old in weights.items()}
        for key, name in names.items():
            old = weights[key]
            if name in twins.tables:
                weights[key] = new = lengthened(old, name, twins, extension)
                sizes[key] = new.numel() - old.numel(), new.nbytes - old.nbytes
                found.append(name)
            elif name in twins.computed or old.shape == (1, 1, *[extension.old_length] * 2):
                del weights[key]  # position_ids or a causal mask, which old versions saved
                sizes[key] = -old.numel(), -old.nbytes
        if sizes.keys() & names.keys():
            _save(weights, metadata, out / file)
    extension.require_tables(found)
    if extension.method != "extrapolate" and (missing := set(twins.tables) - set(found)):
        raise ValueError(f"the weights have no {min(missing)} of the shape that the config gives")
    for index in (file for file in files if file.endswith(".json") and sizes):
        _mend_index(out / index, sizes)


def _name_in_model(key: str, saved: Tensor, twins: Twins) -> str:
    """Checkpoints differ from models in how names begin, so go by the shape and how they end."""

    def shared(name: str) -> int:
        mine, theirs = (text.removesuffix(".weight").split(".")[::-1] for text in (key, name))
        return sum(takewhile(bool, map(str.__eq__, mine, theirs)))

    alike = [name for name, shape in twins.shapes.items() if shape == saved.shape and shared(name)]
    return max(alike, key=shared, default="")


def _load(path: Path) -> tuple[dict[str, Tensor], dict[str, str] | None]:
    try:
        if path.suffix == ".bin":  # a pickle, from which `weights_only` runs no code
            return torch.load(path, map_location="cpu", weights_only=True), None
        with extra("safetensors").safe_open(path, framework="pt") as file:
            return {key: file.get_tensor(key) for key in file.offset_keys()}, file.metadata()
    except Exception as error:
        raise ValueError(f"{path} is damaged, or holds more than tensors") from error


def _save(weights: dict[str, Tensor], metadata: dict[str, str] | None, path: Path) -> None:
    if path.suffix == ".bin":
        torch.save(weights, path)
    else:
        extra("safetensors.torch").save_file(weights, path, metadata)


def _mend_index(path: Path, sizes: Mapping[str, tuple[int, int]]) -> None:
    index = json.loads(path.read_bytes())
    dropped = {key for key, (values, _) in sizes.items() if values < 0}
    index["weight_map"] = {k: file for k, file in index["weight_map"].items() if k not in dropped}
    gains = zip(("total_parameters", "total_size"), zip(*sizes.values(), strict=True), strict=True)
    for total, gained in gains:
        if total in index.get("metadata", {}):
            index["metadata"][total] += sum(gained)
    path.write_text(json.dumps(index, indent=2) + "\n")
