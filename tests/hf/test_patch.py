"""A patched model against the stock model that it was copied from."""

import copy
import io

import pytest
import torch
import transformers
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from posenc import hf

VOCABULARY, LONG = 50, 520  # long enough to be cut into blocks
T5S = ["T5ForConditionalGeneration", "UMT5ForConditionalGeneration"]
GENERATORS = [*T5S, "BloomForCausalLM"]
HEADS = [
    name
    for name in dir(transformers)
    if name.startswith(("T5", "MT5", "UMT5", "Bloom"))
    and ("For" in name or name.endswith("Model"))
    and "PreTrained" not in name
    and "Gemma" not in name
]
each_generator = pytest.mark.parametrize("name", GENERATORS)


def tiny(name, **settings):
    kind = getattr(transformers, name)
    if name.startswith("Bloom"):
        shape = {"hidden_size": 24, "n_head": 3, "n_layer": 2, "initializer_range": 0.2}
    else:
        shape = {"d_model": 24, "d_kv": 8, "d_ff": 16, "num_heads": 3, "num_layers": 2}
        shape |= {"dropout_rate": 0.0, "decoder_start_token_id": 0}
    ids = {"vocab_size": VOCABULARY, "pad_token_id": 0, "eos_token_id": 1}
    model = kind(kind.config_class(**ids | shape | settings)).eval()
    for key, weight in model.named_parameters():
        if "relative_attention_bias" in key:
            torch.nn.init.normal_(weight)  # so that a wrong bucket shows
    return model


def pair(name, **settings):
    stock = tiny(name, **settings)
    return hf.patch(copy.deepcopy(stock)), stock


def batch(model, length, hidden=slice(0)):
    """Two texts, with the `hidden` tokens of the second one masked, in every stack."""
    tokens, mask = torch.randint(2, VOCABULARY, (2, length)), torch.ones(2, length).long()
    tokens[:, -1], mask[1, hidden] = 1, 0
    given = {"input_ids": tokens, "attention_mask": mask}
    if hasattr(model.base_model, "decoder"):
        given |= {"decoder_input_ids": tokens.flip(0), "decoder_attention_mask": mask}
    return given


class Largest(TorchDispatchMode):
    """Notes the most numbers that any tensor has held."""

    size = 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        out = operator(*args, **(kwargs or {}))
        for x in tree_leaves(out):
            if isinstance(x, torch.Tensor):
                self.size = max(self.size, x.untyped_storage().nbytes() // x.element_size())
        return out


@pytest.mark.parametrize("name", HEADS)
def test_every_head_gives_the_same_output(name):
    ours, stock = pair(name)
    given = batch(stock, 20, slice(12, 15))
    assert_close(ours(**given)[0], stock(**given)[0], atol=1e-4, rtol=1e-4)


@each_generator
@pytest.mark.parametrize("length", [9, LONG])
@pytest.mark.parametrize("hidden", [slice(0), slice(3), slice(-3, None), slice(2, None, 3)])
@torch.no_grad()
def test_padding_and_holes(name, length, hidden):
    ours, stock = pair(name)
    given = batch(stock, length, hidden)
    sees_a_token = given["attention_mask"].cumsum(1) > 0
    found, expected = ours(**given).logits, stock(**given).logits
    assert found.isfinite().all()
    assert_close(found[sees_a_token], expected[sees_a_token], atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize("name", ["T5EncoderModel", "BloomModel"])
def test_positional_arguments_and_embeddings(name):
    ours, stock = pair(name)
    tokens, mask = batch(stock, 9, slice(4, 6)).values()
    if name == "BloomModel":
        assert_close(ours(tokens, None, mask)[0], stock(tokens, None, mask)[0])
    else:
        assert_close(ours.encoder(tokens, mask)[0], stock.encoder(tokens, mask)[0])
    embedded = stock.get_input_embeddings()(tokens)
    assert_close(ours(inputs_embeds=embedded)[0], stock(tokens)[0])


def test_other_buckets():
    ours, stock = pair(T5S[0], relative_attention_num_buckets=10, relative_attention_max_distance=9)
    given = batch(stock, LONG)
    assert_close(ours(**given).logits, stock(**given).logits, atol=1e-4, rtol=1e-4)


def test_a_mask_for_each_query_replaces_the_causal_one():
    ours, stock = pair(T5S[0])
    given, sees = batch(stock, 9), (torch.rand(2, 1, 9, 9) < 0.5) | torch.eye(9).bool()
    for mask in (sees, torch.where(sees, 0, -torch.inf)):
        given |= {"attention_mask": None, "decoder_attention_mask": mask}
        assert_close(ours(**given).logits, stock(**given).logits, atol=1e-4, rtol=1e-4)
    with pytest.raises(ValueError, match="may hold only 0"):
        ours(**given | {"decoder_attention_mask": torch.rand(2, 1, 9, 9)})


@each_generator
@pytest.mark.parametrize(
    "options", [{}, {"num_beams": 3}, {"cache_implementation": "static"}, {"use_cache": False}]
)
def test_generation(name, options):
    ours, stock = pair(name)
    given = batch(stock, 7, slice(2, 4)) | {"min_new_tokens": 4, "max_new_tokens": 4}
    given |= options | {"output_logits": True, "return_dict_in_generate": True}
    found, expected = ours.generate(**given), stock.generate(**given)
    assert torch.equal(found.sequences, expected.sequences)
    assert_close(found.logits, expected.logits, atol=1e-4, rtol=1e-4)


@each_generator
@pytest.mark.parametrize("static", [False, True])
@torch.no_grad()
def test_a_text_in_chunks_through_a_cache(name, static):
    ours, stock = pair(name)
    given = batch(stock, 12, slice(2, 4))
    expected, decoder = stock(**given).logits, "decoder_" * (name in T5S)
    cache = transformers.StaticCache(stock.config, 16) if static else transformers.DynamicCache()
    if decoder:
        cache = transformers.EncoderDecoderCache(cache, transformers.DynamicCache())
    tokens, mask = given[f"{decoder}input_ids"], given[f"{decoder}attention_mask"]
    for start, stop in [(0, 5), (5, 9), (9, 12)]:
        given |= {f"{decoder}input_ids": tokens[:, start:stop]}
        given |= {f"{decoder}attention_mask": mask[:, :stop]}
        found = ours(**given, cache=cache).logits
        assert_close(found, expected[:, start:stop], atol=1e-4, rtol=1e-4)


@each_generator
@pytest.mark.parametrize(("length", "reentrant"), [(9, None), (9, True), (LONG, False)])
def test_gradients_with_and_without_checkpointing(name, length, reentrant):
    ours, stock = pair(name)
    if reentrant is not None:
        ours.activation_checkpointing_enable({"use_reentrant": reentrant})
    given = batch(stock, length, slice(-3, None))
    for model in (ours, stock):
        model.train()(**given, labels=given["input_ids"], use_cache=False).loss.backward()
    found, expected = ({k: x.grad for k, x in m.named_parameters()} for m in (ours, stock))
    assert_close(found, expected, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("name", ["T5EncoderModel", "BloomModel"])
def test_attention_drops_out_only_in_training(name):
    ours = hf.patch(tiny(name, attention_dropout=0.5))
    for key, module in ours.named_modules():
        if key.endswith("SelfAttention"):
            module.dropout = 0.5
    given = batch(ours, 9)
    assert torch.equal(ours(**given)[0], ours(**given)[0])
    assert not torch.allclose(ours.train()(**given)[0], ours(**given)[0])


@each_generator
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("length", [9, 300])
@torch.no_grad()
def test_half_precision_is_as_close_as_the_stock_models(name, dtype, length):
    ours, stock = pair(name)
    given = batch(stock, length, slice(-3, None))
    exact = stock(**given).logits
    found, expected = (model.to(dtype)(**given).logits for model in (ours, stock))
    assert found.dtype == dtype
    assert (found - exact).abs().mean() < 1.5 * (expected - exact).abs().mean()


@each_generator
@pytest.mark.parametrize("hidden", [slice(3), slice(2, None, 3)])
def test_nothing_is_as_large_as_a_matrix(name, hidden):
    """The blocked path is one operator to this count; its own memory is tested with attention."""
    ours, stock = pair(name)
    given = batch(stock, LONG, hidden)

    def largest(run, **options):
        with Largest() as noted:
            run(**given, **options)
        return noted.size

    assert largest(stock) >= LONG**2
    assert largest(ours) < LONG**2 / 2
    assert largest(ours.generate, max_new_tokens=2, cache_implementation="static") < LONG**2 / 2


@each_generator
def test_copies_are_patched_and_own_their_weights(name):
    ours, stock = pair(name)
    given, file = batch(stock, LONG), io.BytesIO()
    torch.save(ours, file)
    copies = [copy.deepcopy(ours), torch.load(io.BytesIO(file.getvalue()), weights_only=False)]
    for weight in ours.parameters():
        weight.data.zero_()
    for model in copies:
        with Largest() as noted:
            logits = model(**given).logits
        assert noted.size < LONG**2 / 2
        assert_close(logits, stock(**given).logits, atol=2e-4, rtol=1e-4)


@each_generator
def test_what_it_saves_is_an_ordinary_model(name, tmp_path):
    ours, stock = pair(name)
    assert list(ours.state_dict()) == list(stock.state_dict())
    ours.save_pretrained(tmp_path / "ours")
    stock.save_pretrained(tmp_path / "stock")
    for path in (tmp_path / "stock").iterdir():
        assert (tmp_path / "ours" / path.name).read_bytes() == path.read_bytes()


@pytest.mark.parametrize("name", ["T5EncoderModel", "BloomModel"])
def test_patching_twice_leaves_a_model_with_the_same_config_alone(name):
    ours = tiny(name)
    other, given = type(ours)(ours.config).eval(), batch(ours, 9, slice(2, 4))
    before = [ours(**given)[0], other(**given)[0]]
    assert hf.patch(hf.patch(ours)) is ours
    later = type(ours)(ours.config).eval()
    later.load_state_dict(other.state_dict())
    assert_close(ours(**given)[0], before[0], atol=1e-4, rtol=1e-4)
    assert torch.equal(other(**given)[0], before[1])
    assert torch.equal(later(**given)[0], before[1])


def test_bloom_gives_its_attention_weights_and_t5_refuses():
    ours, stock = pair("BloomModel")
    given = batch(stock, 9) | {"output_attentions": True}
    assert_close(ours(**given).attentions, stock(**given).attentions)
    with pytest.raises(ValueError, match="attention weights"):
        hf.patch(tiny("T5EncoderModel"))(**given)


def test_other_models_are_refused_and_unchanged():
    with pytest.raises(ValueError, match="not GPT2Model"):
        hf.patch(transformers.GPT2Model(transformers.GPT2Config(n_layer=1, n_embd=12)))
    with pytest.raises(TypeError, match="from_pretrained"):
        hf.patch("google-t5/t5-small")
    both = torch.nn.ModuleList(
        [tiny("T5Model"), tiny("BloomModel", slow_but_exact=True, pretraining_tp=2)]
    )
    before = repr(both)
    with pytest.raises(ValueError, match="slow_but_exact"):
        hf.patch(both)
    assert repr(both) == before
