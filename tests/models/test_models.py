import pytest
import torch
from torch.testing import assert_close

import posenc
from posenc import Transformer, ViT
from posenc.experiments import MORE_SCHEMES, SCHEMES, Budget, accuracy, reverse, train

MODELS = {
    "sinusoidal": lambda **o: Transformer(10, posenc.Sinusoidal(64), **o),
    "learned": lambda **o: Transformer(10, posenc.Learned(8, 64, std=1), **o),
    "concat": lambda **o: Transformer(10, posenc.Sinusoidal(16), placement="concat", **o),
    "qkv": lambda **o: Transformer(10, posenc.Sinusoidal(64), placement="qkv", **o),
    "shaw": lambda **o: Transformer(10, posenc.Shaw(16, 2), **o),
}
TOKENS = torch.tensor([[3, 1, 4, 1, 5, 9]])


def test_without_position_order_is_invisible():
    model = Transformer(10)
    assert_close(model(TOKENS.flip(1)), model(TOKENS).flip(1))


@pytest.mark.parametrize("name", MODELS)
def test_every_scheme_makes_order_visible(name):
    model = MODELS[name]()
    assert (model(TOKENS.flip(1)) - model(TOKENS).flip(1)).abs().max() > 1e-3


@pytest.mark.parametrize("name", MODELS)
def test_causal_models_ignore_the_future(name):
    model = MODELS[name](causal=True)
    assert_close(model(TOKENS[:, :4]), model(TOKENS)[:, :4])


@pytest.mark.parametrize("name", MODELS)
def test_left_padding(name):
    model = MODELS[name]()
    padded = model([[0, 0, 3, 1, 4]], [[0, 0, 0, 1, 2]], mask=[False, False, True, True, True])
    assert_close(padded[:, 2:], model(TOKENS[:, :3]))


@pytest.mark.parametrize(
    "encoding",
    [None, posenc.Sinusoidal(32), posenc.SinusoidalGrid(32), posenc.LearnedGrid((2, 3), 32, std=1)],
)
def test_vit_sees_where_patches_are_only_with_a_code(encoding):
    model, images = ViT(4, encoding), torch.randn(2, 1, 8, 12)
    moved = (model(images.roll(4, dims=3)) - model(images)).abs().max()
    assert (moved > 1e-4) == (encoding is not None)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Transformer(10, heads=5), "heads must divide dim=64"),
        (lambda: Transformer(10, posenc.Sinusoidal(32)), "dim=64, got 32"),
        (lambda: Transformer(10, posenc.Sinusoidal(64), placement="concat"), "narrower"),
        (lambda: Transformer(10, placement="qkv"), "needs an input code"),
        (lambda: Transformer(10, [posenc.ALiBi(4), None]), "PerLayer"),
        (lambda: Transformer(10, posenc.PerLayer([None] * 3)), "3 entries.*layers=2"),
        (lambda: Transformer(10, posenc.Convolution(64, 3), causal=True), "reads later tokens"),
        (lambda: setattr(MODELS["concat"](), "encoding", None), "code of width 16"),
        (lambda: Transformer(10)([[10]]), "vocab=10"),
        (lambda: Transformer(10)([1, 2]), r"\(batch, length\)"),
        (lambda: ViT(4)(torch.zeros(1, 1, 8, 9)), "multiples of patch=4"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def rope():
    return posenc.Rotary(16, layout="halves")


@pytest.mark.parametrize("kind", [Transformer, ViT, posenc.EncoderDecoder])
@pytest.mark.parametrize(
    "new", [lambda: posenc.ALiBi(4), lambda: None, lambda: [rope(), posenc.T5Bias(4)]]
)
def test_a_replaced_encoding_is_the_one_in_use(kind, new):
    inputs = {Transformer: [TOKENS], ViT: [torch.randn(1, 1, 8, 8)]}.get(kind, [TOKENS, TOKENS])
    model, fresh = (kind(10, encoding, dim=64, heads=4) for encoding in (rope(), new()))
    model.encoding = new()
    model.load_state_dict(fresh.state_dict())
    assert torch.equal(model(*inputs), fresh(*inputs))


def test_each_layer_uses_its_own_schemes():
    layers = [rope(), None, [rope(), posenc.ALiBi(4)]]
    code = posenc.Sinusoidal(64)
    model = Transformer(10, [code, posenc.PerLayer(layers)], layers=3)
    x = code(model.embed(TOKENS))
    for block, scheme in zip(model.blocks, layers, strict=True):
        x = x + block.out(posenc.attention(*block.project(x), scheme).transpose(1, 2).flatten(2))
        x = x + block.feed_forward(x)
    assert_close(model(TOKENS), model.head(x))


@pytest.mark.parametrize("name", SCHEMES | MORE_SCHEMES)
def test_packed_texts_get_what_they_would_alone(name):
    scheme = (SCHEMES | MORE_SCHEMES)[name](Budget())
    model = Transformer(10, scheme, causal=True, window=3, sinks=1).double()
    alone = torch.cat([model(TOKENS[:, :2]), model(TOKENS), model(TOKENS[:, 3:])], dim=1)
    packed = torch.cat([TOKENS[:, :2], TOKENS, TOKENS[:, 3:]], dim=1)
    assert_close(model(packed, documents=[5] * 2 + [0] * 6 + [1] * 3), alone)


def test_a_convolution_does_not_read_the_padding():
    model = Transformer(10, posenc.Convolution(64, 5))
    padded = model([[7, 7, 3, 1, 4, 7]], mask=[False, False, True, True, True, False])
    assert_close(padded[:, 2:5], model(TOKENS[:, :3]))


def test_a_learned_table_trains_with_all_the_defaults():
    model = Transformer(10, posenc.Learned(16, 64))
    train(model, reverse(16))
    assert accuracy(model, reverse(16)) > 0.97


def test_padding_on_the_left_takes_no_sinks():
    model = Transformer(10, rope(), causal=True, window=2, sinks=2)
    padded = model(torch.nn.functional.pad(TOKENS, (3, 0)), mask=torch.arange(9) >= 3)
    assert_close(padded[:, 3:], model(TOKENS))


def test_a_layer_refuses_a_scheme_that_it_would_not_use():
    with pytest.raises(AttributeError, match="PerLayer"):
        Transformer(10).blocks[0].encoding = rope()
