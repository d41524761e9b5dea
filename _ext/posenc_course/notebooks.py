"""Notebooks that stand alone: plain Markdown, and links that lead somewhere."""

import re
import textwrap
from collections.abc import Callable

import jupytext
import nbformat
from nbformat import NotebookNode

from posenc_course import book

ADMONITION = re.compile(r"^:::\{admonition\} (.*?)\n(?::class: (.*?)\n)?(.*?)\n:::$", re.M | re.S)
SLIDE_MARK = re.compile(r"^<!-- slide.*?-->\n*", re.M | re.S)
BOOK_LINK = re.compile(r"\[([^\]]+)\]\((?:([\w-]+)\.md|#([\w-]+)|([\w-]+)-exercises\.ipynb)\)")
KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}

# From a page and a label on it, or "", to its URL; to "" where a link would be dead.
Address = Callable[[str, str], str]


def nowhere(_page: str, _label: str) -> str:
    return ""


def plain_markdown(text: str, address: Address) -> str:
    """Rewrite the MyST that chapters use."""

    def aside(match: re.Match[str]) -> str:
        title, style, body = (group.strip() for group in match.groups(""))
        if style == "dropdown":
            return f"<details>\n<summary>{title}</summary>\n\n{body}\n\n</details>"
        return textwrap.indent(f"**{title}**\n\n{body}", "> ", lambda _: True)

    def link(match: re.Match[str]) -> str:
        words, page, label, exercises = match.groups("")
        if exercises:
            url = address(exercises, f"{exercises}-exercises")
        else:
            url = address(page or book.labels()[label], label)
        return f"[{words}]({url})" if url else words

    text = SLIDE_MARK.sub("", book.TARGET.sub("", ADMONITION.sub(aside, text)))
    return BOOK_LINK.sub(link, text).strip()


def plain(cells: list[NotebookNode], address: Address) -> NotebookNode:
    """A notebook for readers who have no MyST renderer."""
    for cell in cells:
        if cell.cell_type == "markdown":
            cell.source = plain_markdown(cell.source, address)
    return assemble([cell for cell in cells if cell.source])


def assemble(cells: list[NotebookNode]) -> NotebookNode:
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"  # random ones would make every pull a merge conflict
    return nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": KERNEL})


def chapter_cells(language: str, page: str) -> list[NotebookNode]:
    return jupytext.reads(book.source(language, page), fmt="md:myst").cells
