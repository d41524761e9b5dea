"""Change a family's config in every way that might matter, and see that we still read it right."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

from posenc.encodings.rotary.config import recipe
from posenc.encodings.rotary.config_family import in_family
from posenc.encodings.rotary.config_layers import KINDS_KEY, layers_of
from posenc.encodings.rotary.config_scaling import HARMLESS, MULTIMODAL
from posenc.encodings.rotary.config_settings import BASE, SHARE
from posenc.encodings.rotary.config_values import LONGEST, TRAINED
from posenc.encodings.rotary.families import Family
from survey import rotary_configs as configs
from survey import rotary_trials as trials
from survey.rotary_fit import WINDOW_KEYS, fit
from survey.rotary_trials import REFUSED, WRONG, WRONG_WINDOW, Trial
from survey.tiny import Keys


def with_scalings(family: Family, first: Trial) -> Family:
    """Keep the scalings that the family applies just as we do."""
    model = in_family(first.name, family, json.loads(first.config.to_json_string()))
    dims = [recipe(model, x)[1]["dim"] for x in layers_of(model) if x.role == "rotary"]
    spelled = {"head_dim": layers_of(model)[0].head_dim}
    works = {rope.get("rope_type", "default") for rope in configs.by_kind(first.config).values()}
    for kind, keys in _scaled(first, dims[0] // 2) if dims and family.has_settings else ():
        # Transformers fails to scale some families unless head_dim is spelled out.
        trial = trials.attempt(first.name, keys) or trials.attempt(first.name, keys | spelled)
        if trial and trials.is_read(replace(family, scalings=[kind]), trial):
            works.add(kind)
    return replace(family, scalings=sorted(works - {"default"}))


def _scaled(first: Trial, pairs: int) -> Iterator[tuple[str, Keys]]:
    lists = {"short_factor": [1.5] * pairs, "long_factor": [1 + i / 4 for i in range(pairs)]}
    tried: dict[str, Keys] = {
        "alpha": {"rope_type": "dynamic", "factor": 1.0, "alpha": 30.0},
        "dynamic": {"factor": 3.0},
        "linear": {"factor": 3.0},
        "llama3": {"factor": 8.0, TRAINED: 64, "low_freq_factor": 1.0, "high_freq_factor": 4.0},
        "longrope": {"factor": 4.0, TRAINED: 16, **lists},
        "proportional": {SHARE: 0.5},
        "yarn": {"factor": 4.0, TRAINED: 64},
    }
    for kind, settings in tried.items():
        ropes = {}
        for layers, rope in configs.by_kind(first.config).items():
            kept = (HARMLESS | MULTIMODAL) - ({SHARE} if "proportional" in rope.values() else set())
            ropes[layers] = {key: rope[key] for key in rope if key in kept}
            ropes[layers] |= {BASE: 50.0, "rope_type": kind, **settings}
        keys = first.keys | configs.written(first.config, ropes)
        if TRAINED in settings and TRAINED in configs.options(first.name):
            keys[TRAINED] = settings[TRAINED]
        yield kind, keys | ({LONGEST: 16} if kind == "dynamic" else {})


def with_switches(family: Family, first: Trial) -> Family:
    """Change each key in turn. Where our reader then errs, learn the change or else refuse it."""
    options = configs.options(first.name)
    switches: list[Any] = []
    defaults: Keys = {}
    fixed, fixed_for_windows = dict(family.fixed), {}
    at_first = max(trials.verdicts(family, first))
    for key, value, trial in _changed(first):
        usual, worst = first.keys.get(key, options[key]), max(trials.verdicts(family, trial))
        if worst <= at_first and worst != REFUSED:
            continue
        switch = isinstance(value, str) or value is None or type(usual) is bool
        if switch and (other := _refitted(family, trial)):
            facts = {k: v for k, v in asdict(other).items() if v != asdict(family)[k]}
            defaults |= facts.pop("defaults", {})
            switches += [[key, value, facts]] if facts else []
        elif worst == WRONG_WINDOW:
            fixed_for_windows[key] = usual
        elif worst == WRONG and switch:
            switches.append([key, value, None])
        if worst == WRONG and (not switch or isinstance(usual, str)):
            fixed[key] = usual
    read = [*fixed, *fixed_for_windows, *(switch[0] for switch in switches)]
    for facts in (asdict(family), *(switch[2] or {} for switch in switches)):
        read += [key for x in facts.get("patterns", {}).values() for key in x.get("fixed", ())]
    defaults |= {key: options[key] for key in read if options.get(key) is not None}
    return replace(
        family,
        defaults={**defaults, **family.defaults},
        switches=switches,
        fixed=fixed,
        fixed_for_windows=fixed_for_windows,
    )


def _changed(first: Trial) -> Iterator[tuple[str, object, Trial]]:
    """Each switch and each suspect key, with one value of every type that runs."""
    done = set()
    for key, value in configs.changes(first.name, first.keys):
        sort = value if isinstance(value, str) else type(value)
        if not configs.suspect(first.name, key) or (key, sort) in done:
            continue
        keys = first.keys | {key: value}
        trial = trials.attempt(first.name, keys)
        if trial is None and value is None and WINDOW_KEYS.fullmatch(key):
            trial = trials.attempt(
                first.name, keys | {KINDS_KEY: ["full_attention"] * len(first.layers)}
            )
        if trial:
            done.add((key, sort))
            yield key, value, trial


def _refitted(family: Family, trial: Trial) -> Family | None:
    """The family as it is in this trial, or None if no facts fit."""
    other, seen = fit(trial)
    if "rotary" not in other.roles.values():
        roles: Keys = {"role_key": other.role_key, "roles": other.roles, "patterns": other.patterns}
        other, seen = replace(family, windows=other.windows, **roles), [trial]
    other = replace(other, scalings=family.scalings)
    fits = trials.is_read(other, trial)
    return other if fits and all(max(trials.verdicts(other, x)) <= REFUSED for x in seen) else None
