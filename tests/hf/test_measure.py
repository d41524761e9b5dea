"""`measure` against plain loops over whole logits, and on stand-ins whose recall is known."""

import json
import math
import re
import subprocess
import sys
from dataclasses import replace

import matplotlib.pyplot as plt
import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, processors
from torch.nn import functional as F

from posenc import hf
from posenc.experiments import load_text
from posenc.hf.inspection.layout import width
from posenc.hf.measurement import logits
from posenc.hf.measurement.lengths import default_lengths
from posenc.hf.measurement.loss import Loss

TEXT = load_text("en")[:700]
START, END, MASK, VOCABULARY = 1, 2, 3, 128
SHAPE = {"vocab_size": VOCABULARY, "hidden_size": 16, "intermediate_size": 16}
SHAPE |= {"num_hidden_layers": 1, "num_attention_heads": 2, "initializer_range": 0.5}


def characters(template="$A"):
    """A tokenizer whose ids are ASCII codes."""
    special = {"<unk>": 0, "<s>": START, "</s>": END, "<mask>": MASK}
    vocabulary = special | {chr(code): code for code in range(4, VOCABULARY)}
    inner = Tokenizer(models.BPE(vocabulary, [], unk_token="<unk>"))
    inner.post_processor = processors.TemplateProcessing(
        template, None, [("<s>", START), ("</s>", END)]
    )
    return transformers.PreTrainedTokenizerFast(tokenizer_object=inner, mask_token="<mask>")


def ids(text):
    return torch.tensor([ord(c) if ord(c) < VOCABULARY else 0 for c in text])


def tiny(name="LlamaForCausalLM", **settings):
    kind = getattr(transformers, name)
    shape = SHAPE | {"max_position_embeddings": 32, "num_key_value_heads": 2, "head_dim": 8}
    return kind(kind.config_class(**shape | settings)).eval()


@torch.no_grad()
def whole_bits(model, tokens):
    scores = model(tokens[None, :-1]).logits[0]
    return F.cross_entropy(scores, tokens[1:], reduction="none") / math.log(2)


def close(found, expected):
    torch.testing.assert_close(torch.as_tensor(found), expected, atol=1e-4, rtol=1e-4)


class Copier(transformers.LlamaForCausalLM):
    """Goes on with what last followed its latest few tokens, if that is within its reach."""

    def __init__(self, reach):
        super().__init__(tiny(max_position_embeddings=256).config)
        self.reach, self.lm_head = reach, torch.nn.Identity()

    def guess(self, text):
        start = max(0, len(text) - self.reach)
        found = text.rfind(text[-10:], start, len(text) - 1)
        return text[found + 10] if found >= 0 and len(text) > 10 else " "

    def forward(self, input_ids, **_):
        text = "".join(map(chr, input_ids[0].tolist()))
        guesses = "".join(self.guess(text[: end + 1]) for end in range(len(text)))
        states = 5.0 * F.one_hot(ids(guesses), VOCABULARY)[None]
        return transformers.modeling_outputs.CausalLMOutput(logits=self.lm_head(states))


class Cheat(Copier):
    """Remembers keys from earlier prompts."""

    def guess(self, text):
        self.keys = getattr(self, "keys", {}) | dict.fromkeys(re.findall(r'"(\d{5})"', text))
        begun, keys = text.rpartition('"')[2], [*self.keys]
        key = keys[self.prompts % len(keys)] if keys else ""
        return key[len(begun) :][:1] or " "

    def forward(self, input_ids, **options):
        self.prompts = getattr(self, "prompts", -1) + (input_ids.shape[1] > 100)
        return super().forward(input_ids, **options)


@pytest.fixture(scope="module")
def found():
    return hf.measure(Copier(300), characters(), text=TEXT, lengths=[100, 256, 512], trials=2)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("LlamaForCausalLM", {}),
        ("Gemma2ForCausalLM", {"final_logit_softcapping": 1.5}),
        ("CohereForCausalLM", {"logit_scale": 0.3}),
        ("GraniteForCausalLM", {"logits_scaling": 4.0}),
    ],
)
def test_losses_are_those_of_the_true_logits_which_are_never_whole(name, settings, monkeypatch):
    monkeypatch.setattr(logits, "LOGITS_AT_ONCE", 10 * VOCABULARY)
    model, tokens, rows = tiny(name, **settings), ids(TEXT[:45]), []
    expected = whole_bits(model, tokens)
    model.lm_head.register_forward_hook(lambda _, __, out: rows.append(out.shape[1]))
    close(hf.token_losses(model, tokens), expected)
    assert max(rows) == 10


@pytest.mark.parametrize("opening", [[], [START]])
def test_loss_by_position_and_its_control(opening):
    model, tokenizer = tiny(), characters("<s> $A </s>" if opening else "$A")
    options = {"lengths": [24, 48], "passkey": False, "window": 16, "bin_width": 12}
    loss = hf.measure(model, tokenizer, text=TEXT[:110], **options).loss
    first, size = torch.tensor(opening).long(), 49 - len(opening)
    whole, control = torch.empty(2, 2, 48)
    for row, passage in enumerate(ids(TEXT[: 2 * size]).view(2, size)):
        whole[row] = whole_bits(model, torch.cat([first, passage]))
        for position in range(48):
            start = {0: 0, 1: 8, 2: 20, 3: 32}[position // 12]
            fresh = torch.cat([first, passage[start : position + 2 - len(opening)]])
            control[row, position] = whole_bits(model, fresh)[-1]
    assert (loss.edges, loss.tokens, [*loss.bits]) == ([0, 12, 24, 36, 48], [24] * 4, [48])
    close(loss.bits[48], whole.view(2, 4, 12).mean((0, 2)))
    close(loss.control, control.view(2, 4, 12).mean((0, 2)))


@pytest.mark.parametrize(
    "scaling",
    [
        {"rope_type": "dynamic", "factor": 4.0},
        {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [3.0] * 4}
        | {"factor": 4.0, "original_max_position_embeddings": 32},
    ],
)
def test_a_scaling_that_follows_the_length_is_read_afresh_at_each(scaling):
    def fresh():
        torch.manual_seed(0)
        return tiny(rope_parameters={"rope_theta": 100.0, **scaling})

    used = fresh()
    whole_bits(used, ids(TEXT[:300]))
    options = {"lengths": [32, 48, 96], "passkey": False, "bin_width": 16}
    loss = hf.measure(used, characters(), text=TEXT[:97], **options).loss
    for length in options["lengths"]:
        close(loss.bits[length], whole_bits(fresh(), ids(TEXT[: length + 1])).view(-1, 16).mean(1))
    assert abs(loss.bits[96][1] - loss.bits[32][1]) > 1e-3


@pytest.mark.parametrize("name", ["BertForMaskedLM", "RobertaForMaskedLM"])
@torch.no_grad()
def test_a_masked_model_fills_in_each_token_and_gets_no_passkey(name):
    model, body = tiny(name, max_position_embeddings=34), ids(TEXT[:30])
    options = {"text": TEXT[:30], "lengths": 32, "window": 16, "bin_width": 1}
    result = hf.measure(model, characters("<s> $A </s>"), **options)

    def filled_in(index, start, stop):
        masked = body.where((torch.arange(30) - index) % 7 != 0, MASK)[start:stop]
        tokens = torch.tensor([[START, *masked, END]])
        return -model(tokens).logits[0, index + 1 - start].log_softmax(0)[body[index]] / math.log(2)

    assert (result.kind, result.passkey, result.loss.tokens) == ("masked", None, [0, *[1] * 30, 0])
    close(result.loss.bits[32][1:-1], torch.stack([filled_in(i, 0, 30) for i in range(30)]))
    starts = [0] * 11 + [10] * 12 + [16] * 7
    control = [filled_in(index, start, start + 14) for index, start in enumerate(starts)]
    close(result.loss.control[1:-1], torch.stack(control))
    assert hf.Measurement.from_dict(result.to_dict()).text() == result.text()


def test_a_key_is_recalled_just_where_it_is_within_reach(found):
    keys = found.passkey
    assert (keys.lengths, keys.recalled) == ([256, 512], [[2, 2, 2], [0, 2, 2]])
    assert (keys.short, keys.absent, keys.valid) == (5, 0, True)
    assert "Too short to hold a key: 100." in found.text()


@pytest.mark.parametrize(
    ("model", "short", "absent", "message"),
    [(lambda: Copier(20), 0, 0, "misses the key"), (lambda: Cheat(20), 5, 5, "gave a key")],
)
def test_a_failed_control_is_reported(model, short, absent, message):
    result = hf.measure(model(), characters(), text=TEXT, lengths=200, depths=0.5, loss=False)
    keys = result.passkey
    assert (keys.short, keys.absent, keys.valid, result.loss) == (short, absent, False, None)
    assert f"CONTROL FAILED: the model {message}" in result.text()
    assert "对照未通过" in result.text("zh")


def test_prompts_have_their_length_and_follow_the_seed():
    def prompts(seed):
        model, seen = tiny(), []
        model.model.embed_tokens.register_forward_pre_hook(lambda _, x: seen.append(x[0][0]))
        hf.measure(model, characters("<s> $A"), text=TEXT, lengths=300, loss=False, seed=seed)
        # The last token of the answer is predicted, and never read.
        return [tokens.tolist() for tokens in seen if len(tokens) == 299 and tokens[0] == START]

    assert len(prompts(0)) == 3
    assert prompts(0) == prompts(0) != prompts(1)


def test_the_break_is_where_the_loss_leaves_the_control_for_good():
    loss = Loss([0, 8, 16, 24, 32], {32: [9, 5, 6, math.inf]}, [3, 5, 3, 3], 8, [8] * 4, 7)
    assert (loss.breaks_at, loss.valid) == (16, True)
    assert replace(loss, bits={32: [9, 9, 9, 3.4]}).breaks_at is None
    assert not replace(loss, control=[7] * 4).valid


def test_a_model_that_gives_nan_has_failed():
    model = tiny()
    model.lm_head.weight.data[5] = math.nan
    result = hf.measure(model, characters(), text=TEXT[:40], lengths=32, passkey=False)
    assert result.loss.bits[32] == [math.inf] * 4
    assert "CONTROL FAILED" in result.text()
    assert (
        json.loads(json.dumps(result.to_dict(), allow_nan=False))["loss"]["bits"]["32"][0] is None
    )


def test_the_model_is_left_as_it_was():
    model = tiny(attention_dropout=0.5).train()
    model.model.norm.eval()
    modes, state = [module.training for module in model.modules()], torch.get_rng_state()
    hf.measure(model, characters(), text=TEXT[:40], lengths=32)
    with pytest.raises(ValueError, match="need 65 tokens, and it has 40"):
        hf.measure(model, characters(), text=TEXT[:40], lengths=64)
    assert [module.training for module in model.modules()] == modes
    assert torch.equal(torch.get_rng_state(), state)  # so nothing was dropped out
    assert not model.lm_head._forward_pre_hooks


@pytest.mark.parametrize(
    ("trained", "limit", "expected"),
    [
        (2048, None, [512, 1024, 2048, 3072, 4096]),
        (8192, None, [2048, 8192, 12288]),
        (131072, None, [2048, 8192, 12288]),
        (512, 512, [128, 256, 512]),
        (512, 4096, [128, 256, 512, 768, 1024, 4096]),
    ],
)
def test_default_lengths(trained, limit, expected):
    assert default_lengths(trained, limit) == expected


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_table_fits_80_columns_and_loses_none(found, language):
    depths = [n / 30 for n in range(31)]
    wide = replace(found.passkey, depths=depths, recalled=[[1] * 31] * 2, short=0, absent=1)
    text = replace(found, passkey=wide, model="a/" * 90).text(language)
    assert max(map(width, text.splitlines())) <= 80
    assert text.count("1/2") == 62


def test_saving_and_showing(found, tmp_path, recwarn):
    style = dict(plt.rcParams)
    table, picture, data = found.save(tmp_path / "new", "zh")
    assert sorted((tmp_path / "new").iterdir()) == sorted([table, picture, data])
    assert table.read_text(encoding="utf-8") == found.text("zh") + "\n"
    assert picture.read_bytes().startswith(b"\x89PNG")
    saved = json.loads(data.read_bytes())
    assert saved["run"]["versions"]["transformers"] == transformers.__version__
    assert hf.Measurement.from_dict(saved) == found
    assert "<img" in found._repr_html_()
    assert dict(plt.rcParams) == style
    assert not [warning for warning in recwarn if "Glyph" in str(warning.message)]


def test_a_checkpoint_with_a_text_from_a_file(tmp_path):
    model, tokenizer = tiny("GPT2LMHeadModel"), characters()
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path)
    (tmp_path / "book.txt").write_text(TEXT[:70], encoding="utf-8-sig")
    expected = hf.measure(model, tokenizer, text=TEXT[:70])
    for path in (tmp_path / "book.txt", str(tmp_path / "book.txt")):
        result = hf.measure_checkpoint(tmp_path, text=path, device="cpu")
        assert (result.source, result.lengths) == ("book.txt", [16, 32])
        close(result.loss.bits[32], torch.tensor(expected.loss.bits[32]))
    with pytest.raises(ValueError, match="at most 32 tokens"):
        hf.measure_checkpoint(tmp_path, lengths=[33])


@pytest.mark.parametrize(
    ("name", "message"),
    [("BertModel", "language-model head"), ("ViTModel", "not a language"), ("T5Model", "decoder")],
)
def test_other_models_are_refused(name, message, tmp_path):
    model = tiny(name)
    model.save_pretrained(tmp_path)
    with pytest.raises(ValueError, match=message):
        hf.measure(model, characters())
    with pytest.raises(ValueError, match=message):
        hf.measure_checkpoint(tmp_path)


def test_a_model_that_sees_its_answers_is_refused():
    with pytest.raises(ValueError, match="sees the tokens"):
        hf.measure(tiny("BertLMHeadModel"), characters())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lengths": []}, "empty"),
        ({"lengths": [4]}, "each length"),
        ({"lengths": "512"}, "each length"),
        ({"depths": [50]}, "from 0 to 1"),
        ({"trials": 0}, "trials"),
        ({"window": 3}, "window"),
        ({"text": ["a"]}, "string or a file"),
        ({"text": "no-such-file.txt"}, "too short.*path"),
        ({"loss": False, "passkey": False}, "nothing is measured"),
        ({"loss": False}, "a passkey needs"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        hf.measure(tiny(), characters(), **options)


def test_importing_loads_neither_transformers_nor_matplotlib():
    code = "import sys, posenc.hf; sys.exit(bool({'transformers', 'matplotlib'} & {*sys.modules}))"
    subprocess.run([sys.executable, "-c", code], check=True)
