"""Give each section an anchor that is the same in both languages, and keep its old ones."""

from docutils import nodes
from sphinx.application import Sphinx


def name_sections(parent: nodes.Element, document: nodes.document) -> None:
    """A section goes by its label, or else by its place in the section around it."""
    sections = [child for child in parent.children if isinstance(child, nodes.section)]
    for number, section in enumerate(sections, start=1):
        labels = [document.nameids[name] for name in section["names"] if document.nametypes[name]]
        place = "top" if parent is document else f"{parent['ids'][0]}-{number}"
        anchor = labels[0] if labels else place
        # Sphinx links to a section by its first id.
        section["ids"] = [anchor, *(old for old in section["ids"] if old != anchor)]
        name_sections(section, document)


def share_anchors(_app: Sphinx, doctree: nodes.document) -> None:
    name_sections(doctree, doctree)


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", share_anchors, priority=400)  # before the contents are collected
