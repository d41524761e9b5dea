"""Write the table that `Rotary.from_config` reads, checking it against each family's own code.

Run `python -m survey.rotary` in `scripts`, with the names of some families to redo only those.
"""

import json
import re
import sys
import warnings
from dataclasses import asdict
from typing import Any

import transformers

from posenc.encodings.rotary.config_family import LAYERS
from posenc.encodings.rotary.config_settings import BASE
from posenc.encodings.rotary.families import TABLE, Family, Wrapper
from survey import rotary_configs as configs
from survey import rotary_setups, tiny
from survey import rotary_trials as trials
from survey.rotary_changes import with_scalings, with_switches
from survey.rotary_fit import WINDOW_KEYS, fit
from survey.rotary_trials import REFUSED, Trial
from survey.rotary_wrappers import wrapper
from survey.tiny import Keys

FEW_LAYERS = 8
DEPTH = re.compile(r"num_hidden_layers|num_blocks|depth")


class Unread(Exception):
    """No facts make our reader agree with the family's code."""


def uses_rope(name: str) -> bool:
    """Whether this family reads tokens, and has a model of its own that rotates."""
    config = configs.attempt(name, {})
    if config is None or "vocab_size" not in configs.options(name):
        return False
    model = rotary_setups.model_class(name)
    about_rope = any(re.search("rope|rotary", key) for key in configs.options(name))
    return (
        about_rope
        and model is not None
        and model.main_input_name == "input_ids"
        and name not in rotary_setups.NOT_TEXT
    )


def small_keys(name: str) -> Keys:
    defaults = tiny.configured(name, {}).to_dict()
    keys = tiny.sizes(defaults)
    for key, tower in defaults.items():
        if isinstance(tower, dict) and "model_type" in tower:  # vision or audio, which is not run
            depths = {k: 1 for k, n in tower.items() if DEPTH.fullmatch(k) and type(n) is int}
            keys[key] = tower | tiny.sizes(tower) | depths
    return keys | rotary_setups.KEYS.get(name, {})


def first_trial(name: str) -> Trial:
    """A few layers, with windows narrow enough to see."""
    windows = [key for key in configs.options(name) if WINDOW_KEYS.fullmatch(key)]
    keys = small_keys(name) | dict(zip(windows, (10, 14, 18), strict=False))
    own = {
        usual: key for key, usual in configs.aliases(name).items() if key in configs.options(name)
    }
    return trials.attempt(name, {own.get(LAYERS, LAYERS): FEW_LAYERS} | keys) or trials.run(
        name, keys
    )


def survey(name: str) -> Family:
    first = first_trial(name)
    family, seen = fit(first)
    if min(trials.verdicts(family, first)) < REFUSED:
        family = with_switches(with_scalings(family, first), first)
    if not trials.is_read(family, first):
        raise Unread("no facts fit its default config")
    # Old spellings, and all its layers with their real windows, which the fit has not seen.
    older = ({BASE: 70.0}, {"rope_scaling": {"rope_type": "linear", "factor": 3.0}})
    unseen = [*(first.keys | keys for keys in older), small_keys(name)]
    for trial in (*seen, *filter(None, (trials.attempt(name, keys) for keys in unseen))):
        if max(trials.verdicts(family, trial)) > REFUSED:
            raise Unread(f"we would misread {trial.keys}")
    return family


def compact(facts: Family | Wrapper, plain: Family | Wrapper) -> Keys:
    """The facts that are not the usual ones."""
    found, usual = (json.loads(json.dumps(asdict(x))) for x in (facts, plain))
    return {key: value for key, value in found.items() if value != usual[key]}


def write(table: dict[str, Any]) -> None:
    """One family a line, so that a change shows as one line of a diff."""
    parts = []
    for part, rows in table.items():
        lines = (f"  {json.dumps(name)}: {json.dumps(rows[name])}" for name in sorted(rows))
        parts.append(f' "{part}": {{\n' + ",\n".join(lines) + "\n }")
    TABLE.write_text("{\n" + ",\n".join(parts) + "\n}\n", encoding="utf-8")


def main(names: list[str]) -> None:
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    table = json.loads(TABLE.read_bytes())
    families, unread = (table["families"], table["unread"]) if names else ({}, {})
    for name in filter(uses_rope, names or tiny.config_classes()):
        unread.pop(name, None)
        try:
            families[name] = compact(survey(name), Family())
            print(name, flush=True)
        except Exception as error:
            families.pop(name, None)
            unread[name] = rotary_setups.REASONS.get(name, "its RoPE could not be checked")
            print(f"{name} is not read: {error!r:.300}", flush=True)
    known = {*families, *unread}
    found = {name: wrapper(name, known) for name in tiny.config_classes() if name not in known}
    wrappers = {name: compact(x, Wrapper((), "")) for name, x in found.items() if x}
    write({"families": families, "wrappers": wrappers, "unread": unread})
    read = sum("rotary" in Family(**facts).roles.values() for facts in families.values())
    print(
        f"transformers {transformers.__version__}: {read} of {read + len(unread)} text families "
        f"with RoPE are read, and {len(wrappers)} models around a language model"
    )


if __name__ == "__main__":
    main(sys.argv[1:])
