"""Small random models are the oracle: what `inspect` says of one, the model must bear out."""

import copy

import pytest
import torch
from torch.testing import assert_close
from transformers import AutoConfig, AutoModel

from posenc import hf

SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
TEXT = SMALL | {"vocab_size": 40, "intermediate_size": 16, "max_position_embeddings": 24}
TEXT |= {"bos_token_id": 0, "eos_token_id": 2}
BOTH = TEXT | {"decoder_layers": 1, "decoder_attention_heads": 2, "pad_token_id": 1}
BOTH |= {"encoder_ffn_dim": 16, "decoder_ffn_dim": 16, "decoder_start_token_id": 2}
T5 = {"vocab_size": 40, "d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 2, "num_heads": 2}
IMAGE = SMALL | {"intermediate_size": 16, "image_size": 16, "patch_size": 4}
SWIN = {"image_size": 16, "embed_dim": 8, "depths": [2], "num_heads": [2], "window_size": 2}
RELATIVE = {"relative_attention": True, "pos_att_type": "p2c|c2p"}
ERRORS = (IndexError, RuntimeError, ValueError)

LIMITED = [
    ("bert", TEXT, {"learned"}),
    ("roberta", TEXT, {"learned"}),
    ("roberta", TEXT | {"pad_token_id": 4}, {"learned"}),
    ("distilbert", TEXT | {"sinusoidal_pos_embds": True}, {"sinusoidal"}),
    ("mpnet", TEXT, {"learned", "t5"}),
    ("longformer", TEXT | {"attention_window": 8}, {"learned"}),
    ("gpt2", TEXT, {"learned"}),
    ("opt", TEXT | {"ffn_dim": 16}, {"learned"}),
    ("bart", BOTH, {"learned"}),
    ("marian", BOTH, {"sinusoidal"}),
    ("mpt", SMALL | {"vocab_size": 40, "max_seq_len": 24}, {"alibi"}),
    ("deberta-v2", TEXT | RELATIVE, {"learned", "deberta"}),
    ("gptj", TEXT | {"rotary_dim": 4}, {"rotary"}),
    ("vit", IMAGE, {"learned"}),
    ("clip_vision_model", IMAGE, {"learned"}),
    ("siglip_vision_model", IMAGE | {"image_size": 18}, {"learned"}),
    ("swin", SWIN | {"use_absolute_embeddings": True}, {"learned", "window"}),
]
UNLIMITED = [
    ("t5", T5, {"t5"}),
    ("bloom", TEXT, {"alibi"}),
    ("falcon", TEXT | {"alibi": True}, {"alibi"}),
    ("llama", TEXT, {"rotary"}),
    ("deberta-v2", TEXT | RELATIVE | {"position_biased_input": False}, {"deberta"}),
    ("xlnet", {"vocab_size": 40, "d_model": 16, "n_layer": 1, "n_head": 2}, {"transformer-xl"}),
    ("mamba", TEXT, {"none"}),
    ("dinov2", IMAGE, {"learned"}),
    ("dinov3_vit", IMAGE, {"rotary"}),
    ("beit", IMAGE | {"use_relative_position_bias": True}, {"window"}),
    ("swin", SWIN, {"window"}),
]


def build(family, keys):
    config = AutoConfig.for_model(family, **copy.deepcopy(keys))
    return AutoModel.from_config(config, attn_implementation="eager").eval()


@torch.no_grad()
def run(model, unit, length):
    if unit == "pixels":
        return model(pixel_values=torch.randn(1, 3, length, length))
    short = {"decoder_input_ids": torch.tensor([[5]])} if model.config.is_encoder_decoder else {}
    return model(input_ids=torch.randint(5, 40, (1, length)), **short)


@pytest.mark.parametrize(("family", "keys", "kinds"), LIMITED, ids=[case[0] for case in LIMITED])
def test_runs_at_max_length_and_fails_one_later(family, keys, kinds):
    model = build(family, keys)
    report = hf.inspect({"model_type": family, **keys})
    assert (report.kinds, report.limit) == (kinds, "hard")
    assert hf.inspect(model).max_length == report.max_length
    run(model, report.unit, report.max_length)
    with pytest.raises(ERRORS):
        run(model, report.unit, report.max_length + 1)
    if report.main.interpolates:
        model(torch.randn(1, 3, 32, 32), interpolate_pos_encoding=True)


@pytest.mark.parametrize(("family", "keys", "kinds"), UNLIMITED, ids=[c[0] for c in UNLIMITED])
def test_a_model_without_a_limit_runs_far_past_its_config(family, keys, kinds):
    model = build(family, keys)
    report = hf.inspect(model)
    assert (report.kinds, report.limit, report.max_length) == (kinds, "none", None)
    run(model, report.unit, 64)


def test_whisper_has_a_limit_on_each_side():
    keys = BOTH | {"max_source_positions": 10, "max_target_positions": 7, "num_mel_bins": 4}
    model = build("whisper", keys)
    report = hf.inspect(model)
    sound, text = report.parts
    assert [(p.unit, p.schemes[0].kind) for p in report.parts] == [
        ("frames", "sinusoidal"),
        ("tokens", "learned"),
    ]
    assert (report.max_length, sound.exact, text.exact) == (text.max_length, True, False)

    def hear(frames, tokens):
        model(torch.randn(1, 4, frames), decoder_input_ids=torch.full((1, tokens), 5))

    hear(sound.max_length, text.max_length)
    for frames, tokens in [(1, 0), (0, 1), (-1, 0)]:
        with pytest.raises(ERRORS):
            hear(sound.max_length + frames, text.max_length + tokens)


def test_a_spectrogram_may_overhang_its_last_patch():
    model = build("audio-spectrogram-transformer", SMALL | {"max_length": 40, "num_mel_bins": 16})
    report = hf.inspect(model)
    assert (report.unit, report.trained_length) == ("frames", 40)
    model(torch.randn(1, report.max_length, 16))
    with pytest.raises(RuntimeError):
        model(torch.randn(1, report.max_length + 1, 16))


def test_each_tower_of_clip_has_its_own_limit():
    model = build("clip", {"text_config": TEXT, "vision_config": IMAGE})
    text, vision = hf.inspect(model).parts
    assert text.length_key == ("text_config", "max_position_embeddings")
    for part, tower in [(text, model.text_model), (vision, model.vision_model)]:
        run(tower, part.unit, part.max_length)
        with pytest.raises(ERRORS):
            run(tower, part.unit, part.max_length + 1)


@pytest.mark.parametrize(
    ("family", "keys"),
    [
        ("longformer", TEXT | {"num_hidden_layers": 1, "attention_window": [8]}),
        ("gpt_neo", TEXT | {"attention_types": [[["global", "local"], 1]], "window_size": 5}),
        ("longt5", T5 | {"num_layers": 1, "local_radius": 3}),
        ("led", BOTH | {"num_hidden_layers": 1, "attention_window": 8}),
    ],
)
@torch.no_grad()
def test_a_window_is_as_wide_as_the_last_token_sees(family, keys):
    model = build(family, keys)
    ((window, layers),) = hf.inspect(model).parts[0].windows.items()
    if family == "gpt_neo":
        model.h = torch.nn.ModuleList(model.h[layer] for layer in layers)
    stack = model.encoder if model.config.is_encoder_decoder else model
    ids = torch.randint(5, 39, (1, 16))

    def sees(back):
        changed = ids.index_fill(1, torch.tensor(15 - back), 39)
        return not torch.equal(stack(ids)[0][0, -1], stack(changed)[0][0, -1])

    assert sees(window - 1)
    assert not sees(window)


@torch.no_grad()
def test_a_model_said_to_have_no_encoding_is_blind_to_order():
    model = build("deberta-v2", TEXT | {"position_biased_input": False})
    assert hf.inspect(model).kinds == {"none"}
    ids = torch.randint(5, 40, (1, 9))
    assert_close(model(ids)[0].flip(1), model(ids.flip(1))[0])


@pytest.mark.parametrize(
    "keys", [{"n_positions": 30, "max_position_embeddings": 20}, {"num_hidden_layers": 3}, {}]
)
def test_aliases_and_defaults_are_read_as_transformers_reads_them(keys):
    config = AutoConfig.for_model("gpt2", **keys)
    part = hf.inspect({"model_type": "gpt2", **keys}).main
    assert (part.max_length, part.depth) == (config.n_positions, config.n_layer)
    assert ("max_length" in part.defaults) == ("n_positions" not in keys)


def test_a_t5_decoder_is_as_deep_as_its_encoder_unless_told():
    for keys in ({"num_layers": 3}, {"num_layers": 3, "num_decoder_layers": 1}):
        decoder = hf.inspect({"model_type": "t5", **keys}).parts[1]
        assert decoder.depth == AutoConfig.for_model("t5", **keys).num_decoder_layers


def test_a_live_model_is_drawn_with_its_own_table():
    model = build("bert", TEXT)
    report = hf.inspect(model)
    assert torch.equal(report.table, model.embeddings.position_embeddings.weight)
    assert "<img" in report._repr_html_()
    assert "<img" not in hf.inspect(model.config)._repr_html_()
    assert hf.inspect(model.to("meta")).table is None
