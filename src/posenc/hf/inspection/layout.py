"""Lay a report's lines out for a terminal or a notebook. Neither may obey a config's text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from unicodedata import east_asian_width

COLUMNS, INDENT = 80, "  "
# A word with its spaces, or one Chinese character with the punctuation that must stay beside it.
UNBROKEN = re.compile(r"[（“]*(?:[^\s\u2e80-\uffef]{1,60}|\S)[，。、：；）”]* *| +")


@dataclass(frozen=True)
class Line:
    depth: int
    text: str
    link: str = ""  # an address, which follows the text
    bold: bool = True  # at depth 0


def plain(lines: list[Line]) -> str:
    return "\n".join(row for line in lines for row in _wrapped(line))


def html(lines: list[Line]) -> str:
    rows = []
    for line in lines:
        text = escape(printable(line.text))
        if line.link:
            address = escape(printable(line.link))
            text += f'<a href="{address}">{address}</a>'
        elif line.depth == 0 and line.bold:
            text = f"<strong>{text}</strong>"
        rows.append(f'<div style="margin-left:{1.2 * line.depth:g}em">{text}</div>')
    # These classes keep MathJax from reading a config's text as a formula.
    style = 'class="tex2jax_ignore mathjax_ignore" style="overflow-wrap:anywhere"'
    return f"<div {style}>{''.join(rows)}</div>"


def printable(text: str) -> str:
    """The text, with escape codes, newlines and the like spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def width(text: str) -> int:
    return sum(2 if east_asian_width(c) in "WF" else 1 for c in text)


def _wrapped(line: Line) -> Iterator[str]:
    row, text = INDENT * line.depth, printable(line.text)
    for word in [text + printable(line.link)] if line.link else UNBROKEN.findall(text):
        if row.strip() and width(row + word.rstrip()) > COLUMNS:
            yield row.rstrip()
            row = INDENT * (line.depth + 1)
        row += word
    yield row.rstrip()
