"""Rotary.from_config against Hugging Face's own models, built small with random weights."""

import copy
import json
import subprocess
import sys
from unittest import mock

import mpmath
import pytest
import torch
from transformers import AutoConfig, AutoModel

from posenc import AxialRotary, Rotary, attention, grid_positions

TRAINED = "original_max_position_embeddings"
# The commonest families, checked here by other means than the survey that writes our table.
PARTIAL = {"glm", "glm4", "glm4_moe", "gpt_neox", "phi", "phi3", "stablelm"}
COMMON = PARTIAL | {"cohere", "cohere2", "deepseek_v3", "falcon", "gemma", "gemma2", "gemma3_text"}
COMMON |= {"gpt_oss", "gptj", "granite", "granitemoe", "llama", "mistral", "mixtral", "olmo"}
COMMON |= {"olmo2", "olmo3", "olmoe", "qwen2", "qwen2_5_vl_text", "qwen2_moe", "qwen2_vl_text"}
COMMON |= {"qwen3", "qwen3_moe", "smollm3", "starcoder2"}
LAYERED = {"cohere2": 4, "gemma3_text": 6, "olmo3": 4, "smollm3": 4}  # enough to meet both kinds
# Sizes only, so that every setting of RoPE is left to its default.
SMALL = {
    "hidden_size": 32,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "intermediate_size": 16,
    "vocab_size": 16,
    "max_position_embeddings": 64,
    "initializer_range": 0.2,  # large enough for attention to depend on position
    **dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id"], 0),
}
EXPERTS = {"num_experts_per_tok": 2, "moe_intermediate_size": 8}
SIZES = {
    "deepseek_v3": {"kv_lora_rank": 8, "q_lora_rank": 8, "qk_nope_head_dim": 6, "v_head_dim": 8},
    "gpt_oss": {"num_local_experts": 2, **EXPERTS},
    "gptj": {"hidden_size": 160},
    "qwen2_5_vl_text": {"hidden_size": 256, "initializer_range": 0.08},
    "qwen2_vl_text": {"hidden_size": 256, "initializer_range": 0.08},
    "qwen2_moe": {"num_experts": 2, "shared_expert_intermediate_size": 8, **EXPERTS},
    "qwen3_moe": {"num_experts": 2, **EXPERTS},
    "olmoe": {"num_experts": 2, **EXPERTS},
}
YARN = {"rope_type": "yarn", "factor": 4.0, TRAINED: 16}
LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
LISTS = {"short_factor": [1 + i / 9 for i in range(8)], "long_factor": [1.0 + i for i in range(8)]}
DEEPSEEK_YARN = {"type": "yarn", "factor": 4, TRAINED: 16, "mscale": 1.0, "mscale_all_dim": 0.7}


def small(name="llama", **keys):
    sizes = {**SMALL, "num_hidden_layers": LAYERED.get(name, 1), **SIZES.get(name, {})}
    return {"model_type": name, **sizes, **keys}


def their_config(keys):
    return AutoConfig.for_model(**copy.deepcopy(keys))


def their_model(config):
    return AutoModel.from_config(config, attn_implementation="eager").eval()


def ours(config, layer):
    try:
        return Rotary.from_config(config, layer=layer)
    except ValueError as error:
        if "has no RoPE; use encoding=None" not in str(error):
            raise
        return None


@torch.no_grad()
def gap(model, ropes, positions):
    """The largest change in the model's output when `ropes`, one a layer, do all its turning.

    Ours get whole heads in every layer, so they must also know which channels and layers turn.
    """
    code, left = sys.modules[type(model).__module__], list(ropes)
    attend, gptj = code.eager_attention_forward, model.config.model_type == "gptj"

    def turn_and_attend(module, q, k, *args, **kwargs):
        if (rope := left.pop(0)) is not None:
            q, k = rope(q, positions), rope(k, positions)
        return attend(module, q, k, *args, **kwargs)

    patches = {"eager_attention_forward": turn_and_attend}
    for name in {"apply_rotary_pos_emb", "apply_rotary_pos_emb_interleave"} & vars(code).keys():
        patches[name] = lambda q, k, *_, **__: q if gptj else (q, k)
    where = positions.permute(2, 0, 1) if positions.ndim == 3 else positions[None]
    tokens = torch.randint(1, 16, where.shape[-2:])
    inputs = {"position_ids": where, "attention_mask": torch.ones_like(tokens), "use_cache": False}
    expected = model(tokens, **inputs).last_hidden_state
    with mock.patch.multiple(code, **patches):
        result = model(tokens, **inputs).last_hidden_state
    assert not left
    return float((result - expected).abs().max() / expected.abs().max())


def check(keys, folder, length=40, positions=None):
    """Every form of this config gives one encoding, which the model cannot tell from its own."""
    untouched, config = copy.deepcopy(keys), their_config(keys)
    config.save_pretrained(folder)
    layers = range(config.get_text_config().num_hidden_layers)
    ropes = [ours(keys, layer) for layer in layers]
    for form in (config, config.to_dict(), folder, str(folder / "config.json")):
        assert [repr(ours(form, layer)) for layer in layers] == list(map(repr, ropes))
    assert keys == untouched
    assert config.to_dict() == their_config(keys).to_dict()

    model = their_model(config.get_text_config())
    positions = torch.arange(length) if positions is None else positions
    assert gap(model, ropes, positions) < 2e-5
    return model, ropes, positions


@pytest.mark.parametrize("name", sorted(COMMON))
def test_common_families_by_its_defaults(name, tmp_path):
    model, ropes, positions = check(small(name), tmp_path)
    # Controls: the comparison notices the other layout, and another base.
    first = next(filter(None, ropes))
    other = "halves" if first.layout == "interleaved" else "interleaved"
    for change in ({"layout": other}, {"base": 2 * first.base}):
        wrong = [
            rope and type(rope)(**{key: getattr(rope, key) for key in rope._settings} | change)
            for rope in ropes
        ]
        assert gap(model, wrong, positions) > 2e-4


@pytest.mark.parametrize("name", sorted(COMMON - {"gptj", "gpt_neox", "olmo3"}))
def test_common_families_with_their_own_base_share_and_scaling(name, tmp_path):
    keys = small(name, rope_theta=300.0)
    if name in PARTIAL:
        keys["partial_rotary_factor"] = 0.75
    if name == "mixtral":
        keys["head_dim"] = 16  # Hugging Face's YaRN fails on Mixtral's default, None
    if name != "phi3":
        keys["rope_scaling"] = YARN
    check(keys, tmp_path)


SCALINGS = {
    "linear": {"rope_type": "linear", "factor": 4.0},
    "dynamic": {"rope_type": "dynamic", "factor": 3.0},
    "yarn": YARN,
    "yarn, trained length by default": {"rope_type": "yarn", "factor": 2.0},
    "yarn, factor by default": {**YARN, "factor": None},
    "yarn, betas": {**YARN, TRAINED: 64, "beta_fast": 4, "beta_slow": 0.5},
    "yarn, not truncated": {**YARN, "truncate": False},
    "yarn, amplitude": {**YARN, "attention_factor": 0.8, "mscale": 2.0, "mscale_all_dim": 1.0},
    "yarn, mscale": {**YARN, "mscale": 2.0, "mscale_all_dim": 0.5},
    "yarn, mscale alone": {**YARN, "mscale": 2.0},
    "llama3": {**LLAMA3, TRAINED: 32},
    "longrope": {"rope_type": "longrope", TRAINED: 16, **LISTS},
    "longrope, factor": {"rope_type": "longrope", TRAINED: 64, "factor": 9.0, **LISTS},
    "longrope, amplitude": {"rope_type": "longrope", "attention_factor": 1.3, **LISTS},
}


@pytest.mark.parametrize("scaling", SCALINGS.values(), ids=SCALINGS)
def test_llama_with_each_scaling(scaling, tmp_path):
    model, ropes, _ = check(small(rope_theta=500.0, rope_scaling=scaling), tmp_path, length=10)
    for length in (16, 17, 64, 65, 100):  # both sides of each trained length
        positions = torch.arange(length)
        assert gap(model, ropes, positions) < 2e-5
    assert gap(model, [Rotary(16, layout="halves", base=500)], positions) > 1e-2

    older = {("type" if key == "rope_type" else key): value for key, value in scaling.items()}
    for keys in (
        small(rope_theta=500, rope_scaling=older),
        small(rope_parameters={**scaling, "rope_theta": 500}),
    ):
        assert repr(Rotary.from_config(keys)) == repr(ropes[0])


def test_dynamic_scaling_differs_on_purpose_after_a_longer_text_or_beside_one():
    keys = small(rope_scaling=SCALINGS["dynamic"])
    model, rope = their_model(their_config(keys)), Rotary.from_config(keys)
    for length, agrees in [(80, True), (200, True), (80, False)]:  # theirs remembers the 200
        assert (gap(model, [rope], torch.arange(length)) < 2e-5) == agrees
    x, rows = torch.randn(2, 1, 80, 16), torch.stack([torch.arange(80), torch.arange(120, 200)])
    torch.testing.assert_close(rope(x, rows)[:1], rope(x[:1]))


SETTINGS = [
    small(head_dim=8, rope_scaling=None, rope_interleaved=False),
    small(**{TRAINED: 32}, rope_scaling=LLAMA3),
    small("mixtral", head_dim=None),
    small("gpt_neox", rotary_pct=0.5, rotary_emb_base=300, rope_scaling=YARN),
    small("gpt_neox", rotary_pct=1, partial_rotary_factor=1, rotary_emb_base=99, rope_theta=99),
    small("gpt_neox", head_dim=16),
    small("qwen2_vl_text", use_sliding_window=True, layer_types=["sliding_attention"]),
    small("gptj", rotary_dim=8, rotary=True),
    small("falcon", alibi=False, new_decoder_architecture=True, num_kv_heads=1),
    small("phi3", **{TRAINED: 16}, rope_scaling={"type": "su", **LISTS}),
    small("phi3", **{TRAINED: 64}, rope_scaling={"type": "yarn", **LISTS}),
    small("phi3", max_position_embeddings=8192, rope_scaling={"type": "longrope", **LISTS}),
    small("gemma3_text", head_dim=8, rope_local_base_freq=50, sliding_window_pattern=2),
    small("gemma3_text", head_dim=8, layer_types=["full_attention", "sliding_attention"] * 3),
    small("olmo3", rope_theta=500_000, rope_scaling={**YARN, "attention_factor": 1.2}),
    small("olmo3", rope_theta=300),
    small("cohere2", sliding_window_pattern=2, rotary_pct=1.0),
    small("smollm3", no_rope_layers=[0, 1, 1, 0]),
    small("smollm3", no_rope_layer_interval=3),
    small("gpt_oss", rope_scaling=None),
    small("gpt_oss", rope_parameters={"rope_type": "default"}),
    small("deepseek_v3", qk_rope_head_dim=8, rope_scaling=DEEPSEEK_YARN),
    small("deepseek_v3", rope_interleave=False),
    {"model_type": "gemma3", "text_config": small("gemma3_text", head_dim=8, rope_scaling=YARN)},
]


@pytest.mark.parametrize("keys", SETTINGS, ids=lambda keys: keys["model_type"])
def test_settings_of_one_family(keys, tmp_path):
    check(keys, tmp_path)


def test_gptj_in_its_own_words(tmp_path):
    keys = {"n_embd": 32, "n_head": 2, "n_layer": 2, "n_positions": 64, "rotary_dim": 4}
    check({"model_type": "gptj", "vocab_size": 16, "initializer_range": 0.2, **keys}, tmp_path)


@pytest.mark.parametrize("name", ["qwen2_vl", "qwen2_5_vl"])
@pytest.mark.parametrize("sections", [None, [30, 10, 24]])
def test_qwen2_vl_with_text_around_a_video(name, sections, tmp_path):
    keys = {**small(f"{name}_text"), "model_type": name}  # flat, as its makers published it
    if sections:
        keys["rope_scaling"] = {"type": "mrope", "mrope_section": sections}
    text = torch.arange(3)[:, None].expand(3, 3)
    one = torch.cat([text, 3 + grid_positions((2, 3, 4)).reshape(-1, 3), 7 + text])
    model, ropes, positions = check(keys, tmp_path, positions=torch.stack([one, 2 * one]))
    ropes[0]._axis_of_pair.reverse()
    assert gap(model, ropes, positions) > 1e-2


def test_qwen2_vl_with_its_keys_both_inside_and_outside_text_config(tmp_path):
    rope = {"rope_theta": 300.0, "rope_scaling": {"type": "mrope", "mrope_section": [30, 10, 24]}}
    text = small("qwen2_vl_text", **rope)
    check({"model_type": "qwen2_vl", **copy.deepcopy(rope), "text_config": text}, tmp_path)


def test_axial_rotary_is_qwen2_vls_vision_rope():
    from transformers.models.qwen2_vl import modeling_qwen2_vl as code

    config = their_config({"model_type": "qwen2_vl"}).vision_config
    dim, where = config.embed_dim // config.num_heads, grid_positions((4, 6)).reshape(-1, 2)
    q = torch.randn(24, 2, dim)
    turns = code.Qwen2VLVisionRotaryEmbedding(config)(q, where)
    expected, _ = code.apply_rotary_pos_emb_vision(q, q, *turns)
    result = AxialRotary(dim, 2, layout="halves")(q.transpose(0, 1)[None], where)
    torch.testing.assert_close(result[0].transpose(0, 1), expected)


def test_deepseek_turns_the_end_of_a_head_or_that_part_alone():
    rope = Rotary.from_config(small("deepseek_v3", qk_rope_head_dim=8))
    q, k, v = torch.randn(3, 1, 2, 5, 14)
    torch.testing.assert_close(rope(q), torch.cat([q[..., :6], rope(q[..., 6:])], -1))
    torch.testing.assert_close(attention(q, k, v, rope), attention(rope(q), rope(k), v))
    with pytest.raises(ValueError, match="head_dim 6"):
        rope(q[..., :6])


def exact_yarn(i, omega):
    def pair(turns):
        return 64 * mpmath.log(8192 / (2 * mpmath.pi * turns)) / mpmath.log(500_000)

    first, last = mpmath.floor(pair(32)), mpmath.ceil(pair(1))
    slowed = min(max((i - first) / (last - first), 0), 1)
    return omega * (1 - slowed + slowed / 8), 1 + mpmath.log(8) / 10


def exact_llama3(i, omega):
    kept = min(max((8192 * omega / (2 * mpmath.pi) - 1) / (4 - 1), 0), 1)
    return omega * (kept + (1 - kept) / mpmath.mpf(8)), 1


@pytest.mark.parametrize(
    ("scaling", "exact"), [({**YARN, "factor": 8}, exact_yarn), (LLAMA3, exact_llama3)]
)
@mpmath.workdps(40)
def test_far_positions_against_mpmath(scaling, exact):
    keys = small(head_dim=128, rope_theta=500_000, rope_scaling={**scaling, TRAINED: 8192})
    positions, expected = [1_000, 131_071, 1_000_000], torch.empty(3, 2, 64, dtype=torch.float64)
    for i in range(64):
        omega, amplitude = exact(i, mpmath.mpf(500_000) ** (mpmath.mpf(-i) / 64))
        for row, position in enumerate(positions):
            turned = amplitude * mpmath.expj(position * omega)
            expected[row, 0, i], expected[row, 1, i] = float(turned.real), float(turned.imag)
    x = torch.cat([torch.ones(1, 1, 3, 64), torch.zeros(1, 1, 3, 64)], -1)
    assert (Rotary.from_config(keys)(x, positions) - expected.flatten(1)).abs().max() < 1e-7
    # Hugging Face's float32 angles are why it cannot be the judge out here.
    cos, _ = their_model(their_config(keys)).rotary_emb(x, torch.tensor([positions]))
    assert 1e-3 < (cos[0, :, :64] - expected[:, 0]).abs().max() < 0.2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_file_saved_on_windows(encoding, tmp_path):
    keys = small(rope_scaling=YARN, _name_or_path="C:\\模型\\café")
    text = json.dumps(keys, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    (tmp_path / "config.json").write_bytes(text.encode(encoding))
    assert repr(Rotary.from_config(tmp_path)) == repr(Rotary.from_config(keys))


def test_transformers_is_not_imported():
    code = f"import posenc, sys; posenc.Rotary.from_config({small()}); print(*sys.modules)"
    assert b"transformers" not in subprocess.check_output([sys.executable, "-c", code]).split()


def test_the_makers_own_auto_map_is_accepted():
    code = {"AutoModelForCausalLM": "a/b--modeling_phi3.Phi3ForCausalLM", "AutoTokenizer": "x"}
    assert Rotary.from_config(small("phi3", auto_map=code)).dim == 16


@pytest.mark.parametrize("depth", [40, 5_000, 200_000])
def test_a_deeply_nested_config_is_refused(depth, tmp_path):
    text = json.dumps(small(rope_scaling="here")).replace('"here"', "[" * depth + "]" * depth)
    (tmp_path / "config.json").write_text(text)
    nested = {}
    for _ in range(depth):
        nested = {"factor": nested}
    for config in (tmp_path, small(rope_scaling=nested)):
        with pytest.raises(ValueError, match="nested more than 32"):
            Rotary.from_config(config)


def test_a_config_that_contains_itself_is_refused():
    keys = small()
    keys["text_config"] = [keys] * 10
    with pytest.raises(ValueError, match="contains itself"):
        Rotary.from_config(keys)


REFUSED = [
    ({"hidden_size": 32}, "needs a model_type"),
    (small("bert"), "'bert' is not supported"),
    (small("qwen3_mo"), "Did you mean 'qwen3_moe'"),
    (small("deepseek_v4"), "turns the output back"),
    ({"model_type": "blip-2", "text_config": {"model_type": "opt"}}, "'opt' is not supported"),
    ({"model_type": "gemma3"}, "needs a text_config"),
    ({"model_type": "gemma3", "text_config": small()}, "around model_type 'llama'"),
    ({"model_type": "gemma3", "text_config": small("gemma3_text"), "rope_theta": 9}, "outside"),
    (small(num_attention_heads=None), "must give num_attention_heads"),
    (small(head_dim=10**10), "at most 65,536"),
    (small(per_layer_config={"first": {}}), "keyed by layer numbers"),
    (small(num_hidden_layers=10**12), "at most 10,000"),
    (small("falcon", alibi=True), "alibi"),
    (small(auto_map={"AutoModel": "modeling_mine.Model"}), "auto_map.*modeling_mine"),
    (small("phi3", auto_map={"AutoModel": "modeling_mine.Model"}), "auto_map"),
    (small(per_layer_config={"0": {"head_dim": 8}}), "per_layer_config"),
    (small(rope_interleaved=True), "rope_interleaved"),
    (small(rotary_dim=8), "rotary_dim"),
    (small(rope_scaling="yarn"), "rope_scaling must hold"),
    (small(rope_scaling={"type": "spiral"}), "rope_type.*'spiral'"),
    (small(rope_scaling={"type": "su", **LISTS}), "rope_type.*'su'"),
    (small(rope_scaling={"factor": 2}), "factor.*rope_type 'default'"),
    (small(rope_scaling={"type": "linear"}), "needs.*factor"),
    (small(rope_scaling={**YARN, "beta": 2}), "beta"),
    (small(rope_scaling={**YARN, "mrope_section": [2, 3, 3]}), "mrope_section"),
    (small(rope_scaling={**YARN, "type": "linear"}), "type='linear' contradicts rope_type"),
    (small(rope_scaling={"type": "longrope", **LISTS}, head_dim=8), "4 entries"),
    (small(rope_scaling=YARN, rope_parameters={"rope_theta": 500}), "contradicts rope_param"),
    (small(rope_scaling=YARN, **{TRAINED: 32}), f"{TRAINED}=32 contradicts"),
    (small(rope_theta=300, rope_parameters={"rope_theta": 500}), "rope_theta=300 contradicts"),
    (small(rope_theta=None), "rope_theta is null"),
    (small(partial_rotary_factor=0.5), "partial_rotary_factor=0.5 contradicts"),
    (small("phi", partial_rotary_factor=0.2), "3 of a head's 16"),
    (small("phi", partial_rotary_factor=2), "32 of a head's 16"),
    (small("phi3", rope_scaling={"type": "linear", "factor": 2}), "'linear'.*'phi3'"),
    (small("phi3", rope_scaling={"type": "su", TRAINED: 16, **LISTS}), "4096 contradicts"),
    (small("gpt_neox", rope_theta=500), "rope_theta=500 contradicts"),
    (small("gptj", rope_theta=500), "rope_theta=500 contradicts"),
    (small("gptj", rope_scaling=YARN), "rope_scaling.*'gptj'"),
    (small("gptj", rotary=False), "no RoPE"),
    (small("qwen2_vl_text", hidden_size=32), "mrope_section must split 8 pairs"),
    (small("gemma3_text", rope_parameters=YARN), "must be under"),
    (small("gemma3_text", rope_scaling={"type": "linear", "factor": 8}), "write rope_type"),
    (small("gemma3_text", layer_types=["chunked_attention"]), "layer_types"),
    (small("cohere2", layer_types=["full_attention"] * 4), "no RoPE"),
]


@pytest.mark.parametrize(("keys", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_what_is_not_supported_is_named(keys, message):
    with pytest.raises(ValueError, match=message):
        Rotary.from_config(keys, layer=0)


@pytest.mark.parametrize("name", sorted(LAYERED.keys() - {"olmo3"}))
def test_layers_that_differ_need_a_layer(name):
    for layer, message in [(None, "pass layer="), (-1, "at least 0"), (6, "must be below")]:
        with pytest.raises(ValueError, match=message):
            Rotary.from_config(small(name), layer=layer)


def test_a_few_keys_copied_from_a_deeper_model_will_do():
    keys = {"model_type": "gemma3_text", "rope_theta": 300}  # the family's default has 26 layers
    assert [Rotary.from_config(keys, layer=i).base for i in (58, 59)] == [10_000, 300]


def test_a_base_wiped_by_assignment_is_not_replaced_by_the_default():
    config = their_config(small(rope_theta=500))
    with pytest.warns(FutureWarning):
        config.rope_scaling = {"rope_type": "linear", "factor": 2.0}
    with pytest.raises(ValueError, match="rope_theta is null"):
        Rotary.from_config(config)


def test_what_is_not_a_config(tmp_path):
    with pytest.raises(TypeError, match="got int"):
        Rotary.from_config(7)
    with pytest.raises(TypeError, match="rope_theta"):
        Rotary.from_config(small(rope_theta="1e4"))
    with pytest.raises(FileNotFoundError, match=r"config\.json"):
        Rotary.from_config(tmp_path)
    for text, message in [("{,}", "config.json is not valid JSON"), ("[]", "keys and values")]:
        (tmp_path / "config.json").write_text(text)
        with pytest.raises(ValueError, match=message):
            Rotary.from_config(tmp_path)
