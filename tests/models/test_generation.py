from functools import partial

import pytest
import torch
from torch.testing import assert_close

import posenc
from posenc import EncoderDecoder, Transformer
from posenc.experiments import MORE_SCHEMES, SCHEMES, Budget, accuracy, train

SIZE = {"dim": 32, "heads": 2}
BUDGET = Budget(length=8, **SIZE)
OPTIONS = {name: lambda make=make: {"encoding": make(BUDGET)} for name, make in SCHEMES.items()} | {
    "concat": lambda: {"encoding": posenc.Sinusoidal(8), "placement": "concat"},
    "qkv": lambda: {"encoding": posenc.Learned(64, 32, std=1), "placement": "qkv"},
    "dynamic": lambda: {
        "encoding": posenc.Rotary(16, layout="halves", scaling=posenc.DynamicNTKScaling(8, 4))
    },
}
NEWER = {name: lambda m=m: {"encoding": m(BUDGET)} for name, m in MORE_SCHEMES.items()} | {
    "window": lambda: {"encoding": posenc.ALiBi(2), "window": 4, "sinks": 1}
}
every_decoder = pytest.mark.parametrize("name", OPTIONS | NEWER)
every_scheme = pytest.mark.parametrize("name", OPTIONS)


def lively(model):
    """Larger weights, so that position sways an untrained model's choices."""
    for parameter in model.parameters():
        parameter.data.normal_(0, 0.5)
    return model.double()


def assert_cache_changes_nothing(head, generate, predict, prompt):
    """Compare the logits of every step too: an untrained model's choices alone vary too little."""
    logits = []
    hook = head.register_forward_hook(lambda _, __, out: logits.append(out[:, -1]))
    cached, uncached, by_hand = generate(prompt, 12), generate(prompt, 12, cache=False), prompt
    for _ in range(12):
        by_hand = torch.cat([by_hand, predict(by_hand)[:, -1:].argmax(-1)], dim=1)
    hook.remove()
    assert cached.tolist() == uncached.tolist() == by_hand.tolist()
    assert_close(logits[:12], logits[24:])


@every_decoder
def test_a_decoder_generates_the_same_with_a_cache(name):
    model = lively(Transformer(50, causal=True, **(OPTIONS | NEWER)[name](), **SIZE))
    assert_cache_changes_nothing(model.head, model.generate, model, torch.randint(50, (4, 3)))


@every_decoder
@pytest.mark.parametrize("cache", [False, True])
def test_each_left_padded_row_is_continued_as_it_would_be_alone(name, cache):
    model, logits = lively(Transformer(50, causal=True, **(OPTIONS | NEWER)[name](), **SIZE)), []
    model.head.register_forward_hook(lambda _, __, out: logits.append(out[:, -1]))
    prompt, padding = torch.randint(50, (3, 6)), [0, 5, 2]
    mask = (torch.arange(6) >= torch.tensor(padding)[:, None]).long()  # as a tokenizer gives it
    together = model.generate(prompt, 5, mask=mask, cache=cache)
    for row, skipped in enumerate(padding):
        assert torch.equal(together[row, skipped:], model.generate(prompt[[row], skipped:], 5)[0])
        assert_close(torch.cat(logits[-5:]), torch.stack(logits[:5])[:, row])


def test_padding_on_the_right_is_refused():
    with pytest.raises(ValueError, match="padding on the left"):
        Transformer(10, causal=True).generate([[1, 2, 0]], 3, mask=[[True, True, False]])


@every_scheme
def test_an_encoder_decoder_generates_the_same_with_a_cache(name):
    model = lively(EncoderDecoder(50, **OPTIONS[name](), **SIZE))
    source, prompt = torch.randint(50, (4, 5)), torch.randint(50, (4, 1))
    generate, predict = partial(model.generate, source), partial(model, source)
    assert_cache_changes_nothing(model.decoder.head, generate, predict, prompt)


def test_the_cache_spares_the_earlier_tokens():
    model, lengths = Transformer(10, posenc.ALiBi(4), causal=True), []
    model.embed.register_forward_hook(lambda _, inputs, __: lengths.append(inputs[0].shape[1]))
    model.generate([[1, 2, 3]], 3)
    assert lengths == [3, 1, 1]


@pytest.mark.parametrize("name", [name for name in OPTIONS if name != "dynamic"])
def test_source_padding_changes_nothing(name):
    model, target = EncoderDecoder(10, **OPTIONS[name](), **SIZE), [[1, 2]]
    padded = model([[3, 4, 5, 0, 0]], target, [[True, True, True, False, False]])
    assert_close(padded, model([[3, 4, 5]], target))


@pytest.mark.parametrize("name", ["t5", "alibi", "rope", "shaw"])
def test_cross_attention_has_no_relative_scheme(name):
    model = lively(EncoderDecoder(10, **OPTIONS[name](), **SIZE))
    source, target = model.encode(torch.tensor([[3, 4, 5, 6]])), torch.tensor([[1, 2, 7]])
    backwards = source._replace(states=source.states.flip(1))
    assert_close(model.decoder(target, source=backwards), model.decoder(target, source=source))


def test_an_encoder_decoder_learns_to_reverse():
    def task(size, generator):
        source = torch.randint(1, 10, (size, 5), generator=generator)
        return (source, torch.nn.functional.pad(source.flip(1), (1, -1))), source.flip(1)

    model = EncoderDecoder(10, posenc.Learned(5, 32, std=1), layers=1, **SIZE)
    train(model, task, lr=0.01)
    assert accuracy(model, task) > 0.95
    assert model.generate([[1, 2, 3, 4, 5]], [[0]], 5).tolist() == [[0, 5, 4, 3, 2, 1]]


def test_states_and_residuals():
    for residual in (True, False):
        model = Transformer(10, residual=residual)
        for parameter in model.blocks.parameters():
            parameter.data.zero_()
        first, _, last = model.states([[1, 2]])
        assert torch.equal(last, first if residual else 0 * first)


def test_only_a_causal_model_generates():
    with pytest.raises(ValueError, match="causal=True"):
        Transformer(10).generate([[1]], 3)
