"""Look a config up in the table: which case of its family it is, and with what sizes."""

import math
from dataclasses import replace
from typing import Any

from posenc import validate
from posenc.encodings.rotary.config_values import Config
from posenc.encodings.rotary.families import FAMILIES
from posenc.hf.inspection.guards import first_doubt, has_rope, limit_is_open
from posenc.hf.inspection.limits import longest
from posenc.hf.inspection.rope import rope_defaults, rope_schemes
from posenc.hf.inspection.table import Values, spelling, table
from posenc.hf.inspection.trained import with_trained_length
from posenc.hf.inspection.windows import WINDOW_KEYS, windows
from posenc.hf.parts import Part, Scheme, unknown

MOST_LAYERS = 10_000
# A family with RoPE that could not be built small. Its config can be read, but its limit is open.
UNTRIED_ROPE = {
    "name": "text",
    "unit": "tokens",
    "layers": ["num_hidden_layers"],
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
    only_rope = has_rope(case) and len(case["parts"]) == 1  # its reader has guards of its own
    if not only_rope and (doubt := first_doubt(values)):
        return (unknown_part(config, doubt),)
    rope = rope_schemes(config, outer_defaults) if has_rope(case) else []
    parts = [_part(line, values, rope, len(case["parts"])) for line in case["parts"]]
    # Where switches choose the schemes, a config without them gets the family's own choice.
    assumed = ("schemes",) if entry["cases"][1:] and not any(map(values.given, switches)) else ()
    return tuple(replace(part, defaults=part.defaults + assumed) for part in parts)


def unknown_part(config: Config, scheme: Scheme) -> Part:
    name = config.get("model_type")
    family = name if isinstance(name, str) else None
    return Part("model", "tokens", (scheme,), limit_known=False, family=family)


def _part(line: Config, values: Values, rope: list[Scheme], stacks: int) -> Part:
    """Fill in one stack's line of the table with a config's numbers."""
    schemes: list[Scheme] = []
    depth_key = next((key for key in line["layers"] if values.get(key) is not None), None)
    for scheme in line["schemes"]:
        schemes += rope if scheme.get("where") == "config" else [_scheme(scheme, values, depth_key)]
    rule, key = line["limit"], line["length"]
    part = Part(
        line["name"],
        line["unit"],
        tuple(schemes),
        family=values.config["model_type"],
        depth=sum(len(s.layers or ()) for s in rope) or len(_layers(values, depth_key)) or None,
        length_key=key and (values.key(key),),
        defaults=("layers",) if depth_key and not values.given(depth_key) else (),
    )
    if found := windows(values, part.name, part.depth or 0):
        assumed = () if any(map(values.given, WINDOW_KEYS)) else ("windows",)
        part = replace(part, windows=found, defaults=part.defaults + assumed)
    if all(scheme.kind == "unknown" for scheme in schemes):
        return replace(part, limit_known=False)
    if limit_is_open(values, rule):
        part, line = replace(part, limit_known=False), {**line, "limit": "unknown"}
    elif isinstance(rule, dict):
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
        elif type(value := values.get(key)) in (int, float) and 0 < value < math.inf:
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
