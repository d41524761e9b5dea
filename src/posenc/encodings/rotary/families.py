"""What each Hugging Face model family does with RoPE that its config.json does not say."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from posenc.encodings.waves import Layout

FULL, SLIDING = "full_attention", "sliding_attention"


@dataclass(frozen=True)
class Family:
    """Facts from one family's `configuration_*.py` and `modeling_*.py`. The defaults are Llama's.

    Args:
        layout: How its code pairs channels.
        layout_key: A switch that, when off, makes the layout "halves".
        trailing: Whether the last channels of a head turn, and not the first.
        base: The base, if the config gives none.
        base_key: The base's old spelling, or None if the family reads no such key.
        share: The share of a head that turns, if the config gives none. None means that the
            family always turns the whole head.
        share_key: The share's old spelling.
        head_dim: The width of a head, if the config gives none. None means width over heads.
        dim_keys: The key that gives the turned width in place of `head_dim`, if there is one,
            and then any that must repeat it.
        scaling: The scaling, if the config gives none.
        scalings: The kinds of scaling that it takes. None means all; () means that it reads no
            RoPE settings.
        trained_length: The length first trained on, if the config's top level gives none.
        types: Its own names for kinds of scaling.
        sections: The pairs that follow time, height and width, if the config gives none.
        period: Every `period`-th layer differs from the rest, if the config does not list them.
        period_key: The key that changes `period`.
        layers_key: The key that lists the layers.
        layer_marks: How that list marks the usual layers, and the others.
        needs_window: Whether it turns only within a sliding window.
        sliding: The facts for its sliding-window layers, if those have a RoPE of their own.
        flat: Whether a model around it may keep its keys at the top, with no text_config.
        keys: Further keys about rotation that it reads.
        shipped: The file of its own code that the makers' checkpoints name in `auto_map`.
    """

    layout: Layout = "halves"
    layout_key: str | None = None
    trailing: bool = False
    base: float = 10_000.0
    base_key: str | None = "rope_theta"
    share: float | None = None
    share_key: str = "partial_rotary_factor"
    head_dim: int | None = None
    dim_keys: tuple[str, ...] = ()
    scaling: Mapping[str, Any] = field(default_factory=dict)
    scalings: tuple[str, ...] | None = None
    trained_length: int | None = None
    types: Mapping[str, str] = field(default_factory=dict)
    sections: tuple[int, ...] | None = None
    period: int | None = None
    period_key: str | None = None
    layers_key: str = "layer_types"
    layer_marks: tuple[Any, Any] = (SLIDING, FULL)
    needs_window: bool = False
    sliding: "Family | None" = None
    flat: bool = False
    keys: tuple[str, ...] = ()
    shipped: str | None = None


_QWEN2_VL = Family(base=1e6, types={"mrope": "default"}, sections=(16, 24, 24), flat=True)

FAMILIES = {
    "cohere": Family("interleaved", base=5e5),
    "cohere2": Family(
        "interleaved", period=4, period_key="sliding_window_pattern", needs_window=True
    ),
    "deepseek_v3": Family(
        "interleaved",
        layout_key="rope_interleave",
        trailing=True,
        head_dim=64,
        dim_keys=("qk_rope_head_dim", "head_dim"),
        keys=("qk_rope_head_dim", "rope_interleave"),
        shipped="modeling_deepseek",
    ),
    "falcon": Family(shipped="modeling_falcon"),
    "gemma": Family(head_dim=256),
    "gemma2": Family(head_dim=256),
    "gemma3_text": Family(
        base=1e6,
        head_dim=256,
        period=6,
        period_key="sliding_window_pattern",
        sliding=Family(base_key="rope_local_base_freq", head_dim=256),
        keys=("rope_local_base_freq",),
    ),
    "glm": Family("interleaved", share=0.5, head_dim=128),
    "glm4": Family("interleaved", share=0.5, head_dim=128),
    "glm4_moe": Family(share=0.5),
    "gpt_neox": Family(base_key="rotary_emb_base", share=0.25, share_key="rotary_pct"),
    "gpt_oss": Family(
        base=1.5e5,
        head_dim=64,
        scaling={
            "rope_type": "yarn",
            "factor": 32.0,
            "original_max_position_embeddings": 4096,
            "truncate": False,
        },
    ),
    "gptj": Family(
        "interleaved",
        base_key=None,
        head_dim=64,
        dim_keys=("rotary_dim",),
        scalings=(),
        keys=("rotary", "rotary_dim"),
    ),
    "granite": Family(),
    "granitemoe": Family(),
    "llama": Family(),
    "mistral": Family(),
    "mixtral": Family(base=1e6),
    "olmo": Family(),
    "olmo2": Family(),
    "olmo3": Family(base=5e5, period=4, sliding=Family(base=5e5, base_key=None)),
    "olmoe": Family(),
    "phi": Family(share=0.5),
    "phi3": Family(
        share=1.0,
        scalings=("longrope",),
        trained_length=4096,
        types={"su": "longrope", "yarn": "longrope"},
        shipped="modeling_phi3",
    ),
    "qwen2": Family(),
    "qwen2_5_vl_text": _QWEN2_VL,
    "qwen2_moe": Family(),
    "qwen2_vl_text": _QWEN2_VL,
    "qwen3": Family(head_dim=128),
    "qwen3_moe": Family(),
    "smollm3": Family(
        base=2e6,
        period=4,
        period_key="no_rope_layer_interval",
        layers_key="no_rope_layers",
        layer_marks=(1, 0),  # despite the name, 1 marks a layer with RoPE
        keys=("no_rope_layers", "no_rope_layer_interval"),
    ),
    "stablelm": Family(share=0.25),
    "starcoder2": Family(),
}

# Models that also see images, and the family of the language model inside each.
WRAPPERS = {"gemma3": "gemma3_text", "qwen2_5_vl": "qwen2_5_vl_text", "qwen2_vl": "qwen2_vl_text"}
