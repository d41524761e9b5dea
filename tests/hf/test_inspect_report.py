"""How a report reads, in a terminal and in a notebook."""

import re
from html.parser import HTMLParser
from pathlib import Path

import matplotlib as mpl
import matplotlib.pyplot as plt
import pytest
import torch

from posenc import hf
from posenc.hf.inspection import families, figures, layout, words
from posenc.hf.inspection.sentences import link

CHAPTERS = Path(__file__).parents[2] / "chapters"
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 1024}
LLAMA = {"model_type": "llama", "rope_scaling": YARN}
HOSTILE = '<img src=x onerror="alert(1)">\x1b[2J\u202e\n{0}'


@pytest.mark.parametrize("language", words.LANGUAGES)
def test_every_link_leads_to_a_section(language, monkeypatch):
    monkeypatch.delenv("POSENC_SITE", raising=False)
    assert words.KINDS.keys() - words.SECTIONS.keys() == {"unknown", "no attention"}
    for topic in words.SECTIONS:
        page, label = link(topic).split(".html#")
        assert f"\n({label})=\n" in (CHAPTERS / language / f"{page}.md").read_text("utf-8")


def test_the_site_comes_before_each_link(monkeypatch):
    monkeypatch.setenv("POSENC_SITE", "https://example.org/{language}/")
    report = hf.inspect({"model_type": "bloom"}, "zh")
    assert "https://example.org/zh/biases.html#biases-alibi" in str(report)
    assert 'href="https://example.org/zh/biases.html#biases-alibi"' in report._repr_html_()


def test_every_report_fits_a_terminal_in_both_languages():
    for report in families():
        english, chinese = report.text("en"), report.text("zh")
        assert max(map(layout.width, f"{english}\n{chinese}".splitlines())) <= 80
        assert not re.search("[\u4e00-\u9fff]", english)
        assert not re.search(r"(?m)^ *[，。、：）]|Hard limit|layers", chinese)


def test_defaults_are_marked_and_explained():
    assert "510* tokens" in str(hf.inspect({"model_type": "roberta"}))
    assert "\n* " in str(hf.inspect({"model_type": "roberta"}))
    assert "*" not in str(hf.inspect({"model_type": "roberta", "max_position_embeddings": 514}))
    assert "(NoPE)*" in str(hf.inspect({"model_type": "beit"}))
    assert "Swin," in str(hf.inspect({"model_type": "beit", "use_relative_position_bias": True}))


def test_no_limit_is_not_an_unknown_limit():
    for name, limit in [("t5", "none"), ("mine", "unknown")]:
        report = hf.inspect({"model_type": name})
        assert (report.to_dict()["max_length"], report.to_dict()["limit"]) == (None, limit)
        assert f"Hard limit: {limit}" in str(report)


@pytest.mark.parametrize(
    "config",
    [
        {"model_type": HOSTILE},
        {"model_type": HOSTILE * 100},
        {"model_type": "bert", "auto_map": {"AutoModel": HOSTILE}},
        {"model_type": "llama", "rope_scaling": {"rope_type": HOSTILE}},
    ],
)
def test_a_configs_text_is_only_ever_text(config):
    report, tags = hf.inspect(config), set()
    assert "onerror" in str(report)
    assert all(row.isprintable() and len(row) <= 80 for row in str(report).split("\n"))
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.feed(report._repr_html_())
    assert tags == {"div", "strong"}


@pytest.mark.parametrize("config", [LLAMA, {"model_type": "bloom"}, {"model_type": "t5"}])
@pytest.mark.filterwarnings("error:Glyph")
def test_a_figure_leaves_the_users_state_alone(config):
    style, seed, open_figures = dict(mpl.rcParams), torch.get_rng_state(), plt.get_fignums()
    assert "<img" in hf.inspect(config, "zh")._repr_html_()
    assert (dict(mpl.rcParams), plt.get_fignums()) == (style, open_figures)
    assert torch.equal(torch.get_rng_state(), seed)


def test_the_figure_of_rope_shows_what_scaling_does():
    ax = figures.drawing(hf.inspect(LLAMA))(str)
    plt.close(ax.figure)
    scaled, plain, trained = (line.get_ydata() for line in ax.lines)
    assert plain[0] == pytest.approx(2 * torch.pi)
    assert (scaled / plain)[[0, -1]] == pytest.approx([1, YARN["factor"]])
    assert trained[0] == 1024


def test_an_unknown_language_is_refused():
    with pytest.raises(ValueError, match="language"):
        hf.inspect(LLAMA, "fr")
    with pytest.raises(ValueError, match="language"):
        hf.inspect(LLAMA).text("fr")


@pytest.mark.parametrize(
    ("listed", "said"),
    [
        ([1, 1, 0] * 5 + [1], "layers 0-1, 3-4, ..., 15"),
        ([1, 1, 0] * 2 + [1, 0, 0] + [1, 1, 0] * 2, "layers 0-1, 3-4, 6, 9-10, 12-13"),
        ([0, 1, 0], "layer 1\n"),
    ],
)
def test_layers_are_abridged_only_where_they_follow_a_pattern(listed, said):
    config = {"model_type": "smollm3", "num_hidden_layers": len(listed), "no_rope_layers": listed}
    assert f"RoPE, in {said}" in str(hf.inspect(config))


def test_a_figure_can_be_drawn_of_longrope():
    factors = {"short_factor": [1] * 64, "long_factor": [2] * 64}
    config = LLAMA | {"rope_scaling": YARN | factors | {"rope_type": "longrope"}}
    assert "<img" in hf.inspect(config)._repr_html_()
