"""The committed table of families against each family's own code, and writing configs back."""

import copy
import json

import pytest
import torch
from transformers import AutoConfig, AutoModel

import posenc
from posenc import Rotary
from posenc.encodings.rotary.config_layers import read_layers
from posenc.encodings.rotary.families import FAMILIES, UNREAD, WRAPPERS
from survey import rotary, tiny
from survey import rotary_trials as trials

TRAINED = "original_max_position_embeddings"


def test_nearly_every_family_with_rope_is_read():
    read = sum("rotary" in family.roles.values() for family in FAMILIES.values())
    assert read / (read + len(UNREAD)) >= 0.95


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", FAMILIES)
def test_each_family_turns_as_the_table_says(name):
    assert trials.is_read(FAMILIES[name], rotary.first_trial(name))


@pytest.mark.parametrize(
    ("name", "mistake"),
    [
        ("llama", {"layout": "interleaved"}),
        ("llama", {"fallbacks": {"": {"rope_theta": 11_000.0}}}),
        ("deepseek_v2", {"variant": "plain"}),
        ("nanochat", {"variant": "plain"}),
        ("qwen3_vl_text", {"round_robin": False}),
        ("smollm3", {"roles": {"0": "rotary", "1": "rotary"}}),
        ("modernbert", {"windows": {"sliding_attention": ["local_attention", 2, 0]}}),
    ],
)
def test_the_check_notices_a_wrong_fact(name, mistake):
    wrong = type(FAMILIES[name])(**vars(FAMILIES[name]) | mistake)
    assert max(trials.verdicts(wrong, rotary.first_trial(name))) > trials.REFUSED


MSCALES = {"mscale": 0.707, "mscale_all_dim": 0.707}
LLAMA3 = {"rope_type": "llama3", "factor": 16.0, "low_freq_factor": 1.0, "high_freq_factor": 1.0}
MROPE = {"rope_type": "default", "mrope_interleaved": True}
OLD_SPELLINGS = {
    "deepseek_v2": {"rope_scaling": {"type": "yarn", "factor": 40, TRAINED: 4096, **MSCALES}},
    "exaone4": {"sliding_window": None, "layer_types": ["full_attention"] * 8},
    "gemma4_text": {"global_head_dim": 64, "head_dim": 32},
    "granitemoehybrid": {"position_embedding_type": "nope"},
    "hunyuan_v1_dense": {"rope_scaling": {"type": "dynamic", "alpha": 1000.0, "factor": 1.0}},
    "lfm2": {"full_attn_idxs": [2, 5]},
    "llama4_text": {"no_rope_layers": [], "rope_scaling": {**LLAMA3, TRAINED: 64}},
    "minimax_m2": {"rotary_dim": 64, "rope_theta": 5_000_000},
    "modernbert": {
        "global_rope_theta": 900,
        "local_rope_theta": 70,
        "global_attn_every_n_layers": 2,
    },
    "qwen2": {"use_sliding_window": True, "sliding_window": 7, "max_window_layers": 3},
    "qwen3_5_text": {"rope_parameters": {**MROPE, "mrope_section": [11, 11, 10], "rope_theta": 99}},
    "qwen3_next": {"full_attention_interval": 2, "partial_rotary_factor": 0.5, "rope_theta": 80},
    "qwen3_vl_text": {"rope_scaling": {**MROPE, "mrope_section": [24, 20, 20]}, "rope_theta": 60},
}


@pytest.mark.parametrize(("name", "keys"), OLD_SPELLINGS.items())
def test_configs_in_the_spellings_of_their_makers(name, keys):
    trial = trials.run(name, {"num_hidden_layers": 8} | rotary.small_keys(name) | keys)
    assert max(trials.verdicts(FAMILIES[name], trial)) < trials.REFUSED


def outcome(config):
    try:
        rotating = (i for i, layer in enumerate(read_layers(config)) if layer.role == "rotary")
        return [repr(Rotary.from_config(config, layer=i)) for i in list(rotating)[:2]]
    except ValueError:
        return None


@pytest.mark.filterwarnings("ignore")
def test_a_wrapper_gives_the_rope_of_the_language_model_that_transformers_builds():
    read = 0
    for name, wrapper in WRAPPERS.items():
        config = inner = tiny.configured(name, {})
        for key in wrapper.path:
            inner = getattr(inner, key)
        if found := outcome(json.loads(config.to_json_string())):
            assert found == outcome(inner), name
            read += 1
    assert read >= 100


SMALL = {"hidden_size": 64, "num_attention_heads": 2, "num_hidden_layers": 2, "vocab_size": 64}
SMALL |= {"num_key_value_heads": 2, "intermediate_size": 16}
YARN = {"rope_type": "yarn", "factor": 4.0, TRAINED: 64}
LLAMA = {"model_type": "llama", **SMALL}


def without(config, key):
    return {k: value for k, value in config.items() if k != key}


@pytest.mark.parametrize(
    ("config", "advice", "followed"),
    [
        (LLAMA | {"rotary_dim": 8}, "remove rotary_dim", lambda c: without(c, "rotary_dim")),
        (
            LLAMA | {"auto_map": {"AutoModel": "a.B"}},
            "remove auto_map",
            lambda c: without(c, "auto_map"),
        ),
        (
            LLAMA | {"rotary_pct": 0.5},
            "rotary_pct.*remove the former",
            lambda c: without(c, "rotary_pct"),
        ),
        (
            {"model_type": "qwen3_vl"},
            "pass AutoConfig.for_model",
            lambda c: AutoConfig.for_model(**c),
        ),
        (
            {"model_type": "gemma3", "text_config": LLAMA},
            "Pass the text_config alone",
            lambda c: c["text_config"],
        ),
        (
            AutoConfig.for_model("blt").to_dict(),
            "Pass its encoder_config",
            lambda c: c["encoder_config"],
        ),
        (
            {"model_type": "olmo_hybrid", "num_hidden_layers": 12},
            "Pass AutoConfig",
            lambda c: AutoConfig.for_model(**c),
        ),
        (
            {"model_type": "roformer", "rotary_value": True},
            "Set rotary_value to False",
            lambda c: c | {"rotary_value": False},
        ),
        (
            {
                "model_type": "cohere2_moe",
                "layer_types": ["sliding_attention"] * 40,
                "rope_scaling": YARN,
            },
            "put it in rope_parameters",
            lambda c: without(c, "rope_scaling") | {"rope_parameters": YARN},
        ),
    ],
)
def test_the_advice_in_a_refusal_works(config, advice, followed):
    with pytest.raises(ValueError, match=advice):
        Rotary.from_config(config)
    assert isinstance(Rotary.from_config(followed(config)), Rotary)


SCALINGS = [
    None,
    posenc.LinearScaling(3),
    posenc.NTKScaling(3),
    posenc.DynamicNTKScaling(2, 16),
    posenc.YaRNScaling(4, 64, beta_fast=8, attention_factor=1.2),
    posenc.Llama3Scaling(8, 64),
    posenc.LongRoPEScaling(4, 16, short_factor=[1.5] * 16, long_factor=range(1, 17)),
    posenc.ProportionalScaling(0.5),
]


def turns_as(rope, name, config):
    trial = trials.run(name, json.loads(config.to_json_string()))
    plain, turned = trial.layers[0][0]
    return trials.alike(rope(plain.q) @ rope(plain.k).mT, turned.q @ turned.k.mT)


@pytest.mark.parametrize("scaling", SCALINGS, ids=lambda scaling: type(scaling).__name__)
def test_a_model_saved_with_a_written_config_turns_that_way(scaling, tmp_path):
    rope = Rotary(32, layout="halves", base=70, scaling=scaling)
    config = AutoConfig.for_model(**LLAMA, rope_scaling=dict(YARN))
    before = config.to_dict()
    AutoModel.from_config(rope.to_config(config)).save_pretrained(tmp_path)
    assert config.to_dict() == before
    assert turns_as(rope, "llama", AutoConfig.from_pretrained(tmp_path))
    assert not turns_as(rope, "llama", config)
    x = torch.randn(1, 1, 40, 32)
    torch.testing.assert_close(Rotary.from_config(rope.to_config())(x), rope(x))


def test_writing_replaces_old_spellings_and_keeps_the_share():
    old = {"model_type": "gpt_neox", **SMALL, "rotary_pct": 0.5, "rotary_emb_base": 300}
    untouched = copy.deepcopy(old)
    for dim in (16, 6, 32):
        rope = Rotary(dim, layout="halves", base=80, scaling=posenc.LinearScaling(2))
        assert turns_as(rope, "gpt_neox", AutoConfig.for_model(**rope.to_config(old)))
    assert old == untouched


@pytest.mark.parametrize("name", ["llama", "mixtral", "qwen2_vl_text"])
def test_a_config_in_the_old_spellings_keeps_them_for_the_programs_that_read_it(name):
    old = rotary.small_keys(name) | {"model_type": name, "num_hidden_layers": 1, "rope_theta": 300}
    plain = Rotary.from_config(old)
    settings = {key: getattr(plain, key) for key in plain._settings}
    rope = type(plain)(**settings | {"scaling": posenc.YaRNScaling(4, 64)})
    written = rope.to_config(old)
    assert "rope_parameters" not in written
    assert written["rope_theta"] == 300
    assert written["rope_scaling"].items() >= YARN.items()
    assert trials.is_read(FAMILIES[name], trials.run(name, written))


def test_llama4_as_released_has_chunks_where_it_rotates():
    config = {"model_type": "llama4_text", "no_rope_layers": [1, 1, 1, 0] * 12}
    assert {(x.role, x.window, x.chunk) for x in read_layers(config)} == {
        ("rotary", None, 8192),
        ("none", None, None),
    }


def test_writing_one_kind_of_layer_inside_a_wrapper_leaves_the_other():
    text = {"model_type": "gemma3_text", "rope_local_base_freq": 70, "head_dim": 16}
    rope = Rotary(16, layout="halves", base=900, scaling=posenc.YaRNScaling(4, 64))
    written = rope.to_config({"model_type": "gemma3", "text_config": text}, layer=5)
    theirs = AutoConfig.for_model(**written).text_config.rope_parameters
    assert theirs["sliding_attention"] == {"rope_type": "default", "rope_theta": 70}
    assert theirs["full_attention"].items() >= {**YARN, "rope_theta": 900}.items()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [n for n, f in FAMILIES.items() if "rotary" in f.roles.values()])
def test_writing_back_what_was_read_changes_no_layer(name):
    config = tiny.configured(name, rotary.small_keys(name))
    rotating = [i for i, layer in enumerate(read_layers(config)) if layer.role == "rotary"][:6]
    written = Rotary.from_config(config, layer=rotating[0]).to_config(config, layer=rotating[0])
    for layer in rotating:
        before, after = (Rotary.from_config(c, layer=layer) for c in (config, written))
        assert repr(after) == repr(before)


class Halved(posenc.Scaling):
    def slow(self, omega, base, length):
        return omega / 2


@pytest.mark.parametrize(
    ("rope", "config", "message"),
    [
        (Rotary(32, layout="interleaved"), LLAMA, "cannot hold this encoding"),
        (Rotary(16, layout="halves"), LLAMA, "partial_rotary_factor"),
        (Rotary(32, layout="halves", scaling=Halved()), LLAMA, "cannot hold a Halved"),
        (posenc.AxialRotary(32, 2, layout="halves"), LLAMA, "no config can hold"),
        (Rotary(64, layout="interleaved", base=500), {"model_type": "gptj"}, "cannot hold"),
    ],
)
def test_what_a_config_cannot_say_is_refused(rope, config, message):
    with pytest.raises(ValueError, match=message):
        rope.to_config(config)
