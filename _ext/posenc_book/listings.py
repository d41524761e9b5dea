"""Code on the page: long lines can wrap, and folded code follows what it draws."""

import re
from html import escape
from typing import Any

from docutils import nodes
from myst_nb.sphinx_ import HideCodeCellNode
from sphinx.application import Sphinx

LISTING = re.compile(r"(?<=<pre><span></span>).*?(?=</pre>)", re.DOTALL)


def mark_line(line: re.Match[str]) -> str:
    text = re.sub(r"<[^>]+>", "", line[0])
    indent = len(text) - len(text.lstrip(" "))
    return f'<span class="posenc-line" style="--indent:{indent}">{line[0]}</span>'


def mark_lines(_app: Sphinx, _page: str, _template: str, context: dict[str, Any], _: Any) -> None:
    """Tell the stylesheet each line's indent. No tag of Pygments' runs over a line's end."""
    if "body" in context:
        context["body"] = LISTING.sub(lambda m: re.sub(".+", mark_line, m[0]), context["body"])


def fold_below(_app: Sphinx, doctree: nodes.document, _page: str) -> None:
    """MyST-NB folds code into an admonition, between a figure and the sentence before it."""
    for fold in list(doctree.findall(HideCodeCellNode)):
        show, hide = (escape(fold[prompt]) for prompt in ("prompt_show", "prompt_hide"))
        summary = f"<summary><span>{show}</span><span>{hide}</span></summary>"
        start = nodes.raw(text=f'<details class="hide">{summary}', format="html")
        fold.parent.extend([start, *fold.children, nodes.raw(text="</details>", format="html")])
        fold.parent.remove(fold)


def setup(app: Sphinx) -> None:
    app.connect("doctree-resolved", fold_below)
    app.connect("html-page-context", mark_lines)
