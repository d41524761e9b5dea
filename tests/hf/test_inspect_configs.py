"""Configs as they are really saved: old spellings, leftovers, forks, and broken ones."""

import json

import pytest

from posenc import hf
from posenc.hf.inspection import families

BERT = {"model_type": "bert", "max_position_embeddings": 512, "num_hidden_layers": 6}
MPNET = {"model_type": "mpnet", "max_position_embeddings": 514, "pad_token_id": 1}
LLAMA = {"model_type": "llama", "hidden_size": 64, "num_attention_heads": 2}
LLAMA |= {"num_hidden_layers": 2, "max_position_embeddings": 4096, "rope_theta": 5e5}
ORIGINAL = {"original_max_position_embeddings": 1024}


@pytest.fixture
def saved(tmp_path):
    def save(config, **files):
        for name, content in {"config": config, **files}.items():
            (tmp_path / f"{name}.json").write_text(json.dumps(content))
        return tmp_path

    return save


def test_every_kind_of_source_gives_the_same_parts(saved):
    folder = saved(MPNET)
    for source in (folder, str(folder), folder / "config.json"):
        assert hf.inspect(source).parts == hf.inspect(MPNET).parts


@pytest.mark.parametrize(
    ("config", "sentences", "tokenizer", "length", "by"),
    [
        (MPNET, 384, 512, 384, "sentence-transformers"),
        (MPNET, None, 128, 128, "tokenizer"),
        (MPNET, 4096, int(1e30), 512, "config"),
        (MPNET, "long", 1e30, 512, "config"),
        (MPNET | {"posenc_trained_length": 100}, 384, 512, 100, "extend"),
        ({"model_type": "t5"}, None, 512, 512, "tokenizer"),
        ({"model_type": "t5", "n_positions": 512}, None, None, 512, "config"),
        ({"model_type": "t5"}, None, None, None, None),
        (LLAMA, None, 1024, 4096, "config"),
        ({"model_type": "whisper", "max_target_positions": 448}, None, 1024, 448, "config"),
    ],
)
def test_trained_length(saved, config, sentences, tokenizer, length, by):
    folder = saved(
        config,
        sentence_bert_config={"max_seq_length": sentences},
        tokenizer_config={"model_max_length": tokenizer},
    )
    report = hf.inspect(folder)
    assert (report.trained_length, report.main.trained_from) == (length, by)
    assert report.max_length == hf.inspect(config).max_length


def test_a_config_under_another_name_does_not_borrow_its_neighbours_files(saved):
    folder = saved(BERT, other=MPNET, sentence_bert_config={"max_seq_length": 64})
    assert hf.inspect(folder / "other.json").trained_length == 512


@pytest.mark.parametrize(
    ("scaling", "scaled"),
    [
        ({"rope_type": "yarn", "factor": 8.0}, 8192),
        ({"rope_type": "llama3", "factor": 2, "low_freq_factor": 1, "high_freq_factor": 4}, 4096),
        ({"type": "longrope", "short_factor": [1] * 16, "long_factor": [2] * 16}, 4096),
    ],
)
def test_a_scaled_rope_has_two_lengths(scaling, scaled):
    report = hf.inspect(LLAMA | {"rope_scaling": scaling | ORIGINAL})
    assert (report.trained_length, report.main.scaled_length) == (1024, scaled)
    assert "Original length: 1,024" in str(report)
    assert f"Scaled length: {scaled:,}" in str(report)
    (scheme,) = json.loads(json.dumps(report.to_dict()))["parts"][0]["schemes"]
    assert scheme["settings"]["scaling"]["type"] in scaling.values()


def test_layers_that_differ_are_told_apart():
    config = LLAMA | {"model_type": "smollm3", "num_hidden_layers": 8}
    report = hf.inspect(config)
    layers = {scheme.kind: scheme.layers for scheme in report.main.schemes}
    assert layers == {"rotary": (0, 1, 2, 4, 5, 6), "none": (3, 7)}
    assert "in layers 0-2, 4-6" in str(report)

    local, full = hf.inspect({"model_type": "gemma3_text", "sliding_window": 512}).main.schemes
    assert (local.settings["window"], full.settings["window"]) == (512, None)
    assert local.settings["base"] < full.settings["base"]
    assert local.defaults == ("base",)


def test_a_share_of_each_head():
    pythia = {"model_type": "gpt_neox", "hidden_size": 512, "num_attention_heads": 8}
    (scheme,) = hf.inspect(pythia | {"rotary_pct": 0.5, "rotary_emb_base": 1000}).main.schemes
    assert [scheme.settings[key] for key in ("dim", "share", "base")] == [32, 0.5, 1000]
    assert scheme.defaults == ()


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ({}, "model_type"),
        ({"model_type": "my-model", "max_position_embeddings": 512}, "my-model"),
        (BERT | {"auto_map": {"AutoModel": "jina--modeling_bert.JinaBertModel"}}, "JinaBertModel"),
        (BERT | {"position_embedding_type": "relative_key"}, "relative_key"),
        (BERT | {"alibi": True}, "alibi"),
        ({"model_type": "xlm-roberta", "rotary_emb_base": 20000.0}, "rotary_emb_base"),
        ({"model_type": "mpt", "attn_config": {"alibi": False}}, "alibi"),
        ({"model_type": "wav2vec2-bert", "position_embeddings_type": "new"}, "new"),
        ({"model_type": "detr", "backbone_config": {"model_type": "mine"}}, "mine"),
        ({"model_type": "clip", "auto_map": {"AutoModel": "eva.EvaCLIP"}}, "EvaCLIP"),
        (LLAMA | {"auto_map": {"AutoModelForCausalLM": "mine.Mine"}}, "mine.Mine"),
        (LLAMA | {"rope_scaling": {"rope_type": "new"}}, "new"),
    ],
)
def test_what_was_not_checked_is_unknown(config, named):
    report = hf.inspect(config)
    assert (report.kinds, report.limit) == ({"unknown"}, "unknown")
    assert (report.trained_length, report.max_length) == (None, None)
    assert named in report.to_dict()["parts"][0]["schemes"][0]["settings"]["reason"]


@pytest.mark.parametrize(
    ("config", "kinds"),
    [
        (BERT | {"position_embedding_type": "absolute"}, {"learned"}),
        (BERT | {"auto_map": {"AutoTokenizer": ["mine.Mine", None]}}, {"learned"}),
        ({"model_type": "marian", "static_position_embeddings": True}, {"sinusoidal"}),
        ({"model_type": "bloom", "offset_alibi": 100, "num_attention_heads": 16}, {"alibi"}),
        ({"model_type": "detr", "backbone": "resnet50"}, {"sinusoidal"}),
        ({"model_type": "wavlm"}, {"convolution", "t5"}),
        ({"model_type": "wav2vec2-bert"}, {"convolution", "shaw"}),
    ],
)
def test_leftover_keys_do_no_harm(config, kinds):
    assert hf.inspect(config).kinds == kinds


@pytest.mark.parametrize("spelled", ["p2c|c2p", ["c2p", "p2c"], ["p2c", "c2p"]])
def test_deberta_v3(spelled):
    config = {"model_type": "deberta-v2", "relative_attention": True, "pos_att_type": spelled}
    report = hf.inspect(config | {"position_biased_input": False, "position_buckets": 256})
    assert (report.kinds, report.trained_length, report.limit) == ({"deberta"}, 512, "none")


def test_towers():
    vision = {"model_type": "clip_vision_model", "image_size": 336, "patch_size": 14}
    llava = hf.inspect({"model_type": "llava", "text_config": LLAMA, "vision_config": vision})
    assert llava.kinds == {"rotary", "learned"}
    assert (llava.unit, llava.trained_length, llava.limit) == ("tokens", 4096, "none")
    assert [(part.name, part.max_length) for part in llava.parts][1] == ("vision", 336)

    halves = {"encoder": {"model_type": "vit", "image_size": [384, 384]}}
    halves["decoder"] = {"model_type": "trocr", "max_position_embeddings": 100}
    trocr = hf.inspect({"model_type": "vision-encoder-decoder", **halves})
    assert [part.max_length for part in trocr.parts] == [384, 100]
    assert trocr.max_length == 100


def test_an_unknown_tower_leaves_the_others_known():
    report = hf.inspect(
        {"model_type": "llava", "text_config": LLAMA, "vision_config": {"model_type": "mine"}}
    )
    assert (report.kinds, report.trained_length) == ({"rotary", "unknown"}, 4096)


def test_a_flat_config_with_towers():
    flat = LLAMA | {"model_type": "qwen2_vl", "hidden_size": 256, "rope_theta": 12345.0}
    part = hf.inspect(flat).main
    assert (part.schemes[0].settings["base"], part.depth) == (12345, 2)
    assert (part.trained_length, part.length_key) == (4096, ("max_position_embeddings",))


def test_an_oblong_image_has_no_one_limit():
    report = hf.inspect({"model_type": "vit", "image_size": [224, 448]})
    assert (report.kinds, report.limit) == ({"learned"}, "unknown")


@pytest.mark.parametrize(
    ("config", "named"),
    [
        (BERT | {"max_position_embeddings": "512"}, "max_position_embeddings"),
        (BERT | {"max_position_embeddings": None}, "max_position_embeddings"),
        (MPNET | {"max_position_embeddings": 2}, "max_position_embeddings"),
        (BERT | {"num_hidden_layers": 10**12}, "num_hidden_layers"),
        (BERT | {"posenc_trained_length": 0}, "posenc_trained_length"),
        (BERT | {"auto_map": "mine"}, "auto_map"),
        ({"model_type": ["bert"]}, "model_type"),
        ({"model_type": "clip", "text_config": 3}, "text_config"),
        ({"model_type": "gpt_neo", "attention_types": "local"}, "attention_types"),
    ],
)
def test_a_broken_config_names_its_key(config, named):
    with pytest.raises((TypeError, ValueError), match=named):
        hf.inspect(config)


def test_every_family_can_be_reported_from_its_defaults():
    reports = {report.model_type: report for report in families()}
    assert {"bert", "llama", "clip", "whisper", "dinov3_vit"} <= reports.keys()
    for report in reports.values():
        assert report.kinds - {"unknown"}
        json.dumps(report.to_dict(), allow_nan=False)
        for part in report.parts:
            assert part.max_length is None or "max_length" in part.defaults
            assert part.trained_length is None or "trained_length" in part.defaults
