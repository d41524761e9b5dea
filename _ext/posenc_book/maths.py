"""Write formulas into the page already typeset, each with the punctuation that follows it."""

import quickjs
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.writers.html5 import HTML5Translator

from posenc_course import katex

CLOSING = tuple(",.;:?!)，。、；：？！）”")
logger = logging.getLogger(__name__)


def visit(translator: HTML5Translator, node: nodes.Element) -> None:
    block = isinstance(node, nodes.math_block)
    try:
        html = katex.typeset(node.astext(), block)
    except quickjs.JSException as error:
        logger.warning(str(error).splitlines()[0], location=node)
        html = translator.encode(node.astext())
    tag = "div" if block else "span"
    translator.body.append(f"{translator.starttag(node, tag, '', CLASS='math')}{html}</{tag}>")
    raise nodes.SkipNode


def keep_punctuation(_app: Sphinx, doctree: nodes.document, _page: str) -> None:
    """A browser may break a line after any formula, which would strand a full stop on the next."""
    for formula in list(doctree.findall(nodes.math)):
        parent = formula.parent
        at = parent.index(formula)
        after = parent[at + 1] if at + 1 < len(parent) else None
        short = len(formula.astext()) <= 40  # a long one has to be free to wrap
        if short and isinstance(after, nodes.Text) and after.startswith(CLOSING):
            unbroken = nodes.inline(
                "", "", formula, nodes.Text(after[0]), classes=["posenc-unbroken"]
            )
            parent[at : at + 2] = [unbroken, nodes.Text(after[1:])]


def setup(app: Sphinx) -> None:
    app.connect("doctree-resolved", keep_punctuation)
    app.add_html_math_renderer("katex", (visit, None), (visit, None))
    app.add_css_file("katex/katex.min.css")
