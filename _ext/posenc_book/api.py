"""The API reference. Each docstring's Chinese twin comes from chapters/zh/api.yml."""

import hashlib
import re
from functools import cache
from typing import Any

import yaml
from sphinx.application import Sphinx
from sphinx.util import logging

from posenc_book.languages import language
from posenc_course.book import ROOT

TWINS = ROOT / "chapters" / "zh" / "api.yml"
logger = logging.getLogger(__name__)


@cache
def _twins() -> dict[str, dict[str, str]]:
    return yaml.safe_load(TWINS.read_text(encoding="utf-8"))


def use_twin(
    app: Sphinx, _kind: str, name: str, _obj: Any, _options: Any, lines: list[str]
) -> None:
    """A twin records which English it was written from, so one left behind fails a strict build."""
    if language(app) == "en" or not any(lines):
        return
    app.env.note_dependency(str(TWINS))
    digest = hashlib.sha256(" ".join(" ".join(lines).split()).encode()).hexdigest()[:8]
    twin = _twins().get(name, {})
    if twin.get("english") == digest:
        lines[:] = [*twin["text"].splitlines(), ""]
    else:
        logger.warning(f'{name} has changed: update it in {TWINS.name}, with english: "{digest}"')


def use_colons(app: Sphinx, page: str, _template: str, context: dict[str, Any], _: Any) -> None:
    """Sphinx puts two hyphens after an argument's name, for smart quotes to join; ours are off."""
    if page == "api":
        colon = "：" if language(app) == "zh" else ": "
        context["body"] = re.sub(r"(?<=[>)]) -- ", colon, context["body"])


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-docstring", use_twin, priority=400)  # before napoleon
    app.connect("html-page-context", use_colons)
