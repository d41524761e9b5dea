"""What a family needs before it will run with RoPE, where its defaults are not enough."""

from importlib import import_module
from typing import Any

import torch

from survey import tiny
from survey.rotary_probe import ENCODED, LENGTH

EXPERTS = {"num_experts_per_tok": 2}
HALF = {"rope_parameters": {"rope_type": "default", "partial_rotary_factor": 0.5}}
MAMBA = {"mamba_n_heads": 8, "mamba_d_head": 64}
FLOW = {"flow_head_config": {"condition_dim": 128}}

KEYS: dict[str, dict[str, Any]] = {
    "bailing_hybrid": {"num_expert_group": 1},
    "bamba": {"attn_layer_indices": [1, 4], **MAMBA},
    "blt_local_encoder": {"hidden_size_global": 64},
    "chameleon": {"vocabulary_map": {"<image>": 3}},
    "codegen": {"n_head": 4, "n_embd": 320},
    "cohere_compass_text": {
        "layer_types": ["sliding_attention", "full_attention"] * 4,
        "num_hidden_layers": 8,
        "rope_parameters": {
            "sliding_attention": {"rope_type": "default", "rope_theta": 10_000.0},
            "full_attention": None,
        },
    },
    "dbrx": {
        "d_model": 256,
        "n_heads": 2,
        "attn_config": {"rope_theta": 10_000.0, "clip_qkv": 8.0},
        "ffn_config": {"ffn_hidden_size": 16, "hidden_size": 256},
    },
    "deepseek_ocr2_text": {"mlp_layer_types": ["dense"] * 32, **EXPERTS},
    "deepseek_v2": EXPERTS,
    "dia_decoder": {"cross_hidden_size": 16, "cross_head_dim": 8},
    "diffusion_gemma_text": {"num_experts": 2, "top_k_experts": 2, "moe_intermediate_size": 16},
    "dots1": {"n_routed_experts": 2, "n_shared_experts": 1, **EXPERTS},
    "dots3_note_text": {
        "swa_num_attention_heads": 2,
        "swa_num_key_value_heads": 2,
        "swa_kv_lora_rank": 16,
        "swa_q_lora_rank": 16,
    },
    "ernie4_5_vl_moe_text": {"moe_intermediate_size": [16, 16]},
    "esm": {"position_embedding_type": "rotary", "vocab_size": 64, "pad_token_id": 0},
    "gemma3n_text": {"num_kv_shared_layers": 0, "intermediate_size": 16},
    "glm4_moe": {"head_dim": 128},
    "glm4v_moe_text": {"head_dim": 128},
    "glm4v_text": HALF,
    "glm_image_text": HALF,
    "gradium_phonon_tts": FLOW,
    "granitemoehybrid": {
        "position_embedding_type": "rope",
        "layer_types": ["linear_attention", "full_attention"] * 4,
        "num_hidden_layers": 8,
        **MAMBA,
    },
    "hunyuan_v1_dense": {"head_dim": 128},
    "hunyuan_v1_moe": {"head_dim": 128},
    "hunyuan_vl_text": {
        "head_dim": 128,
        "rope_parameters": {"rope_type": "default", "mrope_section": [16, 16, 16, 16]},
    },
    "idefics": {
        "vision_config": {"embed_dim": 96, "num_hidden_layers": 1, "intermediate_size": 16}
    },
    "kolibri1_1": {"index_num_heads": 1},
    "lfm2_moe": {"layer_types": ["conv", "full_attention"] * 4, "num_hidden_layers": 8},
    "mimo_v2_flash": {"num_key_value_heads": 1},
    "ministral": {"head_dim": 128},
    "nemotron": {"num_key_value_heads": 2},
    "pocket_tts": FLOW,
    "qwen2_5_omni_talker": {"embedding_size": 256},
    "qwen3_omni_moe_talker_text": {"shared_expert_intermediate_size": 16, "num_experts": 4},
    "qwen3_omni_moe_text": {"head_dim": 128},
    "qwen4_exp_text": {
        "indexer_n_heads": 2,
        "indexer_kv_heads": 1,
        "indexer_head_dim": 256,
        "indexer_budget": 64,
        "indexer_compress_ratio": 4,
    },
    "t5gemma2_decoder": {"dropout_rate": 0.0},
    "t5gemma2_text": {"dropout_rate": 0.0},
    "t5_gemma_module": {"dropout_rate": 0.0},
    "zamba2": {"use_mem_rope": True},
}
# What stands in the way, for the families that the survey fails to fit.
REASONS = {
    "blt": "it has several stacks. Pass its encoder_config or its decoder_config",
    "clvp_encoder": "it turns the values too",
    "deepseek_v4": "it turns compressed keys, and turns the output back",
    "dory": "its config counts attention and MLP blocks as layers",
    "dots3_note_text": "its layers have heads of different shapes",
    "hunyuan_vl_text": "the two channels of a pair can follow different axes",
    "neomme": "it has two axes, and a window for each layer",
}
# These rotate only in an encoder of speech or images.
NOT_TEXT = ("deepseek_ocr2_encoder", "seamless_m4t")
# Watching queries and keys cannot show that values are turned too.
UNSEEN = {"roformer": {"rotary_value": False}}
# Its num_hidden_layers counts the two attentions of each layer.
ALIASES = {"longcat_flash": {"num_layers": "num_hidden_layers"}}


def model_class(name: str) -> Any:
    if name == "t5_gemma_module":  # which describes either half of T5Gemma
        return import_module("transformers.models.t5gemma.modeling_t5gemma").T5GemmaEncoder
    return tiny.model_class(tiny.config_classes()[name])


def inputs(name: str, config: Any) -> dict[str, Any]:
    """Arguments of `forward`, for the families that take more than a row of token ids."""
    seeded = torch.Generator().manual_seed(0)

    def states(length: int, width: int = config.hidden_size) -> torch.Tensor:
        return torch.randn(1, length, width, generator=seeded)

    embedded = {"input_ids": None, "inputs_embeds": states(LENGTH)}
    patches = {"patch_ids": torch.zeros(1, LENGTH, dtype=torch.long), "num_patches": 1}
    more: dict[str, dict[str, Any]] = {
        "blt_local_decoder": embedded | {"patch_embeds": states(1, 2048)},
        "blt_local_encoder": patches,
        "csm": embedded,
        "dia_decoder": {
            "input_ids": torch.randint(5, 30, (1, LENGTH, 9), generator=seeded),
            "encoder_hidden_states": states(3, 16),
        },
        "idefics": {
            "image_encoder_embeddings": states(3, 96)[None],
            "image_attention_mask": torch.ones(1, LENGTH, 1),
        },
        "kyutai_speech_to_text": embedded,
        "qwen3_omni_moe_talker_code_predictor": embedded,
        "qwen3_omni_moe_talker_text": embedded,
        "t5gemma2_decoder": {"encoder_hidden_states": states(ENCODED)},
        "voxtral_realtime_text": {"t_cond": states(1)},
    }
    return more.get(name, {})
