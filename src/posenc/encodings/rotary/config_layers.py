"""What each layer of a Hugging Face model does: whether it rotates, and how far it looks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from posenc import validate
from posenc.encodings.rotary.config_family import LAYERS, Model, differing, language_model
from posenc.encodings.rotary.config_values import Config, as_mapping, size
from posenc.encodings.rotary.families import ALL, Pattern

KINDS_KEY, MOST_LAYERS, WIDEST_HEAD = "layer_types", 10_000, 65_536


class Layer(NamedTuple):
    role: str  # "rotary"; "none", for attention without an encoding; or "no attention"
    kind: str  # which of the family's RoPE settings it takes
    head_dim: int
    base: float | None  # if the layer has one of its own
    window: int | str | None  # the keys seen on one side, its own included; or "unknown"
    chunk: int | None


def read_layers(config: Any) -> list[Layer]:
    return layers_of(language_model(config))


def layers_of(model: Model) -> list[Layer]:
    name, family, config = model
    count = size(LAYERS, config.get(LAYERS))
    if count > MOST_LAYERS:
        raise ValueError(f"num_hidden_layers must be at most {MOST_LAYERS:,}, got {count:,}")
    nested, unsure = ALL not in family.ropes, bool(differing(config, family.fixed_for_windows))
    kinds = _marks(model, KINDS_KEY if KINDS_KEY in family.patterns else None, count)
    marks = kinds if family.role_key == KINDS_KEY else _marks(model, family.role_key, count)
    alike = {*family.roles.values()} == {"rotary"}
    if (kinds is None and (nested or family.wide)) or (marks is None and not alike):
        raise ValueError(
            f"the config does not list the layers of {name!r}, and their order is not the usual "
            "one. Pass AutoConfig.from_pretrained(...), which lists them"
        )
    unsure |= kinds is None  # the list then decides only the windows
    kinds, marks = kinds or [ALL] * count, marks or [next(iter(family.roles))] * count
    bases = config.get(family.role_key or "") if family.base_by_layer else None
    own = _own_settings(model)

    given = as_mapping("rope_parameters", config.get("rope_parameters") or {})
    if nested and (unread := {kind for kind in kinds if given.get(kind)} - {*family.ropes}):
        raise ValueError(
            f"rope_parameters for {sorted(unread)} are not supported; set them to None"
        )

    layers = []
    for index, (mark, kind) in enumerate(zip(marks, kinds, strict=True)):
        role = family.roles.get(mark if isinstance(mark, str) else str(int(bool(mark))))
        if alike and mark in ("full_attention", "sliding_attention"):
            role = "rotary"
        if role is None or (nested and role == "rotary" and kind not in family.ropes):
            raise ValueError(
                f"{family.role_key or KINDS_KEY} of {name!r} must list one of "
                f"{sorted(family.roles if role is None else family.ropes)} for layer {index}"
            )
        here = {**config, **own.get(index, {})}
        if kind in family.wide and "per_layer_config" not in config:
            here["head_dim"] = config[family.wide[kind]]
        window = "unknown" if unsure else _window(model, here, kind)
        chunk_key = family.chunks.get(kind, "")
        layers.append(
            Layer(
                role,
                kind if nested else ALL,
                _head_dim(model, here),
                bases[index] if bases else None,
                None if role == "no attention" else window,
                None if config.get(chunk_key) is None else size(chunk_key, config[chunk_key]),
            )
        )
    return layers


def _marks(model: Model, key: str | None, count: int) -> Sequence[Any] | None:
    """The list under `key`, or what the family makes in its place, if that is known."""
    _, family, config = model
    if key is None:
        return [ALL] * count
    pattern = Pattern(**family.patterns[key])
    indices = config.get(pattern.indices_key or "")
    if isinstance(indices, (list, tuple)) and not config.get(key):
        return [pattern.indexed[layer in indices] for layer in range(count)]
    if listed := config.get(key):
        plain = isinstance(listed, (list, tuple)) and len(listed) >= count
        if not plain or not all(isinstance(mark, (str, int, float)) for mark in listed):
            raise ValueError(f"{key} must list a mark for each of {count} layers, got {listed!r}")
        return [*listed[: count - 1], pattern.last if pattern.insists else listed[count - 1]]
    if not pattern.cycle:
        raise ValueError(f"the config must give {key}")
    for other in differing(config, pattern.fixed):
        # Llama 4's list follows another list, which its configs give but leave as usual.
        usual = family.patterns.get(other)
        if usual is None or config[other] != Pattern(**usual).marks(count):
            return None
    period = config.get(pattern.period_key or "")
    return pattern.marks(count, None if period is None else size(str(pattern.period_key), period))


def _own_settings(model: Model) -> dict[int, Config]:
    listed = as_mapping("per_layer_config", model.config.get("per_layer_config") or {})
    if not all(str(layer).isdecimal() for layer in listed):
        raise ValueError(f"per_layer_config must be keyed by layer numbers, got {[*listed]!r:.60}")
    own = {int(layer): as_mapping("per_layer_config", keys) for layer, keys in listed.items()}
    read = {"num_key_value_heads", *(["head_dim"] if model.family.wide else [])}
    if unread := {key for keys in own.values() for key in keys} - read:
        raise ValueError(
            f"{sorted(unread)} not supported in per_layer_config of {model.name!r}. For one layer, "
            "move its keys to the top, and remove per_layer_config"
        )
    return own


def _head_dim(model: Model, config: Config) -> int:
    keys = model.family.head_keys
    if keys and all(config.get(key) is not None for key in keys):
        width = sum(validate.whole(key, config[key], least=0) for key in keys)
    else:
        width = model.family.stretch * size("hidden_size", config.get("hidden_size"))
        width //= size("num_attention_heads", config.get("num_attention_heads"))
    if width > WIDEST_HEAD:
        raise ValueError(f"a head must be at most {WIDEST_HEAD:,} wide, got {width:,}")
    return width


def _window(model: Model, config: Config, kind: str) -> int | str | None:
    rule = model.family.windows.get(kind, None if kind == ALL else "unknown")
    if rule is None or rule == "unknown":
        return rule
    key, divisor, addend = rule
    if config.get(key) is None:
        return None
    return config[key] // divisor + addend if type(config[key]) is int else "unknown"
