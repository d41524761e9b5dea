"""Small extracts of real position tables, shipped with their source, revision and licence."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from posenc import validate

FOLDER = Path(__file__).parent.parent / "data" / "extracts"


@dataclass(frozen=True)
class Extract:
    """Part of a real model's position table.

    Attributes:
        table: ``(rows, dim)``. Whisper's and T5's rows are exact; the others are rebuilt from
            their leading principal components.
        positions: The position of each row. ViT's row 0 is its class token; T5's are buckets.
        variance: The share of the original table's variance in each principal component, for all
            components, largest first.
        kept: The share of those rows' variance that ``table`` keeps.
        norms: The length of each row in the original table.
        source: The model's name on Hugging Face.
        revision: The commit it was read from.
        licence: The licence on its model card.
    """

    table: Tensor
    positions: Tensor
    variance: Tensor
    kept: float
    norms: Tensor
    source: str
    revision: str
    licence: str


def sources() -> dict[str, dict[str, str]]:
    """Where each extract comes from."""
    return json.loads((FOLDER / "sources.json").read_text(encoding="utf-8"))


def load_extract(name: str) -> Extract:
    """Return an extract by name, with no need of a network.

    The names are ``"gpt2"``, ``"bert"``, ``"whisper"``, ``"vit"``, ``"t5-encoder"`` and
    ``"t5-decoder"``.
    """
    known = sources()
    origin = known[validate.one_of("name", name, list(known))]
    with np.load(FOLDER / f"{name}.npz") as stored:
        arrays = {key: torch.from_numpy(array) for key, array in stored.items()}
    if "table" in arrays:
        table, kept = arrays["table"], 1.0
    else:
        table = arrays["mean"] + arrays["scores"].float() @ arrays["components"].float()
        kept = arrays["variance"][: len(arrays["components"])].sum().item()
    return Extract(
        table,
        arrays["positions"],
        arrays["variance"],
        kept,
        arrays["norms"],
        origin["source"],
        origin["revision"],
        origin["licence"],
    )
