"""The scaling that a Hugging Face config asks for."""

import math

from posenc import validate
from posenc.encodings.rotary import scalings
from posenc.encodings.rotary.config_family import BY_HAND, Model
from posenc.encodings.rotary.config_values import LONGEST, TRAINED, Config, agreed, flag, size

# For each rope_type, the keys that it needs and the keys that it may have.
SCALING_KEYS = {
    "default": ("", ""),
    "linear": ("factor", ""),
    "dynamic": ("factor", ""),
    "yarn": (
        "factor",
        f"{TRAINED} attention_factor beta_fast beta_slow mscale mscale_all_dim truncate",
    ),
    "llama3": ("factor low_freq_factor high_freq_factor", TRAINED),
    "longrope": ("short_factor long_factor", f"{TRAINED} attention_factor factor"),
    "proportional": ("", "factor"),
    "alpha": ("alpha", "factor beta_fast beta_slow mscale mscale_all_dim"),  # Hunyuan's "dynamic"
}
QUERY_SCALE = "llama_4_scaling_beta"  # grows the queries past the trained length; not a rotation
HARMLESS = {QUERY_SCALE, LONGEST, "rope_theta", "partial_rotary_factor"}
MULTIMODAL = {"mrope_section", "mrope_interleaved", "interleaved"}


def read_scaling(model: Model, rope: Config) -> scalings.Scaling | None:
    name, family, config = model
    named = {key: str(rope[key]) for key in ("rope_type", "type") if key in rope}
    kind = agreed({key: family.types.get(value, value) for key, value in named.items()}, "default")
    if kind == "dynamic" and "alpha" in family.scalings and rope.get("alpha"):
        kind = "alpha"
    if kind != "default" and kind not in family.scalings:
        raise ValueError(
            f"rope_type {kind!r} is not supported for model_type {name!r}. Choose among "
            f"{['default', *(x for x in family.scalings if x != 'alpha')]}, or {BY_HAND}"
        )
    needed, optional = (keys.split() for keys in SCALING_KEYS[kind])
    known = {*named, *needed, *optional, *HARMLESS, *(MULTIMODAL if family.sections else ())}
    if unknown := rope.keys() - known:
        raise ValueError(
            f"{sorted(unknown)} not supported with rope_type {kind!r} in {name!r}; correct the "
            "rope_type, or remove them"
        )
    if missing := [key for key in needed if key not in rope]:
        raise ValueError(f"rope_type {kind!r} needs {missing}")
    if kind == "default":
        return None
    if kind == "alpha":
        return scalings.NTKScaling(rope["alpha"])
    if kind == "proportional":
        return scalings.ProportionalScaling(rope["partial_rotary_factor"], rope.get("factor", 1.0))
    if kind == "linear":
        return scalings.LinearScaling(rope["factor"])
    if kind == "dynamic":
        return scalings.DynamicNTKScaling(rope["factor"], size(LONGEST, config.get(LONGEST)))

    # Phi-3 keeps the trained length at the top, where it has a default that overrules the other.
    outer = config.get(TRAINED)
    # Transformers copies the longest length into the settings, where it then says nothing new.
    inner = None if rope.get(TRAINED) == config.get(LONGEST) else rope.get(TRAINED)
    lengths = {f"{TRAINED} among the RoPE settings": inner, TRAINED: outer}
    trained = size(TRAINED, agreed(lengths, config.get(LONGEST)))
    if kind == "llama3":
        bounds = {key: rope[key] for key in ("low_freq_factor", "high_freq_factor")}
        return scalings.Llama3Scaling(rope["factor"], trained, **bounds)
    factor, amplitude = rope.get("factor"), rope.get("attention_factor")
    if factor is None:
        factor = size(LONGEST, config.get(LONGEST)) / trained
    if kind == "longrope":
        lists = {key: rope[key] for key in needed}
        return scalings.LongRoPEScaling(factor, trained, attention_factor=amplitude, **lists)
    if amplitude is None and rope.get("mscale") and rope.get("mscale_all_dim"):
        # DeepSeek moves part of the amplitude into the scale of its scores.
        growth = 0.1 * math.log(max(validate.number("factor", factor), 1))
        whole, moved = (validate.number(key, rope[key]) for key in ("mscale", "mscale_all_dim"))
        amplitude = (1 + whole * growth) / (1 + moved * growth)
    return scalings.YaRNScaling(
        factor,
        trained,
        beta_fast=rope.get("beta_fast") or 32.0,
        beta_slow=rope.get("beta_slow") or 1.0,
        truncate=flag(rope, "truncate"),
        attention_factor=amplitude,
    )
