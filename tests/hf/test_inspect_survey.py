"""The survey that writes the table: it still agrees with it, and admits what it cannot name."""

import pytest
from transformers import CONFIG_MAPPING

from posenc.hf.inspection.table import table
from survey import models, models_carriers, tiny


@pytest.fixture(autouse=True)
def lazy_classes(monkeypatch):
    monkeypatch.setattr(tiny, "config_classes", lambda: CONFIG_MAPPING)  # not to import them all


@pytest.mark.parametrize("family", ["mpnet", "bloom", "dinov2"])
def test_the_table_is_what_the_survey_finds(family):
    assert models.entry(family) == table()[family]


def test_a_scheme_that_no_name_gives_away_is_reported_as_unknown(monkeypatch):
    monkeypatch.setattr(models_carriers, "TENSORS", {"learned": "position_embeddings"})
    (case,) = models.entry("mpnet")["cases"]
    assert [scheme["kind"] for scheme in case["parts"][0]["schemes"]] == ["learned", "unknown"]


def test_a_name_alone_proves_nothing(monkeypatch):
    monkeypatch.setitem(models_carriers.TENSORS, "shaw", "token_type_embeddings")
    (case,) = models.entry("bert")["cases"]
    assert "shaw" not in [scheme["kind"] for scheme in case["parts"][0]["schemes"]]
