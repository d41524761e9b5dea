"""The facts that a family's config class gives away without building a model."""

import ast
import dataclasses
import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Any

import transformers

from posenc.encodings.rotary.config_family import LAYERS
from posenc.encodings.rotary.config_settings import BASE, SHARE
from posenc.encodings.rotary.config_values import LONGEST, TRAINED
from posenc.encodings.rotary.families import ALL, Pattern
from survey import rotary_setups, tiny
from survey.tiny import Keys

SIZES = ("hidden_size", "num_attention_heads", LAYERS, "head_dim", LONGEST, TRAINED)
# Keys that might bear on position.
SUSPECT = re.compile(r"rope|rotary|pos|window|layer|att|head_d|local|global|chunk|block|interval")
# Keys that cannot, or that the fit varies itself.
INERT = re.compile(
    r"dropout|_eps|bias|heads|token_i|^(use_cache|tie_|output_|rope_parameters|rope_scaling)"
)
BARE = {"rope_type": "default"}


def attempt(name: str, keys: Keys) -> Any:
    """The config with these keys, or None if the family rejects them."""
    try:
        return tiny.configured(name, keys)
    except Exception:
        return None


@cache
def options(name: str) -> Keys:
    """Every key that the config class takes, old spellings too, with its default."""
    cls, found = tiny.config_classes()[name], {}
    for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(cls)))):
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("kwargs.pop", "kwargs.get"):
            key, *default = (getattr(argument, "value", None) for argument in node.args)
            if isinstance(key, str):
                found[key] = next((x for x in default if isinstance(x, (int, float, str))), None)
    common = {field.name for field in dataclasses.fields(transformers.PreTrainedConfig)}
    for field in dataclasses.fields(cls):
        if field.name not in common:
            found[field.name] = None if field.default is dataclasses.MISSING else field.default
    return {key: list(value) if isinstance(value, tuple) else value for key, value in found.items()}


def suspect(name: str, key: str) -> bool:
    """Whether a key might bear on position: by its name, or as a switch that is on or off."""
    default = options(name)[key]
    return not INERT.search(key) and bool(SUSPECT.search(key) or default is True or not default)


def aliases(name: str) -> dict[str, str]:
    """The keys whose value turns up under a more usual name."""
    found: dict[str, str] = {}
    usual = attempt(name, {})
    for alias, stored in tiny.config_classes()[name].attribute_map.items():
        if (alias in SIZES) != (stored in SIZES):
            found |= {stored: alias} if alias in SIZES else {alias: stored}
    for own in (key for key in options(name) if key.startswith(("n_", "num_"))):
        config = attempt(name, {own: 1136})
        taken = [key for key in SIZES if _read(config, key) == 1136 != _read(usual, key)]
        found |= {own: taken[0]} if taken and own not in SIZES else {}
    return found | rotary_setups.ALIASES.get(name, {})


def _read(config: Any, key: str) -> Any:
    try:
        return getattr(config, key, None)
    except Exception:  # it differs from layer to layer
        return config.to_dict().get(key)


def default_sizes(name: str) -> Keys:
    usual = tiny.configured(name, {})
    sizes = {key: _read(usual, key) for key in SIZES}
    wider = attempt(name, {"hidden_size": 2 * sizes["hidden_size"]})
    if wider is not None and _read(wider, "head_dim") != sizes["head_dim"]:
        sizes["head_dim"] = None
    unset = {"head_dim": None} if vars(usual).get("head_dim", 0) is None else {}
    return {key: value for key, value in sizes.items() if value is not None} | unset


def by_kind(config: Any) -> dict[str, Keys]:
    """A config's RoPE settings, for each kind of layer that has any."""
    settings = getattr(config, "rope_parameters", None) or {}
    if any(isinstance(value, dict) for value in settings.values()):
        return {kind: rope for kind, rope in sorted(settings.items()) if isinstance(rope, dict)}
    return {ALL: settings or ({BASE: config.rope_theta} if hasattr(type(config), BASE) else {})}


def written(config: Any, ropes: dict[str, Keys]) -> Keys:
    """The key that gives `config` these settings."""
    if not hasattr(config, "rope_parameters"):
        return {key: value for key, value in ropes[ALL].items() if key == BASE}
    unused = {} if ALL in ropes else dict.fromkeys(config.rope_parameters)
    return {"rope_parameters": ropes.get(ALL, unused | ropes)}


def settings_facts(name: str, keys: Keys) -> Keys:
    """The default RoPE settings, and the old keys that stand in for them."""
    config = tiny.configured(name, keys)
    keys = {key: value for key, value in keys.items() if key != "rope_parameters"}
    usual, kinds = by_kind(attempt(name, keys)), by_kind(config)
    bare = keys | written(config, {kind: dict(BARE) for kind in kinds})
    ropes = {kind: dict(usual.get(kind, {})) for kind in kinds}
    fallbacks = {}
    for kind in kinds:
        filled = {BASE: 10_000.0, **by_kind(attempt(name, bare)).get(kind, {})}
        fallbacks[kind] = {key: filled[key] for key in (BASE, SHARE) if filled.get(key)}

    old_keys: dict[str, Keys] = {kind: {} for kind in kinds}
    spellings = [key for key in {*options(name), BASE, SHARE} if "rope" in key or "rotary" in key]
    marked = ((BASE, 777.0), (SHARE, 0.375))
    for key, (setting, mark), start in product(sorted(spellings), marked, (keys, bare)):
        for kind, rope in by_kind(attempt(name, start | {key: mark})).items():
            if kind in kinds and rope.get(setting) == mark:
                old_keys[kind][key] = setting
                if start is keys and setting in ropes[kind]:
                    fallbacks[kind][setting] = ropes[kind].pop(setting)
    for rope in ropes.values():
        for key in ("rope_type", "type"):
            rope.pop(key, None) if rope.get(key) == "default" else None

    def rope_types(settings: Keys) -> dict[str, Any]:
        found = by_kind(attempt(name, keys | {"rope_scaling": settings}))
        return {kind: rope.get("rope_type") for kind, rope in found.items()}

    linear = rope_types({"rope_type": "linear", "factor": 2.0})
    pairs = [1.0] * (config.hidden_size // _read(config, "num_attention_heads") // 2)
    types = {}
    for own in ("deepseek_yarn", "mrope", "su", "yarn"):
        settings = {"type": own, "factor": 2.0, "short_factor": pairs, "long_factor": pairs}
        meant = rope_types(settings).get(ALL)
        if meant not in (own, None) and (meant == "default") == (own == "mrope"):
            types[own] = meant
    scaled = [kind for kind in kinds if linear.get(kind) in ("linear", *[None] * (kind == ALL))]
    return {
        "has_settings": hasattr(config, "rope_parameters"),
        "ropes": ropes,
        "fallbacks": fallbacks,
        "old_keys": old_keys,
        "scaled": scaled,
        "types": types,
    }


def changes(name: str, keys: Keys) -> Iterator[tuple[str, Any]]:
    """Each key of the family, with other values that it might have."""
    config = attempt(name, keys)
    for key, default in options(name).items():
        derived = _read(config, key)
        value = keys.get(key, derived if default is None and isinstance(derived, list) else default)
        others: list[Any] = []
        if isinstance(value, bool):
            others = [not value]
        elif isinstance(value, (int, float)):
            others = [2 * value or 2, value // 2 or 1, None]
        elif isinstance(value, list):
            others = [value[1:] + value[:1], [1]]
        elif isinstance(value, str):
            others = [None, *_compared_with(name, key), *["nope"] * ("position" in key)]
        elif value is None:
            others = [True, 2, [1], *_compared_with(name, key)]
        yield from ((key, other) for other in others if other != value)


def _compared_with(name: str, key: str) -> list[str]:
    return sorted({value for compared, value in _comparisons(name) if compared == key})


@cache
def _comparisons(name: str) -> list[tuple[str, str]]:
    cls = tiny.config_classes()[name]
    files = (inspect.getmodule(x) for x in (cls, rotary_setups.model_class(name)))
    source = "".join(inspect.getsource(file) for file in files if file)
    return re.findall(r'\b(\w+) (?:==|!=) "(\w+)"', source)


def marks_of(config: Any, key: str) -> list[Any] | None:
    listed = getattr(config, key, None)
    return listed and [x if isinstance(x, str) else int(bool(x)) for x in listed]


def fitted_cycle(samples: list[list[Any]]) -> Keys | None:
    """The simplest pattern that gives all these lists, of which the first is the longest."""
    longest = samples[0]
    for period, first, last, backwards in product(range(1, 13), (0, 1), (0, 1), (False, True)):
        line = longest[::-1] if backwards else longest
        if len(line) >= 2 * period:
            pattern: Keys = {
                "cycle": line[period : 2 * period],
                "backwards": backwards,
                "first": longest[0] if first else None,
                "last": longest[-1] if last else None,
            }
            if all(Pattern(**pattern).marks(len(marks)) == marks for marks in samples):
                return {k: v for k, v in pattern.items() if v is not None and v is not False}
    return None


def pattern(name: str, keys: Keys, key: str) -> Keys:
    """How the config class makes the list `key`."""
    keys = {k: value for k, value in keys.items() if k not in (key, LAYERS)}
    usual = marks_of(attempt(name, keys), key)
    if not usual:
        return {"cycle": []}
    counts = (61, len(usual), 9, 8, 7, 2, 1)
    samples = [marks_of(attempt(name, keys | {LAYERS: count}), key) for count in counts]
    found = fitted_cycle([marks for marks in samples if marks])
    fixed: Keys = {} if found else {LAYERS: len(usual)}
    found = found or {"cycle": usual}
    if "last" in found:
        listed = marks_of(
            attempt(name, keys | {key: [usual[0]] * (len(usual) - 1) + [found["last"]]}), key
        )
        moved = marks_of(attempt(name, keys | {key: listed and listed[::-1]}), key)
        found |= {"insists": True} if moved and moved[-1] == found["last"] != usual[0] else {}
    for other, value in changes(name, keys):
        # Switching a key off is left to the trials, which then fit the pattern anew.
        if value is None or isinstance(value, float) or not suspect(name, other):
            continue
        marks = marks_of(attempt(name, keys | {other: value}), key)
        if other == key or not marks or marks == usual or len(marks) != len(usual):
            continue
        periodic = type(value) is int and len(set(found["cycle"])) == 2
        if value == [1] and len({*marks}) == 2 and marks.count(marks[1]) == 1:
            found |= {"indices_key": other, "indexed": marks[:2]}
        elif periodic and marks == Pattern(**found).marks(len(usual), value):
            found["period_key"] = other
        else:
            fixed[other] = keys.get(other, options(name)[other])
    fixed.pop(found.get("period_key", ""), None)
    return found | ({"fixed": fixed} if fixed else {})
