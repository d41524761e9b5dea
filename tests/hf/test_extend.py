"""Small random models are the oracle: through both entry points, then plain transformers."""

import copy

import pytest
import torch
import transformers

import posenc
from posenc import Rotary, hf

OLD, NEW = 16, 40
BERT = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 2, "intermediate_size": 8}
TEXT = {**BERT, "vocab_size": 32, "max_position_embeddings": OLD}
ROBERTA = {**TEXT, "max_position_embeddings": OLD + 2}
LLAMA = {**TEXT, "hidden_size": 32, "head_dim": 16, "num_key_value_heads": 2, "pad_token_id": 0}
LLAMA |= {"initializer_range": 0.3}  # so that position matters to the output
IMAGE = {**BERT, "image_size": 16, "patch_size": 4}
TWO_STACKS = {"vocab_size": 32, "d_model": 16, "pad_token_id": 1, "decoder_start_token_id": 2} | {
    f"{stack}_{size}": 2
    for stack in ("encoder", "decoder")
    for size in ("layers", "attention_heads", "ffn_dim")
}
BART = {**TWO_STACKS, "max_position_embeddings": OLD}
TABLES = {
    "BertForMaskedLM": TEXT,  # whose table is square, like its other weights
    "RobertaForSequenceClassification": ROBERTA,
    "XLMRobertaModel": ROBERTA,
    "MPNetModel": ROBERTA,
    "DistilBertModel": TEXT,
    "BartForConditionalGeneration": BART,
    "GPT2LMHeadModel": TEXT,
    "OPTForCausalLM": {**TEXT, "ffn_dim": 8},
    "GPTNeoForCausalLM": {**TEXT, "attention_types": [[["global", "local"], 1]], "window_size": 4},
    "MarianMTModel": BART,
    "PegasusModel": BART,
}


def build(name, settings, **more):
    model_class = getattr(transformers, name)
    return model_class(model_class.config_class(**copy.deepcopy({**settings, **more}))).eval()


@torch.no_grad()
def read(model, length):
    tokens = 5 + torch.arange(length)[None] % 23
    decoder = {"decoder_input_ids": tokens} if model.config.is_encoder_decoder else {}
    return model(tokens, **decoder)[0]


@pytest.fixture
def extended(tmp_path):
    """The model extended in memory, the same saved and reloaded, and its checkpoint extended."""

    def three_ways(model, length, **options):
        model.save_pretrained(tmp_path / "source")
        hf.extend_checkpoint(tmp_path / "source", length, tmp_path / "files", **options)
        live = hf.extend(copy.deepcopy(model), length, **options)
        live.save_pretrained(tmp_path / "live")
        return [live, *(type(model).from_pretrained(tmp_path / way) for way in ("live", "files"))]

    return three_ways


@pytest.mark.parametrize("name", TABLES)
def test_a_table_reaches_exactly_the_new_length_and_keeps_old_outputs(name, extended):
    model = build(name, TABLES[name])
    results = extended(model, NEW)
    assert torch.equal(read(results[0], OLD), read(model, OLD))
    for result in results:
        torch.testing.assert_close(read(result, OLD), read(model, OLD))
        torch.testing.assert_close(read(result, NEW), read(results[0], NEW))
        with pytest.raises((IndexError, RuntimeError)):
            read(result, NEW + 1)
        report = hf.inspect(result)
        assert (report.trained_length, report.max_length) == (OLD, NEW)


@pytest.mark.parametrize("method", ["tile", "interpolate"])
def test_reserved_rows_never_become_positions(method):
    model = build("RobertaModel", ROBERTA)
    before = model.embeddings.position_embeddings.weight.data
    before[:2], before[2:] = 100, 1
    after = hf.extend(model, NEW, method=method).embeddings.position_embeddings.weight
    torch.testing.assert_close(after.data, torch.cat([before[:2], torch.ones(NEW, 16)]))


def test_dtype_freezing_and_the_random_state_are_kept():
    model = build("BartModel", BART).to(torch.bfloat16)
    model.encoder.requires_grad_(False)
    state = torch.get_rng_state()
    hf.extend(model, NEW)
    assert torch.equal(state, torch.get_rng_state())
    assert {weight.dtype for weight in model.parameters()} == {torch.bfloat16}
    assert not model.encoder.embed_positions.weight.requires_grad
    assert model.decoder.embed_positions.weight.requires_grad


def test_a_second_extension_remembers_the_trained_length():
    model = hf.extend(hf.extend(build("GPT2Model", TEXT, n_ctx=OLD), 24), NEW)
    config = model.config
    assert (config.n_positions, config.n_ctx, config.posenc_trained_length) == (NEW, NEW, OLD)


def test_sinusoids_go_on_by_their_formula_unless_they_were_trained():
    model = build("DistilBertModel", TEXT, sinusoidal_pos_embds=True)
    table = hf.extend(model, NEW).embeddings.position_embeddings.weight.data
    torch.testing.assert_close(table, posenc.sinusoidal(NEW, 16))
    table.normal_()
    with pytest.raises(ValueError, match="have been trained"):
        hf.extend(model, 2 * NEW)
    assert model.config.max_position_embeddings == NEW
    assert read(hf.extend(model, 2 * NEW, method="waves"), 2 * NEW).shape[1] == 2 * NEW


def test_rows_that_saving_would_drop_are_refused():
    with pytest.raises(ValueError, match="hold no table"):
        hf.extend(build("MarianMTModel", BART), NEW, method="tile")


def test_whisper_writes_longer_but_hears_no_more(extended):
    lengths = {"max_source_positions": OLD, "max_target_positions": OLD}
    model = build("WhisperForConditionalGeneration", TWO_STACKS | lengths)
    model.generation_config.max_length = OLD
    audio, tokens = torch.randn(1, 80, 2 * OLD), torch.full((1, NEW), 5)
    for result in extended(model, NEW):
        assert result(audio, labels=tokens).logits.shape[1] == NEW
        assert result.generation_config.max_length == NEW
    with pytest.raises(ValueError, match="hears audio"):
        hf.extend(model, 100, part="encoder")


@pytest.mark.parametrize(
    "name",
    ["ViTModel", "DeiTModel", "SiglipVisionModel", "Dinov2Model", "Dinov2WithRegistersModel"],
)
def test_a_grid_gives_what_the_models_own_interpolation_does(name, extended):
    model, image = build(name, IMAGE), torch.randn(1, 3, 28, 28)
    for key, weight in model.named_parameters():
        if "position" in key:
            weight.data.normal_()
    asked = {} if name.startswith("Dinov2") else {"interpolate_pos_encoding": True}
    expected = model(image, **asked).last_hidden_state
    for result in extended(model, 28):
        assert result.config.image_size == 28
        torch.testing.assert_close(result(image).last_hidden_state, expected)


def test_a_grid_without_an_interpolation_of_its_own_is_resized_as_vit_is(monkeypatch):
    model, image = build("DeiTModel", IMAGE, initializer_range=1.0), torch.randn(1, 3, 28, 28)
    model.embeddings.position_embeddings.data.normal_()
    expected = model(image, interpolate_pos_encoding=True).last_hidden_state
    monkeypatch.delattr(type(model.embeddings), "interpolate_pos_encoding")
    torch.testing.assert_close(hf.extend(model, 28)(image).last_hidden_state, expected)


@pytest.mark.parametrize(("part", "tokens", "pixels"), [(None, NEW, 16), ("vision", OLD, NEW)])
def test_only_the_chosen_tower_changes(part, tokens, pixels, extended):
    model = build("CLIPModel", {"text_config": TEXT, "vision_config": IMAGE})
    for result in extended(model, NEW, part=part):
        result(torch.full((1, tokens), 5), torch.randn(1, 3, pixels, pixels))
        config = result.config
        sizes = config.text_config.max_position_embeddings, config.vision_config.image_size
        assert sizes == (tokens, pixels)


def assert_turns_as(model, rope, length, *layer_type):
    x = torch.zeros(1, 1, length, rope.dim)
    cos, _ = model.base_model.rotary_emb(x, torch.arange(length)[None], *layer_type)
    expected = rope.turns(x).cos[0, 0].float()
    torch.testing.assert_close(cos[0, :, : rope.dim // 2], expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("method", "scaling"),
    [
        (None, posenc.YaRNScaling(2.5, OLD)),
        ("linear", posenc.LinearScaling(2.5)),
        ("ntk", posenc.NTKScaling(2.5)),
        ("dynamic", posenc.DynamicNTKScaling(2.5, OLD)),
        ("extrapolate", None),
    ],
)
def test_rope_is_scaled_in_the_model_and_in_its_config(method, scaling, extended):
    model = build("LlamaForCausalLM", LLAMA)
    for result in extended(model, NEW, method=method):
        unchanged = torch.allclose(read(result, OLD), read(model, OLD), atol=1e-5)
        assert unchanged == (method in ("dynamic", "extrapolate"))
        assert_turns_as(result, Rotary(16, layout="halves", scaling=scaling), NEW)
        assert_turns_as(result, Rotary.from_config(result.config), NEW)
        assert hf.inspect(result).trained_length == OLD


@pytest.mark.parametrize("method", ["yarn", "linear", "dynamic"])
def test_two_steps_of_scaling_equal_one(method):
    model = build("LlamaModel", LLAMA)
    once = hf.extend(copy.deepcopy(model), 64, method=method)
    twice = hf.extend(hf.extend(model, 32, method=method), 64)
    assert torch.equal(read(twice, 64), read(once, 64))
    assert twice.config.to_dict() == once.config.to_dict()


def test_a_config_that_leaves_the_width_of_a_head_unsaid(extended):
    model = build("MixtralModel", LLAMA, head_dim=None, num_local_experts=2)
    yarn = Rotary(16, layout="halves", base=1e6, scaling=posenc.YaRNScaling(2.5, OLD))
    for result in extended(model, NEW):
        assert_turns_as(result, yarn, NEW)


def test_a_language_model_that_sees_images_is_extended_in_its_text(extended):
    towers = {
        "text_config": {**LLAMA, "model_type": "llama"},
        "vision_config": {**IMAGE, "model_type": "clip_vision_model"},
    }
    model = build("LlavaModel", towers, image_token_id=31)
    yarn = Rotary(16, layout="halves", scaling=posenc.YaRNScaling(2.5, OLD))
    for result in extended(model, NEW):
        assert_turns_as(result.language_model, yarn, NEW)
    with pytest.raises(ValueError, match="as many tokens for an image"):
        hf.extend(model, 32, part="vision")


def test_an_old_spelling_of_the_base_does_not_linger():
    model = build("LlamaModel", LLAMA, rotary_emb_base=10_000)
    rope = Rotary.from_config(hf.extend(model, NEW, method="ntk").config)
    assert rope.base > 10_000
    assert_turns_as(model, rope, NEW)


def test_layers_with_a_window_are_left_alone(extended):
    kinds = ["sliding_attention", "full_attention"]
    model = build("Gemma3ForCausalLM", LLAMA, layer_types=kinds, sliding_window=4)
    far = Rotary(16, layout="halves", base=1e6, scaling=posenc.YaRNScaling(2.5, OLD))
    for result in extended(model, NEW):
        assert_turns_as(result, Rotary(16, layout="halves"), NEW, kinds[0])
        assert_turns_as(result, far, NEW, kinds[1])


def test_a_model_of_windows_alone_is_not_scaled():
    model = build("MistralModel", LLAMA, sliding_window=4)
    before = read(model, NEW)
    with pytest.raises(ValueError, match="sees further"):
        hf.extend(model, NEW, method="yarn")
    assert torch.equal(read(hf.extend(model, NEW), NEW), before)
    assert model.config.max_position_embeddings == NEW


def test_a_table_of_angles_grows(extended):
    model = build("GPTJModel", TEXT, rotary_dim=4)
    with pytest.raises(ValueError, match="extrapolate"):
        hf.extend(model, NEW)
    for result in extended(model, NEW, method="extrapolate"):
        torch.testing.assert_close(read(result, NEW)[:, :OLD], read(model, OLD))


def scaled(kind, **settings):
    rope = {"rope_type": kind, "rope_theta": 10_000.0, "factor": 2.0, **settings}
    return {**LLAMA, "rope_parameters": rope}


YARN = scaled("yarn", original_max_position_embeddings=OLD)
LLAMA3 = scaled(
    "llama3", original_max_position_embeddings=8, low_freq_factor=1.0, high_freq_factor=4.0
)
DEBERTA = {**TEXT, "relative_attention": True, "pos_att_type": ["c2p"]}


@pytest.mark.parametrize(
    ("name", "settings", "length", "options", "message"),
    [
        ("BertModel", TEXT, OLD, {}, "already takes 16 tokens"),
        ("BertModel", TEXT, 10**12, {}, "times what the model takes"),
        ("BertModel", TEXT, 32.5, {}, "whole number"),
        ("BertModel", TEXT, NEW, {"method": "yarn"}, "must be one of 'waves'"),
        ("BertModel", TEXT, NEW, {"part": "vision"}, "part must be one of"),
        ("BertModel", TEXT, NEW, {"tokenizer": "bert"}, "must be a transformers tokenizer"),
        ("BertModel", TEXT, 300, {"method": "hierarchical"}, "reaches 256 positions"),
        ("DebertaV2Model", DEBERTA, NEW, {}, "cannot be extended"),
        ("T5Model", {"vocab_size": 32, "d_model": 8, "d_ff": 8}, NEW, {}, "any length"),
        ("BloomModel", {"vocab_size": 32}, NEW, {}, "any length"),
        ("ViTModel", IMAGE, 30, {}, "whole patches of 4 pixels, such as 32"),
        ("LlamaModel", YARN, 24, {}, "already takes 32 tokens"),
        ("LlamaModel", YARN, NEW, {"method": "linear"}, "would drop"),
        ("LlamaModel", scaled("linear"), NEW, {}, "posenc_trained_length"),
        ("LlamaModel", LLAMA3, NEW, {}, "tuned for its length"),
        ("LlamaModel", {**LLAMA, "posenc_trained_length": 8}, NEW, {}, "extended before"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(name, settings, length, options, message):
    model = build(name, settings)
    config, weights = model.config.to_dict(), [id(weight) for weight in model.parameters()]
    with pytest.raises((ValueError, TypeError), match=message):
        hf.extend(model, length, **options)
    assert model.config.to_dict() == config
    assert [id(weight) for weight in model.parameters()] == weights


def test_masks_too_large_for_memory_are_refused_before_they_are_made():
    model = build("GPTNeoModel", TABLES["GPTNeoForCausalLM"], max_position_embeddings=512)
    with pytest.raises(ValueError, match="tables and masks would hold"):
        hf.extend(model, 100_000)


def test_a_name_is_sent_to_the_other_entry_point():
    with pytest.raises(TypeError, match="extend_checkpoint"):
        hf.extend("FacebookAI/roberta-base", 1024)
