"""The keys that make a text, vision or audio model small and short."""

import re

from survey import rotary_setups, tiny
from survey.tiny import Keys

# Two numbers, so that the layers of an encoder and of a decoder can be told apart.
LAYERS, DECODER_LAYERS = 4, 2
LAYER_KEYS = (
    *("encoder_layers", "encoder_num_hidden_layers", "num_encoder_layers", "num_hidden_layers"),
    *("n_layers", "n_layer", "num_layers", "depths", "depth"),
)
DECODER_KEYS = ("decoder_layers", "decoder_num_hidden_layers", "num_decoder_layers", "num_layers")
LENGTH_KEY = r"(.*_)?max_(\w+_)?(pos\w*|seq_len\w*)|n_positions|context_length|max_length"
LENGTH_KEY += "|block_size"
SMALL = {
    r"hidden_size|d_model|n_embd|dim|emb_dim|embed_dim|embedding_size|word_embed_proj_dim": 32,
    r"out(put)?_hidden_size|hidden_dim|num_queries|\w+_vocab_size": 32,
    r"(\w+_attention|num|n)_heads?": 2,
    r"d_head|d_kv|head_dim": 16,
}
# What some families need before they run. A hybrid gets attention in every layer, since a
# recurrent one can tell order whatever the attention does.
SETUPS: dict[str, Keys] = {
    "esm": {"vocab_size": 64},
    "falcon_h1": {"mamba_d_ssm": 32, "mamba_n_heads": 2},
    "granitemoehybrid": {"layer_types": ["full_attention"] * LAYERS},
    "jamba": {"attn_layer_period": 1, "attn_layer_offset": 0},
    "kimi_linear": {"layer_types": ["full_attention"] * LAYERS},
    "cpmant": {"dim_ff": 16},
    "lilt": {"hidden_size": 48},
    "mamba2": {"num_heads": 4, "n_groups": 1},
    "vit_mae": {"mask_ratio": 0.0},
    "xmod": {"default_language": "en_XX"},
}


def small(name: str, defaults: Keys, turn: int, *, shallow: bool) -> Keys:
    """Each `turn`, 0 or 1, has other lengths and another padding token."""
    keys = tiny.sizes(defaults)
    numbers = [key for key, value in defaults.items() if type(value) is int]
    reads_images = "patch_size" in defaults and "vocab_size" not in defaults
    if reads_images or not any(re.search("rope|rotary_dim", key) for key in defaults):
        for pattern, size in SMALL.items():
            keys |= {key: size for key in numbers if re.fullmatch(pattern, key)}
    if shallow:
        keys |= {key: DECODER_LAYERS for key in numbers if key in DECODER_KEYS}
        keys |= {key: LAYERS for key in numbers if key in LAYER_KEYS}
    lengths = [key for key in numbers if re.fullmatch(LENGTH_KEY, key) and defaults[key] > 0]
    if "max_position_embeddings" in lengths and "block_size" in lengths:
        lengths.remove("block_size")  # Bark's is its length, and BigBird's is not
    keys |= {key: (41, 67)[turn] + 12 * n for n, key in enumerate(lengths)}
    backbone = {"embedding_size": 8, "hidden_sizes": [8] * 4, "depths": [1] * 4}
    if "pad_token_id" in numbers or name == "esm":
        keys["pad_token_id"] = (1, 3)[turn]
    others: Keys = {
        "use_cache": False,
        "attention_window": 32,
        "attention_types": [[["global", "local"], LAYERS // 2]],
        "backbone_config": {"model_type": "resnet", **backbone},
        "num_frames": 2,
        "conv_dim": [8] * len(defaults.get("conv_dim", [])),
    }
    keys |= {key: value for key, value in others.items() if key in defaults}
    keys |= _small_image(defaults, turn) | SETUPS.get(name, rotary_setups.KEYS.get(name, {}))
    return keys | ({"num_hidden_layers": len(keys["layer_types"])} if "layer_types" in keys else {})


def _small_image(defaults: Keys, turn: int) -> Keys:
    patch, window = defaults.get("patch_size"), defaults.get("window_size")
    patch = patch[0] if isinstance(patch, (list, tuple)) else patch
    keys: Keys = {}
    side = (patch or 16) * (4, 6)[turn]
    if "depths" in defaults and type(window) is int:
        # One stage that is one window, since windows and merged patches reveal position too.
        keys = {"depths": [LAYERS], "num_heads": [2], "embed_dim": 32}
        side = (patch or 1) * window * (1 + turn)
    elif isinstance(defaults.get("depths"), (list, tuple)):
        keys = {"depths": [1] * len(defaults["depths"])}
    if "image_size" in defaults:
        keys["image_size"] = side if type(defaults["image_size"]) is int else [side, side]
    return keys
