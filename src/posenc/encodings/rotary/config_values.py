"""Loading a Hugging Face config, and reading single values from it."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from posenc import validate

Config = Mapping[str, Any]

TRAINED, LONGEST = "original_max_position_embeddings", "max_position_embeddings"
DEEPEST = 32  # levels of nesting: far more than any real config has, far fewer than Python's stack
TOO_DEEP = f"the config is nested more than {DEEPEST} levels deep, or contains itself"


def load(config: Any) -> Config:
    """A config object, a dict, or the path of a config.json or of its folder, as a mapping."""
    try:
        if isinstance(config, (str, os.PathLike)):
            config = _from_file(Path(config))
        elif hasattr(config, "to_dict"):
            config = config.to_dict()
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    if not isinstance(config, Mapping):
        raise TypeError(
            "config must be a Hugging Face config, its dict or the path of a config.json, "
            f"got {type(config).__name__}"
        )
    _refuse_deep_nesting(config)
    return config


def _from_file(path: Path) -> Config:
    path = path / "config.json" if path.is_dir() else path
    try:
        # Given bytes, json works out the encoding and skips a byte order mark.
        return as_mapping(str(path), json.loads(path.read_bytes()))
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from error


def _refuse_deep_nesting(config: Config) -> None:
    level: list[Any] = [config]
    for _ in range(DEEPEST):
        inside = (
            x for part in level for x in (part.values() if isinstance(part, Mapping) else part)
        )
        # By identity, so that a part held in many places is opened once.
        level = list({id(x): x for x in inside if isinstance(x, (Mapping, list, tuple))}.values())
    if level:
        raise ValueError(TOO_DEEP)


def agreed(read: Config, default: Any = None, ignored: Config | None = None) -> Any:
    """The one value that a setting has in all its spellings, or else `default`.

    A spelling in `ignored` has no effect in transformers, so it may only repeat that value.
    """
    given = [(key, value) for key, value in read.items() if value is not None]
    source, result = given[0] if given else ("the value that this family uses", default)
    for key, value in {**read, **(ignored or {})}.items():
        if value is not None and value is not result and value != result:
            raise ValueError(f"{key}={value!r} contradicts {source}, {result!r}; remove the former")
    return result


def as_mapping(name: str, value: Any) -> Config:
    if not isinstance(value, Mapping):
        raise ValueError(f"{name} must hold keys and values, got {value!r}")
    return value


def size(key: str, value: Any) -> int:
    if value is None:
        raise ValueError(f"the config must give {key}")
    return validate.whole(key, value)


def flag(config: Config, key: str) -> bool:
    """A switch that is on unless the config says otherwise. Like transformers, null is off."""
    value = config.get(key, True)
    if value not in (True, False, None):
        raise TypeError(f"{key} must be true or false, got {value!r}")
    return bool(value)
