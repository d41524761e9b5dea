"""Links to the course kit, none of which may be dead in a site that is built without it.

`kit:path` is a file of the kit, or else plain text. `slides:label` is a section's first slide, or
else the section.
"""

import os

from docutils import nodes
from sphinx.application import Sphinx

from posenc_book.languages import language
from posenc_course import book


def resolve(app: Sphinx, doctree: nodes.document, _page: str) -> None:
    for link in list(doctree.findall(nodes.reference)):
        scheme, _, path = link.get("refuri", "").partition(":")
        if scheme == "slides":
            page = book.labels()[path]
            folder = f"{book.SLIDES}/" if app.config.with_kit else ""
            link["refuri"] = f"{folder}{page}.html#{path}"
        elif scheme == "kit" and app.config.with_kit:
            link["refuri"] = ("../" if language(app) == "zh" else "") + path
        elif scheme == "kit":
            link.replace_self(link.children)
    for note in list(doctree.findall(nodes.admonition)):
        if app.config.with_kit and "posenc-without-kit" in note["classes"]:
            note.parent.remove(note)


def setup(app: Sphinx) -> None:
    app.add_config_value("with_kit", os.environ.get("POSENC_COURSE") == "1", "html")
    app.connect("doctree-resolved", resolve)
