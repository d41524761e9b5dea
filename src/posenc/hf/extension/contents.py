"""Which files of a checkpoint go into its extended copy, and which would be stale there."""

import re
from pathlib import PurePosixPath

from posenc.hf.sources import Source, explained, extra, folder_of

# The weights that transformers loads, in the order that it looks for them.
WEIGHTS = (
    r"model\.safetensors",
    r"model(-\d+-of-\d+\.safetensors|\.safetensors[-.]\d+-of-\d+.*|\.safetensors\.index\.json)",
    r"pytorch_model\.bin",
    r"pytorch_model(-\d+-of-\d+\.bin|\.bin\.index\.json)",
)
# Any other copy of the weights, or an optimizer's state for them, would keep the old length.
COPY = re.compile(
    r".*\.(onnx|onnx[._]data|h5|msgpack|ot|tflite|gguf|mlmodel|ckpt)(\..*)?"
    r"|(.*model|consolidated|optimizer|weight).*\.(safetensors|bin|pth?|xml)(\.index.*)?"
)
MODULE = re.compile(r"\d+_\w+")  # such as 2_Dense: in sentence-transformers, a layer of its own


def listing(source: Source) -> list[str]:
    """Every file of a folder or a repository, leaving out hidden ones such as `.git`."""
    if (folder := folder_of(source)) is not None:
        found = folder.rglob("*")
        names = [path.relative_to(folder).as_posix() for path in found if not path.is_dir()]
    else:
        hub = extra("huggingface_hub")
        with explained(source):
            try:
                names = hub.list_repo_files(source)
            except Exception as error:  # unlike a download, this lets its HTTP client's errors out
                raise ConnectionError from error
    return sorted(name for name in names if "/." not in f"/{name}")


def sort_out(names: list[str]) -> tuple[list[str], list[str], list[str]]:
    """The files of weights with any index to them, the other files to keep, and the stale ones."""
    formats = ([name for name in names if re.fullmatch(form, name)] for form in WEIGHTS)
    weights = next(filter(None, formats), [])
    if not weights:
        raise FileNotFoundError(
            "the checkpoint has no model.safetensors or pytorch_model.bin, whole or in shards"
        )
    paths = [PurePosixPath(name) for name in names if name not in weights]
    # A folder with a copy in it, such as onnx/, goes whole: its configs describe that copy.
    tops = {path.parts[0] for path in paths if COPY.fullmatch(path.name)}
    stale = {top for top in tops if not MODULE.fullmatch(top)}
    return weights, [str(path) for path in paths if path.parts[0] not in stale], sorted(stale)
