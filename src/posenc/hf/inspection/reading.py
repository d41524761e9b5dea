"""From a model, a config or a name to a `Report`."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from torch import Tensor, nn

from posenc import validate
from posenc.encodings.rotary.families import FAMILIES
from posenc.hf.inspection.report import Report
from posenc.hf.inspection.table import table
from posenc.hf.inspection.towers import parts_of
from posenc.hf.inspection.trained import with_side_files
from posenc.hf.inspection.words import LANGUAGES
from posenc.hf.sources import config_of

TABLE = r"(position_embeddings?|wpe|embed_positions|pos_embed)(\.weights?)?$"


def inspect(source: Any, language: str = "en") -> Report:
    """Say which positional schemes a model uses, and how long an input it takes.

    Only the config and the tokenizer's settings are read: no weights, and none of a repository's
    own code. What has not been checked against transformers is reported as ``"unknown"``.

    Args:
        source: A model, a config or its dict, a folder, a ``config.json``, or a name on the hub.
        language: ``"en"`` or ``"zh"``, for the report's text and figure.
    """
    validate.one_of("language", language, LANGUAGES)
    config = config_of(source)
    name = config.get("model_type")
    if not isinstance(name, str | None):
        raise TypeError(f"model_type must be a name such as 'bert', got {name!r:.60}")
    if type(source).__module__.startswith("transformers.") and isinstance(source, nn.Module):
        config = {**config, "auto_map": None}  # whatever the config names, this is the code in use
    parts = parts_of(config)
    if isinstance(source, (str, os.PathLike)):
        return Report(name, with_side_files(parts, source), language, os.fspath(source))
    return Report(name, parts, language, table=_table_of(source))


def families(language: str = "en") -> Iterator[Report]:
    """Yield a report for each family that ``inspect`` knows, from that family's defaults alone."""
    for name in sorted({*table(), *FAMILIES}, key=str.lower):
        report = inspect({"model_type": name}, language)
        if report.kinds != {"unknown"}:
            yield replace(report, source=name)


def _table_of(model: Any) -> Tensor | None:
    """A live model's first table of positions, as (rows, dim)."""
    for name, weight in model.named_parameters() if isinstance(model, nn.Module) else []:
        if re.search(TABLE, name) and weight.squeeze().ndim == 2 and not weight.is_meta:
            return weight.detach().squeeze()
    return None
