"""The table that `scripts/survey/models.py` writes, and a config read with its defaults."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from posenc import validate
from posenc.encodings.rotary.config_values import Config

PATH = Path(__file__).parents[2] / "data" / "families" / "models.json"
MISSING = object()


@cache
def table() -> dict[str, Any]:
    return json.loads(PATH.read_bytes())


def spelling(value: Any) -> Any:
    """One form for a switch's value: DeBERTa takes "p2c|c2p" and ["c2p", "p2c"] alike."""
    if isinstance(value, str):
        value = value.split("|")
    if isinstance(value, (list, tuple)):
        return "|".join(sorted(str(word).strip() for word in value)) or None
    return value


class Values:
    """A config's values, with its family's defaults for those that it leaves out."""

    def __init__(self, config: Config, defaults: Config, aliases: Config) -> None:
        self.config, self.defaults, self.aliases = config, defaults, aliases

    def key(self, key: str) -> str:
        """The key as this config spells it. In transformers the alias wins."""
        alias = self.aliases.get(key)
        return alias if alias is not None and alias in self.config else key

    def given(self, key: str) -> bool:
        return self._find(key) is not MISSING

    def get(self, key: str) -> Any:
        return self._find(key) if self.given(key) else self.defaults.get(key)

    def whole(self, key: str) -> int:
        value = self.get(key)
        if isinstance(value, (list, tuple)) and value and value[1:] == value[:-1]:
            value = value[0]  # the same for each side, or for each layer
        return validate.whole(key, value, least=0 if key.endswith("_id") else 1)

    def _find(self, key: str) -> Any:
        found: Any = self.config
        for step in self.key(key).split("."):
            found = found.get(step, MISSING) if isinstance(found, Mapping) else MISSING
        return found
