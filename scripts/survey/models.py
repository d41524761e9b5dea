"""Write the table behind `hf.inspect`, by asking each family's own code.

Usage: PYTHONPATH=scripts python -m survey.models [FAMILY ...]   (all families if none is named)
"""

import json
import re
import sys
import time
import warnings
from collections.abc import Iterator
from typing import Any

import transformers

from posenc.hf.inspection.guards import OTHER_SCHEME, has_rope
from posenc.hf.inspection.table import PATH
from posenc.hf.inspection.windows import WINDOW_KEYS
from survey import tiny
from survey.models_building import FAILURES
from survey.models_switches import cases, defaults_of
from survey.models_towers import towers
from survey.tiny import Keys

SEPARATORS = (",", ":")
SPEECH = ("fastspeech2_conformer", "vits")


def entry(name: str) -> Keys:
    """One family's line: its answers, and the defaults and other names of the keys they use."""
    if name in SPEECH:
        raise ValueError("random weights make it speak for minutes")
    cls, defaults = tiny.config_classes()[name], defaults_of(name)
    switches, found = cases(name, defaults)
    used = {*switches, *WINDOW_KEYS, *_words([case["parts"] for case in found])} & defaults.keys()
    if not all(has_rope(case) and len(case["parts"]) == 1 for case in found):
        used |= {key for key in defaults if re.fullmatch(OTHER_SCHEME, key)}
    # A key that is declared as None follows another, as T5's number of decoder layers does.
    followers = {key for key in used if "layers" in key and getattr(cls, key, 0) is None}
    line = {
        "defaults": {key: None if key in followers else defaults[key] for key in sorted(used)},
        "aliases": {key: alias for alias, key in cls.attribute_map.items() if key in used},
        "switches": switches,
        "cases": found,
    }
    return json.loads(json.dumps({key: value for key, value in line.items() if value}))


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list)):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _words(inner)


def has_towers(name: str) -> bool:
    cls = tiny.config_classes()[name]
    own_layers = any(hasattr(cls, key) for key in ("num_hidden_layers", "n_layers"))
    own_layers = own_layers and "text_config" not in cls.sub_configs
    detr = hasattr(cls, "position_embedding_type") and hasattr(cls, "num_queries")
    return bool(cls.sub_configs) and not own_layers and not detr


def main(names: list[str]) -> None:
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    warnings.simplefilter("ignore")
    if unknown := set(names) - tiny.config_classes().keys():
        sys.exit(f"transformers has no family called {', '.join(sorted(unknown))}")
    table = json.loads(PATH.read_text()) if names else {}
    for name in sorted(names or tiny.config_classes(), key=has_towers):
        start, outcome = time.perf_counter(), "listed"
        table.pop(name, None)
        try:
            table[name] = towers(name, table) if has_towers(name) else entry(name)
        except FAILURES as error:
            outcome = f"left out: {error!r:.110}"
        print(f"{name:36}{time.perf_counter() - start:5.1f} s  {outcome}", flush=True)
    lines = (f'"{name}":{json.dumps(table[name], separators=SEPARATORS)}' for name in sorted(table))
    PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    print(f"{len(table)} families in {PATH.name}")


if __name__ == "__main__":
    main(sys.argv[1:])
