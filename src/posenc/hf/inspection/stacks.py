"""Look a config up in the table: which case of its family it is, and with what sizes."""

import re
from dataclasses import replace
from typing import Any

from posenc import validate
from posenc.encodings.rotary.config_values import Config, as_mapping
from posenc.encodings.rotary.families import FAMILIES
from posenc.hf.inspection.limits import longest
from posenc.hf.inspection.rope import rope_defaults, rope_schemes
from posenc.hf.inspection.table import Values, spelling, table
from posenc.hf.inspection.trained import with_trained_length
from posenc.hf.inspection.windows import WINDOW_KEYS, windows
from posenc.hf.parts import Part, Scheme, unknown

MOST_LAYERS = 10_000
# Keys by which a fork, or an older transformers, asks for a scheme that the family's code lacks.
OTHER_SCHEME = r"position_embeddings?_type|(use_)?(alibi|rotary|rope)(_\w+)?|relative_attention"
# A family with RoPE that could not be built small. Its config can be read, but its limit is open.
UNTRIED_ROPE = {
    "name": "text",
    "unit": "tokens",
    "layers": [],
    "schemes": [{"kind": "rotary", "where": "config"}],
    "limit": "unknown",
    "length": "max_position_embeddings",
}


def stacks_of(config: Config, outer_defaults: Config) -> tuple[Part, ...]:
    """The one stack of a model without towers, or its encoder and decoder."""
    name = config.get("model_type")
    if not isinstance(name, str) or not name:
        return (unknown_part(config, unknown("no type")),)
    if name not in table() and name not in FAMILIES:
        return (unknown_part(config, unknown("unlisted", name)),)
    entry = table().get(name, {"cases": [{"when": [[]], "parts": [UNTRIED_ROPE]}]})
    defaults = {**rope_defaults(name), **entry.get("defaults", {}), **outer_defaults}
    values = Values(config, defaults, entry.get("aliases", {}))

    switches = entry.get("switches", [])
    chosen = [spelling(values.get(key)) for key in switches]
    case = next((case for case in entry["cases"] if chosen in case["when"]), None)
    if case is None:
        usual = entry["cases"][0]["when"][0]
        odd = [f"{k}={v!r}" for k, v, u in zip(switches, chosen, usual, strict=True) if v != u]
        return (unknown_part(config, unknown("switch", ", ".join(odd))),)
    if not _has_rope(case):  # the reader of RoPE has guards of its own
        if code := own_code(config):
            return (unknown_part(config, unknown("own code", code)),)
        if switch := _foreign_switch(config, defaults):
            return (unknown_part(config, unknown("switch", switch)),)
    return tuple(_part(line, values, len(case["parts"])) for line in case["parts"])


def unknown_part(config: Config, scheme: Scheme) -> Part:
    name = config.get("model_type")
    family = name if isinstance(name, str) else None
    return Part("model", "tokens", (scheme,), limit_known=False, family=family)


def own_code(config: Config) -> str | None:
    """The repository's own model class, if the config names one."""
    named = as_mapping("auto_map", config.get("auto_map") or {})
    return next((str(code) for auto, code in named.items() if "AutoModel" in str(auto)), None)


def _has_rope(case: Config) -> bool:
    return any(s.get("where") == "config" for part in case["parts"] for s in part["schemes"])


def _foreign_switch(config: Config, defaults: Config) -> str | None:
    for key, value in config.items():
        asks = re.fullmatch(OTHER_SCHEME, str(key)) and value and value != "absolute"
        if asks and key not in defaults:
            return f"{key}={value!r}"
    return None


def _part(line: Config, values: Values, stacks: int) -> Part:
    """Fill in one stack's line of the table with a config's numbers."""
    schemes: list[Scheme] = []
    depth_key = next((key for key in line["layers"] if values.get(key) is not None), None)
    for scheme in line["schemes"]:
        if scheme.get("where") == "config":
            schemes += rope_schemes(values)
        else:
            schemes.append(_scheme(scheme, values, depth_key))
    rule, key = line["limit"], line["length"]
    part = Part(
        line["name"],
        line["unit"],
        tuple(schemes),
        family=values.config["model_type"],
        depth=len({*_layers(values, depth_key)}.union(*(s.layers or () for s in schemes))) or None,
        length_key=key and (values.key(key),),
        limit_known=rule != "unknown",
        defaults=("layers",) if depth_key and not values.given(depth_key) else (),
    )
    if found := windows(values, part.name, part.depth or 0):
        assumed = () if any(map(values.given, WINDOW_KEYS)) else ("windows",)
        part = replace(part, windows=found, defaults=part.defaults + assumed)
    if all(scheme.kind == "unknown" for scheme in schemes) or _is_oblong(values, rule):
        return replace(part, limit_known=False)
    if isinstance(rule, dict):
        part = replace(
            part,
            max_length=validate.whole(f"the length that {key} leaves", longest(rule, values.whole)),
            exact=rule.get("exact", False),
            interpolates=rule.get("interpolates", False),
            defaults=part.defaults + (() if values.given(key) else ("max_length",)),
        )
    # Of Whisper's two tables, `extend` changes the one for tokens.
    return with_trained_length(part, line, values, extendable=stacks == 1 or part.unit == "tokens")


def _scheme(line: Config, values: Values, depth_key: str | None) -> Scheme:
    if line["kind"] == "unknown":
        return unknown("unidentified")
    if line["where"] == "no attention":
        return Scheme("none", settings={"attention": False})
    settings: dict[str, Any] = {}
    keys = line.get("settings", {})
    for name, key in keys.items():
        if not isinstance(key, str):
            settings[name] = key  # the family's code fixes it
        elif isinstance(value := values.get(key), (int, float)) and value > 0:
            settings[name] = value
    assumed = [n for n in settings if isinstance(keys[n], str) and not values.given(keys[n])]
    layers = _layers(values, depth_key) if line["where"] == "layers" else None
    return Scheme(line["kind"], layers, settings, tuple(assumed))


def _layers(values: Values, key: str | None) -> tuple[int, ...]:
    if key is None:
        return ()
    depths = values.get(key)
    stages = depths if isinstance(depths, (list, tuple)) else [depths]
    depth = sum(validate.whole(key, stage, least=0) for stage in stages)
    if depth > MOST_LAYERS:
        raise ValueError(f"{key} must be at most {MOST_LAYERS:,}, got {depth}")
    return tuple(range(depth))


def _is_oblong(values: Values, rule: Any) -> bool:
    """Whether the limit would need two numbers, a height and a width."""
    keys = [rule["key"], rule.get("patch", "")] if isinstance(rule, dict) else []
    return any(isinstance(v := values.get(k), (list, tuple)) and v[:1] != v[1:] for k in keys)
