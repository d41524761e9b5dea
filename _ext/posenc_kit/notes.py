"""A slide's speaker notes: the chapter's own prose, on either side of the block that it shows."""

import copy
from collections.abc import Iterable
from itertools import dropwhile, takewhile

from bs4 import Comment, PageElement, Tag

from posenc_kit.pages import has_class, join, remove, tags


def around(mark: Comment, block: Tag) -> str:
    """The argument that leads to the block since the last slide, then what is said of it."""
    lead_up = until_a_mark(mark.previous_siblings)[::-1]
    if any(isinstance(node, Comment) for node in mark.previous_siblings):
        lead_up = lead_up[1:]  # which was the last slide
        said = comment_on(lead_up)
        lead_up = [tag for tag in lead_up if tag not in said] or lead_up
    comment = comment_on(until_a_mark(block.next_siblings))
    return spoken([*filter(is_prose, lead_up), *comment])


def comment_on(following: list[Tag]) -> list[Tag]:
    """The first paragraphs, without a later one that only introduces what comes after them."""
    prose = dropwhile(lambda tag: tag.name != "p", following)
    paragraphs = list(takewhile(lambda tag: tag.name == "p", prose))
    leads_on = len(paragraphs) > 1 and paragraphs[-1].find_next_sibling("div")
    return (paragraphs[:-1] if leads_on else paragraphs)[:2]


def until_a_mark(nodes: Iterable[PageElement]) -> list[Tag]:
    return tags(takewhile(lambda node: not isinstance(node, Comment), nodes))


def is_prose(tag: Tag) -> bool:
    return tag.name in ("p", "ul", "ol") or has_class(tag, "math")


def spoken(blocks: Iterable[Tag]) -> str:
    """The speaker's window has no KaTeX styles, so its formulas are left to the browser."""
    copies = [copy.copy(block) for block in blocks]
    for block in copies:
        remove(block, ".katex-html")
    return join(copies)
