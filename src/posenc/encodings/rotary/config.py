"""Read a Hugging Face config: that model's RoPE, or an error that says what to do instead."""

from typing import Any

from posenc import validate
from posenc.encodings.rotary.config_family import Model, language_model
from posenc.encodings.rotary.config_layers import Layer, layers_of
from posenc.encodings.rotary.config_scaling import read_scaling
from posenc.encodings.rotary.config_settings import BASE, SHARE, rope_settings
from posenc.encodings.rotary.config_values import Config, agreed
from posenc.encodings.rotary.scalings import ProportionalScaling

Recipe = tuple[str, dict[str, Any]]  # the kind of RoPE, as `rope.KINDS` names it, and its arguments
UNALIKE = "the layers of {!r} do not all turn alike; pass layer=0, 1, ..."


def read_config(config: Any, layer: int | None = None) -> Recipe:
    model = language_model(config, layer)
    first, *others = (recipe(model, one) for one in chosen_layers(model, layer))
    if any(other != first for other in others):
        raise ValueError(UNALIKE.format(model.name))
    return first


def chosen_layers(model: Model, layer: int | None) -> set[Layer]:
    """That layer, or all the layers that have attention. They must rotate."""
    layers = layers_of(model)
    if layer is not None:
        if layer >= len(layers):
            raise ValueError(f"layer must be below the model's {len(layers)} layers, got {layer}")
        if layers[layer].role != "rotary":
            raise ValueError(
                f"layer {layer} of this {model.name!r} has no RoPE; use encoding=None there"
            )
        return {layers[layer]}
    roles = {one.role for one in layers}
    if "rotary" not in roles:
        raise ValueError(f"this {model.name!r} has no RoPE; use encoding=None in every layer")
    if "none" in roles:
        raise ValueError(UNALIKE.format(model.name))
    return {one for one in layers if one.role == "rotary"}


def recipe(model: Model, layer: Layer) -> Recipe:
    family, rope = model.family, rope_settings(model, layer.kind)
    scaling = read_scaling(model, rope)
    # A proportional RoPE spans the whole head, and its share says how many pairs move.
    share = 1 if isinstance(scaling, ProportionalScaling) else rope[SHARE]
    dim = _dim(model, layer.head_dim, validate.number(SHARE, share, above=0))
    base = validate.number(BASE, layer.base or rope[BASE], above=1)
    arguments: dict[str, Any] = {"dim": dim, "base": base, "scaling": scaling}
    arguments["layout"] = family.layout
    if family.sections:
        arguments |= {"sections": _sections(model, rope, dim), "round_robin": family.round_robin}
    return family.variant, arguments


def _dim(model: Model, head_dim: int, share: float) -> int:
    """How many channels of each head turn."""
    family, dim = model.family, int(head_dim * share)
    if family.dim_key and model.config.get(family.dim_key) is not None:
        stated = validate.whole(family.dim_key, model.config[family.dim_key])
        agreed(
            {family.dim_key: stated, f"the width that {SHARE} gives": dim if share != 1 else None}
        )
        dim = stated
    elif not family.shares:
        agreed({}, 1, ignored={SHARE: share})
    if dim % 2 or not 0 < dim <= head_dim:
        raise ValueError(
            f"turning {dim} of a head's {head_dim} channels is not supported: they must be whole "
            f"pairs within the head. Check head_dim and {family.dim_key or SHARE}"
        )
    return dim


def _sections(model: Model, rope: Config, dim: int) -> tuple[int, ...]:
    family, pairs = model.family, dim // 2
    usual = family.sections or ()
    sections = validate.grid_shape("mrope_section", rope.get("mrope_section", usual))
    if family.round_robin and len(sections) == len(usual):
        # The first axis takes whatever pairs the others leave.
        axes = len(sections)
        others = [min(n, len(range(axis, pairs, axes))) for axis, n in enumerate(sections)][1:]
        return sections if sum(sections) == pairs else (pairs - sum(others), *others)
    if len(sections) != len(usual) or sum(sections) != pairs:
        raise ValueError(
            f"mrope_section must split {pairs} pairs among time, height and width, got {sections}"
        )
    return sections
