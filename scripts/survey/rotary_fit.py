"""Find the facts with which our reader agrees with a family's own code."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

from posenc.encodings.rotary.config_family import COMMON_KEYS
from posenc.encodings.rotary.config_layers import KINDS_KEY
from posenc.encodings.rotary.config_settings import BASE, SHARE
from posenc.encodings.rotary.families import ALL, Family
from posenc.encodings.rotary.rope import KINDS
from posenc.encodings.waves import LAYOUTS
from survey import rotary_configs as configs
from survey import rotary_setups
from survey import rotary_trials as trials
from survey.rotary_trials import Trial
from survey.tiny import Keys

WINDOW_KEYS = re.compile(r"sliding_window(_size)?|local_attention|attention_(window|chunk)_size")
ROLE_KEYS = ("no_rope_layers", "layer_rope_theta", KINDS_KEY, "layers_block_type")
MARKS = ("full_attention", "sliding_attention", "linear_attention", "chunked_attention", "conv")
HEAD_KEYS = (("head_dim",), ("qk_nope_head_dim", "qk_rope_head_dim"), ())
UNLISTED = "the order of layers"  # stands for a list where the family keeps none


def with_settings(trial: Trial, **changes: Any) -> Keys:
    """The trial's keys with these RoPE settings, and a base that lets every pair move visibly."""
    ropes = {
        kind: {**rope, BASE: 50.0 * number, **changes}
        for number, (kind, rope) in enumerate(configs.by_kind(trial.config).items(), start=1)
    }
    return trial.keys | configs.written(trial.config, ropes)


def fit(first: Trial) -> tuple[Family, list[Trial]]:
    """The family, and the trials that it was fitted to."""
    name, keys, options = first.name, first.keys, configs.options(first.name)
    family = Family(
        defaults=configs.default_sizes(name),
        aliases=configs.aliases(name),
        keys=sorted({key for key in options if re.search("rope|rotary", key)} - COMMON_KEYS),
        fixed=rotary_setups.UNSEEN.get(name, {}),
        **configs.settings_facts(name, keys),
    )
    lists = [first, *_runs(name, _other_lists(first))]
    family = _with_windows(_with_roles(family, lists), lists)
    seen = [*lists, *_runs(name, _other_shapes(first))]

    def badness(candidate: Family) -> tuple[int, ...]:
        if (
            max(found := trials.verdicts(candidate, first)) == trials.WRONG
            or min(found) == trials.REFUSED
        ):
            return (len(seen) * 2 + 1,)
        every = [x for trial in seen for x in trials.verdicts(candidate, trial)]
        return every.count(trials.WRONG), every.count(trials.REFUSED)

    family = min(_geometries(family, first), key=badness)
    # In some families only part of the code heeds a head_dim, which they do not declare.
    if any(
        x.keys.get("head_dim") == 32 and trials.WRONG in trials.verdicts(family, x) for x in seen
    ):
        family = replace(family, fixed={**family.fixed, "head_dim": keys.get("head_dim")})
    return family, seen


def _runs(name: str, many: Iterator[Keys]) -> list[Trial]:
    return [trial for keys in many if (trial := trials.attempt(name, keys))]


def _other_lists(first: Trial) -> Iterator[Keys]:
    for key in ROLE_KEYS:
        if key in configs.options(first.name) and (usual := getattr(first.config, key)):
            marks = MARKS if isinstance(usual[0], str) else (0, 1 if key == ROLE_KEYS[0] else 300.0)
            for mark in marks:
                yield first.keys | {key: [usual[0], mark, *usual[2:]]}


def _other_shapes(first: Trial) -> Iterator[Keys]:
    yield with_settings(first)
    kinds = configs.by_kind(first.config)
    bare = {kind: {**configs.BARE, BASE: 90.0} for kind in kinds}
    yield first.keys | configs.written(first.config, bare)
    sections = {"mrope_section": [n // 2 for n in first.sections]} if first.sections else {}
    share = max(rope.get(SHARE, 1) for rope in kinds.values()) / 2
    yield with_settings(first, **{SHARE: share}, **sections)
    if first.sections:
        a, b, c, *rest = first.sections
        yield with_settings(first, mrope_section=[a - 2, b - 2, c + 4, *rest])
    for key in {"qk_rope_head_dim", "rotary_dim"} & configs.options(first.name).keys():
        yield first.keys | {key: 32}
    if "head_dim" not in configs.aliases(first.name).values():
        yield first.keys | {"head_dim": 32}
    yield first.keys | {"hidden_size": first.config.hidden_size * 2}


def _with_roles(family: Family, lists: list[Trial]) -> Family:
    """Find the list that says which layers rotate."""
    first = lists[0]
    name, present = first.name, [key for key in ROLE_KEYS if configs.marks_of(first.config, key)]
    present = [key for key in present if key in configs.options(name)]
    patterns = {key: configs.pattern(name, first.keys, key) for key in present}
    for key in present:
        pairs = {
            (str(mark), trial.role(layer))
            for trial in lists
            for layer, mark in enumerate(
                (configs.marks_of(trial.config, key) or [])[: len(trial.layers)]
            )
        }
        if len(roles := dict(sorted(pairs))) == len(pairs):
            kept = {k: patterns[k] for k in patterns if k in (key, KINDS_KEY)}
            return replace(family, role_key=key, roles=roles, patterns=kept)
    seen = [first.role(layer) for layer in range(len(first.layers))]
    if len(set(seen)) == 1:
        return replace(family, roles={ALL: seen[0]}, patterns=patterns)
    found = configs.fitted_cycle([seen]) or {"cycle": []}
    for key in configs.options(name):
        indices: Any = getattr(first.config, key, None)
        for role in set(seen) if isinstance(indices, list) else ():
            if [i for i, x in enumerate(seen) if x == role] == [
                i for i in indices if type(i) is int and i < len(seen)
            ]:
                (other,) = set(seen) - {role}
                found = {"cycle": [other], "indices_key": key, "indexed": [other, role]}
                family = replace(
                    family,
                    defaults={**family.defaults, key: getattr(configs.attempt(name, {}), key)},
                )
    roles = {role: role for role in sorted(set(seen))}
    return replace(family, role_key=UNLISTED, roles=roles, patterns=patterns | {UNLISTED: found})


def _with_windows(family: Family, lists: list[Trial]) -> Family:
    first = lists[0]
    sizes = {
        key: value for key, value in first.keys.items() if WINDOW_KEYS.fullmatch(key) and value
    }
    rules = {
        value // divisor + addend: [key, divisor, addend]
        for divisor, addend, (key, value) in product((2, 1), (1, 0), sizes.items())
    }
    windows: Keys = {}
    chunks = {}
    for trial in lists:
        listed = configs.marks_of(trial.config, KINDS_KEY) if KINDS_KEY in family.patterns else None
        for layer in (layer for layer, seen in enumerate(trial.layers) if seen):
            kind, (window, chunk) = listed[layer] if listed else ALL, trial.sight(layer)
            rule = rules.get(window, window and "unknown")
            windows[kind] = rule if windows.get(kind, rule) == rule else "unknown"
            if chunk:
                chunks[kind] = next(key for key, value in sizes.items() if value == chunk)
    windows = {kind: windows[kind] for kind in sorted(windows) if kind != ALL or windows[kind]}
    used = [*chunks.values(), *(rule[0] for rule in windows.values() if isinstance(rule, list))]
    defaults = {key: configs.options(first.name)[key] for key in used}
    return replace(family, windows=windows, chunks=chunks, defaults={**family.defaults, **defaults})


def _geometries(family: Family, first: Trial) -> Iterator[Family]:
    options = configs.options(first.name)
    if "global_head_dim" in options:
        defaults = {**family.defaults, "global_head_dim": options["global_head_dim"]}
        family = replace(family, wide={"full_attention": "global_head_dim"}, defaults=defaults)
    kinds: list[Keys] = [{"variant": kind} for kind in ("plain", "trailing", "clockwise")]
    if first.sections:
        kinds = [
            {"variant": kind, "sections": first.sections, "round_robin": dealt}
            for kind, dealt in product(KINDS, (False, True))
            if "multimodal" in kind
        ]
    heads = [{"head_keys": keys} for keys in HEAD_KEYS if len(keys) < 2 or keys[0] in options]
    dims = [None, *(key for key in ("qk_rope_head_dim", "rotary_dim") if key in options)]
    # Without a share among its settings, a family's code may fall back on its usual one.
    usual = {
        kind: {**{k: v for k, v in family.ropes[kind].items() if k == SHARE}, **fallback}
        for kind, fallback in family.fallbacks.items()
    }
    fallbacks = [family.fallbacks, *([usual] if usual != family.fallbacks else [])]
    by_layer = (False, True)[: 1 + (family.role_key == "layer_rope_theta")]
    for layout, kind, head, dim_key, shares, fallback, own_base in product(
        LAYOUTS, kinds, [*heads, {"stretch": 2}], dims, (False, True), fallbacks, by_layer
    ):
        read = [key for key in (*head.get("head_keys", ()), dim_key) if key and key != "head_dim"]
        defaults = {**family.defaults, **{k: options[k] for k in read if options[k] is not None}}
        yield replace(
            family,
            **kind | head,
            layout=layout,
            dim_key=dim_key,
            shares=shares,
            fallbacks=fallback,
            base_by_layer=own_base,
            defaults=defaults,
        )
