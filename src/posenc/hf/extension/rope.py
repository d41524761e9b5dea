"""RoPE has no table to lengthen: choose a scaling for each layer, and write it into the config."""

from dataclasses import replace

from posenc.encodings.rotary.config import read_config
from posenc.encodings.rotary.config_values import Config
from posenc.encodings.rotary.rope import KINDS
from posenc.encodings.rotary.scalings import (
    DynamicNTKScaling,
    LinearScaling,
    NTKScaling,
    Scaling,
    YaRNScaling,
)
from posenc.hf.parts import Part, Scheme

METHODS = ("yarn", "linear", "ntk", "dynamic", "extrapolate")
NAMES: dict[type, str] = {
    YaRNScaling: "yarn",
    LinearScaling: "linear",
    DynamicNTKScaling: "dynamic",
}


def choose_method(part: Part, asked: str | None) -> str:
    """A model that is already scaled goes on as it began, so that nothing is scaled twice."""
    schemes = _far_seeing(part)
    if not schemes:
        if asked not in (None, "extrapolate"):
            raise ValueError(
                "no layer with RoPE sees further than it did in training, so scaling would only "
                "do harm. Use method 'extrapolate'"
            )
        return "extrapolate"
    scaling = next(filter(None, (scheme.settings["scaling"] for scheme in schemes)), None)
    extended = part.trained_from == "extend"
    if scaling is None:
        if extended and asked != "extrapolate":
            raise ValueError("the model has been extended before; extend the original instead")
        return asked or METHODS[0]

    method = NAMES.get(type(scaling))
    already = f"the model's RoPE already has {type(scaling).__name__}"
    if method is None or getattr(scaling, "attention_factor", None) is not None:
        raise ValueError(f"{already}, with settings tuned for its length; no factor extends them")
    if asked not in (None, method):
        raise ValueError(f"{already}, which {asked!r} would drop. Use method {method!r}")
    if method == "linear" and not extended:
        raise ValueError(
            f"{already}, and the config does not say from what length. Add that length to it as "
            "posenc_trained_length"
        )
    return method


def scaled(old: Config, new: Config, part: Part, length: int, method: str) -> Config:
    """`new`, with the RoPE of `old` scaled to reach `length`."""
    layers = [layer for scheme in _far_seeing(part) for layer in scheme.layers or ()]
    for layer in layers if method != "extrapolate" else ():
        variant, settings = read_config(old, layer)
        scaling = _scaling(settings["scaling"], part.trained_length or length, length, method)
        try:
            new = KINDS[variant](**{**settings, "scaling": scaling}).to_config(new, layer=layer)
        except ValueError as error:
            raise ValueError(
                f"method {method!r} does not suit this family ({error}). Try 'ntk', or "
                "'extrapolate', which lifts the limit without scaling"
            ) from None
    return new


def _far_seeing(part: Part) -> list[Scheme]:
    """A layer with a window, or with chunks, meets no new distance however long the text."""

    def is_near(scheme: Scheme) -> bool:
        spans = (scheme.settings.get(name) for name in ("window", "chunk"))
        return any(isinstance(n, int) and n <= (part.trained_length or 0) for n in spans)

    return [scheme for scheme in part.schemes if scheme.kind == "rotary" and not is_near(scheme)]


def _scaling(before: Scaling | None, trained: int, length: int, method: str) -> Scaling:
    if isinstance(before, (YaRNScaling, DynamicNTKScaling)):
        return replace(before, factor=length / before.trained_length)
    factor = length / trained
    return {
        "yarn": YaRNScaling(factor, trained),
        "linear": LinearScaling(factor),
        "ntk": NTKScaling(factor),
        "dynamic": DynamicNTKScaling(factor, trained),
    }[method]
